"""The processes of `jobs`, and the handing out of work to those or to a host's executor."""

from __future__ import annotations

import gc
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import ParamSpec, TypeVar

from diceql.errors import DiceError, EvaluationError, brief
from diceql.limits import Budget, Effort, Limits
from diceql.workers.interpreter import new_worker
from diceql.workers.worker import Ended, Listener, Worker

_T = TypeVar("_T")
_P = ParamSpec("_P")

_START_SECONDS = 0.4
_UNKNOWN_WIDTH = 8
_AHEAD = 4  # tasks that are handed out, for each worker
_WAKE_SECONDS = 0.05


class Crew(Executor):
    """Each process starts when it is first needed, and all end with `shutdown` or with their host."""

    def __init__(self, jobs: int) -> None:
        self._threads, self._own = ThreadPoolExecutor(jobs, "diceql"), threading.local()
        self._workers: list[Worker[None]] = []
        self._roll_call, self._closed = threading.Lock(), False

    def submit(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        return self._threads.submit(self._call, partial(_stateless, partial(fn, *args, **kwargs)))

    def _call(self, task: Callable[[None], _T]) -> _T:
        with self._roll_call:
            if self._closed:
                raise Ended(0, overdue=False)
            if not hasattr(self._own, "worker"):
                self._own.worker = new_worker(prepared)
                self._workers.append(self._own.worker)
        worker: Worker[None] = self._own.worker
        return worker.call(task)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._roll_call:
            self._closed = True
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()


def prepared(_: Listener) -> None:
    gc.set_threshold(50_000)  # tables leave little garbage, and looking for it slows them


def _stateless(task: Callable[[], _T], _: None) -> _T:
    return task()


def width(budget: Budget) -> int:
    """How many workers to make work for."""
    return budget.effort.jobs if budget.effort.jobs > 1 else _UNKNOWN_WIDTH


def pays(budget: Budget, seconds: float) -> bool:
    """Whether to hand out work that would take so long here. A host's executor is taken to be ready."""
    return not isinstance(budget.effort.executor, Crew) or seconds > 2 * _START_SECONDS


def spread(tasks: Iterable[Callable[[Budget], _T]], budget: Budget) -> Iterator[_T]:
    """The results of picklable tasks, in order. Each gets a budget of its own, with the time that is left."""
    executor, effort, handed = (
        budget.effort.executor,
        budget.effort._replace(jobs=1, executor=None),
        deque[Future[_T]](),
    )
    assert executor
    try:
        for task in tasks:
            if len(handed) >= _AHEAD * width(budget):
                yield _awaited(handed, budget)
            handed.append(executor.submit(_under, task, budget.limits, budget.seconds_left(), effort))
        while handed:
            yield _awaited(handed, budget)
    except DiceError:
        raise
    except Exception as error:
        cause = "it ended" if isinstance(error, Ended) else brief(f"{type(error).__name__}: {error}", 150)
        hint = "each worker needs the same diceql, and memory for its own limit"
        raise EvaluationError(f"a worker failed before its share of the work was done: {cause}", hint=hint) from None
    finally:
        for future in handed:
            future.cancel()


def _awaited(handed: deque[Future[_T]], budget: Budget) -> _T:
    while True:
        budget.tick()
        with suppress(TimeoutError):
            handed[0].exception(_WAKE_SECONDS)
            return handed.popleft().result()


def _under(task: Callable[[Budget], _T], limits: Limits, seconds: float, effort: Effort) -> _T:
    budget = Budget(limits)
    budget.deadline, budget.effort = budget.deadline - budget.step_seconds + seconds, effort
    return task(budget)
