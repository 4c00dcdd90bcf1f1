"""The ways through the body of a function that calls itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

from diceql.core import nodes, reading
from diceql.core.nodes import Let, Node, Routine
from diceql.pools.circuit.terms import Number
from diceql.runtime.holding.environment import OpenPool, OpenThunk, Traced, TraceEnv, Untraceable
from diceql.runtime.holding.tracer import Tracer


class Branch(NamedTuple):
    taken: Number
    node: Node
    env: TraceEnv
    call: Let | None  # of the routine itself, which is sure to be made


@contextmanager
def knowing(tracer: Tracer, returned: dict[Node, Traced]) -> Iterator[None]:
    outer, tracer.returned = tracer.returned, returned
    try:
        yield
    finally:
        tracer.returned = outer


def _is_call(node: Node, routine: Routine) -> bool:
    return type(node) is Let and type(node.body) is nodes.Invoke and node.body.routine is routine


def _sure_call(node: Node, routine: Routine) -> Let | None:
    if _is_call(node, routine) and not cast("Let", node).given:
        return cast("Let", node)
    parts = node.parts[:1] if type(node) is Let else reading.always_once(node)  # later parts of a let see more names
    return next((_sure_call(part, routine) for part in parts if routine in part.calls), None)


def branches_of(tracer: Tracer, routine: Routine, taken: Number, node: Node, env: TraceEnv) -> Iterator[Branch]:
    call, algebra = _sure_call(node, routine), tracer.algebra
    if call or routine not in node.calls:
        yield Branch(taken, node, env, call)
    elif type(node) is nodes.If:
        for test, branch in (*node.branches, (None, node.otherwise)):
            holds, untaken = tracer.split(taken, test, env)
            if holds != 0:
                yield from branches_of(tracer, routine, holds, branch, env)
            if (taken := untaken) == 0:
                return
    elif type(node) is Let and not node.given:
        found: list[Branch] = []
        with algebra.where(taken):
            for binding in node.bindings:
                env = tracer.binding(binding, env)
            found += branches_of(tracer, routine, taken, node.body, env)
        yield from found
    else:
        yield Branch(taken, node, env, None)


def one_of(tracer: Tracer, node: Node, options: Sequence[tuple[Number, Traced]]) -> Traced:
    whole = options[-1][1]
    for taken, each in reversed(options[:-1]):
        if _identity(each) is not _identity(whole):
            if OpenThunk in (type(each), type(whole)):
                raise Untraceable(node)
            whole = tracer.either(node, taken, each, whole)
    return whole


def _identity(traced: Traced) -> object:
    return traced.sketch if type(traced) is OpenPool else traced


def own_calls(node: Node, routine: Routine) -> list[Let]:
    return [cast("Let", part) for part in nodes.within([node]) if _is_call(part, routine)]


def arguments_of(tracer: Tracer, call: Let, env: TraceEnv) -> TraceEnv:
    """The call may be merged with a let around it, whose bindings come first."""
    for binding in call.bindings:
        env = tracer.binding(binding, env)
    return env.arguments(cast("nodes.Invoke", call.body).depth)


def changing(routine: Routine) -> list[int]:
    """The parameters that some call of its own doesn't simply hand on."""
    return sorted(
        {
            slot
            for call in own_calls(routine.body, routine)
            for slot, (_, node, _) in enumerate(call.bindings[-len(routine.parameters) :])
            if type(node) is not nodes.Held or node.slot != slot
        }
    )
