"""A finished roll told four ways: as a trace, as Markdown, as a list of dice and as a tree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeAlias, TypeVar

from diceql.errors import Span, brief, printable
from diceql.limits import Budget
from diceql.runtime.rolling import markdown
from diceql.runtime.rolling.cup import Cup
from diceql.runtime.rolling.trace import Handful, Throw
from diceql.runtime.spelling import spelled
from diceql.syntax.parser import source_line
from diceql.values.plain import Truth, Value, to_python
from diceql.values.rolled import Kind, RolledDie, RollNode

_END = attrgetter("span.end")
_FEW_THROWS = 1000
_SHORT = 10**18
_V = TypeVar("_V")


class Notation(NamedTuple):
    """What the text shows of a part of a roll."""

    kind: Kind
    span: Span
    operators: tuple[str, ...] = ()
    tag: str = ""
    dropped: bool = False


# With its value, its children and its dice. A bare tuple, since one is made for every part of every roll.
Part: TypeAlias = tuple[Notation, _V, Sequence["Part[_V]"], Handful | None]


class Account:
    """Each telling is made when it is first wanted, as that costs more than the roll."""

    _trace = ""
    _tree: RollNode | None = None

    def __init__(
        self, cup: Cup, expression: Span, heading: str, root: Part[Value] | Callable[[], Part[Value]], value: Value
    ) -> None:
        self._cup, self._expression, self._heading, self._root, self._value = cup, expression, heading, root, value
        short = type(value) in (bool, Truth) or (type(value) is int and -_SHORT < value < _SHORT)
        if cup.thrown > _FEW_THROWS or not short:
            self._trace = self._written(cup.budget)  # this one may be beyond the limits

    @property
    def trace(self) -> str:
        self._trace = self._trace or self._written(Budget(self._cup.budget.limits))
        return self._trace

    @property
    def dice(self) -> tuple[RolledDie, ...]:
        return tuple([die for handful in self._cup.handfuls for die in _dice(handful)])

    @property
    def tree(self) -> RollNode:
        if self._tree is None:
            node = _node(self._root() if callable(self._root) else self._root, None)
            self._tree = node._replace(value=self._value) if type(self._value) is bool else node
        return self._tree

    def markdown(self, comment: str) -> str:
        cup, value = self._cup, self._value
        heading = f"{self._heading}, {comment}" if self._heading and comment else self._heading or comment
        result = str(value) if type(value) is int and -_SHORT < value < _SHORT else markdown.escaped(spelled(value))
        return f"{markdown.line(self._expression, cup.handfuls, self._inline(), cup.dropped, heading)} = **{result}**"

    def _inline(self) -> bool:
        """Whether all the dice were written in the expression, each was rolled once, and nothing was decided."""
        source, start, end = self._expression
        ends = set()
        for handful in self._cup.handfuls:
            span = handful.span
            if handful.decided or not start <= span.start < end or span.source != source:
                return False
            if handful.label and span.end in ends:
                return False
            if handful.label:
                ends.add(span.end)
        return True

    def _written(self, budget: Budget) -> str:
        handfuls, expression = self._cup.handfuls, self._expression
        (text, _), start, end = expression
        result, shown = _spelled(self._value, budget), f"{self._heading}: " if self._heading else ""
        if text.find("\n", start, end) < 0 and self._inline():
            for handful in sorted(handfuls, key=_END) if len(handfuls) > 1 else handfuls:
                if handful.label:
                    shown += f"{text[start : handful.span.end]} ({_listing(handful, budget)})"
                    start = handful.span.end
            return printable(f"{shown}{text[start:end]} = {result}")
        lines = [f"{shown}{source_line(expression, budget)} = {result}"]
        for handful in handfuls:
            budget.tick()
            tag = f"[{brief(handful.tag)}]" if handful.tag and handful.label else ""
            who = f"{handful.who}: " if handful.who else ""
            lines.append(f"  {who}{brief(handful.span.text)}{tag}: {_listing(handful, budget)}")
        return "\n".join(map(printable, lines))


def _spelled(value: Value, budget: Budget) -> str:
    if type(value) is int and -_SHORT < value < _SHORT:
        return str(value)
    budget.tick()
    text = spelled(value)
    budget.keep("this trace", 3 * len(text))
    return text


def _listing(handful: Handful, budget: Budget) -> str:
    if handful.decided:
        return handful.decided.describe()
    shown = []
    for throw in handful.throws():
        face = throw.face
        text = str(face) if type(face) is int and -_SHORT < face < _SHORT else _spelled(face, budget)
        if throw.value != face:
            text += f" as {_spelled(throw.value, budget)}"
        if throw.rerolled:
            text += " rerolled"
        elif throw.exploded or throw.dropped:
            text += " exploded" * throw.exploded + " dropped" * throw.dropped
        shown.append(text)
        if not len(shown) & 511:
            budget.tick()
    return ", ".join(shown)


def _dice(handful: Handful) -> tuple[RolledDie, ...]:
    if handful.told is None:
        name = brief(handful.label.text) if handful.label else ""
        handful.told = tuple([_die(name, throw, handful.tag) for throw in handful.throws()] if name else ())
    return handful.told


def _die(name: str, throw: Throw[Value], tag: str) -> RolledDie:
    face, value = to_python(throw.face), to_python(throw.value)
    return RolledDie(name, face, value, throw.dropped, throw.rerolled, throw.exploded, tag)


def _node(part: Part[Value], parent: Span | None) -> RollNode:
    (kind, span, operators, tag, dropped), value, children, handful = part
    inside = parent and parent.start <= span.start and span.end <= parent.end and parent.source == span.source
    nodes = tuple([_node(child, span) for child in children])
    start = span.start - parent.start if parent and inside else None
    return RollNode(
        kind, span.text, to_python(value), nodes, _dice(handful) if handful else (), operators, tag, dropped, start
    )
