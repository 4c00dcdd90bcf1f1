"""Foresees that a game's states can't fit, from how seldom many random plays of it meet in one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from diceql.limits import Budget
from diceql.runtime.engine.columns import arrays
from diceql.runtime.engine.running import Worlds
from diceql.runtime.engine.transitions import Rows, Stepper
from diceql.runtime.flat.program import Block
from diceql.solve.floats.arrays import Indices, offsets

_PLAYS = 8192
_MOST_ROUNDS, _MOST_EDGES = 300, 12_000_000
_WINDOW = 6  # rounds, whose meetings are counted together so that luck has little say


def has_more_states(
    most: float, new_stepper: Callable[[], Stepper], start: tuple[Block, Worlds], budget: Budget
) -> bool:
    """By Chao's lower bound on the number of kinds in a sample. Options are taken at random. No answer rests on it."""
    stepper, random, edges = new_stepper(), np.random.default_rng(0), 0
    plays = stepper.plainly(np.zeros(1, np.int32), *start).targets.repeat(_PLAYS)
    seen = deque[tuple[int, int]](maxlen=_WINDOW)
    for _ in range(_MOST_ROUNDS):
        budget.tick()
        before, stepper, found = stepper, new_stepper(), list[Rows]()
        meetings, going = np.bincount(plays, minlength=before.states.count), list[Indices]()
        for location in before.states.locations.values():
            if location.block and len(own := meetings[location.states.all].nonzero()[0]):
                columns = location.columns(own)
                again = stepper.states.location(location.block, location.paused, columns)
                numbers = stepper.states.number(again, arrays(columns), len(own), reached=True)
                going.append(again.states.all[numbers].repeat(meetings[location.states.all[own]]))
                found += stepper.steps(again, numbers)
        edges += sum(len(rows.targets) for rows in found)
        if not found or edges > _MOST_EDGES:
            break
        plays = np.concatenate(going)
        once, twice = np.bincount(np.bincount(plays), minlength=3)[1:3].tolist()
        seen.append((once * once, 2 * twice))
        if sum(each[0] for each in seen) > most * (sum(each[1] for each in seen) + 2) and len(seen) == _WINDOW:
            return True
        plays = _onward(plays, found, random)
    return False


def _onward(plays: Indices, found: Sequence[Rows], random: np.random.Generator) -> Indices:
    states = np.concatenate([rows.states for rows in found])
    starts = offsets(np.concatenate([rows.lengths for rows in found]))
    shares = []
    for rows in found:
        weights = np.ones(len(rows.targets)) if rows.weights is None else rows.weights
        shares.append(weights / np.add.reduceat(weights, offsets(rows.lengths)[:-1]).repeat(rows.lengths))
    running, order = np.concatenate(shares).astype(float).cumsum(), np.argsort(states)
    own = order[states[order].searchsorted(plays)]
    taken = running.searchsorted(own + random.random(len(plays))).clip(starts[own], starts[own + 1] - 1)
    return np.concatenate([rows.targets for rows in found]).take(np.asarray(taken))
