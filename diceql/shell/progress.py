"""The line that tells how long work has run, what it has found, and the time that it has left."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from diceql.limits import Progress, magnitude
from diceql.output.content.intervals import interval_text
from diceql.output.spelling import in_ascii
from diceql.shell.terminal import takes_escapes, width_of, write

_ERASE_LINE = "\r\x1b[K"
_DELAY, _INTERVAL = 1.0, 0.2
_ENDLESS = 1e9  # seconds that are as good as no limit


class Meter:
    """The work calls `update`, and a thread draws."""

    def __init__(self) -> None:
        self.start()

    def update(self, news: object) -> None:
        if isinstance(news, Progress):
            self._news, self._deadline = news, monotonic() + magnitude(news.seconds_left)

    def start(self, limit: float = math.inf) -> None:
        self.update(Progress(0, limit, 0))

    def line(self, seconds: float) -> str:
        news, left = self._news, self._deadline - monotonic()
        found = f", {news.trials:,} trials" if news.trials else f", {news.states:,.0f} states" * (news.states > 1)
        if news.trials and news.figure and math.isfinite(total := sum(news.figure)):
            found += f", mean {in_ascii(interval_text(total / 2, *news.figure))}"
        limit = f", {left:,.0f} s left of the limit" * (0 <= left < _ENDLESS)
        return f"working... {seconds:.0f} s{found}{limit} (Ctrl-C stops)"

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Draw while the block lasts over a second, if standard error is a terminal."""
        stream = sys.stderr
        if not takes_escapes(stream):
            yield
            return
        import threading

        finished, start = threading.Event(), monotonic()

        def draw() -> None:
            if finished.wait(_DELAY):
                return
            with suppress(OSError, ValueError):
                while not finished.is_set():
                    room = width_of(stream) - 1  # a line that wraps can't be erased
                    write(stream, [_ERASE_LINE + self.line(monotonic() - start)[:room]])
                    finished.wait(_INTERVAL)
                write(stream, [_ERASE_LINE])

        drawer = threading.Thread(target=draw, daemon=True)
        drawer.start()
        try:
            yield
        finally:
            finished.set()
            drawer.join()
