"""Charts drawn by matplotlib: as SVG, PNG or PDF files, or on its axes."""

from __future__ import annotations

import io
import math
import os
import textwrap
import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from diceql.errors import DiceError, printable
from diceql.output.charts.model import (
    MOST_MARKERS,
    MOST_NAMES,
    PALETTE,
    Chart,
    HeatMap,
    Labels,
    Tornado,
    labels_of,
    ticked,
)
from diceql.output.charts.series import charts_of
from diceql.output.content.subjects import Labelled
from diceql.output.options import VIEWS, check_choice
from diceql.output.spelling import clipped

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.container import Container
    from matplotlib.figure import Figure

KINDS = ("svg", "png", "pdf")

_NAME_WIDTH = 26
_MOST_CHARTS = 24
_WIDTH, _HEIGHT, _DOTS_PER_INCH = 8.0, 4.5, 150
_MOST_ROW_NAMES, _LETTERS_ACROSS = 21, 90
_MARKERS, _DASHES = "os^DvPX", ("-", "--", "-.", ":")  # so that colour is never the only cue
_AS_IS: Any = {"parse_math": False, "usetex": False}  # labels are text, never formulas
_DRAWING = threading.Lock()  # matplotlib is not safe from threads
_UNDATED: dict[str, Any] = {"svg": {}, "png": {}, "pdf": {"CreationDate": None}}

_Spell = Callable[[str], str]  # a label as it is drawn


class PlotError(DiceError):
    """The chart can't be drawn or saved."""


def check_plot(path: str | os.PathLike[str]) -> str:
    """The kind of file that the path names. Raises at once what would otherwise fail after the work is done."""
    path = os.fspath(path)
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in KINDS:
        raise PlotError(f'can\'t tell what kind of chart "{path}" is', hint="end its name in .svg, .png or .pdf")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise PlotError(f'can\'t write "{path}": there is no folder "{folder}"')
    _require_matplotlib()
    return kind


def _require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise PlotError(
            "charts need matplotlib, which is not installed",
            hint='run pip install matplotlib, or pip install ".[plot]" in a checkout of diceql',
        )


def plot(results: Sequence[Labelled], view: str, axes: Axes | None = None) -> list[Axes]:
    """Draw on `axes`, or on a new pyplot figure."""
    _require_matplotlib()
    charts = _charts(results, view)
    if axes is not None and len(charts) > 1:
        raise PlotError(f"this is {len(charts)} charts, and axes hold one", hint="leave the axes out")
    if axes is not None:
        return [_draw(charts[0], axes, str)]
    from matplotlib import pyplot

    return _laid_out(charts, pyplot.figure(), str)


def _charts(results: Sequence[Labelled], view: str) -> list[Chart | HeatMap]:
    charts = charts_of(results, check_choice("view", view, VIEWS))
    if not charts:
        raise PlotError("there is no result to draw", hint="end the program with a roll, such as 3d6")
    if len(charts) > _MOST_CHARTS:
        raise PlotError(
            f"this would be {len(charts):,} charts, and one file holds {_MOST_CHARTS}",
            hint="join results with vs to draw them in one chart",
        )
    return charts


def _laid_out(charts: Sequence[Chart | HeatMap | Tornado], figure: Figure, spell: _Spell) -> list[Axes]:
    across = 1 if len(charts) <= 3 else 2
    down = math.ceil(len(charts) / across)
    figure.set_size_inches(_WIDTH * across, _HEIGHT * down)
    figure.set_layout_engine("constrained", h_pad=0.12, w_pad=0.12)
    return [_draw(chart, figure.add_subplot(down, across, place), spell) for place, chart in enumerate(charts, 1)]


def save_plot(results: Sequence[Labelled], path: str | os.PathLike[str], view: str = "exactly") -> list[str]:
    """Draw a chart for each statement's results, in one file. Returns notes about it."""
    check_plot(path)
    return save_charts(_charts(results, view), path)


def save_charts(charts: Sequence[Chart | HeatMap | Tornado], path: str | os.PathLike[str]) -> list[str]:
    picture, missing = _picture(charts, check_plot(path))
    try:
        with open(path, "wb") as file:
            file.write(picture)
    except OSError as error:
        raise PlotError(f'can\'t write "{os.fspath(path)}": {(error.strerror or str(error)).lower()}') from None
    if not missing:
        return []
    named = printable(clipped(missing, 20))
    return [
        f'the chart\'s font lacks "{named}", so boxes stand in; an .svg chart keeps the text for its viewer to draw'
    ]


