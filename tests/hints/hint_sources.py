"""Finds the hints and notes in the package's source, so that a new one is tested without being listed."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

import diceql

PACKAGE = Path(diceql.__file__).parent
HOLE = "◻"  # stands for what an f-string fills in
_OFFERS = re.compile(r"\b(?:write|as in|such as|use|looks like|the form is|ask for)\b")
_NAMED = re.compile(r"(?i)hint|advice|instead")


class Written(NamedTuple):
    file: str
    line: int
    last_line: int
    text: str

    def matches(self, told):
        return re.search(".*".join(map(re.escape, self.text.split(HOLE))), told)


def written_hints():
    """Each string that is passed or named as a hint, or has the words of an offer."""
    found = set()
    for path in PACKAGE.rglob("*.py"):
        module = ast.parse(path.read_text(encoding="utf-8"))
        as_hints = {each for node in ast.walk(module) for hint in _hints_of(node) for each, _ in _strings(hint)}
        for node, text in _strings(module):
            if " " in text and (node in as_hints or _OFFERS.search(text)):
                found.add(Written(path.relative_to(PACKAGE).as_posix(), node.lineno, node.end_lineno, text))
    return sorted(found)


def _hints_of(node):
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Error"):
        return node.args[2:]
    if isinstance(node, ast.keyword) and _NAMED.search(node.arg or ""):
        return [node.value]
    if isinstance(node, ast.Assign | ast.AugAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return [node.value] if _NAMED.search(ast.unparse(target)) else []
    return []


def _strings(node):
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node, node.value
    elif isinstance(node, ast.JoinedStr):
        yield node, "".join(part.value if isinstance(part, ast.Constant) else HOLE for part in node.values)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # a docstring
        for child in ast.iter_child_nodes(node):
            yield from _strings(child)
