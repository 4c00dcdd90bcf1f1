"""A session with a hard deadline, for hosts that run an asyncio loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Concatenate, ParamSpec, Self

from diceql.api.session import Session
from diceql.isolated.replica import Cancellation
from diceql.isolated.requests import Request, SessionBase, definitions
from diceql.results import Definition
from diceql.workers.worker import T

_P = ParamSpec("_P")


def _awaited(
    method: Callable[Concatenate[Session, _P], T],
) -> Callable[Concatenate[AsyncIsolatedSession, _P], Coroutine[object, None, T]]:
    @wraps(method)
    async def answered(self: AsyncIsolatedSession, /, *given: _P.args, **named: _P.kwargs) -> T:
        return await self._answer(self._request(method, *given, **named))

    return answered


class AsyncIsolatedSession(SessionBase):
    """An `IsolatedSession` whose methods are awaited. Cancelling a call kills its work and changes nothing.

    Calls take turns, in the order that they were made. `progress` is called on a thread of the session's own.
    Close it, or use `async with`.
    """

    def _prepare_turns(self) -> None:
        self._turn = asyncio.Lock()
        # Its own thread, so that long calls can't fill the loop's default executor.
        self._waiter = ThreadPoolExecutor(1, "diceql")

    run = _awaited(Session.run)
    evaluate = _awaited(Session.evaluate)
    roll = _awaited(Session.roll)

    async def definitions(self) -> list[Definition]:
        """The statements, redefinitions included, that rebuild the current dialect's names. Variables are left out."""
        return await self._answer(self._request(definitions))

    async def close(self) -> None:
        """End the worker. A call that is running, and any later one, raises an EvaluationError."""
        await asyncio.shield(asyncio.to_thread(self._replica.close))
        self._waiter.shutdown(wait=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _answer(self, request: Request[T]) -> T:
        async with self._turn:
            self._replica.require_open()
            cancellation = Cancellation()
            try:
                reply = await asyncio.wrap_future(self._waiter.submit(self._send, request, cancellation))
            except asyncio.CancelledError:
                cancellation.cancel()
                raise
            self._journal = reply.journal
            return reply.value
