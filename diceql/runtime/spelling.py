"""A value as a trace or a label writes it."""

from __future__ import annotations

from diceql.base.estimate import Estimate
from diceql.output.spelling import outcome_text
from diceql.values.outcomes import spell, spell_places
from diceql.values.plain import Value, to_python


def spelled(value: Value) -> str:
    """An estimate is a decimal, since a fraction would pass for an exact number."""
    if isinstance(value, tuple):
        return spell_places(value, spelled)
    return outcome_text(value.rounded(), estimate=True) if type(value) is Estimate else spell(to_python(value))
