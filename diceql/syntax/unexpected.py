"""Words for a token that the grammar has no place for: what the writer most likely meant, never a token's name."""

from __future__ import annotations

import re

from diceql.base.lalr import END, Token, Unexpected
from diceql.errors import ParseError, Span, brief
from diceql.syntax import commas, conditions, foreign, modifiers, square_brackets
from diceql.syntax.lexer import KEYWORDS
from diceql.syntax.quoting import OPENERS, operand, quoted

_VALUE_STARTS = frozenset(
    {"NUMBER", "NAME", "TEXT", "TRUTH", "OPEN", "OPEN_BRACE", "DIE", "DIE_SIZE", "DIE_RANGE", "DIE_FACES"}
)
_IN_WORDS = r"(?i)(keep|drop) +(?:the +)?(high|low)\w*+ *+([0-9]{0,9}+)(?![\w.]| *(?:one|two|three|four|five|six)\b)"
_MODIFIER_WORD = r"(kh|kl|k|dl|dh|ro|rr|min|max|r)[0-9]+\w*|kh|kl|dl|dh|ro|rr"
_SWAPPED = {"=>": ">=", "=<": "<=", "<>": "!=", "===": "==", "!==": "!="}
_NEEDS = {  # an open keyword: the word that it waits for, and its whole form
    "IF": ("then", "if condition then a else b"),
    "ELSE_IF": ("then", "if condition then a else b"),
    "THEN": ("else", "if condition then a else b"),
    "LET": ("in", "let r = d20 in r + r"),
    "GIVEN": ("in", "let r = d20 given r > 1 in r + 5"),
    "FOR": (":", "for n in 1..6: n d6"),
    "DEF": ("=", "def double(x) = 2 * x"),
}
_RANGE_OR_FACES = "a range has two dots, as in d[0..5]; a list of faces goes in braces, as in d{1, 3, 5}"
_SATISFIES = {"then": "THEN", "else": "ELSE", "in": "IN", ":": "COLON", "=": "ASSIGN"}
_MISPLACED = {
    "ASSIGN": 'write "==" to compare; "=" names a roll at the start of a statement',
    "ARROW": "an arrow is only an argument of a built-in, as in map(3d6, x -> 2 * x); to name a function use def",
    "DOTS": "a range stands in a die, a test, a table row or a for, as in d[1..6]",
    "COMMA": 'put a tuple in brackets, as in (d6, d8); write "vs" to compare rolls',
    "IN": 'a test asks whether a value is among others, as in count(d6, {1, 6}) == 1; "in" belongs to a let or a for',
    "IF": "the condition comes first, as in if d20 >= 15 then d8 else 0",
    "TAG": "a tag follows dice, a number or a bracket, as in 2d6[fire]",
    "VS": '"vs" stands between whole results, outside any brackets or definition',
    "AS": '"as" labels a whole result, as in 3d6 as "bell"',
    "FOR": '"for" starts a statement, as in for n in 1..6: n d6',
    "DEF": '"def" starts a statement; if this line is indented, it is going on with the one before',
}


def explain(fault: Unexpected, tokens: list[Token]) -> ParseError:
    place = next(index for index, each in enumerate(tokens) if each is fault.token)
    error = _explained(fault, tokens, place)
    reach = 4 if _awaited_kind(fault, "LET", "FOR") else 1  # after a comma, these read on until "=" or "in" is missing
    comma = next((each for each in range(max(1, place + 1 - reach), place + 1) if tokens[each].kind == "COMMA"), 0)
    return (comma and commas.outside_lists(tokens[comma - 1].span, error.hint)) or error


