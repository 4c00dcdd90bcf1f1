"""The library's entry points: parse, run, evaluate and roll, alone or in a Session that keeps definitions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, Unpack

from diceql.api.overrides import statement_texts, unmentioned
from diceql.api.small_sums import small_sum
from diceql.base.files import Files, Reader, checked_files
from diceql.base.precision import PRECISIONS, Precision
from diceql.base.recent import SHORT_PROGRAM, Recent
from diceql.distribution import Distribution
from diceql.errors import EvaluationError, Source, Span, brief
from diceql.limits import Budget, Effort, EffortOptions, Explanation, Limits, ProgressCallback, native
from diceql.output.options import Options
from diceql.results import Definition, Program, Result, Roll

if TYPE_CHECKING:
    from random import Random

    from matplotlib.axes import Axes

    from diceql.runtime.rolling.plain import Recipe

DIALECTS = ("diceql", "anydice", "d20")
_DEFAULT_LIMITS, _USUAL_EFFORT = Limits(), Effort()
_PARSED = Recent[Program]()
_READY: Recent[Recipe | Program] = Recent()

Variables = Mapping[str, object]
_Choice = TypeVar("_Choice", bound=str)


class Scope(Protocol):
    """A dialect's names. Immutable: each method hands back the scope that follows, so a failure changes nothing.

    That is the same scope, after a program that defines nothing.
    """

    def with_variables(self, variables: Variables, budget: Budget) -> Scope: ...

    def with_overrides(self, overrides: Variables, budget: Budget) -> Scope:
        """For one program. An override may be a Program of one assignment, to stand in the place of the first."""

    def run(self, program: Program, precision: Precision, budget: Budget) -> tuple[list[Result], Scope]: ...

    def rolls(self, program: Program, random: Random, budgets: Iterator[Budget]) -> Iterator[tuple[list[Roll], Scope]]:
        """A roll of each result, once for each budget. There is at least one budget."""

    def replay(self, program: Program, budget: Budget) -> Scope:
        """Take the program's definitions and skip its results."""

    def definitions(self) -> list[Definition]:
        """The statements that rebuild this scope, in order."""


class Results(list[Result]):
    """A list that a notebook shows as a chart."""

    def plot(self, view: str = "exactly", axes: Axes | None = None) -> list[Axes]:
        """Draw each statement's results with matplotlib, on `axes` or on a new pyplot figure."""
        from diceql.output.charts.plot import plot

        return plot(self, view, axes)

    def save(self, path: str | os.PathLike[str], view: str = "exactly") -> None:
        """Write tables or charts, of the kind that the file's suffix names."""
        from diceql.output.files import save

        save(self, path, Options(view=view))

    def _repr_html_(self) -> str:
        from diceql.output.display import results_html

        return results_html(self)


class _FrontEnd(NamedTuple):
    parse: Callable[[Source, Budget], Program]
    empty_scope: Scope
    recipe: Callable[[Program], Recipe | None] = lambda _: None  # for a roll that needs no scope
    own_scope: Callable[[], Scope] | None = None  # an empty one that keeps work from one call for the next


@lru_cache(maxsize=len(DIALECTS))
def _front_end(dialect: str) -> _FrontEnd:
    """A dialect's parser and first scope, loaded on first use."""
    if _one_of("dialect", dialect, DIALECTS) == "anydice":
        from diceql import anydice

        return _FrontEnd(anydice.parse, anydice.EMPTY_SCOPE)
    if dialect == "d20":
        from diceql import d20

        return _FrontEnd(d20.parse, d20.EMPTY_SCOPE, d20.recipe)
    from diceql import runtime

    return _FrontEnd(runtime.parse, runtime.EMPTY_SCOPE, _diceql_recipe, runtime.EMPTY_SCOPE.for_session)


def _diceql_recipe(program: Program) -> Recipe | None:
    from diceql.runtime.rolling.plain import recipe

    return recipe(program)


def _one_of(what: str, value: _Choice, choices: tuple[str, ...]) -> _Choice:
    if value not in choices:
        raise EvaluationError(f"there is no {what} called {brief(repr(value))}", hint="choose " + ", ".join(choices))
    return value


def _checked(limits: Limits | None) -> Limits:
    if limits is not None and not isinstance(limits, Limits):
        raise EvaluationError("limits must be a diceql.Limits", hint="write Limits(seconds=1, memory_mb=128)")
    return limits or _DEFAULT_LIMITS


def checked_variables(variables: Variables, what: str = "variables") -> Variables:
    if not isinstance(variables, Mapping):
        raise EvaluationError(f"{what} must be a mapping from names to values", hint=f'write {what}={{"n": 4}}')
    return variables


