"""Whole games in diceql and in the model checker Storm, each from text to an answer in floats."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from benchmarks.model import Workload
from benchmarks.races import PATIENCE, estimate

AGREEMENT = 1e-4  # Storm keeps its default settings, which aim at six digits for each state


class Game(NamedTuple):
    name: str
    source: str
    model: str  # in the PRISM language
    question: str


def _pig(goal: int) -> Game:
    faces = " + ".join(f"1/6: (run'=min(run + {face}, {goal} - score))" for face in range(2, 7))
    return Game(
        f"solitaire Pig to {goal}",
        f"""def turns(score, run) = if score + run >= {goal} then 1 else if run == 0 then go(score, run)
            else choose_min(go(score, run), 1 + turns(score + run, 0))
def go(score, run) = let r = d6 in if r == 1 then 1 + turns(score, 0) else turns(score, run + r)
mean(turns(0, 0))""",
        f"""mdp
        module pig
            score: [0..{goal}]; run: [0..{goal}];
            [roll] score + run < {goal} -> 1/6: (run'=0) + {faces};
            [hold] run > 0 -> (score'=score + run) & (run'=0);
        endmodule
        rewards run = 0 : 1; endrewards""",
        f"Rmin=? [F score = {goal}]",
    )


def _chain(length: int) -> Game:
    faces = " + ".join(f"1/8: (s'=min(s + {face}, {length}))" for face in range(1, 9))
    return Game(
        f"throws of a d8 to reach {length:,}",
        f"def throws(s) = if s >= {length} then 0 else 1 + throws(s + d8); mean(throws(0))",
        f"dtmc module track s: [0..{length}]; [] s < {length} -> {faces}; endmodule rewards true : 1; endrewards",
        f"R=? [F s = {length}]",
    )


def _duel(mine: int, yours: int) -> Game:
    def attack(misses: int, faces: int, victim: str, turn: str) -> str:
        hits = (
            f"{20 - misses}/{20 * faces}: ({victim}'=max({victim} - {face}, 0)) & {turn}"
            for face in range(1, faces + 1)
        )
        return " + ".join([f"{misses}/20: {turn}", *hits])

    return Game(
        f"a duel of {mine} against {yours}",
        f"""def duel(a, b) = let left = b - (if d20 > 7 then d12 else 0) in if left <= 0 then true
            else let mine = a - (if d20 > 9 then d10 else 0) in if mine <= 0 then false else duel(mine, left)
P(duel({mine}, {yours}))""",
        f"""dtmc
        module duel
            a: [0..{mine}] init {mine}; b: [0..{yours}] init {yours}; first: bool init true;
            [] a > 0 & b > 0 & first -> {attack(7, 12, "b", "(first'=false)")};
            [] a > 0 & b > 0 & !first -> {attack(9, 10, "a", "(first'=true)")};
        endmodule""",
        "P=? [F b = 0]",
    )


def _nand(bundle: int, stages: int) -> Game:
    """Von Neumann's NAND multiplexing, after PRISM's case study (Norman, Parker, Kwiatkowska and Shukla, 2005).

    Each unit pairs two copies of the last one's outputs at random, and a gate fails one time in 50. The question is
    whether under a tenth of the last outputs are wrongly on.
    """
    units = 2 * stages + 1
    gates = " + ".join(
        f"({'px' if x else '1 - px'}) * ({'py' if y else '1 - py'}) * {49 if on != x * y else 1}/50: (left'=left - 1)"
        f" & (xs'=max(xs - {x}, 0)) & (ys'=max(ys - {y}, 0)) & (on'=min(on + {on}, {bundle}))"
        for x, y, on in product((0, 1), repeat=3)
    )
    return Game(
        f"NAND multiplexing of {bundle} lines through {units} units",
        f"""def drawn(unit, left, lit) = if unit == 1 then d10 <= 9 else d(left) <= lit
def gates(unit, left, xs, ys, on) =
  if left == 0 then (if unit == {units} then 10 * on < {bundle} else gates(unit + 1, {bundle}, on, on, 0))
  else let x = drawn(unit, left, xs) in let y = drawn(unit, left, ys) in
    gates(unit, left - 1, max(xs - x, 0), max(ys - y, 0), on + ((x and y) == (d50 == 1)))
P(gates(1, {bundle}, 0, 0, 0))""",
        f"""dtmc
        formula px = unit = 1 ? 0.9 : xs / left;
        formula py = unit = 1 ? 0.9 : ys / left;
        module gates
            unit: [1..{units}]; left: [0..{bundle}] init {bundle};
            xs: [0..{bundle}]; ys: [0..{bundle}]; on: [0..{bundle}];
            [] left > 0 -> {gates};
            [] left = 0 & unit < {units} -> (unit'=unit + 1) & (left'={bundle}) & (xs'=on) & (ys'=on) & (on'=0);
        endmodule""",
        f"P=? [F unit = {units} & left = 0 & 10 * on < {bundle}]",
    )


def _coin(processes: int, rounds: int) -> Game:
    """The shared coin of Aspnes and Herlihy (1990), after PRISM's case study of randomised consensus.

    A process flips, adds 1 or -1 to a shared sum, and reads it. It decides if the sum is far from 0, and else flips
    again. An adversary picks who moves, so that not all decide on heads. Both sides count the processes at each step.
    """
    far, each = processes * rounds, f"[0..{processes}]"
    return Game(
        f"a shared coin for {processes} processes, decided at {far}",
        f"""def agree(total, flip, up, down, read) =
  if flip + up + down + read == 0 then true
  else choose_min(
    if flip == 0 then true else let heads = d2 - 1 in agree(total, flip - 1, up + heads, down + 1 - heads, read),
    if up == 0 then true else agree(total + 1, flip, up - 1, down, read + 1),
    if down == 0 then true else agree(total - 1, flip, up, down - 1, read + 1),
    if read == 0 then true else total > -{far} and agree(total, flip + (total < {far}), up, down, read - 1))
P(agree(0, {processes}, 0, 0, 0))""",
        f"""mdp
        module coin
            total: [-{far + processes}..{far + processes}] init 0; tails: bool;
            flip: {each} init {processes}; up: {each}; down: {each}; read: {each};
            [] flip > 0 -> 1/2: (flip'=flip - 1) & (up'=up + 1) + 1/2: (flip'=flip - 1) & (down'=down + 1);
            [] up > 0 -> (total'=total + 1) & (up'=up - 1) & (read'=read + 1);
            [] down > 0 -> (total'=total - 1) & (down'=down - 1) & (read'=read + 1);
            [] read > 0 & total > -{far} -> (flip'=flip + (total < {far} ? 1 : 0)) & (read'=read - 1);
            [] read > 0 & total <= -{far} -> (tails'=true);
        endmodule""",
        "Pmin=? [!tails U flip + up + down + read = 0]",
    )


WORKLOADS = [
    Workload(
        game.name,
        estimate(game.source),
        {"Storm": f"model_checked({game.model!r}, {game.question!r})"},
        tolerance=AGREEMENT,
        patience=PATIENCE,
    )
    for game in (_pig(500), _chain(10**6), _duel(300, 420), _nand(40, 1), _coin(10, 2))
]
