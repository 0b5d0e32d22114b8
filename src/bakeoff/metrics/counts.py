"""Metrics of the confusion counts: how much of each class there is, was called, and was called rightly."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from bakeoff.metrics.metric import NARROW_MARGIN, WIDE_MARGIN, ByWeights, Scorer, ScriptFormula, labels_of
from bakeoff.metrics.prediction import Output, Prediction

# The rule of three: an event never seen in n rows may still have a rate of 3/n.
UNSEEN_ROWS = 3


class ConfusionCounts(NamedTuple):
    """Weights summed by class, along the last axis."""

    right: np.ndarray
    actual: np.ndarray
    called: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ConfusionScorer(Scorer):
    """A metric that is a formula of the confusion counts."""

    formula: Callable[[ConfusionCounts], np.ndarray]
    class_count: int = 2
    needs: Output = "label"
    margin: float | None = WIDE_MARGIN
    counts_rows: bool = True

    def _labels(self, prediction: Prediction) -> np.ndarray:
        return labels_of(prediction)

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        labels = self._labels(prediction)
        return lambda weights: self.formula(self._count(y, labels, weights))

    def _leave_one_out(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray) -> np.ndarray:
        labels = self._labels(prediction)
        right, actual, called = self._count(y, labels, weights)
        classes = np.arange(len(actual))
        own_actual = weights[:, None] * (y[:, None] == classes)
        is_called = labels[:, None] == classes
        return self.formula(
            ConfusionCounts(right - own_actual * is_called, actual - own_actual, called - weights[:, None] * is_called)
        )

    def _count(self, y: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> ConfusionCounts:
        y = y.astype(np.intp, copy=False)
        classes = max(self.class_count, y.max() + 1, labels.max() + 1)
        return ConfusionCounts(
            _sum_by_class(y, weights * (y == labels), classes),
            _sum_by_class(y, weights, classes),
            _sum_by_class(labels, weights, classes),
        )


def _sum_by_class(codes: np.ndarray, weights: np.ndarray, classes: int) -> np.ndarray:
    if weights.ndim == 1:
        return np.bincount(codes, weights, classes)
    cells = np.arange(len(weights))[:, None] * classes + codes
    return np.bincount(cells.ravel(), weights.ravel(), len(weights) * classes).reshape(-1, classes)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, and give 0 where the whole is 0."""
    return np.where(whole > 0, part / whole, 0.0)


def recall_of(code: int, counts: ConfusionCounts) -> np.ndarray:
    return counts.right[..., code] / counts.actual[..., code]


def balanced_accuracy(counts: ConfusionCounts) -> np.ndarray:
    return ratio(counts.right, counts.actual).sum(axis=-1) / (counts.actual > 0).sum(axis=-1)


def f1(counts: ConfusionCounts) -> np.ndarray:
    return ratio(2 * counts.right, counts.actual + counts.called)[..., 1]


def macro_f1(counts: ConfusionCounts) -> np.ndarray:
    involved = counts.actual + counts.called
    return ratio(2 * counts.right, involved).sum(axis=-1) / (involved > 0).sum(axis=-1)


def mcc(counts: ConfusionCounts) -> np.ndarray:
    right, actual, called = counts
    total = actual.sum(axis=-1)
    covariance = right.sum(axis=-1) * total - (actual * called).sum(axis=-1)
    return ratio(covariance, np.sqrt(_spread(actual) * _spread(called)))


def _spread(by_class: np.ndarray) -> np.ndarray:
    return (by_class * (by_class.sum(axis=-1, keepdims=True) - by_class)).sum(axis=-1)


BALANCED_ACCURACY = ConfusionScorer(
    name="balanced_accuracy",
    title="balanced accuracy",
    explanation="Balanced accuracy is the share of each class that is labelled rightly, "
    "averaged so that rare classes count as much as common ones: 1 is perfect.",
    margin=NARROW_MARGIN,
    formula=balanced_accuracy,
    script=ScriptFormula("metrics.balanced_accuracy_score(y, said.labels, sample_weight=w)"),
)
F1 = ConfusionScorer(
    name="f1",
    title="F1",
    explanation="F1 is high only when most positive rows are found and few others are flagged: 1 is perfect.",
    formula=f1,
    script=ScriptFormula("metrics.f1_score(y, said.labels, sample_weight=w)"),
)
MACRO_F1 = ConfusionScorer(
    name="macro_f1",
    title="macro-F1",
    explanation="Macro-F1 is high only when every class, however rare, is mostly found and seldom named wrongly: "
    "1 is perfect.",
    formula=macro_f1,
    script=ScriptFormula('metrics.f1_score(y, said.labels, average="macro", sample_weight=w)'),
)
MCC = ConfusionScorer(
    name="mcc",
    title="MCC",
    explanation="MCC says how closely the predicted labels follow the true ones: 1 is perfect, and 0 is guessing.",
    bounds=(-1.0, 1.0),
    formula=mcc,
    script=ScriptFormula("metrics.matthews_corrcoef(y, said.labels, sample_weight=w)"),
)


def class_recall(class_name: str, code: int, class_count: int) -> Scorer:
    return ConfusionScorer(
        name=f"recall[{class_name}]",
        explanation=f"This is the share of the {class_name!r} rows that are labelled so: 1 is perfect.",
        undefined_where=f"there is no row of class {class_name!r}",
        class_count=class_count,
        formula=partial(recall_of, code),
        script=ScriptFormula(
            f"metrics.recall_score(y == {code}, said.labels == {code}, zero_division=np.nan, sample_weight=w)"
        ),
    )


def counting_variance(scorer: Scorer, y: np.ndarray) -> float:
    """
    Give the variance to add to a squared standard error: 3 times the square of what one miscalled row costs.

    For accuracy that is 3/n². For F1 or recall that depends on the rows of one class, which may be far fewer than n.
    """
    if not scorer.counts_rows or not len(y):
        return 0.0
    return UNSEEN_ROWS * _cost_of_one_row(scorer, tuple(np.bincount(y.astype(np.intp), minlength=2))) ** 2


@lru_cache(maxsize=64)
def _cost_of_one_row(scorer: Scorer, class_counts: tuple[int, ...]) -> float:
    y = np.repeat(np.arange(len(class_counts)), class_counts)

    def score(calls: np.ndarray) -> float:
        return scorer.score(y, Prediction(scorer.needs, calls, calls, {scorer.name: 0.5}))

    def cost_of_miscalling(row: int, calls: np.ndarray) -> float:
        changed = calls.copy()
        changed[row] = (y[row] + 1) % len(class_counts)
        return abs(score(changed) - score(calls))

    classes, first_rows, counts = np.unique(y, return_index=True, return_counts=True)
    costs = [0.0, *(cost_of_miscalling(row, y) for row in first_rows)]
    if isinstance(scorer, ConfusionScorer):
        # A model seldom calls a rare class, and then each call weighs more in F1 or MCC than in a perfect model's.
        rare = counts.argmin()
        found = math.ceil(counts[rare] ** 2 / counts.mean())
        timid = y.copy()
        timid[first_rows[rare] + found : first_rows[rare] + counts[rare]] = classes[counts.argmax()]
        costs.append(cost_of_miscalling(first_rows[rare], timid))
    # A metric at an operating point may forgive a single miscall in a perfect ranking.
    return float(np.nanmax(costs)) or 1 / len(y)
