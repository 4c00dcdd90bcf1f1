"""The transitions of a recursion between a few cells of arguments, each of which stands for endlessly many states.

A whole number that takes many values is known only by its cell, a range between two of the program's thresholds. What
the next call gets is followed as that number plus an offset, so one reading of the body holds all over the cell.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise, product
from typing import NamedTuple, TypeAlias, TypeVar, final

from diceql.core import nodes
from diceql.core.nodes import Node, Pattern, Routine
from diceql.core.passes.recursion import Group
from diceql.core.passes.totals import slope_within
from diceql.kernels.weights import Weights
from diceql.pools import trees
from diceql.pools.trees import Pool
from diceql.runtime.bounding import builtins
from diceql.runtime.bounding.operators import operated, rows_met, verdicts
from diceql.runtime.bounding.walk import Rollable, ShapeEnv, Walk, Walking
from diceql.runtime.environment import Env
from diceql.runtime.machine import Result, Steps
from diceql.runtime.pooling import operations
from diceql.runtime.weighing import Weighing
from diceql.values import envelope, lifted, shapes
from diceql.values.envelope import ANYTHING, ONE, ZERO, Envelope, Members, Places, Shape, number, total

_T = TypeVar("_T")
Argument: TypeAlias = tuple[Routine, tuple[int, ...]]  # a parameter's slot, and the way down through its tuples
Link: TypeAlias = "Offset | list[Link] | None"  # how a value follows from the arguments; a list has one for each place
Turn: TypeAlias = "Move | Chance | list[Turn]"  # a list is the worst of several, and an empty one ends the recursion
_Then: TypeAlias = "Callable[[Linked], Turn]"

_STEPS = 30_000  # nodes, in all the readings of one recursion
_FEW_VALUES = 4  # an argument keeps its exact values until it has more
_FEW_TO_LIST = 300  # whole numbers in a cell, or outcomes that aren't numbers


class Unproved(Exception):
    """The recursion is not of a kind that this can follow, or takes too many steps to read."""


@final
class Offset(NamedTuple):
    argument: Argument
    amount: Envelope


@final
class Linked(NamedTuple):
    shape: Shape | Rollable
    link: Link = None


@final
class Cell(NamedTuple):
    routine: Routine
    slots: tuple[Shape | Rollable, ...]


@final
class Chance(NamedTuple):
    """Each with its weight."""

    outcomes: list[tuple[int, Turn]]


@final
class Move(NamedTuple):
    """A call, with each whole number that it passes, and the cells that it may be in."""

    passed: dict[Argument, tuple[Envelope, Offset | None]]
    targets: list[Cell]


@final
class _Scope(NamedTuple):
    env: ShapeEnv
    links: tuple[Link, ...]

    def holding(self, term: Linked, pattern: Pattern = None) -> _Scope:
        return _Scope(self.env.holding(term.shape, pattern), (*self.links, *_apart(term.link, pattern)))


def _apart(link: Link, pattern: Pattern) -> list[Link]:
    if pattern is None:
        return [link]
    links = link if isinstance(link, list) and len(link) == len(pattern) else [None] * len(pattern)
    return [each for place, inner in zip(links, pattern, strict=True) for each in _apart(place, inner)]


def numbers_of(cell: Cell) -> dict[Argument, Envelope]:
    def found(shape: Shape | Rollable, path: tuple[int, ...]) -> Iterator[tuple[Argument, Envelope]]:
        if isinstance(shape, Places):
            for index, place in enumerate(shape.places):
                yield from found(place, (*path, index))
        elif isinstance(shape, Envelope) and shape.whole:
            yield (cell.routine, path), shape

    return dict(found(Places(cell.slots), ()))  # type: ignore[arg-type]


def moves_in(turn: Turn) -> Iterator[Move]:
    if isinstance(turn, Move):
        yield turn
    else:
        for later in [later for _, later in turn.outcomes] if isinstance(turn, Chance) else turn:
            yield from moves_in(later)


class Transitions:
    """`first` is the turn that starts the recursion, and `turns` has that of each cell that it may come to.

    A turn adds at most one of the `amounts` to the size of the result. `bands` is how finely a roll's table is read.
    """

    def __init__(self, walk: Walk, machine: Weighing, group: Group, starts: Sequence[tuple[Node, ShapeEnv]]) -> None:
        self._walk, self._machine, self._group, self._starts = walk, machine, group, starts
        self._steps = _STEPS
        self._values: dict[Argument, set[Envelope]] = {}  # of the arguments that have had few
        self._cuts: dict[Argument, list[int]] = {}  # where each cell of the other arguments starts
        self._results: dict[Hashable, Weights | None] = {}
        self._shifted = self._split_since = False  # after a split, the reading starts again
        self.bands = 0
        self.first: Turn = []
        self.turns: dict[Cell, Turn] = {}
        self.amounts: set[Envelope] = set()

    def read(self, bands: int, shifted: bool) -> None:
        """If `shifted`, cells also part where an argument plus a roll meets a threshold."""
        self.bands, self._shifted, self._split_since = bands, shifted, True
        while self._split_since:
            self.amounts, self.turns, self._split_since = set(), {}, False
            self.first = self._first()
            waiting: list[Turn] = [self.first]
            for turn in waiting:
                for cell in [cell for move in moves_in(turn) for cell in move.targets]:
                    if cell not in self.turns and not self._split_since:
                        self.turns[cell] = self._turn(cell, {})
                        waiting.append(self.turns[cell])

    def _first(self) -> Turn:
        return [self._play(ZERO, node, _Scope(env, (None,) * len(env.slots))) for node, env in self._starts]

    def list_cells(self, likely: Collection[int]) -> bool:
        """Give each number of a short cell, and among the `likely` ones, a cell of its own; False if all have one."""
        changed = False
        for argument, cuts in self._cuts.items():
            marks = sorted({*cuts, *_around(self._values[argument]), *likely})
            short = [range(low, high + 2) for low, high in pairwise(marks) if high - low <= _FEW_TO_LIST]
            self._cuts[argument] = sorted({*cuts, *(value for cell in short for value in cell)})
            changed |= self._cuts[argument] != cuts
        return changed

    def amounts_within(self, sizes: dict[Argument, Envelope]) -> set[Envelope]:
        """The amounts again, now that the arguments are known to keep to these envelopes."""
        self.amounts = set()
        self._first()
        for cell in self.turns:
            self._turn(cell, sizes)
        if self._split_since:
            raise Unproved
        return self.amounts

    def _turn(self, cell: Cell, sizes: dict[Argument, Envelope]) -> Turn:
        def held(shape: Shape | Rollable, path: tuple[int, ...]) -> Linked:
            if isinstance(shape, Places):
                places = [held(place, (*path, index)) for index, place in enumerate(shape.places)]
                return Linked(shape._replace(places=tuple(map(_total, places))), [place.link for place in places])
            if not (isinstance(shape, Envelope) and shape.whole):
                return Linked(shape)
            argument = cell.routine, path
            if argument in sizes and shape.value is None:
                shape = envelope.overlap(sizes[argument], shape)
            return Linked(shape, Offset(argument, ZERO))

        terms = [held(shape, (slot,)) for slot, shape in enumerate(cell.slots)]
        env = ShapeEnv(tuple(term.shape for term in terms))
        return self._play(ZERO, cell.routine.body, _Scope(env, tuple(term.link for term in terms)))

    def _move(self, routine: Routine, terms: Sequence[Linked]) -> Move:
        passed: dict[Argument, tuple[Envelope, Offset | None]] = {}

        def cells(term: Linked, path: tuple[int, ...]) -> Sequence[Shape | Rollable]:
            shape, link = term
            if isinstance(shape, Places):
                links = _apart(link, (None,) * len(shape.places))
                each = [
                    cells(Linked(*pair), (*path, at)) for at, pair in enumerate(zip(shape.places, links, strict=True))
                ]
                return [shape._replace(places=places) for places in self._all_of(each)]  # type: ignore[arg-type]
            if isinstance(shape, Envelope) and shape.whole:
                passed[routine, path] = shape, link if isinstance(link, Offset) else None
                self._split(term, self._cuts.get((routine, path), ()))
                return self._cells((routine, path), shape)
            known = isinstance(shape, Rollable) or (isinstance(shape, Envelope) and shape.value is not None)
            return [shape if known else ANYTHING]

        each = [cells(term, (slot,)) for slot, term in enumerate(terms)]
        return Move(passed, [Cell(routine, slots) for slots in self._all_of(each)])

    def _all_of(self, options: Sequence[Sequence[_T]]) -> Iterator[tuple[_T, ...]]:
        self._spend(math.prod(map(len, options)) // 4)
        return product(*options)

    def _cells(self, argument: Argument, shape: Envelope) -> list[Envelope]:
        if argument not in self._cuts:
            values = self._values.setdefault(argument, set())
            values.add(shape)
            if shape.value is not None and len(values) <= _FEW_VALUES:
                return [shape]
            self._cuts[argument], self._split_since = [], True
        cuts = self._cuts[argument]
        first = 0 if shape.low is None else bisect_right(cuts, shape.low)
        last = len(cuts) if shape.high is None else bisect_right(cuts, shape.high)
        return [
            Envelope(whole=True).within(
                cuts[index - 1] if index else None, cuts[index] - 1 if index < len(cuts) else None
            )
            for index in range(first, last + 1)
        ]

    def _split(self, term: Linked, cuts: Iterable[int], shifted: bool = False) -> None:
        """Part the cells of the term's argument, so that the term keeps to one side of each of these cuts."""
        if not isinstance(link := term.link, Offset) or link.argument not in self._cuts:
            return
        if link.amount == ZERO or (shifted and link.amount.whole and link.amount.bounded):
            before = self._cuts[link.argument]
            moved = {cut - int(end or 0) for cut in cuts for end in link.amount.ends}
            self._cuts[link.argument] = sorted(moved.union(before))
            self._split_since |= self._cuts[link.argument] != before

    def _spend(self, steps: int = 1) -> None:
        self._steps -= steps
        self._machine.budget.tick()
        if self._steps < 0:
            raise Unproved

    def _walked(self, walking: Walking[_T], node: Node) -> _T:
        return self._walk.run(walking, node)

    def _shape(self, node: Node, scope: _Scope) -> Shape:
        return self._walked(self._walk.shape(node, scope.env), node)

    def _recurs(self, node: Node) -> bool:
        return not self._group.isdisjoint(node.calls)

    def _play(self, added: Envelope, node: Node, scope: _Scope) -> Turn:
        """The node gives the routine's result, but for an amount that is `added` on the way out."""
        self._spend()
        if not self._recurs(node):
            self.amounts.add(envelope.plus(added, magnitude(self._shape(node, scope))))
            return []
        if type(node) is nodes.Invoke:
            self.amounts.add(added)
            pairs = zip(scope.env.slots[node.depth :], scope.links[node.depth :], strict=True)
            return self._move(node.routine, [Linked(*pair) for pair in pairs])
        calling = [part for part in node.parts if self._recurs(part)]
        if _branches(node) and (type(node) is nodes.Choose or set(calling) <= set(nodes.results_of(node))):
            return self._branch(node, scope, partial(self._play, added))
        if len(calling) > 1:
            raise Unproved  # the calls would multiply
        if type(node) is nodes.Let and node.given is None and calling[0] is node.bindings[-1].node:
            return self._bound(node, node.bindings[:-1], scope, partial(self._before, added, node))
        plain = isinstance(node, nodes.Operation | nodes.Field) or (
            type(node) is nodes.BuiltinCall and node.signature.plain
        )
        if not plain:
            raise Unproved
        others = [self._shape(part, scope) for part in node.parts if part is not calling[0]]
        added = envelope.plus(added, _added_by(node, calling[0], others))
        if type(node) is not nodes.Logic:
            return self._play(added, calling[0], scope)

        def unless_settled(terms: list[Linked]) -> Turn:
            self.amounts.add(added)
            settling = envelope.exactly(int(node.symbols[0] == "or"))
            settled = any(verdicts("==", number(_total(term)), settling) == {True} for term in terms)
            return [] if settled else self._play(added, calling[0], scope)

        return self._terms(node.parts[: node.parts.index(calling[0])], scope, unless_settled)

    def _before(self, added: Envelope, let: nodes.Let, scope: _Scope) -> Turn:
        """The last binding of the let is the one that recurs."""
        pattern, bound, _ = let.bindings[-1]
        slope = None if pattern else slope_within(let.body, {len(scope.links): 1}, self._machine.budget)
        more = magnitude(self._shape(let.body, scope.holding(Linked(ZERO)))) if slope in (-1, 0, 1) else ANYTHING
        return self._play(envelope.plus(added, more), bound, scope)

    def _branch(self, node: Node, scope: _Scope, onward: Callable[[Node, _Scope], Turn]) -> Turn:
        """Goes on to each part that may give the node's result."""
        if type(node) is nodes.If:
            return self._if(node, 0, scope, onward)
        if type(node) is nodes.Let:
            return self._bound(node, node.bindings, scope, partial(onward, node.body))
        if type(node) is nodes.Table:

            def rows(subject: Linked) -> Turn:
                keys = self._walked(self._walk.keys(node, scope.env), node)
                self._split(subject, _around(end for row in keys for key in row for end in key))
                return [onward(node.rows[row].value, scope) for row in rows_met(number(_total(subject)), keys)[0]]

            return self._term(node.subject, scope, rows)
        if type(node) is nodes.Choose and node.over is not None:
            if self._recurs(node.over):
                raise Unproved
            pool = envelope.as_pool(self._shape(node.over, scope))
            arrow, option = node.options[0].roll, builtins.some(pool) if node.by_parts else pool.member
            assert type(arrow) is nodes.Arrow
            scope = scope.holding(Linked(option), arrow.pattern)
        return [onward(result, scope) for result in nodes.results_of(node)]

    def _if(self, node: nodes.If, index: int, scope: _Scope, onward: Callable[[Node, _Scope], Turn]) -> Turn:
        if index == len(node.branches):
            return onward(node.otherwise, scope)
        test, value = node.branches[index]

        def sides(holds: Linked) -> Turn:
            turns: list[Turn] = []
            for verdict in sorted(verdicts("==", number(_total(holds)), ONE)):
                known = scope._replace(env=self._walked(self._walk.knowing(test, verdict, scope.env), test))
                turns.append(onward(value, known) if verdict else self._if(node, index + 1, known, onward))
            return turns

        return self._term(test, scope, sides)

    def _bound(
        self, let: nodes.Let, bindings: Sequence[nodes.Binding], scope: _Scope, then: Callable[[_Scope], Turn]
    ) -> Turn:
        if not bindings:
            return then(scope)
        pattern, bound, name = bindings[0]

        def holding(term: Linked) -> Turn:
            if not isinstance(term.shape, Rollable) and name not in self._machine.facts.pooled:
                term = Linked(total(term.shape), term.link)
            return self._bound(let, bindings[1:], scope.holding(term, pattern), then)

        return self._term(bound, scope, holding)

    def _terms(self, parts: Sequence[Node], scope: _Scope, then: Callable[[list[Linked]], Turn]) -> Turn:
        if not parts:
            return then([])
        return self._term(parts[0], scope, lambda term: self._terms(parts[1:], scope, lambda rest: then([term, *rest])))

    def _term(self, node: Node, scope: _Scope, then: _Then) -> Turn:
        """Goes on with each thing that the node may come to. It makes no call within the group."""
        self._spend()
        slots = scope.env.slots
        if type(node) is nodes.Held:
            return then(Linked(slots[node.slot], scope.links[node.slot]))
        if type(node) is nodes.Deferred:
            inner = node.inner
            seen = ShapeEnv(tuple(held if inner.uses >> slot & 1 else ZERO for slot, held in enumerate(slots)))
            return then(Linked(slots[inner.slot] if type(inner) is nodes.DieParameter else Rollable(inner, seen)))
        if (table := self._table(node, scope)) is not None:
            return self._rolled(table, node, scope, then)
        if type(node) is nodes.DieParameter and isinstance(thunk := slots[node.slot], Rollable):
            return self._term(thunk.node, _Scope(thunk.env, (None,) * len(thunk.env.slots)), then)
        if type(node) is nodes.Invoke and node.routine not in self._machine.facts.groups:
            return self._term(node.routine.body, _Scope(ShapeEnv(slots[node.depth :]), scope.links[node.depth :]), then)
        if _branches(node):
            return self._branch(node, scope, lambda result, inner: self._term(result, inner, then))
        if isinstance(node, nodes.Operation | nodes.Field):
            return self._terms(node.parts, scope, lambda terms: then(self._operated(node, terms)))
        if type(node) is nodes.BuiltinCall and node.signature.name in ("min", "max", "clamp"):
            return self._terms(node.parts, scope, lambda terms: list(map(then, _picked(node.signature.name, terms))))
        return then(Linked(self._shape(node, scope)))

    def _table(self, node: Node, scope: _Scope) -> Weights | None:
        read = [held for slot, held in enumerate(scope.env.slots) if node.uses >> slot & 1]
        key = node, tuple(id(held) if isinstance(held, Members) else held for held in read)
        if key not in self._results:
            pooled = node in self._machine.facts.pooled
            result = self._walk.result(node, scope.env, self._listing if pooled else None)
            self._results[key] = None if result is None else lifted.as_weights(result, self._machine.budget).to_ints()
            self._spend(0 if result is None else 5)
        return self._results[key]

    def _listing(self, node: Node, env: Env) -> Steps[Result | None]:
        pool = yield node, env
        few = type(pool) is Pool and trees.all_layouts([pool]) <= _FEW_TO_LIST
        return operations.listing(self._machine, pool) if few and type(pool) is Pool else None

    def _rolled(self, table: Weights, node: Node, scope: _Scope, then: _Then) -> Turn:
        """Numbers are taken in bands of about equal chance, with a band of its own for a likely one."""
        bands: list[tuple[int, Shape | Rollable]] = []
        if lifted.all_numbers(table) and len(table.table) > self.bands:
            groups: list[tuple[int, Shape]] = []
            for outcome in sorted(table.table):
                weight, shape = table.table[outcome], shapes.of_value(outcome)
                if groups and (groups[-1][0] + weight) * self.bands <= table.total:
                    weight, shape = groups[-1][0] + weight, envelope.one_of((groups.pop()[1], shape))
                groups.append((weight, shape))
            bands += groups
        elif len(table.table) <= max(self.bands, _FEW_TO_LIST):
            bands += zip(table.table.values(), self._walk.shapes_in(Env(tuple(table.table))).slots, strict=True)
        if table.lost or not bands:
            bands.append((table.lost or 1, self._shape(node, scope)))
        return Chance([(weight, then(Linked(shape))) for weight, shape in bands])

    def _operated(self, node: nodes.Operation | nodes.Field, terms: list[Linked]) -> Linked:
        parts = list(map(_total, terms))
        shape, first = operated(node, parts), terms[0]
        if type(node) is nodes.Compare and number(shape).value is None:
            for left, right in pairwise(terms):
                self._split(left, _around([number(_total(right))]), self._shifted)
                self._split(right, _around([number(_total(left))]), self._shifted)
        elif type(node) is nodes.Joint:
            return Linked(shape, [term.link for term in terms])
        elif type(node) is nodes.Sum:
            return Linked(shape, _summed(node, terms))
        elif isinstance(parts[0], Places) and isinstance(first.link, list):
            if isinstance(node, nodes.Field) and (index := node.index_in(parts[0].fields, len(first.link))) is not None:
                return Linked(shape, first.link[index])
            if type(node) is nodes.Put and isinstance(shape, Places):
                changed = {name: term.link for name, term in zip(node.symbols, terms[1:], strict=True)}
                return Linked(shape, [changed.get(*pair) for pair in zip(shape.fields, first.link, strict=True)])
        return Linked(shape)


