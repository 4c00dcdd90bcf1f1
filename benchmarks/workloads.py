"""Every workload, each peer's way of doing it, and the targets.

A peer is left out where it can't express the work, or where it already needs seconds for a much smaller row.
"""

from __future__ import annotations

from typing import Any

from benchmarks import records
from benchmarks.environments import ROOT
from benchmarks.model import Family, Job, Workload
from benchmarks.races import AGREEMENT, PATIENCE, estimate, race, storm

INSTANT = 0.5  # seconds
ROLLS = 10_000
SAMPLING_NOISE = 0.2  # over five standard deviations, for two samples of ROLLS
CUT = 1e-9  # each library ends an endless explosion at its own depth


def evaluation(text: str, precision: str = "exact") -> Job:
    if precision == "approx":
        return Job("diceql", f"list(evaluate({text!r}, precision='approx').chances())")
    single = text.startswith(("ways(", "mean(", "variance(", "P(", "reach("))
    return Job("diceql", f"evaluate({text!r}).{'value' if single else 'items()'}")


def _work(
    text: str, peers: dict[str, str] | None = None, ratios: dict[str, float] | None = None, **more: Any
) -> Workload:
    return Workload(text, evaluation(text), peers or {}, ratios or {}, **more)


def _sum(*terms: tuple[int, int]) -> dict[str, str]:
    power = " * ".join(f"fmpz_poly([1] * {sides}) ** {n}" for n, sides in terms)
    return {
        "icepool": " + ".join(f"{n} @ d({sides})" for n, sides in terms),
        "dyce": " + ".join(f"{n} @ H({sides})" for n, sides in terms),
        "dicetables": "DiceTable.new()" + "".join(f".add_die(Die({s}), {n})" for n, s in terms) + ".get_dict()",
        "python-flint": f"coefficients({power}, {sum(n for n, _ in terms)})",
    }


def _keep(n: int, sides: int, kept: int) -> dict[str, str]:
    return {
        "icepool": f"d({sides}).highest({n}, {kept})",
        "dyce": f"({n} @ P({sides})).at(slice(-{kept}, None))",
        "dicetables": f"BestOfDicePool(DicePool(Die({sides}), {n}), {kept}).get_dict()",
    }


def _only(peers: dict[str, str], *libraries: str) -> dict[str, str]:
    return {library: peers[library] for library in libraries}


def _rolling(name: str, ours: str, theirs: str) -> Workload:
    job, peer = (f"Counter({roll} for i in range({ROLLS}))" for roll in (ours, theirs))
    return Workload(name, Job("diceql", job), {"d20": peer}, {"d20": 2}, tolerance=SAMPLING_NOISE, calls=ROLLS)


SUMS = [
    _work("100d100", _sum((100, 100)), {"python-flint": 3, "dicetables": 100}),
    _work("1000d100", _only(_sum((1000, 100)), "python-flint"), {"python-flint": 5}),
    _work("50d20 + 50d12 + 50d8", _sum((50, 20), (50, 12), (50, 8)), {"icepool": 30}),
    _work(
        "(10d10)d20",
        {
            "icepool": "(10 @ d(10)) @ d(20)",
            "python-flint": "coefficients(fmpz_poly([int(c) * 20 ** (100 - n) for n, c in"
            " enumerate((fmpz_poly([0] + [1] * 10) ** 10).coeffs())])(fmpz_poly([0] + [1] * 20)))",
        },
        {"icepool": 10},
    ),
    _work("ways(100000, d6)", {"plain Python": "rolling_window(100000, 6)"}, {"plain Python": 30}),
]

POOLS = [
    _work("100d20kh50", _only(_keep(100, 20, 50), "icepool", "dyce"), {"icepool": 50}),
    _work("50d100kh10", _only(_keep(50, 100, 10), "icepool", "dyce"), {"icepool": 50}),
    _work(
        "explode(100d6, depth=9)",
        {
            "icepool": "100 @ d(6).explode(depth=9)",
            "dyce": "100 @ explode_n(H(6), n=9)",
            "dicetables": "DiceTable.new().add_die(Exploding(Die(6), 9), 100).get_dict()",
            "python-flint": "coefficients(fmpz_poly([6 ** (9 - x // 6) * (x % 6 < 5 or x == 59) for x in range(60)])"
            " ** 100, 100)",
        },
        {"icepool": 50},
    ),
    _work(
        "nth(1000d100, 300)",
        {"icepool": "d(100).pool(1000)[-300]", "dyce": "H(100).order_stat_for_n_at_pos(1000, -300)"},
        {"dyce": 10},
    ),
    _work("largest_set(50d10)", {"icepool": "d(10).pool(50).largest_count()"}, {"icepool": 10}),
    _work("longest_run(30d20)", {"icepool": "d(20).pool(30).largest_straight()"}, {"icepool": 5}),
    _work(
        "let p = 20d10 in (highest(p, 3), count(p, 1))",
        {"icepool": "multiset_function(lambda p: (p.highest(3).sum(), p.keep_outcomes([1]).size()))(d(10).pool(20))"},
        {"icepool": 2},
    ),
]

