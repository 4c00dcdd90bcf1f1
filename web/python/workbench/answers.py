"""Running a project, with any simulation in it shared among workers."""

from __future__ import annotations

import os
from base64 import b64decode, b64encode
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import diceql
from diceql.api.presenting import Ongoing, Options, full_labels, play_share, render
from workbench import checks, views
from workbench.jobs import Job, reporter

_MOST_TARGETS = 200


class _Run(NamedTuple):
    number: int  # as the page counts them
    token: str  # so that no share of one run is entered in another
    ongoing: Ongoing

    @property
    def is_over(self) -> bool:
        return self.ongoing.trials[0] == self.ongoing.trials[1]


_latest: dict[object, _Run] = {}  # so that another view or a download costs no second run


def _key(job: Job) -> object:
    return job.text, job.dialect, job.files


def _begun(job: Job, number: int) -> _Run:
    _latest.clear()
    _latest[_key(job)] = run = _Run(number, os.urandom(8).hex(), Ongoing(job.session(), job.text))
    return run


def results_of(job: Job) -> Sequence[diceql.Result]:
    """Those on show, or else all of them in full."""
    if not (run := _latest.get(_key(job))):
        run = _begun(job, 0)
    if not run.number:
        run.ongoing.refine(job.limits, reporter, finish=True)
    return run.ongoing.results


def answer(job: Job, view: str, fractions: bool, hurry: bool, run: int | None) -> dict[str, object] | None:
    """A simulation goes on only within one `run`. With none, nothing is started."""
    latest = _latest.get(_key(job))
    if run is not None and not (latest and (latest.is_over or latest.number == run)):
        latest = _begun(job, run)
    if not latest:
        return None
    latest.ongoing.refine(job.limits, reporter)
    results, (played, trials) = latest.ongoing.results, latest.ongoing.trials
    rolls = (
        {"index": index, "label": label}
        for index, (label, result) in enumerate(zip(full_labels(results), results, strict=True))
        if len(result.distribution) > 1 and result.distribution.numeric
    )
    return (
        views.report([each for each in results if not checks.is_check(each)], view, fractions, hurry)
        | checks.report(results)
        | {
            "targets": list(islice(rolls, _MOST_TARGETS)),
            "simulation": None if latest.is_over else {"token": latest.token, "played": played, "trials": trials},
        }
    )


def export(job: Job, format: str, view: str) -> str:
    return "".join(render(results_of(job), Options(format, view)))


def _with_token(token: str) -> Ongoing | None:
    return next((run.ongoing for run in _latest.values() if run.token == token), None)


def shares(token: str) -> dict[str, object]:
    subjects, waiting = ongoing.shares() if (ongoing := _with_token(token)) else (b"", [])
    return {"subjects": b64encode(subjects).decode(), "waiting": waiting}


def prepare(limits: diceql.Limits) -> bool:
    """Load what trials need, so that no share waits for that."""
    return diceql.evaluate("d2", limits=limits, precision="sample", trials=1).sampled


def play(subjects: str, share: list[int], limits: diceql.Limits) -> str:
    return b64encode(play_share(b64decode(subjects), share[0], share[1], limits, reporter)).decode()


def enter(token: str, share: list[int], played: str) -> None:
    if ongoing := _with_token(token):
        ongoing.enter(share[0], b64decode(played))
