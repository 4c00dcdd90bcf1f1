"""The JSON Lines format: one flat object for each outcome, as a data frame wants them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled, Rolled
from diceql.output.content.summary import unknown_value
from diceql.output.numbers import nearest_float
from diceql.output.options import Options
from diceql.output.spelling import outcome_text
from diceql.values.outcomes import Outcome
from diceql.values.record import fields_of

_WHOLE = 2**53  # many readers refuse a larger whole number, or round it silently
_encode = json.JSONEncoder(allow_nan=False).encode


def _value(outcome: Outcome) -> object:
    if isinstance(outcome, tuple):
        return list(map(_value, outcome))
    if isinstance(outcome, str) or (isinstance(outcome, int) and abs(outcome) <= _WHOLE):
        return outcome
    return nearest_float(outcome)


def _line(row: dict[str, object], outcome: Outcome, fields: Sequence[str]) -> str:
    for name, place in zip(fields, outcome if isinstance(outcome, tuple) else (), strict=False):
        row[f"outcome.{name}" if name in row else name] = _value(place)
    return _encode(row) + "\n"


def results_text(results: Sequence[Labelled], options: Options) -> Iterator[str]:
    simulated = any(result.distribution.sampled for result in results)
    for result in results:
        distribution = result.distribution
        odds, fields = Odds(distribution), distribution.fields
        unknown = unknown_value(distribution)
        ending: dict[str, object] = {"exact": distribution.exact, "error_bound": distribution.error_bound}
        ending |= {f"for {name}": _value(value) for name, value in result.bindings}
        views = zip(odds.outcomes, odds.weights(), odds.weights("at-least"), odds.weights("at-most"), strict=True)
        for outcome, *weights in views:
            row: dict[str, object] = {
                "label": result.label,
                "outcome": unknown or outcome_text(outcome, odds.estimate),
                "value": None if unknown else _value(outcome),
                **dict(zip(("probability", "at_least", "at_most"), map(odds.share, weights), strict=True)),
            }
            gained = odds.sampled_fields(weights) if simulated else {}
            yield _line(row | ending | gained, outcome, fields)


def rolls_text(rolls: Iterable[Rolled], options: Options) -> Iterator[str]:
    for roll in rolls:
        text = outcome_text(roll.value, not roll.exact)
        row = {"label": roll.label, "outcome": text, "value": _value(roll.value), "exact": roll.exact}
        yield _line(row | {"trace": roll.trace}, roll.value, fields_of(roll.value))
