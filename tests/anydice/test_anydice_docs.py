"""Runs the examples of docs/anydice.md."""

import doctest
import re
from fractions import Fraction
from pathlib import Path

import pytest

import diceql

PAGE = Path(__file__).parents[2] / "docs" / "anydice.md"
TEXT = PAGE.read_text(encoding="utf-8")
IDIOMS = re.findall(r"^\| [^|]+ \| `([^`]+)` \| `([^`]+)` \|$", TEXT.split("## The same questions")[1], re.MULTILINE)


def chances(program, dialect):
    distributions = [result.distribution for result in diceql.run(program, dialect=dialect)]
    return [{outcome: each.probability(outcome) for outcome in each.outcomes()} for each in distributions]


def test_python_examples():
    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_sample_file():
    (program,) = re.findall(r"```anydice\n(.*?)```", TEXT, re.DOTALL)
    misses = [(result.label, result.distribution.probability(0)) for result in diceql.run(program, dialect="anydice")]
    assert misses == [("AC 12", Fraction(3, 10)), ("AC 16", Fraction(1, 2))]


@pytest.mark.parametrize(("anydice", "ours"), IDIOMS)
def test_idioms_agree(anydice, ours):
    assert chances(anydice, "anydice") == chances(ours, "diceql")


def test_every_idiom_is_found():
    assert len(IDIOMS) == TEXT.split("## The same questions")[1].count("output ")
