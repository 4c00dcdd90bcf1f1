"""Games of keeping and rerolling dice whose chance of a win is the same however the faces are renamed.

Of the pools that differ only by such a renaming, one then stands for all: seven dice lie in 792 ways, but in 14 shapes.
Only a game of truths is treated so, since a tie between options could otherwise go another way and show in its table.
"""

from __future__ import annotations

from collections.abc import Set

from diceql.core import nodes
from diceql.core.nodes import Name, Node
from diceql.core.passes.recursion import Group, results
from diceql.kernels.sums import Uniform
from diceql.values.plain import FALSE, TRUE

_BLIND_READINGS = {"largest_set", "sets", "distinct", "set_sizes", "count"}


def renamable(group: Group, pooled: Set[Node | Name]) -> dict[Node, Uniform]:
    """The arguments, and the decisions over parts, in which these faces may be renamed."""
    body = nodes.within([routine.body for routine in group])
    decisions = [node for node in body if type(node) is nodes.Choose and node.by_parts]
    parameters = [[name for name in routine.parameters if name in pooled] for routine in group]
    truths = {TRUE, FALSE}.issuperset(each for routine in group for each in results(routine.body) or [0])
    if not decisions or max(map(len, parameters)) > 1 or not truths:
        return {}
    passed = {name for names in parameters for name in names}
    kept = {roll.name for node in decisions for _, roll in node.options if type(roll) is nodes.Arrow}
    arguments = [each.node for node in body if type(node) is nodes.Let for each in node.bindings if each.name in passed]
    readings = [node for node in body if type(node) is nodes.BuiltinCall and _is_blind(node)]
    blind: set[Node] = set()
    faces: set[Uniform | None] = set()
    for pool in (*arguments, *(node.over for node in decisions if node.over), *(node.parts[0] for node in readings)):
        for part in _put_together(pool):
            blind.add(part)
            if type(part) is nodes.Dice and type(part.die) is nodes.NumberedDie and not part.modifiers:
                faces.add(part.die.faces)
            elif type(part) is not nodes.Held or part.name not in passed | kept:
                return {}
    held = [node for node in body if type(node) is nodes.Held and node.name in passed | kept]
    if len(faces) != 1 or not blind.issuperset(held) or (only := faces.pop()) is None:
        return {}
    alone = [node for node in decisions if _sees_only_its_part(node, set(held))]
    return dict.fromkeys([*arguments, *alone], only)


def _is_blind(call: nodes.BuiltinCall) -> bool:
    return call.signature.name in _BLIND_READINGS and (call.signature.name != "count" or len(call.parts) == 1)


def _put_together(pool: Node) -> list[Node]:
    joined = type(pool) is nodes.BuiltinCall and pool.signature.name == "pool"
    return list(pool.parts) if joined else [pool]


def _sees_only_its_part(decision: nodes.Choose, held: set[nodes.Held]) -> bool:
    arrow = decision.options[0].roll
    seen = {node.name for node in held.intersection(nodes.within([arrow]))}
    return type(arrow) is nodes.Arrow and seen <= {arrow.name}
