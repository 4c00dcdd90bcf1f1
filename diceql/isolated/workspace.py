"""What a task works on inside the worker."""

from __future__ import annotations

import gc
import pickle
from collections.abc import Callable

from diceql.api.session import Session, run
from diceql.base.precision import Precision
from diceql.errors import DiceError, EvaluationError, brief
from diceql.isolated.journal import Journal, Step
from diceql.kernels import bigint
from diceql.limits import Effort, Limits
from diceql.workers.confinement import cap_memory
from diceql.workers.worker import Listener, T


class Workspace:
    """The worker's names. A task changes them only through `commit`, so one that fails changes nothing."""

    def __init__(self, tell: Listener) -> None:
        self.tell = tell
        self.kept: object = None  # what one task leaves for the next; lost with the worker
        self._session = self._first = Session()  # all later ones are its copies, which share solved games
        self._new_steps: list[Step] = []

    def draft(
        self, limits: Limits, dialect: str, precision: Precision = "exact", effort: Effort | None = None
    ) -> Session:
        session = self._session.copy()
        session.effort = effort or Effort()
        session.limits, session.dialect, session.precision, session.progress = limits, dialect, precision, self.tell
        return session

    def commit(self, draft: Session, steps: list[Step]) -> None:
        """Take the draft's names. `steps` are how a fresh worker gets from the old names to these."""
        self._session = draft
        self._new_steps += steps

    def perform(self, task: bytes, memory_mb: float) -> tuple[object, list[Step]]:
        """A pickled task's value, and the steps that it committed."""
        self._new_steps = []
        try:
            work = pickle.loads(task)
            cap_memory(memory_mb)
            return work(self), self._new_steps
        except (DiceError, MemoryError):
            raise
        except Exception as error:
            fault = brief(f"{type(error).__name__}: {error}", 200)
            raise EvaluationError(f"diceql failed unexpectedly with {fault}", hint="please report this fault") from None

    def replay(self, steps: Journal, afresh: bool) -> None:
        session = (self._first if afresh else self._session).copy()
        for step in steps:
            step.apply(session)
        self._session = session


def prepared(tell: Listener) -> Workspace:
    gc.set_threshold(50_000)  # tables leave little garbage, and looking for it slows them
    # Loaded now, so that no call pays for the imports out of its time limit.
    bigint.flint()
    run("3d6")
    return Workspace(tell)


Task = Callable[[Workspace], T]  # picklable: a module-level function, or a `partial` of one
