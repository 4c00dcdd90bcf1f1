"""Which places of tuples must keep their pools, and where a way to roll that has been stored may be used.

Places are told apart by their names or positions alone. A step that proves needless does nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from diceql.core import nodes
from diceql.core.nodes import Name, Node
from diceql.core.passes import pooling, recursion
from diceql.errors import Span, brief

Key = str | int
ANY_PLACE = "*"
_NO_POOLS = (nodes.Constant, nodes.Operation)
_KEEP_TUPLES = ("put", "join", "take", "skip", "die")  # they store or pass on all that they are given


def _is_call(node: Node, *names: str) -> bool:
    return type(node) is nodes.BuiltinCall and node.signature.name in names


def _places(program: Sequence[Node]) -> Iterator[tuple[set[Key], Node]]:
    """What is put in a place, with the keys that may read it."""
    for node in program:
        if type(node) is nodes.Joint:
            for position, part in enumerate(node.parts, 1):
                yield {position, node.symbols[position - 1] if node.symbols else ANY_PLACE}, part
        elif type(node) is nodes.Put:
            for name, part in zip(node.symbols, node.parts[1:], strict=True):
                yield {name}, part
        elif _is_call(node, "put"):
            yield {ANY_PLACE}, node.parts[2]


def _keys_read(node: Node, patterns: Mapping[Name, set[Key]]) -> set[Key]:
    if type(node) is nodes.Field:
        return {node.place} if isinstance(node.place, str) else {node.place, ANY_PLACE}
    return (
        patterns.get(node.name, set()) if type(node) is nodes.Held else {ANY_PLACE} if _is_call(node, "at") else set()
    )


def stowed(program: Sequence[Node], results: Sequence[Node], patterns: Mapping[Name, set[Key]]) -> set[Span]:
    """Of the parts that are put in a place whose dice are looked at. Nothing looks at those of the `results`."""
    last = list(results)
    for node in last:  # which grows
        last += nodes.results_of(node)
    final = set(last)
    wanted = {
        key for each in pooling.pooled(program, ()) if isinstance(each, Node) for key in _keys_read(each, patterns)
    }
    places = _places([node for node in program if node not in final])
    return {part.span for keys, part in places if keys & wanted and _may_be_a_pool(part)}


def _may_be_a_pool(node: Node) -> bool:
    while isinstance(node, nodes.Named | nodes.Tagged | nodes.Noted):
        node = node.inner
    if type(node) is nodes.BuiltinCall:
        return not (node.signature.plain or node.signature.reads or node.signature.asks)
    return not isinstance(node, _NO_POOLS)


def rolled(program: Sequence[Node], roots: Sequence[Node], patterns: Mapping[Name, set[Key]]) -> set[Span]:
    """Of the nodes that may give a way to roll where a number or a pool is wanted."""
    keys: set[Key] = {name for node in program if type(node) is nodes.Constant for name in node.ways.values() if name}
    ways: set[Node | Name] = {
        node for node in program if _is_call(node, "die") or (type(node) is nodes.Constant and "" in node.ways.values())
    }
    places, size = list(_places(program)), 0
    while size < (size := len(keys) + len(ways)):
        keys.update(key for own, part in places if part in ways for key in own)
        for node in program:
            if type(node) is nodes.Let:
                ways.update(each.name for each in node.bindings if each.name and each.node in ways)
            sources = nodes.reached_from(node) if isinstance(node, nodes.Named | nodes.Invoke) else _passed_on(node)
            held = type(node) is nodes.Held and node.name in ways
            if held or keys & _keys_read(node, patterns) or not ways.isdisjoint(sources):
                ways.add(node)
    used = [*roots, *(part for node in program for part in _used(node))]
    return {node.span for node in used if node in ways}


def _passed_on(node: Node) -> Sequence[Node]:
    return () if type(node) is nodes.Choose else nodes.results_of(node)


def _used(node: Node) -> Sequence[Node]:
    if isinstance(node, nodes.Joint | nodes.Put | nodes.Field) or _is_call(node, "rolled", *_KEEP_TUPLES):
        return ()
    if type(node) is nodes.Let:
        return [node.given] if node.given else ()
    return [part for part in node.parts if part not in _passed_on(node)]


def forgotten_dice(program: Sequence[Node]) -> Iterator[str]:
    """A note for each place that is rolled once, and that a recursion reads again and again but never changes."""
    routines = [node.routine for node in program if type(node) is nodes.Invoke]
    inside = set(nodes.newly_reached((each.body for each in recursion.groups(list(dict.fromkeys(routines)))), set()))
    written = nodes.within(each.body for each in recursion.groups(list(dict.fromkeys(routines))))
    read = {node.place for node in inside if type(node) is nodes.Field}
    changed = {name for node in inside if type(node) is nodes.Put for name in node.symbols}
    changed.update(name for node in written if type(node) is nodes.Joint for name in node.symbols)
    for node in program:
        for name, part in zip(node.symbols, node.parts, strict=False) if type(node) is nodes.Joint else ():
            terms = part.parts if type(part) is nodes.Sum else [part]
            if name in read - changed and node not in inside and any(type(each) is nodes.Dice for each in terms):
                advice = f"to roll it each time write die({brief(part.span.text)})"
                yield f'"{brief(name)}" is rolled once, and then read again and again; {advice}'
