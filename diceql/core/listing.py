"""Forms that are short for others on lists, written out as a user might."""

from __future__ import annotations

from diceql.core import advice
from diceql.core.signatures import Kind, Parameter, Signature, inner_name
from diceql.errors import Span
from diceql.syntax import tree

OURS = "our "  # before the name of a built-in, which no function of the user's then hides

_BY, _RISING = Parameter("by", Kind.ARROW, None, by_name=True), Parameter("rising", Kind.FLAG, False, by_name=True)


def _call(span: Span, function: str, *arguments: tree.Node) -> tree.Call:
    return tree.Call(span, tree.Name(span, OURS + function), arguments)


def _let(span: Span, name: tree.Name | tree.Tuple, value: tree.Node, body: tree.Node) -> tree.Let:
    return tree.Let(span, (tree.Binding(name, value),), None, body)


def in_order(call: tree.Call, signature: Signature) -> tree.Node:
    """`sorted` with a key or an order."""
    fuller = signature._replace(
        parameters=(*signature.parameters, _BY, _RISING), written="sorted(p, by=?, rising=false)"
    )
    (_, whole), (_, key), (_, rising) = advice.matched_arguments(call, fuller)
    assert whole
    span, places = call.span, tree.Name(call.span, "the places")
    keys = _call(span, "map", places, key) if key else places
    ordered = _call(span, inner_name("in order"), places, keys, rising or tree.Literal(span, False))
    return _let(span, places, _call(span, inner_name("in a row"), whole), ordered)


def among_some_parts(
    decision: tree.Call, parts: tree.Call, whole: tree.Node, test: tree.Node, option: tree.Arrow
) -> tree.Node:
    """A decision among the parts that have a size, or pass a test. It is one among the tuples of their members."""
    span = parts.span
    part, size = tree.Name(span, "the part"), tree.Name(span, "the size")

    def given_a_pool(arrow: tree.Arrow) -> tree.Arrow:
        pool = _call(span, inner_name("as a pool"), part)
        return tree.Arrow(arrow.span, part, _let(arrow.span, arrow.pattern, pool, arrow.body))

    sized = tree.Arrow(span, part, tree.Chain(span, (_call(span, "count", part), size), ("==",)))
    passing = given_a_pool(test) if isinstance(test, tree.Arrow) else sized
    offered = _call(span, "filter", _call(span, inner_name("all parts"), whole), passing)
    among = decision._replace(arguments=(offered, given_a_pool(option)))
    return _let(decision.span, size, test, among) if passing is sized else among
