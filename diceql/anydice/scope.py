"""What a Session keeps of AnyDice programs: their variables, functions and settings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from diceql.anydice.overrides import derivations, first_assignments, in_place
from diceql.anydice.running.machine import Machine, State
from diceql.anydice.syntax import nodes
from diceql.anydice.values.kinds import EMPTY, Die, Value
from diceql.anydice.values.settings import Settings
from diceql.base.precision import Precision
from diceql.distribution import Distribution, as_variable, weights_of
from diceql.errors import EvaluationError, brief
from diceql.limits import Budget, magnitude, native
from diceql.results import Definition, Program, Result, Roll
from diceql.values.outcomes import digits
from diceql.values.simulated import Sampling

if TYPE_CHECKING:
    from random import Random

_BATCH = 2**16


class Scope(NamedTuple):
    state: State
    history: tuple[nodes.Statement, ...]  # the statements so far, but for plain outputs
    given: frozenset[str] = frozenset()  # the host's variables that no statement has set since
    overrides: Mapping[str, object] = {}  # for the next program only
    applied: Mapping[str, object] = {}  # the overrides that the history was worked out under

    def with_variables(self, variables: Mapping[str, object], budget: Budget) -> Scope:
        given = {_checked_name(name): _as_value(name, value, budget) for name, value in variables.items()}
        state = self.state
        return self._replace(
            state=state._replace(variables={**state.variables, **given}, truncated=state.truncated - given.keys()),
            given=self.given.union(given),
            applied={name: value for name, value in self.applied.items() if name not in given},
        )

    def with_overrides(self, overrides: Mapping[str, object], budget: Budget) -> Scope:
        scope = self._replace(overrides=overrides)
        self.with_variables(scope._values(), budget)  # checks them
        return scope

    def run(self, program: Program, precision: Precision, budget: Budget) -> tuple[list[Result], Scope]:
        if precision != "sample":
            return self._execute(program.statements, precision, True, budget)
        results, scope = self._execute(program.statements, "auto", True, budget)
        return [result._replace(distribution=_tallied(result.distribution, budget)) for result in results], scope

    def rolls(self, program: Program, random: Random, budgets: Iterator[Budget]) -> Iterator[tuple[list[Roll], Scope]]:
        """A program works on whole distributions, so there are no single dice to show: each output is drawn from."""
        first = next(budgets)
        results, scope = self.run(program, "auto", first)
        for budget in chain([first], budgets):
            yield [_drawn(result, random, budget) for result in results], scope

    def replay(self, program: Program, budget: Budget) -> Scope:
        return self._execute(program.statements, "auto", False, budget)[1]

    def definitions(self) -> list[Definition]:
        return [definition for statement in self.history for definition in _definition(statement)]

    def _execute(
        self, block: nodes.Block, precision: Precision, outputs: bool, budget: Budget
    ) -> tuple[list[Result], Scope]:
        start, written, notes = self, block, list[str]()
        if self.given or self.overrides:
            firsts, notes = first_assignments(block, self.history, self.overrides, self.given, budget)
            start = self._overridden(block, firsts.values(), budget)
            swaps = {span: in_place(self.overrides[name]) for span, name in firsts.items()}
            written = tuple(swaps.get(each.span) or each for each in block)
            block = tuple(filter(None, (swaps.get(each.span, each) for each in block)))
        results, state = Machine(start.state, precision, budget).run(block, outputs)
        for place, result in enumerate(results) if notes else ():
            noted = Distribution(weights_of(result.distribution), (*result.distribution.notes, *notes))
            results[place] = result._replace(distribution=noted)
        if not (made := tuple(statement for statement in written if not isinstance(statement, nodes.Output))):
            return results, self
        given = start.given and start.given - nodes.assigned_in(block)
        return results, Scope(state, self.history + made, given, {}, {**start.applied, **self._values()})

    def _overridden(self, block: nodes.Block, replaced: Collection[str], budget: Budget) -> Scope:
        """With the overrides' values set, but for those that hold already."""
        values = self._values()
        new = {name for name, value in values.items() if not self._holds(name, value, budget)}
        assigned = nodes.assigned_in(block)
        for name in sorted(new):
            for statement, follows in derivations(name, (), self.history, budget):
                if follows and statement.name not in assigned:
                    message = f"an earlier program worked out {brief(statement.name)} from {brief(name)}"
                    raise EvaluationError(f"{message}, so an override can't reach it", hint="run both as one program")
        return self.with_variables({name: values[name] for name in values if name in new or name in replaced}, budget)

    def _values(self) -> dict[str, object]:
        return {name: value for name, value in self.overrides.items() if type(value) is not Program}

    def _holds(self, name: str, value: object, budget: Budget) -> bool:
        old = self.applied.get(name)
        return old is value or (old is not None and _as_value(name, old, budget) == _as_value(name, value, budget))


