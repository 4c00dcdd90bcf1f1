"""Which results make a heat map or a map of labels, and the colour of each cell."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TypeVar

from diceql.output.charts.model import PALETTE, HeatMap, Tile, colors, ramp
from diceql.output.content.grids import Grid, Side, grid_values, pair_grid, sweep_grid
from diceql.output.content.grouping import (
    Group,
    all_pairs,
    by_item,
    full_labels,
    is_chance,
    is_choice,
    item_title,
    single_values,
)
from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled
from diceql.output.numbers import percent, resolved
from diceql.output.options import Options
from diceql.output.spelling import CELL_DIGITS, shown
from diceql.output.tables.values import least_range, value_text
from diceql.values.outcomes import ascending, in_written_order

_MOST_MAPS = 4  # more results of two places share one chart, unless a grid was asked for
_MOST_CELLS = 150  # along one side
_KEY_STEPS, _MOST_LABELS = 5, 16

_Cell = TypeVar("_Cell")


def heat_maps(group: Group, view: str) -> list[HeatMap]:
    """None, where another kind of chart shows the group better."""
    asked, names = view == "grid", len(group[0].bindings)
    if names in (1, 2) and single_values(group):
        if all(is_choice(result) or not result.distribution.numeric for result in group):
            return list(map(_labels, by_item(group)))
        # Lines that are too many to have a colour each can't be told apart.
        asked = asked or len({result.bindings[1:] for result in group}) > len(PALETTE)
    if asked and (values := grid_values(group)):
        return [_values(item) if _numbers(item) else _labels(item) for item in by_item(values)]
    pairs = all_pairs(group) and not single_values(group)
    if pairs and (asked or (view == "exactly" and len(group) <= _MOST_MAPS)):
        return list(map(_pairs, group, full_labels(group)))
    return []


def _numbers(item: Group) -> bool:
    return all(result.distribution.numeric and not isinstance(result.distribution.value, bool) for result in item)


def _pairs(result: Labelled, title: str) -> HeatMap:
    odds = Odds(result.distribution)
    grid = pair_grid(odds, True, CELL_DIGITS)
    peak = max(grid.cells.values())
    tiles = {at: Tile(ramp(weight / peak), odds.percent(weight)) for at, weight in grid.cells.items()}
    return _mapped(title, grid, tiles, _key(lambda share: percent(float(share) * (peak / odds.total), 1)))


def _values(item: Group) -> HeatMap:
    grid, spread, chances = _thinned(sweep_grid(item, CELL_DIGITS)), least_range(item), all(map(is_chance, item))
    low, high = (pick(result.distribution.value for result in item) for pick in (min, max))
    tiles = {
        at: Tile(
            ramp(float((result.distribution.value - low) / (high - low or 1))), value_text(result, spread, Options())
        )
        for at, result in grid.cells.items()
    }

    def meaning(share: Fraction) -> str:
        value = low + share * (high - low)
        return percent(value.numerator, value.denominator) if chances else resolved(value, spread)

    return _mapped(item_title(item), grid, tiles, _key(meaning) if high > low else [])


def _labels(item: Group) -> HeatMap:
    if len(item[0].bindings) == 1:
        item = [result._replace(bindings=(("", " "), *result.bindings)) for result in item]
        grid = sweep_grid(item, CELL_DIGITS)._replace(down=Side("", [""]))
    else:
        grid = sweep_grid(item, CELL_DIGITS)
    grid = _thinned(grid)
    written = [text for result in item for text in result.distribution.text_order]
    labels = in_written_order(ascending({result.distribution.value for result in item}), written)
    key = {label: Tile(color, shown(label)) for label, color in zip(labels, colors(len(labels)), strict=True)}
    tiles = {at: key[result.distribution.value] for at, result in grid.cells.items()}
    return _mapped(item_title(item), grid, tiles, list(key.values())[:: math.ceil(len(key) / _MOST_LABELS)])


def _key(meaning: Callable[[Fraction], str]) -> list[Tile]:
    shares = [Fraction(step, _KEY_STEPS - 1) for step in reversed(range(_KEY_STEPS))]
    return [Tile(ramp(float(share)), meaning(share)) for share in shares]


def _mapped(title: str, grid: Grid[_Cell], tiles: Mapping[tuple[int, int], Tile], key: list[Tile]) -> HeatMap:
    return HeatMap(title, Grid(grid.down, grid.across, dict(tiles)), key, grid.remark)


def _thinned(grid: Grid[_Cell]) -> Grid[_Cell]:
    steps = down, across = [math.ceil(len(side.labels) / _MOST_CELLS) for side in (grid.down, grid.across)]
    sides = [
        side._replace(labels=side.labels[::step]) for side, step in zip((grid.down, grid.across), steps, strict=True)
    ]
    cells = {(y // down, x // across): cell for (y, x), cell in grid.cells.items() if not y % down and not x % across}
    remarks = (
        f"1 in {step} values of {side.name} is drawn" for side, step in zip(sides, steps, strict=True) if step > 1
    )
    return Grid(sides[0], sides[1], cells, "; ".join(remarks))
