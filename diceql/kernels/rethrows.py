"""Dice that are thrown again: rerolls and explosions. A test splits a die's int weights into `hit` and `miss`."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, TypeVar

from diceql.base import figures
from diceql.base.estimate import Exact, simplest
from diceql.base.figures import Figure, Missing, Moments
from diceql.kernels import bigint, polynomials, sources
from diceql.kernels.weights import CUT, Ends, Table, Weights, reduced, require_table, spread
from diceql.limits import Budget, magnitude

_Face = TypeVar("_Face")

_CAPPED_WORK = 3e8  # steps times bits, past which a chance is estimated and not found exactly
_SERIES_STEPS = 100_000  # past this much work a cut chain is summed in fixed point, which is linear in its length


class Split(NamedTuple):
    hit: Table
    miss: Table
    total: int  # of both, and of whatever the die had lost
    gaps: int


def rerolled(die: Split, depth: int | None, budget: Budget) -> Weights:
    """At most `depth` rerolls; with None, `miss` must not be empty."""
    hits, misses = sum(die.hit.values()), sum(die.miss.values())
    if depth is None or not hits:
        return reduced(Weights(dict(die.miss), die.total - hits, None, die.total - hits - misses, die.gaps), budget)
    require_table(len(die.hit) + len(die.miss), magnitude(depth) * math.log2(die.total), budget)
    total, always = bigint.power(die.total, depth + 1, budget), bigint.power(hits, depth, budget)
    chances = bigint.divide(total - always * hits, die.total - hits, budget)[0] if die.miss else 0
    table = {face: weight * chances for face, weight in die.miss.items()}
    for face, weight in die.hit.items():
        table[face] = table.get(face, 0) + weight * always
    return reduced(Weights(table, total, None, total - sum(table.values()), die.gaps), budget)


def cut_depth(die: Split, cut_bits: int) -> int:
    """How many extra throws leave a chance of at most 2^-cut_bits of going on."""
    hits = sum(die.hit.values())
    bits_a_throw = (
        math.log2(die.total) - math.log2(hits)
        if 2 * hits < die.total
        else -math.log1p((hits - die.total) / die.total) / math.log(2)
    )
    return math.ceil(cut_bits / max(bits_a_throw, 1e-50))


def chain_total(
    first: Split, later: Split, depth: int | None, cut_bits: int, add: Callable[[_Face, _Face], _Face], budget: Budget
) -> Weights:
    """The sum of one die and all those that it explodes into. The two splits differ only in their faces."""
    numbers = {type(face) for split in (first, later) for side in split[:2] for face in side} <= {int, Fraction}
    if depth is not None or not numbers or first.gaps or not later.miss:
        return _followed(first, later, depth, cut_bits, add, budget)
    if not any(later.hit):
        return _followed(*_without_delays(first, later), 1, 0, add, budget)
    source = sources.Derived(
        _chain_ends(first, later),
        lambda _: _chain_moments(first, later),
        lambda cap, within: _chain_capped(*_without_delays(first, later), cap, within),
        lambda base, _: _chain_power_mean(first, later, base),
        lambda total: _chain_has(first, later, total),
    )
    return _followed(first, later, None, cut_bits, add, budget).with_source(source)


def _without_delays(first: Split, later: Split) -> tuple[Split, Split]:
    """The same chain without the later throws that add 0 and go on."""
    if 0 not in later.hit:
        return first, later
    moving = later.total - later.hit[0]

    def scaled(hit: Table, miss: Table, factor: int) -> Split:
        hit, miss = ({face: weight * factor for face, weight in side.items()} for side in (hit, miss))
        return Split(hit, miss, first.total * moving, 0)

    onward = {face: weight for face, weight in later.hit.items() if face}
    return scaled(first.hit, first.miss, moving), scaled(onward, later.miss, first.total)


def _chain_ends(first: Split, later: Split) -> Ends:
    low, high = (pick([*first.miss, pick(first.hit) + pick(later.miss)]) for pick in (min, max))
    return low if min(later.hit) >= 0 else None, high if max(later.hit) <= 0 else None


def _chain_has(first: Split, later: Split, total: int) -> bool:
    """As far as chains that go on by one face show."""
    rests = {total - start - end for start in first.hit for end in later.miss}
    return any(face and rest % face == 0 and rest // face >= 0 for rest in rests for face in later.hit)


def _chain_moments(first: Split, later: Split) -> Moments:
    """A throw adds its face, and if it hits, a whole chain of later throws: two equations for each moment."""

    def summed(power: int, *sides: Table) -> Exact:
        total: Exact = sum(weight * face**power for side in sides for face, weight in side.items())
        return total

    stops = summed(0, later.miss)
    onward = Fraction(summed(1, later.hit, later.miss), stops)
    onward_square = (summed(2, later.hit, later.miss) + 2 * onward * summed(1, later.hit)) / stops
    hits = summed(0, first.hit)
    return figures.from_raw(
        (summed(1, first.hit, first.miss) + hits * onward) / first.total,
        (summed(2, first.hit, first.miss) + 2 * onward * summed(1, first.hit) + hits * onward_square) / first.total,
    )


def _chain_power_mean(first: Split, later: Split, base: Exact) -> Figure:
    hit, miss, later_hit, later_miss = (sources.power_sum(side, base) for side in (*first[:2], *later[:2]))
    if hit is None or miss is None or later_hit is None or later_miss is None:
        return Missing.UNKNOWN
    if later_hit >= later.total:
        return Missing.NONE
    return (miss + hit * Fraction(later_miss, later.total - later_hit)) / first.total


def _chain_capped(first: Split, later: Split, cap: int, budget: Budget) -> Weights | None:
    """After enough hits the total is past the cap whatever follows, so the chain may stop there."""
    if min(later.hit) < 0:
        return None
    safe = cap - min(0, *later.miss)
    depth = max(0, -((min(first.hit) - safe) // min(later.hit)))
    going = magnitude(min(depth * (len(later.hit) - 1), safe - min(first.hit))) + 1
    if magnitude(depth) ** 2 * going * (len(later.hit) + len(later.miss)) * first.total.bit_length() > _CAPPED_WORK:
        return None
    chain = _followed(first, later, depth, 0, lambda a, b: simplest(min(a + b, safe)), budget)
    return reduced(sources.at_most(chain, cap), budget)


def _followed(
    first: Split, later: Split, depth: int | None, cut_bits: int, add: Callable[[_Face, _Face], _Face], budget: Budget
) -> Weights:
    last = cut_depth(later, cut_bits) if depth is None else depth
    faces, bits = len(later.hit) + len(later.miss), magnitude(last + 1) * math.log2(first.total)
    steps = magnitude(last) * faces * (1 + magnitude(last) * (len(later.hit) - 1) / 2)
    if depth is None and steps > _SERIES_STEPS and _is_series(first, later):
        return _series_total(first, later, cut_bits, budget)
    require_table(
        magnitude(last) if len(first.hit | first.miss) > 1 else 1,
        bits,
        budget,
        seconds=magnitude(last) * faces * (1e-7 + bits * 1e-10),
    )
    scale = bigint.power(first.total, last, budget)
    total = scale * first.total
    table, going = {face: weight * scale for face, weight in first.miss.items()}, first.hit
    for _ in range(last):
        scale //= first.total
        following: Table = {}
        for so_far, ways in going.items():
            require_table(len(table) + len(following), bits, budget)
            for into, faces_now, factor in ((table, later.miss, ways * scale), (following, later.hit, ways)):
                for face, weight in faces_now.items():
                    outcome = add(so_far, face)
                    into[outcome] = into.get(outcome, 0) + factor * weight
        going = following
    if depth is not None:
        for outcome, ways in going.items():
            table[outcome] = table.get(outcome, 0) + ways
    return reduced(
        Weights(table, total, None, total - sum(table.values()), first.gaps | (CUT if depth is None else 0)), budget
    )


def _is_series(first: Split, later: Split) -> bool:
    faces = [*first.hit, *first.miss, *later.hit, *later.miss]
    return (
        all(type(face) is int for face in faces) and min(later.hit) >= 0 and max(faces) - min(faces) < 16 * len(faces)
    )


def _series_total(first: Split, later: Split, cut_bits: int, budget: Budget) -> Weights:
    """The chance of each total still going, from those of smaller totals, rounded down so that none is overstated."""
    hits, start = sum(later.hit.values()), min(first.hit)
    moves = {face: weight for face, weight in later.hit.items() if face}
    divisor, unit = later.total - later.hit.get(0, 0), 1 << (cut_bits + 64)
    expected = magnitude(cut_depth(later, cut_bits)) * sum(face * weight for face, weight in moves.items()) / hits
    require_table(expected, cut_bits + 64, budget, seconds=expected * len(moves) * 1e-7)
    going: list[int] = []
    remaining = unit * hits // (later.total - hits)
    while (remaining << cut_bits) * (later.total - hits) > unit * later.total:
        budget.tick()
        place = len(going)
        arriving = sum([weight * going[place - face] for face, weight in moves.items() if face <= place])
        going.append((unit * first.hit.get(start + place, 0) + arriving) // divisor)
        remaining -= going[-1]
    low = min(later.miss)
    stops = polynomials.dense(later.miss, low, 1, max(later.miss) - low + 1)
    table = spread(
        start + low, 1, polynomials.product([going, stops], cut_bits + 64 + later.total.bit_length(), budget), budget
    )
    for face, weight in first.miss.items():
        table[face] = table.get(face, 0) + weight * unit
    total = unit * first.total
    return Weights(table, total, None, total - sum(table.values()), first.gaps | CUT)


def pool_sizes(die: Split, count: int, depth: int | None, penetrating: bool, cut_bits: int, budget: Budget) -> Weights:
    """How many dice of each sort `count` exploding dice leave: (misses, hits), or where the later dice have faces of
    their own, (first misses, first hits, later misses, later hits).

    A weight here, times the weights of the faces that those dice show, is that pool's share of the total.
    """
    hits, misses = sum(die.hit.values()), sum(die.miss.values())
    most = count * (depth + 1) if depth is not None else _most_hits(hits, die.total, count, cut_bits, budget)
    longest = most if depth is not None else count + most
    bits = magnitude(longest) * math.log2(die.total)
    require_table(magnitude(most) * (magnitude(count) if penetrating or depth is not None else 1), bits, budget)
    orders: Table = {}
    if depth is not None:
        short = [1]  # the ways for chains that end by themselves to have each number of hits between them
        for stopped in range(count + 1 if misses else 1):
            for extra, ways in enumerate(short):
                orders[stopped, (count - stopped) * (depth + 1) + extra] = math.comb(count, stopped) * ways
            budget.tick()
            short = polynomials.add_uniform(short, depth + 1)
    else:
        for extra in range(most + 1):
            budget.tick()
            if not penetrating:
                orders[count, extra] = bigint.binomial(count + extra - 1, extra, budget)
                continue
            for going in range(1 if extra else 0, min(count, extra) + 1):
                ways = math.comb(count, going) * (math.comb(extra - 1, going - 1) if going else 1)
                orders[count - going, going, going, extra - going] = ways
    table = {sizes: ways * bigint.power(die.total, longest - sum(sizes), budget) for sizes, ways in orders.items()}
    return Weights(table, bigint.power(die.total, longest, budget), None, 0, die.gaps | (CUT if depth is None else 0))


def _most_hits(hits: int, total: int, count: int, cut_bits: int, budget: Budget) -> int:
    """A number of explosions among `count` dice that is passed with a chance below 2^-cut_bits."""
    chance = min(hits / total, 1 - 1e-15)
    log_hit, dice = math.log2(hits) - math.log2(total), magnitude(count)
    budget.require("following these explosions", seconds=dice * chance / (1 - chance) * 1e-6)
    log_term, extra = dice * math.log2(1 - chance), 0
    while True:
        budget.tick()
        ratio = chance * (dice + extra) / (extra + 1)  # of each later term to the one before, at most
        log_term += log_hit + math.log2((dice + extra) / (extra + 1))
        if ratio < 1 and log_term - math.log2(1 - ratio) < -cut_bits:
            return extra
        extra += 1
