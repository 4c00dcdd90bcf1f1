"""A session keeps the games that it has solved, and answers as a fresh one would."""

import random
import threading

import pytest

import diceql
from diceql.isolated.workspace import Workspace
from diceql.runtime.processes.exploring import Explorer
from diceql.solve.floats import solver

PIG = """
goal = 30
sides = 6
def win(me, you, run) = if me + run >= goal then true else if run == 0 then go(me, you, run)
  else choose_max("roll": go(me, you, run), "hold": not win(you, me + run, 0))
def go(me, you, run) = let r = d(sides) in if r == 1 then not win(you, me, 0) else win(me, you, run + r)
"""
ALONE = """
goal = 14
def cost() = 1
def turns(score, run) = if score + run >= goal then cost() else if run == 0 then go(score, run)
  else choose_min("roll": go(score, run), "hold": 1 + turns(score + run, 0))
def go(score, run) = let r = d6 in if r == 1 then 1 + turns(score, 0) else turns(score, run + r)
"""
STRAIGHT = """
def throw(kept, left) = let dice = pool(kept, (4 - count(kept))d6) in
  if left == 1 then longest_run(dice) == 4 else choose_max(parts(dice), keep -> throw(keep, left - 1))
"""


@pytest.fixture
def rows(monkeypatch):
    """The calls that have been followed one by one."""
    found, row_of = [], Explorer.row_of
    monkeypatch.setattr(Explorer, "row_of", lambda explorer, call: found.append(call) or row_of(explorer, call))
    return found


def solved(program=PIG, question="P(win(0, 0, 0))", precision="approx", **settings):
    session = diceql.Session(precision=precision, **settings)
    session.run(program + question)
    return session


def said(session, text, **settings):
    """All that is printed, but for an estimate only its first digits."""
    try:
        results = session.run(text, **settings)
    except diceql.DiceError as error:
        return str(error)
    return [str(each) if each.distribution.exact else round(float(each.distribution.mean()), 7) for each in results]


@pytest.mark.parametrize("precision", ["approx", "auto"])
def test_choices_rolls_and_figures_need_no_new_graph(precision, transitions, rows):
    session, fresh = solved(precision=precision), diceql.Session(precision=precision)
    questions = ["for run in 2..20: choice(win(4, 9, run))", "P(win(2, 3, 0))", PIG + "P(win(0, 0, 0))"]
    del transitions[:], rows[:]
    session.run("other = 3; 3d6")
    answers = [said(session.copy(), question) for question in questions]
    traces = [session.roll("win(0, 0, 0)", seed=seed).trace for seed in range(2)]
    assert not transitions
    assert len(rows) < 200
    assert answers == [said(diceql.Session(precision=precision), PIG + question) for question in questions]
    assert traces[0] == fresh.roll(PIG + "win(0, 0, 0)", seed=0).trace


def test_the_means_of_one_pass_are_enough_to_choose_by(monkeypatch):
    question = "for run in 2..20: choice(win(4, 9, run))"
    with monkeypatch.context() as patched:
        patched.setattr(solver, "Layout", None)
        session = solved()
        chosen, trace = said(session, question), session.roll("win(0, 0, 0)", seed=3).trace
    monkeypatch.setattr(solver.one_pass, "means", lambda *_: None)
    assert chosen == said(solved(), question)
    assert trace == solved().roll("win(0, 0, 0)", seed=3).trace


def test_a_roll_leaves_its_game_for_the_next(rows):
    session = diceql.Session()
    first = session.roll(STRAIGHT + "throw(0d6, 3)", seed=1)
    del rows[:]
    assert session.roll("throw(0d6, 3)", seed=1).trace == first.trace
    assert len(rows) < 10


def test_a_call_that_rolls_its_arguments_is_known_by_them(rows):
    session = solved(STRAIGHT, "P(throw(2d6, 2))", "exact")
    del rows[:]
    again = said(session, "P(throw(2d6, 2))")
    assert not rows
    other = said(session, "P(throw(2d4, 2))")
    assert again == said(diceql.Session(), STRAIGHT + "P(throw(2d6, 2))")
    assert other == said(diceql.Session(), STRAIGHT + "P(throw(2d4, 2))") != again


def test_a_small_position_stays_exact_after_a_large_one():
    session = solved(precision="auto")
    assert not session.evaluate("P(win(0, 0, 0))").exact
    for question in ["P(win(27, 26, 0))", "win(24, 25, 3)", "win(30, 0, 0)", "P(win(2, 2, 0)) vs P(win(28, 28, 0))"]:
        assert session.evaluate(question).exact
    assert said(session, "P(win(27, 26, 0))") == said(diceql.Session(), PIG + "P(win(27, 26, 0))")
    for seed in range(8):
        trace = diceql.roll(PIG + "win(24, 28, 2)", seed=seed).trace
        assert session.roll("win(24, 28, 2)", seed=seed).trace == trace


