"""Dice as descriptions, which a roller throws without listing their faces and an evaluator turns into weights."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from diceql.errors import EvaluationError
from diceql.kernels import rethrows, sums
from diceql.kernels.combine import mixed
from diceql.kernels.rethrows import Split
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import TRIMMED, Table, Weights, counted, require_table
from diceql.pools import planner
from diceql.pools.trees import Chains, highest_first
from diceql.runtime.environment import Test, Thunk
from diceql.runtime.machine import Die, Listed, Steps
from diceql.runtime.pooling.predicates import verdicts
from diceql.runtime.weighing import Weighing
from diceql.values import lifted, operators
from diceql.values.plain import Value
from diceql.values.tests import Comparison


class Rerolled(NamedTuple):
    die: Thrown
    test: Test
    depth: int | None
    kind: str = "rerolled"  # or it would equal a Compounded, as tuples do


class Compounded(NamedTuple):
    die: Thrown
    test: Test
    depth: int | None


Thrown: TypeAlias = "Die | Weights | Rerolled | Compounded"


def weights_of(evaluator: Weighing, die: Thrown) -> Steps[Weights | Uniform]:
    """The die as a Uniform or as Weights."""
    budget = evaluator.budget
    if isinstance(die, Thunk):
        return lifted.as_weights(evaluator.total((yield die.node, die.env)), budget)
    if isinstance(die, Listed):
        table: Table = {}
        for faces, repeats in die.entries:
            if isinstance(faces, Uniform):
                require_table(len(table) + faces.sides, faces.high.bit_length(), budget)
            for batch in budget.paced(range(faces.low, faces.high + 1) if isinstance(faces, Uniform) else (faces,)):
                table.update({face: table.get(face, 0) + repeats for face in batch})
        return counted(table)
    if isinstance(die, Rerolled):
        sides = yield from split(
            evaluator, (yield from weights_of(evaluator, die.die)), die.test, die.depth, "is rerolled"
        )
        return rethrows.rerolled(sides, die.depth, budget)
    if isinstance(die, Compounded):
        sides = yield from split(
            evaluator, (yield from weights_of(evaluator, die.die)), die.test, die.depth, "explodes"
        )
        if not sides.hit:
            return rethrows.rerolled(sides, None, budget)
        return planner.chain_total(Chains(sides, sides, 1, die.depth, evaluator.cut_bits), budget)
    return die


def split(evaluator: Weighing, die: Weights | Uniform, test: Test, depth: int | None, does: str) -> Steps[Split]:
    """The die's weights on each side of the test. A die that would be thrown for ever is refused."""
    weights = sums.expanded(die, evaluator.budget)
    passing = dict(zip(weights.table, (yield from verdicts(evaluator, test, weights.table)), strict=True))

    def judged(face: Value) -> object:
        return lifted.apply(lambda passes: (face, passes), passing[face], evaluator.budget)

    both = mixed(weights, judged, evaluator.budget)
    endless = depth is None and bool(both.table)  # a call beyond a cut has no faces, which proves nothing
    if endless:
        evaluator.require_detail(both, sum(weight for (_, passes), weight in both.table.items() if not passes))
    gaps, both = both.gaps | (TRIMMED if both.floats else 0), both.to_ints()
    hit, miss = (
        {face: weight for (face, passes), weight in both.table.items() if passes == side} for side in (True, False)
    )
    if endless and not miss:
        raise EvaluationError(
            f"this die {does} on every face, so it never stops", hint="leave out a face, or set a depth"
        )
    return Split(hit, miss, both.total, gaps)


def on_highest_face(die: Weights | Uniform) -> Comparison:
    if isinstance(die, Uniform):
        return Comparison("==", die.high)
    if die.gaps:
        raise EvaluationError(
            "this die has no highest face to explode on", hint="give a test, as in explode(dice, >=6)"
        )
    faces = highest_first(die.table)
    operators.sign(faces[0], faces[-1])  # refuses faces that have no order
    return Comparison("==", faces[0])
