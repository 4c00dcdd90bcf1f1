"""Rolling plain dice and arithmetic straight from the syntax tree, several times as fast as the roller does.

It draws the same random numbers in the same order, so a seed gives one trace either way.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from diceql.base.recent import SHORT_PROGRAM
from diceql.errors import DiceError, Span
from diceql.limits import Budget
from diceql.results import Program, Roll
from diceql.runtime.rolling import steps
from diceql.runtime.rolling.account import Account, Notation, Part
from diceql.runtime.rolling.cup import Cup
from diceql.runtime.rolling.steps import VALUE, Die, Step
from diceql.runtime.rolling.trace import Handful, Throw
from diceql.syntax import notes, tree
from diceql.syntax.parser import comment_after
from diceql.values import operators
from diceql.values.operators import COMPARISONS

if TYPE_CHECKING:
    from random import Random

Number: TypeAlias = int | Fraction
Rolling: TypeAlias = Callable[[Cup], Part[Number]]
Operator: TypeAlias = Callable[[Number, Number, Budget], Number]

_new = tuple.__new__  # twice as fast as calling a NamedTuple


def _comparing(holds: Callable[[Number, Number], bool]) -> Operator:
    return lambda a, b, _budget: int(holds(a, b))


_OPERATORS: Mapping[str, Operator] = {
    "+": operators.add,
    "-": lambda a, b, budget: operators.add(a, -b, budget),
    **{symbol: operators.MULTIPLICATIVE[symbol] for symbol in ("*", "/", "//", "%")},
    **{symbol: _comparing(holds) for symbol, holds in COMPARISONS.items()},
}


class Recipe(NamedTuple):
    """An expression that is ready to roll."""

    rolling: Rolling
    span: Span
    label: str
    finish: Callable[[Number], Number] | None  # from the expression's value to the roll's
    notes: tuple[str, ...]
    comment: str

    def roll(self, random: Random, budget: Budget) -> Roll:
        rolling, span, label, finish, noted, comment = self
        cup = Cup(random, budget)
        try:
            part = rolling(cup)
            value = part[1] if finish is None else finish(part[1])
            return Roll(value, Account(cup, span, "", part, value), label, noted, True, comment)
        except DiceError as error:
            raise error.at(span) from None


def number(span: Span, value: Number) -> Rolling:
    part: Part[Number] = (_new(Notation, ("number", span, (), "", False)), value, (), None)
    return lambda _cup: part


def enclosing(span: Span, inner: Rolling, tag: str | None = None) -> Rolling:
    """Brackets, or a tag."""
    notation = _new(Notation, ("group" if tag is None else "tag", span, (), tag or "", False))

    def rolling(cup: Cup) -> Part[Number]:
        child = inner(cup)
        return notation, child[1], (child,), None

    return rolling


def signed(span: Span, sign: str, operand: Rolling) -> Rolling:
    notation = Notation("operation", span, (sign,))

    def rolling(cup: Cup) -> Part[Number]:
        child = operand(cup)
        return notation, -child[1] if sign == "-" else child[1], (child,), None

    return rolling


def chain(span: Span, operands: list[Rolling], symbols: tuple[str, ...]) -> Rolling:
    """Worked out from left to right. A comparison gives 1 or 0."""
    notation = _new(Notation, ("operation", span, symbols, "", False))
    first, rest = operands[0], list(zip(symbols, operands[1:]))  # noqa: B905 (a keyword doubles the time)

    def rolling(cup: Cup) -> Part[Number]:
        child = first(cup)
        children, value = [child], child[1]
        for symbol, operand in rest:
            children.append(child := operand(cup))
            right = child[1]
            if symbol == "+" and type(value) is type(right) is int:
                value += right
                continue
            try:
                cup.budget.tick()
                value = _OPERATORS[symbol](value, right, cup.budget)
            except DiceError as error:
                raise error.at(span.through(child[0].span)) from None
        return notation, value, children, None

    return rolling


def dice(span: Span, count: int, die: Die, written: Span, modifiers: Sequence[Step], tag: str) -> Rolling:
    notation = _new(Notation, ("dice", span, (), "", False))
    faces, sides = die

    def rolling(cup: Cup) -> Part[Number]:
        try:
            members = cup.throw(count, faces, sides)
            cup.handfuls.append(handful := Handful(span, written, members, tag))
            if modifiers:
                members = sorted(members, key=VALUE, reverse=True)
                for step in modifiers:
                    members = step(members, cup)
        except DiceError as error:
            raise error.at(span) from None
        value: Number = 0
        for member in members:
            value += member.value
        return notation, value, (), handful

    return rolling


def set_of(span: Span, items: Sequence[Rolling], modifiers: Sequence[Step]) -> Rolling:
    """One member for each item's total."""
    notation = Notation("set", span)

    def rolling(cup: Cup) -> Part[Number]:
        children, members = [], []
        for item in items:
            first = len(cup.handfuls)
            children.append(item(cup))
            members.append(Throw(children[-1][1]))
            members[-1].parts = [throw for handful in cup.handfuls[first:] for throw in handful.throws()]
        kept = steps.highest_first(members)
        for step in modifiers:
            cup.budget.tick()
            kept = step(kept, cup)
        value: Number = 0
        for member in kept:
            value = operators.add(value, member.value, cup.budget)
        for place, member in enumerate(members):
            if member.dropped:
                cup.dropped.append(children[place][0].span)
                children[place] = (children[place][0]._replace(dropped=True), *children[place][1:])
        return notation, value, children, None

    return rolling


