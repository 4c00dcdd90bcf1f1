"""What can be read from a finished roll. `Distribution` adds what makes new ones, and what shows them."""

from __future__ import annotations

import math
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from itertools import accumulate
from numbers import Number
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from diceql.base.estimate import Bounded, Estimate, Exact, around, between, clipped
from diceql.base.figures import Figure, Missing, Moments
from diceql.base.text import composed
from diceql.errors import EvaluationError, brief
from diceql.kernels import bigint, moments, order
from diceql.kernels.combine import mapped
from diceql.kernels.weights import CUT, TRIMMED, Weights, certain
from diceql.limits import Budget, Limits, native
from diceql.values import inexact, simulated
from diceql.values.inexact import RoughChance, estimates_in, rounded
from diceql.values.outcomes import Outcome, ascending, order_key
from diceql.values.record import fields_of, named
from diceql.values.simulated import SampledChance, Sampling

if TYPE_CHECKING:
    from numpy.typing import NDArray

PLAIN_ROUNDING = 1e-13  # what the rounding of ordinary float sums and products may add to an error
_LEAST_DIGITS = 7  # the mean of a rougher estimate is not handed out as a plain number
MANY_DRAWS = 10_000  # so many are made as the trials of a simulation are
_LEAST_TIED_SHARE = 1e-6
_UNLIMITED = Limits(math.inf, math.inf)

_T = TypeVar("_T")
_A = TypeVar("_A", bound="Answer")


