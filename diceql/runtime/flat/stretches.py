"""Finds how far a game goes on from a state without reading some of its variables, which are then its passengers."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple, cast

from diceql.runtime.flat.passes import in_order, read_from
from diceql.runtime.flat.program import (
    Block,
    Branch,
    Exit,
    Fork,
    Function,
    Jump,
    Literal,
    Operand,
    Prim,
    Return,
    Reward,
    Roll,
    Variable,
)
from diceql.solve.graph import Kind

_MOST_BLOCKS = 400
_MOST_TESTS = 2  # each may double the ways into a stretch

Origins = Mapping[Variable, Variable]  # for a variable that is only a copy, the one before the stretch


class Departure(NamedTuple):
    """A way out of a stretch."""

    inside: Block  # it has no exit yet
    outside: Block  # takes all that it reads as parameters
    origins: Origins  # of those that are passengers


class Stretch:
    """A copy of the blocks that follow a state, without the passengers.

    It stops where one decides what comes next, or where a `watched` variable has changed: there a new round begins.
    """

    def __init__(
        self, entrance: Block, passengers: frozenset[Variable], watched: frozenset[Variable], tests: int = 0
    ) -> None:
        self.passengers, self._watched, self._most_tests = passengers, watched, tests
        self.hoisted: dict[tuple[Function, tuple[Operand, ...]], Prim] = {}  # they read passengers alone
        self.tests: list[Variable] = []  # those of their results that the stretch branches on
        self.departures: list[Departure] = []
        self.reach: set[Block] = set()  # the originals of the blocks that it passes
        self.carried: set[Variable] = set()  # the copies of watched variables
        self.start = Block()
        self._unread = set(passengers)
        self._copies: dict[tuple[Block, frozenset[tuple[Variable, Variable]], tuple[Prim | Reward, ...]], Block] = {}
        origins: Origins = {each: each for each in watched}
        self._unwritten = [(self.start, entrance, entrance.cut or 0, origins, tuple[Prim | Reward, ...]())]
        for each in self._unwritten:  # which grows
            if len(self._unwritten) > _MOST_BLOCKS:
                self.reach.clear()
                break
            self._write(*each)
        self.start.parameters = (*(each for each in entrance.state if each not in passengers), *self.tests)

    @staticmethod
    def of(entrance: Block, passengers: frozenset[Variable], watched: frozenset[Variable]) -> Stretch:
        """It branches on its passengers only where that takes it round a circle."""
        plain = Stretch(entrance, passengers, watched | passengers)
        if plain.depth == math.inf or not plain.hoisted:
            return plain
        testing = Stretch(entrance, passengers, watched | passengers, _MOST_TESTS)
        return testing if testing.depth == math.inf or plain.depth < 2 else plain

    @property
    def counts(self) -> bool:
        """Whether a passenger only counts something off."""
        steps = self.hoisted.values()
        return any(
            step.function.name in ("+", "-") and step.args[0] in self.passengers and isinstance(step.args[1], Literal)
            for step in steps
        )

    @cached_property
    def depth(self) -> float:
        """The most states on one way through it."""
        depths: dict[Block, float] = {}
        for block in reversed(in_order([self.start]) if self.reach else []):
            later = [depths.get(target, math.inf) for target in block.exit.targets]
            depths[block] = max(later, default=0) + isinstance(block.exit, Roll | Fork)
        return depths.get(self.start, 0)

    @property
    def decides(self) -> bool:
        return any(isinstance(block.exit, Roll | Fork) and block.exit.kind >= Kind.MAX for block in self.reach)

    def _write(self, new: Block, block: Block, first: int, before: Origins, put_off: Sequence[Prim | Reward]) -> None:
        """A step that mixes a passenger with other values is put off until the stretch is left."""
        origins, put_off, exit = dict(before), list(put_off), block.exit
        late = {step.out for step in put_off if isinstance(step, Prim)}
        self.carried.update(origins)
        if block.cut is not None and (put_off or not self._watched.issubset(origins.values())):
            read = (each if each in block.live else Literal(0) for each in block.parameters)
            first, exit = len(block.steps), Jump(tuple(read), (block,))

        def rides(operand: Operand) -> bool:
            return isinstance(operand, Variable) and origins.get(operand) in self._unread

        def is_absent(operand: Operand) -> bool:
            return operand in late or rides(operand)

        for step in block.steps[first:]:
            if isinstance(step, Reward):
                follows = any(isinstance(each, Reward) for each in put_off)
                (put_off if follows or any(map(is_absent, step.args)) else new.steps).append(step)
            elif not any(map(is_absent, step.args)):
                new.steps.append(step)
            elif _is_cheap(step) and all(isinstance(each, Literal) or rides(each) for each in step.args):
                origins[step.out] = self._hoist(step, origins)
            else:
                put_off.append(step)
                late.add(step.out)
        new.scope, args = block.scope, exit.args
        if isinstance(exit, Roll | Fork):
            leaves = bool(put_off) or any(map(is_absent, args))
        elif isinstance(exit, Jump):
            (target,) = exit.targets
            passed = (*args, *(each for each in target.live if each not in target.parameters))
            changes = bool(put_off) or not self._watched.issubset(origins.get(cast(Variable, each)) for each in passed)
            leaves = not late.isdisjoint(args) or (changes and target.order <= block.order)
        elif isinstance(exit, Branch) and isinstance(args[0], Variable) and rides(args[0]):
            args = (test := origins[args[0]],)
            self.tests += [test] * (test not in self.tests and len(self.tests) < self._most_tests)
            leaves = test not in self.tests
        else:
            leaves = isinstance(exit, Return) or args[0] in late
        if leaves:
            outside = Block(exit=exit)
            outside.steps, outside.scope = put_off, block.scope
            outside.parameters = tuple(read_from(outside)[0])
            self.departures.append(Departure(new, outside, {at: origins[at] for at in outside.parameters if rides(at)}))
        else:
            self.reach.add(block)
            new.exit = self._onward(exit, args, origins, tuple(put_off))

    def _hoist(self, step: Prim, origins: Origins) -> Variable:
        args = tuple(origins[each] if isinstance(each, Variable) else each for each in step.args)
        prim = Prim(Variable("", step.out.pooled), step.function, args, step.lenient)
        self._unread.add((prim := self.hoisted.setdefault((step.function, args), prim)).out)
        return prim.out

    def _onward(
        self, exit: Exit, args: tuple[Operand, ...], origins: Origins, put_off: tuple[Prim | Reward, ...]
    ) -> Exit:
        new, targets = copy(exit), []
        for target in exit.targets:
            needed = {*target.live, *(each for step in put_off for each in step.args)}
            held = {
                each: origin for each, origin in origins.items() if each in needed and each not in target.parameters
            }
            parameters = target.parameters
            if isinstance(exit, Jump):
                given = {name: each for name, each in zip(parameters, args, strict=True) if name in needed}
                held |= {
                    name: origins[each]
                    for name, each in given.items()
                    if isinstance(each, Variable) and each in origins
                }
                parameters = tuple(name for name in given if held.get(name) not in self._unread)
                args = tuple(given[name] for name in parameters)
            if (key := (target, frozenset(held.items()), put_off)) not in self._copies:
                self._copies[key] = Block(parameters)
                self._unwritten.append((self._copies[key], target, 0, held, put_off))
            targets.append(self._copies[key])
        new.args, new.targets = args, tuple(targets)
        return new


def _is_cheap(step: Prim) -> bool:
    """Whether it may be worked out though play might not come to it."""
    return not step.function.costly or step.function.name == "apply"
