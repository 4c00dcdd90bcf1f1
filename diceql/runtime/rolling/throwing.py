"""Throwing, rerolling and exploding dice of every kind, and dealing cards."""

from __future__ import annotations

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar, cast

from diceql.core.nodes import Node
from diceql.errors import Span
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Weights
from diceql.limits import Budget
from diceql.pools import concrete
from diceql.pools.trees import Members, Pool
from diceql.runtime import faces
from diceql.runtime.environment import Closure, Test, Thunk
from diceql.runtime.evaluator import Evaluator, Task, on_the_side
from diceql.runtime.faces import Compounded, Rerolled, Thrown
from diceql.runtime.machine import Die, Listed, Result, Steps
from diceql.runtime.pooling import operations
from diceql.runtime.pooling.predicates import verdicts
from diceql.runtime.rolling.cup import Cup
from diceql.runtime.rolling.members import Membership
from diceql.runtime.rolling.parts import Recorder
from diceql.runtime.rolling.trace import Handful, Throw
from diceql.values import operators
from diceql.values.plain import Value

if TYPE_CHECKING:
    from random import Random

LONG_CHAIN = 2000  # a loop this long is worth a moment to see whether it can end at all
_VALUE = attrgetter("value")
_T = TypeVar("_T")


class Throwing(Membership):
    def __init__(self, budget: Budget, task: Task, random: Random, root: Node) -> None:
        """`task` keeps what is worked out on the side, such as a game's best play, for the next roll too."""
        super().__init__(budget, task.facts)
        self.cup = Cup(random, budget)
        self.handfuls = self.cup.handfuls
        self.recorder = Recorder(self.cup)
        self._random, self._task, self._root = random, task, root
        self._open: set[Thunk] = set()  # the ways to roll that are members of a pool, and not dice of their own

    @abstractmethod
    def _go_on(self, times: int, long: int) -> None:
        """Before each turn of a loop that may never end."""

    def _evaluated(self, node: Node, question: Callable[[Evaluator], Steps[_T]]) -> _T:
        return on_the_side(self._task, self, node, question)

    def sample(self, weights: Weights[Value]) -> Value:
        self.throws += 1
        self.budget.tick()
        whole_weights = weights.to_ints()
        running = list(accumulate(whole_weights.table.values()))
        return list(weights.table)[bisect_right(running, self._random.randrange(running[-1]))]

    def dice(self, die: Die, count: int, span: Span, label: Span | None) -> Pool | Steps[Pool]:
        if type(die) is not Uniform or (die.high - die.low) >> 64:
            return self._dice_one_by_one(die, count, span, label)
        low, high = die
        self.throws += count
        throws: list[Throw[Value]] = [*self.cup.throw(count, range(low, high + 1), high - low + 1)]
        for throw in throws:
            throw.die = die
        self.handfuls.append(Handful(span, label, throws))
        ordered = sorted(throws, key=_VALUE, reverse=True)
        return self._with_throws(Pool(Members(tuple(map(_VALUE, ordered))), low, True, True), ordered)

    def _dice_one_by_one(self, die: Die, count: int, span: Span, label: Span | None) -> Steps[Pool]:
        bits = die.high.bit_length() + die.low.bit_length() if type(die) is Uniform else 0
        self.cup.make_room(count, bits, are_dice=type(die) is not Thunk)
        if label is None and type(die) is Thunk:
            self._open.add(die)
        before, throws = self.throws, []
        for _ in range(count):
            self.budget.tick()
            throws.append((yield from self._throw(die)))
        if label is not None:
            self.handfuls.append(Handful(span, label, throws))
        if isinstance(die, Thunk):
            face = None if count else (yield from self.probe(die.node, die.env))
        else:
            face = die.low if isinstance(die, Uniform) else _card(die, 0)
        return self._thrown_pool(throws, face, fresh=label is not None or not count or self.throws > before)

    def _throw(self, die: Thrown) -> Steps[Throw[Value]]:
        """One member. An open way's dice show in the trace; those inside d{...} don't, as they make one face."""
        if type(die) is Thunk:
            mark = self.recorder.mark()
            throw = Throw(self.total((yield die.node, die.env)), die)
            if die in self._open:
                throw.parts = [each for handful in self.handfuls[mark[0] :] for each in handful.throws()]
            else:
                self.throws += 1
                self.recorder.forget(mark)
            return throw
        if type(die) is Rerolled:
            return (yield from _apart(self._rerolled((yield from self._throw(die.die)), die.test, die.depth)))
        if type(die) is Compounded:
            return (yield from _apart(self._compounded((yield from self._throw(die.die)), die.test, die.depth)))
        self.throws += 1
        if type(die) is Uniform:
            return Throw(die.low + self._random.randrange(die.sides), die)
        assert type(die) is Listed
        return Throw(_card(die, self._random.randrange(_cards(die))), die)

    def _again(self, after: Throw[Value], die: Thrown, times: int) -> Steps[Throw[Value]]:
        """One more throw in a chain that has had `times` so far."""
        self._go_on(times, LONG_CHAIN)
        self.cup.make_room(1, are_dice=type(die) is not Thunk)
        throw = yield from self._throw(die)
        _last(after).follows = _first(throw)
        return throw

    def _passes(self, test: Test, throw: Throw[Value]) -> Steps[bool]:
        return (
            bool((yield from verdicts(self, test, (throw.value,)))[0])
            if isinstance(test, Closure)
            else test.passes(throw.value)
        )

    def _rerolled(self, throw: Throw[Value], test: Test, depth: int | None) -> Steps[Throw[Value]]:
        die, first, times = throw.die, _first(throw), 0
        while times != depth and (yield from self._passes(test, throw)):
            for part in (throw, *throw.parts):
                part.rerolled = True
            throw, times = (yield from self._again(throw, die, times)), times + 1
        throw.die, throw.first = Rerolled(die, test, depth), first
        return throw

    def _chain(self, throw: Throw[Value], test: Test, depth: int | None) -> Steps[list[Throw[Value]]]:
        chain = [throw]
        while len(chain) - 1 != depth and (yield from self._passes(test, chain[-1])):
            chain[-1].exploded = True
            chain.append((yield from self._again(chain[-1], throw.die, len(chain))))
        return chain

    def _compounded(self, throw: Throw[Value], test: Test, depth: int | None) -> Steps[Throw[Value]]:
        chain = yield from self._chain(throw, test, depth)
        value = concrete.total(tuple(each.value for each in chain), self.budget)
        total: Throw[Value] = Throw(value, Compounded(throw.die, test, depth))
        total.parts, total.first, total.last = chain, _first(throw), _last(chain[-1])
        return total

    def reroll(self, pool: Pool, test: Test, depth: int | None) -> Steps[Pool]:
        throws = []
        for throw in self._behind(pool) or ():
            throws.append((yield from self._rerolled(throw, test, depth)))
        return self._thrown_pool(throws, pool.face, fresh=True)

    def explode(self, pool: Pool, test: Test | None, depth: int | None, style: str) -> Steps[Pool]:
        throws, tests = [], dict[Thrown, Test]()
        for throw in self._behind(pool) or ():
            if test is None and throw.die not in tests:
                tests[throw.die] = self._on_highest_face(throw.die)
            if style == "!!":
                throws.append((yield from self._compounded(throw, test or tests[throw.die], depth)))
                continue
            chain = yield from self._chain(throw, test or tests[throw.die], depth)
            for extra in chain[1:] if style == "!p" else ():
                extra.value = operators.add(extra.value, -1, self.budget)
            throws += chain
        return self._thrown_pool(throws, pool.face, fresh=style == "!!")

    def _on_highest_face(self, die: Thrown) -> Test:
        if type(die) is Listed:
            return faces.on_highest_face(
                Weights({face.high if type(face) is Uniform else face: 1 for face, _ in die.entries}, 1)
            )
        if type(die) is Uniform:
            return faces.on_highest_face(die)
        return faces.on_highest_face(self._evaluated(self._root, lambda evaluator: faces.weights_of(evaluator, die)))

    def deal(self, deck: Die, count: int, label: Span) -> Pool:
        if isinstance(deck, Thunk):
            cards = Listed(tuple(self._evaluated(deck.node, lambda evaluator: evaluator.deck(deck)).table.items()))
        else:
            cards = Listed(((deck, 1),)) if isinstance(deck, Uniform) else deck
        throws = [Throw(_card(cards, place)) for place in self._places(count, _cards(cards))]
        self.handfuls.append(Handful(label, label, throws))
        return self._thrown_pool(throws, _card(cards, 0))

    def draw(self, pool: Pool, count: int) -> Pool:
        values = pool.values
        places = sorted(self._places(count, len(values)))
        return self.narrowed(pool, tuple(values[place] for place in places), drops=True)

    def _places(self, count: int, cards: int) -> list[int]:
        """The first steps of a shuffle, kept sparse so that the deck may be of any size."""
        operations.require_cards(count, cards)
        self._make_room(count)
        moved: dict[int, int] = {}
        places = []
        for dealt in range(count):
            self.budget.tick()
            chosen = dealt + self._random.randrange(cards - dealt)
            places.append(moved.get(chosen, chosen))
            moved[chosen] = moved.get(dealt, dealt)
        return places

    def _make_room(self, count: int, bits: int = 0) -> None:
        self.throws += count
        self.cup.make_room(count, bits)


def _apart(steps: Steps[Throw[Value]]) -> Steps[Throw[Value]]:
    """On the machine's stack and not on Python's, as dice may be made of dice to any depth."""
    return cast("Throw[Value]", (yield cast("Steps[Result]", steps)))


def _first(throw: Throw[Value]) -> Throw[Value]:
    return throw.first or throw


def _last(throw: Throw[Value]) -> Throw[Value]:
    return throw.last or throw


def _cards(die: Listed) -> int:
    return sum(repeats * (face.sides if type(face) is Uniform else 1) for face, repeats in die.entries)


def _card(die: Listed, place: int) -> Value:
    for face, repeats in die.entries:
        size = repeats * (face.sides if type(face) is Uniform else 1)
        if place < size:
            return face.low + place // repeats if isinstance(face, Uniform) else face
        place -= size
    raise AssertionError("the place is past the last face")
