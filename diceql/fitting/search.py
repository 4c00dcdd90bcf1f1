"""`diceql.fit`: the ranking of formulas, closest first and then simplest first."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, combinations_with_replacement, filterfalse, groupby
from math import sqrt
from typing import NamedTuple

import numpy as np

from diceql.api.session import Results, Session
from diceql.distribution import Distribution
from diceql.errors import EvaluationError
from diceql.fitting.dice import Die, read_dice
from diceql.fitting.gaps import ROUNDING, Match, Pair, Target
from diceql.fitting.shortlist import Guide
from diceql.fitting.terms import MOST_MODIFIED, MOST_PARTS, MOST_UNMODIFIED, NO_DICE, Floats, Term, terms_of
from diceql.limits import Budget, Limits, ProgressCallback, native
from diceql.output.content.intervals import simulation_text, tallied
from diceql.results import Program, Result
from diceql.values.simulated import gap_error

MOST_RESULTS = 1000
_SHORTLIST = 1500  # pairs that get a table, for each number of parts on each side
_WIDE = 8  # a standard deviation from which tables cost more, and the shortlist shrinks in step
_TWINS = 100  # the shortlist where only the target's own table counts
_WIDEST_RATIO = 1.5  # between a formula's standard deviation and the guide's
_FAR = 0.005  # a distance from which the neighbours of the best formula are tried too
_WORTH_EFFORT = 0.9  # what another die or modifier must multiply the distance by
_VISIBLE = 1.234e-9  # a chance well above rounding, from which two shapes are compared
_DIGITS, _FIGURE_DIGITS = 10, 7  # the places that floats get right: of a distance, and of a mean or spread


class Fit(NamedTuple):
    """A formula and how close it comes. The distance is a float where either roll isn't exact."""

    source: str
    distance: Fraction | float
    mean: float
    stddev: float


class Fits(list[Fit]):
    """The closest formulas. `simpler` has single groups with fewer dice and modifiers, the fewest last."""

    def __init__(self, fits: Iterable[Fit], simpler: list[Fit], target: Result, searched: str) -> None:
        super().__init__(fits)
        self.simpler, self.searched = simpler, searched
        self.label, self.target = target.label, target.distribution
        if simulation := simulation_text([self.target]):
            doubt = (
                f", so a distance may be off by {gap_error(kept):.2g}, and within that the simplest is first"
                if (kept := tallied(self.target))
                else ""
            )
            self.searched += f" The target is {simulation}{doubt}."

    def results(self, count: int = 3, limits: Limits | None = None) -> Results:
        """The target and the first formulas side by side, as a `vs` gives them."""
        session = Session(None, limits, precision="auto")
        rolls = [(f"target: {self.label}" if self.label else "target", self.target)]
        rolls += [(fit.source, session.evaluate(fit.source)) for fit in self[:count]]
        return Results(Result(label, roll, 0, place, (), label, True) for place, (label, roll) in enumerate(rolls))


def fit(
    target: str | Program | Distribution,
    using: str | Iterable[str] | None = None,
    top: int = 10,
    limits: Limits | None = None,
    progress: ProgressCallback | None = None,
) -> Fits:
    """The plain notation that comes closest to a roll. `using` lists the dice at hand, as in "d6, d[0..5]"."""
    session = Session(None, limits, precision="auto", progress=progress)
    budget = Budget(session.limits, progress)
    results = [Result("", target)] if isinstance(target, Distribution) else session.run(target)
    return fit_results(results, using, top, budget)


