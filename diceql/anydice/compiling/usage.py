"""What a function's body reads, sets and calls: enough to cache its results and to trim the rolls that it sees."""

from __future__ import annotations

from collections.abc import Iterator

from diceql.anydice.syntax import nodes
from diceql.limits import Budget


class Usage:
    def __init__(self, function: nodes.Function, budget: Budget) -> None:
        self._budget = budget
        self.parameters = {parameter.name for parameter in function.parameters}
        self.assigned = nodes.assigned_in(function.body)
        self.calls: set[nodes.Shape] = set()
        self.inherited: set[str] = set()  # may be read before the body sets them: so from a caller, or an earlier run
        self._last_position: dict[str, int | None] = {}
        self._visit(function.body, set(self.parameters))

    def places_read(self, name: str) -> int | None:
        """How many leading elements of a sequence can matter, if it is only ever read as in `2@NAME`."""
        return None if name in self.assigned else self._last_position.get(name, 1)

    def _visit(self, block: nodes.Block, defined: set[str]) -> set[str] | None:
        """The names certainly set after the block, or None if it never reaches its end."""
        for statement in block:
            self._budget.tick()
            if isinstance(statement, nodes.Assignment):
                self._read(statement.value, defined)
                defined.add(statement.name)
            elif isinstance(statement, nodes.Return):
                self._read(statement.value, defined)
                return None
            elif isinstance(statement, nodes.Loop):
                self._read(statement.over, defined)
                self._visit(statement.body, defined | {statement.name})
            elif isinstance(statement, nodes.Choice):
                common = self._visit(statement.otherwise, set(defined))
                for condition, body in statement.arms:
                    self._read(condition, defined)
                    after = self._visit(body, set(defined))
                    common = after if common is None else common if after is None else common & after
                if common is None:
                    return None
                defined = common
        return defined

    def _read(self, expression: nodes.Expression, defined: set[str]) -> None:
        self._budget.tick()
        for step, position in _with_positions(expression.steps):
            if isinstance(step, nodes.Invocation):
                self.calls.add(step.shape)
            elif isinstance(step, nodes.Variable):
                if step.name not in defined:
                    self.inherited.add(step.name)
                earlier = self._last_position.get(step.name, 1)
                self._last_position[step.name] = None if position is None or earlier is None else max(earlier, position)


def _with_positions(steps: tuple[nodes.Step, ...]) -> Iterator[tuple[nodes.Step, int | None]]:
    """Each step, and where it stands alone after literal positions and "@", the greatest of those positions."""
    literals: list[int] = []  # bounds on the values on top of the stack, as far down as they are literal
    for step, following in zip(steps, (*steps[1:], None), strict=True):
        picked = isinstance(following, nodes.Binary) and following.operator == "@"
        yield step, literals[-1] if picked and literals else None
        joins = 2 if isinstance(step, nodes.Range) else step.items if isinstance(step, nodes.Sequence) else 0
        if isinstance(step, nodes.Number):
            literals.append(step.value)
        elif 0 < joins <= len(literals):
            literals[-joins:] = [max(literals[-joins:])]
        else:
            literals.clear()
