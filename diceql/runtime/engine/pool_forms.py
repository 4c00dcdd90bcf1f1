"""The numpy forms of functions of listed pools. Each is run on the different inputs alone, and may give None."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from diceql.kernels.sums import Uniform
from diceql.limits import Budget
from diceql.runtime.engine.arithmetic import FORMS, Branches
from diceql.runtime.engine.columns import NUMBER, TRUTH, Column, Leaf, Places, Pools, numbers, take
from diceql.runtime.engine.index import Numbers
from diceql.runtime.engine.pool_store import MOST_MEMBERS, Counts, PoolStore
from diceql.runtime.flat.program import LARGEST, Throw
from diceql.solve.floats.arrays import batches, offsets, stretches
from diceql.values.plain import Value

_PART_BYTES = 80
_FEW_FACES = 12
_PARTS_AT_ONCE = 100_000


class Context(NamedTuple):
    store: PoolStore
    budget: Budget
    detail: object
    arrow: Callable[[Value, Sequence[Column], int], Column | None]  # the detail as a program, for one member
    applied: Callable[[Column, Sequence[Column]], Column | None]  # and for a column


PoolForm: TypeAlias = Callable[..., Column | Branches | None]  # takes the Context and then a column for each argument
POOL_FORMS: dict[str, PoolForm] = {}


def _is_pool(column: Column) -> bool:
    return type(column) is Leaf and type(column.sort) is Pools


def _is_number(column: Column) -> bool:
    return type(column) is Leaf and column.sort is NUMBER


def _of_a_pool(*names: str, ordered: bool = False) -> Callable[[PoolForm], None]:
    """Declare a form that takes the Context, a pool, its counts, and the other columns. `ordered` asks for numbers."""

    def declare(body: PoolForm) -> None:
        def form(context: Context, pool: Leaf, *others: Column) -> Column | Branches | None:
            if not _is_pool(pool):
                return None
            counts = _counts(context, pool)
            if ordered and (pool.sort != Pools(0) or counts[:, ~context.store.is_number].any()):
                return None
            return body(context, pool, counts, *others)

        POOL_FORMS.update(dict.fromkeys(names, form))

    return declare


def _counts(context: Context, pool: Leaf) -> Counts:
    return context.store.counts(pool.data.astype(np.int64, copy=False))


def _like(context: Context, pool: Leaf, counts: Counts | Numbers) -> Leaf:
    return Leaf(pool.sort, context.store.of_counts(counts))


def _row_sums(counts: Counts) -> Numbers:
    return np.asarray(np.einsum("ij->i", counts), np.int64)


def _sums(context: Context, counts: Counts) -> Leaf:
    return numbers((counts.astype(float) @ context.store.numbers.astype(float)).astype(np.int64))


_of_a_pool("total", "sum", ordered=True)(lambda context, pool, counts: _sums(context, counts))
_of_a_pool("count")(lambda context, pool, counts: numbers(_row_sums(counts)))
_of_a_pool("largest_set")(lambda context, pool, counts: numbers(counts.max(axis=1).astype(np.int64)))
_of_a_pool("distinct")(lambda context, pool, counts: numbers(np.count_nonzero(counts, axis=1)))
_of_a_pool("unique")(lambda context, pool, counts: _like(context, pool, np.minimum(counts, 1)))


def _joined(context: Context, *parts: Leaf) -> Leaf | None:
    store, single = context.store, [part.data for part in parts if _is_number(part)]
    sorts = {Pools(0) if _is_number(part) else part.sort if _is_pool(part) else None for part in parts}
    faces, places = np.unique(np.concatenate([np.zeros(0, np.int64), *single]), return_inverse=True)
    if len(sorts) > 1 or (sort := sorts.pop()) is None or not store.admits(faces.tolist()):
        return None
    counts = np.zeros((len(parts[0].data), store.width), np.int64)
    for part in filter(_is_pool, parts):
        counts += _counts(context, part)
    for own in np.array(store.places(faces.tolist()))[places].reshape(len(single), -1) if single else ():
        counts[np.arange(len(counts)), own] += 1
    return Leaf(sort, store.of_counts(counts)) if counts.sum(axis=1).max() <= MOST_MEMBERS else None


def _paired(
    rule: Callable[[Counts, Counts], Counts], context: Context, pool: Leaf, counts: Counts, other: Leaf
) -> Leaf | None:
    if _is_number(other) and (single := _joined(context, other)):
        counts, other = _counts(context, pool), single
    return _like(context, pool, rule(counts, _counts(context, other))) if _is_pool(other) else None


POOL_FORMS["pool"] = _joined
_of_a_pool("without")(partial(_paired, lambda left, right: left - np.minimum(left, right)))
_of_a_pool("common")(partial(_paired, np.minimum))


def _kept(
    rising: bool, keeps: bool, context: Context, pool: Leaf, counts: Counts, k: Leaf | None = None
) -> Leaf | None:
    if k is not None and not (_is_number(k) and k.data.min() >= 0):
        return None
    order = context.store.falling[:: -1 if rising else 1]
    own, first = counts[:, order], np.zeros(counts.shape, np.int64)
    first[:, order] = np.clip((1 if k is None else k.data[:, None]) - (np.cumsum(own, axis=1) - own), 0, own)
    return _like(context, pool, first if keeps else counts - first)


for _name, _rising in (("highest", False), ("lowest", True)):
    _of_a_pool(_name, ordered=True)(partial(_kept, _rising, True))
    _of_a_pool(f"drop_{_name}", ordered=True)(partial(_kept, _rising, False))


@_of_a_pool("wins", ordered=True)
def _wins(context: Context, pool: Leaf, counts: Counts, other: Leaf) -> Leaf | None:
    """Those of the other's members that show a face lose as far as this pool has more above it."""
    if not _is_pool(other) or other.sort != pool.sort or _counts(context, other)[:, ~context.store.is_number].any():
        return None
    mine, theirs = (each[:, context.store.falling].astype(np.int64) for each in (counts, _counts(context, other)))
    return numbers(np.clip((mine - theirs).cumsum(axis=1) - (mine - theirs), 0, theirs).sum(axis=1))


