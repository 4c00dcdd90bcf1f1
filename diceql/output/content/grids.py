"""Results laid out in two directions: the two places of a tuple, or the two names of a sweep."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from diceql.base.figures import Missing
from diceql.kernels.weights import certain
from diceql.output.content.folding import rows_for
from diceql.output.content.grouping import Group, all_pairs, single_values
from diceql.output.content.odds import Odds
from diceql.output.content.subjects import Labelled
from diceql.output.numbers import Weight
from diceql.output.spelling import one_line, shown
from diceql.values.answer import Answer, sampling_of, single
from diceql.values.outcomes import order_key, spell

_Cell = TypeVar("_Cell")


class Side(NamedTuple):
    name: str
    labels: list[str]


class Grid(NamedTuple, Generic[_Cell]):
    down: Side
    across: Side
    cells: dict[tuple[int, int], _Cell]  # by row and column; an impossible pair has none
    remark: str = ""

    def column(self, place: int) -> list[_Cell | None]:
        return [self.cells.get((row, place)) for row in range(len(self.down.labels))]

    def headers(self) -> list[str]:
        return [f"{self.across.name}{' ' if label[0] in '≤≥' else '='}{label}" for label in self.across.labels]


def pair_grid(odds: Odds, fold: bool, most: float) -> Grid[Weight]:
    """The weights of a result with two places. Each side is folded as a table of that place alone would be."""
    names = odds.distribution.fields or ("first", "second")
    down, across = sides = [rows_for([Odds(odds.distribution.place(place))], "exactly", fold) for place in (0, 1)]
    rows, columns = down.row_of(), across.row_of()
    cells: dict[tuple[int, int], Weight] = {}
    for pair in odds.distribution.outcomes():
        cell = rows[pair[0]], columns[pair[1]]
        cells[cell] = cells.get(cell, 0) + odds.weight(pair)
    remark = "; ".join(f"{name}: {side.remark}" for name, side in zip(names, sides, strict=True) if side.remark)
    return Grid(Side(names[0], down.labels(most)), Side(names[1], across.labels(most)), cells, remark)


def sweep_grid(item: Sequence[Labelled], most: float, as_met: bool = False) -> Grid[Labelled]:
    """One item of a sweep over two names. Unless `as_met`, numbers that rise along every row rise along the grid."""
    sides, places = [], []
    for side, (name, _) in enumerate(item[0].bindings):
        keys = [spell(result.bindings[side][1]) for result in item]
        values = {key: result.bindings[side][1] for key, result in zip(keys, item, strict=True)}
        if side and not as_met and _rising(item):
            values = dict(sorted(values.items(), key=lambda pair: order_key(pair[1])))
        numbers = {key: number for number, key in enumerate(values)}
        sides.append(Side(one_line(name), [shown(value, most=most) for value in values.values()]))
        places.append([numbers[key] for key in keys])
    return Grid(sides[0], sides[1], {(row, column): result for row, column, result in zip(*places, item, strict=True)})


def _rising(item: Sequence[Labelled]) -> bool:
    steps = [(a.bindings[1][1], b.bindings[1][1]) for a, b in pairwise(item) if a.bindings[0] == b.bindings[0]]
    return bool(steps) and all(isinstance(a, int) and isinstance(b, int) and a < b for a, b in steps)


def makes_a_grid(group: Group) -> bool:
    return bool(grid_values(group)) or all_pairs(group)


def grid_values(group: Group) -> Group | None:
    """A sweep over two names as single values: a roll gives its mean, and a condition its chance."""
    if len(group[0].bindings) != 2:
        return None
    if single_values(group):
        return group
    if not all(result.distribution.numeric for result in group):
        return None
    question = "P" if all(Odds(result.distribution).truths for result in group) else "mean"
    values = []
    for result in group:
        mean = result.distribution.moments().mean
        figure = single(mean.value if isinstance(mean, Missing) else mean, result.distribution.approximate)
        if sampling := sampling_of(result.distribution):
            weights = certain(mean.value if isinstance(mean, Missing) else mean)
            figure = Answer(weights, estimate=True, sampling=sampling._replace(is_tally=False))
        label, expression = (f"{question}({text})" for text in (result.label, result.expression))
        values.append(result._replace(label=label, expression=expression, distribution=figure))
    return values
