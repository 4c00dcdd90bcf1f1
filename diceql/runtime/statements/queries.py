"""A statement with results, laid out as one item for each candidate of its `vs` and each turn of its `for`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, cast

from diceql.base.estimate import Estimate
from diceql.base.precision import Precision
from diceql.core.facts import Facts, analyse
from diceql.core.lowering import Local, Lowering, with_name
from diceql.core.meanings import Meaning
from diceql.core.nodes import Constant, Interval, Invoke, Named, Node, Noted, newly_reached
from diceql.core.passes.recursion import Group
from diceql.errors import Span
from diceql.limits import Budget, magnitude
from diceql.output.spelling import Rounded
from diceql.runtime.builtins import SIGNATURES
from diceql.runtime.builtins.balancing import gone_over
from diceql.runtime.environment import EMPTY, Env
from diceql.runtime.evaluator import Evaluator, Task
from diceql.runtime.machine import Steps
from diceql.runtime.rules.dice import whole_range
from diceql.runtime.rules.expressions import fixed
from diceql.runtime.spelling import briefly, spelled
from diceql.runtime.statements.labels import Labels
from diceql.syntax import tree
from diceql.syntax.parser import comment_after, source_line
from diceql.values.outcomes import Outcome
from diceql.values.plain import Value, to_python
from diceql.values.record import like

RESULT_BYTES = 1500
_RESULT_SECONDS = 2e-5
_COMPARE = "to compare dice write d6 vs d8, or loop over sizes, as in for s in {6, 8}: d(s)"


class Item(NamedTuple):
    """One result to be worked out."""

    node: Node
    env: Env
    facts: Facts
    written: Span
    label: str
    named: bool
    place: int
    bindings: tuple[tuple[str, Outcome], ...]
    unshown: tuple[str, ...]  # the names of the `for` that the label doesn't mention
    comment: str
    spent: Sequence[Group]  # the games that no later item plays

    def heading(self) -> str:
        """What tells this item's trace from the others."""
        values = zip(self.bindings, cast("Sequence[Value]", self.env.values), strict=True)
        held = ", ".join(f"{name}={briefly(value)}" for (name, _), value in values if name in self.unshown)
        return f"{self.label} ({held})" if self.named and held else self.label if self.named else held


class Resolved(NamedTuple):
    """The candidates of a statement without a `for`, with facts that cover them."""

    nodes: list[Node]
    facts: Facts


def together(candidates: Mapping[int, list[Node]], budget: Budget) -> dict[int, Resolved]:
    """One analysis for those statements whose facts don't change how the others are worked out.

    That leaves out any that plays a game, or looks at the dice of a name or a call, which others may only add up.
    """
    facts = analyse([node for roots in candidates.values() for node in roots], budget)
    looking = facts.reading.leading_to(each for each in facts.pooled if isinstance(each, Named | Invoke))
    apart = facts.reading.recursive | facts.deciding | looking
    rest = {number: roots for number, roots in candidates.items() if apart.isdisjoint(roots)}
    if len(rest) < len(candidates):
        return together(rest, budget)
    return {number: Resolved(roots, facts) for number, roots in rest.items()}


def items(
    query: tree.Query,
    meanings: Mapping[str, Meaning],
    functions: Mapping[str, tree.Function],
    notes: Mapping[str, str],
    precision: Precision,
    budget: Budget,
    ahead: Resolved | None,
) -> Iterator[Item]:
    """`notes` are for the results that read those names."""
    lowering, names = Lowering(meanings, functions, SIGNATURES, budget), [loop.name.name for loop in query.loops]

    def scope(depth: int, known: Mapping[int, Node]) -> Local | None:
        local = None
        for slot, name in enumerate(names[:depth]):
            local = with_name(local, name, sets=name if name in meanings else None, known=known.get(slot))
        return local

    def lowered(known: Mapping[int, Node]) -> list[Node]:
        local, roots = scope(len(names), known), []
        for candidate in query.candidates:
            node = lowering.resolve(candidate.expression, local, owner := Meaning())
            for name, note in notes.items():
                if name not in names and lowering.readers.reads(owner, name):
                    node = Noted(node.span, node, note)
            roots.append(node)
        return roots

    loops = [_Loop.of(loop, lowering, scope(depth, {})) for depth, loop in enumerate(query.loops)]
    nodes = ahead.nodes if ahead else lowered({})
    if loops and lowering.stows:  # only now is it known which of their pools are looked into
        loops = [_Loop.of(loop, lowering, scope(depth, {})) for depth, loop in enumerate(query.loops)]
    listed = [loop.items[0] for loop in loops if loop.spread]
    roots = [*nodes, *(item for loop in loops for item in loop.items)] if loops else nodes
    facts = ahead.facts if ahead else analyse(roots, budget, listed)
    envs = _turns(loops, facts, len(nodes), budget) if loops else [EMPTY]
    turns, spent = [nodes] * len(envs), dict[int, list[Group]]()
    if in_games := [slot for slot, name in enumerate(names) if any(name in each.hidden for each in facts.groups)]:
        # Written in, a number costs a game no place in its states, and each game can go once it has been played.
        turns = _written_in({slot: query.loops[slot].name.span for slot in in_games}, envs, lowered)
        facts = analyse(list({node: None for roots in turns for node in roots}), budget)
        spent = _last_played(turns, facts, budget)
    labels = Labels(lowering, scope(len(names), {}), meanings, functions, precision, budget)
    comment = comment_after(query.span)
    for turn, env in enumerate(envs):
        bindings = tuple(zip(names, map(_heading, cast("Sequence[Value]", env.values)), strict=True)) if loops else ()
        for place, (expression, label) in enumerate(query.candidates):
            written, node = str(label.value) if label else "", turns[turn][place]
            text = labels.filled(label, names, env) if label else source_line(expression.span, budget)
            budget.keep("this many results", 2 * len(text))
            unshown = tuple(name for name in names if not re.search(rf"\{{{name}(\}}|:|\.name\}})", written))
            over = spent.get(turn, ()) if place == len(nodes) - 1 else ()
            yield Item(node, env, facts, expression.span, text, bool(label), place, bindings, unshown, comment, over)