def _total(term: Linked) -> Shape:
    return ANYTHING if isinstance(term.shape, Rollable) else total(term.shape)


def _around(thresholds: Iterable[Envelope | None]) -> list[int]:
    """The cuts that tell the whole numbers below, at and above each known threshold apart."""
    known = [each.low for each in thresholds if each and each.low is not None and each.low == each.high]
    return [cut for threshold in known for cut in (math.ceil(threshold), math.floor(threshold) + 1)]


def _branches(node: Node) -> bool:
    return bool(nodes.results_of(node)) and not (type(node) is nodes.Let and node.given)


def _summed(node: nodes.Sum, terms: Sequence[Linked]) -> Link:
    """The first argument that is added, with all else as its offset."""
    parts = list(map(_total, terms))
    sizes = {len(part.places) if isinstance(part, Places) else None for part in parts}
    if len(sizes) == 1 and (size := sizes.pop()):
        places = [
            list(map(Linked, part.places, _apart(term.link, (None,) * size)))
            for part, term in zip(parts, terms, strict=True)
            if isinstance(part, Places)
        ]
        return [_summed(node, column) for column in zip(*places, strict=True)]
    added = [at for at, term in enumerate(terms) if isinstance(term.link, Offset) and node.symbols[at] == "+"]
    for index in sorted(added, key=lambda at: number(parts[at]).bounded):
        if isinstance(link := terms[index].link, Offset):
            return link._replace(amount=number(operated(node, [*parts[:index], link.amount, *parts[index + 1 :]])))
    return None


