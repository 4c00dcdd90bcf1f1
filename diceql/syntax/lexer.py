"""Text to tokens. Dice are read before names, and modifiers only where they touch dice."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction

from diceql.base.lalr import END, Token
from diceql.base.text import composed
from diceql.errors import ParseError, Source, Span, brief
from diceql.kernels import bigint
from diceql.limits import Budget
from diceql.syntax import foreign, refusals, square_brackets
from diceql.syntax.quoting import COUNTS, OPENERS

KEYWORDS = frozenset(
    {"let", "in", "given", "if", "then", "else", "and", "or", "not", "true", "false", "def", "for", "vs", "as"}
)

_LOOKALIKES = {
    "-": "\u2010\u2011\u2012\u2013\u2212\ufe63",
    "*": "×\u2217\u22c5\u2715",
    "/": "÷\u2044\u2215",
    ";": "\u037e",
    "≤": "\u2266\u2a7d",
    "≥": "\u2267\u2a7e",
    " ": "\xa0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))),
}
_PASTED = {ord(pasted): sign for sign, lookalikes in _LOOKALIKES.items() for pasted in lookalikes}
_PASTED |= {ord(sign) + 0xFEE0: sign for sign in "!%()*+,-/:;<=>"}  # the full-width forms
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "=\u0338": "!=", "**": "^"}
_OPERATORS = {
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], "COMPARE"),
    **dict.fromkeys(["*", "/", "//", "%"], "MULTIPLY"),
    "+": "ADD",
    "-": "ADD",
    "^": "POWER",
    "=": "ASSIGN",
    "->": "ARROW",
    "..": "DOTS",
    ",": "COMMA",
    ":": "COLON",
    **dict.fromkeys(["|", "||"], "BAR"),  # no rule takes it: the tokens around it say what was meant
}
_CLOSERS = {")": "CLOSE", "}": "CLOSE_BRACE", "]": "CLOSE_SQUARE"}
_DIE_OPENERS = {"(": "DIE_SIZE", "[": "DIE_RANGE", "{": "DIE_FACES"}
_RECORDS = frozenset({"NAME", "FIELD", *_CLOSERS.values()})
_OPERANDS = COUNTS | {"TEXT", "TRUTH", "TAG", "DIE", "MODIFIER", "CLOSE_BRACE", "CLOSE_SQUARE"}

_NUMBER = r"[0-9]++(?:_[0-9]++)*+(?:\.[0-9]++(?:_[0-9]++)*+)?"
_FATE = r"[dD][fF](?:(?:ro|rr|min|max)(?:[0-9]+|(?=[(<>≤≥]))|(?:kh|kl|k|dl|dh)[0-9]*|d[0-9]+)*+(?![\w\u0300-\u036f])"
_TOKEN = re.compile(
    rf"""[ \t]*+(?:
      (?P<fraction>[0-9]{{0,9}}+[¼-¾⅐-⅞]) | (?P<number>{_NUMBER})
    | (?P<die>[dD](?:{_NUMBER}|[%(\[{{])|(?={_FATE})..|(?<=[0-9])[dD][fF])
    | (?P<operator>\*\*|//|->|\.\.|[=!<>]=|=\u0338|\|\||[-+*/%^<>=,:≤≥≠|])
    | (?P<field>\.(?=[^\W0-9]))
    | (?P<opener>[({{]) | (?P<closer>[)}}\]])
    | (?P<word>[A-Za-z_][A-Za-z0-9_]*+)
    | (?P<line>\r\n?|\n) | (?P<semicolon>;) | (?P<comment>\#[^\r\n]*+) | (?P<text>["“”]) | (?P<tag>\[)
    | (?P<end>\Z) | (?P<other>.))""",
    re.VERBOSE | re.DOTALL,
)
_MODIFIER = re.compile(
    rf"(?P<name>ro|rr|!!|!p|!)(?P<comparison>[<>]=|[≤≥])?(?P<number>{_NUMBER}|\()?"
    rf"|(?P<untested>min|max|kh|kl|k|dl|dh|d)(?P<amount>{_NUMBER}|\()?"
)
# Few programs need these, so they are compiled on first use.
_PERCENT = r"(?<=[0-9])%[ \t]*+(?:[*/)},;<>=]|of +[\w(]|(?:and|or|then|else|in|vs|as)\b|\Z)"  # no remainder goes on so
_TEXT = r'"((?:[^"\\\r\n]++|\\.)*+)"|["“”]((?:[^"“”\\\r\n]++|\\.)*+)["“”]'
_TAG = r"\[([^\[\]\r\n]*+)\]"
_CONTROL = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_TOKEN_BYTES = 250
_new = tuple.__new__  # twice as fast as calling a NamedTuple


def control_character(text: str) -> int | None:
    """Where the first character is that no text or tag may hold."""
    found = re.compile(_CONTROL).search(text)
    return found.start() if found else None


def unpasted(text: str) -> str:
    """The text with plain signs and spaces for their lookalikes, at the same offsets."""
    return text if text.isascii() else text.translate(_PASTED)


def number_value(digits: str, budget: Budget) -> int | Fraction:
    if len(digits) < 20 and "." not in digits:
        return int(digits)
    if len(digits) > 600:
        bigint.require_number(len(digits) * 3.4, budget, products=20)
    whole, _, decimals = digits.replace("_", "").partition(".")
    value = bigint.from_text(whole + decimals)
    return bigint.ratio(value, bigint.power(10, len(decimals), budget), budget) if decimals else value


class Lexer:
    def __init__(self, source: Source, budget: Budget) -> None:
        self.source = source
        self.budget = budget
        self.text = unpasted(source.text)
        self.tokens: list[Token] = []
        self.comments: list[Span] = []
        self._open: list[tuple[Token, int | None]] = []  # each with where its dice began, if modifiers may follow it
        self._lines: list[tuple[int, int]] = []  # outside brackets: each line's first token, and its indentation
        self._line_start: int | None = 0  # None once the line has a token

    def run(self) -> list[Token]:
        position = self._line_start = int(self.text.startswith("\ufeff"))
        match, text, steps = _TOKEN.match, self.text, 0
        while position < len(text):
            found = match(text, position)
            assert found and found.lastgroup  # the pattern ends with "anything else"
            kind = found.lastgroup
            if kind == "end":
                break
            position = _READERS[kind](self, *found.span(kind))
            steps += 1
            if not steps & 255:
                self.budget.tick()
                self.budget.keep("a program this long", 256 * _TOKEN_BYTES)
        return self._separated()

    def span(self, start: int, end: int) -> Span:
        return Span(self.source, start, end)

    def _add(self, kind: str, value: object, start: int, end: int) -> int:
        if self._line_start is not None:
            if not self._open:
                self._lines.append((len(self.tokens), start and len(self.text[self._line_start : start].expandtabs())))
            self._line_start = None
        self.tokens.append(_new(Token, (kind, value, _new(Span, (self.source, start, end)))))
        return end

    def _number(self, start: int, end: int) -> int:
        return self._add("NUMBER", number_value(self.text[start:end], self.budget), start, end)

    def _fraction(self, start: int, end: int) -> int:
        top, bottom = unicodedata.normalize("NFKD", self.text[end - 1]).split("\u2044")
        return self._add("NUMBER", int(self.text[start : end - 1] or 0) + Fraction(int(top), int(bottom)), start, end)

    def _die(self, start: int, end: int) -> int:
        if self._line_start is not None and self._open and self.tokens[-1].kind in COUNTS:
            raise refusals.count_on_another_line(self.span(start, end))
        size = self.text[start + 1 : end]
        if self.text.startswith("[[", start + 1):
            raise foreign.inline_roll(self.span(start + 1, end))
        if size in _DIE_OPENERS:
            self._add(_DIE_OPENERS[size], None, start, end)
            self._open.append((self.tokens[-1], start))
            return end
        faces = (1, 100) if size == "%" else (-1, 1) if size in "fF" else (1, number_value(size, self.budget))
        return self._modifiers(self._add("DIE", faces, start, end), start)

    def _modifiers(self, position: int, begins: int) -> int:
        """Read the modifiers that touch a die or braces which began at `begins`."""
        text = self.text
        while text[position : position + 1] not in " )" and (found := _MODIFIER.match(text, position)):
            if text[begins] == "{" and text.startswith("!=", position):
                return position
            testing, written, tested, untested, amount = found.groups()
            name, number, comparison = testing or untested, tested or amount, written or "=="
            if number is None:
                refusals.check_bare_modifier(self.tokens, name, found.end(), text)
            name = "kh" if name == "k" else name
            comparison = _SPELLINGS.get(comparison, comparison)
            if number == "(":
                self._add("MODIFIER_OPEN", (name, comparison, None), position, found.end())
                self._open.append((self.tokens[-1], begins))
                return found.end()
            value = None if number is None else number_value(number, self.budget)
            position = self._add("MODIFIER", (name, comparison, value), position, found.end())
            self.budget.tick()
        if text[position : position + 1] not in " )":
            refusals.check_after_dice(self.tokens, text)
        return position

    def _operator(self, start: int, end: int) -> int:
        spelling = self.text[start:end]
        spelling = _SPELLINGS.get(spelling, spelling)
        kind = _OPERATORS[spelling]
        if kind == "ADD" and not (self.tokens and self.tokens[-1].kind in _OPERANDS):
            kind = "SIGN"
        elif spelling == "%" and re.compile(_PERCENT).match(self.text, start) and self.tokens[-1].kind == "NUMBER":
            raise foreign.percentage(self.tokens, self.text)
        return self._add(kind, spelling, start, end)

    def _opener(self, start: int, end: int) -> int:
        brace = self.text[start] == "{"
        self._add("OPEN_BRACE" if brace else "OPEN", None, start, end)
        self._open.append((self.tokens[-1], start if brace else None))
        return end

    def _closer(self, start: int, end: int) -> int:
        closer = self.text[start]
        if not self._open:
            raise ParseError(f'this "{closer}" closes nothing', self.span(start, end), "remove it, or open it earlier")
        self._add(_CLOSERS[closer], None, start, end)
        opener, begins = self._open.pop()
        if OPENERS[opener.kind] != closer:
            hint = f'write "{OPENERS[opener.kind]}" here'
            raise ParseError(
                f'this "{closer}" does not match the open "{opener.span.text[-1]}"', self.span(start, end), hint
            )
        return end if begins is None else self._modifiers(end, begins)

    def _field(self, start: int, end: int) -> int:
        if not (self.tokens and self.tokens[-1].kind in _RECORDS and self.tokens[-1].span.end == start):
            raise refusals.detached_field(self.span(start, end))
        end = self._word_end(end)
        return self._add("FIELD", composed(self.text[start + 1 : end], self.budget), start, end)

    def _word_end(self, end: int) -> int:
        text = self.text
        while end < len(text) and ("a" + text[end]).isidentifier():
            if text[end].isdigit() and not text[end].isascii():
                raise refusals.stray_character(self.span(end, end + 1))
            end += 1
            if not end & 1023:
                self.budget.tick()
        return end

    def _word(self, start: int, end: int) -> int:
        end = self._word_end(end)
        word = self.text[start:end]
        if word in ("true", "false"):
            return self._add("TRUTH", word == "true", start, end)
        if word == "if" and self.tokens and self.tokens[-1].kind == "ELSE":
            self.tokens[-1] = Token("ELSE_IF", "else if", self.tokens[-1].span.through(self.span(start, end)))
            self._line_start = None
            return end
        if word in KEYWORDS:
            return self._add(word.upper(), word, start, end)
        if word in ("d", "D"):
            raise refusals.die_without_size(self.span(start, end), self.tokens[-1] if self.tokens else None)
        return self._add("NAME", composed(word, self.budget), start, end)

    def _other(self, start: int, end: int) -> int:
        if self.text[start].isidentifier():
            return self._word(start, end)
        raise refusals.stray_character(self.span(start, end))

    def _line(self, start: int, end: int) -> int:
        self._line_start = end
        return end

    def _semicolon(self, start: int, end: int) -> int:
        return self._add("SEPARATOR", ";", start, end)

    def _comment(self, start: int, end: int) -> int:
        if start and self.text[start - 1] not in " \t\r\n\ufeff":
            hint = "put a space before it for a comment; for several rolls use repeat, as in repeat(3, d20)"
            raise ParseError('"#" starts a comment only after a space', self.span(start, start + 1), hint)
        self.comments.append(self.span(start, end))
        return end

    def _text(self, start: int, end: int) -> int:
        found = re.compile(_TEXT).match(self.source.text, start)
        if not found:
            raise ParseError("this text has no closing quote", self.span(start, end), 'end it with " on the same line')
        written = found[1] if found[1] is not None else found[2]
        self._refuse_controls(written, start + 1, "text")
        if self._line_start is None and self.tokens[-1][:2] == ("NAME", "use"):  # anywhere else it is a name
            self.tokens[-1] = self.tokens[-1]._replace(kind="USE")
        for escape in re.finditer(r"\\(.)", written):
            self.budget.tick()
            if escape[1] not in '"\\':
                where = self.span(start + 1 + escape.start(), start + 1 + escape.end())
                raise ParseError(f"text has no escape {brief(escape[0])}", where, 'the escapes are \\" and \\\\')
        return self._add("TEXT", composed(re.sub(r"\\(.)", r"\1", written), self.budget), start, found.end())

    def _tag(self, start: int, end: int) -> int:
        found = re.compile(_TAG).match(self.source.text, start)
        if not (found and found[1][:1].isalpha()):
            raise square_brackets.refusal(self.tokens, self.span(start, end))
        self._refuse_controls(found[1], start + 1, "a tag")
        return self._add("TAG", composed(found[1], self.budget), start, found.end())

    def _refuse_controls(self, written: str, start: int, what: str) -> None:
        place = control_character(written)
        if place is not None:
            raise ParseError(
                f"{what} can't hold control characters", self.span(start + place, start + place + 1), "remove it"
            )

    def _separated(self) -> list[Token]:
        """The tokens with one separator between statements: a line that isn't indented starts a new one."""
        tokens = self.tokens
        if len(self._lines) > 1 or ";" in self.text:
            margin = min((indentation for _, indentation in self._lines), default=0)
            indentations = dict(self._lines)
            tokens = []
            for batch in self.budget.paced(enumerate(self.tokens)):
                for index, token in batch:
                    self._place(token, tokens, indentations.get(index), margin)
            if tokens and tokens[-1].kind == "SEPARATOR" and not self._open:
                tokens.pop()
        end = self.tokens[-1].span.end if self.tokens else 0
        return [*tokens, _new(Token, (END, None, _new(Span, (self.source, end, end))))]

    def _place(self, token: Token, placed: list[Token], indentation: int | None, margin: int) -> None:
        between = not placed or placed[-1].kind == "SEPARATOR"
        if indentation == margin and not between:
            end = placed[-1].span.end
            placed.append(Token("SEPARATOR", token, self.span(end, end)))
            between = True
        if between and placed and token.kind in ("ADD", "SIGN") and (len(placed) < 2 or placed[-2].kind in _OPERANDS):
            raise refusals.statement_starts_with_sign(token, placed[-1])
        if indentation is not None and not between and token.kind.startswith("DIE") and placed[-1].kind in COUNTS:
            raise refusals.count_on_another_line(token.span)
        if not (between and token.kind == "SEPARATOR"):
            placed.append(token)


_READERS: dict[str, Callable[[Lexer, int, int], int]] = {
    kind: getattr(Lexer, f"_{kind}") for kind in _TOKEN.groupindex if kind != "end"
}


def as_name(text: str, budget: Budget) -> str | None:
    """The name in its normal form, if the text is one."""
    try:
        tokens = Lexer(Source(text), budget).run()
    except ParseError:
        return None
    return tokens[0].value if len(tokens) == 2 and tokens[0].kind == "NAME" and tokens[0].span.text == text else None
