"""The answer to a question, as a Python user makes, combines and shows it."""

from __future__ import annotations

import math
import operator
import os
from collections import Counter
from collections.abc import Callable, ItemsView, Iterable, Mapping
from numbers import Number
from typing import TYPE_CHECKING, Any, TypeAlias

from diceql.base.estimate import Exact
from diceql.errors import EvaluationError, brief
from diceql.kernels.weights import Weights, as_counts, counted
from diceql.limits import Budget, Limits, native
from diceql.output.content.subjects import LabelledAs
from diceql.output.options import Options
from diceql.values import algebra, operators
from diceql.values.algebra import Operation, Side
from diceql.values.answer import Answer, as_chance, callback
from diceql.values.exchange import exported, imported
from diceql.values.outcomes import Outcome, in_written_order
from diceql.values.plain import Value, from_python, is_number, to_python, whole
from diceql.values.record import named
from diceql.values.simulated import Sampling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Operand: TypeAlias = "Distribution | Outcome | float"
_Method: TypeAlias = "Callable[[Distribution, Operand], Distribution]"

_LIMITS = Limits()


def _operator(operation: Operation, reflected: bool = False) -> _Method:
    def method(self: Distribution, other: Operand) -> Distribution:
        if not isinstance(native(other), Distribution | Number | tuple):
            return NotImplemented  # type: ignore[no-any-return]
        return _combined(operation, other, self) if reflected else _combined(operation, self, other)

    return method


def _operators(operation: Operation) -> tuple[_Method, _Method]:
    return _operator(operation), _operator(operation, reflected=True)


def _test(operation: Operation) -> _Method:
    return lambda self, other: _Verdict(weights_of(_combined(operation, self, other)), sampling=_sampling(self, other))


def _unary(operation: Operation) -> Callable[[Distribution], Distribution]:
    return lambda self: _combined(operation, self, 0)