def _explained(fault: Unexpected, tokens: list[Token], place: int) -> ParseError:
    token = fault.token
    before, after = tokens[place - 1] if place else None, tokens[place + 1 : place + 2]
    opened = [value for value in fault.stack if isinstance(value, Token)]
    if token.span.text in KEYWORDS and after and after[0].kind == "ASSIGN":
        return _reserved(token)
    if error := _other_language(fault, tokens, place):
        return error
    if token.kind == "DEF" and after and after[0].kind == "COLON":
        return _reserved(token)
    naming = place < 2 or tokens[place - 2].kind in ("SEPARATOR", "LET", "COMMA")
    if before and token.kind == "ASSIGN" and naming and (before.span.text in KEYWORDS or before.kind == "DIE"):
        return _reserved(before, ', or write "==" to compare' * (before.kind == "DIE"))
    if before and token.kind == "ASSIGN" and before.kind == "MODIFIER" and tokens[place - 2].span.text.lower() == "df":
        return _reserved(before._replace(span=tokens[place - 2].span.through(before.span)))
    if _names_a_reserved_word(token, before, after, opened):
        return _reserved(token)
    if row_hint := _row_hint(token, before, opened):
        return ParseError(f'"{brief(token.span.text)}" doesn\'t belong in a row of a table', token.span, row_hint)
    if before and token.kind in (END, "SEPARATOR"):
        return _stops_early(fault, before, opened)
    shown = f'"{brief(token.span.text)}"' if token.kind != "TEXT" else brief(token.span.text)
    if before and before.kind == "AS":
        return ParseError("a label is text in double quotes", token.span, 'as in 3d6 as "bell"')
    if token.kind in ("IF", "LET", "NOT") and "NUMBER" in fault.expected:
        return ParseError(f"{shown} needs brackets after an operator", token.span, "put brackets around all of it")
    if before and token.kind in _VALUE_STARTS and "ADD" in fault.expected:
        return _side_by_side(tokens[:place], token, shown, opened)
    awaits_in = token.kind in ("IN", "IF") and any(each.kind in ("LET", "FOR") for each in opened)
    if (
        token.kind in _MISPLACED
        and not awaits_in
        and ("NUMBER" not in fault.expected or token.kind in ("FOR", "DEF", "TAG"))
    ):
        return _misplaced(token, tokens[:place], shown, opened)
    if awaited := _awaited(opened):
        word, form = _NEEDS[awaited.kind]
        if "NUMBER" not in fault.expected:
            return ParseError(
                f'this "{awaited.value}" needs "{word}" before {shown}', token.span, f"the form is {form}"
            )
    if not before or before.kind == "SEPARATOR":
        hint = "indent the line to go on with the one before" if before else "start with a roll, such as 3d6"
        return ParseError(f"a statement can't start with {shown}", token.span, hint)
    if "NUMBER" in fault.expected:
        hint = f'put one after "{brief(before.span.text)}"'
        return ParseError(f"a roll or a number is missing before {shown}", token.span, hint)
    if opened and opened[-1].kind == "DIE_RANGE":
        return ParseError("square brackets after d hold a range", token.span, _RANGE_OR_FACES)
    return ParseError(f"{shown} doesn't belong here", token.span, "remove it, or check the brackets before it")


def _other_language(fault: Unexpected, tokens: list[Token], place: int) -> ParseError | None:
    """For the habits of mathematics and of other languages."""
    token, text = tokens[place], tokens[place].span.source.text
    if token.kind == "BAR" or (token.kind == "GIVEN" and not _awaited_kind(fault, "IF", "ELSE_IF", "THEN")):
        return conditions.refusal(tokens, place, "NUMBER" in fault.expected)
    if token.kind == "TAG" and "NUMBER" in fault.expected:
        return square_brackets.refusal(tokens[:place], token.span)
    start = tokens[place - 1].span.start if place else 0
    for wrong, right in _SWAPPED.items():
        if at := [each for each in (start, token.span.start) if text.startswith(wrong, each)]:
            where = Span(token.span.source, at[0], at[0] + len(wrong))
            hint = f'write "{right}" to compare' + ', or "->" for an arrow' * (wrong == "=>")
            return ParseError(f'"{wrong}" is not an operator', where, hint)
    if token.kind == "ASSIGN" and place and tokens[place - 1].kind in ("ADD", "MULTIPLY"):
        return ParseError('"=" doesn\'t belong here', token.span, "a name is given anew in full, as in x = x + 1")
    if text.startswith(("//", "/*"), token.span.start) and "NUMBER" in fault.expected:
        return ParseError(f'"{token.value}" has nothing before it to divide', token.span, 'a comment starts with "#"')
    return None


