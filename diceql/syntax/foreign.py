"""Errors for other tools' notation that has no meaning here. Each hint spells what that tool would have rolled."""

from __future__ import annotations

import re
from collections.abc import Sequence

from diceql.base.lalr import Token
from diceql.errors import ParseError, Source, Span, brief
from diceql.syntax import modifiers
from diceql.syntax.modifiers import Step
from diceql.syntax.quoting import operand, quoted, unused
from diceql.syntax.sums import read_sum

ORDER = "the order is reroll, explode, clamp, keep"
_ALL_MODIFIERS = "the modifiers are ro, rr, !, !!, !p, min, max, kh, kl, dl and dh"
# The patterns are compiled when a refusal needs them, which keeps that out of start-up.
_TEST = r"([<>]=?|=|[≤≥])?([0-9]{0,9})"
_MODIFIER = r"((?:xo?|r)(?=k|d[hl0-9])|[^\W\d_]{1,20})" + _TEST
_FACTOR = r"x([0-9]{1,9}(?:,[0-9]{3})*+(?:\.[0-9]+|d[0-9]+)?+|\([^()]*\))(?![\w!])"
_ONE_GROUPED = r"\{\s*([0-9]*[dD][\w%!]+)\s*([-+*/][-+*/0-9 ]*)?\}"


def offer(dice: str, steps: Sequence[Step], purpose: str = "") -> str:
    """A hint with one spelling of the steps, or one for each reading where tools differ; "" if there is none."""
    strict, inclusive = readings(dice, steps)
    if purpose or strict == inclusive or not all(step.name in (*modifiers.RANKS, "r") for step in steps):
        return strict and with_order(f"write {strict}{purpose}", steps)
    if not modifiers.in_order(steps):  # Foundry goes from left to right, and Roll20 in our order
        return inclusive and with_order(f"write {inclusive} to roll it as Roll20 does", steps)
    return strict and inclusive and f"write {strict} to roll it as Foundry does, or {inclusive} as Roll20 does"


def readings(dice: str, steps: Sequence[Step]) -> tuple[str, str]:
    """The spellings of what Foundry and Roll20 take the steps for."""
    strict, inclusive = [step.strict() for step in steps], [step.inclusive() for step in steps]
    return modifiers.spelled(dice, strict), modifiers.spelled(dice, inclusive)


def with_order(hint: str, steps: Sequence[Step]) -> str:
    return hint if modifiers.in_order(steps) else f"{hint}; {ORDER}"


def may_show(dice: Span, number: str) -> bool:
    sides = re.search(r"[dD]([0-9]{1,9})$", dice.text)
    return number.isdigit() and not (sides and int(number) > int(sides[1]))


def modifier(tokens: Sequence[Token], text: str) -> ParseError:
    """For the letters that touch the dice which the tokens end with."""
    whole, dice = operand(tokens)
    assert dice
    found = re.compile(_MODIFIER).match(text, whole.end)
    where = Span(whole.source, whole.end, found.end() if found else whole.end + 1)
    if re.match(r"\w*[ \t]*=(?![=0-9])", text[whole.end : whole.end + 60]) and not whole.text[0].isdigit():
        return ParseError("a name can't start the way dice do", whole.through(where), "choose another name")
    word, sign, number = found.groups() if found else ("", "", "")
    steps = modifiers.read(dice.text, modifiers.after(dice))
    factor = re.compile(_FACTOR).match(text, whole.end, whole.end + 60)
    faces = re.match(r"(?:[<>]=?|=)([0-9]{1,9})", text[where.end : where.end + 12])
    if word in ("r", "x", "xo") and number and not sign and faces and may_show(dice, faces[1]):
        message = f'in Foundry "{where.text}" here caps the extra throws of the whole pool at {number}'
        return ParseError(message, where, _capping(dice, where, word, number))
    if word == "r":
        message = '"r" rerolls once in some dice tools and without end in others'
        return ParseError(message, where, _rerolling(dice.text, steps))
    if word in ("cs", "cf", "f", "t"):
        hint = offer(dice.text, steps, " to count dice") or "count dice with a test, as in count(5d10, >=7)"
        return ParseError(f'"{word}" counts dice in some dice tools and only marks them in others', where, hint)
    if factor:
        hint = f"write {quoted(whole.text)} * {brief(factor[1].replace(',', ''))} to multiply"
        if may_show(dice, factor[1]) and modifiers.in_order(steps) and (exploding := readings(dice.text, steps)[0]):
            hint += f", or {exploding} to explode on {number}"
        return ParseError('"x" multiplies in rule books and explodes in some dice tools', where, hint)
    if word in ("e", "x", "ie", "xo"):
        message = f'"{word}" explodes once in some dice tools and without end in others'
        return ParseError(message, where, _exploding(dice.text, steps, word in ("e", "ie")))
    if word.lower() in (*modifiers.RANKS, "k") and not word.islower():
        hint = offer(dice.text, modifiers.read(dice.text, modifiers.after(dice).lower()))
        return ParseError("modifiers are written in lower case", where, hint or _ALL_MODIFIERS)
    return ParseError(f'"{brief(where.text)}" is not a modifier', where, _translation(whole, dice, word, steps))


