"""Functions that ask about all the ways a roll could go, and give a plain number."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar, cast

from diceql.base.estimate import Bounded, Estimate, between, simplest
from diceql.base.figures import Figure, Missing, derived
from diceql.core.signatures import Kind, Parameter
from diceql.errors import DiceError, EvaluationError, brief
from diceql.kernels import moments, order
from diceql.kernels.combine import mapped
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import CUT, Weights
from diceql.runtime.bounding.measuring import Measured
from diceql.runtime.environment import Env, Thunk
from diceql.runtime.evaluator import EXACTLY, Evaluator, ask
from diceql.runtime.machine import Steps, Work
from diceql.runtime.rules.declare import Site, builtin
from diceql.runtime.weighing import Unsettled
from diceql.values import lifted, operators
from diceql.values.inexact import ON_A_ROOT
from diceql.values.lifted import Total
from diceql.values.linear import Linear
from diceql.values.plain import Value, bounded, comparable, holds_estimate, rank, truth
from diceql.values.record import like

_X = Parameter("x", Kind.ROLL)
_CUT_DIGITS, _FLOAT_DIGITS = 11, 7  # an estimate with fewer is worked out again in more detail
_NEGLIGIBLE = Fraction(1, 10**60)  # one that can't be told from 0 is followed until its error is below this
_END_BITS = 250  # an end that no outcome has reached is looked for this far

_BY_PLACE = ("mean", "variance", "stddev")

_Answer = TypeVar("_Answer", bound=Callable[..., Value])


def _farther(roll: Measured) -> int:
    return roll.machine.cut_bits if roll.machine.cut_bits < _END_BITS else 0


def _has_a_roll(total: object) -> bool:
    return any(map(_has_a_roll, total)) if isinstance(total, tuple) else lifted.is_random(total)


def total_asked(evaluator: Evaluator, thunk: Thunk, by_place: bool = False) -> Steps[Total]:
    """The thunk's total, with what is held outside it as given facts."""
    env = Env(thunk.env.values)
    total = evaluator.total((yield evaluator.place_by_place(thunk.node, env) if by_place else (thunk.node, env)))
    if thunk.node.uses & thunk.env.rolled and not _has_a_roll(total):
        evaluator.note(
            f"{brief(thunk.node.span.text)} is already rolled, so this asks about one known value; "
            "to ask about the roll, put the whole let inside the brackets"
        )
    return total


def _question(name: str, summary: str, example: str, *parameters: Parameter) -> Callable[[_Answer], _Answer]:
    """Declare a function whose body takes each roll that is asked about as Measured."""

    def declare(answer: _Answer) -> _Answer:
        @builtin(name, "ask", parameters, summary, example)
        def body(site: Site, *arguments: Thunk | Value) -> Work:
            thunks = [argument for argument in arguments if isinstance(argument, Thunk)]
            if isinstance(machine := site.machine, Evaluator) and machine.simulated and not machine.is_cutting():
                others = cast("Sequence[Value]", arguments[len(thunks) :])
                if (figure := machine.simulated(machine, name, thunks, others)) is not None:
                    return figure

            def attempt(evaluator: Evaluator) -> Steps[tuple[tuple[Value | Unsettled, list[str]], int]]:
                rolls = []
                for thunk in thunks:
                    total = yield from total_asked(evaluator, thunk, name in _BY_PLACE)
                    rolls.append(Measured.of(evaluator, total, thunk.node, thunk.env))
                try:
                    found: Value | Unsettled = answer(*rolls, *arguments[len(thunks) :])
                except Unsettled as error:
                    found = error.at(site.span)
                except DiceError as error:
                    raise error.at(site.span) from None
                return (found, _causes(name, found, rolls)), _wanted(found, rolls, evaluator)

            def question(evaluator: Evaluator) -> Steps[Value]:
                found, causes = yield from evaluator.refined(attempt, thunks[0].node)
                if isinstance(found, Unsettled):
                    raise found
                evaluator.causes.update(dict.fromkeys(causes))
                return found

            return ask(site.machine, thunks[0].node, question)

        return answer

    return declare


