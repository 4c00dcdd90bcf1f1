"""Runs trials through the flat program, and takes the steps that have chance in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random
from typing import cast

import numpy as np

from diceql.errors import DiceError
from diceql.kernels import luck
from diceql.kernels.luck import STEP, Streams
from diceql.pools.trees import Pool, known_pool
from diceql.runtime.engine.columns import (
    CODE,
    NUMBER,
    TRUTH,
    Cell,
    Codec,
    Column,
    Groups,
    Leaf,
    Places,
    Pools,
    arrays,
    numbers,
    repeat,
    shape_of,
    sorts,
    take,
)
from diceql.runtime.engine.index import Growing, Index, Numbers
from diceql.runtime.engine.lookups import Lookup
from diceql.runtime.engine.pool_store import MOST_MEMBERS
from diceql.runtime.engine.running import Runner, Worlds, by_shape
from diceql.runtime.flat.program import LARGEST, Block, Function, Prim
from diceql.runtime.flat.writing import Lessons
from diceql.runtime.machine import request
from diceql.runtime.pooling.operations import require_cards
from diceql.runtime.rolling.roller import Roller
from diceql.runtime.simulation.dice import Each
from diceql.runtime.simulation.frames import Frames
from diceql.runtime.simulation.solving import Solver, Unlisted
from diceql.solve.floats.arrays import Indices, batches, offsets, stretches
from diceql.values.plain import Value, rank, zero_like

_ROWS = 2**16  # members that are played at once
_MEMBER_SECONDS, _THROW_SECONDS = 1e-8, 2e-6  # the least that one takes, in bulk and by the roller
_MEMBER_BYTES = 100
_MOST_FACES = 128
_FINEST_FACES = 2**32  # a share picks fairly among so many


class Play:
    """One table of trials, or of the members of their pools. It is the sink of their run."""

    guessing = False

    def __init__(self, sampler: Sampler, streams: Streams) -> None:
        self._sampler, self.streams = sampler, streams
        self.results: Groups = []
        self.rounds = self.ended = 0
        self._paused: list[tuple[Block, Worlds]] = []

    def run(self, start: Block, held: Sequence[Column], watch: Callable[[Play], None] = lambda _: None) -> Groups:
        sampler, size = self._sampler, len(self.streams)
        outer, sampler.play = sampler.play, self
        self._paused = [(start, Worlds(size, dict(zip(start.parameters, held, strict=True)), np.arange(size)))]
        while self._paused:
            starts, self._paused, self.rounds = self._paused, [], self.rounds + 1
            sampler.runner.run(starts, self)
            sampler.budget.require("following these calls", memory=sampler.frames.memory)
            watch(self)
        sampler.play = outer
        return self.results

    def arrive(self, block: Block, paused: bool, worlds: Worlds) -> None:
        self._paused.append((block, worlds))

    def end(self, result: Column, worlds: Worlds) -> None:
        self.results.append((worlds.rows, result))
        self.ended += worlds.size

    def fail(self, errors: Leaf, worlds: Worlds, function: Function) -> None:
        raise self._sampler.runner.error(errors)

    def call(self, entry: Block, worlds: Worlds) -> None:
        return

    def reward(self, *_: object) -> None:
        raise AssertionError

    def next(self, worlds: Worlds, draws: Numbers | None = None) -> Streams:
        """Each world's stream at its next draw or, given how many it makes, before them."""
        assert worlds.rows is not None
        own = self.streams.take(worlds.rows)
        self.streams[worlds.rows] = after = own + (STEP if draws is None else draws.astype(np.uint64) * STEP)
        return after if draws is None else own


class _Guide:
    """For picking from the tables of one lookup."""

    def __init__(self) -> None:
        self.running, self.cells, self.tables = Growing(np.float64), Growing(np.int64), 0

    def catch_up(self, lookup: Lookup) -> None:
        if self.tables < len(lookup.lengths.all):
            first, lengths = len(self.running.all), lookup.lengths.all[self.tables :]
            weights = lookup.weights.all[first:] if len(lookup.weights.all) else np.ones(lengths.sum())
            running, cells = luck.guided(weights, lengths)
            self.running.extend(running)
            self.cells.extend(cells + first)
            self.tables = len(lookup.lengths.all)


