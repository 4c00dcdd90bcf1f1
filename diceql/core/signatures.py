"""What each place of a built-in function takes. The lowering checks calls against this, and the passes read it."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    """What may be written for a parameter, and what the function's body receives for it."""

    TOTAL = auto()  # any roll: its total, which may be random
    NUMBER = auto()  # any roll: each outcome of its total in turn
    FIXED = auto()  # no dice: a value
    AMOUNT = auto()  # no dice: a whole number from 0
    FLAG = auto()  # no dice: a bool
    SPAN = auto()  # no dice: the two ends of a range, or one number twice
    POOL = auto()  # a Pool
    ANY = auto()  # a result that may hold pools
    TEST = auto()  # a Test
    ARROW = auto()  # a Closure
    ROLL = auto()  # a Thunk whose total is wanted
    DECK = auto()  # a Thunk that may give a pool
    FACES = auto()  # all the arguments together, as the items of d{...}: a Listed die
    ROW = auto()  # key: value


POOLED = (Kind.POOL, Kind.ANY, Kind.DECK)
UNROLLED = (Kind.FIXED, Kind.AMOUNT, Kind.FLAG, Kind.SPAN)
_REQUIRED = object()


class Parameter(NamedTuple):
    name: str
    kind: Kind
    default: object = _REQUIRED
    by_name: bool = False  # it can't be given by position
    shown: str = ""  # how help writes it, where its name wouldn't do

    @property
    def required(self) -> bool:
        return self.default is _REQUIRED

    def __str__(self) -> str:
        if self.shown:
            return self.shown
        if self.required:
            return {Kind.ARROW: "x -> roll", Kind.ROW: "range: value"}.get(self.kind, self.name)
        if self.default is None:
            return f"{self.name}=?" if self.by_name else f"{self.name}?"
        return f"{self.name}={str(self.default).lower()}"


class Signature(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    repeats: bool  # the last parameter may be given any number of times
    written: str  # how it is called
    advice: str = ""  # for a call with too few arguments
    plain: bool = False  # given arguments with no chance in them, it rolls nothing and asks nothing
    diceless: bool = False  # the same, but it may take or give a pool
    reads: bool = False  # it gives a figure of a pool, and never a pool
    asks: bool = False  # it is a question about all the ways that a roll could go


def inner_name(name: str) -> str:
    """What a built-in that only the lowering calls is listed under, so that no program can name it."""
    return f"({name})"
