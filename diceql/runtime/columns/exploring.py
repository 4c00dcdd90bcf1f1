"""Finding every state that a call leads to, a frontier at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from diceql.core.facts import Facts
from diceql.core.nodes import Node, Routine
from diceql.limits import Budget
from diceql.runtime.columns.data.column import Unsuited, assembled, leaves, take
from diceql.runtime.columns.data.frames import Batch, Frame, Name, Spread
from diceql.runtime.columns.explored import LOST, Explored
from diceql.runtime.columns.expressions.evaluation import Evaluation
from diceql.runtime.columns.expressions.lookups import Scalars
from diceql.runtime.columns.states.stations import Rows, States, Station, leaf_shapes, rows_of
from diceql.runtime.columns.states.steps import Arrivals, Steps, Way
from diceql.solve.floats.arrays import Flags, Indices, float_bytes, offsets
from diceql.solve.floats.sparse import Matrix
from diceql.values.plain import Value

_BATCH_EDGES = 120_000  # small enough to stay near the processor
_NARROW = 3000  # a frontier of fewer states is worth guessing beyond
_FIRST_GUESS = 4  # rounds
_ROUND_STATES = 1024  # a round's fixed cost is about that of this many states, so each round pays for as many guesses
_GUESS_GROWTH = 8  # guesses at a point, for each state that the last round found there
_MOST_GUESSES = 400_000  # for one point
_FIRST_CHECK = 4096  # states, after which growth is looked for each time that they double

GoesOn = Callable[[object, Mapping[Name, Value], set[Name]], bool]  # given a point, its values, and what grows in it


class TooMany(Exception):
    """The states don't fit in memory."""


