"""The listed pools that have been met. Each is a row of counts, one for each face, and is known by its number."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from diceql.pools.trees import Members, Pool
from diceql.runtime.engine.index import Index, Numbers
from diceql.values.plain import Value, rank, zero_like

Counts: TypeAlias = NDArray[np.int16]  # a row for each pool

MOST_MEMBERS = 2**14 - 1  # so that two pools can be joined before that is checked
_MOST_FACES = 128
_LARGEST_FACE = 2**31
_IN_A_WORD = 4  # counts


def _is_plain(face: Value) -> bool:
    """Whether Python's == is the language's for it."""
    return all(map(_is_plain, face)) if isinstance(face, tuple) else type(face) in (int, str)


class PoolStore:
    def __init__(self) -> None:
        self.faces: list[Value] = []
        self._places: dict[Value, int] = {}
        self._index = Index(1)
        self.parts: dict[tuple[int, bool], Numbers] = {}  # of some pools, or their sizes, by a bit for each face
        self.numbers = np.zeros(_IN_A_WORD, np.int64)  # of each face, or 0
        self.is_number = np.zeros(_IN_A_WORD, bool)
        self.falling = np.zeros(0, np.int64)  # the places of the faces, highest first

    @property
    def width(self) -> int:
        return len(self.numbers)

    @property
    def memory(self) -> float:
        return self._index.memory

    def admits(self, faces: Iterable[Value]) -> bool:
        """It takes the faces in, if there is room for them all."""
        new = []
        for face in faces:
            known = self.faces[self._places[face]] if face in self._places else face
            if not _is_plain(face) or (isinstance(face, tuple) and repr(known) != repr(face)):
                return False  # a record equals the plain tuple, but can't stand for it
            new += [] if face in self._places else [face]
        if len(self.faces) + len(new) > _MOST_FACES:
            return False
        if new:
            self._take_in(new)
        return True

    def _take_in(self, new: list[Value]) -> None:
        self.faces += new
        self._places = {face: place for place, face in enumerate(self.faces)}
        words = -(-len(self.faces) // _IN_A_WORD)
        if words > len(self._index.keys):
            self._index.widen(words)
        numbers = [face if type(face) is int and abs(face) < _LARGEST_FACE else None for face in self.faces]
        numbers += [None] * (words * _IN_A_WORD - len(numbers))
        self.numbers = np.array([number or 0 for number in numbers], np.int64)
        self.is_number = np.array([number is not None for number in numbers])
        self.falling = np.array(sorted(range(len(self.faces)), key=lambda at: rank(self.faces[at]), reverse=True))

    def places(self, faces: Iterable[Value]) -> list[int]:
        return list(map(self._places.__getitem__, faces))

    def counts(self, pools: Numbers) -> Counts:
        return np.stack(self.words(pools), axis=1).view(np.int16)

    def words(self, pools: Numbers) -> list[Numbers]:
        """The counts packed several to a number, so that joining pools is an addition."""
        return [key.all.take(pools) for key in self._index.keys]

    def unit(self, place: int) -> tuple[int, int]:
        """The word that counts a face, and what one member adds to it."""
        counts = np.zeros(_IN_A_WORD, np.int16)
        counts[place % _IN_A_WORD] = 1
        return place // _IN_A_WORD, int(counts.view(np.int64)[0])

    def of_words(self, words: Sequence[Numbers]) -> Numbers:
        return self._index.number(words, len(words[0]))[0]

    def of_counts(self, counts: NDArray[np.integer]) -> Numbers:
        return self.of_words(list(np.ascontiguousarray(counts, np.int16).view(np.int64).T))

    def of_members(self, pools: Sequence[Sequence[Value]]) -> Numbers:
        rows = np.repeat(np.arange(len(pools)) * self.width, list(map(len, pools)))
        places = np.array([self._places[face] for members in pools for face in members], np.int64)
        return self.of_counts(np.bincount(rows + places, minlength=len(pools) * self.width).reshape(-1, self.width))

    def pools(self, numbers: Numbers, zero: Value) -> list[Pool]:
        """`zero` is what they sum to when they are empty."""
        faces = [self.faces[place] for place in self.falling.tolist()]
        model, found = next((face for face in faces if zero_like(face) == zero), zero), []
        for counts in self.counts(numbers)[:, self.falling].tolist():
            members = tuple([face for face, count in zip(faces, counts, strict=True) if count for _ in range(count)])
            face = members[0] if members and zero_like(members[0]) == zero else model
            found.append(Pool(Members(members), face, {int}.issuperset(map(type, members))))
            found[-1].held = True
        return found
