"""Text as people type it: commas in numbers, chances beside a d100, and the two spellings of an accent."""

import random
import unicodedata
from fractions import Fraction

import pytest

import diceql
from diceql import ParseError, Record

SURROUNDINGS = [
    "min(3d6 * 100, #)",
    "max(#, d6)",
    "min(3d6*100,#)",
    "clamp(d6,0,#)",
    "d{#, 7}",
    "d{1,\n  #}",
    "d{0: #, 1}",
    "(#, 3)",
    "{d6, #}kh1",
    "#d6",
    "max(#d2, 3)",
    "d6 + #",
    "x = #",
    "d(#)",
    "d[1..#]",
    "d{900..#}",
    "count(3d6, >=#)",
    "count(3d6, 1..#)",
    "P(d6 * 1000 >= #)",
    'table(d6, ..#: "a")',
    "table(d6,1..3:#,4..6:7)",
    "for n in 1..#: n",
    "for n in {#, 7}: n",
    "let x = # in x",
    "max(let x = #d6 in x,2)",
    "if d6 > 3 then # else 0",
    "def f(a) = a\nf(#)",
]


@pytest.mark.parametrize("number", ["1,000", "1,500", "12,500", "2,345,678"])
@pytest.mark.parametrize("text", SURROUNDINGS)
def test_a_thousands_comma_is_refused(text, number):
    with pytest.raises(ParseError) as refusal:
        diceql.run(text.replace("#", number))
    assert refusal.value.span.text == number
    assert f"write {number.replace(',', '')} for one number" in refusal.value.hint


@pytest.mark.parametrize(
    ("text", "pointed", "meant"),
    [
        ("d{1,000,2,000}", "1,000", "1000"),
        ("d{500,1,050}", "1,050", "1050"),
        ("max(100,000)", "100,000", "100000"),
        ("d{1,00,000}", "1,00,000", "100000"),
        ("d1,000", "1,000", "1000"),
        ("round(d6 * 1,500)", "1,500", "1500"),
        ("d{0,5, 1,5}", "0,5", "0.5"),
        ("max(d6, 2,4)", "2,4", "2.4"),
        ("round(d6 * 1,5)", "1,5", "1.5"),
        ("(d6*0,3)", "0,3", "0.3"),
        ("d6 * 2,4", "2,4", "2.4"),
        ("(1,05)", "1,05", "1.05"),
        ("P(d100 <= 0,6)", "0,6", "0.6"),
        ("quantile(3d6, 0,9)", "0,9", "0.9"),
    ],
)
def test_other_evidence_of_a_comma_in_a_number(text, pointed, meant):
    with pytest.raises(ParseError) as refusal:
        diceql.run(text)
    assert (refusal.value.span.text, refusal.value.hint.split()[1]) == (pointed, meant)


@pytest.mark.parametrize(
    "text",
    [
        "d{100,200,300}",
        "d{100,200,\n  300,400}",
        "d{00,10,20}",
        "d{10,20,00}",
        "d{000,100,050}",
        "d{100,200,300,400,500,000}",
        "d{1,10,100}",
        "d{1,1, 2,2}",
        "d{1,2, 3}",
        "d{0,1, 4,5}",
        "d{0,5,10, 15}",
        "d{0.5,100, 2}",
        "d{(0,5), (1,100)}",
        "(1,100)",
        "max(100,200,300)",
        "max(d6,100, 2)",
        "clamp(d6,1,100)",
        "clamp(d6, 1,5)",
        "let x1 = 2 in d{x1,100, 3}",
    ],
)
def test_a_plain_list_is_a_list(text):
    assert diceql.evaluate(text) == diceql.evaluate(text.replace(",", ", "))


@pytest.mark.parametrize(("text", "cause"), [("d[1,6]", "d[0..5]"), ("3,4", "tuple"), ("abs(1,2)", "abs(x)")])
def test_a_misplaced_list_is_not_taken_for_a_number(text, cause):
    with pytest.raises(diceql.DiceError) as refusal:
        diceql.run(text)
    assert cause in refusal.value.hint
    assert "one number" not in refusal.value.hint


@pytest.mark.parametrize("text", ["1d6 * 1,000", "(1d6 * 1,000)", "(1,500, 1d6)kh1"])
def test_the_d20_dialect_refuses_them_too(text):
    with pytest.raises(ParseError, match="one number"):
        diceql.roll(text, dialect="d20")


