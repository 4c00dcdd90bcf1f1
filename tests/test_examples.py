"""Each example program against its game's rules, written again in plain Python or taken from a closed form."""

import itertools
import re
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from functools import cache
from math import comb
from pathlib import Path

import numpy as np
import pytest

import diceql

EXAMPLES = Path(__file__).parent.parent / "examples"
D6, D10, D20, FATE = range(1, 7), range(1, 11), range(1, 21), (-1, 0, 1)


def odds(rule, *dice):
    outcomes = Counter(rule(*roll) for roll in itertools.product(*dice))
    return {outcome: Fraction(ways, outcomes.total()) for outcome, ways in outcomes.items()}


def grade(value, bounds, names):
    return names[sum(value > bound for bound in bounds)]


def dnd_attack():
    def damage(first, second, weapon, extra):
        roll = max(first, second)
        return weapon + extra + 3 if roll == 20 else weapon + 3 if roll >= 10 else 0

    return odds(damage, D20, D20, range(1, 9), range(1, 9))


def pathfinder():
    names = ["critical failure", "failure", "success", "critical success"]
    return odds(lambda roll: grade(roll, [1, 10, 19], names), D20)


def apocalypse_world():
    return odds(lambda a, b: grade(a + b + 2, [6, 9], ["miss", "weak hit", "strong hit"]), D6, D6)


def blades_in_the_dark():
    names = ["bad", "partial", "success"]
    return odds(lambda *roll: "critical" if roll.count(6) > 1 else grade(max(roll), [3, 5], names), D6, D6, D6)


def fate():
    names = ["fail", "tie", "succeed", "succeed with style"]
    return odds(lambda *roll: grade(sum(roll) + 1, [-1, 0, 2], names), *[FATE] * 8)


def savage_worlds():
    below_4, below_8 = Fraction(3, 8) * Fraction(3, 6), Fraction(7, 8) * Fraction(31, 36)
    return {"failure": below_4, "success": below_8 - below_4, "raise": 1 - below_8}


def vampire():
    def result(*roll):
        hits, ones = sum(die >= 6 for die in roll), roll.count(1)
        return "botch" if ones and not hits else max(0, hits - ones)

    return odds(result, *[D10] * 5)


def shadowrun():
    return odds(lambda *roll: (roll.count(5) + roll.count(6), roll.count(1) > 3), *[D6] * 6)


def ironsworn():
    return odds(
        lambda action, a, b: ["miss", "weak hit", "strong hit"][(action + 2 > a) + (action + 2 > b)], D6, D10, D10
    )


def call_of_cthulhu():
    def result(units, *tens):
        roll = min(10 * each + units or 100 for each in tens)
        return grade(roll, [12, 30, 60], ["extreme", "hard", "regular", "failure"])

    return odds(result, *[range(10)] * 3)


def risk():
    @cache
    def victory(attackers, defenders):
        if not attackers or not defenders:
            return int(not defenders)
        ours, theirs = min(attackers, 3), min(defenders, 2)

        def losses(*roll):
            pairs = list(zip(sorted(roll[:ours])[::-1], sorted(roll[ours:])[::-1], strict=False))
            return sum(a <= b for a, b in pairs), sum(a > b for a, b in pairs)

        rounds = odds(losses, *[D6] * (ours + theirs))
        return sum(chance * victory(attackers - lost, defenders - won) for (lost, won), chance in rounds.items())

    return {victory(5, 4): 1}


def yahtzee():
    ways = {"yahtzee": 6, "large straight": 240, "small straight": 960, "full house": 300}
    return {name: Fraction(count, 6**5) for name, count in {**ways, "other": 6**5 - sum(ways.values())}.items()}


def yahtzee_best_play():
    return {Fraction(347897, 7558272): 1}


def large_straight():
    return {Fraction(319695199, 1224440064): 1}


def craps():
    return {Fraction(244, 495): 1}


def poker():
    hands = {
        "four of a kind": 13 * 48,
        "full house": 13 * 4 * 12 * 6,
        "three of a kind": 13 * 4 * comb(12, 2) * 4**2,
        "two pairs": comb(13, 2) * 6**2 * 44,
        "one pair": 13 * 6 * comb(12, 3) * 4**3,
        "no pair": comb(13, 5) * 4**5,
    }
    return {name: Fraction(count, comb(52, 5)) for name, count in hands.items()}


def poker_suits():
    ways = {name: chance * comb(52, 5) for name, chance in poker().items()}
    ways |= {"straight flush": 10 * 4, "straight": 10 * (4**5 - 4), "flush": (comb(13, 5) - 10) * 4}
    ways["high card"] = ways.pop("no pair") - ways["straight flush"] - ways["straight"] - ways["flush"]
    return {name: Fraction(count, comb(52, 5)) for name, count in ways.items()}