def _capping(dice: Span, cap: Span, word: str, number: str) -> str:
    uncapped = modifiers.after(dice)[: cap.start - dice.end] + ("r" if word == "r" else "xo") + modifiers.after(cap)
    steps = [step._replace(depth=number if word == "x" else "1") for step in modifiers.read(dice.text, uncapped)]
    call = readings(dice.text, steps)[0] if modifiers.in_order(steps) else ""
    return f"no modifier caps a whole pool; each die can have a cap, as in {call or 'explode(3d6, depth=2)'}"


def _rerolling(dice: str, steps: Sequence[Step]) -> str:
    once, endless = readings(dice, steps)
    if not endless:
        return "ro rerolls once, as in 2d6ro1, and rr until the die doesn't match, as in 2d6rr1"
    roll20 = f"{endless} to reroll until it doesn't match, as Roll20 does"
    if not modifiers.in_order(steps) or sum(step.rank == 0 for step in steps) > 1:
        return with_order(f"write {roll20}", steps)
    return f"write {once} to reroll once, as Foundry does, or {roll20}"


def _exploding(dice: str, steps: Sequence[Step], or_more: bool) -> str:
    """In some bots a bare number is the least face that explodes."""

    def both(sign: str) -> str:
        endless, once = (
            readings(dice, [_as_explosion(step, name, sign) if step.rank == 1 else step for step in steps])[0]
            for name in ("!", "xo")
        )
        return endless and once and f"{endless} to explode, or {once} to explode once"

    if not (hint := both("")):
        return "an explosion is an exclamation mark, as in 3d6! or 3d6!>=5, or has a depth, as in explode(3d6, depth=1)"
    least = next(step for step in steps if step.rank == 1)
    if or_more and least.number and not least.sign:
        hint += f"; for {least.number} or more, {both('>=')}"
    return with_order(f"write {hint}", steps)


def _as_explosion(step: Step, name: str, sign: str) -> Step:
    return step._replace(name=name, sign=step.sign or (sign if step.number else ""))


def _translation(whole: Span, dice: Span, word: str, steps: Sequence[Step]) -> str:
    if word == "ra":
        return 'this is the d20 package\'s notation: use --dialect d20, or dialect="d20" in Python'
    if re.match(r"s[ad]?(?![\w!])", modifiers.after(whole)):
        return f"write {quoted(whole.text)} for the total, or sorted({quoted(whole.text)}) for the dice in order"
    if hint := offer(dice.text, steps):
        return hint
    if word.startswith(tuple(modifiers.RANKS)) and word[0] != "d":
        return _ALL_MODIFIERS + "; a name after one goes in brackets, as in 5d10kh(k)"
    return _ALL_MODIFIERS + "; other words go in a tag, as in 2d6[fire]"


