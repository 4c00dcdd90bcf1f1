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
