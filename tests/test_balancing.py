"""Weights, `chance`, `mode`, `sqrt`, labels, `seek` and `expect`, against closed forms and brute force."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import product
from unittest.mock import patch

import pytest

import diceql
from diceql.output.options import Options
from diceql.output.render import notes_of, render
from diceql.shell.command.running import run_command


def table(text: str) -> str:
    return "".join(render(diceql.run(text), Options()))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("P(2d{0: 0.25, 1: 1/3, 2: 0} == 2)", Fraction(16, 49)),
        ("P(d{1..3: 0.1, 9: 0.7} == 9)", Fraction(7, 10)),
        ("P(let p = 3d{0: 0.9, 1: 0.1} in count(p, 1) == 3 and highest(p) == 1)", Fraction(1, 1000)),
        ("P(let p = 2d2 in count(map(p, x -> x + d{0: 0.9, 1: 0.1}), 3) == 2)", Fraction(1, 400)),
        ("P(let p = 2d2 in count(p, 1) + count(2d{0: 0.9, 1: 0.1}, 1) == 4)", Fraction(1, 400)),
        ("P(let p = 5d2 in count((count(p, 1))d{0: 0.9, 1: 0.1}, 1) == 5)", Fraction(1, 20**5)),
        ("P(chance(0.3) and chance(0.3))", Fraction(9, 100)),
        ("P(chance(d4 / 4))", Fraction(5, 8)),
        ("(P(chance(0)), P(chance(1)))", (0, 1)),
        ("mean(repeat(10, chance(0.3)))", 3),
        ("def tries() = if chance(0.25) then 1 else 1 + tries(); mean(tries())", 4),
        ("def f(n) = if chance(0.25) then n else f(n + 1); round(mean(f(1)), 6)", 4),
        ("mode(d6)", 1),
        ("mode(d6!)", 1),
        ("mode(3d6!)", 9),  # 9 and 10 both have 39 in 432
        ('mode(d{"a", "b": 2})', "b"),
        ("mean(sqrt(d{0, 4, 16}))", 2),
        ("seek(1..4, n -> n, 2.5)", 2),
        ("seek((3, 2), n -> n, 2.5)", 3),
        ("seek({30, 10, 20}, n -> mean(n d6), 72)", 20),
        ("seek(1..9, n -> mean(n d6!), 21)", 5),
        ("seek(1..9, n -> sqrt(n), 1.5)", 2),
        ("seek(((a: 1), (a: 5)), r -> r.a, 4).a", 5),
        ("seek = 2; def expect(x) = x + seek; expect(1)", 3),
    ],
)
def test_values(text: str, value: object) -> None:
    assert diceql.evaluate(text).value == value
    assert diceql.roll(text, seed=1).value == value


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("d{1: -0.5, 2}", "repeats"),
        ("d{1: 0, 2: 0.0}", "at least one face"),
        ("deck(1: 0.5, 2)", "whole"),
        ("draw(2, d{1: 0.5, 2: 0.5})", "whole"),
        ("chance(12.5)", "chance(0.125)"),
        ("chance(-1)", "from 0 to 1"),
        ("sqrt(d6 - 2)", "no square root"),
        ("seek(1..6, n -> n d6, 10)", "mean(roll)"),
        ("seek(3d6, n -> n, 10)", "has chance in it"),
        ("seek(5, n -> n, 10)", "single value"),
        ("k = 0; seek(1..k, n -> n, 10)", "nothing to seek"),
        ("expect(3)", "expect"),
        ('n = 1; 1 as "{n + m}"', 'in {n + m}, nothing is named "m"'),
        ('x = d6; 1 as "{x:.2f}"', "mean(roll)"),
    ],
)
def test_errors(text: str, words: str) -> None:
    with pytest.raises(diceql.EvaluationError) as raised:
        diceql.evaluate(text)
    assert words in raised.value.render()


@pytest.mark.parametrize("precision", ["exact", "approx", "sample"])
def test_mode_is_the_likeliest(precision: str) -> None:
    counts = Counter(sum(sorted(roll)[1:]) for roll in product(range(1, 7), repeat=4))
    assert diceql.evaluate("mode(4d6kh3)", precision=precision).value == counts.most_common(1)[0][0]


def test_a_tied_mode_is_settled_exactly_or_refused() -> None:
    assert diceql.evaluate("mode(301d6)", precision="approx").value == 1053
    with pytest.raises(diceql.EvaluationError, match="leave the mode open"):
        diceql.evaluate("mode(3d6)", precision="sample")


def test_chances_roll_and_simulate() -> None:
    for text in ("chance(0.2)", 'd{"a": 0.2, "b": 0.8} == "a"'):
        assert diceql.evaluate(text, precision="sample").probability(True) == pytest.approx(0.2, abs=0.005)
        assert 340 < sum(roll.value for roll in diceql.Session().rolls(text, 2000, seed=1)) < 460
    assert diceql.roll("chance(1)").trace == "chance(1) (true) = true"


def test_a_root_says_that_it_is_an_estimate() -> None:
    found = diceql.evaluate("sqrt(2)")
    (root,) = found.estimates()
    assert not found.exact
    assert root.low**2 < 2 < root.high**2


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("{n * 1234:,} {n / 8:.2f} {-n} {n - 3.001:.1f} {n / 7:.0%}", "3,702 0.38 {-n} 0.0 43%"),
        ("{P(d{1, 2} == 1):.1%} d{{n}} {max} {n is big} {6}", "50.0% d{3} {max} {n is big} {6}"),
        ("{P(40d6 > 140)} {n / 7}", "0.481606 3/7"),
        ("{sqrt(n):.3f} {x} {x + n}", "1.732 d6 x + n"),
    ],
)
def test_labels(label: str, text: str) -> None:
    assert diceql.run(f'n = 3; x = d6; 1 as "{label}"')[0].label == text


def test_seek_under_a_simulation_names_its_rivals() -> None:
    clear = diceql.evaluate("ac = 1; seek(5..25, n -> with(P(d20 + 5 >= ac), ac=n), 0.65)", precision="sample")
    assert (clear.value, clear.sampled, clear.notes) == (13, True, ())
    close = diceql.evaluate("seek(1..20, n -> P(d20 >= n), 0.525)", precision="sample")
    assert close.value in (10, 11)
    assert "too rough to rule out" in close.notes[0]


def test_seek_says_when_the_target_is_out_of_reach() -> None:
    assert "below the target; the nearest is 50%, at 4" in diceql.evaluate("seek(4..6, n -> P(d6 >= n), 0.9)").notes[0]


def test_a_false_expect_shows_its_figures() -> None:
    assert notes_of(diceql.run("for n in 3..4: expect(P(d6 >= n) > 0.5 and mean(d6) < 4)")) == [
        "expectation not met: P(d6 >= n) > 0.5 and mean(d6) < 4 is false: P(d6 >= n) is 50%, mean(d6) is 3.5 (for n=4)"
    ]


def test_an_open_expect_fails_until_it_has_the_trials() -> None:
    text = "expect(P(d20 >= 11) > 0.49)"
    found = diceql.evaluate(text, precision="sample", trials=1000)
    assert found.value is False
    assert "trials might settle it" in found.notes[0]
    assert diceql.evaluate(text, precision="sample").value is True


def test_a_chance_stays_a_percentage() -> None:
    for figure in ("with(win, ac=n)", "f(n)", "1 - f(n)"):
        text = f"ac = 1; win = P(d20 >= ac); def f(k) = P(d20 >= k); for n in 10..11: {figure}"
        assert "50.00%" in table(text)
        assert "50.00%" in "".join(render(pickle.loads(pickle.dumps(diceql.run(text))), Options()))
    assert "%" not in table("for n in 10..11: P(d20 >= n) * mean(d2 - 1)")


def test_records_are_headed_by_names_that_tell_them_apart() -> None:
    text = 'for m in ((name: "Orc", ac: 13), (name: "{}", ac: 11)): P(d20 >= m.ac)'
    assert "ac:" not in table(text.format("Ogre"))
    assert "Ogre" in table(text.format("Ogre"))
    assert "ac: 11" in table(text.format("Orc"))


def test_a_trace_says_who_rolled() -> None:
    text = """def fight(a, b) = if a.hp <= 0 then b.name else fight(put(b, hp=b.hp - d{1}), a);
    (fight((name: "Ann", hp: 2), (name: "Bo", hp: 2)), d{7})"""
    assert diceql.roll(text).trace.splitlines()[1:] == [
        "  fight(Ann, Bo): d{1}: 1",
        "  fight(Bo, Ann): d{1}: 1",
        "  fight(Ann, Bo): d{1}: 1",
        "  d{7}: 7",
    ]


def test_seek_spreads_over_workers() -> None:
    text = "hp = 1; def turns(n) = if n >= hp then 0 else 1 + turns(n + d6);"
    text += "seek(1..40, n -> with(mean(turns(0)), hp=n), 9)"
    with ThreadPoolExecutor(1) as pool, patch.object(pool, "submit", wraps=pool.submit) as submit:
        assert diceql.evaluate(text, executor=pool).value == 30  # the mean is near (hp + 5/3) / 3.5
    assert submit.called


@pytest.mark.parametrize("options", [[], ["--roll"], ["--format", "csv"]])
def test_the_command_prints_everything_and_then_fails(options: list[str], capsys: pytest.CaptureFixture[str]) -> None:
    assert run_command([*options, "expect(mean(d6) > 4); 12345"]) == 4
    printed = capsys.readouterr()
    assert "12345" in printed.out
    assert "mean(d6) is 3.5" in printed.err
    assert run_command([*options, "expect(mean(d6) > 3)"]) == 0
