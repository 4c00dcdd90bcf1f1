"""Proves options equal by their shape, where floats can only say that they are close."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from diceql.limits import Budget
from diceql.solve.graph import Edge, Kind, Rational

Row = tuple[int, Sequence[Edge], Rational | None]  # a state's kind, its edges, and its payoff if it is an END

_MOST_ROUNDS, _MOST_PUSHED, _MOST_NESTED = 40, 5000, 12


class Ties:
    """`row` gives None for a state whose figures are not exact. `contenders` are the options that may be its best.

    `guess` at a state's value only suggests what to compare.
    """

    def __init__(
        self,
        row: Callable[[int], Row | None],
        contenders: Callable[[int], Sequence[int]],
        guess: Callable[[int], float],
        budget: Budget,
        size: int,
    ) -> None:
        self._row, self._contenders, self._guess, self._budget = row, contenders, guess, budget
        self._equal: set[tuple[int, int]] = set()
        self._tied: dict[int, bool] = {}
        self._spare = size  # states that may still be looked at in vain, so that failing costs no more than solving

    def best(self, state: int, nested: int = 0) -> int | None:
        """The first contender, if all are shown to tie."""
        first, *others = self._contenders(state)
        if others and state not in self._tied and nested < _MOST_NESTED and (row := self._row(state)):
            self._tied[state] = False  # while it is being shown
            pairs = [(row[1][first], row[1][other]) for other in others]
            self._tied[state] = all(self._bisimilar(*pair) or self._cancel(*pair, nested) for pair in pairs)
        return first if not others or self._tied.get(state) else None

    def _bisimilar(self, *edges: Edge) -> bool:
        """Whether all that they lead to pairs off with equal figures, as in a game and its mirror image."""
        waiting, assumed = [(edges[0], edges[1])], set[tuple[int, int]]()
        while waiting and self._spare > 0:
            one, other = waiting[-1]
            if one[2:] != other[2:]:
                break
            pair = min(one.target, other.target), max(one.target, other.target)
            known = pair[0] == pair[1] or pair in assumed or pair in self._equal
            if (paired := [] if known else self._paired(*pair)) is None:
                break
            assumed.add(pair)
            waiting[-1:] = paired
        if waiting:
            self._spare -= len(assumed)
            return False
        self._budget.keep("comparing these options", 150 * len(assumed - self._equal))
        self._equal |= assumed
        return True

    def _paired(self, state: int, other: int) -> list[tuple[Edge, Edge]] | None:
        self._budget.tick()
        mine, theirs = self._row(state), self._row(other)
        if not (mine and theirs) or mine[::2] != theirs[::2] or len(mine[1]) != len(theirs[1]):
            return None
        pairs = list(zip(sorted(mine[1], key=self._order), sorted(theirs[1], key=self._order), strict=True))
        if mine[0] == Kind.CHANCE:
            total, others = (sum(edge.weight for edge in edges) for edges in (mine[1], theirs[1]))
            if any(one.weight * others != other.weight * total for one, other in pairs):
                return None
        return pairs

    def _order(self, edge: Edge) -> tuple[float | Rational, ...]:
        return float(f"{self._guess(edge.target):.10g}"), *edge[1:]

    def _cancel(self, one: Edge, other: Edge, nested: int) -> bool:
        """Whether best play soon brings both to the same states with the same chances, and the same mean on the way.

        Their difference is a constant plus a share of each state's value, and each round writes the states out.
        """
        constant, moves, pushed = Fraction(0), [(one, Fraction(1)), (other, Fraction(-1))], 0
        for _ in range(_MOST_ROUNDS):
            shares: dict[int, Fraction] = {}
            for (target, _, shift, scale), share in moves:
                constant += share * Fraction(shift) if shift else 0
                shares[target] = shares.get(target, 0) + (share if scale == 1 else share * Fraction(scale))
            moves, before = [], pushed
            for state, share in shares.items():
                self._budget.tick()
                row = self._row(state) if share else None
                taken = self.best(state, nested + 1) if row and row[0] >= Kind.MAX else 0
                if not row or row[2] is None or taken is None:
                    moves += [(Edge(state), share)] if share else []
                    continue
                edges, pushed = [row[1][taken]] if row[0] >= Kind.MAX else row[1], pushed + 1
                if row[0] == Kind.CHANCE:
                    total = int(sum(edge.weight for edge in edges))
                    moves += [(edge, share * Fraction(int(edge.weight), total)) for edge in edges]
                else:
                    moves += [(edge, share) for edge in edges]
                constant += share * Fraction(row[2]) if row[0] == Kind.END else 0
            if not moves or pushed == before or pushed > min(_MOST_PUSHED, self._spare):
                break
        tied = not moves and not constant
        self._spare -= 0 if tied else pushed
        return tied
