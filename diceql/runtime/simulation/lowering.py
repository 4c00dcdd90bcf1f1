"""Lowers one trial. A roll is a step like any other, so there are no states, and a call may wait for its result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Node, Routine
from diceql.core.passes.recursion import Group
from diceql.core.reading import depth_at
from diceql.pools.trees import Pool
from diceql.runtime.environment import Env, Holdable, Thunk, as_options, unstowed
from diceql.runtime.flat.control import Control
from diceql.runtime.flat.expressions import CONTROL, OPERATORS
from diceql.runtime.flat.functions import in_slots, slots_of
from diceql.runtime.flat.program import REJECTED, Block, Function, Jump, Literal, Operand, Prim, Return, Variable
from diceql.runtime.flat.writing import Affine, Lessons, Place, Target, Writer, literals
from diceql.runtime.rules.declare import require_pools
from diceql.runtime.simulation.calls import Call, Leave, linked, no_scalar
from diceql.runtime.simulation.solving import Solver, Unlisted
from diceql.solve.graph import Kind
from diceql.values.plain import FALSE, TRUE

_MOST_INLINED = 3000  # steps, beyond which a function is called and not written out
_COUNTS = ("ways", "reach", "long_run")


def is_solved(node: Node) -> bool:
    """Whether it is about all the ways that a roll could go."""
    asks = type(node) is nodes.BuiltinCall and (node.signature.asks or node.signature.name in _COUNTS)
    return asks or isinstance(node, nodes.Choice | nodes.Report)


class _TrialWriter(Writer):
    most_steps = 200_000

    def roll(self, function: Function, *args: Operand, pooled: bool = False, kind: Kind = Kind.CHANCE) -> Variable:
        step = Prim(Variable("", pooled), Function("roll", no_scalar, function.span, function), args)
        self.block.steps.append(step)
        return step.out


class TrialLowering(Control):
    """Whatever has no steps of its own is a table for each different input, or else is left to the roller."""

    def __init__(self, solver: Solver) -> None:
        super().__init__(solver.functions, Lessons())
        self.solver, self.writer = solver, _TrialWriter()
        self._routines: dict[Routine, Block] = {}
        self._pending: list[Routine] = []
        self._within: Group = frozenset()
        self._outermost: Node | None = None

    def trial(self, root: Node, env: Env) -> Block:
        """Its start. A trial that fails the condition of the outermost let gives REJECTED."""
        start, self._outermost = self.writer.block, root
        while isinstance(self._outermost, nodes.Tagged | nodes.Noted | nodes.Named):
            self._outermost = self._outermost.inner
        self.writer.leave(Return((self.total(self.value(root, Place(literals(env, root.uses))), root.span),)))
        entries, self._outermost = dict[Group, list[Block]](), None
        for routine in self._pending:  # which grows
            self.writer.block, self._within = self._routines[routine], self._group_of(routine)
            entries.setdefault(self._within, []).append(self.writer.block)
            result = self.value(routine.body, Place(self.writer.block.parameters, {}, routine))
            self.writer.leave(Leave(result, self._within))
        linked([start, *self.helpers], entries, self.functions)
        return start

    def _group_of(self, routine: Routine) -> Group:
        return self.facts.groups.get(routine) or frozenset([routine])

    def waits(self, node: Node, place: Place) -> bool:
        return False

    def calls_itself(self, node: Node, place: Place) -> bool:
        return False

    def is_listable(self, node: Node) -> bool:
        return True

    def _odds(self, node: nodes.Compare, place: Place) -> None:
        return None

    def _gathered(self, node: nodes.Sum, place: Place) -> list[tuple[Node, str]]:
        return list(zip(node.parts, node.symbols, strict=True))

    def _result(self, node: Node, place: Place) -> Operand | Affine:
        if isinstance(node, nodes.Tagged | nodes.Noted | nodes.Deferred):
            return super()._result(node, place)
        read = [place.slots[slot] for slot in slots_of(node.uses)]
        closed, recursive = all(isinstance(each, Literal) for each in read), node in self.facts.reading.recursive
        if not self.rolls(node):
            # The evaluator remembers calls, without which a recursion that branches could take for ever.
            call = node.body if type(node) is nodes.Let else node
            loops = type(call) is nodes.Invoke and call.routine in self.facts.groups and self._is_a_loop(call.routine)
            opens = (loops and not closed) or (node in self.facts.linear and node not in self.facts.entries)
            return self.joined(node, place) if opens and isinstance(node, CONTROL) else super()._result(node, place)
        if is_solved(node):
            return self.by_table(node, place, self.solver.answer)
        keeps_trials = node is self._outermost and type(node) is nodes.Let and node.given is not None
        if closed and not (recursive or keeps_trials or type(node) is nodes.Named or node in self.facts.deciding):
            slots = in_slots(slots_of(node.uses), [cast(Literal, each).value for each in read], _depth(node))
            found = self.solver.table(node, slots, node in self.facts.pooled)
            if type(getattr(found, "values", [None])[0]) is not Unlisted:
                function = Function("table", lambda: found, node.span, costly=True)
                return self.writer.roll(function, pooled=node in self.facts.pooled)
        return self.opened(node, place)

    def _is_a_loop(self, routine: Routine) -> bool:
        group = self.facts.groups[routine]
        calls = (each for each in nodes.within(own.body for own in group) if type(each) is nodes.Invoke)
        return all(each in self.facts.tails for each in calls if each.routine in group)

    def opened(self, node: Node, place: Place) -> Operand | Affine:
        """Of a node that rolls."""
        if isinstance(node, OPERATORS):
            return self.operation(node, place)
        if isinstance(node, (*CONTROL, nodes.Choose)):
            return self.joined(node, place)
        if type(node) is nodes.DieParameter and isinstance(way := place.slots[node.slot], Literal):
            thunk = cast(Thunk, way.value)
            return self.value(thunk.node, Place(literals(thunk.env, thunk.node.uses)))
        return self.whole(node, place)

    def whole(self, node: Node, place: Place, opens: Node | None = None, loops: bool = False) -> Operand:
        if type(node) is nodes.Deferred or not self.rolls(node):
            return super().whole(node, place)
        return self.by_table(node, place, self.solver.table)

    def by_table(
        self,
        node: Node,
        place: Place,
        table: Callable[[Node, Sequence[Holdable], bool], object],
        given: Sequence[Operand] = (),
        written: Callable[..., Node] | None = None,
    ) -> Operand:
        """With `written`, it is of the node that this makes of constants for the `given` values, and reads the same."""
        pooled, blank = node in self.facts.pooled, [nodes.Constant(node.span, 0)] * len(given)
        model = written(*blank) if written else node
        read, depth = slots_of(model.uses), _depth(model)

        args = [*given, *(self.settled(place.slots[slot]) for slot in read)]
        narrow = [*given, *(self.narrowed(model, slot, place.slots[slot]) for slot in read)]
        keys = [] if narrow == args else narrow

        def scalar(*keyed: Holdable) -> Holdable:
            args = keyed[len(keys) :]
            own = (
                written(*(nodes.Constant(node.span, cast(int, each)) for each in args[: len(given)]))
                if written
                else node
            )
            self.solver.pooled.update([own] * pooled)
            return cast(Holdable, table(own, in_slots(read, args[len(given) :], depth), pooled))

        function = Function("table", scalar, node.span, costly=True)
        function.keys = len(keys) or None
        return self.writer.roll(function, *keys, *args, pooled=pooled)

    def or_else(self, listed: Operand, otherwise: Callable[[], Operand], node: Node) -> Operand:
        """For the outcome of a table that may be Unlisted."""
        lacks = Function("is unlisted", lambda value: TRUE if type(value) is Unlisted else FALSE, node.span)
        cast(Prim, self.writer.block.steps[-1]).lenient = True
        return self.either(self.writer.prim(lacks, listed), otherwise, lambda: listed)

    @contextmanager
    def part_of_trial(self, uses: int, place: Place, *more: Variable) -> Iterator[tuple[Block, Place, list[Operand]]]:
        """A program of its own, which takes `more` and then the operands that it reads."""
        read = {slot: each for slot in slots_of(uses) if isinstance(each := place.slots[slot], Variable)}
        own = {slot: Variable(each.label, each.pooled) for slot, each in read.items()}
        slots = tuple(own.get(slot, each) for slot, each in enumerate(place.slots))
        remembering = self._remembering
        with self.helper(*more, *own.values()) as start:
            self._remembering = remembering
            yield start, Place(slots, {}, place.routine), list(read.values())

    def _control(self, node: Node, place: Place, target: Target) -> None:
        if type(node) is nodes.Choose:
            self._decide(node, place, target)
        else:
            super()._control(node, place, target)

    def _let(self, let: nodes.Let, first: int, place: Place, target: Target) -> None:
        again = Block()
        if let.given:
            self.writer.leave(Jump((), (again,)))
            self.writer.block = again
        for count, (pattern, node, name) in enumerate(let.bindings, 1):
            held = self.value(node, place)
            whole = held if name in self.facts.pooled else self.total(held, node.span)
            place = place.holding(*self.taken_apart(whole, pattern, node.span))
            if let.given and count == let.conditioned:
                holds = self.truth(self.value(let.given, place), let.given.span, '"given"')
                failed, passed = self.writer.branches(holds, 2)
                if failed:
                    failed.exit = Return((Literal(REJECTED),)) if let is self._outermost else Jump((), (again,))
                self.writer.block = passed or Block()
        if type(let.body) is nodes.Invoke:
            self._call(let.body, place, target)
        else:
            self._into(let.body, place, target)

    def _call(self, invoke: nodes.Invoke, place: Place, target: Target) -> None:
        routine, args = invoke.routine, tuple(self.settled(each) for each in place.slots[invoke.depth :])
        if routine not in self.facts.groups and self.writer.size < _MOST_INLINED:
            self._into(routine.body, Place(args, {}, routine), target)
            return
        if routine in self.facts.groups and not (self.rolls(routine.body) or self._is_a_loop(routine)):
            outside, pooled = nodes.Invoke(invoke.span, routine, 0), invoke in self.facts.pooled
            self.solver.pooled.update([outside] * pooled)
            result = self.writer.prim(self.functions.of_node(outside, pooled, rolls=False), *args, pooled=pooled)
            self._hand(result, invoke, place, target)
            return
        if routine not in self._routines:
            names = zip(routine.labels, routine.parameters, strict=True)
            self._routines[routine] = Block(tuple(Variable(label, name in self.facts.pooled) for label, name in names))
            self._pending.append(routine)
        after = Block((Variable("", routine.body in self.facts.pooled),))
        self.writer.leave(call := Call(args, after, self._routines[routine], self._group_of(routine), invoke.span))
        self.writer.block, call.is_inner = after, call.group == self._within
        result = after.parameters[0]
        self._hand(result if invoke in self.facts.pooled else self.total(result, invoke.span), invoke, place, target)

    def _decide(self, node: nodes.Choose, place: Place, target: Target) -> None:
        read, arrow, depth = slots_of(node.uses), node.options[0].roll, _depth(node)
        over = [self.value(node.over, place)] if node.over and type(arrow) is nodes.Arrow else []

        def taken(*args: Holdable) -> Holdable:
            pool = None
            if node.over and over:
                require_pools(unstowed(args[0]), "a decision", node.over.span, lists=not node.by_parts)
                pool = cast(Pool, as_options(args[0]))
            return self.solver.taken(node, pool, in_slots(read, args[len(over) :], depth))

        args = [*over, *(self.settled(place.slots[slot]) for slot in read)]
        found = self.writer.prim(Function("decide", taken, node.span, costly=True), *args, pooled=node.by_parts)
        if type(arrow) is nodes.Arrow and over:
            held = self.taken_apart(found, arrow.pattern, arrow.span)
            self._into(arrow.body, place.at_depth(arrow.depth).holding(*held), target)
            return
        for block, option in zip(self.writer.branches(found, len(node.options)), node.options, strict=True):
            self.writer.block = cast(Block, block)
            self._into(option.roll, place, target)


def _depth(node: Node) -> int:
    return max(depth_at(node), node.uses.bit_length())
