"""Runs a function's body once for every combination of the rolls that its parameters expand over."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from diceql.anydice.compiling.listing import Body, Pending
from diceql.anydice.values import dice
from diceql.anydice.values.kinds import EMPTY, KINDS, Die, Value
from diceql.anydice.values.workshop import Workshop
from diceql.kernels import bigint
from diceql.kernels.ranks.sorted_rolls import count_rolls, sorted_rolls
from diceql.kernels.weights import TINY, Weights
from diceql.limits import magnitude, table_bytes

_Case = tuple[Value, float]  # a parameter's value, and its weight: an int unless the expansion is in floats

_RUN_SECONDS = 3e-7  # about the least that one run takes
_RUNS_BETWEEN_CHECKS = 32
_FEW = 16  # a list or table of this many needs no accounting
_DICE_AT_ONCE = 64  # different dice that are collected before they are mixed into one
_FLOAT_FACE_BITS = 160
_UNDERFLOW = 1e-290
_FEWER_TOTALS = "use fewer or smaller dice, or raise the limit"
_FEWER_ROLLS = (
    "score each die, as in 30d(d10 >= 8), or take the dice as a number (X:n) where only their total matters; "
    "the diceql dialect answers most questions about a pool without listing its rolls"
)


class Axis(NamedTuple):
    """One expanding parameter: the first `places` of `count` sorted dice, or if `places` is 0, one die as a number."""

    slot: int
    faces: Weights
    count_of_dice: int
    places: int

    @property
    def runs(self) -> float:
        return count_rolls(len(self.faces.table), self.places) if self.places > 1 else len(self.faces.table)

    @property
    def bits(self) -> float:
        return magnitude(self.count_of_dice) * math.log2(self.faces.total)


class Expansion:
    def __init__(self, axes: list[Axis], lowest_first: bool, workshop: Workshop) -> None:
        self._axes = axes
        self._lowest_first = lowest_first
        self._workshop = workshop
        self._ledger = workshop.ledger
        self._numbers: dict[int, float] = {}
        self._dice: dict[Die, float] = {}
        self._ledger.activations[-1].held += (self._dice,)
        runs, bits = 1.0, 0.0
        for axis in axes:
            runs, bits = magnitude(runs * axis.runs), bits + axis.bits
        weighing = runs * len(axes) * bigint.python_product_seconds(bits)
        inexact = any(axis.faces.floats or axis.faces.gaps for axis in axes)
        self._floats = inexact or workshop.prefers_floats(bits, runs, weighing)
        self._bits = 64 if self._floats else bits
        self._runs = runs
        self._require(runs * _RUN_SECONDS + (0 if self._floats else weighing), 0)

    def run(self, body: Body, restored: list[tuple[int, Value]] | None) -> Pending:
        """If a run may change its parameters, `restored` has the slots and values of those that don't expand."""
        (run, suspends), values = body, self._ledger.variables
        fastest, *others = self._axes
        inner = self._listed(fastest) if others else self._cases(fastest)
        others.reverse()
        slot, outer_slots = fastest.slot, [axis.slot for axis in others]
        ledger, numbers, rolled, room = self._ledger, self._numbers, self._dice, _FEW
        places, unchecked = max([axis.places for axis in self._axes]), 0
        for outer in product(*[self._listed(axis) for axis in others]):
            scale: float = 1
            fixed = list(restored or ())
            for outer_slot, (value, weight) in zip(outer_slots, outer, strict=True):
                values[outer_slot] = value
                scale *= weight
                if restored is not None:
                    fixed.append((outer_slot, value))
            for values[slot], weight in inner:
                if fixed:
                    for fixed_slot, value in fixed:
                        values[fixed_slot] = value
                result = run()
                if suspends and not isinstance(result, KINDS):
                    result = yield from result
                if type(result) is tuple:
                    result = ledger.number(sum(result))
                if type(result) is int:
                    if result in numbers:
                        numbers[result] += weight * scale
                    else:
                        numbers[result] = weight * scale
                        if len(numbers) > room:
                            self._reserve(table_bytes(room, self._bits + ledger.widest))
                            room += room // 2
                elif type(result) is Die:
                    rolled[result] = rolled.get(result, 0) + weight * scale
                    if len(rolled) > _DICE_AT_ONCE:
                        self._merge_dice()
                if (unchecked := unchecked - 1) < 0:  # only long sequences and wide numbers are slow without a tick
                    ledger.budget.tick()
                    unchecked = _RUNS_BETWEEN_CHECKS if ledger.longest + ledger.widest + places < 1000 else 0
        return self._result()

    def _require(self, seconds: float, memory: float) -> None:
        budget = self._ledger.budget
        if not budget.affords(seconds=seconds, memory=memory):
            hint = _FEWER_ROLLS if any(axis.places > 1 for axis in self._axes) else _FEWER_TOTALS
            budget.require(
                f"running this function for {_rolls_in_words(self._runs)}", seconds=seconds, memory=memory, hint=hint
            )

    def _reserve(self, size: float) -> None:
        self._require(0, size)
        self._ledger.pin(size, "running this function")

    def _listed(self, axis: Axis) -> list[_Case]:
        if axis.count_of_dice == 1 and len(axis.faces.table) <= _FEW:
            return self._outcomes(axis)
        self._reserve(table_bytes(axis.runs, self._bits + 64 * magnitude(axis.places)))
        return [case for batch in self._ledger.budget.paced(self._cases(axis), 64) for case in batch]

    def _cases(self, axis: Axis) -> Iterable[_Case]:
        """The parameter's values with their weights, in the order that the runs take them."""
        if len(axis.faces.table) > _FEW:
            self._reserve(table_bytes(len(axis.faces.table), 64))
        return self._rolls(axis) if axis.count_of_dice > 1 else self._outcomes(axis)

    def _outcomes(self, axis: Axis) -> list[_Case]:
        faces = axis.faces
        outcomes = sorted((faces.to_floats() if self._floats else faces).table.items())
        return [((outcome,), weight) for outcome, weight in outcomes] if axis.places else outcomes

    def _rolls(self, axis: Axis) -> Iterable[_Case]:
        faces, count, budget = axis.faces, axis.count_of_dice, self._ledger.budget
        if faces.floats or (self._floats and faces.bits > _FLOAT_FACE_BITS):
            faces = faces.to_floats().to_ints(_FLOAT_FACE_BITS)
        bits = magnitude(count) * math.log2(faces.total)
        self._require(axis.runs * (bigint.python_product_seconds(bits) + magnitude(axis.places) * 5e-9), 0)
        self._reserve(table_bytes(64 + 2 * len(faces.table) * magnitude(axis.places), bits))
        self._reserve(table_bytes(1, magnitude(axis.places) * (320 + max(map(int.bit_length, faces.table)))))
        outcomes = sorted(faces.table, reverse=not self._lowest_first)
        rolls = sorted_rolls(outcomes, [faces.table[face] for face in outcomes], count, axis.places, budget)
        if not self._floats:
            return rolls
        whole = bigint.power(faces.total, count, budget)
        return ((roll, weight / whole) for roll, weight in rolls)

    def _branches(self) -> dict[int | Weights, float]:
        """The totals of the dice that runs have given, with the weight of those runs. Empty dice drop out."""
        branches: dict[int | Weights, float] = {}
        for die, weight in self._dice.items():
            if die.faces.table:
                total = die.faces if die.count == 1 else self._workshop.total(die)
                branches[total] = branches.get(total, 0) + weight
        return branches

    def _merge_dice(self) -> None:
        branches = self._branches()
        self._dice.clear()
        if branches:
            weight = sum(branches.values())
            self._dice[self._workshop.fresh_die(dice.mixture, self._chooser(branches, 0))] = weight

    def _result(self) -> Die:
        branches = self._branches()
        lost = sum([magnitude(axis.count_of_dice) * axis.faces.lost_chance for axis in self._axes])
        if self._floats and (branches or self._numbers or lost):
            found = sum(branches.values()) + sum(self._numbers.values())
            if found < _UNDERFLOW:
                raise dice.rests_on_trimmed_outcomes()
        if not branches and not self._numbers:
            return EMPTY
        chooser = self._chooser(dict([*self._numbers.items(), *branches.items()]), lost)
        return self._workshop.fresh_die(dice.mixture if branches else dice.unchanged, chooser)

    def _chooser(self, table: dict[int | Weights, float], lost: float) -> Weights:
        total = sum(table.values())
        if not self._floats:
            true_counts = all(axis.faces.rolls == axis.faces.total for axis in self._axes)
            return Weights(table, total, int(total) if true_counts else None)
        gaps = 0
        for axis in self._axes if lost else ():
            gaps |= axis.faces.gaps
        total = total + lost or TINY
        return Weights({key: chance / total or TINY for key, chance in table.items()}, 1.0, None, lost / total, gaps)


def _rolls_in_words(runs: float) -> str:
    if runs < 1e12:
        return "this roll" if runs == 1 else f"{runs:,.0f} rolls"
    return f"10^{math.log10(runs):.0f} rolls" + " or more" * (runs > 1e59)
