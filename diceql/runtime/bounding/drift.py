"""Proves that a recursion ends soon, by a drift argument, and so bounds the size of its result.

A state's potential is a factor for its cell times e^(rate * height), where its height is how far its arguments are from
the walls that end the recursion. If every turn shrinks the mean potential by some ratio, the chance of a further turn
falls by that ratio too. The result is at most what all the turns add to it.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, reduce
from itertools import islice, product
from typing import NamedTuple

from diceql.base.estimate import Exact
from diceql.core import nodes
from diceql.core.nodes import Node, Routine
from diceql.core.passes.recursion import Group
from diceql.errors import LimitError
from diceql.kernels.sources import outer_ends
from diceql.kernels.weights import Ends
from diceql.limits import Budget
from diceql.runtime.bounding.transitions import (
    Argument,
    Cell,
    Chance,
    Move,
    Offset,
    Transitions,
    Turn,
    Unproved,
    magnitude,
    moves_in,
    numbers_of,
)
from diceql.runtime.bounding.walk import STEPS, ShapeEnv, Walk, Walking
from diceql.runtime.environment import Env
from diceql.runtime.weighing import Weighing
from diceql.solve import faults
from diceql.solve.graph import Edge, Graph, Kind
from diceql.solve.solving import solver_for
from diceql.solve.structure import components
from diceql.values import envelope
from diceql.values.envelope import ANYTHING, ZERO, Envelope, Shape, exactly, number, plus, times

Track = frozenset[Argument]  # arguments that hand their values round among themselves
Signs = dict[Track, int]  # 1 where the wall is below a track, -1 where it is above

_BANDS = (3, 24, 400)
_RATES = [Fraction(1, 2**halvings) for halvings in range(13)]
_MOST_SIGNS = 12
_STEEPEST = 50  # the log of the most that one move may multiply a potential by
_WORK = 10_000  # edges, of all the games that are solved in the search for factors
_EXPONENTIAL = Envelope(0, None, degree=1)  # the p-th root of its p-th moment is at most p
_RAREST = Fraction(1, 2**1700)  # what so rare an event adds to a figure is less than the least float


class Followed(NamedTuple):
    """Of the states of a game that have been followed."""

    farthest: int  # the largest size of any whole number in them
    going: Collection[int]  # some of the numbers in those that go on


class Drift:
    """The proof for one recursion. It also holds from each state that is reached with no number above `farthest`."""

    def __init__(self, transitions: Transitions, farthest: int, budget: Budget) -> None:
        self._transitions, self._farthest, self._budget = transitions, farthest, budget
        targets = {
            cell: {to for move in moves_in(turn) for to in move.targets} for cell, turn in transitions.turns.items()
        }
        self._turns: dict[Cell, Turn] = {}  # of the cells that may come to a circle; the others end by themselves
        for part in components(list(targets), targets.__getitem__):
            if not targets[part[0]].isdisjoint({*part, *self._turns}):
                self._turns.update({cell: transitions.turns[cell] for cell in part})
        self._first = list(moves_in(transitions.first))
        self._moves = [(cell, move) for cell, turn in self._turns.items() for move in moves_in(turn)]
        self._all_moves = [*self._first, *(move for turn in transitions.turns.values() for move in moves_in(turn))]
        self._numbers = {cell: numbers_of(cell) for cell in transitions.turns}
        self._work = _WORK
        linked: dict[Argument, set[Argument]] = {}
        for move in self._all_moves:
            for argument, (_, offset) in move.passed.items():
                linked.setdefault(argument, set())
                if offset:
                    linked[argument].add(offset.argument)
                    linked.setdefault(offset.argument, set())
        self._tracks = [frozenset(part) for part in components(list(linked), linked.__getitem__)]
        going = {cell: self._numbers[cell] for cell in self._turns}
        self._ranges = {track: self._range(track, going) for track in self._tracks}

    def _passed(self, track: Track) -> Iterator[tuple[Move, Argument, Envelope, Offset | None]]:
        for move in self._all_moves:
            yield from ((move, argument, *move.passed[argument]) for argument in track.intersection(move.passed))

    def _range(self, track: Track, numbers: dict[Cell, dict[Argument, Envelope]]) -> Envelope:
        """The ends of a track within these cells. A step that never goes outward can't move an end."""
        lows: list[Ends] = []
        highs: list[Ends] = []
        for move, argument, passed, offset in self._passed(track):
            low, high = offset.amount.ends if offset and offset.argument in track else (None, None)
            for ends in {numbers[cell][argument] for cell in move.targets if cell in numbers}:
                within = envelope.overlap(passed, ends).ends
                lows += [within] * (low is None or low < 0)
                highs += [within] * (high is None or high > 0)
        return Envelope(whole=True).within(outer_ends(lows or [(0, 0)])[0], outer_ends(highs or [(0, 0)])[1])

    def _change(self, track: Track, cell: Cell, move: Move) -> Envelope:
        """Of the sum of the track's arguments."""
        before, change = self._numbers[cell], ZERO
        left = dict.fromkeys(track.intersection(before), -1)
        for argument in track.intersection(move.passed):
            passed, offset = move.passed[argument]
            if offset and offset.argument in track:
                passed = offset.amount
                left[offset.argument] += 1
            change = plus(change, passed)
        for argument, count in left.items():
            value = envelope.overlap(before[argument], self._ranges[track])
            change = plus(change, times(value, exactly(count))) if count else change
        return change

    def _all_signs(self, changes: dict[Track, list[Envelope]]) -> Iterator[Signs]:
        """A track may count where it has a wall, sometimes moves towards it, and never leaps endlessly far away."""
        options = []
        for track, steps in changes.items():
            signs = []
            for sign in (1, -1):
                heights = [step if sign > 0 else envelope.negated(step) for step in steps]
                falls = any(each.low is None or each.low < 0 for each in heights)
                walled = self._ranges[track].ends[sign < 0] is not None
                signs += [sign] * (walled and falls and all(each.high is not None for each in heights))
            options.append([*signs, 0])
        yield {}
        for picked in islice(product(*options), _MOST_SIGNS):
            if any(picked):
                yield {track: sign for track, sign in zip(changes, picked, strict=True) if sign}

    @cached_property
    def length(self) -> Envelope | None:
        """Of the number of turns."""
        going = [(cell, move) for cell, move in self._moves if not self._turns.keys().isdisjoint(move.targets)]
        changes = {track: [self._change(track, *each) for each in going] for track in self._tracks}
        for signs in self._all_signs(changes):
            if not envelope.has_size(height := self._height(signs)):
                continue
            rises = {
                id(move): sum(sign * (changes[track][index].ends[sign > 0] or 0) for track, sign in signs.items())
                for index, (_, move) in enumerate(going)
            }
            steepest = max(rises.values(), default=0)
            for rate in [rate for rate in _RATES if rate * steepest <= _STEEPEST][: None if signs else 1]:
                if largest := self._largest_factor({move: _gain(rate * rise) for move, rise in rises.items()}):
                    start = plus(times(height, exactly(rate)), exactly(largest.bit_length()))
                    turns = times(plus(start, _EXPONENTIAL), exactly(largest))
                    return plus(turns, exactly(3 + len(self._numbers) - len(self._turns))).within(1, None)
        return None

    def _height(self, signs: Signs) -> Envelope:
        """How far the start may be above the lowest state that goes on."""
        height = ZERO
        for track in signs:
            ends = self._ranges[track]
            wall = magnitude(exactly(ends.ends[signs[track] < 0] or 0))
            height = plus(height, times(plus(self._start(track), wall), exactly(len(track))))
        return height

    def _start(self, track: Track) -> Envelope:
        if self._ranges[track].bounded:
            return magnitude(self._ranges[track])
        firsts = [move.passed[each][0] for move in self._first for each in track.intersection(move.passed)]
        return _largest([*firsts, exactly(self._farthest)])

    def _largest_factor(self, gains: dict[int, Exact]) -> int | None:
        """Of factors that are each 1 above their mean after a turn, or more. One over it is the least share lost."""

        def mean(turn: Turn) -> Exact:
            if isinstance(turn, Chance):
                parts = [(weight * mean(later), weight) for weight, later in turn.outcomes]
                return Fraction(*map(sum, zip(*parts, strict=True)))
            if isinstance(turn, Move):
                return gains.get(id(turn), 0) * max(factors.get(cell, 0) for cell in turn.targets)
            return max(map(mean, turn), default=0)

        factors = self._guessed_factors(gains) if self._work > 0 else {}
        holds = all(factors.get(cell, 0) >= 1 + max(0, mean(turn)) for cell, turn in self._turns.items())
        return math.ceil(max(factors.values(), default=1)) if holds else None

    def _guessed_factors(self, gains: dict[int, Exact]) -> dict[Cell, Exact]:
        """Twice the values of a game that pays 1 a turn, and in which a move multiplies what follows by its gain."""
        graph = Graph()
        states, end = {cell: graph.add() for cell in self._turns}, Edge(graph.end(graph.add(), 0))

        def edge(turn: Turn) -> Edge:
            if isinstance(turn, Chance):
                edges = [edge(later)._replace(weight=weight) for weight, later in turn.outcomes]
                return Edge(graph.define(graph.add(), Kind.CHANCE, edges))
            if isinstance(turn, Move):
                edges = [Edge(states[cell], 1, 0, gains[id(turn)]) for cell in turn.targets if cell in states]
            else:
                edges = list(map(edge, turn))
            return Edge(graph.define(graph.add(), Kind.MAX, edges)) if len(edges) > 1 else (*edges, end)[0]

        for cell, turn in self._turns.items():  # a way out, made up for by the scale, since a solver refuses traps
            first = edge(turn)
            graph.define(states[cell], Kind.CHANCE, [first._replace(shift=2, scale=2 * first.scale), end])
        self._work -= graph.edge_count
        try:
            solver = solver_for(graph, self._budget.rationed(_WORK), "approx")
            means = {cell: solver.mean(state) for cell, state in states.items()}
        except (faults.SolveError, LimitError) as error:
            if isinstance(error, LimitError) and error.out_of_time:
                raise
            return {}
        return {cell: 2 * Fraction(each[0] if isinstance(each, tuple) else each) for cell, each in means.items()}

    @cached_property
    def amount(self) -> Envelope:
        """What one turn may add to the size of the result."""
        found = _largest(self._transitions.amounts)
        if found.bounded or self.length is None:
            return found
        sizes: dict[Argument, Envelope] = {}
        for track in self._tracks:  # each after those that it takes values from
            steps, inherited = [], [self._start(track)]
            for _, _, passed, offset in self._passed(track):
                follows = offset and envelope.has_size(offset.amount)
                steps.append(offset.amount if offset and follows else passed)
                inherited += [sizes[offset.argument]] if offset and follows and offset.argument not in track else []
            size = plus(_largest(inherited), _repeated(_largest(steps), self.length))._replace(whole=True)
            sizes.update(dict.fromkeys(track, size.within(*self._range(track, self._numbers).ends)))
        try:
            return _largest(self._transitions.amounts_within(sizes))
        except (Unproved, RecursionError):
            return ANYTHING

    def size(self) -> Envelope:
        """Of every number in the result."""
        return ANYTHING if self.length is None else _repeated(self.amount, self.length)