@pytest.mark.parametrize(
    ("text", "spelling", "chance"),
    [
        ("d100 <= 0.6", "d100 <= 60", "0.6"),
        ("d% < 0.35", "d% <= 35", "0.35"),
        ("0.6 >= 1d100", "1d100 <= 60", "0.6"),
        ("0.25 <= d100", "d100 > 25", "0.75"),
        ("d100 - 10 < 3/5", "d100 - 10 <= 60", "0.7"),
        ("2d100kl1 > ½", "2d100kl1 > 50", "0.25"),
        ("d[0..99] < 0.6", "d100 <= 60", "0.6"),
        ("count(d100, <0.6)", "count(d100, <= 60)", "0.6"),
        ("d20 <= 0.125", "d1000 <= 125", "0.125"),
    ],
)
def test_a_chance_beside_whole_dice_is_noted(text, spelling, chance):
    (note,) = diceql.evaluate(text).notes
    assert note.endswith(f"write {spelling}")
    assert diceql.roll(text).notes == (note,)
    assert diceql.evaluate(f"mean({spelling})").value == Fraction(chance)


@pytest.mark.parametrize(
    "text", ["d100 / 100 <= 0.6", "d100 <= 60.5", "dF < 0.5", "d{0, 1} > 0.5", "P(d100 > 9) > 0.6"]
)
def test_a_fraction_that_can_decide_has_no_note(text):
    assert not diceql.evaluate(text).notes


@pytest.mark.parametrize(
    "text",
    [
        "let r = d100 in r <= 0.6",
        "roll = d%; 0.6 >= roll",
        "p = 0.6; P(d100 <= p)",
        "def hit(p) = d100 <= p; hit(0.6)",
        "def hit(r: die) = r <= 0.6; hit(d100)",
    ],
)
def test_names_do_not_hide_a_chance_beside_a_d100(text):
    (note,) = diceql.evaluate(text).notes
    assert note.endswith("<= 60")


ONE, TWO = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


@pytest.mark.parametrize(
    "text",
    [
        'd{"café", "ḋ", "café"} == "café"',
        'café = d4; ḋ6 = 2; dḟ = 1; café + ḋ6 + dḟ as "{café} à {ḋ6}"',
        "def thé(café) = café + 1; thé(café=d4)",
        "put((café: d4, thé: 1), café=d6).café ≠ 2",
        'at((café: d4, thé: 1), "café")',
        'table(d{"한", "é"}, "한": (café: 1), "é": (café: 2))',
    ],
)
def test_any_mixture_of_spellings_is_one_program(text):
    chance, (wanted,) = random.Random(5), diceql.run(text)
    for _ in range(10):
        (got,) = diceql.run("".join(unicodedata.normalize(chance.choice(["NFC", "NFD"]), each) for each in text))
        assert (got.label, repr(got.distribution.items())) == (wanted.label, repr(wanted.distribution.items()))


@pytest.mark.parametrize("dialect", ["diceql", "d20"])
def test_a_tag_has_one_spelling(dialect):
    assert f"tag='{ONE}'" in repr(diceql.parse(f"1d6[{TWO}]", dialect).statements)


def test_labels_of_the_other_dialects():
    assert diceql.run(f"1d6 {TWO}", dialect="d20")[0].label == ONE
    assert diceql.run(f'output 1 named "{TWO}"', dialect="anydice")[0].label == ONE


def test_what_python_passes_in():
    variables = {TWO: TWO, "r": Record(**{TWO: (TWO,)}), "x": diceql.Distribution([ONE, TWO])}
    text = f'{ONE} == "{ONE}" and r.{ONE} == ("{ONE}",) and x == "{ONE}"'
    assert diceql.evaluate(text, variables=variables).value is True
    assert getattr(diceql.evaluate(f"({ONE}: 3)").value, TWO) == 3


def test_either_spelling_finds_an_outcome():
    roll = diceql.evaluate(f'd{{"{ONE}": 2, "tea"}}')
    assert (roll.weight(TWO), roll.probability(TWO), roll.at_most(TWO)) == (2, Fraction(2, 3), Fraction(2, 3))
    record = diceql.evaluate(f'({ONE}: "{ONE}", n: 1)')
    assert record.probability((TWO, 1)) == record.place(TWO).probability(TWO) == 1


def test_an_error_points_into_the_text_as_it_was_typed():
    with pytest.raises(diceql.EvaluationError) as raised:
        diceql.evaluate(f'{TWO} = "{TWO}"; {TWO} == {TWO}s')
    assert (raised.value.span.text, raised.value.column) == (f"{TWO}s", 27)


def test_a_flood_of_accents_meets_the_limit():
    with pytest.raises(diceql.LimitError):
        diceql.evaluate('"a' + "\u0301\u0323" * 100_000 + '"', limits=diceql.Limits(seconds=5))