class Distribution(Answer):
    """Immutable and picklable. Made by `diceql.evaluate`, from outcomes with weights, or from observations."""

    __slots__ = ()
    __array_ufunc__ = None  # so that a numpy scalar on the left hands over to the operators below

    def __init__(
        self,
        weights: Mapping[Any, Any] | Iterable[Any] | Weights,
        notes: tuple[str, ...] = (),
        estimate: bool = False,
        text_order: tuple[str, ...] = (),
        causes: tuple[str, ...] = (),
        sampling: Sampling | None = None,
    ) -> None:
        if not isinstance(weights, Weights):
            table = _weighed(weights)
            text_order = text_order or tuple(outcome for outcome in table.table if isinstance(outcome, str))
            weights = exported(table, Budget(_LIMITS))[0]
        super().__init__(weights, notes, estimate, text_order, causes, sampling)

    def map(self, function: Callable[[Any], Operand]) -> Distribution:
        """`function` of each outcome. Where it returns a Distribution, that is rolled."""
        budget, image = _budget(self), callback(function, "map")
        listed = in_written_order(self.outcomes(), self._text_order)
        results = {outcome: image(outcome) for outcome in listed}
        images = {outcome: _side(result, budget) for outcome, result in results.items()}
        texts = tuple(dict.fromkeys(each for each in images.values() if isinstance(each, str)))
        weights, estimate = exported(algebra.each(self._weights, images.__getitem__, budget), budget)
        return finish(
            weights, budget, (), estimate or self._estimate, texts, self._causes, _sampling(self, *results.values())
        )

    def given(self, condition: Callable[[Any], object]) -> Distribution:
        """Only the outcomes that meet the condition."""
        budget, holds = _budget(self), callback(condition, "given")
        roll = imported(self._bounded, self._estimate, budget)
        kept = algebra.given(roll, lambda outcome: bool(holds(to_python(outcome))), budget)
        if not kept.table:
            raise EvaluationError(f"no {'' if self.exact else 'listed '}outcome meets this condition")
        weights, estimate = exported(kept, budget)
        sampling = self._sampling
        if sampling and sampling.is_tally:
            share = self._chance_of([outcome for outcome in self.outcomes() if holds(outcome)])
            sampling = sampling._replace(kept=max(1, round(sampling.kept * share)))
        return finish(weights, budget, self._notes, estimate, self._text_order, self._causes, sampling)

    eq, ne = _test(algebra.comparison("==")), _test(algebra.comparison("!="))
    __lt__, __le__ = _test(algebra.comparison("<")), _test(algebra.comparison("<="))
    __gt__, __ge__ = _test(algebra.comparison(">")), _test(algebra.comparison(">="))
    __and__ = __rand__ = _test(algebra.logic("&", operator.and_))
    __or__ = __ror__ = _test(algebra.logic("|", operator.or_))
    __xor__ = __rxor__ = _test(algebra.logic("^", operator.xor))

    __add__, __radd__ = _operators(algebra.SUM)
    __sub__, __rsub__ = _operators(algebra.DIFFERENCE)
    __mul__, __rmul__ = _operators(algebra.product("*"))
    __truediv__, __rtruediv__ = _operators(algebra.product("/"))
    __floordiv__, __rfloordiv__ = _operators(algebra.product("//"))
    __mod__, __rmod__ = _operators(algebra.product("%"))
    __pow__, __rpow__ = _operators(algebra.product("^"))
    __matmul__, __rmatmul__ = _operators(algebra.REPEATS)

    __neg__, __abs__ = _unary(algebra.NEGATION), _unary(algebra.SIZE)
    __floor__ = _unary(algebra.to_whole(operators.floor))
    __ceil__ = _unary(algebra.to_whole(operators.ceil))
    __trunc__ = _unary(algebra.to_whole(operators.trunc))

    def __pos__(self) -> Distribution:
        return self

    def __invert__(self) -> Distribution:
        return _test(algebra.logic("~", operator.xor))(self, True)

    def __round__(self, places: int = 0) -> Distribution:
        """Halves go away from zero, as in the language."""
        decimals = whole(_observed(places), "a number of decimal places")
        unit = 10**-decimals if decimals < 0 else 1
        rounding = algebra.rounding(lambda value, budget: operators.rounded_to(value, decimals, budget), unit)
        return _combined(rounding, self, 0)

    def plot(self, view: str = "exactly", axes: Axes | None = None) -> Axes:
        """Draw it with matplotlib, on `axes` or on a new pyplot figure."""
        from diceql.output.charts.plot import plot

        return plot([LabelledAs("", self)], view, axes)[0]

    def save(self, path: str | os.PathLike[str], view: str = "exactly") -> None:
        """Write a table or a chart, of the kind that the file's suffix names."""
        from diceql.output.files import save

        save([LabelledAs("", self)], path, Options(view=view))

    def __reduce__(self) -> tuple[object, ...]:
        weights = self._bounded
        state = (
            weights.table,
            weights.total,
            weights.rolls,
            weights.lost,
            weights.gaps,
            weights.extent,
            weights.source,
        )
        more = self._text_order, self._causes, self._sampling, self._is_chance
        return _restored, (state, self._notes, self._estimate, *more)

    def __repr__(self) -> str:
        kind = "exact" if self.exact else f"simulated in {self.trials:,} trials" if self.sampled else "not exact"
        return f"<Distribution: {len(self):,} outcome{'' if len(self) == 1 else 's'}, {kind}>"

    def __str__(self) -> str:
        from diceql.output.render import render

        return "".join(render([LabelledAs("", self)], Options())).rstrip("\n")

    def _repr_html_(self) -> str:
        from diceql.output.display import results_html

        return results_html([LabelledAs("", self)])


class _Verdict(Distribution):
    """What a comparison gives. Python would take one that may hold for true, in `if`, `max` and `3 < a < 9`."""

    __slots__ = ()

    def __bool__(self) -> bool:
        if len(self) > 1 or self.cut or self._tallied:
            raise EvaluationError(
                "this comparison of rolls may or may not hold",
                hint="use probability(True); for several tests of one roll, write a.map(lambda x: 3 < x < 9)",
            )
        return super().__bool__()


def finish(
    weights: Weights,
    budget: Budget,
    notes: tuple[str, ...] = (),
    estimate: bool = False,
    text_order: tuple[str, ...] = (),
    causes: tuple[str, ...] = (),
    sampling: Sampling | None = None,
) -> Distribution:
    """The public form of finished weights, whose outcomes are plain Python values."""
    certain = len(weights.table) <= 1 and not weights.gaps and not weights.floats and weights.rolls == 1
    weights = weights.to_floats() if budget.floats and not certain else as_counts(weights, budget)
    return Distribution(weights, notes, estimate, text_order, causes, sampling)


