"""Where a hint rewrites the user's roll, the new spelling means what the hint says.

Each run of modifiers is drawn with its meaning, which is worked out here on plain dictionaries of chances.
"""

import random
from collections import Counter
from fractions import Fraction
from functools import reduce

import pytest
from hint_spellings import spellings

import diceql

DICE = {  # the chance of each count, and the faces
    "3d4": ({3: 1}, [1, 2, 3, 4]),
    "n d5": ({2: 1}, [1, 2, 3, 4, 5]),
    "(1d2)d4": ({1: 0.5, 2: 0.5}, [1, 2, 3, 4]),
    "2d{1, 2, 2.5, 3, 4}": ({2: 1}, [1, 2, Fraction(5, 2), 3, 4]),
}


def rerolled(die, matches, once):
    hit = sum(chance for face, chance in die.items() if matches(face))
    if once:
        return {face: chance * (hit + (not matches(face))) for face, chance in die.items()}
    return {face: chance / (1 - hit) for face, chance in die.items() if not matches(face)}


def together(a, b):
    pools = Counter()
    for left, chance in a.items():
        for right, other in b.items():
            if chance * other > 1e-8:
                pools[tuple(sorted(left + right))] += chance * other
    return pools


def thrown(die, explodes=None, depth=0):
    """The members that one die makes."""
    pools, following = Counter(), thrown(die, explodes, depth - 1) if depth else None
    for face, chance in die.items():
        pools.update(together({(face,): chance}, following) if depth and explodes(face) else {(face,): chance})
    return pools


def odds(counts, one, read):
    chances = Counter()
    for count, share in counts.items():
        for pool, chance in reduce(together, [one] * count).items():
            chances[read(list(pool))] += share * chance
    return chances


def same(spelling, wanted):
    got = dict(diceql.evaluate(spelling, variables={"n": 2}).chances())
    return max(abs(got.get(outcome, 0) - wanted.get(outcome, 0)) for outcome in {*got, *wanted}) < 1e-4


def offered(text):
    with pytest.raises(diceql.DiceError) as refusal:
        diceql.evaluate(text, variables={"n": 2})
    return spellings(refusal.value.hint)


# What is written, then each reading in the order that the hint offers them.
REROLLS = [
    ("r2", [lambda d: rerolled(d, lambda x: x == 2, True), lambda d: rerolled(d, lambda x: x == 2, False)]),
    ("r<2", [lambda d: rerolled(d, lambda x: x < 2, True), lambda d: rerolled(d, lambda x: x <= 2, False)]),
    ("ro<3", [lambda d: rerolled(d, lambda x: x < 3, True), lambda d: rerolled(d, lambda x: x <= 3, True)]),
    ("ro<(n)", [lambda d: rerolled(d, lambda x: x < 2, True), lambda d: rerolled(d, lambda x: x <= 2, True)]),
    ("rr=1", [lambda d: rerolled(d, lambda x: x == 1, False)]),
    (" ro2", [lambda d: rerolled(d, lambda x: x == 2, True)]),
    ("RO2", [lambda d: rerolled(d, lambda x: x == 2, True)]),
    ("r1r3", [lambda d: rerolled(d, lambda x: x in (1, 3), False)]),
    ("ro<=1ro3", [lambda d: rerolled(d, lambda x: x in (1, 3), True)]),
    ("rr1ro3", [lambda d: rerolled(rerolled(d, lambda x: x == 1, False), lambda x: x == 3, True)]),
    ("ro3rr1", [lambda d: rerolled(rerolled(d, lambda x: x == 3, True), lambda x: x == 1, False)]),
]
EXPLOSIONS = [
    ("x>3", [(lambda x: x > 3, 20), (lambda x: x > 3, 1)]),
    ("xo<2", [(lambda x: x < 2, 20), (lambda x: x < 2, 1)]),
    ("e4", [(lambda x: x == 4, 20), (lambda x: x == 4, 1), (lambda x: x >= 4, 20), (lambda x: x >= 4, 1)]),
    ("!>= 4", [(lambda x: x >= 4, 20)]),
    ("!2!>=5", [(lambda x: x in (2, 5), 20)]),
]
OURS = [
    ("", sum),
    ("kh2", lambda p: sum(p[-2:])),
    ("kl", lambda p: p[0]),
    ("min2dl1", lambda p: sum(max(x, 2) for x in p[1:])),
    ("max3dl1dh1", lambda p: sum(min(x, 3) for x in p[1:-1])),
]
ENDINGS = [
    ("kh2kl1", lambda p: p[-2:][0]),
    ("kh2min3", lambda p: sum(max(x, 3) for x in p[-2:])),
    ("min2min3kh1", lambda p: max(p[-1], 3)),
    ("mi2ph1", lambda p: sum(max(x, 2) for x in p[:-1])),
    ("p<3kl1", lambda p: sum([x for x in p if x >= 3][:1])),
    ("kh2cs>2", lambda p: sum(x > 2 for x in p[-2:])),
    ("cs>=3df=1", lambda p: sum((x >= 3) - (x == 1) for x in p)),
    ("kh2-L", lambda p: sum(p[-2:][1:])),
    ("ms<9", lambda p: 9 - sum(p)),
    ("kh 2", lambda p: sum(p[-2:])),
    (" drop the highest", lambda p: sum(p[:-1])),
    ("[fire]kl1", lambda p: p[0]),
]


