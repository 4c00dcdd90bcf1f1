"""One run of a program: its variables, its calls and its outputs."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from operator import itemgetter
from typing import NamedTuple

from diceql.anydice.compiling.expressions import Kinds, runtime
from diceql.anydice.compiling.listing import Body, Pending, located
from diceql.anydice.compiling.statements import Target, compile_program
from diceql.anydice.running import labels
from diceql.anydice.running.expansion import Axis, Expansion
from diceql.anydice.running.routines import Library, Routine
from diceql.anydice.syntax import nodes
from diceql.anydice.syntax.refusals import with_own_hint
from diceql.anydice.values.kinds import EMPTY, KINDS, Die, Value
from diceql.anydice.values.ledger import Activation, Ledger
from diceql.anydice.values.operators import Operators
from diceql.anydice.values.settings import Settings
from diceql.anydice.values.workshop import Workshop
from diceql.base.precision import Precision
from diceql.base.suggestions import nearest
from diceql.distribution import finish, weights_of
from diceql.errors import DiceError, EvaluationError, LimitError, brief
from diceql.limits import Budget
from diceql.results import Result

_SMALL_VALUE_BITS = 1200  # what a routine's own estimate allows for each number that a call holds
_UNCOUNTED_DEPTH = 3
_OUTPUT_BYTES = 700
_DEPTH_NOTE = 'calls past the "maximum function depth" were left out, so this is truncated; set it higher to go further'


class State(NamedTuple):
    """What one program leaves for the next."""

    variables: Mapping[str, Value]
    functions: Mapping[nodes.Shape, nodes.Function]
    settings: Settings
    truncated: frozenset[str]  # the variables whose values were cut short by the depth limit


class Machine:
    """Each name has one slot, which holds its innermost value: a call saves the slots that it may change.

    Calls wait on a list and not on Python's stack, so only the budget bounds their depth.
    """

    def __init__(self, state: State, precision: Precision, budget: Budget) -> None:
        self._results: list[Result] = []
        self._budget = budget.part(floats=precision == "approx")
        self._ledger = Ledger(self._budget)
        self._workshop = Workshop(self._ledger, precision)
        self._operators = Operators(self._workshop, state.settings)
        self._slots: dict[str, int] = {}
        self._values = self._ledger.variables
        self._shown: list[Die] = []
        self._ledger.activations[0].held = (self._shown,)
        self._calls: dict[Hashable, tuple[Value, int]] = self._ledger.cache()  # with how much deeper each went
        self._runs: dict[Hashable, dict[Hashable, tuple[Value, int]]] = self._ledger.cache()
        self._depth = 0
        self._deepest = 0  # that the current call, or statement, has tried to reach
        self._truncated = set(state.truncated)
        self._names = {
            **runtime(self._operators),
            "read": self._read,
            "call": self._call,
            "assigned": self._assigned,
            "output": self._output,
            "change_setting": self._change_setting,
            "define": self._define,
        }
        self._target = Target(self._names, self._slot_of, self._ledger)
        self._library = Library(state.functions, self._operators, self._target)
        for name, value in state.variables.items():
            self._values[self._slot_of(name)] = self._held(value)

    def run(self, statements: nodes.Block, outputs: bool) -> tuple[list[Result], State]:
        """Call once. Without `outputs`, output statements are skipped."""
        try:
            kinds: Kinds = {name: type(value) for name, value in self._variables().items()}
            if statements:
                _drive(compile_program(statements, kinds, outputs, self._target).run())
            settings, truncated = self._operators.settings, frozenset(self._truncated)
            return self._results[:], State(self._variables(), self._library.functions, settings, truncated)
        except RecursionError:
            # Compiling takes a few frames for each nested block, which a host deep in its own stack may not have.
            raise LimitError("this is nested too deeply", statements[0].span, "use fewer nested blocks") from None
        except DiceError as error:
            raise with_own_hint(located(error).at(statements[0].span)).with_traceback(
                None
            ) from None  # the frames would keep the run's memory
        finally:
            self._ledger.close()
            self._results.clear()
            self._shown.clear()
            self._names.clear()
            self._library.ready.clear()

    # Variables

    def _slot_of(self, name: str) -> int:
        if name not in self._slots:
            self._slots[name] = len(self._values)
            self._values.append(None)
        return self._slots[name]

    def _variables(self) -> dict[str, Value]:
        return {name: value for name, slot in self._slots.items() if (value := self._values[slot]) is not None}

    def _held(self, value: Value) -> Value:
        if isinstance(value, int):
            return self._ledger.number(value)
        if isinstance(value, tuple):
            self._ledger.note_widths(value)
            return self._ledger.sequence(value)
        return self._ledger.die(value)

    def _read(self, name: str) -> Value:
        value = self._values[self._slot_of(name)]
        if value is not None:
            return value
        meant = nearest(name, [known for known in self._variables() if not known.startswith("#")])
        hint = f"did you mean {meant}?" if meant else f"set it first, as in {brief(name)}: 3d6"
        if name == "F":
            hint = "Fate dice list their faces, as in 4d{-1, 0, 1}"
        raise EvaluationError(f"the variable {brief(name)} has no value here", hint=hint)

    # Statements outside functions

    def _define(self, function: nodes.Function) -> None:
        if self._library.functions.get(function.shape) is not function:
            self._library.define(function)
            self._calls.clear()
            self._runs.clear()

    def _change_setting(self, statement: nodes.Setting, value: Value | str) -> None:
        settings = self._operators.settings.after(statement, value)
        if settings != self._operators.settings:
            self._operators.settings, self._deepest = settings, 0
            self._calls.clear()
            self._runs.clear()

    def _assigned(self, statement: nodes.Assignment) -> None:
        if self._was_truncated(statement.value):
            self._truncated.add(statement.name)
        else:
            self._truncated.discard(statement.name)

    def _was_truncated(self, expression: nodes.Expression) -> bool:
        """Whether the depth limit had a part in the value just worked out."""
        reached, self._deepest = self._deepest > self._operators.settings.function_depth, 0
        if reached or not self._truncated:
            return reached
        read = expression.variables() | self._library.variables_read(expression.calls())
        return not read.isdisjoint(self._truncated)

    def _output(self, statement: nodes.Output, value: Value) -> None:
        budget, index = self._budget, len(self._results)
        budget.tick()
        weights = self._operators.total(self._operators.roll(1, value) if isinstance(value, tuple) else value)
        label = labels.filled(statement.label, self._read, budget) if statement.label else f"output {index + 1}"
        notes: tuple[str, ...] = ()
        if self._was_truncated(statement.value):
            notes = (_DEPTH_NOTE,)
        distribution = finish(weights, budget, notes)
        # Even where the weights are shared with another output, each sorts its own list of the outcomes.
        own = 16 * len(weights.table) if weights_of(distribution) is weights else weights.memory
        size = _OUTPUT_BYTES + 4 * len(label) + own
        self._shown.append(Die(weights))
        self._ledger.pin(size, "keeping this many outputs")
        self._results.append(Result(label, distribution, item=index, named=statement.label is not None))

    # Calls

    def _call(self, call: nodes.Invocation, given: tuple[Value, ...]) -> Value | Pending:
        """The call's value if that is at hand, or else the work that will give it."""
        self._budget.tick()
        routine = self._library.ready.get(call.shape) or self._library.prepare(call)
        depth, limit = self._depth + 1, self._operators.settings.function_depth
        if depth > self._deepest:
            self._deepest = depth
        if depth > limit:
            return EMPTY
        arguments: list[Value] = []
        expands = summed = False
        for place, value in enumerate(given):
            if (type_ := routine.types[place]) == "?":
                pass
            elif isinstance(value, Die):
                if type_ != "d":
                    if value.empty:
                        return EMPTY
                    expands = True
            elif type_ == "d":
                value = self._operators.as_die(value)
            elif isinstance(value, int):
                value = (value,) if type_ == "s" else value
            elif type_ == "n":
                value, summed = self._ledger.number(sum(value)), True
            arguments.append(value)
        if builtin := routine.builtin:
            quick = builtin.shortcut if expands else builtin.body
            if quick and (result := quick(self._operators, *arguments)) is not None:
                return result
        # A result holds at any depth that leaves it room, unless the limit shaped it: then only at its own.
        key = routine, given, routine.context(self._values)
        known = self._calls.get(key)
        if known is None or depth + known[1] > limit:
            known = self._calls.get((key, depth)) if routine.makes_calls else None
            if known is None:
                return self._invoke(call, routine, given, arguments, expands, summed, key)
        if depth + known[1] > self._deepest:
            self._deepest = depth + known[1]
        return known[0]

    def _invoke(
        self,
        call: nodes.Invocation,
        routine: Routine,
        given: tuple[Value, ...],
        arguments: list[Value],
        expands: bool,
        summed: bool,
        key: Hashable,
    ) -> Pending:
        values, ledger, limit = self._values, self._ledger, self._operators.settings.function_depth
        saved, deepest_outside = routine.locals(values), self._deepest
        self._depth = depth = self._depth + 1
        self._deepest = depth + 1 if routine.makes_calls and depth < limit else depth  # built-ins may be in line
        ledger.activations.append(Activation(saved, given))
        try:
            if depth > _UNCOUNTED_DEPTH:
                ledger.pin(routine.call_bytes * (1 + ledger.widest / _SMALL_VALUE_BITS), "calls nested this deep")
            for place, slot in enumerate(routine.slots):
                values[slot] = arguments[place]
            work = self._expand(routine, arguments, depth == limit) if expands else routine.body(depth == limit).run()
            result = work if isinstance(work, KINDS) else (yield from work)
            if summed and isinstance(result, tuple):
                result = ledger.number(sum(result))
        except DiceError as error:
            raise located(error).at(call.span) from None
        for place, slot in enumerate(routine.local_slots):
            values[slot] = saved[place]
        ledger.leave()
        entry = result, self._deepest - depth
        ledger.remember(self._calls, (key, depth) if self._deepest > limit else key, entry, routine.key_size)
        self._depth, self._deepest = depth - 1, max(self._deepest, deepest_outside)
        return result

    def _expand(self, routine: Routine, arguments: list[Value], at_depth_limit: bool) -> Pending:
        axes, fixed = [], []
        for type_, slot, places, value in zip(routine.types, routine.slots, routine.places, arguments, strict=True):
            if not isinstance(value, Die) or type_ in "d?":
                fixed.append((slot, value))
            elif type_ == "n":
                axes.append(Axis(slot, self._workshop.total(value), 1, 0))
                self._values[slot] = 0  # the body is chosen by the kinds in the slots
            else:
                axes.append(Axis(slot, value.faces, value.count, min(value.count, places or value.count)))
                self._values[slot] = ()
        expansion = Expansion(axes, self._operators.settings.lowest_first, self._workshop)
        body = routine.body(at_depth_limit)
        if routine.recursive and routine.independent_runs:
            body = self._with_shared_runs(routine, body, axes, fixed)
        restored = fixed if routine.changes_parameters else None
        return expansion.run(body, restored)

    def _with_shared_runs(self, routine: Routine, body: Body, axes: list[Axis], fixed: list[tuple[int, Value]]) -> Body:
        """Recursive calls on different dice, such as `HP - d6` for each HP, mostly run the body on the same numbers."""
        values, ledger = self._values, self._ledger
        places = tuple([axis.places for axis in axes])
        family = routine, self._depth, tuple(fixed), places, routine.context(values)
        if family not in self._runs:  # most families have a single call, whose runs would only fill memory
            ledger.remember(self._runs, family, {}, routine.key_size)
            return body
        runs = self._runs[family]
        rolls_of = itemgetter(*[axis.slot for axis in axes])
        key_size = 0.4 + (len(places) + sum(places)) / 15  # the family holds all of the key but the rolls

        def first_run(rolls: Hashable) -> Pending:
            deepest_outside, self._deepest = self._deepest, 0
            work = body.run()
            result = work if isinstance(work, KINDS) else (yield from work)
            if self._runs.get(family) is runs:
                ledger.remember(runs, rolls, (result, self._deepest), key_size)
            else:  # memory ran short, and the caches were emptied
                runs.clear()
            self._deepest = max(self._deepest, deepest_outside)
            return result

        def run() -> Value | Pending:
            known = runs.get(rolls_of(values))
            if known is None:
                return first_run(rolls_of(values))
            if known[1] > self._deepest:
                self._deepest = known[1]
            return known[0]

        return Body(run, suspends=True)


def _drive(program: Value | Pending) -> None:
    waiting = [] if isinstance(program, KINDS) else [program]
    value: Value | None = None
    try:
        while waiting:
            try:
                waiting.append(next(waiting[-1]) if value is None else waiting[-1].send(value))
                value = None
            except StopIteration as finished:
                waiting.pop()
                value = finished.value
    finally:
        while waiting:
            waiting.pop().close()  # innermost first: each refers to the next, and freeing the chain would recurse
