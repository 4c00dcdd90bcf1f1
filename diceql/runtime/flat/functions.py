"""The functions of the flat program, each by what it does to single values. The evaluator's rules say most of that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from diceql.core import nodes
from diceql.core.facts import with_node
from diceql.core.nodes import Node
from diceql.core.reading import depth_at
from diceql.errors import EvaluationError, Span, brief
from diceql.kernels import sums
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Weights, as_counts
from diceql.pools import trees
from diceql.pools.trees import Batch, Members, Pool
from diceql.runtime.environment import Env, Holdable, as_options, unstowed
from diceql.runtime.flat.program import LARGEST, Function, Outcomes, Throw, Unsuited
from diceql.runtime.forms import is_waiting
from diceql.runtime.machine import Result, request
from diceql.runtime.options import held_for, labels_of
from diceql.runtime.pooling import operations
from diceql.runtime.weighing import Weighing
from diceql.values import lifted, operators
from diceql.values.linear import Linear
from diceql.values.plain import FALSE, TRUE, Value

MOST_LAYOUTS = 200_000  # of a pool that is listed
_MOST_DICE = 100  # that are added one at a time, or listed together


def slots_of(uses: int) -> list[int]:
    return [slot for slot in range(uses.bit_length()) if uses >> slot & 1]


def in_slots(read: Sequence[int], values: Sequence[Holdable], depth: int) -> list[Holdable]:
    """Each value in the slot that it is read from, and 0 in the others."""
    slots: list[Holdable] = [0] * depth
    for slot, value in zip(read, values, strict=True):
        slots[slot] = value
    return slots


def holes(parts: Sequence[Node], first: int = 0) -> list[Node]:
    """A held value in place of each part, for a copy of their node that works on given values."""
    return [nodes.Held(part.span, slot, nodes.Name()) for slot, part in enumerate(parts, first)]


def certain(value: Holdable) -> Outcomes:
    return Outcomes([value], [1], 1, counted=True)


def outcomes_of(roll: Weights) -> Outcomes:
    return Outcomes(list(roll.table), list(roll.table.values()), roll.total, roll.lost, roll.rolls == roll.total)


class Functions:
    def __init__(self, machine: Callable[[], Weighing], counts: bool = False, exact: bool = False) -> None:
        self.machine = machine  # a later result of the statement brings its own
        self.counts = counts  # weights are to be counts of equally likely rolls, where there are such
        self.exact = exact or counts or machine().precision == "exact"  # they are not to be rounded

    def result(self, node: Node, slots: Sequence[Holdable], pooled: bool = False, rolled: int = 0) -> Result:
        machine = self.machine()
        machine.facts = with_node(machine.facts, node)
        result = machine.run(request(node, Env(tuple(slots), rolled * self.counts)), node)
        if any(map(is_waiting, lifted.outcomes_of(result))):
            raise Unsuited
        return result if pooled else machine.total(result)

    def value(self, node: Node, slots: Sequence[Holdable], pooled: bool = False) -> Holdable:
        """Of a node that rolls nothing."""
        found = self._listed_outcomes(self.result(node, slots, pooled), node, MOST_LAYOUTS)
        if len(found.values) != 1 or found.lost:
            raise Unsuited  # it reads a pool that is not listed
        return found.values[0]

    def outcomes(
        self, node: Node, slots: Sequence[Holdable], pooled: bool = False, rolled: int = 0, most: int = MOST_LAYOUTS
    ) -> Outcomes | Throw:
        found = self.result(node, slots, pooled, rolled)
        return self._as_throw(found, node, most) or self._listed_outcomes(found, node, most)

    def _as_throw(self, pool: Result, node: Node, most: int) -> Throw | None:
        if type(pool) is not Pool or type(pool.tree) is not Batch or not pool.ints or trees.all_layouts([pool]) > most:
            return None
        die, dice = self._counted(sums.expanded(pool.tree.die, self.machine().budget)), pool.tree.dice
        fits = die.exact and dice < _MOST_DICE and die.total**dice <= LARGEST
        return (
            Throw(die.table, dice, die.rolls == die.total, partial(self._listed_outcomes, pool, node, most))
            if fits
            else None
        )

    def _listed_outcomes(self, found: Result, node: Node, most: int) -> Outcomes:
        machine, pooled = self.machine(), Pool in set(map(type, lifted.outcomes_of(found)))
        listed = machine.run(machine.each(found, partial(self._listed, most)), node) if pooled else found
        result = lifted.forced(listed, machine.budget)
        if type(result) is not Weights:
            return certain(machine.settled(cast(Holdable, result)))
        return outcomes_of(self._counted(result))

    def _counted(self, roll: Weights) -> Weights:
        """With its counts of rolls as its weights, where floats hold those or they are insisted on."""
        return as_counts(roll, self.machine().budget) if roll.rolls and (self.exact or roll.rolls <= LARGEST) else roll

    def _listed(self, most: int, result: Result) -> Result:
        if type(result) is Pool and trees.all_layouts([result]) > most:
            raise Unsuited
        return operations.listing(self.machine(), result) if type(result) is Pool else result

    def of_node(
        self,
        node: Node,
        pooled: bool,
        rolls: bool,
        skipped: int = 0,
        name: str = "",
        rolled: int = 0,
        most: int = MOST_LAYOUTS,
    ) -> Function:
        """The node as it is written. After so many arguments that it doesn't need, it takes the slots that it reads."""
        read, depth = slots_of(node.uses), max(depth_at(node), node.uses.bit_length())

        def scalar(*args: Holdable) -> Holdable | Outcomes | Throw:
            slots = in_slots(read, args[skipped:], depth)
            return self.outcomes(node, slots, pooled, rolled, most) if rolls else self.value(node, slots, pooled)

        return Function(name or f"`{brief(node.span.text)}`", scalar, node.span, costly=True)

    def of_copy(self, name: str, copy: Node, detail: object = None, rolls: bool = False) -> Function:
        """`copy` has `holes` for its parts."""
        run = self.outcomes if rolls else self.value
        return Function(name, lambda *args: run(copy, args, True), copy.span, detail, costly=rolls)

    def operator(self, symbol: str, span: Span) -> Function:
        def scalar(a: Value, b: Value) -> Value:
            budget = self.machine().budget
            if symbol in operators.COMPARISONS:
                return TRUE if operators.holds(symbol, a, b) else FALSE
            if symbol in "+-":
                return operators.add(a, b if symbol == "+" else operators.negate(b), budget)
            return operators.MULTIPLICATIVE[symbol](a, b, budget)

        return Function(symbol, scalar, span, costly=symbol == "^")

    def total(self, span: Span) -> Function:
        return Function("total", lambda value: cast(Holdable, self.machine().total(value)), span)

    def odds(self, dice: Node) -> Weights[int] | None:
        """The table of a roll that reads nothing, if floats hold it exactly."""
        try:
            roll = lifted.forced(self.result(dice, ()), self.machine().budget)
        except EvaluationError:  # it is one only if play comes here
            return None
        if type(roll) is not Weights or not roll.exact or not lifted.all_ints(roll) or (self.counts and not roll.rolls):
            return None
        roll = self._counted(roll)
        return roll if max(roll.total, *map(abs, roll.table)) <= LARGEST else None

    def as_dice(self, function: Function, sign: int) -> tuple[int, list[int]] | None:
        """The least total, and the faces of each die, of a roll with this sign that only adds up plain dice."""
        if not isinstance(node := function.detail, Node) or node.uses or node.calls:
            return None
        try:
            roll = self.result(node, [0] * depth_at(node))
        except EvaluationError:
            return None
        if type(roll) is not Linear or sum(roll.terms.values()) > _MOST_DICE:
            return None
        least, faces = sign * roll.offset, list[int]()
        for (die, scale), count in roll.terms.items():
            if not isinstance(die, Uniform) or abs(scale) != 1:
                return None
            least += count * (die.low if sign * scale > 0 else -die.high)
            faces += [die.sides] * count
        return least, faces

    def offers(self, decision: nodes.Choose) -> Function:
        """The options that a pool holds."""

        def scalar(offered: Holdable) -> Outcomes:
            pool = unstowed(offered) if decision.by_parts else as_options(offered)
            if type(pool) is not Pool or type(pool.tree) is not Members:
                raise Unsuited
            options = list(map(partial(held_for, decision, pool), labels_of(decision, pool, self.machine().budget)))
            return Outcomes(options, [1] * len(options), len(options))

        return Function("parts" if decision.by_parts else "members", scalar, decision.span, costly=True)

    def offers_between(self, decision: nodes.Choose, over: nodes.RangePool) -> Function:
        pool, members = nodes.RangePool(nodes.Interval(over.span, *holes(over.ends.parts))), self.offers(decision)
        return Function("range", lambda *ends: members.scalar(self.value(pool, ends, True)), over.span, costly=True)
