"""Every figure of an endless or approximate roll is the true one, or has bounds that hold the true one."""

import random
import re
from fractions import Fraction

import pytest

import diceql
from diceql.base.estimate import Estimate, bounds
from diceql.base.figures import Missing

pytestmark = pytest.mark.sweep

DEPTH = 44  # so deep that the rest of a chain changes no figure here by as much as SLACK
SLACK = Fraction(1, 10**19)
DICE = ["d6", "d8", "d[0..5]", "d{1, 1, 2, 3, 5, 9}", "d[-1..4]"]


def exploding(rng, most=2):
    """`@` stands where a depth may be put."""
    return f"explode({rng.randint(1, most)}{rng.choice(DICE)}, compound={rng.choice(['true', 'false'])}@)"


def number(rng, size, names=()):
    if size <= 0:
        return rng.choice([exploding(rng, 1), exploding(rng), "d4", str(rng.randint(-3, 9)), *names, *names])
    a, b, k = number(rng, size - 1, names), number(rng, 0, names), rng.randint(2, 9)
    name = f"x{len(names)}"
    inner = number(rng, size - 1, (*names, name))
    return "({})".format(
        rng.choice(
            [
                f"{a} + {b}",
                f"{a} - {b}",
                f"{a} * d3",
                f"{a} / {k}",
                f"{a} // {k}",
                f"{a} % {k}",
                f"abs({a} - {k})",
                f"max({a}, {b})",
                f"min({a}, {b})",
                f"clamp({a}, 0, {k})",
                f"round({a} / {k})",
                f"if {b} >= {k} then {a} else d2",
                f"table({b}, ..{k}: {a}, {k}..: 0)",
                f"let {name} = {exploding(rng, 1)} in if {name} > {k} then {name} - {k} else {inner}",
                f"let {name} = {exploding(rng, 1)} in if {name} > {k} then 0 else {inner}",
                f"let {name} = {exploding(rng, 1)} given {name} > {k} in {name} * {name}",
                f"count({exploding(rng)}, >={k // 2}) + {b}",
                f"highest({exploding(rng)}) + 0",
                f"d2 * sum(map({exploding(rng, 1)}, {name} -> {name} // 2))",
                f"(d3)d4 + {a}",
            ]
        )
    )


def assert_holds(figure, truth, slack=0):
    low, high = bounds(figure)
    assert low - slack <= truth <= high + slack


def figure_of(text, **options):
    answer = diceql.evaluate(text, **options)
    return answer.estimates()[0] if answer.estimates() else answer.value


def assert_prints_only_true_digits(text, truth, slack=0, **options):
    answer = diceql.evaluate(text, **options)
    printed = re.match(r"≈ (-?[\d.]+)(?:e([-+]?\d+))?(%?)", str(answer))
    if printed:
        scale = Fraction(10) ** int(printed[2] or 0) / (100 if printed[3] else 1)
        unit = scale / 10 ** len(printed[1].partition(".")[2])
        assert abs(Fraction(printed[1]) * scale - truth) <= unit + slack


@pytest.mark.parametrize("seed", range(60))
def test_figures_of_endless_rolls(seed):
    rng = random.Random(seed)
    written = number(rng, rng.randint(1, 2))
    text, deep = written.replace("@", ""), diceql.evaluate(written.replace("@", f", depth={DEPTH}"))
    roll, bar = diceql.evaluate(text), rng.randint(0, 12)
    for name, figure, truth in zip(("mean", "variance"), roll.moments(), (deep.mean(), deep.variance()), strict=True):
        if figure is not Missing.UNKNOWN or len(roll) > 1:
            assert_holds(figure, truth, SLACK)
        assert_holds(figure_of(f"{name}({text})"), truth, SLACK)
        assert_prints_only_true_digits(f"{name}({text})", truth, SLACK)
    assert_holds(figure_of(f"P({text} >= {bar})"), deep.at_least(bar), SLACK)
    assert_holds(figure_of(f"quantile({text}, 0.7001)"), deep.quantile(0.7001))
    for end in ("minimum", "maximum"):
        try:
            claimed = getattr(roll, end)()
        except diceql.EvaluationError:
            continue
        assert claimed == getattr(deep, end)()


def recursion(rng):
    """A last result, one that calls on, and a start. `@` stands where a count of the calls that are left may be put."""
    k = rng.randint(2, 6)
    last = rng.choice(["x", "-x", f"x % {k}", f"max(x, {k})", f"min(x, d{k})", f"abs(x - {k})", "x * x", f"d{k}"])
    last = rng.choice([last, f"(if x > {k} then {last} else {k} - x)"])
    step = rng.choice(["x + 1", "x - d2", "x + d{-1, 1}", "x // 2", f"{k} - x", f"max(x - 1, -{k})", f"(x + 1) % {k}"])
    onward = rng.choice(
        ["{}", "1 + {}", "x - {}", "{} // 2", "max(3, {})", "min(x, {})", "abs({})", "2 * {}", "{} % 5"]
    )
    return last, onward.format(f"f({step}@)"), rng.randint(-3, 5)


