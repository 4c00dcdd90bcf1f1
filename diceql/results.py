"""What parsing, running and defining hand back."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple, Protocol

from diceql.distribution import Distribution
from diceql.errors import Source, brief
from diceql.output.content.subjects import LabelledAs
from diceql.values.outcomes import Outcome
from diceql.values.rolled import RolledDie as RolledDie
from diceql.values.rolled import RollNode, totals_by_tag


class Program(NamedTuple):
    """A parsed program: immutable, and accepted wherever text is."""

    dialect: str
    source: Source
    statements: tuple[Any, ...]  # the nodes of the dialect, whose types lie in the layers above


class Result(LabelledAs[Distribution]):
    """One labelled answer of a program. `str(result)` is what the command prints for it."""

    __slots__ = ()

    def __str__(self) -> str:
        from diceql.output.options import Options
        from diceql.output.render import render

        return "".join(render([self], Options())).rstrip("\n")


class Definition(NamedTuple):
    """A statement that gave a name its meaning."""

    name: str
    kind: str  # "value" or "function"
    text: str  # the statement, ready to run again
    signature: str = ""  # for a function: how it is called


class Account(Protocol):
    """A roll's details. A small roll's are worked out when they are first wanted."""

    @property
    def dice(self) -> tuple[RolledDie, ...]: ...
    @property
    def trace(self) -> str: ...
    @property
    def tree(self) -> RollNode: ...
    def markdown(self, comment: str) -> str: ...


class Written(NamedTuple):
    """An Account as plain data, which can be pickled."""

    dice: tuple[RolledDie, ...]
    trace: str
    tree: RollNode
    line: str

    def markdown(self, comment: str) -> str:
        return self.line


class Roll:
    """One outcome of a program, with the dice behind it. `str(roll)` is the trace."""

    __slots__ = ("_record", "causes", "comment", "exact", "label", "notes", "value")

    def __init__(
        self,
        value: Any,  # an Outcome; which kind is for the caller to know
        record: Account | tuple[tuple[RolledDie, ...], str],
        label: str,
        notes: tuple[str, ...],
        exact: bool = True,
        comment: str = "",
        causes: tuple[str, ...] = (),
    ) -> None:
        self.value = value
        self.label = label
        self.notes = notes
        self.exact = exact  # false where the value is an estimate
        self.causes = causes  # what that rests on
        self.comment = comment  # the words after the expression
        self._record = record

    @property
    def dice(self) -> tuple[RolledDie, ...]:
        return self._account().dice

    @property
    def trace(self) -> str:
        return self._account().trace

    @property
    def tree(self) -> RollNode:
        """The expression's parts, each with its value and its dice."""
        return self._account().tree

    @property
    def totals(self) -> dict[str, int | Fraction]:
        """What each tag adds to the value. What no one tag accounts for is under ""."""
        return totals_by_tag(self.tree)

    @property
    def natural(self) -> int | None:
        """The face of the roll's d20, where just one counts."""
        faces = [die.face for die in self.dice if die.die in ("d20", "D20") and not (die.dropped or die.rerolled)]
        return faces[0] if len(faces) == 1 and isinstance(faces[0], int) else None

    @property
    def markdown(self) -> str:
        """One line for a chat, with dropped dice struck out and the user's text escaped."""
        return self._account().markdown(self.comment)

    def _account(self) -> Account:
        record = self._record
        if isinstance(record, tuple) and len(record) == 2:  # only dice and a trace: AnyDice's, or an old pickle
            dice, trace = record
            return Written(dice, trace, RollNode("other", self.label, self.value, dice=dice), trace)
        return record

    def _fields(self) -> tuple[Outcome, Written, str, tuple[str, ...], bool, str, tuple[str, ...]]:
        account = self._account()
        written = Written(account.dice, account.trace, account.tree, self.markdown)
        return self.value, written, self.label, self.notes, self.exact, self.comment, self.causes

    def _identity(self) -> tuple[object, ...]:
        return self.value, self.dice, self.trace, self.label, self.notes, self.exact

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Roll) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[type[Roll], tuple[object, ...]]:
        return Roll, self._fields()

    def __repr__(self) -> str:
        return f"<Roll: {brief(self.trace, 200)}>"

    def __str__(self) -> str:
        return self._account().trace


class Help(NamedTuple):
    """A built-in function, as help and completion describe it."""

    name: str
    group: str
    signature: str
    summary: str
    example: str
