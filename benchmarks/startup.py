"""Times the whole command against a process that only imports lark."""

from __future__ import annotations

import compileall
import resource
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

from benchmarks import units
from benchmarks.compare import rival
from benchmarks.environments import ROOT
from benchmarks.model import Measurement, Row

NAME = "diceql 3d6"
MOST_RATIO = 1.6
RUNS = 15


def start_up() -> Row:
    compileall.compile_dir(ROOT / "diceql", quiet=1)  # as an installer would
    command = [str(Path(sysconfig.get_path("scripts"), "diceql")), "3d6"]
    bare = [sys.executable, "-c", "import lark"]
    runs = [(_cpu_seconds(command), _cpu_seconds(bare)) for _ in range(RUNS)]  # in turn, so both meet the same load
    ours, theirs = (Measurement(min(times)) for times in zip(*runs, strict=True))
    yardstick = replace(rival("import lark", 'python -c "import lark"', theirs, ours, None), is_peer=False)
    ratio = ours.seconds / theirs.seconds
    misses = [f"takes {units.times(ratio)} as long as importing lark"] if ratio > MOST_RATIO else []
    return Row(NAME, ours, [yardstick], f"≤ {units.times(MOST_RATIO)} as long", "", misses)


def _cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
