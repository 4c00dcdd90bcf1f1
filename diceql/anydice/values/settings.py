"""What `set` can change."""

from __future__ import annotations

from typing import NamedTuple

from diceql.anydice.syntax import nodes
from diceql.anydice.values.kinds import Value
from diceql.base.suggestions import nearest
from diceql.errors import EvaluationError, brief

_ORDERS = ("highest first", "lowest first")
_NAMES = ("position order", "maximum function depth", "explode depth")


class Settings(NamedTuple):
    lowest_first: bool = False
    function_depth: int = 10
    explode_depth: int = 2

    def after(self, statement: nodes.Setting, value: Value | str) -> Settings:
        name, place = statement.name.text, statement.value.span
        if name not in _NAMES:
            meant = nearest(name.lower(), _NAMES)
            hint = f'did you mean "{meant}"?' if meant else "the settings are " + ", ".join(f'"{n}"' for n in _NAMES)
            raise EvaluationError(f'there is no setting called "{brief(name)}"', statement.name.span, hint)
        if name == "position order":
            if value not in _ORDERS:
                raise EvaluationError("this is not a position order", place, 'write "highest first" or "lowest first"')
            return self._replace(lowest_first=value == "lowest first")
        if not isinstance(value, int) or value < 1:
            raise EvaluationError(f'"{name}" must be a number from 1 up', place, f'as in set "{name}" to 5')
        return self._replace(explode_depth=value) if name == "explode depth" else self._replace(function_depth=value)
