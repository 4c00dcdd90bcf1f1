"""The page's calls into diceql. Arguments and replies are JSON, with the shapes of src/engine/protocol.ts."""

from __future__ import annotations

import json
from collections.abc import Callable

import diceql
from workbench import answers, assist
from workbench.offsets import Offsets
from workbench.wheels import NeedsWheel, fetch_on_import

__all__ = ["fetch_on_import", "handle"]

_ASSISTS: dict[str, Callable[..., object]] = {
    call.__name__: call for call in (assist.read, assist.complete, assist.explain, assist.enclosing)
}
_JOBS: dict[str, Callable[..., object]] = {
    call.__name__: call for call in (answers.answer, answers.roll, answers.fit, answers.export)
}


class _Stopped(BaseException):
    """The user no longer wants the answer."""


def handle(method: str, arguments: str, report: Callable[[int, int], bool]) -> str:
    """`report` takes the states found and the trials played so far, and says whether to go on."""

    def progress(so_far: diceql.Progress) -> None:
        if not report(so_far.states, so_far.trials):
            raise _Stopped

    given = json.loads(arguments)
    reply: dict[str, object]
    try:
        if method in _ASSISTS:
            value = _ASSISTS[method](**given)
        else:
            job = answers.Job(given.pop("text"), given.pop("dialect"), diceql.Limits(**given.pop("limits")), progress)
            value = _JOBS[method](job, **given)
        reply = {"kind": "value", "value": value}
    except _Stopped:
        reply = {"kind": "stopped"}
    except NeedsWheel as need:
        reply = {"kind": "needs", "module": need.args[0]}
    except diceql.DiceError as error:
        reply = {"kind": "fault", "fault": _fault(error, json.loads(arguments)["text"])}
    return json.dumps(reply, allow_nan=False)


def _fault(error: diceql.DiceError, text: str) -> dict[str, object]:
    span = error.span if error.span and error.span.source.text == text else None
    offsets = Offsets(text)
    return {
        "message": error.message,
        "hint": error.hint,
        "limit": isinstance(error, diceql.LimitError),
        "place": span and {"from": offsets.in_page(span.start), "to": offsets.in_page(span.end), "line": error.line},
    }
