"""Errors for a conditional chance as mathematics writes it: `P(a | b)` and `P(a given b)`."""

from __future__ import annotations

from collections.abc import Sequence

from diceql.base.lalr import END, Token
from diceql.errors import ParseError, Span
from diceql.syntax.quoting import OPENERS, operand, quoted, unused

_EXAMPLE = "a condition goes in the let that rolls the dice, as in P(let r = d6 given r > 1 in r > 3)"
_LONGEST = 60  # tokens


def refusal(tokens: Sequence[Token], place: int, value_wanted: bool) -> ParseError:
    """For the bar or the "given" at this place."""
    token = tokens[place]
    message = f'"{token.value}" has no meaning here'
    if token.value == "||":
        return ParseError(message, token.span, 'write "or"')
    if token.value == "|" and value_wanted:
        return ParseError(message, token.span, "abs gives the size of a number, as in abs(d6 - d6)")
    start, end = _edge(tokens, place, -1), _edge(tokens, place, 1)
    in_chance = start > 0 and tokens[start].kind == "OPEN" and tokens[start - 1].value == "P"
    whole = in_chance and tokens[end].kind == "CLOSE" and start + 1 < place < end - 1 < start + _LONGEST
    hint = (whole and _spelling(tokens, start, place, end)) or _EXAMPLE
    if token.kind == "GIVEN":
        return ParseError('"given" belongs to a let, before its "in"', token.span, hint)
    either = 'write "or" for either of two conditions'
    return ParseError(message, token.span, f"{hint}; {either}" if in_chance else f"{either}; {hint}")


def _edge(tokens: Sequence[Token], place: int, step: int) -> int:
    """Where the brackets or the statement around a place begin or end."""
    depth = 0
    while depth >= 0 and place + step >= 0 and tokens[place].kind not in (END, "SEPARATOR"):
        place += step
        depth += step * ((tokens[place].kind in OPENERS) - tokens[place].kind.startswith("CLOSE"))
    return place


def _text(tokens: Sequence[Token]) -> str:
    return tokens[0].span.through(tokens[-1].span).text


def _spelling(tokens: Sequence[Token], start: int, place: int, end: int) -> str:
    """Where it is plain which roll the two sides share: that of a let around them, or the same dice in each."""
    sides = tokens[start + 1 : place], tokens[place + 1 : end]
    if any(each.kind in ("BAR", "GIVEN", "LET") for side in sides for each in side):
        return ""
    event, condition = map(_text, sides)
    dice = [_dice(side) for side in sides]
    outer = tokens[max(0, start - _LONGEST) : start - 1]
    kinds = [each.kind for each in outer]
    if not any(dice) and kinds[-1:] == ["IN"] and kinds.count("LET") == kinds.count("IN") == 1 and "GIVEN" not in kinds:
        held = _text(outer[kinds.index("LET") : -1])
    elif len(dice[0]) == len(dice[1]) == 1 and dice[0][0].text == dice[1][0].text:
        name, written = unused("r", f"{event} {condition}"), dice[0][0].text
        held, event, condition = (
            f"let {name} = {written}",
            event.replace(written, name),
            condition.replace(written, name),
        )
    else:
        return ""
    return f"for a conditional chance write P({quoted(held)} given {quoted(condition)} in {quoted(event)})"


def _dice(side: Sequence[Token]) -> list[Span]:
    """Each mention of dice, with its count and modifiers."""
    found = [operand(side[:end]) for end in range(1, len(side) + 1) if side[end - 1].kind not in OPENERS]
    return list({whole.start: whole for whole, dice in found if dice and whole.text[0] != "{"}.values())
