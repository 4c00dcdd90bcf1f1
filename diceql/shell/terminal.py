"""What a stream can show, and writing to it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TextIO

from diceql.output.options import Options

ERASE_LINE = "\r\x1b[K"

_SIGNS = "█▏▁…≈≤≥·"
_PIPED_WIDTH = 80
_NARROWEST = 20
_PROGRESS_DELAY, _PROGRESS_INTERVAL = 1.0, 0.2


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()


def _takes_escapes(stream: TextIO | None) -> bool:
    return is_terminal(stream) and os.environ.get("TERM") != "dumb"


def terminal_options(stream: TextIO, options: Options) -> Options:
    """The options with the width, colour and signs that suit the stream."""
    return options._replace(
        width=max(_NARROWEST, _width(stream)),
        color=_takes_escapes(stream) and not os.environ.get("NO_COLOR"),
        unicode=_encodable(_SIGNS, stream) == _SIGNS and not _ascii_by_choice(),
    )


def _ascii_by_choice() -> bool:
    """Python writes UTF-8 in the C locale, even where the user has asked for that locale by name."""
    overridden = os.environ.get("PYTHONIOENCODING") or os.environ.get("PYTHONUTF8")
    return os.environ.get("LC_ALL") in ("C", "POSIX") and not overridden


def _width(stream: TextIO) -> int:
    with suppress(ValueError):
        if (columns := int(os.environ.get("COLUMNS", ""))) > 0:
            return columns
    with suppress(OSError, ValueError):
        return os.get_terminal_size(stream.fileno()).columns or _PIPED_WIDTH
    return _PIPED_WIDTH


def _encodable(text: str, stream: TextIO) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def write(stream: TextIO, chunks: Iterable[str]) -> None:
    """Write and flush. A character that the stream's encoding lacks is spelled as an escape."""
    for chunk in chunks:
        stream.write(chunk if chunk.isascii() else _encodable(chunk, stream))
    stream.flush()


@contextmanager
def progress() -> Iterator[None]:
    """While the block lasts over a second, show the time that it has taken, if standard error is a terminal."""
    stream = sys.stderr
    if not _takes_escapes(stream):
        yield
        return
    import threading

    finished, start = threading.Event(), monotonic()

    def count() -> None:
        if finished.wait(_PROGRESS_DELAY):
            return
        with suppress(OSError, ValueError):
            room = _width(stream) - 1  # a line that wraps can't be erased
            while not finished.is_set():
                write(stream, [ERASE_LINE + f"working... {monotonic() - start:.0f} s (Ctrl-C stops)"[:room]])
                finished.wait(_PROGRESS_INTERVAL)
            write(stream, [ERASE_LINE])

    counter = threading.Thread(target=count, daemon=True)
    counter.start()
    try:
        yield
    finally:
        finished.set()
        counter.join()
