"""Metrics at one operating point of a model for two classes, and the cuts that go with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bakeoff.metrics.counts import ConfusionScorer, f1
from bakeoff.metrics.curve import CumulativeCounts, RankedRows
from bakeoff.metrics.forms import MetricSettings, join_name, percent
from bakeoff.metrics.metric import (
    NO_POSITIVE,
    ONE_CLASS,
    WIDE_MARGIN,
    ByWeights,
    Scorer,
    ScriptFormula,
    numbers_of,
    rows_that_count,
)
from bakeoff.metrics.prediction import Output, Prediction

# Summed weights can miss a level that they meet exactly, such as a recall of 8 in 10, by a rounding error.
ROUNDING = 1e-12
NOBODY = -1
# Finite, so that it can be saved as JSON, and within float32, so that it compares with any library's scores.
BEYOND_ANY_SCORE = 1e38


@dataclass(frozen=True, kw_only=True)
class CurvePointScorer(Scorer):
    """The best point of the scored rows' own curve. It jumps when a row is left out, and so has no jackknife."""

    level: float
    # From a curve and the level: the metric at each point that meets the level, and 0 at the others.
    merits: Callable[[CumulativeCounts, float], np.ndarray]
    # Whether the threshold goes to the last of equally good points, which finds the most, and not to the first.
    prefers_last: bool = False
    needs: Output = "ranking"
    margin: float | None = WIDE_MARGIN
    counts_rows: bool = True
    undefined_where: str = NO_POSITIVE

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        ranking = RankedRows.of(y == 1, numbers_of(prediction))
        return lambda weights: self._best_merit(ranking.curve(weights))

    def _best_merit(self, curve: CumulativeCounts) -> np.ndarray:
        return np.where(curve.true_positives[..., -1] > 0, self.merits(curve, self.level).max(axis=-1), np.nan)

    def choose_threshold(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        cuts, curve = cuts_and_curve(y, prediction, weights)
        with np.errstate(all="ignore"):
            merits = self.merits(curve, self.level)
        if self.prefers_last:
            return threshold_at(int(np.flatnonzero(merits >= merits.max() - ROUNDING)[-1]), cuts, prediction.output)
        return threshold_at(int(merits.argmax()) if merits.max() > 0 else NOBODY, cuts, prediction.output)


def _precision_given_recall(curve: CumulativeCounts, level: float) -> np.ndarray:
    return np.where(curve.recall >= level - ROUNDING, curve.precision, 0.0)


def _recall_given_precision(curve: CumulativeCounts, level: float) -> np.ndarray:
    return curve.recall * (curve.precision >= level - ROUNDING)


def _recall_given_false_positive_rate(curve: CumulativeCounts, level: float) -> np.ndarray:
    rate = curve.false_positive_rate
    return np.where(np.isnan(rate), np.nan, curve.recall * (rate <= level + ROUNDING))


@dataclass(frozen=True, kw_only=True)
class FixedThresholdScorer(ConfusionScorer):
    threshold: float

    def _labels(self, prediction: Prediction) -> np.ndarray:
        return (numbers_of(prediction) >= self.threshold).astype(np.intp)

    def choose_threshold(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        return self.threshold


PRECISION_AT_RECALL = """
def precision_at_recall(y, values, w, level):
    precision, recall, _ = metrics.precision_recall_curve(y, values, sample_weight=w)
    return precision[:-1][recall[:-1] >= level - 1e-12].max() if y.any() else np.nan
"""
RECALL_AT_PRECISION = """
def recall_at_precision(y, values, w, level):
    precision, recall, _ = metrics.precision_recall_curve(y, values, sample_weight=w)
    return recall[precision >= level - 1e-12].max() if y.any() else np.nan
"""
RECALL_AT_FPR = """
def recall_at_fpr(y, values, w, level):
    rate, recall, _ = metrics.roc_curve(y, values, sample_weight=w, drop_intermediate=False)
    return recall[rate <= level + 1e-12].max() if 0 < y.mean() < 1 else np.nan
"""


def precision_at_recall(settings: MetricSettings) -> Scorer:
    level = settings.share("recall")
    return CurvePointScorer(
        name=join_name("precision", recall=level),
        explanation=f"This is the share of flagged rows that are positive, when at least {percent(level)} "
        "of the positive rows must be found: 1 is perfect.",
        level=level,
        merits=_precision_given_recall,
        prefers_last=True,
        script=ScriptFormula(f"precision_at_recall(y, said.values, w, {level})", (PRECISION_AT_RECALL,)),
    )


def recall_at_precision(settings: MetricSettings) -> Scorer:
    level = settings.share("precision")
    return CurvePointScorer(
        name=join_name("recall", precision=level),
        explanation=f"This is the share of positive rows that are found, when at least {percent(level)} "
        "of the flagged rows must be positive: 1 is perfect.",
        level=level,
        merits=_recall_given_precision,
        script=ScriptFormula(f"recall_at_precision(y, said.values, w, {level})", (RECALL_AT_PRECISION,)),
    )


def recall_at_false_positive_rate(settings: MetricSettings) -> Scorer:
    # No false positive at all is a point that people work at.
    level = settings.share("fpr", zero_allowed=True)
    return CurvePointScorer(
        name=join_name("recall", fpr=level),
        explanation=f"This is the share of positive rows that are found, when at most {percent(level)} "
        "of the other rows may be flagged by mistake: 1 is perfect.",
        level=level,
        merits=_recall_given_false_positive_rate,
        undefined_where=ONE_CLASS,
        script=ScriptFormula(f"recall_at_fpr(y, said.values, w, {level})", (RECALL_AT_FPR,)),
    )


def f1_at_threshold(settings: MetricSettings) -> Scorer:
    threshold = settings.share("threshold")
    return FixedThresholdScorer(
        name=join_name("f1", threshold=threshold),
        explanation=f"This is high only when flagging each row with a chance of {percent(threshold)} or more "
        "finds most positive rows and few others: 1 is perfect.",
        needs="probability",
        formula=f1,
        threshold=threshold,
        script=ScriptFormula(f"metrics.f1_score(y, said.values >= {threshold}, sample_weight=w)"),
    )


@dataclass(frozen=True)
class ThresholdRates:
    """What calling rows positive at a threshold achieves. A share of no rows is NaN."""

    precision: float
    recall: float
    false_positive_rate: float
    share_called_positive: float


def rates_at_threshold(
    y: np.ndarray, prediction: Prediction, threshold: float | np.ndarray, weights: np.ndarray | None = None
) -> ThresholdRates:
    """Call the rows at or above the threshold positive. Pooled folds may give one threshold for each row."""
    called, positive = numbers_of(prediction) >= threshold, y == 1
    row_weights = np.ones(len(y)) if weights is None else weights

    def share(of: np.ndarray, among: np.ndarray) -> float:
        total = row_weights[among].sum()
        return float(row_weights[of & among].sum() / total) if total else math.nan

    return ThresholdRates(
        precision=share(positive, among=called),
        recall=share(called, among=positive),
        false_positive_rate=share(called, among=~positive),
        share_called_positive=share(called, among=np.ones(len(y), bool)),
    )


def cuts_and_curve(
    y: np.ndarray, prediction: Prediction, weights: np.ndarray | None
) -> tuple[np.ndarray, CumulativeCounts]:
    y, prediction, weights = rows_that_count(y, prediction, weights)
    ranking = RankedRows.of(y == 1, numbers_of(prediction))
    return ranking.cuts, ranking.curve(weights)


def threshold_at(point: int, cuts: np.ndarray, output: Output) -> float:
    """Place a threshold halfway to the next score down. One that flags nobody or everybody does so for any score."""
    if point == NOBODY:
        return float(np.nextafter(np.float32(1), np.float32(2))) if output == "probability" else BEYOND_ANY_SCORE
    if point == len(cuts) - 1:
        return 0.0 if output == "probability" else -BEYOND_ANY_SCORE
    lowest_in, highest_out = np.clip(cuts[point : point + 2], -BEYOND_ANY_SCORE, BEYOND_ANY_SCORE)
    halfway = (lowest_in + highest_out) / 2
    return float(halfway if halfway > highest_out else lowest_in)
