"""Python source under construction, and its loading.

No text of the user's reaches the source: variables are numbered slots in the list `v`, small numbers are written from
their parsed values, and every other constant is an entry in the list `k`. The code sees only the names given to `load`.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias, cast

from diceql.anydice.values.kinds import Value
from diceql.anydice.values.ledger import Ledger
from diceql.errors import DiceError, Span

# Work in progress. It yields each further call that it needs, and is sent that call's value.
Pending: TypeAlias = Generator["Pending", Value, Value]

_SPANS = "spans of lines"  # not an identifier, so out of the code's own reach
_EFFORT_BETWEEN_CHECKS = 64
_CHARACTER_SECONDS = 1e-6
_CHARACTER_PEAK_BYTES = 250
_CHARACTER_BYTES = 10


class Body(NamedTuple):
    """Reads its parameters from their slots. Only if it `suspends` may `run` give a Pending in place of the value."""

    run: Callable[[], Value | Pending]
    suspends: bool


class Listing:
    """The lines of one Python function, each with the place in the program that it came from."""

    def __init__(self, span: Span) -> None:
        self.lines = [""]
        self.spans = [span, span]  # the heading comes first
        self.indent = 1
        self.effort = 0  # roughly what may have run since the deadline was last checked
        self.all_effort = 0

    def write(self, line: str, span: Span, effort: int = 1) -> None:
        self.lines.append(" " * self.indent + line)
        self.spans.append(span)
        self.effort += effort
        self.all_effort += effort

    def check_time(self, span: Span) -> None:
        self.write("tick()", span)
        self.effort = 0

    def check_time_if_due(self, span: Span) -> None:
        if self.effort >= _EFFORT_BETWEEN_CHECKS:
            self.check_time(span)

    @contextmanager
    def paced(self, span: Span) -> Iterator[None]:
        """For a loop's body: its turns add up their effort, which costs less than a look at the clock for each."""
        line, before = len(self.lines), self.all_effort
        self.write("", span)
        yield
        self.lines[line] += (
            f"if (spent := spent + {self.all_effort - before}) > {_EFFORT_BETWEEN_CHECKS}: spent = tick() or 0"
        )

    def load(self, names: Mapping[str, object], ledger: Ledger) -> Body:
        body = "\n".join(self.lines)
        start = "t = activations[-1].temporaries; " * ("t[" in body) + "spent = 0" * ("spent" in body)
        source = f"def run():\n {start}{body}"
        what, size = "preparing a statement this long", len(source)
        try:
            ledger.budget.require(
                what, seconds=size * _CHARACTER_SECONDS, memory=size * _CHARACTER_PEAK_BYTES, hint="split it up"
            )
            namespace = {**names, "__builtins__": {}, _SPANS: self.spans}
            exec(compile(source, "<anydice>", "exec", dont_inherit=True), namespace)
            ledger.pin(3000 + size * _CHARACTER_BYTES, "a program this long", activation=0)
        except DiceError as error:
            raise error.at(self.spans[0]) from None
        return Body(cast("Callable[[], Value | Pending]", namespace.pop("run")), suspends="yield" in source)


def located(error: DiceError) -> DiceError:
    """Point the error at the innermost line of loaded code that it passed through. Until then, places cost nothing."""
    span, traceback = None, error.__traceback__
    while traceback:
        if spans := traceback.tb_frame.f_globals.get(_SPANS):
            span = spans[traceback.tb_lineno - 1]
        traceback = traceback.tb_next
    return error.at(span) if span else error
