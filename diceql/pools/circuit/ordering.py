"""Choosing the order in which the faces are dealt: the one that leaves the least to remember at any time."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from itertools import accumulate, islice
from operator import attrgetter, itemgetter
from typing import NamedTuple

from diceql.pools.circuit.graph import Graph, Lump
from diceql.pools.circuit.terms import Source, Term

_FEW_WAYS = 3000  # dice that can lie in no more ways are not worth choosing an order for
_LISTABLE = 400_000
_NARROWEST = 3.6  # the width of the dice that are left and one running figure, which no order can better
_WIDE = 22  # the cost from which a guess is thought of
_CLOSE = 1.25  # a guess seldom reverses a wider gap between two orders
_FEW_GUESSES, _MANY_READERS = 100, 4
_ADDING = ("sum", "pick", "gate")
_GATHERING = ("sum", "pick", "ranked", "max", "min")  # these take in each argument as soon as it is known


class Turn(NamedTuple):
    """Dealing one lump. The dice left in the `joining` sources first become this one's, as d8s below 7 are d6s."""

    lump: Lump
    joining: list[Source]


class Order(NamedTuple):
    turns: list[Turn]
    rising: bool | None  # whether every source goes from its lowest face up; None if it isn't sorted
    guessed: Term | None = None  # needed long before it is known: each value is tried, and the wrong ones dropped later


def best_order(graph: Graph) -> Order:
    lumps = [lump for each in graph.lumps for lump in each]
    falling = sorted(lumps, key=lambda lump: lump.face.place, reverse=True)
    if math.prod(_ways(each[0].source, len(each)) for each in graph.lumps if each) <= _FEW_WAYS:
        return Order(_turns(graph, falling), False)
    orders: dict[tuple[Term, ...], tuple[float, Order]] = {}
    for listed, rising in _candidates(graph, falling):
        key = tuple([lump.face.shown for lump in listed])
        if key not in orders:
            order = Order(_turns(graph, listed), rising)
            orders[key] = (cost := _cost(graph, order)), order
            if cost <= 2 * (_NARROWEST + math.log2(len(order.turns) or 1)) and not graph.horizons:
                return order
    costs = sorted(orders.values(), key=itemgetter(0))
    if costs[0][0] >= _WIDE:
        rivals = [order for cost, order in costs[:2] if cost <= _CLOSE * costs[0][0]]
        guessing = [order._replace(guessed=term) for term in _much_read(graph) for order in rivals]
        costs += [(_cost(graph, order), order) for order in guessing]
    return min(costs, key=itemgetter(0))[1]


def _ways(source: Source, faces: int) -> int:
    return math.comb(min(source.most, 99) + faces - 1, faces - 1)


def roll_order(graph: Graph) -> dict[Term, int]:
    """A number for each roll, from 1: in the order that the program first combines them with anything."""
    wanted: dict[Term, float] = {}
    for term, parts in reversed(graph.inputs.items()):
        own = wanted.setdefault(term, math.inf)
        for part in parts:
            wanted[part] = min(wanted.get(part, math.inf), own if len(parts) == 1 else term.number)
    earlier: dict[Term, int] = {}  # how many rolls lead up to each term, so that chains of them advance side by side
    for term, parts in graph.inputs.items():
        earlier[term] = max([earlier[part] for part in parts], default=0) + (term.op == "roll")
    rolls = sorted([term for term in graph.inputs if term.op == "roll"], key=lambda roll: (wanted[roll], earlier[roll]))
    return {roll: number for number, roll in enumerate(rolls, 1)}


def _much_read(graph: Graph) -> list[Term]:
    rolled: set[Term] = set()
    for term, parts in graph.inputs.items():
        if term.op == "roll" or not rolled.isdisjoint(parts):
            rolled.add(term)
    read = [term for term, parts in graph.inputs.items() if parts and graph.readers[term] >= _MANY_READERS]
    read.sort(key=graph.readers.__getitem__, reverse=True)
    return list(islice((term for term in read if term not in rolled and not graph.guesses(term)[_FEW_GUESSES:]), 2))


