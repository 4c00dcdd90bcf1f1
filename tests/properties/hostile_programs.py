"""Text that follows the grammar loosely or not at all, with no regard for kinds of value or for size."""

import re

SMALL = ("0", "1", "1", "2", "2", "3", "4", "5", "6", "6", "8", "10", "20")
HUGE = ("100", "1000", "30000", "1000000", "1000000000", "9" * 19, "1" + "0" * 40, "9" * 400, "7" * 5000)
NAMES = ("a", "b", "p", "x")
OPERATORS = ("+", "+", "-", "*", "/", "//", "%", "^", "==", "!=", "<", "<=", ">", ">=", "and", "or")

# Capital letters are the rules below: Expression, Number, Pool, Dice, Faces, Modifiers, Test, Variable, K a count.
RULES = {
    "E": (
        *("N", "N", "V", "V", "P", "P", "D", "E O E", "(E O E)", "(E O E)", "-E", "(not C)", "C", "(E, E)", "(E,)"),
        *('"hit"', "true", "1.5", "(if C then E else E)", "(let V = E in E)", "(let p = P in E O E)"),
        *("(let p = P in (R, R, R))", "(let p = P, x = P given C in R)", "(let (a, b) = E in E)", "f(E)", "g(E, E)"),
        *("abs(E)", "floor(E)", "ceil(E)", "trunc(E)", "round(E)", "min(E, E)", "max(E, E, E)", "clamp(E, E, E)"),
        *("table(E, ..N: E, N..N: E, N..: E)", "table(E, N: E)", "R", "R", "R", "R", "A", "A", "(E)[tag]"),
    ),
    "R": (
        *("sum(P)", "count(P)", "count(P, T)", "count(p, T)", "nth(P, K)", "largest_set(P)", "sets(P, K)", "P"),
        *("longest_run(P)", "distinct(P)", "wins(P, P)", "sorted(P)", "set_sizes(P)"),
    ),
    "A": (
        *("\0(C)", "mean(E)", "variance(E)", "stddev(E)", "median(E)", "quantile(E, 1/K)", "minimum(E)", "maximum(E)"),
        *("ways(K, dF)", "ways(K, E)", "ways(K, dF, throws=K)", "ways(K, dF, throws=K..K)", "ways(K, dF, mod=K)"),
        *("ways(K, dF, ordered=false)", "ways(K, dF, ordered=false, throws=K, mod=K)", "reach(K, E)", "throws(K, E)"),
    ),
    "P": (
        *("D", "D", "D", "D", "D", "D", "p", "p", "{E, E}M", "pool(P, P)", "pool(P, E, P)", "repeat(K, E)"),
        *("draw(K, dF)", "draw(K, P)", "explode(D)", "explode(D, T, depth=K)", "explode(D, T, compound=true)"),
        *("reroll(D, T)", "reroll(D, T, depth=K)", "highest(P, K)", "lowest(P)", "drop_highest(P)", "unique(P)"),
        *("drop_lowest(P, K)", "filter(P, T)", "map(P, x -> E)", "map(P, (a, b) -> E)", "without(P, P)"),
        *("common(P, P)", "(if C then P else P)"),
    ),
    "D": ("dF", "NdF", "NdF", "NdFM", "NdFM", "dFM", "(E)dFM", "V dF"),
    "F": (
        *("N", "N", "N", "N", "6", "6", "%", "\1", "(K)", "[K..K]", "[-N..N]", "{N, N, N}", "{N: K, N..N: K}", "{E}"),
        *('{"a", "b"}', "{(N, N), (N, N)}", "{1/N, 1.5}", "{E, E}"),
    ),
    "M": ("", "X", "X", "Y", "Y", "Z", "XY", "ZX", "ZXminNmaxNY", "minN", "maxN"),
    "X": ("!", "!", "!!", "!p", "!N", "!>=N", "!!<=N", "!p>=N"),
    "Y": ("kh", "khN", "klN", "dlN", "dhN", "dlNdhN", "kh(K)"),
    "Z": ("roN", "ro<=N", "rrN", "rr<=N", "rr>=N"),
    "T": ("N", ">=N", "<N", "!=N", "{N, N}", "N..N", "x -> C", ">=E", "E", "x -> x % 2 == 0"),
    "C": ("E >= N", "E == E", "E < E", "R > N", "N <= E <= N", "(C and C)", "(C or C)", "true"),
    "K": ("N", "N", "N", "N", "N", "V", "N^N", "E"),
    "S": (
        *("E", "E", "E", "E", "E", "R", "R", "A", "P", "V = E\nS", "def f(V) = E\nS", "def g(a, x: die) = E\nS"),
        *("def f(a) = if a <= 0 then E else E O f(a - E)\nf(K)", "def f(a) = if C then E else f(E)\nf(E)"),
        *('E vs E as "{a}"', 'for a in K..K: E as "{a}"', "for a in {E, N..N}, b in K..K: E", "S; S"),
    ),
    "O": OPERATORS,
    "V": NAMES,
}
SHORTEST = {"E": "N", "R": "D", "A": "N", "P": "D", "D": "NdN", "F": "N", "T": "N", "C": "D > N", "K": "N", "S": "E"}
LITERAL_CAPITALS = str.maketrans("\0\1", "PF")
PRELUDE = "a = 2; b = d4; p = 3d6; x = 1\ndef f(a) = a\ndef g(a, b) = a + b\n"
STRAY = (
    *"()[]{},:;.!=<>+-*/%^#\"\\'@$&|~?_\n\t\r\0 ",
    *("..", "->", "**", "\n  ", "−", "×", "≤", "≠", "“", "\u00a0", "\u2028", "\ud800", "é", "٣", "²", "\x1b[2J", "🎲"),
    *("let", "in", "given", "if", "then", "else", "not", "def", "for", "vs", "as", "die", "d", "D", "df", "d%", "kh"),
    *("r1", "cs>7", "e6", "x", "-L", "1e9", "1_000", "0.", "count", "ways", "depth=", "[fire]", "d6", "2d6", "!p"),
)
TOKEN = re.compile(r"\d+|[A-Za-z_]+|.", re.DOTALL)


