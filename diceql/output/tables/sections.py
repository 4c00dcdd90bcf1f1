"""A report's parts as printable text, before they are laid out for a terminal, Markdown or a web page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Column(NamedTuple):
    header: str
    cells: list[str]
    align: Literal["left", "right", "point"] = "right"  # "point" lines up decimal points
    bars: Sequence[float] = ()  # a length for each cell, on a scale that the section's columns share
    counts: Sequence[int] = ()  # the weight of each cell, out of the total
    total: int = 0


class Section(NamedTuple):
    title: str = ""
    facts: Sequence[str] = ()  # short phrases that stand on one line
    columns: Sequence[Column] = ()
    remarks: Sequence[str] = ()
    row_headers: int = 1  # the leading columns that say what a row is
