"""The meaning of rolls by plain enumeration, written from the language's description and sharing no code with it.

A pool is a tuple of its members in ascending order.
"""

import itertools
import math
from collections import Counter
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

NEGLIGIBLE = Fraction(1, 10**17)


class Refused(Exception):
    """The program has some chance of an error."""


class TooBig(Exception):
    """Enumeration would take too long, or can't settle the question."""


class Terms(IntEnum):
    """How a result's weights are to be stated."""

    COUNTED = 0
    EITHER = 1  # dice stand where a roll might decide them, but made no visible difference
    LOWEST = 2


class Odds(NamedTuple):
    """Each outcome's chance is at least its weight over `whole`, and exactly that unless a chain was cut."""

    weights: dict
    whole: int = 1
    rolls: int = 1
    terms: Terms = Terms.COUNTED
    has_dice: bool = False

    @property
    def lost(self):
        return self.whole - sum(self.weights.values())

    def chances(self):
        return {outcome: Fraction(weight, self.whole) for outcome, weight in self.weights.items()}

    def at_least(self, terms):
        return self._replace(terms=max(self.terms, Terms(terms)))


class Effort:
    left = math.inf

    @classmethod
    def spend(cls, steps):
        cls.left -= steps
        if cls.left < 0:
            raise TooBig


def sure(value):
    return Odds({value: 1})


def die(faces):
    faces = list(faces)
    if not faces:
        raise Refused
    return Odds(Counter(faces), len(faces), len(faces), has_dice=True)


def changed(odds, change):
    Effort.spend(len(odds.weights))
    weights = Counter()
    for outcome, weight in odds.weights.items():
        weights[change(outcome)] += weight
    return odds._replace(weights=weights)


