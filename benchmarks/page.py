"""Writes docs/performance.md and its chart from a full run."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path
from string import Template

from benchmarks import anydice_cases, chart, compare, races, tables, units, worker
from benchmarks.environments import ROOT
from benchmarks.model import Growth, Report, Rival, Row
from benchmarks.workloads import ROLLS

TEMPLATE = Path(__file__).with_name("page_template.md")


def publish(report: Report, folder: Path = ROOT / "docs") -> None:
    chart.draw(report, folder / "performance.svg")
    outgrown = [each for each in report.growth if (each.misses if each.family.most_growth else tables.outgrowth(each))]
    page = Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        verdict=_verdict(report),
        summary=_summary(report),
        losses=_losses(report),
        results="\n\n".join(f"### {section}\n\n{_results(rows)}" for section, rows in report.sections.items()),
        families=len(report.growth),
        growth="\n".join([tables.header(("Work", "Time", "Grew", "Answer grew")), *map(_growth, outgrown)]),
        slack=tables.SLACK,
        machine=_machine(),
        versions=", ".join(f"{package} {version}" for package, version in report.versions.items()),
        timeout=units.duration(report.timeout),
        most_runs=worker.MOST_RUNS,
        rounds=compare.ROUNDS,
        plenty=units.duration(worker.PLENTY_SECONDS),
        patience=units.duration(races.PATIENCE * report.timeout),
        anydice_timeout=units.duration(anydice_cases.TIMEOUT),
        rolls=f"{ROLLS:,}",
    )
    (folder / "performance.md").write_text(page, encoding="utf-8")


def _ratio(rival: Rival) -> str:
    ratio = units.time_taken(rival.measurement) if rival.ratio is None else units.ratio(rival)
    return f"**{ratio}**" if rival.wins else ratio


def _results(rows: list[Row]) -> str:
    """Rows that all have one same peer need no table."""
    if {len(row.rivals) for row in rows} == {1} and len({row.rivals[0].library for row in rows}) == 1:
        return ", ".join(f"`{row.name}` {_ratio(row.rivals[0])}" for row in rows) + "."
    peers = (", ".join(f"{rival.library} {_ratio(rival)}" for rival in row.rivals) for row in rows)
    cells = ((f"`{row.name}`", units.time_taken(row.ours), own) for row, own in zip(rows, peers, strict=True))
    return "\n".join([tables.header(("Work", "Time", "Peers")), *map(tables.line, cells)])


def _growth(growth: Growth) -> str:
    family, note = growth.family, "" if growth.family.most_growth else tables.outgrowth(growth)
    figures = (units.times(growth.time), units.times(growth.answer)) if growth.done else ("", "")
    return tables.line(
        (f"`{family.large}`", units.time_taken(growth.large), figures[0], f"{figures[1]} {note}".strip())
    )


def _verdict(report: Report) -> str:
    """A row that is only lost is in the table of losses."""
    misses = [miss for miss in report.misses if not miss.endswith("under 1×")]
    if not misses:
        return "No other target is missed, and the answers agree."
    return "\n".join(["These other targets or checks are missed:", "", *(f"- {miss}." for miss in misses)])


def _summary(report: Report) -> str:
    lines = [tables.header(("Section", "Peers", "Rows won", "Geometric mean", "Worst row", "Target for the mean"))]
    for section, rows in report.sections.items():
        if ratios := report.ratios(section):
            peers = dict.fromkeys(rival.library for row in rows for rival in row.rivals if rival.is_peer)
            won = f"{sum(ratio >= 1 for ratio in ratios)} of {len(ratios) + sum(not row.ours.done for row in rows)}"
            figures = units.times(report.mean_ratio(section)), units.times(min(ratios))
            target = f"≥ {report.least_means[section]}×" if section in report.least_means else ""
            link = f"[{section}](#{section.lower().replace(' ', '-')})"
            lines.append(tables.line((link, ", ".join(peers), won, *figures, target)))
    return "\n".join(lines)


def _losses(report: Report) -> str:
    lost, heavy = [], []
    for row in report.rows:
        for rival in row.rivals:
            ours, theirs = row.ours, rival.measurement
            larger = (ours.added_mb or 0) > tables.SLACK * max(theirs.added_mb or 0, tables.NOTICEABLE_MB)
            if rival.wins:
                lost.append(
                    tables.line(
                        (f"`{row.name}`", units.time_taken(ours), f"{rival.library} {units.time_taken(theirs)}")
                    )
                )
            if rival.is_peer and theirs.done and larger:
                heavy.append(f"`{row.name}` {units.megabytes(ours.added_mb)}")
    times = "\n".join([tables.header(("Work", "diceql", "The peer")), *lost]) if lost else "No peer is faster."
    return times + f"\n\nOver {tables.SLACK} times a peer's memory: {', '.join(heavy)}." * bool(heavy)


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)$", cpuinfo.read_text(), re.MULTILINE) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}, "
        f"{platform.python_implementation()} {platform.python_version()}"
    )
