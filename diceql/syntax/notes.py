"""Notes on text that has a meaning here, but another in some dice tool or in its writer's mind."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from operator import add, mul, sub, truediv

from diceql.errors import brief
from diceql.syntax import tree
from diceql.syntax.quoting import quoted, unused
from diceql.values.operators import MIRRORED

_COMPARISONS = frozenset({"==", "<", "<=", ">", ">="})
_ARITHMETIC = {"+": add, "-": sub, "*": mul, "/": truediv}
_DIGITS = {
    66: "two dice read as digits write 10*d6 + d6",
    666: "three dice read as digits write 100*d6 + 10*d6 + d6",
}
_LONG_CHAIN = 8
_LARGE = 10**9


def note(node: tree.Dice | tree.Chain | tree.Call) -> str:
    """What to tell the writer of this node, or ""."""
    if isinstance(node, tree.Dice):
        return _dice_note(node)
    if isinstance(node, tree.Call):
        if len(node.arguments) == 2 and isinstance(test := node.arguments[1], tree.PartialComparison):
            return _test_note(node, test)
        return _rounding_note(node) if node.function.name == "round" and len(node.arguments) == 1 else ""
    for place, operator in enumerate(node.operators):
        if operator in _COMPARISONS or operator == "%":
            left, right = node.operands[place : place + 2]
            if operator != "%":
                found = _fraction_note(left, operator, right) or _comparison_note(left, operator, right)
            else:
                found = _percent_note(left, right) or (_remainder_note(node, place) if place < _LONG_CHAIN else "")
            if found:
                return found
    return ""


def _quoted(node: tree.Node) -> str:
    return quoted(node.span.text)


def _dice_note(dice: tree.Dice) -> str:
    modifiers = dice.modifiers
    for modifier in modifiers:
        if modifier.name == "!" and modifiers[-1].name[0] in "kd":
            written, place = dice.span.text, modifier.span.start - dice.span.start
            compound = quoted(f"{written[:place]}!{written[place:]}")
            return (
                f"in {_quoted(dice)} the extra dice are kept or dropped separately; {compound} adds each chain up first"
            )
    for modifier in modifiers:
        if modifier.name[0] in "!r" and _matches_no_face(dice.die, modifier):
            compares = modifier.name[0] == "!" and modifier.comparison != "==" and modifier is modifiers[-1]
            total = "; to test the total, put spaces around the comparison" * compares
            return f'in {_quoted(dice)} no face matches "{brief(modifier.span.text)}", so it does nothing{total}'
    if isinstance(dice.die, tree.NumberedDie) and dice.die.high in _DIGITS:
        return f"d{dice.die.high} has {dice.die.high} sides; for {_DIGITS[dice.die.high]}"
    return ""


def _matches_no_face(die: tree.Die, modifier: tree.Modifier) -> bool:
    number = modifier.number.value if isinstance(modifier.number, tree.Literal) else None
    if not isinstance(die, tree.NumberedDie) or not isinstance(number, int):
        return False
    return (number > die.high and modifier.comparison != "<=") or (number < die.low and modifier.comparison != ">=")


def _percent_note(left: tree.Node, right: tree.Node) -> str:
    """For a `%` that is spaced as a percentage is, or has a sign after it that is spaced as an operator."""
    text = left.span.source.text
    touching = text[left.span.end] == "%"
    if isinstance(right, tree.Prefix):
        doubtful = touching or right.operator == "+" or text[right.span.start + 1].isspace()
    else:
        doubtful = touching and isinstance(left, tree.Literal) and text[left.span.end + 1].isspace()
    number = _quoted(left)
    told = f"{number} % ({_quoted(right)}) is a remainder; for {number} percent of x write x * {number}/100"
    return told if doubtful else ""


def _remainder_note(chain: tree.Chain, place: int) -> str:
    operands = chain.operands[: place + 1]
    left = tree.Chain(operands[0].span.through(operands[-1].span), operands, chain.operators[:place])
    right = chain.operands[place + 1]
    if not (_may_be_negative(left) or _may_be_negative(right)):
        return ""
    top, bottom = _quoted(left), _quoted(right)
    a = unused("a", bottom)
    return (
        f"{top} % {bottom} takes the sign of the divisor; for the remainder of Roll20 and Foundry "
        f"write let {a} = {top}, b = {bottom} in {a} - b * trunc({a} / b)"
    )


def _rounding_note(call: tree.Call) -> str:
    number = call.arguments[0]
    if not (_may_be_negative(number) and any(mark in number.span.text for mark in "/÷.½")):
        return ""
    written = _quoted(number)
    return (
        f"round({written}) takes a negative half away from zero; "
        f"to take it up, as Roll20 and Foundry do, write floor({written} + 1/2)"
    )


def _may_be_negative(node: tree.Node) -> bool:
    ends = _ends(node)
    return ends is not None and ends[0] < 0


def _ends(node: tree.Node) -> tuple[Fraction, Fraction] | None:
    """The least and the most that plain dice and arithmetic can come to; None where the text doesn't show."""
    match tree.unbracketed(node):
        case tree.Literal(_, int() | Fraction() as value) if value.numerator < _LARGE > value.denominator:
            return Fraction(value), Fraction(value)
        case tree.Dice(_, count, tree.NumberedDie(_, low, high), modifiers) if high < _LARGE:
            counts = _ends(count) if count else (Fraction(1), Fraction(1))
            for modifier in modifiers:
                kept = modifier.name in ("kh", "kl") and modifier.number
                counts = _ends(kept) if kept else None
            return _combined(counts, "*", (Fraction(low), Fraction(high)))
        case tree.Prefix(_, "-" | "+" as sign, operand):
            return _combined((Fraction(0), Fraction(0)), sign, _ends(operand))
        case tree.Chain(_, operands, operators) if len(operands) <= _LONG_CHAIN:
            ends = _ends(operands[0])
            for operator, operand in zip(operators, operands[1:], strict=True):
                ends = ends and _combined(ends, operator, _ends(operand))
            return ends
    return None


