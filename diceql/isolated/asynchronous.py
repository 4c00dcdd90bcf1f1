"""A session with a hard deadline, for hosts that run an asyncio loop."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

from diceql.api.session import Results, Session, Variables
from diceql.base.precision import Precision
from diceql.distribution import Distribution
from diceql.isolated.calls import Call, SessionBase, definitions
from diceql.isolated.replica import Cancellation
from diceql.isolated.worker import T
from diceql.limits import Limits
from diceql.results import Definition, Program, Roll


class AsyncIsolatedSession(SessionBase):
    """An `IsolatedSession` whose methods are awaited. Cancelling a call kills its work and changes nothing.

    Calls take turns, in the order that they were made. `progress` is called on a thread of the session's own.
    Close it, or use `async with`.
    """

    def _prepare_turns(self) -> None:
        self._turn = asyncio.Lock()
        # Its own thread, so that long calls can't fill the loop's default executor.
        self._waiter = ThreadPoolExecutor(1, "diceql")

    async def run(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str | None = None,
        precision: Precision | None = None,
        overrides: Variables | None = None,
    ) -> Results:
        """Every result of the program. `variables` stay set; the other arguments hold for this call."""
        return await self._answer(self._call(Session.run, program, variables, limits, dialect, precision, overrides))

    async def evaluate(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str | None = None,
        precision: Precision | None = None,
        overrides: Variables | None = None,
    ) -> Distribution:
        """The program's last result."""
        return await self._answer(
            self._call(Session.evaluate, program, variables, limits, dialect, precision, overrides)
        )

    async def roll(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        seed: int | None = None,
        dialect: str | None = None,
        overrides: Variables | None = None,
    ) -> Roll:
        """One roll of the program's last result. Without a seed it uses the system's randomness."""
        return await self._answer(
            self._call(partial(Session.roll, seed=seed), program, variables, limits, dialect, None, overrides)
        )

    async def definitions(self) -> list[Definition]:
        """The statements, redefinitions included, that rebuild the current dialect's names. Variables are left out."""
        return await self._answer(self._call(definitions))

    async def close(self) -> None:
        """End the worker. A call that is running, and any later one, raises an EvaluationError."""
        await asyncio.shield(asyncio.to_thread(self._replica.close))
        self._waiter.shutdown(wait=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _answer(self, call: Call[T]) -> T:
        async with self._turn:
            self._replica.require_open()
            cancellation = Cancellation()
            try:
                reply = await asyncio.wrap_future(self._waiter.submit(self._send, call, cancellation))
            except asyncio.CancelledError:
                cancellation.cancel()
                raise
            self._journal = reply.journal
            return reply.value