def weights_of(distribution: Distribution) -> Weights:
    return distribution._bounded


def as_variable(distribution: Distribution) -> Weights:
    """For the dialects, which would take its chances for the true ones."""
    if distribution.sampled:
        raise EvaluationError(
            "a simulated result can't be a variable, since what came of it would pass for exact",
            hint="write its program into this one, or pass a plain number such as its mean()",
        )
    return distribution._bounded


def _restored(
    state: tuple[Any, ...],
    notes: tuple[str, ...],
    estimate: bool,
    text_order: tuple[str, ...],
    causes: tuple[str, ...] = (),
    sampling: Sampling | None = None,
    is_chance: bool = False,
) -> Distribution:
    return as_chance(Distribution(Weights(*state), notes, estimate, text_order, causes, sampling), is_chance)


def _weighed(data: object) -> Weights:
    """A mapping of outcomes to weights, or a run of observations, with the program's kinds of values."""
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise EvaluationError(
            f"a Distribution is made from a mapping or from observations, not from {type(data).__name__}",
            hint='write Distribution({1: 2, 2: 1}), Distribution([1, 1, 2]) or evaluate("3d6")',
        )
    if not isinstance(data, Mapping) and hasattr(data, "items"):
        raise EvaluationError(
            f"a {type(data).__name__} could hold observations or weights",
            hint="pass its to_numpy() for observations, or its to_dict() for weights",
        )
    shares: dict[Value, Exact] = dict(Counter(() if isinstance(data, Mapping | ItemsView) else map(_observed, data)))
    for outcome, given in dict(data).items() if isinstance(data, Mapping | ItemsView) else ():
        weight = from_python(given) if isinstance(native(given), Number) else None
        if weight is None or not is_number(weight) or weight < 0:
            raise EvaluationError(f"a weight is a number from 0 up, not {brief(repr(given))}")
        value = _observed(outcome)
        shares[value] = shares.get(value, 0) + weight
    if not (shares := {value: share for value, share in shares.items() if share}):
        raise EvaluationError("a Distribution needs an outcome with a weight above 0")
    scale = math.lcm(*(share.denominator for share in shares.values()))
    weights = counted({outcome: int(share * scale) for outcome, share in shares.items()})
    return weights if scale == 1 else as_counts(weights.with_rolls(None), Budget(_LIMITS))


def _observed(outcome: object) -> Value:
    """A row of a table counts as a tuple, or as a record if it is a named tuple."""
    if type(outcome := native(outcome)) is int:
        return outcome
    if isinstance(outcome, Iterable) and not isinstance(outcome, str | bytes | Mapping | set):
        outcome = named(getattr(outcome, "_fields", ()), outcome)
    if not isinstance(outcome, Number | str | tuple):
        raise EvaluationError(f"an outcome is a real number, truth, text or tuple, not {brief(repr(outcome))}")
    return from_python(outcome)


def _sampling(*sides: Operand) -> Sampling | None:
    """Of what is made from these."""
    found = None
    for side in sides:
        if isinstance(side, Distribution) and side._sampling:
            found = side._sampling.beside(found)
    return found


def _budget(*sides: Operand) -> Budget:
    return Budget(_LIMITS).part(floats=any(isinstance(side, Distribution) and side.approximate for side in sides))


def _side(side: Operand, budget: Budget) -> Side:
    """A side of an operator, as a program would hold it."""
    if not isinstance(side, Distribution):
        return _observed(side)
    weights = imported(side._bounded, side._estimate, budget)
    return next(iter(weights.table)) if (weights.total, weights.rolls, weights.gaps) == (1, 1, 0) else weights


def _combined(operation: Operation, a: Operand, b: Operand) -> Distribution:
    budget = _budget(a, b)
    weights, estimate = exported(operation.of(_side(a, budget), _side(b, budget), budget), budget)
    causes = {cause: None for side in (a, b) if isinstance(side, Distribution) for cause in side.causes}
    return finish(weights, budget, (), estimate, (), tuple(causes), _sampling(a, b))
