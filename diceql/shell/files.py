"""The programs that the command and the prompt are given as files."""

from __future__ import annotations

import os
import sys

from diceql.api.session import parse
from diceql.base.files import UnreadableFileError, decoded, read_bytes, require_size
from diceql.errors import Source
from diceql.limits import Limits
from diceql.results import Program

STANDARD_INPUT = "-"

_MOST_MEGABYTES = 64  # so that an endless pipe or device ends in a message


def parse_source(source: Source, limits: Limits | None = None, dialect: str | None = None) -> Program:
    return parse(source.text, dialect or dialect_of(source.name), limits, source.name)


def dialect_of(path: str) -> str:
    return "anydice" if path.lower().endswith(".anydice") else "diceql"


def read_source(path: str | os.PathLike[str]) -> Source:
    path = os.fspath(path)
    if path != STANDARD_INPUT:
        return Source(decoded(read_bytes(path, path, f'"{path}"', _MOST_MEGABYTES), f'"{path}"', path), path)
    if sys.stdin is None:
        raise UnreadableFileError("can't read standard input: it is closed")
    try:
        data = sys.stdin.buffer.read(_MOST_MEGABYTES * 2**20 + 1)
    except OSError as error:
        raise UnreadableFileError(f"can't read standard input: {(error.strerror or str(error)).lower()}") from None
    require_size(len(data), "standard input", _MOST_MEGABYTES)
    return Source(decoded(data, "standard input", "<stdin>"), "<stdin>")
