"""Does ahead of time what a visit would do at every start. It runs inside Pyodide, whose bytecode it makes."""

import gc
import json
import py_compile
import re
import site
import sys
from contextlib import suppress
from importlib import import_module, invalidate_caches
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_SITE = Path(site.getsitepackages()[0])
_NOT_IN_THE_PAGE = ("diceql/shell/", "diceql/isolated/", "diceql/workers/", "diceql/d20/", "diceql/__main__")
_FOR_DEVELOPERS = re.compile(r"^(?!.*dist-info/).*(/(tests?|testing|f2py|_examples)/|\.(pyi|pxd|[ach])$)")
_WARMING = (
    "n = 4\nhighest(n d6, 3) vs d20 + 1\nfor k in 1..2: P(k d6! > 3)\ndef f(x) = if x > 3 then x else f(x + d2)\nf(0)"
)


def _compiled(name: str, source: bytes) -> bytes:
    Path("source.py").write_bytes(source)
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile("source.py", "source.pyc", name, doraise=True, invalidation_mode=unchecked)
    return Path("source.pyc").read_bytes()


def _read(path: str) -> dict[str, bytes]:
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def _write(files: dict[str, bytes]) -> None:
    """Without dates, so that the same files give the same bytes."""
    with ZipFile("out.zip", "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, 9)


def _with_bytecode(files: dict[str, bytes], root: str, loaded_only: bool) -> dict[str, bytes]:
    loaded = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
    wanted = {name for name in files if name.endswith(".py") and (not loaded_only or f"{root}/{name}" in loaded)}
    kept = {name: content for name, content in files.items() if name not in wanted}
    return kept | {f"{name}c": _compiled(name, files[name]) for name in wanted}


def compile_package(wheel: str) -> None:
    files = {name: content for name, content in _read(wheel).items() if not name.startswith(_NOT_IN_THE_PAGE)}
    _write(_with_bytecode(files, "", loaded_only=False))


def compile_wheel(wheel: str) -> None:
    """With bytecode in place of the modules that have been loaded, and without what only its developers need."""
    files = {name: content for name, content in _read(wheel).items() if not _FOR_DEVELOPERS.search(name)}
    _write(_with_bytecode(files, str(_SITE), loaded_only=True))


def compile_library() -> None:
    library = next(path for path in sys.path if path.endswith(".zip"))
    _write(_with_bytecode(_read(library), library, loaded_only=True))


def install(archive: str) -> None:
    with ZipFile(archive) as opened:
        opened.extractall(_SITE)
    invalidate_caches()


def load_everything() -> None:
    """All of diceql, or all that the wheels which are installed allow."""
    own = (".".join(path.relative_to(_SITE).with_suffix("").parts) for path in _SITE.glob("diceql/**/*.pyc"))
    for name in (*sorted(own), "numpy.fft", "numpy.ma", "numpy.random"):
        with suppress(ModuleNotFoundError):
            import_module(name.removesuffix(".__init__"))


def start() -> None:
    """Leaves the interpreter as its snapshot should be, and writes the modules that it doesn't hold."""
    load_everything()
    job = {"files": [], "limits": {"seconds": 60, "memory_mb": 1024}, "view": "exactly", "fractions": False}
    for dialect, text in ("anydice", "output [highest 1 of 2d6]"), ("diceql", _WARMING):
        given = job | {"text": text, "dialect": dialect, "hurry": False, "run": 1}
        reply = json.loads(import_module("workbench").handle("answer", json.dumps(given), lambda *_: True))
        assert reply["kind"] == "value", reply
    loaded = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
    paths = (path for path in _SITE.glob("diceql/**/*.pyc") if str(path) not in loaded)
    _write({str(path.relative_to(_SITE)): path.read_bytes() for path in paths})
    gc.collect()
    gc.freeze()  # or each search for garbage would go through all that is loaded
