"""Outcomes and labels as a reader sees them."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from diceql.errors import display_width, printable
from diceql.output.numbers import decimal, shortened
from diceql.values.outcomes import Outcome, spell, spell_places
from diceql.values.record import fields_of

CELL_DIGITS = 24  # a number with more digits is shortened in a table's cell
ALL_DIGITS = math.inf
ESTIMATE_DIGITS = 10  # an estimate rests on chances that are right to 1e-12

_READS_AS_ANOTHER_KIND = r"|\s.*|.*\s|true|false|-?[0-9./]+|\(.*\)"
_ASCII = str.maketrans({"…": "...", "≈": "~", "≤": "<=", "≥": ">=", "·": "-", "±": "+/-"})


class Rounded(Fraction):
    """An estimate's digits, where no distribution is at hand to say that they are one: a value of a `for`."""

    __slots__ = ()

    def __str__(self) -> str:
        return decimal(self, ESTIMATE_DIGITS)


def is_long(number: Fraction) -> bool:
    """Whether a label is clearer with its decimal."""
    return number.denominator >= 10**6


def name_of(value: object) -> str:
    """The text in a record's place `name`, if any."""
    name = dict(zip(fields_of(value), value, strict=False)).get("name") if isinstance(value, tuple) else None
    return name if isinstance(name, str) else ""


def outcome_text(outcome: Outcome, estimate: bool = False, most: float = ALL_DIGITS) -> str:
    """An outcome with text unquoted, estimates as decimals, and numbers of over `most` digits shortened."""
    return outcome if isinstance(outcome, str) else _spelled(outcome, estimate, most)


def shown(outcome: Outcome, estimate: bool = False, most: float = CELL_DIGITS) -> str:
    """An outcome that is safe to print. Text is quoted only where it could be taken for something else."""
    if isinstance(outcome, str) and re.fullmatch(_READS_AS_ANOTHER_KIND, outcome):
        return printable(spell(outcome))
    return printable(outcome_text(outcome, estimate, most))


def _spelled(outcome: Outcome, estimate: bool, most: float) -> str:
    if isinstance(outcome, bool | str):
        return spell(outcome)
    if isinstance(outcome, tuple):
        return spell_places(outcome, lambda place: _spelled(place, estimate, most))
    return decimal(outcome, ESTIMATE_DIGITS) if estimate or type(outcome) is Rounded else fraction_text(outcome, most)


def fraction_text(number: int | Fraction, most: float = ALL_DIGITS) -> str:
    numerator = shortened(number.numerator, most)
    if number.denominator == 1:
        return numerator
    denominator = shortened(number.denominator, most)
    return f"{numerator} / {denominator}" if "…" in numerator + denominator else f"{numerator}/{denominator}"


def one_line(label: str) -> str:
    """A label, which may be several lines of source, as one printable line."""
    return printable(" ".join(label.split()))


def in_ascii(text: str) -> str:
    """The text with the signs that tables use replaced by their ASCII forms."""
    return text if text.isascii() else text.translate(_ASCII)


def clipped(text: str, width: int, ellipsis: str = "…") -> str:
    """Printable text cut to at most `width` terminal columns."""
    if display_width(text) <= width:
        return text
    room, kept = width - len(ellipsis), []
    for character in text:
        room -= display_width(character)
        if room < 0:
            break
        kept.append(character)
    return "".join(kept) + ellipsis[:width]