def drawn():
    chance = random.Random(2)
    for dice, (counts, faces) in DICE.items():
        die = {face: count / len(faces) for face, count in Counter(faces).items()}
        no_ones = rerolled(die, lambda x: x == 1, False)
        for written, readings in REROLLS:
            (burst, depth), (ending, read) = chance.choice([("", 0), ("", 0), ("!4", 20)]), chance.choice(OURS)
            ones = [thrown(reading(die), lambda x: x == 4, depth) for reading in readings]
            yield dice + written + burst + ending, counts, ones, read
        for written, readings in EXPLOSIONS:
            (reroll, faces), (ending, read) = chance.choice([("", die), ("rr1", no_ones)]), chance.choice(OURS[1:])
            yield dice + reroll + written + ending, counts, [thrown(faces, *each) for each in readings], read
        for written, read in ENDINGS:
            reroll, faces = chance.choice([("", die), ("rr1", no_ones)])
            yield dice + reroll + written, counts, [thrown(faces)], read


@pytest.mark.parametrize(("text", "counts", "readings", "read"), [pytest.param(*row, id=row[0]) for row in drawn()])
def test_a_run_of_modifiers_keeps_its_meaning(text, counts, readings, read):
    found = offered(f"2 * {text} + 1")
    assert len(found) == len(readings)
    for spelling, one in zip(found, readings, strict=True):
        assert same(spelling, odds(counts, one, read)), spelling


D4 = thrown(dict.fromkeys(range(1, 5), 1 / 4))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("let a = d6 in P(a > 3 | a > 1)", {Fraction(3, 5): 1}),
        ("P(d6 > 3 given d6 > 1)", {Fraction(3, 5): 1}),
        ("P(count(n d4, 4) == 2 | count(n d4, 4) > 0)", {Fraction(1, 7): 1}),
        ("(4, 5, 6)[1]", {4: 1}),
        ("sorted(3d4)[3]", odds({3: 1}, D4, min)),
        ('(hp: 1, mp: 2)["mp"]', {2: 1}),
        ("(4, 5, 6)[n]", {5: 1}),
        ("(xs: (4, 5, 6)).xs[n + 1]", {6: 1}),
        ("max([d4, d4])", odds({2: 1}, D4, max)),
        ("min(d4, [d4, d4])", odds({2: 1}, D4, min)),
        ("3d4[-1]", odds({3: 1}, D4, min)),
        ("4d4[-2]", odds({4: 1}, D4, lambda p: p[1])),
        ("3d(d1 + 3)kh1", odds({3: 1}, D4, max)),
        ("(n + 1)d((d1 + 3))kl(n)", odds({3: 1}, D4, lambda p: sum(p[:2]))),
        ("[1, 2, 3]", {(1, 2, 3): 1}),
        ("[[1, 2], [3, 4]]", {((1, 2), (3, 4)): 1}),
        ("2e-3", {Fraction(1, 500): 1}),
        ("2d4x1,000", odds({2: 1}, D4, lambda p: 1000 * sum(p))),
        ("{2d4+1d4-1}kh2", odds({3: 1}, D4, lambda p: sum(p[1:]) - 1)),
        ("{4d4}kh3dl1", odds({4: 1}, D4, lambda p: sum(p[2:]))),
        ("1d2d4kh1", odds({1: 0.5, 2: 0.5}, D4, max)),
        ("(3d4kh2)d1", odds({3: 1}, D4, max)),
        ("n d4>3f1", odds({2: 1}, D4, lambda p: sum((x >= 3) - (x == 1) for x in p))),
    ],
)
def test_the_first_spelling_offered_is_what_was_meant(text, wanted):
    assert same(offered(text)[0], wanted)


