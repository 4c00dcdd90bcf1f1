"""A pool as a description: dice at the leaves, and what has been done to them above.

Each node ends with a `kind` field, so that tuples of different classes are never equal.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias, final

from diceql.kernels import bigint, sums
from diceql.kernels.rethrows import Split
from diceql.kernels.sums import Uniform
from diceql.kernels.weights import Weights
from diceql.limits import Budget, magnitude
from diceql.values.plain import Value, rank, zero_like
from diceql.values.tests import Among, Comparison

Values: TypeAlias = tuple[Value, ...]


@final
class Members(NamedTuple):
    """Known members, highest first."""

    values: Values
    kind: str = "members"


class Batch(NamedTuple):
    die: Weights | Uniform
    dice: int
    kind: str = "batch"


class Deal(NamedTuple):
    deck: Weights
    cards: int
    kind: str = "deal"


class Chains:
    """Dice that explode into separate members. `later` has the faces of the extra dice."""

    __slots__ = ("cut_bits", "depth", "dice", "first", "later")

    def __init__(self, first: Split, later: Split, dice: int, depth: int | None, cut_bits: int) -> None:
        self.first, self.later, self.dice, self.depth, self.cut_bits = first, later, dice, depth, cut_bits


class Recipe:
    """Members that a program makes of dice that it holds. `build` adds them to a circuit, as new dice each time."""

    __slots__ = ("build", "built", "depth", "faces", "rolls", "size")

    def __init__(
        self, build: Callable[..., object], faces: tuple[Value, ...], size: int | None, rolls: int | None, depth: int
    ) -> None:
        self.build, self.faces, self.size, self.rolls = build, faces, size, rolls
        self.depth = depth  # how many recipes lie within each other
        self.built: object = None  # a circuit of just these members, which one reader may go on with


class Keep(NamedTuple):
    """After skipping `skip` members from the top, or from the bottom, the next `take`; None takes the rest."""

    inner: Tree
    from_bottom: bool
    skip: int
    take: int | None
    kind: str = "keep"


class Select(NamedTuple):
    inner: Tree
    test: Comparison | Among
    kind: str = "select"


class Relabel(NamedTuple):
    inner: Tree
    labels: frozenset[tuple[Value, Value]]
    kind: str = "relabel"


class Unique(NamedTuple):
    """One of each value that appears at least `least` times."""

    inner: Tree
    least: int
    kind: str = "unique"


class Union(NamedTuple):
    parts: tuple[Tree, ...]
    kind: str = "union"


class Pair(NamedTuple):
    """The members of the first part that are left `without` the second, are `common` to both, or `wins` picks."""

    parts: tuple[Tree, ...]
    rule: str
    kind: str = "pair"


Leaf: TypeAlias = Members | Batch | Deal | Chains | Recipe
Tree: TypeAlias = "Leaf | Keep | Select | Relabel | Unique | Union | Pair"


class Pool:
    """A pool as a value.

    `face` is any face of its dice, which says what it sums to when empty. `ints` promises that all members are ints.
    `fresh` dice can still be rerolled or explode; `held` ones belong to a name.
    """

    __slots__ = ("face", "fresh", "held", "ints", "steps", "tree")

    def __init__(self, tree: Tree, face: Value | None, ints: bool, fresh: bool = False) -> None:
        self.tree, self.face, self.ints, self.fresh = tree, face, ints, fresh
        self.held = False
        self.steps = 0  # how many operations the tree holds

    @property
    def values(self) -> Values:
        """The members of a pool that is known to be listed."""
        assert isinstance(self.tree, Members)
        return self.tree.values

    def as_held(self) -> Pool:
        pool = self.derived(self.tree)
        pool.held = True
        return pool

    def derived(self, tree: Tree) -> Pool:
        pool = Pool(tree, self.face, self.ints)
        pool.held = self.held
        if type(tree) is not Members:
            pool.steps = self.steps + 1
        return pool

    def _identity(self) -> tuple[Tree, bool, bool, Value]:
        return self.tree, self.held, self.fresh, zero_like(self.face)

    def __eq__(self, other: object) -> bool:
        return type(other) is Pool and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.tree)


def highest_first(values: Iterable[Value]) -> Values:
    listed = list(values)
    listed.sort(key=None if set(map(type, listed)) <= {int} else rank, reverse=True)
    return tuple(listed)


def known_pool(values: Iterable[Value], face: Value | None = None) -> Pool:
    members = highest_first(values)
    return Pool(Members(members), members[0] if members else face, set(map(type, members)) <= {int})


def parts_of(tree: Tree) -> tuple[Tree, ...]:
    if isinstance(tree, Union | Pair):
        return tree.parts
    return (tree.inner,) if isinstance(tree, Keep | Select | Relabel | Unique) else ()


def with_parts(tree: Tree, parts: list[Tree]) -> Tree:
    if isinstance(tree, Union | Pair):
        return tree._replace(parts=tuple(parts))
    return tree._replace(inner=parts[0]) if isinstance(tree, Keep | Select | Relabel | Unique) else tree


def leaves(tree: Tree) -> Iterator[Leaf]:
    if not isinstance(tree, Union | Pair | Keep | Select | Relabel | Unique):
        yield tree
    for part in parts_of(tree):
        yield from leaves(part)


def replace_leaves(tree: Tree, replace: Callable[[Tree], Tree]) -> Tree:
    """Known members stay as they are."""
    if isinstance(tree, Batch | Deal | Chains):
        return replace(tree)
    return with_parts(tree, [replace_leaves(part, replace) for part in parts_of(tree)])


def all_lost(tree: Tree) -> bool:
    """Whether some die has no face at all, as where it stands for a call that lies beyond a cut."""
    dice = leaves(tree)
    return any(type(each) is Batch and each.dice and type(each.die) is Weights and not each.die.table for each in dice)


def size(tree: Tree) -> int | None:
    """The number of members, where no roll can change it."""
    if isinstance(tree, Batch):
        return tree.dice
    if isinstance(tree, Recipe):
        return tree.size
    if isinstance(tree, Members):
        return len(tree.values)
    if isinstance(tree, Deal):
        return tree.cards
    if not isinstance(tree, Keep | Relabel | Union):
        return None
    sizes = [size(part) for part in parts_of(tree)]
    if None in sizes:
        return None
    total = sum(filter(None, sizes))
    if isinstance(tree, Keep):
        return max(0, total - tree.skip if tree.take is None else min(total - tree.skip, tree.take))
    return total


def within(count: int, skip: int, take: int | None) -> tuple[int, int]:
    """How many of `count` members a keep really skips and takes."""
    left = count - skip if skip < count else 0
    return count - left, left if take is None or take > left else take


def kept(tree: Tree, from_bottom: bool, skip: int, take: int | None) -> Tree:
    """A Keep in its one normal form: from the top wherever the size is known, and merged with a Keep beneath."""
    count = size(tree)
    if count is None:
        return Keep(tree, from_bottom, skip, take)
    skip, take = within(count, skip, take)
    skip = count - skip - take if from_bottom else skip
    if isinstance(tree, Keep):
        return Keep(tree.inner, False, tree.skip + skip, take)
    return tree if take == count else Keep(tree, False, skip, take)


def faces(tree: Tree, budget: Budget) -> dict[Value, None]:
    """Every value that a member could have, and perhaps some that the keeps rule out."""
    if isinstance(tree, Members):
        return dict.fromkeys(tree.values)
    if isinstance(tree, Recipe):
        return dict.fromkeys(tree.faces)
    if isinstance(tree, Batch | Deal):
        return dict.fromkeys(sums.expanded(tree[0], budget).table if tree[1] else ())
    if isinstance(tree, Chains):
        return dict.fromkeys([*tree.first.hit, *tree.first.miss, *tree.later.hit, *tree.later.miss])
    parts = parts_of(tree)[: 1 if isinstance(tree, Pair) else None]
    inner = {face: None for part in parts for face in faces(part, budget)}
    if isinstance(tree, Select):
        return {face: None for batch in budget.paced(inner) for face in batch if tree.test.passes(face)}
    return dict.fromkeys(label for _, label in tree.labels) if isinstance(tree, Relabel) else inner


def rolls(tree: Tree, budget: Budget) -> int | None:
    """How many equally likely rolls the leaves have."""
    product = 1
    for leaf in leaves(tree):
        if isinstance(leaf, Members):
            continue
        if isinstance(leaf, Chains) or budget.floats:
            return None
        if isinstance(leaf, Recipe):
            own = leaf.rolls
        elif isinstance(leaf, Deal):
            bigint.require_number(magnitude(leaf.cards) * leaf.deck.bits, budget, products=100)
            own = None if leaf.deck.rolls is None else math.perm(leaf.deck.total, leaf.cards)
        else:
            each = leaf.die.sides if isinstance(leaf.die, Uniform) else leaf.die.rolls
            own = None if each is None else bigint.power(each, leaf.dice, budget)
        if own is None:
            return None
        product = bigint.multiply(product, own, budget)
    return product


def depth(pools: Iterable[Pool]) -> int:
    return max((leaf.depth for pool in pools for leaf in leaves(pool.tree) if type(leaf) is Recipe), default=0)


def all_layouts(pools: Iterable[Pool]) -> float:
    return math.prod(layouts(leaf) for pool in pools for leaf in leaves(pool.tree) if type(leaf) is not Members)


def layouts(leaf: Batch | Deal | Chains | Recipe) -> float:
    """About how many different ways the dice can lie, at most."""
    if isinstance(leaf, Chains | Recipe):
        return math.inf
    die, count = leaf[0], leaf[1]
    sides = die.sides if isinstance(die, Uniform) else len(die.table)
    fewer = min(count, max(0, sides - 1))
    return math.inf if fewer > 100 else magnitude(math.comb(min(count + sides - 1, 10**18), fewer))
