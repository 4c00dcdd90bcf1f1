"""Making the meaning of a top-level name: from an assignment, from the host's value, or again after an override."""

from __future__ import annotations

from collections.abc import Mapping

from diceql.core import resetting
from diceql.core.lowering import Lowering
from diceql.core.meanings import Meaning, Readers
from diceql.errors import EvaluationError, Source, Span, brief
from diceql.limits import Budget
from diceql.runtime.builtins import SIGNATURES
from diceql.runtime.statements import export
from diceql.syntax import tree
from diceql.syntax.lexer import as_name


def assigned(
    statement: tree.Assignment,
    is_first: bool,
    names: Mapping[str, Meaning],
    functions: Mapping[str, tree.Function],
    budget: Budget,
) -> Meaning:
    meaning = Meaning(statement.name, statement)
    meaning.node = Lowering(names, functions, SIGNATURES, budget).resolve(statement.value, None, meaning)
    meaning.complete, meaning.is_first = True, is_first
    return meaning


def checked(name: object, budget: Budget) -> str:
    spelled = as_name(name, budget) if isinstance(name, str) else None
    if not spelled:
        hint = "a name starts with a letter, and is neither a keyword nor spelled like dice"
        raise EvaluationError(f"{brief(repr(name))} can't be a name", hint=hint)
    return spelled


def given(name: str, value: object, budget: Budget) -> Meaning:
    meaning = Meaning(checked(name, budget))
    meaning.node = export.as_node(Span(Source(name), 0, len(name)), value, budget)
    meaning.complete = meaning.is_first = True
    return meaning


def gives_way(meaning: Meaning, readers: Readers) -> bool:
    """Whether an override of its name takes its place."""
    return meaning.is_first and not readers.reads(meaning, meaning.name)


def overridden(names: Mapping[str, Meaning], overrides: Mapping[str, Meaning], budget: Budget) -> dict[str, Meaning]:
    """The names as they would be if the overrides had held when each was defined."""
    readers, remade, pending = Readers(budget), dict[Meaning, Meaning](), list(names.values())
    while pending:
        budget.tick()
        if (meaning := pending.pop()) in remade:
            continue
        values, functions = meaning.surroundings()
        if meaning.name in overrides and gives_way(meaning, readers):
            remade[meaning] = overrides[meaning.name]
        elif waiting := [value for value in values.values() if value not in remade]:
            pending += [meaning, *waiting]
        elif all(remade[value] is value for value in values.values()):
            remade[meaning] = meaning
        else:
            assert isinstance(meaning.definition, tree.Assignment)
            now = {name: remade[value] for name, value in values.items()}
            remade[meaning] = assigned(meaning.definition, meaning.is_first, now, functions, budget)
    return {**overrides, **{name: remade[meaning] for name, meaning in names.items()}}


class Course:
    """What one program does to the values from the host, so that none is replaced without a note."""

    def __init__(self, overrides: Mapping[str, Meaning | tree.Assignment], present: Mapping[str, Meaning]) -> None:
        self.overrides = overrides
        self.assigned: set[tuple[str, str]] = set()  # by file, since each has its own first assignment
        self.taken: set[str] = set()  # the files that it has used
        self.clashes: list[str] = []  # notes for every later result
        self.notes: dict[str, str] = {}
        self._held: dict[str, Meaning] = {}
        for name, override in overrides.items():
            if name in present:
                self.hold(override if isinstance(override, Meaning) else present[name])
                self._check(present[name])

    def hold(self, meaning: Meaning) -> None:
        self._held[meaning.name] = meaning
        self.notes.pop(meaning.name, None)

    def follow(self, old: Meaning, new: Meaning) -> None:
        if not old.definition:
            self.hold(old)
        if new.name in self._held and new.name not in new.values:
            self._check(new)

    def _check(self, meaning: Meaning) -> None:
        name = meaning.name
        self.notes.pop(name, None)
        if meaning.definition and not meaning.comes_from(self._held[name]):
            self.notes[name] = resetting.replaced_note(meaning.definition.span.text, name, name in self.overrides)
