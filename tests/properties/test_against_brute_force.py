"""Random programs give what plain enumeration gives, with the planner and without it."""

import random
import re
from collections import Counter

import pytest
from agreement import assert_agrees, by_brute_force, in_floats, never_listed, on_tables, planned, unplanned
from brute_force import Refused, Terms
from random_programs import Writer

EVERY_ROUTE = (planned, never_listed, on_tables, unplanned)
ESTIMATED_IN_FLOATS = re.compile(r"\b(P|mean|variance|median|quantile|minimum|maximum|reach)\(")


def compare(write, programs, steps, routes):
    """How many programs of each kind were compared."""
    kinds = Counter()
    for seed in range(programs):
        program = write(random.Random(seed))
        expected = by_brute_force(program, steps)
        if expected is None:
            continue
        try:
            assert_agrees(program.text, expected, routes)
        except Exception as fault:
            fault.add_note(f"seed {seed}:\n{program.text}")
            raise
        kinds["refused" if expected is Refused else "cut" if expected.lost else expected.terms] += 1
    return kinds


def test_programs_from_the_whole_language():
    kinds = compare(lambda generator: Writer(generator).program(), 500, 4000, EVERY_ROUTE)
    assert min(kinds["refused"], kinds[Terms.COUNTED], kinds[Terms.LOWEST]) > 20


@pytest.mark.parametrize("write", [Writer.held_pool_program, Writer.scoring_program, Writer.mixed_keep_program])
def test_pools_with_fast_paths_of_their_own(write):
    assert compare(lambda generator: write(Writer(generator)), 100, 5000, EVERY_ROUTE).total() > 50


@pytest.mark.parametrize("write", [Writer.reading_program, Writer.held_pool_program])
def test_pools_too_large_to_be_listed(write):
    kinds = compare(lambda generator: write(Writer(generator, most_dice=7)), 80, 15_000, [planned])
    assert kinds.total() > 25


@pytest.mark.parametrize("write", [Writer.reading_program, Writer.held_pool_program])
def test_endless_explosions_stay_within_their_bound(write):
    kinds = compare(lambda generator: write(Writer(generator, most_dice=2, endless=True)), 70, 20_000, [planned])
    assert kinds["cut"] >= 5


def test_floats_on_programs_that_ask_no_question():
    def write(generator):
        while True:
            program = Writer(generator, most_dice=4).program()
            if not ESTIMATED_IN_FLOATS.search(program.text):
                return program

    assert compare(write, 200, 4000, [in_floats]).total() > 120


def test_endless_recursion_stays_within_its_bound():
    assert (
        compare(lambda generator: Writer(generator, most_dice=2).recursive_program(), 50, 20_000, [planned])["cut"] > 10
    )
