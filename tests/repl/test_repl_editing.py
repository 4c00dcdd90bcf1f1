"""Completion, highlighting, previews and history, without a terminal."""

import os
import threading
from contextlib import closing
from pathlib import Path

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from diceql import Session
from diceql.errors import Source, display_width
from diceql.shell.repl.bench.workbench import Workbench
from diceql.shell.repl.editor.completion import PromptCompleter, enclosing_call
from diceql.shell.repl.editor.highlighting import styled
from diceql.shell.repl.editor.history import TolerantHistory, history_path
from diceql.shell.repl.editor.previews import Previewer
from diceql.shell.repl.editor.toolbar import Toolbar
from diceql.shell.repl.entries import is_unfinished, programs_to_preview


@pytest.fixture(scope="module")
def workbench():
    with Workbench(Session()) as workbench:
        workbench.run(Source("level = 3\nattack = d20 + 5\ndef damage(roll, ac) = roll - ac"))
        yield workbench


@pytest.fixture(scope="module")
def toolbar_line(workbench):
    ready = threading.Semaphore(0)
    with closing(Previewer(workbench, True, ready.release)) as previewer:
        toolbar = Toolbar(workbench, previewer)

        def line(text, width=100):
            while previewer.preview(programs_to_preview(text), width) is None:
                assert ready.acquire(timeout=60)
            return toolbar.line(Document(text), width)[1]

        yield line


def completions(workbench, text):
    return list(PromptCompleter(workbench).get_completions(Document(text), CompleteEvent()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + att", ["attack"]),
        ("lev", ["level"]),
        ("dam", ["damage("]),
        ("large", ["largest_set("]),
        ("let a = d6 giv", ["given"]),
        (":ro", [":roll"]),
        (":roll 1 + att", ["attack"]),
        (":view at", ["at-least", "at-most"]),
        (":help win", ["wins"]),
        ("3d", []),
        ('d6 as "att', []),
        ("d6 # att", []),
        (":nonsense a", []),
    ],
)
def test_completion(workbench, text, expected):
    assert [completion.text for completion in completions(workbench, text)] == expected


def test_anydice_has_its_own_completions_and_signatures():
    with Workbench(Session(dialect="anydice")) as workbench:
        workbench.run(Source('HIT: d20 function: high roll R:n { result: R } set "explode depth" to 3'))
        expected = {
            "out": ["output"],
            "output H": ["HIT"],
            "output [hig": ["high roll ", "highest ", "highest of "],
            "output #[so": ["sort "],
            "output [3d6 con": ["contains "],
            "output [explode d6] na": ["named"],
            "output hig": [],
            "exp": [],
            "\\ out": [],
        }
        assert {text: [each.text for each in completions(workbench, text)] for text in expected} == expected
        assert enclosing_call("output [highest of [absolute d4] and ", workbench)[0] == "[highest of A and B]"
        assert enclosing_call("output [high roll 2d6", workbench)[0] == "[high roll R:n]"
        assert enclosing_call("output [sort 2d6]", workbench) is None


def test_completion_shows_signatures_and_finds_files(workbench, tmp_path):
    assert completions(workbench, "dam")[0].display_text == "damage(roll, ac)"
    assert completions(workbench, "win")[0].display_text == "wins(p, q)"
    (tmp_path / "game.dice").touch()
    assert [completion.text for completion in completions(workbench, f":load {tmp_path}/ga")] == ["me.dice"]


@pytest.mark.parametrize(
    ("text", "name"),
    [("wins(3d6, ", "wins"), ("wins(nth(3d6", "nth"), ("wins(nth(3d6, 1), (", "wins"), ('damage(")", ', "damage")],
)
def test_the_enclosing_call(workbench, text, name):
    assert enclosing_call(text, workbench)[0].startswith(f"{name}(")
    assert enclosing_call(text + ")))", workbench) is None


@pytest.mark.parametrize("text", ["1 +", "max(d6,", "def f(x) =", "let a = d6", "if true then 1", ":roll (d6", "x ="])
def test_unfinished_input(text):
    assert is_unfinished(text, "diceql")


