"""The d20 dialect against what version 1.1.2 of the package did with every sequence of throws."""

import json
import pickle
from fractions import Fraction

import pytest
from d20_paths import RECORDED, chances

import diceql
from diceql import d20
from diceql.limits import Budget
from diceql.runtime.rolling.cup import Cup
from diceql.runtime.rolling.trace import Throw

FACTS = json.loads(RECORDED.read_text())
ANSWERED = [text for text in FACTS if FACTS[text]]
NOTES = {  # no bound is found for a quotient of these endless rolls
    "(2, 1d3ro1rrh0ph0)//2d4mi4k>1rr<3//1d3e>3e1": (
        "the mean of this roll is left out: outcomes beyond those listed may decide it",
    )
}


def recorded(text):
    return {int(total): Fraction(chance) for total, chance in FACTS[text].items()}


@pytest.mark.parametrize("text", ANSWERED)
def test_the_odds_are_the_packages(text):
    ours, theirs = diceql.evaluate(text, dialect="d20"), recorded(text)
    assert ours.notes == NOTES.get(text, ())
    assert all(type(total) is int for total in ours.outcomes())
    if sum(theirs.values()) == 1:
        assert {total: ours.probability(total) for total in ours.outcomes()} == theirs
    else:
        assert all(ours.probability(total) >= chance - 1e-11 for total, chance in theirs.items())


@pytest.mark.parametrize("text", ANSWERED)
def test_the_rolls_are_the_packages(text, monkeypatch):
    def one_by_one(cup, count, faces, sides):
        return [Throw(faces[cup.random.randrange(sides)]) for _ in range(count)]

    monkeypatch.setattr(Cup, "throw", one_by_one)
    recipe = d20.recipe(diceql.parse(text, "d20"))
    assert chances(lambda script: recipe.roll(script, Budget(diceql.Limits())).value) == recorded(text)


@pytest.mark.parametrize("text", [text for text in FACTS if not FACTS[text]])
def test_what_the_package_refuses_is_refused(text):
    with pytest.raises((diceql.ParseError, diceql.EvaluationError)) as refusal:
        diceql.evaluate(text, dialect="d20")
    assert refusal.value.span.source.text == text


@pytest.mark.parametrize(
    ("text", "pointed", "offered"),
    [
        ("3d6!", "!", "3d6e6"),
        ("4d6dl1", "dl1", "4d6pl1"),
        ("2d20kh + 1", "kh", "2d20kh1"),
        ("1D20", "D20", "lower case"),
        ("4d6 kh3", "kh3", "touches"),
        ("1d20 1d4", "1d4", "operator"),
        ("1d20 x2", "x2", "operator"),
        ("1d20 + strength", "strength", "no names"),
        ("1d6, 1d8", ",", "(1d4, 1d6)"),
        ("!r 1d20", "!r", "write 1d20"),
        ("1d6e<7", "e<7", "ra"),
    ],
)
def test_other_notation_is_no_comment(text, pointed, offered):
    with pytest.raises(diceql.DiceError) as refusal:
        diceql.roll(text, dialect="d20")
    assert refusal.value.span.text == pointed
    assert offered in refusal.value.hint


@pytest.mark.parametrize(
    ("text", "value", "comment"),
    [
        ("1d1 + 5 to hit ", 6, "to hit"),
        ("1d1 *hits* 2 orcs", 1, "*hits* 2 orcs"),
        ("1d1 3 goblins", 1, "3 goblins"),
        ("\ufeff 1d1\xa0\u2212 3 [x] dégâts\r\n", -2, "dégâts"),
    ],
)
def test_comments(text, value, comment):
    roll = diceql.roll(text, dialect="d20")
    assert (roll.value, roll.comment) == (value, comment)
    assert diceql.evaluate(text, dialect="d20").value == value


def test_a_program_pickles():
    program = pickle.loads(pickle.dumps(diceql.parse("4d6k3", "d20")))
    assert diceql.evaluate(program).probability(0) == Fraction(5, 6) ** 4


@pytest.mark.parametrize(
    "text",
    [
        "9" * 30 + "d6",
        "(" * 500 + "1" + ")" * 500,
        "-" * 5000 + "1",
        "1d" + "9" * 12 + "rr>1",
        "9" * 4000 + "*9" * 10**6,
    ],
    ids=range(5),
)
def test_huge_rolls_reach_a_limit(text):
    with pytest.raises(diceql.LimitError):
        diceql.roll(text, dialect="d20", limits=diceql.Limits(seconds=0.2, memory_mb=64))
