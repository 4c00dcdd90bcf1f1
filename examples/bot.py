"""A dice bot in miniature: each line of input is a stranger's name and message, and gets a line of Markdown in reply.

ann: !roll d20 + 5 # to hit    rolls, and calls out a natural 20 or 1
ann: !r 2d6ro1[fire] + 3 burn  the same, in the notation of the d20 package
ann: !odds attack = d20 + 5    defines a name for her own later messages
ann: !odds attack >= 15        works out the chances
"""

import re
import sys
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from operator import eq

import diceql

LIMITS = diceql.Limits(seconds=1, memory_mb=128, dice=1000)
LONGEST_MESSAGE = 2000
LONGEST_REPLY = 300
LISTED_OUTCOMES = 6
LISTED_RESULTS = 5
REMEMBERED_USERS = 1000
DIALECTS = {"!roll": "diceql", "!r": "d20"}
NATURALS = {20: " Critical hit!", 1: " Fumble!"}


def spelled(outcome: object, estimated: bool = False) -> str:
    """A fraction would make an estimate look exact. Python refuses to print an int of more than 4,300 digits."""
    if isinstance(outcome, tuple):
        names = [f"{name}: " for name in outcome._fields] if isinstance(outcome, diceql.Record) else [""] * len(outcome)
        places = (name + spelled(place, estimated) for name, place in zip(names, outcome, strict=True))
        return f"({', '.join(places)})"
    try:
        if estimated and isinstance(outcome, Fraction):
            return f"{Decimal(str(outcome.numerator)) / Decimal(str(outcome.denominator)):.4g}"
        return str(outcome).lower() if isinstance(outcome, bool) else str(outcome)
    except ValueError:
        return "a very long number" if isinstance(outcome, int) else first_line(diceql.Distribution([outcome]))


def first_line(answer: diceql.Distribution | diceql.Result) -> str:
    """A single value in the library's words: it rounds a long fraction, and shows a chance as a percentage."""
    return str(answer).partition("\n")[0]


def percent(chance: float) -> str:
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"


def quoted(text: str) -> str:
    """Errors and labels hold the stranger's text, which a code span keeps from being markup or a mention."""
    line = re.sub(r"[`\s]+", " ", text)
    return f"`{line[:LONGEST_REPLY]}{'...' * (len(line) > LONGEST_REPLY)}`"


def rolled(roll: diceql.Roll) -> str:
    shown = roll.markdown if len(roll.markdown) <= LONGEST_REPLY else quoted(spelled(roll.value, not roll.exact))
    tags = ", ".join(f"{spelled(total, not roll.exact)} {tag}" for tag, total in roll.totals.items() if tag)
    asides = [quoted(text) for text in (tags, *roll.notes[:1]) if text]
    return " ".join([shown + NATURALS.get(roll.natural or 0, ""), *asides])


def labelled(result: diceql.Result) -> str:
    values = ", ".join(f"{name}={spelled(value)}" for name, value in result.bindings)
    return f"{result.label}{f' ({values})' if values else ''}: {odds(result)}"


def odds(result: diceql.Result) -> str:
    distribution, estimates = result.distribution, result.distribution.estimates()
    if distribution.sampled:
        kept = f", {distribution.kept:,} kept" * (distribution.kept != distribution.trials)
        return f"(simulated, {distribution.trials:,} trials{kept}, 95% intervals) {simulated(distribution)}"
    mark, estimated = "" if distribution.exact else " (not exact)", bool(estimates)
    if bounds := next((each.describe() for each in estimates if not each.digits), ""):
        return (bounds if distribution.numeric and len(distribution) == 1 else f"one figure is {bounds}") + mark
    if len(distribution) == 1:
        if isinstance(distribution.value, Fraction) and distribution.exact:
            return first_line(result._replace(bindings=(), named=False))
        return spelled(distribution.value, estimated) + mark
    if len(distribution) <= LISTED_OUTCOMES:
        return ", ".join(f"{spelled(each, estimated)} {percent(p)}" for each, p in distribution.chances()) + mark
    low, middle, high = (spelled(distribution.quantile(share), estimated) for share in (0.05, 0.5, 0.95))
    return f"median {middle}, usually {low} to {high}{mark}"


def simulated(distribution: diceql.Distribution) -> str:
    """Every figure with its interval. One that the trials can't settle is left out, and a note says why."""
    if intervals := [each.describe() for each in distribution.estimates()]:
        return ", ".join(intervals)
    if distribution.numeric and not isinstance(distribution.outcomes()[0], bool):
        mean = distribution.moments().mean
        about = f"mean {mean.describe()}, " if isinstance(mean, diceql.Estimate) else ""
        return f"{about}median about {spelled(distribution.median())}"
    likeliest = sorted(distribution.chances(), key=lambda row: -row[1])[:LISTED_OUTCOMES]
    chances = [(each, distribution.chance(partial(eq, each))) for each, _ in likeliest]
    return ", ".join(
        spelled(each) + (f" with a chance {p.describe()}" if isinstance(p, diceql.Estimate) else "")
        for each, p in chances
    )


def reply(session: diceql.IsolatedSession, message: str, remembered: bool) -> str:
    command, _, program = message.strip().partition(" ")
    if len(program) > LONGEST_MESSAGE:
        return "That is too long."
    try:
        if command in DIALECTS:
            return rolled(session.roll(program, dialect=DIALECTS[command]))
        if command == "!odds":
            results = session.run(program)
            answers = "; ".join(map(labelled, results[:LISTED_RESULTS]))
            more = f" And {len(results) - LISTED_RESULTS} more." * (len(results) > LISTED_RESULTS)
            notes = [note for result in results[:LISTED_RESULTS] for note in result.distribution.notes]
            if results:
                return " ".join(map(quoted, [answers, *notes[:1]])) + more
            return "Noted." if remembered else "I keep names only for a sender, as in ann: !odds attack = d20 + 5"
    except diceql.LimitError:
        return "That is too big for me."
    except diceql.DiceError as error:
        return f"Sorry: {quoted(str(error))}"
    return "Say !roll 3d6 or !odds 3d6."


def main() -> None:
    with diceql.IsolatedSession(limits=LIMITS, precision="auto") as blank:
        # Each user has a copy, so that nobody's names reach another's rolls. The copies share one worker.
        session_of = lru_cache(REMEMBERED_USERS)(lambda user: blank.copy())
        for line in sys.stdin.buffer:
            message = line.decode(errors="replace").strip()
            user, _, message = ("", "", message) if message.startswith("!") else message.partition(":")
            text = reply(session_of(user) if user else blank.copy(), message, remembered=bool(user))
            print("".join(character if character.isprintable() else " " for character in text), flush=True)


if __name__ == "__main__":
    main()
