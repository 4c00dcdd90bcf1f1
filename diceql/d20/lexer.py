"""Text to tokens and a comment."""

from __future__ import annotations

import re

from diceql.base.lalr import END, Token
from diceql.base.text import composed
from diceql.errors import LimitError, ParseError, Source, Span, brief
from diceql.limits import Budget
from diceql.syntax import foreign, tree
from diceql.syntax.lexer import control_character, number_value, unpasted

_TOKEN = re.compile(
    r"""[\s\ufeff]*+(?:
      (?P<DICE>(?P<count>[0-9]*+)d(?P<size>[0-9]++|%)) | (?P<NUMBER>[0-9]++\.?[0-9]*+|\.[0-9]++) | (?P<ADD>[-+])
    | (?P<MULTIPLY>//|[/%]|\*(?=\s*[-+(.0-9]|\s*d[0-9%])) | (?P<COMPARE>[=!<>]=|[<>≤≥≠]) | (?P<TAG>\[[^\]\n]*+\])
    | (?P<OPEN>\() | (?P<CLOSE>\)) | (?P<COMMA>,) | (?P<other>))""",
    re.VERBOSE,
)
_OPERATION = re.compile(r"(k|p|rr|ro|ra|e|mi|ma)([lh<>]?)([0-9]++)")
_NOTATION = re.compile(r"(?=\D*+[0-9])(?:[-+*/%<>=!^—().\s0-9]|[dDkpxe][hl]?(?=[0-9%<>])|r[roa]?(?=[0-9<>hl])|m[ia])++")
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!="}
_ENDS_A_VALUE = frozenset({"DICE", "NUMBER", "CLOSE", "TAG"})
_STARTS_A_VALUE = frozenset({"DICE", "NUMBER", "OPEN"})
_MAX_BRACKETS = 30
_OPERATIONS = "the operations are k, p, rr, ro, ra, e, mi and ma, each with a selector, as in kh3, pl1, ro<3 or e6"
_INSTEAD = {
    r"!|x(?![0-9])": "to explode write e and the die's highest face, as in 3d6e6",
    r"x[0-9]": 'write "*" to multiply, or e and a face to explode, as in 3d6e6',
    r"dh": "to drop the highest write ph, as in 4d6ph1",
    r"dl": "to drop the lowest write pl, as in 4d6pl1",
    r"d[0-9]": "to drop the lowest write pl, as in 4d6pl1; a number of dice can't be rolled",
    r"d": "a die has a number of sides, as in 3d6; a Fate die is 1d3 - 2",
    r"=": 'write "==" to compare',
    r"\^|\*\*": "the operators are + - * / // % and the comparisons",
    r"\*": 'put dice or a number after "*"',
    r"r[<>0-9]": "write ro to reroll once, or rr to reroll until it doesn't match, as in 2d6ro1",
    r"[kp][hl]|m(?:in|ax)": "an operation ends with its number, as in 2d20kh1 or 4d6mi2",
    r"[A-Z]": "dice and operations are written in lower case",
    r"\[": 'end the tag with "]"',
}
_new = tuple.__new__  # twice as fast as calling a NamedTuple


def read(source: Source, budget: Budget) -> tuple[list[Token], str]:
    """The tokens, and the words after them."""
    text = unpasted(source.text)
    tokens: list[Token] = []
    position, depth, last = 0, 0, ""
    while found := _TOKEN.match(text, position):
        kind = found.lastgroup or ""
        start, end = found.span(kind)
        if kind == "other" or (kind in _STARTS_A_VALUE and last in _ENDS_A_VALUE and not depth):
            break
        value: object = found[kind]
        if kind == "NUMBER":
            value = number_value(found[kind], budget)
        elif kind == "DICE":
            modifiers, end = _operations(source, text, end, budget)
            value = _dice(found, _new(Span, (source, start, end)), modifiers, budget)
        elif kind == "CLOSE":
            value, end = _operations(source, text, end, budget)
            depth -= 1
        elif kind == "OPEN" and (depth := depth + 1) > _MAX_BRACKETS:
            raise LimitError(f"this is nested more than {_MAX_BRACKETS} deep", Span(source, start, end), "simplify it")
        elif kind == "COMPARE":
            value = _SPELLINGS.get(found[kind], value)
        elif kind == "TAG":
            value = source.text[start + 1 : end - 1]
            if control_character(value) is not None:
                raise ParseError("a tag can't hold control characters", Span(source, start, end), "remove them")
            value = composed(value.strip(), budget)
        tokens.append(_new(Token, (kind, value, _new(Span, (source, start, end)))))
        position, last = end, kind
        if not len(tokens) & 255:
            budget.tick()
            budget.keep("a program this long", 256 * 500)
    comment = ""
    if start < len(text):
        rest = Span(source, start, len(text.rstrip()))
        if depth or last not in _ENDS_A_VALUE or start == position or _NOTATION.fullmatch(text, start):
            raise _stray(rest, last, touching=start == position)
        comment = composed(rest.text, budget)
    tokens.append(_new(Token, (END, None, _new(Span, (source, position, position)))))
    return tokens, comment


def _operations(source: Source, text: str, end: int, budget: Budget) -> tuple[tuple[tree.Modifier, ...], int]:
    """Each is a Modifier whose comparison is the selector's letter or sign, or "" for one value."""
    modifiers = []
    while found := _OPERATION.match(text, end):
        budget.keep("a program this long", 500)
        span = _new(Span, (source, end, found.end()))
        if found[1][0] == "m" and found[2]:
            raise ParseError(f'"{found[1]}" takes a plain number', span, f"as in 4d6{found[1]}3")
        number = _new(tree.Literal, (span, number_value(found[3], budget)))
        modifiers.append(_new(tree.Modifier, (span, found[1], found[2], number)))
        end = found.end()
    return tuple(modifiers), end


def _dice(found: re.Match[str], span: Span, modifiers: tuple[tree.Modifier, ...], budget: Budget) -> tree.Dice:
    """`d%` is the one die whose lowest face is 0."""
    count = number_value(found["count"], budget) if found["count"] else 1
    low, high = (0, 90) if found["size"] == "%" else (1, number_value(found["size"], budget))
    written = _new(Span, (span.source, found.end("count"), found.end()))
    if count and not high:
        raise ParseError("a die needs at least one face", written, "as in 1d6")
    die = _new(tree.NumberedDie, (written, low, high or 1))
    return _new(tree.Dice, (span, _new(tree.Literal, (span, count)), die, modifiers))


def _stray(rest: Span, last: str, touching: bool) -> ParseError:
    word = rest._replace(end=rest.start + len(rest.text.split()[0]))
    shown = f'"{brief(word.text)}"'
    if last not in _ENDS_A_VALUE:
        hint = foreign.chat_command_hint(rest.source.text) or (
            "write dice in lower case, as in 1d20 + 5"
            if re.match("D[0-9%]", word.text)
            else "this dialect has no names or functions, and words come after the roll"
        )
        return ParseError(f"dice or a number belong here, not {shown}", word, hint)
    if not touching and _NOTATION.fullmatch(rest.text):
        hint = 'an operation touches its dice, as in 4d6kh3; two values need an operator, such as "+"'
        return ParseError(f"{shown} is neither part of the roll nor a comment", word, hint)
    hint = next((hint for start, hint in _INSTEAD.items() if re.match(start, word.text)), _OPERATIONS)
    return ParseError(f"{shown} has no meaning here in the d20 dialect", word, hint + "; a comment follows a space")
