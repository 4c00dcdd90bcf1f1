"""A session with a hard deadline, for hosts that call from ordinary threads."""

from __future__ import annotations

import threading
from functools import partial
from typing import Self

from diceql.api.session import Results, Session, Variables
from diceql.base.precision import Precision
from diceql.distribution import Distribution
from diceql.isolated.calls import Call, SessionBase, definitions
from diceql.isolated.worker import T
from diceql.limits import Limits
from diceql.results import Definition, Program, Roll


class IsolatedSession(SessionBase):
    """A `Session` whose work runs in a worker process, which is killed at the deadline and replaced.

    Definitions and variables outlive the worker. Calls from several threads take turns. Close it, or use `with`.
    """

    def _prepare_turns(self) -> None:
        self._turn = threading.Lock()

    def run(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str | None = None,
        precision: Precision | None = None,
        overrides: Variables | None = None,
    ) -> Results:
        """Every result of the program. `variables` stay set; the other arguments hold for this call."""
        return self._answer(self._call(Session.run, program, variables, limits, dialect, precision, overrides))

    def evaluate(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str | None = None,
        precision: Precision | None = None,
        overrides: Variables | None = None,
    ) -> Distribution:
        """The program's last result."""
        return self._answer(self._call(Session.evaluate, program, variables, limits, dialect, precision, overrides))

    def roll(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        seed: int | None = None,
        dialect: str | None = None,
        overrides: Variables | None = None,
    ) -> Roll:
        """One roll of the program's last result. Without a seed it uses the system's randomness."""
        return self._answer(
            self._call(partial(Session.roll, seed=seed), program, variables, limits, dialect, None, overrides)
        )

    def definitions(self) -> list[Definition]:
        """The statements, redefinitions included, that rebuild the current dialect's names. Variables are left out."""
        return self._answer(self._call(definitions))

    def close(self) -> None:
        """End the worker. A call that is running, and any later one, raises an EvaluationError."""
        self._replica.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _answer(self, call: Call[T]) -> T:
        with self._turn:
            value, self._journal = self._send(call)
        return value
