"""Entries and commands, without a terminal."""

import json
import os
import signal

import pytest

import diceql
from diceql import DiceError, Session
from diceql.anydice.values.builtins import BUILTINS
from diceql.api import editing
from diceql.output.options import Options
from diceql.shell.progress import Meter
from diceql.shell.repl import commands, help_pages
from diceql.shell.repl.bench.workbench import Workbench
from diceql.shell.repl.console import Console


class User:
    def __init__(self, workbench, capsys):
        self.workbench, self.capsys = workbench, capsys
        self.agrees, self.questions = False, []
        self.context = commands.Context(workbench, Console(Options(format="plain"), Meter()), self.confirm)

    def confirm(self, question):
        self.questions.append(question)
        return self.agrees

    def __call__(self, *entries):
        """What the last entry prints."""
        for entry in entries:
            self.capsys.readouterr()
            commands.enter(self.context, entry)
        return "".join(self.capsys.readouterr()).strip()

    def refusal(self, entry):
        with pytest.raises(DiceError) as caught:
            self(entry)
        return caught.value.render()

    def lose_worker(self):
        pid = self.workbench._replica._worker._process.pid
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)


@pytest.fixture(scope="module")
def workbench():
    with Workbench(Session()) as workbench:
        yield workbench


@pytest.fixture
def user(workbench, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workbench.reset()
    workbench.dialect, workbench.precision = "diceql", "exact"
    return User(workbench, capsys)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["3d6", "mean(ans)"], "21/2"),
        (["2", "ans * 3", "ans + 1"], "7"),
        (["4d6", "maximum(highest(ans, 3))"], "18"),
        (['d4 vs d8 as "big"', "maximum(ans)"], "8"),
        (["for n in 1..3, m in {-1/2}: n d6 + m", "mean(ans)"], "10"),
        (["x = 1; x + 1; x = 50", "ans + x"], "52"),
        (["7", "x = 1", "ans"], "7"),
        (["ans = 5; ans + 1", "ans"], "5"),
        (["1 +  # one\n  2", "ans"], "3"),
        ([":roll 3d1", "ans + 1"], "4"),
    ],
)
def test_ans_is_the_last_result(user, entries, expected):
    assert user(*entries) == expected


def test_a_failed_entry_changes_nothing(user):
    user("x = 1", "10")
    assert "zero" in user.refusal("x = 2; 5; 1 / 0")
    assert user("x + ans") == "11"


def test_roll_alone_rolls_the_last_entry_without_repeating_its_definitions(user):
    assert "nothing to roll" in user.refusal(":roll")
    user("x = 1", "x = x + 1; x * d1", "x = 40")
    assert user(":roll", ":roll", "ans + x") == "42"


def test_changing_the_display_shows_the_last_results_again_even_in_a_new_worker(user):
    user("x = d2", "x", "x = d20")
    user.lose_worker()
    assert json.loads(user(":format json"))["results"][0]["total"] == "2"
    assert "1/2" in user(":format table", ":fractions on")
    assert "at least" in user(":view at-least")
    assert user(":format plain", "maximum(x) + maximum(ans)") == "22"


def test_all_unfolds_a_long_table(user):
    folded = user(":format table", "d300")
    assert len(folded.splitlines()) < 60 < 300 < len(user("--all").splitlines())
    assert user(":all") == folded


def test_plot_draws_the_last_results(user, tmp_path):
    assert "no result yet" in user.refusal(f":plot {tmp_path}/chart.svg")
    user("3d6 vs d20", f':plot "{tmp_path}/my chart.svg"')
    assert "<svg" in (tmp_path / "my chart.svg").read_text()


def test_each_dialect_has_its_own_names(user):
    user("X = 1", ":dialect anydice", "X: 2")
    assert user(":names") == "X: 2"
    assert user("output X + 1").endswith("3")
    assert user(":dialect diceql", "X") == "1"