def _picked(name: str, terms: list[Linked]) -> list[Linked]:
    """The arguments that min, max or clamp may give, each within the ends of the result."""
    result = builtins.FORMULAS[name](*map(_total, terms))
    if not isinstance(result, Envelope):
        return [Linked(result)]
    linked = next((term for term in terms if isinstance(term.link, Offset)), None)
    picked = []
    for term in terms:
        if True in verdicts("==", value := number(_total(term)), result):
            value, link = envelope.overlap(value, result), term.link
            if link is None and linked and isinstance(linked.link, Offset):
                link = _passing(linked.link, lowers=name == "min" or (name == "clamp" and term is terms[2]))
                link = link if name != "clamp" or linked is terms[0] else None
            picked.append(Linked(value, link))
    return picked


def _passing(offset: Offset, lowers: bool) -> Offset:
    """A bound that takes a number's place lies on one side of it."""
    low, high = offset.amount.ends
    return offset._replace(amount=Envelope(None if lowers else low, high if lowers else None))


def magnitude(shape: Shape) -> Envelope:
    """At least the size of every number in it."""
    numbers = [each for each in envelope.numbers_in(total(shape)) if not isinstance(each.value, str)]
    return number(envelope.one_of([ZERO, *map(envelope.absolute, numbers)]))


def _added_by(node: Node, calling: Node, others: Sequence[Shape]) -> Envelope:
    """How much larger the node's result may be than that of its one part that recurs."""
    if type(node) is nodes.Product:
        place = node.parts.index(calling)
        unit = envelope.spanning(-1, 1, False)
        factor = magnitude(operated(node, [*others[:place], unit, *others[place:]]))
        scales = set(node.symbols) <= {"*", "/"} and (not place or node.symbols[place - 1] == "*")
        if (scales or (not place and list(node.symbols) == ["//"])) and verdicts("<=", factor, ONE) == {True}:
            return ZERO if scales else ONE
        return magnitude(operated(node, [*others[:place], ANYTHING, *others[place:]]))
    if isinstance(node, nodes.Not | nodes.Logic | nodes.Compare):
        return ONE
    name = node.signature.name if type(node) is nodes.BuiltinCall else ""
    if isinstance(node, nodes.Sum | nodes.Joint | nodes.Put | nodes.Field) or name in ("min", "max", "clamp", "abs"):
        return reduce(envelope.plus, map(magnitude, others), ZERO)
    return ANYTHING