INSTANT_ANSWERS = [
    _work(
        "100d100kh50",
        _only(_keep(100, 100, 50), "icepool"),
        check=Job("python-flint", "keep_by_threshold(100, 100, 50, PRIME)"),
        most_seconds=INSTANT,
    ),
    _work("10d10!!kh4", {"icepool": "d(10).explode(depth=12).highest(10, 4)"}, most_seconds=INSTANT, tolerance=CUT),
    _work(
        "10d10!kh4",
        # Four tens fill the kept dice, so deeper explosions change nothing.
        {"icepool": "d(10).explode_to_pool(10, depth=3).highest(4).sum()"},
        most_seconds=INSTANT,
        tolerance=CUT,
    ),
    _work(
        "count(40d10!, >=8)",
        {"icepool": "40 @ d(10).explode(depth=13).map(lambda x: x // 10 + (x % 10 >= 8))"},
        most_seconds=INSTANT,
        tolerance=CUT,
    ),
    _work(
        "highest(pool(10d6, 10d8, 5d12), 5)",
        {
            "icepool": "Pool({d(6): 10, d(8): 10, d(12): 5}).highest(5).sum()",
            "dyce": "P(10 @ P(6), 10 @ P(8), 5 @ P(12)).at(slice(-5, None))",
        },
        most_seconds=INSTANT,
    ),
    _work(
        "set_sizes(draw(5, d{1..13: 4}))",
        {"icepool": "Deck(range(1, 14), times=4).deal(5).all_counts()"},
        most_seconds=INSTANT,
    ),
    _work(
        "let p = 30d10 in count(p, >=7) + count(p, 10) - count(p, 1)",
        {
            "icepool": "30 @ d(10).map(lambda x: (x >= 7) + (x == 10) - (x == 1))",
            "dyce": "30 @ H(10).apply(lambda x: (x >= 7) + (x == 10) - (x == 1))",
        },
        most_seconds=INSTANT,
    ),
]

EVERYDAY = [
    _work(text, peers, {"icepool": 1, "dyce": 1})
    for text, peers in {
        "2d6": _only(_sum((2, 6)), "icepool", "dyce", "dicetables"),
        "3d6": _only(_sum((3, 6)), "icepool", "dyce", "dicetables"),
        "d20 + 5": {"icepool": "d(20) + 5", "dyce": "H(20) + 5"},
        "d20 + 5 >= 15": {"icepool": "d(20) + 5 >= 15", "dyce": "(H(20) + 5).ge(15)"},
        "2d6 + 1d8": _only(_sum((2, 6), (1, 8)), "icepool", "dyce", "dicetables"),
        "8d6": _only(_sum((8, 6)), "icepool", "dyce", "dicetables"),
        "4d6kh3": _keep(4, 6, 3),
        "2d20kh1 + 5 >= 15": {"icepool": "d(20).highest(2) + 5 >= 15", "dyce": "((2 @ P(20)).at(-1) + 5).ge(15)"},
        "count(6d10, >=7)": {"icepool": "6 @ (d(10) >= 7)", "dyce": "6 @ H(10).ge(7)"},
    }.items()
]

ROLLING = [
    _rolling("roll 4d6kh3 + 5, same text", 'roll("4d6kh3 + 5").value', 'roll("4d6kh3 + 5").total'),
    _rolling("roll 4d6kh3 + i, new text", 'roll(f"4d6kh3 + {i}").value - i', 'roll(f"4d6kh3 + {i}").total - i'),
    _rolling("roll 2d20kh1 + 5, d20 dialect", 'roll("2d20kh1 + 5", dialect="d20").value', 'roll("2d20kh1 + 5").total'),
    _rolling(
        "roll 4d6kh3 + 5, with its Markdown",
        '(last := roll("4d6kh3 + 5", dialect="d20")).markdown and last.value',
        'str(last := roll("4d6kh3 + 5")) and last.total',
    ),
]

