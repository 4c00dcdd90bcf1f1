"""Functions of totals."""

from __future__ import annotations

from fractions import Fraction
from functools import reduce

from diceql.base.estimate import Estimate, between
from diceql.core.signatures import Kind, Parameter
from diceql.errors import EvaluationError
from diceql.kernels import moments
from diceql.output.numbers import decimal
from diceql.runtime.evaluator import Evaluator
from diceql.runtime.machine import Steps, Work, finished
from diceql.runtime.rules.declare import Site, builtin
from diceql.runtime.rules.dice import weighted
from diceql.values import lifted, operators
from diceql.values.inexact import ON_A_ROOT
from diceql.values.lifted import Total
from diceql.values.plain import FALSE, TRUE, Value, bounded, describe, number, whole

_X = Parameter("x", Kind.TOTAL)
_SEVERAL = (Parameter("a", Kind.TOTAL), Parameter("b", Kind.TOTAL))


@builtin("abs", "numbers", [_X], "The size of a number, without its sign.", "abs(d6 - d6)", plain=True)
def _abs(site: Site, x: Total) -> Total:
    return lifted.apply(lambda value: abs(bounded(value, "given to abs")), x, site.machine.budget)


def _rounding(name: str, summary: str, rounding: operators.Rounding) -> None:
    @builtin(name, "numbers", [_X], summary, f"{name}(3d6 / 2)", plain=True)
    def body(site: Site, x: Total) -> Total:
        budget = site.machine.budget
        return lifted.apply_rising(lambda value: operators.rounded(value, rounding, budget), x, budget)


_rounding("floor", "Rounds down.", operators.floor)
_rounding("ceil", "Rounds up.", operators.ceil)
_rounding("trunc", "Rounds toward zero.", operators.trunc)


@builtin(
    "round",
    "numbers",
    [_X, Parameter("places", Kind.FIXED, 0)],
    "Rounds to the nearest whole number, or to some decimal places. Halves go away from zero.",
    "round(3d6 / 2)",
    plain=True,
)
def _round(site: Site, x: Total, places: Value) -> Total:
    budget, decimals = site.machine.budget, whole(places, "a number of decimal places")
    if type(x) is Estimate and isinstance(site.machine, Evaluator) and site.machine.simulated:
        return between(*(number(operators.rounded_to(end, decimals, budget), "rounded") for end in (x.low, x.high)))
    return lifted.apply_rising(lambda value: operators.rounded_to(value, decimals, budget), x, budget)


@builtin("sqrt", "numbers", [_X], "The square root; an estimate where that is irrational.", "sqrt(d6)", diceless=True)
def _sqrt(site: Site, x: Total) -> Total:
    machine = site.machine
    bits = machine.cut_bits + 14 if isinstance(machine, Evaluator) else 70

    def root(value: Value) -> Value:
        if (square := bounded(value, "given to sqrt")) < 0:
            raise EvaluationError(f"{describe(value)} has no square root", hint="write sqrt(abs(x)) or sqrt(max(x, 0))")
        machine.budget.tick()
        if type(found := moments.root(square, bits)) is Estimate and type(square) is not Estimate:
            machine.causes[ON_A_ROOT] = None
        return found

    return lifted.apply(root, x, machine.budget)


@builtin("chance", "numbers", [Parameter("p", Kind.NUMBER)], "A roll that is true with that chance.", "chance(0.25)")
def _chance(site: Site, p: Value) -> Steps[Total]:
    machine, share = site.machine, number(p, "used as a chance")
    if not 0 <= share <= 1:
        hint = f"for {decimal(share)}% write chance({decimal(Fraction(share, 100))})" if 1 < share <= 100 else ""
        raise EvaluationError(f"a chance is from 0 to 1, not {describe(p)}", hint=hint)
    die = weighted([(TRUE, share), (FALSE, 1 - share)])
    return machine.total((yield from finished(machine.dice(die, 1, site.span, site.span))))


def _extreme(site: Site, highest: bool, totals: tuple[Total, ...]) -> Total:
    machine = site.machine
    return reduce(lambda a, b: lifted.extreme(highest, a, b, machine.budget, machine.planning), totals)


@builtin(
    "min",
    "numbers",
    _SEVERAL,
    "The lowest of several totals, or of one tuple's places.",
    "min(d20, d20)",
    repeats=True,
    advice="for one die of a pool write lowest(4d6) or highest(4d6); for the least possible total, minimum(4d6)",
    plain=True,
)
def _min(site: Site, *totals: Total) -> Total:
    return _extreme(site, False, totals)


@builtin(
    "max",
    "numbers",
    _SEVERAL,
    "The highest of several totals, or of one tuple's places.",
    "max(d4 - 2, 1)",
    repeats=True,
    advice="for one die of a pool write highest(4d6) or lowest(4d6); for the greatest possible total, maximum(4d6)",
    plain=True,
)
def _max(site: Site, *totals: Total) -> Total:
    return _extreme(site, True, totals)


@builtin(
    "clamp",
    "numbers",
    [_X, Parameter("lo", Kind.TOTAL), Parameter("hi", Kind.TOTAL)],
    "A total held between two bounds.",
    "clamp(2d6 - 3, 1, 6)",
    plain=True,
)
def _clamp(site: Site, x: Total, low: Total, high: Total) -> Work:
    def ordered(least: Value, most: Value) -> tuple[Value, Value]:
        if operators.sign(least, most) > 0:
            raise EvaluationError(
                f"nothing lies between {describe(least)} and {describe(most)}", hint="the lower bound comes first"
            )
        return least, most

    bounds = lifted.combine(ordered, low, high, site.machine.budget)
    return site.machine.each(bounds, lambda ends: _extreme(site, False, (_extreme(site, True, (x, ends[0])), ends[1])))


builtin(
    "table",
    "numbers",
    [_X, Parameter("row", Kind.ROW)],
    "The value of the first row whose range, value or {list} of them holds x. A row may roll dice.",
    'table(2d6, ..6: "miss", 7..9: "mixed", 10..: "hit")',
    repeats=True,
)
