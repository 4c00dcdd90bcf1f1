"""Recognises the readings of a pool that have a formula or a kernel of their own. The rest go to the sweep."""

from __future__ import annotations

from collections.abc import Callable

from diceql.kernels import rethrows, sums
from diceql.kernels.combine import mapped, paired
from diceql.kernels.order import HOLDS
from diceql.kernels.ranks import keeps, mixed_keeps, patterns
from diceql.kernels.ranks.mixed_keeps import End
from diceql.kernels.rethrows import Split
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Table, Weights, certain
from diceql.limits import Budget
from diceql.pools import concrete, listing, trees
from diceql.pools.trees import (
    Batch,
    Chains,
    Deal,
    Keep,
    Members,
    Relabel,
    Select,
    Tree,
    Union,
    Unique,
)
from diceql.values import lifted, operators
from diceql.values.lifted import Total
from diceql.values.plain import ABSENT, Truth, Value, is_number
from diceql.values.tests import Comparison

Worth = Callable[[Value], Value]
_Contribution = tuple[Members | Batch | Chains, Worth | None]


def read(tree: Tree, reading: str, planning: bool, budget: Budget) -> Total:
    """A reading of dice that nothing else looks at, as a total that may be lazy."""
    if planning and (result := _by_formula(tree, reading, budget)) is not None:
        return result
    if not planning and trees.parts_of(tree):
        weights = mapped(_members(tree, budget), lambda values: concrete.READINGS[reading](values, budget), budget)
    elif reading in ("members", "sorted") and (listed := listing.listed(tree, budget)):
        weights = listed if reading == "members" else _sorted(tree, listed, budget)
    else:
        from diceql.pools import readings
        from diceql.pools.counted import Counting

        algebra = Counting.reading([tree], budget)
        weights = algebra.weights(readings.read(algebra, algebra.of(tree), reading))
    return weights.with_rolls(trees.rolls(tree, budget))


def _sorted(tree: Tree, listed: Weights, budget: Budget) -> Weights:
    if all(map(is_number, trees.faces(tree, budget))):
        return listed
    return mapped(listed, lambda values: concrete.READINGS["sorted"](values, budget), budget)


def _members(tree: Tree, budget: Budget) -> Weights:
    """By what the operations mean, with no fast path but for the leaves."""
    if not trees.parts_of(tree):
        return lifted.as_weights(read(tree, "members", True, budget), budget)
    parts: Weights = certain(())
    for part in trees.parts_of(tree):
        parts = paired(parts, _members(part, budget), lambda before, values: (*before, Members(values)), budget)
    return mapped(parts, lambda known: concrete.members(trees.with_parts(tree, list(known)), budget), budget)


def _by_formula(tree: Tree, reading: str, budget: Budget) -> Total | None:
    if reading == "sum" and isinstance(tree, Batch) and tree.dice:
        return lifted.repeated(tree.die, tree.dice, budget)
    if reading == "size" and (size := trees.size(tree)) is not None:
        return certain(size, trees.rolls(tree, budget))
    if reading == "size" and isinstance(tree, Select) and (passing := _passing_faces(tree)):
        return lifted.repeated(passing[0], passing[1], budget)
    if reading in ("sum", "size") and (parts := _contributions(tree, reading)) is not None:
        return _added(parts, budget)
    if reading in ("sum", "size") and (apart := _part_by_part(tree, reading, budget)) is not None:
        return apart
    if reading == "sum" and isinstance(tree, Keep) and not isinstance(tree.inner, Batch):
        return _kept_of_unlike(tree, budget)
    if reading == "set_sizes" and isinstance(tree, Deal) and len(copies := set(tree.deck.table.values())) == 1:
        hands = patterns.dealt_set_sizes(tree.cards, len(tree.deck.table), copies.pop(), budget)
        return hands.with_rolls(trees.rolls(tree, budget))
    batch = tree.inner if isinstance(tree, Keep | Unique) else tree
    if not isinstance(batch, Batch) or not batch.dice:
        return None
    if isinstance(tree, Keep):
        die = sums.expanded(batch.die, budget)
        return (
            keeps.kept_sum(die, batch.dice, tree.skip, tree.take or 0, budget)
            if reading == "sum" and lifted.all_ints(die)
            else None
        )
    if not isinstance(batch.die, Uniform):
        return None
    if isinstance(tree, Unique):
        return patterns.distinct(batch.dice, batch.die.sides, budget) if reading == "size" and tree.least == 1 else None
    formula = patterns.BY_NAME.get(reading)
    return formula(batch.dice, batch.die.sides, budget) if formula else None


