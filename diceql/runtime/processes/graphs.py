"""A process's rows as a graph for the solvers, and their answers in the user's terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from diceql.base.estimate import Bounded, Estimate, around
from diceql.base.figures import Figure, Missing, Moments
from diceql.base.precision import Precision
from diceql.core import nodes
from diceql.core.passes.likeness import counterparts
from diceql.errors import EvaluationError, LimitError
from diceql.kernels.moments import FLOAT_ROUNDING
from diceql.kernels.weights import TINY, Weights
from diceql.runtime import forms
from diceql.runtime.bounding import drift
from diceql.runtime.forms import DECISION, Call, Combination
from diceql.runtime.machine import Result
from diceql.runtime.options import Options, Place, no_worth, number_at, option_span, source_at
from diceql.runtime.outgrown import put_down_to_states
from diceql.runtime.processes.exploring import ADD_AN_END, Explorer, onward
from diceql.runtime.weighing import TooShallow, Weighing
from diceql.solve import answers, faults
from diceql.solve.answers import Chances, Solver
from diceql.solve.graph import Edge, Graph, Kind, Payoff
from diceql.solve.solving import is_large, memory_of, solver_for
from diceql.solve.structure import components
from diceql.values import lifted
from diceql.values.plain import describe, whole_numbers

if TYPE_CHECKING:
    from diceql.solve.floats.arrays import ArrayGraph

_State = TypeVar("_State", bound=Hashable)
LOST_OUTCOME = object()
_EDGE_BYTES = 150
_ROUNDED_UP = 1 + 1e-9
_FEW_NUMBERS, _FEW_LENT = 100, 5
_SPARE_BITS = 42  # a game's rolls are cut where what they leave out is worth less than this many bits below 1
_LARGEST_FLOAT = 1e100  # whose square, with room to spare, is still one


class _UnknownMean(Exception):
    """A payoff's mean isn't known."""


class Solution(NamedTuple):
    """A solved graph, and the calls that its states stand for."""

    solver: Solver
    state_of: Callable[[Call], int | None]
    call_at: Callable[[int], Call | None]
    variances_known: bool = True
    borrows: bool = False  # some of its ends are calls that were solved earlier, for their means alone
    lent: Callable[[int], Iterable[Call]] = lambda _: ()  # those that a state leads to, with variances or not


class Expectations:
    """The means and variances of one place of a process's results.

    Calls that an earlier graph has solved are ends of a later one, so that a sweep solves a game once.
    """

    def __init__(self, explorer: Explorer, place: Place = (), leader: Expectations | None = None) -> None:
        self._explorer, self._place, self._leader = explorer, place, leader
        self.solutions: list[Solution] = []
        self._found: dict[Call, tuple[Solution, int]] = {}
        self.with_variances = False  # once one has been asked for
        self._solvers: list[Solver] = leader._solvers if leader else []  # of the graphs that were built here

    @property
    def memory(self) -> float:
        """Of the solvers, beyond what they have told the budget."""
        return sum(map(memory_of, [*self._solvers, *(solution.solver for solution in self.solutions)]))

    def is_large(self, call: Call, precision: Precision, if_unknown: bool = False) -> bool:
        """Whether the call's game, solved alone at this precision, would take a while and be no more exact."""
        calls = [call]
        for _ in range(_FEW_LENT**2):  # a game is no smaller than any that it leads to
            if calls and (found := self.located(calls.pop())):
                solution, state = found
                large = is_large(solution.solver, state, precision)
                if if_unknown if large is None else large:
                    return True
                calls += islice(solution.lent(state), _FEW_LENT)
        return False

    def located(self, call: Call) -> tuple[Solution, int] | None:
        """The solution that holds the call, and its state there."""
        if call not in self._found:
            for solution in self.solutions:
                if (state := solution.state_of(call)) is not None:
                    return solution, state
        return self._found.get(call)

    def _solved(self, call: Call) -> tuple[Solution, int]:
        """The call has been explored."""
        if found := self.located(call):
            return found
        machine = self._explorer.machine
        builder = _Builder(self, self._explorer, self._place, self._leader)
        with put_down_to_states(self._explorer.census):
            builder.build(call)
        solver = solver_for(builder.graph, machine.budget, machine.precision, lost=builder.lost)
        known = builder.variances_known
        solution = Solution(
            solver,
            builder.states.get,
            builder.calls.get,
            known,
            builder.borrows,
            partial(_lent, builder.graph, builder.lent),
        )
        self._solvers.append(solver)
        self._found.update({each: (solution, state) for each, state in builder.states.items()})
        return self._found[call]

    def mean(self, call: Call) -> Figure:
        return self._figure(call, variance=False)

    def moments(self, call: Call) -> Moments:
        if not self.with_variances:
            self.with_variances = True
            self._found = {each: found for each, found in self._found.items() if not found[0].borrows}
        mean = self.mean(call)
        return Moments(mean, mean if isinstance(mean, Missing) else self._figure(call, variance=True))

    def _figure(self, call: Call, variance: bool) -> Figure:
        try:
            solution, state = self._solved(call)
            with self._explained(solution):
                try:
                    return bounded(solution.solver.variance(state) if variance else solution.solver.mean(state))
                except (faults.NoMean, faults.NoVariance):
                    return Missing.NONE if solution.variances_known or not variance else Missing.UNKNOWN
                except faults.Unsettled:
                    return Missing.UNKNOWN
        except _UnknownMean:
            return Missing.UNKNOWN

    def taken(self, decision: Call) -> int:
        return self.taken_at(*self._deciding(decision))

    def taken_at(self, solution: Solution, state: int) -> int:
        with self._explained(solution):
            try:
                return solution.solver.choice(state)
            except faults.TooClose as close:
                if close.state == state and self._explorer.machine.plays:
                    return close.options[0]
                decision = (call := solution.call_at(state)) and call.rolled == DECISION and call.node
                if close.state == state and type(decision) is nodes.Choose and not decision.over:
                    first, *others = (decision.options[option].roll for option in close.options)
                    if all(counterparts(first, other, self._explorer.machine.budget) for other in others):
                        return close.options[0]
                raise

    def of_options(self, decision: Call) -> list[Figure]:
        solution, state = self._deciding(decision)
        with self._explained(solution):
            return [bounded(worth) for worth in solution.solver.worths(state)]

    def _deciding(self, decision: Call) -> tuple[Solution, int]:
        try:
            return self._solved(decision)
        except _UnknownMean:
            raise no_worth(Missing.UNKNOWN, decision.node.span) from None

    @contextmanager
    def _explained(self, solution: Solution) -> Iterator[None]:
        try:
            with put_down_to_states(self._explorer.census, solving=True):
                yield
        except faults.SolveError as fault:
            raise self._error(fault, solution.call_at(fault.state)) from None

    def _error(self, fault: faults.SolveError, call: Call | None) -> EvaluationError | LimitError:
        explorer = self._explorer
        decision = call.node if call and type(call.node) is nodes.Choose else None
        if isinstance(fault, faults.NeverEnds) and decision:
            row = explorer.rows.get(call) if call else None
            named = type(row) is Options and (decision.over or decision.options[fault.option].label)
            option = (
                f"the option {describe(row.labels[fault.option])}" if type(row) is Options and named else "this option"
            )
            return EvaluationError(
                f"best play never ends: it takes {option} for ever",
                option_span(decision, fault.option),
                "make going on cost something, or limit the number of turns",
            )
        if isinstance(fault, faults.Trapped | faults.NeverEnds):
            return explorer.trapped(call) if call else EvaluationError("this may never end", hint=ADD_AN_END)
        span = call.node.span if call else None
        if isinstance(fault, faults.Unsettled):
            if not explorer.is_giant:
                explorer.machine.require_exact_weights()
            return LimitError(
                "floats can't tell which option is best here, and the exact answer is out of reach",
                span,
                "use exact precision with a higher limit, or break the tie by adding a little to one option",
            )
        return EvaluationError("an option here has no mean, so it can't be compared", span, "cap it, as in min(x, 100)")


