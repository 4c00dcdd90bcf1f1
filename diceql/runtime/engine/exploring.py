"""Finding every state that some calls lead to, a frontier at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from typing import cast

import numpy as np

from diceql.core.nodes import Node, Routine
from diceql.limits import Budget
from diceql.pools.trees import Pool
from diceql.runtime.engine.building import GraphBuilder
from diceql.runtime.engine.columns import TRUTH, Codec, Column, Places, arrays, leaves, take
from diceql.runtime.engine.index import Numbers
from diceql.runtime.engine.running import Runner, Worlds
from diceql.runtime.engine.scouting import has_more_states
from diceql.runtime.engine.states import LOST, Location
from diceql.runtime.engine.transitions import Rows, Stepper, ends
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.program import Block, Program, Roll, Unsuited, require_known
from diceql.runtime.flat.writing import Lessons
from diceql.solve.floats.arrays import float_bytes, offsets
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import ROUNDING
from diceql.values.plain import Value, whole_numbers
from diceql.values.record import fields_of

Start = tuple[Node, Sequence[Holdable]]  # with the values in its slots
GoesOn = Callable[[Routine | None, Sequence[Holdable], Sequence[int]], bool]  # given arguments, and which of them grow

_CHUNK_ROWS = 2**15  # small enough to stay near the processor
_STATE_BYTES = 70
_NARROW = 1500  # a frontier of fewer states is worth guessing beyond
_FIRST_GUESS = 6  # rounds
_ROUND_STATES = 1024  # a round's fixed cost is about that of this many states, so each round pays for as many guesses
_GUESS_GROWTH = 8  # guesses for each state that the last round found
_MOST_GUESSES = 400_000
_REWARD_STEPS = 32  # the roundings that the rewards of one transition are allowed
_SCOUTING_SHARE = 1 / 8  # of the memory
_MULTIPLYING = 1.25  # states that have been met, for each that has been stepped
_HOPELESS = 8  # times as many states as would fit
_FIRST_CHECK = 4096  # states, after which growth is looked for each time that they double


class TooMany(Exception):
    """The states don't fit in memory."""


class FarTooMany(TooMany):
    """Nor would just those that play is likely to reach."""


