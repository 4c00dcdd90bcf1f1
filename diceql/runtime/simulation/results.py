"""A result by simulation: the tally of a roll, or else what its questions make of the tallies of theirs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import cast

from diceql.base.estimate import Bounded, Estimate, around, between, clipped
from diceql.base.figures import Missing
from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.distribution import Distribution, finish, weights_of
from diceql.errors import EvaluationError
from diceql.kernels import moments
from diceql.kernels.weights import Weights, counted
from diceql.limits import Budget
from diceql.runtime.environment import Env, Thunk
from diceql.runtime.evaluator import Evaluator
from diceql.runtime.simulation.lowering import is_solved
from diceql.runtime.simulation.subjects import Subject, Tally
from diceql.runtime.simulation.trials import as_numbers, tallied
from diceql.values import operators, simulated
from diceql.values.exchange import exported
from diceql.values.plain import Value, bounded, describe, is_number, rank, truth
from diceql.values.record import like, require_one_kind
from diceql.values.simulated import Sampling

_MORE_TRIALS = "use more trials"


def has_chance(node: Node) -> bool:
    """Outside its questions."""
    pending, seen = [node], {node}
    for each in pending:  # which grows
        call = each.signature if type(each) is nodes.BuiltinCall else None
        if is_solved(each) and not (call and call.name == "long_run"):
            continue
        if isinstance(each, nodes.Dice | nodes.DieParameter) or (call and not call.diceless and call.name != "iterate"):
            return True
        if type(each) is nodes.Constant and type(each.value) is Weights:
            return True
        pending += [part for part in nodes.reached_from(each) if part not in seen]
        seen.update(nodes.reached_from(each))
    return False


def tally_of(subject: Subject, budget: Budget) -> Distribution:
    counts, notes, text_order = tallied(subject, budget)
    require_one_kind(counts)
    weights, estimate = exported(counted(dict(counts)), budget)
    sampling = Sampling(budget.effort.trials, counts.total())
    return finish(weights, budget.part(floats=False), tuple(notes), estimate, tuple(text_order), (), sampling)


class Questions:
    """Answers those of one result, which has no chance outside them."""

    def __init__(self, gives_up: bool) -> None:
        self._gives_up = gives_up
        self._tallies: dict[tuple[Node, object], Tally] = {}

    def marked(self, distribution: Distribution, trials: int) -> Distribution:
        """As resting on a simulation, if it does."""
        if not self._tallies:
            return distribution
        kept = min(tally.counts.total() for tally in self._tallies.values())
        estimate, sampling = distribution.error_bound is None, Sampling(trials, kept, is_tally=False)
        return Distribution(
            weights_of(distribution), distribution.notes, estimate, distribution.text_order, (), sampling
        )

    def answer(self, machine: Evaluator, name: str, thunks: Sequence[Thunk], others: Sequence[Value]) -> Value | None:
        """None for a question that no simulation can answer, or needs to."""
        is_end = name in ("minimum", "maximum") or (name == "quantile" and others[0] in (0, 1))
        if is_end or not all(has_chance(thunk.node) for thunk in thunks):
            return None
        first, *more = (self._counts(machine, thunk) for thunk in thunks)
        if name == "distance":
            return _distance(first, more[0])
        if name == "mode":
            return _mode(first)
        if name in ("median", "quantile"):
            return _quantile(first, bounded(others[0], "used as a quantile") if others else Fraction(1, 2))
        for outcome in first if name == "P" else ():
            truth(outcome, "P")
        if len(first) == 1 and is_number(only := next(iter(first))):
            hint = "ask for the chance of another outcome, or use more trials"
            raise EvaluationError(f"every trial gave {describe(only)}, so rarer games decide the {name}", hint=hint)
        return _moment(name, first)

    def _counts(self, machine: Evaluator, thunk: Thunk) -> Counter[Value]:
        env = Env(thunk.env.only(thunk.node.uses).values)
        if (key := (thunk.node, env.values)) not in self._tallies:
            self._tallies[key] = tallied(Subject(machine.facts, thunk.node, env, self._gives_up), machine.budget)
        machine.notes.update(self._tallies[key].notes)
        return self._tallies[key].counts


def _numbers(counts: Counter[Value], use: str) -> tuple[Counter[Fraction | int], Fraction | int]:
    """With each estimate as its middle, and the most that that may be off."""
    if (found := as_numbers(counts)) is not None:
        return found, 0
    found, slip = Counter(), Fraction(0)
    for outcome, count in counts.items():
        number = bounded(outcome, use)
        found[number.number if isinstance(number, Estimate) else number] += count
        slip = max(slip, number.error if isinstance(number, Estimate) else slip)
    return found, slip


def _moment(name: str, counts: Counter[Value]) -> Value:
    model = next(iter(counts))
    if isinstance(model, tuple) and all(isinstance(each, tuple) and len(each) == len(model) for each in counts):
        places = [Counter[Value]() for _ in model]
        for outcome, count in counts.items():
            for place, value in zip(places, cast("tuple[Value, ...]", outcome), strict=True):
                place[value] += count
        return like(model, [_moment(name, place) for place in places])
    numbers, slip = _numbers(counts, "averaged")
    found = simulated.moments(numbers, numbers.total())
    figure = (moments.blurred(found, slip) if slip else found)[name in ("variance", "stddev")]
    if isinstance(figure, Missing):
        wanted = {"stddev": "standard deviation"}.get(name, name)
        hint = "put a bound on it, as in clamp(x, 0, 1000), ask for its median, or use more trials"
        raise EvaluationError(f"the {wanted} of this roll can't be simulated: {simulated.RARE_GAMES}", hint=hint)
    return moments.root(figure) if name == "stddev" else figure


def _quantile(counts: Counter[Value], share: Bounded) -> Value:
    if isinstance(share, Estimate) or not 0 <= share <= 1:
        raise EvaluationError("a quantile is from 0 to 1", hint="write the 90th percentile as quantile(x, 0.9)")
    ascending = sorted(counts, key=rank)
    operators.sign(ascending[0], ascending[-1])  # refuses outcomes that have no order
    found = simulated.quantile_between(ascending, [counts[each] for each in ascending], float(share), counts.total())
    if found is None:
        raise EvaluationError("too few trials lie beyond this quantile", hint=_MORE_TRIALS)
    low, high = found
    if low == high:
        return low
    if isinstance(low, int | Fraction) and isinstance(high, int | Fraction):
        return between(low, high)
    raise EvaluationError("the trials leave this quantile open", hint=_MORE_TRIALS)


def _mode(counts: Counter[Value]) -> Value:
    """Only where it leads the runner-up by more than luck would."""
    (first, most), (second, fewer) = [*counts.most_common(2), (0, 0)][:2]
    if most - fewer <= simulated.Z * (most + fewer) ** 0.5:
        rival = f": {describe(first)} and {describe(second)} came up about as often" * bool(fewer)
        raise EvaluationError(f"the trials leave the mode open{rival}", hint=f"{_MORE_TRIALS}, or ask for the median")
    return first


def _distance(a: Counter[Value], b: Counter[Value]) -> Value:
    (first, _), (second, _) = (_numbers(each, "given to distance") for each in (a, b))
    sizes = first.total(), second.total()
    gaps = accumulate(first[each] * sizes[1] - second[each] * sizes[0] for each in sorted(first.keys() | second.keys()))
    return clipped(
        around(Fraction(max(map(abs, gaps)), sizes[0] * sizes[1]), sum(map(simulated.gap_error, sizes))), 0, 1
    )
