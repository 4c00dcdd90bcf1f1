"""Running a schedule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from diceql.kernels import bigint
from diceql.kernels.weights import Weights
from diceql.pools.circuit.dealing import Moves
from diceql.pools.circuit.rows import Arguments, Rows
from diceql.pools.circuit.schedule import Stage, Step, schedule
from diceql.pools.circuit.terms import Circuit, Number

if TYPE_CHECKING:
    from diceql.pools.circuit.arrays import Arrays, Tables

_FEW_ROWS = 48  # lists are quicker than arrays up to this many rows
_WORTH_LOADING = 300_000  # cells, if all stages were like this one; later stages tend to be far larger
_KEPT_DEALERS = 4
_WAYS = "this many ways for the dice to lie"


class Swept(NamedTuple):
    """The different values of the results, with their weights. `total` and the rest are of the circuit's rolls."""

    outcomes: list[Arguments]
    weights: Sequence[int]
    total: int
    gaps: int
    floats: bool


class TooManyRows(Exception):
    """The sweep would go through more rows than it was allowed."""

    def __init__(self, rows: int, foreseen: int) -> None:
        self.rows = rows  # by the end of its next stage
        self.foreseen = foreseen  # by its own end, if all stages to come are like that one


class Sweep:
    """`bits` is the size of the weights, for estimates."""

    def __init__(self, circuit: Circuit, results: Sequence[Number], bits: float) -> None:
        self.budget, self.bits = circuit.budget, bits
        self.total, self.gaps, self.floats = 1, 0, False
        self._schedule = schedule(circuit, results)
        self._rows: Rows | Arrays = Rows({}, [1])
        self._stages_done = self._rows_made = 0
        self._tables: Tables = {}
        self._dealt: dict[object, dict[Arguments, Moves]] = {}
        self._called: dict[object, dict[Arguments, int]] = {}

    def run(self, most_rows: float) -> Swept:
        """After TooManyRows, it can be run again with more, and goes on from where it stopped."""
        stages, outputs, dealt = self._schedule
        for stage in stages[self._stages_done :]:
            self._rows = self._through(stage, self._rows, most_rows)
            self._stages_done += 1
        rows, total = self._rows, self.total
        weights = rows.weights if isinstance(rows, Rows) else rows.weights.tolist()
        self.require(3 * len(weights), len(outputs))
        for source in dealt:
            if source.die:
                total = bigint.multiply(total, bigint.power(source.die.total, source.most, self.budget), self.budget)
        return Swept(rows.tuples(outputs), weights, total, self.gaps, self.floats)

    def require(self, rows: int, columns: int) -> None:
        bits = self.bits + self.total.bit_length()
        self.budget.require(_WAYS, memory=rows * (80 + 16 * columns + bits / 7.5))

    def _spend(self, rows: int, most: float) -> None:
        if self._rows_made + rows > most:
            to_come = len(self._schedule.stages) - self._stages_done
            raise TooManyRows(self._rows_made + rows, self._rows_made + rows * to_come)
        self._rows_made += rows

    def _through(self, stage: Stage, rows: Rows | Arrays, most_rows: float) -> Rows | Arrays:
        step = stage.split
        if step is None:
            return self._finished(stage, rows)
        dealer = partial(self._moves, step)
        if isinstance(rows, Rows):
            splitting = rows.splitting(step, dealer)
            cells = splitting.size * (len(stage.steps) + len(rows.columns) + 4) * len(self._schedule[0])
            if splitting.size <= _FEW_ROWS or cells < _WORTH_LOADING:
                self._spend(splitting.size, most_rows)
                self.require(splitting.size, len(stage.steps))
                return self._finished(stage, rows.split(step, splitting))
        from diceql.pools.circuit.arrays import Arrays

        arrays = Arrays.of(rows) if isinstance(rows, Rows) else rows
        plan = arrays.splitting(step, dealer, self._tables)
        self._spend(plan.size, most_rows)
        self.budget.require(_WAYS, seconds=plan.size * (2e-8 + self.bits * 2e-11))
        self.require(min(plan.size, 1 << 16), len(stage.steps))
        parts: list[Arrays] = []
        waiting = 0
        for batch in plan.batches():
            parts.append(cast("Arrays", self._finished(stage, arrays.split(step, plan, batch))))
            waiting += len(parts[-1].weights)
            self.require(len(arrays.weights) + 2 * waiting, len(stage.kept))
            if stage.merges and len(parts) > 8 and waiting > 3 * len(parts[0].weights):
                parts = [Arrays.joined(parts).merged(stage.kept)]
                waiting = len(parts[0].weights)
        whole = Arrays.joined(parts)
        return whole.merged(stage.kept) if len(parts) > 1 and stage.merges else whole

    def _finished(self, stage: Stage, rows: Rows | Arrays) -> Rows | Arrays:
        for number, step in enumerate(stage.steps):
            if step.op == "call":
                rows.call(step, partial(self._results, step))
            elif step.op == "require":
                rows.keep_where(step.args[0])
            else:
                rows.work_out(step)
            for spent in step.spent:
                del rows.columns[spent]
            if not number & 63:
                self.budget.tick()
        return rows.merged(stage.kept) if stage.merges else rows

    def _results(self, step: Step, arguments: list[Arguments]) -> list[int]:
        assert step.call is not None
        known = self._called.setdefault(step.call, {})
        self.require(4 * (len(known) + len(arguments)), len(step.args))
        for batch in self.budget.paced(arguments, 64):
            for each in batch:
                if each not in known:
                    known[each] = cast("int", step.call(*each))
        return [known[each] for each in arguments]

    def _moves(self, step: Step, arguments: list[Arguments]) -> list[Moves]:
        known = self._dealt.setdefault(step.deal or step, {})
        new = [each for each in arguments if each not in known]
        if new and step.deal is None:
            known.update(zip(new, self._rolled(step, new), strict=True))
        elif new and step.deal:
            while len(self._dealt) > _KEPT_DEALERS and (oldest := next(iter(self._dealt))) is not step.deal:
                del self._dealt[oldest]
            size = 0
            for each in new:
                moves = known[each] = step.deal(*each)
                size += len(moves.ways)
                if size > 2000:
                    self.require(size, 0)
        return [known[each] for each in arguments]

    def _rolled(self, step: Step, arguments: list[Arguments]) -> list[Moves]:
        """Rolls with different totals, brought to one."""
        assert step.call is not None
        rolls = [cast("Weights", step.call(*each)) for batch in self.budget.paced(arguments, 16) for each in batch]
        self.floats |= any(roll.floats for roll in rolls)
        rolls = [roll.to_ints() for roll in rolls]
        common = math.lcm(*{roll.total for roll in rolls})
        self.total *= common
        self.require(sum(len(roll.table) for roll in rolls), 0)
        moves = []
        for roll in rolls:
            self.gaps |= roll.gaps
            scale = common // roll.total
            moves.append(Moves(list(roll.table), [weight * scale for weight in roll.table.values()]))
        return moves
