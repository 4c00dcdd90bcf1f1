"""Parameters that only count the turns: each call moves one on by 1, and it is only compared with written numbers."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from diceql.core import nodes
from diceql.core.nodes import Node, Routine


class Clock(NamedTuple):
    slot: int
    step: int
    marks: frozenset[int]  # between these, the turn makes no difference to what a call does

    def turns_alike(self, now: int) -> int:
        """How many there are before the next mark; 0 if there is none."""
        return min((ahead for mark in self.marks if (ahead := (mark - now) * self.step) >= 0), default=0)


def clock(routine: Routine, tails: Container[Node]) -> Clock | None:
    """Of a routine that is a group by itself."""
    body = nodes.within([routine.body])
    if any(type(node) is nodes.Invoke and node.routine is routine and node not in tails for node in body):
        return None
    bindings = [binding for node in body if type(node) is nodes.Let for binding in node.bindings]
    for slot, name in enumerate(routine.parameters):
        mentions = {node for node in body if isinstance(node, nodes.Slot) and node.name is name}
        readers = {node for node in body if not mentions.isdisjoint(node.parts)}
        arguments = {binding.node for binding in bindings if binding.name is name}
        steps = {_step(node) if node in readers else None for node in arguments}
        marks = {_mark(node) for node in readers - arguments}
        if steps in ({1}, {-1}) and None not in marks:
            return Clock(slot, 1 if 1 in steps else -1, frozenset(mark for mark in marks if mark is not None))
    return None


class Repetition(NamedTuple):
    """A routine that counts down to its base case, and then takes one same step for each call on the way back."""

    slot: int
    end: int  # the count at which it gives the base case
    base: Node
    pattern: nodes.Pattern  # takes the result of the call
    step: Node


def repetition(routine: Routine) -> Repetition | None:
    body = routine.body
    if type(body) is not nodes.If or len(body.branches) > 1:
        return None
    ((test, base),), let = body.branches, body.otherwise
    if type(test) is not nodes.Compare or type(count := test.parts[0]) is not nodes.Held or type(let) is not nodes.Let:
        return None
    (pattern, call, _), end = let.bindings[0], _mark(test)
    if end is None or test.symbols[0] not in ("==", "<=", "<") or let.given or type(call) is not nodes.Let:
        return None
    arguments, depth = call.parts[:-1], let.depth + nodes.width(pattern)
    step = nodes.Let(let.span, let.bindings[1:], None, len(let.bindings) - 1, let.body, depth)
    if type(call.body) is not nodes.Invoke or call.body.routine is not routine or len(arguments) != let.depth:
        return None
    for slot, argument in enumerate(arguments):
        held = argument.parts[0] if slot == count.slot and _step(argument) == -1 else argument
        if type(held) is not nodes.Held or held.slot != slot or (slot == count.slot and held is argument):
            return None
    if routine in base.calls | step.calls or step.uses >> count.slot & 1:
        return None
    return Repetition(count.slot, end - (test.symbols[0] == "<"), base, pattern, step)


def _step(node: Node) -> int | None:
    if type(node) is nodes.Sum and len(node.parts) == 2 and node.symbols[0] == "+" and node.parts[1].literal == 1:
        return 1 if node.symbols[1] == "+" else -1
    return None


def _mark(node: Node) -> int | None:
    if type(node) is not nodes.Compare or len(node.parts) > 2:
        return None
    left, right = ((part.inner if type(part) is nodes.Named else part).literal for part in node.parts)
    return right if left is None else left
