"""Each worked project meets its own expectations, and agrees with its rules written again in plain Python."""

import subprocess
import sys
from fractions import Fraction
from functools import cache
from itertools import product
from math import comb
from pathlib import Path

import pytest

import diceql

EXAMPLES = Path(__file__).parent.parent / "examples"


def asked(project, question):
    return diceql.evaluate(f'use "rules.dice"\n{question}', files=EXAMPLES / project).value


@pytest.mark.parametrize("project", ["encounter", "wargame", "mulligans"])
def test_its_expectations_are_met(project):
    command = [sys.executable, "-m", "diceql", "-f", EXAMPLES / project / "questions.dice"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "true" in done.stdout) == (0, True), done.stderr


def test_encounter():
    armour, bonus = (16, 14, 12), (4, 5, 4)
    damage = (range(2, 10), range(3, 9), [a + b + 1 for a in range(1, 5) for b in range(1, 5)])

    @cache
    def won(order, hp):
        """A round in which all miss starts again, so it is divided out."""
        line = [each for each in order if hp[each] > 0]
        if 2 not in line or line == [2]:
            return float(2 not in line)
        total, all_miss = 0.0, 1.0
        for turn, striker in enumerate(line):
            following = (*line[turn + 1 :], *line[: turn + 1])
            struck = min((each for each in following if (each == 2) != (striker == 2)), key=hp.__getitem__)
            hits = (21 - armour[struck] + bonus[striker]) / 20
            for blow in damage[striker]:
                left = tuple(own - blow * (each == struck) for each, own in enumerate(hp))
                total += all_miss * hits * won(following, left) / len(damage[striker])
            all_miss *= 1 - hits
        return total / (1 - all_miss)

    rolls = product(range(1, 21), range(4, 24), range(20))
    expected = sum(won(tuple(sorted(range(3), key=lambda each: -own[each])), (14, 10, 22)) for own in rolls) / 8000
    assert float(asked("encounter", "P(won(initiative, weakest))")) == pytest.approx(expected, abs=1e-9)


def test_wargame():
    @cache
    def volleys(left):
        wounds = Fraction(4, 6) * Fraction(5, 6)
        return 0 if left <= 0 else 1 / wounds + sum(volleys(left - face) for face in range(1, 7)) / Fraction(6)

    assert asked("wargame", "mean(volleys(at(weapons, 2), walker, 8))") == volleys(8)


def test_mulligans():
    def draws(size):
        total = 0
        for fields in range(size + 1):
            kept = size <= 4 or 2 <= fields <= size - 2
            wait = max(0, 4 - fields) * Fraction(30 - size + 1, 12 - fields + 1)  # negative hypergeometric
            total += Fraction(comb(12, fields) * comb(18, size - fields), comb(30, size)) * (
                wait if kept else draws(size - 1)
            )
        return total

    assert asked("mulligans", "mean(draws(balanced))") == draws(6)
