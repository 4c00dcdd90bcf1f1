import pytest

import diceql
from diceql.api.presenting import Ongoing, Options, play_share, render

LIMITS = diceql.Limits()
PROGRAMS = [
    'd{"hit", "miss"} vs d{"miss": 3, "graze": 1}',
    "hp = 9\ndef f(n) = if n >= hp then 0 else 1 + f(n + d4)\nfor hp in {9, 20}: mean(f(0))\nwith(P(f(0) > 3), hp=12)",
    "seek(5..9, n -> P(3d6 >= n), 0.9)\nexpect(P(d6 > 1) > 0.8)\nminimum(d6)",
    "let x = d10000 given x == 7 in x + d2",  # the first share has no trial that is kept
    "P(d(if P(d100 <= 50) > 0.3 then 4 else 6) == 1)",
]


def session():
    return diceql.Session(precision="sample", trials=20_000)


def written(results):
    return "".join(render(results, Options("json")))


@pytest.mark.parametrize("text", PROGRAMS)
@pytest.mark.parametrize("order", [1, -1])
def test_shares_in_any_order_end_in_the_answer_of_one_run(text, order):
    ongoing = Ongoing(session(), text)
    subjects, shares = ongoing.shares()
    for first, stop in shares[::order]:
        assert ongoing.trials[0] < ongoing.trials[1]
        ongoing.enter(first, play_share(subjects, first, stop, LIMITS, None))
        ongoing.refine(LIMITS)
    assert ongoing.trials == (20_000, 20_000)
    assert written(ongoing.results) == written(session().run(text))


def test_each_step_is_the_simulation_of_so_many_trials():
    ongoing = Ongoing(session(), "P(3d6 > 12)")
    subjects, shares = ongoing.shares()
    for first, stop in shares[:3]:
        ongoing.enter(first, play_share(subjects, first, stop, LIMITS, None))
        ongoing.refine(LIMITS)
        assert written(ongoing.results) == written(diceql.run("P(3d6 > 12)", precision="sample", trials=stop))
    ongoing.refine(LIMITS, finish=True)
    assert written(ongoing.results) == written(session().run("P(3d6 > 12)"))


def test_a_run_with_no_simulation_has_no_trials():
    assert Ongoing(diceql.Session(precision="auto"), "3d6").trials == (0, 0)
