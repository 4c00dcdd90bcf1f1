"""The machine that follows every roll at once."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar, cast

from diceql.base.estimate import Estimate, Exact, Undecided
from diceql.base.figures import Figure, Missing
from diceql.base.precision import Precision, with_precision
from diceql.core import nodes
from diceql.core.facts import Facts
from diceql.core.nodes import Node
from diceql.core.passes.places import Reads
from diceql.core.passes.recursion import Group
from diceql.errors import DiceError, EvaluationError, LimitError, Span
from diceql.kernels import renewal, sums
from diceql.kernels.combine import mapped, mixed
from diceql.kernels.rethrows import Split
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import CUT, TRIMMED, Weights, as_counts, certain, counted
from diceql.limits import Budget
from diceql.pools import concrete, planner, trees
from diceql.pools.trees import Batch, Chains, Deal, Keep, Members, Pool, Select
from diceql.runtime import faces, forms, options
from diceql.runtime.bounding.measuring import Measured
from diceql.runtime.bounding.shortening import read_kept, shortened_for_count
from diceql.runtime.environment import (
    EMPTY,
    Answers,
    Closure,
    Env,
    Holdable,
    Slots,
    Test,
    Thunk,
    answer_to,
    is_unsettled,
)
from diceql.runtime.forms import DECISION, Call, Combination, Waiting
from diceql.runtime.machine import RULES, Die, Interrupt, Machine, Pools, Result, Steps, Work, finished
from diceql.runtime.options import Verdict
from diceql.runtime.outgrown import put_down_to_dice
from diceql.runtime.pooling import operations
from diceql.runtime.processes.keeping import Afresh, Games, Kept, Match
from diceql.runtime.weighing import FIRST_CUT_BITS, REMEMBERED_BYTES, TooRough, TooShallow, Weighing
from diceql.values import lifted, operators
from diceql.values.lifted import Total
from diceql.values.linear import Linear
from diceql.values.plain import Value, whole, zero_like
from diceql.values.record import named
from diceql.values.stored import Stowed

if TYPE_CHECKING:
    from diceql.runtime.holding.traces import Traces
    from diceql.runtime.holding.worlds import Holding
    from diceql.runtime.processes.process import Process

_DEEPEST_CUT_BITS = 5000
_REFINED_CUT_BITS = 900  # an estimate is refined no further
_DECIDING_CUT_BITS = (150, 500)  # the further tries at something that an estimate leaves open
_NEAR_TARGET = 200  # up to here an endless step towards it is made finite, for an exact answer
_MOST_SIZINGS = 16  # calls of a kept game that a statement sizes up, before it is quicker to solve its own
EXACTLY = -1
_SUMMED = frozenset([Pool, Stowed])

_T = TypeVar("_T")
Simulated = Callable[["Evaluator", str, Sequence[Thunk], Sequence[Value]], Value | None]


class _Far(Exception):
    """A result is too far from what has been solved exactly to be taken without trying floats."""


class Task:
    """One statement, with the processes that its results share: a sweep solves a game once."""

    def __init__(
        self, facts: Facts, precision: Precision = "exact", planning: bool = True, kept: Kept | None = None
    ) -> None:
        self.facts, self.planning, self.kept = facts, planning, kept or Kept([])
        self.precision: Precision = precision
        self.games: dict[tuple[bool, int], Games] = {}  # by the use of floats, and the cut
        self.solved: Games | None = None  # those of the latest attempt that ended well
        self._exact: Task | None = None  # for all the results that floats are too rough for, such as a sweep's ties
        self._ties = self._exactly_first = 0  # how many results have needed it, and how many more go straight to it
        self.simulated: Simulated | None = None  # answers its questions, where they are not to be solved
        self.near_only = False  # it gives up on a result that takes much exploring
        self.sized: dict[Hashable, bool] = {}  # whether a kept game may give figures for a call, or a decision's rolls

    def attempted(self, budget: Budget, attempt: Callable[[Evaluator], _T]) -> _T:
        """Run `attempt` at the task's precision: beside the kept games, and without them if they may be in the way."""
        if self.kept.games:
            beside = budget.part(floats=budget.floats)
            beside.kept += self.kept.memory
            with suppress(Afresh):
                return self._decided(beside, attempt)
            self.games, self.solved = {}, None
            self.kept.let_go()
        return self._decided(budget, attempt)

    def _decided(self, budget: Budget, attempt: Callable[[Evaluator], _T]) -> _T:
        if self._exact and self._exactly_first:
            self._exactly_first, self._exact.near_only = self._exactly_first - 1, True
            try:
                return self._without_floats(budget, attempt)
            except (_Far, LimitError, Undecided):
                self._exactly_first = 0
            finally:
                self._exact.near_only = False
        try:
            return with_precision(self.precision, budget, lambda part: self.deep_enough(part, attempt))
        except Undecided as error:
            if self.simulated:
                error.hint = "the simulation's interval leaves this open; use more trials, or show the figure itself"
                raise
            undecided = error
        except LimitError as error:
            put_down_to_dice(error, self.facts, self.precision)
            raise
        for cut_bits in _DECIDING_CUT_BITS:
            try:
                return Task(self.facts, "exact", self.planning).deep_enough(_modest(budget), attempt, cut_bits)
            except Undecided as error:
                undecided = error
            except LimitError as error:
                if error.out_of_time:
                    raise
                break
        raise undecided

    def deep_enough(self, budget: Budget, attempt: Callable[[Evaluator], _T], cut_bits: int = FIRST_CUT_BITS) -> _T:
        """Run `attempt`, again with endless processes cut deeper for as long as it asks for that."""
        while cut_bits <= _DEEPEST_CUT_BITS:
            try:
                return self._once(budget, attempt, cut_bits)
            except TooShallow as shallow:
                self.games.pop((budget.floats, cut_bits), None)
                cut_bits += shallow.bits
            except TooRough:
                if self.facts.choices:  # ties come in runs, where floats would only double the work
                    self._exactly_first, self._ties = 8**self._ties - 1, self._ties + 1
                return self._without_floats(budget, attempt)
        raise LimitError(
            "this endless process doesn't settle, however far it is followed", hint="give it a depth or an end"
        )

    def _once(self, budget: Budget, attempt: Callable[[Evaluator], _T], cut_bits: int) -> _T:
        try:
            answer = attempt(Evaluator(self, budget.part(floats=budget.floats), cut_bits))
        except (DiceError, Interrupt) as failure:
            self.kept.suspect(failure, budget)
            raise
        self.solved = self.games.get((budget.floats, cut_bits))
        return answer

    def forget(self, groups: Sequence[Group]) -> None:
        for games in (*self.games.values(), *(self._exact.games.values() if self._exact else ())):
            for group in groups:
                games.processes.pop(group, None)

    def _without_floats(self, budget: Budget, attempt: Callable[[Evaluator], _T]) -> _T:
        self._exact = self._exact or Task(self.facts, "exact", self.planning)
        try:
            answer = self._exact.deep_enough(budget.part(floats=False), attempt)
        except LimitError as error:
            self.kept.suspect(error, budget)
            error.hint = "this depends on rolls too rare to approximate: use fewer dice, or raise the limit"
            raise
        self.solved = self._exact.solved
        return answer


