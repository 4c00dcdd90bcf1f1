"""Which numbers matter: each top-level number is moved down and up, and the last result's mean is found again."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from time import monotonic
from typing import NamedTuple, Unpack

from diceql.api.session import Session, Variables, parse
from diceql.base.estimate import Bounded, Exact, bounds
from diceql.base.files import Files
from diceql.base.precision import Precision
from diceql.base.recent import Recent
from diceql.distribution import Distribution
from diceql.errors import EvaluationError, brief
from diceql.limits import Budget, EffortOptions, Limits
from diceql.output.charts.model import Tornado
from diceql.output.numbers import decimal
from diceql.results import Program, Result
from diceql.runtime.builtins import SIGNATURES
from diceql.runtime.processes.keeping import Shelf
from diceql.syntax import tree
from diceql.values.outcomes import spell

_Path = tuple[str | int, ...]  # a top-level name, then places by their names or positions
_Defined = Mapping[str, Sequence[tree.Assignment | tree.Function]]
_NO_ANSWER = Distribution(["an error"])


class Sensitivity(NamedTuple):
    """One number, and the mean at each move of it. None is for a move that the program refuses."""

    name: str
    value: Exact
    down: Bounded | None
    up: Bounded | None


class Sensitivities(list[Sensitivity]):
    """The largest effect comes first. `mean` is with no number moved, and `results` has it all as a sweep."""

    def __init__(self, unmoved: Result, rows: Sequence[tuple[Sensitivity, Distribution, Distribution]]) -> None:
        super().__init__(item for item, _, _ in rows)
        self.unmoved, self.mean = unmoved, _figure(unmoved.distribution) or 0
        self.results = [
            Result(label, found, 0, place, (("number", f"{item.name} = {decimal(item.value)}"),), "mean(...)", True)
            for item, down, up in rows
            for place, (label, found) in enumerate([("down", down), ("as it is", unmoved.distribution), ("up", up)])
        ]

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Draw a tornado chart, as an .svg, .png or .pdf file. Returns notes about it."""
        from diceql.output.charts.plot import save_charts

        return save_charts([self.chart()], path)

    def chart(self) -> Tornado:
        from diceql.output.content.grouping import is_chance
        from diceql.output.content.summary import caveat

        scale = 100 if is_chance(self.unmoved) else 1
        names = [str(result.bindings[0][1]) for result in self.results[::3]]
        ends = [[float(scale * _middle(end, self.mean)) for end in (item.down, item.up)] for item in self]
        axis, caption = "chance, %" if scale > 1 else "mean", caveat(*(each.distribution for each in self.results))
        return Tornado(self.unmoved.label, axis, float(scale * _middle(self.mean, 0)), names, ends, caption or "")

    def __str__(self) -> str:
        from diceql.output.options import Options
        from diceql.output.render import render

        return "".join(render(self.results, Options())).rstrip("\n")


def sensitivity(
    program: str | Program,
    variables: Variables | None = None,
    limits: Limits | None = None,
    precision: Precision = "exact",
    overrides: Variables | None = None,
    files: Files = None,
    **effort: Unpack[EffortOptions],
) -> Sensitivities:
    """How the last result's mean moves with each number that a top-level name, or a place of one, is set to."""
    session = Session(variables, limits, "diceql", precision, None, overrides, files, **effort)
    return sensitivities(session, [program if isinstance(program, Program) else parse(program, limits=limits)])


def sensitivities(session: Session, programs: Sequence[Program]) -> Sensitivities:
    """The session is left as it was. Its copies share their solved games, and each has the limits to itself."""
    if any(program.dialect != "diceql" for program in programs):
        raise EvaluationError("sensitivity is only for programs in diceql's own dialect")
    every = [statement for program in programs for statement in session.with_used(program).statements]
    last = max((place for place, each in enumerate(every) if isinstance(each, tree.Query)), default=None)
    if last is None:
        raise EvaluationError("this program has no result", hint="end it with a figure, such as P(win)")
    steps, query = [each for each in every[:last] if not isinstance(each, tree.Query)], every[last]
    defined: dict[str, list[tree.Assignment | tree.Function]] = {}
    for step in steps:
        if isinstance(step, tree.Function) and step.name in ("mean", "at", "put"):
            raise EvaluationError(f'sensitivity needs the built-in "{step.name}"', step.span, "rename this function")
        if isinstance(step, tree.Assignment | tree.Function):
            defined.setdefault(step.name, []).append(step)
    roll, label = query.candidates[-1]
    mean = tree.Call(roll.span, tree.Name(roll.span, "mean"), (roll,))
    query = query._replace(candidates=(tree.Candidate(mean, label),))

    def program(*statements: object) -> Program:
        return programs[-1]._replace(statements=statements)

    start, unmoved = monotonic(), session.copy().run(program(*steps, query))[-1]
    seconds, numbers, moves = monotonic() - start, [], []
    if (centre := _figure(unmoved.distribution)) is None:
        raise EvaluationError(f"{brief(roll.span.text)} has several means", roll.span, "ask for one of its places")
    for place, step in enumerate(steps, 1):
        if isinstance(step, tree.Assignment) and step is _assignments(defined, step.name)[-1]:
            so_far = session.copy()
            so_far.define(program(*steps[:place]))
            for path, value in _numbers(so_far, (step.name,), step.value, defined):
                numbers.append((".".join(map(str, path)), value))
                by = 1 if value.denominator == 1 else Fraction(max(value, -value), 10)
                for move in (-by, by):  # as the setting reads the name, no override takes its place
                    setting = parse(f"{step.name} = {_changed(path, f'{_read(path)} + ({spell(move)})')}").statements
                    moves.append(program(*steps[:place], *setting, *steps[place:], query))
    if not numbers:
        raise EvaluationError("no top-level name is set to a number", hint="name the numbers to try, as in hp = 30")
    found = _spread(session, moves, seconds) or [_moved(session, each) for each in moves]
    rows = [
        (Sensitivity(*number, _figure(down), _figure(up)), down, up)
        for number, down, up in zip(numbers, found[::2], found[1::2], strict=True)
    ]

    def effect(item: Sensitivity) -> Fraction:
        means = [_middle(each, centre) for each in (item.down, centre, item.up)]
        return max(means) - min(means)

    return Sensitivities(unmoved, sorted(rows, key=lambda row: -effect(row[0])))


