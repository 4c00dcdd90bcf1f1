"""The table format: aligned columns with bars, fitted to a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from diceql.errors import display_width, printable
from diceql.output.content.subjects import Labelled, Rolled
from diceql.output.content.summary import an_estimate
from diceql.output.options import Options
from diceql.output.spelling import clipped, in_ascii
from diceql.output.tables.report import sections_of
from diceql.output.tables.sections import Column, Section

_GAP = "  "
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SHORTEST_BAR, _LONGEST_BAR = 6, 50
_SHORTEST_LABEL, _NARROWEST_CELL = 12, 2
_BOLD, _DIM = "1", "2"
_BAR_COLORS = ("36", "33", "35", "34")  # no red beside green


def results_text(results: Sequence[Labelled], options: Options) -> Iterator[str]:
    return sections_text(sections_of(results, options), options)


def sections_text(sections: Iterable[Section], options: Options) -> Iterator[str]:
    for place, section in enumerate(sections):
        if place:
            yield "\n"
        for line in _lines(section, options):
            yield line.rstrip() + "\n"


def rolls_text(rolls: Iterable[Rolled], options: Options) -> Iterator[str]:
    for roll in rolls:
        trace = "\n".join(map(printable, roll.trace.split("\n"))) + (
            "" if roll.exact else f" (not exact: {an_estimate(roll.causes)})"
        )
        yield (trace if options.unicode else in_ascii(trace)) + "\n"


def _styled(text: str, style: str, options: Options) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if options.color and text.strip() else text


def _clipped(text: str, width: int, options: Options) -> str:
    return clipped(text, width, "…" if options.unicode else "...")


def _lines(section: Section, options: Options) -> Iterator[str]:
    signs = str if options.unicode else in_ascii
    if section.title:
        yield _styled(_clipped(signs(section.title), options.width, options), _BOLD, options)
    yield from _wrapped(map(signs, section.facts), "   ", options.width)
    if section.columns:
        if section.facts:
            yield ""
        columns = [c._replace(header=signs(c.header), cells=list(map(signs, c.cells))) for c in section.columns]
        yield from _table(list(map(_on_points, columns)), section.row_headers, options)
    for remark in section.remarks:
        for line in _wrapped(signs(remark).split(), " ", options.width):
            yield _styled(line, _DIM, options)


def _wrapped(phrases: Iterable[str], separator: str, width: int) -> Iterator[str]:
    line = ""
    for phrase in phrases:
        if display_width(phrase) > width:
            *whole, phrase = _broken(phrase, width) or [""]
            yield from filter(None, (line, *whole))
            line = ""
        if line and display_width(line + separator + phrase) > width:
            yield line
            line = ""
        line = line + separator + phrase if line else phrase
    if line:
        yield line


def _broken(text: str, width: int) -> list[str]:
    """Lines that break at spaces if they can, then before the sign in a fraction or a range, and then anywhere."""
    if " " in text:
        return list(_wrapped(text.split(), " ", width))
    if len(parts := re.split(r"(?<=\d)(?=/|\.\.)", text)) > 1:
        return list(_wrapped(parts, "", width))
    return list(_wrapped(text, "", width)) if len(text) > 1 else [text]


def _on_points(column: Column) -> Column:
    """Pad cells on the right so that aligning them right lines up their decimal points."""
    if column.align != "point":
        return column
    tails = [len(cell.lstrip("<>-").lstrip("0123456789")) for cell in column.cells]
    longest = max(tails)
    if not any("." in cell for cell in column.cells) or longest > _SHORTEST_LABEL:
        return column
    # A lone sign stands in the middle of the figures around it.
    tails = [min(longest, 3) if cell in ("·", "-") else tail for cell, tail in zip(column.cells, tails, strict=True)]
    return column._replace(
        cells=[cell + " " * (longest - tail) for cell, tail in zip(column.cells, tails, strict=True)]
    )


def _table(columns: list[Column], row_headers: int, options: Options) -> Iterator[str]:
    """Columns that don't fit go on in another table below, with the row headers repeated."""
    widths = _widths(columns, row_headers, options)
    leading = list(range(row_headers))
    panels = [leading.copy()]
    for place in range(row_headers, len(columns)):
        if len(panels[-1]) > row_headers and _span([widths[each] for each in (*panels[-1], place)]) > options.width:
            panels.append(leading.copy())
        panels[-1].append(place)
    for number, panel in enumerate(panels):
        if number:
            yield ""
        yield from _panel(*_squeezed([columns[p] for p in panel], [widths[p] for p in panel], options), options)


