"""The CSV format: one header, then a row for each outcome of each result."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from diceql.base.figures import Missing
from diceql.errors import DiceError, brief, printable
from diceql.output.content.grids import Grid, grid_values, pair_grid, sweep_grid
from diceql.output.content.grouping import by_field, by_item, full_labels, groups_of, item_title
from diceql.output.content.intervals import end_fields, moment_fields, sampling_fields, value_ends
from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled, Rolled
from diceql.output.content.summary import Summary, roughness, summarise, unknown_value
from diceql.output.numbers import Number, decimal, nearest_float
from diceql.output.options import Options
from diceql.output.spelling import ALL_DIGITS, fraction_text, one_line, outcome_text
from diceql.values.answer import Answer
from diceql.values.outcomes import Outcome, digits
from diceql.values.record import fields_of

_GRID_COLUMNS = ("label", "exact", "error_bound")
_OUTCOME_COLUMNS = ("outcome", "value", "weight", "probability", "at_least", "at_most")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_DOUBLE_DIGITS = 17
_NONE = "None"  # for a figure that doesn't exist: pandas reads this spelling as missing

_Cell = TypeVar("_Cell")
_Ends = tuple[Number, Number] | None


class _Echo:
    """Makes `writerow` return its line."""

    def write(self, line: str) -> str:
        return line


def _line(cells: Iterable[object]) -> str:
    line: str = csv.writer(_Echo(), lineterminator="\n").writerow(cells)
    return line


def _text(text: str) -> str:
    """A spreadsheet reads a cell that starts with an apostrophe as text, never as a formula.

    Where the list separator is a semicolon, a cell starts after each of those too.
    """
    return ";".join(
        "'" + part if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in printable(text).split(";")
    )


def _outcome(outcome: Outcome, estimate: bool = False) -> str:
    text = outcome_text(outcome, estimate)
    return _text(text) if isinstance(outcome, str | tuple) else text


def _number(number: Outcome | float | None) -> object:
    """What a spreadsheet can calculate with, or an empty cell."""
    if number is None or isinstance(number, str | tuple) or (nearest := nearest_float(number)) is None:
        return ""
    return int(nearest) if nearest.is_integer() and abs(nearest) < 2**53 else nearest


def _place(value: Outcome) -> object:
    """A cell that stands alone: a number to calculate with if a double holds it, and otherwise its spelling."""
    return _outcome(value) if isinstance(value, int | str | tuple) or _number(value) == "" else _number(value)


def _figure(number: Number | Missing | None, exact: bool) -> object:
    """A summary has no `outcome` column to fall back on, so its figures keep what a double would lose."""
    if isinstance(number, Missing):
        return _NONE if number is Missing.NONE else ""
    if number is None or isinstance(number, float):
        return _number(number)
    beyond_doubles = not sys.float_info.min <= max(number, -number) <= sys.float_info.max
    if exact and (beyond_doubles or number.denominator == 1):
        return fraction_text(number)
    return decimal(number, _DOUBLE_DIGITS) if beyond_doubles else _number(number)


def _figures(odds: Odds) -> list[object]:
    mean, stddev, *outcomes = summarise(odds)
    return [
        _figure(mean, odds.distribution.exact),
        _figure(stddev, exact=False),
        *(_figure(outcome, not odds.estimate) for outcome in outcomes),
    ]


def _header(columns: list[str], fields: Sequence[str]) -> str:
    return _line([*columns, *(f"outcome.{name}" if name in columns else name for name in fields)])


def _named_cells(outcome: Outcome, own: Sequence[str], fields: Sequence[str]) -> list[object]:
    """The cell for each of `fields`, where the outcome's places have the names `own`."""
    return [_place(outcome[own.index(name)]) if name in own and isinstance(outcome, tuple) else "" for name in fields]


def _trust(*distributions: Answer) -> tuple[object, object]:
    bounds = [distribution.error_bound for distribution in distributions]
    bound = None if None in bounds else max(filter(None, bounds), default=0)
    return str(all(distribution.exact for distribution in distributions)).lower(), _number(bound)


def results_text(results: Sequence[Labelled], options: Options) -> Iterator[str]:
    if options.view == "grid" and any(len(each.bindings) == 2 or each.distribution.places == 2 for each in results):
        yield from _grid_lines(results)
        return
    if options.view == "summary" and results:
        results = by_field(results)
    names = list(dict.fromkeys(name for result in results for name, _ in result.bindings))
    fields = list(dict.fromkeys(name for result in results for name in result.distribution.fields))
    figures = Summary._fields if options.view == "summary" else _OUTCOME_COLUMNS
    header = ["label", *figures, "exact", "error_bound", *(f"for {one_line(name)}" for name in names)]
    simulated = any(result.distribution.sampled for result in results)

    def gained(odds: Odds) -> dict[str, object]:
        if simulated and options.view == "summary":
            return sampling_fields(odds.distribution) | moment_fields(odds.distribution)
        return odds.sampled_fields() if simulated else {}

    yield _header([*header, *(gained(Odds(results[0].distribution)) if simulated else ())], fields)
    for result in results:
        odds, bindings = Odds(result.distribution), dict(result.bindings)
        label = _text(one_line(result.label))
        ending = [
            *_trust(result.distribution),
            *(_outcome(bindings[name]) if name in bindings else "" for name in names),
        ]
        if options.view == "summary":
            yield _line((label, *_figures(odds), *ending, *_cells(gained(odds)), *[""] * len(fields)))
        elif not odds.outcomes:
            yield _line((label, *[""] * len(figures), *ending, *_cells(gained(odds)), *[""] * len(fields)))
        else:
            yield from _outcome_lines(label, odds, ending, fields, simulated)


