"""What each function has given so far. It is run once for each different input, by its numpy form if it can be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from diceql.errors import DiceError, LimitError
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.runtime.engine.arithmetic import Branches
from diceql.runtime.engine.columns import (
    Cell,
    Codec,
    Column,
    Groups,
    Shape,
    arrays,
    assembled,
    leaves,
    shape_of,
    take,
)
from diceql.runtime.engine.index import Growing, Index, Numbers
from diceql.runtime.engine.pool_forms import thrown
from diceql.runtime.flat.program import LARGEST, Function, Outcomes, Throw, Unsuited
from diceql.solve.floats.arrays import Floats, exactly
from diceql.solve.graph import ROUNDING

_FAINTEST = 1e-200  # the least chance that is sure to have all its digits in any product


class Results(NamedTuple):
    """Of some new inputs. A prim has one for each, and so no lengths."""

    groups: Groups
    lengths: Numbers | None = None
    weights: Floats | None = None
    noise: float = 0.0  # the share of itself by which a weight may be off
    counted: bool = True  # the weights are counts of equally likely rolls


class Shelf:
    """A growing list of values of any shapes."""

    def __init__(self) -> None:
        self.size = 0
        self._shapes: dict[Shape, tuple[int, list[Growing[np.int64]], list[int]]] = {}
        self._homes, self._places = Growing(np.int32), Growing(np.int32)  # each value's shape, and its place there

    @property
    def memory(self) -> float:
        return 12 * (self.size + sum(len(each.all) for _, held, _ in self._shapes.values() for each in held))

    def extend(self, groups: Groups, size: int) -> None:
        for _, column in groups:
            own = leaves([column])
            if shape_of(column) not in self._shapes:
                if len(self._shapes) == 1:  # so far each value's place has been its number
                    self._homes.extend(np.zeros(self.size, np.int32))
                    self._places.extend(np.arange(self.size))
                self._shapes[shape_of(column)] = len(self._shapes), [Growing(np.int64) for _ in own], [0] * len(own)
        homes, places = np.empty((2, size), np.int32)
        for rows, column in groups:
            (home, held, bounds), own = self._shapes[shape_of(column)], leaves([column])
            if len(self._shapes) > 1:
                before, where = len(held[0].all), slice(None) if rows is None else rows
                homes[where], places[where] = home, np.arange(before, before + len(own[0].data))
            for place, leaf in enumerate(own):
                held[place].extend(leaf.data)
                bounds[place] = max(bounds[place], leaf.bound)
        if len(self._shapes) > 1:
            self._homes.extend(homes)
            self._places.extend(places)
        self.size += size

    def take(self, entries: Numbers) -> Groups:
        groups: Groups = []
        homes = self._homes.all.take(entries) if len(self._shapes) > 1 else None
        for shape, (home, held, bounds) in self._shapes.items():
            rows = None if homes is None else (homes == home).nonzero()[0]
            if rows is None or len(rows):
                places = entries if rows is None else self._places.all.take(entries.take(rows))
                column = assembled(shape, zip([each.all.take(places) for each in held], bounds, strict=True))
                groups.append((None if len(places) == len(entries) else rows, column))
        return groups


class Lookup:
    """For one function, on arguments of one shape."""

    def __init__(self, width: int) -> None:
        self.index, self.outcomes = Index(width), Shelf()
        self.starts, self.lengths, self.weights = Growing(np.int64), Growing(np.int64), Growing(np.float64)
        self.served = 0  # how many worlds have asked
        self.noise, self.counted, self.memory = 0.0, True, 0.0

    def numbers(
        self, keys: Sequence[Column], args: Sequence[Column], size: int, run: Callable[[list[Column], int], Results]
    ) -> Numbers:
        numbers, new = self.index.number(arrays(keys), size)
        self.served += size
        if len(new):
            groups, lengths, weights, noise, counted = run([take(column, new) for column in args], len(new))
            count, self.noise = len(new) if lengths is None else int(lengths.sum()), max(self.noise, noise)
            self.counted &= counted
            if lengths is not None:
                self.starts.extend(self.outcomes.size + np.cumsum(lengths) - lengths)
                self.lengths.extend(lengths)
            if weights is not None:
                self._weigh(np.ones(self.outcomes.size - len(self.weights.all)))
                self._weigh(weights)
            elif len(self.weights.all):
                self._weigh(np.ones(count))
            self.outcomes.extend(groups, count)
            figures = len(self.weights.all) + 2 * len(self.starts.all)
            self.memory = self.index.memory + self.outcomes.memory + 12 * figures
        return numbers

    def _weigh(self, weights: Floats) -> None:
        if weights.dtype == object and (before := self.weights.all).dtype != object:
            self.weights = cast("Growing[np.float64]", Growing(np.object_))
            self.weights.extend(exactly(before))
        self.weights.extend(exactly(weights) if self.weights.all.dtype == object else weights)


def of_form(found: Column | Branches) -> Results:
    if isinstance(found, Branches):
        return Results([(None, found.outcomes)], found.lengths, found.weights, counted=found.counted)
    return Results([(None, found)])


def one_by_one(
    function: Function, args: Sequence[Column], size: int, rolls: bool, codec: Codec, exact: bool
) -> Results:
    """By the scalar form. An error is a result like any other, until play is known to come to it."""
    results: list[Cell | Outcomes | Throw] = []
    columns = [codec.values(column) for column in args]
    for row in zip(*columns, strict=True) if args else [()] * size:
        codec.budget.tick()
        try:
            results.append(
                next((each for each in row[function.keys or 0 :] if isinstance(each, DiceError)), None)
                or function.scalar(*row)
            )
        except DiceError as error:
            if isinstance(error, LimitError) and (error.out_of_time or function.costly):
                raise
            results.append(error.at(function.span))
    if not rolls:
        return Results(codec.groups(cast("list[Cell]", results)))
    throws = [result for result in results if type(result) is Throw]
    if len(throws) == size and (spread := thrown(codec.store, codec.budget, throws)):
        return of_form(spread)._replace(counted=all(throw.counted for throw in throws))
    results = [result.listed() if type(result) is Throw else result for result in results]
    values, lengths, weights, noise = list[Cell](), list[int](), list[float](), 0.0
    large = False  # some weights are kept as they are, though floats can't hold them
    for result in results:
        own, shares, total, lost, _ = result if type(result) is Outcomes else Outcomes([cast("int", result)], [1], 1)
        whole = exact and total > LARGEST and not lost
        large, rounded = large or whole, type(total) is float or (total > LARGEST and not whole)
        noise = max(noise, FLOAT_ROUNDING if type(total) is float else ROUNDING * rounded)
        shares = [*shares, lost] if lost else shares
        values += [*own, None] if lost else own
        weights += [share / total for share in shares] if rounded else shares
        lengths.append(len(shares))
        codec.budget.require("following these rolls", memory=200 * len(values))
    counted = all(type(result) is Outcomes and result.counted for result in results)
    if not all(lengths) or min(weights) < _FAINTEST:
        raise Unsuited
    alike = min(weights) == max(weights) == 1
    figures = None if alike else np.array(weights, object if large else float)
    return Results(codec.groups(values), np.array(lengths), figures, noise, counted)
