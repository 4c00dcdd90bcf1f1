"""Figures as they are printed."""

from __future__ import annotations

from benchmarks.model import Measurement, Rival


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}" if number >= 1 else f"{number:.2g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_figure(seconds * scale)} {unit}"


def megabytes(amount: float | None) -> str:
    return "" if amount is None else "< 1 MB" if amount < 1 else f"{amount:,.0f} MB"


def times(factor: float) -> str:
    return f"{_figure(factor)}×"


def time_taken(measurement: Measurement) -> str:
    if measurement.status == "failed":
        return "refused" if measurement.refused else "failed"
    return ("" if measurement.done else "> ") + duration(measurement.seconds)


def ratio(rival: Rival) -> str:
    return "" if rival.ratio is None else ("" if rival.measurement.done else "> ") + times(rival.ratio)