def _lent(graph: Graph, calls: Mapping[int, Call], state: int) -> Iterator[Call]:
    return (calls[part[0]] for part in (components([state], graph.targets) if calls else ()) if part[0] in calls)


def bounded(figure: answers.Figure) -> Bounded:
    return (
        around(*figure)
        if isinstance(figure, answers.Bounded)
        else figure.numerator
        if figure.denominator == 1
        else figure
    )


class _Builder:
    """With a leader, its decisions are already made."""

    def __init__(self, solved: Expectations, explorer: Explorer, place: Place, leader: Expectations | None) -> None:
        self._solved, self._explorer, self._place, self._leader = solved, explorer, place, leader
        self._machine = explorer.machine
        self.graph = Graph()
        self.states: dict[Call, int] = {}
        self.calls: dict[int, Call] = {}
        self.variances_known, self.borrows = True, False
        self._ends: dict[Hashable, int] = {}
        self.lent: dict[int, Call] = {}
        self._waiting: list[Call] = []
        self._current: Call | None = None

    @property
    def lost(self) -> int | None:
        return self._ends.get(LOST_OUTCOME)

    def build(self, start: Call) -> None:
        graph, rows = self.graph, self._explorer.rows
        self._state(start)
        while self._waiting:
            self._machine.budget.tick()
            call = self._current = self._waiting.pop()
            row, state = rows[call], self.states[call]
            if type(row) is Options and self._leader:
                row = row.rolls[self._leader.taken(call)]
            if type(row) is Options and type(call.node) is nodes.Choose:
                graph.define(state, Kind.MAX if call.node.highest else Kind.MIN, self._options(row, call.node))
            elif type(row) is not Options:
                graph.define(state, Kind.CHANCE, self._chances(row))
        self._machine.budget.keep("solving these calls", _EDGE_BYTES * graph.edge_count)
        if LOST_OUTCOME in self._ends:
            payoff = lost_payoff(self._explorer, [start], self._explorer.traits.arithmetic)
            if payoff is None:
                raise _UnknownMean
            graph.end(self._ends[LOST_OUTCOME], *payoff)

    def _state(self, call: Call) -> int:
        state = self.states.get(call)
        if state is not None:
            return state
        if call in self._ends:
            return self._ends[call]
        if self._solved.located(call):
            if self._solved.with_variances:
                end = self._end(call, self._solved.moments(call))
            else:
                end, self.borrows = self._end(call, Moments(self._solved.mean(call), Missing.UNKNOWN)), True
            self.lent[end] = call
            return end
        state = self.states[call] = self.graph.add()
        self.calls[state] = call
        self._waiting.append(call)
        return state

    def _within(self, kind: Kind, edges: Sequence[Edge]) -> int:
        """A state for a step inside the current call."""
        state = self.graph.define(self.graph.add(), kind, edges)
        if self._current:
            self.calls[state] = self._current
        return state

    def _options(self, row: Options, decision: nodes.Choose) -> list[Edge]:
        edges = []
        for option, roll in enumerate(row.rolls):
            try:
                random = type(roll) is Weights and forms.onward(roll)
                edges.append(Edge(self._within(Kind.CHANCE, self._chances(roll))) if random else self._edge(roll, 1))
            except EvaluationError as error:
                raise error.at(option_span(decision, option)) from None
        return edges

    def _chances(self, row: Result) -> list[Edge]:
        if type(row) is not Weights or not forms.onward(row):
            return [self._edge(row, 1)]
        states = self.states
        edges = [
            Edge(states[outcome], weight) if outcome in states else self._edge(outcome, weight)
            for outcome, weight in row.table.items()
        ]
        if row.floats:
            self.graph.noise = FLOAT_ROUNDING
        if row.lost:
            edges.append(Edge(self._ends.setdefault(LOST_OUTCOME, len(self.graph)), row.lost))
            if edges[-1].target == len(self.graph):
                self.graph.add()
        return edges

    def _edge(self, outcome: Result, weight: float) -> Edge:
        if type(outcome) is Call:
            return Edge(self._state(outcome), weight)
        if type(outcome) is not Combination:
            return Edge(self._payoff(outcome), weight)
        shift = 0 if outcome.shift is None else outcome.shift
        exact = number_at(shift, self._place) if lifted.is_plain(shift) else None
        if len(outcome.terms) == 1 and isinstance(exact, int | Fraction):
            ((call, scale),) = outcome.terms
            return Edge(self._state(call), weight, exact, scale)
        terms = [Edge(self._state(call), 1, 0, scale) for call, scale in outcome.terms]
        return Edge(self._within(Kind.SUM, [*terms, Edge(self._payoff(shift, whole=False))]), weight)

    def _payoff(self, result: Result, whole: bool = True) -> int:
        """It is not the `whole` of a call's result where it is added to that of another."""
        if result not in self._ends:
            budget = self._machine.budget
            try:
                total = self._machine.total(result)
                span = self._explorer.span if whole else lambda: None
                moments = source_at(total, self._place, budget, span).moments(budget)
            except EvaluationError as error:
                if self._current and self._explorer.traits.decides and type(self._current.node) is not nodes.Choose:
                    error.at(self._current.node.span)
                raise
            self._end(result, moments)
        return self._ends[result]

    def _end(self, key: Hashable, moments: Moments) -> int:
        if moments.mean is Missing.UNKNOWN:
            raise _UnknownMean
        self.variances_known = self.variances_known and moments.variance is not Missing.UNKNOWN
        (mean, error), (variance, variance_error) = map(_with_error, moments)
        self._ends[key] = self.graph.end(self.graph.add(), mean, variance, error, variance_error)
        return self._ends[key]


