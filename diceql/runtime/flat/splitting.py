"""Gives each place of a tuple in a state a variable of its own, so that one can be read while another rides."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import chain

from diceql.core import nodes
from diceql.errors import Span
from diceql.runtime.environment import Holdable
from diceql.runtime.flat.passes import in_order
from diceql.runtime.flat.program import (
    Block,
    Exit,
    Function,
    Jump,
    Layout,
    Literal,
    Operand,
    Prim,
    Reward,
    Roll,
    Variable,
)
from diceql.values.plain import Value, make_tuple
from diceql.values.record import fields_of, named


def split_tuples(blocks: Sequence[Block], given: Iterable[tuple[Variable, Holdable]], span: Span) -> None:
    """The blocks are in order, and their starts are `given` these values. It takes what is sure to have one layout."""
    layouts = _layouts(blocks, given)
    places: dict[Operand, tuple[Operand, ...]] = {}
    for block in blocks:
        for name in (each for each in block.parameters if each in layouts):
            labels = layouts[name][0] or [""] * layouts[name][1]
            places[name] = tuple(Variable(label and f"{name.label}.{label}") for label in labels)
    if not places:
        return
    same: dict[Operand, Operand] = {}

    def places_of(whole: Operand) -> tuple[Operand, ...]:
        if isinstance(whole, Literal) and isinstance(whole.value, tuple):
            return tuple(map(Literal, whole.value))
        return places[whole]

    def whole(operand: Operand, steps: list[Prim | Reward], read: Collection[int] | None = None) -> Operand:
        """Whatever takes a tuple whole has it made just before."""
        if operand not in layouts:
            return operand
        fields = layouts[operand][0]
        own = tuple(each if read is None or at in read else Literal(0) for at, each in enumerate(places[operand]))
        steps.append(made := Prim(Variable(), Function("tuple", partial(_tuple, fields), span, fields), own))
        return made.out

    for block in blocks:
        steps: list[Prim | Reward] = []
        for step in (*block.steps, block.exit):
            args = tuple(same.get(each, each) for each in step.args)
            if isinstance(step, Prim) and step.out in layouts:
                own = args if step.function.name == "tuple" else places_of(args[0])
                if step.function.name == "with":
                    index = layouts[step.out][0].index(str(step.function.detail))
                    own = (*own[:index], args[1], *own[index + 1 :])
                places[step.out] = own
            elif isinstance(step, Prim) and (index := _index(step, layouts)) >= 0:
                same[step.out] = places[args[0]][index]
            elif isinstance(step, Jump):
                pairs = zip(step.targets[0].parameters, args, strict=True)
                passed = (places_of(each) if name in layouts else [whole(each, steps)] for name, each in pairs)
                step.args = tuple(chain.from_iterable(passed))
            else:
                step.args = tuple(
                    whole(each, steps, _read(step, at, layouts.get(each))) for at, each in enumerate(args)
                )
                steps += [] if isinstance(step, Exit) else [step]
        block.steps = steps
    for block in blocks:
        block.layouts = tuple(map(layouts.get, block.parameters))
        split = chain.from_iterable(places[name] if name in layouts else [name] for name in block.parameters)
        block.parameters = tuple(each for each in split if isinstance(each, Variable))


def _tuple(fields: tuple[str, ...], *values: Value) -> Holdable:
    return make_tuple(named(fields, values))


def _index(step: Prim, layouts: dict[Operand, Layout]) -> int:
    """Of the place that the step picks out of a split tuple, or -1."""
    detail, layout = step.function.detail, layouts.get(step.args[0]) if step.args else None
    if layout and isinstance(detail, nodes.Field) and step.function.name == "field":
        return index if (index := detail.index_in(*layout)) is not None else -1
    if layout and isinstance(detail, tuple) and step.function.name == "part" and detail[1] == layout[1]:
        return int(detail[0])
    return -1


def _read(step: Prim | Reward | Exit, position: int, layout: Layout | None) -> set[int] | None:
    """The places of an argument that the step's arrow reads; None for all."""
    arrow = step.function.detail if isinstance(step, Prim | Roll) else None
    if not (layout and isinstance(arrow, Block) and len(step.args) - position < len(arrow.parameters)):
        return None
    name = arrow.parameters[position - len(step.args)]
    users = [each for block in in_order([arrow]) for each in (*block.steps, block.exit) if name in each.args]
    read = {_index(each, {name: layout}) if isinstance(each, Prim) else -1 for each in users}
    return None if -1 in read else read


def _layouts(blocks: Sequence[Block], given: Iterable[tuple[Variable, Holdable]]) -> dict[Operand, Layout]:
    """Of the variables whose tuples are taken apart somewhere, and are not places of others that are."""
    sources: dict[Operand, list[Operand | Layout | None]] = {}
    for name, first in given:
        sources.setdefault(name, []).append(Literal(first))
    for block in blocks:
        for step in (each for each in block.steps if isinstance(each, Prim) and not each.lenient):
            if step.function.name == "tuple" and isinstance(fields := step.function.detail, tuple):
                sources[step.out] = [(fields, len(step.args))]
            elif step.function.name == "with":
                sources[step.out] = [step.args[0]]
        if isinstance(block.exit, Jump):
            for name, each in zip(block.exit.targets[0].parameters, block.exit.args, strict=True):
                sources.setdefault(name, []).append(each)
    found: dict[Operand, Layout] = {}
    for variable in sources:
        met: list[Operand | Layout | None] = [variable]
        for source in met:  # which grows
            if isinstance(source, Literal):
                met.append((fields_of(value), len(value)) if isinstance(value := source.value, tuple) else None)
            elif isinstance(source, Variable):
                met += [each for each in sources.get(source, [None]) if each not in met]
        own = {each for each in met if not isinstance(each, Variable | Literal)}
        if len(own) == 1 and (layout := own.pop()):
            found[variable] = layout
    steps = [step for block in blocks for step in block.steps if isinstance(step, Prim)]
    if any(
        step.function.name == "with" and step.out in found and step.function.detail not in found[step.out][0]
        for step in steps
    ):
        return {}
    picked = {found[step.args[0]] for step in steps if _index(step, found) >= 0}
    inner = (each for step in steps if step.out in found for each in step.args[step.function.name == "with" :])
    picked -= {found[each] for each in inner if each in found}
    return {name: layout for name, layout in found.items() if layout in picked}
