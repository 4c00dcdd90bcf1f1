"""The rest of a `let` that holds pools, weighed without listing their dice."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar, cast

from diceql.core import reading
from diceql.core.nodes import Let, Node, below
from diceql.errors import EvaluationError, LimitError
from diceql.kernels import sums
from diceql.kernels.weights import Weights, reduced
from diceql.pools import trees
from diceql.pools.circuit.sweep import TooManyRows
from diceql.pools.counted import MANY_PEELED, Counted, Counting
from diceql.pools.symbolic import Symbol
from diceql.pools.trees import Batch, Pool, Recipe
from diceql.runtime.environment import Closure, Env
from diceql.runtime.holding import functions
from diceql.runtime.holding.branches import changing
from diceql.runtime.holding.environment import OpenPool, Traced, TraceEnv, Untraceable
from diceql.runtime.holding.finishing import Finisher, MustList
from diceql.runtime.holding.tracer import Tracer
from diceql.runtime.pooling.blame import blamed, suspected
from diceql.runtime.weighing import Weighing
from diceql.values.plain import Value

_T = TypeVar("_T")
_Trace = tuple[Finisher, Symbol]

_FEW_LAYOUTS = 12  # dice that can lie in no more ways are quicker to list than to trace
_FEW_IF_OFTEN = 60  # and these, for a let that would be traced anew each time that it is met
_LISTABLE = 3000  # these are listed if anything goes wrong, so that an error is the very one that a roll would meet
_MOST_SIZES = 1500  # of the pools, for one sweep to serve them all
_MOST_SORTED = 40  # dice that are rolled in order
_FIRST_ROWS = 20_000
_ROWS_ON_A_GUESS = 100_000  # for a sweep of all sizes, before a second size has been met
_ROWS_PER_LAYOUT = 10_000  # a sweep that needs more is slower than going through the layouts
_MOST_NESTED = 4  # traces, each of which takes room on Python's stack


class PartialLet(NamedTuple):
    """A let with so many of its bindings made. The `slots` have pools whose dice are not rolled yet."""

    let: Let
    bindings: int
    env: Env
    slots: Sequence[int]

    @property
    def tested(self) -> bool:
        return self.let.given is None or self.bindings > self.let.conditioned

    @property
    def pools(self) -> list[Pool]:
        return [cast("Pool", self.env.values[slot]) for slot in self.slots]


class Traces:
    """What one evaluation has learned of its lets."""

    def __init__(self, machine: Weighing) -> None:
        self._machine = machine
        self._met: Counter[tuple[Let, int]] = Counter()
        self._unshared: set[tuple[Let, int]] = set()
        self._largest: dict[Hashable, tuple[int, ...]] = {}
        self._latest: Recipe | None = None
        self._nested = 0

    def outcomes(self, held: PartialLet) -> Weights | Pool | Node:
        """Weights over values, Laters and REJECTED, or an unrolled pool; or else the node that needs them listed."""
        place = held.let, held.bindings
        self._met[place] += 1
        often = self._met[place] > 1 or held.let in self._machine.facts.linear
        layouts = trees.all_layouts(held.pools)
        few = _FEW_IF_OFTEN if place in self._unshared and self._met[place] > 3 else _FEW_LAYOUTS
        if (layouts <= few and (not often or place in self._unshared)) or any(
            trees.all_lost(p.tree) for p in held.pools
        ):
            return held.let
        try:
            if held.let in self._machine.facts.pooled and (pool := self._within(held.let, partial(self._recipe, held))):
                return pool
            if often and place not in self._unshared:
                try:
                    return self._within(held.let, partial(self._shared, held, layouts))
                except MustList:
                    self._unshared.add(place)
            return self._within(held.let, partial(self._traced, held, 0, layouts))
        except MustList as needed:
            return needed.node
        except EvaluationError:
            if layouts <= _LISTABLE:
                return held.let
            raise

    def fold(self, pools: Sequence[Pool], start: Value, step: Closure, rising: bool) -> Weights | None:
        """None if the pools have to be listed."""

        def trace(costly: bool) -> Weights:
            tracer = Finisher(self._machine, step.body, math.inf)
            tracer.costly, env = costly, TraceEnv(step.env.values, step.env.rolled)
            state = functions.folded(tracer, list(map(tracer.opened, pools)), start, step, env, rising)
            try:
                weights = tracer.weights(state)
            except LimitError as error:
                raise _explained(error, tracer) from None
            return weights if weights.rolls else reduced(weights, self._machine.budget)

        if self._machine.planning and not any(trees.all_lost(pool.tree) for pool in pools):
            for costly in (False, True):
                with suppress(Untraceable, MustList):
                    return self._within(step.body, partial(trace, costly))
        return None

    def _within(self, node: Node, trace: Callable[[], _T]) -> _T:
        if self._nested >= _MOST_NESTED:
            raise MustList(node)
        self._nested += 1
        try:
            return trace()
        except RecursionError:  # the evaluator keeps a stack of its own
            raise MustList(node) from None
        finally:
            self._nested -= 1

    def _traced(self, held: PartialLet, blank: int, layouts: float) -> Weights:
        tracer, outcome = by_face = self._trace(held, blank, layouts, None)
        peeled = tracer.algebra.peeled
        in_order = partial(self._trace, held, blank, layouts, 2 * sum(peeled) > len(peeled))
        listing = _FIRST_ROWS + layouts * _ROWS_PER_LAYOUT
        try:
            if len(peeled) >= MANY_PEELED and any(map(_sortable, held.pools)):
                return _quicker(by_face, in_order, listing)
            tracer.algebra.most_rows = listing
            return tracer.weights(outcome)
        except EvaluationError:
            if tracer.may_fail_early:
                raise MustList(held.let) from None
            raise
        except TooManyRows:
            raise MustList(tracer.listed_for or held.let) from None
        except LimitError as error:
            raise _explained(error, tracer) from None

    def _trace(self, held: PartialLet, blank: int, layouts: float, rising: bool | None) -> _Trace:
        """With a direction, plain dice are rolled in that order, and not counted face by face."""
        tracer = Finisher(self._machine, held.let, layouts)

        def opened(pool: Pool) -> OpenPool:
            if rising is None or not _sortable(pool):
                return tracer.opened(pool)
            tracer.count_rolls(trees.rolls(pool.tree, self._machine.budget))
            return OpenPool(tracer.algebra.in_order(cast("Batch", pool.tree), rising), pool.face)

        pools = list(map(opened, held.pools))
        if layouts > _LISTABLE:  # the evaluator is quicker at listing just these
            tracer.listable = lambda read: not all(any(each is pool for each in read) for pool in pools)
        return tracer, tracer.rest(held.let, held.bindings, _with_open_pools(held, pools, blank), True, held.tested)

    def _shared(self, held: PartialLet, layouts: float) -> Weights:
        """What the pools alone settle, which is the same whatever the other names hold."""
        machine, pools = self._machine, held.pools
        others = reading.uses(reading.parts_from(held.let, held.bindings, held.tested)) & below(len(held.env.values))
        for slot in held.slots:
            others &= ~(1 << slot)
        shape = (held.let, held.bindings, tuple(held.slots))
        key = (shape, *pools)
        if key not in machine.remembered:
            self._for_all_sizes(held, others, shape)
        if key not in machine.remembered:
            try:
                machine.remember(key, self._traced(held, others, layouts))
            except EvaluationError:
                raise MustList(held.let) from None
        return cast("Weights", machine.remembered[key])

    def _for_all_sizes(self, held: PartialLet, blank: int, shape: Hashable) -> None:
        """A let that is met with the same dice in other numbers is swept once for every number up to the largest."""
        machine, batches = self._machine, [pool.tree for pool in held.pools if type(pool.tree) is Batch]
        if len(batches) < len(held.slots) or not all(type(die) is sums.Uniform or die.exact for die, _, _ in batches):
            return
        kind, sizes = (shape, *(batch.die for batch in batches)), tuple([batch.dice for batch in batches])
        before = self._largest.get(kind)
        most = self._largest[kind] = tuple(map(max, before or sizes, sizes))
        foreseen = most == before if before else _sized_by_recursion(held)
        if not foreseen or math.prod(size + 1 for size in most) > _MOST_SIZES or max(most) > 40:
            return
        tracer = Finisher(machine, held.let, math.inf)
        tracer.algebra.most_rows = math.inf if before else _ROWS_ON_A_GUESS
        dealt = [tracer.algebra.any_number_of(batch.die, size) for batch, size in zip(batches, most, strict=True)]
        pools = [OpenPool(sketch, pool.face) for (sketch, _), pool in zip(dealt, held.pools, strict=True)]
        try:
            outcome = tracer.rest(held.let, held.bindings, _with_open_pools(held, pools, blank), True, held.tested)
            if tracer.throws:
                raise MustList(held.let)
            whole = tracer.weights((tuple([size for _, size in dealt]), outcome))
        except (MustList, EvaluationError):  # it may be of a size that is never met
            self._largest[kind] = (_MOST_SIZES,) * len(most)
            return
        except (TooManyRows, LimitError):
            if before:
                raise
            return  # one size may yet fit, or be listed
        if not whole.exact:
            return
        tables: dict[tuple[int, ...], dict[Value, int]] = {}
        for (numbers, each), weight in whole.table.items():
            tables.setdefault(numbers, {})[each] = weight
        for numbers, table in tables.items():
            sized = [
                pool.derived(Batch(cast("Batch", pool.tree).die, n))
                for pool, n in zip(held.pools, numbers, strict=True)
            ]
            counts = [trees.rolls(pool.tree, machine.budget) for pool in sized]
            rolls = None if None in counts else math.prod(cast("list[int]", counts))
            machine.remember((shape, *sized), Weights(table, sum(table.values()), rolls))

    def _recipe(self, held: PartialLet) -> Pool | None:
        """A let whose result is a pool is traced again by whatever reads that, as a part of its circuit."""

        def trace(algebra: Counting) -> tuple[Tracer, object]:
            tracer = Tracer(self._machine, algebra, math.inf)
            env = _with_open_pools(held, [tracer.opened(pool) for pool in held.pools], 0)
            for binding in held.let.bindings[held.bindings :]:
                env = tracer.binding(binding, env)
            return tracer, tracer.kept_as(held.let, held.let.body, env)

        if not held.tested or held.let in self._machine.facts.linear or trees.depth(held.pools) > _MOST_NESTED:
            return None
        try:
            tracer, pool = trace(Counting.reading([pool.tree for pool in held.pools], self._machine.budget))
        except Untraceable:
            return None
        if (
            type(pool) is not OpenPool
            or tracer.algebra.failures > 1
            or not (groups := tracer.algebra.groups(pool.sketch))
        ):
            return None
        faces, sketch = tuple([value for value, _ in groups]), cast("Counted", pool.sketch)
        rolls = tracer.rolls if all(each == 0 for each in tracer.uncounted) else None
        depth = trees.depth(held.pools) + 1
        recipe = Recipe(lambda algebra: cast("OpenPool", trace(algebra)[1]).sketch, faces, sketch.size, rolls, depth)
        if self._latest:
            self._latest.built = None  # or a recursion would keep a circuit for each of its states
        self._latest = recipe
        tracer.algebra.leave_to(recipe, sketch)
        return Pool(recipe, pool.face, set(map(type, faces)) <= {int}).as_held()


def _sized_by_recursion(held: PartialLet) -> bool:
    """Whether the pools are made from arguments that the let's own calls change."""
    changed = sum({1 << slot for routine in held.let.calls for slot in changing(routine)})
    return bool(held.let.bindings[held.bindings - 1].node.uses & changed)


