"""One fight, written with a list of records, `die` and a strategy, beside the same fight in plain arguments."""

from __future__ import annotations

from benchmarks.model import Job, Workload

PEER = "plain arguments"
PLAIN = """
def blow(bonus, ac, damage: die) = if d20 + bonus >= ac then damage else 0
def bite(hp) = if hp > 0 then blow(4, 16, d6 + 2) else 0
def fight(a, b, c) = if a <= 0 then false else if b <= 0 and c <= 0 then true else
    let hit = blow(5, 13, d8 + 3), first = b > 0 and (c <= 0 or b <= c),
        b2 = if first then max(0, b - hit) else b, c2 = if first then c else max(0, c - hit)
    in fight(a - bite(b2) - bite(c2), b2, c2)
P(fight(60, 30, 40))
"""
RECORDS = """
def blow(a, b) = if d20 + a.bonus >= b.ac then a.damage else 0
def weakest(foes) = let least = min(map(foes, f -> f.hp)) in find(foes, f -> f.hp == least)
def fight(hero, foes, aim: function) = if hero.hp <= 0 then false else if count(foes) == 0 then true else
    let k = aim(foes), f = at(foes, k), left = filter(put(foes, k, put(f, hp=f.hp - blow(hero, f))), g -> g.hp > 0)
    in fight(put(hero, hp=hero.hp - sum(map(left, g -> blow(g, hero)))), left, aim)
orc = (hp: 30, ac: 13, bonus: 4, damage: die(d6 + 2))
P(fight((hp: 60, ac: 16, bonus: 5, damage: die(d8 + 3)), (orc, put(orc, hp=40)), weakest))
"""


def _row(name: str, settings: str, tolerance: float) -> Workload:
    ours, theirs = (f"figure_or_table(evaluate({text!r}, {settings}))" for text in (RECORDS, PLAIN))
    return Workload(f"one against two, {name}", Job("diceql", ours), {PEER: theirs}, {PEER: 0.5}, tolerance=tolerance)


WORKLOADS = [
    _row("exact", "precision='exact'", 1e-12),
    _row("in floats", "precision='approx'", 1e-7),
    _row("simulated", "precision='sample', trials=200_000", 0.02),
]
