"""Wrong programs: the class of the error, the text under its carets, and the way forward that it offers."""

import pickle

import pytest

import diceql
from diceql import EvaluationError, LimitError, ParseError


@pytest.mark.parametrize(
    ("text", "kind", "pointed", "offered"),
    [
        ("2d6r1 + 3", ParseError, "r1", "2d6rr1"),
        ("2d6ro<3", ParseError, "ro<", "2d6ro<=2"),
        ("3d6!=5", ParseError, "!=", "3d6 != 5"),
        ("3d6!!=5", ParseError, "!!=", "3d6! != 5"),
        ("5d10cf<2", ParseError, "cf<2", "count(5d10, <2)"),
        ("3d6e6", ParseError, "e6", "3d6!6"),
        ("3d+1", ParseError, "d", "3d6+1"),
        ("2d20 kl1", ParseError, "kl1", "2d20kl1"),
        ("2d6[fire]ro1", ParseError, "ro1", "2d6ro1[fire]"),
        ("d6ro1ro2", ParseError, "ro2", "reroll(d6, {1, 2}, depth=1)"),
        ("4D6KH3", ParseError, "KH3", "4D6kh3"),
        ("(4d6)kh3", ParseError, "kh3", "highest"),
        ("1d8 plus poison", ParseError, "plus", "#"),
        ("1 + if true then 1 else 2", ParseError, "if", "brackets"),
        ("if d6 > 3 then 1", ParseError, "then", "else"),
        ("if d6 = 3 then 1 else 0", ParseError, "=", "=="),
        ("let x = d6", ParseError, "let", "in"),
        ("f(x) = 2", ParseError, "=", "def"),
        ("2d6 +\n3", ParseError, "+", "indent"),
        ("max(1, 2]", ParseError, "]", ")"),
        ("4dFro-1", ParseError, "ro", "4dFro(-1)"),
        ("5d10>7f1", ParseError, "f1", "count(p, 1)"),
        ("def d(x) = x", ParseError, "d(", "another name"),
        ("def f(in) = 1", ParseError, "in", "another name"),
        ("dfkh1 = 3", ParseError, "dfkh1", "another name"),
        ("table(d6, 1: 1, else: 0)", ParseError, "else", "10.."),
        ("table(d6, <3: 1)", ParseError, ":", "..6"),
        ("count(5d10>=7)", EvaluationError, "5d10>=7", "count(5d10, >=7)"),
        ("highest(d6, d8)", EvaluationError, "d8", "pool(d6, d8)"),
        ("2dn", ParseError, "dn", "2d(n)"),
        ("d6 && d8", ParseError, "&", "and"),
        ('"a\x1b[31m"', ParseError, "\x1b", "remove"),
        ("output 3d6", ParseError, "3", "--dialect anydice"),
        ("output [highest 1 of 2d6]", ParseError, "[highest 1 of 2d6]", "--dialect anydice"),
        ("n = 3; nd6", EvaluationError, "nd6", "n d6"),
        ("bonus = 1; d20 + bonsu", EvaluationError, "bonsu", "bonus"),
        ("higest(4d6)", EvaluationError, "higest", "highest"),
        ("ways(4, d6, trows=2)", EvaluationError, "trows", "throws="),
        ("max(4d6)", EvaluationError, "max(4d6)", "highest"),
        ("2d(1d4)", EvaluationError, "1d4", "let s = 1d4 in 2d(s)"),
        ("1 + d0", EvaluationError, "d0", "d[0..5]"),
        ("d[5..1]", EvaluationError, "d[5..1]", "1..5"),
        ("1 + d6 / (d6 - 1)", EvaluationError, "d6 / (d6 - 1", "rule it out"),
        ("count(3d6, 2d6)", EvaluationError, "2d6", "{5, 6}"),
        ("explode(4d6kh3)", EvaluationError, "explode(4d6kh3)", "map"),
        ("draw(7, d6)", EvaluationError, "draw(7, d6)", "fewer"),
        ("table(d6, 1..5: 0)", EvaluationError, "table(d6, 1..5: 0)", "add a row"),
        ("let a = d6 given a > 6 in a", EvaluationError, "a > 6", "given"),
        ("ways(7, 2d6ro1)", EvaluationError, "ways(7, 2d6ro1)", "P("),
        ("maximum(d6!)", EvaluationError, "maximum(d6!)", "quantile"),
        ("mean(2^d6!)", EvaluationError, "mean(2^d6!)", "median"),
        ("def f() = 1 + f()\nf()", EvaluationError, "f()", "ends"),
        ("def f(n) = f(n + 1)\nf(0)", EvaluationError, "f(0)", "ends"),
        ("for x in {d6, d8}: x", EvaluationError, "d6", "vs"),
        ("def f() = if d2 == 1 then 1 else count({f(), f(), f()})\nf()", LimitError, "f()", "ends"),
        ("1 + 9^9^9^9", LimitError, "9^9^9^9", "smaller"),
        ("d6 vs 999999999d6", LimitError, "999999999d6", "mean("),
        ("ways(10^18, d6)", LimitError, "ways(10^18, d6)", "mod="),
        ("(" * 101 + "1" + ")" * 101, LimitError, "(", "names"),
    ],
    ids=lambda case: case[:30] if isinstance(case, str) else "",
)
def test_an_error_points_at_its_cause(text, kind, pointed, offered):
    with pytest.raises(kind) as raised:
        diceql.evaluate(text)
    assert raised.value.span.text == pointed
    assert offered in raised.value.hint
    assert raised.value.render().replace("\n", "").isprintable()


def test_an_error_in_an_earlier_definition_quotes_that_definition():
    session = diceql.Session()
    session.run("one = 1\ndef split(x) = 6 / x")
    with pytest.raises(EvaluationError) as raised:
        session.evaluate("split(d6 - 1)")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.line, copy.column) == (2, 16)
    assert copy.render().splitlines()[2:4] == ["2 | def split(x) = 6 / x", "  |                ^^^^^"]


@pytest.mark.parametrize(
    ("text", "unfinished"), [("max(1,", True), ("1 +", True), ("def f(x) =", True), ("1 + )", False)]
)
def test_a_parse_error_knows_whether_more_text_could_help(text, unfinished):
    with pytest.raises(ParseError) as raised:
        diceql.parse(text)
    assert raised.value.unfinished is unfinished
