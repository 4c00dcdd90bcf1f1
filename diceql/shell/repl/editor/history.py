"""The entries of earlier sessions, in prompt_toolkit's plain text format."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import FileHistory


def history_path() -> Path:
    state = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(state):  # the XDG specification says to ignore a relative path
        state = os.path.expanduser("~/.local/state")
    return Path(state, "diceql", "history")


class TolerantHistory(FileHistory):
    """A history file that never stops the prompt. Where it can't be used, the history lasts for this session."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path
        self._problem = ""
        self._reported = False

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):  # it is reported when there is something to keep
            self._make_private()
        try:
            return list(super().load_history_strings()) if self._path.is_file() else []
        except OSError as error:
            self._problem = error.strerror or "it can't be read"
            return []

    def store_string(self, string: str) -> None:
        try:
            if not self._path.is_absolute():
                self._problem = "there is no home folder"
            elif self._path.is_fifo():  # opening one would wait for a reader
                self._problem = "it isn't an ordinary file"
            else:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.touch(mode=0o600)
                self._make_private()
                super().store_string(string.encode(errors="replace").decode())
        except OSError as error:
            self._problem = error.strerror or "it can't be written"

    def _make_private(self) -> None:
        """A file that was copied or restored may be open to others. A link to /dev/null is left alone."""
        if self._path.is_file() and (mode := self._path.stat().st_mode) & 0o077:
            self._path.chmod(mode & 0o700)

    def take_warning(self) -> str:
        """What went wrong with the file, the first time that this is asked after it did."""
        if self._reported or not self._problem:
            return ""
        self._reported = True
        return f"history isn't being kept in {self._path}: {self._problem.lower()}"
