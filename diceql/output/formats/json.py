"""The JSON format: one strict document, written as its rows are made."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence

from diceql.base.figures import Missing
from diceql.output.content.intervals import end_fields, moment_fields, sampling_fields
from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled, Rolled
from diceql.output.content.summary import caveat, mean_and_spread, unknown_value
from diceql.output.numbers import Number, nearest_float
from diceql.output.options import Options
from diceql.output.spelling import outcome_text
from diceql.values.answer import Answer
from diceql.values.outcomes import Outcome, digits
from diceql.values.record import fields_of

VERSION = 1

_encode = json.JSONEncoder(allow_nan=False).encode


def _value(outcome: Outcome | float) -> object:
    """The nearest JSON value."""
    if isinstance(outcome, bool | str):
        return outcome
    if isinstance(outcome, tuple):
        return list(map(_value, outcome))
    nearest = nearest_float(outcome)
    return outcome if isinstance(outcome, int) and nearest is not None else nearest


def results_text(results: Sequence[Labelled], options: Options) -> Iterator[str]:
    opening = f'{{"version": {VERSION}, "results": ['
    for result in results:
        odds = Odds(result.distribution)
        yield f'{opening}\n  {_encode(_heading(result))[:-1]}, "outcomes": ['
        yield from _outcomes(odds)
        yield "]}"
        opening = ","
    yield "]}\n" if results else opening + "]}\n"


def _heading(result: Labelled) -> dict[str, object]:
    distribution = result.distribution
    heading: dict[str, object] = {
        "label": result.label,
        "exact": distribution.exact,
        "error_bound": distribution.error_bound,
        "total": None if distribution.approximate else digits(distribution.total),
        **_figures(distribution),
        "notes": distribution.notes,
    }
    if not distribution.exact:
        heading["caveat"] = caveat(distribution)
    if distribution.sampled:
        heading |= sampling_fields(distribution)
    if estimates := distribution.estimates():
        heading["bounds"] = [[_outward(each.low, -math.inf), _outward(each.high, math.inf)] for each in estimates]
    if fields := distribution.fields:
        heading["fields"] = {name: _figures(distribution.place(name)) for name in fields}
    if result.bindings:
        heading["bindings"] = {name: _value(value) for name, value in result.bindings}
    return heading


def _figures(distribution: Answer) -> dict[str, object]:
    figures = mean_and_spread(distribution) if distribution.numeric else (Missing.NONE, Missing.NONE)
    mean, stddev = (None if isinstance(figure, Missing) else nearest_float(figure) for figure in figures)
    return {"mean": mean, "stddev": stddev, **(moment_fields(distribution) if distribution.sampled else {})}


def _outward(bound: Number, direction: float) -> float | None:
    nearest = nearest_float(bound)
    return None if nearest is None else nearest_float(math.nextafter(nearest, direction))


def _fields(outcome: Outcome, names: Sequence[str]) -> dict[str, object]:
    return (
        {"fields": dict(zip(names, map(_value, outcome), strict=True))} if names and isinstance(outcome, tuple) else {}
    )


def _outcomes(odds: Odds) -> Iterator[str]:
    separator, fields = "", odds.distribution.fields
    unknown = unknown_value(odds.distribution)
    for outcome, weight in zip(odds.outcomes, odds.weights(), strict=True):
        value, text = (
            _encode(None if unknown else _value(outcome)),
            _encode(unknown or outcome_text(outcome, odds.estimate)),
        )
        count = f'"{digits(weight)}"' if isinstance(weight, int) else "null"
        more = _fields(outcome, fields) | (end_fields("probability", odds.interval(weight)) if odds.tallied else {})
        chance = f"{odds.share(weight)}, {_encode(more)[1:-1]}" if more else odds.share(weight)
        yield f'{separator}\n    {{"value": {value}, "text": {text}, "weight": {count}, "probability": {chance}}}'
        separator = ","


def rolls_text(rolls: Iterable[Rolled], options: Options) -> Iterator[str]:
    yield f'{{"version": {VERSION}, "rolls": ['
    for place, roll in enumerate(rolls):
        entry = {
            "label": roll.label,
            "value": _value(roll.value),
            "text": outcome_text(roll.value, not roll.exact),
            "exact": roll.exact,
            "trace": roll.trace,
            "notes": roll.notes,
            "dice": [{name: _value(value) for name, value in die._asdict().items()} for die in roll.dice],
            **_fields(roll.value, fields_of(roll.value)),
        }
        yield f"{',' if place else ''}\n  {_encode(entry)}"
    yield "]}\n"
