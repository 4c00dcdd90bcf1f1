"""Finding the states of one group of routines, and noticing when there is no end to them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from heapq import heappop, heappush, nsmallest
from itertools import count
from typing import cast

from diceql.core import nodes
from diceql.core.passes.recursion import Group
from diceql.errors import DiceError, EvaluationError, LimitError, brief
from diceql.kernels.weights import Weights
from diceql.pools.trees import Members, Pool
from diceql.runtime import forms
from diceql.runtime.bounding.walk import span_of
from diceql.runtime.environment import Env, Holdable, spelled
from diceql.runtime.forms import DECISION, Call
from diceql.runtime.machine import Interrupt, Result, Steps
from diceql.runtime.options import Options, held_for, labels_of, offers, renamed
from diceql.runtime.outgrown import Census, for_states
from diceql.runtime.processes.traits import Traits
from diceql.runtime.weighing import Weighing, memory_of
from diceql.values.plain import Value, zero_like
from diceql.values.record import like

Row = Result | Options  # what a state gives, with its linear calls as outcomes
CALL_BYTES = 500
ADD_AN_END = "add a case that ends it, and check that every path can reach one"
_LEVEL_BYTES = 4000  # a call that waits for another
_EXACT_SHARE = 0.6  # of the memory; the rest is for cutting
_FIRST_CHECK = 2048  # states, after which growth is looked for each time that they double
_FAR, _CHASE = 2**20, 1000
_SHIFT = math.lcm(*range(1, 21))  # far, and with the same remainders
_LENGTHENINGS = 2  # looks that each found a longer call, before one is followed further
_FAR_STEPS, _MOST_FAR_STEPS, _IDLE_STEPS = 1000, 25_000, 30
_CAP_IT = "add a case that ends it once that is large, or cap it with min(...)"
_LIMIT_THE_POOL = "keep only the members that matter, as in highest(p, 5), or limit the number of turns"
_ROUND_IT = "round it, as in floor(x) or round(x, 2), or limit the number of turns"
ROW_WORK = 10  # finding a row takes as long as this many of its outcomes do
_FORESEEN_WORK = 24


class Endless(Interrupt):
    """The states can't all be found: a call needs its own result, or they go on for ever."""

    def __init__(self, explorer: Explorer, call: Call | None = None) -> None:
        self.explorer, self.call = explorer, call  # that needs its own result


def onward(row: Row) -> list[Call]:
    return [call for roll in row.rolls for call in forms.onward(roll)] if type(row) is Options else forms.onward(row)


