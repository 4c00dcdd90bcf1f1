"""What the operators and `table` do to envelopes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from diceql.base.estimate import Exact
from diceql.core import nodes
from diceql.kernels.order import HOLDS
from diceql.values import envelope, shapes
from diceql.values.envelope import ANYTHING, EITHER, Envelope, Places, Shape, number, total
from diceql.values.plain import FALSE, TRUE

Key = tuple[Envelope | None, Envelope | None]  # the ends of one key of a table; None is open
YES, NO = shapes.of_value(TRUE), shapes.of_value(FALSE)


def operated(node: nodes.Field | nodes.Operation, parts: list[Shape]) -> Shape:
    totals = list(map(total, parts))
    first = totals[0] if totals else ANYTHING
    if isinstance(node, nodes.Field):
        if not isinstance(first, Places) or (index := node.index_in(first.fields, len(first.places))) is None:
            return ANYTHING
        return first.places[index]
    if type(node) is nodes.Joint:
        return Places(tuple(totals), tuple(node.symbols))
    if type(node) is nodes.Put and isinstance(first, Places) and set(node.symbols) <= set(first.fields):
        changed = dict(zip(first.fields, first.places, strict=True)) | dict(zip(node.symbols, totals[1:], strict=True))
        return first._replace(places=tuple(changed.values()))
    if type(node) is nodes.Sum:
        signed = [
            each if symbol == "+" else envelope.each_number(envelope.negated, each)
            for symbol, each in zip(node.symbols, totals, strict=True)
        ]
        first = envelope.each_number(lambda each: each.within(*each.ends), signed[0])  # a truth becomes a number
        for each in signed[1:]:
            first = envelope.place_by_place(envelope.plus, first, each)
        return first
    numbers = list(map(number, totals))
    if type(node) is nodes.Product:
        result = numbers[0]
        for symbol, right in zip(node.symbols, numbers[1:], strict=True):
            result = envelope.PRODUCTS[symbol](result, right)
        return result
    if type(node) is nodes.Power:
        result = numbers.pop()
        while numbers:
            result = envelope.power(numbers.pop(), result)
        return result
    if type(node) is nodes.Compare:
        pairs = zip(node.symbols, numbers, numbers[1:], strict=False)
        return _verdict([verdicts(symbol, left, right) for symbol, left, right in pairs], settling=False)
    truths = [{value for value in (False, True) if each.value is not (FALSE if value else TRUE)} for each in numbers]
    if type(node) is nodes.Not:
        return _verdict([{not value for value in truths[0]}], settling=False)
    return _verdict(truths, settling=node.symbols[0] == "or") if type(node) is nodes.Logic else ANYTHING


def verdicts(symbol: str, left: Envelope, right: Envelope) -> set[bool]:
    if isinstance(left.value, str) and isinstance(right.value, str):
        return {(left.value == right.value) == (symbol == "==")}
    return {holds for holds, possible in zip(HOLDS[symbol], envelope.signs(left, right), strict=True) if possible}


def _verdict(truths: list[set[bool]], settling: bool) -> Shape:
    """Of a chain of `or`, which a true part settles, or of `and`."""
    if {settling} in truths or all(each == {not settling} for each in truths):
        return YES if ({settling} in truths) == settling else NO
    return EITHER


def rows_met(subject: Envelope, rows: Sequence[Sequence[Key]]) -> tuple[list[int], bool]:
    """The rows of a table that the subject may land on, and whether it must land on one."""
    met = []
    for index, keys in enumerate(rows):
        if any(_may_hold(subject, key) for key in keys):
            met.append(index)
        if any(_must_hold(subject, key) for key in keys):
            return met, True
    rest = subject
    for low, high in sorted((key for keys in rows for key in keys), key=_start):
        if _must_hold(rest, (low, high)):
            return met, True
        if high is not None and high.low is not None and _must_hold(rest, (low, None)):
            rest = envelope.compared(rest, HOLDS[">"], envelope.exactly(high.low))
    return met, False


def _start(key: Key) -> Exact | float:
    return -math.inf if key[0] is None or key[0].high is None else key[0].high


def _may_hold(subject: Envelope, key: Key) -> bool:
    low, high = key
    if low is not None and isinstance(low.value, str):
        return True in verdicts("==", subject, low)
    return all(end is None or True in verdicts(symbol, subject, end) for symbol, end in ((">=", low), ("<=", high)))


def _must_hold(subject: Envelope, key: Key) -> bool:
    low, high = key
    if low is not None and isinstance(low.value, str):
        return subject.value == low.value
    return all(end is None or verdicts(symbol, subject, end) == {True} for symbol, end in ((">=", low), ("<=", high)))
