"""Whole host programs, each in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from worker_probe import wait_until

BOT = Path(__file__).parents[2] / "examples" / "bot.py"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this")


def host(code, *options, **arguments):
    done = subprocess.run([sys.executable, *options, "-c", code], capture_output=True, text=True, **arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_importing_diceql_does_not_load_the_isolated_sessions():
    assert host("import diceql, sys; print(*{'diceql.isolated', 'asyncio'} & set(sys.modules), 'end')") == ["end"]


def test_no_main_guard_is_needed_and_the_current_directory_is_not_imported_from(tmp_path):
    for name in ("diceql", "pickle", "lark", "flint", "fractions", "sitecustomize", "regex"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")
    code = f"""
import os, sys
from diceql import IsolatedSession
os.chdir({str(tmp_path)!r})
os.environ["PYTHONPATH"] = "."
sys.path[:0] = ["", os.getcwd()]
print(IsolatedSession().evaluate("ways(4, d6)").value)
"""
    assert host(code, "-W", "error") == ["8"]


def test_a_forked_host_gets_a_worker_of_its_own():
    code = """
import os, sys, diceql
session = diceql.IsolatedSession()
session.run("x = 1")
if os.fork() == 0:
    print(session.evaluate("x = x + 1; x").value)
    sys.exit()
os.wait()
print(session.evaluate("x").value)
"""
    assert host(code, "-W", "ignore") == ["2", "1"]


def test_a_host_with_no_standard_input_gets_a_worker():
    assert host("import os, diceql; os.close(0); print(diceql.IsolatedSession().evaluate('1 + 1').value)") == ["2"]


def test_a_worker_that_cannot_start_is_a_dice_error():
    code = """
import sys, diceql
for sys.executable in ("/no/such/python", "false"):
    try:
        diceql.IsolatedSession().run("d6")
    except diceql.EvaluationError as error:
        print("worker" in error.message)
"""
    assert host(code) == ["True", "True"]


@linux_only
def test_memory_that_no_estimate_foresaw_is_capped(tmp_path):
    (tmp_path / "greedy.py").write_text("def allocate(workspace): return len(bytearray(2**28))")
    code = """
import diceql, greedy
from diceql.isolated.replica import Replica
replica = Replica()
try:
    replica.call((), greedy.allocate, limits=diceql.Limits(memory_mb=16))
except diceql.LimitError as error:
    print("memory limit of 16 MB" in error.message)
print(replica.call((), greedy.allocate, limits=diceql.Limits(memory_mb=1024)).value)
"""
    assert host(code, env=os.environ | {"PYTHONPATH": str(tmp_path)}) == ["True", str(2**28)]


@linux_only
def test_a_worker_in_a_native_call_ends_with_its_killed_host(tmp_path):
    (tmp_path / "endless.py").write_text("def spin(workspace):\n    workspace.tell('')\n    sum(range(10**11))")
    code = """
import endless
from diceql.isolated.replica import Replica
replica = Replica()
replica.call((), endless.spin, listen=lambda _: print(replica._worker._process.pid, flush=True))
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, env=environment) as process:
        worker = int(process.stdout.readline())
        process.kill()
    wait_until(lambda: has_ended(worker))


def test_the_example_bot_answers_every_message():
    messages = {
        b"ann: !odds attack = d20 + 5": "Noted.",
        b"eve: !odds def max(a, b) = 20; attack = 99": "Noted.",
        b"ann: !odds attack >= 16": "false 50.0%, true 50.0%",
        b"ann: !roll max(d1, d1)": "**1**",
        b"eve: !odds max(1, attack)": ": 20",
        b"!odds def max(a, b) = 20": "only for a sender",
        b"!odds max(d1, d1)": ": 1",
        b"!odds stddev(3d6)": ": 2.958 (not exact)",
        b"!odds (a: stddev(3d6), b: d2)": "(a: 2.958, b: 1) 50.0%",
        b"!roll stddev(3d6)[odd]": "`2.958 odd`",
        b"!odds (mean(d2), true)": "(3/2, true)",
        b"!roll 3d1kh2 + 3": "3d1kh2 (1, 1, ~~1~~) + 3 = **5**",
        b"!r 2d1[fire] + 3 *burn*": r"\*burn\*: 2d1 (1, 1)\[fire\] + 3 = **5** `2 fire`",
        b"!r 400d20kh1": "`20` Critical hit!",
        b"!roll 1001d6": "too big",
        b"!odds 3d6": "median 10, usually 6 to 15",
        b"!odds 9^9^9^9": "too big",
        b"!odds 10^5000": "a very long number",
        b"!roll 2d6r1": "ro1",
        b"!odds \xff\x1b[2J": "Sorry",
        b"hello": "Say !roll",
    }
    done = subprocess.run([sys.executable, BOT], input=b"\n".join(messages), capture_output=True, check=True)
    replies = done.stdout.decode().splitlines()
    for expected, reply in zip(messages.values(), replies, strict=True):
        assert expected in reply
        assert reply.isprintable()
