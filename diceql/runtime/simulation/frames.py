"""Where callers wait for their results. A frame that has been taken back makes room for another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diceql.runtime.engine.columns import NUMBER, Column, Groups, Leaf, Places, Shape, assembled, leaves, shape_of
from diceql.runtime.engine.index import Growing, Numbers
from diceql.runtime.flat.program import LARGEST

_KIND_BITS = 16  # the low ones of a frame's number say which stack it is in


class _Stack:
    """The frames of one call whose values have the same shapes."""

    def __init__(self, site: int, shapes: tuple[Shape, ...], width: int) -> None:
        self.site, self.shapes = site, shapes
        self.held, self.bounds = [Growing(np.int64) for _ in range(width)], [0] * width
        self.free, self.size = Growing(np.int64), 0


class Frames:
    def __init__(self) -> None:
        self._stacks: list[_Stack] = []
        self._kinds: dict[tuple[int, tuple[Shape, ...]], int] = {}
        self.memory = 0

    def push(self, site: int, columns: Sequence[Column], size: int) -> Leaf:
        own, name = leaves(columns), (site, tuple(map(shape_of, columns)))
        if (kind := self._kinds.setdefault(name, len(self._stacks))) == len(self._stacks):
            self._stacks.append(_Stack(*name, len(own)))
        stack = self._stacks[kind]
        if (more := size - len(stack.free.all)) > 0:
            stack.free.extend(np.arange(stack.size, stack.size + more))
            stack.size, self.memory = stack.size + more, self.memory + 24 * more * (len(own) + 1)
            for held in stack.held:
                held.extend(np.zeros(more, np.int64))
        places, stack.free.all = stack.free.all[-size:].copy(), stack.free.all[:-size]
        for index, leaf in enumerate(own):
            stack.held[index].all[places], stack.bounds[index] = leaf.data, max(stack.bounds[index], leaf.bound)
        return Leaf(NUMBER, (places << _KIND_BITS) + kind, LARGEST)

    def pop(self, frames: Numbers) -> Groups:
        """Each as a tuple of the call's site and the values."""
        kinds, found = frames & (2**_KIND_BITS - 1), list[tuple[Numbers | None, Column]]()
        for kind in np.bincount(kinds.astype(np.intp)).nonzero()[0].tolist():
            stack, rows = self._stacks[kind], (kinds == kind).nonzero()[0]
            places = frames[rows] >> _KIND_BITS
            parts = zip([held.all[places] for held in stack.held], stack.bounds, strict=True)
            site = Leaf(NUMBER, np.full(len(rows), stack.site), stack.site)
            column = Places((), (site, *(assembled(shape, parts) for shape in stack.shapes)))
            found.append((None if len(rows) == len(frames) else rows, column))
            stack.free.extend(places)
        return found
