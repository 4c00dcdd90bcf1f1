"""Results that are single values: one alone, a list, or a grid over two names."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from diceql.output.content.folding import FOLDED_ROWS, MOST_ROWS
from diceql.output.content.grids import sweep_grid
from diceql.output.content.grouping import (
    Group,
    by_item,
    is_chance,
    is_choice,
    is_rounded,
    item_title,
    labels_by,
    labels_vary,
    title_and_names,
)
from diceql.output.content.intervals import sampled_value
from diceql.output.content.subjects import Labelled
from diceql.output.content.summary import caveat, roughness
from diceql.output.numbers import Number, decimal, percent, resolved
from diceql.output.options import Options
from diceql.output.spelling import ALL_DIGITS, CELL_DIGITS, ESTIMATE_DIGITS, fraction_text, one_line, shown
from diceql.output.tables.sections import Column, Section
from diceql.values.answer import Answer

_PERCENT_DIGITS, _SMALL_CHANCE = 4, Fraction(1, 10_000)
_ROUNDED_DIGITS = 60
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"
_BLOCK = 10  # letters under one header
_LAST_ROWS = 8  # what a folded sweep keeps of its end
_SHORT_FRACTION = 30  # the digits of a denominator that is still worth reading


def most_digits(options: Options, most: float = CELL_DIGITS) -> float:
    """Only the table format shortens numbers."""
    return most if options.format == "table" else ALL_DIGITS


def value_sections(group: Group, options: Options, alone: bool) -> Iterator[Section]:
    """`alone` says that the group is the whole report, so that one value needs no label."""
    if not group[0].bindings:
        bare = alone and len(group) == 1 and not group[0].named and options.format == "table"
        sections = [Section(facts=[_full(group[0], options)]) if bare else _labelled(group, options)]
    elif len(group[0].bindings) == 2:
        sections = [_folded(_grid(item, options) or _sweep(item, options), options) for item in by_item(group)]
    else:
        sections = [_folded(_sweep(group, options), options)]
    remarks = list(sections[-1].remarks)
    if options.format == "table" and any(" digits)" in text for section in sections for text in _texts(section)):
        remarks.append("the plain format prints every digit")
    if not group[0].bindings and any(_too_long_a_fraction(result, options) for result in group):
        remarks += options.remark("rounded", "--fractions shows the fraction")
    if reason := caveat(*(result.distribution for result in group)):
        remarks.append(reason)
    yield from sections[:-1]
    yield sections[-1]._replace(remarks=remarks)


def _texts(section: Section) -> list[str]:
    return [*section.facts, *(cell for column in section.columns[section.row_headers :] for cell in column.cells)]


def _full(result: Labelled, options: Options, most: float = math.inf) -> str:
    """The exact value, and beside a fraction its decimal or percentage."""
    distribution = result.distribution
    value, estimate = distribution.value, distribution.error_bound is None
    most = most_digits(options, min(most, max(CELL_DIGITS, options.width - 1)))
    if distribution.sampled:
        return value_text(result, 0, options)
    if estimate and distribution.numeric:
        if rough := roughness(distribution):
            return rough
        rounded = _chance(distribution) if is_chance(result) else shown(value, estimate)
        return rounded if rounded[0] in "<>" else f"≈ {rounded}"
    if not isinstance(value, Fraction) or value.denominator == 1:
        return shown(value, estimate, most)
    if is_chance(result):
        rounded, exact = _chance(distribution), 10_000 % value.denominator == 0
    else:
        rounded = decimal(value, _ROUNDED_DIGITS if is_rounded(result) else 6)
        exact = "e" not in rounded and Fraction(rounded) == value
    if _too_long_a_fraction(result, options):
        return rounded if rounded[0] == ">" else f"≈ {rounded}"
    return f"{fraction_text(value, most)} {'=' if exact else '≈'} {rounded}"


def _too_long_a_fraction(result: Labelled, options: Options) -> bool:
    value = result.distribution.value
    if options.fractions or options.format != "table" or not result.distribution.exact:
        return False
    return isinstance(value, Fraction) and value.denominator >= 10**_SHORT_FRACTION


def _chance(distribution: Answer) -> str:
    chance = distribution.value
    if not chance:
        return "0%" if distribution.exact else "<0.01%"
    if any(estimate.digits < _PERCENT_DIGITS for estimate in distribution.estimates()) and chance >= _SMALL_CHANCE:
        return f"{decimal(100 * chance)}%"  # without zeros that would pass for known digits
    return percent(chance.numerator, chance.denominator, detail=True)


def value_text(result: Labelled, spread: Number, options: Options) -> str:
    distribution = result.distribution
    value, estimate = distribution.value, distribution.error_bound is None
    if distribution.sampled:
        # With no interval, a number would pass for one of its exact neighbours.
        bare = distribution.numeric and not distribution.estimates() and not is_choice(result)
        return "≈ " * bare + sampled_value(distribution, is_chance(result))
    if isinstance(value, bool | str | tuple) or (options.fractions and not estimate):
        return shown(value, estimate, most_digits(options))
    if rough := roughness(distribution):
        return rough
    if is_chance(result):
        return _chance(distribution)
    if value.denominator == 1 and not estimate:
        return shown(value, False, most_digits(options))
    return resolved(value, spread, _ROUNDED_DIGITS if is_rounded(result) else 5)


def least_range(*lines: Iterable[Labelled | None]) -> Number:
    """The least range of any line of values that differ. The error of estimates is no difference."""
    ranges = []
    for line in lines:
        numbers = [result.distribution for result in line if result is not None and result.distribution.numeric]
        if values := [number.value for number in numbers]:
            noise = 0 if all(number.exact for number in numbers) else Fraction(abs(values[0]), 10**ESTIMATE_DIGITS)
            ranges += [extent] if (extent := max(values) - min(values)) > noise else []
    return min(ranges, default=0)


def _value_column(header: str, results: list[Labelled | None], spread: Number, options: Options) -> Column:
    cells = ["" if result is None else value_text(result, spread, options) for result in results]
    return Column(header, cells, "point" if all(r is None or r.distribution.numeric for r in results) else "left")


def _labelled(group: Group, options: Options) -> Section:
    headers = ("", "") if options.format == "table" else ("result", "value")
    labels = Column(headers[0], [one_line(result.label) for result in group], "left")
    return Section(columns=[labels, Column(headers[1], [_full(r, options, CELL_DIGITS) for r in group], "left")])


def _sweep(group: Group, options: Options) -> Section:
    items = by_item(group)
    columns = [_value_column(item_title(item), list(item), least_range(item), options) for item in items]
    if len(items) == 1:
        title, names = title_and_names(group)
        if all(is_chance(result) for result in group):
            columns = [columns[0]._replace(bars=[float(result.distribution.value) for result in group])]
        if not title and len({result.label for result in group}) == len(group):
            return Section(columns=[Column("", names, "left"), *columns])
    names_columns = [
        Column(one_line(name), [shown(result.bindings[place][1]) for result in items[0]])
        for place, (name, _) in enumerate(group[0].bindings)
    ]
    if len(items) == 1:
        header = "chance" if columns[0].bars else "choice" if is_choice(group[0]) else "value"
        leading = [*names_columns, *_label_columns(group)]
        return Section(item_title(group), (), [*leading, columns[0]._replace(header=header)], (), len(leading))
    columns = [each for item, column in zip(items, columns, strict=True) for each in (*_label_columns(item), column)]
    return Section(columns=[*names_columns, *columns], row_headers=len(names_columns))


def _label_columns(item: Group) -> list[Column]:
    return [Column("", [one_line(result.label) for result in item], "left")] if labels_vary(item) else []


def _grid(item: Group, options: Options) -> Section | None:
    """None where the labels belong to neither the rows nor the columns, so that a grid has no place for them."""
    grid = sweep_grid(item, CELL_DIGITS, as_met=options.view != "grid")
    leading, headers = [Column(*grid.down)], grid.headers()
    if labels_vary(item):
        results = list(grid.cells.values())
        if labels := labels_by(results, (row for row, _ in grid.cells)):
            leading.append(Column("", [labels[row] for row in sorted(labels)], "left"))
        elif labels := labels_by(results, (column for _, column in grid.cells)):
            headers = [f"{labels[column]} ({header})" for column, header in enumerate(headers)]
        else:
            return None
    cells = list(map(grid.column, range(len(headers))))
    spread = least_range(cells[0], [column[0] for column in cells])
    columns = [_value_column(name, each, spread, options) for name, each in zip(headers, cells, strict=True)]
    section = Section(item_title(item), columns=[*leading, *columns], row_headers=len(leading))
    width = sum(2 + max(map(len, (column.header, *column.cells))) for column in section.columns)
    crowded = options.format == "table" and width > options.width and not options.all_rows
    return _lettered(section, options) if crowded and is_choice(item[0]) else section


def _lettered(grid: Section, options: Options) -> Section:
    """A strategy with one letter for each choice, so that its shape can be seen."""
    leading, columns = grid.columns[: grid.row_headers], grid.columns[grid.row_headers :]
    labels = sorted({cell for column in columns for cell in column.cells} - {""})
    if len(labels) > len(_ALPHABET):
        return grid
    initials = [label[0] for label in labels]
    distinct = len(set(initials)) == len(labels) and all(each.isascii() and each.isalnum() for each in initials)
    letters = dict(zip(labels, initials if distinct else _ALPHABET, strict=False))
    blocks = []
    for start in range(0, len(columns), _BLOCK):
        rows = zip(*(column.cells for column in columns[start : start + _BLOCK]), strict=True)
        blocks.append(
            Column(columns[start].header, ["".join(letters.get(c, " ") for c in row) for row in rows], "left")
        )
    key = ", ".join(f"{letter} is {label}" for label, letter in letters.items())
    return grid._replace(columns=[*leading, *blocks], remarks=options.remark(key, "--all spells them out"))


def _folded(section: Section, options: Options) -> Section:
    count = len(section.columns[0].cells)
    if options.all_rows or count <= MOST_ROWS:
        return section
    head = FOLDED_ROWS - _LAST_ROWS
    columns = [
        column._replace(
            cells=[*column.cells[:head], "" if place else "…", *column.cells[-_LAST_ROWS:]],
            bars=[*column.bars[:head], 0, *column.bars[-_LAST_ROWS:]] if column.bars else (),
        )
        for place, column in enumerate(section.columns)
    ]
    remark = f"{count:,} rows folded to the first {head} and the last {_LAST_ROWS}"
    return section._replace(columns=columns, remarks=[*section.remarks, *options.remark(remark)])
