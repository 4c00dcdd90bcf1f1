"""Results as the charts and tables that the page draws. Every figure in a table is already text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from math import inf

from diceql import Result
from diceql.api.presenting import (
    Chart,
    Column,
    Group,
    HeatMap,
    Options,
    Section,
    Tornado,
    all_exact,
    charts_of,
    counted,
    groups_of,
    makes_a_grid,
    sections_of,
    shown,
    single_values,
)

_LONG_FRACTION = re.compile(r"^-?\d+/\d{10,} ≈ ")  # with its sign, which alone would mark an estimate
_LONG_COUNT = 10**12  # from here a table has the first digits of counts, in place of fractions
_MOST_BLOCKS = 40
_MOST_NUMBERS = 21  # in a tornado chart
_MOST_POINTS = 40_000  # in all the charts of an answer
_MOST_COLUMNS = 51
_QUICK_CELLS = 2000
_MOST_CELLS = 120_000  # past either of these, the tables' rows are folded
_MOST_FRACTION_BITS = 30_000_000


def report(results: Sequence[Result], view: str, fractions: bool, hurry: bool) -> dict[str, object]:
    """In a `hurry`, long tables are folded, so that the charts needn't wait for them."""
    groups, whole = groups_of(results), _fits_a_page(results, fractions)
    hurried = hurry and whole and sum(len(result.distribution) - 1 for result in results) > _QUICK_CELLS
    options = Options("markdown", view, fractions, all_rows=whole and not hurried, flags=False, counts=fractions)
    slices = max(50, _MOST_POINTS // (2 * len(results) or 1))
    return {
        "blocks": [_block(group, options, slices) for group in groups[:_MOST_BLOCKS]],
        "omitted": sum(map(len, groups[_MOST_BLOCKS:])),
        "hurried": hurried,
        "gridded": any(map(makes_a_grid, groups)),
    }


def charts(results: Group, view: str, slices: int = 1000) -> list[dict[str, object]]:
    return [_map(each) if isinstance(each, HeatMap) else _chart(each) for each in charts_of(results, view, slices)]


def with_tornado(results: Group, chart: Tornado) -> dict[str, object]:
    options = Options("markdown", all_rows=True, flags=False)
    left_out = len(chart.names) - _MOST_NUMBERS
    caption = "; ".join(filter(None, [chart.caption, f"the table has {left_out} more" * (left_out > 0)]))
    chart = chart._replace(names=chart.names[:_MOST_NUMBERS], ends=chart.ends[:_MOST_NUMBERS], caption=caption)
    return _marks(results) | {
        "charts": [chart._asdict() | {"style": "tornado", "y_label": "number"}],
        "summary": [],
        "tables": [table(_without_long_fractions(each)) for each in sections_of(results, options)],
    }


def _marks(group: Group) -> dict[str, object]:
    return {"exact": all_exact(group), "sampled": any(result.distribution.sampled for result in group)}


def _chart(chart: Chart) -> dict[str, object]:
    return chart._asdict() | {"series": [series._asdict() for series in chart.series]}


def _map(chart: HeatMap) -> dict[str, object]:
    grid = chart.grid
    return {
        "style": "map",
        "title": chart.title,
        "caption": chart.caption,
        "x_label": grid.across.name,
        "y_label": grid.down.name,
        "columns": grid.across.labels,
        "rows": grid.down.labels,
        "cells": [
            {"x": x, "y": y, "colour": tile.color, "ink": tile.ink(), "text": tile.text}
            for (y, x), tile in sorted(grid.cells.items())
        ],
        "key": [{"colour": tile.color, "name": tile.text} for tile in chart.key],
    }


def _block(group: Group, options: Options, slices: int) -> dict[str, object]:
    values = single_values(group)
    marks = _marks(group)
    drawn = any(len(each.distribution) for each in group) and (not values or group[0].bindings or marks["sampled"])
    long = any(each.distribution.exact and each.distribution.total > _LONG_COUNT for each in group)
    tables = list(sections_of(group, options._replace(fractions=False) if long and options.view != "grid" else options))
    summary: list[Section] = []
    if drawn and not values:
        # The summary goes under the chart, which has the title and the caveats, so the tables leave it out.
        summary = list(sections_of(group, options._replace(view="summary")))
        plainly = options._replace(view="summary", fractions=False)
        repeated = [section.columns for section in (*summary, *(sections_of(group, plainly) if long else ()))]
        tables = [each._replace(facts=()) for each in tables if each.columns and each.columns not in repeated]
    if values and not options.fractions:
        tables = list(map(_without_long_fractions, tables))
    drawings = charts(group, options.view, slices) if drawn else []
    captions = {each["caption"] for each in drawings}
    tables = [each for each in tables if each.columns or each.remarks or not captions.issuperset(each.facts)]
    said = str(drawings[0]["title"]) if len(drawings) == 1 else ""
    return marks | {
        "charts": drawings,
        "summary": [table(each._replace(remarks=()), said) for each in summary],
        "tables": [table(each, said, options.view) for each in tables],
    }


def _without_long_fractions(section: Section) -> Section:
    columns = list(section.columns)
    for place, column in enumerate(columns[section.row_headers :], section.row_headers):
        columns[place] = column._replace(cells=[_LONG_FRACTION.sub("", cell) for cell in column.cells])
    return section._replace(columns=columns)


def table(section: Section, said: str = "", view: str = "exactly") -> dict[str, object]:
    """A title that has been `said` is left out."""
    left_out = len(section.columns) - _MOST_COLUMNS
    return section._asdict() | {
        "title": "" if said == section.title else section.title,
        "columns": [each for column in section.columns[:_MOST_COLUMNS] for each in _columns(column)],
        "remarks": [*section.remarks, *[f"the downloads have {counted(left_out, 'more column')}"] * (left_out > 0)],
        "middle": _middle(next((column.bars for column in section.columns if column.bars), [0]), view),
    }


def _columns(column: Column) -> Iterator[dict[str, object]]:
    counts = [shown(count, most=inf) for count in column.counts]
    yield column._asdict() | {"counts": counts, "total": shown(column.total, most=inf) if counts else ""}
    if column.total > _LONG_COUNT:
        cells = [
            f"{int(each):,}" if len(each) <= 12 else f"{each[0]}.{each[1:6]}… × 10^{len(each) - 1}" for each in counts
        ]
        yield Column("count", cells)._asdict() | {"total": ""}


def _middle(chances: Sequence[float], view: str) -> int:
    if view in ("at-least", "at-most"):
        return min(range(len(chances)), key=lambda row: abs(chances[row] - 1 / 2))
    return max(range(len(chances)), key=chances.__getitem__)


def _fits_a_page(results: Sequence[Result], fractions: bool) -> bool:
    distributions = [result.distribution for result in results]
    bits = sum(len(each) * each.total.bit_length() for each in distributions if fractions and each.exact)
    return sum(map(len, distributions)) <= _MOST_CELLS and bits <= _MOST_FRACTION_BITS
