"""A slow and plain AnyDice that shares no code with diceql: it lists every ordered roll, in Fractions."""

import itertools
import operator
import re
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

LEVELS = [("&", "|"), ("=", "!=", "<", "<=", ">", ">="), ("+", "-"), ("*", "/"), ("^",), ("@",), ("d",)]
COMPARISONS = dict(
    zip(LEVELS[1], (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge), strict=True)
)
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: int(Fraction(a, b)) if b else 0,
    "^": lambda a, b: int(Fraction(a) ** b) if a or b >= 0 else 0,
    "&": lambda a, b: bool(a and b),
    "|": lambda a, b: bool(a or b),
}


class Refused(Exception):
    """The program has an error."""


class TooBig(Exception):
    """Listing its rolls would take too long."""


class Die(NamedTuple):
    count: int
    chances: dict


EMPTY = Die(0, {})


class Reader:
    """Recursive descent over a program that is known to be well formed."""

    def __init__(self, text):
        self.tokens = [*re.findall(r'"[^"]*"|\d+|[A-Z_]+|[a-z]+|[<>!]=|\.\.|\S', text), "end"]

    def take(self, *wanted):
        return self.tokens.pop(0) if not wanted or self.tokens[0] in wanted else None

    def statements(self):
        found = []
        while not self.take("}", "end"):
            found.append(self.statement())
        return found

    def block(self):
        self.take("{")
        return self.statements()

    def statement(self):
        word = self.take()
        if word == "if":
            condition, body = self.expression(), self.block()
            otherwise = [] if not self.take("else") else [self.statement()] if self.tokens[0] == "if" else self.block()
            return word, condition, body, otherwise
        if word == "loop":
            name, _ = self.take(), self.take("over")
            return word, name, self.expression(), self.block()
        if word == "output":
            return word, self.expression()
        if word == "set":
            name, _ = self.take(), self.take("to")
            return word, name[1:-1], ("literal", self.take()[1:-1]) if self.tokens[0][0] == '"' else self.expression()
        self.take(":")
        if word == "function":
            return word, *self.heading(), self.block()
        return ("result", self.expression()) if word == "result" else ("assign", word, self.expression())

    def heading(self):
        shape, parameters = [], []
        while self.tokens[0] not in ("{", "end"):
            word = self.take()
            shape.append(word if word.islower() else None)
            if not word.islower():
                parameters.append((word, self.take() if self.take(":") else "?"))
        return tuple(shape), parameters

    def expression(self, level=0):
        if level == len(LEVELS):
            sign = self.take("-", "+", "!", "#", "d")
            return ("prefix", sign, self.expression(level)) if sign else self.atom()
        left = self.expression(level + 1)
        while sign := self.take(*LEVELS[level]):
            left = "binary", sign, left, self.expression(level + 1)
        return left

    def atom(self):
        token, parts = self.take(), []
        if token == "(":
            return (self.expression(), self.take(")"))[0]
        if token == "{":
            while not self.take("}"):
                first = self.expression()
                last = self.expression() if self.take("..") else None
                parts.append((first, last, self.expression() if self.take(":") else ("literal", 1)))
                self.take(",")
            return "sequence", parts
        if token == "[":
            while not self.take("]"):
                parts.append(self.take() if self.tokens[0].islower() and self.tokens[0] != "d" else self.expression())
            return "call", parts
        return ("literal", int(token)) if token.isdigit() else ("variable", token)


def mix(weighted):
    chances = defaultdict(Fraction)
    for outcome, chance in weighted:
        chances[int(outcome)] += chance
    whole = sum(chances.values())
    if whole and max(chance.denominator for chance in chances.values()).bit_length() > 2000:
        raise TooBig
    return Die(1, {outcome: chance / whole for outcome, chance in chances.items()}) if whole else EMPTY


def number(value):
    if type(value) is Die:
        raise Refused
    return value if type(value) is int else sum(value)


