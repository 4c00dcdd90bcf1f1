"""Parameters that only add to a routine's result, such as a count of turns that is handed on and given back at the end.

A call can be made with 0 in their place, and their share added afterwards. So they make no new states.
The same goes for one place of a tuple that holds a game's state.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from diceql.base.estimate import Exact, simplest
from diceql.core import nodes
from diceql.core.nodes import Node, Pattern, Routine
from diceql.limits import Budget
from diceql.values.plain import is_number
from diceql.values.record import fields_of, named

Slope: TypeAlias = int | Fraction | tuple["Slope", ...]  # how a result grows with a value; a tuple's, place by place
MOST_NESTING = 60
_MOST_PLACES = 40  # of all the kinds of tuple that are passed to routines


class Spot(NamedTuple):
    """A parameter or, with a `size`, one place of it where it is a tuple of that size with those names."""

    slot: int
    place: int = 0
    size: int = 0
    fields: tuple[str, ...] = ()

    @property
    def unit(self) -> Slope:
        return named(self.fields, [int(index == self.place) for index in range(self.size)]) if self.size else 1


class _Open(Enum):
    ANY = "the result comes from calls whose slope isn't known yet"


class _Bends(Exception):
    """The value steers the rolls, or does more than add to the result."""


_Found: TypeAlias = Slope | _Open
_Held: TypeAlias = Mapping[int, _Found]  # by slot, for those that change with the parameter


def slopes(routines: Sequence[Routine], program: Sequence[Node], budget: Budget) -> dict[Routine, dict[Spot, Slope]]:
    """For each routine, the spots that have one. It assumes the best of every call until that is shown wrong."""
    places = [(index, size, fields) for size, fields in _tuples_passed(program) for index in range(size)]
    known: dict[tuple[Routine, Spot], _Found] = {
        (routine, Spot(slot, *place)): _Open.ANY
        for routine in routines
        for slot in range(len(routine.parameters))
        for place in [(0, 0, ()), *places[:_MOST_PLACES]]
    }
    reader, before = _Reader(known, budget), None
    while known != before:
        before = dict(known)
        for (routine, spot), assumed in before.items():
            try:
                known[routine, spot] = _common([assumed, reader.slope(routine.body, {spot.slot: spot.unit}, 0)])
            except _Bends:
                del known[routine, spot]
    found: dict[Routine, dict[Spot, Slope]] = {}
    for (routine, spot), slope in known.items():
        if slope is not _Open.ANY:
            found.setdefault(routine, {})[spot] = slope
    return found


def _tuples_passed(program: Sequence[Node]) -> dict[tuple[int, tuple[str, ...]], None]:
    """The sizes and names of the tuples that are written as arguments."""
    found: dict[tuple[int, tuple[str, ...]], None] = {}
    for call in program:
        if type(call) is nodes.Let and type(call.body) is nodes.Invoke:
            for _, argument, _ in call.bindings:
                while type(argument) is nodes.Named:
                    argument = argument.inner
                if type(argument) is nodes.Joint:
                    found[len(argument.parts), tuple(argument.symbols)] = None
                elif type(argument) is nodes.Constant and isinstance(argument.value, tuple):
                    found[len(argument.value), fields_of(argument.value)] = None
    return found


def slope_within(node: Node, held: Mapping[int, Slope], budget: Budget) -> Slope | None:
    """Of a node, given that of some held values, which it mustn't pass to a routine."""
    try:
        slope = _Reader({}, budget).slope(node, held, 0)
    except _Bends:
        return None
    return None if slope is _Open.ANY else slope


