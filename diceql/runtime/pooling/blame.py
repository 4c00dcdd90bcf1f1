"""Saying which part of a program made a pool be listed, where that is what ran into a limit."""

from __future__ import annotations

from typing import NamedTuple

from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.errors import LimitError, Span

_READ_FIRST = "read what it needs into a name first, as in let n = count(p, >=5) in ..."
_FOLD = "or go through the values with fold(p, start, (state, value, n) -> next)"
_LISTED = "this has to list every way that the pool's dice can lie"

MANY_LAYOUTS = 5000  # a limit that is met while this many are gone through is put down to their listing
MANY_STATES = "a fold costs by its different states: keep less in the state, or cap it, as in min(s + n, 10)"
REREADS = f"to set each member against a figure of the whole pool, all must be remembered; use fewer faces, {_FOLD}"
RECURS = f"let each call read one face, as in count(p, v), and pass the pool on unchanged; {_FOLD}"


class Suspect(NamedTuple):
    """A part of a program that may leave a sweep much to remember, though it lists nothing."""

    span: Span
    advice: str


def _advice(node: Node | None) -> str:
    if type(node) is nodes.Arrow:
        return "map the dice before holding them, as in map(9d6, x -> (x, x + d4)), or roll one kind of die for all"
    if isinstance(node, nodes.Choose | nodes.Report):
        return f"decide by what you read from the pool: {_READ_FIRST}"
    if type(node) is nodes.Invoke or (type(node) is nodes.Let and type(node.body) is nodes.Invoke):
        return f"pass the function what it reads, as in f(count(p, 6)), and not the pool; {_FOLD}"
    if type(node) is nodes.BuiltinCall and node.signature.name == "draw":
        return "draw from a deck(...), or with no weight from a pool of a fixed size; filter the hand afterwards"
    if node is None or (type(node) is nodes.BuiltinCall and node.signature.name == "sorted"):
        return f"read only what you need, as in highest(p, 3), nth(p, 2) or count(p, 6); {_FOLD}"
    return f"{_READ_FIRST}; {_FOLD}"


def _listed(error: LimitError, span: Span | None, advice: str) -> LimitError:
    listed = LimitError(f"{_LISTED}: {error.message.removeprefix(f'{_LISTED}: ')}", span, advice)
    listed.out_of_time, listed.needs = error.out_of_time, error.needs
    return listed


def unlistable(error: LimitError) -> LimitError:
    """For a pool that no name holds. The error comes to point at the call that lists it."""
    return _listed(error, None, f"do this to the dice before any keep or filter; {_FOLD}")


def blamed(error: LimitError, node: Node | None, span: Span | None = None) -> LimitError:
    """The error, put down to the node or the place that listed a held pool, if any did and none within it has."""
    span = node.span if node else span
    if span is None or (error.span and error.message.startswith(_LISTED)):
        return error
    return _listed(error, span, _advice(node))


def suspected(error: LimitError, suspect: Suspect | None) -> LimitError:
    """The error, put down to the suspect if it has no place yet."""
    if error.span or not suspect:
        return error
    placed = LimitError(error.message, *suspect)
    placed.out_of_time, placed.needs = error.out_of_time, error.needs
    return placed
