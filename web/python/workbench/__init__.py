"""The page's calls into diceql. Arguments and replies are JSON, with the shapes of src/engine/protocol.ts."""

from __future__ import annotations

import json
from collections.abc import Callable

import diceql
from workbench import answers, assist, inquiries
from workbench.faults import described
from workbench.jobs import Job, Stopped, reporter
from workbench.wheels import NeedsWheel, fetch_on_import

__all__ = ["fetch_on_import", "handle"]


def _by_name(*calls: Callable[..., object]) -> dict[str, Callable[..., object]]:
    return {call.__name__: call for call in calls}


_JOBS = _by_name(
    answers.answer, answers.export, inquiries.roll, inquiries.fit, inquiries.sensitivity, inquiries.explain
)
_OTHERS = _by_name(assist.read, assist.complete, assist.describe, assist.enclosing, assist.tabulate)
_OTHERS |= _by_name(answers.shares, answers.prepare, answers.play, answers.enter)


def handle(method: str, arguments: str, report: Callable[[int, int], bool]) -> str:
    """`report` takes the states found and the trials played so far, and says whether to go on."""
    reporter.report = report
    try:
        reply = _reply(method, arguments)
    except Stopped:
        reply = {"kind": "stopped"}
    except NeedsWheel as need:
        reply = {"kind": "needs", "module": need.args[0]}
    return json.dumps(reply, allow_nan=False)


def _reply(method: str, arguments: str) -> dict[str, object]:
    given = json.loads(arguments)
    text, dialect = given.get("text"), given.get("dialect")
    if "files" in given:
        given["files"] = tuple((each["name"], each["text"]) for each in given["files"])
    if "limits" in given:
        given["limits"] = diceql.Limits(**given["limits"])
    try:
        if method in _JOBS:
            return {"kind": "value", "value": _JOBS[method](Job(*map(given.pop, Job._fields)), **given)}
        return {"kind": "value", "value": _OTHERS[method](**given)}
    except diceql.DiceError as error:
        return {"kind": "fault", "fault": described(error, text, dialect)}
