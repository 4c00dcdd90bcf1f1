"""Lowers a `map` or a `fold` of a tuple to a loop, so that its places roll one after another and not in one table.

The tuple turns by one place each time round: the first is taken off, and its image goes on at the end.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from diceql.core import nodes
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.expressions import ONE, ZERO, Expressions
from diceql.runtime.flat.program import Block, Function, Jump, Operand, Variable
from diceql.runtime.flat.writing import Place
from diceql.values.plain import Value, make_tuple
from diceql.values.record import like


def rolling_arrow(lowering: Expressions, node: nodes.BuiltinCall) -> nodes.Arrow | None:
    """Of a call that may go through a tuple and roll for each place."""
    name, arrow = node.signature.name, node.parts[-1] if node.parts else None
    if name not in ("map", "fold over") or type(arrow) is not nodes.Arrow or not lowering.rolls(arrow):
        return None
    return arrow if name == "map" or len(arrow.pattern or ()) == 2 else None


def place_by_place(
    lowering: Expressions,
    node: nodes.BuiltinCall,
    places: Operand,
    place: Place,
    otherwise: Callable[[], Operand],
    then: Callable[[Operand], Operand] = lambda found: found,
) -> Operand:
    """`otherwise` is for a pool, and for anything else that has no places. `then` takes the loop's result."""
    writer, span, arrow = lowering.writer, node.span, cast(nodes.Arrow, node.parts[-1])
    folds, branched = node.signature.name != "map", writer.branched
    count = writer.prim(Function("length", _length, span), places)

    def loop() -> Operand:
        writer.branched = branched  # no roll has a say in how many places there are
        start = lowering.total(lowering.value(node.parts[1], place), span) if folds else ZERO
        head = Block((left := Variable(), turning := Variable(), state := Variable()))
        writer.leave(Jump((count, places, start), (head,)))
        writer.block, writer.branched = head, branched or folds
        first = writer.prim(Function("first", _first, span), turning, pooled=lowering.facts.stores)
        pairs = zip((state, first), arrow.pattern or (), strict=True) if folds else [(first, arrow.pattern)]
        held = [each for whole, pattern in pairs for each in lowering.taken_apart(whole, pattern, arrow.span)]
        image = lowering.image(arrow, place.at_depth(arrow.depth).holding(*held))
        turned = writer.prim(Function("turned", _turned, span), turning, ZERO if folds else image)
        fewer, inner = lowering.operate("-", left, ONE, span), writer.branched
        done, going = cast("list[Block]", writer.branches(lowering.operate(">", fewer, ZERO, span), 2))
        writer.block = going
        writer.leave(Jump((fewer, turned, image if folds else ZERO), (head,)))
        writer.block, writer.branched = done, inner
        return then(image if folds else turned)

    def as_written() -> Operand:
        writer.branched = branched
        return otherwise()

    found = lowering.either(lowering.operate(">", count, ZERO, span), loop, as_written)
    writer.branched = branched
    return found


def _length(value: Holdable) -> int:
    return len(value) if isinstance(value, tuple) else 0


def _first(places: tuple[Value, ...]) -> Value:
    return places[0]


def _turned(places: tuple[Value, ...], last: Value) -> Value:
    return make_tuple(like(places, (*places[1:], last)))
