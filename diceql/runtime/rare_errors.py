"""Looks for an error among the outcomes that a cut or trimmed table has left out.

The envelopes say which nodes those outcomes may make fail. Where there are any, the roll is followed further: first to
single far totals that the envelopes point at, and then as a whole. Only an evaluation ever raises the error.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from diceql.base.estimate import Undecided
from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.errors import EvaluationError, LimitError
from diceql.kernels.weights import SALTED, TINY, Weights
from diceql.runtime.bounding.walk import STEPS, ShapeEnv, Walk, Walking
from diceql.runtime.environment import Env
from diceql.runtime.evaluator import Evaluator, Task
from diceql.runtime.machine import Interrupt, Result, Steps, Work, finished
from diceql.runtime.rules.expressions import total_of
from diceql.runtime.weighing import Unsettled
from diceql.values import envelope, lifted
from diceql.values.envelope import ANYTHING, Envelope, Shape
from diceql.values.linear import Linear

_TICKS = 60_000  # the work that each way of following further may take
_DEEPER = (4, 16, 60)  # times the depth of the cut
_MOST_MEMORY = 8e6  # bytes that the states of a game may grow to on the way
_FEW_DICE = 20  # floats leave out no total of so many
_SUSPECTS = 6  # totals that are tried from each end of a tail
_SPARE_BITS = 64
_REPEATING = ("explode", "repeat", "draw", "throws", "iterate")


def look_further(machine: Evaluator, node: Node, env: Env, memory: float) -> None:
    """Raises the error that a roll beyond the node's tables makes, if it finds one. The answer took this `memory`."""
    watch = _Watch(machine)
    if not (hazards := watch.hazards_in(node, env)):
        return
    for roll, around in reversed(watch.rolls.items()):  # a whole sum before its terms
        budget = machine.budget.rationed(2 * _TICKS // max(2, len(watch.rolls)))
        scout = Evaluator(Task(machine.facts, machine.precision, machine.planning), budget, machine.cut_bits)
        with _as_far_as_it_goes():
            for totals in _far_totals(scout, node, env, roll, around, hazards, watch.largest):
                with _as_far_as_it_goes():
                    _Salted(scout, roll, totals).follow(node, env)
    budget = machine.budget.rationed(_TICKS).part(floats=False)
    with _as_far_as_it_goes():
        for times in (1,) * watch.trims + _DEEPER:
            if times * memory <= _MOST_MEMORY:
                deeper = Evaluator(Task(machine.facts, "exact", machine.planning), budget, times * machine.cut_bits)
                deeper.run(total_of(deeper, node, env), node)


@contextmanager
def _as_far_as_it_goes() -> Iterator[None]:
    """What stops a further look, short of an error in the roll, leaves the answer standing."""
    try:
        yield
    except LimitError as error:
        if error.out_of_time:
            raise
    except (Undecided, Unsettled, Interrupt):
        pass


class _Watch(Walk):
    """Marks the rolls whose tables may have gaps, and keeps those of them that are totals."""

    def __init__(self, machine: Evaluator) -> None:
        super().__init__(machine, STEPS, calls=0, evaluates=True, sized=False)
        self.rolls: dict[Node, ShapeEnv] = {}
        self.trims = False  # floats may have left totals out
        self.largest = 1  # of the ends of any part

    def hazards_in(self, node: Node, env: Env) -> list[Node]:
        self.run(self.shape(node, self.shapes_in(env)), node)
        return list(self.hazards)

    def summary(self, routine: nodes.Routine, arguments: ShapeEnv) -> Walking[Shape]:
        endless = routine in self._machine.endless
        return super().summary(routine, arguments._replace(marked=-1) if endless else arguments)

    def _evaluated(self, node: Node, env: ShapeEnv) -> Shape:
        return ANYTHING

    def _of(self, node: Node, env: ShapeEnv) -> Walking[Shape]:
        before, found = self.reads, (yield from super()._of(node, env))
        ends = [abs(math.ceil(end)) for each in envelope.numbers_in(found) for end in each.ends if end is not None]
        self.largest = max([self.largest, *ends])
        self.reads += self._may_have_gaps(node, found)
        facts = self._machine.facts
        calls = type(node) is nodes.Let and type(node.body) is nodes.Invoke and not self._assumed
        asks = type(node) is nodes.BuiltinCall and node.signature.asks
        if asks and not node.uses & env.marked:
            self.reads = before  # a figure is the same however the dice fall
        rolls = isinstance(node, nodes.Dice | nodes.Sum | nodes.BuiltinCall) and not asks
        if self.reads > before and node not in facts.pooled and (calls or (rolls and not facts.is_recursive(node))):
            self.rolls.setdefault(node, env)
        return found

    def _may_have_gaps(self, node: Node, found: Shape) -> bool:
        if type(node) is nodes.Invoke:
            grows = node.routine in self._machine.facts.groups and not self._assumed and not envelope.is_bounded(found)
            return grows or node.routine in self._machine.endless
        name = node.signature.name if type(node) is nodes.BuiltinCall else ""
        if type(node) is not nodes.Dice and name not in _REPEATING:
            return False
        most = envelope.as_pool(found).size.high
        many = name in ("throws", "iterate") or most is None or most > _FEW_DICE
        trims = many and self._machine.precision != "exact" and envelope.is_bounded(envelope.as_pool(found).member)
        self.trims |= trims
        return trims or not envelope.is_bounded(found)


class _Narrowed(_Watch):
    """Finds all that may fail while one roll keeps to some of its totals."""

    doubts_all = True

    def __init__(self, machine: Evaluator, roll: Node, totals: Envelope) -> None:
        super().__init__(machine)
        self._roll, self._totals = roll, totals

    def _of(self, node: Node, env: ShapeEnv) -> Walking[Shape]:
        self._machine.budget.tick()
        return self._totals if node is self._roll else (yield from Walk._of(self, node, env))


def _far_totals(
    machine: Evaluator, node: Node, env: Env, roll: Node, around: ShapeEnv, hazards: list[Node], largest: int
) -> Iterator[list[int]]:
    """For each side of the roll's table: the nearest totals that may fail, and then the farthest."""

    def hazards_among(totals: range) -> list[Node]:
        low, high = sorted((totals[0], totals[-1]))
        return _Narrowed(machine, roll, envelope.spanning(low, high, True)).hazards_in(node, env)

    def suspects(hazard: Node, tail: range) -> Iterator[int]:
        waiting = [tail] if tail else []
        while waiting:
            if hazard not in hazards_among(totals := waiting.pop()):
                continue
            if half := (abs(totals[-1] - totals[0]) + 1) // 2:
                waiting += [totals[half:], totals[:half]]
            else:
                yield totals[0]

    total = _Watch(machine).result(roll, around)
    table = lifted.as_weights(total, machine.budget)
    if not (table.gaps and lifted.all_ints(table)):
        return
    least, most, (low, high) = min(table.table), max(table.table), lifted.ends_of(total)
    far = 2 * (largest + max(most, -least))
    below = range(least - 1, (-far if low is None else math.ceil(low)) - 1, -1)
    above = range(most + 1, (far if high is None else math.floor(high)) + 1)
    anyway = hazards_among(range(least, most + 1)) if machine.facts.groups else []
    for tail in (below, above, below[::-1], above[::-1]):
        open_ones = (hazard for hazard in hazards if hazard not in anyway)
        if totals := [each for hazard in open_ones for each in islice(suspects(hazard, tail), _SUSPECTS)]:
            yield sorted(set(totals))


class _Salted(Evaluator):
    """One roll's table has these far totals too, with a negligible chance, wherever the roll can have them."""

    def __init__(self, like: Evaluator, roll: Node, totals: list[int]) -> None:
        budget = like.budget.part(floats=like.budget.floats)
        super().__init__(Task(like.facts, like.precision, like.planning), budget, like.cut_bits)
        self.shortcuts, self._roll, self._totals = {*like.facts.shortcuts, roll}, roll, totals

    def follow(self, node: Node, env: Env) -> None:
        try:
            self.run(total_of(self, node, env), node)
        except EvaluationError:
            if not self.causes:  # else it may come of a figure that only the salt has made an estimate
                raise

    def shortcut(self, node: Node, env: Env) -> Work:
        work = super().shortcut(node, env)
        return self._salted(work) if node is self._roll else work

    def _salted(self, work: Work) -> Steps[Result]:
        total = self.total((yield from finished(work)))
        table = lifted.as_weights(total, self.budget)
        source = total if type(total) is Linear else table.source
        missing = [each for each in self._totals if table.gaps and each not in table.table]
        far = [each for each in missing if each in table.ends() or (source and source.has(each, self.budget))]
        if not far:
            return total
        self.causes.clear()
        gaps = table.gaps | SALTED
        if table.floats:
            return Weights(table.table | dict.fromkeys(far, TINY), 1.0, None, table.lost, gaps, table.ends())
        weights = {outcome: weight << _SPARE_BITS for outcome, weight in table.table.items()} | dict.fromkeys(far, 1)
        lost = (table.lost << _SPARE_BITS) - len(far)
        return Weights(weights, table.total << _SPARE_BITS, None, lost, gaps, table.ends())
