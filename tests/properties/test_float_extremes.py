"""Bounds in floats hold at huge counts and at chances near 0 and 1, against values worked out to 200 bits and more."""

import math
from fractions import Fraction

import pytest
from flint import arb, ctx, fmpq

import diceql
from diceql.base.estimate import bounds

pytestmark = pytest.mark.sweep


@pytest.fixture(autouse=True)
def high_precision():
    with ctx.workprec(600):
        yield


def real(number):
    return arb(fmpq(*Fraction(number).as_integer_ratio()))


def approximate(text):
    return diceql.evaluate(text, precision="approx", limits=diceql.Limits(seconds=60))


def binomial(count, chance, first, last):
    """The chance of each number of successes from `first` to `last`."""
    first, last, odds = max(first, 0), min(last, count), real(chance / (1 - chance))
    ways = arb(count + 1).lgamma() - arb(first + 1).lgamma() - arb(count - first + 1).lgamma()
    term = (ways + first * real(chance).log() + (count - first) * real(1 - chance).log()).exp()
    chances = {}
    for successes in range(first, last + 1):
        chances[successes] = term
        term = term * odds * (count - successes) / (successes + 1)
    return chances


def likely(count, chance):
    """The binomial without tails of less than 1e-17."""
    middle, reach = round(count * chance), 30 + 9 * math.isqrt(round(count * chance * (1 - chance)))
    return binomial(count, chance, middle - reach, middle + reach)


def at_least(least, count, chance):
    return sum((each for successes, each in likely(count, chance).items() if successes >= least), arb(0))


def assert_table(text, chances, width=1e-8):
    """No event is off by more than the bound."""
    result = approximate(text)
    found = dict(result.chances())
    gaps = [float(found.get(outcome, 0) - chances.get(outcome, arb(0))) for outcome in found.keys() | chances.keys()]
    worst = max(math.fsum(gap for gap in gaps if gap > 0), -math.fsum(gap for gap in gaps if gap < 0))
    assert result.approximate
    assert worst <= result.error_bound < width


def assert_figure(text, truth, width=1e-8):
    """The truth is between the bounds, which are no further apart than this share of it."""
    result = approximate(text)
    low, high = map(real, bounds((result.estimates() or [result.value])[0]))
    assert not (truth < low or truth > high)
    assert high - low < width * truth + arb(10) ** -280


def coin(chance):
    return f"d{{0: {chance.denominator - chance.numerator}, 1: {chance.numerator}}}"


RARE = [(3 * 10**8, 292201338), (10**4, 10**6 + 3), (10**13, 10**9 + 7), (10**18, 3 * 10**17 + 1), (10**60, 7 * 10**58)]
BINOMIALS = [
    *((count, Fraction(1, sides)) for count, sides in RARE),
    *((count, 1 - Fraction(1, sides)) for count, sides in RARE),
    (8000, Fraction(1, 3)),
    (10**8, Fraction(5, 7)),
]


@pytest.mark.parametrize(("count", "chance"), BINOMIALS)
def test_a_count_of_successes(count, chance):
    assert_table(f"{count}{coin(chance)}", likely(count, chance), 1e-10)


@pytest.mark.parametrize(("count", "chance"), BINOMIALS[:4] + BINOMIALS[5:9] + BINOMIALS[10:])
@pytest.mark.parametrize("spreads", [-8, -1, 0, 3, 30])
def test_one_chance_of_a_count(count, chance, spreads):
    spread = 1 + math.isqrt(round(count * chance * (1 - chance)))
    total = min(count, max(0, round(count * chance) + spreads * spread))
    width = 1e-5 if count <= 10**15 else math.inf
    assert_figure(f"P({count}{coin(chance)} == {total})", binomial(count, chance, total, total)[total], width)


def test_a_comparison_on_the_bounds_is_right():
    chance = "P(count(300000000d292201338, >1) >= 299999999)"
    assert_figure(chance, at_least(299999999, 300000000, 1 - Fraction(1, 292201338)), 1e-11)
    assert approximate(f"{chance} > 0.7259415715 and {chance} < 0.7259415717").value is True


@pytest.mark.parametrize("count", [10**4, 10**6])
def test_a_sum_that_is_nearly_always_even(count):
    """Of a die of 0, 2 and a rare 1, the ones are a binomial, and so are the twos among the rest."""
    rare, chances = Fraction(2, 3 * count + 2), {}
    for ones, chance in likely(count, rare).items():
        for twos, each in likely(count - ones, Fraction(2, 3)).items() if chance > 1e-20 else ():
            chances[ones + 2 * twos] = chances.get(ones + 2 * twos, 0) + chance * each
    assert_table(f"{count}d{{0: {count}, 1: 2, 2: {2 * count}}}", chances, 1e-10)


def test_a_spike_beside_a_long_flat_tail():
    sides, spike = 150_000, 10**9
    total = arb(spike + sides) ** 2
    chances = {n: (min(n - 1, 2 * sides + 1 - n) + 2 * spike * (n <= sides)) / total for n in range(1, 2 * sides + 1)}
    assert_table(f"2d{{0: {spike}, 1..{sides}}}", {0: spike**2 / total, **chances})


