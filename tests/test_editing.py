"""What an editor is told about a text. The REPL's tests cover completion and help."""

import pytest

import diceql
from diceql.api import editing


@pytest.mark.parametrize(
    ("text", "dialect", "wanted"),
    [
        ("ac = 15  # armour\nbonus=-2; share = 0.25\nd20", "diceql", {"ac": "15", "bonus": "-2", "share": "0.25"}),
        ("a = 2d6\nb = 1 + 2\ndef f(x) = 3\nlet c = 4 in c", "diceql", {}),
        ("AC: 15 B: 2d6\nloop N over {1..2} { C: 3 }\noutput AC", "anydice", {"AC": "15"}),
    ],
)
def test_named_numbers(text, dialect, wanted):
    found = editing.named_numbers(diceql.parse(text, dialect))
    assert {name: text[start:end] for name, start, end in found} == wanted


def test_suggestions_stop_at_the_end_of_a_line_and_in_a_comment():
    assert {each.typed for each in editing.suggestions("3d6 + cou\n", [])} == {0}
    assert not list(editing.suggestions("3d6\n# cou", []))


def test_anydice_is_recognised():
    assert editing.looks_like_anydice("output 3d6")
    assert not editing.looks_like_anydice("output = 3d6")


def test_a_dot_offers_fields_and_a_call_its_options():
    def offered(text):
        names = [diceql.Definition("hero", "value", 'hero = (hp: d10, mana: 3, name: "a, b: c")')]
        return [each.text for each in editing.suggestions(text, names)]

    assert offered("hero.") == ["hp", "mana", "name"]
    assert offered("let r = (might: d6) in f(r).m") == ["might", "mana"]
    assert "mean(" in offered("for n in 1..m")
    assert offered("explode(3d6, dep") == ["depth="]
    assert offered("explode(dep") == []


def test_with_completes_the_names_that_it_can_set():
    session = diceql.Session()
    session.define("hp = 3; def hit() = hp")
    offered = [each.text for each in editing.suggestions("with(hit(), ", session.definitions())]
    assert [text for text in offered if text.endswith("=")] == ["hp="]


def test_numbers_inside_records_are_named_by_their_places():
    text = 'orc = (name: "Orc", hp: 15, kit: (2, d6, -1), dodge: 1 / 4)'
    found = editing.named_numbers(diceql.parse(text))
    assert {name: text[start:end] for name, start, end in found} == {
        "orc.hp": "15",
        "orc.kit.1": "2",
        "orc.kit.3": "-1",
    }


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("def f(hi, lo) = hi - lo", "lo"),
        ("def f(lot: die) =\n  1 + lo", "lot"),
        ("for a in 1..2, low in 1..3: lo", "low"),
        ("let a = d6, (loss, b) = (1, 2) in lo", "loss"),
        ("map(3d6, loot -> lo", "loot"),
        ("def f(lo) = 1\nlo", "load("),
        ("def f(hi, lo", None),
        ("let lo", None),
    ],
)
def test_the_names_in_scope_are_offered_first(text, first):
    assert next((each.text for each in editing.suggestions(text, [])), None) == first


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1 + 2d6r1 + 1", ["1 + 2d6ro1 + 1", "1 + 2d6rr1 + 1"]),
        ("12d6 + 2d6r1kh1", ["12d6 + 2d6ro1kh1", "12d6 + 2d6rr1kh1"]),
        ("n = 2; n d6r1", ["n = 2; n d6ro1", "n = 2; n d6rr1"]),
        ("d6!>5", ["d6!>=6", "d6!>=5", "d6! > 5"]),
        ("2 * 5d10cs>=7", ["2 * count(5d10, >=7)"]),
        ("2d20 kl1", ["2d20kl1"]),
        ("3d6x10", ["3d6 * 10"]),
        ("d2 == 1&&true", ["d2 == 1 and true"]),
        ("d6 => 3", ["d6 >= 3"]),
        ("1,000d6", ["1000d6"]),
        ("AC: 15", ["AC = 15"]),
        ("1 + mena(d6)", ["1 + mean(d6)"]),
        ("r = (armour: 1); r.armor", ["r = (armour: 1); r.armour"]),
        ("hp = 3; 2hp - 1", []),
        ("4d6 drop lowest", ["4d6dl1"]),
        ("5d6 keep the highest 3 + 2", ["5d6kh3 + 2"]),
        ("4d6 Drop Lowest + 1", ["4d6dl1 + 1"]),
    ],
)
def test_a_hints_spellings_take_the_place_of_what_they_mend(text, wanted):
    with pytest.raises(diceql.DiceError) as caught:
        diceql.run(text)
    found = list(editing.spellings(caught.value))
    assert [text[: each.start] + each.insert + text[each.end :] for each in found] == wanted
    assert all(caught.value.hint.startswith(each.offered, each.place) for each in found)