def _modest(budget: Budget) -> Budget:
    """For a try at more digits, which is not worth a step that takes much of the time limit."""
    return budget.part(floats=False, step_seconds=budget.step_seconds / 50)


def _result_of(process: Process, call: Call) -> Steps[Result]:
    return finished(process.result(call))


def _is_data(value: Holdable) -> bool:
    """Anything else may hold nodes of its own statement."""
    return type(value.tree) is Members if type(value) is Pool else not isinstance(value, Thunk | Answers)


def ask(machine: Machine, node: Node, question: Callable[[Evaluator], Steps[_T]]) -> _T | Steps[_T]:
    """Put a question about all the ways that the node could go. A roller has an evaluator answer it on the side."""
    if not isinstance(machine, Evaluator):
        return on_the_side(Task(machine.facts, "auto"), machine, node, question)
    if machine.is_cutting(node):
        raise EvaluationError(
            "this asks about a call whose result depends on the answer", hint="ask outside the function"
        )
    return question(machine)


def on_the_side(task: Task, machine: Machine, node: Node, question: Callable[[Evaluator], Steps[_T]]) -> _T:
    def attempt(evaluator: Evaluator) -> _T:
        evaluator.notes, evaluator.causes = machine.notes, machine.causes
        return evaluator.run(question(evaluator), node)

    return task.attempted(machine.budget, attempt)


