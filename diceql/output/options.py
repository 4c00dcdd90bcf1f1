"""What the reader chose to see, and what the destination can show."""

from __future__ import annotations

from typing import NamedTuple

from diceql.errors import DiceError, brief

FORMATS = ("table", "plain", "csv", "json", "jsonl", "markdown")
VIEWS = ("exactly", "at-least", "at-most", "summary", "grid")


class Options(NamedTuple):
    format: str = "table"
    view: str = "exactly"
    fractions: bool = False
    all_rows: bool = False
    width: int = 80
    color: bool = False
    unicode: bool = True
    flags: bool = True  # whether remarks may name the command's flags
    counts: bool = False  # whether columns of exact chances keep their counts

    def remark(self, text: str, advice: str = "--all shows every row") -> list[str]:
        return [f"{text}; {advice}" if self.flags else text] if text else []


def check_choice(what: str, chosen: str, choices: tuple[str, ...]) -> str:
    if chosen not in choices:
        raise DiceError(f'there is no {what} called "{brief(str(chosen))}"', hint="choose " + ", ".join(choices))
    return chosen
