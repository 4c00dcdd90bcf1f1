"""What the rows of a process have in them, which decides how it is solved."""

from __future__ import annotations

from fractions import Fraction

from diceql.kernels.weights import Weights
from diceql.runtime.forms import Call, Combination
from diceql.runtime.machine import Result
from diceql.runtime.options import Options
from diceql.values import lifted
from diceql.values.linear import Linear
from diceql.values.plain import UNTOUCHED, Value
from diceql.values.record import fields_of


class Traits:
    """Of the rows found so far."""

    def __init__(self) -> None:
        self.endings: set[type] = set()  # the types of the final outcomes, and of what is added to them
        self.scales: set[type] = set()
        self.arithmetic = self.logical = self.decides = self.random = self.cut = False
        self.counted = True  # each has a count of equally likely rolls
        self._tuples: dict[tuple[type | None, ...], tuple[Value, ...]] = {}  # one for each list of its places' types

    @property
    def whole(self) -> bool:
        return self.endings <= {int} and self.scales <= {int}

    @property
    def model(self) -> tuple[Value, ...] | None:
        """One of the results, if all are tuples of one length whose names agree."""
        tuples = self._tuples.values()
        if self.endings != {tuple} or len(set(map(len, tuples))) > 1 or len(set(map(fields_of, tuples)) - {()}) > 1:
            return None
        return max(tuples, key=fields_of)

    @property
    def places(self) -> list[set[type]]:
        """The types in each place of the model."""
        return [set(filter(None, kinds)) for kinds in zip(*self._tuples, strict=True)][1:]

    def take_in(self, row: Result | Options) -> None:
        if type(row) is Options:
            self.decides = True
            for roll in row.rolls:
                self.take_in(roll)
            return
        self.random = self.random or type(row) is Weights
        self.cut = self.cut or (type(row) is Weights and not row.exact)
        self.counted = self.counted and not (type(row) is Weights and row.rolls is None)
        for outcome in lifted.outcomes_of(row):
            if type(outcome) is Combination:
                self.counted = self.counted and not outcome.decided
                self.logical, self.arithmetic = self.logical or outcome.logical, self.arithmetic or not outcome.logical
                self.scales.update([type(scale) for _, scale in outcome.terms])
                if outcome.shift is not None and not outcome.logical:
                    self.end_in(outcome.shift)
            elif type(outcome) is not Call:
                self.end_in(outcome)

    def end_in(self, result: object) -> None:
        for outcome in lifted.outcomes_of(result):
            if type(outcome) is Linear:
                self.endings.add(int if outcome.is_whole() else Fraction)
            elif isinstance(outcome, tuple):
                self.endings.add(tuple)
                kinds = [None if each is UNTOUCHED else type(each) for each in outcome]
                self._tuples[type(outcome), *kinds] = outcome
            else:
                self.endings.add(type(outcome))
