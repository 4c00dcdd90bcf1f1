"""A process with many states, found on tables. Importing this loads numpy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from diceql.core import nodes
from diceql.core.nodes import Routine
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.weights import CUT, Weights
from diceql.runtime.engine.explored import Explored, censuses
from diceql.runtime.engine.exploring import Exploration, TooMany
from diceql.runtime.engine.questions import explored
from diceql.runtime.engine.states import LOST
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.program import Program, Unsuited
from diceql.runtime.flat.writing import Lessons
from diceql.runtime.forms import DECISION, Call
from diceql.runtime.options import Place, number_at
from diceql.runtime.outgrown import put_down_to_states
from diceql.runtime.processes.exploring import Endless, Explorer
from diceql.runtime.processes.graphs import LOST_OUTCOME, Expectations, Solution, as_weights, lost_payoff
from diceql.runtime.processes.numbered import Numbered
from diceql.runtime.processes.traits import Traits
from diceql.solve import faults
from diceql.solve.floats.arrays import ArrayGraph
from diceql.solve.graph import ROUNDING, Kind
from diceql.solve.solving import solver_for
from diceql.values.plain import Truth, Value

_COUNTED_STATES = 120_000  # up to here, a table whose rolls can be counted is built call by call, which counts them

_MOST_SHORTENED = {"exact": math.inf, "auto": 6000, "approx": 0}  # states that roll


def explore(explorer: Explorer, calls: Sequence[Call]) -> Model | None:
    """All that these calls lead to, or None if they have no graph."""
    machine, lessons, functions = explorer.machine, Lessons(), Functions(lambda: explorer.machine)

    program: Program | None

    def goes_on(routine: Routine | None, values: Sequence[Holdable], growing: Sequence[int]) -> bool:
        if routine is None or routine not in explorer.group:
            return False
        return machine.run(explorer.grows_for_ever(Call(routine.body, tuple(values), 0), growing), routine.body)

    def watcher(exploration: Exploration) -> None:
        nonlocal program
        program, explorer.on_tables = exploration.program, partial(censuses, exploration.states)

    roots, starts = list({call.node: None for call in calls}), [(call.node, call.values) for call in calls]
    while True:
        program = None
        try:
            with put_down_to_states(explorer.census, solving=True):
                found = explored(
                    functions, lessons, lambda each: each.game(explorer.group, roots), starts, goes_on, watcher
                )
                return Model(explorer, calls, found)
        except Unsuited:
            explorer.on_tables = list
            if explorer.growing:
                raise Endless(explorer) from None
            if not lessons.borrows or (program and not program.borrows):
                return None
            lessons.borrows = False
        except TooMany:
            if program and (program.decides or program.borrows):
                raise explorer.too_many() from None
            explorer.on_tables = explorer.on_tables().copy  # the figures, without the memory of the states
            raise Endless(explorer) from None


class Model:
    def __init__(self, explorer: Explorer, starts: Sequence[Call], found: Explored) -> None:
        self._explorer, self._starts, self._found, graph = explorer, starts, found, found.graph
        self._states: dict[Call, int | None] = dict(zip(starts, found.starts, strict=True))
        traits, precision, rewards = explorer.traits, explorer.machine.precision, found.rewards
        rolling = int(((graph.kinds == Kind.CHANCE) & (np.diff(graph.starts) > 1)).sum())
        if found.is_cut and (found.program.borrows or (not traits.cut and rolling <= _MOST_SHORTENED[precision])):
            raise Unsuited  # call by call, the endless rolls have been made finite
        self._numbered = Numbered(found, starts[0].node.span)
        own = Traits()
        for outcome in found.outcomes.values():
            own.end_in(outcome)
        truths = own.endings == {Truth} and not rewards.arithmetic
        decides, judged = bool((graph.kinds >= Kind.MAX).any()), self._with_payoffs(())
        adds_tuples = rewards.arithmetic and tuple in own.endings
        if (rewards.logical and not truths) or ((rewards.arithmetic or decides) and not judged):
            raise Unsuited
        if adds_tuples and (own.model is None or graph.shifts is not None or graph.scales is not None):
            raise Unsuited
        if self._too_rough(judged or graph):
            raise Unsuited
        added: list[Value] = [0] * (rewards.arithmetic and not adds_tuples) + [Fraction(1, 2)] * rewards.fractions
        for outcome in (*found.outcomes.values(), *added):
            traits.end_in(outcome)
        traits.arithmetic |= rewards.arithmetic
        traits.logical |= rewards.logical
        traits.decides |= decides
        traits.random |= found.is_random
        explorer.machine.budget.keep("remembering these states", 40 * len(graph) + found.memory)
        self._solver = solver_for(judged or graph, explorer.machine.budget, explorer.machine.precision)
        self._solution = Solution(self._solver, self.state_of, self._call_at)
        self._has_means, self._decides, self.borrows = judged is not None, decides, found.program.borrows
        # The graph doesn't show where adding 0 has made a truth a number.
        exact = not (rewards.arithmetic and Truth in own.endings) and not rewards.rounded
        exact = exact and not (rewards.logical and graph.scales is not None and not graph.scales.all())
        self.has_steps = exact and (not graph.noise or (graph.noise <= 2 * FLOAT_ROUNDING and precision != "exact"))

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
        payoff = lost_payoff(self._explorer, self._starts, found.rewards.arithmetic, found.farthest)
        if payoff is None:
            raise Unsuited
        figures = np.zeros((4, len(graph)))
        figures[0], figures[:, LOST] = graph.means, np.array(payoff, float)
        return replace(
            graph, means=figures[0], variances=figures[1], mean_errors=figures[2], variance_errors=figures[3]
        )

    def state_of(self, call: Call) -> int | None:
        if call.node is self._numbered:
            return self._numbered.state_of(call)
        if call not in self._states:
            self._states[call] = self._looked_up(*call)
        return self._states[call]

    def _looked_up(self, node: nodes.Node, values: Sequence[Holdable], rolled: int) -> int | None:
        if type(node) is nodes.Choose and rolled == DECISION:
            known = node.over is None or type(node.over) is nodes.RangePool
            return self._found.state_deciding(node, values[:-1]) if known else None
        return self._found.state_of(node, values)

    def as_written(self, call: Call) -> Call:
        return (call.node is self._numbered and self._call_at(self._numbered.state_of(call))) or call

    def steps(self, call: Call, judged: Expectations) -> Weights | None:
        """As `Game.steps` gives them, for a call that is one of the states."""
        state = self.state_of(call)
        assert state is not None
        return self._numbered.steps(state, judged.taken, self._explorer.machine.budget)

    def _call_at(self, state: int) -> Call | None:
        if state in self._found.starts:
            return self._starts[self._found.starts.index(state)]
        (routine, _, decision), slots = self._found.held_at(state)
        if decision:
            return Call(decision, (*slots, 0), DECISION)
        return routine and Call(routine.body, tuple(slots[: len(routine.parameters)]), 0)

    def table(self, call: Call) -> Weights | None:
        """None where it is better built call by call."""
        found, machine, state = self._found, self._explorer.machine, self.state_of(call)
        if state is None or found.rewards.arithmetic or found.rewards.logical:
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
