"""The general ways to combine weights: outcome by outcome, pair by pair, as a mixture, and under a condition."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

from diceql.base import figures
from diceql.base.estimate import Exact
from diceql.base.figures import Figure, Moments
from diceql.kernels import bigint, moments, sources
from diceql.kernels.tallies import MANY, add_chance
from diceql.kernels.weights import (
    CUT,
    TINY,
    Table,
    Weight,
    Weights,
    alike,
    entry_bits,
    joined,
    outcome_bits,
    reduced,
    require_table,
)
from diceql.limits import Budget

_A = TypeVar("_A")
_B = TypeVar("_B")
_T = TypeVar("_T")

_HELD_OUTCOMES = 300_000  # a mixture's source holds on to branches of up to this size in all
_FEW_OUTCOMES = 1_000  # so few fit in memory however wide they are
_SHORT_BITS = 4_000  # weights below this multiply fast enough to check the deadline only now and then


def mapped(weights: Weights[_A], function: Callable[[_A], _T], budget: Budget) -> Weights[_T]:
    table: Table = {}
    excesses: Table | None = {} if len(weights.table) > MANY and weights.floats else None
    for batch in (weights.table.items(),) if len(weights.table) < 128 else budget.paced(weights.table.items(), 128):
        for outcome, weight in batch:
            image = function(outcome)
            if excesses is None:
                table[image] = table[image] + weight if image in table else weight
            else:
                add_chance(table, excesses, image, weight)
        if len(batch) == 128:
            require_table(len(table) + len(weights.table), outcome_bits(image), budget)
    return weights.with_table(table)


def paired(a: Weights[_A], b: Weights[_B], function: Callable[[_A, _B], _T], budget: Budget) -> Weights[_T]:
    """`function` of two independent rolls."""
    a, b = alike(a, b, budget)
    pairs, bits = len(a.table) * len(b.table), a.bits + b.bits
    large = pairs > 500 or bits > _SHORT_BITS
    if large:
        budget.require(f"combining {pairs:,} pairs of outcomes", seconds=pairs * (6e-8 + weight_product_seconds(a, b)))
    table: Table = {}
    excesses: Table | None = {} if pairs > MANY and a.floats else None
    get = table.get
    batches = list(budget.paced(b.table.items(), 256 if bits < _SHORT_BITS else 4))
    for left, left_weight in a.table.items():
        for batch in batches:
            for right, right_weight in batch:
                outcome = function(left, right)
                if excesses is None:
                    table[outcome] = get(outcome, 0) + left_weight * right_weight
                else:
                    add_chance(table, excesses, outcome, left_weight * right_weight)
            if large:
                require_table(len(table), bits + outcome_bits(outcome), budget)
    return joined(table, a, b, budget)


def weight_product_seconds(a: Weights, b: Weights) -> float:
    """What Python takes to multiply one weight of each."""
    small, large = sorted((a.bits / 30, b.bits / 30))
    return float(1e-9 * large * min(small, 6 * small**0.585))


def add_shifted(into: Table, table: Table, shift: int, factor: int, budget: Budget) -> None:
    """Add a table of int outcomes to another, each outcome moved by `shift` and each weight times `factor`."""
    get, bits = into.get, factor.bit_length()
    if bits > _SHORT_BITS:
        for outcome, weight in table.items():
            budget.tick()
            into[outcome + shift] = get(outcome + shift, 0) + bigint.multiply(weight, factor, budget)
    elif factor:
        for batch in (table.items(),) if len(table) < 64 else budget.paced(table.items(), 256):
            for outcome, weight in batch:
                outcome += shift
                into[outcome] = get(outcome, 0) + weight * factor


class Mixture:
    """Builds the result of a roll that chooses between other results. Add each of the chooser's outcomes once."""

    __slots__ = (
        "_budget",
        "_chooser",
        "_endless",
        "_excesses",
        "_floats",
        "_gaps",
        "_held",
        "_lost",
        "_parts",
        "_rolls",
        "_size",
    )

    def __init__(self, chooser: Weights, budget: Budget) -> None:
        self._chooser = chooser
        self._budget = budget
        self._floats = chooser.floats
        self._parts: dict[int, Table] = {}  # by the divisor that their weights still await; 1.0 is never a key
        self._lost: Table = {}
        self._excesses: Table = {}  # of the sums in floats
        self._gaps = chooser.gaps
        self._rolls: set[int | None] = set()
        self._size = self._held = 0
        self._endless: dict[Weights, int] = {}  # cut branches wait here, so that the rest can be told from them

    def add_outcome(self, weight: Weight, outcome: object) -> None:
        part = self._parts.setdefault(1, {})
        if self._floats:
            add_chance(part, self._excesses, outcome, weight / self._chooser.total)
        else:
            part[outcome] = part.get(outcome, 0) + weight
        self._rolls.add(1)

    def add(self, weight: Weight, branch: Weights) -> None:
        if branch.gaps & CUT and self._chooser.exact and self._held < _HELD_OUTCOMES and sources.is_known(branch):
            self._held += len(branch.table)
            self._endless[branch] = self._endless.get(branch, 0) + weight
        else:
            self._add(weight, branch)

    def result(self) -> Weights:
        if not self._endless:
            return self._result()
        parts, left = dict(self._endless), self._chooser.total - sum(self._endless.values())
        known = not (self._gaps or self._floats)
        if known and left:
            rest = self._rest()
            parts[rest], known = left, sources.is_known(rest)
        for branch, weight in self._endless.items():
            self._add(weight, branch)
        if not known:
            return self._result()
        return sources.sourced(
            self._result(), sources.depth_of(parts), _mixed_source(parts, self._chooser.total), self._budget
        )

    def _rest(self) -> Weights:
        """The exact branches that have been added, as a roll of their own."""
        common, table = math.lcm(*self._parts), dict[object, int]()
        for divisor, part in self._parts.items():
            self._accumulate(table, part, common // divisor, self._chooser.bits + common.bit_length())
        return Weights(table, sum(table.values()))

    def _add(self, weight: Weight, branch: Weights) -> None:
        budget = self._budget
        if not self._floats and (branch.floats or budget.prefers_floats(self._chooser.bits + branch.bits)):
            self._switch_to_floats()
        if self._floats:
            branch, factor, divisor = branch.to_floats(), weight / self._chooser.total, 1
        else:
            shared = bigint.gcd(weight, branch.total, budget)
            factor, divisor = weight // shared, branch.total // shared
        part = self._parts.setdefault(divisor, {})
        self._size -= len(part)
        self._accumulate(part, branch.table, factor, self._chooser.bits + branch.bits)
        self._size += len(part)
        outcomes = entry_bits(part) if self._size > _FEW_OUTCOMES else 0
        require_table(self._size, self._chooser.bits + branch.bits + outcomes, budget)
        if branch.gaps or branch.lost:
            self._lost[divisor] = self._lost.get(divisor, 0) + factor * branch.lost
            self._gaps |= branch.gaps
        self._rolls.add(branch.rolls)

    def _result(self) -> Weights:
        chooser, budget = self._chooser, self._budget
        common = 1
        for divisor in self._parts:
            common = bigint.multiply(common, divisor // bigint.gcd(common, divisor, budget), budget)
            budget.tick()
            if budget.prefers_floats(chooser.bits + common.bit_length()):
                self._switch_to_floats()
                break
        if self._floats:
            table = {outcome: chance or TINY for outcome, chance in self._parts.get(1, {}).items()}
            return Weights(table, 1.0, None, chooser.lost_chance + self._lost.get(1, 0), self._gaps)
        if len(self._parts) == 1:
            table = self._parts[common]
        else:
            table, bits = {}, chooser.bits + common.bit_length()
            for divisor, part in self._parts.items():
                require_table(len(table) + len(part), bits, budget)
                self._accumulate(table, part, bigint.divide(common, divisor, budget)[0], bits)
        lost = chooser.lost * common + sum(amount * (common // divisor) for divisor, amount in self._lost.items())
        each = self._rolls.pop() if len(self._rolls) == 1 else None
        rolls = None if each is None or chooser.rolls is None else bigint.multiply(each, chooser.rolls, budget)
        mixed = Weights(table, bigint.multiply(chooser.total, common, budget), rolls, lost, self._gaps)
        return mixed if rolls else reduced(mixed, budget)

    def _accumulate(self, into: Table, table: Table, factor: Weight, bits: int) -> None:
        get, budget = into.get, self._budget
        if bits > bigint.LARGE_BITS and not self._floats:
            for outcome, weight in table.items():
                into[outcome] = get(outcome, 0) + bigint.multiply(factor, weight, budget)
            return
        careful = self._floats and len(self._chooser.table) > MANY
        for batch in (table.items(),) if len(table) < 64 else budget.paced(table.items(), 256):
            for outcome, weight in batch:
                if careful:
                    add_chance(into, self._excesses, outcome, factor * weight)
                else:
                    into[outcome] = get(outcome, 0) + factor * weight

    def _switch_to_floats(self) -> None:
        if self._floats:
            return
        total, chances = self._chooser.total, dict[object, float]()
        for divisor, part in self._parts.items():
            self._budget.tick()
            whole = total * divisor
            for outcome, weight in part.items():
                add_chance(chances, self._excesses, outcome, weight / whole)
        self._lost = {1: sum(amount / (total * divisor) for divisor, amount in self._lost.items())}
        self._parts, self._size, self._floats = {1: chances}, len(chances), True


def _mixed_source(parts: dict[Weights, int], total: int) -> sources.Derived:
    shares = [(bigint.ratio(weight, total), part) for part, weight in parts.items()]

    def find_moments(budget: Budget) -> Moments:
        return figures.mixture([(share, moments.true_moments(part, budget)) for share, part in shares])

    def capped(cap: int, budget: Budget) -> Weights | None:
        tables = {part: sources.capped(part, cap, budget) for part in parts}
        return None if None in tables.values() else mixed(Weights(parts, total), tables.__getitem__, budget)

    def power_mean(base: Exact, budget: Budget) -> Figure:
        return figures.weighted([(share, sources.power_mean(part, base, budget)) for share, part in shares])

    return sources.Derived(sources.outer_ends([part.ends() for part in parts]), find_moments, capped, power_mean)


def mixed(chooser: Weights[_A], branch: Callable[[_A], object], budget: Budget) -> Weights:
    """The mixture in which each outcome of `chooser` leads to `branch(outcome)`: an outcome, or more weights."""
    mixture = Mixture(chooser, budget)
    for outcome, weight in chooser.table.items():
        budget.tick()
        result = branch(outcome)
        if type(result) is Weights:
            mixture.add(weight, result)
        else:
            mixture.add_outcome(weight, result)
    return mixture.result()


def conditioned(weights: Weights[_T], keep: Callable[[_T], bool], budget: Budget) -> Weights[_T]:
    """Only the outcomes that `keep` accepts. Lost weight might have been accepted, so it all stays."""
    table = {outcome: weight for outcome, weight in weights.table.items() if keep(outcome)}
    total = (math.fsum(table.values()) if weights.floats else sum(table.values())) + weights.lost
    if not table:
        return Weights({}, weights.total, None, weights.total if weights.gaps else 0, weights.gaps)
    if weights.floats:
        table = {outcome: chance / total for outcome, chance in table.items()}
        return Weights(table, 1.0, None, weights.lost / total, weights.gaps)
    rolls = None
    if weights.rolls is not None and not weights.gaps:
        rolls = bigint.divide(bigint.multiply(weights.rolls, total, budget), weights.total, budget)[0]
    return Weights(table, total, rolls, weights.lost, weights.gaps)
