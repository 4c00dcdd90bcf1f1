import csv
import io
import json
import shlex
from pathlib import Path

import pytest

import diceql


def plain(command, *arguments, **streams):
    status, out, err = command("--format", "plain", *arguments, **streams)
    assert (status, err) == (0, "")
    return out


@pytest.mark.parametrize(
    ("arguments", "program"),
    [
        (["5d5", "+", "2d6"], "5d5 + 2d6"),
        (["-d6", "+", "7"], "7 - d6"),
        (["-floor(d6/2)"], "0 - floor(d6/2)"),
        (["-D6"], "0 - d6"),
        (["d6", "-", "1"], "d6 - 1"),
        (["d6", "--all", "-1"], "d6 - 1"),
        (["--d6"], "d6"),
        (["-D", "f=2", "--", "-f"], "0 - 2"),
    ],
)
def test_words_join_into_one_program(command, arguments, program):
    assert plain(command, *arguments) == plain(command, program)


@pytest.mark.parametrize(
    ("settings", "program", "same"),
    [
        (["N=4"], "ways(N, d6)", "8"),
        (["n = -1.5"], "2 * n", "0 - 3"),
        (["n=7/2"], "2 * n", "7"),
        (["n=" + "9" * 5000], "n + 1 == 10^5000", "true"),
        (["lucky=true"], "if lucky then 1 else 2", "1"),
        (['kind="a=b"'], "kind", '"a=b"'),
        (["x=2d6"], "x - x", "2d6 - 2d6"),
        (["n=2", "x=n d6", "n=5"], "x + n", "2d6 + 5"),
        (["n=d6", "n=1"], "n", "1"),
    ],
)
def test_names_are_set_in_order(command, settings, program, same):
    flags = [word for setting in settings for word in ("-D", setting)]
    assert plain(command, *flags, program) == plain(command, same)


def test_names_reach_anydice(command):
    assert plain(command, "--dialect", "anydice", "-D", "N=2", "-D", "X=d4", "output NdX") == plain(command, "2d4")


def test_piped_input_is_the_program_only_when_there_is_no_other(command):
    assert plain(command, stdin=b"x = 2\nx + 1") == "3\n"
    assert plain(command, "5", stdin=b"1") == "5\n"
    assert plain(command, "-f", "-", "x + 1", stdin=b"x = 4") == "5\n"


def test_files_run_first_and_make_one_document(command):
    Path("a.dice").write_text("n = 2\nd2")
    Path("b.AnyDice").write_text("output d3")
    results = json.loads(command("-f", "a.dice", "-f", "b.AnyDice", "--format", "json", "n d2").out)["results"]
    assert [(result["label"], result["total"]) for result in results] == [("d2", "2"), ("output 1", "3"), ("n d2", "4")]


def test_a_file_named_without_the_option_gets_a_hint(command):
    Path("game.dice").write_text("d6")
    assert "diceql -f game.dice" in command("game.dice").err


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["d6 +"], 1),
        (["d6 / (d6 - 1)"], 1),
        (["--roll", "--format", "json", "1 / 0"], 1),
        (["--format", "xml", "d6"], 2),
        (["--all=yes", "d6"], 2),
        (["--max-memory-mb", "nan", "d6"], 2),
        (["-D", "if=1", "d6"], 2),
        (["-f", "-", "-f", "-"], 2),
        (["9^9^9^9"], 3),
        (["--precision", "exact", "--max-memory-mb", "1", "1000d100"], 3),
    ],
)
def test_a_failure_prints_only_its_error(command, arguments, status):
    finished = command(*arguments)
    assert (finished.status, finished.out) == (status, "")
    assert finished.err.startswith("error: ")


def test_notes_go_to_standard_error_once(command):
    status, out, err = command("for n in 1..2: d66 + n")
    assert (status, err.count("note: ")) == (0, 1)
    assert "note" not in out


def test_auto_precision_says_when_it_approximates(command):
    assert "not exact" not in command("200d6").out
    assert "not exact" in command("--max-memory-mb", "100", "1000d1000").out


