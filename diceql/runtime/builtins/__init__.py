"""The built-in functions. Each is declared once, and its checks, help, completion and reference come from that."""

from diceql.runtime.builtins import balancing, games, lists, numbers, pools, questions, storing, tuples, ways
from diceql.runtime.rules.declare import BUILTINS, SIGNATURES

__all__ = [
    "BUILTINS",
    "SIGNATURES",
    "balancing",
    "games",
    "lists",
    "numbers",
    "pools",
    "questions",
    "storing",
    "tuples",
    "ways",
]
