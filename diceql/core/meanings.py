"""What each top-level name and function was defined from, so that it can be resolved again with other numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import final

from diceql.core.nodes import Name, Node
from diceql.limits import Budget
from diceql.syntax import tree


@final
class Meaning:
    """A name, a function or a result, with what the top-level names in its text meant. Unchanging once `complete`."""

    node: Node  # of a name
    has_places = False  # its text, or one that it mentions, has to do with tuples or stored ways to roll
    patterns: Mapping[Name, set[str | int]] = {}  # the names there that may be given places, with the keys of those

    def __init__(self, name: str = "", definition: tree.Assignment | tree.Function | None = None) -> None:
        self.name = name
        self.definition = definition  # None for a result, and for a value from the host
        self.values: dict[str, Meaning] = {}
        self.functions: dict[str, Meaning | None] = {}  # None for a built-in
        self.complete = False
        self.is_first = False  # nothing in its program set the name before

    def mentions(self) -> list[Meaning]:
        return [*self.values.values(), *filter(None, self.functions.values())]

    def surroundings(self) -> tuple[dict[str, Meaning], dict[str, tree.Function]]:
        """The names and functions that it saw, also through those functions."""
        values, functions, texts = dict[str, Meaning](), dict[str, tree.Function](), [self]
        for text in texts:
            values.update(text.values)
            for name, called in text.functions.items():
                if called and name not in functions and isinstance(called.definition, tree.Function):
                    functions[name] = called.definition
                    texts.append(called)
        return values, functions

    def comes_from(self, source: Meaning) -> bool:
        reached, seen = [self], {self}
        for meaning in reached:
            reached += (new := set(meaning.mentions()) - seen)
            seen |= new
        return source in seen


class Readers:
    """Which meanings read a top-level name, themselves or through others."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._known: dict[str, dict[Meaning, bool]] = {}

    def reads(self, meaning: Meaning, name: str) -> bool:
        known = self._known.setdefault(name, {})
        if meaning not in known:
            reached, users = [meaning], {meaning: list[Meaning]()}
            for user in reached:
                self._budget.tick()
                for used in () if user in known else user.mentions():
                    if used not in users:
                        reached.append(used)
                    users.setdefault(used, []).append(user)
            self._budget.keep("following this many names", 50 * len(reached))
            readers = [each for each in reached if name in each.values or known.get(each)]
            known.update(dict.fromkeys(reached, False))
            for reader in readers:
                if not known[reader]:
                    known[reader] = True
                    readers += users[reader]
        return known[meaning]
