"""A worker in a new interpreter."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from diceql.errors import EvaluationError
from diceql.workers.worker import Listener, Pipes, State, Worker, serve

# Loads the very package that the host runs, whatever else on the path has its name.
_BOOTSTRAP = """\
import sys
_, lifeline, prepare, root, *sys.path[:] = sys.argv
from importlib import machinery, util
spec = machinery.PathFinder.find_spec("diceql", [root])
package = sys.modules["diceql"] = util.module_from_spec(spec)
spec.loader.exec_module(package)
from diceql.workers.interpreter import main
main(int(lifeline), prepare)
"""


def new_worker(prepare: Callable[[Listener], State]) -> Worker[State]:
    """It starts at once, without being waited for. `prepare` is a function at the top of a module."""
    try:
        return Worker(partial(_start, f"{prepare.__module__}:{prepare.__name__}"))
    except OSError as error:
        raise EvaluationError(f"the worker process could not be started: {error.strerror}") from None


def _start(prepare: str, pipes: Pipes, _: Pipes) -> subprocess.Popen[bytes]:
    root = str(Path(__file__).absolute().parents[2])
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONINSPECT")}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # each thread's buffers would count toward the memory cap
    # Ctrl-C at a terminal is the host's to handle, so the worker gets a session, or on Windows a group, of its own.
    if sys.platform == "win32":
        lifeline, passed, flags = os.getpid(), [], subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    else:
        lifeline, passed, flags = pipes.lifeline, [pipes.lifeline], 0
    return subprocess.Popen(
        [sys.executable or "", "-P", "-c", _BOOTSTRAP, str(lifeline), prepare, root, *_import_path(root)],
        stdin=pipes.requests,
        stdout=pipes.replies,
        stderr=subprocess.DEVNULL,
        env=environment,
        pass_fds=passed,
        start_new_session=True,
        creationflags=flags,
    )


def _import_path(root: str) -> list[str]:
    """The host's import path, without the current directory unless diceql itself is installed there."""
    entries = [entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry)]
    try:
        here = os.path.realpath(os.curdir)
    except OSError:  # the directory has been removed
        return entries
    elsewhere = [entry for entry in entries if os.path.realpath(entry) != here]
    return [*elsewhere, root] if os.path.realpath(root) == here else elsewhere


def main(lifeline: int, prepare: str) -> None:
    replies = os.dup(1)
    os.dup2(2, 1)  # whatever a native library prints must not land among the replies
    serve(Pipes(0, replies, lifeline), resolve_name(prepare))
