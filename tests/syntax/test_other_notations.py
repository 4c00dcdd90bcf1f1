"""Text from other tools gets an error or a note, and each spelling offered rolls what that tool would have rolled.

The other tools' rules are written out here as Python over every way that the dice can lie.
"""

import math
import re
from collections import Counter
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

import diceql

PAGE = Path(__file__).parents[2] / "docs" / "other-notations.md"


def told(text):
    try:
        return " ".join(diceql.evaluate(text).notes)
    except diceql.DiceError as error:
        return error.hint


def lying(count, sides, read):
    ways = Counter(map(read, product(range(1, sides + 1), repeat=count)))
    return {outcome: Fraction(each, sides**count) for outcome, each in ways.items()}


def with_spares(count, sides, change, read=sum):
    """Each die has one spare throw, and `change` gives the members that the two make."""
    return lying(
        2 * count, sides, lambda d: read([m for pair in zip(d, d[count:], strict=False) for m in change(*pair)])
    )


def exploding(count, sides, explodes, read=sum):
    """Follows each way until it is less likely than 1e-9."""
    chances, pending = Counter(), {((), count): 1.0}
    while pending:
        following = Counter()
        for (dice, left), chance in pending.items():
            for face in range(1, sides + 1) if left and chance > 1e-9 else ():
                following[tuple(sorted((*dice, face))), left - 1 + explodes(face)] += chance / sides
            chances[read(dice)] += chance * (not left)
        pending = following
    return chances


def best(count):
    return lambda dice: sum(sorted(dice)[-count:])


def among(faces, count, read=sum):
    return lying(count, len(faces), lambda dice: read([faces[each - 1] for each in dice]))


