"""The prompt's names and settings, and what can be done with them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from typing import NamedTuple, Self

from diceql.api.editing import latest_definitions
from diceql.api.session import Session, Variables
from diceql.base.files import with_paths
from diceql.errors import EvaluationError, Source
from diceql.isolated.journal import Defined, Journal
from diceql.isolated.replica import UNLIMITED, Replica, Reply
from diceql.isolated.workspace import Task
from diceql.limits import Limits
from diceql.output.options import Options
from diceql.results import Definition
from diceql.shell.repl.bench import answer, saving, tasks
from diceql.shell.repl.bench.tasks import Entered, Entry, Rolled, Search
from diceql.workers.worker import News, T

Sink = Callable[[str], object]


class _Question(NamedTuple):
    """An earlier entry, with the names as they stood before it."""

    journal: Journal
    entry: Entry


class _State(NamedTuple):
    """Replaced whole, so that Ctrl-C at any moment leaves either the old state or the new one."""

    journal: Journal
    definitions: Mapping[str, list[Definition]]  # by dialect
    shown: _Question | None = None  # the last entry that gave results
    asked: _Question | None = None  # the last entry that gave results or was rolled


class Workbench:
    def __init__(self, settings: Session, overrides: Mapping[str, Variables] | None = None) -> None:
        self._overrides = overrides or {}  # by dialect
        self.limits, self.dialect, self.precision = settings.limits, settings.dialect, settings.precision
        self.effort = settings.effort
        self._state = _State((), {})
        self._progress = settings.progress
        self._numbers = count()
        self._replica = Replica()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._replica.close()

    @property
    def journal(self) -> Journal:
        return self._state.journal

    @property
    def has_results(self) -> bool:
        return self._state.shown is not None

    def names(self) -> list[Definition]:
        """The present meaning of each name in the current dialect."""
        return latest_definitions(self._state.definitions.get(self.dialect, []))

    def statements(self, dialect: str) -> list[Definition]:
        """What a file needs to rebuild the dialect's names, wherever it is saved."""
        journal = self._state.journal
        answers = {
            step.source.text for step in journal if isinstance(step, Defined) and step.source.name == answer.NAME
        }
        needed = saving.without_unused_answers(self._state.definitions.get(dialect, []), answers)
        return [each._replace(text=with_paths(each.text, os.path.abspath)) for each in needed]

    def run(
        self, source: Source, dialect: str | None = None, search: Search | None = None, overridden: bool = False
    ) -> Entered:
        """Overrides are for files: what is typed at the prompt is a later wish than the command line."""
        entry = self._entry(source, dialect, search)
        overrides = self._overrides.get(entry.dialect) if overridden else None
        question = _Question(self.journal, entry._replace(overrides=overrides))
        reply = self._call(question.journal, partial(tasks.run_entry, entry=question.entry), self.limits)
        state = self._after(reply, question.entry)
        self._state = state._replace(shown=question, asked=question) if reply.value.has_results else state
        return reply.value

    def roll(self, source: Source | None, options: Options) -> Rolled:
        """Roll the source or, without one, the last entry that gave results or was rolled."""
        question = _Question(self.journal, self._entry(source)) if source else self._state.asked
        if question is None:
            raise EvaluationError("there is nothing to roll yet", hint="write a roll, as in :roll 4d6kh3")
        journal, entry = question
        rolled = self._call(journal, partial(tasks.roll_entry, entry=entry, options=options), self.limits).value
        if source is None:  # its definitions have been made already
            entry = entry._replace(source=Source(""))
        reply = self._call(self.journal, partial(tasks.define_entry, entry=entry, ans=rolled.ans), self.limits)
        self._state = self._after(reply, entry)._replace(asked=question)
        return rolled._replace(notes=rolled.notes + reply.value.notes)

    def explain(self, source: Source | None) -> list[str]:
        """Where the work goes for the source or, without one, for the last entry that gave results."""
        journal, entry = _Question(self.journal, self._entry(source)) if source else self.require_results()
        return self._call(journal, partial(tasks.explain_entry, entry=entry), self.limits).value

    def sensitivity(self, source: Source | None, options: Options) -> str:
        """For the source or, without one, for the last entry that gave results."""
        journal, entry = _Question(self.journal, self._entry(source)) if source else self.require_results()
        return self._call(journal, partial(tasks.sensitivity_entry, entry=entry, options=options)).value

    def show(self, options: Options, sink: Sink) -> None:
        """Send the last results' text to `sink`, piece by piece."""
        self._recall()
        self._call(self.journal, partial(tasks.show, options=options), sink=sink)

    def plot(self, path: str, view: str) -> list[str]:
        """Draw the last results. Returns notes about the chart."""
        self._recall()
        return self._call(self.journal, partial(tasks.plot, path=path, view=view)).value

    def shown_before_a_roll(self) -> str:
        """The text of the last results, if something else has been rolled since."""
        shown = self._state.shown
        return shown.entry.source.text if shown and shown is not self._state.asked else ""

    def require_results(self) -> _Question:
        if self._state.shown is None:
            raise EvaluationError("there is no result yet", hint="enter a roll first, such as 3d6")
        return self._state.shown

    def reset(self) -> None:
        self._state, self._overrides = _State((), {}), {}

    def _entry(self, source: Source, dialect: str | None = None, search: Search | None = None) -> Entry:
        return Entry(
            next(self._numbers),
            source,
            dialect or self.dialect,
            self.precision,
            self.limits,
            search,
            effort=self.effort,
        )

    def _call(self, journal: Journal, task: Task[T], limits: Limits = UNLIMITED, sink: Sink | None = None) -> Reply[T]:
        def listen(news: News) -> None:
            if isinstance(news, str):
                assert sink
                sink(news)
            elif self._progress:
                self._progress(news)

        return self._replica.call(journal, task, limits, listen)

    def _after(self, reply: Reply[Entered], entry: Entry) -> _State:
        definitions = {**self._state.definitions, entry.dialect: reply.value.definitions}
        return self._state._replace(journal=reply.journal, definitions=definitions)

    def _recall(self) -> None:
        """Make sure that the worker has the last results, which a replaced worker hasn't."""
        journal, entry = self.require_results()
        if not self._call(self.journal, partial(tasks.holds, entry=entry)).value:
            self._call(journal, partial(tasks.recall, entry=entry), entry.limits)
