"""Metrics of the confusion counts: how much of each class there is, was called, and was called rightly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bakeoff.metrics.metric import ByWeights, Scorer, labels_of
from bakeoff.metrics.prediction import Prediction


class Counts(NamedTuple):
    """Weights summed by class, along the last axis."""

    right: np.ndarray
    actual: np.ndarray
    called: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Counted(Scorer):
    formula: Callable[[Counts], np.ndarray]
    class_count: int = 2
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
            Counts(right - own_actual * is_called, actual - own_actual, called - weights[:, None] * is_called)
        )

    def _count(self, y: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Counts:
        y = y.astype(np.intp, copy=False)
        classes = max(self.class_count, y.max() + 1, labels.max() + 1)
        return Counts(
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
    """0 where the whole is 0."""
    return np.where(whole > 0, part / whole, 0.0)


def recall_of(code: int, counts: Counts) -> np.ndarray:
    return counts.right[..., code] / counts.actual[..., code]


def balanced_accuracy(counts: Counts) -> np.ndarray:
    return ratio(counts.right, counts.actual).sum(axis=-1) / (counts.actual > 0).sum(axis=-1)


def f1(counts: Counts) -> np.ndarray:
    return ratio(2 * counts.right, counts.actual + counts.called)[..., 1]


def macro_f1(counts: Counts) -> np.ndarray:
    involved = counts.actual + counts.called
    return ratio(2 * counts.right, involved).sum(axis=-1) / (involved > 0).sum(axis=-1)


def mcc(counts: Counts) -> np.ndarray:
    right, actual, called = counts
    total = actual.sum(axis=-1)
    covariance = right.sum(axis=-1) * total - (actual * called).sum(axis=-1)
    return ratio(covariance, np.sqrt(_spread(actual) * _spread(called)))


def _spread(by_class: np.ndarray) -> np.ndarray:
    return (by_class * (by_class.sum(axis=-1, keepdims=True) - by_class)).sum(axis=-1)
