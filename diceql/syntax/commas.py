"""Tells a comma inside a number, as in `1,000` or `0,5`, from one between the items of a list."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from diceql.errors import ParseError, Span
from diceql.syntax import tree

# The patterns are compiled when a comma has digits on both sides, which keeps that out of start-up.
_HEAD = r"(?:(?<![\w.])|(?<=\.\.)|(?<=[dD])(?<![^\W0-9][dD]))[0-9]{1,9}\Z"
_RUN = r"[0-9]++(?:,[0-9]++(?!_))++"
_THOUSANDS = r"(?<![0-9])[1-9][0-9]{0,2}(?:,[0-9]{3}(?![0-9])){1,20}"
_SHORT_THOUSANDS = r"(?<![0-9])[1-9][0-9]?(?:,[0-9]{3}(?![0-9])){1,20}"
_LAKHS = r"[1-9][0-9]?(?:,[0-9]{2}){1,5},0[0-9]{2}"
_DECIMAL = r"[0-9]+,[0-9]{1,9}"
_FRACTION = r"(?:(?!4,5)[0-9],(?:5|25|75)|0,(?:[2-9]|[0-9]{2,9}))"  # sloppy spacing is commoner than other decimals
_PADDED_DECIMAL = r"[0-9],0[0-9]{1,8}"
_END = r"(?![\w.]|,[0-9])"
_MOST_GROUPS = 4  # more different groups of three digits than this are the faces of a hundreds die


def check(items: Sequence[tree.Node], function: str = "", too_many: str = "") -> None:
    """Refuse a comma between these items where it may well be in a number.

    They may be the arguments of a `function`. If it can't take them all, `too_many` is the hint for that.
    """
    tight = [left for left, right in pairwise(items) if right.span.start == left.span.end + 1]
    if not tight:
        return
    text, runs = tight[0].span.source.text, list(_runs(tight))
    gaps = {text[left.span.end : right.span.start] for left, right in pairwise(items)} - {","}
    spaced = any("\n" not in gap for gap in gaps)
    in_pairs = spaced and all(run.text.count(",") == 1 for run, _ in runs)
    # No one gives min or max two plain numbers beside a roll.
    extreme = function in ("min", "max") and len(items) > 2 and not all(type(each) is tree.Literal for each in items)
    if function == "table" and not all(type(each) is tree.Keyed for each in items[1:]):
        too_many = "give each row a colon"
    for run, item in runs:
        pointless, short = _is_pointless(item, run), run.text.index(",") < 3
        whole = pointless or spaced or (short and bool(gaps))
        within = _THOUSANDS if too_many else _SHORT_THOUSANDS if extreme else ""
        if pointless or (in_pairs and (extreme or too_many)):
            decimal = _DECIMAL
        else:
            decimal = _FRACTION if too_many or (in_pairs and function in ("", "deck", "pool")) else ""
        if found := _number(run, whole, within, decimal):
            raise _refusal(*found, too_many or "put a space after each comma for a list")


def outside_lists(before: Span, otherwise: str) -> ParseError | None:
    """For the comma after this token, where the grammar has no list. `otherwise` is the hint if one was meant."""
    run = _run_at(before)
    in_sum = run and re.search(r"[-+*/<>=×÷]\s*\Z", run.source.text[max(0, run.start - 4) : run.start])
    found = run and _number(run, True, "", _DECIMAL if in_sum else _FRACTION)
    return _refusal(*found, otherwise) if found else None


def _runs(items: Sequence[tree.Node]) -> Iterator[tuple[Span, tree.Node]]:
    """Each stretch of digits and commas, with the item in which it begins."""
    end = 0
    for item in items:
        if item.span.end > end and (run := _run_at(item.span)):
            end = run.end
            yield run, item


def _run_at(before: Span) -> Span | None:
    text = before.source.text
    head = text[before.end - 1 : before.end].isdigit() and re.compile(_HEAD).search(
        text, max(0, before.end - 9), before.end
    )
    found = head and re.compile(_RUN).match(text, head.start())
    return Span(before.source, *found.span()) if found else None


def _is_pointless(item: tree.Node, run: Span) -> bool:
    """Whether the item, if it ended at the comma, would be such as `x * 1` or `500..2`."""
    if type(item) is tree.Range and type(item.low) is type(item.high) is tree.Literal:
        low, high = item.low.value, item.high.value
        return type(low) is int and type(high) is int and low >= high and bool(re.fullmatch(_THOUSANDS, run.text))
    before = run.source.text[max(0, run.start - 4) : run.start].rstrip()
    return run.text[:2] in ("0,", "1,") and run.text.count(",") < 3 and before.endswith(("*", "×", "/", "÷"))


def _number(run: Span, whole: bool, within: str, decimal: str) -> tuple[Span, str] | None:
    """Where in the run a number is, and its spelling.

    A group that starts with a zero is evidence enough, unless the list pads all its numbers. Other evidence lets the
    `whole` run be thousands, or gives a pattern for thousands `within` it, or one for a `decimal`.
    """
    written, groups = run.text, run.text.split(",")
    if re.match("0[0-9]", written) or (len(set(groups)) > _MOST_GROUPS and set(map(len, groups)) == {3}):
        return None
    of_die = run.source.text[run.start - 1 : run.start] in ("d", "D") and groups[0] != "1"
    padded = (found for found in re.finditer(_THOUSANDS, written) if ",0" in found[0])
    found = re.fullmatch(_LAKHS, written) or next(padded, None)
    found = found or (re.fullmatch(_THOUSANDS, written) if whole and not of_die else None)
    found = found or (re.compile(within).search(written, of_die) if within else None)
    if found:
        return Span(run.source, run.start + found.start(), run.start + found.end()), found[0].replace(",", "")
    patterns = filter(None, (decimal, _PADDED_DECIMAL))
    if not of_die and any(re.compile(each + _END).match(run.source.text, run.start) for each in patterns):
        return run, written.replace(",", ".")
    return None


def _refusal(where: Span, number: str, otherwise: str) -> ParseError:
    message = f'"{where.text}" looks like one number, but a comma always separates'
    return ParseError(message, where, f"write {number} for one number; otherwise {otherwise}")
