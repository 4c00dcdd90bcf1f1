"""A process with many states, found on columns. Importing this loads numpy."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import cast

import numpy as np

from diceql.core import nodes
from diceql.core.facts import with_node
from diceql.core.nodes import Node
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.weights import CUT, Weights
from diceql.pools import trees
from diceql.pools.trees import Pool
from diceql.runtime.columns.data.column import Unsuited
from diceql.runtime.columns.data.frames import Name
from diceql.runtime.columns.explored import LOST, Explored
from diceql.runtime.columns.exploring import Exploration, TooMany
from diceql.runtime.columns.expressions.lookups import Scalars
from diceql.runtime.environment import Env
from diceql.runtime.forms import DECISION, Call
from diceql.runtime.machine import Result, request
from diceql.runtime.outgrown import put_down_to_states
from diceql.runtime.processes.exploring import Endless, Explorer
from diceql.runtime.processes.graphs import LOST_OUTCOME, Solution, Worths, as_weights, lost_payoff
from diceql.runtime.processes.numbered import Numbered
from diceql.runtime.processes.options import Place, number_at
from diceql.runtime.processes.traits import Traits
from diceql.solve import faults
from diceql.solve.floats.arrays import ArrayGraph
from diceql.solve.graph import ROUNDING, Kind
from diceql.solve.solving import solver_for
from diceql.values.lifted import Total
from diceql.values.plain import Truth, Value

_MOST_LAYOUTS = 200_000  # of a pool that is listed on columns
_COUNTED_STATES = 120_000  # up to here, a table whose rolls can be counted is built call by call, which counts them

_MOST_SHORTENED = {"exact": math.inf, "auto": 6000, "approx": 0}  # states that roll


def explore(explorer: Explorer, calls: Sequence[Call]) -> Bulk | None:
    """All that these calls of routines lead to, or None if the process doesn't suit columns."""
    machine, known = explorer.machine, set[Node]()

    def result(node: Node, values: tuple[Value, ...]) -> Result:
        if node not in known:
            known.add(node)
            machine.facts = with_node(machine.facts, node)
        return machine.run(request(node, Env(values)), node)

    def listing(pool: Result) -> Result:
        if type(pool) is not Pool or not pool.ints or isinstance(pool.face, tuple):
            raise Unsuited
        if trees.all_layouts([pool]) > _MOST_LAYOUTS:
            raise Unsuited
        return machine.read(pool, "members")

    scalar = Scalars(
        lambda node, values: machine.total(result(node, values)),
        lambda node, values: cast("Total", machine.run(machine.each(result(node, values), listing), node)),
    )

    def goes_on(point: object, held: Mapping[Name, Value], growing: set[Name]) -> bool:
        if not isinstance(point, Node) or point not in explorer.routines:
            return False
        values = tuple(held.get(slot, 0) for slot in range(len(explorer.routines[point].parameters)))
        slots = [slot for slot in growing if isinstance(slot, int)]
        return machine.run(explorer.grows_for_ever(Call(point, values, 0), slots), point)

    exploration = Exploration(explorer.group, machine.facts, scalar, machine.budget)
    explorer.on_columns = partial(exploration.states.census, explorer.routines)
    try:
        with put_down_to_states(explorer.census, solving=True):
            starts = [(call.node, cast("tuple[Value, ...]", call.values)) for call in calls]
            return Bulk(explorer, calls, exploration.follow(starts, goes_on))
    except (Unsuited, RecursionError):
        explorer.on_columns = list
        if explorer.growing:
            raise Endless(explorer) from None
        return None
    except TooMany:
        if explorer.traits.decides:
            raise explorer.too_many() from None
        explorer.on_columns = explorer.on_columns().copy  # the figures, without the memory of the states
        raise Endless(explorer) from None


