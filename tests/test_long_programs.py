"""The results of a long program share their work, and are the same as if each stood alone."""

from fractions import Fraction
from unittest import mock

import pytest

import diceql
from diceql.limits import Budget
from diceql.runtime.statements import scope

CHAINS = {
    "numbers": ("x0 = 1", "x{n} = x{before} + 1; x{n}"),
    "dice": ("x0 = d6", "x{n} = max(x{before}, 1) + 1; x{n}"),
    "means": ("x0 = d6", "x{n} = x{before} + d3 - 1; mean(x{n})"),
    "one name": ("x = d6", "x = x + 1; x"),
    "functions": ("def f0(x) = x", "def f{n}(x) = f{before}(x) + 1; f{n}(1)"),
}


def run(text):
    return diceql.Session().run(text)


@pytest.mark.parametrize(("first", "link"), CHAINS.values(), ids=CHAINS)
def test_work_grows_with_the_chain(first, link):
    def work(links):
        text = "\n".join([first, *(link.format(n=n, before=n - 1) for n in range(1, links + 1))])
        with mock.patch.object(Budget, "tick", autospec=True, side_effect=Budget.tick) as tick:
            means = [result.distribution.mean() for result in run(text)]
        start = Fraction(7, 2) if "d6" in first else 1
        assert means == [start + n for n in range(1, links + 1)]
        return tick.call_count

    assert work(160) < 4.5 * work(40)


@pytest.mark.parametrize(
    "text",
    [
        "x = 4d6; x + 1; highest(x); x; let p = x in sum(p) - lowest(p)",
        "x = 1; def f() = x; f(); x = 2; f(); def f() = 3; f()",
        "def f() = max(1, d2); f(); def max(a, b) = 9; f()",
        "x = 2; def f() = x * d4; f(); with(f(), x=3); f(); for x in 1..2: f(); let x = 5 in f(); let x = 5 in f()",
        "def f(p) = d100 <= p; f(60); f(0.6); f(60); f(0.6)",
        "x = d100 <= 0.6; y = not x; y; y; 1",
        'x = table(d6, 1..3: "low", 4..6: "high"); y = (x, 1); y; y',
        "x = d6!; y = x * x; y; mean(y); y; P(y > 50); z = mean(y); z; z",
        "def f(n) = if n < 1 then 0 else 1 + f(n - d2); x = 2d6; x; f(x); x + 1",
        "x = 2d6; x; choose_max(x, 7); choice(choose_max(x, 7)); x + 1",
        "x = 2d6!p3; x; highest(x); x",
        "x = d6; x; 1 / (x - 1); nothing",
        "x = d6; x; nothing; 1 / 0",
    ],
)
def test_the_same_as_one_at_a_time(text):
    def answers(many_statements):
        with mock.patch.object(scope, "_MANY_STATEMENTS", many_statements):
            try:
                found = [result.distribution for result in run(text)]
            except diceql.EvaluationError as error:
                assert "1 /" in text
                return str(error), error.span.start
        return [(list(each.chances()), each.total, each.exact, each.error_bound, each.notes) for each in found]

    assert answers(0) == answers(1000)
