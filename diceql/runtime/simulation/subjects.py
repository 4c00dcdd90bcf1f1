"""What is simulated, and what its trials come to."""

from __future__ import annotations

import os
import pickle
from collections import Counter
from typing import NamedTuple

from diceql.core.facts import Facts
from diceql.core.nodes import Node
from diceql.runtime.environment import Env
from diceql.values.plain import Value


class Subject(NamedTuple):
    facts: Facts
    node: Node
    env: Env
    gives_up: bool = False  # on a game whose last trials go on far longer than the rest

    def packed(self) -> bytes | None:
        """No two are alike, since a player that is kept for one has its deadline."""
        try:
            return pickle.dumps((self, os.urandom(16)))
        except RecursionError:
            return None


class Tally(NamedTuple):
    counts: Counter[Value]
    notes: dict[str, None]
    text_order: dict[str, None]