class Bulk:
    def __init__(self, explorer: Explorer, starts: Sequence[Call], found: Explored) -> None:
        self._explorer, self._starts, self._found, graph = explorer, starts, found, found.graph
        traits, precision = explorer.traits, explorer.machine.precision
        rolling = int(((graph.kinds == Kind.CHANCE) & (np.diff(graph.starts) > 1)).sum())
        if found.is_cut and not traits.cut and rolling <= _MOST_SHORTENED[precision]:
            raise Unsuited  # call by call, the endless rolls have been made finite
        self._numbered = Numbered(found, next(iter(explorer.routines)).span)
        own = Traits()
        for outcome in found.outcomes.values():
            own.end_in(outcome)
        truths = own.endings == {Truth} and not found.arithmetic
        decides, judged = bool((graph.kinds >= Kind.MAX).any()), self._with_payoffs(())
        adds_tuples = found.arithmetic and tuple in own.endings
        if (found.logical and not truths) or ((found.arithmetic or decides) and not judged):
            raise Unsuited
        if adds_tuples and (own.model is None or graph.shifts is not None or graph.scales is not None):
            raise Unsuited
        if self._too_rough(judged or graph):
            raise Unsuited
        for outcome in (*found.outcomes.values(), *([0] if found.arithmetic and not adds_tuples else [])):
            traits.end_in(outcome)
        traits.arithmetic |= found.arithmetic
        traits.logical |= found.logical
        traits.decides |= decides
        traits.random |= rolling > 0
        explorer.machine.budget.keep("remembering these states", 40 * len(graph) + 20 * graph.edge_count)
        self._solver = solver_for(judged or graph, explorer.machine.budget, explorer.machine.precision)
        self._solution = Solution(self._solver, self.state_of, self._call_at)
        self._has_means, self._decides = judged is not None, decides
        # The graph doesn't show where adding 0 has made a truth a number.
        self.has_steps = not (found.arithmetic and Truth in own.endings) and (
            not graph.noise or (graph.noise <= FLOAT_ROUNDING and explorer.machine.precision != "exact")
        )

    def solutions(self, place: Place) -> list[Solution]:
        """One for this place of the results, if it always has a number."""
        if not place:
            return [self._solution] * self._has_means
        machine, graph = self._explorer.machine, self._with_payoffs(place)
        if graph is None or self._too_rough(graph):
            return []
        solver = solver_for(graph, machine.budget, machine.precision, self._solver if self._decides else None)
        return [self._solution._replace(solver=solver)]

    def _too_rough(self, graph: ArrayGraph) -> bool:
        """Whether its rounding would be all that keeps the answer from being exact, where that is insisted on."""
        return bool(graph.noise) and not self._found.is_cut and self._explorer.machine.precision == "exact"

    def _with_payoffs(self, place: Place) -> ArrayGraph | None:
        found, graph = self._found, self._found.graph
        worths = [number_at(outcome, place) for outcome in found.outcomes.values()]
        rounded = [
            float(worth)
            for worth in worths
            if isinstance(worth, int | Fraction) and (not worth or 1e-200 < worth * worth < 1e200)
        ]
        if len(rounded) < len(worths):
            return None
        graph = replace(graph, means=np.zeros(len(graph)), noise=graph.noise + ROUNDING * (rounded != worths))
        graph.means[list(found.outcomes)] = rounded
        if not found.is_cut:
            return graph
        payoff = lost_payoff(self._explorer, self._starts, found.arithmetic, found.farthest)
        if payoff is None:
            raise Unsuited
        figures = np.zeros((4, len(graph)))
        figures[0], figures[:, LOST] = graph.means, np.array(payoff, float)
        return replace(
            graph, means=figures[0], variances=figures[1], mean_errors=figures[2], variance_errors=figures[3]
        )

    def state_of(self, call: Call) -> int | None:
        node, values = call.node, cast("tuple[Value, ...]", call.values)
        if node is self._numbered:
            return self._numbered.state_of(call)
        if type(node) is nodes.Choose and call.rolled == DECISION:
            known = node.over is None or type(node.over) is nodes.RangePool
            return self._found.state_deciding(node, values) if known else None
        starts = node in self._explorer.routines or node in self._explorer.machine.facts.entries
        return self._found.state_of(node, values) if starts else None

    def as_written(self, call: Call) -> Call:
        return (call.node is self._numbered and self._call_at(self._numbered.state_of(call))) or call

    def steps(self, call: Call, judged: Worths) -> Weights | None:
        """As `Game.steps` gives them, for a call that is one of the states."""
        state = self.state_of(call)
        assert state is not None
        return self._numbered.steps(state, judged.taken, self._explorer.machine.budget)

    def _call_at(self, state: int) -> Call | None:
        point, held = self._found.held_at(state)
        if not isinstance(point, Node):
            return None
        routine = self._explorer.routines.get(point)
        values = tuple(
            held.get(slot, 0) for slot in range(len(routine.parameters) if routine else max(held, default=0) + 1)
        )
        return Call(point, values, 0)

    def table(self, call: Call) -> Weights | None:
        """None where it is better built call by call."""
        found, machine, state = self._found, self._explorer.machine, self.state_of(call)
        if state is None or found.arithmetic or found.logical:
            return None
        counted = machine.precision != "approx" and len(found.graph) <= _COUNTED_STATES and not found.is_cut
        counted = counted and not self._explorer.traits.decides and found.rolls_alike(state)
        if counted and machine.precision == "exact":
            return None
        try:
            chances = self._solver.endings(state)
        except (faults.Unsettled, faults.NeverEnds, faults.NoMean):
            return None
        except faults.Trapped as trap:
            raise self._explorer.trapped(self._call_at(trap.state) or call) from None
        if counted and not chances.errors:
            return None
        return as_weights(chances, lambda end: found.outcomes.get(end, LOST_OUTCOME), CUT if found.is_cut else 0)
