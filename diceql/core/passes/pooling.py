"""Which results have their dice looked at one by one. Of all others only the sum is ever used."""

from __future__ import annotations

from collections.abc import Iterable

from diceql.core import nodes
from diceql.core.nodes import Name, Node
from diceql.core.signatures import POOLED


def pooled(program: Iterable[Node], listed: Iterable[Node]) -> set[Node | Name]:
    pending: list[Node | Name] = [*listed]
    values: dict[Name, list[Node]] = {}
    ways: list[Node] = []  # any of them may be what is rolled
    for node in program:
        if type(node) is nodes.Constant:
            ways += node.ways
        elif nodes.stows(node):
            pending += [node, *node.parts]
        elif type(node) is nodes.BuiltinCall and node.signature.name in ("die", "rolled"):
            ways += node.parts if node.signature.name == "die" else ()
        elif type(node) is nodes.BuiltinCall:
            pending += [argument for parameter, argument in node.arguments if argument and parameter.kind in POOLED]
            for parameter, arrow in node.arguments:
                if parameter.name == "step" and type(arrow) is nodes.Arrow and arrow.name:
                    values.setdefault(arrow.name, []).append(arrow.body)
        elif type(node) is nodes.ValueTest:
            pending += node.parts
        elif type(node) is nodes.Choose and node.over:
            pending.append(node.over)
            pending += [
                roll.name for _, roll in node.options if node.by_parts and type(roll) is nodes.Arrow and roll.name
            ]
        elif type(node) is nodes.Let:
            for binding in node.bindings:
                if binding.name:
                    values.setdefault(binding.name, []).append(binding.node)
    found: set[Node | Name] = set()
    while pending:
        wanted = pending.pop()
        if wanted in found:
            continue
        found.add(wanted)
        if type(wanted) is Name:
            pending += values.get(wanted, ())
        elif isinstance(wanted, nodes.Slot):
            pending.append(wanted.name)
        elif isinstance(wanted, nodes.Named | nodes.Deferred):
            pending.append(wanted.inner)
        elif type(wanted) is nodes.Invoke:
            pending.append(wanted.routine.body)
        elif type(wanted) is nodes.BuiltinCall and wanted.signature.name == "rolled":
            pending += [*wanted.parts, *ways]
        else:
            pending += nodes.results_of(wanted)
    return found
