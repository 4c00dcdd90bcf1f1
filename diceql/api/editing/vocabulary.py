"""Each dialect's functions, keywords and topics of help."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from diceql.results import Definition, Help

# Each AnyDice built-in's group, signature, summary and example.
_ANYDICE = (
    ("keep", "[highest N of DICE]", "The sum of the N highest dice.", "[highest 3 of 4d6]"),
    ("keep", "[highest of A and B]", "The greater of two numbers.", "[highest of d20 and d20]"),
    ("keep", "[highest N of A and B]", "The sum of the N highest in two pools.", "[highest 2 of 2d6 and d8]"),
    ("keep", "[highest N of A and B and C]", "The same, in three pools.", "[highest 2 of d4 and d6 and d8]"),
    ("keep", "[lowest N of DICE]", "The sum of the N lowest dice.", "[lowest 1 of 2d20]"),
    ("keep", "[lowest of A and B]", "The lesser of two numbers.", "[lowest of 2d6 and 10]"),
    ("keep", "[lowest N of A and B]", "The sum of the N lowest in two pools.", "[lowest 2 of 2d6 and d8]"),
    ("keep", "[lowest N of A and B and C]", "The same, in three pools.", "[lowest 2 of d4 and d6 and d8]"),
    ("keep", "[middle N of DICE]", "The sum of the N dice in the middle.", "[middle 1 of 3d20]"),
    ("dice", "[explode DIE]", 'Adds a roll on the top outcome, up to "explode depth" times.', "[explode d6]"),
    ("dice", "[maximum of DICE]", "The greatest total that the dice can show.", "[maximum of 3d6]"),
    ("sequences", "[count VALUES in SEQUENCE]", "How often the values occur.", "[count {5, 6} in 4d6]"),
    ("sequences", "[SEQUENCE contains N]", "1 if the number occurs, and otherwise 0.", "[3d6 contains 6]"),
    ("sequences", "[reverse SEQUENCE]", "The sequence from its end to its start.", "1@[reverse {1, 2, 3}]"),
    ("sequences", "[sort SEQUENCE]", 'The sequence in "position order", at first descending.', "1@[sort {2, 3, 1}]"),
    ("numbers", "[absolute N]", "The number without its sign.", "[absolute d6 - d6]"),
)

# Each topic's examples, with what they mean.
_DICEQL_TOPICS = {
    "dice": (
        ("3d6 + 2", "three six-sided dice, plus two"),
        ("10d[0..5]", "faces from 0 to 5"),
        ("d{1, 1, 2, 3}", "listed faces"),
        ("d{0: 4, 1: 2}", "four blank faces, and two with a 1"),
        ("d% + 4dF", "a percentile die and Fate dice"),
        ("(1d4)d6", "a rolled number of dice"),
        ("{2d6, d12}kh1", "a pool of totals"),
    ),
    "modifiers": (
        ("4d6kh3", "keep the highest three; also kl, dl and dh"),
        ("2d6ro<=2", "reroll once; rr rerolls until it doesn't match"),
        ("3d6!", "explode; !! adds each chain up, and !p penetrates"),
        ("3d6!>=5", "explode on 5 and 6"),
        ("4d6min2", "each die counts as at least 2; also max"),
    ),
    "let": (
        ("let r = d20 in (r >= 11, r >= 19)", "roll once, and use the result twice"),
        ("let a = d6, b = d6 given a != b in a + b", "only the rolls where the condition holds"),
    ),
    "if": (("if d20 >= 12 then 2d6 else 0", "one roll decides what is rolled next"),),
    "def": (
        ("attack = d20 + 5", "name a way to roll; each mention rolls anew"),
        ("def twice(r) = r + r", "an argument is rolled once"),
        ("def best(x: die) = max(x, x)", "a die parameter is rolled at each mention"),
    ),
    "records": (
        ("(hp: d10, mp: 3)", "a tuple whose places have names"),
        ("let r = (hp: d10, mp: 3) in r.hp + r.mp", "one place; at(t, 1) goes by position"),
        ("put((hp: d10, mp: 3), mp=0)", "a copy with one place changed"),
        ("let ((a, b), c) = ((d4, d6), d8) in a + b - c", "patterns nest"),
    ),
    "decisions": (
        ("let r = d6 in choose_max(r, d6)", "decide first, by the mean, and roll only that option"),
        ("let p = 3d6 in choose_max(parts(p), keep -> sum(keep) + (3 - count(keep))d6)", "which dice to keep"),
        ('for r in 1..6: choice(choose_max("keep": r, "again": d6))', "the strategy"),
    ),
    "recursion": (
        ("def turns(s) = if s >= 20 then 0 else 1 + turns(s + d6); mean(turns(0))", "a function may call itself"),
        ("iterate(10, 0, s -> max(0, s + dF))", "the state after ten steps"),
        ("long_run(0, s -> min(3, max(0, s + dF)))", "the state in an endless game"),
    ),
    "vs": (('3d6 vs d20 as "flat"', "side by side; as gives a label"),),
    "for": (
        ("for n in 1..6: n d6", "a result for each value"),
        ("for n in 1..3, dc in {5, 10}: P(n d6 >= dc)", "a grid"),
        ("ac = 15; hit = d20 >= ac; for ac in 12..14: P(hit)", "a top-level name changes wherever it is read"),
    ),
    "use": (('use "rules.dice"; attack', "take the definitions of a file, and skip its results"),),
    "collections": (
        ("sum(map(1..6, n -> n * n))", "a closed range stands for a pool"),
        ('count(draw(7, deck("land": 24, "spell": 36)), "land")', "a hand from a deck"),
        ("let c = deck(1..6: 2), a = draw(2, c) in wins(a, draw(2, without(c, a)))", "two hands from one deck"),
        ("draw(2, deck(1..4), weight=c -> c)", "likelier in proportion to the weight"),
        ('table(2d6, {2, 11..12}: "rare", 3..10: "usual")', "a row may list values"),
        ("fold(5d6, 0, (best, value, n) -> max(best, value * n))", "visit each value shown, with its count"),
    ),
}
_ANYDICE_TOPICS = {
    "dice": (
        ("output 3d6 + 2", "three six-sided dice, plus two"),
        ("output 10d{0..5}", "faces from 0 to 5"),
        ("output d{0:4, 1:2}", "four blank faces, and two with a 1"),
        ("output 2@4d6", "the second highest of four dice"),
    ),
    "output": (('output d20 named "flat"', "show a result; named gives a label"),),
    "variables": (("ATTACK: d20 + 5", "a name in capitals, for a number, sequence or die"),),
    "function": (
        ("function: twice R:n { result: R + R }", "a number parameter takes each total in turn"),
        ("function: best R:s { result: 1@R }", "a sequence parameter takes each roll, sorted"),
        ("output [twice d6]", "a call goes in square brackets"),
    ),
    "if": (("if 2 > 1 { output d6 } else { output d8 }", "the condition is a number; to test a roll, use a function"),),
    "loop": (('loop N over {1..3} { output Nd6 named "[N]d6" }', "a result for each value"),),
    "set": (
        ('set "explode depth" to 5', "how often explode may add a roll"),
        ('set "maximum function depth" to 20', "how deep calls may go"),
        ('set "position order" to "lowest first"', "which end of a roll @ counts from"),
    ),
}
_D20_TOPICS = {
    "dice": (
        ("1d20 + 5 to hit", "words after a space are a comment"),
        ("2d6[fire] + 3", "a tag"),
        ("1d%", "a die of 0, 10, 20 and so on to 90"),
        ("(1d4, 1d6)kh1", "a set of totals"),
        ("3d6 / 2", "the result loses its fraction"),
    ),
    "operations": (
        ("4d6kh3", "keep the highest three; p drops"),
        ("4d6k>2", "a selector is h3, l3, >3, <3, or 3 for that value"),
        ("2d6ro<3", "reroll once; rr rerolls until it doesn't match"),
        ("3d6e6", "explode; ra adds one die at most"),
        ("4d6mi2", "each die counts as at least 2; also ma"),
    ),
}
TOPICS: dict[str, Mapping[str, Sequence[tuple[str, str]]]] = {
    "diceql": _DICEQL_TOPICS,
    "anydice": _ANYDICE_TOPICS,
    "d20": _D20_TOPICS,
}
_SAME_TOPIC: dict[str, dict[str, str]] = {
    "d20": {},
    "diceql": {"in": "let", "given": "let", "then": "if", "else": "if", "as": "vs"},
    "anydice": {"named": "output", "result": "function", "else": "if", "over": "loop", "to": "set"},
}


def functions(dialect: str = "diceql") -> list[Help]:
    """The built-in functions. An AnyDice function goes by its first word, which several may share."""
    if dialect == "anydice":
        return [
            Help(words_of(signature)[0], group, signature, summary, f"output {example}")
            for group, signature, summary, example in _ANYDICE
        ]
    from diceql.runtime.builtins import BUILTINS

    return (
        [builtin.description for builtin in BUILTINS.values() if builtin.description.group]
        if dialect == "diceql"
        else []
    )


def words_of(call: str) -> list[str]:
    """The words that name an AnyDice function, in a signature or in a call with no other inside it."""
    return [word for word in re.findall(r"(?<![a-z:])[a-z]+", call) if word != "d"]


def keywords(dialect: str = "diceql") -> list[str]:
    if dialect == "anydice":
        from diceql.anydice.syntax import lexer

        return sorted(lexer.KEYWORDS)
    from diceql.syntax.lexer import KEYWORDS

    return sorted({*KEYWORDS, "use"}) if dialect == "diceql" else []


def topic_of(definition: Definition) -> str:
    """An AnyDice function, whose name is its whole heading, goes by its first word."""
    words = words_of(definition.name) if definition.name.startswith("[") else []
    return words[0] if words else definition.name


def examples(word: str, dialect: str = "diceql") -> Sequence[tuple[str, str]]:
    """The examples of a topic, or of the one that a keyword belongs to, with what they mean."""
    return TOPICS[dialect].get(_SAME_TOPIC[dialect].get(word, word), ())


def latest_definitions(definitions: Iterable[Definition]) -> list[Definition]:
    """The present meaning of each name. A value and a function may share one."""
    return list({(each.kind, each.name): each for each in definitions}.values())
