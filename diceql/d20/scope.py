"""Running a d20 program. The notation has no names, so there is only the one scope."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from diceql import runtime
from diceql.base.precision import Precision
from diceql.d20.rolling import recipe
from diceql.d20.translation import translate
from diceql.errors import DiceError, EvaluationError, Source
from diceql.limits import Budget
from diceql.results import Definition, Program, Result, Roll

if TYPE_CHECKING:
    from random import Random


class Scope:
    def with_variables(self, variables: Mapping[str, object], budget: Budget) -> Scope:
        if variables:
            raise EvaluationError("the d20 dialect has no names", hint="write the number into the roll")
        return self

    def with_overrides(self, overrides: Mapping[str, object], budget: Budget) -> Scope:
        return self.with_variables(overrides, budget)

    def definitions(self) -> list[Definition]:
        return []

    def replay(self, program: Program, budget: Budget) -> Scope:
        return self

    def run(self, program: Program, precision: Precision, budget: Budget) -> tuple[list[Result], Scope]:
        if not program.statements:
            return [], self
        node, comment = program.statements[0]
        text = translate(node)
        try:
            (result,), _ = runtime.EMPTY_SCOPE.run(runtime.parse(Source(text), budget), precision, budget)
        except DiceError as error:  # its place, and any spelling in its hint, belong to the translation
            error.span, error.hint = node.span, "use fewer or smaller dice" * (type(error) is not EvaluationError)
            raise
        label = " ".join((comment or node.span.text).split())
        return [Result(label, result.distribution, expression=node.span.text, named=bool(comment))], self

    def rolls(self, program: Program, random: Random, budgets: Iterator[Budget]) -> Iterator[tuple[list[Roll], Scope]]:
        ready = recipe(program)
        return (([ready.roll(random, budget)] if ready else [], self) for budget in budgets)
