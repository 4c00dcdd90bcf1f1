"""Sums in floats. Large ones drop their negligible tails, so that cost follows the spread and not the range."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from operator import add, mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diceql.errors import LimitError
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.sources import each_end
from diceql.kernels.weights import TINY, TRIMMED, Ends, Weights, describe_table, require_table, spread
from diceql.limits import ENTRY_BYTES, Budget, magnitude

Floats = NDArray[np.float64]

_DIRECT_PAIRS = 3e7  # up to here direct convolution is quick, and keeps even the tiniest chances to full precision
_DIRECT_LENGTH = 8192
_FLOOR = 1e-14  # of the peak: an FFT leaves noise near 1e-16 of it, on impossible outcomes too
_NOISE = 2e-14  # what aliasing, rescaling and the like add to the error of an event at each FFT
SLIP = 1e-15  # the relative error of a few steps in floats
MOST_DICE = 10**60  # `magnitude` stops here
_TAIL_NATS = 42  # a window leaves out a chance of at most 2 * e^-42


class Run(NamedTuple):
    """The chances of consecutive places from `start`. `dropped` bounds what trimming and noise have cost."""

    start: int
    chances: Floats
    dropped: float = 0.0


def require_run(length: float, budget: Budget) -> None:
    size = magnitude(length)
    budget.require(describe_table(length), seconds=size * 2e-7, memory=size * 64)


def to_run(die: Weights[int], start: int, step: int, budget: Budget) -> Run:
    """The die's outcomes as places counted from `start`, with the chances scaled to make 1."""
    low = min(die.table)
    length = (max(die.table) - low) // step + 1
    require_run(length, budget)
    chances = np.zeros(length)
    chances[[(outcome - low) // step for outcome in die.table]] = list(die.to_floats().table.values())
    return Run((low - start) // step, chances / chances.sum())


def to_weights(run: Run, start: int, step: int, lost: float, gaps: int, ends: Ends, budget: Budget) -> Weights[int]:
    budget.require(describe_table(len(run.chances)), memory=len(run.chances) * (ENTRY_BYTES + 40))
    lost = min(1.0, lost + run.dropped)
    chances = run.chances * ((1 - lost) / run.chances.sum())
    chances[(chances == 0) & (run.chances > 0)] = TINY
    table = spread(start + run.start * step, step, chances.tolist(), budget)
    return Weights(table, 1.0, None, lost, gaps | (TRIMMED if run.dropped else 0), ends)


def lost_by_any(die: Weights, count: int) -> float:
    """The chance that one of `count` dice falls in the die's lost part."""
    if count > MOST_DICE and die.lost_chance:
        return 1.0
    return -math.expm1(magnitude(count) * math.log1p(-min(die.lost_chance, 1 - 1e-16)))


def drift(die: Weights, count: int) -> float:
    """How far the rounding of a float die's chances can move an event of `count` dice, by Hellinger's distance."""
    if not die.floats:
        return 0.0
    return FLOAT_ROUNDING * math.sqrt(magnitude(count) * math.fsum(sorted(die.table.values())[:-1]))


def total_of(terms: Sequence[tuple[Weights[int], int]], step: int, offset: int, budget: Budget) -> Weights[int]:
    """The sum of the terms, whose faces are all a multiple of `step` from their least."""
    total = Run(0, np.ones(1))
    start, lost, gaps = offset, 0.0, 0
    ends: Ends = (offset, offset)
    for die, count in terms:
        least = min(die.table)
        stride = max(step, math.gcd(*(outcome - least for outcome in die.table))) if count > 1 else step
        part = power(to_run(die, least, stride, budget), count, budget)
        lost += drift(die, count) if part.dropped else 0
        total = convolve(total, _spaced(part, stride // step, budget), budget)
        start, lost, gaps = start + least * count, lost + lost_by_any(die, count), gaps | die.gaps
        ends = each_end(add, ends, each_end(partial(mul, count), die.ends()))
    return to_weights(total, start, step, lost, gaps, ends, budget)


def _spaced(run: Run, stride: int, budget: Budget) -> Run:
    if stride == 1 or len(run.chances) == 1:
        return run._replace(start=run.start * stride)
    require_run(len(run.chances) * stride, budget)
    chances = np.zeros((len(run.chances) - 1) * stride + 1)
    chances[::stride] = run.chances
    return Run(run.start * stride, chances, run.dropped)


def convolve(a: Run, b: Run, budget: Budget) -> Run:
    length, dropped = len(a.chances) + len(b.chances) - 1, a.dropped + b.dropped
    require_run(length, budget)
    if len(a.chances) * len(b.chances) <= _DIRECT_PAIRS or min(len(a.chances), len(b.chances)) < 32:
        # Scaled up, because arithmetic on subnormal floats is a hundred times slower.
        chances = np.convolve(a.chances * 2.0**500, b.chances * 2.0**500) * 2.0**-1000
        if not chances.all():
            possible = np.convolve((a.chances > 0).astype(float), (b.chances > 0).astype(float)) > 0
            chances[possible & (chances == 0)] = TINY
        return Run(a.start + b.start, chances, dropped)
    size = fft_size(length)
    chances = np.fft.irfft(np.fft.rfft(a.chances, size) * np.fft.rfft(b.chances, size), size)[:length]
    return denoised(a.start + b.start, chances, dropped)


def fft_size(length: int) -> int:
    size = 1 << (length - 1).bit_length()
    return min(candidate for candidate in (size, size // 4 * 3, size // 8 * 5) if candidate >= length)


def denoised(start: int, chances: Floats, dropped: float, slip: float = SLIP) -> Run:
    """An FFT's output without the chances that can't be told from its noise. `slip` is its spectrum's relative error.

    By Parseval's identity, the errors of the chances add up to at most the Euclidean length of the spectrum's errors.
    """
    dropped += slip * math.sqrt(len(chances) * float(chances @ chances))
    noise = chances < max(_FLOOR * chances.max(), -4 * chances.min())  # values below 0 show how far noise reaches
    dropped += abs(float(chances[noise].sum())) + _NOISE
    chances[noise] = 0
    places = np.flatnonzero(chances)
    return Run(start + int(places[0]), chances[places[0] : places[-1] + 1], dropped)


def power(die: Run, count: int, budget: Budget) -> Run:
    if count == 0:
        return Run(0, np.ones(1))
    if count == 1 or len(die.chances) == 1:
        return Run(die.start * count, die.chances, min(1.0, die.dropped * magnitude(count)))
    if count * (len(die.chances) - 1) > _DIRECT_LENGTH and count >= 32:
        return _spectral_power(die, count, budget)
    total = die
    for bit in bin(count)[3:]:
        total = convolve(total, total, budget)
        if bit == "1":
            total = convolve(total, die, budget)
    return total


def _spectral_power(die: Run, count: int, budget: Budget) -> Run:
    """One inverse FFT of the characteristic function to the power `count`, on a window around the mean.

    Places are counted from the median, which is whole: the count would multiply the rounding of a mean.
    """
    places = np.flatnonzero(die.chances)
    chances, dice = die.chances[places], magnitude(count)
    median = int(places[np.searchsorted(np.cumsum(chances), 0.5)])
    offsets = places.astype(np.int64) - median
    lean = float(chances @ offsets)
    centre, reach = median * count + round(lean * dice), _reach(dice, offsets.astype(np.float64) - lean, chances) + 1
    first = max(0, centre - reach)
    length = min(count * (len(die.chances) - 1), centre + reach) - first + 1
    require_run(length, budget)
    require_table(length / 2, 64, budget)
    if count > MOST_DICE:
        raise LimitError("floats can't add more than 10^60 dice", hint="use fewer dice")
    size = fft_size(max(length, len(die.chances)))
    rough = np.fft.rfft(die.chances, size)
    frequencies = np.flatnonzero(np.abs(rough) > math.exp(-_TAIL_NATS / dice) - 1e-14)
    spectrum, levers = np.zeros(len(rough), dtype=complex), np.ones(len(rough))
    if len(frequencies) * len(places) > 5e7:
        spectrum[frequencies], origin = rough[frequencies] ** dice, 0
    else:
        origin = median * count
        for batch in budget.paced(frequencies.tolist(), max(1, 200_000 // len(places))):
            angles = ((np.outer(batch, offsets) + size // 2) % size - size // 2) * (2 * math.pi / size)
            spectrum[batch], levers[batch] = np.exp(dice * _log_spectrum(angles, chances)), np.abs(angles) @ chances
    window = np.roll(np.fft.irfft(spectrum, size), (origin - first) % size)[:length]
    rounding = SLIP * dice * float(np.linalg.norm(levers * spectrum))
    return denoised(die.start * count + first, window, die.dropped * dice + rounding)


def _reach(dice: float, offsets: Floats, chances: Floats) -> int:
    """How far from its mean a sum of so many dice can stray, by Bernstein's inequality."""
    jump = _TAIL_NATS * float(np.abs(offsets).max()) / 3
    return math.ceil(jump + math.sqrt(jump**2 + 2 * _TAIL_NATS * dice * float(chances @ offsets**2)))


def mixed_powers(counts: Run, die: Floats, budget: Budget) -> Run:
    """The sum of a rolled number of dice whose places start at 0, by Horner's rule on the die's spectrum."""
    fewest, most = counts.start, counts.start + len(counts.chances) - 1
    places = np.arange(len(die), dtype=np.float64)
    mean = float(die @ places)
    reach = _reach(magnitude(most), places - mean, die)
    first = max(0, math.floor(magnitude(fewest) * mean) - reach)
    length = min(most * (len(die) - 1), math.ceil(magnitude(most) * mean) + reach) - first + 1
    require_run(length, budget)
    size = fft_size(max(length, len(die)))
    spectrum = np.fft.rfft(die, size)
    strongest = np.argsort(-np.abs(spectrum))
    factors, total = spectrum[strongest], np.zeros_like(spectrum)
    weakness = -np.log(np.abs(factors) + 1e-300)
    alive = 0
    for count, chance in zip(range(most, fewest - 1, -1), counts.chances[::-1].tolist(), strict=True):
        budget.tick()
        alive = int(np.searchsorted(weakness, _TAIL_NATS / count)) if count else len(factors)  # the rest have died out
        total[:alive] *= factors[:alive]
        total[:alive] += chance
    spectrum[:] = 0
    spectrum[strongest[:alive]] = total[:alive] * factors[:alive] ** magnitude(fewest)
    window = np.roll(np.fft.irfft(spectrum, size), -(first % size))[:length]
    return denoised(first, window, counts.dropped, SLIP * (1 + magnitude(most) / 2))


def rolled_count(counts: Weights[int], die: Weights[int], budget: Budget) -> Weights[int]:
    """For a die whose faces are 0 or more."""
    rolled = to_run(counts, 0, 1, budget)
    faces = to_run(die, 0, 1, budget)
    likely = np.flatnonzero(rolled.chances > 1e-22)
    rolled = Run(rolled.start + int(likely[0]), rolled.chances[likely[0] : likely[-1] + 1], 1e-22 * len(counts.table))
    total = mixed_powers(rolled, np.concatenate((np.zeros(faces.start), faces.chances)), budget)
    ends = each_end(mul, counts.ends(), die.ends())
    lost = counts.lost_chance + lost_by_any(die, max(counts.table)) + drift(die, max(counts.table))
    return to_weights(total, 0, 1, lost, counts.gaps | die.gaps, ends, budget)


def _log_spectrum(angles: Floats, chances: Floats) -> NDArray[np.complex128]:
    """The log of the characteristic function. The count multiplies its error, which is in step with the angles."""
    real = -2 * (np.sin(angles / 2) ** 2 * chances).sum(axis=1)
    imaginary = -(np.sin(angles) * chances).sum(axis=1)
    return np.asarray(np.log1p(real * (2 + real) + imaginary**2) / 2 + 1j * np.arctan2(imaginary, 1 + real))
