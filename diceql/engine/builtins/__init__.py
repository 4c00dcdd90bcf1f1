"""The built-in functions. Each is declared once, and its checks, help, completion and reference come from that."""

from diceql.engine.builtins import numbers, pools, questions, ways
from diceql.engine.builtins.declare import BUILTINS

__all__ = ["BUILTINS", "numbers", "pools", "questions", "ways"]
