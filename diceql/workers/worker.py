"""The one supervisor of child processes: a worker does tasks for its host, and can be killed even in a native call.

The host sends a pickled task. The worker calls it with its own state, sends back any "news" that it tells, and then a
"value" or an "error". How the process starts is the host's choice: the command forks, and a library, whose host may
have threads, pays for a new `interpreter`.
"""

from __future__ import annotations

import math
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from typing import BinaryIO, Generic, NamedTuple, Protocol, TypeVar, cast

from diceql.errors import DiceError
from diceql.kernels import bigint
from diceql.limits import Progress
from diceql.workers.confinement import end_with_host

OUT_OF_MEMORY = 86  # the worker's exit status after a MemoryError

T = TypeVar("T")
State = TypeVar("State")
News = str | Progress  # what a task tells the host while it runs
Listener = Callable[[News], object]


class Process(Protocol):
    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def kill(self) -> None: ...


class Pipes(NamedTuple):
    """One side's ends. The lifeline carries nothing: it closes when the host is gone."""

    requests: int
    replies: int
    lifeline: int

    def close(self) -> None:
        for end in self:
            os.close(end)


class Ended(Exception):
    """The process ended before it answered. A negative `status` is a signal."""

    def __init__(self, status: int, overdue: bool) -> None:
        self.status, self.overdue = status, overdue


class Worker(Generic[State]):
    """The host's handle. One thread at a time may use it, and any thread may `kill` it."""

    def __init__(self, start: Callable[[Pipes, Pipes], Process]) -> None:
        """`start` takes the worker's ends and the host's, and has the new process `serve`."""
        requests, replies, lifeline = os.pipe(), os.pipe(), os.pipe()
        far, near = Pipes(requests[0], replies[1], lifeline[0]), Pipes(requests[1], replies[0], lifeline[1])
        try:
            self._process = start(far, near)
        except OSError:
            near.close()
            raise
        finally:
            far.close()
        self._requests, self._replies = os.fdopen(near.requests, "wb"), os.fdopen(near.replies, "rb")
        self._lifeline = os.fdopen(near.lifeline, "wb")
        self._host = os.getpid()
        self._killed = self._overdue = False

    @property
    def usable(self) -> bool:
        """False also in a forked copy of the host, which must not share the pipes."""
        return not self._killed and self._host == os.getpid() and self._process.poll() is None

    def kill(self) -> None:
        self._killed = True
        if self._host == os.getpid():
            self._process.kill()

    def close(self) -> None:
        """Kill the process, and wait for it to be gone."""
        self.kill()
        if self._host == os.getpid():
            self._process.wait()
            self._replies.close()
            with suppress(OSError):  # a request may be left unsent
                self._requests.close()
        self._lifeline.close()

    def call(self, task: Callable[[State], T], listen: Listener | None = None, seconds: float = math.inf) -> T:
        """The value of a picklable task. Anything that cuts the call short also ends the process."""
        try:
            with self._deadline(seconds):
                with self._connected():
                    _send(self._requests, task)
                while (reply := self._receive())[0] == "news":
                    if listen:
                        listen(cast(News, reply[1]))
        except BaseException:
            self.close()
            raise
        if reply[0] == "error":
            raise cast(DiceError, reply[1])
        return cast(T, reply[1])

    def _receive(self) -> tuple[str, object]:
        with self._connected():
            return cast("tuple[str, object]", pickle.load(self._replies))

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, pickle.UnpicklingError):
            self.kill()
            raise Ended(self._process.wait(), self._overdue) from None

    @contextmanager
    def _deadline(self, seconds: float) -> Iterator[None]:
        if seconds == math.inf:
            yield
            return
        import threading

        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._expire)
        timer.daemon = True
        try:
            timer.start()
            yield
        finally:
            timer.cancel()

    def _expire(self) -> None:
        self._overdue = True
        self.kill()


def serve(pipes: Pipes, prepare: Callable[[Listener], object]) -> None:
    """The worker's side. `prepare` takes the way to tell news, and makes the state that each task is called with."""
    requests, replies = os.fdopen(pipes.requests, "rb"), os.fdopen(pipes.replies, "wb", closefd=False)
    end_with_host(pipes.lifeline)
    state = prepare(lambda news: _send(replies, ("news", news)))
    try:
        while requests.peek(1):
            _send(replies, _reply(partial(pickle.load(requests), state)))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)  # a reply may be half written, and the heap may be at its cap


def _reply(work: Callable[[], object]) -> tuple[str, object]:
    try:
        return "value", work()
    except DiceError as error:
        return "error", error


def _reduce_fraction(number: Fraction) -> tuple[Callable[[int, int], Fraction], tuple[int, int]]:
    """Unpickling a Fraction takes a quadratic gcd, which would stall the host outside any deadline."""
    return bigint.fraction, (number.numerator, number.denominator)


def _send(pipe: BinaryIO, message: object) -> None:
    pickler = pickle.Pickler(pipe, pickle.HIGHEST_PROTOCOL)  # streams, so a huge result is never copied whole
    pickler.dispatch_table = {Fraction: _reduce_fraction}
    pickler.dump(message)
    pipe.flush()
