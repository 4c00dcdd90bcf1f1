"""Takes tables of worlds through the flat program, as far as their next roll, decision or end."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from diceql.errors import DiceError
from diceql.runtime.engine.arithmetic import FORMS, ROLLS, Branches
from diceql.runtime.engine.columns import (
    ERROR,
    LOST,
    NUMBER,
    Codec,
    Column,
    Groups,
    Leaf,
    Places,
    Shape,
    arrays,
    endless,
    joined,
    leaves,
    repeat,
    shape_of,
    take,
)
from diceql.runtime.engine.index import Numbers
from diceql.runtime.engine.list_forms import LIST_FORMS
from diceql.runtime.engine.lookups import Lookup, Results, of_form, one_by_one
from diceql.runtime.engine.pool_forms import POOL_FORMS, Context
from diceql.runtime.flat.program import Block, Branch, Function, Jump, Literal, Operand, Prim, Reward, Roll, Variable
from diceql.runtime.flat.writing import Lessons, learn
from diceql.solve.floats.arrays import Floats, batches, stretches
from diceql.values.plain import Value

_FEW_KEYS = 24  # a roll of several steps is looked up, with its ways already merged, while it has no more
_MOST_KEYS = 5  # looking up an input with more costs more than its numpy form
_ROW_BYTES = 500
_MOST_CIRCLES = 4  # that a world may go round with no roll, before it pauses as a state


class Worlds(NamedTuple):
    size: int
    held: dict[Variable, Column]
    rows: Numbers | None = None  # their places among those that set out; None where all are still together

    def only(self, rows: Numbers | None, variables: Sequence[Variable] | None = None) -> Worlds:
        if rows is None:
            return self
        held = {each: take(self.held[each], rows) for each in (self.held if variables is None else variables)}
        return Worlds(len(rows), held, rows if self.rows is None else self.rows.take(rows))


class Outcome(NamedTuple):
    """What some of the worlds that rolled have become."""

    sources: Numbers | slice
    lengths: Numbers  # how many each has become
    weights: Floats | None
    worlds: list[Worlds]
    lost: Numbers | None  # the rows that stand for what a cut has left out


class Sink(Protocol):
    """Where worlds leave a run. One that comes to none of these is dropped."""

    guessing: bool  # play may never come to these worlds, so they must cause no error and no costly work

    def arrive(self, block: Block, paused: bool, worlds: Worlds) -> None: ...
    def end(self, result: Column, worlds: Worlds) -> None: ...
    def reward(self, reward: Reward, shift: Column, scale: Column, worlds: Worlds) -> None: ...
    def call(self, entry: Block, worlds: Worlds) -> None: ...
    def fail(self, errors: Leaf, worlds: Worlds, function: Function) -> None: ...


class _Returns:
    """The sink of a helper, which rolls nothing."""

    guessing = False

    def __init__(self) -> None:
        self.groups: Groups = []

    def end(self, result: Column, worlds: Worlds) -> None:
        self.groups.append((worlds.rows, result))

    def fail(self, errors: Leaf, worlds: Worlds, function: Function) -> None:
        self.end(errors, worlds)

    def call(self, entry: Block, worlds: Worlds) -> None:
        return

    def _never(self, *_: object) -> None:
        raise AssertionError

    arrive = reward = _never


class Runner:
    def __init__(self, codec: Codec, lessons: Lessons, chunk_rows: int, exact: bool) -> None:
        self.exact = exact  # no figure is to be rounded, unless a cut has lost something anyway
        self.codec, self._lessons, self._chunk_rows = codec, lessons, chunk_rows
        self.lookups: dict[tuple[Function, tuple[Shape, ...]], Lookup] = {}
        self._unrepeated: set[Function] = set()  # their inputs come again too seldom to be worth remembering
        self.ride: Callable[[Function, Lookup, list[Column], int], Results] | None = None  # explores a stretch
        self.ridden_bytes = 0
        self.steps: dict[str, Callable[[Prim, list[Column], Worlds], Groups]] = {}  # that its owner takes, by name
        self._members: dict[str, Column] = {}
        self._literals: dict[Literal, Column] = {}
        self._roll_forms = cache(
            lambda function: ROLLS[function.name](function.detail, codec.budget.memory / _ROW_BYTES)
        )

    def column(self, operand: Operand, worlds: Worlds) -> Column:
        if type(operand) is Variable:
            return worlds.held[operand]
        if operand not in self._literals:
            self._literals[operand] = endless(self.codec.one(operand.value))
        return take(self._literals[operand], slice(worlds.size))

    def run(self, starts: Sequence[tuple[Block, Worlds]], sink: Sink) -> None:
        """Worlds that come to one block by different ways go on together."""
        again = list(starts)
        for circles in range(_MOST_CIRCLES + 1):
            waiting: dict[Block, list[Worlds]] = {}
            for block, worlds in again:
                waiting.setdefault(block, []).append(worlds)
            again = []
            while waiting:
                block = min(waiting, key=lambda each: each.order) if len(waiting) > 1 else next(iter(waiting))
                for together in _merged(waiting.pop(block), block):
                    if circles == _MOST_CIRCLES and block.cut is None:
                        sink.arrive(block, True, together)
                        continue
                    for worlds in self.through(block.steps[: block.cut], together, sink):
                        for target, onward in self._leave(block, worlds, sink):
                            if target.order > block.order:
                                waiting.setdefault(target, []).append(onward)
                            else:
                                again.append((target, onward))
            if not again:
                return

    def _leave(self, block: Block, worlds: Worlds, sink: Sink) -> Iterator[tuple[Block, Worlds]]:
        exit = block.exit
        if block.cut is not None:
            sink.arrive(block, False, worlds)
        elif type(exit) is Jump:
            (target,), args = exit.targets, [self.column(each, worlds) for each in exit.args]
            onward = Worlds(worlds.size, worlds.held | dict(zip(target.parameters, args, strict=True)), worlds.rows)
            sink.call(target, onward)
            yield target, onward
        elif type(exit) is Branch:
            selector = arrays([self.column(exit.args[0], worlds)])[0]
            for value, target in enumerate(exit.targets):
                taking = (selector if value else ~selector) if selector.dtype == bool else selector == value
                if (count := np.count_nonzero(taking)) == worlds.size:
                    yield target, worlds
                    return
                if count:
                    yield target, worlds.only(taking.nonzero()[0], target.live)
        else:
            sink.end(self.column(exit.args[0], worlds), worlds)

    def through(self, steps: Sequence[Prim | Reward], start: Worlds, sink: Sink) -> Iterator[Worlds]:
        """They split where a step gives values of different shapes."""
        pending = [(0, start._replace(held=dict(start.held)) if steps else start)]
        while pending:
            first, worlds = pending.pop()
            for index in range(first, len(steps)):
                step = steps[index]
                args = [self.column(each, worlds) for each in step.args]
                if isinstance(step, Reward):
                    sink.reward(step, args[0], args[1], worlds)
                    continue
                form = FORMS.get(step.function.name)
                if form and not step.lenient and (column := form(step.function.detail, *args)):
                    worlds.held[step.out] = column
                    continue
                own = self.steps.get(step.function.name)
                for rows, column in (
                    own(step, args, worlds) if own else self._prim(step, args, worlds.size, sink.guessing)
                ):
                    part = worlds.only(rows)
                    if type(column) is Leaf and column.sort is ERROR and (own or not step.lenient):
                        sink.fail(column, part, step.function)
                    else:
                        part.held[step.out] = column
                        pending.append((index + 1, part))
                break
            else:
                yield worlds

    def _prim(self, step: Prim, args: list[Column], size: int, guessing: bool) -> Groups:
        form, sound = FORMS.get(step.function.name), all(shape_of(each) is not ERROR for each in args)
        if form and step.lenient and sound and (column := form(step.function.detail, *args)):
            return [(None, column)]
        if args and type(args[0]) is Places and (of_list := LIST_FORMS.get(step.function.name)):
            listed = of_list(partial(self._for_a_place, step.function), step.function.detail, *args)
            if listed:
                return listed if isinstance(listed, list) else [(None, listed)]
        unrepeated = step.function in self._unrepeated or (
            step.function.name in POOL_FORMS and len(leaves(args)) > _MOST_KEYS
        )
        if unrepeated and (found := self._by_pool_form(step.function, args)):
            return of_form(found).groups
        lookup, numbers, known = self.looked_up(step.function, args, size, False, guessing)
        groups = lookup.outcomes.take(numbers) if len(numbers) else []
        return groups if known is None else [(known if rows is None else known[rows], each) for rows, each in groups]

    def looked_up(
        self, function: Function, args: list[Column], size: int, rolls: bool, guessing: bool
    ) -> tuple[Lookup, Numbers, Numbers | None]:
        """The numbers of the worlds' inputs. Where some have none, the last has the rows of the others."""
        keys = args[: function.keys]
        name = function, tuple(map(shape_of, keys))
        lookup = self.lookups.get(name) or self.lookups.setdefault(name, Lookup(len(arrays(keys))))
        if guessing and function.costly:
            numbers = lookup.index.find(arrays(keys), size)
            known = (numbers >= 0).nonzero()[0]
            return lookup, numbers[known], None if len(known) == size else known
        return lookup, lookup.numbers(keys, args, size, partial(self._results, function, lookup, rolls)), None

    def _results(self, function: Function, lookup: Lookup, rolls: bool, args: list[Column], size: int) -> Results:
        if function.opens and lookup.index.count > _FEW_KEYS and (Places in map(type, args) or not function.loops):
            raise learn(self._lessons.opened, function.opens)
        if function.name == "stretch" and self.ride:
            return self.ride(function, lookup, args, size)
        if function.name == "apply":
            return Results(self._applied(function, args, size))
        if found := self._by_pool_form(function, args):
            if lookup.index.count > max(self._chunk_rows, lookup.served / 2):
                self._unrepeated.add(function)
            return of_form(found)
        return one_by_one(function, args, size, rolls, self.codec, self.exact)

    def _by_pool_form(self, function: Function, args: list[Column]) -> Column | Branches | None:
        form, arrow = POOL_FORMS.get(function.name), partial(self._for_a_member, function)
        applied = partial(self._for_a_place, function)
        return form and form(Context(self.codec.store, self.codec.budget, function.detail, arrow, applied), *args)

    def _applied(self, function: Function, args: Sequence[Column], size: int) -> Groups:
        start, returns = function.detail, _Returns()
        assert type(start) is Block
        self.run([(start, Worlds(size, dict(zip(start.parameters, args, strict=True))))], returns)
        return by_shape(returns.groups, size)

    def _for_a_member(self, function: Function, member: Value, held: Sequence[Column], size: int) -> Column | None:
        if (key := repr(member)) not in self._members:
            self._members[key] = endless(self.codec.one(member))
        return self._for_a_place(function, take(self._members[key], slice(size)), held)

    def _for_a_place(self, function: Function, place: Column, held: Sequence[Column]) -> Column | None:
        groups = self._applied(function, [place, *held], len(arrays([place])[0]))
        return groups[0][1] if len(groups) == 1 else None

    def rolled(self, roll: Roll, worlds: Worlds, sink: Sink) -> Iterator[Outcome]:
        """A chunk at a time, so that the work stays near the processor."""
        function, args = roll.function, [self.column(each, worlds) for each in roll.args]
        if function.name in ROLLS and all(shape_of(each) is NUMBER for each in args):
            spread: Branches | None = self._roll_forms(function)(*args)
            if spread:
                yield self._outcome(
                    roll, worlds, slice(None), spread.lengths, spread.weights, [(None, spread.outcomes)], sink
                )
                return
        lookup, numbers, known = self.looked_up(function, args, worlds.size, True, sink.guessing)
        lengths, starts = lookup.lengths.all.take(numbers), lookup.starts.all.take(numbers)
        for chunk in batches(lengths, self._chunk_rows):
            entries = stretches(starts[chunk], lengths[chunk]).astype(np.int64, copy=False)
            weights = lookup.weights.all.take(entries) if len(lookup.weights.all) else None
            groups = lookup.outcomes.take(entries)
            yield self._outcome(
                roll, worlds, chunk if known is None else known[chunk], lengths[chunk], weights, groups, sink
            )

    def _outcome(
        self,
        roll: Roll,
        worlds: Worlds,
        sources: Numbers | slice,
        lengths: Numbers,
        weights: Floats | None,
        groups: Groups,
        sink: Sink,
    ) -> Outcome:
        (target,), found, lost = roll.targets, list[Worlds](), None
        (rolled,) = target.parameters
        held = {each: repeat(take(worlds.held[each], sources), lengths) for each in target.live if each is not rolled}
        spread = Worlds(int(lengths.sum()), held)
        for rows, column in groups:
            part = spread.only(rows)
            if type(column) is Leaf and column.sort is ERROR:
                sink.fail(column, part, roll.function)
            elif type(column) is Leaf and column.sort is LOST:
                lost = np.arange(part.size) if rows is None else rows
            else:
                part.held[rolled] = column
                found.append(part)
        return Outcome(sources, lengths, weights, found, lost)

    def error(self, errors: Leaf) -> DiceError:
        error = self.codec.coded[int(errors.data[0])]
        assert isinstance(error, DiceError)
        return error


