"""Random programs. Short and seeded by default; DICEQL_FUZZ_SECONDS=1200 shares that time among fresh seeds."""

import itertools
import math
import os
import random
import re
import time

import pytest
from anydice_programs import Writer, damaged
from anydice_reference import Refused, TooBig, outputs_of

import diceql

SECONDS = float(os.environ.get("DICEQL_FUZZ_SECONDS", "0"))
TIGHT = diceql.Limits(seconds=0.1, memory_mb=32)
TOKEN_NAMES = re.compile(r"\$END|[LR](PAREN|BRACE|BRACKET)|VARIABLE|COMPARE|COLON|NUMBER")


def generators(short_run, share):
    if not SECONDS:
        return map(random.Random, range(short_run))
    end = time.monotonic() + share * SECONDS
    return map(random.Random, itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(time.time_ns())))


def answer_or_error(program, **options):
    try:
        return diceql.run(program, dialect="anydice", **options)
    except diceql.DiceError as error:
        assert error.span is not None, program
        assert "^" in error.render(), program
        assert not TOKEN_NAMES.search(error.message + error.hint), program
        return error
    except Exception as error:
        pytest.fail(f"{error!r} from:\n{program}")


def test_answers_match_the_brute_force():
    compared = 0
    for generator in generators(400, share=0.5):
        program, precision = Writer(generator).program(), generator.choice(("exact", "auto", "approx"))
        try:
            expected = outputs_of(program)
        except TooBig:
            continue
        except Refused:
            assert isinstance(answer_or_error(program), diceql.EvaluationError), program
            continue
        results = answer_or_error(program, precision=precision)
        assert isinstance(results, list), f"{results}\n{program}"
        got = [{x: r.distribution.probability(x) for x in r.distribution.outcomes()} for r in results]
        wanted = [pytest.approx(output, abs=1e-11) for output in expected] if precision == "approx" else expected
        assert got == wanted, program
        compared += 1
    assert compared > 50


def test_damaged_programs_give_an_answer_or_a_placed_error():
    kinds = set()
    for generator in generators(500, share=0.15):
        kinds.add(type(answer_or_error(damaged(Writer(generator).program(), generator), limits=TIGHT)))
    assert diceql.ParseError in kinds


def test_huge_numbers_give_an_answer_or_a_placed_error():
    kinds = set()
    for generator in generators(150, share=0.35):
        program, precision = Writer(generator, huge=True).program(), generator.choice(("exact", "auto", "approx"))
        results = answer_or_error(program, limits=TIGHT, precision=precision)
        kinds.add(type(results))
        for result in results if isinstance(results, list) else ():
            if len(result.distribution):
                assert math.isclose(math.fsum(chance for _, chance in result.distribution.chances()), 1), program
    assert diceql.LimitError in kinds