def lost_payoff(
    explorer: Explorer, starts: Sequence[Call], arithmetic: bool, farthest: Callable[[], int] = lambda: 0
) -> Payoff | None:
    """What the part that cut rolls leave out may be worth, anywhere on from these calls; None if anything.

    `farthest` finds the largest size of a number in the states that are on tables.
    """
    machine, span = explorer.machine, None if arithmetic else explorer.span()
    machine.left_out = True
    if span is not None and max(span[1], -span[0]) < _LARGEST_FLOAT:
        low, high = min(0, span[0]), max(0, span[1])  # a roll that never ends adds nothing
        half = Fraction(high - low, 2)
        return Payoff(low + half, half * half / 2, float(half) * _ROUNDED_UP, float(half * half / 2) * _ROUNDED_UP)
    going = {each for call, row in explorer.rows.items() if onward(row) for each in whole_numbers(call.values)}
    sizes = (abs(each) for call in explorer.rows for each in whole_numbers(call.values))
    known = drift.Followed(max([farthest(), *sizes]), going if len(going) <= _FEW_NUMBERS else ())
    rolls = [roll for call in starts for roll in explorer.rolls(call)]
    reach = drift.reach_from_any_state(machine, explorer.group, rolls, known)
    if reach is None or reach > _LARGEST_FLOAT:
        return None
    if (lacking := math.ceil(math.log2(reach)) + _SPARE_BITS - machine.cut_bits) > 0:
        raise TooShallow(lacking + 4)
    return Payoff(0, 0, float(reach), 4 * float(reach) ** 2)


