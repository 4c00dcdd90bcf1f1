"""Picks the spellings out of a hint's prose, and runs them.

A word that can only be code, such as dice or a call, must lie within a stretch of words that runs. A spelling may be a
part of a program, and may have names and dots for the reader to fill in; it runs if it does so for some filling.
"""

import re
from contextlib import suppress
from functools import cache
from itertools import product

from hint_sources import HOLE

import diceql

LIMITS = diceql.Limits(seconds=20)
_CODE = {
    "diceql": re.compile(r"(?<![A-Za-z])[dD][0-9%F(\[{]|\w\(|[0-9]\^|[0-9]\.\.|\.\.[0-9]|^(?:->|[({](?:\w+: )?[^ ]+,)"),
    "d20": re.compile(r"[0-9]d[0-9%]"),
    "anydice": re.compile(r"(?<![a-z])d[0-9({]|^[\[{]"),
}
_FRAMES = {
    "diceql": [
        "#",
        "# = 1",  # the head of a function
        "map(3d6, #)",
        "ways(8, d6, #)",
        "count(3d6, #)",
        "table(d6, #, ..99: 0)",
        "fold(3d6, 0, #)",
        "fold(3d6, 2d6, 0, #)",
        "choose_max(#, 1)",
    ],
    "d20": ["#"],
    "anydice": ["#", "output #"],
}
_FILLINGS = ["2", "d6", "3d6", "d6 > 3", "(hp: 4, mp: 5)", "0.5", "n", "2, 3"]
_STARTS = re.compile(r"(?:let|if|for|def|not|output|loop|set|function:|result:|[b-z])$|.*[^A-Za-z\'’,:;]|[A-Z]+:?$")
_WORD_PART = re.compile(r'"[^"]*"|.', re.DOTALL)


def _words(hint):
    """What brackets or quotes enclose stays within one word."""
    words, depth = [""], 0
    for part in _WORD_PART.findall(hint):
        depth = max(0, depth + (part in "([{") - (part in ")]}"))
        if part.isspace() and not depth:
            words.append("")
        else:
            words[-1] += part
    return [word for word in words if word]


def spellings(hint, dialect="diceql"):
    """The longest stretch that parses around each word of code; the word alone where there is none."""
    words, found, covered = _words(hint), [], 0
    for place, word in enumerate(words):
        opens = word == "let" and words[place + 2 : place + 3] == ["="]
        if place < covered or not (opens or _CODE[dialect].search(re.sub(r'"[^"]*"', "", word))):
            continue
        stretches = product(range(covered, place + 1), range(place + 1, len(words) + 1))
        for start, end in sorted(stretches, key=lambda ends: ends[0] - ends[1]):
            text = _trimmed(" ".join(words[start:end]))
            if (start == place or _STARTS.match(words[start])) and _is_code(text, dialect) and _parses(text, dialect):
                break
        else:
            text, end = _trimmed(word), place + 1
        found.append(text)
        covered = end
    return found


def _trimmed(text):
    return re.sub(r"(?:[,;:?]|(?<!\.)\.)$", "", text)


def _is_code(text, dialect):
    """Prose parses too, where "or" and "and" join it to code, or the d20 dialect takes it for a comment."""
    outside = _words(text)
    if dialect == "d20":
        return not any(re.fullmatch("[a-z]+[,;]?", word) for word in outside)
    joined = {"or", "and"} & set(outside) or any(word.endswith(",") for word in outside)
    return not (joined and outside[0] not in ("let", "if", "for")) and not any(word.endswith(";") for word in outside)


def _filled(text, filling):
    text = re.sub(r"(?<=[A-Z]):[nsd](?!.*result)", "", text)  # a call is shown with AnyDice's types
    text = re.sub(r", \.\.\.(?=\))", f", {filling}", text)
    return re.sub(rf"\.\.\.|{HOLE}", filling, re.sub(rf"{HOLE}(?=\()", "choose_max" if "->" in text else "max", text))


def _parses(text, dialect):
    for frame, filling in product(_FRAMES[dialect], ["2", "n"]):
        with suppress(diceql.ParseError):
            return diceql.parse(frame.replace("#", _filled(text, filling)), dialect)
    return None


@cache
def runs(text, dialect="diceql"):
    for frame, filling in product(_FRAMES[dialect], _FILLINGS if re.search(rf"\.\.\.|{HOLE}", text) else ["2"]):
        program = frame.replace("#", _filled(text, filling))
        if _runs_with_names(_prelude(program) * (dialect == "diceql") + program, dialect):
            return True
    return dialect == "diceql" and _runs_in_python(text)


def _prelude(program):
    """The names that a call sets, and the reader's own questions, such as `win()`."""
    names = re.findall(r", ([a-z]\w*)=(?!=)", program)
    questions = re.findall(r"\(([a-z]+)\(\)", program)
    return "".join([*(f"{name} = 2\n" for name in names), *(f"def {name}() = d6 > 3\n" for name in questions)])


def _runs_with_names(program, dialect, depth=0):
    try:
        diceql.run(program, dialect=dialect, limits=LIMITS, files={"monsters.csv": "hp\n15", "rules.dice": ""})
    except diceql.DiceError as error:
        unknown = re.match(
            r'nothing is named "(\w+)"|the variable (\w+) has no|there is no function "(\w)"', error.message
        )
        if not unknown or depth > 3:
            return False
        form = ["{} = {}", "{}: {}", "def {}(x) = {}"][unknown.lastindex - 1]
        definitions = (form.format(unknown[unknown.lastindex], filling) for filling in _FILLINGS[:6])
        return any(_runs_with_names(f"{each}\n{program}", dialect, depth + 1) for each in definitions)
    return True


def _runs_in_python(text):
    """The library's own hints offer its functions, and the methods of a Distribution."""
    for roll in map(diceql.evaluate, ["3d6", "d6 > 3"]):
        methods = {name: getattr(roll, name) for name in dir(type(roll)) if callable(getattr(type(roll), name))}
        with suppress(Exception):
            names = {**methods, **{name: getattr(diceql, name) for name in diceql.__all__}, "a": roll}
            if re.fullmatch(r"\w+\(\)", text):
                return text == "to_dict()" or callable(names[text[:-2]])  # that one is pandas's
            eval(text.replace(HOLE, "0.5"), names)
            return True
    return False


def broken(hint, dialect="diceql"):
    return [each for each in spellings(hint, dialect) if not runs(each, dialect)]
