"""Results as the charts and tables that the page draws. Every figure in a table is already text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from diceql import Result
from diceql.api.presenting import (
    Chart,
    Group,
    HeatMap,
    Options,
    Section,
    all_exact,
    charts_of,
    counted,
    groups_of,
    makes_a_grid,
    sections_of,
    single_values,
)

_LONG_FRACTION = re.compile(r"^-?\d+/\d{10,} ≈ ")  # with its sign, which alone would mark an estimate
_MOST_BLOCKS = 40
_MOST_POINTS = 40_000  # in all the charts of an answer
_MOST_COLUMNS = 51
_QUICK_CELLS = 2000
_MOST_CELLS = 120_000  # past either of these, the tables' rows are folded
_MOST_FRACTION_BITS = 30_000_000


def report(results: Sequence[Result], view: str, fractions: bool, hurry: bool) -> dict[str, object]:
    """In a `hurry`, long tables are folded, so that the charts needn't wait for them."""
    groups, whole = groups_of(results), _fits_a_page(results, fractions)
    hurried = hurry and whole and sum(len(result.distribution) - 1 for result in results) > _QUICK_CELLS
    options = Options("markdown", view, fractions, all_rows=whole and not hurried, flags=False)
    slices = max(50, _MOST_POINTS // (2 * len(results) or 1))
    return {
        "blocks": [_block(group, options, slices) for group in groups[:_MOST_BLOCKS]],
        "omitted": sum(map(len, groups[_MOST_BLOCKS:])),
        "hurried": hurried,
        "gridded": any(map(makes_a_grid, groups)),
    }


def charts(results: Group, view: str, slices: int = 1000) -> list[dict[str, object]]:
    return [_map(each) if isinstance(each, HeatMap) else _chart(each) for each in charts_of(results, view, slices)]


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
    drawn = any(len(result.distribution) for result in group) and not (values and not group[0].bindings)
    tables = list(sections_of(group, options))
    summary: list[Section] = []
    if drawn and not values:
        # The summary goes under the chart, which has the title and the caveats, so the tables leave it out.
        summary = list(sections_of(group, options._replace(view="summary")))
        repeated = [section.columns for section in summary]
        tables = [each._replace(facts=()) for each in tables if each.columns and each.columns not in repeated]
    if values and not options.fractions:
        tables = list(map(_without_long_fractions, tables))
    drawings = charts(group, options.view, slices) if drawn else []
    return {
        "exact": all_exact(group),
        "sampled": any(result.distribution.sampled for result in group),
        "charts": drawings,
        "summary": [_table(each._replace(remarks=()), drawings) for each in summary],
        "tables": [_table(each, drawings) for each in tables],
    }


def _without_long_fractions(section: Section) -> Section:
    columns = list(section.columns)
    for place, column in enumerate(columns[section.row_headers :], section.row_headers):
        columns[place] = column._replace(cells=[_LONG_FRACTION.sub("", cell) for cell in column.cells])
    return section._replace(columns=columns)


def _table(section: Section, drawings: list[dict[str, object]]) -> dict[str, object]:
    said = len(drawings) == 1 and drawings[0]["title"] == section.title
    left_out = len(section.columns) - _MOST_COLUMNS
    return section._asdict() | {
        "title": "" if said else section.title,
        "columns": [column._asdict() for column in section.columns[:_MOST_COLUMNS]],
        "remarks": [*section.remarks, *[f"the downloads have {counted(left_out, 'more column')}"] * (left_out > 0)],
    }


def _fits_a_page(results: Sequence[Result], fractions: bool) -> bool:
    distributions = [result.distribution for result in results]
    bits = sum(len(each) * each.total.bit_length() for each in distributions if fractions and each.exact)
    return sum(map(len, distributions)) <= _MOST_CELLS and bits <= _MOST_FRACTION_BITS
