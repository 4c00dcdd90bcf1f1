"""Tracing calls of the program's own functions.

One that calls itself in several branches is traced as if it did so in one place, with each branch only choosing the
arguments. Otherwise the trace would double at every step, and the sweep would remember every choice to the end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Routine
from diceql.pools.circuit import terms
from diceql.pools.circuit.terms import Number
from diceql.pools.counted import MANY_PEELED, Counted
from diceql.pools.trees import Pool
from diceql.runtime.holding.branches import Branch, arguments_of, branches_of, changing, knowing, one_of, own_calls
from diceql.runtime.holding.environment import OpenPool, Traced, TraceEnv, Untraceable
from diceql.runtime.holding.peeling import peeled_in_runs
from diceql.runtime.holding.tracer import MOST_SOURCES, Tracer
from diceql.runtime.pooling.blame import RECURS, Suspect

_Guarded = tuple[Number, TraceEnv]  # when it is made, and with what


def called(tracer: Tracer, node: nodes.Invoke, env: TraceEnv) -> Traced:
    algebra, arguments = tracer.algebra, env.arguments(node.depth)
    recursive = node.routine in tracer.facts.groups
    crowded = len(algebra.circuit.sources) > MOST_SOURCES
    if crowded and node.routine in tracer.unrolling:
        tracer.overlong.add(node.routine)
    if recursive and (not arguments.pools or crowded or node.routine in tracer.overlong):
        raise Untraceable(node)
    peeled, traced = len(algebra.peeled), _result(tracer, node.routine, arguments)
    if recursive and len(algebra.peeled) >= peeled + MANY_PEELED:
        tracer.listed_for = node
    elif recursive:
        tracer.suspect = Suspect(node.span, RECURS)
    return traced


def _result(tracer: Tracer, routine: Routine, arguments: TraceEnv) -> Traced:
    with knowing(tracer, {}):
        return tracer.once(routine, arguments.values, partial(_body, tracer, routine, arguments))


def _body(tracer: Tracer, routine: Routine, arguments: TraceEnv) -> Traced:
    if routine not in tracer.unrolling:
        for unroll in _ways_to_unroll(tracer, routine, arguments):
            tracer.unrolling[routine] = unroll
            traced = tracer.attempt(partial(unroll, arguments))
            if not isinstance(traced, Untraceable):
                del tracer.unrolling[routine]
                return traced
        tracer.unrolling[routine] = partial(tracer.kept_as, routine.body, routine.body)
    return tracer.unrolling[routine](arguments)


def _ways_to_unroll(tracer: Tracer, routine: Routine, arguments: TraceEnv) -> Iterator[Callable[[TraceEnv], Traced]]:
    """The best first. With its arguments merged, a recursion may no longer be seen to end."""
    facts, body = tracer.facts, routine.body
    if routine not in body.calls or tracer.costly or body in facts.reading.rolling or body in facts.pooled:
        return
    slots = changing(routine)
    pools = [slot for slot in slots if isinstance(arguments.values[slot], Pool | OpenPool)]
    for rising in (False, True) if pools else ():
        if len(pools) == 1:
            yield partial(_face_by_face, tracer, routine, pools[0], rising)
        yield partial(peeled_in_runs, tracer, routine, pools, [slot for slot in slots if slot not in pools], rising)
    if len(own_calls(body, routine)) > 1:
        yield partial(_joined, tracer, routine)


def _face_by_face(tracer: Tracer, routine: Routine, slot: int, rising: bool, env: TraceEnv) -> Traced:
    """For calls that each get the pool without its first value. Where no member has that, they are made at once."""
    pool, body = env.values[slot], routine.body
    if type(pool) is not OpenPool or (groups := tracer.algebra.groups(pool.sketch)) is None:
        raise Untraceable(body)
    if not groups:
        tracer.enter(body, 0)
        return tracer.total(body, env)
    (value, count), *later = groups[::-1] if rising else groups
    most, shown = cast("Counted", pool.sketch).most, terms.at_least(count, 1)
    rest = OpenPool(Counted(later, None, most), pool.face)
    showing = OpenPool(Counted([(value, terms.greatest((count, 1))), *later], None, most + 1), pool.face)

    def checked(arguments: TraceEnv) -> TraceEnv:
        given = arguments.values[slot]
        left = tracer.algebra.groups(given.sketch) if type(given) is OpenPool and given.face == pool.face else None
        if left is None or dict(left) != dict(later):
            raise Untraceable(body)
        return arguments.replacing({slot: rest})

    branches = list(branches_of(tracer, routine, shown, body, env.replacing({slot: showing})))
    if any(len(own_calls(node, routine)) > (call is not None) for _, node, _, call in branches):
        raise Untraceable(body)
    calls = [(taken, checked(arguments)) for taken, arguments in _calls(tracer, branches)]
    return _with_one_call(tracer, routine, branches, calls, (terms.negation(shown), env.replacing({slot: rest})))


def _joined(tracer: Tracer, routine: Routine, env: TraceEnv) -> Traced:
    branches = list(branches_of(tracer, routine, 1, routine.body, env))
    return _with_one_call(tracer, routine, branches, _calls(tracer, branches))


def _calls(tracer: Tracer, branches: list[Branch]) -> list[_Guarded]:
    calls = []
    for taken, _, env, call in branches:
        if call:
            with tracer.algebra.where(taken):
                calls.append((taken, arguments_of(tracer, call, env)))
    return calls


def _with_one_call(
    tracer: Tracer, routine: Routine, branches: list[Branch], calls: list[_Guarded], *tail_calls: _Guarded
) -> Traced:
    algebra, body, calls = tracer.algebra, routine.body, [*calls, *tail_calls]
    returned: Traced = 0
    calling = terms.greatest([0, *(taken for taken, _ in calls)])
    if tail_calls and all(call for *_, call in branches):
        calling = 1
    tracer.enter(body, 4)
    try:
        if calling != 0:
            with algebra.where(calling):
                arguments = TraceEnv()
                for slot in range(len(routine.parameters)):
                    options = [(taken, each.values[slot]) for taken, each in calls]
                    arguments = arguments.holding(one_of(tracer, body, options), True)
                returned = _result(tracer, routine, arguments)
        results: dict[bool, list[tuple[Number, Traced]]] = {True: [], False: []}
        for taken, node, inner, call in branches:
            with algebra.where(taken), knowing(tracer, {call: returned} if call else {}):
                results[call is not None].append((taken, tracer.total(node, inner)))
    finally:
        tracer.depth -= 4
    results[True] += [(taken, returned) for taken, _ in tail_calls]
    going_on = [(calling, one_of(tracer, body, results[True]))] if results[True] else []
    return one_of(tracer, body, [*results[False], *going_on] or [(1, 0)])
