"""A game whose fractions or pools grow without end is refused early."""

import pytest

import diceql
from diceql.runtime.processes.exploring import Explorer

DRAWING = "def f(p) = if d6 == 1 then largest_set(p) else {}\nmean(f(0d6))"


@pytest.mark.parametrize(
    ("game", "growth"),
    [
        ("def f(x) = choose_max(x > 1/2, d6 > 1 and f(x / 2))\nP(f(1))", '"x" of f keeps growing finer'),
        (
            "def f(m) = if m >= 9 then true else m >= 1 and choose_max(f(m * d{3/2, 1/2}), f(m * d{2, 2/3}))\nP(f(3))",
            '"m" of f keeps growing finer',
        ),
        (DRAWING.format("choose_max(largest_set(p), f(pool(p, d6)))"), '"p" of f keeps gaining members'),
        (DRAWING.format("f(pool(p, d6))"), '"p" of f keeps gaining members'),
    ],
)
def test_fractions_and_pools_that_grow_for_ever_are_refused(game, growth):
    with pytest.raises(diceql.LimitError, match=f"may never end: the argument {growth}"):
        diceql.run(game)


@pytest.mark.parametrize(
    "game",
    [
        "def f(x) = if x < 1/10^5 then 0 else 1 + choose_min(f(x * d{9/10, 4/5}), f(x * 5/6))\nmean(f(1))",
        "def f(p) = if count(p) == 18 then largest_set(p) else choose_max(4, f(pool(p, d6)))\nmean(f(0d6))",
    ],
)
def test_those_that_stop_growing_are_followed_and_answered(game, monkeypatch):
    followed, follow = [], Explorer._lengthened
    monkeypatch.setattr(Explorer, "_lengthened", lambda *arguments: followed.append(1) or follow(*arguments))
    assert diceql.evaluate(game, precision="approx").mean() > 4
    assert followed
