import math
import pickle
import tracemalloc

import pytest

import diceql
from diceql import LimitError, Limits, limits
from diceql.limits import Budget


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(limits, "monotonic", lambda: now[0])
    return now


@pytest.mark.parametrize("spent", [0, 5, 9.99])
def test_an_estimate_is_held_against_the_limit_and_not_the_time_left(clock, spent):
    budget = Budget(Limits(seconds=10))
    clock[0] = spent
    assert budget.affords(seconds=9)
    assert not budget.part(floats=False, step_seconds=2).affords(seconds=3)
    with pytest.raises(LimitError, match="would need about 11 s") as refusal:
        budget.require("this", seconds=11)
    assert not refusal.value.out_of_time


def test_running_out_of_time_can_be_told_from_a_refusal(clock):
    budget = Budget(Limits(seconds=10))
    clock[0] = 10.5
    with pytest.raises(LimitError) as stop:
        budget.affords(seconds=0)
    assert pickle.loads(pickle.dumps(stop.value)).out_of_time


def test_progress_is_throttled_and_shared_by_parts(clock):
    seen = []
    part = Budget(Limits(seconds=10), seen.append).part(floats=True)
    for step in range(9):
        clock[0] = step / 8
        part.report(states=step)
    assert [each[:3] for each in seen] == [(step / 8, 10 - step / 8, step) for step in (2, 4, 6, 8)]


def test_a_host_can_stop_work_from_its_progress_callback(monkeypatch):
    def stop(progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(limits, "_REPORT_SECONDS", 0)
    session = diceql.Session({"n": 2}, progress=stop)
    with pytest.raises(KeyboardInterrupt):
        session.run("n = 5; 37d11 * 5d7")
    session.progress = None
    assert session.evaluate("n").value == 2


def test_limits_pickled_by_release_1_0_still_load():
    assert pickle.loads(b"cdiceql.limits\nLimits\n(I5\nI64\ntR.") == Limits(5, 64, math.inf)
    assert pickle.loads(pickle.dumps(Limits(dice=7))).dice == 7


@pytest.mark.parametrize(
    ("text", "said", "unsaid"),
    [
        ("P(1000d1000 * 1000d1000 > 5)", "fewer or smaller dice", "P(...)"),
        ("100000d100000", "P(...)", "states"),
        (
            "def f(a, b) = if a > 99999 then b else choose_max(f(a + d9, b), f(a + 1, b + d2)); f(0, 0)",
            'of "a"',
            "dice",
        ),
        ("def f(a, b) = if min(a, b) > 9999 then a > b else f(a + d9, b + d9); P(f(0, 0))", "f had", "dice"),
        ("long_run(0, s -> (s + d1000) % 100000)", "the step s -> ", "dice"),
    ],
)
def test_a_limit_names_what_grew(text, said, unsaid):
    with pytest.raises(diceql.LimitError) as caught:
        diceql.evaluate(text, precision="approx", limits=diceql.Limits(seconds=3, memory_mb=30))
    assert said in caught.value.hint
    assert unsaid not in caught.value.hint


@pytest.mark.parametrize(
    "text",
    [
        "def f(t) = if at(t, 1) > 40 then 0 else 1 + f(put(t, d300, d50)); mean(f({}))",
        "def f(t) = if at(t, 1) > 40 then 0 else 1 + f(put(t, d300, d900)); mean(f({}))",
        "def f(t) = if at(at(t, 2), 1) > 40 then 0 else 1 + f((1, put(at(t, 2), d300, d50))); mean(f((1, {})))",
    ],
)
def test_the_width_of_a_state_counts_against_the_memory(text):
    diceql.evaluate("def f(n) = if n <= 0 then 0 else 1 + f(n - d6); mean(f(3000))", precision="approx")  # the imports
    tracemalloc.start()
    try:
        with pytest.raises(diceql.LimitError, match="memory"):
            diceql.evaluate(text.format((0,) * 300), limits=diceql.Limits(memory_mb=16))
        assert tracemalloc.get_traced_memory()[1] < 2.5 * 16 * 2**20
    finally:
        tracemalloc.stop()
