"""Writing between prompts: results to standard output, and everything else to standard error."""

from __future__ import annotations

import math
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from diceql.errors import DiceError, printable
from diceql.output.options import Options
from diceql.shell.progress import Meter
from diceql.shell.terminal import set_encoding, terminal_options, write

_ERROR, _QUIET, _RESET = "\x1b[1;31m", "\x1b[2m", "\x1b[0m"


class Console:
    def __init__(self, options: Options, meter: Meter) -> None:
        self.chosen, self._meter = options, meter

    def result_options(self) -> Options:
        """Asked for each result, since the window may have been resized."""
        set_encoding(sys.stdout, self.chosen.format)
        return terminal_options(sys.stdout, self.chosen)

    def prompt_options(self) -> Options:
        return terminal_options(sys.stdout if sys.stdout.isatty() else sys.stderr, self.chosen)

    def result(self, text: str) -> None:
        write(sys.stdout, [text])

    def working(self, limit: float = math.inf) -> AbstractContextManager[None]:
        self._meter.start(limit)
        return self._meter.shown()

    @contextmanager
    def streaming(self) -> Iterator[Callable[[str], None]]:
        """Somewhere to send a result's text, with progress shown until the first of it comes."""
        with ExitStack() as waiting:
            waiting.enter_context(self.working())

            def send(text: str) -> None:
                waiting.close()
                self.result(text)

            yield send

    def page(self, lines: Iterable[str]) -> None:
        write(sys.stdout, (f"{printable(line)}\n" for line in lines))

    def say(self, message: str) -> None:
        options = terminal_options(sys.stderr, self.chosen)
        lines = textwrap.wrap(printable(message), options.width, break_on_hyphens=False)
        write(sys.stderr, (f"{_QUIET}{line}{_RESET}\n" if options.color else f"{line}\n" for line in lines))

    def notes(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.say(f"note: {note}")

    def error(self, error: DiceError) -> None:
        text = error.render()
        if terminal_options(sys.stderr, self.chosen).color:
            text = text.replace("error:", f"{_ERROR}error:{_RESET}", 1)
        write(sys.stderr, [text, "\n"])

    def interrupted(self) -> None:
        # A table may have been cut off in the middle of a line and of a colour.
        write(sys.stderr, [_RESET * terminal_options(sys.stderr, self.chosen).color, "\n"])
        self.say("Stopped. Your definitions are kept.")