def test_precision_applies_to_later_entries(user):
    assert '"exact": true' in user(":format json", "3d6")
    assert '"exact": false' in user(":precision approx", "3d6")


def test_trials_and_seed_apply_to_later_entries(user):
    assert "2,000 trials" in user(":precision sample", ":trials 2,000")
    first = user("3d6")
    assert "a simulation of 2,000 trials" in first
    assert "is 7" in user(":seed 7")
    assert first != user("3d6")
    assert "from 1 up" in user.refusal(":trials 0")
    assert "not a whole number" in user.refusal(":seed x")


def test_names_and_reset(user):
    assert user("x = 1", "def x(a) = a", "x = 2", ":names").splitlines() == ["x = 2", "def x(a) = a"]
    assert "Nothing is defined" in user(":reset", ":names")
    assert "x" in user.refusal("x")


def test_a_pasted_session_may_mix_commands_and_programs(user):
    assert user("x = 4\n:names\nx +\n  1").splitlines() == ["x = 4", "5"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (":veiw", "did you mean :view?"),
        (":view sideways", "at-least"),
        (":reset now", "takes nothing"),
        (":load", "needs the name of a file"),
        (":load missing.dice", "no such file"),
        (":load .", "folder"),
        (":load -", "no such file"),
        (":help winns", ":help wins"),
        (":roll x = 1", "nothing in this to roll"),
        (":save nothing.dice", "no definitions"),
        (":z\x1b[2J", "\\x1b"),
    ],
)
def test_wrong_commands_say_what_is_wrong(user, entry, expected):
    assert expected in user.refusal(entry)


