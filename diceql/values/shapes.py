"""The envelopes of values and rolls that are already worked out."""

from __future__ import annotations

from fractions import Fraction
from operator import itemgetter

from diceql.base.estimate import Estimate, Exact, bounds, clipped
from diceql.base.figures import UNKNOWN, Missing, Moments, derived
from diceql.kernels import moments
from diceql.kernels.combine import mapped
from diceql.kernels.weights import Weights
from diceql.limits import Budget
from diceql.values import envelope, lifted
from diceql.values.envelope import ANYTHING, Envelope, Places, Shape
from diceql.values.linear import Linear
from diceql.values.plain import Truth
from diceql.values.record import fields_of


def of_value(value: object) -> Shape:
    if isinstance(value, int | Fraction):
        return envelope.exactly(value)
    if isinstance(value, Truth):
        return envelope.exactly(value.number)._replace(value=value)
    if isinstance(value, Estimate):
        return envelope.spanning(value.low, value.high, False)._replace(value=value)
    if isinstance(value, tuple):
        return Places(tuple(map(of_value, value)), fields_of(value))
    return Envelope(value=value) if isinstance(value, str) else ANYTHING


def of_total(total: object, budget: Budget, sized: bool = True) -> Shape:
    """Unless it is to be `sized`, an endless roll is asked only for its ends."""
    if isinstance(total, tuple):
        return Places(tuple(of_total(place, budget, sized) for place in total), fields_of(total))
    if not lifted.is_random(total):
        return of_value(total)
    if isinstance(total, Linear):
        low, high = total.ends()
        if low is not None and high is not None:
            return envelope.spanning(low, high, total.is_whole())
    return _of_table(lifted.as_weights(total, budget), budget, sized)


def _of_table(weights: Weights, budget: Budget, sized: bool) -> Shape:
    first = next(iter(weights.table), None)
    if isinstance(first, tuple) and all(isinstance(each, tuple) and len(each) == len(first) for each in weights.table):
        places = (_of_table(place_of(weights, index, budget), budget, sized) for index in range(len(first)))
        return Places(tuple(places), fields_of(first))
    if not lifted.all_numbers(weights) or first is None:
        return ANYTHING if first is None or weights.gaps else envelope.one_of(map(of_value, weights.table))
    low, high = weights.ends()
    whole = not weights.gaps and lifted.all_ints(weights)
    if low is not None and high is not None:
        return envelope.spanning(low, high, whole)
    square = moments.true_moments(weights, budget).mean_square if sized else Missing.UNKNOWN
    if isinstance(square, Missing):
        return Envelope(low, high)
    # The mean square that the table lacks belongs to the outcomes beyond it.
    found = moments.variance(weights, budget) + moments.mean(weights, budget) ** 2
    largest = max(1, max(weights.table), -min(weights.table))
    listed = found * (1 - moments.doubt(weights))
    if weights.floats:
        listed -= moments.doubt(weights) * largest**2 + found * Fraction(moments.FLOAT_ROUNDING)
    rest = envelope.log_size(bounds(square)[1] - listed) / 2
    return Envelope(low, high, False, envelope.log_size(largest), 0, rest)


def moments_within(numbers: Weights, limits: Envelope, slip: Exact, budget: Budget) -> Moments:
    """Of a roll whose table has gaps, and outcomes that are off by up to `slip`."""
    if limits.low is not None and limits.high is not None:
        return moments.blurred(moments.bounded_moments(numbers, limits.low, limits.high, budget), slip)
    reach = limits.reach(moments.doubt(numbers) or Fraction(1))
    if reach is None:
        return UNKNOWN
    reach = max(reach, max(numbers.table), -min(numbers.table))
    mean, variance = moments.blurred(moments.bounded_moments(numbers, -reach, reach, budget), slip)
    return Moments(derived(lambda known: clipped(known, *limits.ends), mean), variance)


def place_of(weights: Weights, index: int, budget: Budget) -> Weights:
    return mapped(weights, itemgetter(index), budget).with_source(weights.source and weights.source.place(index))