HINTS = [
    # Roll20
    ("5d4>3", "count(5d4, >=3)", lambda: lying(5, 4, lambda d: sum(x >= 3 for x in d))),
    ("2+3d6<2", "count(3d6, <=2)", lambda: lying(3, 6, lambda d: sum(x <= 2 for x in d))),
    ("1d20>10", "1d20>=10", lambda: lying(1, 20, lambda d: d[0] >= 10)),
    ("{3d20+5}>21", "count(3d20, x -> x+5 >= 21)", lambda: lying(3, 20, lambda d: sum(x + 5 >= 21 for x in d))),
    ("{2d4,3d4}>6", "count({2d4,3d4}, >=6)", lambda: lying(5, 4, lambda d: (sum(d[:2]) >= 6) + (sum(d[2:]) >= 6))),
    ("{2d4+1d4}>3", "count(pool(2d4, 1d4), >=3)", lambda: lying(3, 4, lambda d: sum(x >= 3 for x in d))),
    ("{2d6!!}>8", "count(2d6!!, >=8)", lambda: with_spares(2, 6, lambda a, b: [a == 6 and a + b >= 8])),
    ("{2d4+2d4}k3", "highest(pool(2d4, 2d4), 3)", lambda: lying(4, 4, best(3))),
    (
        "3d6>3f1",
        "let p = 3d6 in count(p, >=3) - count(p, 1)",
        lambda: lying(3, 6, lambda d: sum((x >= 3) - (x == 1) for x in d)),
    ),
    (
        "{2d20+5}>21f<10",
        "let p = map(2d20, x -> x+5) in count(p, >=21) - count(p, <=10)",
        lambda: lying(2, 20, lambda d: sum((x + 5 >= 21) - (x + 5 <= 10) for x in d)),
    ),
    ("2d6r<2", "2d6rr<=2", lambda: among([3, 4, 5, 6], 2)),
    ("3d6r2r4r6", "reroll(3d6, {2, 4, 6})", lambda: among([1, 3, 5], 3)),
    ("4d6r1kh3", "4d6rr1kh3", lambda: among([2, 3, 4, 5, 6], 4, best(3))),
    ("4d6kh3r1", "4d6rr1kh3", lambda: among([2, 3, 4, 5, 6], 4, best(3))),
    ("2d6ro<2", "2d6ro<=2", lambda: with_spares(2, 6, lambda a, b: [b if a <= 2 else a])),
    ("2d6!>5kh2", "2d6!>=5kh2", lambda: exploding(2, 6, lambda x: x >= 5, best(2))),
    ("4d4mt", "sets(4d4, 2)", lambda: lying(4, 4, lambda d: sum(n > 1 for n in Counter(d).values()))),
    ("[[1d2]]d4", "(1d2)d4", lambda: lying(3, 4, lambda d: d[1] + d[2] * (d[0] > 2))),
    ("/r 1d20+5", "1d20+5", lambda: lying(1, 20, lambda d: d[0] + 5)),
    # Foundry
    ("2d6r<3", "2d6ro<=2", lambda: with_spares(2, 6, lambda a, b: [b if a < 3 else a])),
    ("2d6x>=5", "2d6!>=5", lambda: exploding(2, 6, lambda x: x >= 5)),
    ("2d6x>4", "2d6!>=5", lambda: exploding(2, 6, lambda x: x > 4)),
    ("2d6x1", "2d6!1", lambda: exploding(2, 6, lambda x: x == 1)),
    ("3d4xkh2", "3d4!kh2", lambda: exploding(3, 4, lambda x: x == 4, best(2))),
    ("2d6xo<3", "explode(2d6, <3, depth=1)", lambda: with_spares(2, 6, lambda a, b: [a, b * (a < 3)])),
    (
        "2d6xo>4kh2",
        "highest(explode(2d6, >4, depth=1), 2)",
        lambda: with_spares(2, 6, lambda a, b: [a, b * (a > 4)], best(2)),
    ),
    ("3d6cs>4", "count(3d6, >4)", lambda: lying(3, 6, lambda d: sum(x > 4 for x in d))),
    ("3d6cf", "count(3d6, 1)", lambda: lying(3, 6, lambda d: d.count(1))),
    (
        "3d6cs>=5df=1",
        "let p = 3d6 in count(p, >=5) - count(p, 1)",
        lambda: lying(3, 6, lambda d: sum((x >= 5) - (x == 1) for x in d)),
    ),
    ("3d6odd", "count(3d6, x -> x % 2 == 1)", lambda: lying(3, 6, lambda d: sum(x % 2 for x in d))),
    (
        "3d6sf<3",
        "map(3d6, x -> if x < 3 then -x else x)",
        lambda: lying(3, 6, lambda d: sum(-x if x < 3 else x for x in d)),
    ),
    ("3d6ms>10", "(3d6 - 10)", lambda: lying(3, 6, lambda d: sum(d) - 10)),
    # JavaScript's arithmetic, which both use
    ("-7 % 3", "let a = -7, b = 3 in a - b * trunc(a / b)", lambda: {-1: 1}),
    (
        "(d8 - 6) % 3",
        "let a = (d8 - 6), b = 3 in a - b * trunc(a / b)",
        lambda: lying(1, 8, lambda d: math.fmod(d[0] - 6, 3)),
    ),
    ("round(-5/2)", "floor(-5/2 + 1/2)", lambda: {-2: 1}),
    # The d20 package
    ("4d6k>3", "filter(4d6, >3)", lambda: lying(4, 6, lambda d: sum(x for x in d if x > 3))),
    ("4d6p<3", "filter(4d6, >=3)", lambda: lying(4, 6, lambda d: sum(x for x in d if x >= 3))),
    ("4d6pl1", "4d6dl1", lambda: lying(4, 6, best(3))),
    ("2d6mi2", "2d6min2", lambda: lying(2, 6, lambda d: sum(max(x, 2) for x in d))),
    ("2d10e>8", "2d10!>=9", lambda: exploding(2, 10, lambda x: x > 8)),
    ("2d6e5", "2d6!5", lambda: exploding(2, 6, lambda x: x == 5)),
    # Bots in which "e" explodes once, on the number or more
    ("2d6e5", "explode(2d6, >=5, depth=1)", lambda: with_spares(2, 6, lambda a, b: [a, b * (a >= 5)])),
]


@pytest.mark.parametrize(("text", "spelling", "theirs"), HINTS, ids=[row[0] for row in HINTS])
def test_the_spelling_offered_rolls_what_the_other_tool_does(text, spelling, theirs):
    assert f" {spelling} " in told(text).replace(", or", " ").replace(";", " ") + " "
    ours, wanted = dict(diceql.evaluate(spelling).chances()), theirs()
    assert max(abs(ours.get(outcome, 0) - wanted.get(outcome, 0)) for outcome in {*ours, *wanted}) < 1e-6


