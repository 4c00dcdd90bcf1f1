"""Runs the passes over one statement and everything that it reaches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from diceql.core import nodes
from diceql.core.nodes import Name, Node, Routine
from diceql.core.passes import clocks, first_decision, liveness, places, pooling, recursion, sharing, symmetry, totals
from diceql.core.passes.clocks import Clock
from diceql.core.passes.liveness import Stage
from diceql.core.passes.recursion import Group
from diceql.core.passes.totals import Slope, Spot
from diceql.core.reading import Reading
from diceql.kernels.sums import Uniform
from diceql.limits import Budget


class Facts(NamedTuple):
    pooled: Set[Node | Name] = frozenset()  # their dice are looked at one by one
    plain: Set[Node] = frozenset()  # they roll nothing and ask nothing, but may end in a tail call
    shared: Set[Node] = frozenset()  # worth remembering by the values of the slots that they use
    shortcuts: Set[Node] = frozenset()  # the plain and the shared ones, but for single values
    stages: Mapping[nodes.Let, Sequence[Stage]] = {}
    groups: Mapping[Routine, Group] = {}  # of the recursive routines
    linear: Set[Node] = frozenset()  # their results may stand for calls within a group, not yet followed
    tails: Set[Node] = frozenset()  # the linear calls whose result is their caller's
    entries: Mapping[Node, Group] = {}  # the calls from outside a group whose arguments are rolled
    reads: Mapping[Node, places.Reads] = {}  # of the bindings that may hold a process's tuple
    unrolled: Set[Node] = frozenset()  # the mentions of such a tuple, or of its places, that may find a roll there
    renamable: Mapping[Node, Uniform] = {}
    totals: Mapping[Routine, Mapping[Spot, Slope]] = {}  # the parameters that only add to the result
    counters: Mapping[Routine, Set[int]] = {}  # the others that have no say in which calls are made
    clocks: Mapping[Node, Clock] = {}  # by the bodies of the routines that have one
    deciding: Set[Node] = frozenset()  # a decision may be made in them
    choices: Mapping[nodes.Choice, Node] = {}  # what runs in place of each
    owners: Mapping[Node, Group] = {}  # of the linear decisions
    texts: Mapping[nodes.Table, Mapping[str, None]] = {}  # that each table's rows give, in the written order
    asks: bool = False  # it has a function such as P or mean
    stores: bool = False  # a tuple may hold a pool
    largest_number: int = 0  # that is written
    reading: Reading = Reading()

    def is_recursive(self, node: Node) -> bool:
        """Whether the node calls a recursive routine directly."""
        return bool(node.calls) and not self.groups.keys().isdisjoint(node.calls)

    def takes_a_pool(self, routine: Routine) -> bool:
        return not self.pooled.isdisjoint(routine.parameters)


_NO_FACTS = Facts()
# A program of these alone has no names to follow and no pools to look into.
_SIMPLE = {nodes.Constant, nodes.Dice, nodes.NumberedDie, nodes.Sum, nodes.Product, nodes.Compare, nodes.Tagged}


def _parts_first(roots: Iterable[Node], budget: Budget) -> list[Node]:
    """Every node that the roots reach, each after those that it reaches itself, but for circles of calls."""
    order: list[Node] = []
    entered: set[Node] = set()
    path: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while path:
        for part in path[-1][1]:
            if part not in entered:
                entered.add(part)
                path.append((part, iter(nodes.reached_from(part))))
                break
        else:
            if node := path.pop()[0]:
                order.append(node)
            if not len(order) & 1023:
                budget.tick()
    return order


def _texts(table: nodes.Table, known: Mapping[nodes.Table, Mapping[str, None]]) -> Iterator[str]:
    pending = list(nodes.results_of(table)[::-1])
    while pending:
        node = pending.pop()
        while type(node) is nodes.Named:
            node = node.inner
        if type(node) is nodes.Constant and type(node.value) is str:
            yield node.value
        elif type(node) is nodes.Table:
            yield from known.get(node, ())
        elif node.span.source is table.span.source and table.span.start <= node.span.start:  # not a name's whole tree
            pending += nodes.results_of(node)[::-1]


def with_node(facts: Facts, made: Node) -> Facts:
    """The facts, with what the rules need to run a node that was made later from parts of the same program."""
    if type(made) is nodes.Let and made not in facts.stages:
        return facts._replace(stages={**facts.stages, made: liveness.stages(made, facts.plain)})
    if type(made) is nodes.Table and made not in facts.texts:
        return facts._replace(texts={**facts.texts, made: {}})
    return facts


def analyse(roots: Sequence[Node], budget: Budget, listed: Sequence[Node] = ()) -> Facts:
    """The members of the `listed` roots are wanted, and not only their sums."""
    if not listed and _SIMPLE.issuperset(map(type, nodes.within(roots))):
        return _NO_FACTS
    program = _parts_first(roots, budget)
    deciding = first_decision.deciding(program) if nodes.Choose in set(map(type, program)) else set()
    choices = {
        node: first_decision.FirstDecision(deciding, node.span).of(node.inner)
        for node in program
        if type(node) is nodes.Choice
    }
    if choices:
        program = _parts_first([*roots, *choices.values()], budget)

    routines = list({node.routine: None for node in program if type(node) is nodes.Invoke})
    groups = recursion.groups(routines) if routines else {}
    linear: set[Node] = set()
    tails: set[Node] = set()
    owners: dict[Node, Group] = {}
    for routine, group in groups.items():
        own, own_tails = recursion.linear_calls(routine, group, budget)
        linear |= own
        tails |= own_tails
        owners.update({node: group for node in own if type(node) is nodes.Choose})

    pooled = pooling.pooled(program, listed)
    reads, unrolled = places.of_calls(program, pooled) if groups else ({}, set())
    plain = sharing.plain(program, groups, tails, unrolled)
    entries = recursion.entries(program, groups, plain) if groups else {}
    linear.update(let.body for let in entries)
    renamable = {
        node: faces for group in set(groups.values()) for node, faces in symmetry.renamable(group, pooled).items()
    }
    scopes = [node for node in program if type(node) in (nodes.Let, nodes.Arrow)]
    repeated = {*scopes, *(routine.body for routine in routines)}
    pending = list(repeated)
    while pending:
        new = [part for part in pending.pop().parts if part not in repeated]
        repeated.update(new)
        pending += new
    named = {node.inner for node in program if type(node) is nodes.Named and type(node.inner) is not nodes.Constant}
    texts: dict[nodes.Table, Mapping[str, None]] = {}
    for table in program:
        if type(table) is nodes.Table:
            texts[table] = dict.fromkeys(_texts(table, texts))
    shared = (
        sharing.shared(list(repeated), plain) | named | {node for node in renamable if type(node) is not nodes.Choose}
    )
    slopes = totals.slopes(routines, program, budget) if groups else {}
    counters = {
        routine: recursion.counters(routine, budget).difference(
            spot.slot for spot in slopes.get(routine, ()) if not spot.size
        )
        for routine, group in groups.items()
        if len(group) == 1
    }
    sides = [node.faces.sides for node in program if type(node) is nodes.NumberedDie]
    return Facts(
        pooled=pooled,
        plain=plain,
        shared=shared,
        shortcuts=shared | {node for node in plain & repeated if node.parts},
        stages={let: found for let in scopes if type(let) is nodes.Let and (found := liveness.stages(let, plain))},
        groups=groups,
        linear=linear,
        tails=tails,
        entries=dict(entries.items()),
        reads=reads,
        unrolled=unrolled,
        renamable=renamable,
        counters=counters,
        clocks={
            routine.body: clock
            for routine in counters
            if routine.body not in deciding and (clock := clocks.clock(routine, tails))
        },
        totals=slopes,
        deciding=deciding,
        choices=choices,
        owners=owners,
        texts=texts,
        asks=any(type(node) is nodes.BuiltinCall and node.signature.asks for node in program),
        stores=any(map(nodes.stows, program)),
        largest_number=max(0, *sides, *(abs(node.literal or 0) for node in program)),
        reading=Reading(program, groups),
    )
