"""The states found so far, each with a number of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diceql.runtime.engine.columns import NUMBER, Column, Pools, Shape, assembled, leaves, shape_of, sorts
from diceql.runtime.engine.guessing import Extent
from diceql.runtime.engine.index import Growing, Index, Keys, Numbers
from diceql.runtime.flat.program import Block, Variable
from diceql.solve.floats.arrays import distinct

LOST = 0  # the end of whatever cut rolls leave out


class Location:
    """The states at one block whose values have the same shapes. The ends have no block."""

    def __init__(self, block: Block | None, paused: bool, shapes: tuple[Shape, ...]) -> None:
        self.block, self.paused, self.shapes = block, paused, shapes
        self.variables: Sequence[Variable] = () if block is None else block.live if paused else block.state
        self.order = block.order if block else 1 << 30
        self.sorts = [sort for shape in shapes for sort in sorts(shape)]
        self.index, self.bounds = Index(len(self.sorts)), [0] * len(self.sorts)
        self.states = Growing(np.int32)  # by their numbers in the index
        self.reached = Growing(np.bool_)  # the others are only guesses
        self.waiting: list[Numbers] = []  # reached, with their transitions still to find
        self.guessed = False
        countable = [sort is NUMBER for sort in self.sorts]
        self.extent = Extent(countable) if any(countable) and Pools not in map(type, self.sorts) else None

    def keys(self, numbers: Numbers) -> list[Numbers]:
        return [key.all.take(numbers) for key in self.index.keys]

    def columns(self, numbers: Numbers) -> list[Column]:
        parts = zip(self.keys(numbers), self.bounds, strict=True)
        return [assembled(shape, parts) for shape in self.shapes]

    def reach(self, numbers: Numbers) -> None:
        """Each of these once."""
        self.reached.all[numbers] = True
        if len(numbers):
            self.waiting.append(numbers)


class States:
    def __init__(self) -> None:
        self.locations: dict[tuple[Block | None, bool, tuple[Shape, ...]], Location] = {}
        self.count = LOST + 1

    @property
    def memory(self) -> float:
        return sum(location.index.memory + 8 * location.index.count for location in self.locations.values())

    def location(self, block: Block | None, paused: bool, columns: Sequence[Column]) -> Location:
        name = block, paused, tuple(map(shape_of, columns))
        location = self.locations.get(name) or self.locations.setdefault(name, Location(*name))
        location.bounds = [max(bound, leaf.bound) for bound, leaf in zip(location.bounds, leaves(columns), strict=True)]
        return location

    def number(self, location: Location, keys: Keys, size: int, reached: bool) -> Numbers:
        """Within the location."""
        before = location.index.count
        numbers, new = location.index.number(keys, size)
        if len(new):
            location.states.extend(np.arange(self.count, self.count + len(new)))
            location.reached.extend(np.zeros(len(new), bool))
            self.count += len(new)
        location.guessed |= not reached
        if reached and location.guessed:
            location.reach(distinct(numbers[~location.reached.all.take(numbers)]))
        elif reached and len(new):
            location.reach(np.arange(before, location.index.count))
        return numbers
