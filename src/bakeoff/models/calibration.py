"""The output step of a calibrated variant: a logistic regression from a model's scores to probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bakeoff.metrics.prediction import Prediction
from bakeoff.models.outputs import from_class_columns
from bakeoff.models.served_methods import calibrated, calibration_scores
from bakeoff.preprocessing.preparation import TargetCoding
from bakeoff.quiet import quietly


@dataclass(frozen=True)
class Calibration:
    """The regression's coefficients as plain lists, so that a run can store them and a script can use them."""

    slopes: list[list[float]]
    intercepts: list[float]

    @classmethod
    def fit(
        cls, prediction: Prediction, y: np.ndarray, weights: np.ndarray | None, coding: TargetCoding
    ) -> Self | None:
        """Learn from rows that the model did not train on, or give None if they lack one of its classes."""
        from sklearn.linear_model import LogisticRegression

        weights = np.ones(len(y)) if weights is None else weights
        usable = np.isin(y, coding.classes) & (weights > 0)
        if len(np.unique(y[usable])) < max(len(coding.classes), 2):
            return None
        scores = calibration_scores(_seen_columns(prediction, coding), prediction.output == "probability")
        with quietly():
            regression = LogisticRegression(max_iter=1_000)
            regression.fit(scores[usable], y[usable], weights[usable] / weights[usable].mean())
        return cls(regression.coef_.tolist(), regression.intercept_.tolist())

    def apply(self, prediction: Prediction, coding: TargetCoding) -> Prediction:
        columns = calibrated(_seen_columns(prediction, coding), prediction.output == "probability", **vars(self))
        return from_class_columns(columns, coding)


def _seen_columns(prediction: Prediction, coding: TargetCoding) -> np.ndarray:
    """Give a column for each class of the training rows, as the estimator itself does."""
    values = prediction.values
    if values.ndim == 1:
        values = np.column_stack([1 - values if prediction.output == "probability" else -values, values])
    return values[:, coding.classes]
