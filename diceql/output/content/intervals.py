"""The 95% intervals of a simulation: in words for a reader, and as fields for a data file."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from diceql.base.estimate import Estimate, Exact, bounds
from diceql.base.figures import Figure, Missing
from diceql.kernels.moments import root
from diceql.output.numbers import Number, counted, decimal, nearest_float
from diceql.output.spelling import shown
from diceql.values.answer import Answer, sampling_of
from diceql.values.outcomes import spell_places
from diceql.values.simulated import NEVER_SEEN, decimals

SIMULATION = "a simulation of"
_MOST_PLACES = 12
_LEAN = Fraction(5, 4)  # an interval with one side this many times the other is given by its ends


def tallied(answer: Answer) -> int:
    """How many trials its chances are shares of, if they are."""
    sampling = sampling_of(answer)
    return sampling.kept if sampling and sampling.is_tally else 0


def is_value(answer: Answer) -> bool:
    """That every trial gave one outcome does not make it certain."""
    return len(answer) == 1 and not tallied(answer)


def simulation_text(answers: Iterable[Answer]) -> str:
    """Empty if none of them is one."""
    records = [record for record in map(sampling_of, answers) if record]
    if not records:
        return ""
    trials, kept = sorted({each.trials for each in records}), sorted({each.kept for each in records})
    played = f"{trials[0]:,} to " * (len(trials) > 1) + counted(trials[-1], "trial")
    met = f" ({f'{kept[0]:,} to ' * (len(kept) > 1)}{kept[-1]:,} kept)" * (kept != trials)
    return f"{SIMULATION} {played}{met}, with 95% intervals"


def interval_text(middle: Number, low: Number, high: Number, chance: bool = False) -> str:
    """To the second digit of the error. Only an event that never came up, or always did, has a chance reach an end."""
    if chance and (low == 0) != (high == 1):
        trials = round(NEVER_SEEN / (high - low))
        return f"{f'over {trials - NEVER_SEEN:,}' if low else f'under {NEVER_SEEN}'} in {trials:,}"
    centre, least, most = (Fraction(each) * (100 if chance else 1) for each in (middle, low, high))
    near, far = sorted((centre - least, most - centre))
    places = decimals(far or 1)

    def spelled(number: Fraction) -> str:
        units = round(number * Fraction(10) ** places)
        fixed = abs(places) <= _MOST_PLACES and abs(units) < 10**24
        text = f"{Decimal(units).scaleb(-places):f}" if fixed else decimal(units / Fraction(10) ** places, 24)
        return text + "%" * chance

    if far > _LEAN * near:
        return f"{spelled(centre)} ({spelled(least)} to {spelled(most)})"
    return f"{spelled(centre)} ± {spelled(far)}"


def figure_text(figure: Figure, chance: bool = False) -> str:
    if isinstance(figure, Estimate):
        return interval_text(figure.number, figure.low, figure.high, chance)
    return str(figure.value) if isinstance(figure, Missing) else decimal(figure)


def sampled_value(answer: Answer, chance: bool = False) -> str:
    """A single value, with the interval of each number in it that has one."""
    value, estimates = answer.value, answer.estimates()
    if isinstance(value, tuple) and estimates:
        places = map(answer.place, range(len(value)))
        return spell_places(value, lambda _: sampled_value(next(places)))
    if not estimates:
        return shown(value)
    low, high = bounds(estimates[0])
    # A chance that was asked for inside a function has no `P` to be known by.
    unseen = (low == 0 or high == 1) and high - low < 1 and math.isclose((high - low) * (answer.kept or 0), NEVER_SEEN)
    return figure_text(estimates[0], chance or unseen)


def value_ends(answer: Answer) -> tuple[Exact, Exact] | None:
    """Of a single number that a simulation gave with an interval."""
    estimates = answer.estimates() if answer.sampled and answer.numeric and is_value(answer) else []
    return bounds(estimates[0]) if estimates else None


def mean_and_deviation(answer: Answer) -> tuple[Figure, Figure]:
    mean, variance = answer.moments()
    return mean, variance if isinstance(variance, Missing) else root(variance)


def sampling_fields(answer: Answer) -> dict[str, object]:
    return {"sampled": answer.sampled, "trials": answer.trials, "kept": answer.kept}


def end_fields(name: str, ends: tuple[Number, Number] | None) -> dict[str, object]:
    low, high = map(nearest_float, ends) if ends else (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def moment_fields(answer: Answer) -> dict[str, object]:
    figures = mean_and_deviation(answer) if answer.sampled and answer.numeric else (None, None)
    mean, stddev = (bounds(each) if isinstance(each, Estimate) else None for each in figures)
    return end_fields("mean", mean) | end_fields("stddev", stddev)
