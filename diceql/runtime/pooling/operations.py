"""Changing pools. Known members change at once; unknown ones get another node on their tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from diceql.errors import EvaluationError, LimitError
from diceql.kernels import sums
from diceql.kernels.combine import mapped, mixed
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Table, Weights, require_table
from diceql.limits import Budget
from diceql.pools import concrete, trees
from diceql.pools.planner import relabelled_chains
from diceql.pools.trees import (
    Batch,
    Chains,
    Deal,
    Members,
    Pair,
    Pool,
    Relabel,
    Select,
    Tree,
    Union,
    Values,
    known_pool,
)
from diceql.runtime.environment import Closure, Test
from diceql.runtime.machine import Machine, Pools, Result, Steps, Work
from diceql.runtime.pooling.blame import MANY_LAYOUTS, unlistable
from diceql.runtime.pooling.predicates import images, verdicts
from diceql.values import lifted
from diceql.values.lifted import Total
from diceql.values.plain import ABSENT, Value, comparable, describe, is_number
from diceql.values.tests import Among, Comparison

_T = TypeVar("_T")

_MAX_STEPS = 60  # a tree with more operations than this is listed, which bounds every walk over one
_MAX_PARTS = 2000
PRESENT = Comparison("!=", ABSENT)


def listing(machine: Machine, pool: Pool) -> Pools:
    """The pool with known members: one, or Weights over such pools."""
    if type(pool.tree) is Members:
        return pool
    try:
        members = cast("Values | Weights", machine.read(pool, "members"))
        return lifted.apply(lambda values: pool.derived(Members(values)), members, machine.budget)
    except LimitError as error:
        raise unlistable(error) if trees.all_layouts([pool]) > MANY_LAYOUTS else error from None


def as_state(machine: Machine, result: Result, step: Closure) -> Steps[Result]:
    """A state is a total, unless the step looks at its dice."""
    if step.body not in machine.facts.pooled:
        return machine.total(result)
    listed = yield from machine.each(result, lambda each: listing(machine, each) if type(each) is Pool else each)
    return (yield from machine.each(listed, lambda each: each.as_held() if type(each) is Pool else each))


def change(machine: Machine, pool: Pool, step: Callable[[Tree], Tree], drops: bool = False) -> Pools:
    """Apply a step that picks some of the members. With `drops`, a trace shows the rest as dropped."""
    if type(pool.tree) is Members:
        return machine.narrowed(pool, concrete.members(step(pool.tree), machine.budget), drops)
    if pool.steps > _MAX_STEPS:
        return lifted.apply(lambda known: change(machine, known, step), listing(machine, pool), machine.budget)
    return pool.derived(step(pool.tree))


def keep(machine: Machine, pool: Pool, from_bottom: bool, skip: int, take: int | None, drops: bool = True) -> Pools:
    return change(machine, pool, lambda tree: trees.kept(tree, from_bottom, skip, take), drops)


def pool_of(total: Total, count: int, budget: Budget, fresh: bool = False) -> Pool:
    """`count` separate rolls of a total, as a pool."""
    total = lifted.forced(total, budget)
    if type(total) is Weights:
        return Pool(Batch(total, count), next(iter(total.table), None), lifted.all_ints(total), fresh)
    require_table(count // 8, 0, budget)
    return Pool(Members((total,) * count), total, type(total) is int)


def as_member(total: Total, budget: Budget) -> Pools:
    """A total as a pool of one. What a cut has lost might have been a whole pool, so it stays outside."""
    if type(total) is not Weights or not total.gaps:
        return pool_of(total, 1, budget)
    return total.with_table({pool_of(total, 1, budget): total.total - total.lost} if total.table else {})


def _above(pools: Sequence[Pool], tree: Tree) -> Pool:
    face = next((pool.face for pool in pools if pool.face is not None), None)
    joined = Pool(tree, face, all(pool.ints for pool in pools))
    joined.held = any(pool.held for pool in pools)
    joined.steps = 1 + sum(pool.steps - isinstance(pool.tree, Union) for pool in pools)
    return joined


def union(machine: Machine, pools: Sequence[Pool]) -> Pool:
    values: list[Value] = []
    batches: Counter[Weights | Uniform] = Counter()
    parts: list[Tree] = []
    for pool in pools:
        for part in pool.tree.parts if isinstance(pool.tree, Union) else (pool.tree,):
            if isinstance(part, Members):
                require_table((len(values) + len(part.values)) / 4, 0, machine.budget)
                values += part.values
            elif isinstance(part, Batch):
                batches[part.die] += part.dice
            else:
                parts.append(part)
    parts += [Batch(die, count) for die, count in batches.items()]
    if values or not parts:
        parts.append(Members(trees.highest_first(values)))
    joined = _above(pools, parts[0] if len(parts) == 1 else Union(tuple(parts)))
    if len(parts) > _MAX_PARTS or joined.steps > 50 * _MAX_STEPS:
        raise LimitError(f"this pool has more than {_MAX_PARTS:,} kinds of dice", hint="add some of them up first")
    joined.fresh = all(pool.fresh for pool in pools)
    return joined


def pair(machine: Machine, left: Pool, right: Pool, rule: str) -> Pools:
    if type(right.tree) is Members:
        return change(machine, left, lambda tree: Pair((tree, right.tree), rule), drops=rule != "wins")
    if left.steps + right.steps > _MAX_STEPS:
        lefts, rights = listing(machine, left), listing(machine, right)
        return lifted.combine(lambda a, b: pair(machine, a, b, rule), lefts, rights, machine.budget)
    joined = _above((left, right), Pair((left.tree, right.tree), rule))
    joined.face, joined.ints, joined.steps = left.face, left.ints, left.steps + right.steps + 1
    return joined


def select(machine: Machine, pool: Pool, test: Test, drops: bool) -> Work:
    if isinstance(test, Among) or (isinstance(test, Comparison) and pool.ints and is_number(test.value)):
        return change(machine, pool, lambda tree: Select(tree, test), drops)
    return _select_face_by_face(machine, pool, test, drops)


def _select_face_by_face(machine: Machine, pool: Pool, test: Test, drops: bool) -> Steps[Result]:
    """For a test that may fail on some faces, read held values, or roll dice."""
    budget = machine.budget
    found = yield from _for_every_face(machine, pool, test, lambda faces: verdicts(machine, test, faces), budget)
    if found is not None and not any(map(lifted.is_random, found.values())):
        chosen = Among(frozenset(comparable(face) for face, passes in found.items() if passes))
        return change(machine, pool, lambda tree: Select(trees.replace_leaves(tree, _as_listed), chosen))
    if found is not None and _independent(pool.tree):

        def kept(face: Value) -> Value | Weights:
            return lifted.apply(lambda passes: face if passes else ABSENT, found[face], budget)

        marked = pool.derived(_rolled_for_each(pool.tree, {face: kept(face) for face in found}, budget))
        return machine.decided(marked.derived(Select(marked.tree, PRESENT)))
    return (
        yield from machine.each(listing(machine, pool), lambda known: _select_face_by_face(machine, known, test, drops))
    )


def _as_listed(leaf: Tree) -> Tree:
    """A test that was tried on the listed faces says nothing of the others, so nothing may be worked out for those."""
    if isinstance(leaf, Batch) and isinstance(leaf.die, Weights) and leaf.die.gaps:
        return Batch(leaf.die.with_source(None), leaf.dice)
    return leaf


def _for_every_face(
    machine: Machine, pool: Pool, test: Test, work: Callable[[list[Value]], Steps[list[_T]]], budget: Budget
) -> Steps[dict[Value, _T] | None]:
    """`work` on each face; None if it might fail or never end for a face that is never a member."""
    certain = isinstance(pool.tree, Members | Batch | Deal)
    recursive = isinstance(test, Closure) and machine.facts.is_recursive(test.body)
    if not certain and (recursive or pool.steps > _MAX_STEPS):
        return None
    faces = list(trees.faces(pool.tree, budget))
    try:
        return dict(zip(faces, (yield from work(faces)), strict=True))
    except EvaluationError:
        if certain:
            raise
        return None


def _independent(tree: Tree) -> bool:
    return all(isinstance(part, Members | Batch) for part in (tree.parts if isinstance(tree, Union) else (tree,)))


def _rolled_for_each(tree: Tree, results: Table, budget: Budget) -> Tree:
    """Independent members, each replaced by a roll that depends on it."""
    parts: list[Tree] = []
    for part in trees.leaves(tree):
        if isinstance(part, Members):
            parts += [
                Batch(lifted.as_weights(results[value], budget), count) for value, count in Counter(part.values).items()
            ]
        elif isinstance(part, Batch) and part.dice:
            parts.append(Batch(mixed(sums.expanded(part.die, budget), results.__getitem__, budget), part.dice))
    return parts[0] if len(parts) == 1 else Union(tuple(parts))


def map_members(machine: Machine, pool: Pool, closure: Closure) -> Steps[Result]:
    budget = machine.budget
    found = yield from _for_every_face(
        machine, pool, closure, lambda faces: images(machine, closure, faces, True), budget
    )
    if found is not None and not found:
        face = None if pool.face is None else (yield from _probed(machine, closure, pool.face))
        return lifted.apply(lambda _: known_pool((), face), machine.read(pool, "size"), budget)
    if found is not None and not any(map(lifted.is_random, found.values())):
        return relabel(pool, found, budget)
    if found is not None and _independent(pool.tree):
        members = [pool_of(result, 0, budget) for result in found.values()]
        rolled = _above(members, _rolled_for_each(pool.tree, found, budget))
        return machine.decided(rolled)
    return (yield from machine.each(listing(machine, pool), lambda known: map_members(machine, known, closure)))


def _probed(machine: Machine, closure: Closure, face: Value) -> Steps[Value | None]:
    try:
        request = closure.request(face, False)
    except EvaluationError:
        return None
    return (yield from machine.probe(*request))


def relabel(pool: Pool, labels: Table, budget: Budget) -> Pool:
    changed = pool.derived(_relabelled(pool.tree, labels, budget))
    changed.face = next(iter(labels.values()), pool.face)
    changed.ints = set(map(type, labels.values())) <= {int}
    return changed


def _relabelled(tree: Tree, labels: Table, budget: Budget) -> Tree:
    """Unheld dice take the new faces themselves, which keeps every fast path open to them."""
    if isinstance(tree, Members):
        return Members(trees.highest_first(map(labels.__getitem__, tree.values)))
    if isinstance(tree, Batch | Deal):
        return (
            type(tree)(mapped(sums.expanded(tree[0], budget), labels.__getitem__, budget), tree[1]) if tree[1] else tree
        )
    if isinstance(tree, Chains):
        return relabelled_chains(tree, labels, budget)
    if isinstance(tree, Union):
        return Union(tuple(_relabelled(part, labels, budget) for part in tree.parts))
    return Relabel(tree, frozenset(labels.items()))


def require_fresh(pool: Pool, verb: str) -> None:
    if pool.held:
        hint = f"{verb} the dice before holding them, or use map, as in map(p, x -> if x == 1 then d6 else x)"
        raise EvaluationError(f"a held pool is already rolled, so it can't {verb}", hint=hint)
    if not pool.fresh:
        hint = (
            f"{verb} the dice before any keep, filter or separate explosion, or use map to roll again for some members"
        )
        raise EvaluationError(f"only dice as they were thrown can {verb}", hint=hint)


def require_cards(wanted: int, available: int) -> None:
    if wanted > available:
        message = f"this draws {describe(wanted)} where there are only {describe(available)}"
        raise EvaluationError(
            message, hint="draw fewer; to draw the faces of a die, leave out its count, as in draw(2, d6)"
        )
