"""The worker process: takes tasks from its standard input and answers on its standard output."""

from __future__ import annotations

import gc
import os
import pickle
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import BinaryIO

from diceql.api.session import run
from diceql.errors import DiceError, EvaluationError, brief
from diceql.isolated import confinement
from diceql.isolated.workspace import Workspace
from diceql.kernels import bigint


def serve(lifeline: int) -> None:
    requests, replies = open(0, "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # whatever a native library prints must not land among the replies
    confinement.end_with_host(lifeline)
    gc.set_threshold(50_000)  # tables leave little garbage, and looking for it slows them
    # Loaded now, so that no call pays for the imports out of its time limit.
    bigint.flint()
    run("3d6")
    workspace = Workspace(partial(_send, replies, "news"))
    _send(replies, "ready", None)
    try:
        while requests.peek(1):
            _send(replies, *_answer(workspace, pickle.load(requests)))
    except MemoryError:
        os._exit(confinement.OUT_OF_MEMORY)  # a reply may be half written, and the heap is at its cap


def _answer(workspace: Workspace, request: bytes) -> tuple[str, object]:
    try:
        task, memory_mb = pickle.loads(request)
        confinement.cap_memory(memory_mb)
        return "value", (task(workspace), workspace.take_new_steps())
    except DiceError as error:
        return "error", error
    except MemoryError:
        raise
    except Exception as error:
        fault = brief(f"{type(error).__name__}: {error}", 200)
        return "error", EvaluationError(f"diceql failed unexpectedly with {fault}", hint="please report this fault")


def _reduce_fraction(number: Fraction) -> tuple[Callable[[int, int], Fraction], tuple[int, int]]:
    """Unpickling a Fraction takes a quadratic gcd, which would stall the host outside any deadline."""
    return bigint.fraction, (number.numerator, number.denominator)


def _send(replies: BinaryIO, kind: str, content: object) -> None:
    pickler = pickle.Pickler(replies, pickle.HIGHEST_PROTOCOL)  # streams, so a huge result is never copied whole
    pickler.dispatch_table = {Fraction: _reduce_fraction}
    pickler.dump((kind, content))
    replies.flush()