def test_the_examples_in_the_help_run(command):
    Path("game.dice").write_text("2d6")
    status, out, _ = command("--help")
    examples = [line.strip().split("  ")[0] for line in out.splitlines() if line.startswith("  diceql ")]
    assert status == 0
    assert len(examples) > 5
    for example in examples:
        assert command(*shlex.split(example)[1:]).status == 0, example


def test_version(command):
    assert command("--version") == (0, f"diceql {diceql.__version__}\n", "")


def test_a_seed_gives_the_same_rolls_as_the_library_in_every_format(command):
    rolls = list(diceql.Session().rolls("4d6kh3", times=5, seed=-7))
    values = [roll.value for roll in rolls]

    def rolled(format):
        return command("4d6kh3", "--roll", "--times", "5", "--seed", "-7", "--format", format).out

    assert rolled("table").splitlines() == [str(roll) for roll in rolls]
    assert list(map(int, rolled("plain").split())) == values
    assert [int(row["value"]) for row in csv.DictReader(io.StringIO(rolled("csv")))] == values
    assert [int(line.split("|")[2]) for line in rolled("markdown").splitlines()[2:]] == values
    entries = json.loads(rolled("json"))["rolls"]
    assert [sum(die["value"] for die in entry["dice"] if not die["dropped"]) for entry in entries] == values


def test_files_under_one_seed_roll_different_dice(command):
    Path("a.dice").write_text("d1000000000")
    first, second = plain(command, "-f", "a.dice", "--seed", "1", "d1000000000").split()
    assert first != second


def test_the_d20_dialect_has_its_own_meaning_and_no_names(command):
    assert command("--dialect", "d20", "15/2").out == "7\n"
    refused = command("--dialect", "d20", "-D", "n=2", "1d4")
    assert refused.status == 2
    assert "has none" in refused.err


@pytest.mark.parametrize(
    ("arguments", "out", "note"),
    [
        (["-D", "hp=40", "-f", "rules.dice", "twice"], "80", ""),
        (["-D", "hp=40", "-f", "rules.dice", "-f", "more.dice", "hp + twice"], "121", ""),
        (["-D", "hp=level * 10", "-D", "level=5", "-f", "rules.dice", "twice"], "100", ""),
        (["-D", "hp=level * 10", "-f", "rules.dice", "twice"], "60", ""),
        (["-D", "hp=1", "-D", "hp=hp + 1", "-f", "rules.dice", "twice"], "4", ""),
        (["-D", "hp=d2", "-f", "rules.dice", "maximum(hp - hp)"], "1", ""),
        (["-D", "hp=40", "-f", "rules.dice", "--roll", "--format", "plain", "twice"], "80", ""),
        (["-D", "hpp=40", "-f", "rules.dice", "twice"], "60", 'did you mean "hp"'),
        (["-D", "hp=40", "hp = 1; hp = 2; hp"], "2", '"hp = 2" replaces'),
        (["-D", "HP=40", "-f", "rules.anydice"], "80", ""),
        (["-D", "HP=1", "-D", "HP=HP + 1", "-f", "rules.anydice"], "4", ""),
    ],
)
def test_a_setting_takes_the_place_of_the_first_assignment(command, tmp_path, arguments, out, note):
    (tmp_path / "rules.dice").write_text("level = 3\nhp = 30\ntwice = 2 * hp")
    (tmp_path / "more.dice").write_text("hp = 50\nhp = hp + 1")
    (tmp_path / "rules.anydice").write_text("HP: 30\noutput 2 * HP")
    done = command(*arguments)
    assert (done.status, done.out.split()[-1]) == (0, out)
    assert note in done.err if note else not done.err


def test_an_explanation_leaves_the_results_alone(command):
    program = "def f(n) = if n <= 0 then 0 else 1 + f(n - d2); f(3)"
    explained = command("--explain", "--format", "csv", program)
    assert explained.out == command("--format", "csv", program).out
    assert "f had 5 states" in explained.err
    assert command("--explain", "--roll", program).status == 2
