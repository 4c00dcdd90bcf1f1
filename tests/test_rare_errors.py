"""An error that only a roll beyond a cut or trimmed table makes is an error all the same."""

from itertools import product

import pytest

import diceql
from diceql.kernels.sums import can_total
from diceql.kernels.weights import counted

ZERO, ROW = "divide by zero", "no row"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mean(1 / (d6! - 200))", ZERO),
        ("mean(1 / (d6! - 10^9))", ZERO),
        ("7 // (3d10!! - 5055)", ZERO),
        ("mean(1 / (d6! % 500))", ZERO),
        ("mean(1 / (d6! - d8! - 300))", ZERO),
        ("mean(1 / (count(d6!) - 60))", ZERO),
        ("mean(max(d6!, d8!)) + mean(1 / (d6! - 20000))", ZERO),
        ("(d6! - 200)^-1", ZERO),
        ("let x = d6! in if x == 500 then 1 / 0 else x", ZERO),
        ("let x = d6! in 0 * (1 / (x - 200))", ZERO),
        ("let x = d6!, y = 1 / (x - 200) in 3", ZERO),
        ("mean(count(2d6!!, x -> 1 / (x - 200) > 0))", ZERO),
        ("choose_max(1 / (d6! - 200), 5)", ZERO),
        ("def f(n) = if d2 == 1 then 1 / (n - 200) else f(n + 1); mean(f(0))", ZERO),
        ("def f() = if d2 == 1 then 0 else 1 + f(); P(1 / (f() - 300) > 0)", ZERO),
        ("def f(hp) = if hp <= 0 then 1 / (hp + 300) else f(hp - d6!); mean(f(20))", ZERO),
        ('let x = d6! in table(x, 1..5: "a", 6..200: "b")', ROW),
        ('let x = d6! in table(x, ..2000: "a", 2002..: "b")', ROW),
        ("def f(n) = if d2 == 1 then 0 else table(n, ..150: f(n + 1)); f(0)", ROW),
        ('let x = d6! in 1 + (if x == 2000 then "a" else 0)', "text"),
        ("mean((300 - d6!)d6)", "0 or more"),
        ("let x = d6! in at((1, 2), 1 + x // 500)", "no place 3"),
        ("let x = d6! in d(400 - x)", "at least one face"),
        ("P(1 / (100000d6 - 100000) > 0)", ZERO),
        ("P(1 / (100000d6 - 599990) > 0)", ZERO),
        ("P(1 / (count(100000d6, 6) - 3) > 0)", ZERO),
        ("P(1 / (30000d{1, 3, 8} - 30009) > 0)", ZERO),
        ("P(1 / (100000d6 + d2 - 100001) > 0)", ZERO),
        ("P(1 / (100000d6 - 100000d4) > 0)", ZERO),
        ("P(1 / (count(100000d6, 6) + count(100000d6, 6)) > 0)", ZERO),
        ("P(1 / (d6! // 10 - 400) > 0)", ZERO),
        ("table(100000d6, 100005..: 1)", ROW),
        ("def f(n) = 1 / (n d6 - n); mean(f(100000))", ZERO),
    ],
)
@pytest.mark.parametrize("precision", ["auto", "approx"])
def test_a_rare_error_is_raised(text, words, precision):
    with pytest.raises(diceql.EvaluationError, match=words):
        diceql.evaluate(text, precision=precision)


def exploding(value):
    return sum(value(6 * sixes + last) / 6 ** (sixes + 1) for sixes in range(30) for last in range(1, 6))


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("1 / d6!", exploding(lambda x: 1 / x)),
        ("1 / (d6! - 240)", exploding(lambda x: 1 / (x - 240))),
        ("1 / (d6! % 6)", exploding(lambda x: 1 / (x % 6))),
        ("let x = d6! in if x == 200 then 0 else 1 / (x - 200)", exploding(lambda x: 1 / (x - 200))),
        ("(5 * mean(d6!))d6", 73.5),
        ("count(d6, {(1, mean(d6!))}) + 1 / (d6! % 6)", exploding(lambda x: 1 / (x % 6))),
        ("table(d6!, 1..5: 1, 7..: 0)", 5 / 6),
        ("1 / (100000d6 - 99999) > 0", 1),
        ("1 / (2 * 100000d6 - 200001) > 0", 1),
        ("1 / (100000d6 + 2 * d2 - 100001) > 0", 1),
        ("1 / (3000d{1, 3, 8} - 3001) > 0", 1),
        ("def f(n) = if d2 == 1 then 1 / (2 * n - 201) < 0 else f(n + 1); f(0)", 1),
    ],
)
def test_a_program_that_cannot_fail_answers(text, mean):
    assert diceql.evaluate(text, precision="approx").mean() == pytest.approx(mean, rel=1e-8)


@pytest.mark.parametrize("faces", [(1, 3, 8), (0, 4), (-2, 1, 2), (0, 2, 3), (5,)])
@pytest.mark.parametrize("count", [1, 2, 5, 9])
def test_the_possible_sums_are_those_of_brute_force(faces, count):
    sums = set(map(sum, product(faces, repeat=count)))
    tried = range(min(sums) - 3, max(sums) + 4)
    assert {total for total in tried if can_total(counted(dict.fromkeys(faces, 1)), count, total)} == sums
