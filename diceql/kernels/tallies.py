"""Long sums of weights. Added one by one, a million floats would lose more digits than their bounds allow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import accumulate

from diceql.kernels.weights import Weight


def running(weights: Iterable[Weight], floats: bool) -> Iterator[Weight]:
    """0, and the total after each weight."""
    return _compensated(weights) if floats else accumulate(weights, initial=0)


def _compensated(chances: Iterable[float]) -> Iterator[float]:
    """Kahan's method."""
    total = excess = 0.0
    yield total
    for chance in chances:
        before, added = total, chance - excess
        total += added
        excess = total - before - added
        yield total