class _NotPlain(Exception):
    """The roller must take this one."""


def recipe(program: Program) -> Recipe | None:
    """For a short program that is one line of dice, numbers and arithmetic."""
    if len(program.statements) != 1 or len(program.source.text) > SHORT_PROGRAM:
        return None
    query = program.statements[0]
    if type(query) is not tree.Query or query.loops or query.span != query.candidates[0].expression.span:
        return None
    node, text = query.candidates[0].expression, query.span.text
    tests = type(node) is tree.Chain and len(node.operators) == 1 and node.operators[0] in COMPARISONS
    if "\n" in text or "\r" in text:
        return None
    noted: dict[str, None] = {}
    try:
        rolling = _rolling(node, "", noted, tests)
    except _NotPlain:
        return None
    return _new(Recipe, (rolling, node.span, text, bool if tests else None, tuple(noted), comment_after(query.span)))


def _rolling(node: tree.Node, tag: str, noted: dict[str, None], may_test: bool = False) -> Rolling:
    if type(node) is tree.Literal and type(value := node.value) is not bool and not isinstance(value, str):
        return number(node.span, value)
    if (type(node) is tree.Dice or type(node) is tree.Chain) and (note := notes.note(node)):
        noted[note] = None
    if type(node) is tree.Dice:
        return _dice(node, tag)
    if type(node) is tree.Chain:
        if node.operators[0] in _OPERATORS and (may_test or node.operators[0] not in COMPARISONS):
            return chain(node.span, [_rolling(each, tag, noted) for each in node.operands], node.operators)
    elif type(node) is tree.Group:
        return enclosing(node.span, _rolling(node.inner, tag, noted))
    elif type(node) is tree.Tagged:
        return enclosing(node.span, _rolling(node.inner, node.tag, noted), node.tag)
    elif type(node) is tree.Prefix and node.operator != "not":
        return signed(node.span, node.operator, _rolling(node.operand, tag, noted))
    elif type(node) is tree.Braces and node.span.text.isascii() and set("/.").isdisjoint(node.span.text):
        # Among fractions the roller breaks ties another way.
        items = [_rolling(each, tag, noted) for each in node.items]
        return set_of(node.span, items, [_keep(each) for each in node.modifiers])
    raise _NotPlain


def _whole(node: tree.Node | None, default: int) -> int:
    if node is None:
        return default
    if type(node) is tree.Literal and type(node.value) is int:
        return node.value
    raise _NotPlain


def _dice(node: tree.Dice, tag: str) -> Rolling:
    span, count, written, modifiers = node
    if type(written) is not tree.NumberedDie or written.high >> 63:
        raise _NotPlain
    _, low, high = written
    die = _new(Die, (range(low, high + 1), high - low + 1))
    if len(modifiers) > 1 and modifiers[0].name[0] == "r" and modifiers[1].name == "!":
        raise _NotPlain  # the added dice are rerolled too
    modified = [_step(each, die) for each in modifiers] if modifiers else ()
    return dice(span, _whole(count, 1), die, written.span, modified, tag)


def _keep(modifier: tree.Modifier) -> Step:
    return steps.by_rank(modifier.name[0] == "k", modifier.name[-1] == "h", _whole(modifier.number, 1))


def _step(modifier: tree.Modifier, die: Die) -> Step:
    name = modifier.name
    if name[0] in "kd":
        return _keep(modifier)
    target, holds = _whole(modifier.number, die.faces[-1]), COMPARISONS[modifier.comparison]
    if name in ("min", "max"):
        return steps.clamping(target, name == "min")

    def test(value: Number) -> bool:
        return holds(value, target)

    if name in ("!!", "!p") or (test(die.faces[0]) and test(die.faces[-1])):
        raise _NotPlain  # the roller can tell when a chain never ends
    return steps.exploding(die, test) if name == "!" else steps.rerolling(die, test, name == "ro")
