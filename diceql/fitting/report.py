"""A ranking as text in each format."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from diceql.fitting.search import Fit, Fits
from diceql.limits import Limits
from diceql.output.content.intervals import simulation_text
from diceql.output.formats import markdown, table
from diceql.output.options import Options
from diceql.output.spelling import one_line
from diceql.output.tables.report import sections_of
from diceql.output.tables.sections import Column, Section

_SMALLEST_SHOWN = 0.0001


def fits_text(fits: Fits, options: Options, limits: Limits | None = None) -> Iterator[str]:
    simulation = simulation_text([fits.target])
    gained = {"sampled": True, "trials": fits.target.trials} if simulation else {}
    if options.format == "plain":
        yield from (f"{float(fit.distance):.10g} {fit.source}\n" for fit in fits)
        yield from [f"not exact: the target is {simulation}\n"] * bool(simulation)
    elif options.format == "csv":
        yield ",".join(["source,distance,mean,stddev", *gained]) + "\n"
        for source, *figures in ({**_record(fit), **gained}.values() for fit in fits):
            # No sign leads the cell, or a spreadsheet would run it; only listed faces have commas.
            yield f'"{"0 " * str(source).startswith("-")}{source}",{",".join(map(str, figures)).lower()}\n'
    elif options.format == "jsonl":
        yield from (json.dumps({**_record(fit), **gained}) + "\n" for fit in fits)
    elif options.format == "json":
        lists = {"fits": list(map(_record, fits)), "simpler": list(map(_record, fits.simpler))}
        yield (
            json.dumps({"version": 1, "target": fits.label, "searched": fits.searched, **gained, **lists}, indent=2)
            + "\n"
        )
    else:
        layout = markdown if options.format == "markdown" else table
        yield from layout.sections_text(_sections(fits, options, limits), options)


def _record(fit: Fit) -> dict[str, str | float]:
    return {"source": fit.source, "distance": float(fit.distance), "mean": fit.mean, "stddev": fit.stddev}


def _sections(fits: Fits, options: Options, limits: Limits | None) -> list[Section]:
    meaning = "The distance is the largest gap between at-least chances, from 0 to 1."
    sections = [Section(f"closest to {one_line(fits.label)}", (), _columns(fits, options), [meaning, fits.searched])]
    if fits.simpler and fits[0].distance:
        sections.append(Section("simpler, but not as close", (), _columns(fits.simpler, options)))
    target, first = fits.results(1, limits)
    return [*sections, *sections_of([target._replace(label="target"), first], options)]


def _columns(fits: Sequence[Fit], options: Options) -> list[Column]:
    return [
        Column("formula", [fit.source for fit in fits], "left"),
        Column("distance", [_distance(fit, options) for fit in fits], "point"),
        Column("mean", [f"{fit.mean:.2f}" for fit in fits], "point"),
        Column("std dev", [f"{fit.stddev:.2f}" for fit in fits], "point"),
    ]


def _distance(fit: Fit, options: Options) -> str:
    if options.fractions and not isinstance(fit.distance, float):
        return str(fit.distance)
    distance = float(fit.distance)
    return f"{distance:.4f}" if distance >= _SMALLEST_SHOWN else f"<{_SMALLEST_SHOWN}" if distance else "0"