def _picture(charts: Sequence[Chart | HeatMap | Tornado], kind: str) -> tuple[bytes, str]:
    """The file's content, and the characters that the font doesn't have."""
    try:
        from matplotlib.figure import Figure

        from diceql.output.charts.lettering import StandIns, TextCanvas
    except (ImportError, ValueError) as error:
        raise PlotError(f"matplotlib can't be loaded: {error}", hint="run pip install --upgrade matplotlib") from None

    picture = io.BytesIO()
    with _DRAWING:
        figure, stand_ins = Figure(), StandIns()
        if kind == "svg":
            TextCanvas(figure)
        _laid_out(charts, figure, str if kind == "svg" else stand_ins)
        figure.savefig(picture, format=kind, dpi=figure.canvas.fixed_dpi or _DOTS_PER_INCH, metadata=_UNDATED[kind])
    return picture.getvalue(), "".join(stand_ins.missing)


def _draw_on_axes(chart: Chart, labels: Labels, axes: Axes, spell: _Spell) -> None:
    from matplotlib.ticker import ScalarFormatter

    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(numbers := axis.get_major_formatter(), ScalarFormatter):
            numbers.set_useOffset(False)
            numbers.set_useMathText(False)
            numbers.set_powerlimits((-6, 10))
    handles = [_draw_series(chart, place, color, axes) for place, color in enumerate(chart.colors())]
    for place, color in enumerate(chart.colors()):
        if whiskers := chart.whiskers(place):
            xs, lows, highs = zip(*whiskers, strict=True)
            ink = color if chart.style == "lines" else "black"
            axes.vlines(xs, lows, highs, color=ink, linewidth=1, zorder=3)
            if len(xs) <= MOST_MARKERS:
                axes.scatter(xs * 2, lows + highs, marker="_", color=ink, linewidth=1, zorder=3)
    axes.grid(axis="y", color="#e4e4e4")
    _label_x(chart, labels.columns, axes, spell)
    low, high = chart.y_range()
    if chart.style != "points" and low == 0:
        axes.set_ylim(low, high)
    if chart.percent:
        axes.yaxis.set_major_formatter(lambda y, _: f"{y:.6g}%")
    named = chart.legend()
    _legend([handles[place] for place in named], [spell(chart.series[place].name) for place in named], axes)


def _draw_heat(chart: HeatMap, labels: Labels, axes: Axes, spell: _Spell) -> None:
    from matplotlib.patches import Patch

    rows, columns, cells = labels.rows, labels.columns, chart.grid.cells
    image: list[list[tuple[int, ...]]] = [[(0, 0, 0, 0)] * len(columns) for _ in rows]
    longest = max(len(tile.text) for tile in cells.values())
    written = len(rows) <= _MOST_ROW_NAMES and len(columns) * (longest + 1) <= _LETTERS_ACROSS
    for (row, column), tile in cells.items():
        image[row][column] = (*tile.rgb(), 255)
        if written:
            axes.text(
                column, row, spell(tile.text), color=tile.ink(), ha="center", va="center", fontsize="x-small", **_AS_IS
            )
    axes.imshow(image, aspect="auto", interpolation="nearest")
    _name_ticks(axes.yaxis, ticked(rows, _MOST_ROW_NAMES), spell)
    _name_x(ticked(columns, MOST_NAMES if max(map(len, columns)) > 3 else 17), axes, spell)
    _legend([Patch(color=tile.color) for tile in chart.key], [spell(tile.text) for tile in chart.key], axes)


