"""Any text gives an answer or a placed DiceError.

Short and seeded by default. DICEQL_FUZZ_SECONDS=1200 runs fresh seeds for that long, and also reports overruns.
"""

import itertools
import math
import os
import random
import re
import time
import traceback

from hostile_programs import hostile_program

import diceql

SECONDS = float(os.environ.get("DICEQL_FUZZ_SECONDS", "0"))
LIMITS = diceql.Limits(seconds=1, memory_mb=128) if SECONDS else diceql.Limits(seconds=0.03, memory_mb=32)
MOST_CPU_SECONDS, MOST_MEGABYTES = 3, 400
TOKEN_NAMES = re.compile(r"\$END|\b_*[A-Z]{2,}_[A-Z]+\b|\b_[A-Z]{2,}|\b([LR](PAR|BRACE|SQB)\w*|NAME|NUMBER|COMMA)\b")
ROUTES = ("exact", "approx", "auto", "roll")


def seeds():
    if not SECONDS:
        return range(400)
    end = time.monotonic() + SECONDS
    return itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(time.time_ns()))


def ending(program, route, seed):
    """How the program ends: "answer", or the name of its error."""
    try:
        if route == "roll":
            assert str(diceql.roll(program, limits=LIMITS, seed=seed))
            return "answer"
        for result in diceql.run(program, limits=LIMITS, precision=route):
            if len(result.distribution) < 1000:
                assert math.isclose(math.fsum(chance for _, chance in result.distribution.chances()), 1)
    except diceql.DiceError as error:
        assert error.span is not None
        assert 1 <= error.line <= program.count("\n") + 1
        assert 1 <= error.column <= len(program) + 1
        assert "^" in error.render()
        assert not TOKEN_NAMES.search(f"{error.message} {error.hint}"), error.message
        return type(error).__name__
    return "answer"


def peak_megabytes():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def test_any_text_gives_an_answer_or_a_placed_error():
    endings, faults = set(), []

    def report(fault):
        faults.append(f"{fault}\n  seed {seed}, {route}: {program[:300]!r}")
        print(faults[-1], flush=True)

    for seed in seeds():
        generator = random.Random(seed)
        program = hostile_program(generator)
        for route in generator.sample(ROUTES, 2):
            started, peak_before = time.process_time(), SECONDS and peak_megabytes()
            try:
                endings.add(ending(program, route, seed))
            except Exception:
                report(traceback.format_exc(limit=-3))
            if SECONDS and (spent := time.process_time() - started) > MOST_CPU_SECONDS:
                report(f"took {spent:.1f} s")
            if SECONDS and peak_megabytes() > max(MOST_MEGABYTES, peak_before):
                report(f"took {peak_megabytes():.0f} MB")
    assert not faults
    assert endings == {"answer", "ParseError", "EvaluationError", "LimitError"}