@pytest.mark.parametrize("seed", range(40))
def test_figures_of_recursions(seed):
    last, onward, start = recursion(random.Random(seed))
    roll = diceql.evaluate(f"def f(x) = if d12 > 1 then {last} else {onward.replace('@', '')}; f({start})")
    finite = f"def f(x, left) = if left == 0 or d12 > 1 then {last} else {onward.replace('@', ', left - 1')}"
    deep = diceql.evaluate(f"{finite}; f({start}, {DEPTH})")
    for figure, truth in zip(roll.moments(), (deep.mean(), deep.variance()), strict=True):
        if figure is not Missing.UNKNOWN:
            assert_holds(figure, truth, SLACK)
    assert roll.moments().mean is not Missing.UNKNOWN or deep.variance() < 1e-9 or onward.startswith("2 *")
    for end, sign in (("minimum", 1), ("maximum", -1)):
        try:
            claimed = getattr(roll, end)()
        except diceql.EvaluationError:
            continue
        assert claimed in deep.outcomes()
        assert sign * claimed <= min(sign * each for each in deep.outcomes() if deep.probability(each) > 12.0**-40)


@pytest.mark.parametrize(
    "text",
    [
        "700d6",
        "2000d6 - 900d10",
        "1700d{0: 97, 1, 7, 50}",
        "80d20kh30",
        "nth(300d20, 100)",
        "highest(pool(60d6, 60d8), 7)",
        "(d150)d6",
        "abs(1800d6 - 6300)",
        "max(120d6, 95d8)",
        "repeat(3, 150d6) // 7",
        "highest(repeat(3, 110d6), 2)",
        "largest_set(110d6)",
        "throws(500, d6)",
        "let x = 200d6 given x > 780 in x",
        "let n = count(900d6, 6) in 1.5^n",
        "let p = 90d10 in count(p, >=7) - count(p, 1)",
    ],
)
def test_figures_in_floats(text):
    exact, rough = diceql.evaluate(text, precision="exact"), diceql.evaluate(text, precision="approx")
    for figure, truth in zip(rough.moments(), (exact.mean(), exact.variance()), strict=True):
        if figure is not Missing.UNKNOWN:
            assert_holds(figure, truth)
    assert_holds(figure_of(f"mean({text})", precision="approx"), exact.mean())
    outcomes = exact.outcomes()
    for bar in (
        outcomes[1],
        exact.quantile(1e-13),
        exact.median(),
        exact.quantile(1 - Fraction(1, 10**30)),
        outcomes[-1],
    ):
        below = 1 - exact.at_least(bar)
        assert_holds(rough.chance(lambda outcome, bar=bar: outcome >= bar), 1 - below)
        assert_holds(rough.chance(lambda outcome, bar=bar: outcome < bar), below)


@pytest.mark.parametrize("symbol", ["<", "<=", "==", "!=", ">=", ">"])
@pytest.mark.parametrize("bar", [-1801, -1800, -1799, -700, 1150, 2900, 3500, 6599, 6600, 6601])
def test_far_tails_of_sums_keep_their_digits(symbol, bar):
    text = f"P(1200d6 - 300d{{2: 3, 4, 10}} {symbol} {bar})"
    truth, figure = figure_of(text, precision="exact"), figure_of(text, precision="approx")
    assert_holds(figure, truth)
    assert not isinstance(figure, Estimate) or figure.digits >= 7
    assert_prints_only_true_digits(text, truth, precision="approx")


@pytest.mark.parametrize("seed", range(40))
def test_arithmetic_keeps_the_truth_between_the_bounds(seed):
    rng = random.Random(seed)

    def expression(size):
        """With `@` around each number, which is either left as it is or made an estimate of itself."""
        if not size:
            return f"@{rng.randint(1, 40)}/{rng.choice([3, 7, 11])}@"
        a, b = expression(size - 1), expression(rng.randrange(size))
        forms = ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "{} % {}", "{} // {}", "max({}, {})", "min({}, {})"]
        return "(" + rng.choice([*forms, "abs({})", "{}^2", "{}^-3", "round({}, 2)", "-{}"]).format(a, b) + ")"

    written = expression(3)
    try:
        truth = figure_of(re.sub("@(.*?)@", r"(\1)", written))
        figure = figure_of(re.sub("@(.*?)@", r"(\1 * stddev(d3)^2 * 1.5)", written))
    except diceql.EvaluationError as error:
        assert "too rough" in error.message or "zero" in error.message
    else:
        assert_holds(figure, truth)
