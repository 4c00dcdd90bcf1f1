"""Runs the command's work in a forked worker, which has the command's imports and its terminal.

A native call holds the interpreter until it returns. A parent that only waits can still show progress, answer Ctrl-C
at once, and explain a child that the system ended for want of memory.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from diceql.errors import LimitError
from diceql.limits import ProgressCallback
from diceql.shell.interrupts import raise_on_ctrl_c
from diceql.shell.progress import Meter
from diceql.workers.worker import OUT_OF_MEMORY, Ended, Listener, Pipes, Worker, serve

_PASSED_ON = () if sys.platform == "win32" else (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WAKE_SECONDS = 0.1

# Works the answer out, and returns what prints it: the progress line must be gone in between.
Work = Callable[[ProgressCallback], Callable[[], None]]


def run_here(work: Work, meter: Meter) -> int:
    raise_on_ctrl_c()
    with meter.shown():
        show = work(meter.update)
    show()
    return 0


def run_forked(work: Work, meter: Meter) -> int:
    if sys.platform == "win32":
        return run_here(work, meter)
    try:
        worker: Worker[_Job] = Worker(partial(_Fork, work))
    except OSError:
        return run_here(work, meter)
    try:
        with closing(worker), _killed_by_signals(worker) as received:
            with meter.shown():
                worker.call(_Job.work_out, meter.update)
            worker.call(_Job.show)
    except Ended as ended:
        if ended.status == OUT_OF_MEMORY:
            raise MemoryError from None
        if ended.status >= 0:
            return ended.status
        if not received and -ended.status not in _PASSED_ON:
            raise LimitError(
                f"the system ended the work ({signal.strsignal(-ended.status)}), most likely for want of memory",
                hint="set --max-memory-mb to what this machine can spare",
            ) from None
        received.append(-ended.status)
    os._exit(128 + received[0] if received else 0)  # the parent has nothing to flush, and tidying up takes 2 ms


@contextmanager
def _killed_by_signals(worker: Worker[_Job]) -> Iterator[list[int]]:
    """Gives the signals that have come so far."""
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        worker.kill()

    for number in _PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    # Python handles a signal that comes just before a read only when that read is interrupted.
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, _WAKE_SECONDS, _WAKE_SECONDS)
    try:
        yield received
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class _Job:
    """The worker's state. It keeps the answer until it is killed: freeing a large one piece by piece takes seconds."""

    def __init__(self, work: Work, tell: Listener) -> None:
        self._work, self._tell = work, tell

    def work_out(self) -> None:
        self._show = self._work(self._tell)

    def show(self) -> None:
        self._show()


class _Fork:
    """A child as `subprocess` would give it, but that is known to have ended only once it is waited for."""

    def __init__(self, work: Work, own: Pipes, parents: Pipes) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, a child leaves no status
        self._status: int | None = None
        self._pid = os.fork()
        if not self._pid:
            try:
                parents.close()
                serve(own, partial(_Job, work))
            except Exception:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(1)

    def poll(self) -> int | None:
        return self._status

    def wait(self) -> int:
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._status

    def kill(self) -> None:
        if self._status is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