def _gain(exponent: Exact) -> Exact:
    """At least e to this power, as a short fraction."""
    return Fraction(math.ceil(math.exp(max(exponent, -_STEEPEST)) * (1 + 1e-12) * 2**40), 2**40) if exponent else 1


def _largest(numbers: Iterable[Envelope]) -> Envelope:
    return number(envelope.one_of([ZERO, *map(magnitude, set(numbers))]))


def _repeated(amount: Envelope, turns: Envelope) -> Envelope:
    """The sum of an amount for each turn. The second factor pays for an endless amount's tie to the turns."""
    return reduce(times, [turns] * (1 if amount.bounded else 2), amount)


def proved(
    walk: Walk, machine: Weighing, group: Group, starts: Sequence[tuple[Node, ShapeEnv]], known: Followed | None = None
) -> Drift | None:
    """A coarse reading is quick, and mostly enough."""
    transitions = Transitions(walk, machine, group, starts)
    with suppress(Unproved, RecursionError):
        for bands in (*_BANDS, None):
            if bands or transitions.list_cells(known.going if known else ()):
                transitions.read(bands or _BANDS[-1], shifted=bands != _BANDS[0])
                if (drift := Drift(transitions, known.farthest if known else 0, machine.budget)).length is not None:
                    return drift
    return None


