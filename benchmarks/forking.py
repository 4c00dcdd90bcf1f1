"""Runs a function in a forked process, so that it inherits no earlier job's caches and can be stopped."""

from __future__ import annotations

import multiprocessing
import resource
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.model import Measurement


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def timed(work: Callable[[], Any], timeout: float) -> tuple[Any, float, float]:
    """The result, its CPU seconds and the megabytes that it added. The timeout ends the process, even in C code."""
    before = peak_mb()
    signal.setitimer(signal.ITIMER_PROF, timeout)
    start = time.thread_time()  # with the timer set, Linux moves the process clock only at each tick
    result = work()
    seconds = time.thread_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    return result, seconds, peak_mb() - before


def in_own_process(measure: Callable[[], Measurement], timeout: float) -> Measurement:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_send, args=(measure, sender))
    child.start()
    sender.close()
    with receiver:
        try:
            return receiver.recv()
        except EOFError:
            child.join()
            if child.exitcode == -signal.SIGPROF:
                return Measurement(timeout, "timeout")
            return Measurement(0, "failed", error=f"ended with status {child.exitcode}")
        finally:
            child.join()


def _send(measure: Callable[[], Measurement], pipe: Connection) -> None:
    try:
        pipe.send(measure())
    except Exception as error:
        pipe.send(Measurement(0, "failed", error=f"{type(error).__name__}: {error}".splitlines()[0][:120]))
