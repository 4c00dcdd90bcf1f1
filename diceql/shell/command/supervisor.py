"""Runs the command's work in a child process.

A native call holds the interpreter until it returns. A parent that only waits can still show progress, answer Ctrl-C
at once, and explain a child that the system ended for want of memory.

The workers of `isolated/` can't do this job, nor this one theirs. The command has no threads yet and one thing to do,
so it forks, and the child has its imports and its terminal. A library's host may have threads, so it pays for a new
interpreter, and keeps it for many calls. What ties either child to its parent is `end_with_host`.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NoReturn

from diceql.errors import LimitError
from diceql.isolated.confinement import end_with_host
from diceql.shell.interrupts import raise_on_ctrl_c
from diceql.shell.progress import Meter

# Takes a function to call before it prints anything, and returns an exit status.
Work = Callable[[Callable[[], None]], int]


def run_here(work: Work, meter: Meter) -> int:
    raise_on_ctrl_c()
    with ExitStack() as stack:
        stack.enter_context(meter.shown())
        return work(stack.close)


def run_supervised(work: Work, meter: Meter) -> int:
    if sys.platform == "win32":
        return run_here(work, meter)
    passed_on = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    # Each pipe carries one message, by being closed: the child is ready to print; the progress line is gone; the
    # parent is gone.
    (await_ready, say_ready), (await_clear, say_clear), (lifeline, say_gone) = os.pipe(), os.pipe(), os.pipe()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, passed_on)
    try:
        child = os.fork()
    except OSError:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return run_here(work, meter)
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    for number in passed_on:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on if child else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    for end in (say_ready, await_clear, lifeline) if child else (await_ready, say_clear, say_gone):
        os.close(end)
    if not child:
        end_with_host(lifeline)
        _serve(work, say_ready, await_clear)
    with meter.shown():
        os.read(await_ready, 1)
    os.close(say_clear)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if received or -status in passed_on:
        return 128 + (received[0] if received else -status)
    if status < 0:
        raise LimitError(
            f"the system ended the work ({signal.strsignal(-status)}), most likely for want of memory",
            hint="set --max-memory-mb to what this machine can spare",
        )
    return status


def _serve(work: Work, say_ready: int, await_clear: int) -> NoReturn:
    waiting = [say_ready]

    def before_printing() -> None:
        if waiting:
            os.close(waiting.pop())
            os.read(await_clear, 1)

    status = 1
    try:
        status = work(before_printing)
    except Exception:
        before_printing()
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)  # the work flushes its own output, and freeing a large result piece by piece takes seconds
