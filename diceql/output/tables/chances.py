"""Results that are distributions: a summary, and a table with a column of chances for each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from diceql.base.figures import Missing
from diceql.errors import display_width
from diceql.output.content.folding import Rows, alike_runs, legible_sets, rows_for
from diceql.output.content.grids import pair_grid
from diceql.output.content.grouping import Group, by_field, full_labels, title_and_names, unrelated
from diceql.output.content.intervals import figure_text, is_value, mean_and_deviation, sampled_value
from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled
from diceql.output.content.summary import caveat, range_text, summarise
from diceql.output.numbers import Weight, counted, decimal, percent, resolved
from diceql.output.options import Options
from diceql.output.spelling import fraction_text, shown
from diceql.output.tables.sections import Column, Section
from diceql.output.tables.values import most_digits
from diceql.values.simulated import quantile_between

_FIGURES = ("mean", "std dev", "range", "median")
_HEADERS = {"at-least": "at least", "at-most": "at most"}
_IMPOSSIBLE = "·"
_OUTCOME_WIDTH, _CHANCE_WIDTH, _GAP = 12, 7, 2  # what to expect of a comparison's columns before they are filled


def distribution_sections(result: Labelled, options: Options) -> Iterator[Section]:
    odds, title = Odds(result.distribution), full_labels([result])[0]
    remarks = [caveat(result.distribution)] if not result.distribution.exact else []
    summary_only = options.view == "summary"
    if result.distribution.fields:
        places = [Odds(part.distribution) for part in by_field([result])]
        columns = [Column("", list(result.distribution.fields), "left"), *_summary(places, options)]
        yield Section(title, columns=columns, remarks=remarks * summary_only)
        if summary_only:
            return
        title, facts = "", []
    elif not odds.outcomes:
        facts = ["no outcomes"]
    elif result.distribution.numeric and (summary_only or not odds.truths):
        facts = [f"{name} {figure}" for name, figure in zip(_FIGURES, _figures(odds, options), strict=True)]
    else:
        facts = [_description(odds)] if summary_only else []
    if summary_only or not odds.outcomes:
        yield Section(title, facts, remarks=remarks)
        return
    table = _chances([odds], ["chance"], options, detail=True)
    yield table._replace(title=title, facts=facts, remarks=[*table.remarks, *remarks])


def comparison_sections(group: Group, options: Options) -> Iterator[Section]:
    title, names = title_and_names(group)
    columns = [Odds(result.distribution) for result in group]
    tabled = options.view != "summary"
    # Long names would crowd the columns, so they give way to the numbers of the summary's rows.
    keyed = tabled and not _fit(names, options) and max(map(display_width, names)) > _CHANCE_WIDTH + 5
    keyed = keyed or (tabled and (len(set(names)) < len(names) or not all(names)))
    headers = [f"#{place}" for place in range(1, len(names) + 1)] if keyed else names
    sections = []
    fields = [result.distribution.fields for result in group]
    if keyed or not tabled or any(fields) or any(_has_summary(odds) for odds in columns):
        rows = [(place, field) for place, each in enumerate(fields) for field in each or ("",)]
        labels = [Column("", [headers[place] for place, _ in rows], "left")] if keyed else []
        labels.append(Column("", [names[place] for place, _ in rows], "left"))
        labels += [Column("", [field for _, field in rows], "left")] if any(fields) else []
        parts = [Odds(group[place].distribution.place(field)) if field else columns[place] for place, field in rows]
        sections.append(Section(columns=[*labels, *_summary(parts, options)], row_headers=len(labels)))
    if tabled:
        for part in _parts(columns, headers, options, unrelated(group)):
            sections.append(_chances([columns[place] for place in part], [headers[place] for place in part], options))
    sections[0] = sections[0]._replace(title=title)
    sections[-1] = sections[-1]._replace(remarks=[*sections[-1].remarks, *_caveats(group, headers)])
    return iter(sections)


def grid_section(result: Labelled, title: str, options: Options) -> Section:
    """A result with two places, with the chances of each place alone in its margins."""
    odds = Odds(result.distribution)
    grid = pair_grid(odds, not options.all_rows, most_digits(options))
    weights = [[weight or 0 for weight in grid.column(place)] for place in range(len(grid.across.labels))]
    weights.append(list(map(sum, zip(*weights, strict=True))))
    as_fractions = options.fractions and result.distribution.exact
    gaps = result.distribution.cut or result.distribution.trimmed

    def cell(weight: Weight) -> str:
        if odds.tallied:
            return odds.percent(weight)
        if not weight:
            return "<0.01%" if gaps else _IMPOSSIBLE
        return _fraction(weight, odds.total, options) if as_fractions else percent(weight, odds.total)

    columns = [
        Column(header, [*map(cell, column), cell(sum(column))], "right" if as_fractions else "point")
        for header, column in zip([*grid.headers(), "any"], weights, strict=True)
    ]
    columns[-1].cells[-1] = ""
    remarks = [*options.remark(grid.remark), caveat(result.distribution)]
    return Section(title, (), [Column(grid.down.name, [*grid.down.labels, "any"]), *columns], [*filter(None, remarks)])


def _has_summary(odds: Odds) -> bool:
    return not odds.outcomes or (odds.distribution.numeric and not odds.truths)


def _caveats(group: Group, headers: list[str]) -> list[str]:
    reason = caveat(*(result.distribution for result in group))
    inexact = [header for header, result in zip(headers, group, strict=True) if not result.distribution.exact]
    if len(inexact) in (0, len(group)):
        return [reason] if reason else []
    return [f"{'; '.join(inexact)} {'is' if len(inexact) == 1 else 'are'} {reason}"]


def _figures(odds: Odds, options: Options) -> list[str]:
    if odds.distribution.sampled and odds.distribution.numeric and is_value(odds.distribution):
        return [sampled_value(odds.distribution), "", "", ""]
    summary, most = summarise(odds), most_digits(options)
    if summary.mean is None or summary.stddev is None or summary.median is None:
        return ["", "", _description(odds), ""]
    if odds.tallied:
        return _tallied_figures(odds, most)
    mean, stddev = summary.mean, summary.stddev
    in_full = options.format != "table" and isinstance(mean, Fraction) and mean.denominator == 1
    if isinstance(mean, Missing):
        mean_text = str(mean.value)
    elif (options.fractions or in_full) and odds.distribution.exact:
        mean_text = fraction_text(Fraction(mean), most)
    else:
        mean_text = resolved(mean, 0 if isinstance(stddev, Missing) else stddev)
    return [
        mean_text,
        stddev.value if isinstance(stddev, Missing) else decimal(stddev),
        range_text(summary.minimum, summary.maximum, odds.estimate, most),
        shown(summary.median, odds.estimate, most),
    ]


def _tallied_figures(odds: Odds, most: float) -> list[str]:
    seen = [+outcome for outcome in odds.distribution.outcomes()]  # truths as numbers
    low, high = quantile_between(seen, list(map(odds.weight, seen)), 0.5, odds.tallied) or (None, None)
    return [
        *map(figure_text, mean_and_deviation(odds.distribution)),
        f"{range_text(seen[0], seen[-1], odds.estimate, most)} seen",
        range_text(low, high, odds.estimate, most),
    ]


def _description(odds: Odds) -> str:
    """What there is to say of outcomes that have no mean."""
    if not odds.outcomes:
        return "no outcomes"
    likeliest = max(odds.outcomes, key=odds.weight)
    chance = odds.percent(odds.weight(likeliest))
    return f"{counted(len(odds.outcomes), 'outcome')}, likeliest {shown(likeliest, odds.estimate)} ({chance})"


def _summary(columns: Sequence[Odds], options: Options) -> list[Column]:
    figures = [_figures(odds, options) for odds in columns]
    mean, stddev, extent, median = (list(cells) for cells in zip(*figures, strict=True))
    if not any(mean):
        return [Column("", extent, "left")]
    return [
        Column("mean", mean, "right" if options.fractions else "point"),
        Column("std dev", stddev, "point"),
        Column("range", extent, "left"),
        Column("median", median),
    ]


def _fit(headers: Sequence[str], options: Options) -> bool:
    width = _OUTCOME_WIDTH + sum(max(_CHANCE_WIDTH, display_width(header)) + _GAP for header in headers)
    return options.format != "table" or width <= options.width


def _parts(columns: Sequence[Odds], headers: list[str], options: Options, may_part: bool) -> list[list[int]]:
    """The places of the columns that share each table: as many as fit, in tables of about equal width."""
    filled = [place for place, odds in enumerate(columns) if odds.outcomes]
    parts = []
    for run in alike_runs(columns) if may_part or not filled else [filled]:
        widest = max((headers[place] for place in run), key=display_width)
        size = len(run)
        if not _fit([headers[place] for place in run], options):
            size = max(1, (options.width - _OUTCOME_WIDTH) // (max(_CHANCE_WIDTH, display_width(widest)) + _GAP))
            size = math.ceil(len(run) / math.ceil(len(run) / size))
        parts += [run[start : start + size] for start in range(0, len(run), size)]
    return parts if options.all_rows else [each for part in parts for each in legible_sets(columns, part)]


def _chances(columns: Sequence[Odds], headers: Sequence[str], options: Options, detail: bool = False) -> Section:
    rows = rows_for(columns, options.view, fold=not options.all_rows)
    outcomes = _outcome_columns(rows, columns, options)
    chances = [_column(header, odds, rows, options, detail) for header, odds in zip(headers, columns, strict=True)]
    remarks = options.remark(rows.remark)
    return Section(columns=[*outcomes, *chances], remarks=remarks, row_headers=len(outcomes))


def _outcome_columns(rows: Rows, columns: Sequence[Odds], options: Options) -> list[Column]:
    """One column, or one for each name where all the outcomes are records of one kind."""
    labels, heading = rows.labels(most_digits(options)), _HEADERS.get(rows.view)
    fields, *others = {odds.distribution.fields for odds in columns}
    if others or not fields:
        return [Column(heading or "outcome", labels, "left" if isinstance(rows.outcomes[-1], str | tuple) else "right")]
    records = [outcome for outcome in rows.outcomes if isinstance(outcome, tuple)]
    named = []
    for place, (name, values) in enumerate(zip(fields, zip(*records, strict=True), strict=True)):
        cells = [shown(value, rows.estimate, most_digits(options)) for value in values]
        cells += ["" if place else label for label in labels[len(records) :]]
        header = f"{heading}: {name}" if heading and not place else name
        named.append(Column(header, cells, "left" if isinstance(values[-1], bool | str | tuple) else "right"))
    return named


def _column(header: str, odds: Odds, rows: Rows, options: Options, detail: bool) -> Column:
    distribution = odds.distribution
    as_fractions = options.fractions and distribution.exact
    # Under the error bound, digits would be noise: all that is known is that the chance is below this.
    noise = 10.0 ** math.ceil(math.log10(2 * bound)) if (bound := distribution.error_bound) else 0.0
    unlisted = _Unlisted(odds, rows.view)
    cells, bars = [], []
    for weight, (first, last) in zip(rows.weights(odds), rows.bounds(), strict=True):
        chance = weight / odds.total
        if odds.tallied:
            cell = odds.percent(weight)
        elif not weight:
            cell = "<0.01%" if unlisted.possible(first, last) else _IMPOSSIBLE
        elif as_fractions:
            cell = _fraction(weight, odds.total, options)
        elif detail and 2 * chance < noise < 1e-4:
            cell = f"<{decimal(100 * noise, 1)}%"
        elif detail and chance < 5 * noise < 1e-4:
            cell = f"{decimal(100 * chance, 1)}%"
        elif weight >= odds.total and unlisted.possible_outside(first, last):
            cell = ">99.99%"
        else:
            cell = percent(weight, odds.total, detail)
        cells.append(cell)
        bars.append(chance)
    column = Column(header, cells, "left" if odds.tallied else "right" if as_fractions else "point", bars)
    if options.counts and distribution.exact:
        return column._replace(counts=list(map(int, rows.weights(odds))), total=int(odds.total))
    return column


def _fraction(weight: Weight, total: Weight, options: Options) -> str:
    return fraction_text(Fraction(int(weight), int(total)), most_digits(options))


class _Unlisted:
    """The numbers beyond the listed outcomes of a cut or trimmed result, which are not impossible."""

    def __init__(self, odds: Odds, view: str) -> None:
        distribution = odds.distribution
        self.view = view
        self.gaps = distribution.cut or distribution.trimmed
        self.ordered = self.gaps and distribution.numeric
        if self.ordered:
            low, high = odds.ends()
            self.low, self.high = -math.inf if low is None else low, math.inf if high is None else high
            self.first, self.last = odds.numbers[0], odds.numbers[-1]
            self.holes = distribution.trimmed

    def possible(self, first: object, last: object) -> bool:
        """Whether a row in which no listed outcome counts may still have a chance."""
        if not self.ordered or not isinstance(first, int | Fraction) or not isinstance(last, int | Fraction):
            return self.gaps
        start = -math.inf if self.view == "at-most" else first
        end = math.inf if self.view == "at-least" else last
        return bool(start <= self.high and end >= self.low and (self.holes or end < self.first or start > self.last))

    def possible_outside(self, first: object, last: object) -> bool:
        """Whether a cumulative row in which every listed outcome counts may still fall short of certain."""
        if not self.ordered or not isinstance(first, int | Fraction) or not isinstance(last, int | Fraction):
            return False
        return bool(first > self.low if self.view == "at-least" else self.view == "at-most" and last < self.high)
