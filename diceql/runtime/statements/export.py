"""A finished result as a Distribution, and a Python value as a node."""

from __future__ import annotations

import math

from diceql.base.estimate import Estimate
from diceql.core.nodes import Constant, Node
from diceql.distribution import Distribution, as_variable, finish
from diceql.errors import EvaluationError, Span
from diceql.kernels.weights import CUT, Weights, certain
from diceql.limits import Budget
from diceql.runtime.bounding.measuring import Measured
from diceql.runtime.environment import Env
from diceql.runtime.evaluator import Evaluator
from diceql.runtime.machine import Steps
from diceql.runtime.rules.expressions import total_of
from diceql.syntax.lexer import control_character
from diceql.values.answer import PLAIN_ROUNDING
from diceql.values.envelope import log_size
from diceql.values.exchange import exported, imported
from diceql.values.plain import Value, from_python
from diceql.values.record import require_one_kind

_SUMMARY_DIGITS = 9, 7  # of the mean and the variance


def to_distribution(evaluator: Evaluator, node: Node, env: Env, floats: bool) -> Distribution:
    def attempt(machine: Evaluator) -> Steps[tuple[Weights, int]]:
        roll = Measured.of(machine, (yield from total_of(machine, node, env)), node, env)
        require_one_kind(roll.table.table)
        if roll.table.exact:
            return roll.table, 0
        table = roll.table
        if table.floats and evaluator.precision == "exact":  # a large game that was cut
            table = Weights(
                table.table, 1.0, None, table.lost + PLAIN_ROUNDING, table.gaps | CUT, table.extent
            ).to_ints()
        return table.with_source(roll.known()), _lacking_bits(roll)

    budget, before = evaluator.budget, evaluator.budget.kept
    weights, estimate = exported(evaluator.run(evaluator.refined(attempt, node), node), budget)
    if evaluator.left_out:
        from diceql.runtime.rare_errors import look_further

        look_further(evaluator, node, env, budget.kept - before)
    return finish(
        weights,
        budget.part(floats=floats or budget.floats),
        tuple(evaluator.notes),
        estimate,
        tuple(evaluator.text_order),
        tuple(evaluator.causes),
    )


def _lacking_bits(roll: Measured) -> int:
    """How much deeper a cut would give the summary its digits."""
    if not roll.rests_on_cut():
        return 0
    if not roll.is_numeric():
        return max(map(_lacking_bits, roll.places), default=0)
    lacking = [
        math.ceil(log_size(figure.error / (abs(figure.number) if figure.digits else 1) * 10**digits))
        for figure, digits in zip(roll.moments, _SUMMARY_DIGITS, strict=True)
        if isinstance(figure, Estimate) and figure.digits < digits
    ]
    return max((bits + 12 for bits in lacking if bits > 0), default=0)


def as_node(span: Span, value: object, budget: Budget) -> Node:
    return Constant(span, _from_variable(value, budget))


def _from_variable(value: object, budget: Budget) -> Value | Weights:
    """A plain value, or Weights for a Distribution that is not one."""
    if not isinstance(value, Distribution):
        return _checked(from_python(value))
    weights = imported(as_variable(value), value.error_bound is None, budget)
    only = next(iter(weights.table))
    return only if (weights.table, weights.total, weights.rolls) == (certain(only).table, 1, 1) else weights


def _checked(value: Value) -> Value:
    for part in value if isinstance(value, tuple) else ():
        _checked(part)
    if type(value) is str and control_character(value) is not None:
        raise EvaluationError("text can't hold control characters")
    return value
