"""Choosing the charts of results, and the points of those that have axes."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby, pairwise

from diceql.base.estimate import Estimate
from diceql.base.figures import Missing
from diceql.output.charts.heat import heat_maps
from diceql.output.charts.model import Chart, HeatMap, Interval, Point, Series
from diceql.output.content.folding import alike_runs, rows_for
from diceql.output.content.grouping import (
    Group,
    all_exact,
    bindings_text,
    by_field,
    by_item,
    by_name,
    groups_of,
    is_chance,
    item_title,
    labels_by,
    labels_vary,
    single_values,
    title_and_names,
    unrelated,
)
from diceql.output.content.intervals import value_ends
from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled
from diceql.output.content.summary import caveat, mean_and_spread
from diceql.output.spelling import one_line, shown
from diceql.values.outcomes import Outcome
from diceql.values.simulated import chance_between

_CHANCE_LABELS = {"at-least": "chance of at least this", "at-most": "chance of at most this"}
_MOST_BARS = 120
_MOST_PARTS = 12
_SLICES = 400  # about the width of a chart in points: finer detail can't be seen
_UNCROPPED = 40  # outcomes up to which even the thinnest tail is drawn
_TAIL = 1e-5
_LARGEST = 10**300
_FINEST = 10**9  # an axis can't label steps this many times smaller than its numbers


def charts_of(results: Sequence[Labelled], view: str = "exactly", slices: int = _SLICES) -> list[Chart | HeatMap]:
    """A chart for each group of results, or a heat map for each of its grids. A series keeps two points a slice."""
    charts: list[Chart | HeatMap] = []
    for group in (part for whole in groups_of(by_name(results)) for part in _parts(whole)):
        remarks: list[str] = []
        if single_values(group) or view == "summary":
            group = by_field(group)
        if empty := [one_line(result.label) for result in group if not len(result.distribution)]:
            remarks.append(f"no outcomes: {', '.join(empty)}")
        if view == "summary" and not single_values(group):
            remarks += dict.fromkeys(note for result in group for note in result.distribution.notes)
        drawn: Sequence[Chart | HeatMap] = heat_maps(group, view) or [_chart(group, view, slices)]
        for index, each in enumerate(drawn):
            own = caveat(*(result.distribution for result in ([group[index]] if len(drawn) == len(group) else group)))
            charts.append(each._replace(caption="; ".join(filter(None, (each.caption, own, *remarks)))))
    return charts


def _chart(group: Group, view: str, slices: int) -> Chart:
    chart = _values(group) if single_values(group) else _means(group) if view == "summary" else None
    chart = chart or _chances(group, view)
    return chart._replace(series=[each if each.spreads else _thin(each, slices) for each in chart.series])


def _thin(series: Series, slices: int) -> Series:
    points = _thinned(series.points, slices)
    xs = {x for x, _ in points}
    return series._replace(points=points, intervals=[each for each in series.intervals if each[0] in xs])


def _percentages(name: str, points: list[Point], odds: Odds) -> Series:
    ends = [(x, *chance_between(y / 100, odds.tallied)) for x, y in points if odds.tallied]
    return Series(name, points, (), odds.distribution.exact, [(x, 100 * low, 100 * high) for x, low, high in ends])


def _parts(group: Group) -> list[Group]:
    """Unrelated results of very different ranges get a chart each, unless that makes too many.

    Separate figures that are chances get one apart from those that aren't.
    """
    if single_values(group) and not group[0].bindings and len({result.statement for result in group}) == len(group):
        kinds = dict.fromkeys(map(is_chance, group))
        if len(kinds) > 1:
            return [[result for result in group if is_chance(result) is kind] for kind in kinds]
    runs = alike_runs([Odds(result.distribution) for result in group]) if unrelated(group) else []
    starts = [run[0] for run in runs[1:]] if len(runs) <= _MOST_PARTS else []
    return [group[start:end] for start, end in pairwise([0, *starts, len(group)])]


def _titled(group: Group) -> tuple[str, list[str]]:
    title, names = title_and_names(group)
    return names[0] if len(group) == 1 and not title else title, names


def _fit_an_axis(outcomes: Sequence[Outcome]) -> bool:
    numbers = [outcome for outcome in outcomes if isinstance(outcome, int | Fraction)]
    if len(numbers) < len(outcomes):
        return False
    size, span = max(max(numbers), -min(numbers)), max(numbers) - min(numbers)
    return bool(size < _LARGEST and (not span or (size < span * _FINEST and span * _LARGEST > 1)))


def _chances(group: Group, view: str) -> Chart:
    title, names = _titled(group)
    named = [(name, Odds(result.distribution)) for name, result in zip(names, group, strict=True)]
    named = [(name, odds) for name, odds in named if odds.outcomes]
    chart = Chart(title, "bars", [], "outcome", _CHANCE_LABELS.get(view, "chance"))
    if not named:
        return chart
    if len(named) == 1:
        chart = chart._replace(title=title or named[0][0])
    columns = [odds for _, odds in named]
    ends = [end for odds in columns for end in (odds.outcomes[0], odds.outcomes[-1])]
    if all(odds.truths for odds in columns) or not _fit_an_axis(ends):
        rows = rows_for(columns, view)
        series = [
            _percentages(name, [(x, 100 * (weight / odds.total)) for x, weight in enumerate(rows.weights(odds))], odds)
            for name, odds in named
        ]
        return chart._replace(series=series, categories=rows.labels(), caption=rows.remark)
    curves = [_curve(odds, view) for odds in columns]
    cropped = any(len(curve) < len(odds.outcomes) for curve, odds in zip(curves, columns, strict=True))
    if view in _CHANCE_LABELS and len(curves) > 1:
        xs = sorted({x for curve in curves for x, _ in curve})
        curves = [_cumulative(odds, view, xs) for odds in columns]
    lines = [_with_gaps(curve, view) for curve in curves]
    jagged = len(lines[0]) > len(curves[0]) and view not in _CHANCE_LABELS
    bars = len(curves) == 1 and (jagged or len(curves[0]) <= _MOST_BARS)
    return chart._replace(
        style="bars" if bars else "lines",
        series=[
            _percentages(name, curve, odds)
            for (name, odds), curve in zip(named, curves if bars else lines, strict=True)
        ],
        caption=f"tails of under {100 * _TAIL:g}% are not drawn" if cropped else "",
    )


def _curve(odds: Odds, view: str) -> list[Point]:
    outcomes = odds.numbers
    first, last = odds.core(_TAIL) if len(outcomes) > _UNCROPPED else (outcomes[0], outcomes[-1])
    if len(outcomes) > _UNCROPPED and outcomes.index(last) - outcomes.index(first) > 0.9 * len(outcomes):
        first, last = outcomes[0], outcomes[-1]
    return [
        (float(outcome), 100 * (weight / odds.total))
        for outcome, weight in zip(outcomes, odds.weights(view), strict=True)
        if first <= outcome <= last
    ]


def _cumulative(odds: Odds, view: str, xs: list[float]) -> list[Point]:
    """A roll has a chance of at least or at most any number, whether or not it can give that."""
    own, heights = list(map(float, odds.numbers)), [100 * (weight / odds.total) for weight in odds.weights(view)]
    heights, find = ([*heights, 0.0], bisect_left) if view == "at-least" else ([0.0, *heights], bisect_right)
    return [(x, heights[find(own, x)]) for x in xs]


def _with_gaps(curve: list[Point], view: str) -> list[Point]:
    """With points for the outcomes that can't happen, over which a line would otherwise pass as if they could."""
    step = min((right[0] - left[0] for left, right in pairwise(curve)), default=1)
    points = curve[:1]
    for (x, y), (next_x, next_y) in pairwise(curve):
        if step and next_x - x > 1.5 * step:
            height = {"at-least": next_y, "at-most": y}.get(view, 0.0)
            points += [(place, height) for place in sorted({x + step, next_x - step})]
        points.append((next_x, next_y))
    return points