@_of_a_pool("nth", ordered=True)
def _nth(context: Context, pool: Leaf, counts: Counts, k: Leaf) -> Leaf | None:
    if not _is_number(k) or k.data.min() < 1:
        return None
    passed = (counts[:, context.store.falling].cumsum(axis=1) < k.data[:, None]).sum(axis=1)
    return numbers(np.concatenate((context.store.numbers[context.store.falling], [0]))[passed])


@_of_a_pool("sets")
def _sets(context: Context, pool: Leaf, counts: Counts, size: Leaf) -> Leaf | None:
    return numbers((counts >= size.data[:, None]).sum(axis=1)) if _is_number(size) and size.data.min() >= 1 else None


@_of_a_pool("longest_run", ordered=True)
def _longest_run(context: Context, pool: Leaf, counts: Counts) -> Leaf:
    run = longest = np.zeros(len(counts), np.int64)
    faces, above = context.store.numbers, None
    for place in context.store.falling[context.store.is_number[context.store.falling]].tolist():
        run = (run * (above == faces[place] + 1) + 1) * (counts[:, place] > 0)
        longest, above = np.maximum(longest, run), faces[place]
    return numbers(longest)


def _compared(context: Context, counts: Counts, bound: Leaf) -> Counts | None:
    """The counts of the members that pass a comparison."""
    if _is_pool(bound) and context.detail == "==":  # a pool of one is its member
        own = _counts(context, bound)
        return counts * own if (_row_sums(own) == 1).all() else None
    if not _is_number(bound):
        return None
    faces = Leaf(NUMBER, context.store.numbers[None, :])
    passes = FORMS[str(context.detail)](None, faces, Leaf(NUMBER, bound.data[:, None]))
    return counts * passes.data if type(passes) is Leaf else None


