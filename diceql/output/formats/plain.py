"""The plain format: bare values and space-separated rows with every digit, for scripts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from diceql.base.figures import Missing
from diceql.output.content.grouping import full_labels
from diceql.output.content.intervals import figure_text, is_value, mean_and_deviation, sampled_value
from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled, Rolled
from diceql.output.content.summary import an_estimate, caveat, summarise, unknown_value
from diceql.output.numbers import decimal, fixed_percent, resolved
from diceql.output.options import Options
from diceql.output.spelling import ALL_DIGITS, fraction_text, in_ascii, shown
from diceql.values.outcomes import digits

_UNKNOWN = "-"


def results_text(results: Sequence[Labelled], options: Options) -> Iterator[str]:
    for result, name in zip(results, full_labels(results), strict=True):
        odds = Odds(result.distribution)
        label = f"{name}:" if len(results) > 1 else ""
        if is_value(result.distribution):
            unknown = unknown_value(result.distribution)
            value = _UNKNOWN if unknown else shown(odds.outcomes[0], odds.estimate, ALL_DIGITS)
            if result.distribution.sampled:
                value = in_ascii(sampled_value(result.distribution))
            yield f"{label} {value}\n".removeprefix(" ")
        else:
            if label:
                yield label + "\n"
            yield from _summary(odds, options) if options.view == "summary" else _rows(odds, options)
        if not result.distribution.exact:
            yield in_ascii(caveat(result.distribution)) + "\n"


def _rows(odds: Odds, options: Options) -> Iterator[str]:
    distribution, total = odds.distribution, odds.total
    as_fractions = options.fractions and distribution.exact
    for outcome, weight in zip(odds.outcomes, odds.weights(options.view), strict=True):
        ways = digits(weight) if isinstance(weight, int) else _UNKNOWN
        chance = fraction_text(Fraction(int(weight), int(total))) if as_fractions else fixed_percent(weight, total)
        chance = in_ascii(odds.percent(weight)) if odds.tallied else chance
        yield f"{shown(outcome, odds.estimate, ALL_DIGITS)} {ways} {chance}\n"
    if not (distribution.approximate or distribution.sampled):
        yield f"total {'weight' if distribution.cut else 'possible rolls'} = {digits(distribution.total)}\n"


def _summary(odds: Odds, options: Options) -> Iterator[str]:
    yield f"outcomes {len(odds.outcomes)}\n"
    for field in odds.distribution.fields:
        yield from (f"{field}.{line}" for line in _figures(Odds(odds.distribution.place(field)), options))
    if not odds.distribution.fields:
        yield from _figures(odds, options)


def _figures(odds: Odds, options: Options) -> Iterator[str]:
    summary = summarise(odds)
    whole_mean = isinstance(summary.mean, Fraction) and summary.mean.denominator == 1
    exact_mean = (options.fractions or whole_mean) and odds.distribution.exact
    intervals = mean_and_deviation(odds.distribution) if odds.tallied and odds.distribution.numeric else ()
    sampled = dict(zip(summary._fields, intervals, strict=False))
    for name, figure in summary._asdict().items():
        if figure is None or isinstance(figure, Missing):
            yield f"{name} {'none' if figure is Missing.NONE else _UNKNOWN}\n"
        elif name in sampled:
            yield f"{name} {in_ascii(figure_text(sampled[name]))}\n"
        elif name == "mean" and not exact_mean:
            yield f"{name} {resolved(figure, 0 if isinstance(summary.stddev, Missing) else summary.stddev or 0, 10)}\n"
        elif name == "stddev" or isinstance(figure, float):
            yield f"{name} {decimal(figure, 10)}\n"
        else:
            yield f"{name} {shown(figure, odds.estimate, ALL_DIGITS)}\n"


def rolls_text(rolls: Iterable[Rolled], options: Options) -> Iterator[str]:
    for roll in rolls:
        yield shown(roll.value, not roll.exact, ALL_DIGITS) + (
            "\n" if roll.exact else f"\nnot exact: {an_estimate(roll.causes)}\n"
        )
