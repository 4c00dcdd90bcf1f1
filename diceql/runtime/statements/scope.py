"""Running a program's statements against the top-level names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, TypeVar

from diceql.base.files import beside, with_paths
from diceql.base.precision import Precision
from diceql.base.recent import SHORT_PROGRAM, Recent
from diceql.core import advice
from diceql.core.lowering import Lowering
from diceql.core.meanings import Meaning, Readers
from diceql.core.nodes import Node, Noted
from diceql.distribution import Distribution, weights_of
from diceql.errors import DiceError, LimitError, brief
from diceql.limits import Budget, Explanation
from diceql.results import Definition, Program, Result, Roll
from diceql.runtime.builtins import SIGNATURES
from diceql.runtime.evaluator import Evaluator, Task
from diceql.runtime.machine import request
from diceql.runtime.processes.keeping import Kept, Shelf
from diceql.runtime.statements import export, names, queries, simulating
from diceql.runtime.statements.queries import RESULT_BYTES, Item, Resolved
from diceql.runtime.weighing import FIRST_CUT_BITS, memory_of
from diceql.syntax import tree, using
from diceql.values.plain import holds_estimate, to_python

if TYPE_CHECKING:
    from random import Random

_T = TypeVar("_T")
_Answering = Callable[[Iterable[Item], int], Iterator[tuple[Item, Callable[[], _T]]]]  # given a statement's number

_MOST_CLASHES = 10
_MANY_STATEMENTS = 40  # from here, going through the same names for each result may cost more than looking ahead


class Scope:
    """The top-level names and functions. `planning=False` switches every fast path off, for the tests."""

    def __init__(self, planning: bool = True) -> None:
        self._planning = planning
        self._names: dict[str, Meaning] = {}
        self._overrides: dict[str, Meaning | tree.Assignment] = {}  # for the next program only
        self._functions: dict[str, tree.Function] = {}
        self._history: tuple[tuple[Definition, ...], ...] = ()
        self._used: frozenset[str] = frozenset()  # the files that definitions have come from
        self._resolved: Recent[list[Item]] = Recent()
        self._shelf: Shelf | None = None  # the first scope is every session's, so it keeps no games

    def for_session(self) -> Scope:
        """The same names, with a place of its own for the games that it and all later scopes solve."""
        scope = self._copy()
        scope._resolved, scope._shelf = self._resolved, Shelf()
        return scope

    def _copy(self) -> Scope:
        copy = Scope(self._planning)
        copy._names, copy._functions, copy._history = dict(self._names), dict(self._functions), self._history
        copy._shelf, copy._used = self._shelf, self._used
        return copy

    def definitions(self) -> list[Definition]:
        return [definition for batch in self._history for definition in batch]

    def with_variables(self, variables: Mapping[str, object], budget: Budget) -> Scope:
        scope = self._copy()
        for name, value in variables.items():
            meaning = names.given(name, value, budget)
            scope._names[meaning.name] = meaning
        return scope

    def with_overrides(self, overrides: Mapping[str, object], budget: Budget) -> Scope:
        scope, values = self._copy(), {}
        for name, value in overrides.items():
            if isinstance(value, Program):
                scope._overrides[names.checked(name, budget)] = value.statements[0]
            else:
                meaning = names.given(name, value, budget)
                scope._overrides[meaning.name] = values[meaning.name] = meaning
        scope._names = names.overridden(self._names, values, budget)
        return scope

    def replay(self, program: Program, budget: Budget) -> Scope:
        return self._execute(program, "auto", budget, None, {})[1]

    def run(self, program: Program, precision: Precision, budget: Budget) -> tuple[list[Result], Scope]:
        if budget.effort.jobs > 1 and not budget.effort.executor:
            from diceql.workers.crew import Crew

            with Crew(budget.effort.jobs) as crew:
                budget.effort = budget.effort._replace(executor=crew)
                return self.run(program, precision, budget)
        with (self._shelf or Shelf()).taken(budget) as kept:
            return self._run(program, precision, budget, kept)

    def _run(self, program: Program, precision: Precision, budget: Budget, kept: Kept) -> tuple[list[Result], Scope]:
        task: Task | None = None
        latest: Evaluator | None = None
        ahead = self._ahead(program, budget) if self._planning and len(program.statements) >= _MANY_STATEMENTS else {}

        def answers(items: Iterable[Item], statement: int) -> Iterator[tuple[Item, Callable[[], Result]]]:
            found: Iterable[Distribution | None] = repeat(None)
            if budget.effort.executor and not budget.explanation and (items := list(items)):
                from diceql.runtime.statements.spreading import spread

                found = spread(items, precision, budget)
            return ((item, partial(answer, item, statement, each)) for item, each in zip(items, found, strict=False))

        def answer(item: Item, statement: int, distribution: Distribution | None) -> Result:
            def attempt(evaluator: Evaluator) -> Distribution:
                nonlocal latest
                if latest and statement in ahead:
                    evaluator.take_over(latest)
                latest = evaluator if statement in ahead else None
                return export.to_distribution(evaluator, item.node, item.env, precision == "approx")

            nonlocal task
            if task is None or task.facts is not item.facts:
                kept.add(task.solved if task else None, budget)
                task = Task(
                    item.facts,
                    "auto" if precision == "sample" else precision,
                    self._planning,
                    kept if self._planning else None,
                )
            budget.keep("this many results", RESULT_BYTES)
            if distribution is None:
                solve = partial(task.attempted, budget, attempt)
                posed = simulating.Posed(item.node, item.env, item.facts)
                distribution = simulating.solved_or_simulated(posed, precision, budget, solve)
            if budget.explanation:
                _explain(item, distribution, budget.explanation)
            if budget.explanation and budget.explanation.lowers:
                from diceql.runtime.flat import listing

                flat = listing.of_result(Evaluator(task, budget, FIRST_CUT_BITS), item.node, item.env)
                budget.explanation.lines.extend(f"  {line}" for line in flat)
            task.forget(item.spent)
            weights = weights_of(distribution)
            budget.kept += weights.memory / 2 + memory_of(next(iter(weights.table)))
            return Result(item.label, distribution, statement, item.place, item.bindings, item.written.text, item.named)

        results, scope = self._execute(program, precision, budget, answers, ahead)
        kept.add(task.solved if task else None, budget)
        return results, scope

    def _ahead(self, program: Program, budget: Budget) -> dict[int, Resolved]:
        """Statements by their numbers, resolved together so that what they have in common is gone through once."""
        scope, course = self._copy(), names.Course(self._overrides, self._names)
        lowering: Lowering | None = None
        candidates: dict[int, list[Node]] = {}
        with suppress(DiceError, RecursionError, MemoryError):  # each is met again, in its turn
            for number, statement in enumerate(program.statements):
                budget.tick()
                if not isinstance(statement, tree.Query):
                    known = (scope._names, scope._functions, SIGNATURES)
                    if isinstance(statement, tree.Use) or any(statement.name in each for each in known):
                        lowering = None
                    list(scope._define(statement, course, budget))
                elif not statement.loops and not course.notes:
                    if not (lowering and lowering.is_general):
                        lowering = Lowering(scope._names, scope._functions, SIGNATURES, budget)
                    roots = [lowering.resolve(each.expression, None, Meaning()) for each in statement.candidates]
                    candidates |= {number: roots} if lowering.is_general else {}
            return queries.together(candidates, budget)
        return {}

    def rolls(self, program: Program, random: Random, budgets: Iterator[Budget]) -> Iterator[tuple[list[Roll], Scope]]:
        """The program's rolls once for each budget. It is resolved, and any game in it solved, only once."""
        tasks: list[tuple[Item, Task]] = []

        def first_roll(item: Item) -> Roll:
            shared = tasks and tasks[-1][1].facts is item.facts
            tasks.append((item, tasks[-1][1] if shared else Task(item.facts, "auto", kept=kept)))
            return _rolled(*tasks[-1], random, first)

        def first_rolls(items: Iterable[Item], _statement: int) -> Iterator[tuple[Item, Callable[[], Roll]]]:
            return ((item, partial(first_roll, item)) for item in items)

        first = next(budgets)
        with (self._shelf or Shelf()).taken(first) as kept:
            with suppress(GeneratorExit):  # it comes only between rolls
                rolls, scope = self._execute(program, "auto", first, first_rolls, {})
                yield rolls, scope
                for budget in budgets:
                    yield [_rolled(item, task, random, budget) for item, task in tasks], scope
            for task in dict.fromkeys(task for _, task in tasks):
                kept.add(task.solved, first)

    def _execute(
        self,
        program: Program,
        precision: Precision,
        budget: Budget,
        answer: _Answering[_T] | None,
        ahead: Mapping[int, Resolved],
    ) -> tuple[list[_T], Scope]:
        scope, answers = self, []
        defined: list[Definition] = []
        course = names.Course(self._overrides, self._names)
        for number, statement in enumerate(program.statements):
            where = statement.span
            try:
                budget.tick()
                if not isinstance(statement, tree.Query):
                    scope = self._copy() if scope is self else scope
                    defined += scope._define(statement, course, budget)
                elif answer:
                    items = scope._items(statement, course.notes, precision, budget, ahead.get(number))
                    for note in course.clashes:
                        items = map(partial(_noted, note), items)
                    for item, work in answer(items, number):
                        where = item.written
                        answers.append(work())
            except DiceError as error:
                raise error.at(where) from None
            except RecursionError:
                raise LimitError(
                    "this is nested too deeply to follow", where, "give the inner parts names of their own"
                ) from None
            except MemoryError:
                raise LimitError(
                    "this needs more memory than the machine has", where, "use fewer or smaller dice"
                ) from None
        if not defined:
            return answers, self
        scope._history += (tuple(defined),)
        return answers, scope

    def _define(
        self, statement: tree.Assignment | tree.Function | tree.Use, course: names.Course, budget: Budget
    ) -> Iterator[Definition]:
        self._resolved.clear()
        if isinstance(statement, tree.Use):
            for each in using.definitions(statement, course.taken, budget):
                self._used |= {each.span.source.name}
                yield from self._define(each, course, budget)
            return
        name, file = statement.name, statement.span.source.name
        if self._used and name not in course.overrides:
            self._note_clash(statement, course)
        if isinstance(statement, tree.Function):
            self._functions[name] = statement
            yield Definition(name, "function", _text(statement), advice.signature(statement))
            return
        old, override = self._names.get(name), course.overrides.get(name)
        new = names.assigned(statement, (file, name) not in course.assigned, self._names, self._functions, budget)
        course.assigned.add((file, name))
        if override and names.gives_way(new, Readers(budget)):
            new = override if isinstance(override, Meaning) else self._in_place(override, budget)
            course.hold(new)
        elif old:
            course.follow(old, new)
        self._names[name] = new
        if new is not old or not new.definition:
            yield Definition(name, "value", _text(new.definition or statement))

    def _note_clash(self, new: tree.Assignment | tree.Function, course: names.Course) -> None:
        value = self._names.get(new.name)
        old = self._functions.get(new.name) if isinstance(new, tree.Function) else value and value.definition
        if old and len(files := {old.span.source.name, new.span.source.name}) > 1 and files & self._used:
            first, second = (brief(each.span.source.name, 80) or "this program" for each in (old, new))
            if len(course.clashes) < _MOST_CLASHES:
                course.clashes.append(f"{second} defines {brief(new.name)} again, in place of the one from {first}")

    def _in_place(self, statement: tree.Assignment, budget: Budget) -> Meaning:
        """The present meaning, if the statement has just made that."""
        old, new = (
            self._names.get(statement.name),
            names.assigned(statement, True, self._names, self._functions, budget),
        )
        again = old and old.definition and old.definition.span == statement.span
        return old if old and again and (statement.name in new.values or new.mentions() == old.mentions()) else new

    def _items(
        self, query: tree.Query, notes: Mapping[str, str], precision: Precision, budget: Budget, ahead: Resolved | None
    ) -> Iterable[Item]:
        made = queries.items(query, self._names, self._functions, notes, precision, budget, ahead)
        if ahead or query.loops or notes or len(query.span.source.text) > SHORT_PROGRAM:
            return made
        key = (query.span.source.text, query.span.source.name, query.span.start)
        if kept := self._resolved.get(key):
            return kept
        if any(label and "{" in str(label.value) for _, label in query.candidates):  # its figures depend on the seed
            return made
        items = [*made]
        return items if budget.files and budget.files.texts else self._resolved.offer(key, items)  # a file may change


