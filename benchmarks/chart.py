"""Draws every workload's times on one logarithmic axis."""

from __future__ import annotations

from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from benchmarks import units
from benchmarks.model import Measurement, Report, Row

# The Okabe-Ito colours, each with a shape of its own, so that colour is never the only cue.
MARKS = {
    "diceql": ("#000000", "o"),
    "icepool": ("#0072B2", "s"),
    "dyce": ("#E69F00", "^"),
    "dicetables": ("#009E73", "D"),
    "python-flint": ("#D55E00", "v"),
    "plain Python": ("#777777", "P"),
    "plain arguments": ("#777777", "h"),
    "d20": ("#CC79A7", "X"),
    "anydyce": ("#56B4E9", "p"),
    "Storm": ("#56B4E9", "*"),
}
LONGEST_LABEL = 46


def draw(report: Report, path: Path) -> None:
    lines: list[str | Row] = []
    for section, rows in report.sections.items():
        if raced := [row for row in rows if row.nearest]:
            lines += [section, *raced]
    # A fixed salt and no date, so that the file changes only with the figures.
    with rc_context({"svg.hashsalt": "diceql", "svg.fonttype": "none", "font.size": 9}):
        figure = Figure(figsize=(10, 1.3 + 0.24 * len(lines)), layout="constrained")
        axes = figure.subplots()
        for place, line in enumerate(lines):
            if isinstance(line, Row):
                _draw_row(axes, place, line)
        _label(axes, lines)
        figure.legend(handles=_keys(report), loc="outside upper center", ncols=5, frameon=False, handletextpad=0.1)
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)


def _draw_row(axes: Axes, place: int, row: Row) -> None:
    rivals = [rival for rival in row.rivals if rival.is_peer and rival.ratio]
    times = [row.ours.seconds, *(rival.measurement.seconds for rival in rivals)]
    axes.hlines(place, min(times), max(times), color="#bbbbbb", linewidth=1)
    for rival in rivals:
        _mark(axes, place, rival.library, rival.measurement)
    _mark(axes, place, "diceql", row.ours)
    assert row.nearest
    axes.text(1.01, place, units.ratio(row.nearest), transform=axes.get_yaxis_transform(), va="center")


def _mark(axes: Axes, place: int, library: str, found: Measurement) -> None:
    colour, shape = MARKS[library]
    axes.plot(found.seconds, place, shape, color=colour, markerfacecolor=colour if found.done else "white")


def _label(axes: Axes, lines: list[str | Row]) -> None:
    names = [line if isinstance(line, str) else line.name for line in lines]
    names = [name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…" for name in names]
    axes.set_yticks(range(len(lines)), names)
    for label, line in zip(axes.get_yticklabels(), lines, strict=True):
        label.set_fontweight("bold" if isinstance(line, str) else "normal")
    axes.set_ylim(len(lines) - 0.3, -0.7)
    axes.text(1.01, 0, "Speed over the\nfastest peer", transform=axes.get_yaxis_transform(), va="bottom", weight="bold")
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(numticks=12))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: units.duration(seconds)))
    axes.set_xlabel("CPU time (further left is faster)")
    axes.grid(axis="x", color="#e5e5e5")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _keys(report: Report) -> list[Line2D]:
    shown = {"diceql"} | {rival.library for row in report.rows for rival in row.rivals}
    keys = [
        Line2D([], [], linestyle="", color=colour, marker=shape, label=library)
        for library, (colour, shape) in MARKS.items()
        if library in shown
    ]
    return [*keys, Line2D([], [], linestyle="", color="#777777", marker="s", mfc="white", label="hollow: stopped")]
