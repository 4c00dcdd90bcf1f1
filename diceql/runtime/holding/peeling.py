"""A recursion that takes members off one end of its pools, traced one face at a time.

At each face, the next member of a pool shows that face, shows a later one, or is missing. Where that much settles what
a call does, the calls come in runs of equal ones, and a run is a multiplication. The sweep then remembers only how many
members are gone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, cast

from diceql.core.nodes import Node, Routine
from diceql.pools.circuit import terms
from diceql.pools.circuit.terms import Number, Term
from diceql.pools.counted import Counted, Entry, one_by_one
from diceql.runtime.holding.branches import arguments_of, branches_of, knowing, one_of, own_calls
from diceql.runtime.holding.environment import OpenPool, Traced, TraceEnv, Untraceable
from diceql.runtime.holding.tracer import Tracer

_FEW_LAYOUTS = 20_000  # pools that can lie in no more ways are as quick to take apart member by member
_MOST_POOLS, _MOST_MEMBERS = 3, 200
_ANY = 1 << 60  # the bound of a number that stands for any
_HERE, _LATER, _MISSING = range(3)


class _Move(NamedTuple):
    """What one call does before it makes the next."""

    dropped: list[int]  # the pools that lose a member
    gains: list[int]  # of each tally, and last of the result
    tail: bool


_Exit = tuple[Node, ...]  # the branches, one of which ends the recursion


class _Probe:
    """Traces one call on stand-ins for whatever is not known of its arguments."""

    def __init__(self, tracer: Tracer, routine: Routine, env: TraceEnv, pools: list[int], tallies: list[int]) -> None:
        self.tracer, self.routine, self.pools, self.tallies = tracer, routine, pools, tallies
        self.returned = self.any(-_ANY, _ANY)
        self.env = env.replacing({slot: self.any(-_ANY, _ANY) for slot in tallies})

    def any(self, low: int, high: int) -> Number:
        return low if low == high else Term(self.tracer.algebra.circuit, "any", (), low, high)

    def move(self, pools: Sequence[OpenPool]) -> _Move | _Exit:
        tracer, routine = self.tracer, self.routine
        env = self.env.replacing(dict(zip(self.pools, pools, strict=True)))
        branches = list(branches_of(tracer, routine, 1, routine.body, env))
        if not any(routine in branch.node.calls for branch in branches):
            return tuple([branch.node for branch in branches])
        _, node, inner, call = branches[0]
        if len(branches) > 1 or not call or len(own_calls(node, routine)) > 1:
            raise Untraceable(routine.body)
        given = arguments_of(tracer, call, inner).values
        dropped = [n for n, slot in enumerate(self.pools) if self._loses_one(pools[n], given[slot])]
        if not dropped:
            raise Untraceable(routine.body)
        gains = [self._gain(env.values[slot], given[slot]) for slot in self.tallies]
        with knowing(tracer, {call: self.returned}):
            return _Move(dropped, [*gains, self._gain(self.returned, tracer.total(node, inner))], node is call)

    def _loses_one(self, before: OpenPool, after: Traced) -> bool:
        members = cast("Counted", before.sketch).entries
        left = after.sketch.entries if type(after) is OpenPool and type(after.sketch) is Counted else None
        if left not in (members, members[1:]):
            raise Untraceable(self.routine.body)
        return left != members

    def _gain(self, before: Traced, after: Traced) -> int:
        factors = dict(terms.flat(after)) if type(after) is Term else {}
        gain = factors.pop(None, 0)
        if factors != {before: 1}:
            raise Untraceable(self.routine.body)
        return gain


def _moves(
    probe: _Probe, faces: list[int], sizes: list[int], rising: bool
) -> list[dict[tuple[int, ...], _Move | _Exit]]:
    """For each face, and then for no face: the move for each thing that the pools' next members may be."""
    algebra, low, high = probe.tracer.algebra, min(faces), max(faces)
    undo, failures = algebra.mark(), algebra.failures
    tails = [[(probe.any(low, high), probe.any(0, 1)) for _ in range(size - 1)] for size in sizes]

    empty = OpenPool(one_by_one([], rising), 0)

    def pool(tail: Sequence[Entry], first: Number) -> OpenPool:
        return OpenPool(one_by_one([(first, 1), *tail], rising), 0)

    found = []
    with algebra.where(probe.any(0, 1)):  # no roll may ever lead to these calls
        for place, face in enumerate(faces):
            later = faces[place + 1 :]
            firsts = {_HERE: face, _LATER: probe.any(min(later), max(later))} if later else {_HERE: face}
            options = [
                {kind: pool(tail, first) for kind, first in firsts.items()} | {_MISSING: empty} for tail in tails
            ]
            cases = [case for case in product(*options) if _HERE in case]
            found.append({case: probe.move(list(map(dict.__getitem__, options, case))) for case in cases})
        found.append({(_MISSING,) * len(sizes): probe.move([empty] * len(sizes))})
    if algebra.failures != failures:
        raise Untraceable(probe.routine.body)
    undo()
    return found


