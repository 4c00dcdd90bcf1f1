import enum
import gc
import math
import os
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from worker_probe import freeze, is_busy, is_reaped, wait_until, worker_pid

import diceql
from diceql import EvaluationError, IsolatedSession, LimitError, Limits, ParseError, Session


@pytest.fixture(scope="module")
def shared():
    with IsolatedSession() as session:
        yield session


@pytest.fixture
def session():
    with IsolatedSession(variables={"n": 3}) as session:
        yield session


def crash(session):
    session.evaluate("1")
    pid = worker_pid(session)
    os.kill(pid, signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)


@pytest.mark.parametrize("program", ["3d6", "d6/4", "d6!", 'd{"hit", "miss"} vs (d2, d3)', "(2/3)^20000", "mean(d6!)"])
def test_results_are_those_of_a_session(shared, program):
    assert shared.run(program) == Session().run(program)


def test_rolls_are_those_of_a_session(shared):
    assert shared.roll("4d6kh3 + 2", seed=5) == diceql.roll("4d6kh3 + 2", seed=5)


def test_arguments_hold_for_one_call(shared):
    assert shared.evaluate("3d6", precision="approx").approximate
    assert shared.evaluate("output 3d6", dialect="anydice") == shared.evaluate("3d6")
    assert shared.evaluate(diceql.parse("output d4", "anydice")).outcomes() == [1, 2, 3, 4]


def test_errors_keep_their_kind_and_place(shared):
    with pytest.raises(ParseError) as caught:
        shared.run("1\n2d6r1")
    assert (caught.value.line, caught.value.column) == (2, 4)
    assert "ro1" in caught.value.hint
    with pytest.raises(EvaluationError) as failed:
        shared.run(diceql.parse("d6 / 0", file="game.dice"))
    assert failed.value.file == "game.dice"


def test_a_refusal_keeps_the_worker(shared):
    pid = worker_pid(shared)
    with pytest.raises(LimitError):
        shared.run("999999999d6")
    assert shared.evaluate("1 + 1").value == 2
    assert worker_pid(shared) == pid


def test_variables_of_the_hosts_own_classes(shared):
    level = enum.IntEnum("Level", {"HIGH": 4}).HIGH
    variables = {"a": level, "b": (Fraction(1, 2), True), "c": diceql.evaluate("d2")}
    assert shared.evaluate("(a + c, b)", variables) == diceql.evaluate("(a + c, b)", variables)


@pytest.mark.parametrize(
    "arguments",
    [
        {"program": b"3d6"},
        {"program": "x", "variables": {"x": lambda: 1}},
        {"program": "x", "variables": [1]},
        {"program": "x", "variables": {5: 1}},
        {"program": "d6", "limits": 5},
        {"program": "d6", "dialect": "troll"},
        {"program": "d6", "precision": "high"},
        {"program": "only = 1"},
    ],
)
def test_wrong_arguments_are_dice_errors(shared, arguments):
    with pytest.raises(EvaluationError) as caught:
        shared.evaluate(**arguments)
    assert "unexpectedly" not in caught.value.message


def test_a_stuck_worker_is_killed_at_the_deadline_and_names_survive(session):
    session.run("x = n d6\ndef twice(r) = 2 * r")
    pid = freeze(session)
    with pytest.raises(LimitError, match=r"stopped at the time limit of 0\.05 s"):
        session.run("x = 1", limits=Limits(seconds=0.05))
    assert is_reaped(pid)
    assert session.evaluate("twice(x) + n") == diceql.evaluate("2 * 3d6 + 3")


def test_a_replacement_sees_variables_and_definitions_in_their_order(session):
    session.run("x = n")
    session.run("x = x + n; d6", variables={"n": 10})
    session.roll("y = n; d6", variables={"n": 20})
    session.run("X: 7", dialect="anydice")
    session.evaluate("n", variables={"n": 30})
    with pytest.raises(EvaluationError):
        session.run("x = 0; 1 / 0", variables={"n": 99})
    definitions = session.definitions()
    crash(session)
    assert session.evaluate("(x, y, n)").value == (13, 20, 30)
    assert session.evaluate("output X", dialect="anydice").value == 7
    assert session.definitions() == definitions


