"""A value as a trace or a label writes it."""

from __future__ import annotations

from fractions import Fraction

from diceql.base.estimate import Estimate
from diceql.output.numbers import decimal
from diceql.output.spelling import is_long, name_of, outcome_text
from diceql.values.outcomes import spell, spell_places
from diceql.values.plain import Value, to_python


def spelled(value: Value) -> str:
    """An estimate is a decimal, since a fraction would pass for an exact number."""
    if isinstance(value, tuple):
        return spell_places(value, spelled)
    return outcome_text(value.rounded(), estimate=True) if type(value) is Estimate else spell(to_python(value))


def in_label(value: Value) -> str:
    """With a long fraction to six digits."""
    if isinstance(value, tuple):
        return spell_places(value, in_label)
    return decimal(value, 6) if isinstance(value, Fraction) and is_long(value) else spelled(value)


def briefly(value: Value) -> str:
    """A record goes by its name, if it has one."""
    return name_of(value) or in_label(value)