def _with_error(figure: Figure) -> tuple[int | Fraction | None, float]:
    if isinstance(figure, Missing):
        return None, 0
    return (figure.number, float(figure.error) * _ROUNDED_UP + TINY) if isinstance(figure, Estimate) else (figure, 0)


class Chain:
    """States that only lead on to others, or to final outcomes. `outcomes` says what some of the states stand for."""

    def __init__(
        self,
        graph: Graph | ArrayGraph,
        start: int,
        outcomes: Callable[[Sequence[int]], Sequence[Hashable]],
        machine: Weighing,
        gaps: int = 0,
    ) -> None:
        self.start, self._outcomes, self._machine, self._gaps = start, outcomes, machine, gaps
        self.solver = solver_for(graph, machine.budget, machine.precision)

    @classmethod
    def of(cls, rows: Mapping[_State, Weights], start: _State, machine: Weighing) -> Chain:
        """The final outcomes are all those that have no row."""
        graph, gaps = Graph(), 0
        states: dict[Hashable, int] = {state: graph.add() for state in rows}
        for state, row in rows.items():
            machine.budget.tick()
            chances = {**row.table, LOST_OUTCOME: row.lost} if row.lost else row.table
            for outcome in chances:
                if outcome not in states:
                    states[outcome] = graph.add()
            graph.define(states[state], Kind.CHANCE, [Edge(states[each], weight) for each, weight in chances.items()])
            graph.noise, gaps = FLOAT_ROUNDING if row.floats else graph.noise, gaps | row.gaps
        machine.budget.require("solving these calls", memory=_EDGE_BYTES * graph.edge_count)
        outcomes = list(states)
        return cls(graph, states[start], lambda some: [outcomes[state] for state in some], machine, gaps)

    def weights(self, question: Callable[[Solver], Chances]) -> Weights:
        try:
            chances = question(self.solver)
            outcomes = dict(zip(chances.weights, self._outcomes(list(chances.weights)), strict=True))
            return as_weights(chances, outcomes.__getitem__, self._gaps)
        except faults.Unsettled:
            self._machine.require_exact_weights()
            hint = "use exact precision, with a higher limit"
            raise LimitError("floats can't follow this process closely enough", hint=hint) from None


def endings(
    rows: Mapping[_State, Weights], start: _State, explorer: Explorer, call_of: Callable[[_State], Call]
) -> Weights:
    chain = Chain.of(rows, start, explorer.machine)
    try:
        return chain.weights(lambda solver: solver.endings(chain.start))
    except faults.Trapped as trapped:
        raise explorer.trapped(call_of(list(rows)[trapped.state])) from None


def as_weights(chances: Chances, outcome_at: Callable[[int], Hashable], gaps: int = 0) -> Weights:
    table: dict[Hashable, float] = {}
    for state, weight in chances.weights.items():
        table[outcome_at(state)] = table.get(outcome_at(state), 0) + weight
    lost = table.pop(LOST_OUTCOME, 0)
    if type(chances.total) is int:
        return Weights(table, chances.total, None, lost, gaps if lost else 0)
    doubt = sum(
        max(0, error - FLOAT_ROUNDING * chances.weights.get(state, 0)) for state, error in chances.errors.items()
    )
    table = {outcome: max(chance / chances.total, TINY) for outcome, chance in table.items()}
    return Weights(table, 1.0, None, lost + doubt, gaps)
