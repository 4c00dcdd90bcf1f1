"""`for`, `with` and overrides give what the program gives with the number typed into it."""

import itertools
import random
from fractions import Fraction

import pytest

import diceql
from diceql import evaluate, run
from diceql.runtime.processes.process import Process

# Each sets n to {n}, and is asked its last line.
MODELS = [
    "n = {n}\ndef f() = d20 + n >= 15\nP(f())",
    "n = {n}\na = d6 + n\nb = a + a\nb - a",
    "n = {n}\ndef g() = n\ndef f(n) = n * 10 + g()\nf(7) + (let n = 1 in n + g())",
    "n = {n}\ndie = d(n)\nsame = die\nways(6, same)",
    "n = {n}\ncards = d{{1..n: 2}}\nlargest_set(draw(3, cards))",
    "n = {n}\np = n d4\nexplode(p, 4, depth=1) + count(p, 1)",
    "n = {n}\np = n d6\nlet q = p in count(q, >=4) - highest(q)",
    "n = {n}\nk = n - 1\n5d4kh(k)",
    "n = {n}\nface = d4 * n\n2d{{face}}",
    "n = {n}\nhero = (hp: 2 * n, ac: 12)\nput(hero, ac=d2).hp + hero.ac",
    'n = {n}\nt = table(d6, ..n: "low", 1..: "high")\nt',
    "n = {n}\ndef best(x: die) = max(x, x)\nroll = d(n) + n\nbest(roll)",
    "n = {n}\ndef walk(x) = if x == 0 then false else if x == n + 2 then true else walk(x + d{{-1, 1}})\nP(walk(1))",
    "n = {n}\ndef turns(x) = if x >= 2 * n then 0 else 1 + turns(x + d3 - 1)\nmean(turns(0))",
    "n = {n}\ndef a(x) = if x > n then 1 else b(x + d2)\ndef b(x) = if x > n then 0 else a(x + d2)\ngame = a(0)\ngame",
    "n = {n}\ndef play(k) = if k == n then d6 else let r = d6 in choose_max(r, play(k + 1))\nmean(play(1))",
    'n = {n}\ndef ask() = choose_max("sure": n, "risk": d4)\nfirst = ask()\nchoice(first)',
    "n = {n}\ndef f(t, x) = if t >= 3 * n then x else f(t + 1, clamp(x + d3 - 2, 0, 3))\nf(0, 1)",
    "n = {n}\ndef step(s) = clamp(s + d3 - 2, 0, n)\niterate(3, 0, s -> step(s)) + long_run(0, s -> step(s))",
    "n = {n}\ndef hit(x) = x > n\ncount(4d6, x -> hit(x))",
    "n = {n}\nx = max(n, 1)\ndef max(a, b) = 100\ndef f() = n\ny = f()\ndef f() = -n\n(x, y, f(), max(1, 2))",
    "n = {n}\nm = 1\na = n + m\nm = 100\na + m",
    "n = {n}\nlimit = n + 1\nlet r = d6 given r > limit in r",
    "n = {n}\nmean(d(n)!) + mean(throws(n, d2))",
    "n = {n}\nm = 5\ndef f() = n * m\ng = with(f(), m=n + 1)\ng + f()",
]
VALUES = (2, 3, 4)


def chances(distribution):
    return {outcome: distribution.probability(outcome) for outcome in distribution.outcomes()}


def table(distribution):
    assert distribution.exact or len(distribution) == 1
    return chances(distribution), distribution.total


def typed(model, value):
    return table(evaluate(model.format(n=value)))


def parted(model):
    return model.format(n=3).rsplit("\n", 1)


@pytest.mark.parametrize("model", MODELS)
def test_each_way_equals_typing_the_number(model):
    rules, question = parted(model)
    wanted = [typed(model, value) for value in VALUES]
    assert [table(each.distribution) for each in run(f"{rules}\nfor n in 2..4: {question}")] == wanted
    held = run(f"{rules}\nfor v in 2..4: with({question}, n=v)")
    assert [table(each.distribution) for each in held] == wanted
    session = diceql.Session()
    session.run(rules)
    for value, expected in zip(VALUES, wanted, strict=True):
        assert table(evaluate(f"{rules}\nwith({question}, n={value})")) == expected
        assert table(evaluate(model.format(n=3), overrides={"n": value})) == expected
        assert table(session.evaluate(question, overrides={"n": value})) == expected
    assert table(session.evaluate(question)) == typed(model, 3)


