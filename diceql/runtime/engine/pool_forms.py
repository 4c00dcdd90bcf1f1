"""The numpy forms of functions of listed pools. Each is run on the different inputs alone, and may give None."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from diceql.kernels.sums import Uniform
from diceql.limits import Budget
from diceql.runtime.engine.arithmetic import FORMS, Spread
from diceql.runtime.engine.columns import NUMBER, TRUTH, Column, Leaf, Pools, numbers, take
from diceql.runtime.engine.index import Numbers
from diceql.runtime.engine.pool_store import MOST_MEMBERS, Counts, PoolStore
from diceql.runtime.flat.program import LARGEST
from diceql.solve.floats.arrays import stretches
from diceql.values.plain import Value

_PART_BYTES = 80


class Site(NamedTuple):
    store: PoolStore
    budget: Budget
    detail: object
    arrow: Callable[[Value, Sequence[Column], int], Column | None]  # the detail as a program, for one member


PoolForm: TypeAlias = Callable[..., Column | Spread | None]  # takes the Site and then a column for each argument
POOL_FORMS: dict[str, PoolForm] = {}


def _is_pool(column: Column) -> bool:
    return type(column) is Leaf and type(column.sort) is Pools


def _is_number(column: Column) -> bool:
    return type(column) is Leaf and column.sort is NUMBER


def _of_a_pool(*names: str, ordered: bool = False) -> Callable[[PoolForm], None]:
    """Declare a form that takes the Site, a pool, its counts, and the other columns. `ordered` asks for numbers."""

    def declare(body: PoolForm) -> None:
        def form(site: Site, pool: Leaf, *others: Column) -> Column | Spread | None:
            if not _is_pool(pool):
                return None
            counts = _counts(site, pool)
            if ordered and (pool.sort != Pools(0) or counts[:, ~site.store.is_number].any()):
                return None
            return body(site, pool, counts, *others)

        POOL_FORMS.update(dict.fromkeys(names, form))

    return declare


def _counts(site: Site, pool: Leaf) -> Counts:
    return site.store.counts(pool.data.astype(np.int64, copy=False))


def _like(site: Site, pool: Leaf, counts: Counts | Numbers) -> Leaf:
    return Leaf(pool.sort, site.store.of_counts(counts))


def _row_sums(counts: Counts) -> Numbers:
    return np.asarray(np.einsum("ij->i", counts), np.int64)


def _sums(site: Site, counts: Counts) -> Leaf:
    return numbers((counts.astype(float) @ site.store.numbers.astype(float)).astype(np.int64))


_of_a_pool("total", "sum", ordered=True)(lambda site, pool, counts: _sums(site, counts))
_of_a_pool("count")(lambda site, pool, counts: numbers(_row_sums(counts)))
_of_a_pool("largest_set")(lambda site, pool, counts: numbers(counts.max(axis=1).astype(np.int64)))
_of_a_pool("distinct")(lambda site, pool, counts: numbers(np.count_nonzero(counts, axis=1)))
_of_a_pool("unique")(lambda site, pool, counts: _like(site, pool, np.minimum(counts, 1)))


def _joined(site: Site, *parts: Leaf) -> Leaf | None:
    store, single = site.store, [part.data for part in parts if _is_number(part)]
    sorts = {Pools(0) if _is_number(part) else part.sort if _is_pool(part) else None for part in parts}
    faces, places = np.unique(np.concatenate([np.zeros(0, np.int64), *single]), return_inverse=True)
    if len(sorts) > 1 or (sort := sorts.pop()) is None or not store.admits(faces.tolist()):
        return None
    counts = np.zeros((len(parts[0].data), store.width), np.int64)
    for part in filter(_is_pool, parts):
        counts += _counts(site, part)
    for own in np.array(store.places(faces.tolist()))[places].reshape(len(single), -1) if single else ():
        counts[np.arange(len(counts)), own] += 1
    return Leaf(sort, store.of_counts(counts)) if counts.sum(axis=1).max() <= MOST_MEMBERS else None


def _paired(
    rule: Callable[[Counts, Counts], Counts], site: Site, pool: Leaf, counts: Counts, other: Leaf
) -> Leaf | None:
    return _like(site, pool, rule(counts, _counts(site, other))) if _is_pool(other) else None


POOL_FORMS["pool"] = _joined
_of_a_pool("without")(partial(_paired, lambda left, right: left - np.minimum(left, right)))
_of_a_pool("common")(partial(_paired, np.minimum))


def _kept(rising: bool, keeps: bool, site: Site, pool: Leaf, counts: Counts, k: Leaf | None = None) -> Leaf | None:
    if k is not None and not (_is_number(k) and k.data.min() >= 0):
        return None
    order = site.store.falling[:: -1 if rising else 1]
    own, first = counts[:, order], np.zeros(counts.shape, np.int64)
    first[:, order] = np.clip((1 if k is None else k.data[:, None]) - (np.cumsum(own, axis=1) - own), 0, own)
    return _like(site, pool, first if keeps else counts - first)


for _name, _rising in (("highest", False), ("lowest", True)):
    _of_a_pool(_name, ordered=True)(partial(_kept, _rising, True))
    _of_a_pool(f"drop_{_name}", ordered=True)(partial(_kept, _rising, False))


def _compared(site: Site, counts: Counts, bound: Leaf) -> Counts | None:
    """The counts of the members that pass a comparison."""
    if _is_pool(bound) and site.detail == "==":  # a pool of one is its member
        own = _counts(site, bound)
        return counts * own if (_row_sums(own) == 1).all() else None
    if not _is_number(bound):
        return None
    faces = Leaf(NUMBER, site.store.numbers[None, :])
    passes = FORMS[str(site.detail)](None, faces, Leaf(NUMBER, bound.data[:, None]))
    return counts * passes.data if type(passes) is Leaf else None


def _by_face(site: Site, counts: Counts, held: Sequence[Column], sort: object) -> Numbers | None:
    """What the arrow makes of each face, in the worlds whose pools show it."""
    images = np.zeros(counts.shape, np.int64)
    for place in np.flatnonzero(counts.any(axis=0)).tolist():
        rows = counts[:, place].nonzero()[0]
        image = site.arrow(site.store.faces[place], [take(column, rows) for column in held], len(rows))
        if type(image) is not Leaf or image.sort is not sort:
            return None
        images[rows, place] = image.data
    return images


def _tested(site: Site, counts: Counts, *held: Column) -> Counts | None:
    passes = _by_face(site, counts, held, TRUTH)
    return None if passes is None else counts * passes.astype(np.int16)


def _sifted(
    sift: Callable[..., Counts | None], keeps: bool, site: Site, pool: Leaf, counts: Counts, *others: Column
) -> Leaf | None:
    if (passing := sift(site, counts, *others)) is None:
        return None
    return _like(site, pool, passing) if keeps else numbers(_row_sums(passing))


for _name, _keeps in (("filter", True), ("count", False)):
    _of_a_pool(f"{_name} where", ordered=True)(partial(_sifted, _compared, _keeps))
    _of_a_pool(f"{_name} by")(partial(_sifted, _tested, _keeps))


@_of_a_pool("renamed", ordered=True)
def _renamed(site: Site, pool: Leaf, counts: Counts) -> Leaf | None:
    """The one pool that stands for all of its shape: the commonest face is the highest, and so on down."""
    faces, store = site.detail, site.store
    assert isinstance(faces, Uniform)
    if faces.sides > len(store.faces) or not store.admits(names := range(faces.high, faces.low - 1, -1)):
        return None
    counts, places = _counts(site, pool), store.places(names)
    if np.delete(counts, places, axis=1).any():
        return None
    counts[:, places] = np.sort(counts[:, places])[:, ::-1]
    return _like(site, pool, counts)


def _parts(site: Site, counts: Counts, size: Numbers | None) -> tuple[Numbers, list[Numbers], Numbers, Numbers]:
    """Each part of each pool, or each of a size: whose it is, its words, its size, and the ways to pick it."""
    store, rows = site.store, np.arange(len(counts))
    words, sizes = [np.zeros(len(rows), np.int64)] * len(store.words(rows[:0])), np.zeros(len(rows), np.int64)
    ways, later = np.ones(len(rows), np.int64), _row_sums(counts)
    for place in store.falling[counts[:, store.falling].any(axis=0)].tolist():
        later, there = later - counts[:, place], counts[:, place].astype(np.int64)[rows]
        least = sizes * 0 if size is None else np.maximum(size[rows] - sizes - later[rows], 0)
        options = (there if size is None else np.minimum(there, size[rows] - sizes)) - least + 1
        site.budget.require("listing these parts", memory=(_PART_BYTES + 16 * len(words)) * int(options.sum()))
        taken, (word, unit) = stretches(least, options), store.unit(place)
        rows, sizes, words = rows.repeat(options), sizes.repeat(options) + taken, [w.repeat(options) for w in words]
        words[word] += taken * unit
        if size is not None:
            present, which = np.unique(there, return_inverse=True)
            picks = [[math.comb(n, k) % 2**62 for k in range(int(taken.max()) + 1)] for n in present.tolist()]
            ways = ways.repeat(options) * np.array(picks)[which.repeat(options), taken]
    return rows, words, sizes, ways


@_of_a_pool("parts")
def _offered_parts(site: Site, pool: Leaf, counts: Counts) -> Spread:
    """The smaller first, and then the lower."""
    rows, words, sizes, _ = _parts(site, counts, None)
    ranks = rows * (int(sizes.max()) + 1) + sizes
    order = np.argsort(ranks.astype(np.min_scalar_type(int(ranks.max()))), kind="stable")
    return Spread(np.bincount(rows), None, Leaf(pool.sort, site.store.of_words(words)[order]))


@_of_a_pool("members", ordered=True)
def _offered_members(site: Site, pool: Leaf, counts: Counts) -> Spread | None:
    rising = site.store.falling[::-1]
    lengths, places = np.count_nonzero(counts, axis=1), counts[:, rising].nonzero()[1]
    return Spread(lengths, None, numbers(site.store.numbers[rising[places]])) if lengths.all() else None


def _one_of(site: Site, pool: Leaf, weights: Counts | Numbers) -> Spread:
    singles = site.store.of_counts(np.eye(site.store.width, dtype=np.int16))
    rows, places = weights.nonzero()
    return Spread(np.bincount(rows), weights[rows, places].astype(float), Leaf(pool.sort, singles[places]))


def _draw(site: Site, size: Leaf, pool: Leaf, *held: Column, weighted: bool = False) -> Spread | None:
    if not (_is_number(size) and _is_pool(pool)) or size.data.min() < 0:
        return None
    counts = _counts(site, pool)
    cards, most = _row_sums(counts), int(size.data.max())
    single = size.data.min() == most == 1
    if (cards < size.data).any() or (weighted and not single):
        return None
    if weighted:
        weights = _by_face(site, counts, held, NUMBER)
        fits = weights is not None and weights.max() < LARGEST // MOST_MEMBERS and (weights[counts > 0] > 0).all()
        return _one_of(site, pool, counts * weights) if weights is not None and fits else None
    if single:
        return _one_of(site, pool, counts)
    if math.comb(int(cards.max()), min(most, int(cards.max()) // 2)) > LARGEST:
        return None
    rows, words, _, ways = _parts(site, counts, size.data.astype(np.int64))
    if math.perm(int(cards.max()), most) <= LARGEST:  # the hands in each order are the equally likely rolls
        ways *= np.array(list(map(math.factorial, range(most + 1))))[size.data[rows].astype(np.int64)]
    return Spread(np.bincount(rows), ways.astype(float), Leaf(pool.sort, site.store.of_words(words)))


POOL_FORMS["draw"], POOL_FORMS["draw by"] = _draw, partial(_draw, weighted=True)
