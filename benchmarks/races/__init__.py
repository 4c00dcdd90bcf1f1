"""Whole mechanics and games. A row of a .toml file has diceql's `source`, and a peer's `code` that sets `answer`.

One with `trials` is simulated, and the two figures may differ by its `tolerance`, as a share of ours.
"""

from __future__ import annotations

import tomllib
from pathlib import Path

from benchmarks.model import Job, Workload

PATIENCE = 6  # some peers need longer than most rows allow, and no formula stands in for their answers
AGREEMENT = 1e-7


def estimate(text: str) -> Job:
    return Job("diceql", f"figure_or_table(evaluate({text!r}, precision='approx'))")


def race(name: str, peer: str, patience: int = PATIENCE) -> list[Workload]:
    workloads = []
    for title, row in tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8")).items():
        approximate = row.get("precision") == "approx"
        ours = estimate(row["source"]) if approximate else Job("diceql", f"evaluate({row['source']!r}).items()")
        tolerance = AGREEMENT if approximate else 0
        if trials := row.get("trials"):
            call = f"evaluate({row['source']!r}, precision='sample', trials={trials})"
            ours, tolerance = Job("diceql", f"figure_or_table({call})"), row["tolerance"]
        workloads.append(Workload(title, ours, {peer: row["code"]}, {peer: 1}, tolerance=tolerance, patience=patience))
    return workloads