def _not_text(program: object) -> EvaluationError:
    return EvaluationError(f"a program is text, not {type(program).__name__}")


def _parse(text: str, dialect: str, budget: Budget, file: str = "") -> Program:
    if not isinstance(text, str):
        raise _not_text(text)
    key = (text, dialect, file)
    if program := _PARSED.get(key):
        return program
    parsed = _front_end(dialect).parse(Source(text, file), budget)
    return _PARSED.offer(key, parsed) if len(text) <= SHORT_PROGRAM else parsed


def _ready_to_roll(program: str | Program, dialect: str, budget: Budget) -> Recipe | Program:
    """A recipe where the program is plain enough to need no scope."""
    if isinstance(program, str):
        key = (program, "", dialect if dialect in DIALECTS else _one_of("dialect", dialect, DIALECTS))
    elif isinstance(program, Program):
        key = (*program.source, program.dialect)
    else:
        raise _not_text(program)
    if ready := _READY.get(key):
        return ready
    front_end = _front_end(key[2])
    parsed = program if isinstance(program, Program) else front_end.parse(Source(program), budget)
    ready = front_end.recipe(parsed) or parsed
    return _READY.offer(key, ready) if len(key[0]) <= SHORT_PROGRAM else ready


@lru_cache(maxsize=1)
def _system_randomness() -> Random:
    """It has no state, so all threads can share one."""
    from random import SystemRandom

    return SystemRandom()


def _generator(seed: int | None, shared: bool = True) -> Random:
    if seed is None and shared:
        return _system_randomness()
    from random import Random, SystemRandom

    if seed is None:
        return SystemRandom()
    given = native(seed)
    if not isinstance(given, int | str):
        raise EvaluationError("a seed is a whole number")
    return Random(given)


def _no_result(program: Program) -> EvaluationError:
    end = len(program.source.text.rstrip())
    hint = "add an output statement" if program.dialect == "anydice" else "end it with a roll, such as 3d6"
    return EvaluationError("this program has no result", Span(program.source, end, end), hint)


def _with_used(program: Program, budget: Budget) -> Program:
    from diceql.syntax import tree, using

    taken: set[str] = set()
    runs = (using.definitions(each, taken, budget) if type(each) is tree.Use else [each] for each in program.statements)
    return program._replace(statements=tuple(statement for run in runs for statement in run))


class _Start(NamedTuple):
    """Where a call begins."""

    kept: Scope
    scope: Scope  # the same, with the overrides

    def after(self, scope: Scope) -> Scope:
        """Overrides stay only with definitions that were made under them."""
        return self.kept if scope is self.scope else scope


