"""How many dice can show the next face, and in how many ways."""

from __future__ import annotations

from collections.abc import Sequence
from typing import final

from diceql.kernels import bigint
from diceql.kernels.weights import require_table
from diceql.limits import Budget, magnitude


@final
class Moves:
    """The values that a step may take in some rows, and the ways for each."""

    __slots__ = ("values", "ways")

    def __init__(self, values: Sequence[int], ways: Sequence[int]) -> None:
        self.values, self.ways = values, ways


_NONE = Moves((), ())
_FEW = 200  # this many moves need no estimate


def _rising(first: int, last: int, ways: int, top: int, step: int, weight: int, budget: Budget) -> Moves:
    """From `first` to `last` dice. Each one more multiplies the ways by a term of a binomial, and by `weight`."""
    if last - first > _FEW:
        require_table(last - first, magnitude(last) * (abs(top) * weight).bit_length() / 2, budget)
    listed = []
    for count in range(first + 1, last + 2):
        listed.append(ways)
        ways = ways * top * weight // count
        top += step
    return Moves(list(range(first, last + 1)), listed)


def of_dice(budget: Budget, last: bool, left: int, weight: int) -> Moves:
    if last:
        return Moves((left,), (bigint.power(weight, left, budget),))
    return _rising(0, left, 1, left, -1, weight, budget)


def of_cards(budget: Budget, later: int, left: int, cards: int) -> Moves:
    """`later` is at least the number of cards that are still to come."""
    fewest, most = max(0, left - later), min(left, cards)
    if fewest > most:
        return _NONE
    return _rising(fewest, most, bigint.binomial(cards, fewest, budget), cards - fewest, -1, 1, budget)


def of_any_number(budget: Budget, most: int, deck: bool, dealt: int, weight: int) -> Moves:
    """The ways to put new dice among those already dealt. They don't depend on how many there will be in the end."""
    if deck:
        return of_cards(budget, most, most - dealt, weight)
    return _rising(0, most - dealt, 1, dealt + 1, 1, weight, budget)


def up_to_horizon(budget: Budget, unread: int, later: int, deck: bool, left: int, weight: int) -> Moves:
    """For dice of which the last `unread` change nothing: the move that reaches them stands for all that follow it."""

    def lying(dice: int, faces: int) -> int:
        return bigint.binomial(faces, dice, budget) if deck else bigint.power(faces, dice, budget)

    room = max(0, left - unread)
    ways = _rising(0, room - 1, 1, weight if deck else left, -1, 1 if deck else weight, budget).ways
    short = sum(bigint.multiply(each, lying(left - count, later), budget) for count, each in enumerate(ways))
    moves = [(count, each) for count, each in enumerate(ways) if each and (left - count <= later if deck else later)]
    if reaching := lying(left, weight + later) - short:
        moves.append((room, reaching))
    return Moves([count for count, _ in moves], [each for _, each in moves])