def test_a_crash_during_a_call_is_a_limit_error(session):
    session.run("x = 5")
    pid = freeze(session)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(session.run, "x = 6")
        wait_until(lambda: is_busy(session))
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(LimitError, match="signal 9"):
            call.result()
    assert session.evaluate("x").value == 5


def test_closing_stops_a_running_call_and_refuses_later_ones(session):
    session.evaluate("1")
    pid = freeze(session)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(session.run, "d6", limits=Limits(seconds=math.inf))
        wait_until(lambda: is_busy(session))
        session.close()
        with pytest.raises(EvaluationError, match="closed"):
            call.result()
    assert is_reaped(pid)
    with pytest.raises(EvaluationError, match="closed"):
        session.run("d6")


def test_a_dropped_session_takes_its_worker_with_it():
    pid = worker_pid(IsolatedSession())
    gc.collect()
    assert is_reaped(pid)


def test_threads_that_share_a_session_take_turns(session):
    session.run("x = 0")
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda _: session.evaluate("x = x + 1; x").value, range(20)))
    assert sorted(counts) == list(range(1, 21))


def test_sessions_in_different_threads_keep_to_themselves():
    together = threading.Barrier(4)

    def work(sides):
        own = Session(variables={"s": sides}, precision="approx" if sides == 4 else "exact")
        own.run(f"def f(r) = r + {sides}")
        together.wait()
        with pytest.raises(LimitError):
            own.run("1000d1000", limits=Limits(memory_mb=1))
        return [(own.evaluate(f"f({count}d(s))"), own.roll("5d(s)", seed=count).value) for count in range(1, 25)]

    with ThreadPoolExecutor(4) as pool:
        answers = dict(zip((4, 6, 8, 10), pool.map(work, (4, 6, 8, 10)), strict=True))
    for sides, pairs in answers.items():
        for count, (distribution, rolled) in enumerate(pairs, 1):
            assert distribution.approximate == (sides == 4)
            assert distribution.mean() == pytest.approx(count * (sides + 1) / 2 + sides)
            assert rolled == diceql.roll(f"5d{sides}", seed=count).value


def test_the_hosts_memory_stays_flat(session):
    def calls(start):
        for number in range(start, start + 300):
            assert session.evaluate(f"d4 + n + {number}", variables={"n": number}).minimum() == 2 * number + 1
        # Python keeps up to 4,096 of the names that unpickling looks up.
        (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        settled, later = calls(0), calls(300)
    finally:
        tracemalloc.stop()
    assert later - settled < 20_000


def test_progress_reaches_the_host_which_may_stop_the_work_and_keep_its_names():
    def stop(progress):
        raise TimeoutError(progress)

    with IsolatedSession(limits=Limits(seconds=300), progress=stop) as session:
        session.progress = None
        session.run("x = 41")
        session.progress = stop
        with pytest.raises(TimeoutError) as stopped:
            session.roll("let a = d1000000, b = d1000000 given a * b == 1 in a", seed=1)
        progress = stopped.value.args[0]
        assert progress.seconds + progress.seconds_left == pytest.approx(300)
        session.progress = None
        assert session.evaluate("x + 1").value == 42


def test_overrides_and_copies_outlive_the_worker():
    with diceql.IsolatedSession(overrides={"hp": 40}) as session:
        assert session.evaluate("hp = 30; ac = 10; both = hp + ac; both").value == 50
        other = session.copy()
        assert other.evaluate("ac = 1; twice = 2 * ac; twice", overrides={"ac": 7}).value == 14
        for _ in range(2):  # each change of session rebuilds the worker's names
            assert session.roll("both", overrides={"ac": 0}).value == 40
            assert other.evaluate("twice + hp").value == 54
            assert session.evaluate("both + ac").value == 60
        with pytest.raises(diceql.EvaluationError, match="no name"):
            session.run("both", overrides={"hq": 1})
