"""Looking at a session's worker from outside."""

import os
import signal
import time


def worker_pid(session):
    return session._replica._worker._process.pid


def freeze(session):
    """Leave the worker as deaf as it is in a long native call."""
    pid = worker_pid(session)
    os.kill(pid, signal.SIGSTOP)
    return pid


def is_reaped(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def is_busy(session):
    return session._replica._applied is None


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
