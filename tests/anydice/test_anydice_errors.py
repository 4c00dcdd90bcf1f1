"""Each error points at its cause and says what to do."""

import pytest

import diceql
from diceql import EvaluationError, LimitError, ParseError

ERRORS = [
    ("3d6", ParseError, "3", '"output" before it'),
    ("output 2D6", ParseError, "6", "small d"),
    ("output 2dd6", ParseError, "dd", "no meaning"),
    ("output 4d6kh3", ParseError, "kh", "[highest 3 of 4d6]"),
    ("ouput 3d6", ParseError, "ouput", 'mean "output"'),
    ("OUTPUT 3d6", ParseError, "3", 'write "output"'),
    ("X = 3", ParseError, "=", "X: 3d6"),
    ("X1: 3", ParseError, "1", "digits"),
    ("output 1 == 1", ParseError, "=", "write ="),
    ("output 1.5", ParseError, ".", "whole"),
    ("output {1, }", ParseError, "}", 'missing after ","'),
    ("output (1 + 2]", ParseError, "]", 'needs its ")"'),
    ("output 1)", ParseError, ")", "closes nothing"),
    ('output "a"', ParseError, '"a"', "after named"),
    ("else { }", ParseError, "else", 'no "if"'),
    ("result: 1", ParseError, "result", "inside a function"),
    ("function: f { output 1 }", ParseError, "output", "outside functions"),
    ("function: f { result: 1 X: 2 }", ParseError, "X", "last thing"),
    ("function: f X:num { }", ParseError, "num", "n for a number"),
    ("SIZE: 6 output dSZE", EvaluationError, "SZE", "mean SIZE"),
    ("output 4dF", EvaluationError, "F", "4d{-1, 0, 1}"),
    ('output 1 named "a [X]"', EvaluationError, "[X]", "no value"),
    ("output [higest 1 of 2d6]", EvaluationError, "[higest 1 of 2d6]", "[highest N:n of D:d]"),
    ("function: f { if d{1} { } } output [f]", EvaluationError, "d{1}", "X:n"),
    ("loop X over 3 { }", EvaluationError, "3", "{1..N}"),
    ("output 1 + d2@3d6", EvaluationError, "d2@3d6", "can't be a die"),
    ("output {0, 1..d6}", EvaluationError, "1..d6", "range"),
    ("output {0, 1:d6}", EvaluationError, "1:d6", "repeats"),
    ("output 1 + 2^-1", EvaluationError, "2^-1", "negative exponent"),
    ('set "explode dept" to 1', EvaluationError, '"explode dept"', 'mean "explode depth"'),
    ('set "explode depth" to 0', EvaluationError, "0", "from 1 up"),
    ('set "position order" to 1', EvaluationError, "1", "lowest first"),
    ("output 1 + d(10^15)", LimitError, "d(10^15)", "smaller dice, shorter loops"),
    ("output 1 + 10^99999", LimitError, "10^99999", "20,000"),
    ("function: f R:s { result: R } output 1 + [f 40d40]", LimitError, "[f 40d40]", "rolls"),
    ("function: f R:s { result: R } output [f 40d40]", LimitError, "[f 40d40]", "30d(d10 >= 8)"),
]


@pytest.mark.parametrize(("program", "kind", "place", "words"), ERRORS)
def test_place_and_words(program, kind, place, words):
    with pytest.raises(kind) as caught:
        diceql.run(program, dialect="anydice")
    assert caught.value.span.text == place
    assert words in f"{caught.value.message} {caught.value.hint}"
    assert not getattr(caught.value, "unfinished", False)


@pytest.mark.parametrize(
    "program",
    ["output", "output 1 +", "output (1", "function: f {", "if 1 { } else", "\\ note", 'output 1 named "a', "X"],
)
def test_unfinished(program):
    with pytest.raises(ParseError) as caught:
        diceql.parse(program, dialect="anydice")
    assert caught.value.unfinished


@pytest.mark.parametrize(
    ("call", "joined", "apart"),
    [
        ("[f d4 d6]", "d4 d6", "1d6"),
        ("[f N dN]", "N dN", "1dN"),
        ("[f 2d4 \\ and \\ d{1, 2}]", "2d4 d{1, 2}", "1d{1, 2}"),
        ("[f (N -1) d6 + 1]", "(N -1) d6", "1d6"),
        ("[f [absolute N] -2]", "[absolute N] -2", "(-2)"),
        ("[f 1 +d6]", "1 +d6", "(+d6)"),
        ("[add d4 d6 and d8]", "d4 d6", "1d6"),
        ("[add 1 and d4 d6]", None, None),
        ("[f 4d6]", None, None),
        ("[f 1 - 2]", None, None),
        ("[f (4 d6)]", None, None),
        ("[g d4 d6]", None, None),
    ],
)
def test_arguments_that_were_read_as_one(call, joined, apart):
    with pytest.raises(EvaluationError, match="no function") as caught:
        diceql.run(f"N: 2 function: f A B {{ }} function: add A B and C {{ }} output {call}", dialect="anydice")
    if joined:
        assert caught.value.hint == f'"{joined}" was read as one argument; write {apart} to start another'
    else:
        assert "one argument" not in caught.value.hint


def test_code_that_never_runs_has_no_errors():
    assert diceql.evaluate("if 0 { output [nothing] + X + 2^-1 } output 5", dialect="anydice").value == 5