@pytest.mark.parametrize("model", MODELS)
def test_a_rolled_value_is_rolled_once(model):
    rules, question = parted(model)
    mixed = {}
    for value in VALUES:
        for outcome, chance in chances(evaluate(model.format(n=value))).items():
            mixed[outcome] = mixed.get(outcome, 0) + chance / 3
    assert chances(evaluate(f"{rules}\nwith({question}, n=d3 + 1)")) == mixed


@pytest.mark.parametrize("model", MODELS)
def test_rolls_throw_the_same_dice(model):
    rules, question = parted(model)
    for seed in range(3):
        wanted = diceql.roll(model.format(n=4), seed=seed)
        for text in (f"for n in {{4}}: {question}", f"with({question}, n=4)", f"with({question}, n=n + 1)"):
            rolled = diceql.roll(f"{rules}\n{text}", seed=seed)
            assert rolled.value == wanted.value == rolled.tree.value
            assert [die.face for die in rolled.dice] == [die.face for die in wanted.dice]
            assert rolled.trace


def random_model(rng):
    """Names and functions that read a, b and each other."""
    terms, lines = ["a", "b", "d2", "1"], []
    for number in range(6):
        left, right, test = (rng.choice(terms) for _ in range(3))
        body = rng.choice([f"{left} + {right}", f"{left} - 2 * {right}", f"(if {test} > 2 then {left} else {right})"])
        if rng.random() < 0.5:
            lines.append(f"v{number} = {body}")
            terms += [f"v{number}"] * 2
        else:
            own = rng.choice("abx")
            lines.append(f"def f{number}({own}) = {body} + {own}")
            terms += [f"f{number}({rng.choice(terms)})"] * 2
    return "\n".join(lines), f"{terms[-1]} + {terms[-3]}"


@pytest.mark.parametrize("seed", range(40))
def test_random_models(seed):
    rules, question = random_model(random.Random(seed))
    pairs = list(itertools.product((1, 3), (2, 5)))
    wanted = [table(evaluate(f"a = {a}; b = {b}\n{rules}\n{question}")) for a, b in pairs]
    for sweep in (
        f"for a in {{1, 3}}, b in {{2, 5}}: {question}",
        f"for a in {{1, 3}}, j in {{2, 5}}: with({question}, b=j)",
        f"for i in {{1, 3}}, j in {{2, 5}}: with(with({question}, a=b, b=a), a=j, b=i)",
    ):
        assert [table(each.distribution) for each in run(f"a = 0; b = 0\n{rules}\n{sweep}")] == wanted


@pytest.mark.parametrize(
    ("program", "value"),
    [
        ("n = 1; def f(k) = if k == 0 then n else with(f(k - 1), n=2 * n); f(10)", 1024),
        ("n = 1; def f(k) = if k == 0 then n else n + with(f(k - 1), n=5); f(3)", 16),
        ("hp = 9; def t() = if hp <= 0 then 0 else 1 + with(t(), hp=hp - d{0, 1}); mean(t())", 18),
        ("n = 1; def f() = n; with(f() + with(f(), n=10 * n) + f(), n=2)", 24),
        ("n = 1; a = n; n = 5; with(a + n, n=2)", 4),
        ("p = 1d6; def f() = count(p, >=1); mean(with(f(), p=3d6))", 3),
        ("p = 1d6; def f() = p - p; maximum(with(f(), p=3d6))", 0),
        ("n = 1; let n = 7 in with(n, n=n + 1)", 8),
        ("use = 2; def with(x) = x + use; with(1)", 3),
    ],
)
def test_with(program, value):
    assert evaluate(program).value == value


@pytest.mark.parametrize(
    ("question", "pointed", "words"),
    [
        ("with(d20 >= armour, armor=3)", "armor", 'did you mean "armour"'),
        ("let x = 1 in with(x, x=3)", "x", "top-level"),
        ("with(f(), f=3)", "f", "is a function"),
        ("with(armour)", "with(armour)", "a name to set"),
        ("with(armour, 3)", "3", "which name"),
        ("with(armour, armour=1, armour=2)", "armour=2", "twice"),
    ],
)
def test_with_is_refused(question, pointed, words):
    with pytest.raises(diceql.EvaluationError) as caught:
        evaluate(f"armour = 15; def f() = 1; {question}")
    assert caught.value.span.text == pointed
    assert words in f"{caught.value.message} {caught.value.hint}"


