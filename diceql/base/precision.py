"""Choosing between exact weights and floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeVar

from diceql.errors import LimitError
from diceql.limits import Budget

Precision = Literal["exact", "approx", "auto", "sample"]
PRECISIONS = ("exact", "approx", "auto", "sample")

_EXACT_SHARE = 0.5  # of the time limit: a step that is estimated above this is taken in floats

_T = TypeVar("_T")


def with_precision(precision: Precision, budget: Budget, attempt: Callable[[Budget], _T]) -> _T:
    """Run `attempt`, which must change nothing when it fails, under the budget that the precision calls for.

    Every kernel estimates its step before it starts, so under "auto" a hopeless exact attempt ends at once.
    """
    if precision != "auto":
        return attempt(budget.part(floats=precision == "approx"))
    try:
        return attempt(budget.part(floats=False, step_seconds=_EXACT_SHARE * budget.step_seconds))
    except LimitError as error:
        # After running out of time a faster machine would have given the exact answer, so this one gives no other.
        if error.out_of_time or error.at_any_precision:
            raise
    # Outside the handler, so that what the exact attempt built is freed first.
    return attempt(budget.part(floats=True))