def _awaited_kind(fault: Unexpected, *kinds: str) -> bool:
    awaited = _awaited([value for value in fault.stack if isinstance(value, Token)])
    return awaited is not None and awaited.kind in kinds


def _names_a_reserved_word(token: Token, before: Token | None, after: list[Token], opened: list[Token]) -> bool:
    if before and before.kind in ("DEF", "FOR"):
        return token.kind.startswith("DIE") or token.span.text in KEYWORDS
    in_parameters = [each.kind for each in opened[:3]] == ["DEF", "NAME", "OPEN"] and "ASSIGN" not in [
        each.kind for each in opened
    ]
    return (
        in_parameters and token.span.text in KEYWORDS and bool(after) and after[0].kind in ("COMMA", "CLOSE", "COLON")
    )


def _row_hint(token: Token, before: Token | None, opened: list[Token]) -> str:
    brackets = [place for place, each in enumerate(opened) if each.kind in OPENERS]
    in_table = brackets and brackets[-1] and opened[brackets[-1] - 1].value == "table"
    if in_table and (token.kind == "COLON" or (token.kind == "ELSE" and before and before.kind == "COMMA")):
        return "a row starts with a value or a range: 7..9, or ..6 for 6 and below, or 10.. for 10 and above"
    return ""


def _reserved(word: Token, otherwise: str = "") -> ParseError:
    message = f'"{brief(word.span.text)}" is reserved and can\'t be a name'
    return ParseError(message, word.span, "choose another name" + otherwise)


def _misplaced(token: Token, before: list[Token], shown: str, opened: list[Token]) -> ParseError:
    hint, last = _MISPLACED[token.kind], before[-1].kind if before else ""
    if opened and opened[-1].kind == "DIE_RANGE":
        hint = _RANGE_OR_FACES
    elif token.kind == "ASSIGN" and last in ("DIE", "MODIFIER", "CLOSE_BRACE"):
        hint = 'write "==" to compare the total'
        whole, dice = operand(before)
        face = re.match(r" *([0-9]{1,9})(?![\w.])", modifiers.after(token.span))
        if dice and face and foreign.may_show(dice, face[1]):
            hint += f"; to count the dice that match write count({quoted(whole.text)}, {face[1]})"
    elif token.kind == "ASSIGN" and last == "CLOSE" and not opened:
        hint = 'write "def" in front to define a function, or "==" to compare'
    return ParseError(f"{shown} doesn't belong here", token.span, hint)


def _awaited(opened: list[Token]) -> Token | None:
    """The innermost keyword, within the innermost brackets, that still waits for its next word."""
    seen: set[str] = set()
    for token in opened[::-1]:
        if token.kind in OPENERS:
            return None
        if token.kind in _NEEDS and _SATISFIES[_NEEDS[token.kind][0]] not in seen:
            return token
        seen.add(token.kind)
    return None


def _stops_early(fault: Unexpected, before: Token, opened: list[Token]) -> ParseError:
    closed = sum(token.kind.startswith("CLOSE") for token in opened)
    brackets = [token for token in opened if token.kind in OPENERS]
    awaited = _awaited([token for token in opened if not (closed and token.kind in OPENERS)])
    if len(brackets) > closed:
        bracket = brackets[-1]
        where = Span(bracket.span.source, bracket.span.end - 1, bracket.span.end)
        error = ParseError(f'this "{where.text}" is never closed', where, f'add "{OPENERS[bracket.kind]}"')
    elif awaited and "NUMBER" not in fault.expected:
        word, form = _NEEDS[awaited.kind]
        error = ParseError(f'this "{awaited.value}" has no "{word}" after it', awaited.span, f"the form is {form}")
    else:
        hint = "add a label in double quotes" if before.kind == "AS" else "finish it, or remove it"
        error = ParseError(f'something is missing after "{brief(before.span.text)}"', before.span, hint)
    if isinstance(fault.token.value, Token):
        error.hint += "; indent the next line if it goes on with this one"
    error.unfinished = fault.token.kind == END
    return error