def test_labels_and_later_loops_see_the_value():
    program = 'level = 1; hp = 8 * level; hit = d6 + level\nfor level in 2..3, x in {hp}: x as "{hp} {hit} {other}"'
    found = [(each.label, each.distribution.value) for each in run(program)]
    assert found == [("16 d6 + level {other}", 16), ("24 d6 + level {other}", 24)]


def test_a_game_is_solved_once_for_each_number_that_it_reads(monkeypatch):
    begun, begin = [], Process.__init__
    monkeypatch.setattr(Process, "__init__", lambda self, *given: (begun.append(given[1]), begin(self, *given))[1])
    rules = "n = 1; k = 1; def f() = n\ndef a(x) = x >= 9 or a(x + d2 - 1)\ndef b(x) = x >= n or b(x + d2 - 1)\n"
    for sweep, games in [
        ("for i in 1..5: P(a(i))", 1),
        ("for n in 1..5: P(a(0)) + f()", 1),
        ("for k in 1..4, n in 1..3: P(b(k)) + P(a(n))", 4),
    ]:
        begun.clear()
        run(rules + sweep)
        assert len(begun) == games


@pytest.mark.parametrize(
    ("question", "noted"),
    [
        ("let hit = 9 in P(win())", "with(win(), hit=hit)"),
        ("let hit = 9, r = win() in r", "with(win(), hit=hit)"),
        ("let hit = 9 in attack", "with(attack, hit=hit)"),
        ("def f(hit) = win()\nf(9)", "with(win(), hit=hit)"),
        ("map(1..3, hit -> P(win()))", "with(win(), hit=hit)"),
        ("with(d6, hit=1)", "doesn't read hit"),
        ("let hit = 9 in hit + win()", ""),
        ("let hit = 9 in d6", ""),
        ("let r = win(), hit = 9 in r", ""),
        ("def f(hit) = with(win(), hit=hit)\nf(9)", ""),
    ],
)
def test_a_value_that_reaches_nothing_gets_a_note(question, noted):
    notes = evaluate(f"hit = 5\nattack = d20 + hit\ndef win() = attack >= 15\n{question}").notes
    assert [noted in note for note in notes] == [True] * bool(noted)


@pytest.mark.parametrize(
    ("dialect", "program", "value", "noted"),
    [
        ("diceql", "HP = 30; HP = HP + 1; HP", 41, False),
        ("diceql", "HP = HP + 1; HP", 41, False),
        ("diceql", "def f() = HP + 2; HP = f(); HP", 42, False),
        ("diceql", "s = (HP: 3); HP = s.HP; HP", 40, False),
        ("diceql", "2 * HP", 80, False),
        ("diceql", "HP = 30; old = HP; HP = old + 1; HP", 41, False),
        ("diceql", "HP = 30; HP = 50; HP = HP + 1; HP", 51, True),
        ("anydice", "HP: 30 HP: HP + 1 output HP", 41, False),
        ("anydice", "HP: HP + 1 output HP", 41, False),
        ("anydice", "function: f { result: HP + 2 } HP: [f] output HP", 42, False),
        ("anydice", "HP: 30 TWICE: 2 * HP output TWICE", 80, False),
        ("anydice", "HP: 30 output 1dHP > 0", 1, False),
        ("anydice", "HP: 30 HP: 50 output HP", 50, True),
        ("anydice", "loop HP over {7} { output HP }", 7, True),
    ],
)
def test_overrides(dialect, program, value, noted):
    found = evaluate(program, dialect=dialect, overrides={"HP": 40})
    assert (found.value, len(found.notes)) == (value, noted)
    rolled = diceql.roll(program, dialect=dialect, overrides={"HP": 40})
    assert (rolled.value, len(rolled.notes)) == (value, noted)


@pytest.mark.parametrize(("dialect", "program"), [("diceql", "HP = 30; HP"), ("anydice", "HP: 30 output HP")])
def test_a_variable_that_is_replaced_gets_a_note(dialect, program):
    found = evaluate(program, {"HP": 40}, dialect=dialect)
    assert found.value == 30
    assert "overrides" in found.notes[0]


def test_an_override_that_can_do_nothing_is_refused():
    for call in (evaluate, run, diceql.roll):
        with pytest.raises(diceql.EvaluationError, match="armor") as caught:
            call("armour = 3; armour  # not armor", overrides={"armor": 1})
        assert "armour" in caught.value.hint
        for dialect in ("diceql", "d20"):
            with pytest.raises(diceql.EvaluationError, match="no name"):
                call("3d6", dialect=dialect, overrides={"n": 1})
    with pytest.raises(diceql.EvaluationError, match="mapping"):
        evaluate("n", overrides=[("n", 1)])


