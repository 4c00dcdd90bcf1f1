"""Times diceql and anydyce on a file of recorded AnyDice cases, and checks the answers of both.

    python benchmarks/anydice_cases.py cases/anydice.jsonl.gz --anydyce path/to/its/python

anydyce needs an environment of its own: pip install anydyce==0.5.0rc4 dyce==0.7.0rc10, on Python 3.12 or later.
Each case runs once in a forked process, after the imports, and its CPU time covers parsing, running and reading
the chances. A case that is stopped counts as the timeout. Exits with 1 if diceql misses a target.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

WORKER = Path(__file__).with_name("anydice_worker.py")
MOST_SECONDS = 5  # for any one case
LEAST_RATIO = 10


class Timing(NamedTuple):
    id: str
    seconds: float
    verdict: str  # right, wrong, failed or stopped


def timings(python: str, engine: str, cases: Path, timeout: float) -> list[Timing]:
    command = [python, str(WORKER), engine, str(cases), str(timeout)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return [Timing(**json.loads(line)) for line in lines]


def total(run: list[Timing]) -> float:
    return sum(timing.seconds for timing in run)


def summary(engine: str, run: list[Timing]) -> str:
    right = sum(timing.verdict == "right" for timing in run)
    median = statistics.median(timing.seconds for timing in run)
    slowest = sorted(run, key=lambda timing: -timing.seconds)[:3]
    worst = ", ".join(f"{timing.id} {timing.seconds:.2f} s" for timing in slowest)
    return f"| {engine} | {right} of {len(run)} | {total(run):.1f} s | {1000 * median:.1f} ms | {worst} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, help="the case file, as JSON lines, gzipped or not")
    parser.add_argument("--anydyce", metavar="PYTHON", help="the interpreter that has anydyce; else only diceql runs")
    parser.add_argument("--timeout", type=float, default=60, help="CPU seconds for one case (default: 60)")
    options = parser.parse_args()

    ours = timings(sys.executable, "diceql", options.cases, options.timeout)
    misses = [f"{timing.id}: {timing.verdict}" for timing in ours if timing.verdict != "right"]
    misses += [f"{timing.id}: over {MOST_SECONDS} s" for timing in ours if timing.seconds >= MOST_SECONDS]
    print("| Engine | Right | Total | Median | Slowest cases |\n|---|---|---|---|---|")
    print(summary("diceql", ours), flush=True)
    if options.anydyce:
        theirs = timings(options.anydyce, "anydyce", options.cases, options.timeout)
        ratio = total(theirs) / total(ours)
        print(summary("anydyce", theirs))
        print(f"\nanydyce takes {ratio:.1f} times as long.")
        if ratio < LEAST_RATIO:
            misses.append(f"the ratio is under {LEAST_RATIO}")
    for miss in misses:
        print(f"MISSED {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
