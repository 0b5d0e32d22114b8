"""
The methods of a served model, which turn whatever its estimator returns into labels and one column for each class.

The source of this module travels in model.pkl (see serving/by_source.py), so it imports nothing of this package.
The estimator knows class i of `labels` as i.
"""

from typing import Any

import numpy as np


def predict_numbers(estimator: Any, X: Any) -> np.ndarray:
    return np.asarray(estimator.predict(X), dtype=float).ravel()


def predict_from_log(estimator: Any, X: Any) -> np.ndarray:
    return np.exp(predict_numbers(estimator, X))


def predict_labels(
    estimator: Any, calibration: dict[str, Any] | None, labels: np.ndarray, threshold: float | None, X: Any
) -> np.ndarray:
    if threshold is None and calibration is None and hasattr(estimator, "predict"):
        return labels[predict_numbers(estimator, X).astype(int)]
    columns = class_scores(estimator, calibration, X)
    codes = columns.argmax(axis=1) if threshold is None else columns[:, 1] >= threshold
    return labels[codes.astype(int)]


def class_scores(estimator: Any, calibration: dict[str, Any] | None, X: Any) -> np.ndarray:
    """Give each class's probability, or its ranking score if the model has no probabilities."""
    has_probabilities = hasattr(estimator, "predict_proba")
    columns = _ask(estimator, "predict_proba" if has_probabilities else "decision_function", X)
    return columns if calibration is None else calibrated(columns, has_probabilities, **calibration)


def predict_log_proba(estimator: Any, calibration: dict[str, Any] | None, X: Any) -> np.ndarray:
    return np.log(class_scores(estimator, calibration, X))


def decision_function(estimator: Any, X: Any) -> np.ndarray:
    """Give one column for each class or, of two classes, the positive one's alone, as scikit-learn does."""
    columns = _ask(estimator, "decision_function", X)
    return columns[:, 1] if columns.shape[1] == 2 else columns


def feature_names_out(names: list[str], input_features: Any = None) -> np.ndarray:
    return np.array(names, dtype=object)


def class_columns(values: np.ndarray, method: str, order: object) -> np.ndarray:
    """Turn what predict_proba or decision_function gave into a column for each class. `order` is any `classes_`."""
    if values.ndim == 1 and method == "predict_proba":
        # A lone probability is that of the positive class, whatever order `classes_` has.
        return np.column_stack([1 - values, values])
    if values.ndim == 1 or (values.shape[1] == 1 and np.asarray(order).shape != (1,)):
        second = values.ravel()
        first = 1 - second if method == "predict_proba" else -second
        values = np.column_stack([first, second])
    return values if order is None else values[:, np.argsort(np.asarray(order))]


def calibration_scores(columns: np.ndarray, are_probabilities: bool) -> np.ndarray:
    """Give the inputs of a calibration: log-odds or ranking scores, and of two classes the positive one's alone."""
    if are_probabilities:
        # The margin keeps a forest's 0 and 1 finite, and changes no row's rank.
        columns = np.log((columns + 1e-3) / (1 - columns + 1e-3))
    return columns[:, 1:] if columns.shape[1] == 2 else columns


def calibrated(columns: np.ndarray, are_probabilities: bool, slopes: list, intercepts: list) -> np.ndarray:
    """Turn a model's class columns into probabilities, with the coefficients of a logistic regression."""
    logits = calibration_scores(columns, are_probabilities) @ np.transpose(slopes) + intercepts
    if logits.shape[1] == 1:
        logits = np.column_stack([np.zeros(len(logits)), logits])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _ask(estimator: Any, method: str, X: Any) -> np.ndarray:
    values = np.asarray(getattr(estimator, method)(X), dtype=float)
    return class_columns(values, method, getattr(estimator, "classes_", None))
