"""Sensitivity, against closed forms."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import pytest

import diceql
from diceql.shell.command.running import run_command

DUEL = """
level = 2
spare = 7
hero = (name: "Ann", bonus: 2 * level, hp: 3d6)
foe = (ac: 15, dodge: 0.25)
win = P(d20 + hero.bonus >= foe.ac and not chance(foe.dodge))
d6
win
"""


def hit(bonus: int = 4, ac: int = 15, dodge: Fraction = Fraction(1, 4)) -> Fraction:
    return Fraction(21 + bonus - ac, 20) * (1 - dodge)


def test_each_number_is_moved_and_the_largest_effect_is_first() -> None:
    found = diceql.sensitivity(DUEL)
    assert found.mean == hit()
    assert list(found) == [
        ("level", 2, hit(bonus=2), hit(bonus=6)),
        ("hero.bonus", 4, hit(bonus=3), hit(bonus=5)),
        ("foe.ac", 15, hit(ac=14), hit(ac=16)),
        ("foe.dodge", Fraction(1, 4), hit(dodge=Fraction(9, 40)), hit(dodge=Fraction(11, 40))),
        ("spare", 7, hit(), hit()),
    ]
    assert "37.50%" in str(found)


def test_an_override_is_the_number_that_moves() -> None:
    assert list(diceql.sensitivity("n = 2; n d6", overrides={"n": 4})) == [("n", 4, Fraction(21, 2), Fraction(35, 2))]


def test_places_of_lists_and_of_made_records() -> None:
    text = "def unit(n) = (hp: n); a = unit(3); t = ((k: -0.5), a); a.hp + 100 * at(t, 1).k"
    assert list(diceql.sensitivity(text)) == [("t.1.k", Fraction(-1, 2), -52, -42), ("a.hp", 3, -48, -46)]


def test_a_move_that_is_refused_has_no_mean() -> None:
    found = diceql.sensitivity("s = 1; d(s)")
    assert list(found) == [("s", 1, None, Fraction(3, 2))]
    assert "an error" in str(found)


def test_simulated_means_are_intervals() -> None:
    first = diceql.sensitivity(DUEL, precision="sample")[0]
    assert first.name == "level"
    assert isinstance(first.up, diceql.Estimate)
    assert abs(first.up.number - hit(bonus=6)) < 2 * first.up.error < 0.01


@pytest.mark.parametrize(
    ("text", "words"), [("n = 1", "no result"), ("3d6", "no top-level name"), ("n = 1; (n, d6)", "several means")]
)
def test_errors(text: str, words: str) -> None:
    with pytest.raises(diceql.EvaluationError, match=words):
        diceql.sensitivity(text)


def test_the_chart_names_the_numbers(tmp_path: Path) -> None:
    pytest.importorskip("matplotlib")
    diceql.sensitivity(DUEL).save(tmp_path / "a.svg")
    assert "foe.dodge = 0.25" in (tmp_path / "a.svg").read_text()


def test_numbers_of_used_files_move_too() -> None:
    found = diceql.sensitivity('use "a.dice"; n d6', overrides={"n": 4}, files={"a.dice": "n = 2"})
    assert list(found) == [("n", 4, Fraction(21, 2), Fraction(35, 2))]


@pytest.mark.parametrize("precision", ["exact", "sample"])
def test_other_workers_give_the_same(precision: str) -> None:
    text, given = "s = 1; n = 2; P((n + k) d(s + 0) + d6 > 8)", {"variables": {"k": 1}, "overrides": {"n": 4}}
    with ThreadPoolExecutor(1) as pool, patch.object(pool, "submit", wraps=pool.submit) as submit:
        found = diceql.sensitivity(text, precision=precision, executor=pool, **given)
    assert submit.call_count >= 4
    assert found == diceql.sensitivity(text, precision=precision, **given)


def test_the_command(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    (tmp_path / "a.dice").write_text(DUEL)
    assert run_command(["--sensitivity", "-f", str(tmp_path / "a.dice"), "-D", "level=3"]) == 0
    assert "level = 3  37.50%    45.00%  52.50%" in capsys.readouterr().out
    assert run_command(["--sensitivity", "--roll", "d6"]) == 2