def _part_by_part(tree: Tree, reading: str, budget: Budget) -> Total | None:
    """The parts of a union are independent, so its count or its sum is the sum of theirs."""
    union = tree.inner if isinstance(tree, Select) else tree
    if reading == "sum" and isinstance(tree, Union) and (trees.size(tree) or 0) > 1:
        tree = union = Union(tuple(_truths_counted(part, budget) for part in tree.parts))
    if not isinstance(union, Union) or (reading == "sum" and set(map(type, trees.faces(tree, budget))) != {int}):
        return None
    parts = [trees.with_parts(tree, [part]) if isinstance(tree, Select) else part for part in union.parts]
    return lifted.total([read(part, reading, True, budget) for part in parts], budget, True)


def _truths_counted(part: Tree, budget: Budget) -> Tree:
    if not isinstance(part, Batch) or isinstance(part.die, Uniform) or set(map(type, part.die.table)) != {Truth}:
        return part
    return Batch(mapped(part.die, lambda truth: truth.number, budget), part.dice)


def _kept_of_unlike(keep: Keep, budget: Budget) -> Weights | None:
    parts, end = _contributions(keep.inner, "sum"), _end(keep)
    if parts is None or end is None:
        return None
    worths = [_worths(leaf, worth, budget) for leaf, worth in parts]
    values = [value for worth in worths for value in worth.values() if value is not ABSENT]
    changing = any(changed for _, changed in parts)
    if set(map(type, values)) != {int} or ((changing or not end.kept) and mixed_keeps.are_sparse({0, *values})):
        return None
    blank = min(values) - 1 if end.highest else max(values) + 1
    groups, fixed, endless = [], [], []
    for (leaf, changed), worth in zip(parts, worths, strict=True):
        labels = {face: blank if value is ABSENT else value for face, value in worth.items()}
        if isinstance(leaf, Members):
            fixed += [labels[value] for value in leaf.values]
        elif isinstance(leaf, Chains):
            if changed or not _as_good_as_endless(leaf, end):
                return None
            endless.append((leaf.first, leaf.dice))
        elif leaf.dice:
            groups.append((_one_die(leaf, labels, budget) if changed else sums.expanded(leaf.die, budget), leaf.dice))
    if not end.kept and not endless and mixed_keeps.drops_slowly(groups):
        return None
    if not endless:
        blanked = end._replace(blank=blank)
        return mixed_keeps.kept_of_unlike(groups, fixed, blanked, budget).with_rolls(trees.rolls(keep.inner, budget))
    fewest = len(fixed) + sum(count for _, count in (*groups, *endless))
    if end.dice > fewest or changing or not all(die.exact for die, _ in groups):
        return None
    return mixed_keeps.kept_of_exploding(endless, groups, fixed, end, budget)


def _end(keep: Keep) -> End | None:
    """None for a keep from the middle, or of nothing."""
    if keep.take is None:
        return End(keep.skip, not keep.from_bottom, kept=False) if keep.skip else None
    if keep.take and not keep.skip:
        return End(keep.take, not keep.from_bottom)
    return End(keep.take, keep.from_bottom) if keep.take and keep.skip + keep.take == trees.size(keep.inner) else None


def _as_good_as_endless(chains: Chains, end: End) -> bool:
    """For exact dice with int faces. A depth changes nothing once a die's top face can fill every kept place."""
    die = chains.first
    if chains.later is not die or die.gaps or not die.miss or set(map(type, die.hit | die.miss)) != {int}:
        return False
    on_top = end.highest and set(die.hit) == {max(die.hit | die.miss)}
    return end.kept and (chains.depth is None or (on_top and chains.depth + 1 >= end.dice))


