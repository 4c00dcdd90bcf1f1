"""A large game whose stretches are ridden. That gives only means, so any other question has it explored in full."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

from diceql.errors import LimitError
from diceql.kernels.weights import Weights
from diceql.runtime.engine.explored import Explored
from diceql.runtime.engine.exploring import TooMany
from diceql.runtime.engine.riding import ridden
from diceql.runtime.flat.program import Unsuited
from diceql.runtime.forms import DECISION, Call
from diceql.runtime.options import Place
from diceql.runtime.processes.exploring import Endless, Explorer
from diceql.runtime.processes.graphs import Expectations, Solution
from diceql.runtime.processes.models import Expedition, Model, explore
from diceql.runtime.processes.views import InducedChain
from diceql.solve.answers import Bounded, Figure, Solver
from diceql.solve.floats import stretches
from diceql.solve.floats.arrays import ArrayGraph
from diceql.solve.solving import OfMeans, is_beyond_fractions
from diceql.values.plain import Truth, is_number

_EDGE_BYTES = 90  # the least that one takes for a table or a variance


def explore_for_means(explorer: Explorer, calls: Sequence[Call]) -> Means | None:
    """None where nothing rides, or the game is small enough for an exact answer."""
    machine, expedition = explorer.machine, Expedition(explorer, calls)
    if machine.precision == "exact":
        return None
    try:
        found, within = expedition.by(ridden) or (None, None)
        if not (found and within and len(within.sizes)) or found.is_cut:
            return None
        edges = stretches.written_out(found.graph, within)
        numeric = all(is_number(outcome) or type(outcome) is Truth for outcome in found.outcomes.values())
        if numeric and is_beyond_fractions(edges, machine.precision):
            return Means(explorer, calls, found, within, edges)
    except Unsuited:
        if explorer.growing:
            raise Endless(explorer) from None
    except TooMany:
        if expedition.program and expedition.program.decides and not explorer.growing:
            raise explorer.too_many() from None
    return None


class Means(Model):
    def __init__(
        self, explorer: Explorer, starts: Sequence[Call], found: Explored, within: stretches.Stretches, edges: float
    ) -> None:
        self._within, self.edges = within, edges
        super().__init__(explorer, starts, found)
        explorer.is_giant = not explorer.machine.budget.affords(memory=_EDGE_BYTES * edges)
        self.borrows, self.has_steps, self.stretch_edges = False, True, int(within.sizes.max())

    def _solver_of(self, graph: ArrayGraph) -> Solver:
        machine = self._explorer.machine
        if not (found := stretches.means(graph, self._within, machine.budget)):
            raise Unsuited
        values, errors = found
        edges_from = partial(stretches.written_out, graph, self._within)
        return OfMeans(lambda state: Bounded(float(values[state]), float(errors[state])), self._variance, edges_from)

    @cached_property
    def in_full(self) -> Model:
        explorer = self._explorer
        hint = "its mean is quick to find, so ask for mean(...) or P(...)"
        try:
            explorer.machine.budget.require("every move of this game", memory=_EDGE_BYTES * self.edges, hint=hint)
        except LimitError as error:
            error.at_any_precision, error.of_size = True, False  # its trials would come to too many decisions
            raise
        if (found := explore(explorer, self._starts)) is None:
            raise explorer.too_many()
        return found

    def _variance(self, state: int) -> Figure:
        call = next(call for call, own in self._states.items() if own == state)
        (solution,) = self.in_full.solutions(())
        own = solution.state_of(call)
        assert own is not None
        return solution.solver.variance(own)

    def solutions(self, place: Place) -> list[Solution]:
        return self.in_full.solutions(place) if place else [self._solution]

    def state_of(self, call: Call) -> int | None:
        return None if call.rolled == DECISION else super().state_of(call)

    def induced_chain(self, call: Call, judged: Expectations) -> InducedChain | None:
        return self.in_full.induced_chain(call, judged) if self.in_full.has_steps else None

    @cached_property
    def may_circle(self) -> bool:
        return False

    def table(self, call: Call) -> Weights | None:
        return self.in_full.table(call)
