"""The prompt's work that runs inside a worker. Results stay there, and only their text crosses to the prompt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from diceql.api.session import Session, Variables, parse
from diceql.base.files import Disk, Files
from diceql.base.precision import Precision
from diceql.errors import DiceError, EvaluationError, Source
from diceql.isolated.journal import Defined, Step
from diceql.isolated.workspace import Workspace
from diceql.limits import Budget, Effort, Limits
from diceql.output.options import Options
from diceql.output.preview import preview
from diceql.output.render import notes_of, render, render_rolls
from diceql.results import Definition, Program, Result
from diceql.shell.repl.bench import answer, saving

if TYPE_CHECKING:
    from diceql.fitting.search import Fits

_CHUNK_CHARACTERS = 1 << 16
_MOST_OUTCOMES_KEPT = 200_000  # larger results make way for the next entry, and are worked out again if wanted


class Search(NamedTuple):
    using: str | None
    top: int


class Entry(NamedTuple):
    """A program, with the settings that it runs under. With a `search`, its result is a target to fit."""

    number: int
    source: Source
    dialect: str
    precision: Precision
    limits: Limits
    search: Search | None = None
    overrides: Variables | None = None
    effort: Effort | None = None

    def parsed(self) -> Program:
        return parse(self.source.text, self.dialect, self.limits, self.source.name)

    def step(self, files: Files, statements: slice = slice(None)) -> Defined:
        return Defined(self.dialect, self.limits, self.source, statements, self.overrides, files)


class Entered(NamedTuple):
    definitions: list[Definition]
    notes: list[str]
    has_results: bool


class Rolled(NamedTuple):
    text: str
    notes: list[str]
    ans: str  # the statement that makes `ans` the last value rolled


class _Kept(NamedTuple):
    entry: Entry
    results: list[Result]
    fits: Fits | None

    def text(self, options: Options) -> Iterator[str]:
        if self.fits is None:
            return render(self.results, options, self.entry.limits)
        from diceql.fitting.report import fits_text

        return fits_text(self.fits, options, self.entry.limits)


def run_entry(workspace: Workspace, entry: Entry) -> Entered:
    """Make the entry's definitions, set `ans`, and keep the results for `show` and `plot`."""
    earlier = workspace.kept
    if isinstance(earlier, _Kept) and sum(len(result.distribution) for result in earlier.results) > _MOST_OUTCOMES_KEPT:
        workspace.kept = None
    del earlier
    session = _draft(workspace, entry)
    kept = _worked_out(session, entry)
    notes = notes_of(kept.results)
    if kept.results:
        last = kept.results[-1]
        ans = (
            answer.of_text(kept.fits[0].source)
            if kept.fits
            else answer.of_result(last, _before(workspace, entry, last))
        )
        notes += _commit(workspace, entry, session, ans, last.statement + 1)
        workspace.kept = kept
    else:
        _commit(workspace, entry, session)
    return Entered(_draft(workspace, entry).definitions(), notes, bool(kept.results))


def _before(workspace: Workspace, entry: Entry, result: Result) -> list[Definition]:
    """The definitions that the result's `for` may have set or used."""
    if not result.bindings:
        return []
    session = _draft(workspace, entry)
    entry.step(Disk(), slice(result.statement)).apply(session)
    return session.definitions()


def _worked_out(session: Session, entry: Entry) -> _Kept:
    results = session.run(entry.parsed())
    if entry.search is None:
        return _Kept(entry, results, None)
    from diceql.fitting.search import fit_results

    return _Kept(entry, results, fit_results(results, *entry.search, Budget(entry.limits, session.progress)))


def roll_entry(workspace: Workspace, entry: Entry, options: Options) -> Rolled:
    """Roll each of the entry's results. It commits nothing, so an earlier entry can be rolled among its own names."""
    rolls = list(_draft(workspace, entry).rolls(entry.parsed()))
    if not rolls:
        raise EvaluationError("there is nothing in this to roll", hint="write a roll, as in :roll 4d6kh3")
    notes = list(dict.fromkeys(note for roll in rolls for note in roll.notes))
    # Written out, an estimate's digits would pass for an exact number.
    ans = answer.of_value(rolls[-1].value) if rolls[-1].exact else ""
    notes += [] if ans else ["ans keeps its earlier meaning, because this value is an estimate"]
    return Rolled("".join(render_rolls(rolls, options)), notes, ans)


