"""Each file in snapshots/ is a transcript. UPDATE_SNAPSHOTS=1 rewrites the output under its commands."""

import os
import shlex
from pathlib import Path

import pytest

TRANSCRIPTS = sorted((Path(__file__).parent / "snapshots").glob("*.txt"))
PROMPT = "$ diceql"


@pytest.mark.parametrize("path", TRANSCRIPTS, ids=lambda path: path.stem)
def test_transcript(path, command):
    expected = path.read_text(encoding="utf-8")
    entries = []
    for line in expected.splitlines():
        if line.startswith(PROMPT):
            status, out, err = command(*shlex.split(line.removeprefix(PROMPT)))
            marked = "".join(f"! {each}\n" for each in err.splitlines())
            entries.append(f"{line}\n{out}{marked}" + (f"[exit {status}]\n" if status else ""))
    assert entries
    actual = "\n".join(entries)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(actual, encoding="utf-8")
    else:
        assert actual == expected