class Session:
    """Keeps definitions and solved games from one call to the next. A call that fails changes nothing.

    `limits`, `dialect`, `precision`, `progress` and `files` may be set between calls. Each dialect has its own names.
    `files` is all that `use` and `load` may read: a mapping from names to texts, or a folder.
    `progress` is called with a `Progress` a few times a second during long work, and may raise to stop it.
    """

    def __init__(
        self,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str = "diceql",
        precision: Precision = "exact",
        progress: ProgressCallback | None = None,
        overrides: Variables | None = None,
        files: Files = None,
        **effort: Unpack[EffortOptions],
    ) -> None:
        self.progress, self.files = progress, checked_files(files)
        self.files_read: Mapping[str, str] = {}  # by the latest call
        self.effort = _USUAL_EFFORT.having(effort) if effort else _USUAL_EFFORT
        self.limits = _checked(limits)
        self.dialect: str = _one_of("dialect", dialect, DIALECTS)
        self.precision: Precision = _one_of("precision", precision, PRECISIONS)
        self._scopes: dict[str, Scope] = {}
        self._empty: dict[str, Scope] = {}  # shared with its copies
        self._overrides: dict[str, Variables] = {}
        if variables is not None:
            self.set_variables(variables)
        if overrides is not None:
            self.set_overrides(overrides)

    def set_variables(self, variables: Variables) -> None:
        """Give names their values in the current dialect, for all later calls."""
        self._scopes[self.dialect] = self._scope(self.dialect, variables, Budget(self.limits))

    def set_overrides(self, overrides: Variables) -> None:
        """Have these, and no others, stand for the first assignments of each later program of the current dialect."""
        if checked_variables(overrides, "overrides"):
            _front_end(self.dialect).empty_scope.with_overrides(overrides, Budget(self.limits))
        self._overrides[self.dialect] = dict(overrides)

    def run(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str | None = None,
        precision: Precision | None = None,
        overrides: Variables | None = None,
        **effort: Unpack[EffortOptions],
    ) -> Results:
        """Every result of the program. `variables` stay set; the other arguments hold for this call."""
        return self._run(program, variables, limits, dialect, precision, overrides, effort, needs_result=False)

    def explain(self, program: str | Program, lowered: bool = False) -> tuple[Results, list[str]]:
        """Every result of the program, and lines that say where the work went. `lowered` adds its flat program."""
        explanation = Explanation([], {}, lowered)
        results = self._run(program, None, None, None, None, None, {}, needs_result=False, explanation=explanation)
        return results, explanation.lines or ["there were no states to count"]

    def run_in_shares(self, program: str, ledger: object) -> Results:
        """For `presenting.Ongoing`."""
        parsed, start, budget = self._begin(program, None, None, None)
        budget.effort, budget.ledger = self.effort, ledger
        return Results(start.scope.run(parsed, self.precision, budget)[0])

    def evaluate(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        dialect: str | None = None,
        precision: Precision | None = None,
        overrides: Variables | None = None,
        **effort: Unpack[EffortOptions],
    ) -> Distribution:
        """The program's last result."""
        return self._run(program, variables, limits, dialect, precision, overrides, effort, needs_result=True)[
            -1
        ].distribution

    def roll(
        self,
        program: str | Program,
        variables: Variables | None = None,
        limits: Limits | None = None,
        seed: int | None = None,
        dialect: str | None = None,
        overrides: Variables | None = None,
    ) -> Roll:
        """One roll of the program's last result. Without a seed it uses the system's randomness."""
        budget = self._budget(limits)
        dialect = program.dialect if isinstance(program, Program) else dialect or self.dialect
        ready = _ready_to_roll(program, dialect, budget)
        return self._roll(ready, dialect, variables, overrides, _generator(seed), budget)

    def _roll(
        self,
        ready: Recipe | Program,
        dialect: str,
        variables: Variables | None,
        overrides: Variables | None,
        random: Random,
        budget: Budget,
    ) -> Roll:
        start = self._start(dialect, [ready] if isinstance(ready, Program) else [], variables, overrides, budget)
        if isinstance(ready, Program):
            rolls, scope = next(start.scope.rolls(ready, random, iter([budget])))
            if not rolls:
                raise _no_result(ready)
        else:
            rolls, scope = [ready.roll(random, budget)], start.scope
        self._scopes[dialect] = start.after(scope)
        return rolls[-1]

    def rolls(
        self, program: str | Program, times: int = 1, seed: int | None = None, dialect: str | None = None
    ) -> Iterator[Roll]:
        """A roll of each of the program's results, `times` over. The limits hold for each time separately."""
        if not isinstance(native(times), int) or times < 0:
            raise EvaluationError("the number of times is a whole number from 0 up")
        parsed, start, _ = self._begin(program, None, None, dialect)
        generator, after = _generator(seed, shared=False), start.scope
        budgets = (self._budget(None) for _ in range(times))
        if recipe := _front_end(parsed.dialect).recipe(parsed):
            yield from (recipe.roll(generator, budget) for budget in budgets)
            return
        for _, alike in groupby(budgets, attrgetter("limits")):  # what other limits allowed is worked out again
            for rolls, after in start.scope.rolls(parsed, generator, alike):
                yield from rolls
                if not rolls:
                    self._scopes[parsed.dialect] = start.after(after)
                    return
        self._scopes[parsed.dialect] = start.after(after)

    def define(self, program: str | Program) -> None:
        """Take the program's definitions without working out its results."""
        parsed, start, budget = self._begin(program, None, None, None)
        self._scopes[parsed.dialect] = start.after(start.scope.replay(parsed, budget))

    def definitions(self) -> list[Definition]:
        """The statements, redefinitions included, that rebuild the current dialect's names. Variables are left out."""
        return self._scope(self.dialect, None, Budget(self.limits)).definitions()

    def copy(self) -> Session:
        """A session with the same names that goes its own way from here. They share the games that they solve."""
        twin = Session(None, self.limits, self.dialect, self.precision, self.progress)
        twin._scopes, twin._overrides = dict(self._scopes), dict(self._overrides)
        twin.effort, twin.files = self.effort, self.files
        twin._empty = self._empty
        return twin

    def with_used(self, program: Program) -> Program:
        """The program with the definitions that each `use` stands for in its place."""
        return _with_used(program, self._budget(None))

    def _budget(self, limits: Limits | None) -> Budget:
        budget = Budget(self.limits if limits is None else _checked(limits), self.progress)
        if self.files is not None:
            budget.files = Reader(checked_files(self.files))
            self.files_read = budget.files.texts
        return budget

    def _run(
        self,
        program: str | Program,
        variables: Variables | None,
        limits: Limits | None,
        dialect: str | None,
        precision: Precision | None,
        overrides: Variables | None,
        effort: EffortOptions,
        needs_result: bool,
        explanation: Explanation | None = None,
    ) -> Results:
        precision = _one_of("precision", precision or self.precision, PRECISIONS)
        parsed, start, budget = self._begin(program, variables, limits, dialect, overrides)
        budget.explanation, budget.effort = explanation, self.effort.having(effort) if effort else self.effort
        results, scope = start.scope.run(parsed, precision, budget)
        if needs_result and not results:
            raise _no_result(parsed)
        self._scopes[parsed.dialect] = start.after(scope)
        return Results(results)

    def _begin(
        self,
        program: str | Program,
        variables: Variables | None,
        limits: Limits | None,
        dialect: str | None,
        overrides: Variables | None = None,
    ) -> tuple[Program, _Start, Budget]:
        budget = self._budget(limits)
        if not isinstance(program, Program):
            program = _parse(program, _one_of("dialect", dialect or self.dialect, DIALECTS), budget)
        return program, self._start(program.dialect, [program], variables, overrides, budget), budget

    def _start(
        self,
        dialect: str,
        programs: list[Program],
        variables: Variables | None,
        overrides: Variables | None,
        budget: Budget,
    ) -> _Start:
        kept = self._scope(dialect, variables, budget)
        own = {} if overrides is None else checked_variables(overrides, "overrides")
        if not (own or self._overrides.get(dialect)):
            return _Start(kept, kept)
        scope = kept.with_overrides({**self._overrides.get(dialect, {}), **own}, budget)
        if own:
            programs = [_with_used(program, budget) for program in programs]
            texts = [*statement_texts(programs), *(definition.text for definition in kept.definitions())]
            for message, hint in unmentioned(own, texts):
                raise EvaluationError(message, hint=hint)
        return _Start(kept, scope)

    def _scope(self, dialect: str, variables: Variables | None, budget: Budget) -> Scope:
        if not (scope := self._scopes.get(dialect) or self._empty.get(dialect)):
            front_end = _front_end(dialect)
            scope = self._empty[dialect] = front_end.own_scope() if front_end.own_scope else front_end.empty_scope
        return scope if variables is None else scope.with_variables(checked_variables(variables), budget)


