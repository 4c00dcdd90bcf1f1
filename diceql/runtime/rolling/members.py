"""Pools as a roller holds them: listed, with the throw behind each member."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from operator import attrgetter
from typing import cast

from diceql.core.facts import Facts
from diceql.limits import Budget
from diceql.pools import concrete, trees
from diceql.pools.trees import Members, Pool
from diceql.runtime.environment import Closure, Test
from diceql.runtime.machine import Machine, Pools, Result, Steps
from diceql.runtime.pooling import operations
from diceql.runtime.pooling.predicates import images, verdicts
from diceql.runtime.rolling.trace import Throw
from diceql.values.plain import Value, rank, sum_of_ints, zero_like
from diceql.values.stored import Stowed

_VALUE = attrgetter("value")


class Membership(Machine):
    def __init__(self, budget: Budget, facts: Facts) -> None:
        super().__init__(budget, facts)
        self._throws: dict[int, tuple[object, list[Throw[Value]]]] = {}  # by the id of a pool's tree, which it keeps

    def total(self, result: Result) -> Value:
        if type(result) is not Pool:
            return cast(Value, result.plain() if isinstance(result, Stowed) else result)  # which is never random
        return sum_of_ints(result.values) if result.ints and result.values else self.read(result, "sum")

    def read(self, pool: Pool, reading: str) -> Value:
        result = concrete.READINGS[reading](pool.values, self.budget)
        return zero_like(pool.face) if result is None else result

    def _behind(self, pool: Pool) -> list[Throw[Value]] | None:
        """The throw behind each member, if they were thrown."""
        found = self._throws.get(id(pool.tree))
        return None if found is None else found[1]

    def _with_throws(self, pool: Pool, throws: list[Throw[Value]]) -> Pool:
        self._throws[id(pool.tree)] = pool.tree, throws
        return pool

    def _thrown_pool(self, throws: list[Throw[Value]], face: Value | None, fresh: bool = False) -> Pool:
        ints = {type(throw.value) for throw in throws} <= {int}
        throws = sorted(throws, key=_VALUE if ints else lambda throw: rank(throw.value), reverse=True)
        pool = Pool(Members(tuple(map(_VALUE, throws))), throws[0].value if throws else face, ints, fresh)
        return self._with_throws(pool, throws)

    def narrowed(self, pool: Pool, values: tuple[Value, ...], drops: bool) -> Pool:
        throws, kept = self._behind(pool), list[Throw[Value]]()
        if throws is None:
            return pool.derived(Members(values))
        for throw in throws:
            if len(kept) < len(values) and throw.value == values[len(kept)]:
                kept.append(throw)
            elif drops and not pool.held:
                throw.drop()
        return self._with_throws(pool.derived(Members(values)), kept)

    def keep(self, pool: Pool, from_bottom: bool, skip: int, take: int | None, drops: bool = True) -> Pools:
        throws = self._behind(pool)
        if throws is None or not pool.ints:
            return operations.keep(self, pool, from_bottom, skip, take, drops)
        skip, take = trees.within(len(throws), skip, take)
        start = len(throws) - skip - take if from_bottom else skip
        stop = start + take
        for throw in throws[:start] + throws[stop:] if drops and not pool.held else ():
            throw.drop()
        return self._with_throws(pool.derived(Members(pool.values[start:stop])), throws[start:stop])

    def union(self, pools: Sequence[Pool]) -> Pool:
        throws = [throw for pool in pools for throw in self._behind(pool) or map(Throw, pool.values)]
        return self._with_throws(operations.union(self, pools), self._behind(self._thrown_pool(throws, None)) or [])

    def select(self, pool: Pool, test: Test, drops: bool) -> Steps[Result]:
        passing = yield from verdicts(self, test, pool.values)
        return self.narrowed(pool, tuple(compress(pool.values, passing)), drops)

    def map_members(self, pool: Pool, closure: Closure) -> Steps[Result]:
        if not pool.values:
            return (yield from operations.map_members(self, pool, closure))
        throws = []
        for source in self._behind(pool) or map(Throw, pool.values):
            throws.append(Throw(self.total((yield from images(self, closure, (source.value,), True))[0])))
            throws[-1].parts = () if pool.held else (source,)
        return self._thrown_pool(throws, None)

    def clamp(self, pool: Pool, clamped: Callable[[Value], Value]) -> Pool:
        throws = self._behind(pool) or list(map(Throw, pool.values))
        for throw in throws:
            throw.value = clamped(throw.value)
        return self._thrown_pool(throws, pool.face)
