"""Works out the envelope of a node from those of its parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias, TypeVar, cast, final

from diceql.base.estimate import Exact
from diceql.core import nodes
from diceql.core.nodes import Node, Pattern, Routine
from diceql.errors import EvaluationError
from diceql.kernels.order import HOLDS
from diceql.kernels.sources import outer_ends
from diceql.kernels.weights import Ends, Weights
from diceql.pools import trees
from diceql.runtime.bounding import builtins, hazards
from diceql.runtime.bounding.operators import NO, YES, Key, operated, rows_met
from diceql.runtime.environment import Env, Holdable, Thunk
from diceql.runtime.machine import Steps, request
from diceql.runtime.weighing import Weighing
from diceql.values import envelope, lifted, shapes
from diceql.values.envelope import (
    ANYTHING,
    ONE,
    ZERO,
    Envelope,
    Members,
    Places,
    Shape,
    as_pool,
    has_size,
    is_bounded,
    number,
    total,
)
from diceql.values.record import fields_of, like, named

_T = TypeVar("_T")
Walking: TypeAlias = "Generator[Walking[Shape], Shape, _T]"

STEPS = 60_000  # that one reading of a whole program may take
_NO_RESULT_YET = ZERO._replace(value=None)  # the first guess at a recursive call, told apart by identity
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


@final
class ShapeEnv(NamedTuple):
    """The shapes in the slots. A bit of `marked` is set where a slot depends on the value that is being watched."""

    slots: tuple[Shape | Rollable, ...] = ()
    marked: int = 0

    def holding(self, shape: Shape | Rollable, pattern: Pattern = None, marked: bool = False) -> ShapeEnv:
        if pattern is None:
            return ShapeEnv((*self.slots, shape), self.marked | marked << len(self.slots))
        whole = None if isinstance(shape, Rollable) else total(shape)
        fits = isinstance(whole, Places) and len(whole.places) == len(pattern)
        env = self
        for index, inner in enumerate(pattern):
            env = env.holding(cast(Places, whole).places[index] if fits else ANYTHING, inner, marked)
        return env


@final
class Rollable(NamedTuple):
    node: Node
    env: ShapeEnv
    thunk: Thunk | None = None


class Walk:
    """Whatever it doesn't understand, or has no steps left for, may be anything.

    `reads` counts the marked slots that were read and made a difference, and `hazards` has the nodes that they may make
    fail. With `evaluates`, a part that depends on known values alone and has no formula is worked out by the machine;
    if endless, it is `sized` by its moments.
    """

    doubts_all = False  # every hazard counts, marked or not

    def __init__(self, machine: Weighing, steps: int, calls: int, evaluates: bool, sized: bool = True) -> None:
        self._machine, self._steps, self._calls, self._evaluates = machine, steps, calls, evaluates
        self._sized = sized
        self.reads = 0
        self.hazards: dict[Node, None] = {}
        self._steered = self.doubts_all  # a marked value may have led here
        self._parts: dict[Node, Shape] = {}  # of the node that is being read
        self.summarised = 0  # how many recursive calls were not followed to their ends
        self._held: dict[int, tuple[Shape, Holdable]] = {}  # by the identity of the shapes of real values
        self._bodies: dict[tuple[Node, ShapeEnv, bool], tuple[Shape, int]] = {}
        self._followed: set[tuple[Routine, ShapeEnv]] = set()
        self._assumed: dict[Routine, Shape] = {}
        self._passed: dict[Routine, list[ShapeEnv]] = {}  # the arguments of the calls whose results were assumed
        self._summaries: dict[tuple[Routine, ShapeEnv], Shape] = {}

    def run(self, walking: Walking[_T], node: Node) -> _T:
        return self._machine.run(cast("Steps[_T]", walking), node)

    def beside(self) -> Walk:
        """A walk with steps of its own, which knows the same real values."""
        walk = Walk(self._machine, STEPS, calls=0, evaluates=True)
        walk._held = self._held
        return walk

    def shapes_in(self, env: Env) -> ShapeEnv:
        slots: list[Shape | Rollable] = []
        for value in env.values:
            if type(value) is Thunk:
                slots.append(
                    Rollable(value.node, self.shapes_in(value.env) if len(self._held) < 200 else ShapeEnv(), value)
                )
            else:
                slots.append(shape := _of_held(value))
                if shape is not ANYTHING:
                    self._held[id(shape)] = shape, value
        return ShapeEnv(tuple(slots))

    def shape(self, node: Node, env: ShapeEnv) -> Walking[Shape]:
        self._steps -= 1
        if self._steps < 0 or node.uses >> len(env.slots):
            self._unread(node, node.uses & env.marked)
            return self._unknown(node, env)
        before, steered, beside, self._parts = self.reads, self._steered, self._parts, {}
        found = beside[node] = yield self._of(node, env)
        parts, self._parts, self._steered = self._parts, beside, steered
        rare = self.doubts_all or self.reads > before
        if (rare or steered) and hazards.may_fail(node, parts, rare):
            self.hazards[node] = None
        if isinstance(found, Envelope) and found.value is not None:
            self.reads = before
        return found

    def _unknown(self, node: Node, env: ShapeEnv) -> Shape:
        self.reads += bool(node.uses & env.marked)
        return ANYTHING

    def _unread(self, node: Node, marked: int) -> None:
        if (marked or self._steered) and hazards.is_risky(node):
            self.hazards[node] = None

    def _all(self, parts: Iterable[Node], env: ShapeEnv) -> Walking[list[Shape]]:
        found = []
        for part in parts:
            found.append((yield from self.shape(part, env)))
        return found

    def _number(self, node: Node, env: ShapeEnv) -> Walking[Envelope]:
        return number((yield from self.shape(node, env)))

    def _of(self, node: Node, env: ShapeEnv) -> Walking[Shape]:
        if type(node) is nodes.Constant:
            return shapes.of_total(node.value, self._machine.budget)
        if isinstance(node, nodes.Slot):
            held = env.slots[node.slot]
            if isinstance(held, Rollable):
                return (yield from self._body(held.node, held.env))
            self.reads += env.marked >> node.slot & 1
            return held
        if type(node) is nodes.Named:
            return (yield from self._body(node.inner, ShapeEnv()))
        if isinstance(node, nodes.Tagged | nodes.Noted | nodes.Deferred):
            return (yield from self.shape(node.parts[0], env))
        if type(node) is nodes.Logic:
            return (yield from self._logic(node, env))
        if isinstance(node, nodes.Field | nodes.Operation):
            parts = yield from self._all(node.parts, env)
            return _NO_RESULT_YET if any(part is _NO_RESULT_YET for part in parts) else operated(node, parts)
        if type(node) is nodes.Interval and node.low and node.high:
            return envelope.one_of(map(number, (yield from self._all(node.parts, env))))
        if isinstance(node, nodes.Dice | nodes.Braces | nodes.RangePool):
            return (yield from self._pool(node, env))
        if type(node) is nodes.If:
            return (yield from self._if(node, env))
        if type(node) is nodes.Table:
            return (yield from self._table(node, env))
        if type(node) is nodes.Let:
            first = type(node.body) is nodes.Invoke and self._machine.facts.is_recursive(node.body)
            found = self._evaluated(node, env) if first else ANYTHING
            enough = envelope.has_size(found) if self._sized else envelope.has_an_end(found)
            return found if enough else envelope.tightened(found, (yield from self.let(node, 0, env)))
        if type(node) is nodes.Invoke:
            return (yield from self._call(node, ShapeEnv(env.slots[node.depth :], env.marked >> node.depth)))
        if type(node) is nodes.BuiltinCall:
            return (yield from self._builtin(node, env))
        if type(node) is nodes.Choose:
            self._unknown(node, env)  # the means of all the options decide which is taken
            return (yield from self._choose(node, env))
        self._unknown(node, env)
        return self._evaluated(node, env) if type(node) is nodes.Choice else ANYTHING

    def _body(self, node: Node, env: ShapeEnv) -> Walking[Shape]:
        if (key := (node, env, self._steered)) in self._bodies:
            found, reads = self._bodies[key]
            self.reads += reads
            return found
        before = self.reads
        found = yield from self.shape(node, env)
        if not self._assumed:
            self._bodies[key] = found, int(self.reads > before)
        return found

    def result(self, node: Node, env: ShapeEnv, asked: Callable[[Node, Env], Steps[object]] | None = None) -> object:
        """The node's total, or what is `asked` of it; None unless all that it reads is known."""
        if not self._evaluates or self._followed or self._assumed:
            return None
        values = [self._value(each) if node.uses >> slot & 1 else 0 for slot, each in enumerate(env.slots)]
        if None in values:
            return None
        machine, real = self._machine, Env(cast("tuple[Holdable, ...]", tuple(values)))
        try:
            if asked:
                return machine.run(asked(node, real), node)
            return machine.total(machine.run(request(node, real), node))
        except EvaluationError:  # the dice may never lead here
            return None

    def _evaluated(self, node: Node, env: ShapeEnv) -> Shape:
        def apart(node: Node, env: Env) -> Steps[object]:
            """A tuple's places may come apart, as rolls."""
            return self._machine.total((yield from self._machine.place_by_place(node, env)))

        result = None if node in self._machine.facts.pooled else self.result(node, env, apart)
        if isinstance(result, tuple) and (reads := self._machine.facts.reads.get(node)):
            names = fields_of(result) or range(1, len(result) + 1)
            read = [index in reads or name in reads for index, name in enumerate(names, 1)]
            result = like(result, [place if wanted else 0 for place, wanted in zip(result, read, strict=True)])
        return shapes.of_total(result, self._machine.budget, self._sized)

    def _value(self, shape: Shape | Rollable) -> object:
        if isinstance(shape, Rollable):
            return shape.thunk
        if id(shape) in self._held:
            return self._held[id(shape)][1]
        if isinstance(shape, Places):
            places = list(map(self._value, shape.places))
            return None if None in places else named(shape.fields, places)
        return shape.value if isinstance(shape, Envelope) else None

    def _die(self, die: nodes.DieNode | Node, env: ShapeEnv) -> Walking[Members]:
        """One throw of it."""
        if type(die) is nodes.NumberedDie:
            return Members(envelope.spanning(*die.faces, True), ONE, envelope.exactly(die.faces.sides), True)
        if type(die) is nodes.SizedDie:
            sides = yield from self._number(die.size, env)
            return Members(sides._replace(whole=True).within(1, sides.high), ONE, sides, True)
        if type(die) is nodes.RangeDie:
            face = yield from self._number(die.ends, env)
            return Members(face._replace(whole=True), ONE, _width(face), True)
        assert type(die) is nodes.ListedDie
        faces, odds = [], ZERO
        for face_node, repeats in die.entries:
            faces.append(total((yield from self.shape(face_node, env))))
            many = _width(number(faces[-1])) if type(face_node) is nodes.Interval else ONE
            odds = envelope.plus(
                odds, envelope.times(many, (yield from self._number(repeats, env)) if repeats else ONE)
            )
        only = die.entries[0][0] if len(die.entries) == 1 else None
        if only is not None and type(only) not in (nodes.Interval, nodes.Constant):
            odds = self._odds(only, env)
        return Members(envelope.one_of(faces), ONE, odds) if faces else Members(ZERO, ZERO)

    def _odds(self, roll: Node, env: ShapeEnv, against: int | None = None) -> Envelope:
        """One over the chance of the rarest outcome, or over that of any outcome but `against`."""
        result = self.result(roll, env)
        weights = Weights({}, 1) if result is None else lifted.as_weights(result, self._machine.budget)
        others = [weight for outcome, weight in weights.table.items() if outcome != against]
        if not others or (against is None and weights.gaps):
            return ANYTHING
        return envelope.exactly(
            math.ceil(Fraction(weights.total) / Fraction(min(others) if against is None else sum(others)))
        )

    def _pool(self, node: nodes.Dice | nodes.Braces | nodes.RangePool, env: ShapeEnv) -> Walking[Shape]:
        if isinstance(node, nodes.RangePool):
            member = yield from self._number(node.ends, env)
            size = _width(member)
            return Members(member, size.within(0, size.high))
        if isinstance(node, nodes.Braces):
            pool = builtins.union(*(Members(total(item), ONE) for item in (yield from self._all(node.items, env))))
        else:
            count = (yield from self._number(node.count, env)) if node.count else ONE
            die = yield from self._die(node.die, env)
            pool = builtins.dice(die.member, count, die.odds, die.plain)
        for _, name, _, written in node.modifiers:
            amount = (yield from self._number(written, env)) if written else ONE
            if name[0] == "!":
                pool = builtins.exploded(pool, name, written is None)
            elif name[0] == "r":
                pool = builtins.rerolled(pool, ONE if name == "ro" else None, self._machine.rarest)
            elif name in ("min", "max"):
                pool = Members(builtins.extreme(name == "min", pool.member, amount), pool.size, pool.odds)
            else:
                pool = builtins.kept(pool, amount, name[0] == "k")
        return pool

    def _test(self, test: Node, env: ShapeEnv) -> Walking[Shape]:
        before = self.reads
        holds = yield from self.shape(test, env)
        self._steered |= self.reads > before
        return holds

    def _logic(self, node: nodes.Logic, env: ShapeEnv) -> Walking[Shape]:
        parts, goes_on = list[Shape](), node.symbols[0] == "and"
        for part in node.parts:
            parts.append((yield from self._test(part, env)))
            if parts[-1] == (NO if goes_on else YES):
                break
            env = yield from self.knowing(part, goes_on, env)
        return _NO_RESULT_YET if parts[0] is _NO_RESULT_YET else operated(node, parts)

    def _if(self, node: nodes.If, env: ShapeEnv) -> Walking[Shape]:
        results: list[Shape] = []
        for test, value in node.branches:
            holds = number((yield from self._test(test, env)))
            if holds.low == 1:
                return _one_of([*results, (yield from self.shape(value, env))])
            if holds.high != 0:
                results.append((yield from self.shape(value, (yield from self.knowing(test, True, env)))))
                env = yield from self.knowing(test, False, env)
        return _one_of([*results, (yield from self.shape(node.otherwise, env))])

    def knowing(self, test: Node, holds: bool, env: ShapeEnv) -> Walking[ShapeEnv]:
        """The slots, narrowed by a comparison of a held number."""
        if type(test) is nodes.Logic and (test.symbols[0] == "and") == holds:
            for part in test.parts:
                env = yield from self.knowing(part, holds, env)
        elif type(test) is nodes.Compare and len(test.parts) == 2 and type(name := test.parts[0]) is nodes.Held:
            held, other = env.slots[name.slot], (yield from self._number(test.parts[1], env))
            if isinstance(held, Envelope) and name.name not in self._machine.facts.pooled:
                narrowed = envelope.compared(
                    held, HOLDS[test.symbols[0] if holds else _OPPOSITE[test.symbols[0]]], other
                )
                env = env._replace(slots=(*env.slots[: name.slot], narrowed, *env.slots[name.slot + 1 :]))
        return env

    def _table(self, node: nodes.Table, env: ShapeEnv) -> Walking[Shape]:
        before = self.reads
        subject, results = (yield from self._number(node.subject, env)), list[Shape]()
        rows, covered = rows_met(subject, (yield from self.keys(node, env)))
        if not covered and (self._steered or self.reads > before):
            self.hazards[node] = None
        if covered and len(rows) == 1:
            self.reads = before
        self._steered |= self.reads > before
        for index in rows:
            results.append((yield from self.shape(node.rows[index].value, env)))
        return _one_of(results or [ANYTHING])

    def keys(self, node: nodes.Table, env: ShapeEnv) -> Walking[list[list[Key]]]:
        found: list[list[Key]] = []
        for row in node.rows:
            found.append([])
            for key in row.keys:
                low, high = (key.low, key.high) if type(key) is nodes.Interval else (key, key)
                least = (yield from self._number(low, env)) if low else None
                found[-1].append((least, (yield from self._number(high, env)) if high else None))
        return found

    def let(self, node: nodes.Let, start: int, env: ShapeEnv) -> Walking[Shape]:
        """From one of its bindings on."""
        for pattern, bound, _ in node.bindings[start:]:
            before = self.reads
            if type(bound) is nodes.Deferred:
                inner = bound.inner
                passed = env.slots[inner.slot] if type(inner) is nodes.DieParameter else Rollable(inner, env)
                env = env.holding(passed, pattern, bool(bound.uses & env.marked))
            else:
                found = yield from self.shape(bound, env)
                env = env.holding(
                    found if bound in self._machine.facts.pooled else total(found), pattern, self.reads > before
                )
            self.reads = before
        if node.given is None:
            return (yield from self.shape(node.body, env))
        holds = yield from self._number(node.given, env)
        if holds.high == 0:
            return ANYTHING
        if holds.low != 1:
            env = yield from self.knowing(node.given, True, env)
        found = yield from self.shape(node.body, env)
        # The machine has seen how rare the condition is, unless that depends on a value which it has cut short.
        outer = [held for slot, held in enumerate(env.slots) if node.uses >> slot & 1]
        seen = all(isinstance(held, Rollable) or is_bounded(held) for held in outer)
        return envelope.each_number(
            lambda each: envelope.given(each, self._machine.rarest if seen else -math.inf), found
        )

    def _call(self, node: nodes.Invoke, arguments: ShapeEnv) -> Walking[Shape]:
        routine = node.routine
        if routine not in self._machine.facts.groups:
            return (yield from self._body(routine.body, arguments))
        call = routine, arguments
        wanted = self._evaluates or arguments.marked
        if (routine.body, arguments, self._steered) in self._bodies or (
            wanted and self._calls > 0 and not self._assumed and call not in self._followed
        ):
            self._calls -= 1
            self._followed.add(call)
            found = yield from self._body(routine.body, arguments)
            self._followed.remove(call)
            return found
        self.reads += bool(arguments.marked)
        self.summarised += 1
        if not self._evaluates:
            self._unread(node, arguments.marked)
        return (yield from self.summary(routine, arguments)) if self._evaluates else ANYTHING

    def summary(self, routine: Routine, arguments: ShapeEnv) -> Walking[Shape]:
        """Ends that hold for these arguments and all that they lead to: if the calls keep to them, so does the body."""
        if routine in self._assumed:
            self._passed[routine].append(arguments)
            return self._assumed[routine]
        slots = [
            envelope.ends_only(slot) if isinstance(slot, Envelope | Places) and 2 * self._steps > STEPS else ANYTHING
            for slot in arguments.slots
        ]
        marked, key = arguments.marked, (routine, ShapeEnv(tuple(slots), arguments.marked))
        if key in self._summaries:
            return self._summaries[key]
        guess: Shape = _NO_RESULT_YET
        for attempt in range(6 + 2 * len(slots)):
            self._assumed[routine], self._passed[routine], before = guess, [], (slots, marked)
            found = yield from self.shape(routine.body, ShapeEnv(tuple(slots), marked))
            for call in self._passed[routine]:
                slots, marked = list(map(_covering, slots, call.slots)), marked | call.marked
            steady = (slots, marked) == before
            if found is _NO_RESULT_YET and steady:
                found = ANYTHING if len(self._assumed) == 1 else found
            if attempt and steady and envelope.covers(guess, found):
                break
            settling = attempt > 1 and steady and guess is not _NO_RESULT_YET
            guess = envelope.widened(guess, found) if settling else _one_of([guess, found])
            guess = guess if guess is _NO_RESULT_YET else envelope.ends_only(guess)
        else:
            guess = ANYTHING
        del self._assumed[routine]
        if not self._assumed:
            self._summaries[key] = guess
        return guess

    def _applied(self, arrow: Node | None, argument: Shape, env: ShapeEnv) -> Walking[Shape]:
        if type(arrow) is not nodes.Arrow:
            return ANYTHING if arrow is None else self._unknown(arrow, env)
        return total((yield from self.shape(arrow.body, env.holding(argument, arrow.pattern))))

    def _choose(self, node: nodes.Choose, env: ShapeEnv) -> Walking[Shape]:
        if has_size(found := self._evaluated(node, env)):
            return found
        if node.over is None:
            return _one_of((yield from self._all([roll for _, roll in node.options], env)))
        pool = as_pool((yield from self.shape(node.over, env)))
        part = builtins.some(pool)
        return (yield from self._applied(node.options[0].roll, part if node.by_parts else pool.member, env))

    def _builtin(self, node: nodes.BuiltinCall, env: ShapeEnv) -> Walking[Shape]:
        name, written = node.signature.name, [argument for _, argument in node.arguments]
        by_name = {parameter.name: argument for parameter, argument in node.arguments}
        opaque = node.signature.asks or name in ("iterate", "long_run", "throws", "ways", "reach")
        if opaque and has_size(found := self._evaluated(node, env)):
            return found
        given: list[Shape | None] = []
        for argument in written:
            if type(argument) is nodes.ListedDie:
                die = yield from self._die(argument, env)
                given.append(Members(die.member, die.odds))
            else:
                given.append((yield from self.shape(argument, env)) if argument else None)
        if name in builtins.FORMULAS:
            return builtins.FORMULAS[name](*given)
        first, second = (*(each or ANYTHING for each in given), ANYTHING, ANYTHING)[:2]
        if name == "deck":
            return first
        if name == "map":
            pool = as_pool(first)
            return builtins.dice((yield from self._applied(written[1], pool.member, env)), pool.size)
        if name in ("explode", "reroll"):
            test, depth = by_name["test"], given[2] and number(given[2])
            steady = type(test) is not nodes.Arrow or test.body in self._machine.facts.plain
            pool = as_pool(first) if steady else as_pool(first)._replace(odds=ANYTHING)
            if name == "reroll":
                return builtins.rerolled(pool, depth, self._machine.rarest)
            styles = ["!"] if given[3] in (None, NO) else ["!!"] if given[3] == YES else ["!", "!!"]
            return envelope.one_of([builtins.exploded(pool, style, test is None, depth) for style in styles])
        if name == "throws" and written[1] is not None:
            target = envelope.extreme(envelope.rounded(number(first), math.ceil), ZERO, highest=True)
            moves = (number(second).low or 0) >= 1
            most = (
                target if moves else envelope.times(target, envelope.geometric(self._odds(written[1].parts[0], env, 0)))
            )
            return most.within(min(1, target.low or 0), most.high)
        if name == "iterate" and written[2] and written[2].parts[0] not in self._machine.facts.pooled:
            return (yield from self._repeatedly(written[2], total(second), [], number(first).ends, env))
        if name == "fold":
            step = next(argument for argument in written if type(argument) is nodes.Arrow)
            *others, start = (each or ANYTHING for each in given[: written.index(step)])
            pools = [as_pool(each) for each in others if each is not None]
            joined = builtins.union(*pools)
            member = number(joined.member)
            visits = envelope.extreme(joined.size, _width(member) if member.whole else ANYTHING, highest=False).high
            counts = [joined.size.within(0, joined.size.high)] * (len(step.pattern or ()) - 2)
            return (yield from self._repeatedly(step, total(start), [joined.member, *counts], (0, visits), env))
        return self._evaluated(node, env)

    def _repeatedly(
        self, step: Node | None, state: Shape, beside: list[Shape], steps: Ends, env: ShapeEnv
    ) -> Walking[Shape]:
        """The state after some number of steps."""
        taken, (fewest, most) = 0, steps
        while (most is None or taken < most) and self._steps > 0:
            after = yield from self._applied(step, Places((state, *beside)) if beside else state, env)
            if is_bounded(state) and envelope.covers(state, after):
                return state
            state, taken = after if taken < (fewest or 0) else envelope.one_of((state, after)), taken + 1
            if taken > 300 and (most is None or most > 1000):
                return ANYTHING
        return state if self._steps > 0 else ANYTHING


