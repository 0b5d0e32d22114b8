"""Metrics that are a weighted mean over rows, or a function of a few such means."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bakeoff.metrics.metric import ByWeights, Scorer, labels_of, numbers_of
from bakeoff.metrics.prediction import Prediction

# scikit-learn's bound, which keeps one confident mistake from making the loss infinite.
SMALLEST_PROBABILITY = float(np.finfo(float).eps)
# A variance this far under the mean square is rounding error.
NO_VARIANCE = 1e-13


@dataclass(frozen=True, kw_only=True)
class Mean(Scorer):
    # One number for each row, or several such arrays stacked.
    terms: Callable[[np.ndarray, Prediction], np.ndarray]
    finish: Callable[[np.ndarray], np.ndarray] = np.asarray

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        terms = self.terms(y, prediction)
        return lambda weights: self.finish(terms @ weights.T / weights.sum(axis=-1))

    def _leave_one_out(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray) -> np.ndarray:
        return self.finish(_sum_of_others(self.terms(y, prediction) * weights) / _sum_of_others(weights))


def _sum_of_others(terms: np.ndarray) -> np.ndarray:
    # The total minus a row would lose every digit of the others to one huge error.
    others = np.zeros(terms.shape)
    others[..., 1:] = terms[..., :-1].cumsum(axis=-1)
    others[..., :-1] += terms[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return others


def log_losses(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    chances = numbers_of(prediction)
    if chances.ndim == 1:
        of_truth = np.where(y == 1, chances, 1 - chances)
    else:
        of_truth = chances[np.arange(len(y)), y.astype(np.intp, copy=False)]
    return -np.log(np.minimum(np.maximum(of_truth, SMALLEST_PROBABILITY), 1 - SMALLEST_PROBABILITY))


def brier_losses(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    chances = numbers_of(prediction)
    if chances.ndim == 1:
        return (chances - y) ** 2
    return ((chances - (y[:, None] == np.arange(chances.shape[1]))) ** 2).sum(axis=1)


def hits(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return (labels_of(prediction) == y).astype(float)


def squared_errors(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return (numbers_of(prediction) - y) ** 2


def absolute_errors(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return np.abs(numbers_of(prediction) - y)


def relative_errors(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return absolute_errors(y, prediction) / np.abs(y)


def own_scores(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return numbers_of(prediction)


def r2_terms(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    # Centred on a middle value, so that neither a large offset nor an outlier cancels the variance's digits.
    centred = y - float(np.partition(y, len(y) // 2)[len(y) // 2])
    return np.array([squared_errors(y, prediction), centred, centred**2])


def r2_from_means(means: np.ndarray) -> np.ndarray:
    squared_error, mean, mean_square = means
    variance = mean_square - mean**2
    return np.where(variance > NO_VARIANCE * mean_square, 1 - squared_error / variance, np.nan)
