"""`load`: a sheet becomes one constant, a tuple of records. Each column's cells say what kind it is."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias, cast

from diceql.base.text import composed
from diceql.core import advice
from diceql.core.nodes import Constant, Node
from diceql.core.signatures import Signature
from diceql.errors import EvaluationError, ParseError, Source, Span, brief, printable
from diceql.limits import Budget
from diceql.syntax import tree
from diceql.syntax.lexer import unpasted
from diceql.syntax.parser import parse
from diceql.syntax.sheets import Sheet, read_sheet
from diceql.values.plain import FALSE, TRUE, Value
from diceql.values.record import named
from diceql.values.stored import Gap, Way

Lower: TypeAlias = Callable[[tree.Node], Node]  # among no names and no functions

_CELL_BYTES = 100
_LONGEST = 100  # characters of a number or a roll
_TRUTHS = {"true": TRUE, "false": FALSE}
_NUMBER = re.compile(r"([-+]?) ?((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d\d?)?|\d+/0*[1-9]\d*) ?(%?)", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:[., ']\d{3})+(?:[.,]\d+)? ?%?")
_DECIMALS = re.compile(r"\d([.,])(?:\d\d?|\d{4,}) ?%?\Z")
_TERM = r"(?:\d*+[dD](?:\d++|[%fF])(?:(?:ro|rr|!!|!p|!|min|max|k[hl]?|d[hl]?)(?:[<>]=)?\d*+)*+|\d++)"
_NOTATION = re.compile(rf"(?=.*[dD])[-+( ]*+{_TERM}(?:[-+*/() ]++{_TERM})*+[) ]*+", re.ASCII)


def lowered(call: tree.Call, signature: Signature, budget: Budget, lower: Lower) -> Node:
    path = advice.only_argument(call, signature)
    if not isinstance(path, tree.Literal) or not isinstance(path.value, str):
        raise EvaluationError("load takes a file's path, written in quotes", path.span, 'as in load("monsters.csv")')
    source = budget.read(path.value, call.span)
    assert budget.files
    if source.name not in budget.files.made:
        budget.files.made[source.name] = _constant(read_sheet(source), call.span, budget, lower)
    first = cast("Constant", budget.files.made[source.name])
    node = Constant(call.span, first.value)
    node.ways = first.ways
    return node


def _constant(sheet: Sheet, span: Span, budget: Budget, lower: Lower) -> Constant:
    budget.keep("this sheet", _CELL_BYTES * len(sheet.rows) * len(sheet.names))
    ways: dict[Node, str] = {}
    columns, names = [_column(sheet, name, ways, budget, lower) for name in sheet.names], tuple(sheet.names)
    node = Constant(span, cast("Value", tuple([named(names, places) for places in zip(*columns, strict=True)])))
    node.ways = ways
    return node


def _column(sheet: Sheet, name: str, ways: dict[Node, str], budget: Budget, lower: Lower) -> list[object]:
    cells = [row.cells[sheet.names[name]] for row in sheet.rows]
    counts = Counter(filter(None, cells))
    marks = {mark[1] for cell in counts if (mark := _DECIMALS.search(cell[:_LONGEST]))}
    found: dict[str, Value | Node | None] = {}  # None for a number that can be read in two ways
    for cell in counts:
        budget.tick()
        if len(plain := unpasted(cell)) > _LONGEST:
            continue
        if (number := _number(plain, marks, sheet.separator)) is not None or _GROUPED.fullmatch(plain):
            found[cell] = number
        elif _NOTATION.fullmatch(plain):
            with suppress(ParseError, EvaluationError):
                found[cell] = lower(parse(Source(cell), budget).statements[0].candidates[0].expression)
    wanted = "a number"
    if not _is_most(found, counts):
        wanted, found = "true or false", {cell: _TRUTHS[cell.lower()] for cell in counts if cell.lower() in _TRUTHS}
        if not _is_most(found, counts):
            return [printable(composed(cell, budget)) for cell in cells]
    values: dict[str, object] = {cell: value for cell, value in found.items() if value is not None}
    if any(isinstance(value, Node) for value in found.values()):
        wanted = "a number or a roll"
        for cell, value in found.items():
            if value is not None:
                node = value if isinstance(value, Node) else Constant(Span(Source(cell), 0, len(cell)), value)
                values[cell], ways[node] = Way((node, ()), f"die({cell})"), name

    def gap(cell: str, number: int, span: Span) -> Gap:
        where = f'{brief(span.source.name, 80)}, row {number}, column "{brief(name)}"'
        if cell in found:
            hint = "write it without a mark between thousands; if it is a decimal, add a 0 at its end"
            return Gap(f'{where}: "{cell}" may have a mark between thousands, or decimals', span, hint)
        fault = f'"{brief(cell)}" is not {wanted}' if cell else "the cell is empty"
        return Gap(f"{where}: {fault}", span, f"write {wanted} there, as in the rest of the column")

    pairs = zip(cells, sheet.rows, strict=True)
    return [values[cell] if cell in values else gap(cell, row.number, row.span) for cell, row in pairs]


def _is_most(found: dict[str, Value | Node | None], counts: Counter[str]) -> bool:
    """Whether the other cells are so few that they must be slips."""
    good = sum(counts[cell] for cell in found)
    return counts.total() - good <= max(1, good // 10) and 2 * good > counts.total()


def _number(cell: str, marks: set[str], separator: str) -> int | Fraction | None:
    """`marks` are the decimal marks of its column, which say what 1,200 is. Failing that, the separator may."""
    if _GROUPED.fullmatch(cell):
        decimal = min(marks) if len(marks) == 1 else "," if separator == ";" else "."
        thousands = ".,".replace(decimal, "")
        if thousands in cell and len(marks) != 1:
            return None
        cell = re.sub(f"[ '{thousands}]", "", cell)
    if not (found := _NUMBER.fullmatch(cell)):
        return None
    sign, digits, percent = found.groups()
    if digits.isdigit() and not percent:
        return int(sign + digits)
    value = Fraction(sign + digits.replace(",", ".")) / (100 if percent else 1)
    return value.numerator if value.denominator == 1 else value
