"""Means of a graph in which a state may stand for a whole stretch of play, which many such states share.

A RIDE state has an edge for each end of its entry into a stretch, and that entry's number as their weights. All the
states of one entry are worked out at once, each in a lane of a matrix.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from diceql.limits import Budget
from diceql.solve.floats.arrays import ArrayGraph, Floats, Indices, batches, offsets, stretches
from diceql.solve.floats.equations import UNDERFLOW, row_rounding
from diceql.solve.floats.layers import layers
from diceql.solve.floats.one_pass import from_later
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import ROUNDING, Kind

_LANES = 192  # a step's own cost is small beside so many, and its rows still stay near the processor
_PIECE_EDGES = 2**17
_LAYER_EDGES = 5000  # exploring so many in full costs as much as a layer does here
_DEEPEST = 1000  # layers of a stretch
_GOLDEN = 0.6180339887498949


class _Step(NamedTuple):
    """States of one layer and kind, with as many edges each. They have a column each, and a row for each edge."""

    kind: Kind
    states: slice
    targets: Indices
    weights: Floats | None  # for a RIDE, each state's entry
    shifts: Floats | None


class _Reach(NamedTuple):
    """What a stretch can do to the worths of its ends."""

    gain: float = 1.0  # multiply them by so much
    added: float = 0.0  # add so much, before that
    rounding: float = 0.0  # as a share of the largest figure
    is_monotone: bool = True  # it neither subtracts nor scales by less than 0

    def after(self, other: _Reach) -> _Reach:
        sums = self.added + other.added, self.rounding + other.rounding
        return _Reach(self.gain * other.gain, *sums, self.is_monotone and other.is_monotone)

    def either(self, other: _Reach) -> _Reach:
        gain, added, rounding = map(max, self[:3], other[:3])
        return _Reach(gain, added, rounding, self.is_monotone and other.is_monotone)


class _Batch(NamedTuple):
    """Entries that share no states. The ends are numbered first, by entry, and a state after all that it leads to."""

    first: int  # entry
    owners: Indices  # of each state, counted from the first
    ends: Indices  # where each entry's begin
    starts: Indices
    steps: list[_Step]
    reach: _Reach


class Stretches:
    def __init__(self) -> None:
        self._batches: list[_Batch] = []
        self._firsts = [0]
        self.sizes = np.zeros(0)  # of each entry: its edges, with those of the stretches within it
        self.memory = 0

    def add(self, graph: ArrayGraph, owners: Indices, starts: Indices, ends: Indices, budget: Budget) -> Indices | None:
        """The new entries' numbers, or None at a circle. `ends` is in the order of their owners."""
        if not (order := layers(graph.starts, graph.targets, budget, spare=_DEEPEST)):
            return None
        degrees, reach, groups = np.diff(graph.starts), _Reach(), list[list[Indices]]()
        for layer in reversed(order):
            layer = layer[degrees[layer] > 0]
            keys = degrees[layer] * len(Kind) + graph.kinds[layer]
            by_key = np.argsort(keys, kind="stable")
            groups += [np.split(layer[by_key], np.flatnonzero(np.diff(keys[by_key])) + 1)] if len(layer) else []
        old = np.concatenate([ends, *(group for layer in groups for group in layer)])
        new, steps, sizes = np.zeros(len(graph), np.min_scalar_type(len(old))), [], degrees.astype(float)
        new[old] = np.arange(len(old))
        for own in groups:
            widest = _Reach()
            for states in own:
                step, its = self._step(graph, states, int(degrees[states[0]]), new)
                if step.kind is Kind.RIDE and step.weights is not None:
                    sizes[states] = self.sizes[step.weights[0].astype(np.intp)]
                self.memory += 200 + sum(each.nbytes for each in step[2:] if each is not None)
                steps.append(step)
                widest = widest.either(its)
            reach = reach.after(widest)
        first, counts = self._firsts[-1], np.bincount(owners[ends], minlength=len(starts))
        self._batches.append(_Batch(first, owners[old].astype(np.int32), offsets(counts), new[starts], steps, reach))
        self._firsts.append(first + len(starts))
        self.sizes = np.concatenate((self.sizes, np.bincount(owners, sizes)))
        self.memory += 4 * len(old)
        return np.arange(first, first + len(starts))

    def _step(self, graph: ArrayGraph, states: Indices, degree: int, new: Indices) -> tuple[_Step, _Reach]:
        """Only a SUM has rewards on its edges."""
        kind, edges = Kind(graph.kinds[states[0]]), graph.starts[states] + np.arange(degree)[:, None]
        weights, shifts, reach = None, None, _Reach()
        if kind is Kind.RIDE:
            weights = graph.weights[edges[:1]]
            reach = self.reach(weights[0])
        elif kind is Kind.CHANCE and degree > 1:
            weights, reach = graph.weights[edges].astype(float), _Reach(rounding=row_rounding(graph, degree))
            weights /= weights.sum(axis=0)
        elif kind is Kind.SUM:
            scales = np.ones(edges.shape) if graph.scales is None else graph.scales[edges].astype(float)
            added = np.zeros(edges.shape) if graph.shifts is None else graph.shifts[edges].astype(float)
            weights, shifts = None if degree == 1 and (scales == 1).all() else scales, added.sum(axis=0)
            gain, most = (float(np.abs(each).sum(axis=0).max()) for each in (scales, added))
            reach = _Reach(max(gain, 1), most, row_rounding(graph, degree), min(scales.min(), added.min()) >= 0)
        own = slice(int(new[states[0]]), int(new[states[-1]]) + 1)
        return _Step(kind, own, new[graph.targets[edges]], weights, shifts), reach

    def _batch_of(self, entries: Indices | Floats) -> Indices:
        return np.searchsorted(self._firsts, entries, "right") - 1

    def ridden(self, entries: Indices, firsts: Indices, targets: Indices, worths: Floats) -> Floats:
        """The values of RIDE states, sorted by entry, whose edges lead from `firsts` on to these rows of `worths`."""
        values, width = np.empty((len(entries), worths.shape[1])), worths.shape[1]
        for batch, chosen, states in self._chunks(entries, max(1, _LANES // width)):
            counts = np.diff(batch.ends)[chosen]
            rows = firsts[states].repeat(counts, axis=0) + stretches(0 * counts, counts)[:, None]
            lanes = worths.take(targets.take(rows), axis=0).reshape(len(rows), -1)
            values[states] = self._worked(batch, chosen, lanes).reshape(*states.shape, width)
        return values

    def _chunks(self, entries: Indices, most: int) -> Iterator[tuple[_Batch, Indices, Indices]]:
        """Some entries of one batch at a time, with a row of states for each. A short row repeats its last."""
        own, firsts, counts = np.unique(entries, return_index=True, return_counts=True)
        homes = self._batch_of(own)
        order, place = np.lexsort((-counts, homes)), 0
        while place < len(order):
            home, widest = homes[order[place]], int(counts[order[place]])
            chosen = order[place : place + max(1, most // widest)]
            chosen, batch = np.sort(chosen[homes[chosen] == home]), self._batches[home]
            for lanes in np.array_split(np.arange(widest), -(-widest // most)):
                yield (
                    batch,
                    own[chosen] - batch.first,
                    firsts[chosen, None] + np.minimum(lanes, counts[chosen, None] - 1),
                )
            place += len(chosen)

    def _worked(self, batch: _Batch, chosen: Indices, ends: Floats) -> Floats:
        """The values of these entries, given those of their ends."""
        steps, starts = (batch.steps, batch.starts) if len(chosen) == len(batch.starts) else _only(batch, chosen)
        values = np.empty((steps[-1].states.stop, ends.shape[1]))
        values[: len(ends)] = ends
        for kind, states, targets, weights, shifts in steps:
            found = values[states]
            if weights is None and len(targets) == 1:
                values.take(targets[0], axis=0, out=found, mode="clip")
            elif weights is None:
                (np.maximum if kind is Kind.MAX else np.minimum).reduce(values.take(targets, axis=0), out=found)
            elif kind is Kind.RIDE:
                order = np.argsort(weights[0], kind="stable")
                found[order] = self.ridden(
                    weights[0, order].astype(int), order * len(targets), targets.T.ravel(), values
                )
            else:
                np.matmul(np.ascontiguousarray(weights.T)[:, None], values.take(targets.T, axis=0), out=found[:, None])
            if shifts is not None:
                found += shifts[:, None]
        return values[starts]

    def reach(self, entries: Indices | Floats) -> _Reach:
        found = _Reach()
        for batch in np.unique(self._batch_of(entries)).tolist():
            found = found.either(self._batches[batch].reach)
        return found


def _only(batch: _Batch, chosen: Indices) -> tuple[list[_Step], Indices]:
    """The steps and the starts of some of the entries, with their states numbered anew."""
    wanted = np.zeros(len(batch.starts), bool)
    wanted[chosen] = True
    kept = wanted.take(batch.owners)
    new, steps = kept.cumsum() - 1, []
    for kind, states, targets, weights, shifts in batch.steps:
        if len(own := kept[states].nonzero()[0]):
            first = int(new[states.start + own[0]])
            figures = (None if each is None else each.take(own, axis=-1) for each in (weights, shifts))
            steps.append(_Step(kind, slice(first, first + len(own)), new.take(targets.take(own, axis=1)), *figures))
    return steps, new[batch.starts[chosen]]


def written_out(graph: ArrayGraph, within: Stretches, start: int | None = None) -> float:
    """How many edges it would have, or have from a start, with a copy of its stretch for each state that rides."""
    counted = start is None or Matrix.of_targets(graph).reached_from(np.array([start])) >= 0
    rides = (graph.kinds == Kind.RIDE) & counted
    entries = graph.weights[graph.starts[:-1][rides]].astype(np.intp)
    return float(within.sizes[entries].sum() + np.diff(graph.starts)[~rides & counted].sum())


@np.errstate(all="ignore")
def means(graph: ArrayGraph, within: Stretches, budget: Budget) -> tuple[Floats, Floats] | None:
    """Each state's mean under best play, and a bound on its error; None at a circle, or where the layers are narrow."""
    if not (
        order := layers(graph.starts, graph.targets, budget, spare=int(written_out(graph, within)) // _LAYER_EDGES)
    ):
        return None
    values, degrees = graph.means.copy(), np.diff(graph.starts)
    errors = np.abs(values) * (graph.noise + ROUNDING)

    @np.errstate(all="ignore")
    def work(states: Indices) -> None:
        kind, lengths = Kind(graph.kinds[states[0]]), degrees[states]
        edges = stretches(graph.starts[states], lengths)
        if kind is Kind.RIDE:
            values[states], errors[states] = _ride(graph, within, lengths, edges, values, errors)
        else:
            values[states], errors[states] = from_later(graph, kind, lengths, edges, values, errors)

    with _threads(budget.effort.jobs) as mapped:
        for layer in reversed(order):
            for _ in mapped(work, _pieces(graph, layer[degrees[layer] > 0], degrees)):
                budget.tick()
    return (values, errors) if np.isfinite(errors).all() else None


def _pieces(graph: ArrayGraph, layer: Indices, degrees: Indices) -> Iterator[Indices]:
    """Each of one kind, with the states of an entry together."""
    kinds = graph.kinds[layer]
    for kind in np.unique(kinds).tolist():
        own = layer[kinds == kind]
        own = own[np.argsort(graph.weights[graph.starts[own]], kind="stable")] if kind == Kind.RIDE else own
        yield from (own[piece] for piece in batches(degrees[own], _PIECE_EDGES))


@contextmanager
def _threads(jobs: int) -> Iterator[Callable[[Callable[[Indices], None], Iterable[Indices]], Iterable[None]]]:
    """numpy lets go of the interpreter while it works on lanes."""
    if jobs == 1:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor

    threads = ThreadPoolExecutor(min(jobs, os.cpu_count() or 1))
    try:
        yield threads.map
    finally:
        threads.shutdown(cancel_futures=True)


def _ride(
    graph: ArrayGraph, within: Stretches, lengths: Indices, edges: Indices, values: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    firsts, rounding = offsets(lengths)[:-1], row_rounding(graph, 1)
    entries, targets = graph.weights[edges[firsts]].astype(np.intp), graph.targets[edges].astype(np.intp)
    worths = values.take(targets)
    doubts = errors.take(targets) + rounding * np.abs(worths)
    if graph.scales is not None:
        worths *= (scales := graph.scales[edges])
        doubts *= np.abs(scales)
    if graph.shifts is not None:
        worths += (shifts := graph.shifts[edges])
        doubts += np.abs(shifts, dtype=float) * rounding
    different, alike = _different(entries, firsts, lengths, worths)
    found = within.ridden(entries[different], firsts[different], np.arange(len(worths)), worths[:, None])[alike, 0]
    reach, sizes = within.reach(entries), np.abs(worths)
    error = np.maximum.reduceat(doubts + reach.rounding * (sizes + reach.added), firsts) * reach.gain
    if reach.is_monotone and worths.min() >= 0:  # then a faint chance keeps its digits
        share = np.maximum.reduceat(np.where(worths > 0, doubts / worths, 0), firsts) + reach.rounding
        rest = np.maximum.reduceat(doubts * (worths == 0), firsts) * reach.gain
        error = np.minimum(error, found * share + rest)
    return found, error * (1 + 4 * reach.rounding + rounding) + UNDERFLOW * reach.gain


def _different(entries: Indices, firsts: Indices, lengths: Indices, worths: Floats) -> tuple[Indices, Indices]:
    """States of one entry whose ends are worth the same need one lane. It gives those with a lane, and all lanes."""
    places = stretches(0 * lengths, lengths)
    marks = np.add.reduceat(worths * (np.arange(1, lengths.max() + 1) * _GOLDEN % 1).take(places), firsts)
    order = np.lexsort((marks, entries))
    again = np.concatenate(([False], (np.diff(marks[order]) == 0) & (np.diff(entries[order]) == 0)))
    if len(suspects := again.nonzero()[0]):
        counts = lengths[order[suspects]]
        own, before = (worths.take(stretches(firsts[order[each]], counts)) for each in (suspects, suspects - 1))
        again[suspects] = np.logical_and.reduceat(own == before, offsets(counts)[:-1])
    alike = np.empty(len(order), np.intp)
    alike[order] = np.cumsum(~again) - 1
    return order[~again], alike
