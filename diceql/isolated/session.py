"""A session with a hard deadline, for hosts that call from ordinary threads."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, Self

from diceql.api.session import Session
from diceql.isolated.requests import Request, SessionBase, definitions
from diceql.results import Definition
from diceql.workers.worker import T

_P = ParamSpec("_P")


def _blocking(method: Callable[Concatenate[Session, _P], T]) -> Callable[Concatenate[IsolatedSession, _P], T]:
    @wraps(method)
    def answered(self: IsolatedSession, /, *given: _P.args, **named: _P.kwargs) -> T:
        return self._answer(self._request(method, *given, **named))

    return answered


class IsolatedSession(SessionBase):
    """A `Session` whose work runs in a worker process, which is killed at the deadline and replaced.

    Definitions and variables outlive the worker. Calls from several threads take turns. Close it, or use `with`.
    """

    def _prepare_turns(self) -> None:
        self._turn = threading.Lock()

    run = _blocking(Session.run)
    evaluate = _blocking(Session.evaluate)
    roll = _blocking(Session.roll)

    def definitions(self) -> list[Definition]:
        """The statements, redefinitions included, that rebuild the current dialect's names. Variables are left out."""
        return self._answer(self._request(definitions))

    def close(self) -> None:
        """End the worker. A call that is running, and any later one, raises an EvaluationError."""
        self._replica.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _answer(self, request: Request[T]) -> T:
        with self._turn:
            value, self._journal = self._send(request)
        return value