def _side_by_side(earlier: list[Token], token: Token, shown: str, opened: list[Token]) -> ParseError:
    """Two values with nothing between them."""
    before, text, written = earlier[-1], token.span.source.text, token.span.text
    gap, rest = text[before.span.end : token.span.start], text[token.span.start : token.span.start + 200]
    if "\n" not in gap and (error := _detached_modifier(earlier, token, rest)):
        return error
    left = brief(before.span.text)
    if "\n" in gap and not any(each.kind in OPENERS for each in opened):
        hint = "an indented line goes on with the one before: remove the indentation, or add an operator"
    elif before.kind == "NUMBER" and not gap and re.fullmatch(r"[dD]\w+", written):
        hint = f"write {left}d({brief(written[1:])}) for a named size, or {left} * {brief(written)} to multiply"
    elif before.kind == "NUMBER" and not gap and re.fullmatch(r"c?[fs][0-9]*", written):
        hint = foreign.failures_hint(earlier, token.span)
    elif before.kind == "NUMBER" and not gap and (power := re.match(r"[eE]\+?(-?[0-9]{1,9})(?!\w)", rest)):
        hint = f"write ({left} * 10^{power[1]})"
    elif before.kind == "NUMBER" and len(gap) == 1 and len(left) < 4 and re.fullmatch("[0-9]{3}", written):
        hint = "leave the spaces out of one number, as in 1000 or 1_000; two numbers need an operator or a comma"
    elif token.kind == "OPEN" or not gap or written == "x":
        hint = 'write "*" to multiply'
    elif awaited := _awaited(opened):
        hint = f"add an operator, or the next word of: {_NEEDS[awaited.kind][1]}"
    elif token.kind == "NAME":
        hint = 'put an operator such as "+" before it, or "#" to make the rest a comment'
    elif token.kind == "TEXT":
        hint = f'a label follows "as": as {shown}'
    else:
        hint = 'put "vs" between rolls to compare them, "+" to add them, or a comma between arguments'
    return ParseError(f"nothing joins {shown} to what comes before it", token.span, hint)


def _detached_modifier(earlier: list[Token], token: Token, rest: str) -> ParseError | None:
    """For `2d20 kl1`, `4d6kh 3` and `4d6 drop lowest`."""
    before, where, message = earlier[-1], token.span, "a modifier touches its dice"
    is_modifier = token.kind == "NAME" and re.fullmatch(_MODIFIER_WORD, token.span.text)
    if words := re.match(_IN_WORDS, rest):
        rest, message = f"{words[1][0]}{words[2][0]}{words[3] or 1}".lower(), "a keep or a drop is a modifier"
        where = where._replace(end=where.start + len(words[0].rstrip()))
    elif token.kind == "NUMBER" and before.kind == "MODIFIER" and before.span.text[-1].isalpha():
        message = "a modifier touches its number"
    elif not is_modifier:
        return None
    tag = brief(before.span.text) if before.kind == "TAG" and len(earlier) > 1 else ""
    whole, dice = operand(earlier[:-1] if tag else earlier)
    if not dice:
        hint = "put it on the dice themselves, as in 4d6kh3, or use highest, lowest, reroll or explode"
        return ParseError("a modifier follows only dice or braces", where, hint)
    joined = re.sub(rf" +(?=(?:{_MODIFIER_WORD})\b)", "", whole.text[len(dice.text) :] + rest)
    steps = modifiers.read(dice.text, joined)
    spelling, other = foreign.readings(dice.text, steps)
    if tag and spelling and spelling == other:
        space = " " * spelling.endswith(")")  # or a short tag could be taken for a position
        return ParseError(message, where, foreign.with_order(f"write {spelling}{space}{tag}", steps))
    return ParseError(message, where, foreign.offer(dice.text, steps) or "as in 4d6kh3[fire]")
