"""Functions for balancing a game: the number that gives a target, and a test of its figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from time import monotonic
from typing import cast

from diceql.base.estimate import Bounded, Estimate, Undecided, bounds
from diceql.base.precision import Precision
from diceql.core import nodes
from diceql.core.nodes import Node
from diceql.core.signatures import Kind, Parameter
from diceql.errors import EvaluationError, LimitError, brief
from diceql.kernels.weights import Weights
from diceql.limits import Budget
from diceql.output.numbers import decimal
from diceql.output.render import UNMET
from diceql.pools.trees import Pool
from diceql.runtime.environment import EMPTY, Closure, Env, Thunk, unstowed
from diceql.runtime.evaluator import Evaluator, Task, ask
from diceql.runtime.machine import Result, Steps, Work
from diceql.runtime.pooling import operations
from diceql.runtime.rules.declare import Site, builtin
from diceql.runtime.rules.expressions import total_of
from diceql.runtime.spelling import briefly
from diceql.values import lifted
from diceql.values.plain import FALSE, TRUE, Value, bounded, truth

_ASK = "ask for a figure of it, as in P(condition) or mean(roll)"
_MOST_RIVALS = 4


def _only(result: Result, evaluator: Evaluator, refusal: EvaluationError) -> object:
    result = lifted.forced(result, evaluator.budget)
    if type(result) is Weights and (len(result.table) != 1 or result.gaps):
        raise refusal
    return next(iter(result.table)) if type(result) is Weights else result


def gone_over(evaluator: Evaluator, node: Node, env: Env, user: str, hints: tuple[str, str]) -> Steps[Sequence[Value]]:
    """A tuple's places, or a pool's members from the lowest. The hints are for a roll and for a single value."""
    text = brief(node.span.text)
    refusal = EvaluationError(f"{user} can't go over {text}, which has chance in it", node.span, hints[0])
    whole = unstowed(_only((yield node, env), evaluator, refusal))
    if type(whole) is Pool:
        try:
            whole = _only(operations.listing(evaluator, whole), evaluator, refusal)
        except LimitError as error:
            raise error if error.out_of_time else refusal from None  # too many ways to lie, so more than one
    if not isinstance(whole, Pool | tuple):
        message = f"{user} goes over a range, a tuple or a pool, and {text} is a single value"
        raise EvaluationError(message, node.span, hints[1])
    return whole.values[::-1] if isinstance(whole, Pool) else cast("tuple[Value, ...]", whole)


def gives_chance(node: Node) -> bool:
    """Whether it is a figure that reads best as a percentage."""
    pending, seen, found = [node], {node}, False
    for each in pending:  # which grows
        name = each.signature.name if type(each) is nodes.BuiltinCall else ""
        if name in ("P", "reach"):
            found, parts = True, []
        elif name == "mean" or isinstance(each, nodes.Wrapper | nodes.Named):
            parts = [*nodes.reached_from(each)][:1]
        elif type(each) is nodes.Let:
            parts = [each.body]
        elif type(each) is nodes.Invoke:
            parts = [each.routine.body]
        elif type(each) is nodes.Sum and tuple(each.symbols) == ("+", "-") and each.parts[0].literal == 1:
            parts = [each.parts[1]]
        else:
            return False
        pending += set(parts) - seen
        seen.update(parts)
    return found


def _figure(evaluator: Evaluator, node: Node, env: Env, user: str) -> Steps[Value]:
    refusal = EvaluationError(f"{user} takes no chance, and {brief(node.span.text)} is a roll", node.span, _ASK)
    return cast("Value", _only((yield from total_of(evaluator, node, env)), evaluator, refusal))


def _figures(evaluator: Evaluator, figure: Closure, members: Sequence[Value]) -> Steps[list[Bounded]]:
    figures = []
    for member in members:
        found = yield from _figure(evaluator, *figure.request(member, False), "seek")
        figures.append(bounded(found, "compared with a target"))
    return figures


def _elsewhere(evaluator: Evaluator, figure: Closure, members: Sequence[Value], seconds_each: float) -> list[Bounded]:
    """From other processes, or none where that doesn't pay. A simulation spreads its own trials."""
    budget = evaluator.budget
    if not budget.effort.executor or evaluator.simulated or budget.explanation or evaluator.is_cutting():
        return []
    import pickle

    from diceql.workers import crew

    if len(members) < 2 or not crew.pays(budget, seconds_each * len(members)):
        return []
    try:
        bundle = pickle.dumps((evaluator.facts, figure, members))
    except RecursionError:
        return []
    size, work = -(-len(members) // (2 * crew.width(budget))), partial(_share, bundle, evaluator.precision)
    figures = []
    for found, notes in crew.spread(
        (partial(work, slice(at, at + size)) for at in range(0, len(members), size)), budget
    ):
        figures += found
        evaluator.notes.update(notes)
    return figures


def _share(bundle: bytes, precision: Precision, part: slice, budget: Budget) -> tuple[list[Bounded], dict[str, None]]:
    import pickle

    facts, figure, members = pickle.loads(bundle)
    return Task(facts, precision).attempted(
        budget, lambda machine: (machine.run(_figures(machine, figure, members[part]), figure.body), machine.notes)
    )


def _told(value: Value, node: Node) -> str:
    if not isinstance(value, int | Fraction | Estimate):
        return briefly(value)
    scale, sign = (100, "%") if gives_chance(node) else (1, "")
    if isinstance(value, Estimate) and value.digits < 6:
        return f"{Estimate(value.low * scale, value.high * scale).describe()}{sign}"
    return f"{decimal(_middle(value) * scale)}{sign}"


def _middle(figure: Bounded) -> Fraction:
    return Fraction(sum(bounds(figure)), 2)


@builtin(
    "seek",
    "ask",
    [
        Parameter("among", Kind.DECK),
        Parameter("figure", Kind.ARROW, shown="n -> figure"),
        Parameter("target", Kind.FIXED),
    ],
    "The member of a range, pool or tuple whose figure is nearest to the target; the first on a tie.",
    "seek(5..25, dc -> P(d20 + 5 >= dc), 0.65)",
)
def _seek(site: Site, among: Thunk, figure: Closure, target: Value) -> Work:
    goal, hint = bounded(target, "a target"), "as in seek(1..20, n -> P(d20 >= n), 0.75)"

    def question(evaluator: Evaluator) -> Steps[Value]:
        members = yield from gone_over(evaluator, among.node, among.env, "seek", (hint, hint))
        if not members:
            raise EvaluationError("there is nothing to seek among", among.node.span, hint)
        figures = yield from _figures(evaluator, figure, members[:1])
        start = monotonic()  # the first has paid for what they all share
        figures += yield from _figures(evaluator, figure, members[1:2])
        figures += _elsewhere(evaluator, figure, members[2:], monotonic() - start)
        figures += yield from _figures(evaluator, figure, members[len(figures) :])
        offsets = [each - goal for each in figures]
        gaps = [bounds(abs(each) if isinstance(each, Estimate) else max(each, -each)) for each in offsets]
        reach = min(high for _, high in gaps)
        close = [place for place, (low, _) in enumerate(gaps) if low <= reach]
        # Bounds that hold for certain overlap only at a near tie. A simulation's middles are its best guess.
        misses = {place: abs(_middle(figures[place]) - _middle(goal)) for place in close}
        best = min(close, key=misses.__getitem__) if evaluator.simulated else close[0]
        chosen, rivals = briefly(members[best]), [briefly(members[place]) for place in close if place != best]
        if rivals and any(gaps[place][0] != gaps[place][1] for place in close):
            others = ", ".join(rivals[:_MOST_RIVALS]) + ", ..." * (len(rivals) > _MOST_RIVALS)
            remedy = "; more trials may settle it" * bool(evaluator.simulated)
            evaluator.note(f"seek took {chosen}, but the figures are too rough to rule out {others}{remedy}")
        ends = list(map(bounds, offsets))
        if all(low > 0 for low, _ in ends) or all(high < 0 for _, high in ends):
            evaluator.note(
                f"every figure of seek is {'above' if ends[0][0] > 0 else 'below'} the target; "
                f"the nearest is {_told(figures[best], figure.body)}, at {chosen}"
            )
        return members[best]

    return ask(site.machine, figure.body, question)


@builtin(
    "expect",
    "ask",
    [Parameter("condition", Kind.ROLL)],
    "A truth about figures. Where it is false, a note shows them and the check fails.",
    "expect(0.5 <= P(d20 + 5 >= 15) <= 0.6)",
)
def _expect(site: Site, condition: Thunk) -> Work:
    def question(evaluator: Evaluator) -> Steps[Value]:
        is_open, told, factors = False, dict[str, None](), list[Fraction]()
        try:
            if truth((yield from _figure(evaluator, condition.node, condition.env, "expect")), "expect"):
                return TRUE
        except Undecided:
            if not evaluator.simulated:
                raise
            is_open = True
        for comparison, env in _comparisons(condition.node, condition.env):
            sides = []
            with suppress(EvaluationError):  # a part that the condition never came to may have no value
                for part in comparison.parts:
                    sides.append(side := (yield from _figure(evaluator, part, env, "expect")))
                    if type(part) is not nodes.Constant:
                        told[f"{brief(part.span.text)} is {_told(side, part)}"] = None
            factors += _shortfalls(sides)
        figures = f": {', '.join(told)}" if told else ""
        verdict = f"is left open by the simulation{figures}; {_remedy(factors, evaluator)}" if is_open else ""
        evaluator.note(f"{UNMET}{brief(condition.node.span.text, 70)} {verdict or f'is false{figures}'}")
        return FALSE

    return ask(site.machine, condition.node, question)


def _comparisons(node: Node, env: Env) -> Iterator[tuple[Node, Env]]:
    pending, seen = [(node, env)], {node}
    while pending:
        each, env = pending.pop()
        if type(each) is nodes.Compare:
            yield each, env
        elif isinstance(each, nodes.Logic | nodes.Not | nodes.Wrapper | nodes.Named):
            inner = EMPTY if type(each) is nodes.Named else env
            pending += [(part, inner) for part in reversed(nodes.reached_from(each)) if part not in seen]
            seen.update(nodes.reached_from(each))


def _shortfalls(sides: Sequence[Value]) -> Iterator[Fraction]:
    """For each two neighbours whose intervals overlap: how far apart their middles are, in parts of their errors."""
    for a, b in pairwise(sides):
        if isinstance(a, int | Fraction | Estimate) and isinstance(b, int | Fraction | Estimate):
            gap = a - b
            if isinstance(gap, Estimate) and gap.low <= 0 <= gap.high:
                yield abs(gap.number) / gap.error


def _remedy(shortfalls: Sequence[Fraction], evaluator: Evaluator) -> str:
    if not (least := min(shortfalls, default=0)):
        return "use more trials, or leave the figure more room"
    trials = int(2 * evaluator.budget.effort.trials / least**2)  # just enough would settle it for only half of seeds
    return f"about {round(trials, 2 - len(str(trials))):,} trials might settle it"
