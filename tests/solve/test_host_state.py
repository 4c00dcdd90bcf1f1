"""The engine changes nothing in its process, and what the process has loaded changes nothing in the engine."""

import decimal
import random
import sys
import tracemalloc
import warnings
from fractions import Fraction

import flint
import numpy as np
import pytest
import scipy.sparse.linalg  # noqa: F401

import diceql
from diceql.pools.circuit.arrays import Arrays
from diceql.runtime.engine.exploring import Exploration
from diceql.solve.floats import factoring

PIG = """
def turns(score, run) = if score + run >= {} then 1 else if run == 0 then go(score, run)
    else choose_min(go(score, run), 1 + turns(score + run, 0))
def go(score, run) = let r = d6 in if r == 1 then 1 + turns(score, 0) else turns(score, run + r)
mean(turns(0, 0))
"""
WALK = "def f(n) = if n == 0 or n == {} then 0 else 1 + f(n + d{{-1, 1}})\nmean(f(10))"


def settings():
    return (
        (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist(), random.getstate()),
        (repr(flint.ctx), repr(decimal.getcontext()), list(warnings.filters)),
        (sys.getrecursionlimit(), sys.get_int_max_str_digits(), sys.getswitchinterval()),
    )


@pytest.mark.parametrize("text", [PIG.format(100), WALK.format(9000), "P(100000d6 > 400000)", "1000d20kh500"])
def test_floats_touch_no_setting_and_no_warning_filter(text, monkeypatch):
    first, before = diceql.evaluate(text, precision="approx"), settings()
    with monkeypatch.context() as patch:
        patch.setattr(warnings.catch_warnings, "__enter__", None)
        assert diceql.evaluate(text, precision="approx") == first
    assert settings() == before


def test_exploring_takes_no_block_that_would_retune_the_allocator(monkeypatch):
    peaks, follow = [], Exploration.follow

    def measured(*arguments):
        tracemalloc.start()
        try:
            return follow(*arguments)
        finally:
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    monkeypatch.setattr(Exploration, "follow", measured)
    diceql.evaluate(PIG.format(60), precision="approx")
    assert 0 < max(peaks) < 8 * 2**20


def test_small_work_does_without_the_libraries_even_if_they_are_loaded(monkeypatch):
    monkeypatch.setattr(flint, "fmpq", None)
    monkeypatch.setattr(factoring, "factor", None)
    monkeypatch.setattr(Arrays, "of", None)
    assert diceql.evaluate(WALK.format(20)).value == 100
    (estimate,) = diceql.evaluate(WALK.format(900), precision="approx").estimates()
    assert estimate.low < 8900 < estimate.high
    assert diceql.evaluate("let p = 12d6 in count(p, 6) * count(p, 1)").mean() == Fraction(12 * 11, 36)
