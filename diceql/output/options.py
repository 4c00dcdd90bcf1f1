"""What the reader chose to see, and what the destination can show."""

from __future__ import annotations

from typing import NamedTuple

FORMATS = ("table", "plain", "csv", "json", "markdown")
VIEWS = ("exactly", "at-least", "at-most", "summary")


class Options(NamedTuple):
    format: str = "table"
    view: str = "exactly"
    fractions: bool = False
    all_rows: bool = False
    width: int = 80
    color: bool = False
    unicode: bool = True