def _by_face(context: Context, counts: Counts, held: Sequence[Column], sort: object) -> Numbers | None:
    """What the arrow makes of each face, in the worlds whose pools show it."""
    images = np.zeros(counts.shape, np.int64)
    for place in np.flatnonzero(counts.any(axis=0)).tolist():
        rows = counts[:, place].nonzero()[0]
        image = context.arrow(context.store.faces[place], [take(column, rows) for column in held], len(rows))
        if type(image) is not Leaf or image.sort is not sort:
            return None
        images[rows, place] = image.data
    return images


def _tested(context: Context, counts: Counts, *held: Column) -> Counts | None:
    passes = _by_face(context, counts, held, TRUTH)
    return None if passes is None else counts * passes.astype(np.int16)


def _sifted(
    sift: Callable[..., Counts | None], keeps: bool, context: Context, pool: Leaf, counts: Counts, *others: Column
) -> Leaf | None:
    if (passing := sift(context, counts, *others)) is None:
        return None
    return _like(context, pool, passing) if keeps else numbers(_row_sums(passing))


def _sifted_by(keeps: bool, context: Context, pool: Leaf, *held: Column) -> Leaf | None:
    """A written pool of few faces has few parts, so each world needs only a bit for each face."""
    if not _is_pool(pool):
        return None
    own = _counts(context, pool._replace(data=pool.data[:1]))[0]
    if pool.data.strides[0] or not 0 < len(places := own.nonzero()[0]) <= _FEW_FACES:
        return _sifted(_tested, keeps, context, pool, _counts(context, pool), *held)
    bits = np.zeros(len(pool.data), np.int16)
    for place in places[::-1].tolist():
        passes = context.arrow(context.store.faces[place], held, len(bits))
        if type(passes) is not Leaf or passes.sort is not TRUTH:
            return None
        bits += bits
        bits += passes.data
    if (parts := context.store.parts.get(key := (int(pool.data[0]), keeps))) is None:
        counts = np.zeros((2 ** len(places), len(own)), np.int16)
        counts[:, places] = (np.arange(len(counts))[:, None] >> np.arange(len(places)) & 1) * own[places]
        parts = context.store.parts[key] = context.store.of_counts(counts) if keeps else _row_sums(counts)
    return Leaf(pool.sort if keeps else NUMBER, parts.take(bits), MOST_MEMBERS)


for _name, _keeps in (("filter", True), ("count", False)):
    _of_a_pool(f"{_name} where", ordered=True)(partial(_sifted, _compared, _keeps))
    POOL_FORMS[f"{_name} by"] = partial(_sifted_by, _keeps)


@_of_a_pool("renamed", ordered=True)
def _renamed(context: Context, pool: Leaf, counts: Counts) -> Leaf | None:
    """The one pool that stands for all of its shape: the commonest face is the highest, and so on down."""
    faces, store = context.detail, context.store
    assert isinstance(faces, Uniform)
    if faces.sides > len(store.faces) or not store.admits(names := range(faces.high, faces.low - 1, -1)):
        return None
    counts, places = _counts(context, pool), store.places(names)
    if np.delete(counts, places, axis=1).any():
        return None
    counts[:, places] = np.sort(counts[:, places])[:, ::-1]
    return _like(context, pool, counts)


def _picks(there: Numbers, taken: Numbers) -> Numbers:
    """Binomial coefficients. Those of a part that can be are far below the modulus."""
    present, which = np.unique(there, return_inverse=True)
    table = [[math.comb(n, k) % 2**62 for k in range(int(taken.max()) + 1)] for n in present.tolist()]
    return np.array(table, np.int64)[which, taken]