EMPTY_SCOPE = Scope(State({}, {}, Settings(), frozenset()), ())


def _tallied(distribution: Distribution, budget: Budget) -> Distribution:
    """A program works on whole distributions, so a trial is a draw from an output."""
    from diceql.kernels import luck

    (trials, seed, *_), outcomes, counts = budget.effort, distribution.outcomes(), Counter[int]()
    chances = [chance for _, chance in distribution.chances()]
    for first in range(0, trials if outcomes else 0, _BATCH):
        budget.report(trials=first)
        counts.update(luck.draws(chances, seed, first, min(_BATCH, trials - first)).tolist())
    table = {outcomes[place]: count for place, count in counts.items()}
    return Distribution(table, distribution.notes, sampling=Sampling(trials, trials)) if table else distribution


def _drawn(result: Result, random: Random, budget: Budget) -> Roll:
    budget.tick()
    distribution = result.distribution
    if not len(distribution):
        return Roll(None, ((), "no outcomes"), result.label, distribution.notes)
    (value,) = distribution.sample(1, seed=random.getrandbits(128))
    return Roll(value, ((), digits(value)), result.label, distribution.notes)


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch("[A-Z_]+", name):
        hint = "AnyDice variables have only capital letters and _"
        raise EvaluationError(f'"{brief(str(name))}" can\'t be the name of a variable', hint=hint)
    return name


def _as_value(name: str, value: object, budget: Budget) -> Value:
    if isinstance(value := native(value), int):
        return int(value)
    if isinstance(value, range):
        budget.require(f"the sequence {brief(name)}", memory=40 * magnitude((value.stop - value.start) // value.step))
    if isinstance(value, tuple | list | range) and all(isinstance(native(member), int) for member in value):
        return tuple(map(int, value))
    if isinstance(value, Distribution) and all(isinstance(outcome, int) for outcome in weights_of(value).table):
        weights = as_variable(value)
        if any(type(outcome) is not int for outcome in weights.table):
            weights = weights.with_table({int(outcome): weight for outcome, weight in weights.table.items()})
        return Die(weights.to_floats() if weights.gaps else weights) if weights.table else EMPTY
    hint = "give a whole number, a sequence of them, or a Distribution of them"
    raise EvaluationError(f"AnyDice has no value like the one given for {brief(name)}", hint=hint)


def _definition(statement: nodes.Statement) -> Iterator[Definition]:
    """The statement without its outputs, named for the first thing that it defines, if there is any."""
    inner = list(nodes.statements_in((statement,)))
    source, start, pieces = statement.span.source.text, statement.span.start, []
    for output in inner:
        if isinstance(output, nodes.Output):
            pieces.append(source[start : output.span.start])
            start = output.span.end
    text = " ".join([*pieces, source[start : statement.span.end]])
    for part in inner:
        if isinstance(part, nodes.Function):
            signature = nodes.signature(part.shape, part.parameters)
            yield Definition(nodes.signature(part.shape), "function", text, signature)
        elif isinstance(part, nodes.Assignment | nodes.Loop):
            yield Definition(part.name, "value", text)
        elif isinstance(part, nodes.Setting):
            yield Definition(part.name.text, "value", text)
        else:
            continue
        return
