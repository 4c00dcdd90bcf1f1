"""Words errors in the user's terms: above all syntax errors, from what the parser had open when it stopped."""

from __future__ import annotations

import re

from diceql.anydice.syntax.lexer import KEYWORDS
from diceql.base.lalr import END, Token, Unexpected
from diceql.base.suggestions import nearest
from diceql.errors import DiceError, ParseError, brief
from diceql.limits import UNEXPLAINED

_CLOSERS = {"LPAREN": ")", "LBRACE": "}", "LBRACKET": "]"}
_VALUE_STARTS = ("NUMBER", "VARIABLE", "D", "SIGN", "PREFIX", "LPAREN", "LBRACKET", "LBRACE")
_BEFORE_VALUES = (
    *("LOGIC", "COMPARE", "SIGN", "TIMES", "CARET", "AT", "D", "PREFIX"),
    *("LPAREN", "COMMA", "COLON", "DOTS", "OUTPUT", "IF", "OVER", "TO"),
)
_FORMS = {
    "IF": "if X > 3 { ... } else { ... }",
    "ELSE": "if X > 3 { ... } else { ... }",
    "LOOP": "loop N over {1..6} { ... }",
    "SET": 'set "explode depth" to 5',
    "OUTPUT": 'output 3d6 named "strength"',
    "FUNCTION": "function: double X:n { result: 2 * X }",
    "RESULT": "result: 2 * X",
}
_FOREIGN_OPERATORS = {"==": "=", "&&": "&", "||": "|", "**": "^", "=>": ">=", "=<": "<=", "<>": "!="}
_FOREIGN_WORDS = {
    "and": "write & between conditions",
    "or": "write | between conditions",
    "not": "write ! before a condition",
    "return": "write result: before a function's answer",
    "then": f"the form is: {_FORMS['IF']}",
    **dict.fromkeys(("r", "rr"), "a die that is rerolled until it isn't 1 lists its other faces, as in 2d{2..6}"),
    "ro": "a function rerolls once, as in function: fix R:n { if R = 1 { result: d6 } result: R }",
    "elif": "write else if",
    "for": f"the form is: {_FORMS['LOOP']}",
    **dict.fromkeys(("k", "kh", "dl"), "a function keeps the best dice, as in [highest 3 of 4d6]"),
    **dict.fromkeys(("kl", "dh"), "a function keeps the worst dice, as in [lowest 1 of 2d20]"),
}
_KEEP = r"(?<![\w)}\]])([0-9]{1,9})(d[0-9]{1,9})([kd][hl]?)([0-9]{0,9})(?![\w!])"


def refusal(unexpected: Unexpected) -> ParseError:
    token = unexpected.token
    opened = [part for part in unexpected.stack if isinstance(part, Token)]
    if token.kind == END:
        error = _unfinished(unexpected, opened)
        error.unfinished = True
        return error
    message, hint = (
        _misplaced_statement(unexpected, opened)
        or _other_notation(unexpected, opened)
        or _misspelling(unexpected)
        or _stray(unexpected, opened)
    )
    return ParseError(message, token.span, hint)


def with_own_hint(error: DiceError) -> DiceError:
    if error.hint == UNEXPLAINED:
        error.hint = "use fewer or smaller dice, shorter loops or less depth, or raise the limit"
    return error


def _unfinished(unexpected: Unexpected, opened: list[Token]) -> ParseError:
    if bracket := _open_bracket(opened):
        return ParseError(f'this "{bracket.value}" is never closed', bracket.span, f'add "{_CLOSERS[bracket.kind]}"')
    if len(opened) == 1 and opened[0].kind == "VARIABLE":
        name = brief(opened[0].value)
        return ParseError(
            "a name alone is not a statement",
            opened[0].span,
            f"write output {name} to show it, or set it, as in {name}: 3d6",
        )
    return ParseError("the program stops in the middle of a statement", unexpected.token.span, _form(opened))


def _misplaced_statement(unexpected: Unexpected, opened: list[Token]) -> tuple[str, str] | None:
    token, kinds = unexpected.token, [part.kind for part in opened]
    if token.kind == "RESULT" and "FUNCTION" not in kinds:
        return '"result" only works inside a function', "use output to show a value"
    if token.kind in ("OUTPUT", "SET", "FUNCTION") and "FUNCTION" in kinds:
        return f'"{token.value}" only works outside functions', 'move it out, or close the function with "}" first'
    if token.kind == "ELSE":
        return 'this "else" has no "if" to belong to', 'it must come right after the "}" that closes an "if"'
    if token.kind in ("IF", "LOOP", "RESULT", "VARIABLE") and "RESULT" in kinds:
        return '"result" must be the last thing in its block', 'close the block with "}" before this'
    return None