def then(odds, follow, decides=False):
    """Roll `odds`, then whatever `follow` makes of the outcome."""
    Effort.spend(3 * len(odds.weights))
    parts = [(weight, follow(outcome)) for outcome, weight in odds.weights.items()]
    if not parts:
        return odds
    common = math.lcm(*(part.whole for _, part in parts))
    weights = Counter()
    for weight, part in parts:
        Effort.spend(len(part.weights))
        for outcome, inner in part.weights.items():
            weights[outcome] += weight * inner * (common // part.whole)
    terms = max(odds.terms, *(part.terms for _, part in parts))
    counts = {part.rolls for _, part in parts}
    has_dice = any(part.has_dice for _, part in parts)
    if len(counts) > 1 or (decides and len(parts) > 1 and max(counts) > 1):
        terms = Terms.LOWEST
    elif decides and has_dice:
        terms = max(terms, Terms.EITHER)
    return Odds(weights, odds.whole * common, odds.rolls * max(counts), terms, odds.has_dice or has_dice)


def together(*separate):
    joint = sure(())
    for odds in separate:
        joint = then(joint, lambda earlier, odds=odds: changed(odds, lambda last: (*earlier, last)))
    return joint


def merged(*pools):
    joint = sure(())
    for odds in pools:
        joint = then(joint, lambda earlier, odds=odds: changed(odds, lambda more: tuple(sorted(earlier + more))))
    return joint


def alone(odds):
    return changed(odds, lambda member: (member,))


def several(count, pool):
    """`count` separate rolls of a pool, put together."""
    if count < 0:
        raise Refused
    Effort.spend(math.comb(count + len(pool.weights) - 1, count))
    weights = Counter()
    for picks in itertools.combinations_with_replacement(pool.weights, count):
        orders = math.factorial(count) // math.prod(map(math.factorial, Counter(picks).values()))
        weights[tuple(sorted(itertools.chain(*picks)))] += orders * math.prod(pool.weights[pick] for pick in picks)
    return Odds(
        weights, pool.whole**count, pool.rolls**count, pool.terms if count else min(pool.terms, Terms.EITHER), True
    )


def only(odds, wanted):
    weights = {outcome: weight for outcome, weight in odds.weights.items() if wanted(outcome)}
    if not weights:
        raise TooBig if odds.lost else Refused
    kept = sum(weights.values())
    return odds._replace(weights=weights, whole=kept + odds.lost, rolls=odds.rolls * kept // odds.whole)


def _chained(result, faces, matches):
    return result._replace(terms=max(faces.terms, Terms.LOWEST if any(map(matches, faces.weights)) else Terms.EITHER))


def rerolled(faces, matches, depth):
    if depth is None:
        return _chained(only(faces, lambda face: not matches(face)), faces, matches)
    if depth == 0:
        return faces.at_least(Terms.EITHER)
    again = rerolled(faces, matches, depth - 1)
    return _chained(then(faces, lambda face: again if matches(face) else sure(face)), faces, matches)


def exploded(faces, matches, depth, penalty=0):
    """The pool that one die grows into."""
    matches = matches or max(faces.weights).__eq__
    chance = sum(chance for face, chance in faces.chances().items() if matches(face))
    if depth == 0:
        return alone(faces).at_least(Terms.EITHER)
    chain = alone(changed(faces, lambda face: face - penalty))
    if depth is None:
        if chance == 1:
            raise Refused
        chain = Odds({})
        depth = next(depth for depth in itertools.count(1) if chance**depth < NEGLIGIBLE)
    for less in [penalty] * (depth - 1) + [0]:

        def follow(face, less=less, rest=chain):
            shown = face - less
            return changed(rest, lambda more: tuple(sorted((shown, *more)))) if matches(face) else sure((shown,))

        chain = then(faces, follow)
    return _chained(chain, faces, matches)


def limit_of(step, rounds):
    """The odds of a call that `step` defines by its own odds, rounded down each round so that they stay short."""
    odds, whole = Odds({}), 2**120
    for _ in range(rounds):
        odds = step(odds)
        if any(len(str(outcome)) > 200 for outcome in odds.weights):
            raise TooBig  # outcomes that double in length each round would fill the memory
        weights = {outcome: weight * whole // odds.whole for outcome, weight in odds.weights.items()}
        odds = Odds({outcome: weight for outcome, weight in weights.items() if weight}, whole, 1, Terms.LOWEST, True)
    if odds.lost > whole * NEGLIGIBLE:
        raise TooBig
    return odds


def dealt(count, members):
    if not 0 <= count <= len(members):
        raise Refused
    Effort.spend(math.comb(len(members), count))
    hands = Counter(itertools.combinations(sorted(members), count))
    return Odds(hands, hands.total(), math.perm(len(members), count), has_dice=True)


def highest(pool, count):
    return pool[max(0, len(pool) - count) :]


def longest_run(pool):
    return max((next(n for n in itertools.count() if start + n not in pool) for start in pool), default=0)


def set_sizes(pool):
    return tuple(sorted(Counter(pool).values(), reverse=True))


def quantile(odds, share):
    outcomes = sorted(odds.weights)
    reached = itertools.accumulate(odds.weights[outcome] for outcome in outcomes)
    return next(outcome for outcome, weight in zip(outcomes, reached, strict=True) if weight >= share * odds.whole)


def mean(odds):
    return sum(outcome * chance for outcome, chance in odds.chances().items())


def sequences(total, faces, throws, ordered):
    """How many ways `throws` throws make the total."""
    Effort.spend(len(faces) ** throws)
    picks = (
        itertools.product(faces, repeat=throws) if ordered else itertools.combinations_with_replacement(faces, throws)
    )
    return sum(sum(pick) == total for pick in picks)


def reach(target, odds):
    steps = only(odds, bool).chances()
    landed = [Fraction(1)]
    for total in range(1, target + 1):
        landed.append(sum(chance * landed[total - step] for step, chance in steps.items() if step <= total))
    return landed[target]


def throws(target, odds):
    if set(odds.weights) == {0}:
        raise Refused
    going, finished = {0: Fraction(1)}, {}
    for count in itertools.count():
        finished[count] = sum(chance for total, chance in going.items() if total >= target)
        following = Counter()
        for (total, chance), (step, share) in itertools.product(going.items(), odds.chances().items()):
            Effort.spend(3)
            if total < target:
                following[total + step] += chance * share
        going = following
        if not going or (0 in odds.weights and sum(going.values()) < NEGLIGIBLE):
            break
    whole = odds.whole**count
    weights = {taken: int(chance * whole) for taken, chance in finished.items() if chance}
    return Odds(weights, whole, 1, Terms.LOWEST if len(weights) > 1 else Terms.EITHER, True)
