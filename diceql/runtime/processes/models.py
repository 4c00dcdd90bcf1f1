"""A process with many states, found on tables. Importing this loads numpy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from diceql.base.estimate import simplest
from diceql.core import nodes
from diceql.core.nodes import Routine
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.weights import CUT, Weights
from diceql.runtime.engine.cutting import follow_likely
from diceql.runtime.engine.explored import Explored, censuses
from diceql.runtime.engine.exploring import Exploration, FarTooMany, Start, TooMany
from diceql.runtime.engine.questions import explored
from diceql.runtime.engine.states import LOST
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.lowering import Lowering
from diceql.runtime.flat.program import Program, Unsuited
from diceql.runtime.flat.writing import Lessons
from diceql.runtime.forms import DECISION, Call
from diceql.runtime.options import Place, number_at
from diceql.runtime.outgrown import put_down_to_states
from diceql.runtime.processes.exploring import Endless, Explorer
from diceql.runtime.processes.graphs import LOST_OUTCOME, Expectations, Solution, as_weights, lost_payoff
from diceql.runtime.processes.playing import induced_chain
from diceql.runtime.processes.traits import Traits
from diceql.runtime.processes.views import InducedChain
from diceql.solve import faults
from diceql.solve.answers import Solver
from diceql.solve.floats.arrays import ArrayGraph
from diceql.solve.floats.sparse import Matrix
from diceql.solve.graph import ROUNDING, Kind
from diceql.solve.solving import solver_for
from diceql.solve.totals import Totals
from diceql.values.plain import Truth, Value, is_number

_T = TypeVar("_T")
Question = Callable[
    [Functions, Lessons, Callable[[Lowering], Program], Callable[[Exploration, int], None], Sequence[Start]], _T
]

_COUNTED_STATES = 120_000
_EXACT_SECONDS = {"exact": math.inf, "auto": 10.0, "approx": 0.005}  # the largest estimate for an exact table
_MOST_SHORTENED = {"exact": math.inf, "auto": 6000, "approx": 0}  # states that roll


class Expedition:
    """One try at finding all that some calls lead to."""

    def __init__(self, explorer: Explorer, calls: Sequence[Call], borrows: bool = True) -> None:
        self._explorer, self._calls, self._lessons = explorer, calls, Lessons(borrows)
        self.program: Program | None = None  # the latest that was run

    def by(self, question: Question[_T]) -> _T:
        explorer, roots = self._explorer, list({call.node: None for call in self._calls})
        functions, starts = Functions(lambda: explorer.machine), [call[:2] for call in self._calls]
        with put_down_to_states(explorer.census, solving=True):
            return question(
                functions, self._lessons, lambda each: each.game(explorer.group, roots), self._follow, starts
            )

    def _follow(self, exploration: Exploration, _: int) -> None:
        self.program, self._explorer.on_tables = exploration.program, partial(censuses, exploration.states)
        exploration.follow(self._goes_on)

    def _goes_on(self, routine: Routine | None, values: Sequence[Holdable], growing: Sequence[int]) -> bool:
        explorer = self._explorer
        if routine is None or routine not in explorer.group:
            return False
        call = Call(routine.body, tuple(values), 0)
        return explorer.machine.run(explorer.grows_for_ever(call, growing), routine.body)


def explore(explorer: Explorer, calls: Sequence[Call]) -> Model | None:
    """All that these calls lead to, or None if they have no graph."""
    return _explore(explorer, calls, borrows=True)


def _explore(explorer: Explorer, calls: Sequence[Call], borrows: bool) -> Model | None:
    expedition = Expedition(explorer, calls, borrows)
    try:
        found = expedition.by(explored)
        with put_down_to_states(explorer.census, solving=True):
            return Model(explorer, calls, found)
    except Unsuited:
        explorer.on_tables, program = list, expedition.program
        if explorer.growing:
            raise Endless(explorer) from None
        if not borrows or (program and not program.borrows):
            return None
    except FarTooMany:
        raise explorer.far_too_many() from None
    except TooMany:
        if (program := expedition.program) and (program.decides or program.borrows):
            raise explorer.too_many() from None
        explorer.on_tables = explorer.on_tables().copy  # the figures, without the memory of the states
        explorer.overflowed = explorer.machine.precision != "exact"
        raise Endless(explorer) from None
    return _explore(explorer, calls, borrows=False)


class Model:
    stretch_edges = 0  # of its largest stretch, within which it knows no states

    def __init__(self, explorer: Explorer, starts: Sequence[Call], found: Explored) -> None:
        self._explorer, self._starts, self._found, graph = explorer, starts, found, found.graph
        self._states: dict[Call, int | None] = dict(zip(starts, found.starts, strict=True))
        traits, precision, rewards = explorer.traits, explorer.machine.precision, found.rewards
        rolling = int(((graph.kinds == Kind.CHANCE) & (np.diff(graph.starts) > 1)).sum())
        if found.is_cut and (found.program.borrows or (not traits.cut and rolling <= _MOST_SHORTENED[precision])):
            raise Unsuited  # call by call, the endless rolls have been made finite
        own = Traits()
        for outcome in found.outcomes.values():
            own.end_in(outcome)
        truths = own.endings == {Truth} and not rewards.arithmetic
        decides, judged = found.decides, self._with_payoffs(())
        adds_tuples = rewards.arithmetic and tuple in own.endings
        if (rewards.logical and not truths) or ((rewards.arithmetic or decides) and not judged):
            raise Unsuited
        if adds_tuples and (own.model is None or graph.shifts is not None or graph.scales is not None):
            raise Unsuited
        added: list[Value] = [0] * (rewards.arithmetic and not adds_tuples) + [Fraction(1, 2)] * rewards.fractions
        self._solver = self._solver_of(judged or graph)
        for outcome in (*found.outcomes.values(), *added):
            traits.end_in(outcome)
        traits.arithmetic |= rewards.arithmetic
        traits.logical |= rewards.logical
        traits.decides |= decides
        traits.random |= found.is_random
        explorer.machine.budget.keep("remembering these states", 40 * len(graph) + found.memory)
        self._solution = Solution(self._solver, self.state_of, self._call_at)
        self._has_means, self._decides, self.borrows = judged is not None, decides, found.program.borrows
        # The graph doesn't show where adding 0 has made a truth a number.
        exact = not (rewards.arithmetic and Truth in own.endings) and not rewards.rounded
        exact = exact and not (rewards.logical and graph.scales is not None and not graph.scales.all())
        self.has_steps = exact and (not graph.noise or (graph.noise <= 2 * FLOAT_ROUNDING and precision != "exact"))

    def _solver_of(self, graph: ArrayGraph) -> Solver:
        return solver_for(graph, self._explorer.machine.budget, self._explorer.machine.precision)

    def solutions(self, place: Place) -> list[Solution]:
        """One for this place of the results, if it always has a number."""
        if not place:
            return [self._solution] * self._has_means
        machine, graph = self._explorer.machine, self._with_payoffs(place)
        if graph is None:
            return []
        solver = solver_for(graph, machine.budget, machine.precision, self._solver if self._decides else None)
        return [self._solution._replace(solver=solver)]

    def _with_payoffs(self, place: Place) -> ArrayGraph | None:
        found, graph = self._found, self._found.graph
        worths = [number_at(outcome, place) for outcome in found.outcomes.values()]
        numbers = [worth for worth in worths if isinstance(worth, int | Fraction)]
        if len(numbers) < len(worths):
            return None
        exact = self._explorer.machine.precision == "exact" and not (graph.noise or found.is_cut)
        if not exact and not all(not worth or 1e-200 < worth * worth < 1e200 for worth in numbers):
            return None
        payoffs = numbers if exact else list(map(float, numbers))
        means = np.zeros(len(graph), object if exact else float)
        means[list(found.outcomes)] = payoffs
        graph = replace(graph, means=means, noise=graph.noise + ROUNDING * (payoffs != numbers))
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
        if call not in self._states:
            self._states[call] = self._looked_up(*call)
        return self._states[call]

    def _looked_up(self, node: nodes.Node, values: Sequence[Holdable], rolled: int) -> int | None:
        if type(node) is nodes.Choose and rolled == DECISION:
            known = node.over is None or type(node.over) is nodes.RangePool
            return self._found.state_deciding(node, values[:-1]) if known else None
        return self._found.state_of(node, values)

    def induced_chain(self, call: Call, judged: Expectations) -> InducedChain | None:
        """From a call that is one of the states."""
        state, budget = self.state_of(call), self._explorer.machine.budget
        assert state is not None
        taken = partial(judged.taken_at, self._solution)
        return induced_chain(self._found, state, taken, lambda each: self._call_at(each) or call, budget)

    def _call_at(self, state: int) -> Call | None:
        if state in self._found.starts:
            return self._starts[self._found.starts.index(state)]
        (routine, _, decision), slots = self._found.held_at(state)
        if decision:
            return Call(decision, (*slots, 0), DECISION)
        return routine and Call(routine.body, tuple(slots[: len(routine.parameters)]), 0)

    @cached_property
    def may_circle(self) -> bool:
        """Whether a circle of its states may change a result, under any play."""
        graph = self._found.graph
        edges = Matrix.of_targets(graph)
        changes = graph.kinds[edges.rows] == Kind.SUM
        for figures, usual in ((graph.shifts, 0), (graph.scales, 1)):
            changes |= figures is not None and figures != usual
        return bool((edges.parts[edges.rows[changes]] == edges.parts[graph.targets[changes]]).any())

    def table(self, call: Call) -> Weights | None:
        """None where it has to be built another way."""
        found, state = self._found, self.state_of(call)
        if state is None or found.rewards.logical:
            return None
        try:
            with put_down_to_states(self._explorer.census, solving=True):
                table = self._totals(state) if found.rewards.arithmetic else _endings(found, self._solver, state)
        except (faults.Unsettled, faults.NeverEnds, faults.NoMean):
            return None
        except faults.Trapped as trap:
            raise self._explorer.trapped(self._call_at(trap.state) or call) from None
        return table and _counted(table, found, state, self._explorer)

    def _totals(self, state: int) -> Weights | None:
        found, graph, machine = self._found, self._found.graph, self._explorer.machine
        payoffs = {end: outcome for end, outcome in found.outcomes.items() if is_number(outcome)}
        if len(payoffs) < len(found.outcomes) or found.is_cut or found.rewards.rounded or graph.scales is not None:
            return None
        if graph.noise and machine.precision != "approx":
            return None
        if (totals := Totals.of(graph, payoffs, state, self._solver.choice, machine.budget)) is None:
            return None
        exact = totals.exact_seconds <= _EXACT_SECONDS[machine.precision]
        return as_weights(totals.exact() if exact else totals.in_floats(), lambda step: simplest(step * totals.stride))


def carried(explorer: Explorer, call: Call, cuts: bool) -> Weights | None:
    """The table of a game with no decisions, from a graph whose states hold what is still to be done to the result.

    If it `cuts`, the states may be endless, and the chances are floats.
    """
    machine, known = explorer.machine, explorer.on_tables

    def follow(exploration: Exploration, start: int) -> None:
        if not cuts:
            return exploration.follow()
        explorer.on_tables = partial(censuses, exploration.states)
        return follow_likely(exploration, start, 2.0**-machine.cut_bits)

    try:
        functions = Functions(lambda: machine, exact=machine.precision != "approx" and not cuts)
        lessons = Lessons(carries=True)
        found = explored(functions, lessons, lambda each: each.game(explorer.group, [call.node]), follow, [call[:2]])
        precision = "approx" if found.is_cut else machine.precision
        solver = solver_for(found.graph, machine.budget, precision, seconds=_EXACT_SECONDS[precision])
        table = _endings(found, solver, found.starts[0])
    except (Unsuited, TooMany, faults.SolveError) as failure:
        if cuts and isinstance(failure, TooMany) and explorer.overflowed:  # call by call takes more memory still
            raise explorer.far_too_many() from None
        explorer.on_tables = known
        return None
    explorer.on_tables = explorer.on_tables().copy if cuts else known  # the figures, without the memory of the states
    return _counted(table, found, found.starts[0], explorer)


def _endings(found: Explored, solver: Solver, start: int) -> Weights:
    return as_weights(solver.endings(start), lambda end: found.outcomes.get(end, LOST_OUTCOME), CUT * found.is_cut)


def _counted(table: Weights, found: Explored, start: int, explorer: Explorer) -> Weights | None:
    """The calls that were followed one by one have shown whether one roll decides on another's dice.

    None where only they can count the rolls, and are few enough.
    """
    counted = table.exact and explorer.traits.counted and not explorer.traits.decides
    if not (counted and (rolls := found.rolls(start, found.outcomes))):
        return table
    if found.counts_rolls:
        return table.with_rolls(rolls)
    return table if len(found.graph) > _COUNTED_STATES else None