def _other_notation(unexpected: Unexpected, opened: list[Token]) -> tuple[str, str] | None:
    """For the habits of other dice tools and other languages."""
    token, (source, start, _) = unexpected.token, unexpected.token.span
    before, rest = source.text[max(0, start - 30) : start], source.text[start : start + 30]
    bracket = _open_bracket(opened)
    if token.kind == "COMMA" and before[-1:].isdigit() and re.match(r",[0-9]{3}(?![0-9])", rest):
        return "a number can't hold a comma", "leave it out"
    if token.kind == "COMMA" and bracket and bracket.kind != "LBRACE":
        return '"," was not expected here', "a sequence goes in braces, as in {1, 2, 3}, and a call has no commas"
    if token.value == "!" and re.search(r"d[0-9]+\Z", before):
        return '"!" only means "not"', "a function explodes a die, as in 3d[explode d6]"
    if token.kind == "LBRACKET" and re.search(r"[A-Z_]\Z", before):
        return '"[" only starts a call', "a position comes before its sequence, as in 1@{4, 5, 6}"
    if (token.value == "#" and "NUMBER" not in unexpected.expected) or "//" in before[-1:] + rest[:2]:
        return f'"{token.value}" was not expected here', "comments go between backslashes, and one / divides"
    keeps = (found for found in re.finditer(_KEEP, before + rest) if found.start(3) == len(before))
    if (keep := next(keeps, None)) and keep[3] != "d":
        count, number = int(keep[1]), int(keep[4] or 1)
        end, kept = "lowest" if keep[3] in ("kl", "dh") else "highest", number if "k" in keep[3] else count - number
        return f'"{keep[3]}" has no meaning here', f"write [{end} {max(0, kept)} of {keep[1]}{keep[2]}]"
    return None


def _misspelling(unexpected: Unexpected) -> tuple[str, str] | None:
    token = unexpected.token
    text, start, shown = token.span.source.text, token.span.start, brief(token.span.text)
    pair = text[max(0, start - 1) : start + 1]
    if text[max(0, start - 2) : start + 1] == "!==":
        return '"!==" is not an AnyDice operator', "write !="
    if pair in _FOREIGN_OPERATORS:
        return f'"{pair}" is not an AnyDice operator', f"write {_FOREIGN_OPERATORS[pair]}"
    if re.search(r"(?<![A-Z_])D[0-9]", text[max(0, start - 2) : start + 2]):
        return '"D" is a variable, not the dice operator', "write dice with a small d, as in 2d6"
    if token.kind == "NUMBER" and re.fullmatch("[A-Z_][0-9]", pair):
        return "a variable's name can't have digits", "use only capital letters and _"
    if token.kind == "STRING":
        return "text is not a value", f"it goes after named or in set: {_FORMS['OUTPUT']}"
    if token.kind != "WORD":
        return None
    if token.value in _FOREIGN_WORDS:
        hint = _FOREIGN_WORDS[token.value]
    elif keyword := nearest(token.value, KEYWORDS):
        hint = f'did you mean "{keyword}"?'
    else:
        hint = f"variables are in capitals ({shown.upper()}), and calls go in square brackets ([{shown} ...])"
    return f'"{shown}" has no meaning here', hint


def _stray(unexpected: Unexpected, opened: list[Token]) -> tuple[str, str]:
    token, last = unexpected.token, unexpected.stack[-1] if unexpected.stack else None
    shown = brief(token.span.text)
    if isinstance(last, Token) and last.kind == "VARIABLE" and unexpected.expected == {"COLON"}:
        name = brief(last.value)
        if keyword := nearest(name.lower(), KEYWORDS, cutoff=1):
            return f'"{name}" in capitals is a variable', f'write "{keyword}"'
        return (
            f'a ":" is missing after {name}',
            f"set it with a colon, as in {name}: 3d6, or put output before it to show it",
        )
    if isinstance(last, Token) and last.kind in _BEFORE_VALUES and "NUMBER" in unexpected.expected:
        return f'a value is missing after "{last.value}"', "add a number, a variable, dice, a sequence or a call"
    bracket = _open_bracket(opened)
    if token.kind in ("RPAREN", "RBRACE", "RBRACKET") and not bracket:
        return f'this "{shown}" closes nothing', "remove it, or add the bracket that it should close"
    if token.kind in _VALUE_STARTS and ("LOOP" in unexpected.expected or last is None):
        start = "result:" if any(part.kind == "FUNCTION" for part in opened) else "output"
        if last is None or isinstance(last, list) or getattr(last, "kind", "") in ("LBRACE", "RBRACE", "STRING"):
            return "a value alone is not a statement", f'put "{start}" before it'
        return f'"{shown}" was not expected here', f'put an operator before it, or "{start}" to start a statement'
    if bracket and (bracket.kind != "LBRACE" or token.kind in ("RPAREN", "RBRACKET")):
        return (
            f'"{shown}" was not expected here',
            f'a "{bracket.value}" is still open, and needs its "{_CLOSERS[bracket.kind]}"',
        )
    return f'"{shown}" was not expected here', _form(opened)


def _open_bracket(opened: list[Token]) -> Token | None:
    brackets = [token for token in opened if token.kind in _CLOSERS]
    if brackets and opened[-1].kind in ("RPAREN", "RBRACE", "RBRACKET"):
        brackets.pop()  # closed just now, and not yet folded into a node
    return brackets[-1] if brackets else None


def _form(opened: list[Token]) -> str:
    """An example of the innermost statement that is open."""
    kind = next((token.kind for token in reversed(opened) if token.kind in _FORMS), None)
    return (
        f"the form is: {_FORMS[kind]}" if kind else "a statement starts with output, function, if, loop, set or NAME:"
    )