def _combined(
    left: tuple[Fraction, Fraction] | None, operator: str, right: tuple[Fraction, Fraction] | None
) -> tuple[Fraction, Fraction] | None:
    if not (left and right and operator in _ARITHMETIC) or (operator == "/" and right[0] <= 0 <= right[1]):
        return None
    corners = [_ARITHMETIC[operator](a, b) for a in left for b in right]
    return (min(corners), max(corners)) if all(abs(c.numerator) < _LARGE > c.denominator for c in corners) else None


def _fraction_note(left: tree.Node, operator: str, right: tree.Node) -> str:
    if share := _share(right):
        roll = left
    elif share := _share(left):
        roll, operator = right, MIRRORED.get(operator, operator)
    else:
        return ""
    inner = tree.unbracketed(roll)
    if isinstance(inner, tree.Dice) and not _has_low_faces(inner.die):
        return chance_note(_quoted(roll) * _is_percentile(inner), operator, share)
    if isinstance(inner, tree.Chain) and inner.operators[0] in "+-" and any(map(_is_percentile, inner.operands)):
        return chance_note(_quoted(roll), operator, share)
    return ""


def _test_note(call: tree.Call, test: tree.PartialComparison) -> str:
    """For `count(5d100, <=0.6)`."""
    share = _is_percentile(call.arguments[0]) and _share(test.right)
    if not share or (share * 100).denominator > 1:
        return ""
    return chance_note(f"{call.function.name}({_quoted(call.arguments[0])},", test.operator, share) + ")"


def _share(node: tree.Node) -> Fraction | None:
    """The value of a written number between 0 and 1."""
    _, start, end = node.span
    if type(node) is tree.Dice or (type(node) is tree.Literal and type(node.value) is int) or end - start > 40:
        return None
    ends = _ends(node) if re.search("[./÷¼-¾⅐-⅞]", node.span.text) else None
    return ends[0] if ends and 0 < ends[0] == ends[1] < 1 else None


def _is_percentile(node: tree.Node) -> bool:
    return isinstance(node, tree.Dice) and isinstance(node.die, tree.NumberedDie) and node.die.high == 100


def _has_low_faces(die: tree.Die) -> bool:
    """Whether a fraction of 1 may be meant to tell some of its faces from the others."""
    if isinstance(die, tree.RangeDie):
        ends = [end and _ends(end) for end in (die.low, die.high)]
        return not (ends[1] and ends[1][0] in (99, 100) and (die.low is None or (ends[0] and ends[0][0] >= 0)))
    return not isinstance(die, tree.NumberedDie) or die.low < 1


def chance_note(percentile: str, operator: str, share: Fraction) -> str:
    """For dice that are compared with a chance, as in `d100 <= 0.6`. `percentile` is their text if they roll a d100."""
    sides = next(each for each in (100, 1000, share.denominator) if (share * each).denominator == 1)
    die = percentile if percentile and sides == 100 else f"d{sides}"
    sign = {"<": "<=", ">=": ">"}.get(operator, operator)  # so that just that share of the faces lies on the low side
    return (
        "dice that roll whole numbers are compared with a fraction of 1; "
        f"to draw the line at {float(share * 100):.4g} percent write {die} {sign} {share * sides}"
    )


