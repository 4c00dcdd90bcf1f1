"""The interactive prompt. Programs run in a worker process, so Ctrl-C can stop even a native call."""

from __future__ import annotations

from collections.abc import Mapping

from diceql.api.session import Session, Variables
from diceql.output.options import Options
from diceql.results import Program
from diceql.shell.progress import Meter
from diceql.shell.repl.bench.workbench import Workbench
from diceql.shell.repl.console import Console


def run_repl(
    session: Session,
    options: Options,
    meter: Meter,
    settings: list[Program],
    overrides: Mapping[str, Variables],
    programs: list[Program],
) -> int:
    """Run the settings, then the programs under their dialects' overrides, and then prompt. Returns the exit status."""
    with Workbench(session, overrides) as workbench:
        # Imported here so that the worker starts meanwhile, and so that workers never load prompt_toolkit.
        from diceql.shell.repl.loop import converse

        converse(workbench, Console(options, meter), settings, programs)
    return 0
