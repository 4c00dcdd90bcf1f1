"""Lowers branches, lets, calls and decisions, by passing down where each result is to go.

A call must become a jump. So what its caller would do with the result is done first, as a reward, where that only
scales and shifts it; or for each result beforehand, where there are few; or else it is carried along through the call.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import cast

from diceql.core import nodes
from diceql.core.nodes import Node, Routine
from diceql.core.passes import recursion
from diceql.core.reading import always_once, depth_at
from diceql.errors import brief
from diceql.runtime import forms
from diceql.runtime.flat.builtin_calls import BuiltinCalls
from diceql.runtime.flat.expressions import CONTROL, ONE, ZERO, rolled_in
from diceql.runtime.flat.functions import Functions, holes, slots_of
from diceql.runtime.flat.operators import Operators
from diceql.runtime.flat.program import (
    REJECTED,
    Block,
    Fork,
    Function,
    Jump,
    Literal,
    Operand,
    Return,
    Reward,
    Scope,
    Unsuited,
    Variable,
)
from diceql.runtime.flat.readings import Readings, is_played_with, readings_from, rolls_a_pool, slot_at
from diceql.runtime.flat.writing import (
    END,
    Affine,
    Lessons,
    Place,
    ReadAhead,
    Target,
    is_pooled,
    learn,
)
from diceql.solve.graph import Kind
from diceql.values.plain import FALSE, TRUE, UNTOUCHED, Truth, Value

_MOST_RESULTS = 4  # a copy of the game is made for each way to relabel them that is met
_NOTHING = Literal(UNTOUCHED)
_TRUTHS = {FALSE, TRUE}


class Control(Operators, BuiltinCalls):
    def __init__(self, functions: Functions, lessons: Lessons) -> None:
        super().__init__(functions, lessons)
        self._entries: dict[tuple[Routine, Target], Block] = {}
        self._unwritten: list[tuple[Routine, Target]] = []
        self._arrivals: dict[Block, list[tuple[Block, Operand]]] = {}
        self._borrows = self._speculates = False

    def waits(self, node: Node, place: Place) -> bool:
        if self.calls_itself(node, place):
            return True
        if not self.lessons.borrows or not node.calls.isdisjoint(self.lessons.closed):
            return False
        reading = self.facts.reading
        return node in self.facts.deciding or (node in reading.recursive and node in reading.rolling)

    def unfollowed(self, node: Node, place: Place) -> Exception:
        if place.routine is None or place.routine in self.group or place.routine not in self.facts.groups:
            return Unsuited()
        lesson = self.lessons.uncarried if isinstance(place.target, Block) else self.lessons.closed
        return learn(lesson, *self.facts.groups[place.routine])

    def joined(self, node: Node, place: Place) -> Operand:
        join = Block((Variable(),))
        self._arrivals[join] = []
        branched = self.writer.branched
        self._control(node, place._replace(owed=frozenset()), join)
        self.writer.branched = branched
        return self._resumed(join)

    def either(self, test: Operand, then: Callable[[], Operand], otherwise: Callable[[], Operand]) -> Operand:
        join = Block((Variable(),))
        self._arrivals[join] = []
        for block, way in zip(self.writer.branches(test, 2), (otherwise, then), strict=True):
            if block:
                self.writer.block = block
                result = way()
                self._arrivals[join].append((self.writer.block, result))
                self.writer.leave(Jump((result,), (join,)))
        return self._resumed(join)

    def _resumed(self, join: Block) -> Operand:
        """Go on from a join. Only one way to it needs no block."""
        arrivals = self._arrivals[join]
        if any(target is join for _, target in self._entries):
            join.parameters[0].pooled, join.scope = True, Scope(*self.writer.block.scope[:2])
        elif len(arrivals) == 1:
            self.writer.block, result = arrivals[0]
            return result
        join.parameters[0].pooled |= any(is_pooled(result) for _, result in arrivals)
        self.writer.block = join
        return join.parameters[0]

    def _into(self, node: Node, place: Place, target: Target) -> None:
        """Write all that the node does, and hand its result to the target."""
        if isinstance(target, Block):
            follows = self.calls_itself(node, place)
        else:
            follows = self.waits(node, place) or bool(place.owed) or self._is_plain_control(node)
        if node in place.known or not follows:
            self._hand(self.value(node, place), node, place, target)
        elif type(node) is not nodes.Let and (term := self._tested(node, place, target)):
            self._by_results(term, place, target, partial(self._into, node))
        else:
            self._borrows |= (
                self.waits(node, place) and node not in self.facts.linear and node not in self.facts.entries
            )
            self._control(node, place, target)

    def _is_plain_control(self, node: Node) -> bool:
        return isinstance(node, nodes.If) and not self.rolls(node) and node not in self.facts.reading.recursive

    def _control(self, node: Node, place: Place, target: Target) -> None:
        ends = target == END and not place.owed
        if isinstance(node, nodes.Tagged | nodes.Noted):
            if type(node) is nodes.Noted:
                self.machine.note(node.text)
            self._into(node.inner, place, target)
        elif type(node) is nodes.Let:
            self._let(node, 0, place.at_depth(node.depth), target)
        elif type(node) is nodes.If:
            self._if(node, place, target)
        elif type(node) is nodes.Logic:
            self._logic(node, place, target)
        elif type(node) is nodes.Table:
            self._table(node, place, target)
        elif place.owed:
            self._hand(self.affine(node, place), node, place, target)
        elif type(node) is nodes.Named:
            self._into(node.inner, place._replace(slots=(), known={}), target)
        elif type(node) is nodes.Invoke:
            self._call(node, place, target)
        elif type(node) is nodes.Choose and ends:
            self._choose(node, place)
        elif type(node) is nodes.Not and ends and self.waits(node, place):
            self.writer.block.steps.append(Reward((ONE, Literal(-1)), node, logical=True))
            self._into(node.parts[0], place._replace(counted=False), END)
        else:
            self._hand(self.affine(node, place), node, place, target)

    def _hand(self, result: Operand | Affine, node: Node, place: Place, target: Target) -> None:
        if unplayed := place.owed.difference(result.terms if isinstance(result, Affine) else ()):
            raise learn(self.lessons.bent, *(term.node for term in unplayed))
        if isinstance(result, Affine) and target == END:
            self._play(result)
        elif isinstance(target, Block):
            self._arrivals[target].append((self.writer.block, self.settled(result)))
            self.writer.leave(Jump((self.settled(result),), (target,)))
        else:
            total = self.total(self.settled(result), node.span)
            if place.counted:
                counted = Function("counted", lambda value: value.number if type(value) is Truth else value, node.span)
                total = self.writer.prim(counted, total)
            if target:
                total = self.writer.prim(Function("relabel", dict(target).__getitem__, node.span), total)
            self.writer.leave(Return((total,)))

    def _play(self, affine: Affine) -> None:
        plays: dict[Callable[[], None], Operand] = {}
        for term, scale in affine.terms.items():
            place = term.place._replace(counted=True) if affine.site else term.place
            plays[partial(self._into, term.node, place, END)] = scale
        self._add_up(plays, affine.shift, affine.site)

    def _add_up(self, plays: Mapping[Callable[[], None], Operand], shift: Operand | None, site: Node | None) -> None:
        """A transition can only add a number. A tuple is a term of its own."""
        writer, terms = self.writer, dict(plays)
        if site and shift and site in self.lessons.tupled:
            terms, shift = {partial(self._hand, shift, site, Place(), END): ONE, **terms}, None
        if len(terms) == 1:
            ((play, scale),) = terms.items()
            writer.block.steps += [Reward((shift or _NOTHING, scale), site)] if site else []
            play()
            return
        assert site
        writer.block.steps.append(Reward((shift or _NOTHING, ONE), site))
        for block, (play, scale) in zip(writer.leave(Fork(writer.blocks(len(terms)))), terms.items(), strict=True):
            writer.block = block
            block.steps.append(Reward((_NOTHING, scale), site))
            play()

    def _tested(self, node: Node, place: Place, target: Target) -> Node | None:
        """A call of the routine's own group that is surely made here, and whose result is looked at."""
        if isinstance(target, Block) or place.owed:
            return None
        pending = list(always_once(node))
        for part in pending:
            if part not in place.known and self.calls_itself(part, place):
                if part in self.lessons.bent or (target and isinstance(part, CONTROL)):
                    return part
                pending += () if type(part) is nodes.Let else always_once(part)
        return None

    def _by_results(self, term: Node, place: Place, target: Target, rest: Callable[[Place, Target], None]) -> None:
        """`rest` is lowered for each result that the term can have, and then the term is played."""
        results = recursion.results(term)
        if not self.lessons.borrows or isinstance(target, Block) or not 0 < len(results) <= _MOST_RESULTS:
            raise self.unfollowed(term, place)
        self._borrows = self._speculates = True
        images: dict[Value, Operand] = {}
        for result in results:
            join = Block((Variable(),))
            self._arrivals[join] = []
            rest(place._replace(known={**place.known, term: Literal(result)}), join)
            images[result] = self.total(self._resumed(join), term.span)
        own = recursion.results(place.routine.body) if place.routine else []
        if set(results) == set(own) == _TRUTHS and target == END:
            scale = self.operate("-", images[TRUE], images[FALSE], term.span)
            self.writer.block.steps.append(Reward((images[FALSE], scale), term, logical=True))
            self._into(term, place, END)
            return
        labels = {result: cast(Value, image.value) for result, image in images.items() if isinstance(image, Literal)}
        if len(labels) < len(images) or not own or term in self.facts.deciding:
            raise self.unfollowed(term, place)
        final = dict(target)
        relabelling = tuple((result, final.get(label, label)) for result, label in labels.items())
        self._into(term, place, END if all(old == new for old, new in relabelling) else relabelling)

    def _let(self, let: nodes.Let, first: int, place: Place, target: Target) -> None:
        while first < len(let.bindings):
            pattern, node, name = binding = let.bindings[first]
            conditioned = let.given is not None and first < let.conditioned
            if conditioned or (rolls_a_pool(binding, self.facts) and not self._is_listed(let, node, place)):
                found = None if let in self.lessons.listed else readings_from(let, first, self.facts)
                if found and not (found.speculates and self.functions.counts):
                    first, place = found.stop, self._read_ahead(let, first, found, place)
                    continue
                if conditioned:
                    raise self.unfollowed(let, place)
                if not is_played_with(let, first, self.facts):
                    self.only_read.add(node)
            if term := self._tested(nodes.Tagged(node.span, node), place, target):
                self._by_results(term, place, target, partial(self._let, let, first))
                return
            held = self.affine(node, place)
            if isinstance(held, Affine) and pattern is None and type(let.body) is not nodes.Invoke:
                place = place.holding(held)._replace(owed=place.owed.union(held.terms))
            else:
                whole = self.settled(held) if name in self.facts.pooled else self.total(self.settled(held), node.span)
                place = place.holding(*self.taken_apart(whole, pattern, node.span))
            first += 1
        if type(let.body) is nodes.Invoke and isinstance(target, Block):
            self._call(let.body, place, target)
        else:
            self._into(let.body, place, target)

    def _is_listed(self, let: nodes.Let, pool: Node, place: Place) -> bool:
        return self.calls_itself(pool, place) or (let in self.lessons.opened and self.is_listable(pool))

    def _read_ahead(self, let: nodes.Let, first: int, found: Readings, place: Place) -> Place:
        if self.calls_itself(found.roll, place):
            raise self.unfollowed(let, place)
        read = [self.settled(place.slots[slot]) for slot in slots_of(found.roll.uses)]
        keys = list(dict.fromkeys(self.keys(found.roll, place)))
        name = f"`{brief(let.bindings[first].node.span.text)}`, read"
        function = self.functions.of_node(found.roll, False, True, len(keys), name, rolled_in(place))
        function.keys, function.ahead, function.speculates = len(keys), let, found.speculates
        if not let.given and let not in self.lessons.opened and self.is_listable(let.bindings[first].node):
            function.opens = let
        count = len(found.kept) + len(found.readings)
        values = self.taken_apart(self.writer.roll(function, *keys, *read), (None,) * count, let.span)
        kept = dict(zip(found.kept, values, strict=False))
        held = [kept.get(slot, ReadAhead(let)) for slot in range(slot_at(let, first), slot_at(let, found.stop))]
        known = dict(zip(found.readings, values[len(kept) :], strict=True))
        return place.holding(*held)._replace(known={**place.known, **known})

    def _if(self, node: nodes.If, place: Place, target: Target, first: int = 0) -> None:
        for index, (test, value) in enumerate(node.branches[first:], first):
            if term := self._tested(nodes.Tagged(test.span, test), place, target):
                self._by_results(term, place, target, partial(self._if, node, first=index))
                return
            rejects = type(node.otherwise) is nodes.Constant and node.otherwise.value is REJECTED
            holds = self.truth(self.value(test, place), test.span, '"given"' if rejects else '"if"')
            branched, (otherwise, then) = self.writer.branched, self.writer.branches(holds, 2)
            if rejects:  # all the rolls that count go one way
                self.writer.branched = branched
            if then:
                self.writer.block = then
                self._into(value, place, target)
            if not otherwise:
                return
            self.writer.block = otherwise
        self._into(node.otherwise, place, target)

    def _logic(self, node: nodes.Logic, place: Place, target: Target) -> None:
        user, settles, last = f'"{node.symbols[0]}"', node.symbols[0] == "or", node.parts[-1]
        for part in node.parts[:-1]:
            blocks = self.writer.branches(self.truth(self.value(part, place), part.span, user), 2)
            if settled := blocks[settles]:
                self.writer.block = settled
                self._hand(Literal(TRUE if settles else FALSE), node, place, target)
            if not (going := blocks[not settles]):
                return
            self.writer.block = going
        if not self.waits(last, place) or last in place.known:
            self._hand(self.truth(self.value(last, place), last.span, user), node, place, target)
        elif _TRUTHS.issuperset(recursion.results(last) or [0]):
            self._into(last, place, target)
        elif target == END and not place.owed:
            self.writer.block.steps.append(Reward((ZERO, ONE), node, logical=True))
            self._into(last, place._replace(counted=False), END)
        else:
            self._hand(self.truth(self.value(last, place), last.span, user), node, place, target)

    def _table(self, node: nodes.Table, place: Place, target: Target) -> None:
        self.machine.text_order.update(self.facts.texts.get(node, {}))
        keys = [key for row in node.rows for key in row.keys]
        fixed = all(type(row.value) is nodes.Constant and not self.rolls(row.value) for row in node.rows)
        numbered = [row._replace(value=nodes.Constant(node.span, index)) for index, row in enumerate(node.rows)]
        if any(key.uses or depth_at(key) or key in self.facts.reading.recursive for key in keys):
            fixed, picked = False, self.whole(nodes.Table(node.span, node.subject, numbered), place)
        else:
            copy = nodes.Table(node.span, holes([node.subject])[0], node.rows if fixed else numbered)
            picked = self.writer.prim(self.functions.of_copy("table", copy, copy), self.value(node.subject, place))
        if fixed:
            self._hand(picked, node, place, target)
            return
        for block, row in zip(self.writer.branches(picked, len(node.rows)), node.rows, strict=True):
            if block:
                self.writer.block = block
                self._into(row.value, place, target)

    def _entry(self, routine: Routine, target: Target) -> Block:
        if (routine, target) not in self._entries:
            names = zip(routine.labels, routine.parameters, strict=True)
            parameters = tuple(Variable(label, name in self.facts.pooled) for label, name in names)
            self._entries[routine, target] = entry = Block(parameters)
            entry.scope = Scope(routine, parameters)
            self._unwritten.append((routine, target))
        return self._entries[routine, target]

    def _call(self, invoke: nodes.Invoke, place: Place, target: Target) -> None:
        routine, args = invoke.routine, [self.settled(each) for each in place.slots[invoke.depth :]]
        if routine not in self.facts.groups and (isinstance(target, Block) or not self.waits(invoke, place)):
            self._into(routine.body, Place(tuple(args), {}, routine, target), target)
            return
        if isinstance(target, Block) or not self.waits(invoke, place):
            if self.calls_itself(invoke, place) and target is not place.target:
                raise self.unfollowed(invoke, place)
            if routine in self.lessons.uncarried or not self.waits(invoke, place):
                self._hand(self.whole(invoke, place), invoke, place, target)
                return
            self._borrows = True
        if place.routine not in self.facts.groups.get(routine, ()):  # its own calls have renamed the faces already
            for slot, name in enumerate(routine.parameters):
                bodies = [each.body for each in self.facts.groups.get(routine, ())] * (name in self.facts.pooled)
                if own := next((each for each in nodes.within(bodies) if each in self.facts.renamable), None):
                    args[slot] = self.renamed(own, args[slot])
        shift: Operand | None = None
        for spot, slope in self.facts.totals.get(routine, {}).items() if target == END else ():
            if slope:
                share = Function("share", partial(forms.share_of, spot, slope), invoke.span, (spot, slope))
                added = self.writer.prim(share, args[spot.slot])
                shift = self.operate("+", shift, added, invoke.span) if shift else added
            emptied = Function("emptied", partial(forms.emptied, spot), invoke.span, spot)
            args[spot.slot] = self.writer.prim(emptied, args[spot.slot], pooled=is_pooled(args[spot.slot]))

        def jump() -> None:
            self.writer.leave(Jump(tuple(args), (self._entry(routine, target),)))

        if shift is None:
            jump()
            return
        adds = Function("adds", lambda share: FALSE if share is UNTOUCHED else TRUE, invoke.span)
        nothing, something = self.writer.branches(self.writer.prim(adds, shift), 2)
        if nothing:
            self.writer.block = nothing
            jump()
        if something:
            self.writer.block = something
            self._add_up({jump: ONE}, shift, invoke)

    def _choose(self, node: nodes.Choose, place: Place) -> None:
        writer, kind, arrow = self.writer, Kind.MAX if node.highest else Kind.MIN, node.options[0].roll
        slots = tuple(each if isinstance(each, Variable | Literal) else None for each in place.slots)
        if any(label and self.rolls(label) for label, _ in node.options):
            raise Unsuited
        if node.over is None or type(arrow) is not nodes.Arrow:
            writer.block.scope = Scope(place.routine, slots, node)
            blocks = writer.leave(Fork(writer.blocks(len(node.options)), kind))
            for block, option in zip(blocks, node.options, strict=True):
                writer.block = block
                self._into(option.roll, place, END)
            return
        passing = self.passing_parts(node, place)
        if passing:
            function, args = passing
        elif type(node.over) is nodes.RangePool and len(ends := node.over.ends.parts) == 2 and not node.by_parts:
            if any(map(self.rolls, ends)):
                raise Unsuited
            function, args = self.functions.offers_between(node, node.over), [self.value(end, place) for end in ends]
        else:
            function, args = self.functions.offers(node), [self.value(node.over, place)]
        writer.block.scope = Scope(place.routine, slots, node)
        offered = self.renamed(node, writer.roll(function, *args, pooled=node.by_parts or bool(passing), kind=kind))
        held = self.taken_apart(offered, arrow.pattern, arrow.span)
        self._into(arrow.body, place.at_depth(arrow.depth).holding(*held), END)
