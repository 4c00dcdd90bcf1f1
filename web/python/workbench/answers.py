"""Running, rolling, fitting and exporting a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import islice
from math import inf
from typing import NamedTuple

import diceql
from diceql.api.presenting import Options, decimal, full_labels, notes_of, render, shown
from workbench import views

_MOST_ROLLS = 100
_MOST_TARGETS = 200
_LONG_DENOMINATOR = 10**6  # a roll shows such a fraction as a decimal
_FIRST = diceql.Session(precision="auto")  # its copies have no names, and share the games that they solve


class Job(NamedTuple):
    text: str
    dialect: str
    limits: diceql.Limits
    progress: Callable[[diceql.Progress], None]

    def session(self) -> diceql.Session:
        session = _FIRST.copy()
        session.limits, session.dialect, session.progress = self.limits, self.dialect, self.progress
        return session


_latest: dict[tuple[str, str], Sequence[diceql.Result]] = {}  # so that another view or a download costs no second run


def _results(job: Job) -> Sequence[diceql.Result]:
    key = job.text, job.dialect
    if key not in _latest:
        _latest.clear()
        _latest[key] = job.session().run(job.text)
    return _latest[key]


def answer(job: Job, view: str, fractions: bool, hurry: bool) -> dict[str, object]:
    results = _results(job)
    rolls = (
        {"index": index, "label": label}
        for index, (label, result) in enumerate(zip(full_labels(results), results, strict=True))
        if len(result.distribution) > 1 and result.distribution.numeric
    )
    return views.report(results, view, fractions, hurry) | {
        "notes": notes_of(results),
        "targets": list(islice(rolls, _MOST_TARGETS)),
    }


def export(job: Job, format: str, view: str) -> str:
    return "".join(render(_results(job), Options(format, view)))


def roll(job: Job) -> list[dict[str, object]]:
    return list(map(_roll, islice(job.session().rolls(job.text), _MOST_ROLLS)))


def _roll(rolled: diceql.Roll) -> dict[str, object]:
    value, exact, trace = rolled.value, rolled.exact, rolled.trace.removeprefix(f"{rolled.label}: ")
    text = shown(value, not exact)
    if isinstance(value, Fraction) and value.denominator >= _LONG_DENOMINATOR:
        text, exact = decimal(value) if exact else text, False
        trace = trace.replace(f"= {shown(value, most=inf)}", f"≈ {text}")
    return {"label": rolled.label, "value": text, "exact": exact, "trace": trace}


def fit(job: Job, target: int, using: str, view: str) -> dict[str, object]:
    wanted = _results(job)[target].distribution
    fits = diceql.fit(wanted, using.strip() or None, limits=job.limits, progress=job.progress)
    return {
        "searched": fits.searched,
        "sampled": wanted.sampled,
        "charts": views.charts(fits.results(), view),
        "fits": list(map(_fit, fits)),
        "simpler": list(map(_fit, fits.simpler)),
    }


def _fit(found: diceql.Fit) -> dict[str, str]:
    figures = {"distance": found.distance, "mean": found.mean, "stddev": found.stddev}
    return {"source": found.source} | {name: decimal(figure) for name, figure in figures.items()}