def _merged(tables: list[Worlds], block: Block) -> list[Worlds]:
    if len(tables) == 1:
        return tables
    alike: dict[tuple[Shape, ...], list[Worlds]] = {}
    for worlds in tables:
        alike.setdefault(tuple([shape_of(worlds.held[each]) for each in block.live]), []).append(worlds)
    return [
        Worlds(
            sum(each.size for each in own),
            {variable: joined([each.held[variable] for each in own]) for variable in block.live},
            np.concatenate([each.rows for each in own if each.rows is not None]),
        )
        if len(own) > 1
        else own[0]
        for own in alike.values()
    ]


def by_shape(groups: Groups, size: int) -> Groups:
    """One group for each shape, with its rows in order."""
    if len(groups) == 1 and groups[0][0] is None:
        return groups
    alike: dict[Shape, list[tuple[Numbers, Column]]] = {}
    for rows, column in groups:
        alike.setdefault(shape_of(column), []).append((np.arange(size) if rows is None else rows, column))
    found: Groups = []
    for own in alike.values():
        places, column = np.concatenate([rows for rows, _ in own]), joined([each for _, each in own])
        if len(places) == size:  # each row once, so no sort is needed
            order = np.empty(size, np.int64)
            order[places] = np.arange(size)
            found.append((None, take(column, order)))
        else:
            order = np.argsort(places, kind="stable")
            found.append((places[order], take(column, order)))
    return found
