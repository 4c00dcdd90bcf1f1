"""Errors for notation that other dice tools accept but read differently, each with the spellings that work here."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from diceql.base.lalr import Token
from diceql.errors import ParseError, Span, brief
from diceql.syntax import foreign, modifiers, tree
from diceql.syntax.modifiers import KINDS, RANKS, Step
from diceql.syntax.quoting import operand, quoted

_STRAY_HINTS = {
    "!": 'an explosion touches its dice, as in 3d6!; the opposite of a condition is "not"',
    **dict.fromkeys("&∧", 'write "and"'),
    "∨": 'write "or"',
    "¬": 'write "not"',
    **dict.fromkeys("'‘’", 'text goes in double quotes, as in "hit"'),
    ".": "a decimal has digits on both sides of its one dot, as in 0.5; a range is 1..6; a record's place is r.hp",
    "?": "a choice has words, as in if d20 >= 15 then d8 else 0",
    "@": "nth picks a die by its rank, as in nth(4d6, 2) for the second highest",
    "\\": 'a comment starts with "#", and an indented line goes on with the one before',
    "—": 'write "-" to subtract',
    **dict.fromkeys("·•", 'write "*" to multiply'),
    "→": 'an arrow is "->"',
}
_OPERATORS = "the operators are + - * / // % ^ == != < <= > >=, and the words and, or and not"
_LOOSE_TEST = (  # what may have been meant as the test of a modifier
    rf"([<>=]=?|[≤≥])?[ \t]*(?:({modifiers.NUMBER})(?!d[0-9%({{]|\.)"
    r"|(-[0-9]{1,9}|(?![dD][0-9%({]|(?:and|or|vs|as|in|then|else|given)\b)[^\W\d]\w{0,30})(?![\w(.]))?"
)


def _after(dice: Span, length: int) -> Span:
    return Span(dice.source, dice.end, dice.end + length)


def stray_character(span: Span) -> ParseError:
    character = span.text
    if placeholder := foreign.placeholder(span):
        return placeholder
    if character.isdigit():
        return ParseError(f'"{character}" is not an ASCII digit', span, "write digits as 0 to 9, and a power as x^2")
    shown = f'"{character}"' if character.isprintable() else f"U+{ord(character):04X} {unicodedata.name(character, '')}"
    hint = _STRAY_HINTS.get(character, _OPERATORS if character.isprintable() else "remove it")
    if re.fullmatch(r"[0-9]['’][0-9]{3}", span.source.text[max(0, span.start - 1) : span.end + 3]):
        hint = "leave it out, or group digits as in 1_000"
    return ParseError(f"{shown.strip()} has no meaning here", span, hint)


def detached_field(dot: Span) -> ParseError:
    hint = "a place's name touches a name, a call or a closing bracket, as in r.hp; a range is 1..n"
    return ParseError('"." has no meaning here', dot, hint)


def count_on_another_line(die: Span) -> ParseError:
    return ParseError(
        "a count and its die stand on one line", die, "join the two lines, or put an operator between them"
    )


def statement_starts_with_sign(sign: Token, separator: Token) -> ParseError:
    joining = 'remove the ";" to go on' if separator.value == ";" else "indent it to go on with the line before"
    return ParseError(
        f'a statement that starts with "{sign.value}" could be a new result, or the last one going on',
        sign.span,
        f"{joining}, or put it in brackets for a new result",
    )


def die_without_size(d: Span, before: Token | None) -> ParseError:
    rest = d.source.text[d.end : d.end + 40]
    count = brief(before.span.text) if before and before.kind == "NUMBER" else ""
    if not count and re.match(r"\s*(=(?!=)|[,):]|->|in\b)", rest):
        return ParseError(f'"{d.text}" is reserved for dice', d, "choose another name")
    if re.match(r" +[0-9(\[{%]", rest):
        return ParseError('a size touches its "d"', d, "remove the space after it")
    added = re.match(r"[-+][0-9]+(?![\w.])", rest)
    hint = f"write the number of sides, as in {count}d6{added[0] if added else ''}"
    if (name := re.compile(_LOOSE_TEST).match(rest)) and name[3] and name[3][0] != "-":
        hint += f", or a named size in brackets: {count}d({name[3]})"
    return ParseError("these dice have no size", d, hint)


def check_bare_modifier(tokens: Sequence[Token], name: str, end: int, text: str) -> None:
    """Refuse a modifier with no number, unless it has a default and nothing doubtful touches it."""
    start = tokens[-1].span.end + len(name)
    if name[0] in "!r" and text.startswith(("<", ">", "=", "≤", "≥"), start):
        raise _loose_number(tokens, name, text)
    following = text[end : end + 1]
    if following.isalpha() and not (name.startswith("!") or text.startswith(("dl", "dh", "k", "m", "r"), end)):
        raise foreign.modifier(tokens, text)
    if name == "d" and re.match(r"[<>]=?[0-9]", text[end : end + 3]):
        raise foreign.modifier(tokens, text)
    if name in ("d", "ro", "rr", "min", "max"):
        raise _loose_number(tokens, name, text)


def _loose_number(tokens: Sequence[Token], name: str, text: str) -> ParseError:
    """For a modifier whose number is missing, stands apart, or follows a comparison that tools read differently."""
    whole, dice = operand(tokens)
    found = re.compile(_LOOSE_TEST).match(text, whole.end + len(name))
    assert dice and found  # all of the pattern is optional
    sign, bare = (found[1] or "").replace("≤", "<=").replace("≥", ">="), found[2] or found[3] or ""
    where, tested = _after(whole, len(name) + len(sign and found[1])), sign if name[0] in "!r" else ""
    own = "dl" + (found[2] or "1") if name == "d" else name + tested + (found[2] or f"({bare})")
    run = f"{text[dice.end : whole.end]}{own}{text[found.end() : found.end() + 200]}"
    steps = modifiers.read(dice.text, run) if bare or name == "d" else []
    strict, inclusive = foreign.readings(dice.text, steps)
    if name[0] != "!" and (tested not in ("<", ">") or not strict):
        example = f"as in 4d6{'dl' if name == 'd' else name}2; an expression goes in brackets"
        message = (
            'a bare "d" needs the number of dice to drop' if name == "d" else f'"{name}" needs a number that touches it'
        )
        return ParseError(message, where, foreign.offer(dice.text, steps) or f"put it right after, {example}")
    message, offers = "this could explode the dice or compare their total", []
    if sign in ("<", ">"):
        message = f'"{sign}" includes the number in some dice tools and not in others'
        offers += [f"{strict} to leave {bare} out", f"{inclusive} to include it"] * bool(strict)
    elif strict:
        offers.append(f"{strict} to explode on {bare if sign[0] == '=' else 'those faces'}")
    if name[0] == "!" and bare and not re.match(r"[\w!]", text[found.end() : found.end() + 1]):
        totals = [(name[:-1], "!=", "for a difference")] * (sign == "=" and name[-1] == "!")
        for explosion, operator, purpose in [*totals, (name, "==" if sign == "=" else sign, "the total")]:
            own_steps = modifiers.read(dice.text, text[dice.end : whole.end] + explosion)
            total = foreign.readings(dice.text, own_steps)[0] if explosion else quoted(whole.text)
            if total and modifiers.in_order(own_steps):
                offers.append(f"{total} {operator} {bare} to test {purpose}")
    if not offers:
        hint = "put spaces around a comparison of the total; a test of faces touches its number, as in 3d6!>=5"
        return ParseError(message, where, hint)
    return ParseError(message, where, foreign.with_order("write " + ", or ".join(offers), steps))


def check_after_dice(tokens: Sequence[Token], text: str) -> None:
    """Refuse whatever touches dice and is neither a modifier nor an operator."""
    end = tokens[-1].span.end
    if text[end] == "-" and re.match(r"[LH](?!\w)", text[end + 1 : end + 3]):
        letter, (whole, dice) = text[end + 1], operand(tokens)
        assert dice
        dropping = foreign.offer(dice.text, modifiers.read(dice.text, modifiers.after(dice)), " to drop a die")
        hint = f'{dropping or "dl and dh drop dice"}; to subtract a name, put spaces around the "-"'
        raise ParseError(f'"-{letter}" drops a die in some dice tools and not in others', _after(whole, 2), hint)
    if text[end].isalpha() or text[end] == "_":
        raise foreign.modifier(tokens, text)


def _steps(written: Sequence[tree.Modifier]) -> list[Step]:
    return [
        Step("dl" if name == "d" else name, comparison.replace("==", ""), quoted(number.span.text) if number else "")
        for _, name, comparison, number in written[:20]
    ]


def _before(whole: Span, modifier: tree.Modifier) -> str:
    return whole.source.text[whole.start : modifier.span.start]


def check_modifiers(whole: Span, written: Sequence[tree.Modifier]) -> None:
    """Each kind at most once, and in the one order that leaves no doubt."""
    for index, later in enumerate(written):
        for earlier in written[:index]:
            if not modifiers.go_together(earlier.name, later.name):
                explain = _repeated if RANKS[earlier.name] == RANKS[later.name] else _out_of_order
                raise explain(_before(whole, written[0]), _steps(written), earlier, later)


def _out_of_order(dice: str, steps: Sequence[Step], earlier: tree.Modifier, late: tree.Modifier) -> ParseError:
    hint = foreign.ORDER
    if ordered := modifiers.spelled(dice, steps):
        hint += f": write {ordered}"
        if late.name == "!":
            compound = [step._replace(name="!!") if step.name == "!" else step for step in steps]
            hint += f", or {modifiers.spelled(dice, compound)} to add each chain up first"
    if RANKS[earlier.name] == 3 and RANKS[late.name] < 2:
        hint += "; to change only the kept dice, use map"
    message = f'dice tools apply "{brief(earlier.span.text)}" and "{brief(late.span.text)}" in different orders'
    return ParseError(message, late.span, hint)


def _repeated(dice: str, steps: Sequence[Step], earlier: tree.Modifier, again: tree.Modifier) -> ParseError:
    kind, purpose = KINDS[RANKS[again.name]], " to apply them in turn"
    if kind == "reroll" and earlier.name != again.name:
        purpose = " to have the second reroll throw the die that the first one makes"
    elif kind in ("reroll", "explode"):
        purpose = f" to {kind} on any of those faces"
    hint = foreign.offer(dice, steps, purpose) or "leave one out, or use a call, as in explode(reroll(3d6, {1, 2}))"
    return ParseError(f"dice take one {kind} modifier, since tools combine two in different ways", again.span, hint)


def check_bare_drop(whole: Span, count: tree.Node | None, written: Sequence[tree.Modifier], place: int) -> None:
    """`4d6d1` drops a die, but in `1d4d6` the writer more likely meant dice of dice."""
    drop = written[place]
    literals = [node.value for node in (count, drop.number) if isinstance(node, tree.Literal)]
    numbers = [value for value in literals if not isinstance(value, str)]
    if len(numbers) == 2 and numbers[0] > numbers[1]:
        return
    dice, steps = _before(whole, written[0]), _steps(written)
    counting = modifiers.spelled(dice, steps[:place]) if place else quoted(dice)
    nested, rest = f"({counting}){quoted(drop.span.text)}", _steps(written[place + 1 :])
    drops_all = len(numbers) == 1 + bool(count) and numbers[-1] > 0 and all(step.rank != 1 for step in steps[:place])
    offers = {
        "roll that many dice": counting and (modifiers.spelled(nested, rest) if rest else nested),
        "drop the lowest": not drops_all and modifiers.in_order(steps) and modifiers.spelled(dice, steps),
    }
    spellings = ", or ".join(f"{spelling} to {purpose}" for purpose, spelling in offers.items() if spelling)
    hint = f"write {spellings}" if spellings else "a rolled count goes in brackets, as in (1d4)d6, and dl drops dice"
    raise ParseError('this "d" could drop dice or roll dice of dice', drop.span, hint)


def check_one_sided(count: tree.Node, die: tree.NumberedDie) -> None:
    inner = tree.unbracketed(count)
    parts = inner.operands if isinstance(inner, tree.Chain) else (inner,)
    if die.high == die.low == 1 and any(isinstance(part, tree.Dice) for part in parts):
        dropping = "dl1 goes on the dice inside, as in 4d6dl1"
        if isinstance(inner, tree.Dice):
            dice = _before(inner.span, inner.modifiers[0]) if inner.modifiers else inner.span.text
            dropping = foreign.offer(dice, [*_steps(inner.modifiers), Step("dl", "", "1")], " to drop the lowest")
        hint = f"{dropping}; for one-sided dice write ({quoted(inner.span.text)})d(1)"
        raise ParseError('this "d1" could drop a die or roll one-sided dice', die.span, hint)


def check_braces(whole: Span, items: Sequence[tree.Node], written: Sequence[tree.Modifier]) -> None:
    for modifier in written:
        if KINDS[RANKS[modifier.name]] != "keep":
            hint = "put the modifier on each item's dice, as in {d8!, d6!}kh1"
            raise ParseError("braces take only the keep and drop modifiers", modifier.span, hint)
    if len(items) == 1:
        message = "a keep on one item picks its best dice in some tools and its one total in others"
        raise ParseError(message, whole, _keeping_single_dice(items[0], _steps(written)))


def _keeping_single_dice(item: tree.Node, steps: Sequence[Step]) -> str:
    terms = [("+", item)]
    if isinstance(item, tree.Chain) and item.operators[0] in "+-":
        terms = list(zip(("+", *item.operators), item.operands, strict=True))
    pooled = [term.span.text for sign, term in terms if sign == "+" and type(tree.unbracketed(term)) is tree.Dice]
    added = [f" {sign} {term.span.text}" for sign, term in terms if type(term) is tree.Literal]
    if not pooled or len(added) > 9 or len(pooled) + len(added) < len(terms):
        return "to choose among single dice, put them in a pool, as in highest(pool(2d6, 2d8), 2)"
    kept = modifiers.called(f"pool({quoted(', '.join(pooled))})", steps)
    return f"write {' '.join([kept, *map(brief, added)])} to choose among single dice"
