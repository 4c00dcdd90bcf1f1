"""The rules of the language, one small program each."""

from fractions import Fraction

import pytest
from anydice_reference import outputs_of

import diceql

LOWEST_FIRST = 'set "position order" to "lowest first" '


def run(program, **options):
    return diceql.run(program, dialect="anydice", **options)


def chances(program):
    return [{x: r.distribution.probability(x) for x in r.distribution.outcomes()} for r in run(program)]


def weighted(weights):
    weights = {weights: 1} if isinstance(weights, int) else weights
    return {outcome: Fraction(weight, sum(weights.values())) for outcome, weight in weights.items()}


EXPRESSIONS = {
    "-3^2": 9,
    "2^2^3": 64,
    "1 | 1 & 0": 0,
    "3 = 3 > 1": 0,
    "3 * 2@{7, 5}": 15,
    "-7 / 2": -3,
    "7 / 0": 0,
    "0^0": 1,
    "2^70": 2**70,
    "d{2, 1, -1, 0} ^ -3": {0: 2, 1: 1, -1: 1},
    "#0 + #-305": 4,
    "#2d4": {1: 1, 2: 1, 3: 1, 4: 1},
    "#(5d4)": 5,
    "#(d(5d4))": 5,
    "#(5d4 + 0)": 1,
    "#(0d4)": 1,
    "#(-(5d4))": 5,
    "#(0d{})": 0,
    "#(d2d{})": 1,
    "-2d2": {-4: 1, -3: 2, -2: 1},
    "d-2": {-2: 1, -1: 1},
    "3d0": 0,
    "d{-1, 1}d2": {-2: 1, -1: 1, 1: 1, 2: 1},
    "{1, 1}d2": {2: 1, 3: 2, 4: 1},
    "{5, 5, 9}": {5: 2, 9: 1},
    "{2d{1, 5}, 1. .2:2, 7:-1}": {1: 2, 2: 3, 6: 1, 10: 1},
    "{{1, 1}..{1, 2}:{1, 1}} + 0": 10,
    "{}": {},
    "{3, 8, 9} > 7": 2,
    "7 > {3, 8, 9}": 1,
    "{3, 8} < {3, 8, 0}": 1,
    "d4 <= {1, 2}": {0: 1, 1: 3},
    "d{} - 4": -4,
    "d{} + {4, 5}": 9,
    "d{} | 7": 1,
    "d{} * 4": {},
    "d{} = d{}": {},
    "!d{}": {},
    "!{2, -2}": 1,
    "{1, 1, 9}@-821": -16,
    "{}@3d6": 0,
    "2@(d2d{})": 0,
    "1@(d2d{})": {},
    "[absolute -4]": 4,
    "[count {2, 2, 3} in {2, 3, 3}]": 4,
    "[explode d2]": {1: 4, 3: 2, 5: 1, 6: 1},
    "[highest 9 of 2d2]": {2: 1, 3: 2, 4: 1},
    "[lowest -1 of 2d2]": 0,
    "[middle 1 of 2d2]": {1: 1, 2: 3},
    "[maximum of d{}]": 0,
    "[maximum of 1000000000d6]": 6_000_000_000,
    "#[reverse {}]": 1,
    "1@[sort {1, 9, 4}]": 9,
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions(expression):
    expected = [weighted(EXPRESSIONS[expression])]
    assert chances(f"output {expression}") == expected
    assert chances(f"function: f {{ result: {expression} }} output [f]") == expected


PROGRAMS = {
    "runs share a scope": ("T: 1 function: f V:n { T: T * V result: T } output [f d4]", {1: 1, 2: 1, 6: 1, 24: 1}),
    "the leftmost parameter varies fastest": (
        "I: 0 function: f A:n B:n { I: I + 1 if I = 2 { result: 10 * A + B } } output [f 1d2 1d2]",
        21,
    ),
    "rolls descend": ("I: 0 function: f R:s { I: I + 1 if I = 3 { result: R } } output [f 2d4]", 6),
    "rolls ascend": (LOWEST_FIRST + "I: 0 function: f R:s { I: I + 1 if I = 3 { result: R } } output [f 2d4]", 4),
    "parameters don't leak": ("function: f A:n B:n { B: B + 1 result: B } output [f d3 1]", 2),
    "scope is dynamic": ("function: g { result: X } function: f X { result: [g] } output [f 1] + [f 20]", 21),
    "assignments are local": ("X: 1 function: f { X: 2 result: X } output 10 * [f] + X", 21),
    "the first of a name wins": ("function: f A A { result: A } output [f 1 2]", 1),
    "keywords are words": ("function: if A else output { result: A } output [if 3 else output]", 3),
    "arguments are longest": ("function: A { result: A } function: A B { result: 0 } output [5 -2]", 3),
    "a summed argument sums the result": ("function: f N:n { result: {N, N} } output [f {1, 2}]", 6),
    "empty runs are rescaled": ("function: f N:n { if N > 2 { result: N } } output [f d4]", {3: 1, 4: 1}),
    "the depth limit": ("function: f { result: 2 + [f] } output [f]", 20),
    "built-ins use depth": ('set "maximum function depth" to 1 function: f { result: [absolute 1] } output [f]', {}),
    "built-ins are replaced": (
        "function: f { result: [absolute -1] } X: [f] function: absolute N { result: 50 } output X + [f]",
        51,
    ),
    "a call depends on its depth": (
        'set "maximum function depth" to 3 function: f { result: 1 + [f] } function: g { result: [f] }'
        "output 100 * [f] + 10 * [g] + [f]",
        323,
    ),
    "a call depends on the settings": (
        "function: f { result: 1@12 } X: [f] " + LOWEST_FIRST + "output 10 * X + [f]",
        12,
    ),
    "blocks open no scope": ("loop I over {4, 6} { if I { J: I } } output I + J", 12),
    "a loop changes a variable's kind": (
        "A: 1 B: 1 C: 1 D: 1 E: 1 loop I over {1..5} { E: D + 0 D: C C: B B: A A: d{3} } output E",
        3,
    ),
    "comments": ("output \\ one\ntwo \\ 1 \\\\ + 2", 3),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    program, expected = PROGRAMS[name]
    assert chances(program) == [weighted(expected)]


@pytest.mark.parametrize("order", ["", LOWEST_FIRST])
@pytest.mark.parametrize(
    "program",
    [
        "output {1, 3, 3}@4d{1, 2, 2, 7} output {3, 5}@5d3 output {2, 3, 2, 3}@4d4",
        "loop N over {0..6} { output [middle N of 5d3] output [lowest N of 4d{-2, 0, 0, 9}] }",
        "loop N over {1..7} { output [highest N of 3d4 and 2d{2, 6, 6}] output [lowest N of 2d3 and {2, 5} and 3d2] }",
        "output [count {1, 3, 3} in 4d3] output [count 2d3 in {1, 1, 2}] output [count 2d3 in 2d4]",
        "output [3d4 contains 2] output [3d4 contains d5] output [sort 3d3] output [highest d3 of 3d3]",
        "function: f R:s { result: 10 * 1@R + {2..3}@R } output [f 6d{1, 2, 2, 4}]",
        "function: g { result: #R } function: f R:s { result: 1@R + [g] } output [f 4d3]",
        "T: 0 function: f R:s { T: T + 1@R result: T } output [f 3d3]",
        "function: f R:s { result: R * 10 + (R = 2) } output [f 7d3]",
        "function: f A:n B:n { if A != B { result: A * 10 + B + d(A + 1) } } output [f 1d10 1d10]",
    ],
)
def test_shortcuts_match_the_brute_force(order, program):
    assert chances(order + program) == outputs_of(order + program, steps=10**6)


def test_shortcuts_reach_pools_too_large_to_list():
    direct, by_function, pooled = chances(
        "function: f R:s { result: {1..3}@R } output [highest 3 of 60d10] output [f 60d10]"
        "output [highest 3 of 25d10 and 35d10]"
    )
    assert direct == by_function == pooled


def test_labels():
    program = (
        """N: -4 S: {1} A: 3d8 B: d{0..4} C: 2d{1, 3} output 1 named "[N] [S] [A] [B] [C] [1 + [N]] [n]" output 2"""
    )
    assert [(result.label, result.named, result.item) for result in run(program)] == [
        ("-4 {?} 3d8 d{0..4} 2d{?} [1 + -4] [n]", True, 0),
        ("output 2", False, 1),
    ]


def test_weights_count_rolls():
    assert [r.distribution.total for r in run("function: f R:s { result: R > 3 } output 2d6 + d4 output [f 3d6]")] == [
        144,
        216,
    ]


def test_only_truncated_outputs_have_the_note():
    results = run("function: f { result: 1 + [f] } X: [f] output 1 output X + 1 output [f] X: 2 output X")
    assert [bool(result.distribution.notes) for result in results] == [False, True, True, False]


def test_reaching_the_depth_without_passing_it_has_no_note():
    (result,) = run("function: f N:n { if N = 1 { result: 1 } result: [f N - 1] } output [f 10]")
    assert (result.distribution.value, result.distribution.notes) == (1, ())