def test_help_comes_from_the_declarations(user, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    overview = user(":help")
    assert all(command.usage in overview for command in commands.COMMANDS.values())
    for function in editing.functions():
        page = user(f":help {function.name}")
        assert function.name in overview
        assert function.signature in page and function.summary in page and function.example in page
    assert user("attack = d20 + 5", ":help attack") == "attack = d20 + 5"
    assert user(":help save") == user(":help :save")


def test_help_follows_the_dialect(user):
    overview = user(":dialect anydice", ":help")
    assert "absolute" in overview and "wins" not in overview
    assert "[highest N of DICE]" in user(":help highest") and "highest(" not in user(":help highest")
    assert all(user(f":help {keyword}") for keyword in editing.keywords("anydice"))
    assert "result: N + N" in user("function: twice N:n { result: N + N }", ":help twice")
    assert "no help" in user.refusal(":help wins")


def test_anydice_help_covers_every_built_in_with_examples_that_run():
    functions = editing.functions("anydice")
    shapes = {tuple(word if word.islower() else None for word in each.signature[1:-1].split()) for each in functions}
    assert shapes == set(BUILTINS)
    examples = [example for rows in help_pages.TOPICS["anydice"].values() for example, _ in rows]
    assert diceql.run("\n".join([*examples, *(each.example for each in functions)]), dialect="anydice")


def test_help_fits_a_narrow_terminal(user, monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    for topic in ("", "wins", "let", "view"):
        assert max(map(len, user(f":help {topic}").splitlines())) <= 24


def test_the_examples_in_help_run():
    session = Session(variables={"ans": 1}, files={"rules.dice": "attack = d20"})
    examples = [example for rows in help_pages.TOPICS["diceql"].values() for example, _ in rows]
    assert all(session.run(example) or session.definitions()[-1].text == example for example in examples)


def test_bare_words_are_commands_unless_they_are_names(user):
    with pytest.raises(commands.Quit):
        user("exit")
    assert user("exit = 3", "exit") == "3"


def test_save_and_load_keep_redefinitions_and_what_ans_was(user, tmp_path):
    user("x = d6", "y = x + 1", "x = x * 10", "def f(a) =\n  a + y", "d100", "2d4", "ans + 1", "z = ans", "d12")
    user(":save game.dice")
    saved = (tmp_path / "game.dice").read_text()
    assert saved == "x = d6\ny = x + 1\nx = x * 10\ndef f(a) =\n  a + y\nans = 2d4\nans = ans + 1\nz = ans\n"
    question = "(mean(x), mean(f(1)), mean(z))"
    assert user(question) == user(":reset", ":load game.dice", question)
    user(":save again.dice")
    assert (tmp_path / "again.dice").read_text() == saved


def test_save_keeps_an_ans_that_a_function_reads(user, tmp_path):
    user("def f() = ans", "def g() = f() + 1", "10", "x = g()", "20", "30", ":save game.dice")
    saved = (tmp_path / "game.dice").read_text()
    assert diceql.evaluate(saved + "(x, g())").value == (11, 31)
    assert "20" not in saved


def test_anydice_definitions_are_saved_as_anydice(user):
    user(":dialect anydice", "X: 2", "function: twice N:n { result: 2 * N }", "X: X + 1")
    assert ".anydice" in user.refusal(":save game.dice")
    assert ":dialect anydice" in user(":save game.anydice", ":reset", ":dialect diceql", ":load game.anydice")
    assert user(":dialect anydice", "output [twice X]").endswith("6")


def test_save_asks_before_overwriting_and_keeps_links_and_permissions(user, tmp_path):
    file = tmp_path / "game.dice"
    file.write_text("old")
    file.chmod(0o640)
    (tmp_path / "link.dice").symlink_to(file)
    assert user("x = 1", ":save link.dice") == "Not saved."
    assert (file.read_text(), user.questions) == ("old", ["link.dice exists. Overwrite it?"])
    user.agrees = True
    user(":save link.dice")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("x = 1\n", 0o640)


def test_a_failed_save_leaves_the_old_file_and_no_other(user, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "game.dice").write_text("old")
    user.agrees = True
    user("x = 1")
    assert "folder doesn't exist" in user.refusal(":save nowhere/game.dice")
    assert "it is a folder" in user.refusal(":save .")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "no space left" in user.refusal(":save game.dice")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"game.dice": "old"}


def test_an_error_in_a_loaded_file_names_it_and_loads_nothing(user, tmp_path):
    (tmp_path / "bad.dice").write_bytes("x = 1\r\n1 / 0\r\n".encode("utf-16"))
    assert "bad.dice:2" in user.refusal(":load bad.dice")
    assert "Nothing is defined" in user(":names")


def test_a_search_uses_the_names_and_sets_ans(user):
    assert user("stat = 2d4 + 1", ":fit stat using d4, d[0..5] top 1") == "0 2d4 + 1"
    assert user("maximum(ans)") == "9"
    assert user("top = 3", "3d4", ":fit --using 'd4' --top=1") == "0 3d4"
    assert user(":fit top + top * d1 using d4 top 1") == "0 6"
    assert "no dice" in user.refusal(":fit d6 using")
    assert "whole number" in user.refusal(":fit d6 top ten")
    assert "needs a roll" in user.refusal(":reset\n:fit")


def test_a_search_is_shown_again_and_exported_even_by_a_new_worker(user, tmp_path):
    user(":fit 2d4 using d4 top 2")
    user.lose_worker()
    assert json.loads(user(":format json"))["fits"][0]["source"] == "2d4"
    user(":export fits.csv", ":plot fits.svg")
    assert (tmp_path / "fits.csv").read_text().splitlines()[1] == '"2d4",0.0,5.0,1.5811388'
    assert "target: 2d4" in (tmp_path / "fits.svg").read_text()


@pytest.mark.parametrize(("name", "format_"), [("t.csv", "csv"), ("t.json", "json"), ("my table.MD", "markdown")])
def test_export_writes_what_the_format_shows(user, tmp_path, name, format_):
    assert user('d2 as "épée" vs d3', f":export {name}") == f"Wrote {name}."
    assert (tmp_path / name).read_text("utf-8").strip() == user(f":format {format_}")


def test_export_asks_before_it_overwrites(user, tmp_path):
    assert "no result yet" in user.refusal(":export t.csv")
    (tmp_path / "t.csv").write_text("mine")
    assert user("d2", ":export t.csv") == "Not saved."
    assert (tmp_path / "t.csv").read_text() == "mine"
    user.agrees = True
    user(":export t.csv")
    assert (tmp_path / "t.csv").read_text().startswith("label,")
    assert ".csv" in user.refusal(":export t.xlsx")


def test_save_says_that_a_csv_name_gets_definitions(user, tmp_path):
    assert ":export t.csv" in user.refusal("d6\n:save t.csv")
    assert ":export t.csv" in " ".join(user("x = d6", ":save t.csv").split())
    assert (tmp_path / "t.csv").read_text() == "x = d6\n"
    assert "export" not in user(":save t.txt")


def test_printing_counts_against_the_limits(capsys):
    with Workbench(Session(limits=diceql.Limits(memory_mb=20))) as workbench:
        user = User(workbench, capsys)
        assert "printing this" in user.refusal(":format table\n:all on\nd140000")


def test_a_rolled_estimate_never_becomes_an_exact_ans(user):
    assert "is an estimate" in user("7", ":roll stddev(d6)")
    assert user("ans") == "7"


def test_ans_keeps_the_names_of_a_record(user):
    assert user("(hp: d1, mp: 3)", "ans.mp") == user(":roll (hp: d1, mp: 3)", "ans.mp") == "3"


def test_export_after_a_roll_says_which_result_it_wrote(user):
    assert "those of d2" in user("d2", ":roll 3d6", ":export t.csv")


@pytest.mark.parametrize("command", [":plot t.svg", ":export t.svg", ":export t.csv", ":save t.dice"])
def test_no_file_is_overwritten_without_one_question(user, tmp_path, command):
    path = tmp_path / command.split()[1]
    path.write_text("mine")
    assert user("x = d4; x", command).endswith("Not saved.")
    assert path.read_text() == "mine"
    user.agrees = True
    user(command)
    assert path.read_text() != "mine"
    assert len(user.questions) == 2


def test_save_says_what_it_leaves_out(user):
    assert ":dialect diceql" not in user("3d6", ":dialect anydice", "X: d4", ":save g.anydice")
    user(":dialect diceql")
    assert ":save g.anydice" in user.refusal(":save g.dice")
    assert ":dialect anydice, and then :save g.anydice" in " ".join(user("x = d4", ":save g.dice").split())


def test_ans_keeps_the_numbers_of_a_sweep(user):
    assert user("hp = 1; def f() = hp", "for hp in 2..3, k in {10}: f() + k", "ans") == "13"


def test_overrides_hold_for_files_and_are_saved(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.dice").write_text("hp = 30\ntwice = 2 * hp\ntwice\nhp = 5\n")
    with Workbench(Session(), {"diceql": {"hp": diceql.parse("hp = 40")}}) as workbench:
        user = User(workbench, capsys)
        assert user(":load g.dice").startswith("80")
        user.lose_worker()
        assert user("twice + hp") == "85"
        assert user("hp = 6; hp") == "6"
        user(":save s.dice")
        assert (tmp_path / "s.dice").read_text() == "hp = 40\ntwice = 2 * hp\nhp = 5\nhp = 6\n"
        assert user(":reset", ":load g.dice").startswith("60")


def test_explain_counts_the_states_of_a_roll_or_of_the_last_entry(user):
    assert "no result yet" in user.refusal(":explain")
    user("def f(n) = if n <= 0 then 0 else 1 + f(n - d2)")
    assert 'f had 11 states, with 11 values of "n"' in user(":explain mean(f(9))")
    assert "f had 7 states" in user("mean(f(5))", ":explain")
    assert "no result in this" in user.refusal(":explain x = 3")