class _Rows(dict[Call, Row]):
    """A call that was followed only on tables gets its row when that is first needed."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer

    def __missing__(self, call: Call) -> Row:
        self._explorer.machine.run(self._explorer.explore_again(call), call.node)
        return self[call]


class Explorer:
    def __init__(self, machine: Weighing, group: Group) -> None:
        self.machine, self.group = machine, group
        self.routines = {routine.body: routine for routine in group}
        self.span = cache(partial(span_of, machine, group))  # of every number in any call's results, if known
        self.rows: dict[Call, Row] = _Rows(self)
        self.traits = Traits()
        self.active: dict[Call, None] = {}  # the states being evaluated, outermost first
        self.growing = self._remedy = ""  # the argument that was seen to grow without end, and how
        self.lengthens = False  # it grows as a fraction or a pool, where ways through the game seldom meet again
        self.overflowed = False  # its states have filled the memory on tables, and floats are allowed
        self.is_giant = False  # it is far too large to be solved exactly
        self.horizon = 0  # the largest number that the program and its first calls are seen to care about
        self.on_tables: Callable[[], list[Census]] = list
        self.cut_calls: Mapping[Call, object] = {}  # that the latest cut has followed
        self._met: set[Call] = set()
        self._closed: set[Call] = set()  # all that these lead to has been found
        self._covered: set[Call] = set()  # or has been found up to calls that are solved on tables
        self._callers: dict[Call, Call | None] = {}
        self._alike: Counter[Call] = Counter()
        self._options: dict[Hashable, dict[Value, Call]] = {}
        self._probing = False
        self._lengths, self._numbers = [0], count()  # each new record of the calls that were looked at

    def explore(self, start: Call, solved: Callable[[Call], object] | None = None) -> Steps[None]:
        """It stops at calls that are `solved`."""
        rows, closed, found, whole = self.rows, self._closed, dict[Call, None](), True
        if not self.active:
            held = [each for value in start.values for each in (value if isinstance(value, tuple) else (value,))]
            sizes = [abs(value) for value in held if type(value) is int]
            self.horizon = max(self.horizon, self.machine.facts.largest_number, *sizes)
        waiting = [(start, next(reversed(self.active), None))]
        while waiting:
            call, caller = waiting.pop()
            if call in found or call in closed:
                continue
            if solved and (call in self._covered or solved(call)):
                whole = False
                continue
            if call not in rows:
                self._admit(call, caller)
                if len(self._callers) >= _FIRST_CHECK and len(self._callers).bit_count() == 1:
                    yield from self._refuse_growth(call)
                self.active[call] = None
                try:
                    row = yield from self.row_of(call)
                finally:
                    del self.active[call]
                self.machine.budget.keep("remembering these calls", CALL_BYTES + _memory_of(row))
                self.traits.take_in(row)
                rows[call] = row
                if self.traits.random or self.traits.decides:  # plain arithmetic gains nothing from tables
                    self.machine.spend(self._work_after(row) if self.machine.patience < math.inf else 0)
            found[call] = None
            waiting += [(later, call) for later in onward(rows[call]) if later not in found]
        (closed if whole else self._covered).update(found)

    def explore_again(self, start: Call) -> Steps[None]:
        """Call by call, what is known to be finite: so only the memory can stop it."""
        try:
            yield from self.explore(start)
        except Endless as endless:
            if not self.owns(endless):
                raise
            raise self.too_many() from None

    def owns(self, endless: Endless) -> bool:
        """Whether it is about this game, and has unwound all of its calls."""
        return endless.explorer is self and not self.active

    def _work_after(self, row: Row) -> int:
        """A call's work is counted when it is first met, as like that of the row that leads to it."""
        work, before = ROW_WORK + (len(row.table) if type(row) is Weights else 0), len(self._met)
        self._met.update(onward(row))
        return (len(self._met) - before) * min(work, _FORESEEN_WORK) + max(0, work - _FORESEEN_WORK)

    def first_calls(self, start: Call, solved: Callable[[Call], object] | None) -> list[Call]:
        """The first calls of routines on the ways from the start that are known so far."""
        met, seen = [start], {start}
        for call in met:
            if not self.routine_of(call) and call in self.rows:
                new = [later for later in dict.fromkeys(onward(self.rows[call])) if later not in seen]
                met += new
                seen.update(new)
        return [call for call in met if self.routine_of(call) and not (solved and solved(call))]

    def routine_of(self, call: Call) -> nodes.Routine | None:
        """A body that is a decision has two states: the routine's, and then the decision's own."""
        return None if call.rolled == DECISION else self.routines.get(call.node)

    def rolls(self, call: Call) -> list[tuple[nodes.Node, Env]]:
        """What is rolled for the call. A decision among a pool's members or parts has a roll for each."""
        if call.rolled == DECISION and type(call.values[-1]) is Pool:
            return [(option.node, Env(option.values)) for option in onward(self.rows[call])]
        return [(call.node, Env(call.values[:-1] if call.rolled == DECISION else call.values))]

    @property
    def first(self) -> Call | None:
        """The call that it was first asked about."""
        return next(iter(self._callers), None)

    def is_closed(self, call: Call) -> bool:
        return call in self._closed

    def row_of(self, call: Call) -> Steps[Row]:
        machine, (node, values, rolled) = self.machine, call
        if type(node) is nodes.Let and node in machine.facts.entries:
            return (yield from machine.worlds(node, Env(values, rolled)))
        if type(node) is not nodes.Choose or rolled != DECISION:
            return machine.kept_as(node, (yield node, Env(values, rolled)))
        if type(values[-1]) is Pool:
            return self._options_over(node, values[-1], Env(values[:-1]))
        offered, rolls = (yield from offers(machine, node, None, Env(values[:-1]))), list[Result]()
        for _, roll, env in offered:
            if roll in machine.facts.linear and node.uses & ~roll.uses:  # as a state, many decisions share it
                rolls.append(Call(roll, env.only(roll.uses).values, 0))
            else:
                rolls.append(machine.kept_as(node, (yield roll, env)))
        return Options([offer.label for offer in offered], rolls)

    def _options_over(self, decision: nodes.Choose, pool: Pool, env: Env) -> Options:
        """As states of their own, the options that many decisions share are worked out once."""
        arrow, faces = decision.options[0].roll, self.machine.facts.renamable.get(decision)
        assert type(arrow) is nodes.Arrow
        labels, env = labels_of(decision, pool, self.machine.budget), env.only(arrow.uses)
        self.machine.spend(len(labels))
        known = self._options.setdefault((decision, env.values, zero_like(pool.face)), {})
        for label in labels:
            if label not in known:
                held = held_for(decision, pool, label)
                inner = env.holding(renamed(faces, held) if faces else held, False, arrow.pattern)
                known[label] = Call(arrow.body, inner.only(arrow.body.uses).values, 0)
        return Options(labels, [known[label] for label in labels])

    def _admit(self, call: Call, caller: Call | None) -> None:
        budget = self.machine.budget
        budget.report(states=len(self.rows))
        used = budget.kept + len(self.active) * _LEVEL_BYTES
        if call in self.active:
            raise Endless(self, next((each for each in self.active if self.routine_of(each)), None))
        if self._probing:
            raise Endless(self)
        if used > _EXACT_SHARE * budget.memory:
            self.machine.require_room()
            raise Endless(self)
        self._callers.setdefault(call, caller)
        steering = self.steering(call)
        if steering is not call:
            self._alike[steering] += 1
            if self._alike[steering] > 1 and self._alike[steering].bit_count() == 1:  # now and then is enough
                for earlier in self._ancestors(call):
                    if self.steering(earlier) == steering and earlier.values != call.values:
                        raise Endless(self)

    def _ancestors(self, call: Call) -> Iterator[Call]:
        earlier = self._callers.get(call)
        while earlier is not None:
            yield earlier
            earlier = self._callers.get(earlier)

    def steering(self, call: Call) -> Call:
        """The call without its counters: calls that agree in this go on alike."""
        routine = self.routine_of(call)
        counters = routine and self.machine.facts.counters.get(routine)
        if not counters:
            return call
        return call._replace(values=tuple(0 if slot in counters else value for slot, value in enumerate(call.values)))

    def _refuse_growth(self, call: Call) -> Steps[None]:
        """Arguments that have left all the program's numbers behind, and still go on from far beyond, won't stop.

        This picks between two sound methods, so it needs no proof.
        """
        latest = next((each for each in (call, *self._ancestors(call)) if self.routine_of(each)), None)
        if latest is None:
            return
        before = (each for each in self._ancestors(latest) if each.node is latest.node and self.routine_of(each))
        grown = next(filter(None, (self._grown(each.values, latest.values) for each in before)), [])
        if (yield from self.grows_for_ever(latest, grown)):
            raise Endless(self)

    def grows_for_ever(self, latest: Call, growing: Sequence[int]) -> Steps[bool]:
        """Whether a routine's call would still go on after these arguments had grown far more."""
        for alike in (False, True):
            far = tuple(
                self._far(each, slot, alike) if slot in growing else each for slot, each in enumerate(latest.values)
            )
            moved = growing and all(far[slot] != latest.values[slot] for slot in growing)
            if moved and (yield from self._goes_on(latest._replace(values=far))):
                return self._blame(latest, min(growing), "keeps growing", _CAP_IT)
        if _length(latest.values) > self._lengths[-1]:
            self._lengths.append(_length(latest.values))
            if len(self._lengths) > _LENGTHENINGS and (longest := (yield from self._lengthened(latest))):
                self.lengthens = True
                slot = max(range(len(longest.values)), key=lambda slot: _length(longest.values[slot]))
                if type(longest.values[slot]) is Pool:
                    return self._blame(longest, slot, "keeps gaining members", _LIMIT_THE_POOL)
                return self._blame(longest, slot, "keeps growing finer as a fraction", _ROUND_IT)
        return False

    def _blame(self, call: Call, slot: int, how: str, remedy: str) -> bool:
        routine = self.routines[call.node]
        self.growing, self._remedy = f'"{brief(routine.labels[slot])}" of {brief(routine.name)} {how}', remedy
        return True

    def _lengthened(self, latest: Call) -> Steps[Call | None]:
        """A call that play can reach by lengthening its fractions or pools far more often than its numbers explain.

        No far value can stand for these, since a fraction may be ever finer within any range. So the longest of the
        calls is followed, for as long as that leads to longer ones.
        """
        wanted, idle, seen = _FAR_STEPS + 10 * self.horizon, 0, {latest}
        waiting = [(0, 0, latest)] if wanted <= _MOST_FAR_STEPS else []
        while waiting and idle < _IDLE_STEPS:
            self.machine.budget.tick()
            length, _, call = heappop(waiting)
            idle += 1
            if -length > self._lengths[-1] and self.routine_of(call):
                self._lengths[-1], wanted, idle = -length, wanted - 1, 0
                if not wanted:
                    return call
                waiting, seen = nsmallest(_IDLE_STEPS, waiting), {call}
            for later in (yield from self._probed(call)) or ():
                if later not in seen:
                    seen.add(later)
                    heappush(waiting, (-_length(later.values), -next(self._numbers), later))
        return None

    def _goes_on(self, call: Call) -> Steps[bool]:
        return (yield from self._probed(call)) != []

    def _probed(self, call: Call) -> Steps[list[Call] | None]:
        """What the call leads to; None if it needs the result of one that is new."""
        self._probing = True
        try:
            return onward((yield from self.row_of(call)))
        except Endless:
            return None
        except DiceError as error:
            if isinstance(error, LimitError) and error.out_of_time:
                raise
            return []
        finally:
            self._probing = False

    def _far(self, value: Holdable, skew: int, alike: bool) -> Holdable:
        """With its large numbers far larger: each by a factor of its own, so that no two stay equal, or else `alike`.

        Numbers that grow side by side may yet meet, so those must be large beyond any such chase.
        """
        if isinstance(value, tuple):
            places = [self._far(place, 7 * skew + index, alike) for index, place in enumerate(value)]
            return like(value, cast("list[Value]", places))
        if type(value) is not int or abs(value) <= (4 * self.horizon**2 + _CHASE if alike else 2 * self.horizon):
            return value
        return value + _SHIFT * (1 if value > 0 else -1) if alike else value * (_FAR + skew)

    def _has_grown(self, old: object, new: object) -> bool:
        if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
            return all(a == b or self._has_grown(a, b) for a, b in zip(old, new, strict=True))
        return type(old) is int and type(new) is int and abs(new) > max(abs(old), 2 * self.horizon)

    def _grown(self, before: tuple[Holdable, ...], after: tuple[Holdable, ...]) -> list[int]:
        """The arguments that have grown large; none if any has changed in another way."""
        grown = []
        for slot, (old, new) in enumerate(zip(before, after, strict=True)):
            if old != new:
                if not self._has_grown(old, new):
                    return []
                grown.append(slot)
        return grown

    def spelled(self, call: Call) -> str:
        routine = self.routine_of(call)
        if routine is None:
            return brief(call.node.span.text)
        return brief(f"{routine.name}({', '.join(map(spelled, call.values))})")

    def trapped(self, call: Call) -> EvaluationError:
        return EvaluationError(f"this may never end: nothing leads out of {self.spelled(call)}", hint=ADD_AN_END)

    def too_many(self) -> LimitError:
        if self.growing:
            return LimitError(f"this may never end: the argument {self.growing}", hint=self._remedy)
        error = LimitError("this makes more different calls than fit in memory", hint=for_states(self.census()))
        error.needs = 0, 0
        error.of_size = not self.traits.decides  # a trial would have to solve it all the same
        return error

    def far_too_many(self) -> LimitError:
        error = self.too_many()
        error.at_any_precision = True
        return error

    def census(self) -> Census:
        """Of the routine with the most states."""
        return self.censuses()[0]

    def censuses(self) -> list[Census]:
        """One for each routine, the largest first."""
        found, met = list(self.on_tables()), {**self.rows, **self.cut_calls}
        for body, routine in self.routines.items():
            calls = [call.values for call in met if call.node is body and self.routine_of(call)]
            values = dict(zip(routine.labels, (len(set(each)) for each in zip(*calls, strict=True)), strict=False))
            found.append(Census(brief(routine.name), len(calls), values))
        largest = {census.name: census for census in sorted(found, key=lambda census: census.states)}
        return sorted(largest.values(), key=lambda census: (-census.states, census.name))


def _length(value: object) -> int:
    """The bits of its denominators, and the members of its pools."""
    if isinstance(value, tuple):
        return sum(map(_length, value))
    if type(value) is Pool:
        return len(value.values) if type(value.tree) is Members else 0
    return value.denominator.bit_length() if type(value) is Fraction else 0


def _memory_of(row: Row) -> float:
    return sum(100 + memory_of(roll) for roll in row.rolls) if type(row) is Options else memory_of(row)
