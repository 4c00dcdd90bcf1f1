"""A pool as how many members have each value, and what the pool operations do to those counts."""

from __future__ import annotations

import math
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple, TypeAlias, cast, final

from diceql.errors import Span
from diceql.kernels import bigint, rethrows, sums
from diceql.kernels.weights import Table, Weights
from diceql.limits import Budget, magnitude
from diceql.pools import concrete, trees
from diceql.pools.circuit import terms
from diceql.pools.circuit.terms import Number, Source, Term
from diceql.pools.in_order import sorted_dice
from diceql.pools.symbolic import Algebra, Symbol, as_number, digits, is_known, ordered
from diceql.pools.trees import Batch, Chains, Deal, Keep, Members, Pair, Recipe, Relabel, Select, Tree, Union, Unique
from diceql.values import operators
from diceql.values.plain import ABSENT, Value, comparable, is_number, rank
from diceql.values.record import fields_of
from diceql.values.tests import Among, Comparison

MANY_PEELED = 3  # from this many keeps that pass over members, it may pay to roll the dice in order
_FEW_KEPT = 4  # up to this many members at one end are followed one by one, where their values are rolled
_MOST_PAIRS = 4000  # of an entry and a value that it may have

Entry: TypeAlias = tuple[Symbol, Number]
Groups: TypeAlias = list[tuple[Value, Number]]  # different known values, highest first


@final
class Counted:
    """Values, which may repeat and may be rolled themselves, each with a count. `size` is None where it is rolled."""

    __slots__ = ("counts", "entries", "groups", "most", "rising", "size", "sources", "total")

    def __init__(self, entries: Sequence[Entry], size: int | None, most: int, sources: Sequence[Source] = ()) -> None:
        self.entries = [entry for entry in entries if entry[1] != 0]
        self.size, self.most = size, most if size is None else size
        self.sources = sources  # those whose dice are members just as they fell
        # They add up to its size.
        self.counts: list[Number] = [count for _, count in self.entries] if size is None else [size]
        self.groups: Groups | None = None
        self.rising: bool | None = None  # set where each entry is one member, in order, with any absent ones last
        self.total: Number | None = None  # its sum, where that has a simpler form than the entries give

    def end(self, from_bottom: bool, members: int) -> Counted:
        """The same pool, for one who reads no more than so many members at one end."""
        if members >= self.most or not self.sources:
            return self
        counts: dict[Number, Number] = {}
        for source in self.sources:
            source.reach[from_bottom] = max(source.reach[from_bottom], members)
            counts.update({face.shown: face.shown.circuit.ranked(face.shown) for face in source.faces})
        return Counted([(value, counts.get(count, count)) for value, count in self.entries], self.size, self.most)


@final
class Enumerated(NamedTuple):
    """A pool whose members have no use for counts, such as those with no order: one tuple, highest first."""

    members: Symbol


Sketch: TypeAlias = Counted | Enumerated


