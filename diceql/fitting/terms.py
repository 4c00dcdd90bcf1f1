"""Everything that the search can write with one kind of die, and its chances in floats.

A spectrum here is the discrete Fourier transform of a table, in which adding rolls is multiplying.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diceql.fitting.dice import Die

MOST_UNMODIFIED, MOST_MODIFIED = 100, 10  # dice in one term
MOST_PARTS = 4  # of a near fit; a formula with more is too odd to offer unless it is the target itself
_REROLLS_WITH_MORE = 2  # the lowest faces that may be rerolled beside another modifier
_LONGEST_CHAIN = 1500  # totals of one exploding die; a die that has more isn't exploded
_FACES_AT_ONCE = 24  # few enough to stay in the processor's cache
_NEGLIGIBLE = 1e-13  # the chance that is left off each end of a table
_BELOW_ROUNDING = 1e-15

Floats = NDArray[np.floating]
Integers = NDArray[np.int64]
Spectra = NDArray[np.complexfloating]

_CHOOSE = np.array([[comb(n, k) for k in range(MOST_MODIFIED + 1)] for n in range(MOST_MODIFIED + 1)], float)


class Term(NamedTuple):
    """Some dice of one kind with their modifiers, added or subtracted."""

    text: str
    dice: int
    parts: int  # one for the dice, and one for each modifier
    kind: str  # terms of one kind add up to a single term, as 2d6 and d6 do; "" where none does
    sign: int
    low: int  # the total that `chances` starts at
    chances: Floats
    mean: float
    variance: float

    def subtracted(self) -> Term:
        low = 1 - self.low - len(self.chances)
        return Term(*self[:4], -1, low, self.chances[::-1], -self.mean, self.variance)


NO_DICE = Term("", 0, 0, "", 1, 0, np.ones(1), 0.0, 0.0)


class _Name(NamedTuple):
    dice: int
    modifiers: tuple[str, ...]
    adds_up: bool


@lru_cache(maxsize=12)
def terms_of(die: Die) -> tuple[Term, ...]:
    faces, chances = np.array(die.faces, np.int64), np.array(die.chances)
    terms = _sums(die, "", faces, chances, MOST_UNMODIFIED)
    for lowest in range(max(min(_REROLLS_WITH_MORE, len(faces) - 1), len(faces) // 2) + 1):
        reroll = _reroll(die, lowest)
        rerolled = chances * (chances[:lowest].sum() + (np.arange(len(faces)) >= lowest))
        if lowest:
            terms += _sums(die, reroll, faces, rerolled, MOST_MODIFIED)
        if lowest <= _REROLLS_WITH_MORE:
            terms += _kept(die, reroll, faces, rerolled) + _exploded(die, reroll, faces, rerolled)
    return (*terms, *(term.subtracted() for term in terms))


def _reroll(die: Die, lowest: int) -> str:
    face = die.faces[lowest - 1]
    return f"ro{'<=' * (lowest > 1)}{face if face >= 0 else f'({face})'}" if lowest else ""


def _sums(die: Die, reroll: str, faces: Integers, chances: Floats, most: int) -> list[Term]:
    size = _fast_size(most * (die.faces[-1] - die.faces[0]) + 1)
    spectra = np.cumprod([chances @ _waves(faces - faces[0], size)] * most, axis=0)
    names = [_Name(n, (reroll,), True) for n in range(1, most + 1)]
    return _terms(die, names, spectra, size, [name.dice * die.faces[0] for name in names])


def _kept(die: Die, reroll: str, faces: Integers, chances: Floats) -> list[Term]:
    size = _fast_size(MOST_MODIFIED * (die.faces[-1] - die.faces[0]) + 1)
    names, spectra, kept = zip(*_keeps((reroll,), faces - faces[0], chances, size), strict=True)
    return _terms(die, list(names), np.array(spectra), size, [k * die.faces[0] for k in kept])


def _keeps(
    before: tuple[str, ...], faces: Integers, chances: Floats, size: int
) -> Iterator[tuple[_Name, Spectra, int]]:
    highest, lowest = _first_dice(faces, chances, size), _first_dice(faces[::-1], chances[::-1], size)
    for n in range(2, MOST_MODIFIED + 1):
        for k in range(1, n):
            yield _Name(n, (*before, f"kh{k}"), False), highest[n, k], k
            yield _Name(n, (*before, f"kl{k}"), False), lowest[n, k], k


def _exploded(die: Die, reroll: str, faces: Integers, chances: Floats) -> list[Term]:
    """Sums with `!`, keeps of whole chains with `!!`, and keeps of single dice with `!`."""
    least, top, again, most = die.faces[0], die.faces[-1], float(chances[-1]), MOST_MODIFIED
    if top <= 0 or again ** (_LONGEST_CHAIN / top) > _BELOW_ROUNDING or again > 0.8:
        return []
    added = next(m for m in count(1) if comb(m + most - 1, m) * again**m < _BELOW_ROUNDING)
    size = _fast_size(most * (top - least) + added * top + 1)
    levels = np.arange(next(m for m in count(1) if most * again**m < _BELOW_ROUNDING))[:, None]
    chain = np.bincount((faces[:-1] - least + top * levels).ravel(), (chances[:-1] * again**levels).ravel())
    totals = np.flatnonzero(chain).astype(np.int64)
    chained = chain[totals].astype(float)
    rows = list(_keeps((reroll, "!!"), totals, chained, size))
    one = chained @ _waves(totals, size)
    rows += [(_Name(n, (reroll, "!"), True), one**n, n) for n in range(1, most + 1)]
    # The table then holds n dice that stopped, and m on the top face, which are kept first.
    stopped = _first_dice(faces[:-1] - least, chances[:-1] / (1 - again), size)
    tops = _waves((top - least) * np.arange(most + 1, dtype=np.int64), size)
    for n in range(2, most + 1):
        odds = np.array([comb(m + n - 1, m) * again**m * (1 - again) ** n for m in range(n)])
        for k in range(1, n + 1):
            spectrum = odds[:k] @ (tops[:k] * stopped[n, k:0:-1]) + (1 - odds[:k].sum()) * tops[k]
            rows.append((_Name(n, (reroll, "!", f"kh{k}"), False), spectrum, k))
    names, spectra, kept = zip(*rows, strict=True)
    return _terms(die, list(names), np.array(spectra), size, [k * least for k in kept])


def _first_dice(faces: Integers, chances: Floats, size: int) -> Spectra:
    """At [n, k], the spectrum of the k best of n dice, where a later face is a better one.

    The k-th best shows some face, j < k dice beat it, and the other kept dice show that face too.
    """
    most, counts = MOST_MODIFIED, np.arange(MOST_MODIFIED + 1)
    waves = _waves(faces, size)
    beating = np.zeros_like(waves)
    beating[:-1] = np.cumsum((chances[:, None] * waves)[:0:-1], axis=0)[::-1]
    worse = np.cumsum(chances) - chances
    exactly = _CHOOSE[:, :, None] * chances ** counts[:, None] * worse ** abs(counts[:, None] - counts)[:, :, None]
    at_least = np.cumsum(exactly[:, ::-1], axis=1)[:, ::-1]  # [m, r]: none of m dice beats the face, and r show it
    n, k, j = np.ix_(counts, counts[1:], counts[:-1])
    weights = (_CHOOSE[n, j] * (j < k) * (k <= n))[..., None] * at_least[abs(n - j), abs(k - j)]  # [n, k - 1, j, face]
    matters = (weights * beating[:, 0].real ** counts[:-1, None]).max(axis=(0, 2)) > _BELOW_ROUNDING / 10
    spectra = np.zeros((most + 1, most + 1, waves.shape[1]), complex)
    for start in range(0, len(faces), _FACES_AT_ONCE):
        some = slice(start, start + _FACES_AT_ONCE)
        kept = np.empty((most + 1, *waves[some].shape), complex)  # at [j], the kept dice's spectrum for each face
        kept[0] = 1
        for keep in range(1, max(np.flatnonzero(matters[:, some].any(axis=1)), default=-1) + 2):
            np.multiply(kept[keep - 1], beating[some], out=kept[keep])
            kept[:keep] *= waves[some]
            shares = weights[keep:, keep - 1, :keep, some].reshape(most + 1 - keep, -1)
            spectra[keep:, keep] += (shares @ kept[:keep].view(float).reshape(shares.shape[1], -1)).view(complex)
    return spectra


def _waves(totals: Integers, size: int) -> Spectra:
    """The spectrum of each total."""
    turns = np.arange(size, dtype=np.int64)
    roots: Spectra = np.exp(-2j * np.pi / size * turns)
    return roots[totals[:, None] * turns[: size // 2 + 1] % size]


def _fast_size(least: int) -> int:
    return min(factor << (-(-least // factor) - 1).bit_length() for factor in (2, 6, 10))


def _terms(die: Die, names: list[_Name], spectra: Spectra, size: int, lows: list[int]) -> list[Term]:
    tables = np.fft.irfft(spectra, size)
    starts = (np.cumsum(tables, axis=1) > _NEGLIGIBLE).argmax(axis=1)
    ends = size - (np.cumsum(tables[:, ::-1], axis=1) > _NEGLIGIBLE).argmax(axis=1)
    totals = np.arange(size)
    means = tables @ totals
    variances = (tables * (totals - means[:, None]) ** 2).sum(axis=1)
    terms = []
    figures = zip(starts.tolist(), ends.tolist(), means.tolist(), variances.tolist(), strict=True)
    for name, table, low, (start, end, mean, variance) in zip(names, tables, lows, figures, strict=True):
        kind, parts = die.text + "".join(name.modifiers), 1 + sum(map(bool, name.modifiers))
        if "!" in name.modifiers and not name.adds_up:
            parts = MOST_PARTS + 1  # the language itself warns that 4d6!kh3 is seldom what is meant
        text, chances = f"{name.dice}{kind}" if name.dice > 1 else kind, table[start:end].copy()
        terms.append(Term(text, name.dice, parts, kind * name.adds_up, 1, low + start, chances, low + mean, variance))
    return terms
