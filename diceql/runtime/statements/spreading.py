"""The results of one statement, worked out in other processes where they have no game in common."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from time import monotonic

from diceql.base.precision import Precision
from diceql.core.nodes import Invoke, Node, newly_reached
from diceql.core.passes.recursion import Group
from diceql.distribution import Distribution
from diceql.errors import DiceError
from diceql.limits import Budget
from diceql.runtime.evaluator import Evaluator, Task
from diceql.runtime.statements import export
from diceql.runtime.statements.queries import Item
from diceql.runtime.statements.simulating import Posed, solved_or_simulated
from diceql.workers import crew


def spread(items: Sequence[Item], precision: Precision, budget: Budget) -> Iterator[Distribution | None]:
    """For each item its result, or None for one that is to be worked out here before the next is asked for."""
    first, *others = _apart(items)
    start = monotonic()
    yield from [None] * len(first)
    if len(others) > 1 and crew.pays(budget, (monotonic() - start) * len(others)):
        size = -(-len(others) // (4 * crew.width(budget)))
        try:
            bundles = [pickle.dumps([*chain(*others[at : at + size])]) for at in range(0, len(others), size)]
        except RecursionError:
            bundles = []
        yield from chain.from_iterable(crew.spread((partial(_answers, each, precision) for each in bundles), budget))
        others = [] if bundles else others
    yield from [None] * sum(map(len, others))


def _apart(items: Sequence[Item]) -> list[Sequence[Item]]:
    """In runs that share no game."""
    played: dict[Node, set[Group]] = {}
    for node, groups in ((item.node, item.facts.groups) for item in items if item.node not in played):
        reached = newly_reached([node], set()) if groups else ()
        played[node] = {groups[each.routine] for each in reached if type(each) is Invoke and each.routine in groups}
    last = {group: index for index, item in enumerate(items) for group in played[item.node]}
    runs, first, reach = list[Sequence[Item]](), 0, 0
    for index, item in enumerate(items):
        reach = max([reach, *map(last.__getitem__, played[item.node])])
        if reach <= index:
            runs.append(items[first : index + 1])
            first = index + 1
    return runs


def _answers(bundle: bytes, precision: Precision, budget: Budget) -> list[Distribution]:
    items: list[Item] = pickle.loads(bundle)
    task, found = Task(items[0].facts, "auto" if precision == "sample" else precision), []
    for item in items:
        attempt: Callable[[Evaluator], Distribution] = partial(
            export.to_distribution, node=item.node, env=item.env, floats=precision == "approx"
        )
        posed = Posed(item.node, item.env, item.facts)
        try:
            found.append(solved_or_simulated(posed, precision, budget, partial(task.attempted, budget, attempt)))
        except DiceError as error:
            raise error.at(item.written) from None
        task.forget(item.spent)
    return found