def _squeezed(columns: list[Column], widths: list[int], options: Options) -> tuple[list[Column], list[int]]:
    """Where even one column of figures is too wide, the widest cells go on in the lines below."""
    if _span(widths) <= options.width:
        return columns, widths
    most = options.width
    while most > _NARROWEST_CELL and _span([min(width, most) for width in widths]) > options.width:
        most -= 1
    filled: list[list[str]] = [[] for _ in columns]
    for row in zip(*(column.cells for column in columns), strict=True):
        cells = [
            list(_wrapped([_clipped(cell, width, options)], "", most)) for cell, width in zip(row, widths, strict=True)
        ]
        height = max(1, *map(len, cells))
        for lines, cell in zip(filled, cells, strict=True):
            lines += cell + [""] * (height - len(cell))
    squeezed = [column._replace(cells=lines, bars=()) for column, lines in zip(columns, filled, strict=True)]
    return squeezed, [min(width, most) for width in widths]


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _widths(columns: list[Column], row_headers: int, options: Options) -> list[int]:
    """Labels and headers give up width where there is too little; figures never do."""
    cell_widths = [max(map(display_width, column.cells)) for column in columns]
    widths = [max(width, display_width(column.header)) for column, width in zip(columns, cell_widths, strict=True)]
    label = row_headers - 1
    if columns[label].align == "left":
        spare = options.width - _span(widths) + widths[label]
        beside_one = options.width - _span([*widths[:label], 0, max(cell_widths[row_headers:])])
        widths[label] = min(widths[label], max(spare, min(beside_one, 2 * _SHORTEST_LABEL), _SHORTEST_LABEL // 2))
    room = options.width - _span([*widths[:row_headers], 0])
    for place in range(row_headers, len(columns)):
        widths[place] = max(cell_widths[place], min(widths[place], room))
    return widths


def _panel(columns: list[Column], widths: list[int], options: Options) -> Iterator[str]:
    barred = [place for place, column in enumerate(columns) if column.bars]
    length, peak = 0, 0.0
    if barred:
        # A header may run on over its column's bars.
        narrow = widths.copy()
        for place in barred:
            narrow[place] = max(min(widths[place], len("chance")), *map(display_width, columns[place].cells))
        length = min(_LONGEST_BAR, (options.width - 1 - _span(narrow)) // len(barred) - 1)
        peak = max(max(columns[place].bars) for place in barred)
        if peak and length >= _SHORTEST_BAR and all(widths[p] <= narrow[p] + 1 + length for p in barred):
            widths = narrow
        else:
            barred = []

    def aligned(text: str, place: int, width: int) -> str:
        text = _clipped(text, width, options)
        padding = " " * (width - display_width(text))
        return text + padding if columns[place].align == "left" else padding + text

    if any(column.header for column in columns):
        headers = [
            _padded(c.header, w + 1 + length) if p in barred else aligned(c.header, p, w)
            for p, (c, w) in enumerate(zip(columns, widths, strict=True))
        ]
        yield _styled(_GAP.join(headers).rstrip(), _BOLD, options)
    for row in range(len(columns[0].cells)):
        cells = [aligned(column.cells[row], place, widths[place]) for place, column in enumerate(columns)]
        for number, place in enumerate(barred):
            bar = _bar(columns[place].bars[row] / peak * length, options)
            cells[place] += (
                f" {_styled(bar, _BAR_COLORS[number % len(_BAR_COLORS)], options)}{' ' * (length - len(bar))}"
            )
        yield _GAP.join(cells)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))


def _bar(length: float, options: Options) -> str:
    if not options.unicode:
        return "#" * round(length)
    whole, eighths = divmod(round(8 * length), 8)
    return "█" * whole + _EIGHTHS[eighths].strip()
