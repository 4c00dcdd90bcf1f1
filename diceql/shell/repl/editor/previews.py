"""Working out what is being typed, in a worker of its own so that neither typing nor Enter ever waits for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from diceql.errors import DiceError, LimitError, ParseError, Source
from diceql.isolated.journal import Journal
from diceql.isolated.replica import Replica
from diceql.limits import Effort, Limits
from diceql.shell.repl.bench.tasks import Entry, preview_entry
from diceql.shell.repl.bench.workbench import Workbench

_SECONDS = 0.5
_MEMORY_MB = 128
_TRIALS = 1000
_LONGEST_PROGRAM = 20_000


class Preview(NamedTuple):
    kind: str  # "result", "error" or "limit"
    text: str


NOTHING = Preview("result", "")


class _Request(NamedTuple):
    entry: Entry
    earlier: tuple[str, ...]
    width: int
    journal: Journal


class Previewer:
    """Only the newest request counts: those that arrive while one is running replace each other."""

    def __init__(self, workbench: Workbench, unicode: bool, on_ready: Callable[[], None]) -> None:
        self._workbench, self._unicode, self._on_ready = workbench, unicode, on_ready
        self._replica = Replica()
        self._waiter = ThreadPoolExecutor(1, "diceql preview")
        self._wanted: _Request | None = None
        self._answer = Future[Preview]()

    def preview(self, programs: Sequence[str], width: int) -> Preview | None:
        """The last program's preview among the names of the others, or None while that is worked out. Never waits."""
        if not programs or sum(map(len, programs)) > _LONGEST_PROGRAM:
            return NOTHING
        workbench = self._workbench
        limits = Limits(min(_SECONDS, workbench.limits.seconds), min(_MEMORY_MB, workbench.limits.memory_mb))
        effort = Effort(min(_TRIALS, workbench.effort.trials), workbench.effort.seed)
        entry = Entry(0, Source(programs[-1]), workbench.dialect, workbench.precision, limits, effort=effort)
        request = _Request(entry, tuple(programs[:-1]), width, workbench.journal)
        if request != self._wanted:
            self._answer.cancel()
            self._wanted, self._answer = request, self._waiter.submit(self._work_out, request)
            self._answer.add_done_callback(lambda _: self._on_ready())
        return self._answer.result() if self._answer.done() else None

    def close(self) -> None:
        self._replica.close()
        self._waiter.shutdown(cancel_futures=True)

    def _work_out(self, request: _Request) -> Preview:
        entry, earlier, width, journal = request
        task = partial(preview_entry, entry=entry, earlier=earlier, width=width, unicode=self._unicode)
        try:
            reply = self._replica.call(journal, task, entry.limits)
        except LimitError:
            return Preview("limit", "too large to preview; Enter runs it")
        except DiceError as error:
            return NOTHING if isinstance(error, ParseError) and error.unfinished else Preview("error", error.message)
        return Preview("result", reply.value)
