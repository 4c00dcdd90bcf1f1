"""Whether two routines or two rolls are the same in all but where they were written."""

from __future__ import annotations

from diceql.core.nodes import Name, Node, Routine
from diceql.errors import Span
from diceql.limits import Budget

Part = Node | Routine | Name


def counterparts(part: Part, other: Part, budget: Budget) -> dict[Part, Part] | None:
    """The other's part for each that this one reaches, through all the names and functions that it reads.

    Every field of a node is compared, so a new kind of node needs nothing here.
    """
    pairs: dict[Part, Part] = {}
    waiting: list[tuple[object, object]] = [(part, other)]
    while waiting:
        mine, theirs = waiting.pop()
        if type(mine) is not type(theirs):
            return None
        if isinstance(mine, Part) and isinstance(theirs, Part):
            if mine not in pairs:
                budget.tick()
                pairs[mine] = theirs
                fields = [] if type(mine) is Name else (vars(mine).keys() | vars(theirs).keys()) - {"calls"}
                waiting += [(getattr(mine, field, None), getattr(theirs, field, None)) for field in fields]
            elif pairs[mine] is not theirs:
                return None
        elif type(mine) is Span:
            continue
        elif isinstance(mine, tuple | list) and isinstance(theirs, tuple | list) and len(mine) == len(theirs):
            waiting += zip(mine, theirs, strict=True)
        elif mine != theirs:
            return None
    return pairs
