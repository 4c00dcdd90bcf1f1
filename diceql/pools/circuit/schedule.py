"""A circuit as a list of steps on columns, each as early as the deal allows."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeAlias, final

from diceql.kernels.weights import Weights
from diceql.pools.circuit import dealing
from diceql.pools.circuit.dealing import Moves
from diceql.pools.circuit.graph import Graph, Summed
from diceql.pools.circuit.ordering import Order, Turn, best_order, roll_order
from diceql.pools.circuit.terms import Circuit, Number, Source, Term, any_of, highest

_TURN = 1 << 24  # the times between two turns are for rolls


@final
class Step:
    """One column. A "deal" or a "roll" splits each row by the values that it may take."""

    __slots__ = ("args", "call", "deal", "high", "low", "op", "spent", "time")

    def __init__(self, op: str, args: tuple[Operand, ...], low: int, high: int, time: int) -> None:
        self.op, self.args, self.low, self.high, self.time = op, args, low, high, time
        self.call: Callable[..., int] | Callable[..., Weights] | None = None
        self.deal: Callable[..., Moves] | None = None
        self.spent: list[Step] = []  # the arguments that nothing reads after it


Operand: TypeAlias = Step | int


class Stage(NamedTuple):
    """Split the rows, work out some steps, and merge the rows that agree on what is `kept`."""

    split: Step | None
    steps: list[Step]
    kept: list[Step]
    merges: bool  # False where what is kept is sure to tell all the rows apart


class Schedule(NamedTuple):
    stages: list[Stage]
    outputs: list[Operand]
    dealt: list[Source]  # the others come in as a roll


class _Addend(NamedTuple):
    """A step times a factor, in the rows where all of its gates are 1."""

    time: int
    step: Step
    factor: int
    gates: tuple[Step, ...]


def schedule(circuit: Circuit, results: Sequence[Number]) -> Schedule:
    graph = Graph(circuit, results)
    summed = graph.take_summed()
    builder = _Builder(graph, best_order(graph), summed)
    outputs = [builder.operand(result) for result in results]
    return Schedule(_staged(builder.steps, outputs), outputs, [lumps[0].source for lumps in graph.lumps if lumps])


def _low(x: Operand) -> int:
    return x.low if type(x) is Step else x


def _high(x: Operand) -> int:
    return x.high if type(x) is Step else x


class _Builder:
    def __init__(self, graph: Graph, order: Order, summed: Summed | None) -> None:
        self.graph, self.order, self.budget = graph, order, graph.circuit.budget
        self.steps: list[Step] = []
        self._made: dict[tuple[str, tuple[Operand, ...]], Step] = {}
        self._operands: dict[Term, Operand] = {}
        self._open: dict[Term, tuple[list[_Addend], int]] = {}  # sums that may yet become part of a larger one
        self._dealers: dict[object, Callable[..., Moves]] = {}
        self._shares: dict[Term, Operand] = {}
        most = {source: source.most for source in graph.circuit.sources}
        counts = []
        for number, ((source, face, _), joining) in enumerate(order.turns, 1):
            most[source] += sum(most[other] for other in joining)
            high = min(most[source], highest(face.weight)) if source.deck else most[source]
            counts.append(Step("deal", (), 0, high, number * _TURN))
            self._operands[face.shown] = counts[-1]
        self.steps += counts
        rolling = any(term.op == "roll" for term in graph.inputs)
        self._first_needed, self._roll_numbers = (self._needs(), roll_order(graph)) if rolling else ({}, {})
        if summed:
            self._add_summed(summed)
        for number, (term, parts) in enumerate(graph.inputs.items()):
            if term.op != "count":
                self._add(term, parts)
            if term is order.guessed:
                self._guess(term)
            if not number & 255:
                self.budget.tick()
        self._add_deals(counts)

    def operand(self, x: Number) -> Operand:
        if type(x) is not Term:
            return x
        if x in self._open:
            self._operands[x] = self._narrowed(self._sum(*self._open.pop(x)), x)
        return self._operands.get(x, 0)  # a count that another stands for is 0

    def _step(self, op: str, args: tuple[Operand, ...], low: int, high: int) -> Step:
        step = self._made.get((op, args))
        if step is None:
            time = 0
            for x in args:
                if type(x) is Step and x.time > time:
                    time = x.time
            step = self._made[op, args] = Step(op, args, low, high, time)
            self.steps.append(step)
        return step

    def _narrowed(self, x: Operand, term: Term) -> Operand:
        if type(x) is Step:
            x.low, x.high = max(x.low, term.low), min(x.high, term.high)
        return x

    def _plus(self, a: Operand, b: Operand) -> Operand:
        if type(a) is not Step:
            return a + b if type(b) is not Step else self._plus(b, a)
        return a if b == 0 else self._step("add", (a, b), a.low + _low(b), a.high + _high(b))

    def _minus(self, a: Operand, b: Step) -> Step:
        return self._step("sub", (a, b), _low(a) - b.high, _high(a) - b.low)

    def _gated(self, gate: Step, x: Operand) -> Step:
        return self._step("mul", (gate, x), min(0, _low(x)), max(0, _high(x)))

    def _sum(self, addends: list[_Addend], offset: int) -> Operand:
        whole: Operand = offset
        addends.sort(key=attrgetter("time"))
        for _, step, factor, gates in addends:
            if gates:
                gate, *others = sorted(gates, key=attrgetter("time"))
                for other in others:
                    gate = self._gated(gate, other)
                step = self._gated(gate, step)
            if factor == -1:
                whole = self._minus(whole, step)
                continue
            if factor != 1:
                ends = (step.low * factor, step.high * factor)
                step = self._step("mul", (step, factor), min(ends), max(ends))
            whole = self._plus(whole, step)
        return whole

    def _addends(self, term: Term) -> tuple[list[_Addend], int]:
        if term in self._open and self.graph.readers[term] == 1:
            return self._open[term][0].copy(), self._open[term][1]
        x = self.operand(term)
        return ([_Addend(x.time, x, 1, ())], 0) if type(x) is Step else ([], x)

    def _add(self, term: Term, parts: Sequence[Term]) -> None:
        op = term.op
        if term.factors:
            addends, offset = [], self.graph.bounds[term]
            for part, factor in zip(parts, self.graph.factors[term], strict=True):
                if part in self._open:
                    inner, constant = self._addends(part)
                    addends += [_Addend(time, step, own * factor, gates) for time, step, own, gates in inner]
                    offset += constant * factor
                elif part.op != "count" or part not in self._shares:
                    x = self._operands.get(part, 0)
                    if type(x) is Step:
                        addends.append(_Addend(x.time, x, factor, ()))
                    else:
                        offset += x * factor
            if type(share := self._shares.get(term, 0)) is Step:
                addends.append(_Addend(share.time, share, 1, ()))
            self._open[term] = addends, offset + (0 if type(share) is Step else share)
        elif op == "gate" and type(gate := self.operand(term.args[0])) is Step:
            self._open[term] = self._through_gate(gate, *self._addends(parts[1])), 0
        elif op in ("max", "min"):
            self._operands[term] = self._extreme(term, [self.operand(part) for part in parts])
        elif op in ("call", "roll"):
            args = tuple(map(self.operand, term.args))
            time = max((x.time for x in args if type(x) is Step), default=0)
            if op == "roll":
                time = max(time, self._first_needed.get(term, 0)) // _TURN * _TURN + self._roll_numbers[term]
            step = self._operands[term] = Step(op, args, term.low, term.high, time)
            step.call = term.call
            self.steps.append(step)
        else:
            args = tuple(map(self.operand, term.args))
            self._operands[term] = self._step("mul" if op == "gate" else op, args, term.low, term.high)

    def _guess(self, term: Term) -> None:
        guess = Step("roll", (), term.low, term.high, 0)
        values, truth = self.graph.guesses(term), self.operand(term)
        guess.call = partial(any_of, values)
        self.steps.append(guess)
        if type(values) is not range:
            truth = self._step("call", (truth,), term.low, term.high)
            truth.call = lambda number: values[bisect(values, number) - 1]
        self._step("require", (self._step("eq", (truth, guess), 0, 1),), 0, 1)
        self._operands[term] = guess

    def _through_gate(self, gate: Step, addends: list[_Addend], offset: int) -> list[_Addend]:
        """What comes after the gate is known passes through it piece by piece, so that the pieces can be added up."""
        late = [each._replace(gates=(gate, *each.gates)) for each in addends if each.time > gate.time]
        early = self._sum([each for each in addends if each.time <= gate.time], offset)
        if type(early) is Step:
            return [_Addend(gate.time, early, 1, (gate,)), *late]
        return [_Addend(gate.time, gate, early, ()), *late] if early else late

    def _extreme(self, term: Term, parts: list[Operand]) -> Operand:
        pick = max if term.op == "max" else min
        numbers = [x for x in (*parts, self.graph.bounds.get(term)) if type(x) is int]
        steps = sorted([x for x in parts if type(x) is Step], key=attrgetter("time"))
        best = pick(numbers) if numbers else steps.pop(0)
        for step in steps:
            best = self._step(term.op, (step, best), pick(step.low, _low(best)), pick(step.high, _high(best)))
        return best

    def _needs(self) -> dict[Term, int]:
        """For each term, when something first has all else that it needs to use it: no roll is made before that."""
        times = {term: x.time for term, x in self._operands.items() if type(x) is Step}
        inputs = self.graph.inputs
        for term, parts in inputs.items():
            if known := [times[part] for part in parts if part in times]:
                times[term] = max(known)
        needs = dict.fromkeys(self.graph.sizes, 0)
        for term, parts in reversed(inputs.items()):
            need = min(times.get(term, needs.get(term, 0)), needs.get(term, _TURN**2))
            for part in parts:
                needs[part] = min(needs.get(part, need), need)
        return needs

    def _add_summed(self, summed: Summed) -> None:
        roll = Step("roll", (), 0, summed.scales[-1], 0)
        roll.call = lambda: summed.weights
        self.steps.append(roll)
        for (term, (low, high)), scale, next_scale in zip(
            summed.bounds.items(), summed.scales, summed.scales[1:], strict=False
        ):
            above = roll if scale == 1 else self._step("div", (roll, scale), 0, roll.high // scale)
            self._shares[term] = self._plus(self._step("mod", (above, next_scale // scale), 0, high - low), low)
            if term.op == "count":
                self._operands[term] = self._shares[term]

    def _add_deals(self, counts: list[Step]) -> None:
        """Dice whose number isn't known when their turn comes are dealt in every number, and the right one is kept."""
        sizes = {source: self.operand(source.size) for source in self.graph.circuit.sources if source.size is not None}
        later = {each[0].source: sum(highest(lump.face.weight) for lump in each) for each in self.graph.lumps if each}
        left, dealt = sizes.copy(), dict[Source, Operand]()
        for turn, count in zip(self.order.turns, counts, strict=True):
            source, face, _ = turn.lump
            size = sizes.get(source)
            if source in dealt or size is None or (type(size) is Step and size.time >= count.time):
                count.args = (dealt.get(source, 0), self.operand(face.weight))
                count.deal = self._dealer(dealing.of_any_number, source.most, source.deck)
                dealt[source] = self._step("add", (count.args[0], count), 0, source.most)
                continue
            for other in turn.joining:
                left[source] = self._plus(left[source], left[other])
            later[source] -= highest(face.weight)
            left[source] = self._add_deal(turn, count, left[source], later[source])
        for source in [source for source in dealt if source in sizes]:
            self._step("require", (self._step("eq", (dealt[source], sizes[source]), 0, 1),), 0, 1)

    def _dealer(self, deal: Callable[..., Moves], *settings: int) -> Callable[..., Moves]:
        """One object for each way to deal, so that the sweep can keep its moves from face to face."""
        return self._dealers.setdefault((deal, settings), partial(deal, self.budget, *settings))

    def _add_deal(self, turn: Turn, count: Step, left: Operand, later: int) -> Operand:
        """Say how the count is dealt, and give the dice then left."""
        source, face, _ = turn.lump
        count.args = (left, self.operand(face.weight))
        rest = self._step("sub", (left, count), 0, _high(left))
        horizon = self.graph.horizons.get(source)
        if horizon and horizon.rising == self.order.rising and face.shown in horizon.faces:
            unread = source.most - horizon.dice
            count.deal = self._dealer(dealing.up_to_horizon, unread, later, source.deck)
            return self._gated(self._step("ge", (rest, unread + 1), 0, 1), rest)
        if source.deck:
            count.deal = self._dealer(dealing.of_cards, min(later, _high(left)))
        else:
            count.deal = self._dealer(dealing.of_dice, not later)
        return rest


def _staged(steps: list[Step], outputs: list[Operand]) -> list[Stage]:
    steps.sort(key=lambda step: 2 * step.time + (step.op not in ("deal", "roll")))
    needed = {x: None for x in outputs if type(x) is Step}
    stages, work, kept = [], list[Step](), list(needed)
    for step in reversed(steps):
        splits = step.op in ("deal", "roll")
        if step in needed:
            del needed[step]
        elif not splits and step.op != "require":
            continue
        for x in step.args:
            if type(x) is Step and x not in needed:
                needed[x] = None
                step.spent.append(x)
        if splits:
            merges = len(kept) <= len(needed) or not _implied(kept, work).issuperset((step, *needed))
            stages.append(Stage(step, work[::-1], kept, merges))
            work, kept = [], list(needed)
        else:
            work.append(step)
    return [Stage(None, work[::-1], kept, False), *stages[::-1]]


def _implied(kept: list[Step], last_first: list[Step]) -> set[Operand]:
    """The columns that can be worked out again from those kept, by undoing sums and differences."""
    known = set[Operand](kept)
    for step in last_first:
        if step in known and step.op in ("add", "sub") and any(x in known or type(x) is int for x in step.args):
            known.update(step.args)
    return known
