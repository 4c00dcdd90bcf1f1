"""A pool that is only read is rolled, read and let go in one step, which the evaluator can do without listing it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from diceql.core import nodes
from diceql.core.facts import Facts
from diceql.core.nodes import Let, Node, below, width
from diceql.core.reading import always_once, depth_at, has_result, parts_from, uses


class Readings(NamedTuple):
    roll: Node  # gives a tuple of the kept slots and the readings
    kept: list[int]
    readings: list[Node]
    stop: int  # so many of the let's bindings are made by then
    speculates: bool  # some reading rolls dice that the program may never come to


class _Escapes(Exception):
    """The pool itself is needed later."""


def slot_at(let: Let, binding: int) -> int:
    return let.depth + sum(width(each.pattern) for each in let.bindings[:binding])


def rolls_a_pool(binding: nodes.Binding, facts: Facts) -> bool:
    rolls = binding.node in facts.reading.rolling and type(binding.node) is not nodes.Deferred
    return rolls and binding.name in facts.pooled


def is_played_with(let: Let, binding: int, facts: Facts) -> bool:
    """Whether the pool may go on into a decision among its dice, or into a recursion that rolls."""
    later = nodes.within(parts_from(let, binding + 1, False))
    routines = (node.routine for node in later if type(node) is nodes.Invoke)
    return any(
        type(node) is nodes.Choose and node.over and type(node.over) is not nodes.RangePool for node in later
    ) or any(routine.body in facts.reading.rolling and facts.takes_a_pool(routine) for routine in routines)


def readings_from(let: Let, first: int, facts: Facts) -> Readings | None:
    """For a let that goes on with a pool, or under a condition."""
    conditioned = let.conditioned - first if let.given and let.conditioned > first else 0
    stop, pools, kept = first + max(1, conditioned), 0, list[int]()
    while stop < len(let.bindings) and rolls_a_pool(let.bindings[stop], facts):
        stop += 1
    for place in range(first, stop):
        if let.bindings[place].name in facts.pooled:
            pools |= 1 << slot_at(let, place)
        else:
            kept += range(slot_at(let, place), slot_at(let, place + 1))
    depth, filled, rest = slot_at(let, first), slot_at(let, stop), parts_from(let, stop, True)
    try:
        readings = [each for part in rest for each in _readings(part, pools, depth, filled, facts, True)]
    except _Escapes:
        return None
    kept = [slot for slot in kept if uses(rest) >> slot & 1]
    places = [
        *(nodes.Held(let.span, slot, nodes.Name()) for slot in kept),
        *(_padded(reading, filled) for reading in readings),
    ]
    bindings, given = let.bindings[first:stop], let.given if conditioned else None
    body = nodes.Joint(let.span, places or [nodes.Constant(let.span, 0)])
    sure = list(rest)
    for part in sure:
        sure += always_once(part)
    speculates = any(each in facts.reading.rolling and each not in sure for each in readings)
    roll = Let(let.span, bindings, given, conditioned or len(bindings), body, depth)
    return Readings(roll, kept, readings, stop, speculates)


def _padded(node: Node, filled: int) -> Node:
    """The node, fit to run where fewer slots are filled than where it is written."""
    blanks = [nodes.Binding(None, nodes.Constant(node.span, 0), None)] * (depth_at(node) - filled)
    return Let(node.span, blanks, None, len(blanks), node, filled) if blanks else node


def _is_total(node: Node, facts: Facts) -> bool:
    return has_result(node) and node not in facts.pooled and type(node) is not nodes.Invoke


def _readings(node: Node, pools: int, first: int, stop: int, facts: Facts, may_roll: bool) -> Iterator[Node]:
    """The largest parts that read only the slots from `first` up to `stop`, or else the smallest that read a pool."""
    if not node.uses & pools:
        return
    whole = not node.uses & ~below(stop) and node not in facts.reading.recursive and node not in facts.deciding
    whole = whole and _is_total(node, facts) and (may_roll or node not in facts.reading.rolling)
    if whole and not node.uses & below(first):
        yield node
    elif not node.parts or any(part.uses & pools and not _is_total(part, facts) for part in node.parts):
        if not whole:
            raise _Escapes
        yield node
    else:
        for part in node.parts:
            # An option's dice must not be seen before it is chosen.
            yield from _readings(part, pools, first, stop, facts, may_roll and type(node) is not nodes.Choose)