def _text(statement: tree.Assignment | tree.Function) -> str:
    """Ready to run again outside its file."""
    return with_paths(statement.span.text, partial(beside, statement.span.source.name))


def _noted(note: str, item: Item) -> Item:
    return item._replace(node=Noted(item.node.span, item.node, note))


def _explain(item: Item, distribution: Distribution, explanation: Explanation) -> None:
    games = [line for explained in explanation.games.values() for line in explained()]
    explanation.games.clear()
    if distribution.sampled:
        games.append(f"{distribution.trials:,} trials were played")
    if item.facts.groups and not games:  # an earlier result has played the game
        return
    size = f"{len(distribution):,} outcome{'s' * (len(distribution) != 1)}"
    result = f"the result has {size}, and is {'exact' if distribution.exact else 'not exact'}"
    held = item.heading()
    heading = held if item.named else f"{item.label} ({held})" if held else item.label
    explanation.lines.extend(
        [
            f"{brief(heading, 70)}:",
            *(f"  {line}" for line in (*(games or ["no function calls itself, so there are no states"]), result)),
        ]
    )


def _rolled(item: Item, task: Task, random: Random, budget: Budget) -> Roll:
    from diceql.runtime.rolling.account import Account
    from diceql.runtime.rolling.roller import Roller

    try:
        machine = Roller(budget, task, random, item.node, item.env)
        total = machine.total(machine.run(request(item.node, item.env), item.node))
        budget.keep("this many results", RESULT_BYTES)
        value, root = to_python(total), partial(machine.recorder.root, item.written, total)
        account = Account(machine.cup, item.written, item.heading(), root, total)
    except DiceError as error:
        raise error.at(item.written) from None
    exact = not holds_estimate(total)
    causes = () if exact else tuple(machine.causes)
    return Roll(value, account, item.label, tuple(machine.notes), exact, item.comment, causes)
