"""One step from many states: each rolls, decides or adds up once, and its worlds run on to the next states."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from diceql.base.estimate import simplest
from diceql.runtime.engine.columns import CODE, NUMBER, TRUTH, Column, Leaf, Places, arrays
from diceql.runtime.engine.index import Numbers
from diceql.runtime.engine.running import Runner, Worlds
from diceql.runtime.engine.states import LOST, Location, States
from diceql.runtime.flat.program import LARGEST, Block, Fork, Function, Program, Reward, Roll, Unsuited
from diceql.runtime.flat.writing import Lessons, learn
from diceql.solve.floats.arrays import Flags, Floats, Indices, exactly, offsets
from diceql.solve.graph import Kind
from diceql.values.plain import UNTOUCHED

_FINEST = 2**10  # floats multiply and add such parts of modest numbers exactly
_MODEST = 2**15
_WEIGHED = (Kind.CHANCE, Kind.RIDE)


class Rows(NamedTuple):
    """Some states of one kind with their transitions, those of each state together."""

    states: Indices
    kind: Kind
    lengths: Indices
    targets: Indices
    weights: Floats | None = None  # None for all 1
    shifts: Floats | None = None
    scales: Floats | None = None

    def only(self, kept: Flags) -> Rows:
        if kept.all():
            return self
        return self.having(kept.repeat(self.lengths), self.states[kept], self.lengths[kept])

    def having(self, edges: Flags | Numbers, states: Indices, lengths: Indices) -> Rows:
        weights, shifts, scales = (None if each is None else each[edges] for each in self[4:])
        return Rows(states, self.kind, lengths, self.targets[edges], weights, shifts, scales)

    def merged(self) -> Rows:
        """A run of transitions to one state as one, where that saves much."""
        first = np.concatenate(([True], self.targets[1:] != self.targets[:-1]))
        if 4 * np.count_nonzero(first) > 3 * len(first):
            return self
        for amounts in (self.shifts, self.scales):
            if amounts is not None:
                first[1:] |= amounts[1:] != amounts[:-1]
        first[(starts := offsets(self.lengths))[:-1]] = True
        edges = first.nonzero()[0]
        rows = self.having(edges, self.states, np.diff(edges.searchsorted(starts)))
        if self.kind is not Kind.CHANCE:
            return rows
        return rows._replace(
            weights=np.add.reduceat(np.ones(len(first)) if self.weights is None else self.weights, edges)
        )


def ends(states: Indices) -> Rows:
    none = np.zeros(len(states), np.int32)
    return Rows(states, Kind.END, none, none[:0])


class Rewards:
    """What has been done to the results of calls, in all the steps so far."""

    def __init__(self) -> None:
        self.arithmetic = self.logical = False
        self.fractions = self.rounded = False


class Stepper:
    """It is the sink of its own runs. A transition that is left at -1 was dropped."""

    def __init__(self, program: Program, runner: Runner, lessons: Lessons) -> None:
        self._program, self._runner, self._lessons = program, runner, lessons
        self.states, self.rewards = States(), Rewards()
        self.guessing = self.searching = False  # a search adds no states
        self.watch: Callable[[Block, Worlds], None] | None = None  # is shown each call
        self.met: dict[Location, list[Numbers]] = {}  # the states that guesses have led to
        self._targets = np.zeros(0, np.int32)
        self._shifts: Floats | None = None
        self._scales: Floats | None = None

    def steps(self, location: Location, numbers: Numbers) -> Iterator[Rows]:
        block, states = location.block, location.states.all.take(numbers)
        assert block
        start = Worlds(len(numbers), dict(zip(location.variables, location.columns(numbers), strict=True)))
        if location.paused:
            yield self.plainly(states, block, start)
            return
        for worlds in self._runner.through(block.steps[block.cut :], start, self):
            own = states if worlds.rows is None else states[worlds.rows]
            if type(exit := block.exit) is Fork:
                count, rows = len(exit.targets), np.arange(worlds.size) * len(exit.targets)
                starts = [(target, worlds._replace(rows=rows + place)) for place, target in enumerate(exit.targets)]
                yield self._run(Rows(own, exit.kind, np.full(worlds.size, count), own), count * worlds.size, starts)
                continue
            assert type(exit) is Roll
            for sources, lengths, weights, spread, lost in self._runner.rolled(exit, worlds, self):
                begun = Rows(own[sources], exit.kind, lengths, own, weights if exit.kind in _WEIGHED else None)
                found = self._run(begun, int(lengths.sum()), [(exit.targets[0], each) for each in spread], lost)
                named = exit.kind is not Kind.CHANCE and exit.function.name != "parts"  # by their places, for `choice`
                yield found if named or not len(found.targets) else found.merged()

    def plainly(self, states: Indices, block: Block, worlds: Worlds) -> Rows:
        """For states that lead on with no chance in it."""
        return self._run(
            Rows(states, Kind.CHANCE, np.ones(len(states), np.int64), states), len(states), [(block, worlds)]
        )

    def _run(self, rows: Rows, size: int, starts: Sequence[tuple[Block, Worlds]], lost: Numbers | None = None) -> Rows:
        self._targets, self._shifts, self._scales = np.full(size, -1, np.int32), None, None
        if lost is not None:
            self._targets[lost] = LOST
        self._runner.run(starts, self)
        rows = rows._replace(targets=self._targets, shifts=self._shifts, scales=self._scales)
        return rows.only(np.minimum.reduceat(rows.targets, offsets(rows.lengths)[:-1]) >= 0) if self.guessing else rows

    def arrive(self, block: Block, paused: bool, worlds: Worlds) -> None:
        self._lead(block, paused, [worlds.held[each] for each in (block.live if paused else block.state)], worlds)

    def end(self, result: Column, worlds: Worlds) -> None:
        self._lead(None, False, [result], worlds)

    def _lead(self, block: Block | None, paused: bool, columns: Sequence[Column], worlds: Worlds) -> None:
        location, keys, size = self.states.location(block, paused, columns), arrays(columns), worlds.size
        if not any(key.strides[0] for key in keys):  # all are one written value
            keys, size = [key[:1] for key in keys], 1
        if self.searching:
            numbers = location.index.find(keys, size)
            if numbers.min() < 0:
                return
        else:
            numbers = self.states.number(location, keys, size, reached=not self.guessing)
            if self.guessing:
                self.met.setdefault(location, []).append(numbers)
        self._targets[slice(None) if worlds.rows is None else worlds.rows] = location.states.all.take(numbers)

    def call(self, entry: Block, worlds: Worlds) -> None:
        if self.watch and not self.guessing:
            self.watch(entry, worlds)

    def fail(self, errors: Leaf, worlds: Worlds, function: Function) -> None:
        if self.guessing:
            return
        if function.ahead:
            raise learn(self._lessons.listed, function.ahead)
        raise Unsuited if self._program.speculates else self._runner.error(errors)

    def reward(self, reward: Reward, shift: Column, scale: Column, worlds: Worlds) -> None:
        if type(shift) is Places and not self.searching:
            raise learn(self._lessons.tupled, reward.site)
        rows, rewards = slice(None) if worlds.rows is None else worlds.rows, self.rewards
        if self.searching:
            self._shifts = np.ones(len(self._targets))
            return
        rewards.logical |= reward.logical
        rewards.arithmetic |= not reward.logical
        added, times = self._amounts(shift), self._amounts(scale)
        if added is not None:
            shifts = np.zeros(len(self._targets)) if self._shifts is None else self._shifts
            added = added if self._scales is None else self._worked(np.multiply, added, self._scales[rows])
            if rewards.rounded and (added * shifts[rows] < 0).any():
                raise Unsuited  # the difference would lose its digits
            self._shifts = _put(shifts, rows, self._worked(np.add, shifts[rows], added))
        if times is not None and (times != 1).any():
            scales = np.ones(len(self._targets)) if self._scales is None else self._scales
            self._scales = _put(scales, rows, self._worked(np.multiply, scales[rows], times))

    def _amounts(self, column: Column) -> Floats | None:
        """None where nothing is added."""
        if type(column) is not Leaf or column.sort not in (NUMBER, TRUTH, CODE):
            raise Unsuited
        if column.sort is not CODE:
            return column.data.astype(float)
        codes, rows = np.unique(column.data if column.data.strides[0] else column.data[:1], return_inverse=True)
        values = [self._runner.codec.coded[code] for code in codes.tolist()]
        if values == [UNTOUCHED]:
            return None
        added = (0 if value is UNTOUCHED else value for value in values)
        exact = [Fraction(each) for each in added if isinstance(each, int | Fraction)]
        if len(exact) < len(values):
            raise Unsuited
        self.rewards.fractions |= any(each.denominator > 1 for each in exact)
        if self._runner.exact:
            return np.broadcast_to(np.array(list(map(simplest, exact)), object)[rows], len(column.data))
        if not all(each == 0 or 1 / LARGEST < abs(each) < LARGEST for each in exact):
            raise Unsuited
        self.rewards.rounded |= any(_FINEST % each.denominator for each in exact)
        return self._checked(np.array(list(map(float, exact)))[rows])

    def _worked(self, operation: np.ufunc, a: Floats, b: Floats) -> Floats:
        if a.dtype != object and b.dtype != object:
            found: Floats = operation(a, b)
            if not self._runner.exact:
                return self._checked(found)
            if np.abs(found).max() <= LARGEST:
                return found
        return np.asarray(operation(exactly(a), exactly(b)))

    def _checked(self, amounts: Floats) -> Floats:
        largest = np.abs(amounts).max()
        if largest > LARGEST:
            raise Unsuited
        if self.rewards.fractions and (largest > _MODEST or (amounts * _FINEST % 1).any()):
            self.rewards.rounded = True
        return amounts


def _put(figures: Floats, rows: Numbers | slice, new: Floats) -> Floats:
    figures = exactly(figures) if new.dtype == object else figures
    figures[rows] = new
    return figures