@pytest.mark.parametrize("seed", range(3))
def test_any_history_answers_as_a_fresh_session_does(seed):
    pick, session, defined = random.Random(seed), diceql.Session(), [ALONE]
    session.run(ALONE)
    for _ in range(25):
        place = f"turns({pick.choice([0, 0, 2, 4, 11, 30])}, {pick.choice([0, 2, 3, 7])})"
        if pick.random() < 0.2:
            change = pick.choice(["goal = 13", "goal = 14", "def cost() = 5", "def cost() = 1", "def cost() = true"])
            defined.append(change)
            session.run(change)
        text = pick.choice(["mean({})", "choice({})", "variance({})", "P({} <= 2)", "with(mean({}), goal=12)"])
        settings = {"precision": pick.choice(["exact", "auto"])}
        settings |= pick.choice([{}, {}, {"overrides": {"goal": 11}}])
        fresh = diceql.Session()
        for program in defined:
            fresh.define(program)
        assert said(session, text.format(place), **settings) == said(fresh, text.format(place), **settings)


def test_another_precision_or_variable_gives_its_own_number():
    session = solved(ALONE, "mean(turns(0, 0))")
    assert not session.evaluate("mean(turns(0, 0))").exact
    exact = said(diceql.Session(), ALONE + "mean(turns(0, 0))")
    assert said(session, "mean(turns(0, 0))", precision="exact") == exact
    other = said(diceql.Session(), ALONE + "goal = 21; mean(turns(0, 0))")
    assert said(session, "mean(turns(0, 0))", precision="exact", variables={"goal": 21}) == other != exact


def test_a_mistake_outside_the_game_leaves_it_kept(transitions):
    session = solved()
    del transitions[:]
    for mistake in ["choice(win(30, 0, 0))", "choice(win(2, 2, 2)) + 1", "nothing"]:
        with pytest.raises(diceql.DiceError):
            session.run(mistake)
    assert session.evaluate("choice(win(2, 2, 2))") == diceql.evaluate('"roll"')
    assert not transitions


@pytest.mark.parametrize("ticks", [3, 40, 400, 2500])
def test_an_interrupted_statement_leaves_nothing_half_built(ticks, monkeypatch):
    question, tick, left = (
        "for score in 0..3: choice(turns(score, 9)) vs mean(turns(score, 0))",
        diceql.limits.Budget.tick,
        [ticks],
    )
    session = solved(ALONE, "choice(turns(8, 2))", "exact")

    def interrupted(budget, work=1):
        left[0] -= 1
        if not left[0]:
            raise KeyboardInterrupt
        tick(budget, work)

    monkeypatch.setattr(diceql.limits.Budget, "tick", interrupted)
    with pytest.raises(KeyboardInterrupt):
        session.run(question)
    assert said(session, question) == said(diceql.Session(), ALONE + question)


def test_a_kept_game_works_under_the_later_deadline(monkeypatch, transitions):
    session, clock = solved(), diceql.limits.monotonic
    del transitions[:]
    monkeypatch.setattr(diceql.limits, "monotonic", lambda: clock() + 3600)
    assert session.evaluate("variance(win(0, 0, 0))").mean() > 0
    assert session.roll("win(0, 0, 0)", seed=1).value in (True, False)
    assert not transitions


def least_memory(text):
    ladder = (diceql.Limits(memory_mb=round(4 * 1.1**step)) for step in range(60))
    return next(each for each in ladder if type(said(diceql.Session(None, each, precision="approx"), text)) is list)


@pytest.mark.parametrize("later", ["d250000", "goal = 31; P(win(0, 0, 0))"])
def test_a_kept_game_makes_way_for_what_needs_its_memory(later, transitions):
    limits = least_memory(PIG + later)
    session = solved(limits=limits)
    del transitions[:]
    session.run("choice(win(2, 2, 2))")
    assert not transitions
    assert len(session.run(later)) == 1
    del transitions[:]
    session.run("goal = 30; choice(win(2, 2, 2))")
    assert transitions


def test_a_worker_keeps_its_games_when_its_names_are_made_again(transitions):
    workspace = Workspace(print)
    workspace.draft(diceql.Limits(), "diceql", "approx").run(PIG + "P(win(0, 0, 0))")
    workspace.replay((), afresh=True)
    assert workspace.draft(diceql.Limits(), "diceql", "approx").run(PIG + "choice(win(2, 2, 2))")
    assert len(transitions) == 1


def test_threads_that_share_a_game_agree():
    session, answers = solved(ALONE, "choice(turns(8, 2))", "exact"), []
    question = "for score in 0..6, run in 2..7: choice(turns(score, run))"
    threads = [threading.Thread(target=lambda: answers.append(said(session.copy(), question))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == [said(diceql.Session(), ALONE + question)] * 3
