"""One function for each "-> name" of the grammar: from a rule's tokens and parts to a node of the tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from diceql.base.lalr import Token
from diceql.errors import ParseError, Span, brief
from diceql.syntax import commas, refusals, square_brackets, tree
from diceql.syntax.tree import Node

_new = tuple.__new__  # for the nodes of everyday rolls: twice as fast as calling a NamedTuple
_Item = TypeVar("_Item")
_Run = tuple[list[Node], list[str]]  # the operands and operators of a chain so far


class _Branches(NamedTuple):
    start: Token
    pairs: list[tuple[Node, Node]]


class TrailingComma(list[Node]):
    """Items that end with a comma, which makes `(5,)` a tuple."""


def nothing() -> list[object]:
    return []


def first(item: _Item) -> list[_Item]:
    return [item]


def appended(items: list[_Item], item: _Item) -> list[_Item]:
    items.append(item)
    return items


def following(items: list[_Item], _separator: Token, item: _Item) -> list[_Item]:
    return appended(items, item)


def trailing_comma(items: list[Node], _comma: Token) -> list[Node]:
    return TrailingComma(items)


def program(statements: list[tree.Statement] | None = None) -> tuple[tree.Statement, ...]:
    return tuple(statements or ())


def assignment(name: Token, _equals: Token, value: Node) -> tree.Assignment:
    return tree.Assignment(name.span.through(value.span), name.value, value)


def function(
    start: Token, name: Token, _open: Token, items: list[Node], _close: Token, _equals: Token, body: Node
) -> tree.Function:
    parameters, names = [], []
    for item in items:
        kind = item.value.name if isinstance(item, tree.Keyed) and isinstance(item.value, tree.Name) else ""
        written = item.key if isinstance(item, tree.Keyed) and kind in ("die", "function") else item
        if not isinstance(written, tree.Name):
            raise ParseError(
                'a parameter is a name, or a name with ": die" or ": function"',
                item.span,
                "as in def attack(bonus, damage: die)",
            )
        names.append(written)
        parameters.append(tree.Parameter(written.name, kind == "die", kind == "function"))
    _refuse_repeats(names)
    return tree.Function(start.span.through(body.span), name.value, tuple(parameters), body)


def use(start: Token, path: Token) -> tree.Use:
    return tree.Use(start.span.through(path.span), path.value)


def _refuse_repeats(names: list[tree.Name]) -> None:
    seen = set()
    for written in names:
        if written.name in seen:
            raise ParseError(f'the name "{brief(written.name)}" is used twice here', written.span, "rename one of them")
        seen.add(written.name)


def sweep(start: Token, loops: list[tree.Loop], _colon: Token, candidates: list[tree.Candidate]) -> tree.Query:
    _refuse_repeats([each.name for each in loops])
    return tree.Query(start.span.through(query(candidates).span), tuple(loops), tuple(candidates))


def query(candidates: list[tree.Candidate]) -> tree.Query:
    span, last = candidates[0].expression.span, candidates[-1]
    if last.label or len(candidates) > 1:
        span = span.through((last.label or last.expression).span)
    return _new(tree.Query, (span, (), tuple(candidates)))


def loop(variable: Token, _in: Token, values: Node) -> tree.Loop:
    if isinstance(values, tree.Range):
        return tree.Loop(name(variable), (values,))
    if isinstance(values, tree.Braces) and values.items and not values.modifiers:
        return tree.Loop(name(variable), values.items)
    return tree.Loop(name(variable), (values,), spread=True)


def candidate(expression: Node, _as: Token | None = None, label: Token | None = None) -> tree.Candidate:
    return _new(tree.Candidate, (expression, literal(label) if label else None))


def let(start: Token, bindings: list[tree.Binding], _in: Token, body: Node) -> tree.Let:
    return tree.Let(start.span.through(body.span), tuple(bindings), None, body)


def let_given(
    start: Token, bindings: list[tree.Binding], _given: Token, given: Node, _in: Token, body: Node
) -> tree.Let:
    return tree.Let(start.span.through(body.span), tuple(bindings), given, body)


def binding(pattern: Node, _equals: Token, value: Node) -> tree.Binding:
    return tree.Binding(_pattern(pattern), value)


def _pattern(node: Node) -> tree.Name | tree.Tuple:
    pattern = _shape(node)
    _refuse_repeats([each for each in _names(pattern) if each.name != "_"])
    return pattern


def _shape(node: Node) -> tree.Name | tree.Tuple:
    node = node.inner if isinstance(node, tree.Group) else node
    if isinstance(node, tree.Name):
        return node
    if isinstance(node, tree.Tuple):
        return tree.Tuple(node.span, tuple(map(_shape, node.items)))
    raise ParseError("a name belongs here, or names in brackets for a tuple", node.span, "as in x, or (hits, crits)")


def _names(pattern: Node) -> Iterator[tree.Name]:
    if isinstance(pattern, tree.Name):
        yield pattern
    elif isinstance(pattern, tree.Tuple):
        for item in pattern.items:
            yield from _names(item)


def first_branch(start: Token, condition: Node, _then: Token, value: Node) -> _Branches:
    return _Branches(start, [(condition, value)])


def following_branch(branches: _Branches, _else_if: Token, condition: Node, _then: Token, value: Node) -> _Branches:
    branches.pairs.append((condition, value))
    return branches


def conditional(branches: _Branches, _else: Token, otherwise: Node) -> tree.If:
    return tree.If(branches.start.span.through(otherwise.span), tuple(branches.pairs), otherwise)


def start_chain(left: Node, operator: Token, right: Node) -> _Run:
    return [left, right], [operator.value]


def extend_chain(run: _Run, operator: Token, right: Node) -> _Run:
    run[0].append(right)
    run[1].append(operator.value)
    return run


def chain(run: _Run) -> tree.Chain:
    operands, operators = run
    return _new(tree.Chain, (operands[0].span.through(operands[-1].span), tuple(operands), tuple(operators)))


def power(base: Node, operator: Token, exponent: Node) -> tree.Chain:
    return chain(start_chain(base, operator, exponent))


def prefix(operator: Token, operand: Node) -> tree.Prefix:
    return tree.Prefix(operator.span.through(operand.span), operator.value, operand)


def literal(token: Token) -> tree.Literal:
    return _new(tree.Literal, (token.span, token.value))


def name(token: Token) -> tree.Name:
    return tree.Name(token.span, token.value)


def field(inner: Node, place: Token) -> tree.Field:
    source, dot, end = place.span
    return tree.Field(inner.span.through(place.span), inner, tree.Name(Span(source, dot + 1, end), place.value))


def tagged(inner: Node, tag: Token) -> tree.Tagged:
    if not isinstance(inner, tree.Dice | tree.Literal):
        square_brackets.check_tag(inner, tag)
    return tree.Tagged(inner.span.through(tag.span), inner, tag.value)


def brackets(opener: Token, items: list[Node], closer: Token) -> Node:
    span = opener.span.through(closer.span)
    if not items:
        return tree.Tuple(span, ())
    named = isinstance(items[0], tree.Keyed) and isinstance(items[0].key, tree.Name)
    if len(items) == 1 and not named and not isinstance(items, TrailingComma):
        return tree.Group(span, items[0])
    commas.check(items)
    return tree.Tuple(span, tuple(items))


def call(function: Token, _open: Token, items: list[Node], closer: Token) -> tree.Call:
    if len(items) > 1:
        commas.check(items, function.value)
    return tree.Call(function.span.through(closer.span), name(function), tuple(items))


def countless_dice(die: tree.Die, modifiers: list[tree.Modifier]) -> tree.Dice:
    return counted_dice(None, die, modifiers)


def counted_dice(count: Node | None, die: tree.Die, modifiers: list[tree.Modifier]) -> tree.Dice:
    span = (die if count is None else count).span.through((modifiers[-1] if modifiers else die).span)
    if isinstance(count, tree.Group) and isinstance(die, tree.NumberedDie):
        refusals.check_one_sided(count, die)
    for place, each in enumerate(modifiers):
        if each.name == "d":
            refusals.check_bare_drop(span, count, modifiers, place)
    if len(modifiers) > 1:
        refusals.check_modifiers(span, modifiers)
    return _new(tree.Dice, (span, count, die, tuple(modifiers)))


def braces(opener: Token, items: list[Node], closer: Token, modifiers: list[tree.Modifier]) -> tree.Braces:
    span = opener.span.through((modifiers[-1] if modifiers else closer).span)
    commas.check(items)
    if modifiers:
        refusals.check_braces(span, items, modifiers)
        refusals.check_modifiers(span, modifiers)
        for place, each in enumerate(modifiers):
            if each.name == "d":
                refusals.check_bare_drop(span, tree.Literal(span, len(items)), modifiers, place)
    return tree.Braces(span, tuple(items), tuple(modifiers))


def numbered_die(token: Token) -> tree.NumberedDie | tree.RangeDie:
    low, high = token.value
    if isinstance(high, int) and high >= low:
        return _new(tree.NumberedDie, (token.span, low, high))
    return tree.RangeDie(token.span, None, tree.Literal(token.span, high))  # refused like a computed size


def sized_die(opener: Token, size: Node, closer: Token) -> tree.RangeDie:
    return tree.RangeDie(opener.span.through(closer.span), None, size)


def range_die(opener: Token, faces: tree.Range, closer: Token) -> tree.RangeDie:
    if faces.low is None or faces.high is None:
        raise ParseError("a die's range needs both ends", faces.span, "as in d[0..5]")
    return tree.RangeDie(opener.span.through(closer.span), faces.low, faces.high)


def listed_die(opener: Token, faces: list[Node], closer: Token) -> tree.ListedDie:
    commas.check(faces)
    return tree.ListedDie(opener.span.through(closer.span), tuple(faces))


def modifier(token: Token) -> tree.Modifier:
    written, comparison, number = token.value
    if number is None:
        return tree.Modifier(token.span, written, comparison, None)
    source, start, end = token.span
    where = _new(Span, (source, end - len(source.text[start:end].lstrip("!abcdefghijklmnopqrstuvwxyz<>=≤≥")), end))
    return _new(tree.Modifier, (token.span, written, comparison, _new(tree.Literal, (where, number))))


def computed_modifier(opener: Token, number: Node, closer: Token) -> tree.Modifier:
    written, comparison, _ = opener.value
    bracketed = Span(opener.span.source, opener.span.end - 1, closer.span.end)
    return tree.Modifier(opener.span.through(closer.span), written, comparison, tree.Group(bracketed, number))


def keyed(key: Node, _colon: Token, value: Node) -> tree.Keyed:
    return tree.Keyed(key.span.through(value.span), key, value)


def keyword(written: Token, _equals: Token, value: Node) -> tree.Keyword:
    return tree.Keyword(written.span.through(value.span), name(written), value)


def partial_comparison(operator: Token, right: Node) -> tree.PartialComparison:
    return tree.PartialComparison(operator.span.through(right.span), operator.value, right)


def arrow(pattern: Node, _arrow: Token, body: Node) -> tree.Arrow:
    return tree.Arrow(pattern.span.through(body.span), _pattern(pattern), body)


def closed_range(low: Node, _dots: Token, high: Node) -> tree.Range:
    return tree.Range(low.span.through(high.span), low, high)


def range_from(low: Node, dots: Token) -> tree.Range:
    return tree.Range(low.span.through(dots.span), low, None)


def range_to(dots: Token, high: Node) -> tree.Range:
    return tree.Range(dots.span.through(high.span), None, high)
