"""Programs written for a release keep working, and what users stored with it opens whole.

Each folder here was written by the release that it is named for, through record.py. Never edit one to pass a test.
"""

import json
import pickle
import re
import shutil
from enum import EnumType
from pathlib import Path

import observations
import pytest

import diceql
from diceql.shell.cli import main
from diceql.shell.repl.editor.history import TolerantHistory, history_path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/answers.jsonl"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)

# Answers that changed on purpose, each with a program that still gives the old one. CHANGELOG.md has the step.
UPGRADED = {
    "n = 1\ndef plus(x) = x + n\nfor n in 10..11: n * 100 + (let n = 50 in plus(n))": (
        "m = 1\ndef plus(x) = x + m\nfor n in 10..11: n * 100 + (let n = 50 in plus(n))"
    )
}
CAUSE = re.compile(r"(?<=rests on ).*\Z", re.DOTALL)  # of an estimate, in its note; CHANGELOG.md has this too


def rows(release, name):
    return [json.loads(line) for line in (release / f"{name}.jsonl").read_text(encoding="utf-8").split("\n")[:-1]]


def recorded(name, title):
    found = [pytest.param(release, row, id=title(row)) for release in RELEASES for row in rows(release, name)]
    return pytest.mark.parametrize(("release", "row"), found)


def limited_to(new, old):
    """A JSON document without the keys that it has gained."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: limited_to(new[key], old[key]) for key in new if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(limited_to, new, old))
    return new


@recorded("answers", lambda row: row[1][:40])
def test_exact_answers_and_totals(release, row):
    dialect, text, expected = row
    assert observations.answers(UPGRADED.get(text, text), dialect) == expected


@recorded("commands", lambda row: " ".join(row["arguments"]))
def test_flags_and_output_formats(release, row, capsys, monkeypatch):
    monkeypatch.chdir(HERE)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("LC_ALL", raising=False)
    assert main(row["arguments"]) == row["status"]
    output = capsys.readouterr().out
    if "json" in row["arguments"]:
        expected = json.loads(row["output"])
        assert limited_to(json.loads(output), expected) == expected
    else:
        assert CAUSE.sub("", output) == CAUSE.sub("", row["output"])


@each_release
def test_public_names_take_the_same_arguments(release):
    present = observations.interface()
    for name, before in rows(release, "interface"):
        assert name in present
        is_enum = isinstance(getattr(diceql, name, None), EnumType)  # its signature is Python's, and varies with it
        if before is not None and not is_enum:
            assert present[name][: len(before)] == before, name
            added = present[name][len(before) :]
            assert all(default is not None or kind.startswith("VAR_") for _, kind, default in added), name


@recorded("objects", lambda row: row[0])
def test_pickles_open(release, row):
    name, expected = row
    stored = pickle.loads(pickle.loads((release / "objects.pickle").read_bytes())[name])
    found = observations.described(stored)
    if (release.name, name) == ("1.0.0", "cut"):  # its program is gone, so nothing bounds what its table left out
        assert "mean of this roll is left out" in found[6].pop()
    assert found == expected
    if isinstance(stored, diceql.Distribution):
        assert str(stored)
        assert not stored.exact or diceql.evaluate("x", variables={"x": stored}) == stored


@each_release
@pytest.mark.parametrize(
    ("file", "dialect", "question", "meaning"),
    [
        ("saved.dice", "diceql", "damage(attack, d4)", "if d20 >= 10 then 2d4 else 0"),
        ("saved.dice", "diceql", "stat", "4d6kh3 + 1"),
        ("saved.dice", "diceql", "größe", r'd{"groß": 1, "a \"b\"": 2}'),
        ("saved.anydice", "anydice", "output [twice X]", "4 * d4 + 2"),
    ],
)
def test_saved_definitions_load(release, file, dialect, question, meaning, capsys):
    assert main(["--format", "json", "--dialect", dialect, "-f", str(release / file), question]) == 0
    (result,) = json.loads(capsys.readouterr().out)["results"]
    found = [(each["value"], each["probability"]) for each in result["outcomes"]]
    assert found == list(diceql.evaluate(meaning).chances())


@each_release
def test_history_is_found_and_read(release, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "diceql").mkdir()
    shutil.copyfile(release / "history", tmp_path / "diceql" / "history")
    assert list(TolerantHistory(history_path()).load_history_strings())[::-1] == rows(release, "entries")
