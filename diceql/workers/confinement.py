"""What the operating system enforces on a worker, even while a native call holds the interpreter."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress

# The engine's own estimates should refuse first, with a better message, so the hard cap leaves them room.
_CAP_FACTOR = 1.5
_CAP_MARGIN_MB = 192
_NO_CAP_FROM_MB = 2**40


def end_with_host(lifeline: int) -> None:
    """Exit when the host does, however it ends.

    `lifeline` reads a pipe that only the host holds open; on Windows it is the host's process id.
    """
    if sys.platform == "win32":
        import _winapi

        host = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, lifeline)
        _exit_after(lambda: _winapi.WaitForSingleObject(host, _winapi.INFINITE))
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform != "linux":
        _exit_after(lambda: os.read(lifeline, 1))
        return
    import fcntl
    import signal

    # The pipe's closing sends SIGIO, whose default action needs no interpreter.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGIO})
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    with suppress(BlockingIOError):
        os.read(lifeline, 1)  # returns only if the host has gone already
        os._exit(0)


def _exit_after(wait: Callable[[], object]) -> None:
    import threading

    def watch() -> None:
        wait()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def cap_memory(memory_mb: float) -> None:
    """Make allocations fail once the process has grown well past the memory limit. Only Linux can."""
    if sys.platform != "linux":
        return
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = hard
    with suppress(OSError), open("/proc/self/statm", "rb") as sizes:  # without /proc there is no size to start from
        if memory_mb < _NO_CAP_FROM_MB:
            in_use = int(sizes.read().split()[5]) * resource.getpagesize()
            cap = in_use + int((_CAP_FACTOR * memory_mb + _CAP_MARGIN_MB) * 2**20)
    resource.setrlimit(resource.RLIMIT_DATA, (cap if hard == resource.RLIM_INFINITY else min(cap, hard), hard))
