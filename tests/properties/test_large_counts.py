"""Sizes at which the kernels change method, against slow and obvious recurrences."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction

import brute_force as brute
import pytest
from agreement import assert_agrees, attempt, planned

import diceql

SEEDS = range(12)


def some_faces(generator, least):
    """A die as written, and its faces."""
    low, sides = generator.randint(least, 3), generator.choice((1, 2, 6, 20, 45))
    if generator.random() < 0.5:
        return f"d[{low}..{low + sides}]", list(range(low, low + sides + 1))
    faces = [low + 1, *generator.choices(range(low, low + sides + 1), k=generator.randint(1, 6))]
    faces = [face * generator.choice((1, 1, 3)) for face in faces]
    return f"d{{{', '.join(map(str, faces))}}}", faces


def after_each_throw(faces):
    ways = Counter({0: 1})
    while True:
        yield ways
        before, ways = ways, Counter()
        for face in faces:
            ways.update({total + face: count for total, count in before.items()})


def chances_of(text):
    distribution = planned(text)
    return {outcome: distribution.probability(outcome) for outcome in distribution.outcomes()}


@pytest.mark.parametrize("seed", SEEDS)
def test_ways_with_any_number_of_throws(seed):
    generator = random.Random(seed)
    (die, faces), total = some_faces(generator, 1), generator.choice((70, 900, 5000))
    ordered, unordered = [1], [1] + [0] * total
    for reached in range(1, total + 1):
        ordered.append(sum(ordered[reached - face] for face in faces if face <= reached))
    for face in faces:
        for reached in range(face, total + 1):
            unordered[reached] += unordered[reached - face]
    for option, ways in (("", ordered[total]), (", ordered=false", unordered[total])):
        assert planned(f"ways({total}, {die}{option})").value == ways
        for modulus in (1, 12, 10**9 + 7, 2**64, 10**30):
            assert planned(f"ways({total}, {die}{option}, mod={modulus})").value == ways % modulus


@pytest.mark.parametrize("seed", SEEDS)
def test_ways_and_tails_with_so_many_throws(seed):
    generator = random.Random(seed)
    (die, faces), most = some_faces(generator, -3), generator.randint(8, 24)
    tables = list(itertools.islice(after_each_throw(faces), most + 1))
    total = sum(generator.choices(faces, k=most - 1))
    unordered = [Counter({0: 1})] + [Counter() for _ in range(most)]
    for face, throws in itertools.product(faces, range(most)):
        unordered[throws + 1].update({reached + face: count for reached, count in unordered[throws].items()})
    for option, counts in (("", tables), (", ordered=false", unordered)):
        assert planned(f"ways({total}, {die}, throws=3..{most}{option})").value == sum(c[total] for c in counts[3:])
    assert planned(f"ways({total}, {most}{die})").value == tables[most][total]
    above = sum(count for reached, count in tables[most].items() if reached > total)
    assert planned(f"P({most}{die} > {total})").value == Fraction(above, len(faces) ** most)
    assert planned(f"P(3 - {most}{die} <= {2 - total}.0)").value == Fraction(above, len(faces) ** most)


@pytest.mark.parametrize("seed", SEEDS)
def test_running_totals(seed):
    generator = random.Random(seed)
    die, faces = some_faces(generator, 1)
    far, near = generator.choice((40, 300)), generator.choice((25, 45))
    assert planned(f"reach({far}, {die})").value == brute.reach(far, brute.die(faces))
    assert chances_of(f"throws({near}, {die})") == brute.throws(near, brute.die(faces)).chances()


@pytest.mark.parametrize(
    ("count", "die", "faces"),
    [
        (30, "d3", range(1, 4)),
        (11, "d6", range(1, 7)),
        (4, "d16", range(1, 17)),
        (14, "d{-2,0,0,1,7}", (-2, 0, 0, 1, 7)),
    ],
)
def test_keeps_and_patterns(count, die, faces):
    pools = brute.several(count, brute.alone(brute.die(faces)))
    readings = {
        "largest_set(@)": lambda pool: brute.set_sizes(pool)[0],
        "longest_run(@)": brute.longest_run,
        "distinct(@)": lambda pool: len(set(pool)),
        "set_sizes(@)": brute.set_sizes,
        "let p = @ in (highest(p, 3), count(p, 1), distinct(p))": lambda p: (sum(p[-3:]), p.count(1), len(set(p))),
    }
    for some in {1, 2, count // 2, count - 1}:
        readings[f"@kh{some}"] = lambda pool, some=some: sum(pool[-some:])
        readings[f"@kl{some}"] = lambda pool, some=some: sum(pool[:some])
        readings[f"@dl{some}dh1"] = lambda pool, some=some: sum(pool[some:-1])
        readings[f"nth(@, {some})"] = lambda pool, some=some: pool[-some]
    for form, reading in readings.items():
        assert_agrees(form.replace("@", f"{count}{die}"), brute.changed(pools, reading), [planned])


def endings(moves, start):
    """Where a walk ends, by taking its states out one at a time; None if it may never end. Ends are negative."""
    rows = {"start": Counter({start: 1})}
    for state, targets in moves.items():
        rows[state] = Counter({to: Fraction(n, len(targets)) for to, n in Counter(targets).items()})
    for state in moves:
        row = rows.pop(state)
        leaving = 1 - row.pop(state, 0)
        onward = {to: chance / leaving for to, chance in row.items()} if leaving else {"never": 1}
        for other in rows.values():
            if entering := other.pop(state, 0):
                other.update({to: entering * chance for to, chance in onward.items()})
    return None if "never" in rows["start"] else dict(rows["start"])


@pytest.mark.parametrize("seed", range(40))
def test_tail_calls_between_finitely_many_states(seed):
    generator = random.Random(seed)
    states, stride = generator.choice((2, 5, 12, 50)), generator.choice((2, 50))
    moves = {
        state: [
            -generator.randint(1, 3) if generator.random() < 0.15 else (state + generator.randint(-1, stride)) % states
            for _ in range(generator.randint(1, 4))
        ]
        for state in range(states)
    }
    rows = ", ".join(f"{state}: f(d{{{', '.join(map(str, targets))}}})" for state, targets in moves.items())
    text, expected = f"def f(s) = table(s, {rows}, ..-1: s)\nf(0)", endings(moves, 0)
    if expected is None:
        assert isinstance(attempt(planned, text), diceql.EvaluationError)
    else:
        assert chances_of(text) == expected
        assert planned(text).exact


def test_a_long_walk_between_two_ends():
    text = "def f(n) = if n == 0 or n == 600 then n else f(n + d{-1, 1, 1})\nP(f(3) == 600)"
    assert planned(text).value == (1 - Fraction(1, 2**3)) / (1 - Fraction(1, 2**600))


def test_a_far_total_of_unordered_throws():
    total = 10**15
    assert planned(f"ways({total}, d3, ordered=false)").value == ((total + 3) ** 2 + 6) // 12
    assert planned(f"ways({total}, d{{1: 5}}, ordered=false)").value == math.comb(total + 4, 4)
