"""Scores on one set of rows, with paired bootstrap intervals: for a holdout, a period, a check or a segment."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.errors import InputError
from bakeoff.metrics.counts import counting_variance
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.splits.bootstrap_units import FEWEST_BLOCKS, bootstrap_schemes
from bakeoff.splits.design import Design
from bakeoff.stats.bootstrap import DRAWS, Influence, draw_weights, draws_for, variance_of_draws
from bakeoff.stats.estimate import Estimate, estimate, p_of
from bakeoff.stats.resampled import differences

# Up to this many groups, scoring the rows again without each costs less than the fewest draws do.
FEW_GROUPS = 50
# As with blocks of time, the spread of fewer units is mostly luck.
FEWEST_UNITS = FEWEST_BLOCKS


@dataclass(frozen=True, eq=False)
class RepeatPredictions:
    """What each model predicted in one repeat of the folds, with the position of the row of each prediction."""

    rows: np.ndarray
    by_model: Mapping[str, Prediction]

    def among(self, members: np.ndarray) -> "RepeatPredictions":
        """Keep the predictions for the rows that the mask marks, and number those rows from 0."""
        kept = np.flatnonzero(members[self.rows])
        positions = (members.cumsum() - 1)[self.rows[kept]]
        return RepeatPredictions(positions, {name: one.take(kept) for name, one in self.by_model.items()})


@dataclass(frozen=True, eq=False)
class _Resampled:
    """The models' scores under one way of resampling the rows."""

    # How many rows, groups or blocks of time carry the score.
    units: int
    # What no draw can show, such as the mistakes that a model with a perfect score happened not to make.
    unseen_variance: float
    draws: dict[str, np.ndarray]
    # The score without each unit, where that is needed and can be had.
    without_each: dict[str, np.ndarray | None]


