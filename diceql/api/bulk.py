"""Many rolls whose traces aren't wanted, played as the trials of a simulation."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import chain, islice

from diceql.api.session import Session
from diceql.errors import DiceError
from diceql.results import Program, Result, Roll
from diceql.values.answer import MANY_DRAWS, sampling_of
from diceql.values.simulated import RARE_GAMES

_BATCH = 200_000


def untraced(session: Session, program: Program, times: int, seed: int | None) -> Iterator[Roll]:
    """As `Session.rolls`. A program that has no tally for each result is rolled one by one."""
    order, trial, size = random.Random(seed), session.copy(), min(times, _BATCH)

    def tallies() -> list[Result]:
        return trial.copy().run(program, precision="sample", trials=size, seed=order.getrandbits(128))

    try:
        first = tallies() if times >= MANY_DRAWS else []
    except DiceError:  # the roller says why, or gets further
        first = []
    if not first or not all(map(_is_a_tally, first)):
        yield from session.rolls(program, times, seed)
        return
    session.define(program)
    columns: list[list[Roll]] = [[] for _ in first]
    for results in chain([first], iter(tallies, None)):
        for column, (label, distribution, *_) in zip(columns, results, strict=True):
            notes = tuple(note for note in distribution.notes if not note.endswith(RARE_GAMES))
            own = [(Roll(value, ((), ""), label, notes), count) for value, count in distribution.items()]
            rolls = [roll for roll, count in own for _ in range(count)]
            order.shuffle(rolls)
            column += rolls
        ready = min(times, *map(len, columns))  # a condition may have dropped some trials
        yield from chain.from_iterable(islice(zip(*columns, strict=False), ready))
        if not (times := times - ready):
            return
        columns = [column[ready:][:_BATCH] for column in columns]


def _is_a_tally(result: Result) -> bool:
    sampling = sampling_of(result.distribution)
    return bool(sampling and sampling.is_tally and not result.distribution.estimates())
