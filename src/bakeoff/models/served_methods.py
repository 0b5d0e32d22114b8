"""
Ask a fitted estimator, with no checks: the methods of model.pkl, which the script copies too.

The source of this module travels in model.pkl (see by_source.py). The estimator knows its classes as 0, 1, ...
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.models.steps import Step, after_fit, columns_for

# From rows to numbers, or to a column for each of the estimator's classes.
Answer = Callable[[Any], np.ndarray]


def ask(estimator: Any, output: Output, X: Any) -> Prediction:
    """Get the estimator's numbers or labels, or else its probability or ranking score for each class."""
    method = {"probability": "predict_proba", "ranking": "decision_function"}.get(output, "predict")
    values = np.asarray(getattr(estimator, method)(X), dtype=float)
    if method == "predict":
        return Prediction(output, values.ravel())
    return Prediction(output, class_columns(values, method, getattr(estimator, "classes_", None)))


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


def answer(
    preparation: Any, estimator: Any, output: Output, builders: Sequence[Callable[[], Step]], X: Any
) -> np.ndarray:
    """Take rows through the estimator and the steps that `builders` make. With no preparation they come prepared."""
    steps = [build() for build in builders]
    prediction = ask(estimator, output, X if preparation is None else preparation.transform(X))
    return after_fit(steps, prediction, columns_for(steps, X)).values


def predict_labels(scores: Answer, labels: np.ndarray, threshold: float | None, X: Any) -> np.ndarray:
    """Name each row's class, from the estimator's own codes or from a score for each class."""
    codes = scores(X)
    if codes.ndim == 2:
        codes = codes.argmax(axis=1) if threshold is None else codes[:, 1] >= threshold
    return labels[codes.astype(int)]


def predict_proba(scores: Answer, order: np.ndarray, X: Any) -> np.ndarray:
    return scores(X)[:, order]


def predict_log_proba(scores: Answer, order: np.ndarray, X: Any) -> np.ndarray:
    return np.log(scores(X)[:, order])


def decision_function(scores: Answer, order: np.ndarray, X: Any) -> np.ndarray:
    """Give one column for each class or, of two classes, the second one's alone, as scikit-learn does."""
    columns = scores(X)[:, order]
    return columns[:, 1] if len(order) == 2 else columns


def predict_interval(read: Any, model: Any, ranges: Callable[[], Any], X: Any) -> np.ndarray:
    """Give the low and the high end of each raw row's range, as two columns."""
    typed = read.transform(X)
    return ranges().bounds(model.predict(typed), typed)


def feature_names_out(names: list[str], input_features: Any = None) -> np.ndarray:
    return np.array(names, dtype=object)