def _moved(session: Session, program: Program) -> Distribution:
    with suppress(EvaluationError):
        return session.copy().evaluate(program)
    return _NO_ANSWER


def _spread(session: Session, moves: Sequence[Program], seconds_each: float) -> list[Distribution]:
    """From other processes, or none where that doesn't pay."""
    if session.effort.jobs == 1 and not session.effort.executor:
        return []
    from diceql.workers import crew

    budget, twin, bundle = Budget(session.limits, session.progress), session.copy(), io.BytesIO()
    budget.deadline += session.limits.seconds * len(moves)
    twin.progress, twin.effort = None, session.effort._replace(jobs=1, executor=None)
    pickler = pickle.Pickler(bundle)
    pickler.dispatch_table = {kind: lambda kept: (type(kept), ()) for kind in (Shelf, Recent)}  # these stay here
    with crew.Crew(session.effort.jobs) as own, suppress(RecursionError, pickle.PicklingError):
        budget.effort = session.effort._replace(executor=session.effort.executor or own)
        if crew.pays(budget, seconds_each * len(moves)):
            pickler.dump(twin)
            return list(crew.spread((partial(_moved_elsewhere, bundle.getvalue(), each) for each in moves), budget))
    return []


def _moved_elsewhere(session: bytes, program: Program, _: Budget) -> Distribution:
    return _moved(pickle.loads(session), program)


def _assignments(defined: _Defined, name: str) -> list[tree.Assignment]:
    return [each for each in defined.get(name, ()) if isinstance(each, tree.Assignment)]


def _figure(found: Distribution) -> Bounded | None:
    return next(iter(found.estimates()), found.value) if found.numeric else None


def _middle(figure: Bounded | None, otherwise: Bounded) -> Fraction:
    return Fraction(sum(bounds(otherwise if figure is None else figure)), 2)


def _numbers(session: Session, path: _Path, written: tree.Node, defined: _Defined) -> Iterator[tuple[_Path, Exact]]:
    """Of a tuple that is not written out, such as a sheet, only its own places count."""
    if isinstance(written := tree.unbracketed(written), tree.Tuple):
        for place, item in enumerate(written.items, 1):
            key, value = (item.key.span.text, item.value) if isinstance(item, tree.Keyed) else (place, item)
            yield from _numbers(session, (*path, key), value, defined)
    elif not _is_played(written, defined):
        with suppress(EvaluationError):  # a name that is no use here may fail by itself
            found = session.evaluate(_read(path), precision="auto")
            parts = {path: found}
            if not isinstance(written, tree.Name):  # whose places are listed under that name
                keys: Sequence[str | int] = found.fields or range(1, found.places + 1)
                parts |= {(*path, key): found.place(place) for place, key in enumerate(keys)}
            for each, part in parts.items():
                if part.exact and len(part) == 1 and type(part.value) in (int, Fraction):
                    yield each, part.value


def _is_played(written: tree.Node, defined: _Defined) -> bool:
    """Whether it is a roll, a game or a figure of one: no setting, and perhaps slow to work out."""
    pending: list[tuple[object, bool]] = [(written, True)]
    seen: set[str] = set()
    while pending:
        part, counts_dice = pending.pop()
        if isinstance(part, tree.Call) and part.function.name not in defined:
            if part.function.name == "die":
                continue
            if part.function.name in SIGNATURES and SIGNATURES[part.function.name].asks:
                return True
        if isinstance(part, tree.Dice) and counts_dice:
            return True
        if isinstance(part, tree.Name) and part.name not in seen:
            seen.add(part.name)
            pending += [(each[-1], isinstance(each, tree.Function)) for each in defined.get(part.name, ())]
        elif isinstance(part, tuple):
            pending += [(each, counts_dice) for each in part]
    return False


def _read(path: _Path) -> str:
    if len(path) == 1:
        return str(path[0])
    return f"{_read(path[:-1])}.{path[-1]}" if isinstance(path[-1], str) else f"at({_read(path[:-1])}, {path[-1]})"


def _changed(path: _Path, value: str) -> str:
    """The top-level name's value with this at the end of the path."""
    if len(path) == 1:
        return value
    return _changed(
        path[:-1], f"put({_read(path[:-1])}, {path[-1]}{'=' if isinstance(path[-1], str) else ', '}{value})"
    )
