"""Counting ways, and running totals."""

from __future__ import annotations

import math
from fractions import Fraction

from diceql.core.nodes import Constant, Operation
from diceql.core.signatures import Kind, Parameter
from diceql.errors import EvaluationError, brief
from diceql.kernels import bigint, counting, renewal, sums
from diceql.kernels.combine import mapped
from diceql.kernels.counting import Faces
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Weights, as_counts
from diceql.runtime import faces
from diceql.runtime.builtins.questions import total_asked
from diceql.runtime.environment import Env, Thunk
from diceql.runtime.evaluator import Evaluator, ask
from diceql.runtime.machine import Result, Steps, Work
from diceql.runtime.rules.declare import Site, builtin
from diceql.runtime.rules.dice import as_dice, countless_die, die_of
from diceql.values import lifted, operators
from diceql.values.inexact import ON_FLOATS, causes_in
from diceql.values.lifted import Total
from diceql.values.linear import Linear
from diceql.values.plain import Value, bounded, comparable, describe, holds_estimate, number, whole

_ROUGHEST_REACH = 1e-9  # what an inexact roll may do to the chance of a landing
_TOTAL, _ROLL = Parameter("total", Kind.NUMBER), Parameter("roll", Kind.ROLL)


@builtin(
    "ways",
    "counting",
    [
        _TOTAL,
        _ROLL,
        Parameter("throws", Kind.SPAN, None, by_name=True),
        Parameter("ordered", Kind.FLAG, True, by_name=True),
        Parameter("mod", Kind.FIXED, None, by_name=True),
    ],
    "How many equally likely rolls give a total. A countless die is thrown as often as it takes; anything else, once.",
    "ways(4, d6)",
)
def _ways(
    site: Site, total: Value, roll: Thunk, throws: tuple[int, int] | None, ordered: bool, mod: Value | None
) -> Work:
    modulus = None if mod is None else whole(mod, "a modulus", 1)
    die = countless_die(roll)
    if die is None and (throws or not ordered):
        hint = "write the die with no count or modifier, as in ways(8, d6, throws=3)"
        raise EvaluationError("throws= and ordered= are for a die that is thrown again and again", roll.node.span, hint)

    def count(evaluator: Evaluator) -> Steps[int]:
        if die is None:
            return _in_one_roll(evaluator, total, roll, (yield from total_asked(evaluator, roll)))
        listed = yield from faces.weights_of(evaluator, (yield from die_of(evaluator, die[0], Env(die[1].values))))
        return _in_many_throws(evaluator, total, listed, throws, ordered, modulus)

    def question(evaluator: Evaluator) -> Steps[int]:
        exact = evaluator.exactly()
        try:
            ways = (yield from count(exact)) if exact is evaluator else exact.run(count(exact), roll.node)
        except EvaluationError as error:
            raise error.at(site.span) from None
        return bigint.divide(ways, modulus, exact.budget)[1] if modulus else ways

    return ask(site.machine, roll.node, question)


def _uncountable() -> EvaluationError:
    return EvaluationError(
        "here one roll decides which dice are rolled, so the rolls aren't equally likely and can't be counted",
        hint="ask for the chance instead, as in P(roll == 7)",
    )


def _in_one_roll(evaluator: Evaluator, total: Value, thunk: Thunk, roll: Total) -> int:
    node, env = as_dice(thunk)
    given_as_table = isinstance(node, Constant) and lifted.is_random(node.value)
    if given_as_table or (isinstance(node, Operation) and any(countless_die(Thunk(each, env)) for each in node.parts)):
        written = brief(thunk.node.span.text)
        evaluator.note(f"{written} is rolled once; only a die on its own, such as d6, is thrown again and again")
    wanted, budget = comparable(total), evaluator.budget
    if type(roll) is Linear and (equal := roll.as_equal_dice()):
        count, sides, least = equal
        return counting.rolls_exactly(count, sides, wanted - least, budget) if type(wanted) is int else 0
    if type(roll) is Linear and any(die.rolls is None for die, _ in roll.tables()):
        raise _uncountable()
    weights = lifted.as_weights(roll, budget)
    if weights.rolls is None or weights.gaps:
        raise _uncountable()
    matching = mapped(weights, lambda outcome: comparable(outcome) == wanted, budget)
    return int(as_counts(matching, budget).table.get(True, 0))


def _in_many_throws(
    evaluator: Evaluator,
    total: Value,
    die: Weights | Uniform,
    throws: tuple[int, int] | None,
    ordered: bool,
    modulus: int | None,
) -> int:
    budget, wanted = evaluator.budget, number(total, "a total of throws")
    if isinstance(die, Uniform):
        least = die.low
    elif die.rolls is None or die.gaps:
        raise _uncountable()
    else:
        die = mapped(as_counts(die, budget), lambda face: number(face, "added up"), budget)
        least = min(die.table)
    if throws is None and least <= 0:
        raise EvaluationError(
            f"with a face of {describe(least)} the throws can go on without end, so there are endlessly many ways",
            hint="limit them with throws=3 or throws=1..3, or roll a count, as in 3d[0..5]",
        )
    if isinstance(die, Uniform):
        if type(wanted) is not int:
            return 0
        if throws and ordered:
            lengths = counting.possible_lengths(die.low, die.high, wanted, range(throws[0], throws[1] + 1))
            return sum(
                counting.rolls_exactly(n, die.sides, wanted - n * die.low, budget)
                for batch in budget.paced(lengths, 8)
                for n in batch
            )
        die = sums.expanded(Uniform(die.low, max(die.low, min(die.high, wanted)) if least > 0 else die.high), budget)
    scale = math.lcm(wanted.denominator, *{face.denominator for face in die.table})
    listed: Faces = die.table if scale == 1 else {int(face * scale): weight for face, weight in die.table.items()}
    if throws is None:
        return (counting.sequences if ordered else counting.multisets)(listed, int(wanted * scale), modulus, budget)
    kernel = counting.sequences_of_length if ordered else counting.multisets_of_length
    return kernel(listed, int(wanted * scale), range(throws[0], throws[1] + 1), budget)


@builtin(
    "reach",
    "counting",
    [_TOTAL, _ROLL],
    "The chance that a running total of the roll, from 0, ever lands on a number.",
    "reach(40, 2d6)",
)
def _reach(site: Site, total: Value, roll: Thunk) -> Work:
    target = number(total, "a total to reach")

    def question(evaluator: Evaluator) -> Steps[Value]:
        steps = yield from evaluator.steps(Thunk(roll.node, Env(roll.env.values)), "reach", target)
        if type(target) is not int:
            return 0
        if (doubt := renewal.doubt(steps, target)) > _ROUGHEST_REACH:
            evaluator.require_exact_weights()
            evaluator.require_depth(float(min(Fraction(1), doubt)), floats=False)
        chance = renewal.reach(steps, target, evaluator.budget)
        if holds_estimate(chance):
            evaluator.causes.update(dict.fromkeys(causes_in(steps) or [ON_FLOATS]))
        return chance

    return ask(site.machine, roll.node, question)


@builtin(
    "throws",
    "counting",
    [_TOTAL, _ROLL],
    "A roll: how many throws bring a running total to a number or past it.",
    "throws(20, d6)",
)
def _throws(site: Site, total: Value, roll: Thunk) -> Steps[Result]:
    return site.machine.count_throws(
        operators.rounded(bounded(total, "a total to reach"), operators.ceil, site.machine.budget), roll
    )