class Bootstrap:
    """
    Every model's score on the same rows, and on the same draws of them. All arrays have one entry for each row.

    `predictions` has one prediction for each model, or one in each repeat of the folds. A score is then the mean over
    the repeats, and a draw picks its rows once for them all, so that a row which was tested many times counts once.
    A segment may be tiny, and hold a class by chance, so `is_segment` takes more care over rare classes and long tails.

    The draws alone give too narrow an interval when a few large errors or large groups decide the score. So the
    interval also allows for how much each unit moves the score.
    """

    def __init__(
        self,
        predictions: Mapping[str, Prediction] | Sequence[RepeatPredictions],
        scorer: Scorer,
        y: np.ndarray,
        weights: np.ndarray | None,
        design: Design,
        seed: int = 0,
        draws: int = DRAWS,
        *,
        is_segment: bool = False,
    ) -> None:
        rows = np.arange(len(y))
        self._repeats = [RepeatPredictions(rows, predictions)] if isinstance(predictions, Mapping) else predictions
        self._scorer, self._y, self._design, self._is_segment = scorer, y, design, is_segment
        self._weights = weights if scorer.takes_weights else None
        self._is_unbounded = not np.isfinite(scorer.bounds).all()
        self.values = {name: self._value(name, weights) for name in self._repeats[0].by_model}
        schemes = bootstrap_schemes(design, rows)
        self.units = int(schemes[0][0].max()) + 1
        found = (self._resample(units, strata, seed, min(draws, draws_for(len(y)))) for units, strata in schemes)
        self._schemes = list(filter(None, found))

    def score(self, name: str, alpha: float) -> Estimate | None:
        value = self.values[name]
        found = [self._estimate(value, one, one.draws[name], one.without_each[name], alpha) for one in self._schemes]
        return _widest(found)

    def interval(self, name: str, alpha: float) -> tuple[float, float] | tuple[None, None]:
        """Give the ends of a score's interval, inside the metric's range."""
        found, (lowest, highest) = self.score(name, alpha), self._scorer.bounds
        return (None, None) if found is None else (max(found.low, lowest), min(found.high, highest))

    def difference(self, a: str, b: str, alpha: float) -> Estimate | None:
        gap = float(differences(np.array(self.values[a]), np.array(self.values[b])))
        found = []
        for scheme in self._schemes:
            first, second = scheme.without_each[a], scheme.without_each[b]
            without_each = None if first is None or second is None else differences(first, second)
            draws = differences(scheme.draws[a], scheme.draws[b])
            found.append(self._estimate(gap, scheme, draws, without_each, alpha))
        return _widest(found)

    def has_heavy_tail(self, name: str) -> bool:
        """Tell whether a few huge errors decide a regression's score, so that no interval can be relied on."""
        without_each = self._without_each(name, np.arange(len(self._y))) if self._scorer.needs == "value" else None
        influence = None if without_each is None else Influence.of(without_each)
        return influence is not None and influence.is_heavy_tailed

    def _by_repeat(
        self, name: str, weights: np.ndarray | None
    ) -> Iterator[tuple[np.ndarray, Prediction, np.ndarray | None]]:
        """Yield what a metric needs to score the model in each repeat."""
        for one in self._repeats:
            yield self._y[one.rows], one.by_model[name], None if weights is None else weights[one.rows]

    def _value(self, name: str, weights: np.ndarray | None) -> float:
        try:
            return float(_mean_of_defined([self._scorer.score(*one) for one in self._by_repeat(name, weights)]))
        except InputError:
            # A user's own metric may raise on a segment that lacks a class. It has already scored every whole fold.
            if self._is_segment:
                return math.nan
            raise

    def _resample(self, units: np.ndarray, strata: np.ndarray, seed: int, draws: int) -> _Resampled | None:
        count, unseen = int(units.max()) + 1, counting_variance(self._scorer, self._y)
        if self._is_segment:
            if (count := self._telling_units(units)) < FEWEST_UNITS or np.isnan(list(self.values.values())).all():
                return None
            unseen, strata = unseen + self._ranking_variance(units), np.zeros_like(strata)
        chunks: dict[str, list[np.ndarray]] = {name: [] for name in self.values}
        for counts in draw_weights(units, strata, seed, draws):
            for name, parts in chunks.items():
                parts.append(self._on_draws(name, counts))
        scores = {name: np.concatenate(parts) for name, parts in chunks.items()}
        return _Resampled(count, unseen, scores, {name: self._without_each(name, units) for name in scores})

    def _on_draws(self, name: str, counts: np.ndarray) -> np.ndarray:
        """Score a model on each draw, where counts[d, i] is how often row i came up in draw d."""
        drawn = counts if self._weights is None else counts * self._weights
        each = (
            self._scorer.score_draws(self._y[one.rows], one.by_model[name], drawn.take(one.rows, axis=1))
            for one in self._repeats
        )
        return _mean_of_defined(list(each))

    def _without_each(self, name: str, units: np.ndarray) -> np.ndarray | None:
        count = int(units.max()) + 1
        are_rows = count == len(units)
        # No single row can move a bounded score far.
        if math.isnan(self.values[name]) or (are_rows and not self._is_unbounded):
            return None
        if not are_rows and count <= FEW_GROUPS:
            return np.concatenate([self._on_draws(name, (units != unit)[None].astype(float)) for unit in range(count)])
        each = []
        for repeat, scored in zip(self._repeats, self._by_repeat(name, self._weights), strict=True):
            if (by_row := self._scorer.leave_one_out(*scored)) is None:
                return None
            each.append((by_row.mean(), np.bincount(units[repeat.rows], by_row - by_row.mean(), count)))
        usual, moves = (np.mean(part, axis=0) for part in zip(*each, strict=True))
        # To first order a group moves the score as its rows together do, and more when it leaves few rows behind.
        sizes = np.bincount(units, self._weights)
        return usual + (moves if are_rows else moves / (1 - sizes / sizes.sum()))

    def _telling_units(self, units: np.ndarray) -> int:
        """Count the units or, for a metric such as AUC that hangs on the rarest class, those that hold that class."""
        classes = self._design.classes
        if classes is None or self._scorer.is_row_mean:
            return int(units.max()) + 1
        return min(len(np.unique(units[classes == code])) for code in np.unique(classes))

    def _ranking_variance(self, units: np.ndarray) -> float:
        """Give the variance from one more row being ranked wrongly, or a whole unit if each holds a single class."""
        if self._scorer.needs != "ranking" or self._scorer.counts_rows:
            return 0.0
        rows = np.arange(len(units))
        pairs = np.unique(np.column_stack([units, self._design.classes_of(rows)]), axis=0)
        return 1 / self._telling_units(units if len(pairs) == units.max() + 1 else rows) ** 2

    def _estimate(
        self, value: float, scheme: _Resampled, draws: np.ndarray, without_each: np.ndarray | None, alpha: float
    ) -> Estimate | None:
        if not np.isfinite(value) or (variance := variance_of_draws(draws, scheme.units)) is None:
            return None
        df: float = scheme.units - 1
        if influence := None if without_each is None else Influence.of(without_each):
            variance, df = max(variance, influence.variance), min(df, influence.df)
        if len(draws) < DRAWS:
            # Few draws make the variance uncertain, as few units do.
            df = min(df, len(draws) - 1)
        found = estimate(value, variance + scheme.unseen_variance, df, alpha)
        return _stretched(found, influence, self._is_segment) if influence and self._is_unbounded else found


def _mean_of_defined(by_repeat: Sequence[float | np.ndarray]) -> np.ndarray:
    """Average over the repeats. One of the user's own splits may test too few of a segment's rows to count."""
    scores = np.array(by_repeat)
    with np.errstate(invalid="ignore"):
        return np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)


def _stretched(found: Estimate, influence: Influence, wary: bool) -> Estimate:
    value, reach = found.difference, found.high - found.difference
    below, above = influence.stretch(-1, wary=wary), influence.stretch(1, wary=wary)
    towards_zero = below if value > 0 else above
    p = p_of(value, found.se * towards_zero, found.df)
    return replace(found, low=value - reach * below, high=value + reach * above, p=p)


def _widest(found: list[Estimate | None]) -> Estimate | None:
    """Join the intervals of the ways of resampling, each of which may reach further on one side."""
    if not (known := [one for one in found if one is not None]):
        return None
    widest = max(known, key=lambda one: one.high - one.low)
    low, high = min(one.low for one in known), max(one.high for one in known)
    return replace(widest, low=low, high=high, p=max(one.p for one in known))
