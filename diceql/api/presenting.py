"""What a front end needs, beyond the top-level package, to edit programs and to draw their results itself.

The page in `web/` imports nothing else of diceql, so whatever lies behind these names can move freely.

| To | Use |
|---|---|
| Colour, complete and explain a program | `editing`, with the `latest_definitions` of a session |
| Part results into what is shown together | `groups_of`, which gives each `Group` |
| Ask what a group holds | `all_exact`, `single_values`, `makes_a_grid` |
| Draw it | `charts_of`, which gives each `Chart` and `HeatMap` |
| Tabulate it | `sections_of`, which gives each `Section` under some `Options` |
| Write what the command prints | `render`, `notes_of` |
| Spell labels, outcomes, figures and counts | `full_labels`, `shown`, `decimal`, `counted` |
"""

from __future__ import annotations

from collections.abc import Iterable

from diceql.api import editing
from diceql.output.charts.model import Chart, HeatMap
from diceql.output.charts.series import charts_of
from diceql.output.content.grids import makes_a_grid
from diceql.output.content.grouping import Group, all_exact, full_labels, groups_of, single_values
from diceql.output.numbers import counted, decimal
from diceql.output.options import Options
from diceql.output.render import notes_of, render
from diceql.output.spelling import shown
from diceql.output.tables.report import sections_of
from diceql.output.tables.sections import Section
from diceql.results import Definition

__all__ = [
    "Chart",
    "Group",
    "HeatMap",
    "Options",
    "Section",
    "all_exact",
    "charts_of",
    "counted",
    "decimal",
    "editing",
    "full_labels",
    "groups_of",
    "latest_definitions",
    "makes_a_grid",
    "notes_of",
    "render",
    "sections_of",
    "shown",
    "single_values",
]


def latest_definitions(definitions: Iterable[Definition]) -> list[Definition]:
    """The present meaning of each name. A value and a function may share one."""
    return list({(each.kind, each.name): each for each in definitions}.values())