@pytest.mark.parametrize(
    "text", ["(n)[bonus]", "(n) [n]", "max(d6, n)[fire]", "(d6 + n)[n]", "(d6, d8)[fire]", "d6[a]"]
)
def test_a_tag_is_still_a_tag(text):
    assert diceql.evaluate(f"n = 2; {text}") == diceql.evaluate(f"n = 2; {text.partition('[')[0]}")


@pytest.mark.parametrize(
    ("dialect", "text", "cause", "astray"),
    [
        ("diceql", "P(a | b)", "given", "tag"),
        ("diceql", "d6 > 3 || d6 < 2", '"or"', "given"),
        ("diceql", "t = (4, 5, 6); t[1]", "at(t, 1)", "tag"),
        ("diceql", "t = (4, 5, 6); t[n]", "at(t, n)", "remove"),
        ("diceql", "t = (4, 5, 6); t[0]", "starts at 1", "at(t, 0)"),
        ("diceql", "p = 3d6; p[1]", "nth(p, 1) for a pool", "tag"),
        ("diceql", "t = (4, 5, 6); t[-1]", "at(t, n) for a tuple of n places", "first"),
        ("diceql", "max([d6, d8])", "drop the brackets", "tuple"),
        ("diceql", "s = 2; 3d(1d4)kh(s)", "let s2 = 1d4 in 3d(s2)kh(s)", "2d("),
        ("diceql", "1d4d6kh1", "(1d4)d6kh1", "dl6"),
        ("diceql", "for x in [1, 2]: x", "{1, 2}", "(1, 2)"),
        ("diceql", "2·d6", "*", "remove"),
        ("diceql", "d100 <= 50%", "with 50", "50/100"),
        ("diceql", "P(d6 => 3)", ">=", "=="),
        ("diceql", "d6 in {1, 2}", "count(", "remove"),
        ("diceql", "3d vs 4d6", "3d6", "(vs)"),
        ("diceql", "3d6!>2d6", "spaces", ">=3"),
        ("diceql", "x = 1\nbonus = 1\n(\n  HP: 3,\n  MP: bonsu)", "bonus", "AnyDice"),
        ("d20", "1d20 + STR", "no names", "lower case"),
        ("d20", "4d6dh1", "ph", "pl"),
        ("anydice", "output [max of 1 and 2]", "[highest of", "lowest"),
        ("anydice", "output [sum 3d6]", "define it", "sort"),
        ("anydice", "output 5d8dl2", "[highest 3 of 5d8]", "4d6"),
        ("anydice", "output 5d8dh", "[lowest 4 of 5d8]", "2d20"),
        ("anydice", "output 3d6!", "explode", "operator"),
    ],
)
def test_a_hint_points_at_the_cause(dialect, text, cause, astray):
    with pytest.raises(diceql.DiceError) as refusal:
        diceql.run(text, dialect=dialect)
    assert cause in refusal.value.hint
    assert astray not in refusal.value.hint


@pytest.mark.parametrize(
    ("table", "missing"),
    [
        ("d6! * 2, ..2000: 1", "the totals above 2000"),
        ("d6! * -2, -2000..: 1", "the totals below -2000"),
        ("d6! * 2, 3..: 1", "2"),
    ],
)
def test_a_table_names_only_totals_that_occur(table, missing):
    with pytest.raises(diceql.EvaluationError, match=f"holds {missing} "):
        diceql.evaluate(f"P(table({table}) == 1)")