@pytest.mark.parametrize(
    ("count", "rank", "chance"),
    [
        (10**9, 10**9 // 3, Fraction(1, 3)),
        (10**15, 10**8, Fraction(1, 10**7)),
        (10**15, 10**15 - 10**8, 1 - Fraction(1, 10**7)),
        (10**60, 5, Fraction(1, 2 * 10**59 + 1)),
    ],
)
def test_a_rank_among_very_many_dice(count, rank, chance):
    reached = at_least(rank, count, chance)
    assert_table(f"nth({count}{coin(chance)}, {rank})", {1: reached, 0: 1 - reached})


def test_a_rank_among_very_many_faces():
    sides = 20_000
    at_most = [real(Fraction(face, sides)).beta_lower(151, 150, regularized=True) for face in range(sides + 1)]
    assert_table(f"nth(300d{sides}, 150)", {face: at_most[face] - at_most[face - 1] for face in range(1, sides + 1)})


@pytest.mark.parametrize(("count", "chance"), [(10**15, Fraction(1, 10**10)), (10**9, 1 - Fraction(1, 10**8))])
def test_a_keep_among_very_many_dice(count, chance):
    take = round(count * chance)
    chances = {successes: each for successes, each in likely(count, chance).items() if successes < take}
    chances[take] = at_least(take, count, chance)
    assert_table(f"{count}{coin(chance)}kh{take}", chances, 1e-5)


def test_a_middle_keep_among_very_many_dice():
    count, chance, skip = 10**12, Fraction(1, 10**8), 9998
    reached = [1, *(at_least(skip + ones, count, chance) for ones in (1, 2, 3)), 0]
    text = f"highest({count}{coin(chance)}dh{skip}, 3)"
    assert_table(text, {ones: arb(reached[ones] - reached[ones + 1]) for ones in range(4)})


@pytest.mark.parametrize("chance", [Fraction(1, 10**5), Fraction(1, 3), 1 - Fraction(1, 10**5)])
def test_a_rolled_count_of_dice(chance):
    """Thinning a binomial leaves a binomial."""
    assert_table(f"(30000d{{0, 1}}){coin(chance)}", likely(30000, chance / 2))


def test_very_many_dice_whose_chances_are_floats():
    odd = (1 - Fraction(1, 3) ** 700) / 2
    assert_table("repeat(10^7, (700d{0, 0, 1}) % 2)", likely(10**7, odd))


@pytest.mark.parametrize(("target", "chance"), [(10**7, Fraction(1, 3)), (10**17, Fraction(1, 10**16))])
def test_throws_to_a_far_target(target, chance):
    """With steps of 1 and a 2, so many throws are enough when enough of them are twos."""
    text = f"throws({target}, 1 + {coin(chance)})"
    result = approximate(text)
    for share in (0.01, 0.3, 0.5, 0.9):
        throws = result.quantile(share)
        assert abs(result.at_most(throws) - at_least(target - throws, throws, chance)) < result.error_bound < 1e-9


@pytest.mark.parametrize(
    "chance", [Fraction(1, 10**20), Fraction(1, 7), 1 - Fraction(1, 10**5), 1 - Fraction(1, 10**30)]
)
@pytest.mark.parametrize("target", [100_000, 100_001])
def test_landing_on_a_far_target(chance, target):
    assert_figure(
        f"reach({target}, 1 + {coin(chance)})", (1 + real(chance) * real(-chance) ** target) / real(1 + chance)
    )


def flips(on, off):
    return f"s -> if s == 0 then {coin(on)} else 1 - {coin(off)}"


@pytest.mark.parametrize("steps", [1000, 10**6, 10**9])
@pytest.mark.parametrize(
    ("on", "off"),
    [
        (Fraction(1, 10**9), Fraction(1, 3 * 10**9)),
        (1 - Fraction(1, 10**9), 1 - Fraction(1, 10**8)),
        (Fraction(1, 10**6), Fraction(1, 3)),
    ],
)
def test_very_many_steps(steps, on, off):
    truth = real(on / (on + off)) * (1 - real(1 - on - off) ** steps)
    assert_figure(f"P(iterate({steps}, 0, {flips(on, off)}) == 1)", truth, 1e-3)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("P(d700001 < 5000d60)", Fraction(152_499, 700_001)),
        ("P((if 700d2 > 1050 then d700001 else d700001) > 1)", Fraction(700_000, 700_001)),
        ("P(min(2, d700001 * (1 + 700d2 % 2)) == 1)", Fraction(1, 1_400_002)),
        ("P(d700001 // (350000 + 700d2 % 2) == 0)", Fraction(699_999, 1_400_002)),
        ("P(let x = d200001 in if x > 1 then 700d2 % 2 == 0 else false)", Fraction(100_000, 200_001)),
    ],
)
def test_very_many_float_chances_of_one_outcome(text, truth):
    assert_figure(text, real(truth))


def test_long_running_totals_of_float_chances():
    sides, chance = 700_001, at_least(301, 700, Fraction(1, 2))
    late = f"(if 700d2 > 1000 then {sides} else {sides} - 1)"
    assert_figure(f"P(max(d{sides}, {late}) == {sides} - 1)", (1 - chance) * (sides - 1) / sides)
    assert_figure(f"P(d{sides} / 2 < {late} / 4)", (350_000 - (1 - chance)) / sides)


@pytest.mark.parametrize("text", ["(10^70)d{0: 10^70, 1}", "nth((10^70)d{0: 10^70, 1}, 1)"])
def test_more_dice_than_floats_can_count_are_refused(text):
    with pytest.raises(diceql.LimitError):
        approximate(text)
