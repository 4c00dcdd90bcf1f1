"""The true figures of a roll: from its source where that knows them, else from its table and its envelope."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from diceql.base.estimate import Estimate, Exact, simplest
from diceql.base.figures import UNKNOWN, Figure, Missing, Moments
from diceql.core.nodes import Node
from diceql.kernels import moments
from diceql.kernels.combine import mapped
from diceql.kernels.weights import CUT, Known, Weights
from diceql.runtime.bounding.walk import Walk
from diceql.runtime.environment import Env
from diceql.runtime.weighing import Weighing
from diceql.values import envelope, lifted, shapes
from diceql.values.envelope import ANYTHING, EITHER, ZERO, Envelope, Places, Shape
from diceql.values.inexact import ON_A_CUT, ON_FLOATS, causes_in
from diceql.values.lifted import Total
from diceql.values.linear import Linear
from diceql.values.plain import FALSE, TRUE, Truth, Value, bounded, unstored
from diceql.values.record import require_one_kind

if TYPE_CHECKING:
    from diceql.runtime.bounding.drift import DriftWalk

_CALLS = 400  # that one reading of a program follows one by one


class Reading:
    """What the text of a roll says of its outcomes, listed or not."""

    def __init__(self, machine: Weighing, node: Node, env: Env) -> None:
        self._machine, self._node, self._env = machine, node, env

    def _walk(self, sized: bool) -> DriftWalk:
        from diceql.runtime.bounding.drift import DriftWalk  # a plain roll starts sooner without it

        return DriftWalk(self._machine, _CALLS, sized)

    @cached_property
    def _for_ends(self) -> DriftWalk:
        return self._walk(sized=False)

    def _walked(self, walk: Walk) -> Shape:
        return envelope.total(walk.run(walk.shape(self._node, walk.shapes_in(self._env)), self._node))

    @cached_property
    def ends(self) -> Shape:
        """Without the sizes of its endless parts, which may be costly."""
        return self._walked(self._for_ends)

    @cached_property
    def shape(self) -> Shape:
        return self._walked(self._walk(sized=True))

    def may_never_end(self) -> bool:
        """Of the calls that reading its `ends` met."""
        return not self._for_ends.all_end()


class Measured:
    """A total, with the means to find what its table has left out. It may be one `place` of the roll that was read."""

    def __init__(self, machine: Weighing, total: Total, reading: Reading, place: tuple[int, ...] = ()) -> None:
        self.machine, self.total, self.reading, self._place = machine, total, reading, place
        machine.left_out |= isinstance(total, Linear) and any(die.gaps for die, _ in total.tables())
        self.is_condition = False  # any outcome but a truth would be an error
        self._told = False  # its source has given the mean

    @classmethod
    def of(cls, machine: Weighing, total: Total, node: Node, env: Env) -> Measured:
        return cls(machine, total, Reading(machine, node, env))

    @cached_property
    def table(self) -> Weights:
        return self.machine.checked(self.total)

    def rests_on_cut(self) -> bool:
        """Whether a deeper cut would make what was asked of it more precise."""
        if isinstance(self.total, tuple):
            return any(place.rests_on_cut() for place in self.places)
        return "table" in vars(self) and not self._told and bool(self.table.gaps & CUT) and not self.table.floats

    def causes(self) -> list[str]:
        """Of an estimate that was made from it."""
        if "places" in vars(self) and self.places:
            return [cause for place in self.places for cause in place.causes()]
        if isinstance(self.total, Linear) and "table" not in vars(self):
            return [ON_A_CUT if self.machine.left_out else ON_FLOATS]
        return causes_in(self.table)

    def is_numeric(self) -> bool:
        if isinstance(self.total, Linear):
            return True
        if lifted.all_numbers(self.table):
            return bool(self.table.table)
        return not any(isinstance(unstored(outcome), str | tuple) for outcome in self.table.table)

    def outcome_for(self, end: Exact) -> Value:
        """A roll of truths has truths for its ends."""
        truths = not isinstance(self.total, Linear) and set(map(type, self.table.table)) == {Truth}
        return (TRUE if end else FALSE) if truths else simplest(end)

    @cached_property
    def places(self) -> list[Measured]:
        """Of a roll of tuples that all have one length; else none."""
        if isinstance(self.total, tuple):
            return [
                Measured(self.machine, place, self.reading, (*self._place, index))
                for index, place in enumerate(self.total)
            ]
        outcomes, budget = () if isinstance(self.total, Linear) else self.table.table, self.machine.budget
        first = next(iter(outcomes), None)
        if not isinstance(first, tuple) or any(
            not isinstance(each, tuple) or len(each) != len(first) for each in outcomes
        ):
            return []
        require_one_kind(outcomes)
        return [
            Measured(self.machine, shapes.place_of(self.table, index, budget), self.reading, (*self._place, index))
            for index in range(len(first))
        ]

    def first(self) -> Measured:
        """The place that a tuple is judged by."""
        return self.places[0].first() if self.places else self

    def _envelope(self, shape: Shape) -> Envelope:
        for index in self._place:
            shape = shape.places[index] if isinstance(shape, Places) and index < len(shape.places) else ANYTHING
        found = envelope.number(shape)
        return EITHER if self.is_condition and not found.bounded else found

    @cached_property
    def _numbers(self) -> tuple[Weights, Exact]:
        """The table with exact numbers for outcomes, and the most that this has moved any."""
        if lifted.all_numbers(self.table):
            return self.table, 0
        numbers = mapped(self.table, lambda outcome: bounded(outcome, "averaged"), self.machine.budget)
        slip = max((each.error for each in numbers.table if isinstance(each, Estimate)), default=0)
        if slip:
            return mapped(
                numbers, lambda each: each.number if isinstance(each, Estimate) else each, self.machine.budget
            ), slip
        return numbers.with_source(self.table.source), 0

    def mean(self) -> Figure:
        budget = self.machine.budget
        if isinstance(self.total, Linear):
            known = self.total.mean(budget)
        else:
            known = Missing.UNKNOWN if self._numbers[1] else moments.true_mean(self._numbers[0], budget)
        self._told = known is not Missing.UNKNOWN
        return self._from_table.mean if known is Missing.UNKNOWN else known

    @cached_property
    def moments(self) -> Moments:
        budget = self.machine.budget
        if isinstance(self.total, Linear):
            known = self.total.moments(budget)
        else:
            known = UNKNOWN if self._numbers[1] else moments.true_moments(self._numbers[0], budget)
        if known.is_known:
            return known
        return Moments(
            *(found if mine is Missing.UNKNOWN else mine for mine, found in zip(known, self._from_table, strict=True))
        )

    @cached_property
    def _from_table(self) -> Moments:
        (numbers, slip), budget = self._numbers, self.machine.budget
        if not numbers.table:
            return UNKNOWN
        if not numbers.gaps:
            return moments.blurred(moments.true_moments(numbers.with_source(None), budget), slip)
        low, high = numbers.ends()
        limits = self._envelope(self.reading.ends) if low is None or high is None else Envelope(low, high)
        if not limits.bounded:
            limits = self._envelope(self.reading.shape)
        if limits.bounded and numbers.gaps & CUT and (limits.low != limits.high or self.reading.may_never_end()):
            limits = envelope.either(limits, ZERO)  # a roll that never ends has no outcome, and adds nothing
        return shapes.moments_within(numbers, limits, slip, budget)

    def end(self, highest: bool) -> Exact | None:
        """The least or greatest of its numbers, if it has one that is known."""
        if isinstance(self.total, Linear) and (end := self.total.end(highest)) is not None:
            return end
        numbers, slip = self._numbers
        end = None if slip else numbers.ends()[highest]
        if end is None and not slip and self.limit(highest) in numbers.table:
            return self.limit(highest)
        return end

    def limit(self, highest: bool) -> Exact | None:
        """What no outcome goes beyond, whether or not one reaches it."""
        return self._envelope(self.reading.ends).ends[highest]

    def known(self) -> Known:
        """All that a finished result tells about what its table has left out."""
        if self.places:
            return Known(places=[place.known() for place in self.places])
        if not self.is_numeric():
            return Known()
        ends = lifted.ends_of(self.total)
        if ends == (None, None) or not self.table.gaps & CUT:  # else the source knows which end is the endless one
            ends = self.end(highest=False), self.end(highest=True)
        return Known(self.moments, ends)