class Evaluator(Weighing):
    def __init__(self, task: Task, budget: Budget, cut_bits: int) -> None:
        super().__init__(budget, task.facts, "approx" if budget.floats else task.precision, cut_bits, task.planning)
        self.shortcuts = task.facts.shortcuts
        self._task, self.simulated = task, task.simulated
        self._refines = True  # False in a refinement, whose own questions would multiply the work
        self._processes: dict[Group, Process] = {}
        self._unsuited: set[nodes.Let] = set()  # to the engine
        self._on_tables = False
        self._thunks: dict[Hashable, Thunk] = {}

    @cached_property
    def traces(self) -> Traces:
        from diceql.runtime.holding.traces import Traces  # a plain roll starts sooner without it

        return Traces(self)

    @cached_property
    def _holding(self) -> type[Holding]:
        from diceql.runtime.holding.worlds import Holding

        return Holding

    def shortcut(self, node: Node, env: Env) -> Work:
        facts = self.facts
        if node in facts.reading.answered and (answer := answer_to(node, env.values)) is not None:
            return answer
        compiled = node in facts.plain and self.compiler.function(node, env.rolled)
        if compiled and (result := compiled(env.values)) is not None:
            return result
        if node not in facts.shared or (node.calls and self.is_cutting(node)):
            return RULES[type(node)](node, self, env)
        key: Hashable = node
        if node.uses:
            read = [value for slot, value in enumerate(env.values) if node.uses >> slot & 1]
            if any(map(is_unsettled, read)):
                return RULES[type(node)](node, self, env)
            key = (node, env.rolled & node.uses, *read)
        return self.remembered[key] if key in self.remembered else self._remembering(key, node, env)

    def _remembering(self, key: Hashable, node: Node, env: Env) -> Steps[Result]:
        result = yield from finished(RULES[type(node)](node, self, env))
        if node in self.facts.renamable:
            listed = yield from self.each(
                result, lambda pool: operations.listing(self, pool) if type(pool) is Pool else pool
            )
            result = lifted.apply(partial(options.renamed, self.facts.renamable[node]), listed, self.budget)
        self.remember(key, result)
        return result

    def decided(self, result: Result) -> Result:
        if type(result) is Combination:
            return result._replace(decided=True)
        if type(result) is Pool and type(result.tree) is not Members:
            return certain(result, None)
        return lifted.as_weights(result, self.budget).with_rolls(None) if lifted.is_random(result) else result

    def total(self, result: Result) -> Total:
        if type(result) is Pool:
            return self.read(result, "sum")
        if type(result) is Answers:
            return cast("Total", result.total)
        if isinstance(result, Stowed):
            return cast("Total", result.plain())
        if type(result) is Weights and not _SUMMED.isdisjoint(map(type, result.table)):
            return mixed(result, lambda outcome: lifted.forced(self.total(outcome), self.budget), self.budget)
        return result  # type: ignore[return-value]  # a call that waits stands for a total

    def read(self, pool: Pool, reading: str) -> Total:
        if reading == "size" and type(pool.tree) is not Members and self.is_cutting():
            pool = pool.derived(Select(pool.tree, operations.PRESENT))  # a member that never ends must not be counted
        result: Total | None
        if type(pool.tree) is Members:
            result = concrete.READINGS[reading](pool.tree.values, self.budget)
        elif self._processes and trees.all_lost(pool.tree):
            return Weights({}, 1, None, 1, CUT)
        elif reading == "sum" and type(pool.tree) is Keep:
            read = partial(planner.read, reading="sum", planning=self.planning, budget=self.budget)
            result = read_kept(pool.tree, read, self.budget)
        elif reading == "size" and type(pool.tree) is Select:
            result = planner.read(shortened_for_count(pool.tree, self.budget), reading, self.planning, self.budget)
        else:
            result = planner.read(pool.tree, reading, self.planning, self.budget)
        if reading != "sum" or type(result) is Linear:
            return cast(Total, result)
        empty = (None, 0) if isinstance(pool.face, tuple) else (None,)
        if type(result) is Weights and result.table.keys().isdisjoint(empty):
            return result
        return lifted.apply(
            lambda each: zero_like(pool.face) if each is None or each in empty else each, result, self.budget
        )

    def sample(self, weights: Weights) -> Total:
        return weights

    def dice(self, die: Die, count: int, span: Span, label: Span | None) -> Pool | Steps[Pool]:
        if type(die) is Uniform:
            return Pool(Batch(die, count), die.low, True, fresh=True)
        return self._listed_dice(die, count, label)

    def _listed_dice(self, die: Die, count: int, label: Span | None) -> Steps[Pool]:
        if type(die) is Thunk and not count:
            return Pool(Batch(Uniform(0, 0), 0), (yield from self.probe(die.node, die.env)), True, fresh=True)
        if type(die) is Thunk and label is None:
            return operations.pool_of(self.total((yield die.node, die.env)), count, self.budget, fresh=True)
        return self._fresh((yield from faces.weights_of(self, die)), count)

    def _fresh(self, faces: Weights | Uniform, count: int) -> Pool:
        die = sums.expanded(faces, self.budget)
        pool = operations.pool_of(die, count, self.budget, fresh=True)
        pool.tree = Batch((pool.ints and sums.as_uniform(die)) or die, count)
        return pool

    def _rethrown(self, pool: Pool, rethrow: Callable[[Batch], Steps[Pool]]) -> Steps[Pool]:
        pools = []
        for batch in trees.leaves(pool.tree):
            if isinstance(batch, Batch) and batch.dice:
                pools.append((yield from rethrow(batch)))
        return self.union(pools) if pools else pool

    def reroll(self, pool: Pool, test: Test, depth: int | None) -> Steps[Pool]:
        def rerolled(batch: Batch) -> Steps[Pool]:
            return self._fresh((yield from faces.weights_of(self, faces.Rerolled(batch.die, test, depth))), batch.dice)

        return self._rethrown(pool, rerolled)

    def explode(self, pool: Pool, test: Test | None, depth: int | None, style: str) -> Steps[Pool]:
        def exploded(batch: Batch) -> Steps[Pool]:
            if test is None and type(batch.die) is Weights and batch.die.gaps & TRIMMED:
                self.require_exact_weights()
            explodes = test or faces.on_highest_face(batch.die)
            if style != "!!":
                first = yield from faces.split(self, batch.die, explodes, depth, "explodes")
                if first.hit:
                    later = self._one_less(first) if style == "!p" else first
                    return Pool(Chains(first, later, batch.dice, depth, self.cut_bits), pool.face, pool.ints)
            cut_bits, self.cut_bits = self.cut_bits, self.cut_bits + batch.dice.bit_length()
            try:
                summed = self._fresh(
                    (yield from faces.weights_of(self, faces.Compounded(batch.die, explodes, depth))), batch.dice
                )
            finally:
                self.cut_bits = cut_bits
            summed.fresh = style == "!!"
            return summed

        return self._rethrown(pool, exploded)

    def _one_less(self, split: Split) -> Split:
        hit, miss = (
            {operators.add(face, -1, self.budget): weight for face, weight in side.items()} for side in split[:2]
        )
        return split._replace(hit=hit, miss=miss)

    def deck(self, die: Die) -> Steps[Weights]:
        """A die's faces as cards."""
        weights = sums.expanded((yield from faces.weights_of(self, die)), self.budget)
        if weights.gaps or weights.floats:
            self.require_exact_weights()
            raise EvaluationError(
                "this die has no exact number of faces to draw from", hint="list its faces, or give it a depth"
            )
        return as_counts(weights, self.budget)

    def deal(self, deck: Die, count: int, label: Span) -> Steps[Result]:
        return self._dealt((yield from self.deck(deck)), count, None)

    def draw(self, pool: Pool, count: int) -> Pool:
        return self._dealt(counted(Counter(pool.values)), count, pool.face)

    def _dealt(self, deck: Weights, count: int, face: Value | None) -> Pool:
        operations.require_cards(count, deck.total)
        if not count:
            return trees.known_pool((), next(iter(deck.table), face))
        return Pool(Deal(deck, count), next(iter(deck.table)), lifted.all_ints(deck))

    def keep(self, pool: Pool, from_bottom: bool, skip: int, take: int | None, drops: bool = True) -> Pools:
        return operations.keep(self, pool, from_bottom, skip, take, drops)

    def union(self, pools: Sequence[Pool]) -> Pool:
        return operations.union(self, pools)

    def select(self, pool: Pool, test: Test, drops: bool) -> Work:
        return operations.select(self, pool, test, drops)

    def map_members(self, pool: Pool, closure: Closure) -> Steps[Result]:
        return operations.map_members(self, pool, closure)

    def clamp(self, pool: Pool, clamped: Callable[[Value], Value]) -> Pool:
        shown = trees.faces(pool.tree, self.budget)
        labels = {face: clamped(face) for batch in self.budget.paced(shown) for face in batch}
        return operations.relabel(pool, labels, self.budget)

    def steps(self, thunk: Thunk, user: str, target: Exact) -> Steps[Weights]:
        """The weights of a roll that is added to a running total, on its way to the target."""
        total = self.total((yield thunk.node, thunk.env))
        if type(total) is Linear and total.is_whole() and target < _NEAR_TARGET:
            total = lifted.pulled_in(total, None, max(0, target), self.budget)
        roll = self.checked(total)
        try:
            roll = mapped(roll, lambda step: whole(step, f"each roll of {user}", 0), self.budget)
            if set(roll.table) == {0}:
                raise EvaluationError(
                    "this roll is always 0, so the total never moves", hint="use a roll that can be 1 or more"
                )
        except EvaluationError as error:
            raise error.at(thunk.node.span) from None
        return roll

    def count_throws(self, target: int, thunk: Thunk) -> Steps[Result]:
        return renewal.throws((yield from self.steps(thunk, "throws", target)), target, self.cut_bits, self.budget)

    def hold(self, let: nodes.Let, env: Env) -> Steps[Result]:
        group = self.facts.entries.get(let)
        if group:
            return self._played(group, self._entry(let, env), _result_of)
        facts = self.facts
        plays = (facts.groups and (let in facts.reading.recursive or self.is_cutting())) or let in facts.deciding
        pooled = let in facts.pooled or (let.given and any(binding.name in facts.pooled for binding in let.bindings))
        if (
            self.patience < math.inf
            or plays
            or pooled
            or env.rolled & let.uses
            or self._on_tables
            or let in self._unsuited
        ):
            return self.worlds(let, env)
        few, many = partial(self.worlds, let, env), partial(self._table_of, let, env)
        return self.by_size(few, many, self.work_before_tables(solves=False))

    def _table_of(self, let: nodes.Let, env: Env) -> Result | None:
        from diceql.runtime.engine import questions

        self._on_tables = True
        try:
            table = questions.table(self, let, env)
        finally:
            self._on_tables = False
        if table is None:
            self._unsuited.add(let)
        return table

    def _entry(self, let: nodes.Let, env: Env) -> Call:
        env = env.only(let.uses)
        return Call(let, tuple(map(self.settled, env.values)), env.rolled)

    def partly(self, node: Node, env: Env, reads: Reads) -> Steps[Result]:
        found = self._game_at(*(yield from self._behind(node, env))) if self.facts.groups else None
        part = found and (yield from self._played(*found, lambda process, call: process.partly(call, reads)))
        return (yield node, env) if part is None else part

    def place_by_place(self, node: Node, env: Env) -> Steps[Result]:
        inner, held = yield from self._behind(node, env)
        if type(inner) is nodes.Joint and inner not in self.facts.linear:
            totals = []
            for part in inner.parts:
                totals.append(self.total((yield self.place_by_place(part, held))))
            return named(tuple(inner.symbols), cast("list[Value]", totals))
        found = self._game_at(inner, held)
        places = found and (yield from self._played(*found, lambda process, call: process.partly(call, None)))
        return (yield node, env) if places is None else places

    def _behind(self, node: Node, env: Env) -> Steps[tuple[Node, Env]]:
        """What the node comes to, seen through names and through calls that roll no argument and don't recur."""
        facts = self.facts
        while node not in facts.linear and node not in facts.entries:
            if isinstance(node, nodes.Named | nodes.Tagged | nodes.Noted):
                if type(node) is nodes.Noted:
                    self.note(node.text)
                node, env = node.inner, EMPTY if type(node) is nodes.Named else env
            elif type(node) is nodes.Let and node.given is None and facts.plain >= set(node.parts[:-1]):
                inner = env
                for pattern, bound, name in node.bindings:
                    value = yield bound, inner
                    value = value if name in facts.pooled else self.total(value)
                    if lifted.is_random(value):
                        return node, env
                    inner = inner.holding(cast(Holdable, value), bool(bound.uses & inner.rolled), pattern)
                node, env = node.body, inner
            elif type(node) is nodes.Invoke and node.routine not in facts.groups:
                env, node = Env(env.values[node.depth :], env.rolled >> node.depth), node.routine.body
            else:
                break
        return node, env

    def _game_at(self, node: Node, env: Env) -> tuple[Group, Call] | None:
        """If the node is a call of a recursive routine from outside its group."""
        if node in self.facts.linear:
            return None
        if type(node) is nodes.Let and node in self.facts.entries:
            return self.facts.entries[node], self._entry(node, env)
        if type(node) is not nodes.Invoke:
            return None
        call = self._state(node, env.values[node.depth :], env.rolled >> node.depth)
        return self.facts.groups[node.routine], call

    def worlds(self, let: nodes.Let, env: Env) -> Steps[Result]:
        return self._holding(self, self.traces, let).run(env)

    def call(self, invoke: nodes.Invoke, arguments: Env) -> Work:
        group = self.facts.groups.get(invoke.routine)
        if group is not None:
            if invoke in self.facts.linear:
                return self.waiting(invoke, arguments.values, arguments.rolled)
            call = self._state(invoke, arguments.values, arguments.rolled)
            if group in self._processes or not self._task.kept.games:
                return self._process(group).result(call)
            return self._played(group, call, _result_of)
        if any(map(is_unsettled, arguments.values)):
            return self._body(invoke.routine, arguments, None)
        key = (invoke.routine, arguments.values, arguments.rolled)
        return self.remembered[key] if key in self.remembered else self._body(invoke.routine, arguments, key)

    def _body(self, routine: nodes.Routine, arguments: Env, key: Hashable) -> Steps[Result]:
        result = self.kept_as(routine.body, (yield routine.body, arguments))
        if key:
            self.remember(key, result)
        return result

    def _state(self, invoke: nodes.Invoke, arguments: Slots, rolled: int) -> Call:
        body = invoke.routine.body
        if not {int}.issuperset(map(type, arguments)):
            arguments = tuple(map(self.settled, arguments))
        return Call(body, arguments, 0 if body in self.facts.deciding else rolled)  # best play leaves no rolls to count

    def waiting(self, invoke: nodes.Invoke, arguments: Slots, rolled: int) -> Waiting:
        call, slopes = self._state(invoke, arguments, rolled), self.facts.totals.get(invoke.routine)
        return forms.with_totals_outside(call, slopes, invoke, self.budget) if slopes else call

    def _process(self, group: Group) -> Process:
        """The task's earlier results may have begun it, and then their notes and memory are this one's too."""
        if group not in self._processes:
            task, key = self._task, (self.budget.floats, self.cut_bits)
            games = task.games.setdefault(key, Games(task.facts, task.precision, *key))
            shared = games.processes
            if group in shared and not (shared[group].explorer.active or shared[group].cutter):
                explorer = shared[group].explorer
                self.notes.update(explorer.machine.notes)
                self.text_order.update(explorer.machine.text_order)
                games.charge(self.budget, explorer.machine.budget)
                explorer.machine = self
            else:
                from diceql.runtime.processes.process import Process

                games.charge(self.budget, self.budget)
                shared[group] = Process(self, group)
            self._processes[group] = shared[group]
        return self._processes[group]

    def work_before_tables(self, solves: bool = True) -> int:
        """The positions of a sweep of choices soon lead into the first graph, and each further one slows them all."""
        swept = self.facts.choices and any(process.worths().solutions for process in self._processes.values())
        return super().work_before_tables(solves and not swept)

    def require_room(self) -> None:
        if self._task.near_only:
            raise _Far
        self._task.kept.require_room(self.budget)

    def _kept(self, group: Group, call: Call) -> Iterator[tuple[Match, Call]]:
        """The same game as earlier statements have solved it, with the call in its terms."""
        task, budget = self._task, self.budget
        own = task.games.get((budget.floats, self.cut_bits))
        if not task.kept.games or budget.explanation or (own and group in own.processes):
            return
        if all(map(_is_data, call.values)):
            for match in task.kept.like(group, call.node, self.facts, budget):
                if match.games.cut_bits >= self.cut_bits and isinstance(node := match.parts.get(call.node), Node):
                    yield match, call._replace(node=node)

    def _lent(self, match: Match, call: Call, question: Callable[[Process, Call], Steps[_T]]) -> _T:
        """The kept game is left `in_use`, since the answer may go on working in it."""
        games, self._task.kept.in_use = match.games, True
        # What it has yet to solve must not take fractions where this statement would not.
        task = Task(games.facts, self.precision if games.precision == "exact" else games.precision)
        task.games[games.floats, games.cut_bits] = games
        games.renew(self.budget)
        lender = Evaluator(task, self.budget.part(floats=games.floats), games.cut_bits)
        process, lender.plays = lender._process(match.group), self.plays
        try:
            answer = lender.run(question(process, call), call.node)
        except (DiceError, Interrupt) as failure:
            self._task.kept.suspect(failure, self.budget)
            raise
        self.left_out |= process.explorer.traits.cut
        notes = {part.text for part in match.parts if type(part) is nodes.Noted}
        self.notes.update({note: None for note in lender.notes if note in notes})
        return answer

    def _played(self, group: Group, call: Call, question: Callable[[Process, Call], Steps[_T]]) -> Steps[_T]:
        """A kept game answers only where this statement's own would give the same, and be no more exact."""
        task, sized = self._task, self._task.sized
        calls, entry = [call], call.node if call.node in self.facts.entries else None
        if task.kept.games and type(entry) is nodes.Let and self.facts.reading.rolling.isdisjoint(entry.parts[:-1]):
            only = yield from self.worlds(entry, Env(call.values, call.rolled))  # its arguments are known pools
            calls += [only] if type(only) is Call else []
        for match, old in (found for each in calls for found in self._kept(group, each)):
            games = match.games
            alike = (games.precision, games.floats, games.cut_bits) == (
                task.precision,
                self.budget.floats,
                self.cut_bits,
            )
            process = games.processes[match.group]
            if alike and old not in sized and len(sized) < _MOST_SIZINGS:
                games.renew(self.budget)
                texts = any(type(part) is nodes.Table and self.facts.texts.get(part) for part in match.parts)
                plain = process.explorer.traits.decides and not (texts or process.explorer.traits.cut)
                before, task.kept.in_use = task.kept.in_use, True
                sized[old] = plain and (old == process.explorer.first or process.worths().is_large(old, self.precision))
                task.kept.in_use = before
            if alike and sized.get(old):
                return self._lent(match, old, question)
        return (yield from question(self._process(group), call))

    def is_cutting(self, node: Node | None = None) -> bool:
        for group, process in self._processes.items():
            if process.cutter and (node is None or not group.isdisjoint(node.calls)):
                return True
        return False

    def choose(self, decision: nodes.Choose, over: Pool | None, env: Env, report: bool) -> Steps[Result]:
        if report:
            verdict, _ = yield from self.verdict(decision, over, env, weighs=False)
            return verdict.labels[verdict.taken]
        if decision in self.facts.owners:
            return self._decision(decision, over, env)
        verdict, results, _ = yield from self._compared(decision, over, env)
        return results[verdict.taken]

    def verdict(
        self, decision: nodes.Choose, over: Pool | None, env: Env, weighs: bool = True
    ) -> Steps[tuple[Verdict, Sequence[Figure]]]:
        """What the decision takes and, if it `weighs`, what each option is worth."""
        if decision not in self.facts.owners:
            verdict, _, weighed = yield from self._compared(decision, over, env)
            return verdict, weighed

        def decided(process: Process, call: Call) -> Steps[tuple[Verdict, Sequence[Figure]]]:
            return (yield from process.decide(call)), process.worths().of_options(call) if weighs else ()

        task, group, call = self._task, self.facts.owners[decision], self._decision(decision, over, env)
        for match, old in self._kept(group, call):
            before, (verdict, worths) = task.kept.in_use, self._lent(match, old, decided)
            # A roll's own game would be that of its first decision.
            if not task.sized.get(match.group) and Estimate in map(type, worths):
                task.sized[match.group] = (
                    match.games.processes[match.group].worths().is_large(old, self.precision, True)
                )
            task.kept.in_use = before
            if task.sized.get(match.group) or Estimate not in map(type, worths):
                return verdict, worths
        return (yield from decided(self._process(group), call))

    def _decision(self, decision: nodes.Choose, over: Pool | None, env: Env) -> Call:
        read = decision.over.uses if type(decision.over) is nodes.RangePool else 0  # the engine knows it by these
        for label, roll in decision.options:
            read |= roll.uses | (label.uses if label else 0)
        return Call(decision, (*map(self.settled, env.only(read).values), over.as_held() if over else 0), DECISION)

    def _compared(
        self, decision: nodes.Choose, over: Pool | None, env: Env
    ) -> Steps[tuple[Verdict, list[Result], list[Figure]]]:
        offered, results, worths = (yield from options.offers(self, decision, over, env)), [], []
        for _, roll, inner in offered:
            if self.is_cutting(roll):
                hint = "only add to a decision's result, multiply it, or put not before it"
                raise EvaluationError("this option's worth depends on the decision itself", roll.span, hint)
            results.append(self.kept_as(decision, (yield roll, inner)))
            try:
                total = self.total(results[-1])
                worth = options.source_at(total, (), self.budget).mean(self.budget)
                worths.append(
                    Measured.of(self, total, roll, inner).first().mean() if worth is Missing.UNKNOWN else worth
                )
            except EvaluationError as error:
                raise error.at(roll.span) from None

        def alike(one: int, other: int) -> bool:
            return options.are_alike(offered[one], offered[other], (results[one], results[other]), self.budget)

        return Verdict(options.best(worths, decision, alike), [offer.label for offer in offered]), results, worths

    def settled(self, value: Holdable) -> Holdable:
        if type(value) is Thunk and value.unsettled:
            return self._interned(value.node, Env(tuple(map(self.settled, value.env.values)), value.env.rolled))
        return value

    def thunk(self, node: Node, env: Env) -> Thunk:
        env = env.only(node.uses)
        if any(map(is_unsettled, env.values)) or self.facts.is_recursive(node):
            return Thunk(node, env, unsettled=True)
        return self._interned(node, env)

    def _interned(self, node: Node, env: Env) -> Thunk:
        """One object for each different thunk, which keeps them cheap to hash however deeply they nest."""
        key = (node, env.values, env.rolled)
        if key not in self._thunks:
            self.budget.keep("this many different rolls", REMEMBERED_BYTES)
            self._thunks[key] = Thunk(node, env)
        return self._thunks[key]

    def exactly(self) -> Evaluator:
        """An evaluator that uses no floats."""
        if self.precision == "exact":
            return self
        exact = Evaluator(Task(self.facts, "exact", self.planning), self.budget.part(floats=False), self.cut_bits)
        exact.notes = self.notes
        return exact

    def refined(self, attempt: Callable[[Evaluator], Steps[tuple[_T, int]]], node: Node) -> Steps[_T]:
        """The attempt's answer, found again in more detail while it asks for that and the limits allow it.

        Beside its answer it gives 0, EXACTLY, or how many bits deeper it wants endless rolls cut.
        """

        def again(closer: Evaluator) -> tuple[Evaluator, tuple[_T, int]]:
            closer._refines, closer.notes, closer.text_order = False, self.notes, self.text_order
            return closer, closer.run(attempt(closer), node)

        latest, (answer, wanted) = self, (yield from attempt(self))
        while wanted and self._refines and latest.cut_bits < _REFINED_CUT_BITS:
            if wanted == EXACTLY and latest.precision == "exact":
                break
            task = Task(self.facts, "exact", self.planning) if wanted == EXACTLY else latest._task
            cut_bits = latest.cut_bits + max(0, wanted)
            try:
                latest, (answer, wanted) = task.deep_enough(_modest(self.budget), again, cut_bits)
            except LimitError as error:
                if error.out_of_time:
                    raise
                self._task.kept.suspect(error, self.budget)
                break
        return answer

    def probe(self, node: Node, env: Env) -> Steps[Value | None]:
        if self.facts.is_recursive(node):
            return None  # a call that is never made must not be followed
        try:
            result = lifted.as_weights(self.total((yield node, env)), self.budget)
        except EvaluationError:
            return None
        return next(iter(result.table), None)