class _Reader:
    def __init__(self, known: Mapping[tuple[Routine, Spot], _Found], budget: Budget) -> None:
        self._known, self._budget = known, budget

    def slope(self, node: Node, held: _Held, nesting: int) -> _Found:
        self._budget.tick()
        if not _reads(node, held):
            return 0
        if nesting > MOST_NESTING:
            raise _Bends
        if type(node) is nodes.Held:
            return held[node.slot]
        if type(node) is nodes.Invoke:
            return self._of_call(node, held)
        if type(node) is nodes.Let:
            return self._of_let(node, held, nesting + 1)
        if results := nodes.results_of(node):
            steering = set(node.parts).difference(results)
            self._require_flat([part for part in steering if type(part) is not nodes.Arrow], held, nesting)
            return _common([self.slope(result, held, nesting + 1) for result in results])
        if not node.parts:
            raise _Bends
        if not isinstance(node, nodes.Sum | nodes.Product | nodes.Joint | nodes.Field | nodes.Put):
            self._require_flat(node.parts, held, nesting)
            return 0
        parts = [self.slope(part, held, nesting + 1) for part in node.parts]
        if not any(parts):
            return 0
        if type(node) is nodes.Sum:
            return _total(zip(parts, (1 if symbol == "+" else -1 for symbol in node.symbols), strict=True))
        if type(node) is nodes.Product:
            return _total((part, _factor(node)) for part in parts)
        known = [part for part in parts if part is not _Open.ANY]
        return _of_places(node, known) if len(known) == len(parts) else _Open.ANY

    def _require_flat(self, parts: Iterable[Node], held: _Held, nesting: int) -> None:
        if any(self.slope(part, held, nesting + 1) not in (0, _Open.ANY) for part in parts):
            raise _Bends

    def _of_call(self, invoke: nodes.Invoke, held: _Held) -> _Found:
        shares: list[tuple[_Found, Exact]] = []
        for slot, slope in held.items():
            if slot < invoke.depth:
                continue
            if slope is _Open.ANY:
                return slope
            size, places = (len(slope), slope) if isinstance(slope, tuple) else (0, (slope,))
            for index, factor in enumerate(places):
                if not factor:
                    continue
                own = self._known.get((invoke.routine, Spot(slot - invoke.depth, index, size, fields_of(slope))))
                if own is None or isinstance(factor, tuple):
                    raise _Bends
                shares.append((own, factor))
        return _total(shares)

    def _of_let(self, let: nodes.Let, outer: _Held, nesting: int) -> _Found:
        held, slot = dict(outer), let.depth
        for pattern, node, _ in let.bindings:
            for slope in _apart(self.slope(node, held, nesting), pattern):
                if slope:
                    held[slot] = slope
                slot += 1
        self._require_flat([let.given] if let.given else [], held, nesting)
        return self.slope(let.body, held, nesting)


def _factor(node: nodes.Product) -> Exact:
    """What its one operand that is no written number is multiplied by."""
    factor, unknown = Fraction(1), 0
    for part, symbol in zip(node.parts, ("*", *node.symbols), strict=True):
        written = part.inner if type(part) is nodes.Named else part
        if type(written) is not nodes.Constant or not is_number(written.value):
            unknown += 1 if symbol == "*" else 2
        elif symbol == "*" or (symbol == "/" and written.value):
            factor = factor * written.value if symbol == "*" else factor / written.value
        else:
            raise _Bends
    if unknown != 1:
        raise _Bends
    return simplest(factor)


def _of_places(node: Node, parts: list[Slope]) -> Slope:
    whole, fields = parts[0], fields_of(parts[0])
    if type(node) is nodes.Joint:
        return named(tuple(node.symbols), parts) if any(parts) else 0
    if isinstance(whole, tuple):
        if type(node) is nodes.Field and (index := node.index_in(fields, len(whole))) is not None:
            return whole[index]
        if type(node) is nodes.Put and set(node.symbols) <= set(fields):
            places = dict(zip(fields, whole, strict=True)) | dict(zip(node.symbols, parts[1:], strict=True))
            return named(fields, places.values()) if any(places.values()) else 0
    raise _Bends


def _reads(node: Node, held: _Held) -> bool:
    return any(node.uses >> slot & 1 for slot in held)


def _common(options: Sequence[_Found]) -> _Found:
    different = set(options) - {_Open.ANY}
    if len(different) > 1:
        raise _Bends
    return different.pop() if different else _Open.ANY


def _total(terms: Iterable[tuple[_Found, Exact]]) -> _Found:
    total: Slope = 0
    for slope, factor in terms:
        if slope is _Open.ANY:
            return slope
        total = _plus(total, slope, factor)
    return total


def _plus(total: Slope, slope: Slope, factor: Exact) -> Slope:
    if not isinstance(total, tuple) and not isinstance(slope, tuple):
        return simplest(total + slope * factor)
    size = max(len(each) for each in (total, slope) if isinstance(each, tuple))
    places = tuple(_plus(*pair, factor) for pair in zip(_places(total, size), _places(slope, size), strict=True))
    return named(fields_of(total) or fields_of(slope), places) if any(places) else 0


def _places(slope: Slope, size: int) -> tuple[Slope, ...]:
    if slope and (not isinstance(slope, tuple) or len(slope) != size):
        raise _Bends
    return slope if isinstance(slope, tuple) else (0,) * size


def _apart(slope: _Found, pattern: Pattern) -> list[_Found]:
    """For each name in the pattern."""
    if pattern is None or slope is _Open.ANY:
        return [slope] * nodes.width(pattern)
    return [each for pair in zip(_places(slope, len(pattern)), pattern, strict=True) for each in _apart(*pair)]