def reach_from_any_state(
    machine: Weighing, group: Group, starts: Sequence[tuple[Node, Env]], known: Followed
) -> Exact | None:
    """The root of the mean square of what is still to come, once a game has left the states that were followed."""
    walk = Walk(machine, STEPS, calls=0, evaluates=True)
    drift = proved(walk, machine, group, [(node, walk.shapes_in(env)) for node, env in starts], known)
    return drift.size().reach(Fraction(1) if drift.amount.bounded else _RAREST) if drift else None


class DriftWalk(Walk):
    """Where it is `sized`, a recursive call that it can't follow to the end gets its size from a drift argument."""

    def __init__(self, machine: Weighing, calls: int, sized: bool) -> None:
        super().__init__(machine, STEPS, calls, evaluates=True, sized=sized)
        self._open: list[tuple[Routine, ShapeEnv]] = []

    def _call(self, node: nodes.Invoke, arguments: ShapeEnv) -> Walking[Shape]:
        routine, facts, before = node.routine, self._machine.facts, self.summarised
        found = yield from super()._call(node, arguments)
        if self.summarised == before or self._followed or self._assumed or routine not in facts.groups:
            return found
        self._open.append((routine, arguments))
        if not self._sized or envelope.has_size(found) or routine.body in facts.pooled:
            return found
        drift, _ = self._proved(routine, arguments)
        size = drift.size() if drift else ANYTHING

        def sized(each: Envelope) -> Envelope:
            return each if envelope.has_size(each) else size._replace(whole=each.whole).within(*each.ends)

        return envelope.each_number(sized, found)

    def _proved(self, routine: Routine, arguments: ShapeEnv) -> tuple[Drift | None, Walk]:
        walk = self.beside()
        return proved(walk, self._machine, self._machine.facts.groups[routine], [(routine.body, arguments)]), walk

    def all_end(self) -> bool:
        """Whether each call that it has met is proved to end."""
        proofs = (self._proved(*call) for call in self._open)
        return all(drift and not walk.summarised for drift, walk in proofs)
