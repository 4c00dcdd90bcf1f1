"""A worker in a new interpreter, whose state is a `Workspace`."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
from pathlib import Path

from diceql.api.session import run
from diceql.errors import EvaluationError
from diceql.isolated.worker import Listener, Pipes, Worker, serve
from diceql.isolated.workspace import Workspace
from diceql.kernels import bigint

# Loads the very package that the host runs, whatever else on the path has its name.
_BOOTSTRAP = """\
import sys
_, lifeline, root, *sys.path[:] = sys.argv
from importlib import machinery, util
spec = machinery.PathFinder.find_spec("diceql", [root])
package = sys.modules["diceql"] = util.module_from_spec(spec)
spec.loader.exec_module(package)
from diceql.isolated.interpreter import main
main(int(lifeline))
"""


def new_worker() -> Worker[Workspace]:
    """It starts at once, without being waited for."""
    try:
        return Worker(_start)
    except OSError as error:
        raise EvaluationError(f"the worker process could not be started: {error.strerror}") from None


def _start(pipes: Pipes, _: Pipes) -> subprocess.Popen[bytes]:
    root = str(Path(__file__).absolute().parents[2])
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONINSPECT")}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # each thread's buffers would count toward the memory cap
    # Ctrl-C at a terminal is the host's to handle, so the worker gets a session, or on Windows a group, of its own.
    if sys.platform == "win32":
        lifeline, passed, flags = os.getpid(), [], subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    else:
        lifeline, passed, flags = pipes.lifeline, [pipes.lifeline], 0
    return subprocess.Popen(
        [sys.executable or "", "-P", "-c", _BOOTSTRAP, str(lifeline), root, *_import_path(root)],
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


def main(lifeline: int) -> None:
    replies = os.dup(1)
    os.dup2(2, 1)  # whatever a native library prints must not land among the replies
    serve(Pipes(0, replies, lifeline), _prepared)


def _prepared(tell: Listener) -> Workspace:
    gc.set_threshold(50_000)  # tables leave little garbage, and looking for it slows them
    # Loaded now, so that no call pays for the imports out of its time limit.
    bigint.flint()
    run("3d6")
    return Workspace(tell)