def fit_results(results: Sequence[Result], using: str | Iterable[str] | None, top: int, budget: Budget) -> Fits:
    """The search for a program's one result."""
    wanted = native(top)
    if type(wanted) is not int or not 1 <= wanted <= MOST_RESULTS:
        raise EvaluationError(f"the number of formulas to list is a whole number from 1 to {MOST_RESULTS:,}")
    example = "give one roll, such as d20 or d{0: 5, 1: 20, 2: 50, 3: 25}"
    if len(results) != 1:
        raise EvaluationError(f"a search needs one target, and this has {len(results) or 'no'} results", hint=example)
    distribution = results[0].distribution
    if not distribution.numeric:
        has = "text or tuples among its outcomes" if len(distribution) else "no outcomes"
        raise EvaluationError(f"the target must be a roll of numbers, and this has {has}", hint=example)
    dice = read_dice(using, budget.limits)
    closest, simpler = _search(Target(distribution, budget), dice, wanted, budget)
    noise = gap_error(kept) if (kept := tallied(distribution)) else 0
    if noise:  # formulas that the trials can't tell from the target are equally close, so the simplest leads
        alike = sorted((match for match in (*closest, *simpler) if match.distance <= noise), key=_effort)
        closest = [*alike, *(match for match in closest if match.distance > noise)][:wanted]
        simpler = [match for match in simpler if match.distance > noise]
    counts = _Counts(distribution) if distribution.exact else None
    fits = sorted(
        (_confirmed(match, counts, budget) for match in closest), key=lambda fit: _rounded(max(fit.distance, noise))
    )
    return Fits(fits, [_confirmed(match, counts, budget) for match in simpler], results[0], _searched(dice))


def _searched(dice: list[Die]) -> str:
    return (
        f"Searched one or two groups of {', '.join(die.text for die in dice)}, added or subtracted, and a constant. "
        f"A group has up to {MOST_UNMODIFIED} plain dice, or up to {MOST_MODIFIED} that reroll low faces once, "
        f"explode, or keep the highest or lowest. A near fit has at most {MOST_PARTS} groups and modifiers in all."
    )


def _search(target: Target, dice: list[Die], top: int, budget: Budget) -> tuple[list[Match], list[Match]]:
    """Simple formulas go first: what they reach is the bar for the others, and narrows the spreads worth trying."""
    classes: list[list[Term]] = [[NO_DICE], *([] for _ in range(MOST_PARTS + 1))]  # by their parts
    for die in dice:
        budget.tick()
        for term in terms_of(die):
            classes[term.parts].append(term)
    variances = sorted(term.variance for terms in classes for term in terms)
    narrowest, widest = variances[min(8 * top, len(variances) - 1)], 2 * variances[-1]
    closest: list[Match] = []
    singles: list[Match] = []

    def follow(totals: Floats, chances: Floats, again: bool = False) -> None:
        guide = Guide(totals, chances, narrowest, widest)
        shelves = [guide.shelf(terms, _WIDEST_RATIO) for terms in classes[: MOST_PARTS if again else None]]
        wanted = max(4 * top, round(_SHORTLIST / max(1, sqrt(guide.variance) / _WIDE)))
        for left, right in sorted(combinations_with_replacement(range(len(shelves)), 2), key=sum):
            if again and (not left or left + right > MOST_PARTS):
                continue
            bar = 0.0 if left + right > MOST_PARTS else closest[-1].distance if left and len(closest) == top else 1.0
            ratio = min(_WIDEST_RATIO, 1.03 + 10 * bar) if bar else 1.001
            pairs = guide.best_pairs(shelves[left], shelves[right], ratio, wanted if bar else _TWINS, budget)
            matches = target.matches([*filterfalse(_is_one_group, pairs)] or [(NO_DICE, NO_DICE)], bar, budget)
            closest[:] = _first_different([*closest, *matches], top)
            singles.extend(matches if right and not left else ())

    follow(target.totals, target.chances)
    if closest[0].distance > _FAR:
        # Squared gaps then rank formulas unlike the largest gap does. Far tails mislead them most.
        ends = target.totals[np.searchsorted(np.cumsum(target.chances), (0.15, 0.85))]
        if np.ptp(ends) ** 2 < np.cov(target.totals, aweights=target.chances, bias=True):
            follow(np.clip(target.totals, *ends), target.chances)
        table = _shape(closest[0])
        follow(np.arange(len(table), dtype=float), table, again=True)
    return closest, _easier(singles, closest)


