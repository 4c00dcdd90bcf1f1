"""What a chart shows, whichever library draws it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from diceql.output.content.grids import Grid
from diceql.output.spelling import clipped

Point = tuple[float, float]
Interval = tuple[float, float, float]  # an x, with the least and the greatest y

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b6b6b")
_RAMP = ((68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (222, 205, 30))  # along viridis, dark to light
_MOST_LEGEND_ENTRIES = 16
MOST_MARKERS, MOST_NAMES = 60, 52  # on one line, and along x
_TITLE_LENGTH, NAME_LENGTH = 60, 30
_HEADROOM = 1.05


class Series(NamedTuple):
    name: str
    points: list[Point]
    spreads: Sequence[float] = ()  # how far a whisker reaches above and below each point
    exact: bool = True
    intervals: Sequence[Interval] = ()  # of a simulation


class Chart(NamedTuple):
    title: str
    style: Literal["bars", "lines", "points"]
    series: list[Series]
    x_label: str
    y_label: str
    percent: bool = True  # whether y runs from 0 to 100
    categories: Sequence[str] = ()  # if any, the names of x = 0, 1, 2...
    caption: str = ""

    def xs(self) -> list[float]:
        return sorted({x for series in self.series for x, _ in series.points})

    def whole_x(self) -> bool:
        return all(float(x).is_integer() for x in self.xs())

    def y_range(self) -> tuple[float, float]:
        ys = [0.0, *(y for series in self.series for _, y in series.points)]
        ys += [y for series in self.series for _, *ends in series.intervals for y in ends]
        return _HEADROOM * min(ys), _HEADROOM * max(ys) if any(ys) else 1

    def bar_room(self) -> float:
        """The width along x that the bars of one place share."""
        return 0.8 * min((right - left for left, right in pairwise(self.xs())), default=1)

    def bar_shift(self, place: int) -> float:
        """How far the middle of a series' bar is from its x, in widths of a bar."""
        return place - (len(self.series) - 1) / 2

    def whiskers(self, place: int) -> list[Interval]:
        """A series' intervals, each on the middle of its bar."""
        shift = self.bar_shift(place) * self.bar_room() / len(self.series) if self.style == "bars" else 0
        return [(x + shift, low, high) for x, low, high in self.series[place].intervals]

    def colors(self) -> list[str]:
        return colors(len(self.series))

    def legend(self) -> list[int]:
        """The series to name: none if the title does that, and an even sample of very many."""
        count = len(self.series)
        if count <= _MOST_LEGEND_ENTRIES:
            return list(range(count)) if count > 1 else []
        return [round(n * (count - 1) / (_MOST_LEGEND_ENTRIES - 1)) for n in range(_MOST_LEGEND_ENTRIES)]


class Tile(NamedTuple):
    color: str
    text: str

    def rgb(self) -> bytes:
        return bytes.fromhex(self.color[1:])

    def ink(self) -> str:
        """A colour for text that can be read on this one."""
        red, green, blue = self.rgb()
        return "#000000" if 299 * red + 587 * green + 114 * blue > 128_000 else "#ffffff"


class HeatMap(NamedTuple):
    title: str
    grid: Grid[Tile]
    key: list[Tile]  # what the colours mean
    caption: str = ""


class Tornado(NamedTuple):
    """For each name, bars from the centre to where a move down and a move up take it."""

    title: str
    x_label: str
    centre: float
    names: list[str]
    ends: list[list[float]]
    caption: str = ""


class Labels(NamedTuple):
    """The words around a chart, cut to fit a picture."""

    title: str
    x: str
    y: str
    columns: list[str]
    rows: list[str]


def labels_of(chart: Chart | HeatMap | Tornado) -> Labels:
    if isinstance(chart, Tornado):
        x, columns, y, rows = chart.x_label, list[str](), "", chart.names
    elif isinstance(chart, HeatMap):
        (x, columns), (y, rows) = chart.grid.across, chart.grid.down
    else:
        x, columns, y, rows = chart.x_label, list(chart.categories), chart.y_label, []
    title, x, y = (clipped(text, _TITLE_LENGTH) for text in (chart.title, x, y))
    columns, rows = ([clipped(name, NAME_LENGTH) for name in names] for names in (columns, rows))
    return Labels(title, x, y, columns, rows)


def ticked(names: Sequence[str], most: int) -> dict[int, str]:
    """The names that get a tick, by their place: evenly spaced, and no more than `most`."""
    return dict(list(enumerate(names))[:: math.ceil(len(names) / most)])


def colors(count: int) -> list[str]:
    return list(PALETTE[:count]) if count <= len(PALETTE) else [ramp(n / (count - 1)) for n in range(count)]


def ramp(share: float) -> str:
    place = share * (len(_RAMP) - 1)
    stop = min(int(place), len(_RAMP) - 2)
    mixed = (round(a + (b - a) * (place - stop)) for a, b in zip(_RAMP[stop], _RAMP[stop + 1], strict=True))
    return "#" + bytes(mixed).hex()
