"""Ask questions about dice and get exact answers."""

TYPE_CHECKING = False  # as in typing, which takes a while to import

if TYPE_CHECKING:
    from diceql.api.sensitivity import Sensitivities, Sensitivity, sensitivity
    from diceql.api.session import Session, evaluate, parse, roll, run
    from diceql.base.estimate import Estimate
    from diceql.base.figures import Missing
    from diceql.distribution import Distribution
    from diceql.errors import DiceError, EvaluationError, LimitError, ParseError
    from diceql.fitting.search import Fit, Fits, fit
    from diceql.isolated.asynchronous import AsyncIsolatedSession
    from diceql.isolated.session import IsolatedSession
    from diceql.limits import Limits, Progress
    from diceql.results import Definition, Program, Result, Roll
    from diceql.values.record import Record
    from diceql.values.rolled import RolledDie, RollNode
    from diceql.version import __version__

__all__ = [
    "AsyncIsolatedSession",
    "Definition",
    "DiceError",
    "Distribution",
    "Estimate",
    "EvaluationError",
    "Fit",
    "Fits",
    "IsolatedSession",
    "LimitError",
    "Limits",
    "Missing",
    "ParseError",
    "Program",
    "Progress",
    "Record",
    "Result",
    "Roll",
    "RollNode",
    "RolledDie",
    "Sensitivities",
    "Sensitivity",
    "Session",
    "__version__",
    "evaluate",
    "fit",
    "parse",
    "roll",
    "run",
    "sensitivity",
]

# Each loads on first use: some are slow to import, and the command must be ready for Ctrl-C before any of them.
_EXPORTS = {
    "api.sensitivity": ("Sensitivities", "Sensitivity", "sensitivity"),
    "api.session": ("Session", "evaluate", "parse", "roll", "run"),
    "base.estimate": ("Estimate",),
    "base.figures": ("Missing",),
    "distribution": ("Distribution",),
    "errors": ("DiceError", "EvaluationError", "LimitError", "ParseError"),
    "fitting.search": ("Fit", "Fits", "fit"),
    "isolated.asynchronous": ("AsyncIsolatedSession",),
    "isolated.session": ("IsolatedSession",),
    "limits": ("Limits", "Progress"),
    "results": ("Definition", "Program", "Result", "Roll"),
    "values.record": ("Record",),
    "values.rolled": ("RolledDie", "RollNode"),
    "version": ("__version__",),
}

# Hidden from type checkers, which would otherwise accept any name from this package.
if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _EXPORTS.items():
            if name in names:
                value = globals()[name] = getattr(__import__(f"diceql.{module}", fromlist=names), name)
                return value
        raise AttributeError(f"module 'diceql' has no attribute {name!r}")

    def __dir__():
        return __all__