def _passing_faces(tree: Select) -> tuple[Weights, int] | None:
    """A range's successes as a die of 1 and 0, found without listing its faces."""
    batch, test = tree.inner, tree.test
    if not (isinstance(batch, Batch) and isinstance(batch.die, Uniform) and isinstance(test, Comparison)):
        return None
    if type(test.value) is not int or not batch.dice:
        return None
    sides = batch.die.sides
    below, at_most = (max(0, min(sides, test.value - batch.die.low + extra)) for extra in (0, 1))
    passing = sum(
        faces
        for faces, holds in zip((below, at_most - below, sides - at_most), HOLDS[test.operator], strict=True)
        if holds
    )
    return Weights(
        {face: ways for face, ways in ((0, sides - passing), (1, passing)) if ways}, sides, sides
    ), batch.dice


def _contributions(tree: Tree, reading: str, worth: Worth | None = None) -> list[_Contribution] | None:
    """Each leaf with what one of its faces adds to the reading; None where that depends on the other dice.

    A worth of None is the face itself, and ABSENT stands for a face that adds nothing.
    """
    if worth is None and reading == "size":
        return _contributions(tree, reading, lambda _: 1)
    outer = worth or (lambda face: face)
    if isinstance(tree, Select):
        return _contributions(tree.inner, reading, lambda face: outer(face) if tree.test.passes(face) else ABSENT)
    if isinstance(tree, Relabel):
        labels = dict(tree.labels)
        return _contributions(tree.inner, reading, lambda face: outer(labels[face]))
    if isinstance(tree, Union):
        parts = [_contributions(part, reading, worth) for part in tree.parts]
        return None if None in parts else [leaf for part in parts for leaf in part or ()]
    return [(tree, worth)] if isinstance(tree, Members | Batch | Chains) else None


def _added(parts: list[_Contribution], budget: Budget) -> Total | None:
    worths = [
        None
        if worth is None and isinstance(leaf, Batch) and isinstance(leaf.die, Uniform)
        else _worths(leaf, worth, budget)
        for leaf, worth in parts
    ]
    values = [
        value for worth in worths for value in (worth.values() if worth is not None else (0,)) if value is not ABSENT
    ]
    zero: Value = 0
    if not all(map(is_number, values)):
        places = len(values[0]) if type(values[0]) is tuple else 0
        if any(type(value) is not tuple or len(value) != places or not all(map(is_number, value)) for value in values):
            return None
        zero = (0,) * places
    if not values and any(worth is not None and worth for worth in worths):
        return None  # every member is filtered out, and only the pool knows its zero
    totals: list[Total] = [zero]
    for (leaf, _), worth in zip(parts, worths, strict=True):
        worth = worth and {face: zero if value is ABSENT else value for face, value in worth.items()}
        if isinstance(leaf, Members):
            totals += [(worth or {})[face] for face in leaf.values]
        elif leaf.dice:
            die = leaf.die if worth is None and isinstance(leaf, Batch) else _one_die(leaf, worth or {}, budget)
            totals.append(lifted.repeated(die, leaf.dice, budget))
    total = lifted.total(totals, budget, True)
    return None if not values else total if lifted.is_random(total) else certain(total)


def _worths(leaf: Tree, worth: Worth | None, budget: Budget) -> Table:
    return {face: worth(face) if worth else face for batch in budget.paced(trees.faces(leaf, budget)) for face in batch}


def _one_die(leaf: Batch | Chains, worth: Table, budget: Budget) -> Weights:
    if isinstance(leaf, Batch):
        return mapped(sums.expanded(leaf.die, budget), worth.__getitem__, budget)
    chains = relabelled_chains(leaf, worth, budget)
    return chain_total(chains, budget)


def chain_total(chains: Chains, budget: Budget) -> Weights:
    """One die's chain, cut deep enough for all of them."""
    cut_bits = chains.cut_bits + chains.dice.bit_length()
    return rethrows.chain_total(
        chains.first, chains.later, chains.depth, cut_bits, lambda a, b: operators.add(a, b, budget), budget
    )


def relabelled_chains(chains: Chains, labels: Table, budget: Budget) -> Chains:
    def relabelled(split: Split) -> Split:
        hit, miss = (mapped(Weights(faces, 1), labels.__getitem__, budget).table for faces in (split.hit, split.miss))
        return split._replace(hit=hit, miss=miss)

    first = relabelled(chains.first)
    later = first if chains.later is chains.first else relabelled(chains.later)
    return Chains(first, later, chains.dice, chains.depth, chains.cut_bits)
