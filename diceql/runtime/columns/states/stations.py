"""The states found so far, each with a number of its own, and the edges of those whose step is known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diceql.core.nodes import Node, Routine
from diceql.errors import brief
from diceql.runtime.columns.data.column import LARGEST, Column, Palette, Plain, Shape, Unsuited, assembled, shape_of
from diceql.runtime.columns.data.frames import Batch, Name
from diceql.runtime.columns.data.index import Growing, Index
from diceql.runtime.columns.states.guessing import Extent
from diceql.runtime.columns.states.points import Point
from diceql.runtime.columns.states.steps import Way
from diceql.runtime.outgrown import Census
from diceql.solve.floats.arrays import Flags, Floats, Indices, offsets
from diceql.solve.graph import ROUNDING
from diceql.values.plain import Value

_ROW_BYTES, _LEAF_BYTES = 120, 32


class Station:
    """The states at one point whose values have the same shapes. The point of an outcome is None."""

    def __init__(self, number: int, point: Point | None, names: tuple[Name, ...], shapes: tuple[Shape, ...]) -> None:
        self.number, self.point, self.names, self.shapes = number, point, names, shapes
        self.leaves = [leaf for shape in shapes for leaf in leaf_shapes(shape)]
        self.index, self.extent = Index(len(self.leaves)), Extent([leaf is int for leaf in self.leaves])
        self.states = Growing(np.int32)  # by their numbers in the index
        self.row_bytes = _ROW_BYTES + _LEAF_BYTES * len(self.leaves)  # of a world that comes from one of its states
        self.batch_size = max(1, 2048 * _ROW_BYTES // self.row_bytes)


def leaf_shapes(shape: Shape) -> list[Shape]:
    return [leaf for place in shape[1] for leaf in leaf_shapes(place)] if isinstance(shape, tuple) else [shape]


class States:
    def __init__(self) -> None:
        self.stations: list[Station] = []
        self._by_name: dict[tuple[Point | None, tuple[Name, ...], tuple[Shape, ...]], Station] = {}
        self.homes, self._places = Growing(np.int32), Growing(np.int32)  # each state's station, and its number there
        self.taken = Growing(np.bool_)  # whether its step is known or being found
        self.guessed = Growing(np.bool_)  # whether it has been a guess

    def __len__(self) -> int:
        return len(self.homes.all)

    def station(self, point: Point | None, names: tuple[Name, ...], columns: Sequence[Column]) -> Station:
        name = point, names, tuple(map(shape_of, columns))
        if name not in self._by_name:
            self._by_name[name] = Station(len(self.stations), *name)
            self.stations.append(self._by_name[name])
        return self._by_name[name]

    def number(self, station: Station, keys: Sequence[Plain], size: int) -> Indices:
        places, new = station.index.number(keys, size)
        if count := len(new):
            station.states.extend(np.arange(len(self), len(self) + count))
            self.homes.extend(np.full(count, station.number))
            self._places.extend(places[new])
            self.taken.extend(np.zeros(count, bool))
            self.guessed.extend(np.zeros(count, bool))
        return station.states.all[places]

    def find(self, point: Point | None, values: Sequence[Value], palette: Palette) -> int | None:
        """The state with these values in its slots."""
        for station in self.stations:
            if station.point is point and all(isinstance(name, int) and name < len(values) for name in station.names):
                held = [values[name] for name in station.names if isinstance(name, int)]
                row = [
                    key for value, shape in zip(held, station.shapes, strict=True) for key in palette.keys(value, shape)
                ]
                if len(row) == len(station.leaves) and (place := station.index.find(row)) is not None:
                    return int(station.states.all[place])
        return None

    def keys(self, station: Station, states: Indices) -> list[NDArray[np.int64]]:
        return station.index.keys(self._places.all[states])

    def columns(self, station: Station, states: Indices) -> list[Column]:
        return assembled(station.shapes, self.keys(station, states))

    def census(self, routines: Mapping[Node, Routine]) -> list[Census]:
        """Of each station that is a routine's. A tuple counts for as many values as its most varied place has."""
        found = []
        for station in self.stations:
            if isinstance(station.point, Node) and (routine := routines.get(station.point)):
                own = station.states.all[self.taken.all[station.states.all]]  # the others were only guesses
                counts = (len(np.unique(key)) for key in self.keys(station, own))
                values = {
                    routine.labels[name]: max(islice(counts, len(leaf_shapes(shape))), default=1)
                    for name, shape in zip(station.names, station.shapes, strict=True)
                    if isinstance(name, int)
                }
                found.append(Census(brief(routine.name), len(own), values))
        return found

    def claim(self, states: Indices) -> Indices:
        """Each of these that is not yet taken, once and in order. They are taken from now on."""
        wanted = states[~self.taken.all[states]]
        if len(wanted) > len(self) // 64:
            marked = np.zeros(len(self), bool)
            marked[wanted] = True
            wanted = np.flatnonzero(marked)
        elif len(wanted) > 1:
            wanted.sort()
            wanted = wanted[np.concatenate(([True], wanted[1:] != wanted[:-1]))]
        self.taken.all[wanted] = True
        return wanted


