"""A dice bot in miniature: each line of standard input is a stranger's message, and gets one line in reply.

!roll 4d6kh3              rolls
!odds attack = d20 + 5    defines a name for later messages
!odds attack >= 15        works out the chances
"""

import sys

import diceql

LIMITS = diceql.Limits(seconds=1, memory_mb=128)
LONGEST_MESSAGE = 2000
LONGEST_REPLY = 300
LISTED_OUTCOMES = 6


def spelled(outcome: object) -> str:
    """Python refuses to print an int of more than 4,300 digits."""
    try:
        return str(outcome).lower() if isinstance(outcome, bool) else str(outcome)
    except ValueError:
        return "a very long number"


def odds(distribution: diceql.Distribution) -> str:
    mark = "" if distribution.exact else " (not exact)"
    if len(distribution) == 1:
        return spelled(distribution.value) + mark
    if len(distribution) <= LISTED_OUTCOMES:
        return ", ".join(f"{spelled(outcome)} {chance:.1%}" for outcome, chance in distribution.chances()) + mark
    low, middle, high = (spelled(distribution.quantile(share)) for share in (0.05, 0.5, 0.95))
    return f"median {middle}, usually {low} to {high}{mark}"


def reply(session: diceql.IsolatedSession, message: str) -> str:
    command, _, program = message.strip().partition(" ")
    if len(program) > LONGEST_MESSAGE:
        return "That is too long."
    try:
        if command == "!roll":
            return str(session.roll(program))
        if command == "!odds":
            results = session.run(program)
            return "; ".join(f"{result.label}: {odds(result.distribution)}" for result in results[:5]) or "Noted."
    except diceql.LimitError:
        return "That is too big for me."
    except diceql.DiceError as error:
        return f"Sorry: {error}"
    return "Say !roll 3d6 or !odds 3d6."


def main() -> None:
    with diceql.IsolatedSession(limits=LIMITS, precision="auto") as session:
        for line in sys.stdin.buffer:
            text = reply(session, line.decode(errors="replace"))
            text = text if len(text) <= LONGEST_REPLY else text[: LONGEST_REPLY - 3] + "..."
            # Replies quote the stranger's text. A real bot would also escape its chat service's markup here.
            print("".join(character if character.isprintable() else " " for character in text), flush=True)


if __name__ == "__main__":
    main()
