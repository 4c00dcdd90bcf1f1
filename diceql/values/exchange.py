"""Whole tables on their way between a program's values and Python's."""

from __future__ import annotations

from fractions import Fraction
from itertools import chain

from diceql.base.estimate import Estimate, around
from diceql.errors import EvaluationError
from diceql.kernels.combine import mapped
from diceql.kernels.weights import Known, Weights
from diceql.limits import Budget
from diceql.values.plain import Truth, from_python, holds_estimate, is_number, unstored
from diceql.values.record import like
from diceql.values.stored import Stored

_OLD_DOUBT = Fraction(1, 10**11)
_Place = tuple[int, ...]  # the way down to a value through nested tuples


def exported(weights: Weights, budget: Budget) -> tuple[Weights, bool]:
    """With Python's outcomes, and whether any is an estimate. Truths that share a place with numbers become 1 or 0."""
    source = weights.source
    if source is not None and not isinstance(source, Known):
        numeric = all(isinstance(outcome, Truth | int | Fraction) for outcome in weights.table)
        source = Known(source.moments(budget), source.ends()) if numeric and not weights.exact else None
    table, estimate = _with_python_outcomes(weights, budget)
    return table if table.source is source else table.with_source(source), estimate


def _with_python_outcomes(weights: Weights, budget: Budget) -> tuple[Weights, bool]:
    types = set(map(type, weights.table))
    if all(issubclass(kind, tuple) for kind in types):
        types = set(map(type, chain.from_iterable(weights.table)))
    if any(issubclass(kind, Stored | tuple) for kind in types) and any(map(_stores, weights.table)):
        weights, types = mapped(weights, unstored, budget), {tuple}
    if not any(issubclass(kind, Truth | Estimate | tuple) for kind in types):
        return weights, False
    kinds: dict[_Place, set[type]] = {}
    for batch in budget.paced(weights.table, 64):
        for outcome in batch:
            _kinds_by_place(outcome, (), kinds)
    if any(Truth in found for found in kinds.values()):
        mixed = {place for place, found in kinds.items() if int in found or Estimate in found}
        weights = mapped(weights, lambda outcome: _without_truths(outcome, (), mixed), budget)
    return weights, any(Estimate in found for found in kinds.values())


def _stores(value: object) -> bool:
    return any(map(_stores, value)) if isinstance(value, tuple) else isinstance(value, Stored)


def imported(weights: Weights, estimate: bool, budget: Budget) -> Weights:
    if not weights.table:
        raise EvaluationError("a Distribution with no outcomes can't be rolled")
    if estimate and not any(map(holds_estimate, weights.table)):  # stored by release 1.0, which kept no bounds
        weights = mapped(weights, _with_last_digit_in_doubt, budget)
    if set(map(type, weights.table)) != {int}:
        weights = mapped(weights, from_python, budget).with_source(weights.source)
    return weights


def _kinds_by_place(outcome: object, place: _Place, kinds: dict[_Place, set[type]]) -> None:
    if isinstance(outcome, tuple):
        for index, part in enumerate(outcome):
            _kinds_by_place(part, (*place, index), kinds)
    else:
        kinds.setdefault(place, set()).add(int if is_number(outcome) else type(outcome))


def _without_truths(outcome: object, place: _Place, mixed: set[_Place]) -> object:
    if isinstance(outcome, tuple):
        return like(outcome, [_without_truths(part, (*place, index), mixed) for index, part in enumerate(outcome)])
    if type(outcome) is not Truth:
        return outcome
    return outcome.number if place in mixed else bool(outcome.number)


def _with_last_digit_in_doubt(value: object) -> object:
    if isinstance(value, tuple):
        return like(value, map(_with_last_digit_in_doubt, value))
    return around(value, max(value, -value) * _OLD_DOUBT or _OLD_DOUBT) if isinstance(value, int | Fraction) else value
