"""Tells from the envelopes of a node's parts whether it may make an error."""

from __future__ import annotations

from collections.abc import Mapping

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.signatures import Kind
from diceql.runtime.bounding.operators import verdicts
from diceql.values import envelope
from diceql.values.envelope import ANYTHING, ONE, ZERO, Envelope, Places, Shape, number, total

_AMOUNTS = (Kind.NUMBER, Kind.AMOUNT, Kind.FIXED, Kind.SPAN)
_DIVISIONS = frozenset(("/", "//", "%"))
# Even among numbers and pools.
_PICKY = ("clamp", "sqrt", "chance", "draw", "at", "put", "throws", "reach", "ways", "explode", "reroll")


def may_fail(node: Node, parts: Mapping[Node, Shape], rare: bool) -> bool:
    """`rare` says that the values of the parts may be ones that were never tried, so what isn't known counts."""

    def number_of(part: Node | None) -> Envelope:
        return number(parts.get(part, ANYTHING)) if part else ONE

    if isinstance(node, nodes.Sum | nodes.Product | nodes.Power):
        numbers = [each for part in node.parts for each in envelope.numbers_in(total(parts.get(part, ANYTHING)))]
        if any(
            isinstance(each.value, str) or (rare and not (each.whole or envelope.has_an_end(each))) for each in numbers
        ):
            return True
    if type(node) is nodes.Product:
        return any(_may_be_zero(number_of(part)) for part in _divisors(node))
    if type(node) is nodes.Power:
        exponents = list(map(number_of, node.parts[1:]))
        inverts = not all(_is_whole_from(0, each) for each in exponents)
        return not all(each.whole for each in exponents) or (inverts and _may_be_zero(number_of(node.parts[0])))
    if type(node) is nodes.Dice:
        size = number_of(node.die.size) if type(node.die) is nodes.SizedDie else ONE
        amounts = [node.count, *(each.number for each in node.modifiers if each.name[0] in "kd")]
        listed = rare and isinstance(node.die, nodes.RangeDie | nodes.ListedDie) and bool(node.die.uses)
        return listed or not (_is_whole_from(1, size) and all(_is_whole_from(0, number_of(each)) for each in amounts))
    if type(node) is nodes.Field:
        whole = total(parts.get(node.inner, ANYTHING))
        return node.index_in(whole.fields, len(whole.places)) is None if isinstance(whole, Places) else rare
    if type(node) is nodes.BuiltinCall:
        return rare and _builtin_may_fail(node, parts)
    return type(node) is nodes.Refusal or (rare and type(node) is nodes.Choose and node.over is not None)


def _builtin_may_fail(node: nodes.BuiltinCall, parts: Mapping[Node, Shape]) -> bool:
    if node.signature.name == "clamp":
        low, high = (number(parts.get(part, ANYTHING)) for part in node.parts[1:])
        return True in verdicts(">", low, high)
    if node.signature.name in ("at", "put") and isinstance(whole := total(parts.get(node.parts[0], ANYTHING)), Places):
        place = number(parts.get(node.parts[1], ANYTHING))
        return not _is_whole_from(1, place) or place.high is None or place.high > len(whole.places)
    amounts = [part for parameter, part in node.arguments if part and parameter.kind in _AMOUNTS]
    unsettled = any(number(parts.get(part, ANYTHING)).value is None for part in amounts)
    arrows = [part for part in node.parts if type(part) is nodes.Arrow]
    return unsettled or node.signature.name in _PICKY or any(map(is_risky, arrows))


def _divisors(node: nodes.Product) -> list[Node]:
    return [part for symbol, part in zip(node.symbols, node.parts[1:], strict=True) if symbol in _DIVISIONS]


def _may_be_zero(found: Envelope) -> bool:
    return True in verdicts("==", found, ZERO)


def _is_whole_from(least: int, found: Envelope) -> bool:
    return found.whole and found.low is not None and found.low >= least


def is_risky(root: Node) -> bool:
    """Whether anything that it reaches takes some numbers and refuses others."""
    return any(map(_is_picky, nodes.newly_reached([root], set())))


def _is_picky(node: Node) -> bool:
    if type(node) is nodes.Product:
        return any(not part.literal for part in _divisors(node))
    if type(node) is nodes.BuiltinCall:
        return node.signature.name in _PICKY or any(parameter.kind in _AMOUNTS for parameter, _ in node.arguments)
    if type(node) is nodes.Dice:
        return node.count is not None and node.count.literal is None
    return isinstance(node, nodes.Power | nodes.Table | nodes.SizedDie | nodes.Refusal)
