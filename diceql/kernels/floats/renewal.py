"""Running totals in floats, for targets whose exact fractions would be too long."""

from __future__ import annotations

import math

import numpy as np

from diceql.base.estimate import Bounded, around
from diceql.kernels.floats import sums as float_sums
from diceql.kernels.floats.sums import SLIP, Run
from diceql.kernels.moments import FLOAT_DOUBT
from diceql.kernels.weights import CUT, TRIMMED, Weights
from diceql.limits import Budget, magnitude

_SETTLED = 1e-14
_NEGLIGIBLE = 1e-18


def reach(chances: dict[int, float], rounding: float, target: int, budget: Budget) -> Bounded:
    """The steps have no common factor, so the chance settles at one over the mean step.

    `rounding` is the relative error that the chances come with.
    """
    span = max(chances)
    float_sums.require_run(2 * span, budget)
    backwards = np.zeros(span)
    backwards[[span - step for step in chances]] = list(chances.values())
    recent = np.zeros(2 * span)
    recent[span - 1] = 1
    for done in range(0, target, span):
        for batch in budget.paced(range(min(span, target - done)), 64):
            for place in batch:
                recent[span + place] = backwards @ recent[place : span + place]
        if target - done <= span:
            break
        recent[:span] = recent[span:]
        if np.ptp(recent[:span]) < _SETTLED * recent[0]:
            return _after(done + span, rounding, 1 / math.fsum(step * chance for step, chance in chances.items()))
    return _after(target, rounding, float(recent[span + (target - 1) % span]))


def _after(places: int, rounding: float, chance: float) -> Bounded:
    """Each place is an average of earlier ones, so their roundings at worst add up."""
    return around(chance, chance * (10 * _SETTLED + (SLIP + rounding) * places) + FLOAT_DOUBT)


def throws(roll: Weights[int], target: int, budget: Budget) -> Weights[int]:
    """Jump to the last throw after which the total is all but surely short, then add one throw at a time."""
    die = float_sums.to_run(roll, 0, 1, budget)
    faces = die.start + np.arange(len(die.chances), dtype=float)
    mean = float(die.chances @ faces)
    throws_near = magnitude(target) / mean
    margin = 10 * math.sqrt(throws_near * float(die.chances @ (faces - mean) ** 2)) + 30 * faces[-1]
    margin += 4 * SLIP * magnitude(target)  # the mean is rounded
    budget.require("following these throws", seconds=(2 * margin / mean) * margin * len(faces) * 2e-10)
    count = max(0, math.floor((target - margin) / mean))
    sums = float_sums.power(die, count, budget)
    dropped, table = sums.dropped + 1e-13, {}
    while True:
        budget.tick()
        short = max(0, target - sums.start)
        if ended := float(sums.chances[short:].sum()):
            table[count] = ended
        places = np.flatnonzero(sums.chances[:short] > _NEGLIGIBLE**2)
        if not len(places) or sums.chances[:short].sum() < _NEGLIGIBLE:
            break
        sums = float_sums.convolve(Run(sums.start + int(places[0]), sums.chances[places[0] : short]), die, budget)
        count, dropped = count + 1, dropped + sums.dropped + SLIP / 4
    lost = min(1.0, dropped + float_sums.lost_by_any(roll, count) + float_sums.drift(roll, count))
    scale = (1 - lost) / math.fsum(table.values())
    low, high = roll.ends()
    ends = (None if high is None else -(-target // high), -(-target // low) if low else None)
    gaps = roll.gaps | TRIMMED | (0 if low else CUT)
    return Weights({count: chance * scale for count, chance in table.items()}, 1.0, None, lost, gaps, ends)
