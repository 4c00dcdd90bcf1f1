"""A worker that is brought up to a journal before each task, and replaced whenever it dies."""

from __future__ import annotations

import math
import pickle
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Generic, NamedTuple, cast

from diceql.errors import DiceError, EvaluationError, LimitError, brief
from diceql.isolated.journal import Journal, Step, continues, extended, replay_limits
from diceql.isolated.workspace import Task, Workspace, prepared
from diceql.limits import Limits
from diceql.workers.interpreter import new_worker
from diceql.workers.worker import OUT_OF_MEMORY, Ended, Listener, T, Worker

UNLIMITED = Limits(math.inf, math.inf)

_GRACE_SECONDS = 0.5  # past the time limit, the engine gets this long to stop by itself and keep its process
_START_SECONDS = 60
_SMALLER = "use fewer or smaller dice, or raise the limit"


class Reply(NamedTuple, Generic[T]):
    value: T
    journal: Journal  # with the steps that the task added


class Cancellation:
    """Lets another thread stop one call, whether it is waiting or running."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cancelled = False
        self._worker: Worker[Workspace] | None = None

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._worker:
                self._worker.kill()

    @contextmanager
    def covering(self, worker: Worker[Workspace]) -> Iterator[None]:
        with self._lock:
            if self._cancelled:
                raise EvaluationError("this call was cancelled")
            self._worker = worker
        try:
            yield
        finally:
            with self._lock:
                self._worker = None


class Replica:
    """Runs one task at a time."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._swap = threading.Lock()  # keeps `close` from missing a worker that is being started
        self._closed = False
        self._start()

    def _start(self) -> None:
        self._worker, self._ready = new_worker(prepared), False
        self._release = weakref.finalize(self, self._worker.close)
        self._applied: Journal | None = ()  # None while the worker's names are not known

    def call(
        self,
        journal: Journal,
        task: Task[T],
        limits: Limits = UNLIMITED,
        listen: Listener | None = None,
        cancellation: Cancellation | None = None,
    ) -> Reply[T]:
        """Run the task among the journal's names. What it tells meanwhile goes to `listen`."""
        pickled = _pickled(task)
        with self._turn:
            try:
                self._revive()
                with (cancellation or Cancellation()).covering(self._worker):
                    self._catch_up(journal)
                    self._applied = None
                    try:
                        value, steps = self._perform(pickled, limits, listen)
                    except DiceError:
                        self._applied = journal
                        raise
                self._applied = extended(journal, steps)
                return Reply(cast(T, value), self._applied)
            except BaseException as failure:
                if isinstance(failure, DiceError):
                    self.require_open()
                with suppress(DiceError):
                    self._revive()  # so that a replacement is warming up before the next call
                raise

    def close(self) -> None:
        """Stop any running task, and wait for the process to be gone."""
        with self._swap:
            self._closed = True
            self._worker.kill()
        with self._turn:
            self._release()

    def require_open(self) -> None:
        if self._closed:
            raise EvaluationError("this session has been closed") from None

    def _revive(self) -> None:
        with self._swap:
            self.require_open()
            if not self._worker.usable:
                self._release()
                self._start()

    def _catch_up(self, journal: Journal) -> None:
        applied = self._applied
        if applied is journal:
            return
        afresh = applied is None or not continues(journal, applied)
        steps = journal if afresh else journal[len(applied or ()) :]
        allowances = [replay_limits(step.limits) for step in steps] or [UNLIMITED]
        limits = Limits(sum(each.seconds for each in allowances), sum(each.memory_mb for each in allowances))
        self._applied = None
        self._perform(_pickled(partial(Workspace.replay, steps=steps, afresh=afresh)), limits)

    def _perform(self, task: bytes, limits: Limits, listen: Listener | None = None) -> tuple[object, list[Step]]:
        try:
            if not self._ready:  # starting has an allowance of its own
                self._ready = self._worker.call(bool, seconds=_START_SECONDS)
            perform = partial(Workspace.perform, task=task, memory_mb=limits.memory_mb)
            return self._worker.call(perform, listen, limits.seconds + _GRACE_SECONDS)
        except Ended as ended:
            raise self._cause_of_death(ended, limits) from None

    def _cause_of_death(self, ended: Ended, limits: Limits) -> DiceError:
        status = ended.status
        if not self._ready:
            hint = f"check that {sys.executable} is a Python that can import diceql's dependencies"
            return EvaluationError(f"the worker process ended with status {status} before it was ready", hint=hint)
        if ended.overdue:
            return LimitError(f"this was stopped at the time limit of {limits.seconds:g} s", hint=_SMALLER)
        if status == OUT_OF_MEMORY:
            return LimitError(f"this was stopped at the memory limit of {limits.memory_mb:,g} MB", hint=_SMALLER)
        cause = f"signal {-status}" if status < 0 else f"status {status}"
        return LimitError(f"the worker process ended with {cause}, most likely for lack of memory", hint=_SMALLER)


def _pickled(task: Task[object]) -> bytes:
    try:
        return pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise EvaluationError(f"an argument can't be sent to the worker process: {brief(str(error), 100)}") from None
