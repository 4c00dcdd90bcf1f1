"""The text of a result's label, with the expressions in its braces filled in."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial

from diceql.base.estimate import bounds
from diceql.base.precision import Precision
from diceql.core.facts import analyse
from diceql.core.lowering import Local, Lowering
from diceql.core.meanings import Meaning
from diceql.core.nodes import Node
from diceql.distribution import Distribution
from diceql.errors import DiceError, EvaluationError, ParseError, Source, brief
from diceql.limits import Budget
from diceql.runtime.builtins import SIGNATURES
from diceql.runtime.builtins.balancing import gives_chance
from diceql.runtime.environment import Env
from diceql.runtime.evaluator import Task
from diceql.runtime.rules.expressions import total_of
from diceql.runtime.spelling import in_label, spelled
from diceql.runtime.statements.simulating import Posed, answered
from diceql.syntax import tree
from diceql.syntax.parser import parse, source_line
from diceql.values import lifted
from diceql.values.plain import Value, bounded

_BRACED = re.compile(
    r"\{(?P<written>(?P<name>[^\W\d]\w*+)(?P<called>\()?(?:[^{}]|\{[^{}]*+\})*?)(?::(?P<form>,?\.[0-9]{1,2}[f%]|,))?\}"
)


class Labels:
    """Braces that start with a defined name become their expression's value, or its source if it rolls dice."""

    def __init__(
        self,
        lowering: Lowering,
        local: Local | None,
        meanings: Mapping[str, Meaning],
        functions: Mapping[str, tree.Function],
        precision: Precision,
        budget: Budget,
    ) -> None:
        self._lowering, self._local, self._meanings, self._budget = lowering, local, meanings, budget
        self._functions = functions
        self._precision: Precision = "auto" if precision == "sample" else precision  # solved wherever it can be
        self._resolved: dict[str, tuple[Node, Task] | None] = {}

    def filled(self, label: tree.Literal, names: Sequence[str], env: Env) -> str:
        def shown(found: re.Match[str]) -> str:
            written, name, called, form = found.group("written", "name", "called", "form")
            defined = name in names or name in self._meanings
            defined |= bool(called) and (name in self._functions or name in SIGNATURES)
            try:
                text = self._text(written, form, env) if defined else None
            except DiceError as error:
                if error.span is None or error.span.source == Source(written):
                    error.message, error.span = f"in {brief(found[0])}, {error.message}", label.span
                raise
            if text is None:
                return "{" + _BRACED.sub(shown, found[0][1:-1]) + "}"
            self._budget.keep("this label", 2 * len(text))
            return text

        return _BRACED.sub(shown, str(label.value))

    def _text(self, written: str, form: str | None, env: Env) -> str | None:
        """None for words that are no expression."""
        if written not in self._resolved:
            self._resolved[written] = None
            with suppress(ParseError):
                query, *more = parse(Source(written), self._budget).statements
                if isinstance(query, tree.Query) and not more and query.candidates[0].expression.span.text == written:
                    node = self._lowering.resolve(query.candidates[0].expression, self._local, Meaning())
                    self._resolved[written] = node, Task(analyse([node], self._budget), "auto")
        if not (resolved := self._resolved[written]):
            return None
        node, task = resolved
        budget = self._budget.part(floats=self._budget.floats)
        budget.ledger = None  # a label is written once, so it needs all its trials now
        solve = partial(task.attempted, budget, lambda machine: machine.run(total_of(machine, node, env), node))
        total = answered(Posed(node, env, task.facts), self._precision, budget, solve)
        if isinstance(total, Distribution):
            from diceql.output.content.intervals import is_value, sampled_value

            if is_value(total):
                chance = form[-1] == "%" if form else gives_chance(node)
                return f"{sampled_value(total, chance)} (simulated)"
        elif lifted.is_plain(total):
            return _formatted(total, form) if form else total if isinstance(total, str) else in_label(total)
        if form:
            raise EvaluationError("a roll has no one number to format", hint="write P(condition) or mean(roll)")
        return source_line(self._meanings[written].node.span, self._budget) if written in self._meanings else written


def _formatted(value: Value, form: str) -> str:
    """Halves go away from zero, as in `round`. An estimate gets no more places than it has."""
    figure = bounded(value, "formatted") * (100 if form[-1] == "%" else 1)
    low, high = bounds(figure)
    places = int(form.lstrip(",")[1:-1] or (0 if low == high and low.denominator == 1 else 2))
    while places and (high - low) * 10**places > 1:
        places -= 1
    whole, part = divmod(math.floor(abs(Fraction(low + high, 2)) * 10**places + Fraction(1, 2)), 10**places)
    digits = spelled(whole)
    if form[0] == ",":
        digits = ",".join(digits[max(0, end - 3) : end] for end in range(len(digits) % 3 or 3, len(digits) + 1, 3))
    sign = "-" * (low + high < 0 and bool(whole or part))
    return sign + digits + f".{part:0{places}}" * bool(places) + "%" * (form[-1] == "%")
