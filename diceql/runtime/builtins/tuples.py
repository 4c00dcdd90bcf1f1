"""Functions of tuples and records."""

from __future__ import annotations

from diceql.core.signatures import Kind, Parameter
from diceql.runtime.rules.declare import Site, builtin
from diceql.values import lifted, places
from diceql.values.lifted import Total
from diceql.values.plain import Value

_T, _K = Parameter("t", Kind.TOTAL), Parameter("k", Kind.NUMBER)


@builtin("at", "tuples", [_T, _K], "The k-th place of a tuple, from 1.", "at(sorted(3d6), 2)", plain=True)
def _at(site: Site, total: Total, place: Value) -> Total:
    return places.projected(total, place, site.machine.budget)


@builtin(
    "put",
    "tuples",
    [_T, _K, Parameter("v", Kind.TOTAL)],
    "A copy of a tuple with its k-th place changed. A record's places go by name, as in put(r, hp=3).",
    "put((hp: 5, mp: 2), hp=d6)",
    plain=True,
)
def _put(site: Site, total: Total, place: Value, new: Total) -> Total:
    return lifted.combine(lambda old, value: places.put(old, place, value), total, new, site.machine.budget)


builtin(
    "load",
    "tuples",
    [Parameter("path", Kind.FIXED)],
    "A record for each row of a CSV or TSV file, with its headings as names.",
    'at(load("monsters.csv"), 1).hp',
)
