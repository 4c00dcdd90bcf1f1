"""Trials and sweeps in other processes give the answer that one process gives."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import diceql
from diceql.runtime.simulation import trials
from diceql.runtime.simulation.sampler import Sampler
from diceql.workers import crew

GAME = """
def turn(hand, left, score) = if count(left) < 3 then (score: score, won: score > 40)
    else let more = draw(2, left), r = d6 in
    turn(pool(hand, more), without(left, more), score + choose_max(r, d6) + highest(hand))
"""
PROGRAMS = [GAME + "turn(0d6, deck(1..5: 3), 0)", "def f(n) = if n < 1 then 0 else max(f(n - d3), d6); mean(f(6))"]
SWEEP = "goal = 5\ndef f(n) = if n >= goal then 0 else 1 + f(n + d6)\nfor goal in 5..12: mean(f(0)) vs P(3d6 > goal)"


def everything(text, precision="sample", **effort):
    results = diceql.run(text, precision=precision, trials=6000, **effort)
    return [(each.label, each.distribution.items(), each.distribution.estimates()) for each in results]


def assert_same_answers(**effort):
    for text in (*PROGRAMS, SWEEP):
        assert everything(text, **effort) == everything(text)
    assert everything(SWEEP, "exact", **effort) == everything(SWEEP, "exact")


@pytest.fixture
def executor():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    wanted = list(map(everything, PROGRAMS))
    monkeypatch.setattr(trials, "_BATCH", 700)
    assert list(map(everything, PROGRAMS)) == wanted


@pytest.mark.parametrize("deck", ["deck(1..4: 2)", 'deck("a": 3, "b": 2, "c": 3)'])
def test_one_card_is_the_same_from_a_list_of_all_decks_as_from_its_own(deck, monkeypatch):
    text = f"""
    def f(left, last, n) = if count(left) == 0 or n == 5 then (n, last)
        else let card = draw(1, left) in f(without(left, card), card, n + 1 + (d6 == 1 and n < 4))
    f({deck}, 0d6, 0)"""
    listed, from_few = [], Sampler._from_few_decks
    monkeypatch.setattr(Sampler, "_from_few_decks", lambda *given: listed.append(from_few(*given)) or listed[-1])
    wanted = everything(text)
    assert any(listed)
    monkeypatch.setattr(Sampler, "_from_few_decks", lambda *_: None)
    assert everything(text) == wanted


def test_an_executor(executor, monkeypatch):
    handed, submit = [], executor.submit
    monkeypatch.setattr(executor, "submit", lambda *given: handed.append(1) or submit(*given))
    assert_same_answers(executor=executor)
    assert len(handed) > 20


def test_a_time_limit_tells_of_the_trials_in_other_processes(executor):
    with pytest.raises(diceql.LimitError) as caught:
        limits = diceql.Limits(seconds=1)
        diceql.run("d6", precision="sample", trials=10**9, executor=executor, limits=limits)
    assert "of 1,000,000,000 trials had ended" in caught.value.hint


@pytest.mark.sweep
def test_jobs(monkeypatch):
    monkeypatch.setattr(crew, "_START_SECONDS", 0)
    assert_same_answers(jobs=2)


@pytest.mark.sweep
def test_a_dask_cluster():
    script = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from distributed import Client, LocalCluster
from test_workers import assert_same_answers
with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
    with Client(cluster) as client:
        assert_same_answers(executor=client.get_executor(pure=False))
        print("agreed")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200)
    assert done.stdout.strip() == "agreed", done.stderr


def test_an_error_in_a_worker_is_the_programs(executor):
    with pytest.raises(diceql.EvaluationError, match="zero") as error:
        diceql.run("for n in 1..9: mean(d6 / (n - 7))", executor=executor)
    assert error.value.line == 1


def test_a_worker_that_dies_is_an_error(executor, monkeypatch):
    submit = executor.submit
    monkeypatch.setattr(executor, "submit", lambda *_: submit(os._exit, 1))
    with pytest.raises(diceql.EvaluationError, match="a worker failed"):
        everything(PROGRAMS[0], executor=executor)


@pytest.mark.sweep
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_ctrl_c_leaves_no_process():
    def family(pid):
        listed = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
        return [each for child in " ".join(listed).split() for each in (int(child), *family(child))]

    def is_running(pid):
        return Path(f"/proc/{pid}").exists() and " Z " not in Path(f"/proc/{pid}/stat").read_text()

    command = ["--precision", "sample", "--trials", "1000000000", "--jobs", "2", "mean(10d6kh3)"]
    process = subprocess.Popen(
        [sys.executable, "-m", "diceql", *command],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    deadline = time.monotonic() + 30
    while len(found := family(process.pid)) < 3 and time.monotonic() < deadline:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert (process.wait(), len(found)) == (130, 3)
    while any(map(is_running, found)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, found))
