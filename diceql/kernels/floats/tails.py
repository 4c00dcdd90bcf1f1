"""The chance of a far tail of a sum, to its leading digits.

A transform leaves noise near 1e-16 of the peak. Weighting each face by r^face moves the peak to the place that is asked
about, and the weights of a sum's outcomes change by the same rule, so they can be changed back afterwards.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction

import numpy as np

from diceql.base.estimate import Bounded, around, between
from diceql.kernels import moments
from diceql.kernels.floats import sums as float_sums
from diceql.kernels.weights import Weights
from diceql.limits import Budget

_WIDE = Context(prec=60, Emin=MIN_EMIN, Emax=MAX_EMAX)
_UNIT = 10**40  # a tilted die's weights are rounded to parts of this
_LEAST_POWER = -10_000  # of ten: a chance below it is only said to be so

Dice = Sequence[tuple[Weights[int], int]]


def chance_from(dice: Dice, least: int, only: bool, budget: Budget) -> Bounded:
    """The chance that exact dice make `least` or more, or `only` that. It is above their mean, and can be reached."""
    short = sum(count * max(die.table) for die, count in dice) - least
    below_top = [(die.with_table(_from_top(die)), count) for die, count in dice]
    slope = _slope(below_top, max(short, 0.5), budget)
    with localcontext(_WIDE):
        ratio, log_scale, tilted = Decimal(slope).exp(), Decimal(slope) * short, []
        for die, count in below_top:
            faces = {face: ways * ratio**face for batch in budget.paced(die.table.items()) for face, ways in batch}
            mass = sum(faces.values(), Decimal(0))
            log_scale += count * (mass / die.total).ln()
            table = {face: int(share / mass * _UNIT) + 1 for face, share in faces.items()}
            tilted.append((Weights(table, sum(table.values())), count))
        if log_scale < _LEAST_POWER * math.log(10):
            return between(0, Fraction(10) ** _LEAST_POWER)
        scale = Fraction(log_scale.exp())
    step = math.gcd(*(face for die, _ in tilted for face in die.table)) or 1
    total = float_sums.total_of(tilted, step, short, budget)
    found = math.fsum(
        chance * math.exp(-slope * over) for over, chance in total.table.items() if over == 0 or (over > 0 and not only)
    )
    rounding = Fraction(sum(len(die.table) * count for die, count in dice), _UNIT)
    share = around(found, 2 * moments.doubt(total) + rounding + Fraction(found * moments.FLOAT_ROUNDING))
    return share * scale


def _from_top(die: Weights[int]) -> dict[int, int]:
    top = max(die.table)
    return {face - top: ways for face, ways in die.table.items()}


def _slope(dice: Dice, short: float, budget: Budget) -> float:
    """The log of the r under which the sum, whose top is 0, has its mean at `-short`."""
    arrays = [
        (np.array(list(die.table), dtype=float), np.array(list(map(math.log, die.table.values()))), count)
        for die, count in dice
    ]

    def falls_short(slope: float) -> bool:
        budget.tick()
        mean = 0.0
        for faces, logs, count in arrays:
            exponents = logs + slope * faces
            shares = np.exp(exponents - exponents.max())
            mean += count * float(shares @ faces / shares.sum())
        return mean < -short

    low, high = 0.0, 1.0
    while falls_short(high):
        low, high = high, 2 * high
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if falls_short(middle) else (low, middle)
    return high
