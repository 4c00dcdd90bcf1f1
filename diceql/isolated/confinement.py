"""What the operating system enforces on a worker, even while a native call holds the interpreter."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

OUT_OF_MEMORY = 86  # the worker's exit status after a MemoryError

# The engine's own estimates should refuse first, with a better message, so the hard cap leaves them room.
_CAP_FACTOR = 1.5
_CAP_MARGIN_MB = 192
_NO_CAP_FROM_MB = 2**40


def end_with_host(lifeline: int) -> None:
    """Exit when the host does, however it ends. `lifeline` reads a pipe that only the host holds open."""
    if sys.platform == "win32":
        return
    import fcntl
    import resource
    import signal

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # the pipe's closing sends SIGIO, whose default action needs no interpreter
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGIO})
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=_exit_at_end_of, args=(lifeline,), daemon=True).start()


def _exit_at_end_of(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(0)


def cap_memory(memory_mb: float) -> None:
    """Make allocations fail once the process has grown well past the memory limit. Only Linux can."""
    if sys.platform != "linux":
        return
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = hard
    with suppress(OSError):  # without /proc there is no size to start from
        if memory_mb < _NO_CAP_FROM_MB:
            in_use = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
            cap = in_use + int((_CAP_FACTOR * memory_mb + _CAP_MARGIN_MB) * 2**20)
    resource.setrlimit(resource.RLIMIT_DATA, (cap if hard == resource.RLIM_INFINITY else min(cap, hard), hard))
