"""What the shape of a graph says, whatever its numbers."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator
from itertools import count
from typing import TypeVar

from diceql.limits import Budget
from diceql.solve.graph import Graph, Kind, Rational

_State = TypeVar("_State", bound=Hashable)
_FINISHED = 1 << 62


def components(
    roots: Iterable[_State], onward: Callable[[_State], Iterable[_State]], settled: Container[_State] = ()
) -> Iterator[list[_State]]:
    """The strongly connected parts that the roots reach, each after all that it leads to. It is Tarjan's method."""
    low: dict[_State, int] = {}
    met, open_states = low.get, list[_State]()
    for root in roots:
        if root in low or root in settled:
            continue
        low[root] = 0
        open_states.append(root)
        path = [(root, 0, iter(onward(root)))]
        while path:
            state, place, targets = path[-1]
            least = low[state]
            for target in targets:
                if (other := met(target)) is not None:
                    if other < least:
                        least = other
                elif target not in settled:
                    low[state], low[target] = least, (fresh := len(open_states))
                    path.append((target, fresh, iter(onward(target))))
                    open_states.append(target)
                    break
            else:
                path.pop()
                if least == place:
                    part = open_states[place:]
                    del open_states[place:]
                    for member in part:
                        low[member] = _FINISHED
                    yield part
                else:
                    low[state] = least
                    if least < low[before := path[-1][0]]:
                        low[before] = least


def ways_out(
    states: Collection[_State], onward: Callable[[_State], Iterable[_State]], needs_all: Callable[[_State], bool]
) -> dict[_State, _State]:
    """For each of the states that can leave them, a target that is nearer the way out. The nearest come first."""
    sources: dict[_State, list[_State]] = {}
    missing: dict[_State, int] = {}
    for state in states:
        targets = list(onward(state))
        missing[state] = len(targets) if needs_all(state) else 1
        for target in targets:
            sources.setdefault(target, []).append(state)
    free = [target for target in sources if target not in missing]
    ways: dict[_State, _State] = {}
    for target in free:
        for source in sources.get(target, ()):
            missing[source] -= 1
            if missing[source] == 0:
                ways[source] = target
                free.append(source)
    return ways


def trapped(graph: Graph, budget: Budget) -> list[int]:
    """The states that can't end, however they are played."""
    budget.tick()
    going = [state for state, row in enumerate(graph.rows) if row]
    ways = ways_out(going, graph.targets, lambda state: graph.kinds[state] is Kind.SUM)
    return [state for state in going if state not in ways]


def least_totals(
    edges: Iterable[tuple[_State, _State | None, Rational]], budget: Budget
) -> dict[_State, Rational] | None:
    """For each state that can end, the least sum of amounts on its way there. It is Dijkstra's method.

    An edge that ends has None as its target. The answer is None if any other edge has an amount below 0.
    """
    sources: dict[_State | None, list[tuple[Rational, _State]]] = {}
    for source, target, amount in edges:
        if amount < 0 and target is not None:
            return None
        sources.setdefault(target, []).append((amount, source))
    found, offered = dict[_State, Rational](), dict[_State, Rational]()
    order = count()
    queue = sorted((amount, next(order), state) for amount, state in sources.get(None, ()))
    while queue:
        budget.tick()
        total, _, state = heapq.heappop(queue)
        if state not in found:
            found[state] = total
            for amount, source in sources.get(state, ()):
                if source not in offered or total + amount < offered[source]:
                    offered[source] = total + amount
                    heapq.heappush(queue, (total + amount, next(order), source))
    return found