def _easier(singles: list[Match], closest: list[Match]) -> list[Match]:
    """The closest single groups that take less effort than the first formula, where the effort buys much."""
    steps: list[Match] = []
    for effort, alike in groupby(sorted(singles, key=_effort), key=_effort):
        (best,) = _first_different(list(alike), 1)
        if effort < _effort(closest[0]) and (not steps or best.distance < _WORTH_EFFORT * steps[-1].distance):
            steps.append(best)
    listed = set(map(_source, closest))
    return [match for match in reversed(steps) if _source(match) not in listed]


def _effort(match: Match) -> int:
    return sum(term.dice + term.parts for term in match.pair)


def _is_one_group(pair: Pair) -> bool:
    a, b = pair
    most = MOST_MODIFIED if a.parts > 1 else MOST_UNMODIFIED
    return bool(a.kind) and (a.kind, a.sign) == (b.kind, b.sign) and a.dice + b.dice <= most


def _parts(match: Match) -> int:
    return sum(term.parts for term in match.pair)


def _rounded(distance: Fraction | float) -> float:
    # Offset, since chances often end in a 5 at the very place where rounding would tip either way.
    return round(float(distance) + 1.234e-11, _DIGITS)


def _simplicity(match: Match) -> tuple[int, bool, int, int, int, str]:
    source, (a, b) = _source(match), match.pair
    return _parts(match), match.constant != 0, a.dice + b.dice, -a.sign - b.sign, len(source), source


def _first_different(matches: list[Match], top: int) -> list[Match]:
    """In order. Of ties that roll the same, as 2d6 and d6 - d6 + 7 do, or are mirror images, only the simplest."""
    by_distance: dict[float, list[Match]] = {}
    for match in matches:
        by_distance.setdefault(_rounded(match.distance), []).append(match)
    first: list[Match] = []
    for distance in sorted(by_distance):
        seen: list[Floats] = []
        for match in sorted(by_distance[distance], key=_simplicity):
            shape = _shape(match)
            shape = shape[slice(*np.flatnonzero(shape > _VISIBLE)[[0, -1]] + (0, 1))]
            if not any(len(other) == len(shape) and abs(other - shape).max() < ROUNDING for other in seen):
                seen += [shape, shape[::-1]]
                first.append(match)
                if len(first) == top:
                    return first
    return first


def _shape(match: Match) -> Floats:
    return np.convolve(match.pair[0].chances, match.pair[1].chances)


def _source(match: Match) -> str:
    terms = sorted((term for term in match.pair if term.dice), key=lambda t: (-t.sign, -round(t.variance, 6), t.text))
    parts = [(term.sign, term.text) for term in terms]
    if match.constant or not parts:
        leads = match.constant > 0 and all(sign < 0 for sign, _ in parts)
        parts.insert(0 if leads else len(parts), (match.constant, str(abs(match.constant))))
    text = " ".join(f"{'-' if sign < 0 else '+'} {part}" for sign, part in parts)
    return text[2:] if text[0] == "+" else "-" + text[2:]


def _confirmed(match: Match, counts: _Counts | None, budget: Budget) -> Fit:
    """With the distance from exact counts, where both rolls have them."""
    budget.tick()
    source, (a, b) = _source(match), match.pair
    distance: Fraction | float = round(max(0.0, match.distance), _DIGITS)
    if counts and "!" not in source:
        distance = counts.distance(Session(None, budget.limits).evaluate(source))
    mean, stddev = a.mean + b.mean + match.constant, sqrt(max(0.0, a.variance + b.variance))
    return Fit(source, distance, round(mean, _FIGURE_DIGITS) + 0.0, round(stddev, _FIGURE_DIGITS))


class _Counts:
    """An exact target's running totals, so that a distance costs by the formula's outcomes alone."""

    def __init__(self, target: Distribution) -> None:
        self._outcomes = target.outcomes()
        self._running = [0, *accumulate(weight for _, weight in target.items())]

    def distance(self, formula: Distribution) -> Fraction:
        total, own_total, running, widest = formula.total, self._running[-1], 0, 0
        for outcome, weight in formula.items():
            for side, added in ((bisect_left, 0), (bisect_right, weight)):
                running += added
                widest = max(widest, abs(running * own_total - self._running[side(self._outcomes, outcome)] * total))
        return Fraction(widest, total * own_total)
