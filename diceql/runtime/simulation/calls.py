"""Turns the calls of a trial into jumps. What a caller still needs waits in a frame, which has a number."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NoReturn, cast, final

from diceql.core.passes.recursion import Group
from diceql.errors import Span
from diceql.runtime.flat import passes
from diceql.runtime.flat.functions import Functions
from diceql.runtime.flat.program import Block, Branch, Exit, Function, Jump, Literal, Operand, Prim, Unsuited, Variable
from diceql.values.plain import TRUE, UNTOUCHED, Truth


@final
class Call(Exit):
    """Its one target takes the result."""

    def __init__(self, args: tuple[Operand, ...], target: Block, entry: Block, group: Group, span: Span) -> None:
        super().__init__(args, (target,))
        self.entry, self.group, self.span = entry, group, span
        self.is_inner = False  # it is made from within its own group


@final
class Leave(Exit):
    """Gives a routine's result to its caller."""

    def __init__(self, result: Operand, group: Group) -> None:
        super().__init__((result,))
        self.group = group


def no_scalar(*_: object) -> NoReturn:
    raise Unsuited


def linked(roots: Sequence[Block], entries: Mapping[Group, Sequence[Block]], functions: Functions) -> list[Block]:
    """All the blocks, in order."""
    everything = [*roots, *(entry for own in entries.values() for entry in own)]
    _thread_jumps(passes.with_liveness(passes.in_order(everything)))
    passes.join_chains(passes.in_order(everything), everything)
    blocks = passes.in_order(everything)
    links = [_Link(group, own, blocks, functions) for group, own in entries.items()]
    passes.with_liveness(passes.in_order(everything))
    for link in links:
        link.close()
    return passes.with_liveness(passes.in_order(roots))


def _thread_jumps(blocks: Sequence[Block]) -> None:
    """Worlds that have settled `a or b` early go straight on, so no table is joined only to be split again."""
    for block in blocks:
        if type(block.exit) is not Jump or [type(each) for each in block.exit.args] != [Literal]:
            continue
        (test,), settled = block.exit.targets, cast(Literal, block.exit.args[0]).value
        if type(settled) is not Truth or type(test.exit) is not Branch or len(test.steps) != 1:
            continue
        (step,), onward = test.steps, test.exit.targets[settled is TRUE]
        tests_it = type(step) is Prim and (step.function.name, step.args) == ("truth", test.parameters)
        if tests_it and test.exit.args == (out := cast(Prim, step).out,) and {out, *step.args}.isdisjoint(onward.live):
            block.exit = Jump((), (onward,))


class _Link:
    """One group's calls. Each world in it carries what has been `added` to its result so far, and its `frame`."""

    def __init__(self, group: Group, entries: Sequence[Block], blocks: Sequence[Block], functions: Functions) -> None:
        calls = {block: block.exit for block in blocks if type(block.exit) is Call and block.exit.group == group}
        self._leaving = [block for block in blocks if type(block.exit) is Leave and block.exit.group == group]
        self._tails = {block: found for block, call in calls.items() if (found := _added_to(call)) is not None}
        self._calls = {block: call for block, call in calls.items() if block not in self._tails}
        self._span = next(iter(calls.values())).span
        self._stacks = len(self._calls) > 1 or any(call.is_inner for call in self._calls.values())
        self._added, self._frame = [Variable("added")] * any(self._tails.values()), [Variable("frame")] * self._stacks
        add = functions.operator("+", self._span)
        for entry in entries:
            entry.parameters = (*entry.parameters, *self._added, *self._frame)
        for block, amounts in self._tails.items():
            call, so_far = calls[block], list[Operand](self._added)
            for function, amount in amounts:
                block.steps.append(step := Prim(Variable(), function, (amount, *so_far)))
                so_far = [step.out]
            block.exit = Jump((*call.args, *so_far, *self._frame), (call.entry,))
        for block in self._leaving:
            if self._added:
                block.steps.append(step := Prim(Variable(), add, (*block.exit.args, *self._added)))
                block.exit.args = (step.out,)
            block.exit.args += tuple(self._frame)

    def close(self) -> None:
        """Once it is known what is read after each call."""
        result, popped = Variable("", True), Variable()
        back, ways = Block((result, *self._frame)), list[Block]()
        for number, (block, call) in enumerate(self._calls.items()):
            (after,), frame = call.targets, list[Operand]()
            way = Block(exit=Jump((result,), (after,)))
            if self._stacks:
                saved = [each for each in after.live if each not in after.parameters]
                block.steps.append(step := Prim(Variable(), self._function("push", number), tuple(saved)))
                way.steps += [Prim(each, self._function("place", at), (popped,)) for at, each in enumerate(saved, 1)]
                frame = [step.out]
            block.exit = Jump((*call.args, *[Literal(UNTOUCHED)] * len(self._added), *frame), (call.entry,))
            ways.append(way)
        if self._stacks:
            back.steps.append(Prim(popped, self._function("pop"), tuple(self._frame)))
            back.steps.append(site := Prim(Variable(), self._function("place", 0), (popped,)))
            back.exit = Branch((site.out,), tuple(ways))
        else:
            back.exit = Jump((), tuple(ways))
        for block in self._leaving:
            block.exit = Jump(block.exit.args, (back,))

    def _function(self, name: str, detail: object = None) -> Function:
        return Function(name, no_scalar, self._span, detail)


def _added_to(call: Call) -> list[tuple[Function, Operand]] | None:
    """What is added to the call's result, if nothing else happens before that is its caller's."""
    (block,), found, passed = call.targets, list[tuple[Function, Operand]](), set[Operand]()
    while len(block.parameters) == 1 and (result := block.parameters[0]) not in passed:
        for step in block.steps:
            passed.add(result)
            others = [each for each in step.args if each not in passed]
            if not isinstance(step, Prim) or step.function.name != "+" or result not in step.args or len(others) != 1:
                return None
            found.append((step.function, others[0]))
            result = step.out
        passed.add(result)
        if block.exit.args != (result,):
            return None
        if not isinstance(block.exit, Jump):
            return found if type(block.exit) is Leave and block.exit.group == call.group and call.is_inner else None
        (block,) = block.exit.targets
    return None
