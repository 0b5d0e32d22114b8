"""Out-of-fold scores on one segment's rows, with a paired bootstrap in which a row tested many times is one row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.errors import InputError
from bakeoff.metrics.counting_noise import counting_variance
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.splits.bootstrap_units import bootstrap_schemes
from bakeoff.splits.design import Design
from bakeoff.stats.bootstrap import draw_weights, variance_of_draws
from bakeoff.stats.estimate import Estimate, estimate
from bakeoff.stats.resampled import differences

FEWEST_UNITS = 5


@dataclass(frozen=True, eq=False)
class RepeatPredictions:
    """What each model predicted in one repeat, with the position of the row that each prediction is for."""

    rows: np.ndarray
    by_model: Mapping[str, Prediction]

    def among(self, members: np.ndarray) -> "RepeatPredictions":
        """Keep the predictions for the rows that the mask marks, and number those rows from 0."""
        kept = np.flatnonzero(members[self.rows])
        positions = (members.cumsum() - 1)[self.rows[kept]]
        return RepeatPredictions(positions, {name: one.take(kept) for name, one in self.by_model.items()})


@dataclass(frozen=True, eq=False)
class _Draws:
    """One way of resampling a segment."""

    # How many rows, groups or blocks carry the score.
    units: int
    # What no draw can show, such as the mistakes that a model with a perfect score happened not to make.
    unseen_variance: float
    # Each model's score on each draw.
    scores: Mapping[str, np.ndarray]


class SegmentBootstrap:
    """Every model's score as a mean over repeats. A draw picks rows, groups or blocks of time once for all repeats."""

    def __init__(
        self,
        repeats: Sequence[RepeatPredictions],
        scorer: Scorer,
        y: np.ndarray,
        weights: np.ndarray | None,
        design: Design,
        seed: int,
        draws: int,
    ) -> None:
        self._repeats, self._scorer, self._y = repeats, scorer, y
        self.values = {name: self._value(name, weights) for name in repeats[0].by_model}
        self._schemes: list[_Draws] = []
        if not np.isfinite(list(self.values.values())).any():
            return
        for units, _ in bootstrap_schemes(design, np.arange(len(y))):
            if (count := self._telling_units(units, design)) < FEWEST_UNITS:
                continue
            # One stratum, since a segment's share of each class is itself a matter of chance.
            drawn = np.vstack(list(draw_weights(units, np.zeros(len(y), np.int8), seed, draws)))
            if weights is not None and scorer.takes_weights:
                drawn *= weights
            unseen = counting_variance(scorer, y) + self._ranking_variance(units, design)
            self._schemes.append(_Draws(count, unseen, {name: self._on_draws(name, drawn) for name in self.values}))

    def score(self, name: str, alpha: float) -> Estimate | None:
        return self._estimate(self.values[name], [draws.scores[name] for draws in self._schemes], alpha)

    def difference(self, a: str, b: str, alpha: float) -> Estimate | None:
        gap = float(differences(np.array(self.values[a]), np.array(self.values[b])))
        return self._estimate(gap, [differences(one.scores[a], one.scores[b]) for one in self._schemes], alpha)

    def _value(self, name: str, weights: np.ndarray | None) -> float:
        try:
            scores = [
                self._scorer.score(
                    self._y[one.rows], one.by_model[name], None if weights is None else weights[one.rows]
                )
                for one in self._repeats
            ]
        except InputError:
            # A user's own metric may raise on rows that lack a class. It has already scored every whole fold.
            return math.nan
        return float(_mean_of_defined(np.array(scores)))

    def _on_draws(self, name: str, drawn: np.ndarray) -> np.ndarray:
        scores = [
            self._scorer.score_draws(self._y[one.rows], one.by_model[name], drawn.take(one.rows, axis=1))
            for one in self._repeats
        ]
        return _mean_of_defined(np.array(scores))

    def _telling_units(self, units: np.ndarray, design: Design) -> int:
        """Count the units or, for a metric such as AUC that hangs on the rarest class, those that hold that class."""
        if design.classes is None or self._scorer.is_row_mean:
            return int(units.max()) + 1
        present = np.flatnonzero(np.bincount(design.classes))
        return min(int(np.count_nonzero(np.bincount(units[design.classes == code]))) for code in present)

    def _estimate(self, value: float, draws: Sequence[np.ndarray], alpha: float) -> Estimate | None:
        found = []
        for scores, scheme in zip(draws, self._schemes, strict=True):
            if math.isfinite(value) and (variance := variance_of_draws(scores, scheme.units)) is not None:
                # Few draws make the variance uncertain, as few units do.
                df = 1 / (1 / (scheme.units - 1) + 1 / (len(scores) - 1))
                found.append(estimate(value, variance + scheme.unseen_variance, df, alpha))
        return max(found, key=lambda one: one.high, default=None)

    def _ranking_variance(self, units: np.ndarray, design: Design) -> float:
        """Give the variance from one more row being ranked wrongly, or a whole unit if each holds a single class."""
        if self._scorer.needs != "ranking" or self._scorer.counts_rows:
            return 0.0
        rows = np.arange(len(units))
        hold_one_class = len(np.unique(np.column_stack([units, design.classes_of(rows)]), axis=0)) == units.max() + 1
        return 1 / self._telling_units(units if hold_one_class else rows, design) ** 2


def _mean_of_defined(scores: np.ndarray) -> np.ndarray:
    """Average along the first axis. A repeat of the user's own splits may test too few of a segment's rows to count."""
    with np.errstate(invalid="ignore"):
        return np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)
