"""`use`, and which files a program may read."""

import os
import subprocess
import sys

import pytest

import diceql

RULES = {
    "rules/core.dice": 'use "dice.dice"\ndef hit(ac) = attack >= ac\n1/0',
    "rules/dice.dice": "bonus = 5\nattack = d20 + bonus",
}


def value(program, files, **options):
    return diceql.evaluate(program, files=files, **options).mean()


def refusal(program, files):
    with pytest.raises(diceql.DiceError) as caught:
        diceql.run(program, files=files)
    return caught.value


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "game/rules").mkdir(parents=True)
    (tmp_path / "secret.dice").write_text("x = 1")
    for name, text in RULES.items():
        (tmp_path / "game" / name).write_text(text)
    return tmp_path / "game"


def test_definitions_come_by_relative_paths_and_results_are_skipped(folder):
    for files in (RULES, folder, str(folder)):
        assert value('use "rules/core.dice"\n20 * P(hit(15))', files) == 11
        assert diceql.roll('use "./rules/dice.dice"; bonus', files=files).value == 5


def test_use_is_still_a_name():
    assert [each.label for each in diceql.run('use = 2\nuse\n"a"\nuse as "b"')] == ["use", '"a"', "b"]


def test_two_files_may_use_a_third():
    files = {"a": 'use "c"; n = n + 1', "b": 'use "c"', "c": "n = 1"}
    assert value('use "a"; use "b"; n', files) == 2


def test_a_circle_is_spelled_out():
    error = refusal('use "a"', {"a": 'use "b"', "b": 'use "a"'})
    assert (error.file, error.message.partition(": ")[2]) == ("b", "a, which uses b, which uses a")


@pytest.mark.parametrize("text", ["x = 1\ny = (", "x = 1\ny = z", "x = 1\ny = 1/0"])
def test_an_error_points_into_the_used_file(text):
    error = refusal('use "a.dice"; y', {"a.dice": text})
    assert (error.file, error.line) == ("a.dice", 2)


@pytest.mark.parametrize("again", ["bonus = 1", "def hit(ac) = 1"])
def test_defining_a_name_again_gets_a_note(again):
    program = f'use "rules/core.dice"; {again}; d6'
    assert "again, in place of the one from rules/" in diceql.evaluate(program, files=RULES).notes[0]
    assert diceql.roll(program, files=RULES).notes
    assert not diceql.evaluate('use "rules/core.dice"; use "rules/dice.dice"; d6', files=RULES).notes


def test_an_override_reaches_each_file():
    assert value('use "rules/dice.dice"; attack', RULES, overrides={"bonus": 0}) == 10.5
    assert value('use "rules/dice.dice"; bonus = 7; bonus', RULES, overrides={"bonus": 0}) == 0


def test_nothing_is_read_unless_the_host_says_so(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert "files=" in refusal('use "rules/dice.dice"', None).hint
    assert "no such file" in refusal('use "rules/dice.dice"', {}).message
    assert "files must" in refusal("1", folder / "nowhere").message
    assert "files must" in refusal('use "a"', {"a": 3}).message


@pytest.mark.skipif(sys.platform == "win32", reason="links and pipes")
def test_nothing_leads_out_of_a_folder(folder):
    (folder / "link.dice").symlink_to(folder.parent / "secret.dice")
    (folder / "up").symlink_to(folder.parent)
    outside = ["../secret.dice", "rules/../../secret.dice", "../game/rules/dice.dice", "link.dice", "up/secret.dice"]
    for path in [*outside, "up/secre.dice", folder.parent / "secret.dice"]:
        assert "leads out" in refusal(f'use "{path}"', folder).message
    os.mkfifo(folder / "pipe")
    assert "pipe or a device" in refusal('use "pipe"', folder).message
    assert refusal('use "rules/cor.dice"', folder).hint == 'did you mean "rules/core.dice"?'


def test_a_changed_file_is_read_again():
    session = diceql.Session(files=(files := {}))
    for number in range(4):
        files["a"] = f"n = {number}"
        assert session.evaluate('use "a"; n').mean() == number


def test_a_new_worker_gets_the_files_as_they_were_read(folder):
    with diceql.IsolatedSession(files=folder) as session:
        session.run('use "rules/core.dice"')
        (folder / "rules/dice.dice").write_text("bonus = 9")
        session._replica._worker.kill()
        assert session.evaluate("bonus").mean() == 5
        assert session.evaluate('use "rules/dice.dice"; bonus').mean() == 9


def test_the_command_reads_beside_the_file_and_sets_its_names(folder):
    (folder / "main.dice").write_text('use "rules/core.dice"\nmean(attack)')
    command = [sys.executable, "-m", "diceql", "-D", "bonus=1/2", "-f", "game/main.dice"]
    done = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("11\n", "")