def span_of(machine: Weighing, routines: Iterable[Routine]) -> tuple[Exact, Exact] | None:
    """Ends that hold for every number in the results of these routines, whatever their arguments."""
    walk = Walk(machine, STEPS, calls=0, evaluates=True, sized=False)
    results = [
        walk.run(walk.summary(each, ShapeEnv((ANYTHING,) * len(each.parameters))), each.body) for each in routines
    ]
    low, high = outer_ends([each.ends for shape in results for each in envelope.numbers_in(total(shape))])
    return None if low is None or high is None else (low, high)


def _of_held(value: Holdable) -> Shape:
    if isinstance(value, trees.Pool) and isinstance(value.tree, trees.Members):
        members = set(value.values) or {value.face or 0}
        return Members(envelope.one_of(map(shapes.of_value, members)), envelope.exactly(len(value.values)))
    return shapes.of_value(value)


def _covering(old: Shape, new: Shape | Rollable) -> Shape:
    if not isinstance(new, Envelope | Places):
        return ANYTHING
    return old if envelope.covers(old, new) else envelope.widened(old, new)


def _one_of(results: Sequence[Shape]) -> Shape:
    return envelope.one_of([each for each in results if each is not _NO_RESULT_YET] or results)


def _width(face: Envelope) -> Envelope:
    """At most how many whole numbers lie between its ends."""
    width = envelope.plus(envelope.plus(face, envelope.negated(face)), ONE)
    return width.within(1, width.high)
