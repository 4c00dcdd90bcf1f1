"""The errors and notes that can be told from a program's text and names alone."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from diceql.base.suggestions import nearest as closest_name
from diceql.core import nodes
from diceql.core.signatures import Parameter, Signature
from diceql.errors import EvaluationError, brief
from diceql.syntax import commas, notes, tree
from diceql.syntax.parser import anydice_hint
from diceql.values.operators import MIRRORED

_OTHER_NAMES = {  # what other tools and languages call it
    "p": "P",
    "prob": "P",
    "probability": "P",
    "chance": "P",
    "avg": "mean",
    "average": "mean",
    "sd": "stddev",
    "std": "stddev",
    "var": "variance",
    "len": "count",
    "sort": "sorted",
    "keep": "highest",
    "best": "highest",
    "worst": "lowest",
    "ceiling": "ceil",
    "percentile": "quantile",
    "int": "trunc",
}
_NO_FUNCTIONS = {  # the built-in whose name is nearest to these does something else
    **dict.fromkeys(["sqrt", "log", "ln", "exp"], "there are no roots or logarithms; a power is whole, as in d6^2"),
    **dict.fromkeys(["pow", "power"], "a power has an operator, as in d6^2"),
    "mod": "a remainder has an operator, as in d6 % 2",
    "mode": "the likeliest outcome has no function; it is the longest bar of the roll's table",
    **dict.fromkeys(["roll", "rand", "random"], "dice need no function, as in 3d6 or d[0..9]"),
    **dict.fromkeys(["any", "all"], "count the dice that pass, as in count(3d6, >=5) >= 1"),
}
_PLACES: dict[type, tuple[str, str]] = {
    tree.Range: (
        "a range",
        "a range stands in a die, a test, a table row, a for, or for a pool; a die with these faces is d[1..6]",
    ),
    tree.Keyed: (
        "a colon",
        'a colon repeats a face, as in d{0: 4, 1: 2}, or makes a row, as in table(d6, ..3: "miss", 4..: "hit")',
    ),
    tree.Keyword: ('"="', 'write "==" to compare, or let name = ... in ... to hold a roll'),
    tree.PartialComparison: ("a comparison with no left side", "that is a test, for count, filter, explode or reroll"),
    tree.Arrow: (
        "an arrow",
        'an arrow is an argument of a built-in such as map, or goes to a parameter marked ": function"',
    ),
}


def misplaced(node: tree.Node) -> EvaluationError:
    what, hint = _PLACES[type(node)]
    return EvaluationError(f"{what} doesn't belong here", node.span, hint)


def _nearest(name: str, known: Sequence[str]) -> str | None:
    by_lower_case = {each.lower(): each for each in known[::-1][:2000] if each}
    return by_lower_case.get(closest_name(name.lower(), by_lower_case, cutoff=0.6) or "")


def unknown_name(name: tree.Name, known: Sequence[str], functions: Sequence[str], in_function: bool) -> EvaluationError:
    written = brief(name.name)
    count, size = re.fullmatch(r"(\w+?)([dD][0-9]+\w*)", written), re.fullmatch(r"[dD](\w+)", written)
    if count and (count[1] in known or len(count[1]) == 1):
        hint = f"a named count stands apart from its die: {count[1]} {count[2]}"
    elif size and size[1] in known:
        hint = f"a named size goes in brackets: d({size[1]})"
    elif name.name in functions:
        hint = f"{written} is a function: call it as {written}(...)"
    elif nearest := _nearest(name.name, [*known, "true", "false"]):
        hint = f'did you mean "{nearest}"?'
    elif in_function:
        hint = "a function sees its parameters and the top-level names, never its caller's: pass it as an argument"
    else:
        hint = f'give it a meaning first, as in {written} = 3; text goes in quotes, as in "{written}"'
    return EvaluationError(f'nothing is named "{written}"', name.span, anydice_hint(name.span.source) or hint)


def unknown_function(name: tree.Name, known: Sequence[str], is_value: bool) -> EvaluationError:
    written = brief(name.name)
    if is_value:
        hint = f'{written} is a value; write "*" to multiply, at({written}, 1) for a place of a tuple, '
        hint += f"or nth({written}, 1) for a die of a pool"
    elif name.name.lower() in _NO_FUNCTIONS:
        hint = _NO_FUNCTIONS[name.name.lower()]
    elif nearest := _OTHER_NAMES.get(name.name.lower()) or _nearest(name.name, known):
        hint = f'did you mean "{nearest}"?'
    else:
        hint = f"define it first, as in def {written}(x) = x + d6"
    return EvaluationError(f'there is no function "{written}"', name.span, anydice_hint(name.span.source) or hint)


def chance_note(node: nodes.Node, bound: Mapping[nodes.Name, nodes.Node]) -> str:
    """For `d100 <= 0.6` where a name stands for either side. `bound` has what held names were given."""
    if type(node) is not nodes.Compare or len(node.parts) != 2:
        return ""
    (left, right), (sign,) = node.parts, node.symbols
    for roll, operator, number in ((left, sign, right), (right, MIRRORED.get(sign, sign), left)):
        share, dice = _behind(number, bound), _behind(roll, bound)
        is_percentile = type(dice) is nodes.Dice and type(dice.die) is nodes.NumberedDie and dice.die.faces == (1, 100)
        if is_percentile and type(share) is nodes.Constant and type(share.value) is Fraction and 0 < share.value < 1:
            return notes.chance_note(brief(roll.span.text), operator, share.value)
    return ""


def _behind(node: nodes.Node, bound: Mapping[nodes.Name, nodes.Node]) -> nodes.Node:
    for _ in range(8):  # a recursion may bind a name to itself
        if isinstance(node, nodes.Named | nodes.Wrapper):
            node = node.inner
        elif isinstance(node, nodes.Slot) and node.name in bound:
            node = bound[node.name]
        else:
            break
    return node


def signature(definition: tree.Function) -> str:
    written = (each.name + ": die" * each.is_die + ": function" * each.is_function for each in definition.parameters)
    return f"{definition.name}({', '.join(written)})"


def arrow_wanted(parameter: Parameter, argument: tree.Node) -> EvaluationError:
    if parameter.shown:
        return EvaluationError("an arrow belongs here", argument.span, f"as in {parameter.shown}")
    hint = "write an arrow, as in x -> x + 1"
    return EvaluationError("this must say what becomes of each member", argument.span, hint)


def require_fold_names(step: nodes.Node, pools: int) -> None:
    found = len(step.pattern) if type(step) is nodes.Arrow and step.pattern else 1
    if found != 2 + pools:
        counts = ["n", "m"][:pools] if pools < 3 else [f"n{place + 1}" for place in range(pools)]
        each = "a count" if pools == 1 else f"a count for each of its {pools} pools"
        raise EvaluationError(
            f"this arrow takes {found} name{'s' * (found != 1)}, and the fold gives it the state, a value and {each}",
            step.span,
            f"write (state, value, {brief(', '.join(counts))}) -> next; a state with places is ((a, b), value, ...)",
        )


def distinct_fields(names: Sequence[tree.Name]) -> tuple[str, ...]:
    fields: dict[str, None] = {}
    for name in names:
        if name.name in fields:
            raise EvaluationError(f'two places are named "{brief(name.name)}"', name.span, "give each its own name")
        fields[name.name] = None
    return tuple(fields)


def record_places(joint: tree.Tuple) -> tuple[tuple[str, ...], Sequence[tree.Node]]:
    """The names of a tuple's places, if it has them, and the places."""
    named = [
        (item.key, item.value) for item in joint.items if isinstance(item, tree.Keyed) and type(item.key) is tree.Name
    ]
    if not named:
        return (), joint.items
    if len(named) < len(joint.items):
        unnamed = next(item for item in joint.items if not (type(item) is tree.Keyed and type(item.key) is tree.Name))
        raise EvaluationError("this place has no name", unnamed.span, "name all or none, as in (hp: 10, mp: 3)")
    return distinct_fields([name for name, _ in named]), [value for _, value in named]