def peeled_in_runs(
    tracer: Tracer, routine: Routine, slots: list[int], tallies: list[int], rising: bool, env: TraceEnv
) -> Traced:
    """`slots` hold the pools that change from call to call, and `tallies` the other arguments that do."""
    algebra, body = tracer.algebra, routine.body
    given = [each for slot in slots if type(each := tracer.open_if_pool(env.values[slot])) is OpenPool]
    rows = algebra.side_by_side([pool.sketch for pool in given]) if len(slots) == len(given) <= _MOST_POOLS else None
    if not rows or {type(value) for value, _ in rows} | {type(pool.face) for pool in given} != {int}:
        raise Untraceable(body)
    pools = [cast("Counted", pool.sketch) for pool in given]
    mosts = [pool.most for pool in pools]
    if max(mosts) > _MOST_MEMBERS or math.prod(math.comb(n + len(rows) - 1, n) for n in mosts) <= _FEW_LAYOUTS:
        raise Untraceable(body)
    faces = cast("list[tuple[int, list[Number]]]", rows[::-1] if rising else rows)
    moves = _moves(_Probe(tracer, routine, env, slots, tallies), [face for face, _ in faces], mosts, rising)
    algebra.rising = rising if algebra.rising is None else algebra.rising

    sizes = [algebra.foreseen(algebra.size(pool)) for pool in pools]
    seen: list[Number] = [0] * len(pools)
    gone = seen.copy()
    going: Number = 1
    exits: dict[_Exit, list[Number]] = {}
    runs: list[tuple[Number, _Move]] = []
    left: list[list[Entry]] = [[] for _ in pools]
    for (face, counts), cases in zip([*faces, (0, gone.copy())], moves, strict=True):
        seen = list(map(terms.plus, seen, counts))
        for case, move in cases.items():  # a run only ever leads to a later case
            here, rest = list(map(terms.minus, seen, gone)), list(map(terms.minus, sizes, gone))
            met = terms.least([going, *map(_is_next, case, here, rest)])
            if not isinstance(move, _Move):
                exits.setdefault(move, []).append(met)
                going = terms.least((going, terms.negation(met)))
                continue
            room = terms.least([(here if case[n] == _HERE else rest)[n] for n in move.dropped])
            length = terms.within(terms.times(met, room), 0, max(mosts))
            runs.append((length, move))
            for n in move.dropped:
                gone[n] = terms.within(terms.plus(gone[n], length), 0, mosts[n])
        for n, count in enumerate(counts):
            left[n].append((face, terms.least((count, terms.greatest((terms.minus(seen[n], gone[n]), 0))))))

    *gains, gain = [terms.linear([(length, move.gains[n]) for length, move in runs]) for n in range(len(tallies) + 1)]
    last: dict[int, Traced] = {
        slot: _raised(body, env.values[slot], each) for slot, each in zip(tallies, gains, strict=True)
    }
    for slot, entries, most in zip(slots, left, mosts, strict=True):
        last[slot] = OpenPool(Counted(entries, None, most), 0)
    result = _ending(tracer, routine, env.replacing(last), exits)
    return result if all(move.tail for _, move in runs) else _raised(body, result, gain)


def _is_next(kind: int, here: Number, rest: Number) -> Number:
    """Whether a pool's next member is of this kind, when so many show this face and so many are left."""
    shows, exists = terms.at_least(here, 1), terms.at_least(rest, 1)
    return (
        shows
        if kind == _HERE
        else terms.least((exists, terms.negation(shows)))
        if kind == _LATER
        else terms.negation(exists)
    )


def _raised(body: Node, number: Traced, gain: Number) -> Number:
    """The stand-ins were for whole numbers within bounds."""
    if type(number) in (int, Term):
        whole = terms.plus(cast("Number", number), gain)
        if terms.lowest(whole) > -_ANY and terms.highest(whole) < _ANY:
            return whole
    raise Untraceable(body)


def _ending(tracer: Tracer, routine: Routine, env: TraceEnv, exits: dict[_Exit, list[Number]]) -> Traced:
    """The result of the last call."""
    branches, results = list(branches_of(tracer, routine, 1, routine.body, env)), []
    for nodes, times in exits.items():
        for taken, node, inner, _ in branches:
            if node in nodes and (ends := terms.least((terms.greatest(times), taken if nodes[1:] else 1))) != 0:
                with tracer.algebra.where(ends):
                    results.append((ends, tracer.total(node, inner)))
    return one_of(tracer, routine.body, results or [(1, 0)])
