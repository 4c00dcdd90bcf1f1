"""Games with circles and decisions, against trying every strategy."""

import random

import pytest
from small_games import STYLES, WON, best_strategy, early_chances, powers, program, random_game

import diceql
from diceql.runtime import weighing
from diceql.runtime.processes import views

pytestmark = pytest.mark.sweep


@pytest.fixture(params=["call by call", "on tables"])
def method(request, monkeypatch):
    if request.param == "on tables":
        monkeypatch.setattr(weighing, "_WORK_BEFORE_TABLES", -1)
        monkeypatch.setattr(views, "_WORK_BEFORE_FLOATS", 0)


def answer(text):
    return diceql.evaluate(text).value


def played(seed, style):
    rng = random.Random(seed)
    game, highest = random_game(rng, options=1 + seed % 3), rng.random() < 0.5
    return game, best_strategy(game, highest), *program(game, style, "choose_max" if highest else "choose_min")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("seed", range(12))
def test_every_place_has_the_moments_of_the_best_strategy(seed, style, method):
    _, dice, rules, start = played(seed, style)
    (_, gain, gain_squared), (_, turns, turns_squared) = powers(dice, "gain"), powers(dice, "turns")
    won, turns_if_won, squared_if_won = powers(dice, "turns", [WON])
    assert answer(f"{rules}mean({start})") == (gain, turns, won)
    assert answer(f"{rules}variance({start})") == (
        gain_squared - gain**2,
        turns_squared - turns**2,
        won - won**2,
    )
    assert answer(f"{rules}P({start}.won)") == won
    if won:
        given = f"let r = {start} given r.won in r.turns"
        mean = turns_if_won / won
        assert answer(f"{rules}(mean({given}), variance({given}))") == (mean, squared_if_won / won - mean**2)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("seed", range(5))
def test_the_cut_table_has_the_chances_of_playing_it_out(seed, style, method):
    _, dice, rules, start = played(seed, style)
    ended, left = early_chances(dice, 40)
    table = diceql.evaluate(f"{rules}let r = {start} in (r.turns, r.won)")
    expected = {}
    for (_, *outcome), chance in ended.items():
        expected[tuple(outcome)] = expected.get(tuple(outcome), 0) + chance
    chances = dict(table.chances())
    assert all(type(won) is bool for _, won in chances)
    for outcome in expected.keys() | chances.keys():
        assert -1e-12 < chances.get(outcome, 0) - expected.get(outcome, 0) < left + 1e-12


@pytest.mark.parametrize("seed", [seed for seed in range(30) if seed % 3])
def test_choice_names_the_option_of_the_best_strategy(seed, method):
    game, dice, rules, _ = played(seed, "handed in")
    for square, options in enumerate(game):
        if len(options) > 1:
            assert answer(f"{rules}choice(f({square}, 5, 7))") == options.index(dice[square]) + 1


@pytest.mark.parametrize("style", STYLES)
def test_rolling_plays_the_best_strategy(style):
    _, dice, rules, start = played(5, style)
    _, gain, squared = powers(dice, "gain")
    session = diceql.Session()
    session.run(rules)
    rolls = [session.roll(start, seed=seed).value for seed in range(300)]
    assert all(type(roll.won) is bool for roll in rolls)
    assert (sum(roll.gain for roll in rolls) / 300 - gain) ** 2 < 16 * (squared - gain**2) / 300
