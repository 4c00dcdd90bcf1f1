"""Solved games, kept from one statement of a session for the next.

A kept game has its own nodes and facts. A later statement whose routines are alike puts its calls to that game.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from diceql.base.precision import Precision
from diceql.core.facts import Facts
from diceql.core.nodes import Node
from diceql.core.passes.likeness import Part, counterparts
from diceql.core.passes.recursion import Group
from diceql.errors import DiceError
from diceql.limits import Budget

if TYPE_CHECKING:
    from diceql.runtime.processes.process import Process

_MOST_KEPT = 4
_MOST_SHARE = 0.5  # of the memory: a game that is asked again needs room to go on
_SMALL_SHARE, _AMPLE_BYTES = 1 / 16, 1.4 * 2**30  # another game is played beside so little, or with so much to spare


class Afresh(Exception):
    """The kept games are in the way, or have failed. The work must start again without them."""


class Games:
    """The processes that a statement's results share, at one use of floats and one depth of cut."""

    def __init__(self, facts: Facts, precision: Precision, floats: bool, cut_bits: int) -> None:
        self.facts, self.floats, self.cut_bits = facts, floats, cut_bits
        self.precision: Precision = precision
        self.processes: dict[Group, Process] = {}
        self._budgets: dict[Budget, float] = {}  # that the solvers may hold, each with what it had kept beforehand
        self._bytes = 0.0
        self._renewed: object = None

    @property
    def memory(self) -> float:
        processes = self.processes.values()
        remembered = sum(machine.remembered_bytes for machine in {process.machine for process in processes})
        solvers = sum(process.worths().memory for process in processes)
        return (
            self._bytes + sum(budget.kept - before for budget, before in self._budgets.items()) + remembered + solvers
        )

    def charge(self, budget: Budget, earlier: Budget) -> None:
        """The games go on under this budget, which takes on the memory of the one that they were last under."""
        carried = max(0.0, earlier.kept - budget.kept)
        if self._budgets.get(earlier) == earlier.kept:  # nothing was built under it
            del self._budgets[earlier]
        self._budgets[budget] = self._budgets.get(budget, budget.kept) + carried
        budget.kept += carried

    def renew(self, budget: Budget) -> None:
        """Put what was built under earlier budgets under this one's limits, deadline and reports."""
        if self._renewed == (budget.deadline, budget.step_seconds, budget.limits):
            return
        self._renewed = budget.deadline, budget.step_seconds, budget.limits
        for old, before in self._budgets.items():
            self._bytes += old.kept - before
            old.follow(budget)
            self._budgets[old] = budget.kept


class Match(NamedTuple):
    """A kept game that is the same as one of a statement's."""

    games: Games
    group: Group
    parts: Mapping[Part, Part]  # the kept one for each of the statement's


class Kept:
    """What one program has of its session's games. Their memory counts against each of its results."""

    def __init__(self, games: list[Games]) -> None:
        self.games = games
        self.in_use = False  # a roll of one has been handed out, and may be at work whenever something fails
        self._matches: dict[Part, list[Match]] = {}

    @property
    def memory(self) -> float:
        return sum(each.memory for each in self.games)

    def add(self, games: Games | None, budget: Budget) -> None:
        """Of a statement that has ended well. The smallest of the others makes way."""
        decides = games and any(process.explorer.traits.decides for process in games.processes.values())
        if games and decides and games.memory <= _MOST_SHARE * budget.memory:
            self.games[:] = [games, *sorted(self.games, key=lambda each: -each.memory)[: _MOST_KEPT - 1]]
            while self.memory > _MOST_SHARE * budget.memory:
                self.games.pop()
        self._matches.clear()
        self.in_use = False

    def like(self, group: Group, node: Node, facts: Facts, budget: Budget) -> list[Match]:
        """The largest first. The node is one of the game's own, or else a call of it with rolled arguments."""
        part = node if node in facts.entries else min(group, key=lambda routine: routine.name)
        if part not in self._matches:
            found = []
            for games in sorted(self.games, key=lambda each: -each.memory):
                for old, process in games.processes.items():
                    first, pooled = process.explorer.first, games.facts.pooled
                    for other in (*old, *([first.node] if first and first.node in games.facts.entries else ())):
                        parts = counterparts(part, other, budget)
                        if parts and all((mine in facts.pooled) == (parts[mine] in pooled) for mine in parts):
                            found.append(Match(games, old, parts))
            self._matches[part] = found
        return self._matches[part]

    def require_room(self, budget: Budget) -> None:
        if self.memory > max(_SMALL_SHARE * budget.memory, budget.memory - _AMPLE_BYTES):
            raise Afresh

    def suspect(self, failure: Exception, budget: Budget) -> None:
        """Start afresh if the kept games may be to blame."""
        crowded = isinstance(failure, DiceError) and "memory" in failure.message
        if self.games and (self.in_use or crowded) and budget.seconds_left():
            raise Afresh

    def let_go(self) -> None:
        self.games.clear()
        self._matches.clear()
        self.in_use = False
        gc.collect()  # a process and its machine hold each other


class Shelf:
    """A session's games, which its copies share. A program takes them all, so no two threads ever work on one."""

    def __init__(self) -> None:
        self._held: dict[None, list[Games]] = {}

    @contextmanager
    def taken(self, budget: Budget) -> Iterator[Kept]:
        kept = Kept(self._held.pop(None, []))
        if kept.games and kept.memory > _MOST_SHARE * budget.memory:  # the limit has been lowered
            kept.let_go()
        try:
            yield kept
        finally:
            if not kept.in_use:
                self._held[None] = kept.games
