"""Random well-formed programs, each built together with its meaning by brute force."""

import math
import operator
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import brute_force as brute
from brute_force import Refused, Terms, TooBig, alone, changed, merged, several, sure, then, together


class Term(NamedTuple):
    text: str
    odds: Callable  # from the held values by name


def dividing(divide):
    def checked(left, right):
        if right == 0:
            raise Refused
        return divide(Fraction(left), right)

    return checked


COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
COMPARISONS[">="] = operator.ge
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
DIVISIONS = {"/": dividing(operator.truediv), "//": dividing(operator.floordiv), "%": dividing(operator.mod)}
ROUNDINGS = {"abs": abs, "floor": math.floor, "ceil": math.ceil, "trunc": math.trunc}
ROUNDINGS["round"] = lambda x: math.floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1)
KEEPS = {
    "highest": brute.highest,
    "lowest": lambda pool, count: pool[:count],
    "drop_highest": lambda pool, count: pool[: max(0, len(pool) - count)],
    "drop_lowest": lambda pool, count: pool[count:],
}
KEEP_MODIFIERS = {"kh": "highest", "k": "highest", "kl": "lowest", "dh": "drop_highest", "dl": "drop_lowest"}
READINGS = {
    "sum": sum,
    "count": len,
    "largest_set": lambda pool: max(brute.set_sizes(pool), default=0),
    "distinct": lambda pool: len(set(pool)),
    "longest_run": lambda pool: brute.longest_run(whole_numbers(pool)),
}
QUESTIONS = {
    "mean(@)": brute.mean,
    "variance(@)": lambda odds: brute.mean(changed(odds, lambda x: x * x)) - brute.mean(odds) ** 2,
    "median(@)": lambda odds: brute.quantile(odds, Fraction(1, 2)),
    "quantile(@, 3/4)": lambda odds: brute.quantile(odds, Fraction(3, 4)),
    "minimum(@)": lambda odds: min(odds.weights),
    "maximum(@)": lambda odds: max(odds.weights),
}
SMALL_DICE = {
    **{f"d{sides}": range(1, sides + 1) for sides in (2, 3, 4, 6)},
    "dF": (-1, 0, 1),
    "d[0..2]": (0, 1, 2),
    "d[-3..-1]": (-3, -2, -1),
    "d{1,1,2,2}": (1, 1, 2, 2),
    "d{0: 2, 1..2, 5: 0}": (0, 0, 1, 2),
    "d{2,4,8}": (2, 4, 8),
    "d{1..3: 2, 3}": (1, 1, 2, 2, 3, 3, 3),
    "d{2d2}": (2, 3, 3, 4),
    "d{-2,1,2,4,5}": (-2, 1, 2, 4, 5),
    "d{3}": (3,),
}
STEP_DICE = [name for name, faces in SMALL_DICE.items() if min(faces) >= 0]


def whole_numbers(pool):
    if any(member % 1 for member in pool):
        raise TooBig  # the description doesn't say what a straight of fractions is
    return pool


def constant(value):
    return Term(str(value) if value >= 0 else f"({value})", lambda _: sure(value))


def applied(form, function, *terms):
    """A function of separate rolls. Each @ of the form takes one of them."""
    text = form.replace("@", "{}").format(*(term.text for term in terms))
    return Term(
        text, lambda held: changed(together(*(term.odds(held) for term in terms)), lambda values: function(*values))
    )


def settled(odds):
    if odds.lost:
        raise TooBig  # the answer would be an estimate
    return odds


def plain(term):
    """The same number, but certainly not a pool."""
    return Term(f"({term.text} + 0)", term.odds)


