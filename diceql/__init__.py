"""Ask questions about dice and get exact answers."""

from diceql.distribution import Distribution
from diceql.errors import DiceError, EvaluationError, LimitError, ParseError
from diceql.limits import Limits
from diceql.results import Definition, Program, Result, Roll, RolledDie
from diceql.session import Session, evaluate, parse, roll, run
from diceql.version import __version__

__all__ = [
    "Definition",
    "DiceError",
    "Distribution",
    "EvaluationError",
    "LimitError",
    "Limits",
    "ParseError",
    "Program",
    "Result",
    "Roll",
    "RolledDie",
    "Session",
    "__version__",
    "evaluate",
    "parse",
    "roll",
    "run",
]
