"""Which results belong together, and what to call each one beside the others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, groupby
from typing import TypeVar

from diceql.output.content.intervals import is_value
from diceql.output.content.subjects import Labelled
from diceql.output.spelling import Rounded, is_long, name_of, one_line, shown
from diceql.values.answer import asks_chance
from diceql.values.outcomes import Outcome

Group = Sequence[Labelled]
_Key = TypeVar("_Key")


def groups_of(results: Iterable[Labelled]) -> list[Group]:
    """The results of each statement. Neighbouring statements that give only single values make one group."""
    groups: list[list[Labelled]] = []
    gathering = False
    for _, members in groupby(results, key=lambda result: result.statement):
        group = list(members)
        loose = single_values(group) and not group[0].bindings
        if loose and gathering:
            groups[-1] += group
        else:
            groups.append(group)
        gathering = loose
    return list(groups)


def by_name(results: Group) -> Group:
    """With the values of a `for` as a reader wants them: records by names that tell them apart, fractions short."""
    meant: dict[tuple[int, str, Outcome], set[Outcome]] = {}
    for result in results:
        for name, value in result.bindings:
            meant.setdefault((result.statement, name, _heading(value)), set()).add(value)
    alike = {key[:2] for key, values in meant.items() if len(values) > 1}
    return [
        each._replace(bindings=tuple((n, v if (each.statement, n) in alike else _heading(v)) for n, v in each.bindings))
        for each in results
    ]


def _heading(value: Outcome) -> Outcome:
    return Rounded(value) if isinstance(value, Fraction) and is_long(value) else name_of(value) or value


def single_values(group: Group) -> bool:
    return all(is_value(result.distribution) for result in group)


def all_pairs(group: Group) -> bool:
    return all(result.distribution.places == 2 for result in group)


def all_exact(group: Group) -> bool:
    return all(result.distribution.exact for result in group)


def unrelated(group: Group) -> bool:
    """Whether the results are AnyDice outputs, which share a group without having been written side by side."""
    return not group[0].expression


def by_item(group: Group) -> list[Group]:
    """A sweep's results, parted by their place in its `vs`."""
    items: dict[int, list[Labelled]] = {}
    for result in group:
        items.setdefault(result.item, []).append(result)
    return list(items.values())


def labels_vary(results: Group) -> bool:
    """Whether the program gave these results different labels, which one title can't stand for."""
    return results[0].named and any(result.label != results[0].label for result in results)


def labels_by(results: Group, keys: Iterable[_Key]) -> dict[_Key, str] | None:
    """The label that goes with each key, or None where results with the same key differ in theirs."""
    labels: dict[_Key, str] = {}
    for result, key in zip(results, keys, strict=True):
        label = one_line(result.label)
        if labels.setdefault(key, label) != label:
            return None
    return labels


def item_title(item: Group) -> str:
    """What one item of a sweep is called, whatever the values of the names."""
    constant = item[0].named and not labels_vary(item)
    return one_line(item[0].label if constant else item[0].expression or item[0].label)


def bindings_text(bindings: Iterable[tuple[str, Outcome]]) -> str:
    return ", ".join(f"{one_line(name)}={shown(value)}" for name, value in bindings)


def full_labels(results: Sequence[Labelled]) -> list[str]:
    """Each label, with the values of its `for` names unless the program's own labels tell the results apart."""
    uses = Counter(result.label for result in results)
    return [
        one_line(result.label)
        if not result.bindings or (result.named and uses[result.label] == 1)
        else f"{one_line(result.label)} ({bindings_text(result.bindings)})"
        for result in results
    ]


def title_and_names(group: Group) -> tuple[str, list[str]]:
    """What the results have in common, if anything, and the name that tells each from the rest."""
    labels = [one_line(result.label) for result in group]
    if not group[0].bindings:
        return "", labels
    items = by_item(group)
    if all(result.named for result in group) and len(set(labels)) == len(labels):
        return "", labels
    if len(items) == 1 and not labels_vary(group):
        return item_title(group), [bindings_text(result.bindings) for result in group]
    return "", [f"{label} ({bindings_text(result.bindings)})" for label, result in zip(labels, group, strict=True)]


def by_field(results: Group, alone: bool = True) -> list[Labelled]:
    """Each result of records as one result for each name. If it is `alone`, that name is label enough."""
    parts = []
    items: dict[tuple[int, str], int] = {}
    alone = alone and len({(result.statement, result.item) for result in results}) == 1 and not results[0].named
    for result in results:
        for name in result.distribution.fields or ("",):
            part = result._replace(item=items.setdefault((result.item, name), len(items)))
            if name:
                label = name if alone else f"{one_line(result.label)}: {name}"
                place = result.distribution.place(name)
                part = part._replace(label=label, distribution=place, expression=label, named=result.named)
            parts.append(part)
    return parts


def is_chance(result: Labelled) -> bool:
    """Whether a single value is a chance, and so reads best as a percentage."""
    asked = _is_call(result, "P|reach") or (bool(result.expression) and asks_chance(result.distribution))
    return asked and result.distribution.numeric and 0 <= result.distribution.value <= 1


def is_choice(result: Labelled) -> bool:
    """Whether a single value names an option, so that even a number is only a label."""
    return _is_call(result, "choice")


def is_rounded(result: Labelled) -> bool:
    """Whether the program has said how many digits of a single value it wants."""
    return _is_call(result, "round")


def _is_call(result: Labelled, names: str) -> bool:
    call = re.fullmatch(rf"(?:{names})\s*(\(.*)\)", result.expression.strip(), re.DOTALL)
    return call is not None and all(accumulate((character == "(") - (character == ")") for character in call[1]))
