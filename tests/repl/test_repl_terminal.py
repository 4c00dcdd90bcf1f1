"""The installed command in a real pseudo-terminal, read through a terminal emulator."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pexpect
import pyte
import pytest

UP, ALT_ENTER, CTRL_C, CTRL_D = "\x1b[A", "\x1b\r", "\x03", "\x04"


class Terminal:
    def __init__(self, folder, arguments, columns, environment):
        self.screen = pyte.Screen(columns, 200)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS")}
        usual = {"TERM": "xterm", "XDG_STATE_HOME": str(folder), "PYTHONIOENCODING": "utf-8"}
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "diceql", *arguments],
            cwd=folder,
            env=inherited | usual | environment,
            dimensions=(200, columns),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        self.child.delaybeforesend = None

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait(self, pattern):
        """Read until the screen matches."""
        while not re.search(pattern, self.text):
            try:
                data = self.child.read_nonblocking(65536, timeout=60)
            except (pexpect.TIMEOUT, pexpect.EOF):
                pytest.fail(f"never saw {pattern!r} in:\n{self.text}")
            self.received += data
            self.stream.feed(data)

    def type(self, keys, pattern):
        self.child.send(keys)
        self.wait(pattern)

    def enter(self, keys, pattern=""):
        """Type an entry, and wait for its output to end with the pattern and for the next prompt."""
        prompts = len(re.findall(r"(?m)^\w*>", self.text))
        self.type(keys + "\r", rf"\A(?>(?s:.*?)(?m:^)\w*>){{{prompts + 1}}}\Z")
        assert re.search(rf"(?:{pattern})\n\w*>\Z", self.text), self.text

    def leave(self, keys):
        self.child.send(keys)
        self.child.expect(pexpect.EOF, timeout=60)
        assert b"Traceback" not in self.received + self.child.before
        return self.child.wait()

    def workers(self):
        pid = self.child.pid
        return [int(worker) for worker in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.fixture
def start(tmp_path):
    terminals = []

    def start(*arguments, columns=80, **environment):
        terminals.append(Terminal(tmp_path, ["--format", "plain", *arguments], columns, environment))
        terminals[-1].wait(r"\n\w*>\Z")
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.child.close(force=True)


def test_a_session_with_preview_completion_errors_and_history(start):
    terminal = start("-D", "n=7")
    terminal.type("n d6", r"> n d6\n +mean 24\.5.*█")
    assert {cell.fg for cell in terminal.screen.buffer[terminal.screen.cursor.y].values()} > {"default"}
    terminal.type(CTRL_C, r"> n d6\ndiceql>\Z")
    terminal.enter("attack = d20 + 5")
    terminal.enter("2d6r1", "hint: .*ro1(?s:.*)")
    terminal.type("m\t", r"max\(.*\n(.*\n)*.*mean\(x\)")
    terminal.type("ea\t", r"> mean\(\n")
    terminal.type("att\t", r"> mean\(attack\n")
    terminal.enter(")", "31/2")
    terminal.enter("ans * 2", "31")
    assert terminal.leave(CTRL_D) == 0

    later = start()
    later.type(UP, r"> ans \* 2")
    later.type(UP, r"> mean\(attack\)")
    later.type(CTRL_C, r"diceql>\Z")
    assert later.leave(":quit\r") == 0


def test_entries_of_several_lines(start):
    terminal = start()
    terminal.type("def f(x) =\r", r"=\n +\.\.\.")
    terminal.enter("x + 1")
    terminal.type("f(1)" + ALT_ENTER, r"f\(1\)\n +\.\.\.")
    terminal.enter("  + 10", "12")
    terminal.enter("\x1b[200~a = 5\r\r# a comment\rb = a\r\t+ 1\rf(b)\r\x1b[201~", "7")
    terminal.enter("c = 1\r  + 2")
    terminal.enter("c", "3")
    terminal.type("(1 +\r", r"\(1 \+\n +\.\.\.")
    terminal.enter("", r"(?s:error: .*)")


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_ctrl_c_stops_work_that_cannot_be_interrupted(start):
    terminal = start()
    terminal.enter("x = 20; x + 1", "21")
    for worker in terminal.workers():  # a stopped process is as deaf as one in a native call
        os.kill(worker, signal.SIGSTOP)
    terminal.type("x = 0; 3d6\r", r"working\.\.\.")
    terminal.type(CTRL_C, r"Stopped.*\ndiceql>\Z")
    terminal.enter("x + ans", "41")
    workers = terminal.workers()
    assert terminal.leave(CTRL_D) == 0
    assert len(workers) == 2
    assert not any(Path(f"/proc/{worker}").exists() for worker in workers)


def test_save_asks_first_and_its_file_runs_with_f(start, tmp_path):
    (tmp_path / "game.dice").write_text("x = 1\n")
    terminal = start("-f", "game.dice", "-D", "n=4", "--interactive")
    terminal.enter("x = x + n")
    terminal.type(":save game.dice\r", r"Overwrite it\? \[y/N\]\Z")
    terminal.enter("", r"Not saved\.")
    assert (tmp_path / "game.dice").read_text() == "x = 1\n"
    terminal.type(":save game.dice\r", r"Overwrite it\? \[y/N\]\Z")
    terminal.enter("y", "Saved 3 definitions.*")
    command = [sys.executable, "-m", "diceql", "--format", "plain", "-f", "game.dice", "x"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout == "5\n"


def test_a_narrow_ascii_terminal_without_colour_or_history(start, tmp_path):
    (tmp_path / "diceql").write_text("a file where the folder should be")
    terminal = start("--format", "table", columns=28, NO_COLOR="1", PYTHONIOENCODING="ascii")
    terminal.type("2d4", r"> 2d4\nmean 5")
    terminal.enter("")
    terminal.enter("1 / 0")
    assert "history isn't being" in terminal.text
    assert "25.00%" in terminal.text
    assert terminal.received.isascii()
    assert not re.search(rb"\x1b\[(\d+;)*(3|4|9|10)\d(;\d+)*m", terminal.received)


def test_a_dumb_terminal(start):
    terminal = start(TERM="dumb")
    terminal.enter("6 * 7", "42")
    assert b"\x1b" not in terminal.received