def farkle():
    def score(*roll):
        sets = Counter(roll)
        if len(sets) == 6 or list(sets.values()) == [2, 2, 2]:
            return 1500
        triples = sum((1000 if face == 1 else 100 * face) << n - 3 for face, n in sets.items() if n >= 3)
        return triples + sum({1: 100, 5: 50}.get(face, 0) * n for face, n in sets.items() if n < 3)

    return odds(score, *[D6] * 6)


RULES = [dnd_attack, pathfinder, apocalypse_world, blades_in_the_dark, fate, savage_worlds, vampire, shadowrun]
RULES += [ironsworn, call_of_cthulhu, risk, yahtzee, craps, poker, poker_suits, farkle]
RULES += [yahtzee_best_play, large_straight]


def program(name):
    return (EXAMPLES / f"{name.replace('_', '-')}.dice").read_text()


@pytest.mark.parametrize("rules", RULES)
def test_an_example_follows_its_rules(rules):
    result, expected = diceql.evaluate(program(rules.__name__)), rules()
    assert set(result.outcomes()) == set(expected)
    assert (
        sum(abs(result.probability(outcome) - chance) for outcome, chance in expected.items()) <= 2 * result.error_bound
    )


def test_chutes_and_ladders_matches_its_linear_system():
    starts = [1, 4, 9, 21, 28, 36, 51, 71, 80, 16, 47, 49, 56, 62, 64, 87, 93, 95, 98]
    jumps = dict(zip(starts, [38, 14, 31, 42, 84, 44, 67, 91, 100, 6, 26, 11, 53, 19, 60, 24, 73, 75, 78], strict=True))
    moves = np.zeros((100, 101))
    for square, roll in itertools.product(range(100), D6):
        moves[square, square if square + roll > 100 else jumps.get(square + roll, square + roll)] += 1 / 6
    turns = np.linalg.solve(np.eye(100) - moves[:, :100], np.ones(100))[0]
    assert float(diceql.evaluate(program("chutes_and_ladders")).value) == pytest.approx(turns, rel=1e-10)


@pytest.mark.sweep
@pytest.mark.parametrize(("jokers", "published"), [(True, 254.59), (False, 245.87)])
def test_yahtzee_has_its_published_mean(jokers, published):
    limits, settings = diceql.Limits(seconds=300), {"jokers": jokers}
    found = diceql.evaluate(program("yahtzee_whole_game"), limits=limits, precision="auto", overrides=settings)
    assert round(float(found.value), 2) == published


def test_solitaire_pig_takes_the_published_number_of_turns():
    turns = diceql.run(program("pig_alone"), precision="auto")[0].distribution
    assert float(turns.mean()) == pytest.approx(12.545232352, abs=1e-9)


def test_the_first_player_at_pig_has_the_published_chance():
    assert float(diceql.evaluate(program("pig"), precision="auto").mean()) == pytest.approx(0.5305927253, abs=1e-10)


def test_every_example_is_checked_and_rolls():
    names = {rules.__name__ for rules in RULES} | {"chutes_and_ladders", "pig", "pig_alone", "yahtzee_whole_game"}
    assert {path.stem.replace("-", "_") for path in EXAMPLES.glob("*.dice")} == names
    for name in names:
        text = re.sub(r"^for .*: play.*", "", program(name).replace("goal = 100", "goal = 12"), flags=re.MULTILINE)
        text = text.replace("pool(1..13)", "pool(12)")
        assert diceql.evaluate(text).probability(diceql.roll(text, seed=1).value) > 0


def test_the_bot_neither_overstates_nor_drops_an_answer():
    replies = {
        "P(100000d6 > 100005)": ": >99.99%",
        "d10000 == 1": "false >99.9%, true <0.1%",
        "P(1 / (2 * d6! - 2001) > 0)": ": between 0 and ",
        "for n in 1..2: P(n d6 > 3)": "(n=2): 11/12",
        "for x in {stddev(d6)}: 1": "(x=1.707825128): 1",
        "for n in 1..7: n": "And 2 more.",
    }
    bot, messages = EXAMPLES / "bot.py", "".join(f"!odds {each}\n" for each in replies)
    done = subprocess.run([sys.executable, bot], input=messages.encode(), capture_output=True, check=True)
    for expected, reply in zip(replies.values(), done.stdout.decode().splitlines(), strict=True):
        assert expected in reply