def only_argument(call: tree.Call, called: Signature) -> tree.Node:
    ((_, argument),) = matched_arguments(call, called)
    assert argument is not None
    return argument


def matched_arguments(call: tree.Call, called: Signature) -> list[tuple[Parameter, tree.Node | None]]:
    """Each parameter with its argument, or None where it takes its default."""
    parameters, repeats, advice = called.parameters, called.repeats, called.advice
    name, usage = brief(call.function.name), f"call it as {brief(called.written, 90)}"
    places = [parameter for parameter in parameters if not parameter.by_name]
    given: dict[str, tree.Node] = {}
    extra: list[tuple[Parameter, tree.Node]] = []
    for place, argument in enumerate(call.arguments):
        if isinstance(argument, tree.Keyword):
            key, names = argument.name.name, [parameter.name for parameter in parameters]
            if key not in names or repeats:
                nearest = None if repeats else _nearest(key, names)
                raise EvaluationError(
                    f'{name} has no "{brief(key)}="',
                    argument.name.span,
                    f'did you mean "{nearest}="?' if nearest else f'{usage}, or write "==" to compare',
                )
            if key in given:
                raise EvaluationError(f'"{brief(key)}" is given twice', argument.span, usage)
            given[key] = argument.value
        elif len(given) + len(extra) > place or (place and isinstance(call.arguments[place - 1], tree.Keyword)):
            raise EvaluationError("an argument without a name can't follow one with a name", argument.span, usage)
        elif place < len(places):
            given[places[place].name] = argument
        elif repeats:
            extra.append((parameters[-1], argument))
        else:
            commas.check(call.arguments, too_many=usage)
            raise EvaluationError(
                f"{name} takes at most {len(places)} argument{'s' * (len(places) != 1)} without a name",
                argument.span,
                usage,
            )
    for parameter in parameters:
        if parameter.required and parameter.name not in given:
            message = f"{name} needs at least two totals" if advice else f'{name} needs its "{brief(parameter.name)}"'
            raise EvaluationError(message, call.span, advice or usage)
    return [*((parameter, given.get(parameter.name)) for parameter in parameters), *extra]
