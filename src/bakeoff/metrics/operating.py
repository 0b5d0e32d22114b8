"""Metrics at one operating point of a model for two classes, and the cuts that go with them."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from bakeoff.metrics.counts import Counted
from bakeoff.metrics.curve import Curve, Ranking, steps
from bakeoff.metrics.means import Mean
from bakeoff.metrics.metric import ByWeights, Scorer, numbers_of, rows_that_count
from bakeoff.metrics.prediction import Output, Prediction

# Summed weights can miss a level that they meet exactly, such as a recall of 8 in 10, by a rounding error.
ROUNDING = 1e-12
NOBODY = -1
POINT_MARGIN = 0.02
# Finite, so that it can be saved as JSON, and within float32, so that it compares with any library's scores.
BEYOND_ANY_SCORE = 1e38


@dataclass(frozen=True, kw_only=True)
class ReadOffCurve(Scorer):
    """The scored rows' own labels place the point, so it jumps when a row is left out and has no jackknife."""

    level: float
    needs: Output = "ranking"
    margin: float | None = POINT_MARGIN
    counts_rows: bool = True
    undefined_where: str = "there is no positive row"

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        ranking = Ranking.of(y == 1, numbers_of(prediction))
        return lambda weights: self._read(ranking.curve(weights))

    def choose_threshold(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        cuts, curve = _cuts_and_curve(y, prediction, weights)
        with np.errstate(all="ignore"):
            return _threshold_at(self._point(curve), cuts, prediction.output)

    @abstractmethod
    def _merits(self, curve: Curve) -> np.ndarray:
        """The metric at each point that meets the level, and 0 at the others."""

    def _read(self, curve: Curve) -> np.ndarray:
        return np.where(curve.true_positives[..., -1] > 0, self._merits(curve).max(axis=-1), np.nan)

    def _point(self, curve: Curve) -> int:
        merits = self._merits(curve)
        return int(merits.argmax()) if merits.max() > 0 else NOBODY


class PrecisionAtRecall(ReadOffCurve):
    def _merits(self, curve: Curve) -> np.ndarray:
        return curve.precision * (curve.recall >= self.level - ROUNDING)

    def _point(self, curve: Curve) -> int:
        # Of equally precise points, the last finds the most.
        merits = self._merits(curve)
        return int(np.flatnonzero(merits >= merits.max() - ROUNDING)[-1])


class RecallAtPrecision(ReadOffCurve):
    def _merits(self, curve: Curve) -> np.ndarray:
        return curve.recall * (curve.precision >= self.level - ROUNDING)


@dataclass(frozen=True, kw_only=True)
class RecallAtFalsePositiveRate(ReadOffCurve):
    undefined_where: str = "only one class is present"

    def _merits(self, curve: Curve) -> np.ndarray:
        rate = curve.false_positive_rate
        return np.where(np.isnan(rate), np.nan, curve.recall * (rate <= self.level + ROUNDING))


@dataclass(frozen=True, kw_only=True)
class PrecisionAtTop(ReadOffCurve):
    """Exactly that share of the weight is taken: the row or the tie that straddles the cut counts in part."""

    undefined_where: str = Scorer.undefined_where

    def _merits(self, curve: Curve) -> np.ndarray:
        """Here, what each point adds to the precision."""
        flagged = curve.flagged
        top = self.level * flagged[..., -1:]
        taken = steps(np.minimum(flagged, top)) / np.maximum(steps(flagged), np.finfo(float).tiny)
        return taken * steps(curve.true_positives) / top

    def _read(self, curve: Curve) -> np.ndarray:
        return self._merits(curve).sum(axis=-1)

    def _point(self, curve: Curve) -> int:
        flagged = curve.flagged
        return int(np.abs(flagged - self.level * flagged[-1]).argmin())


@dataclass(frozen=True, kw_only=True)
class CountedAtThreshold(Counted):
    threshold: float

    def _labels(self, prediction: Prediction) -> np.ndarray:
        return (numbers_of(prediction) >= self.threshold).astype(np.intp)

    def choose_threshold(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        return self.threshold


@dataclass(frozen=True)
class Prices:
    """What each row costs at the cut that its prediction carries under `metric`."""

    metric: str
    false_positive: float
    false_negative: float

    def __call__(self, y: np.ndarray, prediction: Prediction) -> np.ndarray:
        flagged = numbers_of(prediction) >= prediction.thresholds[self.metric]
        return np.where(y == 1, self.false_negative * ~flagged, self.false_positive * flagged)


@dataclass(frozen=True, kw_only=True)
class Cost(Mean):
    terms: Prices
    needs: Output = "ranking"
    higher_is_better: bool = False
    counts_rows: bool = True
    is_row_mean: bool = True
    chooses_threshold: bool = True

    def choose_threshold(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        cuts, curve = _cuts_and_curve(y, prediction, weights)
        savings = self.terms.false_negative * curve.true_positives - self.terms.false_positive * curve.false_positives
        return _threshold_at(int(savings.argmax()) if savings.max() > 0 else NOBODY, cuts, prediction.output)


def _cuts_and_curve(y: np.ndarray, prediction: Prediction, weights: np.ndarray | None) -> tuple[np.ndarray, Curve]:
    y, prediction, weights = rows_that_count(y, prediction, weights)
    ranking = Ranking.of(y == 1, numbers_of(prediction))
    return ranking.cuts, ranking.curve(weights)


def _threshold_at(point: int, cuts: np.ndarray, output: Output) -> float:
    """Halfway to the next score down. Flagging nobody or everybody stays so for new rows, whatever their scores."""
    if point == NOBODY:
        return float(np.nextafter(np.float32(1), np.float32(2))) if output == "probability" else BEYOND_ANY_SCORE
    if point == len(cuts) - 1:
        return 0.0 if output == "probability" else -BEYOND_ANY_SCORE
    lowest_in, highest_out = np.clip(cuts[point : point + 2], -BEYOND_ANY_SCORE, BEYOND_ANY_SCORE)
    halfway = (lowest_in + highest_out) / 2
    return float(halfway if halfway > highest_out else lowest_in)
