"""For each library: the names that a job's code can use, and small jobs that warm it up.

Each round of warming up fills in {s} with a new size of die that no workload uses. So it runs the code behind the
caches every time, and leaves nothing useful in them.
"""

from __future__ import annotations

import importlib
import math
import pkgutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmarks import answers, idioms

if TYPE_CHECKING:
    from diceql import Distribution

_NEVER_TIMED = ("__main__", "build_tables", "shell", "isolated", "charts")


class Library(NamedTuple):
    load: Callable[[], dict[str, Any]]
    warm_up: tuple[str, ...]
    packages: tuple[str, ...] = ()  # whose versions are reported


def _python() -> dict[str, Any]:
    return {**vars(idioms), "Counter": Counter, "Fraction": Fraction, "prod": math.prod, "PRIME": answers.PRIME}


def _public(module: str, *names: str) -> Callable[[], dict[str, Any]]:
    """Without names, all that the module has."""

    def load() -> dict[str, Any]:
        loaded = importlib.import_module(module)
        return {**_python(), **{name: getattr(loaded, name) for name in names or dir(loaded)}}

    return load


def _diceql() -> dict[str, Any]:
    # diceql would import these on first use, inside the timing.
    for name in ("flint", "numpy.fft", "numpy.linalg", "random", "scipy.sparse.csgraph", "scipy.sparse.linalg"):
        with suppress(ModuleNotFoundError):  # diceql does without scipy
            importlib.import_module(name)
    for module in pkgutil.walk_packages(importlib.import_module("diceql").__path__, "diceql."):
        if not any(part in module.name for part in _NEVER_TIMED):
            importlib.import_module(module.name)
    return {**_public("diceql", "evaluate", "roll")(), "figure_or_table": _figure_or_table}


def _figure_or_table(result: Distribution) -> answers.Answer:
    return float(result.mean()) if len(result) == 1 else list(result.chances())


def _plain_python() -> dict[str, Any]:
    return {**_python(), "numpy": importlib.import_module("numpy")}


LIBRARIES = {
    "diceql": Library(
        _diceql,
        (
            'evaluate("ways(10^6, d{s}, mod=101)").value',
            'evaluate("3d{s} + 2d{s} + 1").items()',
            'evaluate("3d{s}kh2").items()',
            'evaluate("2d{s}kh1 + 1 >= 5").items()',
            'evaluate("count(2d{s}, >=3)").items()',
            'roll("3d{s}kh2 + 1").value',
            'evaluate("d{s} + 1").items()',
        ),
        ("diceql", "python-flint", "numpy", "lark"),
    ),
    "icepool": Library(
        _public("icepool"),
        (
            "3 @ d({s}) + 2 @ d({s}) + 1",
            "d({s}).highest(3, 2)",
            "d({s}).highest(2) + 1 >= 5",
            "2 @ (d({s}) >= 3)",
            "d({s}) + 1",
        ),
        ("icepool",),
    ),
    "dyce": Library(
        _public("dyce", "H", "P", "explode_n"),
        (
            "3 @ H({s}) + 2 @ H({s}) + 1",
            "(3 @ P({s})).at(slice(-2, None))",
            "((2 @ P({s})).at(-1) + 1).ge(5)",
            "2 @ H({s}).ge(3)",
        ),
        ("dyce",),
    ),
    "dicetables": Library(
        _public("dicetables", "BestOfDicePool", "DicePool", "DiceTable", "Die", "Exploding", "Modifier"),
        (
            "DiceTable.new().add_die(Die({s}), 3).add_die(Modifier(1)).get_dict()",
            "BestOfDicePool(DicePool(Die({s}), 3), 2).get_dict()",
        ),
        ("dicetables",),
    ),
    "python-flint": Library(
        _public("flint", "fmpz_poly", "nmod_poly"),
        ("coefficients(fmpz_poly([1] * {s}) ** 3)", "modular_ways(99, {s}, 101)"),
        ("python-flint",),
    ),
    "d20": Library(_public("d20", "roll"), ('roll("3d{s}kh2 + 1").total',), ("d20",)),
    "plain Python": Library(_plain_python, ("rolling_window(9, {s})",)),
    "Storm": Library(
        _public("stormpy", "build_model"),
        ('model_checked("dtmc module m s: [0..{s}]; [] s < {s} -> (s\'=s + 1); endmodule", "P=? [F s = {s}]")',),
        ("stormpy",),
    ),
}
LIBRARIES["plain arguments"] = LIBRARIES["diceql"]._replace(packages=())
