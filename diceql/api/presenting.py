"""What a front end needs, beyond the top-level package, to edit programs and to draw their results itself.

The page in `web/` imports nothing else of diceql, so whatever lies behind these names can move freely.

| To | Use |
|---|---|
| Colour, complete and explain a program | `editing` |
| Show simulations as they go, on several workers | `Ongoing`, `play_share` |
| Find which numbers matter | `sensitivities`, whose `chart()` is a `Tornado` |
| Part results into what is shown together | `groups_of`, which gives each `Group` |
| Ask what a group holds | `all_exact`, `single_values`, `makes_a_grid`, and `UNMET` for the note of a failed `expect` |
| Draw it | `charts_of`, which gives each `Chart` and `HeatMap` |
| Tabulate it | `sections_of`, which gives each `Section`, with each `Column`, under some `Options` |
| Write what the command prints | `render`, `notes_of` |
| Read a sheet as `load` does | `read_sheet`, from a `Source` |
| Spell labels, outcomes, figures and counts | `full_labels`, `shown`, `decimal`, `counted` |
"""

from __future__ import annotations

from diceql.api import editing
from diceql.api.ongoing import Ongoing, play_share
from diceql.api.sensitivity import sensitivities
from diceql.errors import Source
from diceql.output.charts.model import Chart, HeatMap, Tornado
from diceql.output.charts.series import charts_of
from diceql.output.content.grids import makes_a_grid
from diceql.output.content.grouping import Group, all_exact, full_labels, groups_of, single_values
from diceql.output.numbers import counted, decimal
from diceql.output.options import Options
from diceql.output.render import UNMET, notes_of, render
from diceql.output.spelling import shown
from diceql.output.tables.report import sections_of
from diceql.output.tables.sections import Column, Section
from diceql.syntax.sheets import read_sheet

__all__ = [
    "UNMET",
    "Chart",
    "Column",
    "Group",
    "HeatMap",
    "Ongoing",
    "Options",
    "Section",
    "Source",
    "Tornado",
    "all_exact",
    "charts_of",
    "counted",
    "decimal",
    "editing",
    "full_labels",
    "groups_of",
    "makes_a_grid",
    "notes_of",
    "play_share",
    "read_sheet",
    "render",
    "sections_of",
    "sensitivities",
    "shown",
    "single_values",
]
