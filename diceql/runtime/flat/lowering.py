"""Makes the flat program of a game, of one roll, or of the turns of a chain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from diceql.core import nodes
from diceql.core.nodes import Node, Routine
from diceql.core.passes.recursion import Group
from diceql.core.reading import depth_at
from diceql.errors import Span
from diceql.kernels.weights import Weights
from diceql.runtime.environment import Closure, Env, Holdable
from diceql.runtime.flat import passes
from diceql.runtime.flat.control import Control
from diceql.runtime.flat.functions import Functions, certain, outcomes_of
from diceql.runtime.flat.program import (
    REJECTED,
    Block,
    Function,
    Jump,
    Literal,
    Program,
    Unsuited,
    Variable,
)
from diceql.runtime.flat.readings import slot_at
from diceql.runtime.flat.writing import (
    END,
    Learned,
    Lessons,
    Place,
    literals,
)
from diceql.runtime.weighing import Weighing


def lowered(functions: Functions, lessons: Lessons, write: Callable[[Lowering], Program]) -> Program:
    while True:
        try:
            return write(Lowering(functions, lessons))
        except Learned:
            functions.machine().budget.tick()
        except RecursionError:
            raise Unsuited from None


def unwinds(machine: Weighing, group: Group, start: Node) -> bool:
    """Whether the group looks at the results of its own calls, and only in ways that can be lowered."""
    calls = (node for node in nodes.within(routine.body for routine in group) if type(node) is nodes.Invoke)
    if all(call in machine.facts.linear for call in calls if call.routine in group):
        return False
    try:
        lowered(Functions(lambda: machine), Lessons(), lambda lowering: lowering.game(group, [start]))
    except Unsuited:
        return False
    return True


class Lowering(Control):
    """Each makes one program."""

    def game(self, group: Group, roots: Sequence[Node]) -> Program:
        """Each root is the body of one of the group's routines, or a node outside them."""
        self.group = group
        starts, routines = dict[Node, Block](), {routine.body: routine for routine in self.group}
        for root in roots:
            if root in self.facts.pooled:
                raise Unsuited
            size = len(routines[root].parameters) if root in routines else max(depth_at(root), root.uses.bit_length())
            starts[root] = self.writer.block = Block(tuple(Variable("", True) for _ in range(size)))
            if root in routines:
                self.writer.leave(Jump(starts[root].parameters, (self._entry(routines[root], END),)))
            else:
                self._into(root, Place(starts[root].parameters), END)
        return self._program(starts)

    def roll(self, root: Node, env: Env) -> Program:
        start, place = self.writer.block, Place(literals(env, root.uses))
        if type(root) is nodes.Let:
            self._control(self._rejecting(root, root.given) if root.given else root, place, END)
        else:
            self._into(root, place, END)
        return self._program({root: start})

    def _rejecting(self, let: nodes.Let, given: Node) -> Node:
        """The let with REJECTED as the result of the rolls that fail its condition."""
        tested, later = let.bindings[: let.conditioned], let.bindings[let.conditioned :]
        rest = nodes.Let(let.span, later, None, len(later), let.body, slot_at(let, len(tested))) if later else let.body
        test = nodes.If(given.span, [(given, rest)], nodes.Constant(given.span, REJECTED))
        whole = self.lessons.rejecting.setdefault(let, nodes.Let(let.span, tested, None, len(tested), test, let.depth))
        self.lessons.opened.add(whole.body)
        return whole

    def steps(self, first: Weights, step: Closure) -> Program:
        """A chain whose state is given to an arrow again and again."""
        start, pooled = self.writer.block, step.body in self.facts.pooled
        head = Block((state := Variable("", pooled),))
        given = Function("the first state", partial(outcomes_of, first), step.span)
        self.writer.leave(Jump((self.writer.roll(given, pooled=pooled),), (head,)))
        self._begin_turn(head, step.span)
        place = Place(literals(step.env, step.body.uses), target=head)
        following = self.value(step.body, place.holding(*self.taken_apart(state, step.pattern, step.span)))
        self.writer.leave(Jump((following if pooled else self.total(following, step.span),), (head,)))
        return self._program({step.body: start}, head)

    def turns(self, routine: Routine, arguments: Sequence[Holdable], clock: int) -> Program:
        """A chain of a routine's calls, in which one argument stays as it is."""
        self.group, start = frozenset([routine]), self.writer.block
        head = self._entry(routine, END)
        self._unwritten.clear()  # it is written here
        self.writer.leave(Jump(literals(Env(tuple(arguments)), -1), (head,)))
        self._begin_turn(head, routine.body.span, clock)
        slots = tuple(Literal(arguments[clock]) if at == clock else each for at, each in enumerate(head.parameters))
        self._into(routine.body, Place(slots, {}, routine), END)
        return self._program({routine.body: start}, head)

    def _begin_turn(self, head: Block, span: Span, unread: int = -1) -> None:
        """A roll with one outcome makes a state."""
        self.writer.block, held = head, [each for slot, each in enumerate(head.parameters) if slot != unread]
        function = Function("a new turn", lambda *_: certain(0), span)
        function.keys = 0
        self.writer.roll(function, *held)

    def _program(self, starts: dict[Node, Block], head: Block | None = None) -> Program:
        for routine, target in self._unwritten:  # which grows
            self.writer.block = entry = self._entries[routine, target]
            self._into(routine.body, Place(entry.parameters, {}, routine, target), target)
        own = [block for (_, target), block in self._entries.items() if target == END and self.lessons.keeps_entries]
        blocks = passes.finished(
            list(starts.values()), [*own, *self.helpers, *filter(None, [head])], self.functions, self.lessons.carries
        )
        kept = set(blocks)
        entries = {
            routine.body: block for (routine, target), block in self._entries.items() if target == END and block in kept
        }
        return Program(blocks, starts, entries, self._borrows, self._speculates, head)
