"""The syntax tree to the core: names are resolved, and each argument is checked against what its place can take.

Where `with` or `for` sets a top-level name, the functions and names that read it are lowered again: with a known value
written in, and a held one as a hidden parameter. All others are shared, and the engine sees an ordinary program.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar, cast

from diceql.core import advice, listing, nodes, passing, resetting, sheets
from diceql.core.meanings import Meaning, Readers
from diceql.core.nodes import Binding, Name, Node, Pattern, Routine
from diceql.core.passes import handing_on, storing
from diceql.core.passing import Passed
from diceql.core.signatures import POOLED, Kind, Parameter, Signature, inner_name
from diceql.errors import EvaluationError, LimitError, Span, brief
from diceql.kernels.sums import Uniform
from diceql.limits import MAX_NESTING, Budget
from diceql.syntax import notes, tree
from diceql.values.plain import FALSE, TRUE, Value
from diceql.values.stored import Way

_NODE_BYTES = 400
_DEEPEST_FUNCTION = 8  # arrows that call the functions that were passed to where they are written
_CHAINS: dict[str, type[nodes.Operation]] = {
    **dict.fromkeys(["and", "or"], nodes.Logic),
    **dict.fromkeys(["*", "/", "//", "%"], nodes.Product),
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], nodes.Compare),
}


class Local(NamedTuple):
    """The innermost held name, and through `outer` all the others. An argument on its way to a call has no label."""

    label: str | None
    slot: int
    name: Name
    outer: Local | None
    is_die: bool = False
    sets: str | None = None  # the top-level name that has this value, for whatever is called from here
    known: Node | None = None  # that value, where it can be written in
    function: Passed | None = None  # for a parameter that is one


_Settings: TypeAlias = tuple[tuple[str, Node | None], ...]  # top-level names with their values; None for a held one
_Version: TypeAlias = tuple[Meaning, _Settings, tuple[Passed | None, ...]]  # with the function of each parameter
_T = TypeVar("_T")
_Steps: TypeAlias = Generator[tuple[tree.Node, Local | None], Node, _T]  # yields each part, so nesting needs no stack


def depth_of(local: Local | None) -> int:
    return local.slot + 1 if local else 0


def with_name(
    local: Local | None,
    label: str | None,
    name: Name | None = None,
    is_die: bool = False,
    sets: str | None = None,
    known: Node | None = None,
) -> Local:
    return Local(label, depth_of(local), name or Name(), local, is_die, sets, known)


def _setters(local: Local | None) -> dict[str, Local]:
    setters: dict[str, Local] = {}
    while local:
        if local.sets:
            setters.setdefault(local.sets, local)
        local = local.outer
    return setters


class Lowering:
    """Resolves one statement, and the functions that it calls, against the top-level names as they stand.

    While it `is_general`, its functions would be resolved just the same for a later statement, and with no note.
    """

    def __init__(
        self,
        names: Mapping[str, Meaning],
        definitions: Mapping[str, tree.Function],
        builtins: Mapping[str, Signature],
        budget: Budget,
    ) -> None:
        self._names, self._definitions, self._builtins, self._budget = names, definitions, builtins, budget
        self.readers = Readers(budget)
        self._passing = resetting.Passing(self.readers, budget)
        self._functions: dict[str, Meaning] = {}
        self._routines: dict[_Version, Routine] = {}
        self._rewritten: dict[tuple[Meaning, _Settings], Node] = {}
        self._written: dict[str, Node] = {}  # one node for each literal of a `with`, so that a recursion closes
        self._unresolved: list[_Version] = []
        self._owner, self._known = Meaning(), dict[str, Node]()  # whose text this is, and the values written into it
        self._surveying = self._unsure = self._has_places = False
        self._whose = self._owner  # the text that is being resolved
        self.is_general, self.stows = True, False
        self._read: set[Name] = set()
        self._bound: dict[Name, Node] = {}  # what each held name was last given
        self._mentioned: list[tuple[Meaning, Span]] = []
        self._touched: list[Local] = []  # each read of a die parameter, or of a name that is set
        self._notes: dict[str, None] = {}
        self._arrows: dict[tuple[Span, Meaning, tuple[tree.Parameter, ...]], Meaning] = {}
        self._patterns: dict[Name, set[storing.Key]] = {}  # the names that are places of tuples
        self._wrapped: dict[Span, str] = {}  # the parts that go through "stow" or "rolled"
        self._roots: list[Node] = []  # those so far that have records

    def resolve(self, expression: tree.Node, local: Local | None, owner: Meaning) -> Node:
        """What the expression mentions is added to its `owner`.

        Who reads a name is known only when every function has been seen, so a text that needs it is lowered twice.
        """
        self._whose, node = owner, self._twice(expression, local, owner)
        while owner.has_places and self._wraps_more(node):
            self._routines.clear()
            self._rewritten.clear()
            node = self._twice(expression, local, owner)
        self._passing.check()
        while self._notes:
            node = nodes.Noted(node.span, node, self._notes.popitem()[0])
        return node

    def _twice(self, expression: tree.Node, local: Local | None, owner: Meaning) -> Node:
        routines, self._unsure = len(self._routines), False
        node = self._resolved(expression, local, owner, surveying=True)
        if self._unsure:
            self.is_general = False
            while len(self._routines) > routines:
                self._routines.popitem()
            node = self._resolved(expression, local, owner, surveying=False)
        owner.has_places, owner.patterns = self._has_places, self._patterns
        return node

    def _wraps_more(self, root: Node) -> bool:
        """What is stored in tuples is known only when the whole text has been lowered."""
        self._roots.append(root)
        program = list(nodes.newly_reached(self._roots, set()))
        is_result = not isinstance(self._whose.definition, tree.Assignment)
        self._budget.tick(len(program) / 100)
        wanted = dict.fromkeys(storing.stowed(program, [root] * is_result, self._patterns), "stow")
        wanted |= dict.fromkeys(storing.rolled(program, [root] * is_result, self._patterns), "rolled")
        if is_result:
            self._notes.update(dict.fromkeys(storing.forgotten_dice(program)))
        if new := wanted.keys() - self._wrapped.keys():
            self._wrapped |= {span: wanted[span] for span in new}
            self.is_general, self.stows = False, self.stows or "stow" in wanted.values()
        return bool(new)

    def _inner(self, name: str, span: Span, *parts: Node) -> Node:
        signature = self._builtins[inner_name(name)]
        return nodes.BuiltinCall(span, signature, list(zip(signature.parameters, parts, strict=True)))

    def _wrap(self, node: Node) -> Node:
        name = self._wrapped.get(node.span)
        done = type(node) is nodes.BuiltinCall and node.signature.name == name
        return self._inner(name, node.span, node) if name and not done else node

    def _resolved(self, expression: tree.Node, local: Local | None, owner: Meaning, surveying: bool) -> Node:
        self._owner, self._known, self._surveying, self._mentioned = owner, {}, surveying, []
        node, made = self._drive(expression, local), list[Routine]()
        while self._unresolved:
            self._owner, settings, passed = key = self._unresolved.pop()
            self._known = {name: value for name, value in settings if value}
            routine, definition, parameters = self._routines[key], self._owner.definition, None
            assert definition
            names, mark = iter(routine.parameters), len(self._mentioned)
            for parameter, function in _declared(definition, passed):
                parameters = with_name(parameters, parameter.name, next(names), parameter.is_die)._replace(
                    function=function
                )
            for hidden, name in zip(routine.hidden, names, strict=True):
                parameters = with_name(parameters, None, name, sets=hidden)
            routine.body = self._drive(definition[-1], parameters)
            self._note_hiding(parameters, None, mark)
            self._owner.complete = True
            made.append(routine)
        for routine, body in handing_on.bodies(made, self._budget).items() if made else ():
            routine.body = body
        return node

    def _value(self, name: str) -> Meaning | None:
        if name in self._names and not self._owner.complete:
            self._owner.values[name] = self._names[name]
        return self._owner.values.get(name)

    def _function(self, name: str) -> Meaning | None:
        if not self._owner.complete:
            if name in self._definitions and name not in self._functions:
                self._functions[name] = Meaning(name, self._definitions[name])
            self._owner.functions[name] = self._functions.get(name)
        return self._owner.functions[name]

    def _settings(self, meaning: Meaning, local: Local | None, name: str = "") -> tuple[_Settings, list[Local]]:
        """The names that are set here and that the meaning reads, or just `name` if that is set; and the held ones."""
        setters = _setters(local)
        self._unsure |= bool(setters)
        if self._surveying or not (setters or self._known):
            return (), []
        values = {**self._known, **{each: setter.known for each, setter in setters.items()}}
        read = [name] if name in values else [each for each in sorted(values) if self.readers.reads(meaning, each)]
        self._read.update(setters[each].name for each in read if each in setters)
        return tuple([(each, values[each]) for each in read]), [setters[each] for each in read if not values[each]]

    def _invocation(self, span: Span, key: _Version, arguments: list[Node], held: list[Local], depth: int) -> Node:
        if key not in self._routines:
            definition, hidden = key[0].definition, tuple(name for name, value in key[1] if not value)
            assert definition
            own = [each.name for each, _ in _declared(definition, key[2])]
            made = self._routines[key] = Routine(definition.name, (*own, *hidden), tuple(Name() for _ in [*own, *held]))
            made.hidden, made.is_name = hidden, isinstance(definition, tree.Assignment)
            self._unresolved.append(key)
        routine, values = self._routines[key], [*arguments, *(nodes.Held(span, each.slot, each.name) for each in held)]
        bindings = [Binding(None, value, name) for value, name in zip(values, routine.parameters, strict=True)]
        self._bound.update(zip(routine.parameters, values, strict=True))
        return nodes.Let(span, bindings, None, len(bindings), nodes.Invoke(span, routine, depth), depth)

    def _note_hiding(self, inner: Local | None, outer: Local | None, mark: int) -> None:
        """Looks at the names between these two, and at what has been mentioned since the mark."""
        while inner and inner is not outer:
            if inner.label and inner.label in self._names and inner.name not in self._read:
                self._unsure = True
                self._budget.tick()
                for meaning, span in () if self._surveying else self._mentioned[mark:]:
                    if self.readers.reads(meaning, inner.label):
                        self._notes[resetting.hiding_note(inner.label, span.text)] = None
                        break
            inner = inner.outer

    def _drive(self, expression: tree.Node, local: Local | None) -> Node:
        stack: list[_Steps[Node]] = []
        part, made = expression, 0
        while True:
            method = _METHODS.get(type(part))
            if method is None:
                raise advice.misplaced(part)
            node = method(self, part, local)
            made += 1
            if not made & 255:
                try:
                    self._budget.tick()
                    self._budget.keep("a program this long", 256 * _NODE_BYTES)
                except LimitError as error:
                    raise error.at(expression.span) from None
            while True:
                try:
                    if not isinstance(node, Node):
                        stack.append(node)
                        part, local = next(node)
                    elif stack:
                        part, local = stack[-1].send(self._wrap(node) if self._wrapped else node)
                    else:
                        return self._wrap(node) if self._wrapped else node
                    break
                except StopIteration as finished:
                    stack.pop()
                    node = finished.value

    def _all(self, parts: Sequence[tree.Node], local: Local | None) -> _Steps[list[Node]]:
        lowered = []
        for part in parts:
            lowered.append(_whole(part) or (yield part, local))
        return lowered

    def _literal(self, literal: tree.Literal, local: Local | None) -> Node:
        value = literal.value
        return nodes.Constant(literal.span, TRUE if value is True else FALSE if value is False else value)

    def _name(self, name: tree.Name, local: Local | None) -> Node | _Steps[Node]:
        if held := _found(name.name, local):
            if held.function:
                raise EvaluationError(
                    f'"{brief(name.name)}" is a function', name.span, f"call it, as in {brief(name.name)}(x)"
                )
            self._read.add(held.name)
            if held.is_die or held.sets:
                self._touched.append(held)
            return (nodes.DieParameter if held.is_die else nodes.Held)(name.span, held.slot, held.name)
        if not (meaning := self._value(name.name)):
            known, in_function = list(self._names), isinstance(self._owner.definition, tree.Function)
            while local:
                known, local = [*known, local.label or ""], local.outer
            raise advice.unknown_name(name, known, self._all_functions(), in_function)
        self._mentioned.append((meaning, name.span))
        settings, hidden = self._settings(meaning, local, name.name)
        if meaning.has_places:
            self._has_places = True
            self._patterns.update(meaning.patterns)
        if not settings and not (self._wrapped and meaning.definition):
            return nodes.Named(name.span, meaning.node)
        if settings and settings[0][0] == name.name:
            value = settings[0][1]
            return nodes.Named(name.span, value) if value else nodes.Held(name.span, hidden[0].slot, hidden[0].name)
        if hidden:
            return self._invocation(name.span, (meaning, settings, ()), [], hidden, depth_of(local))
        return self._with_known(name, meaning, settings)

    def _with_known(self, name: tree.Name, meaning: Meaning, settings: _Settings) -> _Steps[Node]:
        if (meaning, settings) not in self._rewritten:
            assert meaning.definition
            outside, mark = (self._owner, self._known), len(self._mentioned)
            self._owner, self._known = meaning, {each: value for each, value in settings if value}
            self._rewritten[meaning, settings] = yield meaning.definition[-1], None
            self._owner, self._known = outside
            del self._mentioned[mark:]
        return nodes.Named(name.span, self._rewritten[meaning, settings])

    def _group(self, group: tree.Group, local: Local | None) -> _Steps[Node]:
        return (yield group.inner, local)

    def _tagged(self, tagged: tree.Tagged, local: Local | None) -> _Steps[Node]:
        return nodes.Tagged(tagged.span, (yield tagged.inner, local), tagged.tag)

    def _tuple(self, joint: tree.Tuple, local: Local | None) -> _Steps[Node]:
        (fields, places), self._has_places = advice.record_places(joint), True
        return nodes.Joint(joint.span, (yield from self._all(places, local)), fields)

    def _field(self, field: tree.Field, local: Local | None) -> _Steps[Node]:
        self._has_places = True
        return nodes.Field(field.span, (yield field.inner, local), field.name.name)

    def _prefix(self, prefix: tree.Prefix, local: Local | None) -> _Steps[Node]:
        operand = yield prefix.operand, local
        if prefix.operator == "not":
            return nodes.Not(prefix.span, [operand])
        if operand.literal is not None and prefix.operator == "-":
            return nodes.Constant(prefix.span, -operand.literal)
        return nodes.Sum(prefix.span, [operand], [prefix.operator])

    def _chain(self, chain: tree.Chain, local: Local | None) -> _Steps[Node]:
        operands = yield from self._all(chain.operands, local)
        node: Node
        if chain.operators[0] in "+-":
            node = nodes.Sum(chain.span, operands, ("+", *chain.operators))
        elif chain.operators[0] == "^":
            base, exponent = operands
            node = nodes.Power(chain.span, [base, *(exponent.parts if type(exponent) is nodes.Power else [exponent])])
        else:
            node = _CHAINS[chain.operators[0]](chain.span, operands, chain.operators)
        if type(node) is nodes.Compare and node.uses and all(part.literal is None for part in operands):
            self.is_general &= not self._owner.definition  # whether it gets a note may depend on a call's arguments
        note = notes.note(chain) or advice.chance_note(node, self._bound)
        return nodes.Noted(chain.span, node, note) if note else node

    def _interval(self, ends: tree.Range, local: Local | None) -> _Steps[nodes.Interval]:
        return nodes.Interval(ends.span, ends.low and (yield ends.low, local), ends.high and (yield ends.high, local))

    def _key(self, key: tree.Node, local: Local | None) -> _Steps[Node]:
        """A value or a range."""
        return (yield from self._interval(key, local)) if isinstance(key, tree.Range) else (yield key, local)

    def _keys(self, keys: tree.Node, local: Local | None) -> _Steps[list[Node]]:
        """A value, a range, or several of them in braces."""
        lowered = []
        for key in keys.items if isinstance(keys, tree.Braces) and not keys.modifiers else (keys,):
            lowered.append((yield from self._key(key, local)))
        return lowered

    def _pool(self, pool: tree.Node, local: Local | None) -> _Steps[Node]:
        """Where a pool may stand, so may a range, in brackets or not."""
        ends = tree.unbracketed(pool)
        if isinstance(ends, tree.Range):
            return nodes.RangePool((yield from self._interval(ends, local)))
        return (yield pool, local)

    def _modifiers(self, modifiers: Sequence[tree.Modifier], local: Local | None) -> _Steps[list[nodes.Modifier]]:
        lowered = []
        for span, name, comparison, number in modifiers:
            lowered.append(nodes.Modifier(span, name, comparison, number and (_whole(number) or (yield number, local))))
        return lowered

    def _listed_die(self, die: tree.ListedDie, local: Local | None) -> _Steps[nodes.ListedDie]:
        entries = []
        for face in die.faces:
            key, repeats = face[1:] if isinstance(face, tree.Keyed) else (face, None)
            entries.append(((yield from self._key(key, local)), repeats and (yield repeats, local)))
        return nodes.ListedDie(die.span, entries)

    def _dice(self, written: tree.Dice, local: Local | None) -> _Steps[Node]:
        count = written.dice and (_whole(written.dice) or (yield written.dice, local))
        faces = written.die
        die: nodes.DieNode
        if isinstance(faces, tree.NumberedDie):
            die = nodes.NumberedDie(faces.span, Uniform(faces.low, faces.high))
        elif isinstance(faces, tree.ListedDie):
            die = yield from self._listed_die(faces, local)
        elif faces.low is None:
            die = nodes.SizedDie(faces.span, (yield faces.high, local))
        else:
            die = nodes.RangeDie(faces.span, (yield from self._interval(tree.Range(*faces), local)))
        modifiers = (yield from self._modifiers(written.modifiers, local)) if written.modifiers else ()
        node = nodes.Dice(written.span, count, die, modifiers)
        return nodes.Noted(written.span, node, note) if (note := notes.note(written)) else node

    def _braces(self, braces: tree.Braces, local: Local | None) -> _Steps[Node]:
        items = yield from self._all(braces.items, local)
        return nodes.Braces(braces.span, items, (yield from self._modifiers(braces.modifiers, local)))

    def _if(self, choice: tree.If, local: Local | None) -> _Steps[Node]:
        branches = []
        for test, value in choice.branches:
            branches.append(((yield test, local), (yield value, local)))
        return nodes.If(choice.span, branches, (yield choice.otherwise, local))

    def _let(self, let: tree.Let, local: Local | None) -> _Steps[Node]:
        bindings, inner, scopes = [], local, []
        for written, value in let.bindings:
            node, outer = (yield from self._pool(value, inner)), inner
            pattern, inner = self._pattern(inner, written)
            bindings.append(Binding(pattern, node, inner.name if inner and pattern is None else None))
            if inner and pattern is None:
                self._bound[inner.name] = node
            scopes.append((inner, outer, len(self._mentioned)))
        given = let.given and (yield let.given, inner)
        body = yield let.body, inner
        for scope in scopes:
            self._note_hiding(*scope)
        return _let(let.span, bindings, given, body, depth_of(local))

    def _pattern(self, local: Local | None, written: tree.Node, nesting: int = 0) -> tuple[Pattern, Local | None]:
        if not isinstance(written, tree.Tuple):
            return None, with_name(local, written.name if isinstance(written, tree.Name) else None)
        if nesting > MAX_NESTING:
            raise LimitError(f"these names are nested more than {MAX_NESTING} deep", written.span, "keep them flat")
        places = []
        for position, item in enumerate(written.items, 1):
            place, local = self._pattern(local, item, nesting + 1)
            places.append(place)
            if place is None and local:
                self._patterns[local.name] = {position, local.label or position, storing.ANY_PLACE}
        return tuple(places), local

    def _with(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        roll, changes = resetting.with_arguments(call)
        bindings, waiting, inner, setters = [], local, local, []
        for _, name, value in changes:
            if not self._value(name.name):
                raise resetting.not_top_level(name, self._names, self._definitions)
            node, waiting = (yield from self._pool(value, waiting)), with_name(waiting, None)
            known = self._written.setdefault(node.span.text, node) if type(node) is nodes.Constant else None
            setters.append(inner := with_name(inner, name.name, sets=name.name, known=known))
            bindings.append(Binding(None, node, inner.name))
        self._unsure = True
        mark = len(self._touched)
        body = yield from self._pool(roll, inner)
        passed_in = self._die_parameters(mark)
        for change, setter in zip(changes, setters, strict=True):
            self._passing.changes += [(parameter, change, setter.known) for parameter in passed_in]
            if not self._surveying and setter.name not in self._read:
                self._notes[resetting.unread_note(change.name.name, roll, bool(passed_in))] = None
        return _let(call.span, bindings, None, body, depth_of(local))

    def _die_parameters(self, mark: int) -> list[resetting.DieParameter]:
        return list({(self._owner, each.label): None for each in self._touched[mark:] if each.is_die})

    def _call(self, call: tree.Call, local: Local | None) -> _Steps[Node]:
        name, held = call.function.name, _found(call.function.name, local)
        if held and (passed := held.function):
            self._read.add(held.name)
            if isinstance(passed.function, Meaning):
                hidden = (tree.Name(call.span, label) for label in passed.labels(name))
                passing.require_arguments(call, passed)
                return self._own_call(call._replace(arguments=(*call.arguments, *hidden)), passed.function, local)
            name = passed.function
        elif own := self._function(name):
            return self._own_call(call, own, local)
        name = name.removeprefix(listing.OURS)
        if name not in self._builtins:
            raise advice.unknown_function(call.function, self._all_functions(), name in self._names)
        steps = _SPECIAL_FORMS.get(name, Lowering._builtin_call)(self, call, self._builtins[name], local)
        return self._noted(steps, note) if (note := notes.note(call)) else steps

    def _all_functions(self) -> list[str]:
        return [*self._definitions, *filter(str.isidentifier, self._builtins)]

    def _noted(self, steps: _Steps[Node], note: str) -> _Steps[Node]:
        node = yield from steps
        return nodes.Noted(node.span, node, note)

    def _own_call(self, call: tree.Call, meaning: Meaning, local: Local | None) -> _Steps[Node]:
        definition = meaning.definition
        assert isinstance(definition, tree.Function)
        declared = tuple(Parameter(parameter.name, Kind.ANY) for parameter in definition.parameters)
        signature = Signature(definition.name, declared, False, advice.signature(definition))
        arguments, inner, functions = list[Node](), local, list[Passed | None]()
        given = [argument for _, argument in advice.matched_arguments(call, signature) if argument]
        pending = [(*pair, True) for pair in zip(definition.parameters, given, strict=True)][::-1]
        while pending:
            parameter, argument, is_own = pending.pop()
            function, read = self._passed(parameter, argument, local) if parameter.is_function else (None, [])
            functions += [function] * is_own
            if function:
                pending += [(each, name, False) for (each, _), name in zip(function.hidden, read, strict=True)][::-1]
                arguments.append(nodes.Constant(argument.span, 0))
                inner = with_name(inner, None)
                continue
            mentioned, touched = len(self._mentioned), len(self._touched)
            node = yield from self._pool(argument, inner)
            if parameter.is_die:
                passed = resetting.Passed(
                    call.span,
                    [each for each, _ in self._mentioned[mentioned:]],
                    {each.sets for each in self._touched[touched:] if each.slot < depth_of(local)},
                    self._die_parameters(touched),
                    {name: setter.known for name, setter in _setters(local).items()},
                )
                self._passing.rolls.setdefault((meaning, parameter.name), []).append(passed)
            arguments.append(nodes.Deferred(node.span, node) if parameter.is_die else node)
            inner = with_name(inner, None)
        self._mentioned.append((meaning, call.span))
        settings, hidden = self._settings(meaning, local)
        return self._invocation(call.span, (meaning, settings, tuple(functions)), arguments, hidden, depth_of(local))

    def _passed(
        self, parameter: tree.Parameter, argument: tree.Node, local: Local | None
    ) -> tuple[Passed, list[tree.Name]]:
        """With the names that it reads from around it."""
        written = tree.unbracketed(argument)
        if isinstance(written, tree.Arrow):
            read = [held for name in passing.names_in(written) if (held := _found(name, local))]
            hidden = [tree.Parameter(each.label or "", each.is_die, bool(each.function)) for each in read]
            if (key := (written.span, self._owner, tuple(hidden))) not in self._arrows:
                self._arrows[key] = passing.as_function(written, hidden, self._owner)
            function = Passed(self._arrows[key], tuple(zip(hidden, (each.function for each in read), strict=True)))
            if function.depth > _DEEPEST_FUNCTION:
                raise LimitError("this makes a new function at each call", written.span, "pass the same function on")
            return function, [tree.Name(written.span, each.name) for each in hidden]
        if isinstance(written, tree.Name) and (held := _found(written.name, local)) and held.function:
            self._read.add(held.name)
            return held.function, [tree.Name(written.span, label) for label in held.function.labels(written.name)]
        if isinstance(written, tree.Name) and self._is_function(written, local):
            return Passed(self._function(written.name) or written.name), []
        raise passing.no_function(parameter, argument)

    def _is_function(self, name: tree.Name, local: Local | None) -> bool:
        if held := _found(name.name, local):
            return bool(held.function)
        return not self._value(name.name) and bool(self._function(name.name) or name.name in self._builtins)

    def _builtin_call(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        if signature.parameters[0].kind is Kind.FACES:
            die = yield from self._listed_die(tree.ListedDie(call.span, call.arguments), local)
            return nodes.BuiltinCall(call.span, signature, [(signature.parameters[0], die)])
        arguments = []
        for parameter, argument in advice.matched_arguments(call, signature):
            arguments.append((parameter, argument and (yield from self._argument(parameter, argument, local))))
        return nodes.BuiltinCall(call.span, signature, arguments)

    def _argument(self, parameter: Parameter, argument: tree.Node, local: Local | None) -> _Steps[Node]:
        kind = parameter.kind
        if kind in (Kind.TEST, Kind.ARROW) and isinstance(argument, tree.Name) and self._is_function(argument, local):
            argument = passing.as_arrow(argument)
        if kind in (Kind.TEST, Kind.ARROW) and isinstance(argument, tree.Arrow):
            return (yield from self._arrow(argument, local))
        if kind is Kind.ARROW:
            raise advice.arrow_wanted(parameter, argument)
        if kind is Kind.TEST:
            return (yield from self._test(argument, local))
        if kind is Kind.SPAN:
            return (yield from self._key(argument, local))
        node = (yield from self._pool(argument, local)) if kind in POOLED else (yield argument, local)
        return nodes.Deferred(node.span, node) if kind in (Kind.ROLL, Kind.DECK) else node

    def _arrow(self, arrow: tree.Arrow, local: Local | None) -> _Steps[Node]:
        pattern, inner = self._pattern(local, arrow.pattern)
        name = inner.name if inner and pattern is None else None
        if name:  # it may be given the places of a list
            self._patterns[name] = {storing.ANY_PLACE}
        mark = len(self._mentioned)
        body = yield arrow.body, inner
        self._note_hiding(inner, local, mark)
        return nodes.Arrow(arrow.span, pattern, name, body, depth_of(local))

    def _test(self, test: tree.Node, local: Local | None) -> _Steps[Node]:
        if isinstance(test, tree.PartialComparison):
            return nodes.ComparisonTest(test.span, [(yield test.right, local)], [test.operator])
        if isinstance(test, tree.Range) or (isinstance(test, tree.Braces) and not test.modifiers):
            return nodes.SetTest(test.span, (yield from self._keys(test, local)))
        return nodes.ValueTest(test.span, [(yield test, local)])

    def _table(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        first, *written = (argument for _, argument in advice.matched_arguments(call, signature) if argument)
        subject, rows = (yield first, local), []
        for row in written:
            if not isinstance(row, tree.Keyed):
                message = "a row is a range or a value, a colon, and its result"
                raise EvaluationError(message, row.span, 'as in 7..9: "mixed"')
            rows.append(nodes.Row((yield from self._keys(row.key, local)), (yield row.value, local)))
        return nodes.Table(call.span, subject, rows)

    def _at(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        node = yield from self._builtin_call(call, signature, local)
        return node if node.parts[1].literal is None else nodes.Field(call.span, node.parts[0], node.parts[1].literal)

    def _put(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        changes = [argument for argument in call.arguments if isinstance(argument, tree.Keyword)]
        if not changes or isinstance(call.arguments[0], tree.Keyword) or len(changes) != len(call.arguments) - 1:
            return (yield from self._builtin_call(call, signature, local))
        parts = yield from self._all([call.arguments[0], *(change.value for change in changes)], local)
        return nodes.Put(call.span, parts, advice.distinct_fields([change.name for change in changes]))

    def _fold(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        """It takes as many pools as there are arguments before its start."""
        unnamed = [argument for argument in call.arguments if not isinstance(argument, tree.Keyword)]
        named = {argument.name.name for argument in call.arguments if isinstance(argument, tree.Keyword)}
        if len(unnamed) == 2 and isinstance(unnamed[1], tree.Arrow) and "start" not in named:
            hint = "write the first state before the arrow, as in fold(p, 0, (state, value, n) -> next)"
            raise EvaluationError('fold needs its "start"', call.span, hint)
        step = tree.unbracketed(unnamed[2]) if len(unnamed) == len(call.arguments) == 3 else None
        if isinstance(step, tree.Name) and self._is_function(step, local):
            step = passing.as_arrow(step, 2)
            call = call._replace(arguments=(*unnamed[:2], step))
        if isinstance(step, tree.Arrow) and isinstance(step.pattern, tree.Tuple) and len(step.pattern.items) == 2:
            return (yield from self._builtin_call(call, self._builtins[inner_name("fold over")], local))
        first, *others = signature.parameters
        more = [first._replace(name=f"pool {n + 2}") for n in range(len(unnamed) + len(named & {"start", "step"}) - 3)]
        node = yield from self._builtin_call(call, signature._replace(parameters=(first, *more, *others)), local)
        advice.require_fold_names(node.parts[len(more) + 2], 1 + len(more))
        return node

    def _choose(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        highest, arguments = signature.name == "choose_max", call.arguments
        if not arguments:
            raise EvaluationError("this is a choice among no options", call.span, f"as in {signature.name}(4, d6)")
        if len(arguments) == 2 and isinstance(arguments[1], tree.Arrow):
            over, by_parts = tree.unbracketed(arguments[0]), False
            if isinstance(over, tree.Call) and over.function.name == "parts" and not self._function("parts"):
                (_, whole), (_, test) = advice.matched_arguments(over, self._builtins["parts"])
                assert whole
                if test:
                    return (yield listing.among_some_parts(call, over, whole, test, arguments[1]), local)
                over, by_parts = whole, True
            pool = yield from self._pool(over, local)
            arrow = yield from self._arrow(arguments[1], local)
            return nodes.Choose(call.span, highest, [nodes.Option(None, arrow)], pool, by_parts)
        options = []
        for argument in arguments:
            label, roll = argument[1:] if isinstance(argument, tree.Keyed) else (None, argument)
            options.append(nodes.Option(label and (yield label, local), (yield roll, local)))
        return nodes.Choose(call.span, highest, options)

    def _extreme(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        if len(call.arguments) == 1 and not isinstance(call.arguments[0], tree.Dice | tree.Literal | tree.Keyword):
            signature = self._builtins[inner_name(f"{signature.name} of")]
        return self._builtin_call(call, signature, local)

    def _sorted(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        if len(call.arguments) < 2:
            return (yield from self._builtin_call(call, signature, local))
        return (yield listing.in_order(call, signature), local)

    def _die(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        """One that reads no held value is a constant, so a record that holds it is one too."""
        self._has_places, roll = True, (yield from self._pool(advice.only_argument(call, signature), local))
        if roll.uses:
            return nodes.BuiltinCall(call.span, signature, [(signature.parameters[0], nodes.Deferred(roll.span, roll))])
        way = nodes.Constant(call.span, cast(Value, Way((roll, (0,) * depth_of(local)), call.span.text)))
        way.ways = {roll: ""}
        return way

    def _choice(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        return nodes.Choice(call.span, (yield advice.only_argument(call, signature), local))

    def _load(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        yield from ()
        self._has_places, bare = True, Lowering({}, {}, {}, self._budget)
        return sheets.lowered(call, signature, self._budget, lambda cell: bare.resolve(cell, None, Meaning()))

    def _parts(self, call: tree.Call, signature: Signature, local: Local | None) -> _Steps[Node]:
        hint = "as in choose_max(parts(p), keep -> sum(keep) + (3 - count(keep))d6)"
        raise EvaluationError(f"{brief(call.span.text)} lists options, so it belongs in a decision", call.span, hint)


def _let(span: Span, bindings: list[Binding], given: Node | None, body: Node, depth: int) -> Node:
    conditioned = len(bindings)
    if type(body) is nodes.Let and body.given is None:
        # As one let, a held pool is looked at after the inner rolls are known, and so for much less.
        bindings, body = [*bindings, *body.bindings], body.body
    return nodes.Let(span, bindings, given, conditioned, body, depth)


def _whole(part: tree.Node) -> Node | None:
    """The node of a written whole number, the commonest part of all, without a turn of the loop."""
    return nodes.Constant(part.span, part.value) if type(part) is tree.Literal and type(part.value) is int else None


def _found(label: str, local: Local | None) -> Local | None:
    while local and local.label != label:
        local = local.outer
    return local


def _declared(
    definition: tree.Function | tree.Assignment, passed: Sequence[Passed | None]
) -> Iterator[tuple[tree.Parameter, Passed | None]]:
    """A function's parameters. Each that is a function is followed by what that reads from where it was written."""
    own = definition.parameters if isinstance(definition, tree.Function) else ()
    pending = list(zip(own, passed, strict=True))[::-1]
    while pending:
        yield (found := pending.pop())
        parameter, function = found
        hidden = zip(function.labels(parameter.name), function.hidden, strict=True) if function else ()
        pending += [(each._replace(name=label), own) for label, (each, own) in hidden][::-1]


