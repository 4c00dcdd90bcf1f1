"""Random numbers in bulk. Each trial has a stream of its own, so its dice don't depend on which others are with it."""

from __future__ import annotations

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Streams = NDArray[np.uint64]  # where each is; a draw moves it on by STEP, and mixes that (SplitMix64)
Numbers = NDArray[np.int64]
Shares = NDArray[np.float64]

STEP = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB))
_LAST_SHIFT, _SPARE_BITS = np.uint64(31), np.uint64(11)
_CELLS = 4  # of a table's guide, for each outcome


def mixed(streams: Streams) -> Streams:
    for shift, factor in _MIXERS:
        streams = streams ^ (streams >> shift)
        streams *= factor
    streams ^= streams >> _LAST_SHIFT
    return streams


def streams_of(seed: int | str, first: int, count: int) -> Streams:
    """Of so many trials, from the one with this number."""
    key = int.from_bytes(blake2b(str(seed).encode("utf-8", "replace"), digest_size=8).digest(), "little")
    return branched(np.array([key], np.uint64), np.arange(first, first + count))


def branched(streams: Streams, places: Numbers) -> Streams:
    """A new stream for each place that hangs from a draw."""
    return mixed(mixed(streams) + places.astype(np.uint64) * STEP)


def shares(streams: Streams) -> Shares:
    """From 0 up to 1."""
    return np.multiply((mixed(streams) >> _SPARE_BITS).view(np.int64), 2.0**-53)


def guided(weights: Shares, lengths: Numbers) -> tuple[Shares, Numbers]:
    """For tables laid end to end: each outcome's at-most chance, and where to look from in each cell of chance."""
    ends, tables = lengths.cumsum(), np.arange(len(lengths)).repeat(lengths)
    running = np.empty(len(weights))
    for length in np.unique(lengths).tolist():  # each is summed by itself, whatever lies before it
        own = (ends - length)[lengths == length, None] + np.arange(length)
        sums = weights[own].cumsum(axis=1)
        running[own] = sums / sums[:, -1:]
    cells = _CELLS * lengths[tables]
    passed = np.minimum((running * cells).astype(np.int64) + 1, cells) + _CELLS * (ends - lengths)[tables]
    return running, np.bincount(passed, minlength=_CELLS * len(weights) + 1).cumsum()[:-1].astype(np.int64)


def picked(running: Shares, guide: Numbers, firsts: Numbers | int, lengths: Numbers | int, drawn: Shares) -> Numbers:
    """The outcome that each share falls on, in the table that begins at its first."""
    places = guide.take((drawn * (_CELLS * lengths)).astype(np.int64) + _CELLS * firsts)
    late = (running.take(places) <= drawn).nonzero()[0]
    while len(late):
        places[late] += 1
        late = late[running.take(places.take(late)) <= drawn.take(late)]
    return places


def draws(weights: list[float], seed: int | str, first: int, count: int) -> Numbers:
    """A place in one table for each of these trials."""
    running, guide = guided(np.array(weights), np.array([len(weights)]))
    return picked(running, guide, 0, len(weights), shares(streams_of(seed, first, count) + STEP))


def dealt(counts: NDArray[np.integer], sizes: Numbers, streams: Streams) -> NDArray[np.int32]:
    """Hands of these sizes. The decks, and the hands, have a row for each face and a column for each stream."""
    left = counts.astype(np.int32, order="C")
    for face in range(1, len(left)):  # cumsum is slow across rows
        left[face] += left[face - 1]
    before, fewest = left.copy(), int(sizes.min())
    for card in range(int(sizes.max())):
        streams = streams + STEP
        places = (shares(streams) * left[-1]).astype(np.int32)
        left -= (places < left) if card < fewest else (places < left) & (card < sizes)
    before -= left
    before[1:] -= before[:-1].copy()
    return before