@pytest.mark.parametrize(
    "text", ["1d6 * 50% + 1", "2d6 + 50% - 3", "2d6+50%-3", "P(d6 > 3) <= 50%", "50% d6", "50% of 2d6"]
)
def test_a_percentage_is_not_taken_for_a_remainder(text):
    assert "50/100" in told(text)


@pytest.mark.parametrize(
    "text", ["d6 % 2", "7%3", "d20 + 5 >= 15", "d20>=15", "3d6 > 10", "2d20kh1>=15", "round(3d6 / 2)", "3d6>10"]
)
def test_text_with_one_meaning_has_no_note(text):
    assert not diceql.evaluate(text).notes


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("d4\u20101", "d4-1"),
        ("d4 \u2011 1", "d4 - 1"),
        ("d6 * ½", "d6 / 2"),
        ("1¾ + d4", "7/4 + d4"),
        ("d6 * 1\u20442", "d6 / 2"),
        ("\uff08d6\uff0b1\uff09\u3000* 2", "(d6+1) * 2"),
    ],
)
def test_pasted_signs(pasted, plain):
    assert diceql.evaluate(pasted).items() == diceql.evaluate(plain).items()


@pytest.mark.parametrize("text", ["1d20+@n", "1d20+@{n}", "1d20+@{selected|n}", "1d20+?{n|0}"])
def test_a_characters_value_points_to_names(text):
    assert "-D n=3" in told(text)


@pytest.mark.parametrize(
    "text",
    [
        "deck(1..13: 4)",
        'choose_max("keep": r, "again": d6)',
        'table(2d8, {2..4, 14..16}: "odd", 5..13: "calm")',
        "put(r, hp=v)",
        "draw(3, cards, weight=c -> w)",
        "fold(p, q, (0, 0), ((won, spare), value, a, b) -> let net = a - b in (won, net), rising=true)",
    ],
)
def test_every_kind_of_argument_is_read(text):
    call = diceql.parse(text).statements[0].candidates[0].expression
    assert ", ".join(argument.span.text for argument in call.arguments) == text[text.index("(") + 1 : -1]


def rows(*headings):
    """The code in those columns, for each row of the page's tables that have them."""
    for table in re.findall(r"(?:^\|.*\n)+", PAGE.read_text(encoding="utf-8"), re.MULTILINE):
        header, _, *lines = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        for line in lines if set(headings) <= set(header) else ():
            yield [re.findall(r"`([^`]+)`", line[header.index(heading)]) for heading in headings]


def same_odds(a, b):
    a, b = dict(a.chances()), dict(b.chances())
    return max(abs(a.get(outcome, 0) - b.get(outcome, 0)) for outcome in {*a, *b}) < 1e-11


@pytest.mark.parametrize(("theirs", "ours"), [(text, row[1][0]) for row in rows("d20", "diceql") for text in row[0]])
def test_the_pages_d20_column_has_the_odds_of_ours(theirs, ours):
    assert same_odds(diceql.evaluate(theirs, dialect="d20"), diceql.evaluate(ours))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [(text, row[2][0]) for row in rows("Roll20", "Foundry", "diceql") for text in row[0] + row[1] if "@" not in text],
)
def test_the_other_columns_mean_the_same_here_or_are_remarked_on(theirs, ours):
    assert told(theirs) or same_odds(diceql.evaluate(theirs), diceql.evaluate(ours))


@pytest.mark.parametrize("text", [text for (texts,) in rows("Noted") for text in texts])
def test_what_the_page_calls_noted_has_a_note(text):
    assert diceql.evaluate(text).notes
    assert diceql.roll(text).notes


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("3d10x2>=8", "explode(3d10, >=8, depth=2)"),
        ("4d6 drop lowest", "4d6dl1"),
        ("4d6 keep the highest 3", "4d6kh3"),
        ("2d sides", "2d(sides)"),
        ("5d10=7", "count(5d10, 7)"),
        ("[[2d4]]d8", "(2d4)d8"),
        ("3d6x10", "3d6 * 10 to multiply"),
    ],
)
def test_a_hint_ends_with_the_writers_own_dice(text, spelling):
    with pytest.raises(diceql.ParseError) as refusal:
        diceql.evaluate(text)
    assert refusal.value.hint.endswith(spelling)


def test_a_tag_does_not_hide_a_comparison_that_touches_its_dice():
    assert diceql.evaluate("5d10[fire]>7").notes == diceql.evaluate("5d10>7").notes != ()
