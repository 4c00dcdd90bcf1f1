"""`load`: sheets as people save them."""

import subprocess
import sys
from fractions import Fraction

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

import diceql
from diceql.errors import Source
from diceql.shell.repl.bench.workbench import Workbench
from diceql.shell.repl.editor.completion import PromptCompleter

CLEAN = "Name,HP,To Hit,Flee,Undead\nOrc,15,+5,25%,false\nZombié,7,-1,12.5%,TRUE\n"
ROWS = (("Orc", 15, 5, Fraction(1, 4), False), ("Zombié", 7, -1, Fraction(1, 8), True))


def value(program, text):
    return diceql.evaluate(program, files={"m.csv": text}).value


def column(*cells, separator=","):
    text = f"n{separator}x\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells)
    return tuple(row.x for row in value('load("m.csv")', text))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Monsters, all of them\n\n" + CLEAN + ",,,,\n",
        "Bestiary;;;;\n;;;;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n").replace("-", "\u2212").replace("To Hit", "to-hit"),
    ],
)
def test_a_sheet_as_it_is_saved(text):
    rows = value('load("m.csv")', text)
    assert rows == ROWS
    assert rows[0]._fields == ("name", "hp", "to_hit", "flee", "undead")


def test_utf_16_on_the_disk(tmp_path):
    (tmp_path / "m.csv").write_text(CLEAN.replace(",", "\t"), "utf-16")
    assert diceql.evaluate('load("m.csv")', files=tmp_path).value == ROWS


def test_the_kinds_of_columns():
    assert column("1/4", "1,5", "2e3") == (Fraction(1, 4), Fraction(3, 2), 2000)
    assert column("1,200", "0.5", "1 300") == (1200, Fraction(1, 2), 1300)
    assert column("1.200", "0,5", separator=";") == (1200, Fraction(1, 2))
    assert column("1,200", separator=";") == column("1.200") == (Fraction(6, 5),)
    assert column("Orc", "13", "") == ("Orc", "13", "")
    assert column("max(d6, 2)", "1 + 1", "d6 > 3") == ("max(d6, 2)", "1 + 1", "d6 > 3")


def test_a_cell_of_dice_rolls_at_each_use():
    program = 'for m in load("m.csv"): variance(m.x + m.x)'
    results = diceql.run(program, files={"m.csv": "x\nd4 + 1\n2\n1D2"})
    assert [each.distribution.value for each in results] == [Fraction(5, 2), 0, Fraction(1, 2)]


@pytest.mark.parametrize(("cell", "fault"), [("1O", '"1O" is not'), ("", "empty"), ('"1,200"', "thousands")])
def test_a_bad_cell_is_an_error_when_it_is_read(cell, fault):
    text = f"name,hp\na,1\n\nb,2\nc,{cell}\n"
    assert value('at(load("m.csv"), 2).hp', text) == 2
    with pytest.raises(diceql.EvaluationError, match=f'm.csv, row 5, column "hp": .*{fault}'):
        value('at(load("m.csv"), 3).hp + 1', text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,A\n1,2", "both called"),
        ("Orc,15\nRat,7", "can't be a name"),
        ("a,b\n1,2\n1,2,3", "row 3 of m.csv has more cells"),
        ("name\nOrc\nRat, giant\nOgre", "row 3 of m.csv has more cells"),
        ('a,b\n"1,2\n3,4', "can't be split"),
        ("a,b\n" + "1,2\n" * 250_000, "500,000 cells"),
        ("a" * 6_000_000, "5 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_sheet_that_is_refused(text, cause):
    with pytest.raises(diceql.DiceError, match=cause):
        value('load("m.csv")', text)


def test_the_path_is_written_out():
    with pytest.raises(diceql.EvaluationError, match="in quotes"):
        value('p = "m.csv"; load(p)', CLEAN)
    assert value("def load(x) = x; load(3)", CLEAN) == 3


def test_a_changed_sheet_gives_no_stale_answer():
    program, session = 'at(load("m.csv"), 1).x', diceql.Session(files=(files := {}))
    for number in range(5):
        files["m.csv"] = f"x\n{number}"
        assert value(program, files["m.csv"]) == diceql.roll(program, files=files).value == number
        assert session.evaluate(program).value == number
    with pytest.raises(diceql.EvaluationError, match="no files"):
        diceql.evaluate(program)


def test_the_prompt_completes_and_saves(tmp_path, monkeypatch):
    (tmp_path / "game").mkdir()
    (tmp_path / "game/m.csv").write_text(CLEAN, "utf-8")
    (tmp_path / "game/rules.dice").write_text('foes = load("m.csv")')
    monkeypatch.chdir(tmp_path)
    with Workbench(diceql.Session()) as bench:
        bench.run(Source('use "game/rules.dice"; at(load("game/m.csv"), 1).hp'))
        bench.run(Source("both = ans + at(foes, 2).hp"))
        for typed, offered in [('use "game/r', "ules.dice"), ('x = load("game/m', ".csv"), ("m.to", "to_hit")]:
            completions = PromptCompleter(bench).get_completions(Document(typed), CompleteEvent())
            assert [each.text for each in completions] == [offered]
        (tmp_path / "game/saved.dice").write_text("\n".join(each.text for each in bench.statements("diceql")))
    command = [sys.executable, "-m", "diceql", "-f", "game/saved.dice", "both"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "22\n"