class Answer:
    """Every outcome with its weight. An outcome is handed out as `Any`: only the caller knows the program."""

    __slots__ = (
        "_ascending",
        "_bounded",
        "_causes",
        "_estimate",
        "_is_chance",
        "_moments",
        "_notes",
        "_sampling",
        "_text_order",
        "_weights",
    )

    def __init__(
        self,
        weights: Weights,
        notes: tuple[str, ...] = (),
        estimate: bool = False,
        text_order: tuple[str, ...] = (),
        causes: tuple[str, ...] = (),
        sampling: Sampling | None = None,
    ) -> None:
        """`estimate` says that outcomes aren't exact. They may then hold Estimates, which are handed out rounded."""
        self._bounded = weights
        self._weights = weights
        if estimate and any(map(estimates_in, weights.table)):
            self._weights = mapped(weights, simulated.rounded if sampling else rounded, Budget(_UNLIMITED))
        self._sampling = sampling
        self._notes = notes
        self._estimate = estimate
        self._text_order = text_order
        self._causes = causes if estimate else ()
        self._is_chance = False
        self._ascending: list[Outcome] | None = None
        self._moments: Moments | None = None

    @property
    def exact(self) -> bool:
        return not (self._estimate or self._weights.gaps or self._weights.floats or self._sampling)

    @property
    def sampled(self) -> bool:
        """Whether it rests on a simulation. Its intervals then hold the truth for 95% of seeds, and not for certain."""
        return self._sampling is not None

    @property
    def trials(self) -> int | None:
        """How many games a simulation played."""
        return self._sampling.trials if self._sampling else None

    @property
    def kept(self) -> int | None:
        """How many of the trials met the conditions."""
        return self._sampling.kept if self._sampling else None

    @property
    def _tallied(self) -> int:
        """How many trials its chances are shares of, if they are."""
        return self._sampling.kept if self._sampling and self._sampling.is_tally else 0

    @property
    def approximate(self) -> bool:
        """Whether the chances are floats, with no counts behind them."""
        return self._weights.floats

    @property
    def cut(self) -> bool:
        """Whether an endless process was stopped, so that outcomes beyond those listed are possible."""
        return bool(self._weights.gaps & CUT)

    @property
    def trimmed(self) -> bool:
        """Whether possible outcomes of negligible chance were left out of an approximate result."""
        return bool(self._weights.gaps & TRIMMED)

    @property
    def error_bound(self) -> float | None:
        """No event's chance is off by more than this: 0 when exact, None for estimates and simulations."""
        weights = self._weights
        if self._estimate or self._sampling:
            return None
        if weights.floats:
            return min(1.0, float(weights.lost) + PLAIN_ROUNDING)
        return math.nextafter(weights.lost_chance, 1) if weights.gaps else 0

    @property
    def causes(self) -> tuple[str, ...]:
        """What the estimates among its outcomes rest on, in words, as far as that is known."""
        return self._causes

    @property
    def notes(self) -> tuple[str, ...]:
        """Remarks to show beside it, such as why a mean is left out."""
        return (*self._notes, *self._lacks())

    def _lacks(self) -> list[str]:
        """Why a mean or a spread is missing."""
        if self.exact or (len(self) <= 1 and not self._weights.gaps):
            return []
        places = [(f"the place {name}", self.place(name)) for name in self.fields]
        parts = places or [("this roll", self)]
        lack = _lack_of_trials if self._tallied else inexact.lack
        return [note for name, part in parts if part.numeric and (note := lack(part.moments(), name))]

    @property
    def text_order(self) -> tuple[str, ...]:
        """Text outcomes in the order that the program's `table` rows wrote them, for display."""
        return self._text_order

    @property
    def numeric(self) -> bool:
        """Whether there are outcomes and all are numbers or truths, so that there is a mean."""
        listed = self._listed()
        return bool(listed) and not isinstance(listed[-1], str | tuple)

    @property
    def places(self) -> int:
        """The length of the outcomes, where all are tuples of one length. Otherwise 0."""
        if not isinstance(next(iter(self._weights.table), None), tuple):
            return 0
        lengths = {len(outcome) if isinstance(outcome, tuple) else 0 for outcome in self._weights.table}
        return lengths.pop() if len(lengths) == 1 else 0

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the places, where the outcomes are records of one kind."""
        kinds = set(map(fields_of, self._weights.table)) - {()} if self.places else set()
        return kinds.pop() if len(kinds) == 1 else ()

    def place(self, which: int | str) -> Self:
        """One place of the tuples: by its name, or by its index from 0."""
        places, key = self.places, native(which)
        key = composed(key) if isinstance(key, str) else key
        index = self.fields.index(key) if isinstance(key, str) and key in self.fields else key
        if not isinstance(index, int) or not -places <= index < places:
            choices = ", ".join(self.fields) or f"0 to {places - 1}"
            hint = f"choose {choices}" if places else "only tuples of one length have places"
            raise EvaluationError(f"this has no place {brief(repr(key))}", hint=hint)
        whole = self._bounded
        weights = mapped(whole, itemgetter(index), Budget(_UNLIMITED))
        weights = weights.with_source(whole.source and whole.source.place(index % places))
        estimate = self._estimate if whole is self._weights else any(map(estimates_in, weights.table))
        return type(self)(weights, (), estimate, self._text_order, self._causes, self._sampling)

    def estimates(self) -> list[Estimate]:
        """The bounds of each number among the outcomes that is not exact."""
        listed = sorted(self._bounded.table, key=lambda outcome: order_key(rounded(outcome))) if self._estimate else []
        return [estimate for outcome in listed for estimate in estimates_in(outcome)]

    @property
    def value(self) -> Any:
        """The outcome, where there is only one."""
        if len(self) != 1:
            raise EvaluationError(f"this has {len(self):,} outcomes, not one value", hint="use outcomes() or mean()")
        return self._listed()[0]

    @property
    def total(self) -> int:
        weights = self._counts("total")
        return int(weights.total - weights.lost) if weights.table else 0

    def outcomes(self) -> list[Any]:
        return list(self._listed())

    def items(self) -> list[tuple[Any, int]]:
        listed = self._listed()
        return list(zip(listed, map(self._counts("items()").table.__getitem__, listed), strict=True))

    def weight(self, outcome: Outcome) -> int:
        return int(self._counts("weight()").table.get(_asked(outcome), 0))

    def chances(self) -> Iterator[tuple[Any, float]]:
        """Each outcome, ascending, with its chance as the nearest float. Works at every precision."""
        table, found = self._weights.table, self._found()
        return ((outcome, table[outcome] / found) for outcome in self._listed())

    def probability(self, outcome: Outcome) -> Fraction | float:
        asked = _asked(outcome)
        return self._chance_between(asked, asked, [asked] * (asked in self._weights.table))

    def at_least(self, outcome: Outcome) -> Fraction | float:
        listed, asked = self._listed(), _asked(outcome)
        return self._chance_between(asked, math.inf, listed[bisect_left(listed, order_key(asked), key=order_key) :])

    def at_most(self, outcome: Outcome) -> Fraction | float:
        listed, asked = self._listed(), _asked(outcome)
        return self._chance_between(-math.inf, asked, listed[: bisect_right(listed, order_key(asked), key=order_key)])

    def chance(self, condition: Callable[[Any], object]) -> Bounded:
        """That the outcome meets the condition: a Fraction, or an Estimate whose bounds hold what was left out too."""
        weights = self._weights
        met = list(filter(callback(condition, "chance"), weights.table))
        if self._tallied:
            return simulated.chance(float(self._chance_of(met)), self._tallied)
        if not weights.gaps and len(met) in (0, len(self)):
            return Fraction(bool(met))
        found, doubt = Fraction(self._chance_of(met)), moments.doubt(weights)
        if weights.floats:
            return clipped(around(found, 2 * doubt + found * Fraction(moments.FLOAT_ROUNDING)), 0, 1)
        return between(found * (1 - doubt), found * (1 - doubt) + doubt) if doubt else found

    def moments(self) -> Moments:
        """The roll's true mean and variance: each exact, an Estimate or Missing. It raises for neither."""
        if self._moments is None and self._tallied:
            self._moments = simulated.moments(self._numbers("mean").table, self._tallied)
        if self._moments is None:
            self._moments = inexact.moments_behind(self._numbers("mean"), self._bounded, self.estimates())
        return self._moments

    def mean(self) -> Any:
        """The roll's, and never only its cut table's. For tuples, a tuple."""
        if self.places:
            return self._by_place(Answer.mean)
        return moments.mean(self._numbers("mean")) if self.exact else self._plain(self.moments().mean, "mean")

    def variance(self) -> Any:
        if self.places:
            return self._by_place(Answer.variance)
        weights = self._numbers("variance")
        return moments.variance(weights) if self.exact else self._plain(self.moments().variance, "variance")

    def stddev(self) -> Any:
        """A float, unless it is too large or too small for one."""
        if self.places:
            return self._by_place(Answer.stddev)
        weights = self._numbers("standard deviation")
        variance = moments.variance(weights) if self.exact else self.moments().variance
        if isinstance(variance, int | Fraction):
            return _float_if_it_fits(moments.square_root(variance)[0])
        root = variance if isinstance(variance, Missing) else moments.root(variance)
        return _float_if_it_fits(Fraction(self._plain(root, "standard deviation")))

    def median(self) -> Any:
        return self.quantile(Fraction(1, 2))

    def quantile(self, q: Fraction | float) -> Any:
        """The least outcome whose at-most chance reaches `q`."""
        if not isinstance(native(q), int | float | Fraction) or not 0 <= q <= 1:
            raise EvaluationError("a quantile is a number from 0 to 1")
        if q == 0 or q == 1:
            return self.maximum() if q else self.minimum()
        share, listed = cast("Exact", _asked(q)), self._some("quantile")
        if self._weights.exact:
            return order.quantile(listed, self._weights, share.numerator, share.denominator)
        low, high = order.quantile_between(listed, self._weights, share)
        # Where a chance may be exactly q, as at the middle of a symmetric roll, it is taken to be.
        if low is None or high is None or (low != high and min(share, 1 - share) < _LEAST_TIED_SHARE):
            raise EvaluationError(
                "this quantile lies among outcomes too rare to follow", hint="ask for it in a program"
            )
        return low

    def modes(self) -> list[Any]:
        """The likeliest outcomes, ascending. With an error bound, all that it can't tell from the likeliest."""
        listed, weights = self._some("mode"), self._weights
        if self._tallied:
            top = simulated.chance_between(max(weights.table.values()) / self._found(), self._tallied)[0]
            return [each for each, share in self.chances() if simulated.chance_between(share, self._tallied)[1] >= top]
        least = max(weights.table.values()) - weights.lost - (PLAIN_ROUNDING if weights.floats else 0)
        return [outcome for outcome in listed if weights.table[outcome] >= least]

    def mode(self) -> Any:
        """The least of the likeliest outcomes."""
        return self.modes()[0]

    def minimum(self) -> Any:
        """The least possible outcome, listed or not."""
        return self._end(0, "minimum")

    def maximum(self) -> Any:
        return self._end(1, "maximum")

    def to_numpy(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The outcomes and their chances. Outcomes that no numpy type holds exactly stay Python objects."""
        import numpy as np

        listed = self.outcomes()
        kinds = set(map(type, listed))
        fits = kinds == {int} and listed[0] >= -(2**63) and listed[-1] < 2**63
        outcomes = np.fromiter(listed, np.int64 if fits else bool if kinds == {bool} else object, len(listed))
        return outcomes, np.fromiter((chance for _, chance in self.chances()), np.float64, len(listed))

    def sample(self, n: int, seed: int | None = None) -> list[Any]:
        """`n` independent draws."""
        import random

        if not isinstance(native(n), int) or n < 0:
            raise EvaluationError("the number of draws is a whole number from 0 up")
        if not isinstance(start := native(seed), int | str | None):
            raise EvaluationError("a seed is a whole number")
        listed = self._some("draws")
        generator = random.SystemRandom() if seed is None else random.Random(start)
        if n >= MANY_DRAWS:
            from diceql.kernels import luck

            places = luck.draws([chance for _, chance in self.chances()], generator.getrandbits(128), 0, int(n))
            return list(map(listed.__getitem__, places.tolist()))
        running = list(accumulate(map(self._weights.table.__getitem__, listed)))
        if self.approximate:
            return generator.choices(listed, cum_weights=running, k=int(n))
        return [listed[bisect_right(running, generator.randrange(running[-1]))] for _ in range(n)]

    def __len__(self) -> int:
        return len(self._weights.table)

    def __bool__(self) -> bool:
        """False with no outcomes, and for a condition that never holds."""
        return bool(self._weights.table) and not (len(self) == 1 and self._listed()[0] is False)

    def __eq__(self, other: object) -> bool:
        """The same outcomes with the same weights, and equally exact. For the chance of a tie, use `eq`."""
        if not isinstance(other, Answer):
            return NotImplemented
        return (self.error_bound, self.sampled) == (
            other.error_bound,
            other.sampled,
        ) and self._weights.table == other._weights.table

    def __hash__(self) -> int:
        return hash(frozenset(self._weights.table.items()))

    def _listed(self) -> list[Outcome]:
        if self._ascending is None:
            self._ascending = ascending(self._weights.table)
        return self._ascending

    def _some(self, wanted: str) -> list[Outcome]:
        if not self._weights.table:
            raise EvaluationError(f"a result with no outcomes has no {wanted}")
        return self._listed()

    def _numbers(self, wanted: str) -> Weights:
        self._some(wanted)
        if not self.numeric:
            raise EvaluationError(f"only numbers have a {wanted}, and this has text or tuples among its outcomes")
        return self._weights

    def _counts(self, wanted: str) -> Weights:
        if self.approximate:
            raise EvaluationError(
                f"an approximate result has no counts, so no {wanted}",
                hint='use probability() or chances(), or precision="exact"',
            )
        return self._weights

    def _end(self, side: int, wanted: str) -> Outcome:
        listed, weights = self._some(wanted), self._weights
        if self._tallied:
            raise EvaluationError(f"a simulation can't know the {wanted}", hint="outcomes() has those that came up")
        if not weights.gaps:
            return listed[-side]
        end = self._known_end(side)
        if end is not None:
            return bool(end) if isinstance(listed[0], bool) else end
        if self.places and listed[-side] == tuple(self.place(index)._known_end(side) for index in range(self.places)):
            return listed[-side]
        if self.cut:
            hint = f"use quantile({'0.999' if side else '0.001'})"
            raise EvaluationError(f"a roll that was cut has no known {wanted}", hint=hint)
        raise EvaluationError(
            f"the {wanted} may be among the negligible outcomes that were trimmed", hint='use precision="exact"'
        )

    def _known_end(self, side: int) -> Exact | None:
        """The least or greatest possible outcome of a table with gaps."""
        weights = self._weights
        end = weights.source.ends()[side] if weights.source else None
        return weights.extent[side] if end is None and self.trimmed else end

    def _by_place(self, figure: Callable[[Answer], object]) -> tuple[object, ...]:
        figures = [figure(self.place(index)) for index in range(self.places)]
        return named(self.fields, figures)

    def _found(self) -> float:
        return (self._weights.total - self._weights.lost) or 1

    def _chance_of(self, outcomes: list[Outcome]) -> Fraction | float:
        weights, found = map(self._weights.table.__getitem__, outcomes), self._found()
        return min(1.0, math.fsum(weights) / found) if self.approximate else bigint.fraction(sum(weights), int(found))

    def _chance_between(self, low: Outcome | float, high: Outcome | float, listed: list[Outcome]) -> Fraction | float:
        """`listed` has the table's outcomes from `low` to `high`. Only what is impossible gets a plain 0."""
        chance = self._chance_of(listed)
        if self._tallied:
            return SampledChance(float(chance), *simulated.chance_between(float(chance), self._tallied))
        if self.approximate if listed else self._may_hide(low, high):
            return RoughChance(float(chance), inexact.known_decimals(self._weights))
        return chance

    def _may_hide(self, low: Outcome | float, high: Outcome | float) -> bool:
        """Whether numbers in this range may be among those that were cut off or trimmed."""
        if not self._weights.gaps or not self.numeric or isinstance(low, str | tuple) or isinstance(high, str | tuple):
            return False
        listed = cast("list[Exact]", self._listed())
        if not self.trimmed and listed[0] < low and high < listed[-1]:
            return False
        least, most = self._known_end(0), self._known_end(1)
        return (least is None or high >= least) and (most is None or low <= most)

    def _plain(self, figure: Figure, wanted: str) -> Fraction | float:
        if self._sampling and isinstance(figure, Estimate):
            return _float_if_it_fits(Fraction(cast("Exact", simulated.rounded(figure))))
        if self._tallied and isinstance(figure, Missing):
            raise EvaluationError(f"the {wanted} is not known: {simulated.RARE_GAMES}", hint="use quantile()")
        if isinstance(figure, Estimate) and figure.digits < _LEAST_DIGITS and len(self) == 1 and wanted == "mean":
            raise EvaluationError(f"this is only known to lie {figure.describe()}", hint="use estimates()")
        number = Fraction(inexact.settled(figure, wanted))
        return _float_if_it_fits(number) if self.approximate else number


def _lack_of_trials(figures: Moments, subject: str) -> str:
    missing = [
        name
        for name, figure in zip(("mean", "standard deviation"), figures, strict=True)
        if isinstance(figure, Missing)
    ]
    return f"the {missing[0]} of {subject} is left out: {simulated.RARE_GAMES}" if missing else ""


def asks_chance(answer: Answer) -> bool:
    """Whether its program asked for a chance, however indirectly."""
    return answer._is_chance


def as_chance(answer: _A, is_chance: bool) -> _A:
    """For one that has just been made."""
    answer._is_chance = is_chance
    return answer


def sampling_of(answer: Answer) -> Sampling | None:
    return answer._sampling


def weights_by_outcome(answer: Answer) -> Mapping[Outcome, int | float]:
    """The counts, not copied; or the chances, where there are no counts."""
    if answer.approximate:
        return {outcome: min(1.0, chance) for outcome, chance in answer.chances()}
    return answer._weights.table


def decimals_of(answer: Answer) -> int | None:
    """The decimal place at which its chances start to be in doubt, if they are."""
    return None if answer._weights.exact else inexact.known_decimals(answer._weights)


def callback(function: Callable[[Any], _T], method: str) -> Callable[[Outcome], _T]:
    if not callable(function):
        raise EvaluationError(f"{method} needs a function of the outcome", hint=f"write {method}(lambda x: x == 10)")
    return function


def single(value: Outcome | Estimate, estimate: bool) -> Answer:
    return Answer(certain(value), estimate=estimate or isinstance(value, Estimate))


def _asked(outcome: object) -> Outcome:
    """An argument as an outcome. A float counts as the decimal that it prints as."""
    outcome = native(outcome)
    if isinstance(outcome, tuple):
        return tuple(map(_asked, outcome))
    if isinstance(outcome, float) and math.isfinite(outcome):
        return Fraction(str(outcome))
    if isinstance(outcome, str):
        return composed(outcome)
    if not isinstance(outcome, Number) or isinstance(outcome, complex) or outcome != outcome:
        raise EvaluationError(f"an outcome is a real number, truth, text or tuple, not {brief(repr(outcome))}")
    return cast("Outcome", outcome)


def _float_if_it_fits(number: Fraction) -> float | Fraction:
    try:
        near = number.numerator / number.denominator
    except OverflowError:
        return number
    return number if number and abs(near) < sys.float_info.min else near