def parse(text: str, dialect: str = "diceql", limits: Limits | None = None, file: str = "") -> Program:
    """The program's syntax tree. Errors in it will name `file`."""
    return _parse(text, _one_of("dialect", dialect, DIALECTS), Budget(_checked(limits)), file)


def run(
    program: str | Program,
    variables: Variables | None = None,
    limits: Limits | None = None,
    dialect: str = "diceql",
    precision: Precision = "exact",
    progress: ProgressCallback | None = None,
    overrides: Variables | None = None,
    files: Files = None,
    **effort: Unpack[EffortOptions],
) -> Results:
    """Every result of the program, each with its `label` and `distribution`."""
    return Session(None, limits, dialect, precision, progress, None, files, **effort).run(
        program, variables, overrides=overrides
    )


def evaluate(
    program: str | Program,
    variables: Variables | None = None,
    limits: Limits | None = None,
    dialect: str = "diceql",
    precision: Precision = "exact",
    progress: ProgressCallback | None = None,
    overrides: Variables | None = None,
    files: Files = None,
    **effort: Unpack[EffortOptions],
) -> Distribution:
    """The program's last result."""
    if (
        type(program) is str
        and variables is overrides is files is None
        and not effort
        and dialect == "diceql"
        and precision in ("exact", "auto")
    ):
        _checked(limits)
        if (small := small_sum(program)) is not None:
            return small
    return Session(None, limits, dialect, precision, progress, None, files, **effort).evaluate(
        program, variables, overrides=overrides
    )


def roll(
    program: str | Program,
    variables: Variables | None = None,
    limits: Limits | None = None,
    seed: int | None = None,
    dialect: str = "diceql",
    overrides: Variables | None = None,
    files: Files = None,
) -> Roll:
    """One roll of the program's last result. Without a seed it uses the system's randomness."""
    budget = Budget(_DEFAULT_LIMITS if limits is None else _checked(limits))
    ready = _ready_to_roll(program, dialect, budget)
    if variables is overrides is files is None and not isinstance(ready, Program):
        return ready.roll(_system_randomness() if seed is None else _generator(seed), budget)
    dialect = program.dialect if isinstance(program, Program) else dialect
    session = Session(files=files)
    return session._roll(ready, dialect, variables, overrides, _generator(seed), session._budget(limits))