def _cells(fields: Mapping[str, object]) -> list[object]:
    return [str(cell).lower() if isinstance(cell, bool) else cell for cell in fields.values()]


def _outcome_lines(label: str, odds: Odds, ending: list[object], fields: list[str], simulated: bool) -> Iterator[str]:
    share, own, end = odds.share, odds.distribution.fields, _line([*ending, *[""] * len(fields)])
    opening = _line((label, ""))[:-1]
    unknown = unknown_value(odds.distribution)
    views = zip(odds.outcomes, odds.weights(), odds.weights("at-least"), odds.weights("at-most"), strict=True)
    for outcome, weight, at_least, at_most in views:
        if own or simulated:
            gained = _cells(odds.sampled_fields((weight, at_least, at_most))) if simulated else []
            end = _line([*ending, *gained, *_named_cells(outcome, own, fields)])
        # Numbers bypass the writer, which is slow to scan thousands of digits for commas.
        spelled = unknown or _outcome(outcome, odds.estimate)
        spelled = _line((spelled, ""))[:-2] if isinstance(outcome, str | tuple) else spelled
        start = f"{opening}{spelled},{'' if unknown else _number(outcome)}"
        count = digits(weight) if isinstance(weight, int) else ""
        yield f"{start},{count},{share(weight)},{share(at_least)},{share(at_most)},{end}"


class _GridRow(NamedTuple):
    label: str
    name: str
    value: str
    cells: dict[str, object]
    trust: tuple[object, object]


def _grid_lines(results: Sequence[Labelled]) -> Iterator[str]:
    """All the grids under one header, in which a column stands once."""
    rows = [row for group in groups_of(results) for row in _grid_rows(group)]
    names = list(dict.fromkeys(row.name for row in rows))
    headers = list(dict.fromkeys(header for row in rows for header in row.cells))
    yield _line(
        [
            "label",
            *(f"for {name}" if name in _GRID_COLUMNS else name for name in names),
            *map(_text, headers),
            "exact",
            "error_bound",
        ]
    )
    for row in rows:
        value = row.value if re.fullmatch(r"-[\d./]+", row.value) else _text(row.value)
        values = (value if name == row.name else "" for name in names)
        yield _line([_text(row.label), *values, *(row.cells.get(header, "") for header in headers), *row.trust])


def _grid_rows(group: Sequence[Labelled]) -> Iterator[_GridRow]:
    if values := grid_values(group):
        for item in by_item(by_field(values)):
            sweep, trust = sweep_grid(item, ALL_DIGITS), _trust(*(result.distribution for result in item))
            texts = {at: roughness(r.distribution) or _place(r.distribution.value) for at, r in sweep.cells.items()}
            rows = _rows_of(item_title(item), sweep, texts, "", trust)
            ends: Mapping[tuple[int, int], _Ends] = {
                at: value_ends(each.distribution) for at, each in sweep.cells.items()
            }
            yield from _with_intervals(rows, [each.distribution for each in item], ends, None)
        return
    for result, label in zip(group, full_labels(group), strict=True):
        if result.distribution.places != 2:
            raise DiceError(
                f'"{brief(label)}" has no grid',
                hint="a grid needs a result with two places, as (d6, d8) has, or a for over two names",
            )
        odds = Odds(result.distribution)
        pairs = pair_grid(odds, False, ALL_DIGITS)
        shares = {at: odds.share(weight) for at, weight in pairs.cells.items()}
        rows = _rows_of(label, pairs, shares, 0, _trust(result.distribution))
        ends = {at: odds.interval(weight) for at, weight in pairs.cells.items()}
        yield from _with_intervals(rows, [result.distribution], ends, odds.interval(0))


def _with_intervals(
    rows: Iterable[_GridRow], answers: list[Answer], ends: Mapping[tuple[int, int], _Ends], unlisted: _Ends
) -> Iterator[_GridRow]:
    """In a simulation, each column gains two for its interval. `kept` is the least of the grid."""
    least = min((each for each in answers if each.sampled), key=lambda each: each.kept or 0, default=None)
    for down, row in enumerate(rows):
        if least is not None:
            for across, header in enumerate(list(row.cells)):
                row.cells.update(end_fields(header, ends.get((down, across), unlisted)))
            row.cells.update(sampling_fields(least), sampled="true")
        yield row


def _rows_of(
    label: str, grid: Grid[_Cell], cells: Mapping[tuple[int, int], object], empty: object, trust: tuple[object, object]
) -> Iterator[_GridRow]:
    headers = grid.headers()
    for row, value in enumerate(grid.down.labels):
        filled = {header: cells.get((row, column), empty) for column, header in enumerate(headers)}
        yield _GridRow(label, grid.down.name, value, filled, trust)


def rolls_text(rolls: Iterable[Rolled], options: Options) -> Iterator[str]:
    """Rolls come one by one, so only the first can add its record's names to the header."""
    rest = iter(rolls)
    first = list(islice(rest, 1))
    fields = fields_of(first[0].value) if first else ()
    yield _header(["label", "outcome", "value", "exact", "trace"], fields)
    for roll in chain(first, rest):
        outcome, exact = _outcome(roll.value, not roll.exact), str(roll.exact).lower()
        cells = (_text(one_line(roll.label)), outcome, _number(roll.value), exact, _text(roll.trace))
        yield _line((*cells, *_named_cells(roll.value, fields_of(roll.value), fields)))
