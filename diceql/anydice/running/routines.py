"""Functions made ready to call: their variables given slots, and their bodies compiled."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from operator import itemgetter

from diceql.anydice.compiling.listing import Body
from diceql.anydice.compiling.statements import Target, compile_function
from diceql.anydice.compiling.usage import Usage
from diceql.anydice.syntax import joined_arguments, nodes
from diceql.anydice.values.builtins import BUILTINS, Builtin
from diceql.anydice.values.kinds import Value
from diceql.anydice.values.operators import Operators
from diceql.base.suggestions import nearest
from diceql.errors import EvaluationError, brief

_CALL_BYTES = 2500
_CALL_BYTES_PER_CHARACTER = 40  # a suspended call may hold a small value for every few characters of its function
_SYNONYMS = {"max": "highest", "best": "highest", "min": "lowest", "worst": "lowest", "abs": "absolute"}


def _getter(slots: list[int]) -> Callable[[list[Value | None]], tuple[Value | None, ...]]:
    """Reads the values in these slots. An itemgetter is quickest, but gives a tuple only for two or more."""
    return itemgetter(*(slots * 2 if len(slots) == 1 else slots)) if slots else lambda _: ()


class Routine:
    """What a call needs to know about a function. It holds until the next definition."""

    builtin: Builtin | None = None
    makes_calls = False
    changes_parameters = False
    independent_runs = True  # no run of an expansion reads what an earlier one set
    recursive = False
    call_bytes = _CALL_BYTES

    def __init__(self, parameters: tuple[nodes.Parameter, ...], slots: list[int]) -> None:
        self.types = [parameter.type for parameter in parameters]
        self.slots = slots  # of the parameters
        self.local_slots = slots  # of all that a call may change
        self.locals = _getter(slots)
        self.context = _getter([])  # the values of the callers' variables that the result may depend on
        self.key_size = 1 + len(slots) // 2
        self.places: list[int | None] = [None] * len(slots)  # how much of each parameter's sequence can matter

    def body(self, at_depth_limit: bool) -> Body:
        """For the values that are now in the slots."""
        raise NotImplementedError


class BuiltinRoutine(Routine):
    def __init__(self, builtin: Builtin, operators: Operators, target: Target) -> None:
        slots = [target.slot_of(f"#{place}") for place in range(len(builtin.parameters))]
        super().__init__(builtin.parameters, slots)
        self.builtin = builtin
        values = target.ledger.variables
        self._body = Body(lambda: builtin.body(operators, *[values[slot] for slot in slots]), suspends=False)

    def body(self, at_depth_limit: bool) -> Body:
        return self._body


class UserRoutine(Routine):
    def __init__(
        self,
        function: nodes.Function,
        usage: Usage,
        callees_read: set[str],
        recursive: bool,
        builtins: Mapping[nodes.Shape, Builtin],
        target: Target,
    ) -> None:
        slot_of, seen, slots = target.slot_of, set[str](), []
        for name, _ in function.parameters:
            slots.append(slot_of("#ignored" if name in seen else name))  # the first of a name wins
            seen.add(name)
        super().__init__(function.parameters, slots)
        self._function, self._builtins, self._target = function, builtins, target
        inherited = (usage.inherited | callees_read) - usage.parameters
        self._carried = (inherited & usage.assigned) & usage.inherited  # from one run of an expansion to the next
        self._entry_names = sorted(usage.parameters | usage.inherited)
        self._entry_values = _getter([slot_of(name) for name in self._entry_names])
        self._bodies: dict[tuple[object, ...], Body] = {}
        self.local_slots = sorted({*slots, *map(slot_of, usage.assigned)})
        self.locals = _getter(self.local_slots)
        self.context = _getter([slot_of(name) for name in inherited])
        self.key_size += len(inherited) // 2
        self.makes_calls = bool(usage.calls)
        self.changes_parameters = bool(usage.parameters & usage.assigned)
        self.call_bytes += _CALL_BYTES_PER_CHARACTER * (function.span.end - function.span.start)
        self.independent_runs = not inherited & usage.assigned
        self.recursive = recursive
        if self.independent_runs:  # else none may be merged
            self.places = [None if name in callees_read else usage.places_read(name) for name, _ in function.parameters]

    def body(self, at_depth_limit: bool) -> Body:
        values = self._entry_values(self._target.ledger.variables)
        key = (at_depth_limit, *map(type, values))
        if key not in self._bodies:
            kinds = {
                name: None if name in self._carried else type(value)
                for name, value in zip(self._entry_names, values, strict=False)
                if value is not None
            }
            builtins = {} if at_depth_limit else self._builtins
            self._bodies[key] = compile_function(self._function, kinds, builtins, self._target)
        return self._bodies[key]


class Library:
    """The functions that are defined at this point of a run."""

    def __init__(self, functions: Mapping[nodes.Shape, nodes.Function], operators: Operators, target: Target) -> None:
        self.functions = dict(functions)
        self.ready: dict[nodes.Shape, Routine] = {}
        self._usages: dict[nodes.Shape, Usage] = {}
        self._operators = operators
        self._target = target

    def define(self, function: nodes.Function) -> None:
        self.functions[function.shape] = function
        self._usages.pop(function.shape, None)
        self.ready.clear()

    def prepare(self, call: nodes.Invocation) -> Routine:
        routine: Routine
        if function := self.functions.get(call.shape):
            usage = self._usage(call.shape)
            builtins = {shape: builtin for shape, builtin in BUILTINS.items() if shape not in self.functions}
            read, recursive = self.variables_read(usage.calls), call.shape in self._reached(usage.calls)
            routine = UserRoutine(function, usage, read, recursive, builtins, self._target)
        elif call.shape in BUILTINS:
            routine = BuiltinRoutine(BUILTINS[call.shape], self._operators, self._target)
        else:
            raise self._unknown(call)
        self._target.ledger.pin(routine.call_bytes + 200 * routine.key_size, "a program this long", activation=0)
        self.ready[call.shape] = routine
        return routine

    def variables_read(self, calls: set[nodes.Shape]) -> set[str]:
        """The callers' variables that these calls, and all that they lead to, may read."""
        return {name for shape in self._reached(calls) for name in self._usage(shape).inherited}

    def _reached(self, calls: set[nodes.Shape]) -> set[nodes.Shape]:
        """The program's own functions that these calls may lead to."""
        seen, waiting = set(calls), list(calls)
        while waiting:
            self._target.ledger.budget.tick()
            if (shape := waiting.pop()) in self.functions:
                usage = self._usage(shape)
                waiting += usage.calls - seen
                seen |= usage.calls
        return {shape for shape in seen if shape in self.functions}

    def _usage(self, shape: nodes.Shape) -> Usage:
        if shape not in self._usages:
            self._usages[shape] = Usage(self.functions[shape], self._target.ledger.budget)
        return self._usages[shape]

    def _unknown(self, call: nodes.Invocation) -> EvaluationError:
        functions: dict[nodes.Shape, Builtin | nodes.Function] = {**BUILTINS, **self.functions}
        known = {nodes.signature(shape): nodes.signature(shape, f.parameters) for shape, f in functions.items()}
        written = nodes.signature(call.shape)
        # The small words alone would make [max of ? and ?] as near to the lowest as to the highest.
        shape = tuple(_SYNONYMS.get(part or "", part) for part in call.shape)
        word = next((part for part in shape if part and part not in ("of", "and", "in")), None)
        near = word and nearest(word, dict.fromkeys(part for each in functions for part in each if part))
        alike = [each for each in known if not word or near in each[1:-1].split()]
        meant = nearest(nodes.signature(shape), alike, cutoff=0.6)
        hint = f"did you mean {brief(known[meant], 80)}?" if meant else "define it first, with function: ... { ... }"
        if meant and "d" in meant[1:-1].split():
            hint = 'in a call "d" always rolls dice, so give the function a name without that word'
        hint = joined_arguments.hint(call, functions) or hint
        return EvaluationError(f"there is no function {brief(written, 60)}", call.span, hint)
