"""Keeps, drops and ranks of filtered and mixed pools, against every roll counted in plain Python."""

import itertools
import random
from collections import Counter

import pytest

import diceql

KEEPS = {
    "highest": lambda members, k: sum(members[:k]),
    "lowest": lambda members, k: sum(members[::-1][:k]),
    "drop_highest": lambda members, k: sum(members[k:]),
    "drop_lowest": lambda members, k: sum(members[::-1][k:]),
}


def some_pool(rng):
    """Its text, the faces of each die, and whether a face stays."""
    kinds = [
        (rng.randint(0, 2), rng.choices(range(-3, 7) if rng.random() < 0.9 else range(500), k=rng.randint(1, 4)))
        for _ in range(rng.randint(1, 3))
    ]
    known = rng.choices(range(-2, 6), k=rng.randint(0, 2))
    parts = [f"{count}d{{{', '.join(map(str, faces))}}}" for count, faces in kinds] + list(map(str, known))
    bound = rng.randint(-1, 4)
    test, stays = rng.choice([("!=", bound.__ne__), (">", bound.__lt__), ("<", bound.__gt__), ("", None)])
    text = f"pool({', '.join(parts)})"
    dice = [faces for count, faces in kinds for _ in range(count)] + [[value] for value in known]
    return f"filter({text}, {test} {bound})" if test else text, dice, stays or (lambda _: True)


def check(text, rule, dice, stays):
    expected = Counter(rule(sorted(filter(stays, roll), reverse=True)) for roll in itertools.product(*dice))
    found = diceql.evaluate(text, precision="exact")
    assert found.total == expected.total(), text
    assert {outcome: found.probability(outcome) * found.total for outcome in found.outcomes()} == expected, text


@pytest.mark.parametrize("name", KEEPS)
def test_keeps_and_drops(name):
    rng = random.Random(name)
    for _ in range(120):
        (pool, dice, stays), k = some_pool(rng), rng.randint(0, 7)
        check(f"{name}({pool}, {k})", lambda members, k=k: KEEPS[name](members, k), dice, stays)


def test_ranks_add_up_and_compare():
    rng = random.Random(1)
    for _ in range(120):
        (pool, dice, stays), bound = some_pool(rng), rng.randint(-2, 3)

        def ranks(members, bound=bound):
            first, second, third = [*members, 0, 0, 0][:3]
            return first + 2 * second - third, second >= bound, third == bound

        places = f"(nth(p, 1) + 2 * nth(p, 2) - nth(p, 3), nth(p, 2) >= {bound}, nth(p, 3) == {bound})"
        check(f"let p = {pool} in {places}", ranks, dice, stays)