class Exploration:
    def __init__(self, group: frozenset[Routine], facts: Facts, scalar: Scalars, budget: Budget) -> None:
        self._budget, self._evaluation = budget, Evaluation(facts, scalar, budget)
        self._steps, self._palette = Steps(group, self._evaluation), self._evaluation.palette
        self.states = States()
        self._rows: list[Rows] = []
        self._decisions: list[tuple[Arrivals, Indices]] = []
        self._count = self._edges = 0
        self._waiting: dict[int, list[Indices]] = {}  # by station
        self._latest: Counter[int] = Counter()  # how many states the last round found, by station
        lost = self.states.station(None, (), ())
        self._rows.append(self._ends(self.states.claim(self.states.number(lost, [], 1))))

    def follow(self, calls: Sequence[tuple[Node, Sequence[Value]]], goes_on: GoesOn) -> Explored:
        """Explore from these bodies of routines, each with its arguments."""
        starts = []
        for body, arguments in calls:
            names = tuple(name for name in self._steps.names(body) if isinstance(name, int))
            columns = [self._palette.column([arguments[name]]) for name in names]
            starts.append(self.states.number(self.states.station(body, names, columns), leaves(columns), 1))
        frontier = self.states.claim(np.concatenate(starts))
        rounds, pause, next_guess, next_check = 0, 1, _FIRST_GUESS, _FIRST_CHECK
        while len(frontier):
            rounds += 1
            before, size = self._count, len(frontier)
            guessing = rounds >= next_guess and size < _NARROW and not self._palette.has_pools
            frontier = self._round(frontier, _ROUND_STATES * pause if guessing else 0)
            if guessing:
                pause = 1 if self._count - before > 3 * size else 2 * pause
                next_guess = rounds + pause
                if pause > 1:  # play may yet come to the guesses that it had not reached
                    self.states.guessed.all[:] = False
            self._budget.report(states=self._count)
            self._require_room(0)
            if self._count + 50 * rounds >= next_check:
                next_check = 2 * (self._count + 50 * rounds)
                self._refuse_growth(frontier, goes_on)
        steps = self._steps
        return Explored(self.states, self._rows, self._decisions, self._palette, steps.arithmetic, steps.logical)

    def _require_room(self, more_edges: int) -> None:
        indexes = sum(each.index.memory for each in self.states.stations)
        if not self._budget.affords(memory=float_bytes(self._count, self._edges + more_edges) + indexes):
            raise TooMany

    def _refuse_growth(self, frontier: Indices, goes_on: GoesOn) -> None:
        """Give up if all that has changed since the last look is arguments that, by `goes_on`, never stop growing."""
        changes = {station: station.extent.changes() for station in self.states.stations if station.point is not None}
        for station, own in self._by_station(frontier):
            if growing := changes.get(station):
                keys = self.states.keys(station, own)
                rows = [np.argmax(np.abs(keys[key if key in growing else growing[0]])) for key in range(len(keys))]
                farthest = assembled(station.shapes, [key[[row]] for key, row in zip(keys, rows, strict=True)])
                values = [self._palette.values(column)[0] for column in farthest]
                places = [place for place, shape in enumerate(station.shapes) for _ in leaf_shapes(shape)]
                held = dict(zip(station.names, values, strict=True))
                if goes_on(station.point, held, {station.names[places[key]] for key in growing}):
                    raise Unsuited

    def _by_station(self, states: Indices) -> Iterator[tuple[Station, Indices]]:
        homes = self.states.homes.all[states]
        for number in np.flatnonzero(np.bincount(homes)).tolist():
            yield self.states.stations[number], states[homes == number]

    def _round(self, frontier: Indices, guesses: int) -> Indices:
        """Find the steps of the frontier, and of what they lead to at later points. Gives the next frontier."""
        states, found, guessed = self.states, list[Rows](), list[Indices]()
        sure = {station.number: own for station, own in self._by_station(frontier)}
        horizon = self._evaluation.facts.largest_number
        for number, own in sure.items() if guesses else ():
            station = states.stations[number]
            most = min(_GUESS_GROWTH * self._latest[number] + guesses, _MOST_GUESSES)
            if station.point is not None and (box := station.extent.box(states.keys(station, own), most, horizon)):
                within = states.number(station, box, len(box[0]))
                guessed.append(states.claim(within[~states.guessed.all[within]]))
                states.guessed.all[guessed[-1]] = True
                self._waiting.setdefault(number, []).append(guessed[-1])
        claimed, edges = [*guessed], 0
        for station in states.stations:  # which may grow
            own = sure.get(station.number, frontier[:0])
            batch = np.concatenate([own, *self._waiting.pop(station.number, ())])
            done = 0
            while done < len(batch):
                part = batch[done : done + station.batch_size]
                certain = np.arange(done, done + len(part)) < (len(own) if guessed else len(batch))
                found.append(self._step(station, part, certain, claimed))
                done, edges = done + len(part), edges + len(found[-1].targets)
                if done < len(batch):
                    self._require_room(edges)
        waiting = [each for lists in self._waiting.values() for each in lists]
        self._waiting.clear()
        if guessed:
            found = self._reached(found, frontier)
            states.taken.all[np.concatenate(claimed)] = False
            for rows in found:
                states.taken.all[rows.states] = True
            waiting = [states.claim(rows.targets) for rows in found]
        self._latest.clear()
        for rows in found:
            if len(rows.states):
                self._rows.append(rows)
                self._count, self._edges = self._count + len(rows.states), self._edges + len(rows.targets)
                station = states.stations[states.homes.all[rows.states[0]]]
                self._latest[station.number] += len(rows.states)
                station.extent.include(states.keys(station, rows.states))
        return np.concatenate([frontier[:0], *waiting])

    def _ends(self, states: Indices) -> Rows:
        none = np.zeros(len(states), np.int8)
        return Rows(states, none, none, states[:0], np.zeros(0), None, None, 0.0)

    def _step(self, station: Station, own: Indices, sure: Flags, claimed: list[Indices]) -> Rows:
        if station.point is None:
            return self._ends(own)
        self._budget.tick()
        states, batch = self.states, Batch(sure, station.row_bytes)
        frame = Frame(batch, np.arange(len(own)), dict(zip(station.names, states.columns(station, own), strict=True)))
        kinds, arrivals = self._steps.take(station.point, frame)
        self._decisions += [(decision, own[decision.origins]) for decision in self._steps.decisions]
        edges = []
        for point, names, columns, origins, way in arrivals:
            if batch.put_off.any():
                kept = np.flatnonzero(~batch.put_off[origins])
                columns, origins, way = [take(each, kept) for each in columns], origins[kept], way.then(Spread(kept))
            if len(origins):
                target = states.station(point, names, columns)
                edges.append((origins, states.number(target, leaves(columns), len(origins)), way))
                claimed.append(states.claim(edges[-1][1]))
                self._waiting.setdefault(target.number, []).append(claimed[-1])
        if len(cut := np.flatnonzero(batch.lost)):
            edges.append((cut, np.full(len(cut), LOST, np.int32), Way(Spread(cut, batch.lost[cut]))))
        if not edges:
            return self._ends(own[:0])
        rows = rows_of(own, kinds, edges, batch).only(~batch.put_off)
        most = min(_BATCH_EDGES, int(self._budget.memory / 8 / station.row_bytes))
        station.batch_size = max(1, min(most * len(own) // max(1, len(rows.targets)), 8 * station.batch_size, most))
        return rows

    def _reached(self, found: list[Rows], frontier: Indices) -> list[Rows]:
        """Those of the rows that the frontier truly leads to."""
        own = np.concatenate([rows.states for rows in found])
        places = np.full(len(self.states), len(own), np.int32)  # all other states are one, with no edges
        places[own] = np.arange(len(own))
        targets = places[np.concatenate([rows.targets for rows in found])]
        starts = offsets(np.concatenate([*(rows.lengths for rows in found), [0]]))
        reached = Matrix(starts, targets, np.zeros(len(targets)), len(own) + 1).reached_from(places[frontier]) >= 0
        return [rows.only(reached[places[rows.states]]) for rows in found]
