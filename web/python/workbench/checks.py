"""Each `expect` as passed or failed, and the notes that are left."""

from __future__ import annotations

import re
from collections.abc import Sequence

from diceql import Result
from diceql.api.presenting import UNMET, full_labels, notes_of

_MOST_CHECKS = 60


def is_check(result: Result) -> bool:
    """Whether the result is nothing but the verdict of an `expect`."""
    found = result.distribution
    if not (re.match(r"expect\s*\(", result.expression) and len(found) == 1 and found.outcomes()[0] in (True, False)):
        return False
    return found.outcomes()[0] is not any(note.startswith(UNMET) for note in found.notes)


def report(results: Sequence[Result]) -> dict[str, object]:
    """An `expect` that fails deep inside another result is a failed check too."""
    checks: list[dict[str, object]] = []
    for label, result in zip(full_labels(results), results, strict=True):
        unmet = [note.removeprefix(UNMET) for note in result.distribution.notes if note.startswith(UNMET)]
        if unmet or is_check(result):
            checks.append({"label": label, "unmet": unmet, "sampled": result.distribution.sampled})
    checks.sort(key=lambda check: not check["unmet"])
    return {
        "checks": checks[:_MOST_CHECKS],
        "passed": sum(not check["unmet"] for check in checks),
        "checked": len(checks),
        "notes": [note for note in notes_of(results) if not note.startswith(UNMET)],
    }
