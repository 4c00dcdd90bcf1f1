"""The one form in which texts and names are held."""

from __future__ import annotations

import unicodedata

from diceql.limits import Budget

_SHORT = 2000


def composed(text: str, budget: Budget | None = None) -> str:
    """Unicode spells "é" as one character or as two, and keyboards differ in which they give."""
    if budget and len(text) > _SHORT and not unicodedata.is_normalized("NFC", text):
        # A run of accents is sorted in quadratic time, by a call that can't be interrupted.
        budget.require("a text this long", seconds=len(text) ** 2 * 2e-9, hint="use a shorter one")
    return unicodedata.normalize("NFC", text)
