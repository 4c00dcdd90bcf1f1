"""Whether a result is solved or simulated."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from diceql.base.precision import Precision
from diceql.core.facts import Facts
from diceql.core.nodes import Node
from diceql.distribution import Distribution
from diceql.errors import LimitError
from diceql.limits import Budget
from diceql.runtime.builtins.balancing import gives_chance
from diceql.runtime.environment import Env
from diceql.runtime.evaluator import Task
from diceql.runtime.statements import export
from diceql.values.answer import as_chance

_T = TypeVar("_T")


class Posed(NamedTuple):
    node: Node
    env: Env
    facts: Facts


def solved_or_simulated(
    posed: Posed, precision: Precision, budget: Budget, solve: Callable[[], Distribution]
) -> Distribution:
    return _marked(posed, answered(posed, precision, budget, solve))


def _marked(posed: Posed, found: Distribution) -> Distribution:
    return as_chance(found, posed.facts.asks and gives_chance(posed.node))


def answered(posed: Posed, precision: Precision, budget: Budget, solve: Callable[[], _T]) -> _T | Distribution:
    """Under "auto" it is simulated for its size alone. If that fails at a limit too, the first error is the one."""
    if precision == "sample":
        return solve() if (found := _simulated(posed, budget, gives_up=False)) is None else found
    try:
        return solve()
    except LimitError as error:
        if precision != "auto" or not error.of_size:
            raise
        refusal = error.with_traceback(None)  # so that what was built is freed
        refusal.__context__ = None
    try:
        if (found := _simulated(posed, budget, gives_up=True)) is not None:
            return found
    except LimitError as error:
        if error.out_of_time:
            raise
    raise refusal


def _simulated(posed: Posed, budget: Budget, gives_up: bool) -> Distribution | None:
    """None if there is nothing to simulate."""
    from diceql.runtime.simulation.ledger import Ledger

    work = partial(_by_trials, posed, gives_up)
    return budget.ledger.begun(work, budget) if isinstance(budget.ledger, Ledger) else work(budget)


def _by_trials(posed: Posed, gives_up: bool, budget: Budget) -> Distribution | None:
    from diceql.runtime.simulation.results import Questions, has_chance, tally_of
    from diceql.runtime.simulation.subjects import Subject

    if has_chance(posed.node):
        return tally_of(Subject(posed.facts, posed.node, posed.env, gives_up), budget)
    if not posed.facts.asks:
        return None
    task, questions = Task(posed.facts, "auto"), Questions(gives_up)
    task.simulated = questions.answer
    found = task.attempted(budget, lambda machine: export.to_distribution(machine, posed.node, posed.env, False))
    return _marked(posed, questions.marked(found, budget.effort.trials))
