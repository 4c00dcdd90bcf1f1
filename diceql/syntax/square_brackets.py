"""Errors for square brackets that are no tag: a list, a range, or the place of a tuple."""

from __future__ import annotations

import re
from collections.abc import Sequence

from diceql.base.lalr import Token
from diceql.errors import ParseError, Span
from diceql.syntax import foreign, tree
from diceql.syntax.quoting import OPENERS, operand, quoted, unused

_BRACKETS = r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]"
_WORDS = r"(?<![^\W\d])(?!(?:and|or|not|if|then|else|let|in)\b)[^\W\d]\w+ +(?!d[0-9]|(?:and|or|then|else|in)\b)\w"
_INDEX = r"""[-+*/\w ]*\w|(["'])[^\W\d]\w*\1"""
_INDEXED = frozenset({"NAME", "FIELD", "CLOSE", "DIE", "MODIFIER", "CLOSE_BRACE", "CLOSE_SQUARE"})
_TAKE_SEVERAL = frozenset({"max", "min", "pool", "deck", "choose_max", "choose_min"})
_GIVE_TUPLES = frozenset({"sorted", "set_sizes"})
_TAG = "a tag starts with a letter and follows dice, a number or a bracket, as in 2d6[fire]"


def refusal(before: Sequence[Token], opener: Span) -> ParseError:
    """For the brackets that open here, after these tokens."""
    found = re.compile(_BRACKETS).match(opener.source.text, opener.start, opener.start + 2000)
    if opener.source.text.startswith("[[", opener.start) and not (found and re.search(r"\]\s*,", found[1])):
        return foreign.inline_roll(opener)
    if not found:
        return ParseError('this "[" is never closed', opener._replace(end=opener.start + 1), 'add "]"')
    where, inside = opener._replace(end=found.end()), found[1].strip()
    last = before[-1].kind if before else ""
    new_line = bool(before) and "\n" in opener.source.text[before[-1].span.end : opener.start]
    if last in _INDEXED and not new_line and re.fullmatch(_INDEX, inside) and not re.search(r"\w +\w", inside):
        whole, dice = operand(before)
        return _place(whole.text, inside, where, of_dice=bool(dice))
    if not inside or (last in (*_INDEXED, "NUMBER", "TAG", "TEXT", "TRUTH") and not new_line):
        return ParseError("these square brackets hold no tag", where, _TAG)
    if inside.isalpha() or re.search(_WORDS, re.sub(r'"[^"]*"', "", inside)):
        return ParseError("a tag doesn't belong here", where, _TAG)
    items = quoted(inside.replace("[", "(").replace("]", ")"))
    if re.fullmatch(r"[-\w ]+\.\.[-\w ]+", inside):
        hint = f"write {items} for the range, or d[{items}] for a die with those faces"
    elif last == "IN" and "FOR" in [each.kind for each in before[-3:]]:
        hint = f"write {{{items}}}"
    elif "," in items and last in ("OPEN", "COMMA") and (function := _called(before)) in _TAKE_SEVERAL:
        hint = f"drop the brackets, as in {function}({items})"
    else:
        hint = f"write ({items}) for a tuple, or {{{items}}} for a pool or for the values of a test"
        if "," not in re.sub(r"\([^()]*\)", "", items):
            hint = f"write ({items}), or ({items},) for a tuple of one"
    return ParseError("square brackets don't make a list", where, hint)


def _called(before: Sequence[Token]) -> str:
    """The function whose arguments are being written after these tokens, if any."""
    depth = 0
    for place in range(len(before) - 1, 0, -1):
        kind = before[place].kind
        depth += kind.startswith("CLOSE") - (kind in OPENERS)
        if depth < 0:
            return before[place - 1].span.text if kind == "OPEN" else ""
    return ""


def check_tag(inner: tree.Node, tag: Token) -> None:
    """Refuse a tag on a name, and one that reads as a position in what may be a tuple, as in `f(x)[i]`."""
    is_name, written = isinstance(inner, tree.Name), inner.span.text
    is_tuple = isinstance(inner, tree.Call) and inner.function.name in _GIVE_TUPLES
    may_be_tuple = isinstance(tree.unbracketed(inner), tree.Tuple | tree.Call | tree.Field | tree.Name)
    first = r"\w+" if is_name or is_tuple else "[a-z]"
    doubtful = is_name or (may_be_tuple and inner.span.end == tag.span.start)
    if doubtful and re.fullmatch(first + r"(?: *[-+*] *\w+)*", tag.value):
        raise _place(written, tag.value, tag.span, tagged=f"({written})" if is_name else written)
    if is_name:
        hint = f"write ({quoted(written)}){quoted(tag.span.text)}"
        raise ParseError("a tag follows dice, a number or a bracket", tag.span, hint)


def _place(value: str, index: str, where: Span, of_dice: bool = False, tagged: str = "") -> ParseError:
    """For `value[index]`. The text alone seldom tells a tuple from a pool, so each gets its spelling."""
    value, index, start = quoted(value), quoted(index), "write "
    if index.startswith("-"):
        size, back = unused("n", f"{value} {index}"), "" if index == "-1" else f" + 1 - {index[1:].strip()}"
        place = f"at({value}, {size}{back}) for a tuple of {size} places"
        rank = index[1:] if index[1:].isalnum() else f"-({index})"
        die = f"highest(lowest({value}, {rank}))" if back else f"lowest({value})"
        start, die = "to count from the last, write ", f"{die} for a pool"
    else:
        if not index.strip("0"):
            start, index = "the count starts at 1, as in ", "1"
        place = f"at({value}, {index}) for a tuple, where 1 is the first place"
        die = f"nth({value}, {index}) for a pool, where 1 is the highest die"
    of_tuple = value.partition("(")[0] in _GIVE_TUPLES or re.fullmatch(r"\([^()]*,[^()]*\)", value)
    hint = start + (die if of_dice else place if of_tuple else f"{place}, or {die}")
    if index[0] in "\"'":
        hint = f"write {value}.{index[1:-1]}"
    if tagged:
        hint += f"; for a tag write {quoted(tagged)} [{index}]"
    return ParseError("square brackets don't pick a place", where, hint)