@pytest.mark.parametrize(
    ("dialect", "program", "question"),
    [("diceql", "HP = 30; HP = HP + 1; HP", "HP"), ("anydice", "HP: 30 HP: HP + 1 output HP", "output HP")],
)
def test_a_session_overrides_each_program(dialect, program, question):
    session = diceql.Session(dialect=dialect, overrides={"HP": 40})
    assert [session.evaluate(program).value for _ in range(2)] == [41, 41]
    assert session.evaluate(question).value == 41
    assert session.evaluate(program, overrides={"HP": 1}).value == 2
    assert session.copy().evaluate(program).value == 41
    assert session.evaluate("d1", dialect="d20").value == 1


def test_anydice_refuses_to_override_what_it_has_worked_out():
    session = diceql.Session(dialect="anydice")
    session.run("HP: 30 TWICE: 2 * HP")
    with pytest.raises(diceql.EvaluationError, match="TWICE from HP"):
        session.evaluate("output TWICE", overrides={"HP": 40})


def test_an_override_may_be_a_roll():
    assert evaluate("x = 1; x - x", overrides={"x": evaluate("d2")}).probability(0) == Fraction(1, 2)


def test_an_estimate_is_never_written_as_a_fraction():
    roll = diceql.roll('s = stddev(3d6); for x in {s}, y in {s}: (1/3, d{x, x}) as "{x} {s}"')
    assert roll.trace == "2.958039892 2.958039892 (y=2.958039892): (1/3, d{x, x} (2.958039892)) = (1/3, 2.958039892)"
    assert roll.markdown.endswith("(2.958039892)) = **(1/3, 2.958039892)**")


@pytest.mark.parametrize(
    ("over", "values"),
    [
        ("(3, 1, 3)", [3, 1, 3]),
        ("t", [(1, 2), (3, 4)]),
        ("{t}", [((1, 2), (3, 4))]),
        ("{(1, 2), (3, 4)}", [(1, 2), (3, 4)]),
        ("(1..3)", [1, 2, 3]),
        ("cards", [1, 1, 2, 2]),
        ('deck("a", "b")', ["a", "b"]),
        ("{5, 7, 6}kh2", [6, 7]),
        ("map(1..3, n -> n * n)", [1, 4, 9]),
        ("filter(cards, >5)", []),
        ("2d1", [1, 1]),
        ("sorted(cards)", [2, 2, 1, 1]),
    ],
)
def test_for_goes_over_a_tuple_or_a_pool(over, values):
    found = run(f"t = ((1, 2), (3, 4)); cards = deck(1..2: 2); x = 0; def f() = x\nfor x in {over}: f()")
    assert [each.distribution.value for each in found] == values


@pytest.mark.parametrize(
    ("over", "words"),
    [*((over, "chance") for over in ("d6", "50d50", "(1, d2)", "d6!", "d6 + 1")), ("5", "single"), ('"ab"', "single")],
)
def test_for_refuses_anything_else(over, words):
    with pytest.raises(diceql.EvaluationError, match=words) as caught:
        run(f"for x in {over}: x")
    assert caught.value.span.text == over


PASSING = "a = 1; h = a; def k() = h; def g(x: die) = with(x, a=5); def f(y: die) = g(y + 0); "


@pytest.mark.parametrize("call", ["g(h)", "g(a)", "g(k())", "f(h)"])
def test_with_refuses_a_passed_roll_that_reads_the_name(call):
    for question in (call, f"with({call}, a=7)", f"for a in 1..2: {call}", f"g(d6) vs {call}"):
        with pytest.raises(diceql.EvaluationError, match="can't reach into") as refusal:
            run(PASSING + question)
        assert refusal.value.hint.endswith(f"with({call}, a=5)")
    assert evaluate(f"{PASSING}with({call}, a=5)").value == 5


def test_with_takes_any_other_passed_roll_and_hides_a_local_name():
    assert evaluate("a = 1; h = a; def g(x: die) = with(x + h, a=5); g(2d1)").value == 7
    assert evaluate("a = 1; let a = 3 in with(a, a=5)").value == 5


@pytest.mark.parametrize("loops", ["x in {stddev(d6)}", "x in {(stddev(d6), 1)}", "y in 1..2, x in {stddev(d6), 1}"])
@pytest.mark.parametrize("body", ["1", "d2"])
def test_an_estimate_heads_its_row_as_a_decimal(loops, body):
    text = str(run(f"for {loops}: {body}")[0])
    assert "1.707825128" in text
    assert "/5000" not in text
