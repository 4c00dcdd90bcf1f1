"""Builds the syntax tree. Each builder takes the children of the rules with its name in grammar/anydice.lark."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple, TypeVar

from diceql.anydice.syntax import nodes
from diceql.anydice.syntax.lexer import tokens
from diceql.anydice.syntax.refusals import refusal, with_own_hint
from diceql.base.lalr import Parser, Token, Unexpected
from diceql.errors import LimitError, ParseError, Source, Span, brief
from diceql.limits import MAX_NESTING, Budget
from diceql.results import Program

_Part = TypeVar("_Part")


class _Draft(NamedTuple):
    """An expression still being built: its steps grow in place, so a long sum takes linear time."""

    steps: list[nodes.Step]
    span: Span

    def then(self, step: nodes.Step, *operands: _Draft) -> _Draft:
        for operand in operands:
            self.steps.extend(operand.steps)
        self.steps.append(step)
        return _Draft(self.steps, step.span)

    def done(self) -> nodes.Expression:
        return nodes.Expression(tuple(self.steps), self.span)


class _Braces(NamedTuple):
    statements: nodes.Block
    span: Span


class _Arm(NamedTuple):
    condition: nodes.Expression
    body: nodes.Block
    span: Span


def _text(string: Token) -> nodes.Text:
    return nodes.Text(string.value[1:-1], string.span)


class _Builders:
    def nothing(self) -> list[object]:
        return []

    def append(self, parts: list[_Part], part: _Part) -> list[_Part]:
        parts.append(part)
        return parts

    def block(self, opening: Token, statements: list[nodes.Statement], closing: Token) -> _Braces:
        return _Braces(tuple(statements), opening.span.through(closing.span))

    def block_with_result(
        self, opening: Token, statements: list[nodes.Statement], word: Token, _: Token, value: _Draft, closing: Token
    ) -> _Braces:
        return self.block(opening, [*statements, nodes.Return(value.done(), word.span.through(value.span))], closing)

    def assignment(self, name: Token, _: Token, value: _Draft) -> nodes.Assignment:
        return nodes.Assignment(name.value, value.done(), name.span.through(value.span))

    def first_arm(self, word: Token, condition: _Draft, body: _Braces) -> list[_Arm]:
        return [_Arm(condition.done(), body.statements, word.span.through(body.span))]

    def next_arm(self, arms: list[_Arm], _: Token, word: Token, condition: _Draft, body: _Braces) -> list[_Arm]:
        arms += self.first_arm(word, condition, body)
        return arms

    def choice(self, arms: list[_Arm], _: Token | None = None, otherwise: _Braces | None = None) -> nodes.Choice:
        return nodes.Choice(
            tuple((arm.condition, arm.body) for arm in arms),
            otherwise.statements if otherwise else (),
            arms[0].span.through((otherwise or arms[-1]).span),
        )

    def loop(self, word: Token, name: Token, _: Token, over: _Draft, body: _Braces) -> nodes.Loop:
        return nodes.Loop(name.value, over.done(), body.statements, word.span.through(body.span))

    def output(self, word: Token, value: _Draft, _: Token | None = None, label: Token | None = None) -> nodes.Output:
        return nodes.Output(value.done(), _text(label) if label else None, word.span.through((label or value).span))

    def setting(self, word: Token, name: Token, _: Token, value: Token | _Draft) -> nodes.Setting:
        given = _text(value) if isinstance(value, Token) else value.done()
        return nodes.Setting(_text(name), given, word.span.through(value.span))

    def function(self, word: Token, _: Token, heading: list[Token | nodes.Parameter], body: _Braces) -> nodes.Function:
        return nodes.Function(
            tuple(part.value if isinstance(part, Token) else None for part in heading),
            tuple(part for part in heading if isinstance(part, nodes.Parameter)),
            body.statements,
            word.span.through(body.span),
        )

    def parameter(self, name: Token, _: Token | None = None, type_: Token | None = None) -> nodes.Parameter:
        if type_ and type_.value not in ("n", "s", "d", "?"):
            hint = "write n for a number, s for a sequence or d for a die"
            raise ParseError(f'"{brief(type_.value)}" is not a type of parameter', type_.span, hint)
        return nodes.Parameter(name.value, type_.value if type_ else "?")

    def binary(self, left: _Draft, operator: Token, right: _Draft) -> _Draft:
        return left.then(nodes.Binary(operator.value, left.span.through(right.span)), right)

    def prefix(self, operator: Token, operand: _Draft) -> _Draft:
        return operand.then(nodes.Prefix(operator.value, operator.span.through(operand.span)))

    def number(self, token: Token) -> _Draft:
        return _Draft([nodes.Number(token.value, token.span)], token.span)

    def variable(self, token: Token) -> _Draft:
        return _Draft([nodes.Variable(token.value, token.span)], token.span)

    def bracketed(self, opening: Token, inner: _Draft, closing: Token) -> _Draft:
        return _Draft(inner.steps, opening.span.through(closing.span))

    def empty_sequence(self, opening: Token, closing: Token) -> _Draft:
        return self.sequence(opening, [], closing)

    def sequence(self, opening: Token, items: list[_Draft], closing: Token) -> _Draft:
        span = opening.span.through(closing.span)
        return _Draft([], span).then(nodes.Sequence(len(items), span), *items)

    def first_item(self, item: _Draft) -> list[_Draft]:
        return [item]

    def next_item(self, items: list[_Draft], _: Token, item: _Draft) -> list[_Draft]:
        return self.append(items, item)

    def range(self, first: _Draft, _: Token, last: _Draft) -> _Draft:
        return first.then(nodes.Range(first.span.through(last.span)), last)

    def repeat(self, item: _Draft, _: Token, times: _Draft) -> _Draft:
        return item.then(nodes.Repeat(item.span.through(times.span)), times)

    def call(self, opening: Token, parts: list[Token | _Draft], closing: Token) -> _Draft:
        span = opening.span.through(closing.span)
        arguments = [part for part in parts if isinstance(part, _Draft)]
        shape = tuple(part.value if isinstance(part, Token) else None for part in parts)
        return _Draft([], span).then(nodes.Invocation(shape, len(arguments), span), *arguments)


@cache
def _parser() -> Parser:
    builders = _Builders()
    by_name = {name: getattr(builders, name) for name in vars(_Builders) if not name.startswith("_")}
    return Parser("anydice", by_name, nesting={("LPAREN", "LBRACE", "LBRACKET"): MAX_NESTING})


def parse(source: Source, budget: Budget) -> Program:
    try:
        statements = _parser().parse(tokens(source, budget), budget)
    except Unexpected as unexpected:
        raise refusal(unexpected) from None
    except LimitError as error:
        raise with_own_hint(error.at(Span(source, 0, len(source.text)))) from None
    return Program("anydice", source, tuple(statements))