def _explained(error: LimitError, tracer: Tracer) -> LimitError:
    return suspected(blamed(error, tracer.listed_for, tracer.algebra.listed_at), tracer.suspect)


def _sortable(pool: Pool) -> bool:
    return type(pool.tree) is Batch and pool.ints and 1 < pool.tree.dice <= _MOST_SORTED


def _quicker(first: _Trace, second: Callable[[], _Trace], most_rows: float) -> Weights:
    """Of two traces of one roll, the sweep that seems to need fewer rows gets more, until one is done."""
    needs = {first: TooManyRows(0, 0)}
    while able := [each for each, need in needs.items() if need.rows <= most_rows]:
        tracer, outcome = rival = min(able, key=lambda each: needs[each].foreseen)
        tracer.algebra.most_rows = needs[rival].rows or _FIRST_ROWS
        try:
            return tracer.weights(outcome)
        except TooManyRows as need:
            if not needs[first].rows:
                with suppress(MustList):
                    needs[second()] = needs[first]
            needs[rival] = need.with_traceback(None)
    raise needs[first]


def _with_open_pools(held: PartialLet, pools: Sequence[OpenPool], blank: int) -> TraceEnv:
    values: list[Traced] = [0 if blank >> slot & 1 else value for slot, value in enumerate(held.env.values)]
    bits = 0
    for slot, pool in zip(held.slots, pools, strict=True):
        values[slot], bits = pool, bits | 1 << slot
    return TraceEnv(tuple(values), held.env.rolled, bits, bits, blank)
