"""Which places of a record a node reads, so that records that agree on those share one table of its outcomes."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple, cast

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.program import Function
from diceql.values.record import Record, like


class Read(NamedTuple):
    names: tuple[str, ...]
    of_each: bool  # of each record of a list


def _is_held(node: Node, slot: int) -> bool:
    return type(node) is nodes.Held and node.slot == slot


def _mapping(node: Node) -> nodes.Arrow | None:
    arrow = node.parts[1] if type(node) is nodes.BuiltinCall and node.signature.name == "map" else None
    return arrow if type(arrow) is nodes.Arrow and arrow.pattern is None else None


def read_by(root: Node, slot: int) -> Read | None:
    """None if the value in the slot is used in any other way than by the names of its places."""
    pending, found = [(root, slot, False)], set[tuple[str, bool]]()
    seen = set[tuple[Node, int, bool]]()
    for visit in pending:  # which grows
        node, at, listed = visit
        if visit in seen or not node.uses >> at & 1:
            continue
        seen.add(visit)
        if type(node) is nodes.Field and _is_held(node.inner, at) and isinstance(node.place, str):
            found.add((node.place, listed))
        elif isinstance(node, nodes.Slot):
            return None
        elif type(node) is nodes.Invoke:
            pending.append((node.routine.body, at - node.depth, listed))
        elif type(node) is nodes.Let and not node.given and all(each.pattern is None for each in node.bindings):
            copies = [own for own, each in enumerate(node.bindings, node.depth) if _is_held(each.node, at)]
            others = [each.node for each in node.bindings if not _is_held(each.node, at)]
            pending += [(part, own, listed) for part in (*others, node.body) for own in (at, *copies)]
        elif (arrow := _mapping(node)) and _is_held(node.parts[0], at) and not listed:
            found.add(("", True))  # its length matters, whatever the arrow reads
            pending += [(arrow.body, arrow.depth, True), (arrow, at, False)]
        elif node.parts:
            pending += [(part, at, listed) for part in node.parts]
        else:
            return None
    kinds, names = {listed for _, listed in found}, sorted(name for name, _ in found if name)
    return Read(tuple(names), kinds.pop()) if names and len(kinds) == 1 else None


def _narrowed(read: Read, value: Holdable) -> Holdable:
    if read.of_each:
        one = partial(_narrowed, read._replace(of_each=False))
        return cast(Holdable, like(value, list(map(one, value)))) if isinstance(value, tuple) else value
    if not (isinstance(value, Record) and set(read.names) <= set(value._fields)):
        return value
    return Record(**{name: value._asdict()[name] for name in read.names})


def key(read: Read, node: Node) -> Function:
    return Function("narrowed", partial(_narrowed, read), node.span, read)
