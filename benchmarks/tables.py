"""Results as Markdown table lines. The terminal gets every figure, and the published page the ratios."""

from __future__ import annotations

from collections.abc import Iterable

from benchmarks import units
from benchmarks.model import Growth, Rival, Row

ROW_COLUMNS = ("Work", "Time", "Memory", "Peers", "Target", "Answers")
GROWTH_COLUMNS = ("Work", "Time", "Memory", "Time grows", "Answer grows", "Note")

# Below these, fixed costs and page granularity drown the trend.
NOTICEABLE_SECONDS = 0.01
NOTICEABLE_MB = 4
SLACK = 2


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def header(columns: tuple[str, ...]) -> str:
    return line(columns) + "\n" + "|---" * len(columns) + "|"


def row_line(row: Row) -> str:
    memory = units.megabytes(row.ours.added_mb)
    if "process" in row.target:
        memory += f" (process {units.megabytes(row.ours.process_mb)})"
    targets = [f"{units.times(rival.least_ratio)} {rival.library}" for rival in row.rivals if rival.least_ratio]
    target = ", ".join(filter(None, [row.target, *targets])) + " **missed**" * bool(row.misses)
    peers = ", ".join(map(_peer, row.rivals))
    return line((f"`{row.name}`", units.time_taken(row.ours), memory, peers, target, row.agreement))


def _peer(rival: Rival) -> str:
    figures = f"{rival.library} {units.time_taken(rival.measurement)}"
    if rival.ratio is None:
        return figures
    return f"{figures} (**{units.ratio(rival)}**)" if rival.wins else f"{figures} ({units.ratio(rival)})"


def growth_line(growth: Growth) -> str:
    family, sizes = growth.family, (growth.small, growth.large)
    target = f"Target ≤ {units.times(family.most_growth)}" if family.most_growth else outgrowth(growth)
    return line(
        (
            f"`{family.small}` → `{family.large}`" + ("" if family.precision == "exact" else f", {family.precision}"),
            " → ".join(map(units.time_taken, sizes)),
            " → ".join(units.megabytes(size.added_mb) or "?" for size in sizes),
            units.times(growth.time) if growth.done else "",
            units.times(growth.answer) if growth.done else "",
            target + " **missed**" * bool(growth.misses),
        )
    )


def outgrowth(growth: Growth) -> str:
    """What grows faster than the answer, if anything."""
    if not growth.done:
        return "no answer"
    allowed = SLACK * growth.answer
    time = growth.large.seconds > NOTICEABLE_SECONDS and growth.time > allowed
    memory = (growth.large.added_mb or 0) > allowed * max(growth.small.added_mb or 0, NOTICEABLE_MB)
    faster = [name for name, grows in (("time", time), ("memory", memory)) if grows]
    return f"**Outgrown** in {' and '.join(faster)}. {growth.family.why}".strip() if faster else ""