def failures_hint(before: Sequence[Token], word: Span) -> str:
    """For the `f1` of Roll20's `5d10>7f1`, with the tokens before it."""
    failures = re.match(r"f([<>]=?|=)?([0-9]{1,9})(?![\w.])", word.source.text[word.start : word.start + 20])
    if not (failures and len(before) > 2 and before[-2].kind == "COMPARE" and before[-2].value[0] in "<>="):
        return "successes less failures take two counts, as in " + modifiers.net_successes("5d10", ">=7", "1")
    tests = [(before[-2].value, before[-1].span.text), failures.groups("")]
    pool = quoted(operand(before[:-2])[0].text)
    if alone := re.compile(_ONE_GROUPED).fullmatch(pool):  # a group of one does its arithmetic on each die
        pool = f"map({alone[1]}, x -> x{alone[2]})" if alone[2] else alone[1]
    inclusive = (Step("f", sign.strip("="), brief(number)).inclusive().test for sign, number in tests)
    return "to count successes less failures, write " + modifiers.net_successes(pool, *inclusive)


def percentage(tokens: Sequence[Token], text: str) -> ParseError:
    """For a `%` after the number that the tokens end with."""
    number, before = tokens[-1].span, tokens[-2] if len(tokens) > 2 else None
    written, percentile = brief(number.text), r"1?[dD](?:100|%)"
    left = operand(tokens[:-2])[0].text if before and before.kind == "COMPARE" else ""
    right = re.match(rf"% *[<>=]=? *{percentile}(?![0-9])", text[number.end : number.end + 20])
    if right or re.fullmatch(percentile, left):
        hint = f'a d100 already counts in percent: leave out the "%", and compare it with {written}'
    elif before and before.kind == "ADD" and not text.startswith("% of ", number.end):
        hint = f"to change a roll by {written} percent multiply it, as in 2d6 * (1 {before.value} {written}/100)"
    else:
        hint = f"for {written} percent write {written}/100, as in 2d6 * {written}/100"
    message = '"%" gives a remainder, not a percentage'
    return ParseError(message, number._replace(end=number.end + 1), hint + "; a remainder looks like 7 % 3")


def placeholder(mark: Span) -> ParseError | None:
    """For a character's value, as in `@n` or `@{selected|n}`, and a question to the player, as in `?{n|0}`."""
    found = re.match(
        r"@([^\W\d][\w.]*)|@\{(?:[^{}|]*\|)?([^{}]+)\}|\?\{([^{}|]+)[^{}]*\}", mark.source.text[mark.start :][:200]
    )
    if not found or not found.lastindex:
        return None
    name = re.sub(r"\W+", "_", found[found.lastindex]).strip("_")
    if len(name) > 40 or not re.match(r"(?![dD](?:[0-9]|[fF]?$))[^\W\d]", name):
        name = unused("n", mark.source.text[:2000])
    hint = f"write {name}, and give it a value: {name} = 3 in the program, or -D {name}=3 on the command line"
    return ParseError("there is no character sheet or prompt here", mark._replace(end=mark.start + found.end()), hint)


def inline_roll(opener: Span) -> ParseError:
    """For Roll20's `[[1d4]]d6`."""
    found = re.match(r"\[\[(?:/\w+ )?([^\[\]]*)\]\](d[0-9]+(?![\w!]))?", opener.source.text[opener.start :][:200])
    portable = found and _is_portable(found[1])
    hint = f"write ({found[1].strip()}){found[2] or ''}" if found and portable else "use round ones, as in (1d4)d6"
    if opener.source.text[opener.start - 1 : opener.start] in ("d", "D"):
        hint = "roll the size first, as in let s = 2d4 in 3d(s)"
    return ParseError("an inline roll needs no double brackets here", opener._replace(end=opener.start + 2), hint)


def chat_command_hint(text: str) -> str:
    found = re.match(r"\s*([/!.](?:r|roll|gmroll|gmr|gr))[ \t]+(\S.*)", text[:200])
    if not found:
        return ""
    return f'leave out the chat command "{found[1]}"' + f": write {quoted(found[2])}" * _is_portable(found[2])


def _is_portable(text: str) -> bool:
    """Whether every tool and dialect reads it alike."""
    return not re.search("[<>]", text) and bool(read_sum(Source(text), dict.fromkeys(["kh", "kl"], ("kh", "=="))))
