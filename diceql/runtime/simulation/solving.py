"""What a trial has worked out for it: the tables of small rolls, and all decisions and questions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar, cast, final

from diceql.core import nodes
from diceql.core.facts import Facts
from diceql.core.nodes import Node
from diceql.core.reading import Reading
from diceql.errors import EvaluationError, LimitError
from diceql.limits import Budget
from diceql.pools.trees import Pool
from diceql.runtime.environment import Env, Holdable
from diceql.runtime.evaluator import Evaluator, Task
from diceql.runtime.flat.functions import Functions, certain
from diceql.runtime.flat.program import Outcomes, Throw, Unsuited
from diceql.runtime.machine import Interrupt
from diceql.runtime.options import held_for
from diceql.runtime.pooling import operations
from diceql.runtime.weighing import FIRST_CUT_BITS
from diceql.values.plain import Value, rank

_T = TypeVar("_T")

_TABLE_TICKS, _TABLE_SECONDS, _TABLE_BYTES = 4000, 0.02, 30e6  # beyond these a roll is played, and not listed
_MOST_LAYOUTS = 3500
_MOST_LOST = 1e-11
_NEGLIGIBLE = 1e-30
WRITE_A_STRATEGY = 'a decision in a trial is solved, and this one is too large; write a strategy with "if" instead'


@final
class Unlisted:
    """Stands for the outcome of a roll that has too many to list."""

    def __init__(self, node: Node, env: Env) -> None:
        self.node, self.env = node, env


class Solver:
    def __init__(self, facts: Facts, root: Node, budget: Budget) -> None:
        if not facts.reading.rolling:  # the simplest programs have no facts of their own
            facts = facts._replace(reading=Reading(list(nodes.newly_reached([root], set())), facts.groups))
        # Lowering makes nodes of its own, and says which of them are pools.
        self.pooled = set(facts.pooled)
        self.facts, self.budget = facts._replace(pooled=self.pooled), budget
        self.task = Task(self.facts, "auto")
        self.machine = Evaluator(self.task, budget, FIRST_CUT_BITS)
        self.functions = Functions(lambda: self.machine)

    def table(self, node: Node, slots: Sequence[Holdable], pooled: bool) -> Outcomes | Throw:
        """It takes a machine that remembers nothing, so that what is listed doesn't depend on earlier trials."""
        budget = self.budget.counted(_TABLE_TICKS, _TABLE_SECONDS, _TABLE_BYTES)
        machine = Evaluator(Task(self.facts, "approx"), budget, FIRST_CUT_BITS)
        try:
            found = Functions(lambda: machine).outcomes(node, slots, pooled, most=_MOST_LAYOUTS)
        except (Unsuited, Interrupt, LimitError, EvaluationError):  # an error is one only if a trial comes to it
            self.budget.tick()
            return self.unlisted(node, slots)
        if type(found) is Outcomes and found.lost > _MOST_LOST * found.total:
            return self.unlisted(node, slots)
        self.machine.notes.update(machine.notes)
        self.machine.text_order.update(machine.text_order)
        return _tidied(found) if type(found) is Outcomes else found

    def unlisted(self, node: Node, slots: Sequence[Holdable]) -> Outcomes:
        return certain(cast(Holdable, Unlisted(node, Env(tuple(slots)))))

    def answer(self, node: Node, slots: Sequence[Holdable], pooled: bool) -> Outcomes | Throw:
        """Of a question."""
        try:
            found = self._solved(lambda machine: Functions(lambda: machine).outcomes(node, slots, pooled))
        except LimitError as error:
            error.hint = "a question inside a trial is solved, and this one is too large; ask it by itself"
            raise
        return _tidied(found) if type(found) is Outcomes else found

    def taken(self, decision: nodes.Choose, over: Pool | None, slots: Sequence[Holdable]) -> Holdable:
        """The option's position from 0, or else the member or part."""

        def decide(machine: Evaluator) -> Holdable:
            machine.plays = True
            listed = over and cast(Pool, operations.listing(machine, over))
            (taken, labels), _ = machine.run(machine.verdict(decision, listed, Env(tuple(slots)), False), decision)
            return taken if listed is None else held_for(decision, listed, labels[taken])

        try:
            return self._solved(decide)
        except LimitError as error:
            error.hint = WRITE_A_STRATEGY
            raise

    def _solved(self, question: Callable[[Evaluator], _T]) -> _T:
        def attempt(machine: Evaluator) -> _T:
            machine.notes, machine.causes, machine.text_order = (own.notes, own.causes, own.text_order)
            return question(machine)

        own = self.machine
        return self.task.attempted(self.budget, attempt)


def _tidied(found: Outcomes) -> Outcomes:
    """In rising order, so that a high draw is a high outcome in each result of a sweep."""
    pairs = [(value, weight / found.total) for value, weight in zip(found.values, found.weights, strict=True)]
    pairs = [pair for pair in pairs if pair[1] > _NEGLIGIBLE]
    with suppress(EvaluationError):  # estimates may have no order
        pairs.sort(key=lambda pair: rank(pair[0].values if type(pair[0]) is Pool else cast(Value, pair[0])))
    return Outcomes([value for value, _ in pairs], [share for _, share in pairs], 1.0)