def grown(random, huge_share):
    def expand(rule, depth):
        if rule == "N":
            return random.choice(HUGE if random.random() < huge_share else SMALL)
        form = SHORTEST[rule] if depth <= 0 and rule in SHORTEST else random.choice(RULES[rule])
        return re.sub("[A-Z]", lambda found: expand(found[0], depth - 1), form)

    return PRELUDE + expand("S", random.randint(2, 5)).translate(LITERAL_CAPITALS)


def soup(random):
    pieces = random.choices(STRAY + SMALL + NAMES, k=random.randint(1, 12))
    return "".join(piece + random.choice(("", " ")) for piece in pieces)


def mutated(random):
    tokens = TOKEN.findall(grown(random, 0.02).removeprefix(PRELUDE))
    for _ in range(random.randint(1, 3)):
        place = random.randrange(len(tokens) + 1)
        inserted = random.choice(([], [random.choice(STRAY)], random.sample(tokens, min(2, len(tokens)))))
        tokens[place : place + random.randint(0, 2)] = inserted
    return PRELUDE + "".join(tokens)


WRAPPERS = (
    *("(@)", "-@", "not @", "{@}", "{@, 1}", "(@,)", "(@, @)", "abs(@)", "d{@}", "(@)d2", "2^@", "@^2", "f(@)"),
    *("let a = @ in a", "let a = d2 in @", "if d2 == 1 then 1 else @", "mean(@)", "highest(@, 2)", "pool(@, d4)"),
    *("pool(@, @)", "map(@, x -> x + 1)", "map(d2, x -> @)", "repeat(2, @)", "explode(@)", "reroll(@, 1)", "@ + @"),
    *("@ * @", "filter(@, >1)", "without(@, d6)", "unique(@)", "sorted(@)", "draw(1, @)", "throws(3, @)", "d{@}!"),
)
JOINERS = (" + ", " * ", " - ", " / ", " < ", " and ", " or ", " vs ", "\n", "; ", "\n + ", " ^ ", " ")
LISTS = ("{@}", "{@}kh2", "(@)", "pool(@)", "max(@)", "d{@}", "count(3d6, {@})", "for a in {@}: a", "f(@)")


def stretched(random):
    """Deep nesting, long chains and long lists, written out or built up through names."""
    core = random.choice(("1", "3", "d6", "2d6", "d6!", "a", "p", "true", "(1, 2)", '"t"', "d1000", "1/3"))
    times = random.choice((5, 30, 95, 101, 1000, 20_000))
    wrapper = random.choice(WRAPPERS)
    shape = random.randrange(6)
    if shape == 0:
        before, _, after = wrapper.partition("@")
        return PRELUDE + before * times + core + after.replace("@", core) * times
    if shape == 1:
        return PRELUDE + random.choice(JOINERS).join([core] * times)
    if shape == 2:
        return PRELUDE + random.choice(LISTS).replace("@", ", ".join([core] * times))
    step = wrapper.replace("@", "v")
    if shape == 3:
        return f"{PRELUDE}v = {core}\n" + f"v = {step}\n" * times + "v"
    if shape == 4:
        return f"{PRELUDE}let v = {core}" + f", v = ({step})" * times + " in v"
    return f"{PRELUDE}def h(v, n) = if n == 0 then v else h({step}, n - 1)\nh({core}, {times})"


def hostile_program(random):
    kind = random.random()
    if kind < 0.1:
        return soup(random)
    if kind < 0.3:
        return mutated(random)
    if kind < 0.34:
        return stretched(random)
    return grown(random, random.choice((0, 0, 0.05, 0.3)))
