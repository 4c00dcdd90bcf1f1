"""The built-in functions, each declared once. Their parameters convert and expand like those of any function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from diceql.anydice import numbers
from diceql.anydice.syntax import nodes
from diceql.anydice.values import dice
from diceql.anydice.values.kinds import Die, Sequence, Value
from diceql.anydice.values.ledger import SHORT
from diceql.anydice.values.operators import Operators
from diceql.kernels import order
from diceql.kernels.ranks.mixed_keeps import End, kept_of_unlike

_Inline = Mapping[tuple[type | None, ...], str]  # Python for a call that gives a number, by the kinds of its arguments


class Builtin(NamedTuple):
    shape: nodes.Shape
    parameters: tuple[nodes.Parameter, ...]
    body: Callable[..., Value]  # takes the operators, then one value for each parameter
    gives: type | None  # the kind of the result, where it is always the same
    shortcut: Callable[..., Value | None] | None  # the whole expansion at once, or None where it doesn't apply
    inline: _Inline


BUILTINS: dict[nodes.Shape, Builtin] = {}


def _declare(
    heading: str,
    body: Callable[..., Value],
    gives: type | None,
    shortcut: Callable[..., Value | None] | None = None,
    inline: _Inline | None = None,
) -> None:
    parts = heading.split()
    shape = tuple(None if ":" in part else part for part in parts)
    parameters = tuple(nodes.Parameter(*part.split(":")) for part in parts if ":" in part)
    BUILTINS[shape] = Builtin(shape, parameters, body, gives, shortcut, inline or {})


def _count(operators: Operators, wanted: Sequence, sequence: Sequence) -> int:
    if len(wanted) <= 4 or len(wanted) * len(sequence) <= SHORT**2:
        return sum(map(sequence.count, wanted))
    budget = operators.ledger.budget
    times = dice.listed(wanted, budget).table
    return sum(times.get(number, 0) for batch in budget.paced(sequence) for number in batch)


def _count_in_dice(operators: Operators, wanted: Sequence | Die, pool: Sequence | Die) -> Die | None:
    if isinstance(wanted, Die):
        wanted, pool = pool, wanted  # pairs of equal elements are counted, so the order is immaterial
    if isinstance(wanted, Die) or not isinstance(pool, Die):
        return None
    workshop = operators.workshop
    hits = workshop.pool(workshop.die(dice.matches, pool.faces, wanted).faces, pool.count)
    return _total(operators, hits)


def _dice_contain(operators: Operators, pool: Sequence | Die, number: int | Die) -> Value | None:
    hits = None if isinstance(number, Die) else _count_in_dice(operators, (number,), pool)
    return hits and operators.binary(">", hits, 0)


def _total(operators: Operators, die: Die) -> Die:
    return operators.workshop.pool(operators.total(die), 1)


def _extreme_of_dice(highest: bool, operators: Operators, a: int | Die, b: int | Die) -> Die:
    return operators.workshop.die(order.extreme, operators.total(a), operators.total(b), highest)


def _explode(operators: Operators, die: Die) -> Die:
    if die.empty:
        return die
    return operators.workshop.die(dice.exploded, operators.total(die), operators.settings.explode_depth)


def _middle(operators: Operators, take: int, die: Die) -> Die:
    before = numbers.divide(die.count - take, 2)
    return operators.keep(die, die.count - take - before if operators.settings.lowest_first else before, take)


def _pooled(highest: bool, operators: Operators, take: int, *sequences: Sequence) -> int:
    operators.ledger.require_sequence(sum(map(len, sequences)))
    return operators.ledger.number(sum(operators.sorted(sum(sequences, ()), highest)[: max(0, take)]))


def _pooled_dice(highest: bool, operators: Operators, take: int | Die, *pools: Sequence | Die) -> Die | None:
    if isinstance(take, Die):
        return None
    if take <= 0:
        return operators.as_die(0)
    rolled = tuple((pool.faces, pool.count) for pool in pools if isinstance(pool, Die))
    fixed = operators.join((), *[pool for pool in pools if not isinstance(pool, Die)])
    return operators.workshop.die(kept_of_unlike, rolled, operators.sorted(fixed, highest)[:take], End(take, highest))


def _maximum(operators: Operators, die: Die) -> int:
    if die.empty:
        return 0
    top = die.faces.ends()[1]
    if top is None:
        raise dice.rests_on_trimmed_outcomes()
    return operators.ledger.number(int(top) * die.count)


def _reverse(operators: Operators, sequence: Sequence) -> Value:
    operators.ledger.require_sequence(len(sequence))
    return operators.ledger.sequence(sequence[::-1]) or 0


def _sort(operators: Operators, sequence: Sequence) -> Sequence:
    return operators.sorted(sequence, descending=not operators.settings.lowest_first)


_declare("absolute N:n", lambda operators, number: operators.ledger.number(abs(number)), int)
_declare(
    "S:s contains N:n",
    lambda _, sequence, number: int(number in sequence),
    int,
    _dice_contain,
    {(tuple, int): "(1 if {1} in {0} else 0)"},
)
_declare("count V:s in S:s", _count, int, _count_in_dice, {(int, tuple): "{1}.count({0})"})
_declare("explode D:d", _explode, Die)
_declare("highest N:n of D:d", lambda operators, take, die: operators.keep(die, 0, take), Die)
_declare("lowest N:n of D:d", lambda operators, take, die: operators.keep(die, die.count - take, take), Die)
_declare("middle N:n of D:d", _middle, Die)
_declare("maximum of D:d", _maximum, int)
_declare("reverse S:s", _reverse, None, _total)
_declare("sort S:s", _sort, tuple, _total)
for _word, _pick in (("highest", max), ("lowest", min)):
    _declare(
        f"{_word} of A:n and B:n",
        partial(lambda pick, _, a, b: pick(a, b), _pick),
        int,
        partial(_extreme_of_dice, _pick is max),
        {(int, int): _pick.__name__ + "({0}, {1})"},
    )
    for _pools in ("A:s and B:s", "A:s and B:s and C:s"):
        _declare(f"{_word} N:n of {_pools}", partial(_pooled, _pick is max), int, partial(_pooled_dice, _pick is max))
