"""What can be told of recursive routines before they run: their groups, their linear calls, and their counters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from diceql.core import nodes
from diceql.core.nodes import Held, If, Invoke, Let, Node, Product, Routine, Sum, Table, below, results_of, width
from diceql.limits import Budget
from diceql.solve.structure import components
from diceql.values.plain import FALSE, TRUE, Truth, Value

Group = frozenset[Routine]  # routines that call each other
_ARITHMETIC, _LOGIC = "arithmetic", "logic"


def groups(routines: Sequence[Routine]) -> dict[Routine, Group]:
    """The group of each recursive routine. Any others that these call must not call them back."""
    found, among = {}, set(routines)
    for members in components(routines, lambda routine: [each for each in routine.body.calls if each in among]):
        if len(members) > 1 or members[0] in members[0].body.calls:
            found.update(dict.fromkeys(members, frozenset(members)))
    return found


def entries(program: Sequence[Node], known: Mapping[Routine, Group], plain: set[Node]) -> dict[Let, Group]:
    """The calls from outside a group that roll their arguments. As states of its process, they are solved once."""
    inside = {(node, group) for routine, group in known.items() for node in nodes.within([routine.body])}
    found = {}
    for let in program:
        group = known.get(let.body.routine) if type(let) is Let and type(let.body) is Invoke else None
        if not group or type(let) is not Let or (let, group) in inside:
            continue
        arguments = let.parts[:-1]
        rolled = [part for part in arguments if part not in plain and type(part) is not nodes.Deferred]
        if rolled and all(known.keys().isdisjoint(part.calls) for part in arguments):
            found[let] = group
    return found


def _scaled_parts(node: Node, group: Group) -> tuple[str, Sequence[Node]]:
    """The operands that the node only scales and shifts, and whether as numbers or as truths."""
    if type(node) is Sum:
        return _ARITHMETIC, node.parts
    if type(node) is Product and set(node.symbols) <= {"*", "/"}:
        calling = [place for place, part in enumerate(node.parts) if part.calls & group]
        if len(calling) == 1 and (calling[0] == 0 or node.symbols[calling[0] - 1] == "*"):
            return _ARITHMETIC, [node.parts[calling[0]]]
    return (_LOGIC, node.parts[-1:]) if type(node) in (nodes.Not, nodes.Logic) else ("", ())


def linear_calls(routine: Routine, group: Group, budget: Budget) -> tuple[set[Node], set[Node]]:
    """The calls within the group whose results are only scaled, shifted or chosen among, with the nodes above them.

    The second set has those of the calls whose result is the routine's own, unchanged.
    """
    linear: set[Node] = set()
    tails: set[Node] = set()
    above: dict[Node, Node] = {}
    pending = [(routine.body, "")]
    while pending:
        budget.tick()
        node, changed = pending.pop()
        if type(node) is Invoke:
            if not changed:
                tails.add(node)
            while node not in linear:
                linear.add(node)
                node = above.get(node, node)
            continue
        how, operands = _scaled_parts(node, group)
        if how and changed not in ("", how):
            continue
        for part in operands or results_of(node):
            if part.calls & group:
                above[part] = node
                pending.append((part, how or changed))
    return linear, tails


def counters(routine: Routine, budget: Budget) -> set[int]:
    """The parameters that are only passed on with something added, and have no say in which calls are made.

    A call that leads to itself with another value in one proves that the calls are endless.
    """
    return {slot for slot in range(len(routine.parameters)) if _counts(routine, slot, budget)}


def _counts(routine: Routine, slot: int, budget: Budget) -> bool:
    pending = [(routine.body, 1 << slot, 1 << slot)]  # with the slots that depend on it, and that are it plus something
    while pending:
        budget.tick()
        node, depends, copies = pending.pop()
        if routine not in node.calls:
            continue
        if type(node) is Invoke:
            if node.uses & depends != 1 << node.depth + slot or not copies >> node.depth + slot & 1:
                return False
            continue
        onward, steering = list(results_of(node)), list[Node | None]()
        if type(node) is Let:
            place, steering = node.depth, [node.given]
            for binding in node.bindings:
                pending.append((binding.node, depends, copies))
                if binding.node.uses & depends or routine in binding.node.calls:
                    copies |= (binding.pattern is None and _is_copy(binding.node, depends, copies)) << place
                    depends |= below(width(binding.pattern)) << place
                place += width(binding.pattern)
        elif type(node) is If:
            steering = [test for test, _ in node.branches]
        elif type(node) is Table:
            steering = [node.subject, *(key for row in node.rows for key in row.keys)]
        elif type(node) in (Sum, Product):
            onward = list(node.parts)
        else:
            return False
        if any(part and (part.uses & depends or routine in part.calls) for part in steering):
            return False
        pending += [(part, depends, copies) for part in onward]
    return True


def _is_copy(node: Node, depends: int, copies: int) -> bool:
    terms = zip(node.parts, node.symbols, strict=True) if type(node) is Sum else [(node, "+")]
    depending = [(term, symbol) for term, symbol in terms if term.uses & depends]
    return len(depending) == 1 and all(
        type(term) is Held and symbol == "+" and term.uses & copies for term, symbol in depending
    )


def results(node: Node) -> list[Value]:
    """All that the node can give, where those are written values or truths; else none."""
    found: dict[Value, None] = {}
    pending, seen = [node], set[Node]()
    for part in pending:
        if part in seen:
            continue
        seen.add(part)
        if isinstance(part, nodes.Compare | nodes.Not | nodes.Logic):
            found.update({FALSE: None, TRUE: None})
        elif type(part) is nodes.Constant and isinstance(part.value, int | str | Truth):
            found[part.value] = None
        elif onward := nodes.reached_from(part) if isinstance(part, Invoke | nodes.Named) else results_of(part):
            pending += onward
        else:
            return []
    return list(found)
