"""A chart as inline SVG, for a notebook that may have no plotting library."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from html import escape
from typing import NamedTuple

from diceql.output.charts.model import MOST_MARKERS, MOST_NAMES, NAME_LENGTH, Chart, HeatMap, Labels, labels_of, ticked
from diceql.output.numbers import decimal, round_step
from diceql.output.spelling import clipped

_PLOT_WIDTH, _PLOT_HEIGHT, _HEAT_HEIGHT = 520, 260, 360
_LEFT, _TOP, _RIGHT = 84, 34, 36
_LINE, _LETTER = 17, 7  # the height of a line of text and the width of a character
_LEGEND_WIDTH = 240
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")  # so that colour is never the only cue


class _Axis(NamedTuple):
    low: float
    high: float
    start: float
    end: float

    def at(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    def ticks(self, most: int, whole: bool = False) -> list[Fraction]:
        low, high = Fraction(self.low), Fraction(self.high)
        step = max(round_step((high - low) / most), Fraction(whole))
        return [mark * step for mark in range(math.ceil(low / step), math.floor(high / step) + 1)]


def chart_svg(chart: Chart | HeatMap) -> str:
    """Text and rules take the page's own colour, so that dark themes work."""
    labels = labels_of(chart)
    if isinstance(chart, HeatMap):
        return _heat_svg(chart, labels)
    across, up = _axes(chart)
    names = labels.columns
    slanted = len(names) * (max(map(len, names), default=0) + 1) * _LETTER > _PLOT_WIDTH
    bottom = up.start + (_LINE + 0.6 * _LETTER * max(map(len, names)) if slanted else _LINE) + _LINE + 4
    width = across.end + (_LEGEND_WIDTH if chart.legend() else _RIGHT)
    parts = [
        _y_label(labels.y, _PLOT_HEIGHT),
        _text(labels.x, _LEFT + _PLOT_WIDTH / 2, bottom, 'text-anchor="middle"'),
        *_y_ticks(chart, across, up),
        *(_names(names, slanted, across, up) if names else _x_ticks(chart, across, up)),
        *(shape for place, color in enumerate(chart.colors()) for shape in _shapes(chart, place, color, across, up)),
        *_whiskers(chart, across, up),
        *_legend(chart, across.end + 16),
    ]
    description = chart.title or ", ".join(series.name for series in chart.series)
    return _document(labels.title, description, width, bottom + 8, parts)


def _document(title: str, description: str, width: float, height: float, parts: list[str]) -> str:
    heading = _text(title, _LEFT, 18, 'font-size="14" font-weight="bold"')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 {width:.0f} {height:.0f}" '
        f'width="{width:.0f}" style="max-width:100%" font-family="sans-serif" font-size="12" fill="currentColor">'
        f"<title>{escape(description)}</title>{heading}{''.join(parts)}</svg>"
    )