def _causes(name: str, found: Value | Unsettled, rolls: Sequence[Measured]) -> list[str]:
    if isinstance(found, Unsettled) or not holds_estimate(found):
        return []
    if name == "stddev" and not holds_estimate(_variance(rolls[0])):
        return [ON_A_ROOT]
    return [cause for roll in rolls for cause in roll.causes()]


def _wanted(found: Value | Unsettled, rolls: Sequence[Measured], evaluator: Evaluator) -> int:
    """As `Evaluator.refined` takes it."""
    if isinstance(found, tuple):
        return max((_wanted(place, rolls, evaluator) for place in found), key=abs, default=0)
    if not isinstance(found, Estimate | Unsettled):
        return 0
    if not any(roll.rests_on_cut() for roll in rolls):
        if evaluator.simulated and isinstance(found, Estimate):
            return 0  # it is as rough as the trials are, and solving is what they were to spare
        return EXACTLY if isinstance(found, Unsettled) or found.digits < _FLOAT_DIGITS else 0
    if isinstance(found, Unsettled):
        return found.deeper
    if found.digits:
        return 4 * (_CUT_DIGITS - found.digits) + 8 if found.digits < _CUT_DIGITS else 0
    return evaluator.cut_bits if found.error > _NEGLIGIBLE else 0


def _by_place(roll: Measured, figure: Callable[[Measured], Figure], name: str) -> Value:
    if roll.places:
        return like(next(iter(roll.table.table)), [_by_place(place, figure, name) for place in roll.places])
    found = figure(roll)
    if found is Missing.NONE:
        raise EvaluationError(
            f"this roll has no {name}: its rare outcomes grow too fast", hint="ask for its median, or give it a depth"
        )
    if found is Missing.UNKNOWN:
        raise Unsettled(
            f"the {name} of this roll can't be settled: outcomes too rare to follow may decide it",
            hint="put a bound on it, as in clamp(x, 0, 1000), ask for its median, or give it a depth",
        )
    return found if isinstance(found, Estimate) else simplest(found)


@_question("P", "The chance that a condition holds.", "P(d20 + 5 >= 15)", Parameter("condition", Kind.ROLL))
def _chance(condition: Measured) -> Value:
    for outcome in condition.table.table:
        truth(outcome, "P")
    condition.is_condition = True
    return _by_place(condition, Measured.mean, "chance")


@_question("mean", "The average outcome; of tuples, place by place.", "mean(4d6kh3)", _X)
def _mean(roll: Measured) -> Value:
    return _by_place(roll, Measured.mean, "mean")


@_question("variance", "The average squared distance from the mean.", "variance(3d6)", _X)
def _variance(roll: Measured) -> Value:
    return _by_place(roll, lambda place: place.moments.variance, "variance")


@_question("stddev", "The square root of the variance; an estimate where that is irrational.", "stddev(d7)", _X)
def _stddev(roll: Measured) -> Value:
    def root(variance: Bounded) -> Bounded:
        return moments.root(variance, roll.machine.cut_bits + 14)

    return _by_place(roll, lambda place: derived(root, place.moments.variance), "standard deviation")


@_question(
    "distance",
    "The largest gap between two rolls' at-least chances: 0 for the same roll, and at most 1.",
    "distance(3d6, d20)",
    Parameter("a", Kind.ROLL),
    Parameter("b", Kind.ROLL),
)
def _distance(a: Measured, b: Measured) -> Value:
    machine = a.machine

    def table(roll: Measured, other: Measured) -> Weights:
        total = lifted.pulled_in(roll.total, *lifted.ends_of(other.total), machine.budget)
        weights = roll.table if total is roll.total else lifted.as_weights(total, machine.budget)
        if lifted.all_numbers(weights):
            return weights
        return mapped(weights, lambda outcome: bounded(outcome, "given to distance"), machine.budget)

    return order.distance(table(a, b), table(b, a), machine.budget)


