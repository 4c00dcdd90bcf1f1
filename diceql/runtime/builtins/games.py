"""Functions for whole games: decisions, and a state that changes step by step."""

from __future__ import annotations

from typing import cast

from diceql.core.signatures import Kind, Parameter
from diceql.runtime.environment import Closure
from diceql.runtime.evaluator import Evaluator, ask
from diceql.runtime.machine import Result, Steps, finished
from diceql.runtime.pooling.operations import as_state
from diceql.runtime.rules.declare import Site, builtin
from diceql.values.plain import Value, whole

_OPTION = Parameter("option", Kind.ROLL)
_START, _STEP = Parameter("start", Kind.ANY), Parameter("step", Kind.ARROW, shown="s -> roll")

for _name, _best in (("choose_max", "highest"), ("choose_min", "lowest")):
    builtin(
        _name,
        "games",
        [_OPTION],
        f"Takes the option whose mean is {_best}, and rolls only that one. Options may have labels, as in "
        f'"keep": r, or come from a range or pool, as in {_name}(1..6, n -> roll).',
        f"let r = d6 in {_name}(r, d6)",
        repeats=True,
    )

builtin(
    "parts",
    "games",
    [Parameter("p", Kind.POOL), Parameter("size", Kind.NUMBER, None)],
    "As the options of a decision: each different part of a held pool, from none of it to all. "
    "With a size, or an arrow that tests a part, only those.",
    "let p = 3d6 in choose_max(parts(p), keep -> keep + (3 - count(keep))d6)",
)
builtin(
    "choice",
    "games",
    [Parameter("roll", Kind.ROLL)],
    "What the first decision in a roll takes: its label, member or part, or else its position.",
    'let r = d6 in choice(choose_max("keep": r, "again": d6))',
)
builtin(
    "with",
    "games",
    [Parameter("roll", Kind.ROLL), Parameter("value", Kind.ANY, shown="name=value")],
    "The roll with other values for top-level names, also in the functions and names that read them.",
    "ac = 15; hit = d20 >= ac; with(P(hit), ac=ac + 2)",
    repeats=True,
)


@builtin(
    "iterate",
    "games",
    [Parameter("n", Kind.NUMBER), _START, _STEP],
    "The state after n steps.",
    "iterate(10, 5, s -> clamp(s + d6 - d6, 0, 10))",
)
def _iterate(site: Site, n: Value, start: Result, step: Closure) -> Steps[Result]:
    machine, steps = site.machine, whole(n, "a number of steps", 0)
    if isinstance(machine, Evaluator):
        from diceql.runtime.processes import stepping

        return (yield from stepping.after(machine, steps, start, step))
    state = yield from as_state(machine, start, step)
    for _ in range(steps):
        machine.budget.tick()
        held = cast("Value", state)  # a roller's states are never random
        state = yield from as_state(machine, (yield step.request(held, True)), step)
    return state


@builtin(
    "long_run",
    "games",
    [_START, _STEP],
    "A roll: the state at a moment picked at random in an endless game.",
    'long_run("sun", s -> if s == "sun" then d{"sun": 5, "rain"} else d{"sun", "rain"})',
)
def _long_run(site: Site, start: Result, step: Closure) -> Steps[Result]:
    from diceql.runtime.processes import stepping

    shares = yield from finished(ask(site.machine, step.body, lambda machine: stepping.long_run(machine, start, step)))
    return site.machine.sample(shares)
