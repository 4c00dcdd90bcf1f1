"""Text to a Program. Its one statement holds the usual nodes, with d20's operations as their modifiers."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from diceql.base.lalr import END, Parser, Token, Unexpected
from diceql.d20 import lexer
from diceql.errors import LimitError, ParseError, Source, Span, brief
from diceql.limits import MAX_NESTING, Budget
from diceql.results import Program
from diceql.syntax import builders, commas, tree
from diceql.syntax.sums import read_sum


class Expression(NamedTuple):
    node: tree.Node
    comment: str


def _whole(node: tree.Node) -> tree.Node:
    return node


def _dice(token: Token) -> tree.Dice:
    dice: tree.Dice = token.value
    return dice


def _tagged(inner: tree.Node, tag: Token) -> tree.Tagged:
    span = inner.span.through(tag.span)
    return inner._replace(span=span) if isinstance(inner, tree.Tagged) else tree.Tagged(span, inner, tag.value)


def _brackets(opener: Token, items: list[tree.Node], closer: Token) -> tree.Node:
    span, modifiers = opener.span.through(closer.span), closer.value
    for each in modifiers:
        if each.name not in ("k", "p"):
            raise ParseError("brackets take only k and p", each.span, "put it on the dice inside")
    commas.check(items)
    if len(items) != 1 or isinstance(items, builders.TrailingComma):
        return tree.Braces(span, tuple(items), modifiers)
    if modifiers and not isinstance(tree.unbracketed(items[0]), tree.Dice | tree.Braces):
        return tree.Braces(span, tuple(items), modifiers)
    return tree.Group(span, _operated(items[0], modifiers) if modifiers else items[0])


def _operated(node: tree.Node, modifiers: tuple[tree.Modifier, ...]) -> tree.Node:
    """Operations reach through brackets to the dice or the set inside."""
    if isinstance(node, tree.Dice | tree.Braces):
        return node._replace(modifiers=node.modifiers + modifiers)
    assert isinstance(node, tree.Group | tree.Tagged)
    return node._replace(inner=_operated(node.inner, modifiers))


_OWN: dict[str, Callable[..., tree.Node]] = {"whole": _whole, "dice": _dice, "tagged": _tagged, "brackets": _brackets}
_PARSER = Parser("d20", vars(builders) | _OWN, nesting={("ADD",): MAX_NESTING})
_MODIFIERS = {name + by: (name, by) for name in ("k", "p", "rr", "ro", "ra", "e") for by in ("", "h", "l")}
_new = tuple.__new__  # twice as fast as calling a NamedTuple


def parse(source: Source, budget: Budget) -> Program:
    if node := read_sum(source, _MODIFIERS):
        return _new(Program, ("d20", source, (_new(Expression, (node, "")),)))
    try:
        tokens, comment = lexer.read(source, budget)
        statements = (Expression(_PARSER.parse(tokens, budget), comment),) if len(tokens) > 1 else ()
    except Unexpected as fault:
        raise _explained(fault, tokens) from None
    except LimitError as error:
        raise error.at(Span(source, 0, len(source.text))) from None
    return Program("d20", source, statements)


def _explained(fault: Unexpected, tokens: list[Token]) -> ParseError:
    token = fault.token
    if token.kind != END:
        is_comma = token.kind == "COMMA"
        hint = "a set goes in brackets, as in (1d4, 1d6)" if is_comma else "remove it, or add what it needs"
        number = is_comma and commas.outside_lists(token.span._replace(end=token.span.start), hint)
        return number or ParseError(f'"{brief(token.span.text)}" doesn\'t belong here', token.span, hint)
    if tokens[-2].value == "%":
        return ParseError('"%" gives a remainder', tokens[-2].span, "a percentage is a product, as in 2d6 * 50 / 100")
    if tokens[-2].kind in ("ADD", "MULTIPLY", "COMPARE"):
        return ParseError(
            f'something is missing after "{tokens[-2].value}"', tokens[-2].span, "finish it, or remove it"
        )
    opener = [each for each in fault.stack if isinstance(each, Token) and each.kind == "OPEN"][-1]
    return ParseError('this "(" is never closed', opener.span, 'add ")"')