def _heat_svg(chart: HeatMap, labels: Labels) -> str:
    rows, columns, cells, _ = chart.grid
    down_names, names = labels.rows, labels.columns
    left = max(_LEFT, 2 * _LINE + _LETTER * max(map(len, down_names)))
    tall = min(_HEAT_HEIGHT, 3 * _LINE * len(down_names))
    across = _Axis(-0.5, len(names) - 0.5, left, left + _PLOT_WIDTH)
    up = _Axis(len(down_names) - 0.5, -0.5, _TOP + tall, _TOP)
    wide, high = _PLOT_WIDTH / len(names), tall / len(down_names)
    written = high >= _LINE - 3 and wide >= _LETTER * (max(len(tile.text) for tile in cells.values()) + 0.5)
    parts = []
    for (row, column), tile in cells.items():
        x, y = across.at(column - 0.5), up.at(row - 0.5)
        size = f'width="{across.at(column + 0.5) - x:.1f}" height="{up.at(row + 0.5) - y:.1f}"'
        where = f"{rows.name}={down_names[row]}, " * bool(rows.name) + f"{columns.name}={names[column]}"
        tooltip = f"<title>{escape(f'{where}: {tile.text}')}</title>"
        parts.append(f'<rect x="{x}" y="{y}" {size} fill="{tile.color}" shape-rendering="crispEdges">{tooltip}</rect>')
        if written:
            parts.append(
                _text(tile.text, across.at(column), up.at(row) + 4, f'text-anchor="middle" fill="{tile.ink()}"')
            )
    for row in range(0, len(down_names), math.ceil((_LINE - 3) / high)):
        parts.append(_text(down_names[row], left - 6, up.at(row) + 4, 'text-anchor="end"'))
    longest = _LETTER * (max(map(len, names)) + 1)
    slanted = wide < longest > 5 * _LETTER
    parts += _names(names, slanted, across, up, MOST_NAMES if slanted else max(1, _PLOT_WIDTH // longest))
    bottom = up.start + 2 * _LINE + 4 + 0.6 * longest * slanted
    parts.append(_text(labels.x, left + _PLOT_WIDTH / 2, bottom, 'text-anchor="middle"'))
    parts.append(_y_label(labels.y, tall))
    key = [clipped(tile.text, NAME_LENGTH) for tile in chart.key]
    for row, (tile, name) in enumerate(zip(chart.key, key, strict=True)):
        x, y = across.end + 16, _TOP + 10 + row * _LINE
        parts += [_swatch(tile.color, x, y), _text(name, x + 28, y)]
    width = across.end + 52 + _LETTER * max(map(len, key), default=0)
    return _document(labels.title, chart.title or "heat map", width, max(bottom, _TOP + len(key) * _LINE) + 8, parts)


def _axes(chart: Chart) -> tuple[_Axis, _Axis]:
    xs = chart.xs() or [0]
    margin = 0.75 * chart.bar_room() if chart.style == "bars" else 0.02 * (max(xs) - min(xs))
    margin = max(margin, 0.01 * (max(xs) - min(xs)), 1e-9 * abs(xs[0])) or 1
    across = _Axis(min(xs) - margin, max(xs) + margin, _LEFT, _LEFT + _PLOT_WIDTH)
    return across, _Axis(*chart.y_range(), _TOP + _PLOT_HEIGHT, _TOP)


def _text(text: str, x: float, y: float, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text)}</text>' if text else ""


def _y_label(text: str, height: float) -> str:
    return _text(text, 0, 0, f'text-anchor="middle" transform="translate(13 {_TOP + height / 2}) rotate(-90)"')


def _swatch(color: str, x: float, y: float) -> str:
    return f'<rect x="{x}" y="{y - 10}" width="22" height="11" fill="{color}"/>'


def _y_ticks(chart: Chart, across: _Axis, up: _Axis) -> Iterator[str]:
    for tick in up.ticks(7):
        y = up.at(float(tick))
        yield f'<path d="M{across.start} {y}H{across.end}" stroke="currentColor" opacity="{0.15 if tick else 0.7}"/>'
        yield _text(decimal(tick) + "%" * chart.percent, across.start - 6, y + 4, 'text-anchor="end"')


def _x_ticks(chart: Chart, across: _Axis, up: _Axis) -> Iterator[str]:
    whole = chart.whole_x()
    length = max(len(decimal(tick, 12)) for tick in across.ticks(10, whole) or [Fraction(0)])
    for tick in across.ticks(max(3, _PLOT_WIDTH // (_LETTER * (length + 2))), whole):
        x = across.at(float(tick))
        yield f'<path d="M{x} {up.start}v4" stroke="currentColor"/>'
        yield _text(decimal(tick, 12), x, up.start + _LINE, 'text-anchor="middle"')


def _names(names: list[str], slanted: bool, across: _Axis, up: _Axis, most: int = MOST_NAMES) -> Iterator[str]:
    for place, name in ticked(names, most).items():
        x, y = across.at(place), up.start + _LINE
        slant = f'text-anchor="end" font-size="10" transform="rotate(-45 {x} {y - 8})"'
        yield _text(name, x, y, slant if slanted else 'text-anchor="middle"')


def _stroke(chart: Chart, place: int, color: str) -> str:
    dashes = _DASHES[place % len(_DASHES)] if len(chart.series) <= 2 * len(_DASHES) else "none"
    return f'fill="none" stroke="{color}" stroke-width="2" stroke-linejoin="round" stroke-dasharray="{dashes}"'


def _shapes(chart: Chart, place: int, color: str, across: _Axis, up: _Axis) -> Iterator[str]:
    series, count = chart.series[place], len(chart.series)

    def tooltip(x: float, y: float) -> str:
        where = chart.categories[int(x)] if chart.categories else decimal(x, 12)
        return f"<title>{escape(f'{series.name}: ' * (count > 1) + where)}: {decimal(y)}{'%' * chart.percent}</title>"

    if chart.style == "bars":
        width = max(1.0, chart.bar_room() / count * _PLOT_WIDTH / (across.high - across.low))
        for x, y in series.points:
            left, top = across.at(x) + (chart.bar_shift(place) - 0.5) * width, up.at(max(y, 0))
            size = f'width="{width:.1f}" height="{up.at(min(y, 0)) - top:.1f}"'
            yield f'<rect x="{left:.1f}" y="{top}" {size} fill="{color}">{tooltip(x, y)}</rect>'
        return
    points = " ".join(f"{across.at(x)},{up.at(y)}" for x, y in series.points)
    yield f'<polyline points="{points}" {_stroke(chart, place, color)}/>'
    if len(series.points) <= MOST_MARKERS:
        for x, y in series.points:
            yield f'<circle cx="{across.at(x)}" cy="{up.at(y)}" r="3" fill="{color}">{tooltip(x, y)}</circle>'


def _whiskers(chart: Chart, across: _Axis, up: _Axis) -> Iterator[str]:
    for place, color in enumerate(chart.colors()):
        whiskers = chart.whiskers(place)
        cap = 3 * (len(whiskers) <= MOST_MARKERS)
        strokes = (
            f"M{across.at(x)} {up.at(low)}h{cap}h-{2 * cap}h{cap}V{up.at(high)}h{cap}h-{2 * cap}"
            for x, low, high in whiskers
        )
        if path := "".join(strokes):
            ink = "currentColor" if chart.style == "bars" else color
            yield f'<path d="{path}" fill="none" stroke="{ink}"><title>95% interval</title></path>'


def _legend(chart: Chart, x: float) -> Iterator[str]:
    colors = chart.colors()
    for row, place in enumerate(chart.legend()):
        y = _TOP + 8 + row * _LINE
        if chart.style == "bars":
            yield _swatch(colors[place], x, y)
        else:
            yield f'<path d="M{x} {y - 4}h22" {_stroke(chart, place, colors[place])}/>'
        yield _text(clipped(chart.series[place].name, NAME_LENGTH), x + 28, y)