class Sampler:
    def __init__(self, solver: Solver, trials: int) -> None:
        self._solver, self.budget, self._trials = solver, solver.budget, trials
        self.runner, self.frames = Runner(Codec(solver.budget), Lessons(), _ROWS, exact=False), Frames()
        self.runner.steps |= {"roll": self._roll, "face": self._face, "deal": self._deal, "each": self._each}
        self.runner.steps |= {
            "apart": self._apart,
            "push": lambda step, args, worlds: [
                (None, self.frames.push(cast(int, step.function.detail), args, worlds.size))
            ],
            "pop": lambda _, args, __: self.frames.pop(cast(Numbers, arrays(args)[0])),
        }
        self.play = Play(self, np.zeros(0, np.uint64))
        self._guides: dict[Lookup, _Guide] = {}
        self._in_play = 1

    @property
    def memory(self) -> float:
        """Of what it remembers."""
        return self.runner.codec.memory + 5 * sum(lookup.memory for lookup in self.runner.lookups.values())

    def tally(self, start: Block, streams: Streams, watch: Callable[[Play], None]) -> Counter[Value]:
        self._in_play = len(streams)
        found = Counter[Value]()
        for _, column in by_shape(Play(self, streams).run(start, (), watch), len(streams)):
            keys = arrays([column])
            kinds, firsts = Index(len(keys)).number(keys, len(keys[0]))
            values = cast("Sequence[Value]", self.runner.codec.values(take(column, firsts)))
            for value, count in zip(values, np.bincount(kinds.astype(np.intp)).tolist(), strict=True):
                found[value] += count
        return found

    def _foresee(self, seconds: float) -> None:
        """Refuse at once a step that all the trials have no time for, given what it takes for those in play."""
        whole = seconds * self._trials / self._in_play
        self.budget.require("playing these trials", seconds=whole, hint="use fewer trials or dice, or raise the limit")

    def _roll(self, step: Prim, args: list[Column], worlds: Worlds) -> Groups:
        function = cast(Function, step.function.detail)
        lookup, tables, _ = self.runner.looked_up(function, args, worlds.size, rolls=True, guessing=False)
        guide = self._guides.get(lookup) or self._guides.setdefault(lookup, _Guide())
        guide.catch_up(lookup)
        streams, starts, lengths = self.play.next(worlds), lookup.starts.all, lookup.lengths.all
        single = len(starts) == 1
        firsts, sizes = (starts[:1], lengths[:1]) if single else (starts.take(tables), lengths.take(tables))
        groups = lookup.outcomes.take(
            luck.picked(guide.running.all, guide.cells.all, firsts, sizes, luck.shares(streams))
        )
        if step.lenient:  # the program has its own way with what is unlisted
            return groups
        return [each for rows, column in groups for each in self._by_roller(rows, column, streams)]

    def _by_roller(self, rows: Numbers | None, column: Column, streams: Streams) -> Groups:
        """The outcomes, with a roll in place of each that is Unlisted."""
        codec = self.runner.codec
        if type(column) is not Leaf or column.sort is not CODE:
            return [(rows, column)]
        if not any(type(codec.coded[code]) is Unlisted for code in np.unique(column.data).tolist()):
            return [(rows, column)]
        values, seeds = list(codec.values(column)), luck.mixed(streams if rows is None else streams[rows]).tolist()
        for row, (value, seed) in enumerate(zip(values, seeds, strict=True)):
            if isinstance(value, Unlisted):
                roller = Roller(self.budget.part(floats=False), self._solver.task, Random(seed), value.node, value.env)
                roller.notes, roller.text_order = self._solver.machine.notes, self._solver.machine.text_order
                found = roller.run(request(value.node, value.env), value.node)
                values[row] = cast(Cell, found if value.node in roller.facts.pooled else roller.total(found))
                self._foresee(roller.throws * _THROW_SECONDS * (len(values) if row == 0 else 1))
        return _within(rows, codec.groups(values))

    def _face(self, step: Prim, args: list[Column], worlds: Worlds) -> Groups:
        streams, (low, high) = self.play.next(worlds), cast(Places, args[0]).columns
        if type(low) is Leaf and type(high) is Leaf and low.sort is high.sort is NUMBER:
            faces = np.subtract(high.data, low.data) + 1
            if faces.max() <= _FINEST_FACES:
                found = (luck.shares(streams) * faces).astype(np.int64) + low.data
                return [(None, Leaf(NUMBER, found, max(low.bound, high.bound)))]
        ends = cast("Sequence[tuple[int, int]]", self.runner.codec.values(args[0]))
        draws = zip(ends, luck.shares(streams).tolist(), luck.mixed(streams).tolist(), strict=True)
        return self.runner.codec.groups(
            [
                a + int(share * (b - a + 1)) if b - a < _FINEST_FACES else Random(seed).randint(a, b)
                for (a, b), share, seed in draws
            ]
        )

    def _counts(self, pools: Leaf) -> tuple[Sequence[Value], Indices]:
        """The faces that they have, highest first, with a row of counts for each."""
        codec = self.runner.codec
        if type(pools.sort) is Pools:
            words = codec.store.words(cast(Numbers, pools.data))
            met = np.array([np.bitwise_or.reduce(word) for word in words]).view(np.int16)
            there, each = [place for place in codec.store.falling.tolist() if met[place]], len(met) // len(words)
            counts = np.array([words[place // each].view(np.int16)[place % each :: each] for place in there], np.int32)
            return [codec.store.faces[place] for place in there], counts.reshape(len(there), len(pools.data))
        codes, rows = np.unique(pools.data, return_inverse=True)
        members = [Counter(cast(Pool, codec.coded[code]).values) for code in codes.tolist()]
        faces = sorted({face for each in members for face in each}, key=rank, reverse=True)
        self.budget.require("dealing from these pools", memory=16 * len(faces) * len(rows))
        return faces, np.array([[each[face] for each in members] for face in faces], np.int32).reshape(
            -1, len(members)
        )[:, rows]

    def _pools(self, faces: Sequence[Value], counts: Indices, like: Leaf | None = None) -> Groups:
        """The reverse of `_counts`. An empty one sums to what its `like` would."""
        codec, store = self.runner.codec, self.runner.codec.store
        zeros = {like.sort.zero} if like and type(like.sort) is Pools else set() if like else set(map(zero_like, faces))
        if len(zeros) == 1 and store.admits(faces) and counts.sum(axis=0).max(initial=0) <= MOST_MEMBERS:
            words = [np.zeros(counts.shape[1], np.int64) for _ in store.words(np.zeros(0, np.int64))]
            for own, (word, unit) in zip(counts, map(store.unit, store.places(faces)), strict=True):
                words[word] += own * np.int64(unit)
            return [(None, Leaf(Pools(zeros.pop()), store.of_words(words)))]
        models = cast("Sequence[Pool | None]", codec.values(like) if like else [None] * counts.shape[1])
        members = ([faces[at] for at in own.nonzero()[0].repeat(own[own > 0]).tolist()] for own in counts.T)
        return codec.groups(
            [
                known_pool(own, model.face if model else None).as_held()
                for own, model in zip(members, models, strict=True)
            ]
        )

    def _deal(self, step: Prim, args: list[Column], worlds: Worlds) -> Groups:
        sizes, pools = cast("list[Leaf]", args)
        single = type(pools.sort) is Pools and sizes.sort is NUMBER and sizes.bound == 1 and sizes.data.min() == 1
        if single and (cards_dealt := self._from_few_decks(pools, worlds)):
            return [(None, cards_dealt)]
        faces, counts = self._counts(pools)
        cards = counts.sum(axis=0)
        if len(short := ((cards < sizes.data) | (sizes.sort is not NUMBER)).nonzero()[0]):
            try:
                require_cards(cast(int, self.runner.codec.values(take(sizes, short[:1]))[0]), int(cards[short[0]]))
            except DiceError as error:
                raise error.at(step.function.span) from None
        wanted = cast(Numbers, sizes.data)
        hands = luck.dealt(counts, wanted, self.play.next(worlds, wanted)) if faces else counts
        if single:  # then there is no hand to look up
            found = np.einsum("f,fw->w", self._singles(faces).astype(np.int32), hands)
            return [(None, Leaf(pools.sort, found.astype(np.int64)))]
        return self._pools(faces, hands, pools)

    def _singles(self, faces: Sequence[Value]) -> Numbers:
        store = self.runner.codec.store
        return store.of_counts(np.eye(store.width, dtype=np.int16)[store.places(faces)])

    def _from_few_decks(self, pools: Leaf, worlds: Worlds) -> Leaf | None:
        """The card that `luck.dealt` would give each world, from one list of the cards of all the decks."""
        if (decks := int(pools.data.max()) + 1) > worlds.size:
            return None
        faces, counts = self._counts(pools._replace(data=np.arange(decks)))
        lengths = counts.sum(axis=0)
        if lengths.sum() > worlds.size or not (own := lengths.take(pools.data)).all():
            return None
        cards = np.tile(self._singles(faces), decks).repeat(counts.T.ravel())
        places = (luck.shares(self.play.next(worlds)) * own).astype(np.int64) + offsets(lengths).take(pools.data)
        return Leaf(pools.sort, cards.take(places))

    def _apart(self, step: Prim, args: list[Column], worlds: Worlds) -> Groups:
        assert worlds.rows is not None
        inner = Play(self, self.play.streams.take(worlds.rows))
        results = inner.run(cast(Block, step.function.detail), args)
        self.play.streams[worlds.rows] = inner.streams
        return by_shape(results, worlds.size)

    def _each(self, step: Prim, args: list[Column], worlds: Worlds) -> Groups:
        (start, sums), over, streams = cast(Each, step.function.detail), cast(Leaf, args[0]), self.play.next(worlds)
        maps = len(start.parameters) == len(args)
        if not maps and over.sort is not NUMBER:
            self._foresee(LARGEST)
        faces, counts = self._counts(over) if maps else ((), cast(Numbers, over.data)[None])
        sizes = counts.sum(axis=0, dtype=np.int64)
        self._foresee(float(sizes.sum(dtype=float)) * _MEMBER_SECONDS)
        self.budget.require("a pool of this many members", memory=_MEMBER_BYTES * int(sizes.max()))
        found: Groups = []
        for rows in batches(sizes, _ROWS):
            own = sizes[rows]
            born = luck.branched(streams[rows].repeat(own), stretches(0 * own, own).astype(np.int64))
            held = [repeat(take(each, rows), own) for each in args[1:]]
            if maps:
                members = np.tile(np.arange(len(faces)), len(own)).repeat(counts[:, rows].T.ravel())
                results = self._mapped(start, faces, members, held, born)
            else:
                results = Play(self, born).run(start, held)
            found += _within(np.arange(worlds.size)[rows], self._gathered(by_shape(results, len(born)), own, sums))
        return by_shape(found, worlds.size)

    def _mapped(
        self, start: Block, faces: Sequence[Value], members: Numbers, held: list[Column], born: Streams
    ) -> Groups:
        found: Groups = []
        for kinds, column in self.runner.codec.groups(faces):
            places = np.full(len(faces), -1)
            places[slice(None) if kinds is None else kinds] = np.arange(len(arrays([column])[0]))
            if len(rows := (places[members] >= 0).nonzero()[0]):
                given = [take(column, places[members[rows]]), *(take(each, rows) for each in held)]
                found += _within(rows, Play(self, born[rows]).run(start, given))
        return found

    def _gathered(self, results: Groups, sizes: Numbers, sums: bool) -> Groups:
        """Each world's results as a pool, or as their total. A result may be a pool itself."""
        codec, (_, first), starts = self.runner.codec, results[0], offsets(sizes)
        alike = len(results) == 1
        small = type(first) is Leaf and first.sort in (NUMBER, TRUTH) and first.bound * int(sizes.max()) <= LARGEST
        if alike and sums and small and type(first) is Leaf:
            return [(None, numbers(np.add.reduceat(first.data, starts[:-1], dtype=np.int64)))]
        if alike and type(first) is Leaf and type(first.sort) is Pools:
            faces, counts = self._counts(first)
            return self._pools(faces, np.add.reduceat(counts, starts[:-1], axis=1, dtype=np.int64))
        if alike and not sums and CODE not in sorts(shape_of(first)):
            keys = arrays([first])
            kinds, firsts = Index(len(keys)).number(keys, len(keys[0]))
            if len(firsts) <= _MOST_FACES:
                cells = kinds * len(sizes) + np.arange(len(sizes)).repeat(sizes)
                counts = np.bincount(cells.astype(np.intp), minlength=len(firsts) * len(sizes)).reshape(len(firsts), -1)
                return self._pools(cast("Sequence[Value]", codec.values(take(first, firsts))), counts)
        values: list[Cell] = [None] * int(starts[-1])
        for rows, column in results:
            for row, value in zip(
                range(len(values)) if rows is None else rows.tolist(), codec.values(column), strict=True
            ):
                values[row] = value
        pools = []
        for start, stop in pairwise(starts.tolist()):
            self.budget.tick()
            members = (each.values if type(each) is Pool else [cast(Value, each)] for each in values[start:stop])
            pools.append(known_pool(member for own in members for member in own).as_held())
        return codec.groups([cast(Cell, self._solver.machine.total(pool)) for pool in pools] if sums else pools)


def _within(rows: Numbers | None, groups: Groups) -> Groups:
    """Groups of some rows, as groups of all."""
    return groups if rows is None else [(rows if own is None else rows[own], column) for own, column in groups]