def _heading(value: Value) -> Outcome:
    if isinstance(value, tuple):
        return like(value, map(_heading, value))
    outcome = to_python(value)
    return Rounded(outcome) if type(value) is Estimate and isinstance(outcome, Fraction) else outcome


def _written_in(
    slots: Mapping[int, Span], envs: Sequence[Env], lowered: Callable[[Mapping[int, Node]], list[Node]]
) -> list[list[Node]]:
    """Each turn's candidates, with the values in these slots as constants. Turns that agree on them share nodes."""
    constants: dict[tuple[int, Value, str], Node] = {}
    versions: dict[tuple[Node, ...], list[Node]] = {}
    turns = []
    for env in envs:
        known = {}
        for slot, span in slots.items():
            value = cast("Value", env.values[slot])
            known[slot] = constants.setdefault((slot, value, spelled(value)), Constant(span, value))
        if (key := tuple(known.values())) not in versions:
            versions[key] = lowered(known)
        turns.append(versions[key])
    return turns


def _last_played(turns: Sequence[Sequence[Node]], facts: Facts, budget: Budget) -> dict[int, list[Group]]:
    """The games, by the last turn that reaches each."""
    seen: set[Node] = set()
    last: dict[Group, int] = {}
    for turn in reversed(range(len(turns))):
        budget.tick()
        for node in newly_reached(turns[turn], seen):
            if type(node) is Invoke and node.routine in facts.groups:
                last.setdefault(facts.groups[node.routine], turn)
    spent: dict[int, list[Group]] = {}
    for group, turn in last.items():
        spent.setdefault(turn, []).append(group)
    return spent


class _Loop(NamedTuple):
    items: list[Node]
    spread: bool

    @staticmethod
    def of(loop: tree.Loop, lowering: Lowering, local: Local | None) -> _Loop:
        values = map(tree.unbracketed, loop.values) if loop.spread else loop.values
        return _Loop([_loop_item(lowering, item, local) for item in values], loop.spread)


def _loop_item(lowering: Lowering, item: tree.Node, local: Local | None) -> Node:
    if isinstance(item, tree.Range):
        return Interval(item.span, *(end and lowering.resolve(end, local, Meaning()) for end in (item.low, item.high)))
    return lowering.resolve(item, local, Meaning())


def _turns(loops: list[_Loop], facts: Facts, results_each: int, budget: Budget) -> list[Env]:
    """The values of a `for`, in the written order. A later loop sees the earlier names."""

    def turns(evaluator: Evaluator) -> Steps[list[Env]]:
        envs = [EMPTY]
        for items, spread in loops:
            following: list[Env] = []
            for env in envs:
                for item in items:
                    values = yield from _loop_values(evaluator, item, spread, env)
                    count = values.stop - values.start if isinstance(values, range) else len(values)
                    results = (len(following) + magnitude(max(0, count))) * results_each
                    budget.require(
                        f"{results:,.0f} or more results" if results < 1e15 else "this many results",
                        seconds=results * _RESULT_SECONDS,
                        memory=results * RESULT_BYTES,
                        hint="use shorter ranges",
                    )
                    following += [env.holding(value, False) for value in values]
            envs = following
        return envs

    return Task(facts).deep_enough(budget, lambda evaluator: evaluator.run(turns(evaluator), loops[0].items[0]))


def _loop_values(evaluator: Evaluator, item: Node, spread: bool, env: Env) -> Steps[Sequence[Value]]:
    if isinstance(item, Interval):
        low, high = yield from whole_range(evaluator, item, env, may_be_empty=True)
        return range(low, high + 1)
    if not spread:
        return [(yield from fixed(evaluator, item, env, 'a value of "for"', _COMPARE))]
    hints = _COMPARE, "values go in braces, as in for n in 1..6, dc in {10, 15}: ..."
    return (yield from gone_over(evaluator, item, env, '"for"', hints))
