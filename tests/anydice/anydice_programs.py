"""Random AnyDice programs that follow grammar/anydice.lark, and damaged copies of them."""

import re

NAMES = ("A", "B", "C", "N", "S")
OPERATORS = ["+", "+", "+", "-", "-", "*", "/", "^", "&", "|", "=", "!=", "<", "<=", ">", ">=", "@", "@", "d"]
BUILTINS = [
    "absolute ?",
    "? contains ?",
    "count ? in ?",
    "explode ?",
    "highest ? of ?",
    "lowest ? of ?",
    "middle ? of ?",
    "maximum of ?",
    "reverse ?",
    "sort ?",
    "highest of ? and ?",
    "lowest of ? and ?",
    "highest ? of ? and ?",
    "lowest ? of ? and ?",
    "highest ? of ? and ? and ?",
]
SHAPES = ("first ?", "? or ?", "if ? else ?", "", "? ? ?", "absolute ?", "next ?")
SMALL_NUMBERS = (0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 12)
HUGE_NUMBERS = (50, 300, 1000, 10**5, 10**7, 2**61 - 1, 2**63, 10**30, 10**400, 10**4000)
STRAYS = (*'\\"{}[]():,.?#!-dé\0\n', "..", "else", "result:", "output", "function:", "set", "named", '"[A]"', "loop")


class Writer:
    """With `huge`, some numbers are far beyond what any limit allows."""

    def __init__(self, random, huge=False):
        self.random = random
        self.huge = huge
        self.shapes = random.sample(SHAPES, random.randint(0, 3))

    def program(self):
        lines = [f"A: {self.number()} B: {self.dice()} N: {self.number()} S: {self.sequence(0)}"]
        lines += [f"C: {self.number()}"] * (self.random.random() < 0.85)
        lines += [self.function(shape) for shape in self.shapes]
        lines += [self.statement(2, inside=False) for _ in range(self.random.randint(0, 3))]
        lines += [f"output {self.call(shape, 1)}" for shape in self.shapes]
        return "\n".join([*lines, f"output {self.expression(2)}"])

    def function(self, shape):
        def parameter(_):
            return self.random.choice(NAMES) + self.random.choice(("", ":?", ":n", ":n", ":n", ":s", ":s", ":d"))

        return f"function: {re.sub('[?]', parameter, shape)} {self.block(2, inside=True, ends=0.9)}"

    def block(self, depth, inside, ends=0.3):
        statements = [self.statement(depth, inside) for _ in range(self.random.randint(0, 2))]
        if inside and self.random.random() < ends:
            statements.append(f"result: {self.expression(2)}")
        return "{ " + " ".join(statements) + " }"

    def statement(self, depth, inside):
        choice, name = self.random.random(), self.random.choice(NAMES)
        if depth and choice < 0.25:
            arms = [f"if {self.condition()} {self.block(depth - 1, inside)}" for _ in range(self.random.randint(1, 3))]
            return " else ".join(arms + [self.block(depth - 1, inside)] * (choice < 0.1))
        if depth and choice < 0.45:
            return f"loop {name} over {self.sequence(1)} {self.block(depth - 1, inside)}"
        if inside or choice < 0.65:
            return f"{name}: {self.expression(2)}"
        if choice < 0.7 and self.shapes:
            return self.function(self.random.choice(self.shapes))
        if choice < 0.85:
            return f"output {self.expression(2)}"
        if choice < 0.92:
            return f'set "position order" to "{self.random.choice(("lowest", "highest"))} first"'
        return f'set "{self.random.choice(("maximum function", "explode"))} depth" to {self.number() or 1}'

    def condition(self):
        name = self.random.choice(NAMES)
        guarded = self.random.choice((f"#{name}", f"1@{{{name}}}", f"[maximum of {name}]", "N", "A"))
        return f"{guarded} {self.random.choice('=<>')} {self.number()}" if self.random.random() < 0.9 else name

    def number(self):
        return self.random.choice(HUGE_NUMBERS if self.huge and self.random.random() < 0.15 else SMALL_NUMBERS)

    def dice(self):
        faces = self.number() if self.random.random() < 0.7 else self.sequence(0)
        return f"{self.random.choice(('', '', 2, 2, 3, self.number()))}d{faces}"

    def sequence(self, depth):
        items = []
        for _ in range(self.random.choice((0, 1, 1, 2, 2, 2, 3, 3))):
            item = self.expression(depth) if depth else str(self.number() * self.random.choice((1, 1, -1)))
            if self.random.random() < 0.25:
                item = f"{self.random.choice((1, -1, 'N' if depth else 2))}..{self.number()}"
            items.append(item + f":{self.number()}" * (self.random.random() < 0.15))
        return "{" + ", ".join(items) + "}"

    def call(self, shape, depth):
        def argument(_):
            text = self.dice() if self.random.random() < 0.4 else self.expression(depth)
            return f"({text})" if "? ?" in shape else text

        return f"[{re.sub('[?]', argument, shape)}]"

    def expression(self, depth):
        choice = self.random.random()
        if not depth or choice < 0.2:
            name = self.random.choice(NAMES)
            return self.random.choice((name, name, name, str(self.number()), str(self.number()), self.dice()))
        if choice < 0.55:
            operator = self.random.choice(OPERATORS)
            left = (
                self.random.choice((self.number(), self.sequence(0))) if operator == "@" else self.expression(depth - 1)
            )
            text = f"{left} {operator} {self.expression(depth - 1)}"
            return f"({text})" if choice < 0.35 else text
        if choice < 0.65:
            return f"{self.random.choice('-+!#d')} {self.expression(depth - 1)}"
        if choice < 0.73:
            return self.sequence(depth - 1)
        return self.call(self.random.choice(self.shapes if self.shapes and choice < 0.85 else BUILTINS), depth - 1)


def damaged(program, random):
    tokens = re.findall(r'"[^"]*"|\w+|\S', program)
    for _ in range(random.randint(1, 3)):
        place = random.randrange(len(tokens))
        tokens[place : place + random.randint(0, 2)] = random.choice(
            ([], [random.choice(STRAYS)], [random.choice(tokens)])
        )
    return " ".join(tokens[: random.randrange(len(tokens))] if random.random() < 0.2 else tokens)
