"""The counts that `explain` gives, against a plain search of the same game."""

import pytest

import diceql


def reached(a, b):
    found, waiting = {(a, b)}, [(a, b)]
    for a, b in waiting:
        later = {(a - x, b - y) for x in range(1, 5) for y in (1, 2)} - found if min(a, b) > 0 else set()
        found |= later
        waiting += later
    return found


@pytest.mark.parametrize(("a", "b", "method"), [(9, 4, "one by one"), (200, 90, "many at a time")])
def test_the_states_and_values_are_counted(a, b, method):
    program = f"def f(a, b) = if min(a, b) <= 0 then a > 0 else f(a - d4, b - d2); P(f({a}, {b}))"
    (result,), lines = diceql.Session(precision="auto").explain(program)
    states = [state for state in reached(a, b) if method == "one by one" or min(state) > 0]  # only these roll
    values = [len(set(each)) for each in zip(*states, strict=True)]
    assert lines[1] == f'  f had {len(states):,} states, with {values[0]} values of "a", {values[1]} values of "b"'
    assert method in lines[2]
    assert result.distribution.value == diceql.evaluate(program, precision="auto").value


def test_a_sweep_tells_of_its_game_once():
    _, lines = diceql.Session().explain("def f(n) = if n <= 0 then 0 else 1 + f(n - d2); for n in {9, 5}: mean(f(n))")
    assert [line for line in lines if not line.startswith(" ")] == ["mean(f(n)) (n=9):"]


def test_a_step_has_states_too():
    assert "  the step s -> (s + d2) % 7 had 7 states" in diceql.Session().explain("long_run(0, s -> (s + d2) % 7)")[1]


@pytest.mark.parametrize("program", ["2d6 + 1", "let p = 3d6 in choice(choose_max(parts(p), k -> k))", "P(f(3) > d6)"])
def test_any_result_can_be_lowered(program):
    rules = "def f(n) = if n <= 0 then 0 else max(f(n - d2), f(n - 2)) + 1; "
    _, lines = diceql.Session().explain(rules + program, lowered=True)
    assert any(line.startswith("  b0(") for line in lines)