SCALE = [
    _work(
        "1000d1000",
        check=Job("python-flint", "coefficients(nmod_poly([1] * 1000, PRIME) ** 1000, 1000)"),
        most_mb=1200,
    ),
    Workload(
        "100000000d6, approx",
        evaluation("100000000d6", "approx"),
        check=Job("plain Python", "normal_curve(10**8, 6)"),
        most_seconds=1.5,
        tolerance=1e-6,
    ),
    Workload(
        "examples/pig.dice",
        estimate((ROOT / "examples" / "pig.dice").read_text(encoding="utf-8")),
        check=Job("plain Python", "0.5305927253"),  # as published
        most_mb=2048,
        tolerance=AGREEMENT,
    ),
    _work("mean(1000000d1000000)", check=Job("plain Python", "Fraction(10**6 * (10**6 + 1), 2)"), most_seconds=INSTANT),
    _work(
        "variance(1000000d1000000)",
        check=Job("plain Python", "Fraction(10**6 * (10**12 - 1), 12)"),
        most_seconds=INSTANT,
    ),
    _work(
        "P(10000d6 >= 35500)",
        {"python-flint": "Fraction(int(sum((fmpz_poly([1] * 6) ** 10000).coeffs()[25500:])), 6**10000)"},
        most_seconds=INSTANT,
    ),
    _work("ways(500000, 1000d1000)", {"plain Python": "inclusion_exclusion(500000, 1000, 1000)"}, most_seconds=INSTANT),
    _work("ways(10^18, d6, mod=10^9+7)", {"python-flint": "modular_ways(10**18, 6, 10**9 + 7)"}, most_seconds=INSTANT),
    _work(
        "200d20 > 300d12",
        {
            "icepool": "200 @ d(20) > 300 @ d(12)",
            # The difference of the sums, whose lowest value is -3400.
            "python-flint": "split(fmpz_poly([1] * 20) ** 200 * fmpz_poly([1] * 12) ** 300, 3401)",
        },
        most_seconds=INSTANT,
    ),
]

SECTIONS = {
    "Pool mechanics": race("pools", "icepool"),
    "More pool mechanics": race("mechanics", "icepool"),
    "Fold": race("fold", "icepool"),
    "Cards": race("cards", "plain Python"),
    "Whole games": race("games", "plain Python"),
    "Decisions": race("decisions", "plain Python"),
    "Board games": race("boards", "plain Python"),
    "Giant games": race("giants", "plain Python", patience=4 * PATIENCE),
    "Simulation": race("trials", "plain Python"),
    "Lists of records": records.WORKLOADS,
    "Tables of games": race("tables", "plain Python"),
    "Beside Storm": storm.WORKLOADS,
    "Sums and ways": SUMS,
    "Pools": POOLS,
    "Instant answers": INSTANT_ANSWERS,
    "Everyday expressions": EVERYDAY,
    "Rolling": ROLLING,
    "Scale": SCALE,
}
LEAST_MEANS = {
    "Pool mechanics": 8,
    "Whole games": 5,
    "Decisions": 5,
    "Board games": 5,
    "Giant games": 2,
    "Simulation": 10,
}

THROWS = "def f(s) = if s >= {} then 0 else 1 + f(s + d{}); mean(f(0))"
FAMILIES = [
    Family("100d100", "1000d100"),
    Family("100d100", "100d1000"),
    Family("50d20 + 50d12 + 50d8", "500d20 + 500d12 + 500d8"),
    Family("(10d10)d20", "(100d10)d20"),
    Family("ways(100000, d6)", "ways(1000000, d6)"),
    Family(
        "ways(50000, 100d1000)",
        "ways(500000, 1000d1000)",
        why="Inclusion and exclusion has a term for every second die, each as long as the answer.",
    ),
    # Ten times the digits of N, and ten times the outcomes: a step that is quadratic in them would take 100 times.
    Family("ways(10^18, d100, mod=10^9+7)", "ways(10^180, d100, mod=10^9+7)", most_growth=20),
    Family("10d1000 > 11d900", "10d10000 > 11d9000", most_growth=20),
    Family("P(1000d6 >= 3550)", "P(10000d6 >= 35500)"),
    Family("mean(100000d1000000)", "mean(1000000d1000000)"),
    Family("10000000d6", "100000000d6", "approx"),
    Family(*(THROWS.format(goal, 8) for goal in (10**5, 10**6)), precision="approx", most_growth=20),
    Family(*(THROWS.format(60_000, sides) for sides in (80, 800)), precision="approx", most_growth=3),
    Family("100d20kh50", "1000d20kh500"),
    Family("50d100kh10", "500d100kh100"),
    Family("explode(100d6, depth=9)", "explode(1000d6, depth=9)"),
    Family(
        "10d10!!kh4",
        "100d10!!kh40",
        why="The table is cut, so it hardly grows, while each face needs a term for every kept die.",
    ),
    Family("10d10!kh4", "100d10!kh40"),
    Family("count(40d10!, >=8)", "count(400d10!, >=8)"),
    Family("nth(1000d100, 300)", "nth(10000d100, 3000)"),
    Family(
        "largest_set(50d10)",
        "largest_set(500d10)",
        why="Each outcome needs a recurrence of its own over the number of dice.",
    ),
    Family("longest_run(30d20)", "longest_run(300d20)"),
    Family("highest(pool(10d6, 10d8, 5d12), 5)", "highest(pool(100d6, 100d8, 50d12), 50)"),
    Family(
        "set_sizes(draw(5, d{1..13: 4}))",
        "set_sizes(draw(5, d{1..130: 4}))",
        why="The deck is ten times as large, and each of its ranks is visited once.",
    ),
    Family("let p = 20d10 in (highest(p, 3), count(p, 1))", "let p = 200d10 in (highest(p, 3), count(p, 1))"),
    Family(*(f"let p = {n}d10 in count(p, >=7) + count(p, 10) - count(p, 1)" for n in (30, 300))),
]
