"""The case studies that Storm is raced on, against its figures for the published models."""

from fractions import Fraction

import pytest

from benchmarks.races import storm
from diceql import evaluate
from diceql.runtime.engine.building import GraphBuilder


def test_nand_multiplexing_is_found_with_few_wasted_guesses(monkeypatch):
    sizes, finished = [], GraphBuilder.finished

    def noted(self, numbered, *args, **named):
        sizes.append((self.count, numbered))
        return finished(self, numbered, *args, **named)

    monkeypatch.setattr(GraphBuilder, "finished", noted)
    chance = evaluate(storm._nand(20, 1).source, precision="approx").mean()
    assert float(chance) == pytest.approx(0.28641904638485044, abs=1e-10)
    reached, numbered = max(sizes)
    assert numbered < 3 * reached


def test_the_shared_coin():
    assert evaluate(storm._coin(2, 2).source).mean() == Fraction(49, 128)
    chance = evaluate(storm._coin(10, 2).source, precision="approx").mean()
    assert float(chance) == pytest.approx(0.2758808, abs=1e-7)