def _thinned(points: list[Point], slices: int) -> list[Point]:
    """The lowest and highest point of each thin slice: the same picture, spikes included, from far fewer points."""
    if len(points) <= 2 * slices:
        return points
    start, step = points[0][0], (points[-1][0] - points[0][0]) / slices or 1
    kept = {points[0], points[-1]}
    for _, members in groupby(points, key=lambda point: (point[0] - start) // step):
        in_slice = list(members)
        kept.update(pick(in_slice, key=lambda point: point[1]) for pick in (min, max))
    return sorted(kept)


def _means(group: Group) -> Chart | None:
    if not all(result.distribution.numeric for result in group):
        return None
    pairs = [mean_and_spread(result.distribution) for result in group]
    figures = [
        (mean, 0 if isinstance(each, Missing) else each) for mean, each in pairs if not isinstance(mean, Missing)
    ]
    if len(figures) < len(pairs) or any(
        abs(mean) + stddev >= _LARGEST for mean, stddev in ((Fraction(m), Fraction(s)) for m, s in figures)
    ):
        return None
    title, names = _titled(group)
    series = Series(
        "", [(x, float(mean)) for x, (mean, _) in enumerate(figures)], [float(s) for _, s in figures], all_exact(group)
    )
    means = [(x, result.distribution.moments().mean) for x, result in enumerate(group) if result.distribution.sampled]
    series = series._replace(intervals=[(x, float(m.low), float(m.high)) for x, m in means if isinstance(m, Estimate)])
    return Chart(title, "points", [series], "", "mean ± standard deviation", percent=False, categories=names)


def _values(group: Group) -> Chart | None:
    if not all(result.distribution.numeric for result in group):
        return None
    values = [result.distribution.value for result in group]
    chances = all(map(is_chance, group))
    ends = {x: each for x, result in enumerate(group) if (each := value_ends(result.distribution))}
    if not (chances or ends) and min(values) > 0 and max(values) >= min(_LARGEST, min(values) * _FINEST):
        label, heights = (
            "value, as a power of ten",
            [math.log10(v.numerator) - math.log10(v.denominator) for v in values],
        )
    elif max(map(abs, values)) < _LARGEST:
        label, heights = "chance" if chances else "value", [float(100 * v if chances else v) for v in values]
    else:
        return None
    scale = 100 if chances else 1
    intervals = [(x, float(scale * low), float(scale * high)) for x, (low, high) in ends.items()]
    if group[0].bindings and (sweep := _sweep(group, heights, intervals)):
        return sweep._replace(y_label=label, percent=chances)
    title, names = _titled(group)
    return Chart(
        title,
        "bars",
        [Series("", list(enumerate(heights)), (), all_exact(group), intervals)],
        "",
        label,
        chances,
        names,
    )


def _sweep(group: Group, heights: list[float], intervals: Sequence[Interval]) -> Chart | None:
    """The first name runs along x, with a series for each item and each value of the other names.

    None where the program's labels belong to neither the series nor the places along x.
    """
    items = by_item(group)
    across = [result.bindings[0][1] for result in group]
    numeric = _fit_an_axis(across) and not any(isinstance(value, bool) for value in across)
    keys = [(result.item, bindings_text(result.bindings[1:])) for result in group]
    series_labels = labels_by(group, keys)
    ticks = labels_by(group, across) if series_labels is None and len(items) == 1 else {}
    if ticks is None or not (ticks or series_labels):
        return None
    if not series_labels or (len(items) == 1 and not labels_vary(group)):
        series_labels = {}
    places = {} if numeric and not ticks else {value: place for place, value in enumerate(dict.fromkeys(across))}
    lines: dict[tuple[int, str], list[Point]] = {}
    xs = [float(value) if not places and isinstance(value, int | Fraction) else places[value] for value in across]
    for key, x, height in zip(keys, xs, heights, strict=True):
        lines.setdefault(key, []).append((x, height))
    ends: dict[tuple[int, str], list[Interval]] = {key: [] for key in lines}
    for place, low, high in intervals:
        ends[keys[int(place)]].append((xs[int(place)], low, high))
    inexact = {key for key, result in zip(keys, group, strict=True) if not result.distribution.exact}
    series = [
        Series(
            ", ".join(filter(None, (series_labels.get(key), key[1]))), sorted(points), (), key not in inexact, ends[key]
        )
        for key, points in lines.items()
    ]
    title = item_title(group) if len(items) == 1 else ""
    name = one_line(group[0].bindings[0][0])
    categories = [ticks[value] if ticks else shown(value) for value in places]
    return Chart(title, "lines" if numeric else "bars", series, name, "", categories=categories)