_METHODS: dict[type, Callable[..., Node | _Steps[Node]]] = {  # each takes a node of its key's type
    tree.Literal: Lowering._literal,
    tree.Name: Lowering._name,
    tree.Group: Lowering._group,
    tree.Tagged: Lowering._tagged,
    tree.Tuple: Lowering._tuple,
    tree.Field: Lowering._field,
    tree.Prefix: Lowering._prefix,
    tree.Chain: Lowering._chain,
    tree.Dice: Lowering._dice,
    tree.Braces: Lowering._braces,
    tree.If: Lowering._if,
    tree.Let: Lowering._let,
    tree.Call: Lowering._call,
}
# The built-ins that don't evaluate all their arguments first, and so have nodes of their own.
_SPECIAL_FORMS: dict[str, Callable[[Lowering, tree.Call, Signature, Local | None], _Steps[Node]]] = {
    "table": Lowering._table,
    "at": Lowering._at,
    "put": Lowering._put,
    "fold": Lowering._fold,
    "choose_max": Lowering._choose,
    "choose_min": Lowering._choose,
    "choice": Lowering._choice,
    "parts": Lowering._parts,
    "with": Lowering._with,
    "min": Lowering._extreme,
    "max": Lowering._extreme,
    "sorted": Lowering._sorted,
    "die": Lowering._die,
    "load": Lowering._load,
}
