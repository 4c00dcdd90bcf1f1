"""A CSV or TSV file as spreadsheets save it, split into named columns of cells."""

from __future__ import annotations

import csv
import re
from collections import Counter
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import NamedTuple

from diceql.base.text import composed
from diceql.errors import LimitError, ParseError, Source, Span, brief

_MOST_CELLS = 500_000
_MOST_COLUMNS = 1000
_TOP = 50  # the rows that show the separator and the headings


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    span: Span
    cells: list[str]


class Sheet(NamedTuple):
    separator: str
    names: dict[str, int]  # each column's place in a row
    rows: list[Row]


def read_sheet(source: Source, only_the_top: bool = False) -> Sheet:
    text = source.text
    separator = text[4] if re.match(r"sep=[,;|\t]\n", text) else max("\t;,|", key=lambda each: _fit(text, each))
    _require_size(source, text.count(separator) + text.count("\n"), _MOST_CELLS, "cells")
    rows = _rows(source, separator, _TOP if only_the_top else None)
    if not rows:
        raise ParseError(f"{_title(source)} is empty", hint="a sheet starts with a row of headings")
    filled = [sum(map(bool, row.cells)) for row in rows[:_TOP]]
    full = min(sorted(filled)[-2:]) if len(filled) > 3 else max(filled)  # one row may be split by a stray separator
    top = next(place for place, count in enumerate(filled) if 2 * count > full)  # a title fills fewer cells
    headings, width = rows[top], len(rows[top].cells)
    rows = [row for row in rows[top + 1 :] if row.cells != headings.cells]
    _require_size(source, width, _MOST_COLUMNS, "columns")
    _require_size(source, width * len(rows), _MOST_CELLS, "cells")
    for row in rows:
        if any(row.cells[width:]):
            message = f"row {row.number} of {_title(source)} has more cells than there are headings"
            raise ParseError(message, row.span, f'add a heading, or put quotes around a cell that holds "{separator}"')
        row.cells.extend([""] * (width - len(row.cells)))
    return Sheet(separator, _names(headings, rows), rows)


def _title(source: Source) -> str:
    return brief(source.name, 80)


def _require_size(source: Source, size: int, most: int, what: str) -> None:
    if size > most:
        raise LimitError(f"{_title(source)} has more than {most:,} {what}, the most that a sheet may have")


def _fit(text: str, separator: str) -> int:
    """How many of the first rows it splits alike. `csv.Sniffer` is misled by a title and by decimal commas."""
    widths = Counter[int]()
    with suppress(csv.Error):
        lines = StringIO(text[:100_000])
        widths.update(map(len, islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _TOP)))
    return max((count for width, count in widths.items() if width > 1), default=separator == ",")


def _rows(source: Source, separator: str, most: int | None) -> list[Row]:
    lines, rows, start = StringIO(source.text), [], 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, written in enumerate(islice(reader, most), 1):
            cells = [" ".join(cell.split()) for cell in written]
            if any(cells) and not (number == 1 and cells[0].startswith("sep=")):
                rows.append(Row(number, Span(source, start, lines.tell()), cells))
            start = lines.tell()
    except csv.Error as error:
        hint = "a cell that starts with a quote must end with one, and any quote inside it is doubled"
        where = Span(source, start, lines.tell())
        raise ParseError(f"this row of {_title(source)} can't be split into cells: {error}", where, hint) from None
    return rows


def _names(headings: Row, rows: list[Row]) -> dict[str, int]:
    names: dict[str, int] = {}
    for place, heading in enumerate(headings.cells):
        if not heading and not any(row.cells[place] for row in rows):
            continue
        letters = (each if f"a{each}".isidentifier() else " " for each in composed(heading[:200].lower()))
        name = "_".join("".join(letters).split()) or f"column_{place + 1}"
        if not name.isidentifier():
            hint = "a sheet starts with a row of headings, and each starts with a letter"
            raise ParseError(f'the heading "{brief(heading)}" can\'t be a name', headings.span, hint)
        if names.setdefault(name, place) != place:
            raise ParseError(f'two columns are both called "{brief(name)}"', headings.span, "rename one of them")
    return names
