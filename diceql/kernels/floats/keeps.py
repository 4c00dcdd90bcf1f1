"""Keeps and ranks in floats. Only a few faces can be the last one kept, so the rest are skipped."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import TypeVar

import numpy as np

from diceql.errors import LimitError
from diceql.kernels.floats import sums as float_sums
from diceql.kernels.floats.sums import SLIP, Floats, Run
from diceql.kernels.weights import TINY, TRIMMED, Weights
from diceql.limits import Budget, magnitude

_Face = TypeVar("_Face")

_NEGLIGIBLE = 1e-20
_FAINTEST = 1e-200  # negligible among any number of dice
_ROUNDING = 1e-13
_MOST_DICE = 10**15


def _require_countable(count: int) -> None:
    if count > _MOST_DICE:
        raise LimitError("floats can't tell apart the ranks of more than 10^15 dice", hint="use fewer dice")


def _rounding(count: int, rank: int) -> float:
    """The error of a binomial in which `rank` matters: each step from its mode adds to it."""
    return 3 * SLIP * (1 + math.sqrt(min(rank, count - rank)))


def _lost(die: Weights[_Face], count: int, rank: int) -> float:
    """Only the dice on the nearer side of `rank` make a float die's rounding count."""
    return float_sums.lost_by_any(die, count) + float_sums.drift(die, min(rank, count - rank + 1)) + _ROUNDING


def _window(count: int, chance: float, against: float) -> tuple[int, int]:
    """The least and most successes that aren't negligible."""
    mean = magnitude(count) * chance
    reach = 40 + 10 * math.sqrt(mean * against)
    return max(0, math.floor(mean - reach)), min(count, math.ceil(mean + reach))


def _binomial(count: int, chance: float, against: float, budget: Budget) -> Run:
    """`against` is 1 - chance, given separately so that either may be tiny."""
    if min(chance, against) < _FAINTEST:
        return Run(0 if chance < against else count, np.ones(1))
    first, last = _window(count, chance, against)
    float_sums.require_run(last - first, budget)
    steps = np.arange(last - first, dtype=float)
    ratios = (magnitude(count - first) - steps) * chance / ((magnitude(first) + 1 + steps) * against)
    mode = int(np.count_nonzero(ratios > 1))
    chances = np.concatenate((np.cumprod(1 / ratios[:mode][::-1])[::-1], [1], np.cumprod(ratios[mode:])))
    return Run(first, chances / chances.sum())


def _split_at(least: int, count: int, chance: float, against: float, budget: Budget) -> tuple[float, float]:
    """The chances of fewer than `least` successes, and of at least that many."""
    first, last = _window(count, chance, against)
    if not first < least <= last:
        return (0.0, 1.0) if least <= first else (1.0, 0.0)
    run = _binomial(count, chance, against, budget)
    place = max(0, least - run.start)
    return float(run.chances[:place].sum()), float(run.chances[place:].sum())


def _faces(die: Weights[_Face], faces: list[_Face]) -> Iterator[tuple[_Face, float, float, float]]:
    """Each face, with the chances of the faces before it, of itself and of those after it."""
    whole = die.to_ints(1000)  # so that long sums are exact
    weights, found = [whole.table[face] for face in faces], whole.total - whole.lost
    after = list(accumulate(reversed(weights), initial=0))[-2::-1]
    for face, before, weight, rest in zip(faces, accumulate(weights, initial=0), weights, after, strict=False):
        yield face, before / found, weight / found, rest / found


def nth(die: Weights[_Face], faces: list[_Face], count: int, rank: int, budget: Budget) -> Weights[_Face]:
    """The die at `rank`, from 1, when `count` dice are sorted in the order of `faces`."""
    if rank > _MOST_DICE // 1000 or (count > float_sums.MOST_DICE and die.table[faces[0]] / die.total < 1e-30):
        _require_countable(count)
    chances, unreached, reached, doubts = {}, 1.0, 0.0, 0.0
    for face, before, own, after in _faces(die, faces):
        budget.tick()
        fewer, enough = _split_at(rank, count, before + own, after, budget)
        chances[face] = enough - reached if enough < 0.5 else unreached - fewer
        unreached, reached = fewer, enough
        doubts += math.sqrt(fewer * enough)  # a chance is a difference, so each split that is in doubt adds its error
    lost = min(1.0, _lost(die, count, rank) + doubts * _rounding(count, rank))
    table = {face: max(TINY, chance * (1 - lost)) for face, chance in chances.items()}
    return Weights(table, 1.0, None, lost, die.gaps, die.extent)


def _last_kept(die: Weights[int], count: int, take: int, budget: Budget) -> Iterator[tuple[int, Run]]:
    """Each face that the die at rank `take` can show, with the joint chances of how many dice beat it."""
    _require_countable(count)
    for face, before, own, after in _faces(die, sorted(die.table, reverse=True)):
        budget.tick()
        if _window(count, before + own, after)[1] < take:
            continue
        if _window(count, before, own + after)[0] >= take:
            return
        above = _binomial(count, before, own + after, budget)
        chances = above.chances[: max(0, take - above.start)].copy()
        for place in np.flatnonzero(chances > _NEGLIGIBLE).tolist():
            budget.tick()
            beaten = above.start + place
            chances[place] *= _split_at(
                take - beaten, count - beaten, own / (own + after), after / (own + after), budget
            )[1]
        places = np.flatnonzero(chances > _NEGLIGIBLE)
        if len(places):
            yield face, Run(above.start + int(places[0]), chances[places[0] : places[-1] + 1])


def highest(die: Weights[int], count: int, take: int, step: int, budget: Budget) -> Weights[int]:
    least = min(die.table)
    whole = float_sums.to_run(die, least, step, budget).chances
    parts, dropped = [], 2 * _rounding(count, take)
    for face, above in _last_kept(die, count, take, budget):
        place, share = (face - least) // step, float(above.chances.sum())
        higher: Floats = np.concatenate(([0.0], whole[place + 1 :]))
        part = Run(0, np.ones(1))
        if len(higher) > 1:
            part = float_sums.mixed_powers(Run(above.start, above.chances / share), higher / higher.sum(), budget)
        parts.append(Run(part.start + place * take, part.chances * share))
        dropped += part.dropped * share
        float_sums.require_run(sum(len(part.chances) for part in parts) / 8, budget)
    first = min(part.start for part in parts)
    length = max(part.start + len(part.chances) for part in parts) - first
    float_sums.require_run(length, budget)
    total = np.zeros(length)
    for part in parts:
        total[part.start - first :][: len(part.chances)] += part.chances
    low, high = (None if end is None else end * take for end in die.ends())
    lost = _lost(die, count, take)
    return float_sums.to_weights(Run(first, total, dropped), least * take, step, lost, die.gaps, (low, high), budget)


def last_kept_choice(die: Weights[int], count: int, rank: int, budget: Budget) -> Weights[tuple[int, int]]:
    """The face of the die at `rank`, and how many dice beat it."""
    chances = {
        (face, above.start + place): chance
        for face, above in _last_kept(die, count, rank, budget)
        for place, chance in enumerate(above.chances.tolist())
    }
    lost = min(1.0, _lost(die, count, rank) + 2 * _rounding(count, rank))
    scale = (1 - lost) / sum(chances.values())
    return Weights({choice: chance * scale for choice, chance in chances.items()}, 1.0, None, lost, die.gaps | TRIMMED)
