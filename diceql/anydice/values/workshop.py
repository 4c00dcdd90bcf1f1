"""Where a run gets its dice: each is made once, in exact weights or in floats as the precision calls for."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVarTuple, cast

from diceql.anydice.values import dice
from diceql.anydice.values.kinds import Die
from diceql.anydice.values.ledger import Ledger
from diceql.base.precision import Precision
from diceql.errors import LimitError
from diceql.kernels.bigint import python_product_seconds
from diceql.kernels.weights import Weights
from diceql.limits import Budget

_Ingredients = TypeVarTuple("_Ingredients")

# Under "auto", the estimated seconds that a whole run may spend on large fractions, and on those that have ballooned:
# whose size comes from a loop feeding a die back into itself, and so doubles with each step.
_EXACT_SECONDS = {"large": 2.5, "ballooned": 0.1}
_EXACT_SHARE = 0.4  # the most of the time limit that either may take
_LARGE_BITS = 256
_BALLOONED_BITS = 8192
_SMALL_DIE_BITS = 32


def _size_class(bits: float, outcomes: float) -> str:
    """A sum of many dice has weights no longer than a few bits for each outcome."""
    return "ballooned" if bits > _BALLOONED_BITS and bits > 50 * outcomes else "large"


class Workshop:
    """Under "auto" the precision is chosen step by step, so one huge step costs neither the others nor a second run."""

    def __init__(self, ledger: Ledger, precision: Precision) -> None:
        self.ledger = ledger
        self.budget = ledger.budget
        self._auto = precision == "auto"
        self._made: dict[Hashable, Die] = ledger.cache()
        most = _EXACT_SHARE * self.budget.step_seconds
        self._exact_seconds = {size: min(seconds, most) for size, seconds in _EXACT_SECONDS.items()}

    def die(self, recipe: Callable[[*_Ingredients, Budget], Weights], *ingredients: *_Ingredients) -> Die:
        """The same ingredients give the same object, which lets calls that take it be cached too."""
        key = recipe, ingredients
        return self._made.get(key) or self.ledger.remember(self._made, key, self.fresh_die(recipe, *ingredients))

    def fresh_die(self, recipe: Callable[[*_Ingredients, Budget], Weights], *ingredients: *_Ingredients) -> Die:
        def attempt(budget: Budget) -> Weights:
            return dice.tidied(recipe(*ingredients, budget), budget)

        self.budget.tick()
        if not self._auto:
            return self.ledger.die(Die(attempt(self.budget)))
        inputs = [each for each in ingredients if isinstance(each, Weights)]
        if (kind := cast(object, recipe)) is dice.mixture:
            inputs += [each for each in inputs[0].table if isinstance(each, Weights)]
        sum_of_small_dice = kind is dice.total and inputs[0].bits <= _SMALL_DIE_BITS
        return self.ledger.die(Die(self._exact_if_quick(attempt, inputs, sum_of_small_dice)))

    def pool(self, faces: Weights, count: int) -> Die:
        return self._made.get((faces, count)) or self.ledger.remember(self._made, (faces, count), Die(faces, count))

    def total(self, die: Die) -> Weights:
        return die.faces if die.count <= 1 else self.die(dice.total, die.faces, die.count).faces

    def prefers_floats(self, bits: float, outcomes: float, seconds: float) -> bool:
        """For work outside the recipes, whose exact weights would have `bits` and add `seconds` to it."""
        if not self._auto or bits <= _LARGE_BITS:
            return self.budget.prefers_floats(bits)
        size = _size_class(bits, outcomes)
        if seconds > self._exact_seconds[size]:
            return True
        self._exact_seconds[size] -= seconds
        return False

    def _exact_if_quick(
        self, attempt: Callable[[Budget], Weights], inputs: Iterable[Weights], any_size: bool
    ) -> Weights:
        large = [(len(each.table), bits) for each in inputs if (bits := each.bits) > _LARGE_BITS]
        size = min([_size_class(bits, outcomes) for outcomes, bits in large], default="large")
        if (left := self._exact_seconds[size]) > 0:
            try:
                made = attempt(self.budget.part(floats=False, step_seconds=math.inf if any_size else left))
            except LimitError as error:  # leaving the handler first frees what the exact attempt had built
                if error.out_of_time:
                    raise
            else:
                if made.bits > _LARGE_BITS:
                    large.append((len(made.table), made.bits))
                for outcomes, bits in large:
                    self._exact_seconds[size] -= outcomes * _weight_seconds(bits, size)
                return made
        return attempt(self.budget.part(floats=True))


def _weight_seconds(bits: int, size: str) -> float:
    """Large weights mostly meet small ones; ballooned ones meet each other, and then need a gcd."""
    return 10 * python_product_seconds(bits) if size == "ballooned" else 3e-7 + bits * 3e-10
