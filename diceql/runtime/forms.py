"""Outcomes that stand for calls not yet followed, and the arithmetic that can be done on them meanwhile."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, final

from diceql.base.estimate import Exact, simplest
from diceql.core.nodes import Node
from diceql.core.passes.totals import Slope, Spot
from diceql.limits import Budget
from diceql.runtime.environment import Holdable, Slots
from diceql.values import lifted, operators
from diceql.values.lifted import Total
from diceql.values.plain import FALSE, TRUE, UNTOUCHED, Value, is_number, truth
from diceql.values.record import fields_of, like

if TYPE_CHECKING:
    from typing_extensions import TypeIs

_LOGIC = '"not", "and" or "or"'
DECISION = -1  # as a Call's `rolled`: the decision itself, whose last value is the pool that it chooses from, or 0


@final
class Call(NamedTuple):
    """A state of a process: a routine's body, a decision or one of its options, with the values that it reads."""

    node: Node
    values: Slots
    rolled: int


@final
class Combination(NamedTuple):
    """`shift` plus the results of some calls, each played out on its own and multiplied by a number.

    A logical one has a single call that must give a truth, and gives that truth or its opposite.
    """

    terms: tuple[tuple[Call, Exact], ...]
    shift: Total | None
    node: Node  # where the arithmetic is written
    logical: bool = False
    decided: bool = False  # a roll chose it, so its own rolls can't be counted


Waiting: TypeAlias = Call | Combination


@final
class Change(NamedTuple):
    """What is still to be done to a call's result: it becomes `shift + scale * result`."""

    shift: Value | None = None
    scale: Exact = 1
    of_truth: bool = False  # the result must be one
    to_truth: bool = False

    def applied(self, value: Value, budget: Budget) -> Value:
        if self is UNCHANGED:
            return value
        if self.of_truth:
            truth(value, _LOGIC)
        if self.to_truth:
            return TRUE if (value is TRUE) == (self.scale > 0) else FALSE
        if self.scale != 1 or self.shift is None:
            value = operators.negate(value) if self.scale == -1 else operators.multiply(value, self.scale, budget)
        return value if self.shift is None else operators.add(self.shift, value, budget)

    def after(self, inner: Change, budget: Budget) -> Change:
        """Both changes as one."""
        if self is UNCHANGED or inner is UNCHANGED:
            return inner if self is UNCHANGED else self
        if self.of_truth and not inner.to_truth:
            truth(inner.shift or 0, _LOGIC)
        shift = self.shift if inner.shift is None else Change(*self[:2]).applied(inner.shift, budget)
        scale = self.scale if inner.scale == 1 else operators.multiply(self.scale, inner.scale, budget)
        return Change(None if self.to_truth and not shift else shift, scale, inner.of_truth, self.to_truth)


UNCHANGED = Change()


def is_waiting(outcome: object) -> TypeIs[Waiting]:
    return type(outcome) is Call or type(outcome) is Combination


def onward(row: object) -> list[Call]:
    """The calls that a result waits for."""
    calls = []
    for outcome in lifted.outcomes_of(row):
        if type(outcome) is Call:
            calls.append(outcome)
        elif type(outcome) is Combination:
            calls += [call for call, _ in outcome.terms]
    return calls


def _as_form(waiting: Waiting, node: Node) -> Combination:
    return Combination(((waiting, 1),), None, node) if type(waiting) is Call else waiting._replace(node=node)


def with_totals_outside(call: Call, slopes: Mapping[Spot, Slope], node: Node, budget: Budget) -> Waiting:
    """The call with 0 for the arguments that only add to its result, plus what they add."""
    values, shift = list(call.values), UNTOUCHED
    for spot, slope in slopes.items():
        shift = operators.add(shift, share_of(spot, slope, values[spot.slot]), budget)
        values[spot.slot] = emptied(spot, values[spot.slot])
    call = Call(call.node, tuple(values), call.rolled)
    return call if shift is UNTOUCHED else Combination(((call, 1),), shift, node)


def _total_in(spot: Spot, argument: Holdable) -> Exact:
    """Only a number is taken out of a call. Truths, text and tuples stay, and count as 0."""
    if spot.size:
        if not isinstance(argument, tuple) or len(argument) != spot.size or fields_of(argument) != spot.fields:
            return 0
        argument = argument[spot.place]
    return argument if is_number(argument) else 0


def emptied(spot: Spot, argument: Holdable) -> Holdable:
    if not _total_in(spot, argument):
        return argument
    if isinstance(argument, tuple):
        return like(argument, (*argument[: spot.place], 0, *argument[spot.place + 1 :]))
    return 0


def share_of(spot: Spot, slope: Slope, argument: Holdable) -> Value:
    return _share(total, slope) if (total := _total_in(spot, argument)) else UNTOUCHED


def _share(value: Exact, slope: Slope) -> Value:
    if isinstance(slope, tuple):
        return tuple([_share(value, place) for place in slope])
    return simplest(value * slope) if slope else UNTOUCHED


def plus(a: Total | Waiting, b: Total | Waiting, node: Node, budget: Budget) -> Total | Waiting:
    if not is_waiting(a):
        if not is_waiting(b):
            return lifted.total([a, b], budget, True)
        a, b = b, a
    assert is_waiting(a)
    terms, shift, _, _, decided = _as_form(a, node)
    if is_waiting(b):
        other = _as_form(b, node)
        terms, added, decided = terms + other.terms, other.shift, decided or other.decided
    else:
        added = b
    if added is not None:
        shift = added if shift is None else lifted.total([shift, added], budget, True)
    return Combination(terms, shift, node, False, decided)


def scaled(waiting: Waiting, factor: Exact, node: Node, budget: Budget) -> Combination:
    form = _as_form(waiting, node)
    terms = tuple([(call, operators.multiply(scale, factor, budget)) for call, scale in form.terms])
    return form._replace(terms=terms, shift=None if form.shift is None else times(form.shift, factor, budget))


def times(total: Total, factor: Exact, budget: Budget) -> Total:
    """A tuple can be negated, though not multiplied."""
    return lifted.negated(total, budget) if factor == -1 else lifted.product("*", total, factor, budget)


def as_truth(waiting: Waiting, negated: bool, node: Node) -> Combination:
    ((call, scale),), _, _, _, decided = _as_form(waiting, node)
    scale = -scale if negated else scale
    return Combination(((call, scale),), 1 if scale < 0 else None, node, True, decided)