def explain_entry(workspace: Workspace, entry: Entry) -> list[str]:
    """Where the work on the entry's results goes. It commits nothing."""
    results, lines = _draft(workspace, entry).explain(entry.parsed())
    if not results:
        raise EvaluationError("there is no result in this to explain", hint="write a roll, as in :explain 3d6")
    return lines


def sensitivity_entry(workspace: Workspace, entry: Entry, options: Options) -> str:
    """The earlier definitions are run again from their texts, so that their numbers can move. It commits nothing."""
    from diceql.api.sensitivity import sensitivities

    draft = _draft(workspace, entry)
    earlier = saving.without_unused_answers(
        [*draft.definitions(), Definition("", "value", entry.source.text)],
        {each.text for each in draft.definitions() if each.name == answer.NAME},
    )
    session = Session(None, entry.limits, entry.dialect, entry.precision, draft.progress, entry.overrides, draft.files)
    session.effort = draft.effort
    programs = [parse(each.text, entry.dialect, entry.limits) for each in earlier[:-1]]
    return "".join(render(sensitivities(session, [*programs, entry.parsed()]).results, options))


def define_entry(workspace: Workspace, entry: Entry, ans: str) -> Entered:
    """Make the entry's definitions and set `ans`, without working out any result."""
    session = _draft(workspace, entry)
    session.define(entry.parsed())
    notes = _commit(workspace, entry, session, ans)
    return Entered(_draft(workspace, entry).definitions(), notes, False)


def holds(workspace: Workspace, entry: Entry) -> bool:
    return isinstance(workspace.kept, _Kept) and workspace.kept.entry.number == entry.number


def recall(workspace: Workspace, entry: Entry) -> None:
    """Work out an earlier entry's results again."""
    workspace.kept = None
    workspace.kept = _worked_out(_draft(workspace, entry), entry)


def show(workspace: Workspace, options: Options) -> None:
    """Tell the host the kept results' text, in large pieces."""
    assert isinstance(workspace.kept, _Kept)
    batch, size = [], 0
    for piece in workspace.kept.text(options):
        batch.append(piece)
        size += len(piece)
        if size >= _CHUNK_CHARACTERS:
            workspace.tell("".join(batch))
            batch, size = [], 0
    workspace.tell("".join(batch))


def plot(workspace: Workspace, path: str, view: str) -> list[str]:
    from diceql.output.charts.plot import save_plot

    assert isinstance(workspace.kept, _Kept)
    entry, results, fits = workspace.kept
    return save_plot(results if fits is None else fits.results(limits=entry.limits), path, view)


def preview_entry(workspace: Workspace, entry: Entry, earlier: Iterable[str], width: int, unicode: bool) -> str:
    """One line about the entry's last result. It commits nothing, so typing never changes a name."""
    session = _draft(workspace, entry)
    for program in earlier:
        session.define(program)
    results = session.run(entry.source.text)
    if not results:
        return ""
    count = f"last of {len(results):,}: " if len(results) > 1 else ""
    return count + preview(results[-1].distribution, max(1, width - len(count)), unicode)


def _draft(workspace: Workspace, entry: Entry) -> Session:
    session = workspace.draft(entry.limits, entry.dialect, entry.precision, entry.effort)
    session.files = Disk()
    session.set_overrides(entry.overrides or {})
    return session


def _commit(
    workspace: Workspace, entry: Entry, session: Session, ans: str = "", position: int | None = None
) -> list[str]:
    """Commit the session that ran the entry, with the statement `ans` placed after `position` statements.

    Returns a note where `ans` could not be set.
    """
    before, read = _draft(workspace, entry), session.files_read
    old, new = before.definitions(), session.definitions()
    steps: list[Step] = [entry.step(read)] if new != old else []
    if ans and entry.dialect == "diceql" and all(definition.name != answer.NAME for definition in new[len(old) :]):
        with_ans: list[Step] = [Defined(entry.dialect, entry.limits, Source(ans, answer.NAME), files=read)]
        if steps:  # a later statement may redefine a name that the result used
            with_ans = [entry.step(read, slice(position)), *with_ans]
            with_ans += [entry.step(read, slice(position, None))] if position else []
        try:
            for step in with_ans:
                step.apply(before)
        except DiceError as error:
            workspace.commit(session, steps)
            return [f"ans keeps its earlier meaning, because {error.message}"]
        session, steps = before, with_ans
    workspace.commit(session, steps)
    return []