class Exploration:
    def __init__(
        self,
        program: Program,
        lessons: Lessons,
        budget: Budget,
        horizon: int,
        exact: bool,
        runner: Runner | None = None,
    ) -> None:
        self.program, self.budget, self._horizon, self._lessons = program, budget, horizon, lessons
        self.runner = runner or Runner(Codec(budget), lessons, _CHUNK_ROWS, exact)
        self.stepper = Stepper(program, self.runner, lessons)
        self.states = self.stepper.states
        self.graph = GraphBuilder()
        self.graph.add(ends(np.array([LOST])))
        self._pools: dict[Sequence[Value], Column] = {}
        self._start: tuple[Block, Worlds] | None = None
        self._scouted = False
        self._next_look = 0  # at the memory
        self._cuts = not (program.decides or program.borrows)
        self._learns = any(isinstance(block.exit, Roll) and block.exit.function.opens for block in program.blocks)
        self._hulls: dict[Block, list[tuple[int, int]]] = {}  # the range of each leaf of a routine's arguments
        self._farthest: dict[Block, tuple[list[Holdable], list[int]]] = {}

    @property
    def memory(self) -> float:
        """Of all but the graph."""
        lookups = sum(lookup.memory for lookup in self.runner.lookups.values())
        return self.states.memory + self.runner.codec.memory + lookups + self.runner.ridden_bytes

    @property
    def noise(self) -> float:
        """The share of itself by which a figure of the graph may be off."""
        rolls = max((lookup.noise for lookup in self.runner.lookups.values()), default=0.0)
        return 2 * rolls + _REWARD_STEPS * ROUNDING * self.stepper.rewards.rounded

    def farthest(self) -> int:
        """At least the size of every whole number in a state."""
        codec, locations = self.runner.codec, self.states.locations.values()
        keys = (key.all for location in locations for key in location.index.keys)
        coded = whole_numbers((*codec.coded, *codec.store.faces))
        return max([0, *map(abs, coded), *(int(np.abs(key).max(initial=0)) for key in keys)])

    def heads(self) -> int:
        """How many states a chain has."""
        return sum(
            int(location.reached.all.sum())
            for location in self.states.locations.values()
            if location.block is self.program.head
        )

    def worlds_of(self, start: Block, values: Sequence[Holdable]) -> Worlds:
        places: list[Holdable] = []
        for value, layout in zip_longest(values, start.layouts[: len(values)]):
            if layout and not (isinstance(value, tuple) and (fields_of(value), len(value)) == layout):
                raise Unsuited
            places += value if layout and isinstance(value, tuple) else [value]
        slots = zip(start.parameters, places, strict=False)
        return Worlds(
            1,
            {variable: self._column_of(require_known(value)) for variable, value in slots if variable in start.live},
        )

    def _column_of(self, value: Holdable) -> Column:
        """A game is asked about the same few pools again and again, and they are slow to look up."""
        if type(value) is not Pool or not (value.ints and value.values):
            return self.runner.codec.one(value)
        if value.values not in self._pools:
            self._pools[value.values] = self.runner.codec.one(value)
        return self._pools[value.values]

    def begin(self, starts: Sequence[Start]) -> list[int]:
        """It gives the state of each."""
        blocks = [(self.program.starts[node], values) for node, values in starts]
        return [int(self.enter(block, self.worlds_of(block, values))[0]) for block, values in blocks]

    def within(self, program: Program) -> Exploration:
        """Of a stretch of this game."""
        inner = Exploration(program, self._lessons, self.budget, self._horizon, self.runner.exact, self.runner)
        inner.stepper.rewards = self.stepper.rewards
        return inner

    def enter(self, start: Block, worlds: Worlds) -> Numbers:
        """It gives the state of each world."""
        first = np.arange(self.states.count, self.states.count + worlds.size)
        self.states.count += worlds.size
        self._start = self._start or (start, worlds)
        self._keep(self.stepper.plainly(first, start, worlds))
        return first

    def follow_briefly(self, most_states: int, most_rounds: int) -> bool:
        """Whether all the states have been found."""
        for _ in range(most_rounds):
            self._round(goes_on=True, wary=False)
            done = not any(location.waiting for location in self.states.locations.values())
            if done or self.graph.count > most_states:
                return done
        return False

    def follow(
        self, goes_on: GoesOn = lambda *_: False, turns: float = math.inf, most_states: float = math.inf
    ) -> None:
        """A chain's states that lie beyond so many turns are left as ends. Past `most_states`, some stay waiting."""
        rounds, pause, next_guess, next_check, latest = 0, 1, _FIRST_GUESS, _FIRST_CHECK, 0
        while size := sum(len(each) for location in self._locations() for each in location.waiting):
            rounds, before = rounds + 1, self.graph.count
            checks = self.graph.count + 50 * rounds >= next_check
            self.stepper.watch = self._watch if checks or rounds == 1 else None
            self._round(rounds <= turns, self._learns and turns == math.inf)
            if checks:
                next_check = 2 * (self.graph.count + 50 * rounds)
                self._refuse_growth(goes_on)
            if rounds >= next_guess and size < _NARROW and turns == math.inf:
                plain = self.graph.count - before
                self._guess(min(_GUESS_GROWTH * latest + _ROUND_STATES * pause, _MOST_GUESSES))
                pause = 1 if self.graph.count - before > 4 * plain else 2 * pause
                next_guess = rounds + pause
            latest = self.graph.count - before
            self.budget.report(states=self.graph.count)
            if self.graph.count > most_states:
                return

    def _locations(self) -> list[Location]:
        return sorted(self.states.locations.values(), key=lambda location: location.order)

    def _keep(self, rows: Rows) -> None:
        graph = self.graph
        graph.add(rows)
        if len(rows.targets) > 1000 or graph.count > self._next_look:
            self._next_look = graph.count + 1000
            # Where a cut can stand in for the graph, that is better than one too large for any solver but the leanest.
            # But the table of a truth is only its mean, which the leanest finds.
            results = [each.sorts for each in self.states.locations.values() if each.block is None]
            heavy = self._cuts and any(sorts != [TRUTH] for sorts in results)
            needed = float_bytes(graph.count, graph.edges) if heavy else _STATE_BYTES * graph.count + graph.memory
            if not self.budget.affords(memory=self.memory + needed):
                raise TooMany
            if not self._scouted and self.memory + needed > _SCOUTING_SHARE * self.budget.memory:
                self._scout(self.memory + needed)

    def _scout(self, used: float) -> None:
        """Once, if the states are still multiplying."""
        self._scouted = True
        multiplies = self.states.count > _MULTIPLYING * self.graph.count and not self.runner.ride
        most = _HOPELESS * self.graph.count * self.budget.memory / used
        stepper = partial(Stepper, self.program, self.runner, self._lessons)
        if multiplies and self._start and has_more_states(most, stepper, self._start, self.budget):
            raise FarTooMany

    def _round(self, goes_on: bool, wary: bool) -> None:
        """What one location leads to at a later one is stepped in the same round.

        A lesson undoes all the work so far. So a `wary` round takes only some of a frontier that has grown at once.
        """
        done, most = -1, _ROUND_STATES // 4 + 4 * self.graph.count if wary else None
        while later := [location for location in self._locations() if location.waiting and location.order > done]:
            done = later[0].order
            for location in (each for each in later if each.order == done):
                numbers, location.waiting = np.concatenate(location.waiting), []
                if location.block is None or (location.block is self.program.head and not goes_on):
                    self._keep(ends(location.states.all[numbers]))
                    continue
                if most and len(numbers) > most:
                    numbers, location.waiting = numbers[-most:], [numbers[:-most]]
                if location.extent and len(numbers) < 20 * _NARROW:
                    location.extent.include(location.keys(numbers))
                for rows in self._steps(location, numbers):
                    self._keep(rows)

    def _steps(self, location: Location, numbers: Numbers) -> Iterator[Rows]:
        for first in range(0, len(numbers), _CHUNK_ROWS):
            yield from self.stepper.steps(location, numbers[first : first + _CHUNK_ROWS])

    def _guess(self, most: int) -> None:
        """Step a box of states around the frontier, and keep those that the frontier turns out to lead to."""
        stepper, frontier = (
            self.stepper,
            {location: np.concatenate(location.waiting) for location in self._locations() if location.waiting},
        )
        stepper.met = {}
        for location, own in frontier.items():
            box = location.block and location.extent and location.extent.box(location.keys(own), most, self._horizon)
            if box and len(box[0]):
                location.bounds = [
                    max(bound, int(np.abs(key).max())) for bound, key in zip(location.bounds, box, strict=True)
                ]
                stepper.met[location] = [self.states.number(location, box, len(box[0]), reached=False)]
        if not stepper.met:
            return
        found, done, stepper.guessing = list[Rows](), set[Location](), True
        while ahead := [each for each in self._locations() if each in stepper.met and each not in done]:
            done.add(location := ahead[0])
            if location.block is None:
                continue
            wanted = np.zeros(location.index.count, bool)
            for numbers in stepper.met[location]:
                wanted[numbers] = True
            wanted &= ~location.reached.all
            wanted[frontier.get(location, slice(0))] = True
            if 0 < len(numbers := wanted.nonzero()[0]) <= 4 * _MOST_GUESSES:
                for rows in self._steps(location, numbers):
                    found.append(rows)
                    if not self.budget.affords(memory=4 * float_bytes(0, sum(len(each.targets) for each in found))):
                        break
        stepper.guessing = False
        if found:
            self._adopt(found, frontier)

    def _adopt(self, found: list[Rows], frontier: dict[Location, Numbers]) -> None:
        own = np.concatenate([rows.states for rows in found])
        places = np.full(self.states.count, len(own), np.int32)  # all other states are one, with no transitions
        places[own] = np.arange(len(own))
        targets = places[np.concatenate([rows.targets for rows in found])]
        starts = offsets(np.concatenate([*(rows.lengths for rows in found), [0]]))
        roots = np.unique(
            places[np.concatenate([location.states.all[numbers] for location, numbers in frontier.items()])]
        )
        reached = Matrix(starts, targets, np.zeros(len(targets)), len(own) + 1).reached_from(roots) >= 0
        stepped, met = np.zeros((2, self.states.count), bool)
        for rows in (each.only(reached[places[each.states]]) for each in found):
            if len(rows.states):
                self._keep(rows)
                stepped[rows.states] = met[rows.targets] = True
        for location in self.stepper.met:
            done, new = stepped[location.states.all], met[location.states.all] & ~location.reached.all
            new[frontier.get(location, slice(0))] = True
            location.reached.all[done], location.waiting = True, []
            location.reach((new & ~done).nonzero()[0])
            if location.extent and done.any():
                location.extent.include(location.keys(done.nonzero()[0]))

    def _watch(self, entry: Block, worlds: Worlds) -> None:
        """Note which of a call's arguments go beyond all that were seen before."""
        if not entry.parameters or not (entry is self.program.head or entry in self.program.entries.values()):
            return
        held = (worlds.held[each] for each in entry.parameters)
        args = [Places(own[0], tuple(islice(held, own[1]))) if own else next(held) for own in entry.layouts] or [*held]
        keys, owners = arrays(args), [place for place, each in enumerate(args) for _ in leaves([each])]
        hull = [(int(key.min()), int(key.max())) for key in keys]
        before = self._hulls.setdefault(entry, hull)
        if len(before) == len(hull):
            self._hulls[entry] = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(before, hull, strict=True)]
            if growing := [place for place, own in enumerate(self._hulls[entry]) if own != before[place]]:
                row = np.array([np.abs(keys[growing[0]].astype(np.int64)).argmax()])
                values = [cast(Holdable, self.runner.codec.values(take(each, row))[0]) for each in args]
                grown = {*(owners[place] for place in growing), *self._farthest.get(entry, ((), ()))[1]}
                self._farthest[entry] = values, sorted(grown)

    def _refuse_growth(self, goes_on: GoesOn) -> None:
        """Give up if all that has changed since the last look is arguments that, by `goes_on`, never stop growing."""
        for entry, (values, growing) in self._farthest.items():
            if goes_on(entry.scope.routine, values, growing):
                raise Unsuited
        self._farthest.clear()
