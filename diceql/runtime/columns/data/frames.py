"""Many worlds side by side, and how rolling spreads them into more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from diceql.core.nodes import Node
from diceql.runtime.columns.data.column import Column, Unsuited, take
from diceql.solve.floats.arrays import Flags, Floats, Indices

Name: TypeAlias = int | Node  # a slot, or a reading of a held pool that was taken when the pool was rolled
FAINTEST = 1e-280  # the least weight that is sure to have all its digits


class Spread(NamedTuple):
    """Each new row comes from one of `rows`, with a chance of its weight out of its total."""

    rows: Indices | None = None  # None where the rows stay as they are
    weights: Floats | None = None  # None where every chance is 1
    totals: Floats | float = 1.0

    def then(self, later: Spread) -> Spread:
        if self.rows is None or later.rows is None:
            return later if self.rows is None else self
        if self.weights is None:
            return later._replace(rows=self.rows[later.rows])
        weights, totals = self.weights[later.rows], self.totals
        return Spread(
            self.rows[later.rows],
            weights if later.weights is None else weights * later.weights,
            later.totals * (totals if isinstance(totals, float) else totals[later.rows]),
        )


SAME = Spread()


def side_by_side(spreads: Sequence[Spread], sizes: Sequence[int]) -> Spread:
    """Spreads from the same rows, one after another."""
    pairs = list(zip(spreads, sizes, strict=True))
    rows = np.concatenate([np.arange(size) if spread.rows is None else spread.rows for spread, size in pairs])
    if all(spread.weights is None for spread in spreads):
        return Spread(rows)
    weights = np.concatenate([np.ones(size) if spread.weights is None else spread.weights for spread, size in pairs])
    totals = {spread.totals if isinstance(spread.totals, float) else None for spread in spreads}
    if len(totals) == 1 and (total := totals.pop()):
        return Spread(rows, weights, total)
    return Spread(rows, weights, np.concatenate([np.broadcast_to(spread.totals, size) for spread, size in pairs]))


class Batch:
    """The states whose steps are being found together.

    A state that isn't `sure` is a guess, which play may never reach. So it must cause no error and no costly work:
    where it would, it is put off.
    """

    def __init__(self, sure: Flags, row_bytes: int = 0) -> None:
        self.sure, self.row_bytes = sure, row_bytes
        self.put_off = np.zeros(len(sure), bool)
        self.lost = np.zeros(len(sure))  # for each state, at least the chance that its cut rolls leave out
        self.tables = 0  # how many were used, each of which may round a weight once
        self.rounding = 0.0  # the share of itself by which a product of their weights may be off already


class Frame:
    """The held values of each world, and the state of the batch that it comes from."""

    def __init__(
        self,
        batch: Batch,
        origins: Indices,
        held: dict[Name, Column],
        outer: tuple[Frame, Indices | None] | None = None,
    ) -> None:
        self.batch, self.origins, self.size = batch, origins, len(origins)
        self._held, self._outer = held, outer  # a column is taken from the outer frame when first read

    def __contains__(self, name: Name) -> bool:
        return name in self._held or (self._outer is not None and name in self._outer[0])

    def __getitem__(self, name: Name) -> Column:
        if name not in self._held:
            if self._outer is None:
                raise Unsuited
            self._held[name] = take(self._outer[0][name], self._outer[1])
        return self._held[name]

    def take(self, rows: Indices | None) -> Frame:
        return self if rows is None else Frame(self.batch, self.origins[rows], {}, (self, rows))

    def holding(self, held: Mapping[Name, Column]) -> Frame:
        return Frame(self.batch, self.origins, dict(held), (self, None))

    def arguments(self, depth: int, count: int) -> Frame:
        """The frame of a routine that is called with the slots from `depth` on."""
        return Frame(self.batch, self.origins, {slot: self[depth + slot] for slot in range(count)})

    def as_sure(self) -> Frame:
        """The same worlds, none of which can be put off."""
        return Frame(Batch(np.ones(1, bool)), np.zeros(self.size, np.intp), {}, (self, None))

    @property
    def sure(self) -> Flags:
        return self.batch.sure[self.origins]

    def put_off(self, rows: Flags) -> Indices:
        """Put off the states of these rows, none of them sure, and give the other rows."""
        self.batch.put_off[self.origins[rows]] = True
        return np.flatnonzero(~rows)
