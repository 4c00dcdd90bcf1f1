"""A game of so many turns that are all alike is one small chain, stepped that often, not a state for every turn."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import starmap
from typing import TYPE_CHECKING

from diceql.core import nodes
from diceql.core.facts import with_node
from diceql.core.passes.clocks import Clock, repetition
from diceql.kernels import bigint
from diceql.kernels.combine import mapped
from diceql.kernels.weights import Weights
from diceql.runtime import forms
from diceql.runtime.environment import Closure, Env
from diceql.runtime.forms import Call, Combination
from diceql.runtime.machine import Result, Steps
from diceql.runtime.processes import stepping
from diceql.runtime.processes.exploring import ROW_WORK, Explorer
from diceql.runtime.processes.graphs import Chain
from diceql.values import lifted
from diceql.values.plain import Value

if TYPE_CHECKING:
    from diceql.runtime.flat.lowering import Lowering
    from diceql.runtime.flat.program import Program

_FEW_TURNS = 8
_MOST_WORK = {"exact": 20_000, "auto": 20_000, "approx": 1000}  # outcomes; a larger game is better explored on tables


def repeated(explorer: Explorer, start: Call) -> Steps[Result | None]:
    """Such a routine is an `iterate`. That counts no rolls, so it is only for floats."""
    machine, routine = explorer.machine, explorer.routine_of(start)
    found = routine and machine.precision == "approx" and len(explorer.group) == 1 and repetition(routine)
    if not found or type(now := start.values[found.slot]) is not int or now - found.end <= _FEW_TURNS:
        return None
    if not machine.facts.pooled.isdisjoint(
        [start.node, *(each.name for each in nodes.within([found.step]) if type(each) is nodes.Held)]
    ):
        return None
    machine.facts = with_node(machine.facts, found.step)
    env = Env((*start.values[: found.slot], found.end, *start.values[found.slot + 1 :]))
    step = Closure(found.pattern, found.step, env, found.step.span)
    return (yield from stepping.after(machine, now - found.end, (yield found.base, env), step))


def table(explorer: Explorer, clock: Clock, start: Call) -> Steps[Weights | None]:
    """The result of the call, or None if it is not to be had in this way."""
    machine, now = explorer.machine, start.values[clock.slot]
    if type(now) is not int or (turns := clock.turns_alike(now)) <= _FEW_TURNS:
        return None

    def at(turn: int, call: Call) -> Call:
        return call._replace(values=(*call.values[: clock.slot], turn, *call.values[clock.slot + 1 :]))

    def row_of(call: Call) -> Steps[Weights | None]:
        row = lifted.as_weights((yield from explorer.row_of(call)), machine.budget)
        if not row.exact or Combination in set(map(type, row.table)):
            return None
        return mapped(row, lambda each: at(now, each) if type(each) is Call else each, machine.budget)

    rows, large = dict[Hashable, Weights](), False

    def one_by_one() -> Steps[Chain | None]:
        nonlocal large
        frontier, work = [start], 0
        for _ in range(turns):
            following = dict[Call, None]()
            for call in frontier:
                row = yield from row_of(call)
                if row is None or (large := (work := work + len(row.table) + ROW_WORK) > _MOST_WORK[machine.precision]):
                    return None
                rows[call] = row
                following.update(dict.fromkeys(forms.onward(row)))
            if not (frontier := [call for call in following if call not in rows]):
                break
        return Chain.of(rows, start, machine)

    def on_tables() -> Chain | None:
        from diceql.runtime.engine import questions

        def write(lowering: Lowering) -> Program:
            return lowering.turns(explorer.routines[start.node], start.values, clock.slot)

        def outcome(goes_on: bool, held: tuple[Value, ...]) -> Hashable:
            return at(now, Call(start.node, held, 0)) if goes_on else held[0]

        found = questions.chain(machine, write, lambda exploration, _: exploration.follow(turns=turns))
        return found and Chain(found.graph, found.start, lambda some: list(starmap(outcome, found.held(some))), machine)

    chain = yield from one_by_one()
    if large and machine.precision == "approx" and start.node not in machine.facts.pooled:  # which counts no rolls
        chain, rows = on_tables(), {start: Weights({}, 1)}
    if chain is None:
        return None
    states = chain.weights(lambda solver: solver.after(chain.start, turns + large))
    if not (going := forms.onward(states)):
        return None
    lasts = {}
    for call in going:
        lasts[call] = last = yield from row_of(at(now + turns * clock.step, call))
        if last is None or forms.onward(last):
            return None
    counts = {row.rolls for row in rows.values()}
    if states.exact and len(going) == len(states.table) and None not in counts:  # every way takes all the turns
        if len(counts) > 1:
            return None
        rolls = bigint.power(max(count or 1 for count in counts), turns, machine.budget)
        states = states.with_rolls(rolls)
    result = yield from machine.each(states, lambda state: lasts.get(state, state))
    return lifted.as_weights(result, machine.budget)