class Writer:
    """`most_dice` bounds a pool's size; `endless` allows chains that must be cut."""

    def __init__(self, random, most_dice=3, endless=False):
        self.random, self.most_dice, self.endless = random, most_dice, endless
        self.statements, self.functions, self.names_used = [], [], 0
        self.every_pool = None  # while set, this stands wherever dice would

    def program(self):
        for _ in range(self.random.choice((0, 0, 0, 1, 2))):
            self.define()
        kind = self.pick("number", "number", "number", "truth", "text", "pair", "sequence")
        return self.finished(self.term(kind, {}, self.pick(1, 2, 2, 3, 3, 4)))

    def held_pool_program(self):
        """One or two held pools, read in several ways at once."""
        names = {self.name(): "pool" for _ in range(self.pick(1, 1, 2))}
        bindings = [(name, self.pool({}, self.pick(0, 0, 1))) for name in names]
        readings = [self.reading(names, self.pick(1, 1, 2, 2, 3)) for _ in range(self.pick(1, 2, 2, 3))]
        body = applied(("(@,)", "(@, @)", "(@, @, @)")[len(readings) - 1], lambda *values: values, *readings)
        return self.finished(self.holding(bindings, self.truth(names, 1) if self.chance(0.2) else None, body))

    def reading_program(self):
        return self.finished(self.reading({}, self.pick(1, 1, 2, 2, 3)))

    def scoring_program(self):
        """Counts and sums of held pools added up in one flat sum, perhaps beside another reading."""
        names = {self.name(): "pool" for _ in range(self.pick(1, 1, 2))}
        bindings = [(name, self.pool({}, self.pick(0, 0, 1))) for name in names]
        score = self.pick(constant(1), self.die("d2"))
        for _ in range(self.pick(2, 3, 4)):
            pool, sign, factor = self.held("pool", names, 1), self.pick("+", "-"), self.pick(0, 2, 3)
            counted = applied("count(@, @)", lambda values, test: sum(map(test, values)), pool, self.test(names))
            term = self.pick(counted, counted, applied("sum(@)", sum, pool))
            term = self.pick(term, applied("@ * @", operator.mul, *self.random.sample([term, constant(factor)], 2)))
            score = applied(f"@ {sign} @", ARITHMETIC[sign], score, term)
        if self.chance(0.4):
            score = applied("(@, @)", lambda *both: both, *self.random.sample([score, self.reading(names, 1)], 2))
        return self.finished(self.holding(bindings, self.truth(names, 1) if self.chance(0.2) else None, score))

    def mixed_keep_program(self):
        parts = [self.dice({}) for _ in range(self.pick(2, 3))]
        parts += [
            applied("{{@}}", lambda x: (x,), constant(self.random.randint(-1, 7))) for _ in range(self.pick(0, 0, 2))
        ]
        text = f"pool({', '.join(part.text for part in parts)})"
        mixed = Term(text, lambda held: merged(*(part.odds(held) for part in parts)))
        return self.finished(applied("@", sum, self.kept(mixed, {})))

    def recursive_program(self):
        """A function that may call itself at any depth, and does anything with the result."""
        kind, name, so_far = self.pick("pool", "number"), self.name(), []
        again, held = Term(f"{name}()", lambda _: so_far[-1]), self.name()
        if self.chance(0.5):
            pool = again if kind == "pool" and self.chance(0.5) else self.gathered(again, kind)
            going_on = self.holding([(held, pool)], None, self.term(kind, {held: "pool"}, 1))
        else:
            self.every_pool = self.gathered(again, kind)
            going_on = self.term(kind, {}, self.pick(1, 2))
            self.every_pool = None
        stops, ending = applied("@ > 1", lambda x: x > 1, self.die("d3")), self.term(kind, {}, 0)
        body = self.choice(f"if {stops.text} then {ending.text} else {going_on.text}", stops, ending, going_on)
        self.statements.append(f"def {name}() = {body.text}")

        def step(odds):
            so_far.append(odds)
            return body.odds({})

        call = Term(again.text, lambda _: brute.limit_of(step, 45))
        reading = self.pick(*READINGS)
        return self.finished(applied(f"{reading}(@)", READINGS[reading], call) if kind == "pool" else call)

    def gathered(self, term, kind):
        members = term if kind == "pool" else Term(term.text, lambda held: alone(term.odds(held)))
        if kind == "number":
            members = members._replace(text=f"{{{term.text}}}")
        joined = applied(
            "pool(@, @)", lambda p, x: tuple(sorted((*p, x))), members, self.pick(constant(1), self.die("d2"))
        )
        return self.pick(members, joined)

    def finished(self, term):
        return Term("\n".join([*self.statements, term.text]), term.odds)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def name(self):
        self.names_used += 1
        return f"v{self.names_used}"

    def term(self, kind, names, depth):
        return getattr(self, kind)(names, depth)

    def held(self, kind, names, share):
        """Perhaps a name of this kind. A die parameter holds odds, and anything else a value."""
        found = [name for name in names if names[name] == kind]
        if not found or not self.chance(share):
            return None
        name = self.pick(*found)
        return Term(name, lambda held: held[name] if kind == "die" else sure(held[name]))

    # Forms that give any kind of value

    def control(self, kind, names, depth):
        if depth <= 0 or not self.chance(0.3):
            return None
        callable_here = [call for gives, call in self.functions if gives == kind]
        if callable_here and self.chance(0.7):
            return self.pick(*callable_here)(names, depth - 1)
        return self.pick(self.let, self.let, self.let, self.branch, self.table)(kind, names, depth - 1)

    def branch(self, kind, names, depth):
        test, yes, no = self.truth(names, depth), self.term(kind, names, depth), self.term(kind, names, depth)
        return self.choice(f"(if {test.text} then {yes.text} else {no.text})", test, yes, no)

    def choice(self, text, test, yes, no):
        return Term(text, lambda held: then(test.odds(held), lambda met: (yes if met else no).odds(held), True))

    def table(self, kind, names, depth):
        if kind == "pool":
            return self.branch(kind, names, depth)
        key, low = self.number(names, depth), self.random.randint(0, 4)
        ranges = {f"{low}": (low, low), f"..{low + 1}": (-math.inf, low + 1), f"{low}..{low + 3}": (low, low + 3)}
        ranges[f"{low + 2}.."] = (low + 2, math.inf)
        rows = {written: self.term(kind, names, depth - 1) for written in self.random.sample(list(ranges), 4)}

        def row_of(value):
            for written in rows:
                if ranges[written][0] <= value <= ranges[written][1]:
                    return written
            raise Refused

        text = f"table({key.text}, " + ", ".join(f"{written}: {row.text}" for written, row in rows.items()) + ")"
        return Term(text, lambda held: then(changed(key.odds(held), row_of), lambda row: rows[row].odds(held), True))

    def let(self, kind, names, depth):
        bindings, names = [], dict(names)
        for _ in range(self.pick(1, 1, 2)):
            bound = self.pick("pool", "pool", "pool", "number", "count", "truth", "pair")
            value = self.term(bound, names, depth - self.pick(0, 1))
            hidden = [name for name in names if names[name] == bound]
            if bound == "pair" and self.chance(0.6):
                name = (self.name(), self.name())
                names.update(dict.fromkeys(name, "number"))
            else:
                name = self.pick(*hidden) if hidden and self.chance(0.2) else self.name()
                names[name] = bound
            bindings.append((name, value))
        condition = self.truth(names, min(depth, 1)) if self.chance(0.25) else None
        return self.holding(bindings, condition, self.term(kind, names, max(1, depth)))

    def holding(self, bindings, condition, body):
        def with_values(held, values):
            held = dict(held)
            for (name, _), value in zip(bindings, values, strict=False):
                held.update(zip(name, value, strict=True) if type(name) is tuple else [(name, value)])
            return held

        def odds(held):
            rolls = sure(())
            for term in [term for _, term in bindings] + [condition or constant(1)]:
                rolls = then(
                    rolls, lambda past, term=term: changed(term.odds(with_values(held, past)), lambda x: (*past, x))
                )
            remaining = brute.only(rolls, lambda values: values[-1]) if condition else rolls
            return then(remaining, lambda values: body.odds(with_values(held, values)))

        written = ", ".join(f"{str(name).replace(chr(39), '')} = {term.text}" for name, term in bindings)
        return Term(f"(let {written}{f' given {condition.text}' if condition else ''} in {body.text})", odds)

    def define(self):
        name, gives = self.name(), self.pick("number", "number", "pool", "pool", "truth")
        if self.chance(0.25):
            way = self.term(gives, {}, 1)
            self.statements.append(f"{name} = {way.text}")
            self.functions.append((gives, lambda *_: Term(name, way.odds)))
            return
        parameters = {self.name(): self.pick("pool", "pool", "number", "count", "die") for _ in range(self.pick(1, 2))}
        fuel = self.name() if self.chance(0.35) else None

        def call(names, depth, steps=None):
            given = [self.term("number" if kind == "die" else kind, names, depth) for kind in parameters.values()]
            given += [steps or self.count(names, 0)] if fuel else []
            kinds = {**parameters, fuel: "count"} if fuel else parameters

            def odds(held):
                rolled = [
                    sure(None) if kind == "die" else term.odds(held)
                    for kind, term in zip(kinds.values(), given, strict=True)
                ]
                return then(together(*rolled), lambda values: body.odds(arguments(held, values)))

            def arguments(held, values):
                return {
                    parameter: LazyOdds(term, held) if kinds[parameter] == "die" else value
                    for parameter, term, value in zip(kinds, given, values, strict=True)
                }

            return Term(f"{name}({', '.join(term.text for term in given)})", odds)

        body = self.term(gives, parameters, 2)
        if fuel:
            left = Term(fuel, lambda held: sure(held[fuel]))
            again = call(parameters, 1, applied("@ - @", operator.sub, left, self.pick(constant(1), self.die("d2"))))
            if gives == "number" and self.chance(0.6):
                again = applied("@ + @", operator.add, self.number(parameters, 1), again)
            spent = applied("@ <= 0", lambda x: x <= 0, left)
            body = self.choice(f"if {spent.text} then {body.text} else {again.text}", spent, body, again)
        written = [each + (": die" if kind == "die" else "") for each, kind in parameters.items()]
        self.statements.append(f"def {name}({', '.join(written + ([fuel] if fuel else []))}) = {body.text}")
        self.functions.append((gives, call))

    # Plain values

    def count(self, names, depth):
        choices = (constant(self.random.randint(0, 3)), self.die("d2"), self.die("d[0..2]"), self.die("d3"))
        return self.held("count", names, 0.5) or self.pick(*choices)

    def fixed_count(self, names, least=0):
        held = self.held("count", names, 0.6)
        if held:
            return applied("(@ + 1)", lambda x: x + 1, held) if least else held
        return constant(max(least, self.pick(0, 1, 1, 2, 2, 3, self.random.randint(1, self.most_dice + 1))))

    def number(self, names, depth):
        if held := self.held("die", names, 0.4):
            return Term(held.text, lambda values: values[held.text].odds())
        if found := self.control("number", names, depth):
            return found
        if depth <= 0:
            pool = self.held("pool", names, 0.5) or self.dice(names)
            literal = self.pick(*map(constant, (-1, 0, 1, 2, 3, 5)), Term("1.5", lambda _: sure(Fraction(3, 2))))
            found = self.held("number", names, 0.7) or self.held("count", names, 0.4)
            return found or self.pick(literal, applied("@", sum, pool), applied("@", sum, pool), self.die())
        if self.chance(0.65 if "pool" in names.values() else 0.3):
            return self.reading(names, depth)
        return self.pick(*[self.arithmetic] * 5, self.question, self.counting)(names, depth - 1)

    def arithmetic(self, names, depth):
        left, right = self.number(names, depth), self.number(names, depth)
        sign, division, rounding = self.pick(*ARITHMETIC), self.pick(*DIVISIONS), self.pick(*ROUNDINGS)
        return self.pick(
            *[applied(f"(@ {sign} @)", ARITHMETIC[sign], left, right)] * 4,
            applied(f"(@ {sign} @)", ARITHMETIC[sign], left, self.truth(names, depth)),
            applied(f"(@ {division} @)", DIVISIONS[division], left, self.pick(right, constant(2), constant(-3))),
            applied(f"{rounding}(@ / 2)", lambda x: ROUNDINGS[rounding](Fraction(x) / 2), left),
            applied("(-@ ^ 2)", lambda x: -(x**2), plain(left)),
            applied("(@ ^ @)", lambda x, power: Fraction(x) ** power, self.die("d3"), self.die("dF")),
            applied("min(@, @)", min, left, right),
            applied("max(@, @, 2)", lambda *values: max(2, *values), left, right),
            applied("clamp(@, 1, 4)", lambda x: min(max(x, 1), 4), left),
        )

    def question(self, names, depth):
        form, asked = self.pick(*QUESTIONS), self.number(names, depth)
        figure = QUESTIONS[form]
        if self.chance(0.3):
            form, asked, figure = "P(@)", self.truth(names, depth), brute.mean
        return Term(form.replace("@", asked.text), lambda held: sure(figure(settled(asked.odds(held)))))

    def counting(self, names, depth):
        total, written, most = self.random.randint(0, 6), self.pick(*SMALL_DICE), self.random.randint(0, 4)
        step = self.die(self.pick(*(name for name in STEP_DICE if self.endless or 0 not in SMALL_DICE[name])))
        step = self.pick(step, applied("@ + @", operator.add, step, self.die("d2")))
        faces, ordered, modulus = SMALL_DICE[written], self.chance(0.6), self.pick(None, None, 1, 4, 7)
        option, lengths = self.pick(
            ("", None), (f", throws={most}", [most]), (f", throws=1..{most + 1}", range(1, most + 2))
        )

        def ways(_):
            if lengths is None and min(faces) <= 0:
                raise Refused
            found = sum(brute.sequences(total, faces, length, ordered) for length in lengths or range(total + 1))
            return sure(found % modulus if modulus else found)

        option += ("" if ordered else ", ordered=false") + (f", mod={modulus}" if modulus else "")
        return self.pick(
            Term(f"ways({total}, {written}{option})", ways),
            Term(f"reach({total}, {step.text})", lambda held: sure(brute.reach(total, step.odds(held)))),
            Term(f"throws({total}, {step.text})", lambda held: brute.throws(total, step.odds(held))),
        )

    def truth(self, names, depth):
        if found := self.held("truth", names, 0.4) or self.control("truth", names, depth - 1):
            return found
        sign = self.pick(*COMPARISONS)
        if depth <= 0 or self.chance(0.6):
            other = self.number(names, depth - 1) if self.chance(0.3) else constant(self.random.randint(0, 5))
            return applied(f"(@ {sign} @)", COMPARISONS[sign], self.number(names, depth), other)
        left, right = self.truth(names, depth - 1), self.truth(names, depth - 1)
        return self.pick(
            self.choice(f"({left.text} and {right.text})", left, right, Term("", lambda _: sure(False))),
            self.choice(f"({left.text} or {right.text})", left, Term("", lambda _: sure(True)), right),
            applied("(not @)", operator.not_, left),
            applied("(2 <= @ < 5)", lambda x: 2 <= x < 5, self.number(names, depth - 1)),
            applied("(@ == @)", operator.eq, self.text(names, depth - 1), self.text(names, depth - 1)),
            applied(f"(@ {sign} @)", COMPARISONS[sign], self.pair(names, depth - 1), self.pair(names, depth - 1)),
            applied("(@ == (2, 1))", lambda sizes: sizes == (2, 1), self.sequence(names, depth - 1)),
        )

    def text(self, names, depth):
        word = self.pick("hit", "miss", "Crit")
        faces = Term('d{"hit": 2, "miss"}', lambda _: brute.die(["hit", "hit", "miss"]))
        return self.control("text", names, depth) or self.pick(faces, *[Term(f'"{word}"', lambda _: sure(word))] * 2)

    def pair(self, names, depth):
        if found := self.held("pair", names, 0.5) or self.control("pair", names, depth):
            return found
        if self.chance(0.3):
            count, faces = self.pick(0, 1, 2, 3), brute.die([(0, 0), (0, 2), (1, 0), (1, -1), (1, 0)])
            pool = Term(f"{count}d{{(0,0), (0,2), (1,0): 2, (1,-1)}}", lambda _: several(count, alone(faces)))
            picked = applied("filter(@, (a, b) -> a > b)", lambda values: tuple(x for x in values if x[0] > x[1]), pool)
            pool = self.pick(pool, picked, self.kept(pool, names))
            return applied("sum(@)", lambda values: (sum(x[0] for x in values), sum(x[1] for x in values)), pool)
        if depth > 0 and self.chance(0.2):
            sign, pairs = self.pick("+", "-"), [self.pair(names, depth - 1) for _ in range(2)]
            return applied(f"(@ {sign} @)", lambda left, right: tuple(map(ARITHMETIC[sign], left, right)), *pairs)
        return applied("(@, @)", lambda *both: both, self.number(names, depth - 1), self.number(names, depth - 1))

    def sequence(self, names, depth):
        pool = self.pool(names, depth - 1)
        forms = applied("sorted(@)", lambda values: values[::-1], pool), applied("set_sizes(@)", brute.set_sizes, pool)
        return self.control("sequence", names, depth) or self.pick(*forms)

    # Pools

    def reading(self, names, depth):
        pool, name, rank = self.pool(names, depth - 1), self.pick(*READINGS), self.fixed_count(names, least=1)
        return self.pick(
            *[applied(f"{name}(@)", READINGS[name], pool)] * 4,
            *[applied("@", sum, pool)] * 2,
            *[applied("count(@, @)", lambda values, test: sum(map(test, values)), pool, self.test(names))] * 3,
            applied("nth(@, @)", lambda values, k: values[-k] if k <= len(values) else 0, pool, rank),
            applied("sets(@, @)", lambda values, size: sum(n >= size for n in brute.set_sizes(values)), pool, rank),
            applied("wins(@, @)", lambda p, q: sum(map(operator.gt, p[::-1], q[::-1])), pool, self.pool(names, 0)),
        )

    def test(self, names, rolling=True):
        """A term whose outcomes are predicates."""
        low, sign, member = self.random.randint(0, 4), self.pick(*COMPARISONS), self.name()
        bound = self.number(names, 0) if rolling and self.chance(0.3) else constant(low)
        shift = self.held("count", names, 0.5) or constant(1)
        return self.pick(
            applied("@", lambda value: lambda x: x == value, plain(bound)),
            *[applied(f"{sign} @", lambda value: lambda x: COMPARISONS[sign](x, value), bound)] * 3,
            Term(f"{{{low}, {low + 2}}}", lambda _: sure(lambda x: x in (low, low + 2))),
            Term(f"{low}..{low + 1}", lambda _: sure(lambda x: whole_numbers([x]) and low <= x <= low + 1)),
            applied(f"{member} -> ({member} + @) % 2 == 0", lambda by: lambda x: (x + by) % 2 == 0, shift),
        )

    def die(self, written=None):
        written = written or self.pick(*SMALL_DICE, *["d4", "d6"] * 4)
        return Term(written, lambda _: brute.die(SMALL_DICE[written]))

    def modifier_test(self):
        number, sign = self.random.randint(1, 4), self.pick("", "", "<=", ">=")
        return f"{sign}{number}", lambda face: COMPARISONS[sign or "=="](face, number)

    def dice(self, names):
        if self.every_pool:
            return self.every_pool
        count = constant(self.pick(self.random.randint(0, self.most_dice), self.most_dice, self.most_dice - 1))
        varied, faces = self.chance(0.15), self.die()
        if varied:
            count = self.count(names, 0)
        if size := self.held("count", names, 0.15):
            varied, faces = True, Term(f"d({size.text} + 1)", lambda held: brute.die(range(1, held[size.text] + 2)))
        text, steps = (f"({count.text})" if varied else count.text) + faces.text, []
        if self.chance(0.15):
            (written, matches), depth = self.modifier_test(), self.pick(1, None)
            text += ("ro" if depth else "rr") + written
            steps.append(lambda one, _: brute.rerolled(one, matches, depth))
        style = self.pick("!", "!", "!!", "!p") if self.endless and self.chance(0.6) else None
        if style:
            trigger, explodes = self.modifier_test() if self.chance(0.3) else ("", None)
            text += style + trigger
            steps.append(lambda one, _: self.grown(brute.exploded(one, explodes, None, style == "!p"), style == "!!"))
        elif self.chance(0.2):
            test, most, compound = self.test(names, rolling=False), self.pick(0, 1, 1, 2), self.chance(0.3)
            form = self.pick("reroll", "explode", "explode", "explode highest")
            arguments = [text, *([] if " " in form else [test.text]), f"depth={most}"]
            text = f"{form.split()[0]}({', '.join(arguments + ['compound=true'] * (compound and form != 'reroll'))})"

            def chain(one, held):
                (predicate,) = test.odds(held).weights
                if form == "reroll":
                    return alone(brute.rerolled(one, predicate, most))
                return self.grown(brute.exploded(one, None if " " in form else predicate, most), compound)

            steps.append(chain)
            style = "function"
        if not style:
            steps.append(lambda one, _: alone(one))

        def odds(held):
            one = faces.odds(held)
            try:
                for step in steps:
                    one = step(one, held)
            except Refused:
                if set(count.odds(held).weights) == {0}:
                    raise TooBig from None  # whether no dice at values can be endless is left open
                raise
            return then(count.odds(held), lambda n: several(n, one)).at_least(Terms.EITHER if varied else 0)

        return Term(text, odds) if style == "function" else self.trimmed(Term(text, odds), clamps=True)

    def grown(self, chain, compound):
        return alone(changed(chain, sum)) if compound else chain

    def trimmed(self, pool, clamps):
        def modified(suffix, change):
            return Term(pool.text + suffix, lambda held, inner=pool: changed(inner.odds(held), change))

        if clamps and self.chance(0.1):
            pool = modified("min2", lambda values: tuple(max(x, 2) for x in values))
        if clamps and self.chance(0.1):
            pool = modified("max3", lambda values: tuple(min(x, 3) for x in values))
        if self.chance(0.25):
            suffix, amount = self.pick(*KEEP_MODIFIERS), self.random.randint(0, self.most_dice)
            pool = modified(f"{suffix}{amount}", lambda values: KEEPS[KEEP_MODIFIERS[suffix]](values, amount))
            if suffix == "dl" and self.chance(0.5):
                pool = modified("dh", lambda values: values[:-1])
        return pool

    def kept(self, pool, names):
        name = self.pick(*KEEPS)
        return applied(f"{name}(@, @)", KEEPS[name], pool, self.fixed_count(names))

    def pool(self, names, depth):
        if depth <= 0:
            return self.held("pool", names, 0.85) or self.dice(names)
        if found := self.control("pool", names, depth):
            return found
        first, second = self.pool(names, depth - 1), self.pool(names, self.pick(0, depth - 1))
        number, count, member = self.number(names, depth - 1), self.fixed_count(names), self.name()
        image, deck = self.image(member, names), self.pick(*SMALL_DICE)

        def mapped(held):
            def images(values):
                return merged(*(then(sure(x), lambda x: alone(image.odds({**held, member: x})), True) for x in values))

            return then(first.odds(held), images, decides=True)

        def of_count(roll):
            return lambda held: then(count.odds(held), lambda n: roll(n, held), count.text in names)

        def repeated(n, held):
            return several(n, alone(number.odds(held))) if n else sure(()).at_least(Terms.EITHER)

        def drawn(n, held):
            return then(first.odds(held), lambda values: brute.dealt(n, values)).at_least(Terms.EITHER * bool(names))

        braces = applied("{{@, @}}", lambda values, x: tuple(sorted((sum(values), x))), first, number)
        return self.pick(
            *[self.kept(first, names)] * 5,
            *[applied("pool(@, @)", lambda p, q: tuple(sorted(p + q)), first, second)] * 3,
            applied("pool(@, @)", lambda values, x: tuple(sorted((*values, x))), first, plain(number)),
            *[applied("filter(@, @)", lambda values, test: tuple(filter(test, values)), first, self.test(names))] * 2,
            applied("unique(@)", lambda values: tuple(sorted(set(values))), first),
            applied("without(@, @)", lambda p, q: tuple((Counter(p) - Counter(q)).elements()), first, second),
            applied("common(@, @)", lambda p, q: tuple((Counter(p) & Counter(q)).elements()), first, second),
            self.trimmed(braces, clamps=False),
            *[Term(f"map({first.text}, {member} -> {image.text})", mapped)] * 2,
            Term(f"repeat({count.text}, {number.text})", of_count(repeated)),
            Term(f"draw({count.text}, {deck})", of_count(lambda n, _: brute.dealt(n, SMALL_DICE[deck]))),
            Term(f"draw({count.text}, pool({first.text}))", of_count(drawn)),
        )

    def image(self, member, names):
        x = Term(member, lambda held: sure(held[member]))
        return self.pick(
            applied("-@", operator.neg, x),
            applied("@ // 2", lambda value: value // 2, x),
            applied("@ % 3", lambda value: value % 3, x),
            applied("@ + @", operator.add, x, self.number(names, 0)),
            self.choice(
                f"if {member} <= 1 then d2 else {member}", applied("@", lambda v: v <= 1, x), self.die("d2"), x
            ),
            self.number({**names, member: "number"}, 1),
        )


class LazyOdds(NamedTuple):
    """The argument of a die parameter: nothing is rolled, and nothing fails, until it is mentioned."""

    term: Term
    held: dict

    def odds(self):
        return self.term.odds(self.held)
