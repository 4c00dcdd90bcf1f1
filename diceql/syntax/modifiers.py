"""Reads a whole run of modifiers, ours or another tool's, and spells it in a form that is accepted here."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from diceql.errors import Span
from diceql.syntax.quoting import quoted, unused

KINDS = ("reroll", "explode", "clamp", "keep")
RANKS = {"ro": 0, "rr": 0, "!": 1, "!!": 1, "!p": 1, "min": 2, "max": 2, "kh": 3, "kl": 3, "dl": 3, "dh": 3, "d": 3}
NUMBER = r"[0-9]{1,9}+(?:\.[0-9]{1,9})?+|\((?:[^()]|\([^()]*\)){1,60}\)"
_COMPANIONS = ({"min", "max"}, {"dl", "dh"}, {"d", "dh"})
STEP = (
    r"(?P<word>!!|!p|!|r[ro]?|xo?|ie|e(?!ven)|c[sf]|[ds]f|ms|[ft]|p(?![hl])|d(?=[<>]))"
    rf"(?:(?P<sign>[<>]=?|==?|[≤≥])?(?P<tested>{NUMBER}))?"
    rf"|(?P<untested>min?|max?|k[hl]?|[dp][hl]|d|mt|even|odd|s[ad]?|-[LH](?!\w))(?P<number>{NUMBER})?"
)
_MOST_STEPS = 8
_SIGNS = {"=": "", "==": "", "≤": "<=", "≥": ">="}
_OPPOSITES = {"": "!=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_SYNONYMS = {
    "k": "kh",
    "pl": "dl",
    "ph": "dh",
    "-L": "dl",
    "-H": "dh",
    "mi": "min",
    "ma": "max",
    "x": "!",
    "e": "!",
    "ie": "!",
    "df": "f",
}
_DEFAULTS = {"r": "1", "cf": "1", "mt": "2", "-L": "1", "-H": "1"}
_CALLS = {  # each takes a pool, and gives one
    "ro": "reroll({dice}, {test}, depth=1)",
    "rr": "reroll({dice}, {test})",
    "!": "explode({dice}{and_test})",
    "!!": "explode({dice}{and_test}, compound=true)",
    "xo": "explode({dice}{and_test}, depth={depth})",
    "min": "map({dice}, {x} -> max({x}, {number}))",
    "max": "map({dice}, {x} -> min({x}, {number}))",
    "kh": "highest({dice}{and_test})",
    "kl": "lowest({dice}{and_test})",
    "dh": "drop_highest({dice}{and_test})",
    "dl": "drop_lowest({dice}{and_test})",
    "p": "filter({dice}, {opposite}{number})",
    "sf": "map({dice}, {x} -> if {x} {comparison} {number} then -{x} else {x})",
}
_READINGS = {  # each gives a number, so nothing can follow it
    **dict.fromkeys(["cs", "cf", "f", "t"], "count({dice}, {test})"),
    "even": "count({dice}, {x} -> {x} % 2 == 0)",
    "odd": "count({dice}, {x} -> {x} % 2 == 1)",
    "mt": "sets({dice}, {number})",
    "ms": "({margin})",
}
_BARE = frozenset({"!", "!!", "!p", "xo", "kh", "kl", "dh", "dl", "even", "odd"})


class Step(NamedTuple):
    """One modifier. Its `sign` is "" for one face, and its `number` is as a modifier takes it."""

    name: str
    sign: str = ""
    number: str = ""
    depth: str = "1"

    @property
    def test(self) -> str:
        return self.sign + self.number

    @property
    def rank(self) -> int:
        return RANKS.get({"r": "ro", "xo": "!"}.get(self.name, self.name), 3)

    def inclusive(self) -> Step:
        """As Roll20 reads it."""
        return self._replace(name="rr" if self.name == "r" else self.name, sign=self.sign and self.sign[0] + "=")

    def strict(self) -> Step:
        """As the other tools read it."""
        return self._replace(name="ro") if self.name == "r" else self

    def closed(self) -> Step:
        """With `>=5` for `>4`, as a modifier wants it. That is the same test only among whole numbers."""
        if self.sign not in ("<", ">") or self.name not in RANKS or re.search("[./]", self.number):
            return self
        shift = 1 if self.sign == ">" else -1
        if re.fullmatch(r"[0-9]+|\(-[0-9]+\)", self.number):
            end = int(self.number.strip("()")) + shift
            number = str(end) if end >= 0 else f"({end})"
        else:
            number = f"({self.number[1:-1]} {'+' if shift > 0 else '-'} 1)"
        return self._replace(sign=self.sign + "=", number=number)


def go_together(earlier: str, later: str) -> bool:
    """Whether dice may have both of these modifiers, in this order."""
    return RANKS[earlier] < RANKS[later] or {earlier, later} in _COMPANIONS


def after(dice: Span) -> str:
    return dice.source.text[dice.end : dice.end + 200]


def read(dice: str, text: str) -> list[Step]:
    """The modifiers that the text starts with; none if any of them is in doubt."""
    steps: list[Step] = []
    position, count = 0, re.match(r"[0-9]{1,9}(?=[dD])", dice)
    while found := re.compile(STEP).match(text, position):
        word, sign, position = found["word"] or found["untested"], found["sign"] or "", found.end()
        number = found["tested"] or found["number"] or _DEFAULTS.get(word, "")
        if (
            word == "d"
            and not sign
            and dice[0] != "{"
            and not (count and number.isdigit() and int(count[0]) > int(number))
        ):
            return []  # it may be dice of dice
        name = ("p" if sign else "dl") if word == "d" else _SYNONYMS.get(word, word)
        if not sign and (name == "t" or (name == "f" and steps and steps[-1].name == "t")):  # a target, or a botch
            sign = ">=" if name == "t" else "<="
        if word not in ("s", "sa", "sd"):  # these only sort what is shown
            steps.append(Step(name, _SIGNS.get(sign, sign), number))
    return [] if len(steps) > _MOST_STEPS or re.match(r"\w", text[position:]) else steps


def in_order(steps: Sequence[Step]) -> bool:
    return list(steps) == sorted(steps, key=lambda step: step.rank)


def spelled(dice: str, steps: Sequence[Step]) -> str:
    """As modifiers as far as those go, and then as calls; "" where there is no spelling.

    The kinds are put in our order, which the hint must say unless they are `in_order`.
    """
    if not in_order(steps) and any(step.name in ("p", "sf") for step in steps):
        return ""
    if not re.search(r"[dD]\{.*(?:[0-9]\.[0-9]|[/A-Za-z])", dice):
        steps = [step.closed() for step in steps]
    steps = _merged(sorted(steps, key=lambda step: step.rank))
    grouped, written = dice.startswith("{"), list[str]()
    if not steps or sum(step.rank == 1 for step in steps) > 1 or (grouped and steps[0].rank < 2):
        return ""
    if any(not step.number and step.name not in _BARE for step in steps):
        return ""
    dice = quoted(dice)
    for step in steps:
        fits = step.name in RANKS and step.number[:1] != "{" and step.sign not in ("<", ">")
        if (grouped and step.rank < 3) or not (fits and all(go_together(name, step.name) for name in written)):
            break
        dice += step.name + step.test
        written.append(step.name)
    return called(dice, steps[len(written) :])


def _merged(steps: Sequence[Step]) -> list[Step]:
    """The same reroll or explosion twice is one, with the faces of both."""
    merged: list[Step] = []
    for step in steps:
        last = merged[-1] if merged else Step("")
        if step.rank < 2 and last.name == step.name and last.number and step.number and _faces(last) and _faces(step):
            merged[-1] = step._replace(sign="", number=f"{{{_faces(last)}, {_faces(step)}}}")
        else:
            merged.append(step)
    return merged


def _faces(step: Step) -> str:
    return {"<=": f"..{step.number}", ">=": f"{step.number}..", "": step.number.strip("{}")}.get(step.sign, "")


def called(dice: str, steps: Sequence[Step]) -> str:
    names = [step.name for step in steps]
    if names[-2:] in (["cs", "f"], ["t", "f"]):
        pool = called(dice, steps[:-2])
        return pool and net_successes(pool, steps[-2].test, steps[-1].test)
    for place, step in enumerate(steps, 1):
        call = _CALLS.get(step.name) or (_READINGS.get(step.name) if place == len(steps) else None)
        if not call:
            return ""
        dice = call.format(
            dice=dice,
            test=step.test,
            and_test=f", {step.test}" if step.number else "",
            number=step.number,
            depth=step.depth,
            comparison=step.sign or "==",
            opposite=_OPPOSITES[step.sign],
            margin=f"{step.number} - {dice}" if "<" in step.sign else f"{dice} - {step.number}",
            x=unused("x", step.number),
        )
    return dice


def net_successes(dice: str, successes: str, failures: str) -> str:
    p = unused("p", f"{successes} {failures}")
    return f"let {p} = {dice} in count({p}, {successes}) - count({p}, {failures})"
