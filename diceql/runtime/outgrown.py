"""Counts the states of a game, and tells a run that met a limit what grew and what would help."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from diceql.base.precision import Precision
from diceql.core.facts import Facts
from diceql.errors import LimitError, brief
from diceql.limits import UNEXPLAINED

_MOST_ARGUMENTS = 6
_FEW_STATES = 50  # so few are not what grew


class Census(NamedTuple):
    """Of one function's states, or of those of a step."""

    name: str
    states: int
    values: Mapping[str, int]  # how many each argument has had

    def words(self) -> str:
        varied = sorted((pair for pair in self.values.items() if pair[1] > 1), key=lambda pair: -pair[1])
        counted = ", ".join(f'{count:,} values of "{brief(label)}"' for label, count in varied[:_MOST_ARGUMENTS])
        return f"{self.name} had {self.states:,} state{'s' * (self.states != 1)}{', with ' * bool(counted)}{counted}"


@contextmanager
def put_down_to_states(census: Callable[[], Census], solving: bool = False) -> Iterator[None]:
    """While states are being found, a single step that is too large has a cause of its own."""
    try:
        yield
    except LimitError as error:
        if error.hint == UNEXPLAINED and (solving or not error.one_step) and (found := census()).states > _FEW_STATES:
            error.hint = for_states(found)
        raise


def for_states(census: Census) -> str:
    return f"{census.words()}; cap what grows, as in min(x, 100), keep less in a state, or raise the limit"


def put_down_to_dice(error: LimitError, facts: Facts, precision: Precision) -> None:
    """For a limit that nothing nearer its cause has explained."""
    if error.hint != UNEXPLAINED or error.span is None:
        return
    helps = ["use fewer or smaller dice there"]
    helps += ["ask for one figure such as mean(...) or P(...)"] * (error.one_step and not facts.asks)
    helps += ['allow floats with the precision "auto"'] * (error.one_step and precision == "exact")
    error.hint = f"the marked part has too many ways to fall; {', '.join(helps)}, or raise the limit"