def _candidates(graph: Graph, falling: list[Lump]) -> Iterator[tuple[list[Lump], bool | None]]:
    rising = sorted(falling, key=lambda lump: lump.face.place)
    totals = {term for term in graph.results if term.factors and graph.readers[term] == 2}  # that no term reads
    added = {count for count, uses in graph.uses.items() if totals.issuperset(uses)}
    if added and not graph.horizons:  # a total multiplies the rows from its first part on, so this order wins a tie
        yield sorted(falling, key=lambda lump: lump.face.shown in added), False
    yield falling, False
    yield rising, True
    if len(graph.lumps) > 1:
        number = {source: place for place, source in enumerate(graph.circuit.sources)}
        yield sorted(falling, key=lambda lump: number[lump.source]), False
    if sizes := {lump.face.shown: size for lump in falling if type(size := lump.source.size) is Term}:
        yield _delayed(graph, falling, sizes, True), None
    first: dict[Term, tuple[int, ...]] = {}  # the earliest term that needs each one's own value, and the sum it is in
    for term, parts in reversed(graph.inputs.items()):
        needed = (*first.get(term, ())[:1], term.number) if term.factors else (term.number,)
        for part in () if term.factors and len(parts) >= len(falling) / 2 else parts:
            first[part] = min(first.get(part, needed), needed)
    yield sorted(falling, key=lambda lump: first.get(lump.face.shown, ())), None


def _turns(graph: Graph, lumps: list[Lump]) -> list[Turn]:
    last = {lump.source: place for place, lump in enumerate(lumps) if lump.uses != ()}
    places = {lump.face.shown: last.get(lump.source, 0) + 0.5 if lump.uses == () else n for n, lump in enumerate(lumps)}
    lumps = sorted(lumps, key=lambda lump: places[lump.face.shown])
    if cards := {face.shown: face.weight for _, face, _ in lumps if type(face.weight) is Term}:
        lumps = _delayed(graph, lumps, cards, False)  # a hand that is drawn from rolled members
    # What is still to come of each source, after each of its lumps, as a number that equal futures share.
    futures: dict[Hashable, int] = {}
    future: dict[Source, int] = {}
    later = []
    for source, face, uses in reversed(lumps):
        later.append(future.get(source, -1))
        alone = source if source.deck or type(source.size) is not int else None
        future[source] = futures.setdefault((uses, face.weight, later[-1], alone), len(futures))
    waiting: dict[int, list[Source]] = {}
    for source, number in future.items():
        waiting.setdefault(number, []).append(source)
    turns, joined = [], set[Source]()
    for lump in lumps:
        source, following = lump.source, later.pop()
        if source not in joined:
            joining = [other for other in waiting.pop(future[source]) if other is not source]
            joined.update(joining)
            turns.append(Turn(lump, joining))
            future[source] = following
            waiting.setdefault(following, []).append(source)
    return turns


def _delayed(graph: Graph, lumps: list[Lump], awaited: dict[Term, Term], at_once: bool) -> list[Lump]:
    """Each count waits for its `awaited` term. It comes right then if `at_once`, and else keeps a later place."""
    place = {lump.face.shown: (number, 0) for number, lump in enumerate(lumps)}
    for term in sorted({*graph.inputs, *place}, key=attrgetter("number")):
        if term in awaited:
            earliest = (place[awaited[term]][0], term.number)
            place[term] = earliest if at_once else max(place[term], earliest)
        elif term not in place:
            place[term] = max((place[part] for part in graph.inputs[term]), default=(-1, 0))
    return sorted(lumps, key=lambda lump: place[lump.face.shown])


class _Lives(NamedTuple):
    """In turns: when each term is known, when it is last needed, and when one that gathers its arguments begins to."""

    known: dict[Term, int]
    needed: dict[Term, int]
    begun: dict[Term, int]
    growing: set[Term]  # those that take in something at more than two times


