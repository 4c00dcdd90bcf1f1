"""Long sums of weights. Added one by one, a million floats would lose more digits than their bounds allow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import accumulate

from diceql.kernels.weights import Table, Weight

MANY = 500  # floats; fewer can be added as they come


def running(weights: Iterable[Weight], floats: bool) -> Iterator[Weight]:
    """0, and the total after each weight."""
    return _compensated(weights) if floats else accumulate(weights, initial=0)


def add_chance(table: Table, excesses: Table, outcome: object, chance: float) -> None:
    """Add to an outcome's chance by Kahan's method. `excesses` starts empty, and goes with the table."""
    if (before := table.get(outcome)) is None:
        table[outcome] = chance
    else:
        chance -= excesses.get(outcome, 0.0)
        table[outcome] = total = before + chance
        excesses[outcome] = total - before - chance


def _compensated(chances: Iterable[float]) -> Iterator[float]:
    """Kahan's method."""
    total = excess = 0.0
    yield total
    for chance in chances:
        before, added = total, chance - excess
        total += added
        excess = total - before - added
        yield total