@pytest.mark.parametrize("text", ["", "3d6", "1 + )", "2d6r1 +", "# (", ":help (", "(1 +\n:reset", "max(1,\n  2)"])
def test_finished_or_hopeless_input(text):
    assert not is_unfinished(text, "diceql")


def test_unfinished_anydice():
    assert is_unfinished("loop N over {1..3} {", "anydice")
    assert not is_unfinished("loop N over {1..3} { output N }", "anydice")


@pytest.mark.parametrize(
    ("text", "dialect", "marked"),
    [
        ('let p = d6 in mean(p) as "x" # why', "diceql", {"let": "keyword", "mean": "function", "# why": "comment"}),
        (':roll d6 + "open', "diceql", {":roll": "command", "+": "operator"}),
        ('output 3d6 named "x" \\ why', "anydice", {"output": "keyword", "3d6": "dice", '"x"': "text"}),
    ],
)
def test_highlighting_marks_tokens_and_keeps_the_text(text, dialect, marked):
    pieces = styled(text, dialect)
    assert "".join(piece for _, piece in pieces) == text
    assert {(f"class:code.{kind}", piece) for piece, kind in marked.items()} <= set(pieces)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7d6", "24.5"),
        (":roll attack + level", "18.5"),
        ("wins(3d6, ", "wins(p, q)"),
        ("1 + larg", "largest_set("),
        (":vi", ":view"),
        ("9^9^9^9", "too large to preview"),
        ("d6 / 0", "zero"),
        ("def g(x) = x + 40\n:format plain\ng(2)", "= 42"),
        ("def g(x) = x + 40\n:format plain\n:roll g(2)", "= 42"),
        (":load game.dice\ng(2)", "Enter runs it"),
        ("2\n:format plain\nans + 1", "Enter runs it"),
    ],
)
def test_the_toolbar(toolbar_line, text, expected):
    assert expected in toolbar_line(text)
    assert display_width(toolbar_line(text, 9)) <= 9


def test_a_preview_changes_no_name_and_sees_new_ones(workbench, toolbar_line):
    assert toolbar_line("attack = 1; attack") == "= 1"
    assert "15.5" in toolbar_line("attack")
    workbench.run(Source("bonus = 41"))
    assert toolbar_line("bonus + 1") == "= 42"


def test_history_follows_the_xdg_rules(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.setenv("XDG_STATE_HOME", "/state")
    assert history_path() == Path("/state/diceql/history")
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    assert history_path() == Path("/home/someone/.local/state/diceql/history")


def test_history_is_private_plain_text_and_survives_corruption(tmp_path):
    path = tmp_path / "diceql" / "history"
    TolerantHistory(path).store_string("def f(x) =\n  x")
    assert path.read_text().endswith("+def f(x) =\n+  x\n")
    assert path.stat().st_mode & 0o077 == 0
    with path.open("ab") as file:
        file.write(b"\xff\x00\xfe torn")
    TolerantHistory(path).store_string("3d6 \udcff")
    assert list(TolerantHistory(path).load_history_strings()) == ["3d6 ?", "def f(x) =\n  x"]


@pytest.mark.parametrize("obstruct", [Path.mkdir, os.mkfifo])
def test_unusable_history_warns_once(tmp_path, obstruct):
    obstruct(tmp_path / "history")
    history = TolerantHistory(tmp_path / "history")
    assert list(history.load_history_strings()) == []
    history.append_string("3d6")
    assert "isn't being kept" in history.take_warning()
    history.append_string("d20")
    assert history.take_warning() == ""
    assert history.get_strings() == ["3d6", "d20"]


@pytest.mark.parametrize("use", [TolerantHistory.load_history_strings, lambda history: history.store_string("d4")])
def test_history_that_others_can_read_is_made_private(tmp_path, use):
    path = tmp_path / "history"
    path.write_text("+3d6\n")
    path.chmod(0o664)
    use(TolerantHistory(path))
    assert path.stat().st_mode & 0o777 == 0o600
    assert "+3d6" in path.read_text()