def _lives(graph: Graph, order: Order) -> _Lives:
    known = {turn.lump.face.shown: number for number, turn in enumerate(order.turns, 1)}
    lives = _Lives(known, dict.fromkeys(graph.results, len(known) + 1), {}, set())
    (_, needed, begun, growing), guessed = lives, order.guessed
    for term, parts in graph.inputs.items():
        times = [0 if part is guessed else known[part] for part in parts if part in known]
        if not times:
            continue
        first, last = times[0], times[-1]
        if len(times) > 2 or last < first:
            first, last = min(times), max(times)
        known[term] = last
        if term.op in _GATHERING:
            for part in parts if term.factors else ():
                if part in begun and part.op in _ADDING and graph.readers[part] == 1:
                    first = min(first, begun.pop(part))
                    growing.add(term)
            if first < last:
                begun[term] = first
                if len(times) > 2 and len(set(times)) > 2:
                    growing.add(term)
        elif term.op == "gate" and parts[1].op in _ADDING and graph.readers[parts[1]] == 1 and times[0] < last:
            begun[term] = max(times[0], begun.pop(parts[1], last))
            needed[parts[0]] = max(needed.get(parts[0], 0), begun[term])
        else:
            for part in parts:
                if needed.get(part, 0) < last:
                    needed[part] = last
    for number, turn in enumerate(order.turns, 1):
        if type(cards := turn.lump.face.weight) is Term:
            needed[cards] = max(needed.get(cards, 0), number)
    return lives


def _trusts_guess(graph: Graph, guessed: Term, known: dict[Term, int]) -> bool:
    """Whether a wrong guess could reach a function, a divisor or a number of dice before it is dropped."""
    unsure = {guessed}
    for term, parts in graph.inputs.items():
        if known.get(term, 0) < known[guessed] and not unsure.isdisjoint(parts):
            unsure.add(term)
            if term.call or (term.op in ("div", "mod") and type(term.args[1]) is Term):
                return True
    return not unsure.isdisjoint(graph.sizes)


def _cost(graph: Graph, order: Order) -> float:
    """It grows with how much a sweep has to remember at once.

    What is worked out in one turn mostly hangs together, so it counts as little more than one number.
    """
    known, needed, begun, growing = _lives(graph, order)
    change = [0.0] * (len(order.turns) + 2)

    def remember(first: int, last: int, values: int, share: float = 1) -> None:
        if first < last:
            change[first] += (size := share * (1 + min(values.bit_length(), 16) / 4))
            change[last] -= size

    if guessed := order.guessed:
        if guessed not in known or _trusts_guess(graph, guessed, known):
            return math.inf
        remember(0, known[guessed], len(graph.guesses(guessed)) - 1, 2)
    started: dict[Source, int] = {}
    ended: dict[Source, int] = {}
    for number, ((source, _, _), joining) in enumerate(order.turns, 1):
        started.setdefault(source, number)
        ended.update(dict.fromkeys([source, *joining], number))
    unsized = False  # whether a source is dealt in every number. A second is far worse than listing a small pool
    for source, number in started.items():
        horizon = graph.horizons.get(source)
        remember(number, ended[source], horizon.dice if horizon and horizon.rising == order.rising else source.most)
        if type(source.size) is Term:
            sized = known.get(source.size, 0)
            if sized < number:
                remember(sized, number, source.most)
            else:
                remember(min(sized, ended[source]), max(sized, ended[source]), source.most)
                if unsized and _ways(source, len(source.faces)) <= _LISTABLE:
                    remember(number, ended[source], source.most, len(source.faces))
                unsized = True
    held = [(known[term], last, term.high - term.low) for term, last in needed.items() if known.get(term, last) < last]
    for term, first in begun.items():
        if term in growing:
            remember(first, known[term], term.high - term.low, 0.5)
        else:
            held.append((first, known[term], term.high - term.low))
    before = 0
    for first, last, values in sorted(held, reverse=True):
        remember(first, last, values, 0.1 if first == before else 1)
        before = first
    widths = list(accumulate(change))
    widest = max(widths)
    return round(2 * (widest + math.log2(sum(2 ** (width - widest) for width in widths))))
