"""A project that is to be worked on, and the page's say in how long that goes on."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import diceql

Files = tuple[tuple[str, str], ...]  # names and texts

_FIRST = diceql.Session(precision="auto")  # its copies have no names, and share the games that they solve


class Stopped(BaseException):
    """The user no longer wants the answer."""


class _Reporter:
    """There is one for all calls, since work that is kept from one to the next keeps its callback."""

    report: Callable[[int, int], bool]

    def __call__(self, so_far: diceql.Progress) -> None:
        if not self.report(so_far.states, so_far.trials):
            raise Stopped


reporter = _Reporter()


class Job(NamedTuple):
    text: str
    dialect: str
    files: Files
    limits: diceql.Limits

    def session(self, afresh: bool = False) -> diceql.Session:
        session = diceql.Session(precision="auto") if afresh else _FIRST.copy()
        session.limits, session.dialect, session.progress = self.limits, self.dialect, reporter
        session.files = dict(self.files)
        return session