def _legend(handles: Sequence[Artist | Container], names: list[str], axes: Axes) -> None:
    if names:
        legend = axes.legend(handles, ["-"] * len(names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        # Set afterwards, as matplotlib would drop a name that starts with an underscore.
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=_folded_name(name, lines=2 if len(names) <= 8 else 1), **_AS_IS)


def _draw_tornado(chart: Tornado, labels: Labels, axes: Axes, spell: _Spell) -> None:
    """Only the largest effects. The two bars of a row lie side by side, since both may go the same way."""
    ends, bars = chart.ends[:_MOST_ROW_NAMES], []
    for side, color in enumerate(PALETTE[:2]):
        rows, lengths = [row + 0.4 * side - 0.2 for row in range(len(ends))], [end[side] - chart.centre for end in ends]
        bars.append(axes.barh(rows, lengths, 0.4, chart.centre, color=color))
    axes.use_sticky_edges = False
    axes.axvline(chart.centre, color="black", linewidth=1)
    axes.set_yticks(range(len(ends)), [spell(name) for name in labels.rows[: len(ends)]], **_AS_IS)
    axes.invert_yaxis()
    _legend(bars, ["moved down", "moved up"], axes)


def _draw(chart: Chart | HeatMap | Tornado, axes: Axes, spell: _Spell) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    labels = labels_of(chart)
    if isinstance(chart, HeatMap):
        _draw_heat(chart, labels, axes, spell)
    elif isinstance(chart, Tornado):
        _draw_tornado(chart, labels, axes, spell)
    else:
        _draw_on_axes(chart, labels, axes, spell)
    for label in (*axes.get_xticklabels(), *axes.get_yticklabels()):
        label.set_usetex(False)
    axes.set_xlabel(spell(labels.x), **_AS_IS)
    axes.set_ylabel(spell(labels.y), **_AS_IS)
    axes.set_title(spell(labels.title), loc="left", fontweight="bold", **_AS_IS)
    if chart.caption:
        axes.annotate(
            spell(textwrap.fill(clipped(chart.caption, 300), 95)),
            xy=(0, 0),
            xycoords=("axes fraction", axes.xaxis.label),
            xytext=(0, -6),
            textcoords="offset points",
            verticalalignment="top",
            fontsize="small",
            color="#555555",
            **_AS_IS,
        )
    return axes


def _folded_name(name: str, lines: int) -> str:
    """Shortened in the middle, since the names in a sweep differ at their ends."""
    if len(name) > lines * _NAME_WIDTH:
        name = f"{name[: lines * _NAME_WIDTH - 13]}…{name[-12:]}"
    return textwrap.fill(name, _NAME_WIDTH)


def _draw_series(chart: Chart, place: int, color: str, axes: Axes) -> Artist | Container:
    series, count = chart.series[place], len(chart.series)
    xs, ys = [x for x, _ in series.points], [y for _, y in series.points]
    if chart.style == "points":
        return axes.errorbar(xs, ys, yerr=series.spreads, fmt="o", color=color, capsize=4)
    if chart.style == "bars":
        width = chart.bar_room() / count
        centres = [x + chart.bar_shift(place) * width for x in xs]
        # The edge keeps a bar in sight when far-apart outcomes make it thinner than a dot.
        return axes.bar(centres, ys, width, color=color, edgecolor=color, linewidth=0.8)
    marked = len(xs) == 1 or max(len(each.points) for each in chart.series) <= MOST_MARKERS
    if count == 1 and not marked:
        axes.fill_between(xs, ys, color=color, alpha=0.2, linewidth=0)
    return axes.plot(
        xs,
        ys,
        color=color,
        marker=_MARKERS[place % len(_MARKERS)] if marked else "",
        markersize=4.5 if count <= len(_MARKERS) else 3,
        linestyle="-" if marked or count > len(_MARKERS) else _DASHES[place % len(_DASHES)],
        linewidth=1.6,
    )[0]


def _name_x(names: dict[int, str], axes: Axes, spell: _Spell) -> None:
    slanted: Any = {"rotation": 45, "horizontalalignment": "right", "rotation_mode": "anchor", "fontsize": "small"}
    crowded = len(names) * (max(map(len, names.values())) + 1) > 70
    _name_ticks(axes.xaxis, names, spell, **(slanted if crowded else {}))


def _name_ticks(axis: Axis, names: dict[int, str], spell: _Spell, **style: Any) -> None:
    """matplotlib's `set_ticklabels` would swap the process's warning filters."""
    from matplotlib.ticker import FixedFormatter

    axis.set_ticks(list(names))
    axis.set_major_formatter(FixedFormatter(list(map(spell, names.values()))))
    for label in axis.get_ticklabels():
        label.set(**_AS_IS, **style)


def _label_x(chart: Chart, names: list[str], axes: Axes, spell: _Spell) -> None:
    from matplotlib.ticker import MaxNLocator

    places = chart.xs()
    if names:
        _name_x(ticked(names, MOST_NAMES), axes, spell)
        axes.set_xlim(-0.7, len(names) - 0.3)
    elif not places:
        axes.set_xticks([])
    else:
        digits = max(len(f"{end:.0f}") for end in (places[0], places[-1]))
        whole = chart.whole_x()
        if whole and (places[-1] - places[0] + 1) * (min(digits, 10) + 1) <= 64:
            axes.set_xticks(range(int(places[0]), int(places[-1]) + 1))
        else:
            bins = min(10, 56 // (min(digits, 10) + 2))
            axes.xaxis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole))
