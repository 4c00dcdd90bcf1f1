"""Whether a result is solved or simulated."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from diceql.base.precision import Precision
from diceql.distribution import Distribution
from diceql.errors import LimitError
from diceql.limits import Budget
from diceql.runtime.builtins.balancing import gives_chance
from diceql.runtime.evaluator import Task
from diceql.runtime.statements import export
from diceql.runtime.statements.queries import Item
from diceql.values.answer import as_chance


def solved_or_simulated(
    item: Item, precision: Precision, budget: Budget, solve: Callable[[], Distribution]
) -> Distribution:
    return _marked(item, _answer(item, precision, budget, solve))


def _marked(item: Item, found: Distribution) -> Distribution:
    return as_chance(found, item.facts.asks and gives_chance(item.node))


def _answer(item: Item, precision: Precision, budget: Budget, solve: Callable[[], Distribution]) -> Distribution:
    """Under "auto" it is simulated for its size alone. If that fails at a limit too, the first error is the one."""
    if precision == "sample":
        return solve() if (found := _simulated(item, budget, gives_up=False)) is None else found
    try:
        return solve()
    except LimitError as error:
        if precision != "auto" or not error.of_size:
            raise
        refusal = error.with_traceback(None)  # so that what was built is freed
        refusal.__context__ = None
    try:
        if (found := _simulated(item, budget, gives_up=True)) is not None:
            return found
    except LimitError as error:
        if error.out_of_time:
            raise
    raise refusal


def _simulated(item: Item, budget: Budget, gives_up: bool) -> Distribution | None:
    """None if there is nothing to simulate."""
    from diceql.runtime.simulation.ledger import Ledger

    work = partial(_by_trials, item, gives_up)
    return budget.ledger.begun(work, budget) if isinstance(budget.ledger, Ledger) else work(budget)


def _by_trials(item: Item, gives_up: bool, budget: Budget) -> Distribution | None:
    from diceql.runtime.simulation.results import Questions, has_chance, tally_of
    from diceql.runtime.simulation.subjects import Subject

    if has_chance(item.node):
        return tally_of(Subject(item.facts, item.node, item.env, gives_up), budget)
    if not item.facts.asks:
        return None
    task, questions = Task(item.facts, "auto"), Questions(gives_up)
    task.simulated = questions.answer
    found = task.attempted(budget, lambda machine: export.to_distribution(machine, item.node, item.env, False))
    return _marked(item, questions.marked(found, budget.effort.trials))