class Rows(NamedTuple):
    """Some states with their edges, those of each state together."""

    states: Indices
    kinds: Indices
    lengths: Indices
    targets: Indices
    weights: Floats
    shifts: Floats | None
    scales: Floats | None
    noise: float

    def only(self, kept: Flags) -> Rows:
        if kept.all():
            return self
        edges = np.repeat(kept, self.lengths)
        shifts, scales = (None if each is None else each[edges] for each in (self.shifts, self.scales))
        own = self.states[kept], self.kinds[kept], self.lengths[kept]
        return Rows(*own, self.targets[edges], self.weights[edges], shifts, scales, self.noise)


def joined(parts: Sequence[Floats | float | None], sizes: Sequence[int], usual: float) -> Floats | None:
    """None stands for the usual figure throughout."""
    if all(part is None for part in parts):
        return None
    filled = (usual if part is None else part for part in parts)
    return np.concatenate(
        [np.full(size, part) if isinstance(part, float) else part for part, size in zip(filled, sizes, strict=True)]
    )


def rows_of(states: Indices, kinds: Indices, edges: Sequence[tuple[Indices, Indices, Way]], batch: Batch) -> Rows:
    """The edges come in runs, each with its origins in the batch, its targets, and how they are come to."""
    ways, sizes = [way for _, _, way in edges], [len(targets) for _, targets, _ in edges]
    origins, targets = (np.concatenate([run[place] for run in edges]) for place in (0, 1))
    options = joined([None if way.options is None else way.options.astype(float) for way in ways], sizes, 0.0)
    order = np.argsort(origins, kind="stable") if options is None else np.lexsort((options, origins))
    lengths = np.bincount(origins, minlength=len(states))
    weights, shifts, scales = (
        None if (figures := joined(parts, sizes, usual)) is None else figures[order]
        for parts, usual in (
            ([way.chances.weights for way in ways], 1.0),
            ([way.shifts for way in ways], 0.0),
            ([way.scales for way in ways], 1.0),
        )
    )
    weights = np.ones(len(targets)) if weights is None else weights
    totals = [way.chances.totals for way in ways if way.chances.weights is not None]
    exact = not batch.rounding and all(np.max(total) <= LARGEST for total in totals)
    # A state that has rolled nothing has one edge, or options, so only the other totals need to agree.
    if (
        not exact
        or len({total if isinstance(total, float) else None for total in totals}) > 1
        or np.ndarray in map(type, totals)
    ):
        each = np.concatenate(
            [np.broadcast_to(way.chances.totals, size) for way, size in zip(ways, sizes, strict=True)]
        )
        whole = _whole(weights, each[order], lengths) if exact else None
        weights, exact = (weights / each[order], False) if whole is None else (whole, True)
    if weights.min() < 1e-200:
        raise Unsuited
    noise = 0.0 if exact else (3 * batch.tables + 4) * ROUNDING + batch.rounding + float(batch.lost.max())
    return Rows(states, kinds, lengths, targets[order], weights, shifts, scales, noise)


def _whole(weights: Floats, totals: Floats, lengths: Indices) -> Floats | None:
    """The weights out of one total for each state, if floats can hold that."""
    lengths = lengths[lengths > 0]
    if (totals[offsets(lengths)[:-1]].repeat(lengths) == totals).all():
        return weights
    common = np.repeat(np.lcm.reduceat(totals.astype(np.int64), offsets(lengths)[:-1]), lengths)
    if common.min() < 1 or common.max() > LARGEST or (common % totals).any():  # the last shows an overflow
        return None
    return np.asarray(weights * (common / totals))