class Reference:
    def __init__(self, steps=6000):
        self.steps = steps
        self.outputs = []
        self.scopes = [{}]
        self.settings = {"position order": "highest first", "maximum function depth": 10, "explode depth": 2}
        self.functions = {}
        for heading, body in self.builtins().items():
            shape, parameters = Reader(heading).heading()
            self.functions[shape] = parameters, body

    def builtins(self):
        def pooled(best):
            return lambda n, *pools: sum(sorted(itertools.chain(*pools), reverse=best)[: max(n, 0)])

        def kept(die, n, pick):
            return mix([(0, 1)]) if n <= 0 else mix((sum(pick(roll)), p) for roll, p in self.rolls(die).items())

        def middle(n, die):
            skip = max(0, (die.count - n) // 2)
            return kept(die, n, lambda roll: roll[skip : skip + n])

        def explode(die):
            one = result = self.total(die)
            for _ in range(self.settings["explode depth"] if one else 0):
                top = max(one)
                again = [(top + more, one[top] * p) for more, p in result.items()]
                result = mix([(x, p) for x, p in one.items() if x != top] + again).chances
            return Die(1, result) if one else die

        return {
            "absolute N:n": abs,
            "S:s contains N:n": lambda s, n: int(n in s),
            "count V:s in S:s": lambda v, s: sum(a == b for a in v for b in s),
            "explode D:d": explode,
            "highest N:n of D:d": lambda n, die: kept(die, n, lambda roll: sorted(roll)[-n:]),
            "lowest N:n of D:d": lambda n, die: kept(die, n, lambda roll: sorted(roll)[:n]),
            "middle N:n of D:d": middle,
            "highest N:n of A:s and B:s": pooled(True),
            "highest N:n of A:s and B:s and C:s": pooled(True),
            "lowest N:n of A:s and B:s": pooled(False),
            "lowest N:n of A:s and B:s and C:s": pooled(False),
            "highest of A:n and B:n": max,
            "lowest of A:n and B:n": min,
            "maximum of D:d": lambda die: max(self.total(die), default=0),
            "reverse S:s": lambda s: s[::-1] or 0,
            "sort S:s": lambda s: tuple(sorted(s, reverse=self.descending)),
        }

    @property
    def descending(self):
        return self.settings["position order"] == "highest first"

    def spend(self, steps):
        self.steps -= steps
        if self.steps < 0:
            raise TooBig

    def rolls(self, die):
        self.spend(die.count + len(die.chances) ** min(die.count, 30))
        found = defaultdict(Fraction)
        for roll in itertools.product(die.chances, repeat=die.count) if die.chances else ():
            chance = 1
            for face in roll:
                chance *= die.chances[face]
            found[tuple(sorted(roll, reverse=self.descending))] += chance
        return dict(sorted(found.items(), reverse=self.descending and die.count > 1))

    def total(self, value):
        if type(value) is not Die:
            return {number(value): Fraction(1)}
        return mix((sum(roll), chance) for roll, chance in self.rolls(value).items()).chances

    def run(self, statements):
        for kind, *parts in statements:
            self.spend(1)
            result = None
            if kind == "assign":
                self.scopes[-1][parts[0]] = self.value(parts[1])
            elif kind == "result":
                result = self.value(parts[0])
            elif kind == "if":
                result = self.run(parts[1] if self.of_type(parts[0], int) else parts[2])
            elif kind == "loop":
                for member in self.of_type(parts[1], tuple):
                    self.scopes[-1][parts[0]] = member
                    if (result := self.run(parts[2])) is not None:
                        break
            elif kind == "output":
                value = self.value(parts[0])
                self.outputs.append(self.total(self.dice(1, value) if type(value) is tuple else value))
            elif kind == "set":
                self.settings[parts[0]] = self.value(parts[1])
            else:
                self.functions[parts[0]] = parts[1:]
            if result is not None:
                return result
        return None

    def of_type(self, expression, wanted):
        if type(value := self.value(expression)) is not wanted:
            raise Refused
        return value

    def value(self, expression):
        kind, *parts = expression
        self.spend(1)
        if kind == "literal":
            return parts[0]
        if kind == "variable":
            for scope in reversed(self.scopes):
                if parts[0] in scope:
                    return scope[parts[0]]
            raise Refused
        if kind == "prefix":
            return self.prefix(parts[0], self.value(parts[1]))
        if kind == "binary":
            return self.binary(parts[0], self.value(parts[1]), self.value(parts[2]))
        if kind == "sequence":
            return tuple(member for item in parts[0] for member in self.item(*item))
        arguments = [self.value(part) for part in parts[0] if type(part) is not str]
        return self.call(tuple(part if type(part) is str else None for part in parts[0]), arguments)

    def item(self, first, last, times):
        value = self.value(first)
        if last:
            low, high = number(value), number(self.value(last))
            self.spend(max(0, high - low))
            value = tuple(range(low, high + 1))
        members = value if type(value) is tuple else tuple(sorted(self.total(value)))
        times = max(0, number(self.value(times)))
        self.spend(times * (len(members) + 1))
        return members * times

    def prefix(self, sign, value):
        if sign in "+d":
            return value if sign == "+" else self.dice(1, value)
        if sign == "#":
            return value.count if type(value) is Die else len(value if type(value) is tuple else str(abs(value)))
        if type(value) is not Die:
            return -number(value) if sign == "-" else int(not number(value))
        if sign == "-" or not value.chances:
            return Die(value.count, {-face: chance for face, chance in value.chances.items()})
        return mix((not outcome, chance) for outcome, chance in self.total(value).items())

    def binary(self, sign, a, b):
        if sign in "d@":
            return self.dice(a, b) if sign == "d" else self.at(a, b)
        function = COMPARISONS.get(sign) or ARITHMETIC[sign]
        if Die not in (type(a), type(b)) and sign in COMPARISONS:
            if type(a) is type(b):
                return int(function(a, b))
            return sum(function(x, b) for x in a) if type(a) is tuple else sum(function(a, x) for x in b)
        left, right = self.total(a), self.total(b)
        self.spend(len(left) * len(right))
        if any(abs(x) > 10**40 for x in (*left, *right)) or (sign == "^" and any(abs(x) > 30 for x in right)):
            raise TooBig
        if Die not in (type(a), type(b)):
            if sign == "^" and number(b) < 0:
                raise Refused
            return int(function(number(a), number(b)))
        if sign in "+-|" and (left or right):
            left, right = left or {0: 1}, right or {0: 1}
        return mix((function(x, y), p * q) for x, p in left.items() for y, q in right.items())

    def dice(self, count, faces):
        if type(faces) is int:
            self.spend(abs(faces))
            faces = tuple(range(1, faces + 1)) or tuple(range(faces, 0)) or (0,)
        if type(faces) is tuple:
            faces = mix((face, 1) for face in faces)
        if type(count) is Die:
            totals = [(self.total(self.dice(n, faces)), p) for n, p in self.total(count).items()]
            return Die(1, mix((x, p * q) for total, p in totals for x, q in total.items()).chances)
        count = number(count)
        if not faces.chances:
            return EMPTY
        if count in (0, 1):
            return faces if count else mix([(0, 1)])
        return Die(abs(count), {face if count > 0 else -face: chance for face, chance in self.total(faces).items()})

    def at(self, positions, value):
        if type(positions) is Die:
            raise Refused
        positions = positions if type(positions) is tuple else (positions,)

        def pick(members):
            return sum(members[position - 1] for position in positions if 1 <= position <= len(members))

        if type(value) is int:
            digits = [int(digit) for digit in str(abs(value))]
            return pick(digits if self.descending else digits[::-1]) * (-1 if value < 0 else 1)
        if type(value) is tuple:
            return pick(value)
        if value.count and not value.chances and 1 not in positions:
            return mix([(0, 1)])
        return mix((pick(roll), chance) for roll, chance in self.rolls(value).items())

    def cases(self, kind, value):
        """The values that a parameter takes, each with its chance, or with None where it doesn't expand."""
        if type(value) is Die and kind in "ns":
            return sorted(self.total(value).items()) if kind == "n" else list(self.rolls(value).items())
        if kind == "d" and type(value) is not Die:
            value = mix([(number(value), 1)])
        return [(number(value) if kind == "n" else (value,) if kind == "s" and type(value) is int else value, None)]

    def call(self, shape, arguments):
        if shape not in self.functions:
            raise Refused
        if len(self.scopes) > self.settings["maximum function depth"]:
            return EMPTY
        parameters, body = self.functions[shape]
        given = [(kind, value) for (_, kind), value in zip(parameters, arguments, strict=True)]
        self.scopes.append({})
        results = []
        for backwards in itertools.product(*[self.cases(*pair) for pair in reversed(given)]):
            self.spend(1)
            values, chance = [value for value, _ in reversed(backwards)], 1
            for (name, _), (value, share) in zip(reversed(parameters), backwards, strict=True):
                self.scopes[-1][name] = value
                chance *= share or 1
            result = body(*values) if callable(body) else self.run(body)
            results.append((EMPTY if result is None else result, chance))
        self.scopes.pop()
        if any(type(value) is Die and kind in "ns" for kind, value in given):
            return mix((x, p * q) for result, p in results for x, q in self.total(result).items())
        summed = any(type(value) is tuple and kind == "n" for kind, value in given)
        return sum(results[0][0]) if summed and type(results[0][0]) is tuple else results[0][0]


def outputs_of(program, steps=6000):
    """Each output as a dict from outcomes to chances."""
    reference = Reference(steps)
    reference.run(Reader(program).statements())
    return reference.outputs
