"""In a choice among the parts of a pool, those that fail a test may all come to the same. Then one of them will do."""

from __future__ import annotations

from collections.abc import Iterator

from diceql.runtime.flat.program import Block, Branch, Function, Operand, Prim, Return, Roll, Variable

_MEASURES = ("count", "sum", "total")


def sift(block: Block, roll: Roll) -> None:
    """Tell the roll what a part's count or sum must be. The test stays, so the roll may still offer any other part."""
    (later,) = roll.targets
    if roll.function.name != "parts" or not isinstance(later.exit, Branch):
        return
    (part,) = later.parameters
    of_part, own, others = {part}, list[Prim](), list[Prim]()
    for step in later.steps:
        if not isinstance(step, Prim):
            return
        (others if of_part.isdisjoint(step.args) else own).append(step)
        of_part.update(each.out for each in own[-1:])
    unread = {step.out: step for step in _written_out(own)}

    def origin(operand: Operand) -> tuple[str, tuple[Operand, ...]]:
        """Past the steps that hand a number or a truth on as it is."""
        if (step := unread.pop(operand, None) if isinstance(operand, Variable) else None) is None:
            return "", (operand,)
        hands_on = step.function.name in ("truth", "apply") or (step.function.name == "total" and part not in step.args)
        return origin(step.args[0]) if hands_on else (step.function.name, step.args)

    test, sides = origin(later.exit.args[0])
    if test not in ("==", "!=") or not of_part.isdisjoint(later.exit.targets[test == "!="].live):
        return
    measured, wanted = sides[::-1] if sides[1] in unread else sides
    if wanted in unread:
        return
    measure, (pool, *more) = origin(measured)
    # A step that is left over might fail for a part that is no longer offered.
    if measure in _MEASURES and origin(pool) == ("", (part,)) and not (more or unread):
        block.steps, later.steps = [*block.steps, *others], [*own]
        every = roll.function.scalar
        roll.function = Function("parts", lambda whole, _: every(whole), roll.function.span, measure, costly=True)
        roll.args = (*roll.args, wanted)


def _written_out(steps: list[Prim]) -> Iterator[Prim]:
    """With the steps of a helper that doesn't branch in place of its call."""
    for step in steps:
        helper = step.function.detail
        if step.function.name == "apply" and isinstance(helper, Block) and isinstance(helper.exit, Return):
            yield Prim(helper.parameters[0], step.function, step.args)
            yield from (each for each in helper.steps if isinstance(each, Prim))
            yield Prim(step.out, step.function, helper.exit.args)
        else:
            yield step
