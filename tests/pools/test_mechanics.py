"""Mechanics of published games against every roll counted in plain Python, and against their own rolled frequencies."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import pytest

import diceql

D4, D6 = range(1, 5), range(1, 7)
THROUGH = """def through(a, b) = if count(a) == 0 then 0
    else if highest(a) > highest(b) then 1 + through(drop_highest(a), b)
    else through(drop_highest(a), drop_highest(b))"""


def odds(rule, *dice):
    """The rule may give a Counter of chances, where it rolls again."""
    chances, rolls = Counter(), list(itertools.product(*dice))
    for roll in rolls:
        result = rule(*roll)
        for outcome, chance in result.items() if isinstance(result, Counter) else [(result, 1)]:
            chances[outcome] += Fraction(chance) / len(rolls)
    return chances


def largest(roll):
    return max(Counter(roll).values())


def outgunned(*roll):
    kept = [face for face in roll if roll.count(face) > 1]
    return odds(lambda *new: largest([*kept, *new]), *[D4] * (len(roll) - len(kept)))


def soulbound(*roll):
    hits, focus = 0, 3
    for face in sorted(roll, reverse=True):
        if (price := max(0, 5 - face)) <= focus:
            hits, focus = hits + 1, focus - price
    return hits


def cthulhutech(*roll):
    runs = [range(low, high) for low in D6 for high in range(low + 3, 8)]
    return max([face * roll.count(face) for face in roll] + [sum(run) for run in runs if set(run) <= set(roll)])


def cancelled(*roll):
    ours, theirs = sorted(roll[:3], reverse=True), sorted(roll[3:])
    for face in list(ours):
        if able := [other for other in theirs if other >= face]:
            ours.remove(face)
            theirs.remove(able[0])
    return len(ours)


def attrition(a, b):
    if not a or not b:
        return Counter({(a, b): 1})

    def losses(*roll):
        pairs = list(zip(sorted(roll[:a], reverse=True), sorted(roll[a:], reverse=True), strict=False))
        return sum(x < y for x, y in pairs), sum(x > y for x, y in pairs)

    steps, ends = odds(losses, *[range(3)] * (a + b)), Counter()
    going = 1 - steps.pop((0, 0))
    for (ours, theirs), chance in steps.items():
        for end, later in attrition(a - ours, b - theirs).items():
            ends[end] += chance / going * later
    return ends


def hands(rule, cards, count):
    found = Counter(itertools.starmap(rule, itertools.permutations(cards, count)))
    return {outcome: Fraction(ways, found.total()) for outcome, ways in found.items()}


def weighted(rule, cards, count, weight):
    chances = Counter()
    for hand in itertools.permutations(cards, count):
        left = itertools.accumulate(
            map(weight, hand), lambda rest, drawn: rest - drawn, initial=sum(map(weight, cards))
        )
        chances[rule(hand)] += math.prod(Fraction(weight(card)) / rest for card, rest in zip(hand, left, strict=False))
    return chances


def exchanged(*cards):
    kept = [card for card in cards[:3] if cards[:3].count(card) > 1]
    return sum([*kept, *cards[3:]][:3])


def drawn_among_fractions(*roll):
    return odds(lambda card: card + roll.count(1), {*roll, Fraction(sum(roll), 7)})


def lucky_sets(*roll):
    return odds(lambda *luck: sum(luck), *[(0, face) for face, n in Counter(roll).items() if n > 1])


MECHANICS = {
    "let left = without(3d4, 3d4) in highest(left) + max(count(left, 4) - 1, 0)": lambda: odds(
        lambda *roll: max(left := Counter(roll[:3]) - Counter(roll[3:]), default=0) + max(left[4] - 1, 0), *[D4] * 6
    ),
    "let h = 2d6, all = pool(3d6, h), tens = count(all, 6) in (count(all, >=4) + tens // 2 * 2, count(h, 1) > 0)": (
        lambda: odds(lambda *roll: (sum(x >= 4 for x in roll) + roll.count(6) // 2 * 2, 1 in roll[:2]), *[D6] * 5)
    ),
    "let p = 5d4 in largest_set(map(p, x -> if count(p, x) > 1 then x else d4))": lambda: odds(outgunned, *[D4] * 5),
    "def again(p) = map(p, x -> if count(p, x) > 1 then x else d4); largest_set(again(4d4))": lambda: odds(
        outgunned, *[D4] * 4
    ),
    "def spend(p, price, left) = if price > left or price > 4 then 0 else "
    "let k = min(count(p, 5 - price), left // price) in k + spend(p, price + 1, left - k * price); "
    "let p = 5d6 in count(p, >=5) + spend(p, 1, 3)": lambda: odds(soulbound, *[D6] * 5),
    "def run(p, x) = if count(p, x) == 0 then 0 else x + run(p, x - 1); let p = 5d6 in highest(map(p, x -> "
    "max(x * count(p, x), if count(p, x - 1) > 0 and count(p, x - 2) > 0 then run(p, x) else 0)))": lambda: odds(
        cthulhutech, *[D6] * 5
    ),
    "let p = 5d6 in highest(map(unique(p), h -> (count(p, h), h)))": lambda: odds(
        lambda *roll: max((roll.count(face), face) for face in roll), *[D6] * 5
    ),
    "let a = 3d6, b = 2d6 in count(a, >highest(b)) - count(b, >highest(a))": lambda: odds(
        lambda *r: sum(x > max(r[3:]) for x in r[:3]) - sum(x > max(r[:3]) for x in r[3:]), *[D6] * 5
    ),
    "def fight(a, b) = if a == 0 or b == 0 then (a, b) else let p = a d3, q = b d3 in "
    "fight(a - wins(q, p), b - wins(p, q)); fight(3, 3)": lambda: attrition(3, 3),
    "at(fold(3d4, 3d4, (0, 0), ((won, spare), v, a, b) -> "
    "let n = a - b - spare in (won + max(n, 0), max(-n, 0))), 1)": (lambda: odds(cancelled, *[D4] * 6)),
    f"{THROUGH}; through(3d4, 3d4)": lambda: odds(cancelled, *[D4] * 6),
    "def f(v, t, p) = if v == 0 then t else if count(p, v) > 1 then (let w = v - 1, n = t + 5, q = p in "
    "f(w, n + v, q)) else f(v - 1, t, p); f(6, 0, 5d6)": lambda: odds(
        lambda *roll: sum(x + 5 for x in D6 if roll.count(x) > 1), *[D6] * 5
    ),
    "def go(a, b, v, spare) = if v == 0 then 0 else let net = count(a, v) - count(b, v) - spare in "
    "if net > 0 then net + go(a, b, v - 1, 0) else go(a, b, v - 1, -net); go(3d4, 3d4, 4, 0)": lambda: odds(
        cancelled, *[D4] * 6
    ),
    "let a = 3d4, b = 3d4 in (sorted(a) >= sorted(b), highest(a) - lowest(a), count(b, 1))": lambda: odds(
        lambda *r: (sorted(r[:3])[::-1] >= sorted(r[3:])[::-1], max(r[:3]) - min(r[:3]), r[3:].count(1)), *[D4] * 6
    ),
    "let p = 5d6 in sum(map(1..highest(p), face -> if count(p, face) == 0 then 1 else 0))": lambda: odds(
        lambda *roll: max(roll) - len(set(roll)), *[D6] * 5
    ),
    "let c = deck(1..3: 2, 4), a = draw(3, c), k = filter(a, x -> count(a, x) > 1) in "
    "sum(k) + draw(3 - count(k), without(c, a))": lambda: hands(exchanged, [1, 1, 2, 2, 3, 3, 4], 6),
    "fold(4d4, 0, (s, value, n) -> s * 10 + value, rising=true)": lambda: odds(
        lambda *roll: int("".join(map(str, sorted(set(roll))))), *[D4] * 4
    ),
    "fold(5d4, 0, (s, value, n) -> if n > 1 then s + d{0, value} else s)": lambda: odds(lucky_sets, *[D4] * 5),
    "fold(lowest(3d4, 2), 0, (s, value, n) -> s + (if value > 2 then n else n / 3))": lambda: odds(
        lambda *roll: sum(1 if x > 2 else Fraction(1, 3) for x in sorted(roll)[:2]), *[D4] * 3
    ),
    'fold(3d{"a", "b"}, "none", (s, value, n) -> if n > 1 then value else s)': lambda: odds(
        lambda *roll: Counter(roll).most_common(1)[0][0], *["ab"] * 3
    ),
    "let cards = deck(1..4: 2), a = draw(3, cards), b = draw(2, without(cards, a)) in (largest_set(a), sum(b))": (
        lambda: hands(lambda *hand: (largest(hand[:3]), sum(hand[3:])), [*D4, *D4], 5)
    ),
    "let dealt = draw(5, d{1..4: 2}), a = draw(2, dealt) in largest_set(without(dealt, a)) - highest(a)": lambda: hands(
        lambda *hand: largest(hand[2:]) - max(hand[:2]), [*D4, *D4], 5
    ),
    "let c = deck(1..3: 2, 9), a = draw(2, c), b = draw(2, without(c, a)), e = draw(2, without(c, pool(a, b))) in "
    "(sum(a) > sum(b), count(e, 9))": lambda: hands(
        lambda *hand: (sum(hand[:2]) > sum(hand[2:4]), hand[4:].count(9)), [1, 1, 2, 2, 3, 3, 9], 6
    ),
    "let p = 5d4 in draw(1, unique(pool(p, sum(p) / 7))) + count(p, 1)": lambda: odds(drawn_among_fractions, *[D4] * 5),
    "draw(3, deck(1..3: 2, 7), weight=c -> if c > 2 then 1/2 else c)": lambda: weighted(
        sum, [1, 1, 2, 2, 3, 3, 7], 3, lambda card: Fraction(1, 2) if card > 2 else card
    ),
    "let hand = draw(3, d{1..5}, weight=c -> 1 + c % 2) in (highest(hand), count(hand, 2))": lambda: weighted(
        lambda hand: (max(hand), hand.count(2)), range(1, 6), 3, lambda card: 1 + card % 2
    ),
}


@pytest.mark.parametrize("text", MECHANICS)
def test_exact_odds(text):
    found = diceql.evaluate(text)
    assert {outcome: found.probability(outcome) for outcome in found.outcomes()} == dict(MECHANICS[text]())


@pytest.mark.parametrize("text", MECHANICS)
def test_rolled_frequencies(text):
    odds, program, rolls = diceql.evaluate(text), diceql.parse(text), 400
    seen = Counter(diceql.roll(program, seed=seed).value for seed in range(rolls))
    assert set(seen) <= set(odds.outcomes())
    for outcome in odds.outcomes():
        chance = float(odds.probability(outcome))
        assert abs(seen[outcome] - rolls * chance) <= 4.5 * math.sqrt(rolls * chance * (1 - chance)) + 2


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("pool((d2-1)d{0.5,1}, 2d6kh1)", "(d2-1)d{0.5,1} + 2d6kh1"),
        ("pool(0d{0.5,1}, 2d6kh1)", "2d6kh1"),
        ("let p = 0d{0.5,1}, q = 2d6kh1 in sum(pool(p, q)) + count(p)", "2d6kh1"),
        ("fold(0d6, 7, (s, value, n) -> s + 1)", "7"),
        (
            "def f(n) = if n < 1 then 0 else 2 + f(n - 1)\n"
            "let p = 30d6 in if count(p, 2) > 3 then 0 else f(count(p, 1))",
            "let p = 30d6 in if count(p, 2) > 3 then 0 else 2 * count(p, 1)",
        ),
        (
            "let p = 12d6 in fold(filter(p, x -> d2 > 1 + x), count(p, 1), (s, value, n) -> nth(p, count(p, 6)))",
            "count(12d6, 1)",
        ),
        ("let p = 60d6 in count(p, 6) + count(p, <6) + d4", "60 + d4"),
        ("let p = 200d6 in mean(count(p, 6) + d2) - count(p, 6)", "3/2"),
        ("let p = 200d6 in choose_max(count(p, 6), 150d2)", "150d2"),
    ],
)
def test_same_roll(text, same):
    found, expected = diceql.evaluate(text), diceql.evaluate(same)
    assert list(found.chances()) == list(expected.chances())


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("fold(3d6, 0, (s, value) -> s)", "(s, value) -> s", "(state, value, n)"),
        ("fold(3d6, 2d6, 0, (s, value, n) -> s)", "(s, value, n) -> s", "(state, value, n, m)"),
        ("fold(3d6, 0, s -> s)", "s -> s", "(state, value, n)"),
        ("fold(3d6, (s, value, n) -> s)", "fold(3d6, (s, value, n) -> s)", 'needs its "start"'),
        ("fold(3d6, 0, ((a, b), value, n) -> a)", "((a, b), value, n) -> a", "2 places"),
        ("fold(1..3, 0, ((a, b), value, n) -> a)", "((a, b), value, n) -> a", "2 places"),
        ("let p = map(30d10, x -> (rank: x)) in count(p, c -> c.rnak > 3) + count(p)", "c.rnak", 'mean "rank"'),
        ("fold(3d6 + 1, 0, (s, value, n) -> s)", "3d6 + 1", "needs a pool"),
        ("fold(30d6, 0, (s, value, n) -> s + 1 / (n - 2))", "1 / (n - 2)", "divide by zero"),
        ("draw(2, pool(1..3), weight=c -> c - 1)", "c - 1", "above 0"),
        ("draw(2, pool(1..3), weight=c -> d6)", "d6", "can't roll"),
        ('draw(2, pool(1..3), weight=c -> "x")', '"x"', "weight"),
        ("sum(map(1.., n -> n))", "1..", "both ends"),
        ("draw(9, deck(1..4: 2))", "draw(9, deck(1..4: 2))", "only 8"),
        ("let p = 40d6 in count(p, 1) + 6 // count(p, 6)", "6 // count(p, 6)", "divide by zero"),
    ],
)
def test_errors_point_at_their_cause(text, place, words):
    with pytest.raises(diceql.EvaluationError) as raised:
        diceql.evaluate(text)
    assert raised.value.span.text == place
    assert words in f"{raised.value.message} {raised.value.hint}"


def test_an_error_that_no_roll_meets_is_none():
    found = diceql.evaluate("let p = 40d6, n = count(p, 6) in if n > count(p, >=5) then 1 / 0 else 12 // max(n, 1) > 0")
    assert found.probability(True) == diceql.evaluate("count(40d6, 6) <= 12").probability(True)


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("let p = 60d20 in largest_set(map(p, x -> x + d4)) + count(p, 1)", "x -> x + d4", "before holding"),
        ("let p = 60d20 in (count(p, 1), sorted(p))", "sorted(p)", "highest(p, 3)"),
        ("let p = 60d20 in choose_max(parts(p), keep -> keep)", "choose_max(parts(p), keep -> keep)", "let n = count"),
        (f"{THROUGH.replace('1 +', '1 + 2 *')}; through(14d12, 12d12)", "through(14d12, 12d12)", "fold"),
        ("count(map(60d20kh50, x -> x + d4), 3)", "map(60d20kh50, x -> x + d4)", "fold"),
    ],
)
def test_a_listing_that_hits_a_limit_says_what_forced_it(text, place, advice):
    with pytest.raises(diceql.LimitError) as raised:
        diceql.evaluate(text, limits=diceql.Limits(seconds=20, memory_mb=30))
    assert "list every way" in raised.value.message
    assert raised.value.span.text == place
    assert advice in raised.value.hint


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("let p = 40d20 in count(p, x -> x * 40 > sum(p))", "x -> x * 40 > sum(p)", "whole pool"),
        ("fold(40d20, 0, (s, value, n) -> s * 41 + n)", "(s, value, n) -> s * 41 + n", "cap it"),
    ],
)
def test_a_sweep_that_hits_a_limit_says_what_it_had_to_remember(text, place, advice):
    with pytest.raises(diceql.LimitError) as raised:
        diceql.evaluate(text, limits=diceql.Limits(seconds=20, memory_mb=30))
    assert raised.value.span.text == place
    assert advice in raised.value.hint


def test_tuples_are_compared_as_they_are_one_by_one():
    found = diceql.evaluate("sorted((d2)d3) < (d3, d3)")

    def after(size, *roll):
        return sorted(roll[:size], reverse=True) < list(roll[2:])

    assert found.probability(True) == odds(after, (1, 2), *[(1, 2, 3)] * 4)[True]


def test_dice_above_their_own_average():
    counts = Counter()
    for roll in itertools.combinations_with_replacement(range(1, 11), 8):
        ways = math.factorial(8) // math.prod(map(math.factorial, Counter(roll).values()))
        counts[sum(8 * x > sum(roll) for x in roll)] += Fraction(ways, 10**8)
    found = diceql.evaluate("let p = 8d10 in count(p, >sum(p) / count(p))")
    assert {outcome: found.probability(outcome) for outcome in found.outcomes()} == counts