class Counting(Algebra):
    def __init__(self, budget: Budget) -> None:
        super().__init__(budget)
        self.rising: bool | None = None  # the way that the first operation to care went through the values
        self.listed_at: Span | None = None  # where the members of a pool were last spelled out
        self.peeled: tuple[bool, ...] = ()  # each time that members were passed over: whether from the bottom
        self.spelled_out: dict[Symbol, Sketch] = {}  # the pool that each sorted tuple was made of
        self._spare: set[frozenset[tuple[Term | None, int]]] = set()  # sums that are known never to be below 0
        self._built: dict[Recipe, Sketch] = {}  # in the circuit already, and not yet asked for

    @staticmethod
    def reading(pools: Iterable[Tree], budget: Budget) -> Counting:
        """For one who begins with these pools. It spares building a recipe again, and all those within it."""
        for leaf in chain.from_iterable(map(trees.leaves, pools)):
            if type(leaf) is Recipe and type(algebra := leaf.built) is Counting and algebra.budget is budget:
                leaf.built = None
                return algebra
        return Counting(budget)

    def leave_to(self, recipe: Recipe, members: Sketch) -> None:
        recipe.built, self._built = self, {recipe: members}

    def of(self, tree: Tree) -> Sketch:
        """Its dice are rolled anew."""
        if type(tree) is Members:
            return Counted(list(Counter(tree.values).items()), len(tree.values), 0)
        if isinstance(tree, Batch | Deal | Chains):
            return self.dice(tree)
        if type(tree) is Recipe:
            return self._built.pop(tree, None) or cast("Sketch", tree.build(self))
        parts = [self.of(part) for part in trees.parts_of(tree)]
        if type(tree) is Keep:
            return self.keep(parts[0], tree.from_bottom, tree.skip, tree.take)
        if type(tree) is Select:
            return self.select(parts[0], tree.test)
        if type(tree) is Unique:
            return self.unique(parts[0], tree.least)
        if type(tree) is Pair:
            return self.pair(tree.rule, *parts)
        if type(tree) is Relabel:
            pool, labels = parts[0], dict(tree.labels)
            if not isinstance(pool, Counted) or (groups := self.groups(pool, strictly=False)) is None:
                return self._listed(lambda known: Relabel(known, tree.labels), pool)
            return Counted([(labels[value], count) for value, count in groups if value in labels], pool.size, pool.most)
        return self.union(parts)

    def _source(self, faces: Iterable[tuple[Value, Number]], size: Number | None, most: int, deck: bool) -> Counted:
        listed = list(faces)
        if not most or not listed:
            self.circuit.require(1 if size is None else terms.equal(size, 0))
            return Counted([], 0, 0)
        self.guarded += 1
        source = self.circuit.source([(rank(value), weight) for value, weight in listed], size, most, deck)
        entries = [(value, face.shown) for (value, _), face in zip(listed, source.faces, strict=True)]
        return Counted(entries, size if type(size) is int else None, most, (source,))

    def _weighs(self, total: int) -> None:
        self.total = bigint.multiply(self.total, total, self.budget)
        self.bits += total.bit_length()

    def _weighs_by(self, size: Term, total: Callable[[int], int]) -> None:
        self.circuit.effects.append(self.circuit.rolled(lambda known: Weights({0: 1}, total(known)), (size,), 0, 0))

    def _faces(self, die: Weights | sums.Uniform) -> Weights:
        faces = sums.expanded(die, self.budget)
        self.floats |= faces.floats
        self.gaps |= faces.gaps
        return faces.to_ints()

    def dice(self, dice: Batch | Deal | Chains) -> Counted:
        if type(dice) is Deal:
            self._weighs(bigint.binomial(dice.deck.total, dice.cards, self.budget))
            return self._hand(list(dice.deck.table.items()), dice.cards)
        if type(dice) is Batch:
            if not dice.dice:
                return Counted([], 0, 0)
            die = self._faces(dice.die)
            self.bits += magnitude(dice.dice) * math.log2(die.total)
            pool = self._source(die.table.items(), dice.dice, dice.dice, False)
            for source in pool.sources:
                source.die = die
            return pool
        assert type(dice) is Chains
        splits = [dice.first] if dice.later is dice.first else [dice.first, dice.later]
        sides: list[Table] = [side for split in splits for side in (split.miss, split.hit)]
        weights = rethrows.pool_sizes(dice.first, dice.dice, dice.depth, len(splits) > 1, dice.cut_bits, self.budget)
        sizes = cast("tuple[Number, ...]", self.roll(weights, always=True))
        parts = [self._source(side.items(), n, terms.highest(n), False) for side, n in zip(sides, sizes, strict=True)]
        return Counted([entry for part in parts for entry in part.entries], None, max(map(sum, weights.table)))

    def in_order(self, dice: Batch, rising: bool) -> Counted:
        """For dice with int faces."""
        die = self._faces(dice.die)
        self._weighs(bigint.power(die.total, dice.dice, self.budget))
        self.guarded += 1
        members = sorted_dice(self.circuit, die.table, dice.dice, rising)
        return one_by_one([(member, 1) for member in members], rising)

    def any_number_of(self, die: Weights | sums.Uniform, most: int) -> tuple[Counted, Number]:
        """Dice and their number. A roll's weight is as if there were only so many, so the totals differ."""
        faces = self._faces(die)
        self.bits += magnitude(most) * faces.bits
        pool = self._source(faces.table.items(), None, most, False)
        return pool, terms.within(terms.total(count for _, count in pool.entries), 0, most)

    def so_many(self, die: Weights | sums.Uniform, size: Number, most: int) -> Counted:
        """Dice whose number may be rolled."""
        if type(size) is not Term:
            return self.dice(Batch(die, size))
        most, faces = min(most, size.high), self._faces(die)
        self.bits += magnitude(most) * faces.bits
        self._weighs_by(size, lambda dice: bigint.power(faces.total, dice, self.budget))
        pool = self._source(faces.table.items(), size, most, False)
        pool.counts = [size]
        return pool

    def draw(self, groups: Groups, size: int, cards: Number) -> Counted:
        """A hand from a pool with a known size."""
        if type(cards) is Term:
            self._weighs_by(cards, lambda drawn: bigint.binomial(size, drawn, self.budget))
        else:
            self._weighs(bigint.binomial(size, cards, self.budget))
        return self._hand(groups, cards)

    def _hand(self, groups: Groups, cards: Number) -> Counted:
        hand = self._source(groups, cards, terms.highest(cards), True)
        hand.counts = [cards]
        for (_, held), (_, drawn) in zip(groups, hand.entries, strict=False):
            self._spare.add(terms.flat(terms.minus(held, drawn)))
        return hand

    def groups(self, pool: Sketch, strictly: bool = True) -> Groups | None:
        """None where the values are too many to tell; or, `strictly`, where two are equal but not the same."""
        if type(pool) is not Counted:
            return None
        entries = pool.entries
        if pool.groups is None:
            counts: dict[Value, list[Number]] = {}
            for symbol, count in entries:
                if is_known(symbol):
                    counts.setdefault(cast("Value", symbol), []).append(count)
                    continue
                values = self.possible(symbol, max(2, _MOST_PAIRS // len(entries)))
                if values is None:
                    return None
                for value in values:
                    counts.setdefault(value, []).append(terms.times(self.is_exactly(symbol, value), count))
            totals = [(value, self._together(counts[value], pool.most)) for value in trees.highest_first(counts)]
            pool.groups = [group for group in totals if group[1] != 0]
        return pool.groups if not strictly or _distinct([value for value, _ in pool.groups]) else None

    def _together(self, counts: list[Number], most: int) -> Number:
        return counts[0] if len(counts) == 1 else terms.within(terms.total(counts), 0, most)

    def side_by_side(self, pools: Sequence[Sketch]) -> list[tuple[Value, list[Number]]] | None:
        """Each value that any of the pools may show, highest first, with its count in each."""
        tables = []
        for pool in pools:
            if (groups := self.groups(pool)) is None:
                return None
            tables.append(dict(groups))
        values = trees.highest_first({value: None for table in tables for value in table})
        return [(value, [table.get(value, 0) for table in tables]) for value in values] if _distinct(values) else None

    def members(self, pool: Sketch) -> Symbol:
        """As a tuple, highest first."""
        if type(pool) is Enumerated:
            return pool.members
        assert type(pool) is Counted
        self.listed_at = self.span
        few = len(pool.entries) <= _FEW_KEPT and not all(is_known(symbol) for symbol, _ in pool.entries)
        groups = None if few else self.groups(pool, strictly=False)
        if groups is None:
            return self.lift(
                lambda *entries: trees.highest_first(value for value, count in entries for _ in range(count)),
                *[(self.either(terms.at_least(count, 1), symbol, 0), count) for symbol, count in pool.entries],
            )
        radix, bits = (pool.most + 1) | 1, math.log2(pool.most + 2)  # odd, as powers of two make hashes collide
        self.budget.require("listing these dice", memory=len(groups) ** 2 * bits / 2)
        values = [value for value, _ in reversed(groups)]
        scales = [radix**place for place in range(len(values))]

        def listed(key: int) -> tuple[Value, ...]:
            found: list[Value] = []
            while key:
                place = bisect(scales, key) - 1
                count, key = divmod(key, scales[place])
                found += [values[place]] * count
            return tuple(found)

        return self.lift(listed, terms.linear(zip([count for _, count in reversed(groups)], scales, strict=True)))

    def _listed(self, tree: Callable[..., Tree], *pools: Sketch) -> Enumerated:
        def done(*members: tuple[Value, ...]) -> tuple[Value, ...]:
            return concrete.members(tree(*map(Members, members)), self.budget)

        return Enumerated(self.lift(done, *map(self.members, pools)))

    def size(self, pool: Counted) -> Number:
        if pool.size is not None:
            return pool.size
        return terms.within(terms.total(pool.counts), 0, pool.most)

    def union(self, pools: Sequence[Sketch]) -> Sketch:
        counted = [pool for pool in pools if type(pool) is Counted]
        if len(counted) < len(pools):
            return self._listed(lambda *parts: Union(parts), *pools)
        counts = [count for pool in counted for count in pool.counts]
        factors = dict(terms.flat(terms.total(counts)))  # where dice are added to make up a number, all else cancels
        most = sum(pool.most for pool in counted)
        size = None if factors.keys() - {None} else factors.get(None, 0)
        entries = [entry for pool in counted for entry in pool.entries]
        joined = Counted(entries, size, most, [source for pool in counted for source in pool.sources])
        joined.counts = joined.counts if size is not None else counts
        return joined

    def either_pool(self, holds: Number, then: Sketch, otherwise: Sketch) -> Sketch:
        if not (isinstance(then, Counted) and isinstance(otherwise, Counted)):
            return Enumerated(self.either(holds, self.members(then), self.members(otherwise)))
        if then.rising is not None and then.rising == otherwise.rising:
            places = zip_longest(then.entries, otherwise.entries, fillvalue=(0, 0))
            merged = [(self.either(holds, a, b), terms.either(holds, m, n)) for (a, m), (b, n) in places]
            return one_by_one(merged, then.rising)
        sides = ((then, holds), (otherwise, terms.negation(holds)))
        entries = [(symbol, terms.times(taken, count)) for pool, taken in sides for symbol, count in pool.entries]
        pool = Counted(entries, then.size if then.size == otherwise.size else None, max(then.most, otherwise.most))
        if all(is_known(symbol) for symbol, _ in entries):  # or a chain of choices would double them at each step
            return Counted(self.groups(pool, strictly=False) or (), pool.size, pool.most)
        return pool

    def compared(self, operator: str, left: Symbol, right: Symbol) -> Number:
        """Two sorted pools are told apart by the highest value that they have in different numbers."""
        pools = [self.spelled_out.get(side) for side in (left, right) if type(side) is tuple]
        rows = len(pools) == 2 and pools[0] and pools[1] and self.side_by_side((pools[0], pools[1]))
        if not rows:
            return super().compared(operator, left, right)
        lead: Number = 0
        for _, (ours, theirs) in rows:
            sign = terms.least((terms.greatest((terms.minus(ours, theirs), -1)), 1))
            lead = terms.within(terms.plus(lead, terms.times(terms.equal(lead, 0), sign)), -1, 1)
        return super().compared(operator, lead, 0)

    def passes(self, symbol: Symbol, test: Comparison | Among) -> Number:
        """A comparison's value may be rolled."""
        if symbol is ABSENT:
            return 0
        if type(test) is Comparison:
            return self.compared(test.operator, symbol, test.value)
        number = as_number(symbol)
        if type(number) is not Term:
            return self.compared("==", self.lift(lambda value: int(test.passes(value)), symbol), 1)
        assert type(test) is Among
        hits = [terms.equal(number, value) for value in test.values if type(value) is int]
        for low, high in test.ranges:
            above = 1 if low is None else terms.at_least(number, operators.rounded(low, operators.ceil, self.budget))
            beyond = (
                0 if high is None else terms.at_least(number, operators.rounded(high, operators.floor, self.budget) + 1)
            )
            hits.append(terms.least((above, terms.negation(beyond))))
        return terms.greatest([0, *hits])

    def select(self, pool: Sketch, test: Comparison | Among) -> Sketch:
        if type(pool) is Counted:
            known = type(test) is Comparison and type(test.value) is int
            if known and all(type(symbol) is int for symbol, _ in pool.entries):  # nothing can fail or depend on a roll
                entries = [entry for entry in pool.entries if test.passes(cast("int", entry[0]))]
                return Counted(entries, pool.size if len(entries) == len(pool.entries) else None, pool.most)
            return self.filtered(pool, lambda symbol: self.passes(symbol, test))
        if is_known(value := test.value if type(test) is Comparison else 0):
            return self._listed(lambda known: Select(known, test), pool)

        def passing(members: tuple[Value, ...], value: Value) -> tuple[Value, ...]:
            return tuple(filter(cast("Comparison", test)._replace(value=comparable(value)).passes, members))

        return Enumerated(self.lift(passing, self.members(pool), value))

    def filtered(self, pool: Counted, passes: Callable[[Symbol], Number]) -> Counted:
        entries = []
        for symbol, count in pool.entries:
            with self.where(count):
                entries.append((symbol, terms.times(passes(symbol), count)))
        return Counted(entries, pool.size if entries == pool.entries else None, pool.most)

    def unique(self, pool: Sketch, least: int) -> Sketch:
        groups = self.groups(pool)
        if groups is None:
            return self._listed(lambda known: Unique(known, least), pool)
        most = min(len(groups), cast("Counted", pool).most // least)
        return Counted([(value, terms.at_least(count, least)) for value, count in groups], None, most)

    def pair(self, rule: str, left: Sketch, right: Sketch) -> Sketch:
        """Of the members that win, only the number is ever read."""
        rows = self.side_by_side((left, right))
        if rows is None or (rule == "wins" and not _have_an_order([value for value, _ in rows])):
            return self._listed(lambda *parts: Pair(parts, rule), left, right)
        assert type(left) is Counted and type(right) is Counted
        if rule == "common":
            return Counted([(value, terms.least(counts)) for value, counts in rows], None, min(left.most, right.most))
        entries: list[Entry] = []
        if rule == "wins":
            self.rising = bool(self.rising)
            lead: Number = 0  # their dice here lose to as many of ours as came earlier and are still unpaired
            for value, (ours, theirs) in rows:
                entries.append((value, terms.least((theirs, terms.greatest((lead, 0))))))
                lead = terms.within(terms.linear(((lead, 1), (ours, 1), (theirs, -1))), -right.most, left.most)
            return Counted(entries, None, min(left.most, right.most))
        inside = True
        for value, (ours, theirs) in rows:
            rest = terms.minus(ours, 1 if theirs is terms.at_least(ours, 1) else theirs)  # which shows that it shrinks
            if terms.flat(rest) in self._spare:
                terms.within(rest, 0, left.most)
            inside = inside and terms.lowest(rest) >= 0
            entries.append((value, terms.greatest((rest, 0))))
        known = inside and left.size is not None and right.size is not None
        return Counted(entries, left.most - right.most if known else None, left.most)

    def keep(self, pool: Sketch, from_bottom: bool, skip: int, take: int | None) -> Sketch:
        if type(pool) is Counted:
            skip, most = trees.within(pool.most, skip, take)
            self.peeled += (from_bottom,) * (skip > 0)
            if pool.rising is not None and (pool.rising == from_bottom or pool.size is not None):
                first = skip if pool.rising == from_bottom else pool.most - skip - most
                return one_by_one(pool.entries[first : first + most], pool.rising)
            if pool.size is not None and pool.size - skip - most < skip:
                from_bottom, skip = not from_bottom, pool.size - skip - most
            far_end = pool.size is not None and any(source.reach[not from_bottom] for source in pool.sources)
            if far_end and self.rising is None:
                self.rising = not from_bottom
            on_the_way = (
                self.rising == from_bottom and pool.sources and all(type(symbol) is int for symbol, _ in pool.entries)
            )
            kept = None if far_end or on_the_way else self._at_one_end(pool, from_bottom, skip, most)
            if kept := kept or self._by_rank(pool, from_bottom, skip, most):
                return kept
            take = most
        return self._listed(lambda known: Keep(known, from_bottom, skip, take), pool)

    def _by_rank(self, pool: Counted, from_bottom: bool, skip: int, take: int) -> Counted | None:
        """Go through the values in order, counting how many members have been passed."""
        rising = from_bottom if self.rising is None else self.rising
        turned = rising != from_bottom
        groups = self.groups(pool if turned else pool.end(rising, skip + take))
        if groups is None or not _have_an_order([value for value, _ in groups]):
            return None
        self.rising = rising
        start: Number = skip
        stop: Number = skip + take
        if turned:
            size = self.foreseen(self.size(pool))
            start, stop = terms.greatest((terms.minus(size, stop), 0)), terms.greatest((terms.minus(size, start), 0))
        endless = not turned and skip + take == pool.most
        entries: list[Entry] = []
        # Where the dice that are left tell how many have passed, that number is free, and serves every keep.
        free = pool.size is not None and sum(source.most for source in pool.sources) == pool.size
        passed: Number = 0
        filled: Number = 0 if endless else start
        for value, count in reversed(groups) if rising else groups:
            seen, before = terms.plus(passed, count), filled
            capped = terms.least((seen, start if endless else stop))
            passed, filled = seen if free else capped, capped if endless else terms.greatest((capped, start))
            kept = terms.minus(count, terms.minus(filled, before)) if endless else terms.minus(filled, before)
            entries.append((value, terms.within(kept, 0, min(take, terms.highest(count)))))
        ranked = Counted(entries, None if pool.size is None else take, take)
        if take == 1 and all(type(value) is int for value, _ in groups):
            ranked.total = terms.pick(cast("list[tuple[int, Number]]", ranked.entries))
        return ranked

    def foreseen(self, size: Number) -> Number:
        """A number that is needed before it is known: each value is tried, and the rolls that belie it are dropped."""
        if type(size) is not Term:
            return size
        guess = self.circuit.rolled(partial(terms.any_of, range(size.low, size.high + 1)), (), size.low, size.high)
        self.circuit.require(terms.equal(guess, size))
        return guess

    def _at_one_end(self, pool: Counted, from_bottom: bool, skip: int, take: int) -> Counted | None:
        """Keep a table of the best few so far, which needs no order of the entries."""
        places, entries = skip + take, pool.entries
        if not entries or not take:
            return None
        symbols = [symbol for symbol, _ in entries]
        if places > (1 if all(map(is_known, symbols)) else _FEW_KEPT) or not (found := digits(symbols)):
            return None
        entries = pool.end(from_bottom, places).entries
        keys, unpacked = ordered(found[0])
        sign = -1 if from_bottom else 1
        keys = [terms.times(key, sign) for key in keys]
        least = min(map(terms.lowest, keys))
        base = min(least - (pool.size is None), 0)  # what an empty place holds
        best: list[Number] = [0] * places
        for key, (_, count) in zip(keys, entries, strict=True):
            copies = [terms.times(terms.at_least(count, n + 1), terms.minus(key, base)) for n in range(places)]
            best = (
                [
                    terms.greatest((best[place], copies[place], *map(_lesser, copies[:place], best[:place][::-1])))
                    for place in range(places)
                ]
                if places > 1
                else best + copies
            )
        best = best[skip:] if places > 1 else [terms.greatest(best)]
        if pool.size is not None:
            best = [terms.greatest((held, least - base)) for held in best]
        values = [found[1](iter(unpacked(terms.times(terms.plus(held, base), sign)))) for held in best]
        counts = [terms.at_least(held, 1, depth=0) if pool.size is None else 1 for held in best]
        kept = Counted(list(zip(values, counts, strict=True)), None if pool.size is None else take, take)
        if not base and type(symbols[0]) in (int, Term):
            kept.total = terms.total(cast("list[Number]", values))
        return kept


def one_by_one(entries: Sequence[Entry], rising: bool) -> Counted:
    pool = Counted(entries, len(entries) if all(count == 1 for _, count in entries) else None, len(entries))
    pool.rising = rising
    return pool


def _lesser(a: Number, b: Number) -> Number:
    return terms.least((a, b))


def _distinct(values: Sequence[Value]) -> bool:
    """Whether no two are equal in the language, as 1 and true are."""
    return set(map(type, values)) <= {int, str} or len(set(map(comparable, values))) == len(values)


def _have_an_order(values: Sequence[Value]) -> bool:
    if all(is_number(value) or as_number(value) is not None for value in values):
        return True
    if not all(isinstance(value, tuple) for value in values) or len(set(map(fields_of, values))) > 1:
        return False
    tuples = cast("Sequence[tuple[Value, ...]]", values)
    return len(set(map(len, tuples))) == 1 and all(map(_have_an_order, zip(*tuples, strict=True)))