def _ascending(weights: Weights) -> list[Value]:
    if lifted.all_numbers(weights):
        return sorted(weights.table)
    outcomes = sorted(weights.table, key=rank)
    if not isinstance(outcomes[0], Estimate):
        operators.sign(outcomes[0], outcomes[-1])  # refuses outcomes that have no order
    return outcomes


@_question("median", "The least outcome whose at-most chance reaches one half.", "median(3d6)", _X)
def _median(roll: Measured) -> Value:
    return _quantile(roll, Fraction(1, 2))


@_question(
    "quantile",
    "The least outcome whose at-most chance reaches q.",
    "quantile(3d6, 0.9)",
    _X,
    Parameter("q", Kind.FIXED),
)
def _quantile(roll: Measured, q: Value) -> Value:
    share = bounded(q, "used as a quantile")
    if not 0 <= share <= 1:
        raise EvaluationError("a quantile is from 0 to 1", hint="write the 90th percentile as quantile(x, 0.9)")
    if share in (0, 1):
        return _end(roll, highest=share == 1)
    low, high = order.quantile_between(_ascending(roll.table), roll.table, share)
    if low is not None and low == high:
        return low
    if not (isinstance(low, int | Fraction) and isinstance(high, int | Fraction)):
        error = Unsettled("this quantile lies among outcomes too rare to follow", hint="ask for one nearer the middle")
        raise error.within(_farther(roll))
    symmetric = isinstance(roll.total, Linear) and all(isinstance(die, Uniform) for die, _ in roll.total.terms)
    if symmetric and share == Fraction(1, 2) and Fraction(low + high, 2) == roll.mean():
        return low  # just half of the rolls lie below the mean
    shorter = lifted.pulled_in(roll.total, low, high, roll.machine.budget)
    return between(low, high) if shorter is roll.total else _quantile(Measured(roll.machine, shorter, roll.reading), q)


def _end(roll: Measured, highest: bool) -> Value:
    if not isinstance(roll.total, Linear) and not roll.table.gaps:
        return _ascending(roll.table)[-highest]
    end = roll.end(highest) if roll.is_numeric() else None
    if end is not None:
        return roll.outcome_for(end)
    if roll.places and all(place.is_numeric() for place in roll.places):
        corner = tuple(place.end(highest) for place in roll.places)
        last = _ascending(roll.table)[-highest]
        if isinstance(last, tuple) and tuple(map(comparable, last)) == corner:
            return last
    name, near = ("maximum", "0.999") if highest else ("minimum", "0.001")
    if not roll.table.gaps & CUT:
        raise Unsettled(
            f"the {name} may be among the negligible outcomes that were trimmed",
            hint="use exact precision, or a quantile",
        )
    raise Unsettled(
        f"this endless roll has no known {name}",
        hint=f"ask for a quantile, as in quantile(x, {near}), or give it a depth",
    ).within(_farther(roll) if roll.is_numeric() and roll.limit(highest) is not None else 0)


@_question("mode", "The least of the likeliest outcomes.", "mode(4d6kh3)", _X)
def _mode(roll: Measured) -> Value:
    weights = roll.table
    doubt = moments.doubt(weights) * Fraction(weights.total)
    top = Fraction(max(weights.table.values(), default=0))
    least = top - 2 * (doubt + top * Fraction(moments.FLOAT_ROUNDING)) if weights.floats else top - doubt
    likeliest: list[Value] = [outcome for outcome, weight in weights.table.items() if weight >= least]
    first = min(likeliest, key=rank, default=None)
    if first is not None and (weights.exact or (least > 0 and len(likeliest) == 1)):
        return first
    error = Unsettled("the likeliest outcomes of this roll are too close to tell apart", hint="give it a depth")
    if first is None or least <= 0 or weights.floats or _farther(roll):
        raise error.within(_farther(roll))
    return first  # chances that agree this far into an endless roll are a tie


@_question("minimum", "The least possible outcome.", "minimum(2d6 - d4)", _X)
def _minimum(roll: Measured) -> Value:
    return _end(roll, highest=False)


@_question("maximum", "The greatest possible outcome.", "maximum(2d6 - d4)", _X)
def _maximum(roll: Measured) -> Value:
    return _end(roll, highest=True)
