"""What it takes for diceql to agree with the brute force on one program."""

import math
from fractions import Fraction
from unittest import mock

from brute_force import Effort, Refused, Terms, TooBig

import diceql
from diceql import limits
from diceql.runtime import weighing
from diceql.runtime.holding import traces
from diceql.runtime.statements.scope import Scope

LIMITS = diceql.Limits(seconds=20)


def planned(text):
    return diceql.evaluate(text, limits=LIMITS)


def never_listed(text):
    with mock.patch.multiple(traces, _FEW_LAYOUTS=0, _FEW_IF_OFTEN=0, _LISTABLE=0):
        return planned(text)


def on_tables(text):
    with mock.patch.multiple(weighing, _WORK_BEFORE_TABLES=-1, _WORK_BEFORE_FLOATS=-1):
        return planned(text)


def unplanned(text):
    return Scope(planning=False).run(diceql.parse(text), "exact", limits.Budget(LIMITS))[0][-1].distribution


def in_floats(text):
    with mock.patch.object(limits, "_FLOAT_BITS", 0):
        return diceql.evaluate(text, limits=LIMITS, precision="approx")


def by_brute_force(program, steps):
    """The program's odds, or the class Refused, or None if that would take more steps than these."""
    Effort.left = steps
    try:
        return program.odds({})
    except Refused:
        return Refused
    except TooBig:
        return None
    finally:
        Effort.left = math.inf


def attempt(route, text):
    try:
        return route(text)
    except diceql.EvaluationError as error:
        return error


def shortfall(distribution, lower_bounds):
    """The most by which any event's chance is known to be understated."""
    return sum(max(0, chance - Fraction(distribution.probability(x))) for x, chance in lower_bounds.items())


def assert_within_bound(distribution, lower_bounds):
    assert distribution.error_bound <= (1e-8 if distribution.approximate else 1e-12)
    missed = shortfall(distribution, lower_bounds)
    assert missed <= distribution.error_bound, f"off by {float(missed)}, with a bound of {distribution.error_bound}"


def assert_agrees(text, expected, routes):
    totals = set()
    for route in routes:
        found = attempt(route, text)
        if expected is Refused:
            assert isinstance(found, diceql.EvaluationError), f"{route.__name__} gave an answer"
            continue
        assert isinstance(found, diceql.Distribution), f"{route.__name__} refused: {found.message}"
        if expected.lost or not found.exact:
            assert_within_bound(found, expected.chances())
            continue
        chances = {outcome: found.probability(outcome) for outcome in found.outcomes()}
        assert chances == expected.chances(), f"{route.__name__} gave other chances"
        assert all(type(x) is bool for x in chances) == all(type(x) is bool for x in expected.weights), "truths"
        lowest = math.lcm(*(chance.denominator for chance in chances.values()))
        allowed = {Terms.COUNTED: {expected.rolls}, Terms.EITHER: {expected.rolls, lowest}, Terms.LOWEST: {lowest}}
        assert found.total in allowed[expected.terms], f"{route.__name__} gave the total {found.total}"
        totals.add(found.total)
    assert len(totals) <= 1, f"the routes gave the totals {totals}"