def _comparison_note(left: tree.Node, operator: str, right: tree.Node) -> str:
    """Other tools bind a comparison to the dice that it touches, and test each of them."""
    dice, number = _edge(left, -1), _edge(right, 0)
    end = dice.span.end
    dice = dice.inner if isinstance(dice, tree.Tagged) else dice
    if not (isinstance(dice, tree.Dice | tree.Braces) and isinstance(number, tree.Literal)):
        return ""
    if type(number.value) is not int:
        return ""
    single = _is_single(dice)
    if dice.span.source.text[end].isspace() and (single or isinstance(dice, tree.Dice)):
        return ""
    written, target = _quoted(dice), _quoted(number)
    test, space = operator + target, " " * written.endswith(("!", "!p"))  # or it would be the explosion's test
    inclusive = f"{operator}={target}" if operator in "<>" else test
    if dice.modifiers and dice.modifiers[-1].span.text == "k":
        return (
            f"{written}{test} tests the highest die, as {written}h1 {operator} {target} does; "
            f"to keep the dice that pass write filter({written[:-1]}, {test})"
        )
    if isinstance(dice, tree.Dice) and not _has_face(dice.die, number.value):
        return ""
    if single and inclusive == test:
        return ""
    if single:
        return (
            f"{written}{space}{test} leaves {target} out, as {written} {operator} {target} does; "
            f"to include it, as Roll20 does, write {written}{space}{inclusive}"
        )
    counting = _counting(dice, operator, target)
    tested = written + space + test
    if isinstance(dice, tree.Braces) and len(dice.items) == 1 and written in counting:
        return f"{tested} tests the total; count tests each die of a pool, as in count(3d6, {inclusive})"
    told = f"{tested} tests the total; to count dice write {counting}"
    if inclusive == test:
        return told
    return f"{told}, or {_counting(dice, operator + '=', target)} to include {target} as Roll20 does"


def _edge(node: tree.Node, side: int) -> tree.Node:
    """The first or last thing written in a run of arithmetic."""
    while isinstance(node, tree.Chain) or (side and isinstance(node, tree.Prefix)):
        node = node.operands[side] if isinstance(node, tree.Chain) else node.operand
    return node


def _is_single(dice: tree.Dice | tree.Braces) -> bool:
    for each in dice.modifiers:
        if each.name in ("kh", "kl") and (each.number is None or each.number.span.text == "1"):
            return True
    if isinstance(dice, tree.Braces):
        return False
    return dice.dice is None or (isinstance(dice.dice, tree.Literal) and dice.dice.value == 1)


def _counting(dice: tree.Dice | tree.Braces, operator: str, target: str) -> str:
    """Roll20 tests each total of a group, but each die of a group of one, after that item's arithmetic."""
    pool = _quoted(dice)
    if isinstance(dice, tree.Braces) and len(dice.items) == 1:
        item = dice.items[0]
        inner = list(_dice_in(item))
        if len(inner) == 1 and inner[0] is not item:
            text, (_, start, end) = item.span.source.text, inner[0].span
            x = unused("x", item.span.text)
            each = quoted(f"{text[item.span.start : start]}{x}{text[end : item.span.end]}")
            return f"count({_quoted(inner[0])}, {x} -> {each} {operator} {target})"
        if len(inner) == 1:
            pool = _quoted(item)
        elif isinstance(item, tree.Chain) and set(item.operators) == {"+"} and len(inner) == len(item.operands):
            pool = f"pool({quoted(', '.join(each.span.text for each in inner))})"
    return f"count({pool}, {operator}{target})"


def _dice_in(node: tree.Node) -> Iterator[tree.Dice]:
    node = tree.unbracketed(node)
    if isinstance(node, tree.Dice):
        yield node
    elif isinstance(node, tree.Chain):
        for operand in node.operands:
            yield from _dice_in(operand)


def _has_face(die: tree.Die, number: int) -> bool:
    """As far as the text shows; an end that is computed may be anything."""
    if isinstance(die, tree.NumberedDie):
        return die.low <= number <= die.high
    if isinstance(die, tree.RangeDie):
        return _within(die.low, die.high, number)
    keys = [face.key if isinstance(face, tree.Keyed) else face for face in die.faces]
    return any(
        _within(key.low, key.high, number) if isinstance(key, tree.Range) else _within(key, key, number) for key in keys
    )


def _within(low: tree.Node | None, high: tree.Node | None, number: int) -> bool:
    least, most = (
        end.value if isinstance(end, tree.Literal) and isinstance(end.value, int) else number for end in (low, high)
    )
    return least <= number <= most