def _parts(
    store: PoolStore,
    budget: Budget,
    counts: Counts,
    size: Numbers | None = None,
    faces: Numbers | None = None,
    amounts: Numbers | None = None,
) -> tuple[Numbers, list[Numbers], Numbers, Numbers]:
    """Each part of each pool, or each of a size: whose it is, its words, its number of members, and its ways.

    Those are the ways to draw it or, given the weights of the `faces`, to throw it. With `amounts`, which are above 0,
    a member adds its face's to the size instead of 1, and there are no ways.
    """
    each = np.ones(store.width, np.int64) if amounts is None else amounts
    rows, later = np.arange(len(counts)), np.einsum("ij,j->i", counts, each)
    words, members = [np.zeros(len(rows), np.int64)] * len(store.words(rows[:0])), np.zeros(len(rows), np.int64)
    ways, wanted = np.ones(len(rows), np.int64), size
    for place in store.falling[counts[:, store.falling].any(axis=0)].tolist():
        there, amount = counts[:, place].astype(np.int64), int(each[place])
        later, there = later - there * amount, there.take(rows)
        least, options = np.zeros(len(rows), np.int64), there + 1
        if wanted is not None:
            least = -(-np.maximum(wanted - later.take(rows), 0) // amount)
            options = np.maximum(np.minimum(there, wanted // amount) - least + 1, 0)
        budget.require("listing these parts", memory=(_PART_BYTES + 16 * len(words)) * int(options.sum()))
        parents = np.arange(len(rows)).repeat(options)
        taken = np.arange(len(parents)) + (least + options - options.cumsum()).take(parents)
        rows, members, words = rows.take(parents), members.take(parents) + taken, [w.take(parents) for w in words]
        word, unit = store.unit(place)
        words[word] += taken * unit
        if wanted is not None and amounts is None:
            ways = ways.take(parents) * _picks((there if faces is None else wanted).take(parents), taken)
            ways *= 1 if faces is None else faces[rows, place] ** taken
        wanted = None if wanted is None else wanted.take(parents) - taken * amount
    return rows, words, members, ways


def thrown(store: PoolStore, budget: Budget, throws: Sequence[Throw]) -> Branches | None:
    """The ways that each batch of dice can lie."""
    if not store.admits(set[Value]().union(*(throw.faces for throw in throws))):
        return None
    faces, sizes = np.zeros((len(throws), store.width), np.int64), np.array([each.dice for each in throws], np.int64)
    for row, throw in enumerate(throws):
        faces[row, store.places(throw.faces)] = list(throw.faces.values())
    rows, words, _, ways = _parts(store, budget, ((faces > 0) * sizes[:, None]).astype(np.int16), sizes, faces)
    return Branches(np.bincount(rows), ways.astype(float), Leaf(Pools(0), store.of_words(words)))


def _offered_parts(context: Context, pool: Leaf, counts: Counts, wanted: Leaf | None = None) -> Branches:
    """The smaller first, and then the lower. The empty part stands for all that lack the `wanted` count or sum."""
    store = context.store
    amounts = np.ones(store.width, np.int64) if context.detail == "count" else store.numbers
    sifts = wanted is not None and _is_number(wanted) and wanted.data.min() > 0 and not counts[:, amounts < 1].any()
    if wanted is not None and sifts:
        rows, words, sizes, _ = _parts(store, context.budget, counts, wanted.data.astype(np.int64), amounts=amounts)
        rows, none = np.concatenate((np.arange(len(counts)), rows)), np.zeros(len(counts), np.int64)
        sizes, *words = (np.concatenate((none, each)) for each in (sizes, *words))
    else:
        rows, words, sizes, _ = _parts(store, context.budget, counts)
    ranks = rows * (int(sizes.max()) + 1) + sizes
    order = np.argsort(ranks.astype(np.min_scalar_type(int(ranks.max()))), kind="stable")
    return Branches(np.bincount(rows), None, Leaf(pool.sort, context.store.of_words(words)[order]))


_of_a_pool("parts")(_offered_parts)
POOL_FORMS["as a pool"] = lambda context, part: part if _is_pool(part) else None


@_of_a_pool("passing parts", ordered=True)
def _passing_parts(context: Context, pool: Leaf, counts: Counts, *held: Column) -> Branches | None:
    _, first, which = np.unique(pool.data, return_index=True, return_inverse=True)
    every = _offered_parts(context, pool, counts[first])
    lengths, starts = every.lengths[which], offsets(every.lengths)[which]
    rows, entries = [], []
    for chunk in batches(lengths, _PARTS_AT_ONCE):
        context.budget.tick()
        own = np.arange(chunk.start, chunk.stop).repeat(lengths[chunk])
        parts = stretches(starts[chunk], lengths[chunk]).astype(np.int64, copy=False)
        passes = context.applied(take(every.outcomes, parts), [take(each, own) for each in held])
        if type(passes) is not Leaf or passes.sort is not TRUTH:
            return None
        rows.append(own[passing := passes.data.nonzero()[0]])
        entries.append(parts[passing])
        context.budget.require("listing these parts", memory=_PART_BYTES * sum(map(len, rows)))
    offered = np.bincount(np.concatenate(rows), minlength=len(lengths))
    return Branches(offered, None, take(every.outcomes, np.concatenate(entries))) if offered.all() else None


@_of_a_pool("smaller")
def _smaller(context: Context, pool: Leaf, counts: Counts) -> Branches:
    """The pool with true, and each with one member less with false."""
    rows, places = np.column_stack((np.ones(len(counts), bool), counts > 0)).nonzero()
    less = np.eye(counts.shape[1] + 1, dtype=np.int16)[places, 1:]
    offers = Places((), (Leaf(TRUTH, places == 0), _like(context, pool, counts[rows] - less)))
    return Branches(np.bincount(rows), None, offers)


@_of_a_pool("members", ordered=True)
def _offered_members(context: Context, pool: Leaf, counts: Counts) -> Branches | None:
    rising = context.store.falling[::-1]
    lengths, places = np.count_nonzero(counts, axis=1), counts[:, rising].nonzero()[1]
    return Branches(lengths, None, numbers(context.store.numbers[rising[places]])) if lengths.all() else None


def _one_of(context: Context, pool: Leaf, weights: Counts | Numbers) -> Branches:
    singles = context.store.of_counts(np.eye(context.store.width, dtype=np.int16))
    rows, places = weights.nonzero()
    return Branches(np.bincount(rows), weights[rows, places].astype(float), Leaf(pool.sort, singles[places]))


def _draw(context: Context, size: Leaf, pool: Leaf, *held: Column, weighted: bool = False) -> Branches | None:
    if not (_is_number(size) and _is_pool(pool)) or size.data.min() < 0:
        return None
    counts = _counts(context, pool)
    cards, most = _row_sums(counts), int(size.data.max())
    single = size.data.min() == most == 1
    if (cards < size.data).any() or (weighted and not single):
        return None
    if weighted:
        weights = _by_face(context, counts, held, NUMBER)
        fits = weights is not None and weights.max() < LARGEST // MOST_MEMBERS and (weights[counts > 0] > 0).all()
        return (
            _one_of(context, pool, counts * weights)._replace(counted=False) if weights is not None and fits else None
        )
    if single:
        return _one_of(context, pool, counts)
    if math.comb(int(cards.max()), min(most, int(cards.max()) // 2)) > LARGEST:
        return None
    rows, words, _, ways = _parts(context.store, context.budget, counts, size.data.astype(np.int64))
    if counted := math.perm(int(cards.max()), most) <= LARGEST:  # the hands in each order are the equally likely rolls
        ways *= np.array(list(map(math.factorial, range(most + 1))))[size.data[rows].astype(np.int64)]
    return Branches(np.bincount(rows), ways.astype(float), Leaf(pool.sort, context.store.of_words(words)), counted)


POOL_FORMS["draw"], POOL_FORMS["draw by"] = _draw, partial(_draw, weighted=True)
