"""Files as people save them, in UTF-8 or UTF-16 with any line ending, and which of them a program may read."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from diceql.base.suggestions import nearest
from diceql.errors import DiceError, EvaluationError, LimitError, ParseError, Source, Span, brief

_MOST_MEGABYTES = 5  # of a file that a program names
# Other texts and comments are matched too, so that nothing inside them is taken for a call.
_LOAD = r"""(?<![\w.])(load\(\s*(?:path\s*=\s*)?)["“]((?:[^"”\\\n]|\\.)*)["”]|"(?:[^"\\\n]|\\.)*"|#.*"""
_SAVE_AS_TEXT = "save it as plain text in UTF-8"
_DOCUMENTS = (
    (b"{\\rtf", "a rich text (RTF) document"),
    (b"PK\x03\x04", "a zip archive or an office document"),
    (b"%PDF-", "a PDF document"),
    (b"\x1f\x8b", "a gzip archive"),
)


class UnreadableFileError(DiceError):
    """The path names nothing that can be read."""


class Disk:
    """Every file that this process may read: for a user's own programs."""


Files: TypeAlias = Mapping[str, str] | str | os.PathLike[str] | Disk | None


def checked_files(files: Files) -> Files:
    if files is None or isinstance(files, Mapping | Disk):
        return files
    if not isinstance(files, str | os.PathLike) or not os.path.isdir(files):
        hint = 'write files={"rules.dice": text}, or name a folder that exists'
        raise EvaluationError("files must be a mapping from names to texts, or a folder", hint=hint)
    return os.path.abspath(files)


def beside(file: str, path: str) -> str:
    """The name of the file that `file` means by this path."""
    return os.path.normpath(os.path.join(os.path.dirname(file), path)).replace(os.sep, "/")


def loaded_paths(text: str) -> list[str]:
    return [re.sub(r"\\(.)", r"\1", found[2]) for found in re.finditer(_LOAD, text) if found[1]]


def with_paths(text: str, change: Callable[[str], str]) -> str:
    """A statement with other paths in its calls of `load`, for when it leaves its file."""

    def changed(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        return found[1] + '"' + re.sub(r'["\\]', r"\\\g<0>", change(*loaded_paths(found[0]))) + '"'

    return re.sub(_LOAD, changed, text) if "load(" in text else text


class Reader:
    """Reads each file once, so that a call sees one version of it, and the next call sees any change."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.texts: dict[str, str] = {}  # as `files`, these repeat the call
        self.made: dict[str, object] = {}

    def read(self, path: str, where: Span) -> Source:
        name = beside(where.source.name, path)
        if name not in self.texts:
            try:
                self.texts[name] = self._text(path, name, f'"{brief(name, 200)}"')
            except UnreadableFileError as error:
                raise EvaluationError(error.message, where, error.hint) from None
            except DiceError as error:
                raise error.at(where) from None
        return Source(self.texts[name], name)

    def _text(self, path: str, name: str, title: str) -> str:
        if isinstance(self._files, Mapping):
            keys = {beside("", str(key)): key for key in self._files}
            if name not in keys:
                raise _missing(title, name, keys)
            if not isinstance(text := self._files[keys[name]], str):
                raise UnreadableFileError(f"files must give text for {title}, not {type(text).__name__}")
            require_size(len(text), title, _MOST_MEGABYTES)
            return _tidied(text)
        place = name
        if isinstance(self._files, str | os.PathLike):
            folder = os.path.join(os.path.realpath(self._files), "")
            place = os.path.realpath(os.path.join(folder, name))
            # A way out and back in is refused too, since it would tell what the folder is called.
            if os.path.isabs(path) or name.split("/")[0] == ".." or not os.path.join(place, "").startswith(folder):
                hint = "give a relative path that stays inside it"
                raise UnreadableFileError(f"can't read {title}: it leads out of the folder of files", hint=hint)
        if os.path.exists(place) and not os.path.isfile(place) and not os.path.isdir(place):
            raise UnreadableFileError(f"can't read {title}: it is a pipe or a device")  # which may never end
        return decoded(read_bytes(place, name, title, _MOST_MEGABYTES), title, name)


def read_bytes(place: str, name: str, title: str, megabytes: int) -> bytes:
    """Messages tell of the `name`, and never of the `place` on the disk."""
    if os.path.isdir(place):
        raise UnreadableFileError(f"can't read {title}: it is a folder", hint="name a file inside it")
    try:
        with open(place, "rb") as file:
            data = file.read(megabytes * 2**20 + 1)
    except FileNotFoundError:
        _, _, others = next(os.walk(os.path.dirname(place) or "."), ("", [], []))
        raise _missing(title, name, [os.path.join(os.path.dirname(name), each) for each in others]) from None
    except OSError as error:
        raise UnreadableFileError(f"can't read {title}: {(error.strerror or str(error)).lower()}") from None
    except ValueError:
        raise UnreadableFileError(f"can't read {title}: no file can have that name") from None
    require_size(len(data), title, megabytes)
    return data


def require_size(size: int, title: str, megabytes: int) -> None:
    if size > megabytes * 2**20:
        raise LimitError(f"{title} is larger than {megabytes} MB, the most that it may be")


def _missing(title: str, name: str, others: Iterable[str]) -> UnreadableFileError:
    by_ending = {os.path.basename(other): other for other in others}
    meant = nearest(os.path.basename(name), by_ending, cutoff=0.7)
    hint = f'did you mean "{by_ending[meant]}"?' if meant else ""
    return UnreadableFileError(f"can't read {title}: there is no such file", hint=hint)


def decoded(data: bytes, title: str, name: str) -> str:
    for signature, kind in _DOCUMENTS:
        if data.startswith(signature):
            raise ParseError(f"{title} is {kind}, not plain text", hint=_SAVE_AS_TEXT)
    from json import detect_encoding  # tells the Unicode forms apart by rule, where a guesser misreads "d20≥15"

    encoding = detect_encoding(data)
    text = _tidied(data.decode(encoding, "replace"))
    if "\0" in text:
        raise ParseError(f"{title} holds binary data, not text", hint=_SAVE_AS_TEXT)
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        start = len(_tidied(error.object[: error.start].decode(error.encoding)))
        raise ParseError(
            f"the encoding of {title} is not UTF-8 or UTF-16: byte 0x{error.object[error.start]:02X} can't be read",
            Span(Source(text, name), start, start + 1),
            _SAVE_AS_TEXT,
        ) from None
    return text


def _tidied(text: str) -> str:
    """With one kind of line end, and without the marks that editors put at the start and end of a file."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.lstrip("\ufeff").rstrip("\x1a")
