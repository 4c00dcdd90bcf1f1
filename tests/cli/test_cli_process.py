"""The command as a process: signals, pipes, encodings and terminals."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and terminals")

COMMAND = [sys.executable, "-m", "diceql"]
PATIENCE = 60
# The command, with its evaluation swapped for one native call that never returns to the interpreter.
STUCK = """
import itertools, os, sys
from diceql import Progress, Session
from diceql.shell import cli
def run(session, program):
    print("started", os.getpid(), flush=True)
    session.progress(Progress(1, 500, 12345))
    sum(itertools.repeat(0))
Session.run = run
sys.exit(cli.main())
"""


def environment(**changes):
    kept = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS")}
    return kept | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"} | changes


def start(command):
    # A test runner in the background ignores Ctrl-C, and its children would too.
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def terminal(command, width=80, **changes):
    import pexpect

    return pexpect.spawn(
        command[0],
        command[1:],
        env=environment(**changes),
        dimensions=(24, width),
        encoding="utf-8",
        timeout=PATIENCE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_ends_even_a_native_call(sent, status):
    with start([sys.executable, "-c", STUCK, "d6"]) as process:
        worker = int(process.stdout.readline().split()[1])
        process.send_signal(getattr(signal, sent))
        assert process.communicate(timeout=PATIENCE) == (b"", b"")
    assert process.returncode == status
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_signal_that_interrupts_no_wait_is_still_answered():
    unnoticed = (
        "import _thread, os, threading\n"
        "os.register_at_fork(after_in_parent=threading.Timer(1, _thread.interrupt_main).start)"
    )
    with start([sys.executable, "-c", unnoticed + STUCK, "d6"]) as process:
        try:
            assert process.wait(PATIENCE) == 130
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the work ends when its native call returns")
def test_killing_the_command_ends_its_work():
    with start([sys.executable, "-c", STUCK, "d6"]) as process:
        worker = int(process.stdout.readline().split()[1])
        process.kill()
        try:
            assert process.communicate(timeout=PATIENCE) == (b"", b"")  # the pipes stay open while the work lives
        except subprocess.TimeoutExpired:
            os.kill(worker, signal.SIGKILL)
            raise


@pytest.mark.parametrize("module", ["diceql.shell.interrupts", "diceql.errors", "diceql.output.formats.table"])
def test_ctrl_c_during_any_import_is_quiet(module):
    script = f"""
import os, runpy, signal, sys
class Interrupter:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
runpy.run_module("diceql", run_name="__main__")
"""
    with start([sys.executable, "-c", script, "d6"]) as process:
        assert process.communicate(timeout=PATIENCE) == (b"", b"")
    assert process.returncode == 130


def test_work_that_the_system_ends_is_over_a_limit():
    with start([sys.executable, "-c", STUCK, "d6"]) as process:
        os.kill(int(process.stdout.readline().split()[1]), signal.SIGKILL)
        assert b"memory" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 3


def test_progress_shows_during_a_native_call_and_is_erased():
    child = terminal([sys.executable, "-c", STUCK, "d6"])
    child.expect(r"working\.\.\. \d+ s, 12,345 states, 4\d\d s left")
    child.sendintr()
    rest = child.read()
    assert rest.endswith("\r\x1b[K")
    assert child.wait() == 130


@pytest.mark.parametrize("arguments", [["--format", "plain", "100d100"], ["--times", "1000000000", "d6"]])
def test_a_closed_pipe_ends_it_quietly(arguments):
    with start([*COMMAND, *arguments]) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE) == 0
        assert process.stderr.read() == b""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("argument", ["d6", "--help", "--version"])
def test_a_full_disk_is_an_error(argument, unbuffered):
    with open("/dev/full", "w") as full:
        settings = environment(PYTHONUNBUFFERED=unbuffered)
        finished = subprocess.run([*COMMAND, argument], stdout=full, stderr=subprocess.PIPE, text=True, env=settings)
    assert (finished.returncode, finished.stderr) == (1, "error: can't write the output: no space left on device\n")


def test_an_ascii_stream_gets_ascii():
    output = subprocess.check_output([*COMMAND, '100d6 as "épée"'], env=environment(PYTHONIOENCODING="ascii"))
    assert output.isascii()
    assert output.startswith(b"\\xe9p\\xe9e\n")
    assert b"####" in output
    assert b"<= " in output


def in_locale(*arguments, **changes):
    kept = {name: value for name, value in environment().items() if name not in ("PYTHONIOENCODING", "PYTHONUTF8")}
    return subprocess.run([*COMMAND, *arguments], env=kept | changes, capture_output=True)


@pytest.mark.parametrize("locale", ["C", "POSIX"])
def test_the_c_locale_gets_ascii_unless_python_is_told_otherwise(locale):
    assert in_locale("d2", LC_ALL=locale).stdout.endswith(b"####\n")
    assert "█" in in_locale("d2", LC_ALL=locale, PYTHONUTF8="1").stdout.decode()


def test_arguments_that_the_locale_cannot_read_are_utf8_or_are_refused_by_name():
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert in_locale("-D", 'k="é"'.encode(), 'k as "日"'.encode(), **bare).stdout == b"\\u65e5  \\xe9\n"
    assert b"the encoding of the program is not UTF-8" in in_locale(b'd2 as "\xe9"', **bare).stderr


def test_colour_is_for_terminals_that_want_it():
    assert "\x1b[36m█" in terminal([*COMMAND, "3d6"]).read()
    assert "\x1b[3" not in terminal([*COMMAND, "3d6"], NO_COLOR="1").read()
    assert "\x1b" not in terminal([*COMMAND, "3d6"], TERM="dumb").read()
    assert b"\x1b" not in subprocess.check_output([*COMMAND, "3d6"], env=environment())


def test_output_fits_the_terminal():
    lines = terminal([*COMMAND, "3d6"], width=40, TERM="dumb").read().splitlines()
    assert 35 < max(map(len, lines)) <= 40


def test_the_prompt_follows_files_and_names(tmp_path):
    (tmp_path / "game.dice").write_text("twice = 2 * n")
    arguments = ["-i", "-D", "n=4321", "-f", str(tmp_path / "game.dice"), "twice"]
    child = terminal([*COMMAND, *arguments], XDG_STATE_HOME=str(tmp_path), PROMPT_TOOLKIT_NO_CPR="1")
    child.expect("8642")
    child.sendline(":quit")
    child.read()
    assert child.wait() == 0


def test_a_small_question_loads_nothing_heavy():
    script = "import sys; from diceql.shell.cli import main; main(['3d6']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split())
    assert "diceql.output.formats.table" in loaded
    assert not loaded & {"numpy", "flint", "prompt_toolkit", "matplotlib", "dataclasses", "lark"}
    assert not loaded & {"diceql.solve.solving", "diceql.runtime.rolling"}


@pytest.mark.parametrize(
    "text",
    [
        "def f(a, b) = let s = a + d3 in if s > 4 then 1 else let w = f(b, s) in 1 - w; mean(f(0, 0))",
        "def f(n) = if n <= 0 then 0 else let r = d4 in max(r, f(n - r)); f(20)",
        "let a = d6, b = d6, c = d6 in if a > b then a * c else b - c",
    ],
)
def test_a_game_of_few_states_loads_no_numpy(text):
    script = f"import sys; from diceql.shell.cli import main; main([{text!r}]); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "False"
