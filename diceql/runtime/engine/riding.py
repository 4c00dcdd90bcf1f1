"""Explores each stretch of a game once for each way into it, whatever its passengers are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import cast

import numpy as np

from diceql.runtime.engine.columns import Array, Column, Groups, Places, arrays, numbers, sorts, take
from diceql.runtime.engine.explored import Explored
from diceql.runtime.engine.exploring import Exploration, Start
from diceql.runtime.engine.index import Index, Numbers
from diceql.runtime.engine.lookups import Lookup, Results
from diceql.runtime.engine.running import Worlds
from diceql.runtime.engine.states import LOST, Location
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.lowering import Lowering, lowered
from diceql.runtime.flat.program import Block, Fork, Function, Prim, Program, Roll, Unsuited, Variable
from diceql.runtime.flat.riding import Ride, prepared, with_rides
from diceql.runtime.flat.writing import Learned, Lessons
from diceql.solve.floats.arrays import Indices
from diceql.solve.floats.stretches import Stretches
from diceql.solve.graph import Kind

_BATCH_EDGES = 2**17
_TRIAL_EDGES = 300_000  # a stretch may take so many before its entries must be seen to have several lanes each
_LEAST_LANES = 2
_LEAST_SAVING = 4  # a stretch's edges for each of its ends
_LEAST_EDGES = 100
_MOST_STATES, _MOST_ROUNDS = 500_000, 300  # of one batch; a stretch may well be endless


class _Refused(Exception):
    """These passengers gain nothing by riding."""

    def __init__(self, ride: Ride) -> None:
        self.passengers = ride.passengers


def ridden(
    functions: Functions,
    lessons: Lessons,
    write: Callable[[Lowering], Program],
    follow: Callable[[Exploration, int], None],
    starts: Sequence[Start],
) -> tuple[Explored, Stretches] | None:
    """As `questions.explored`, or None where no stretch is worth riding."""
    machine, span = functions.machine(), starts[0][0].span
    lessons.keeps_entries = True
    while True:
        plain, refused = prepared(lowered(functions, lessons, write), starts, span), set[frozenset[Variable]]()
        with suppress(Learned):
            while program := with_rides(plain, refused, span):
                exploration = Exploration(program, lessons, machine.budget, machine.facts.largest_number, exact=False)
                try:
                    rides = _Rides(exploration)
                    first = exploration.begin(starts)
                    follow(exploration, first[0])
                    (found := Explored(exploration, first)).take_in(rides.kinds)
                    return found, rides.stretches
                except _Refused as refusal:
                    refused.add(refusal.passengers)
            return None


class _Tally:
    """Of one stretch, so far."""

    def __init__(self) -> None:
        self.entries = self.batches = self.edges = self.ends = 0
        self.written_out = 0.0
        self.overlap = 1.0  # how many entries have a copy of the same state


def _is_worth_it(tally: _Tally) -> bool:
    least = max(_LEAST_SAVING * tally.overlap * tally.ends, _LEAST_EDGES * tally.entries)
    return tally.overlap <= _LEAST_SAVING and tally.written_out >= least


class _Rides:
    def __init__(self, outer: Exploration) -> None:
        self._outer, self.stretches = outer, Stretches()
        self._tallies: dict[Function, _Tally] = {}
        self.kinds: set[Kind] = set()
        self._given: dict[Block, Sequence[Column]] = {}  # to the entries that each stretch is being explored from
        outer.runner.ride, outer.runner.steps["given"] = self._ends, self._argument

    def _argument(self, step: Prim, args: list[Column], _: Worlds) -> Groups:
        start, place = cast("tuple[Block, int]", step.function.detail)
        return [(None, take(self._given[start][place], cast(Numbers, arrays(args)[0])))]

    def _ends(self, function: Function, lookup: Lookup, args: list[Column], size: int) -> Results:
        """Of new entries. Each end has its entry's number as its weight."""
        ride, tally = cast(Ride, function.detail), self._tallies.setdefault(function, _Tally())
        groups: Groups = []
        lengths, entries, done, before = list[Indices](), list[Indices](), 0, 0
        while done < size:
            if tally.edges > _TRIAL_EDGES and lookup.served < _LEAST_LANES * lookup.index.count:
                raise _Refused(ride)
            count = min(size - done, max(1, min(4 * tally.entries, _BATCH_EDGES * tally.entries // (tally.edges + 1))))
            own, counts, found = self._batch(
                ride, tally, [take(each, slice(done, done + count)) for each in args], count
            )
            groups += [(rows + before, column) for rows, column in found]
            lengths.append(counts)
            entries.append(own.repeat(counts))
            done, before = done + count, before + len(entries[-1])
        whole = np.concatenate(lengths).astype(np.int64)
        return Results(groups, whole, np.concatenate(entries).astype(float), counted=False)

    def _batch(
        self, ride: Ride, tally: _Tally, args: Sequence[Column], size: int
    ) -> tuple[Indices, Indices, list[tuple[Numbers, Column]]]:
        """The entries' numbers, how many ends each has, and those ends."""
        outer, entry = self._outer, ride.start.parameters[0]
        inner, start = (
            outer.within(ride.program),
            zip(ride.start.parameters, (numbers(np.arange(size)), *args), strict=True),
        )
        self._given[ride.start] = args
        first = inner.enter(ride.start, Worlds(size, dict(start)))
        if not inner.follow_briefly(_MOST_STATES, _MOST_ROUNDS):
            raise _Refused(ride)
        graph, old, new = inner.graph.finished(inner.states.count, inner.noise, exact=False)
        if graph.targets.min() == LOST:
            raise Unsuited
        owners, ends = np.zeros(inner.states.count, np.int64), list[Location]()
        owners[first] = np.arange(size)
        for location in inner.states.locations.values():
            owners[location.states.all] = location.index.keys[_key_of(entry, location)].all
            if location.block and not location.paused and isinstance(exit := location.block.exit, Roll | Fork):
                self.kinds.add(exit.kind)
            ends += [location] * (location.block is None)
        states = np.concatenate([np.zeros(0, np.int32), *(location.states.all for location in ends)])
        order = np.argsort(owners[states], kind="stable")
        before = self.stretches.memory
        entries = self.stretches.add(graph, owners[old], new[first], new[states[order]], outer.budget)
        if entries is None:
            raise _Refused(ride)
        tally.entries, tally.batches, tally.edges = (
            tally.entries + size,
            tally.batches + 1,
            tally.edges + graph.edge_count,
        )
        tally.ends, tally.written_out = (
            tally.ends + len(states),
            tally.written_out + self.stretches.sizes[entries].sum(),
        )
        if size > 1 and tally.batches.bit_count() == 1:
            tally.overlap = _overlap(ride, args, inner)
        if not _is_worth_it(tally):
            raise _Refused(ride)
        outer.runner.ridden_bytes += self.stretches.memory - before
        found, homes = [], np.repeat(np.arange(len(ends)), [location.index.count for location in ends])[order]
        for home, before in enumerate(accumulate([0, *(location.index.count for location in ends[:-1])])):
            rows = (homes == home).nonzero()[0]
            found.append((rows, cast(Places, ends[home].columns(order[rows] - before)[0]).columns[1]))
        return entries, np.bincount(owners[states], minlength=size), found


def _key_of(entry: Variable, location: Location) -> int:
    """Which of a location's keys has the entry."""
    if location.block is None:
        return 0
    if entry not in location.variables:  # no way leads from there to an end
        raise Unsuited
    return sum(len(sorts(shape)) for shape in location.shapes[: location.variables.index(entry)])


def _overlap(ride: Ride, args: Sequence[Column], inner: Exploration) -> float:
    states = different = 0
    for location in inner.states.locations.values():
        if location.block:
            keys: list[Array] = [key.all for key in location.index.keys]
            entries = cast(Numbers, keys.pop(_key_of(ride.start.parameters[0], location)))
            keys += arrays([take(args[place], entries) for place in ride.given[location.block]])
            states, different = states + len(entries), different + len(Index(len(keys)).number(keys, len(entries))[1])
    return states / different
