"""A distribution in one line, for a toolbar."""

from __future__ import annotations

import math

from diceql.base.figures import Missing
from diceql.errors import display_width
from diceql.output.content.intervals import figure_text, is_value, sampled_value
from diceql.output.content.odds import Odds
from diceql.output.content.summary import mean_and_spread, range_text, unknown_value
from diceql.output.numbers import counted, decimal, resolved
from diceql.output.spelling import clipped, in_ascii, shown
from diceql.values.answer import Answer

_LEVELS, _ASCII_LEVELS = "▁▂▃▄▅▆▇█", "_.-=+*#"
_MOST_MARKS, _FEWEST_MARKS = 40, 4
_NAMED_OUTCOMES = 6


def preview(distribution: Answer, width: int = 80, unicode: bool = True) -> str:
    """The mean, the range and a sparkline; for text and truths, the first few chances."""
    odds = Odds(distribution)
    if distribution.sampled:  # said first, where a narrow window can't cut it off
        line = f"simulated, {counted(distribution.trials or 0, 'trial')}: {_figures(odds)}"
    else:
        line = _figures(odds) + ("" if distribution.exact else "  (not exact)")
    line = line if unicode else in_ascii(line)
    room = min(_MOST_MARKS, width - display_width(line) - 2)
    if distribution.numeric and len(distribution) > 1 and not odds.truths and room >= _FEWEST_MARKS:
        line += "  " + _sparkline(odds, room, _LEVELS if unicode else _ASCII_LEVELS)
    return clipped(line, max(width, 0), "…" if unicode else "...")


def _figures(odds: Odds) -> str:
    distribution = odds.distribution
    if not odds.outcomes:
        return "no outcomes"
    if is_value(distribution):
        if distribution.sampled:
            return sampled_value(distribution)
        value = distribution.value
        if rough := unknown_value(distribution):
            return rough
        if distribution.numeric and value.denominator != 1 and not odds.estimate:
            return f"= {shown(value)}  ({decimal(value, 6)})"
        return f"= {shown(value, odds.estimate)}"
    if distribution.numeric and not odds.truths:
        if odds.tallied:
            return f"mean {figure_text(distribution.moments().mean)}"
        figure = distribution.mean() if distribution.exact else mean_and_spread(distribution)[0]
        mean = figure.value if isinstance(figure, Missing) else resolved(figure, odds.numbers[-1] - odds.numbers[0])
        return f"mean {mean}  range {range_text(*odds.ends(), odds.estimate)}"
    if len(odds.outcomes) > _NAMED_OUTCOMES:
        return counted(len(odds.outcomes), "outcome")
    return "  ".join(
        f"{shown(outcome, odds.estimate)} {odds.percent(odds.weight(outcome))}" for outcome in odds.outcomes
    )


def _sparkline(odds: Odds, room: int, levels: str) -> str:
    first, last = odds.core(1e-4) if len(odds.outcomes) > room else (odds.numbers[0], odds.numbers[-1])
    chances = [chance for outcome, chance in odds.distribution.chances() if first <= outcome <= last]
    size = math.ceil(len(chances) / room)
    groups = (chances[start : start + size] for start in range(0, len(chances), size))
    heights = [sum(group) / len(group) for group in groups]
    peak = max(heights)
    return "".join(levels[round(height / peak * (len(levels) - 1))] for height in heights)
