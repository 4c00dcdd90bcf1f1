"""What the panels ask about a project: a roll, plainer dice, the numbers that matter, and where the work went."""

from __future__ import annotations

from fractions import Fraction
from itertools import islice
from math import inf

import diceql
from diceql.api.presenting import decimal, sensitivities, shown
from workbench import views
from workbench.answers import results_of
from workbench.jobs import Job, reporter

_MOST_ROLLS = 100
_LONG_DENOMINATOR = 10**6  # a roll shows such a fraction as a decimal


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
    wanted = results_of(job)[target].distribution
    fits = diceql.fit(wanted, using.strip() or None, limits=job.limits, progress=reporter)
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


def sensitivity(job: Job) -> dict[str, object]:
    found = sensitivities(job.session(), [diceql.parse(job.text, job.dialect, job.limits)])
    return views.with_tornado(found.results, found.chart())


def explain(job: Job, lowered: bool) -> list[str]:
    """In a session of its own, since a game that is already solved takes no work."""
    return job.session(afresh=True).explain(job.text, lowered)[1]
