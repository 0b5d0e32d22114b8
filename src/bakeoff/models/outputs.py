"""Ask a fitted estimator about some rows, and check what comes back."""

from typing import Any

import numpy as np

from bakeoff.errors import RunError
from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.models.families import final_step
from bakeoff.models.served_methods import class_columns
from bakeoff.notes import counted
from bakeoff.options import CLASSIFICATION
from bakeoff.preprocessing.preparation import TargetCoding

# Loose enough for float32 and for probabilities rounded to three decimals.
SUM_TOLERANCE = 5e-3
RANGE_TOLERANCE = 1e-6
# Far beyond this, a squared error or its variance overflows.
LARGEST_VALUE = 1e70
METHODS: dict[Output, str] = {"probability": "predict_proba", "ranking": "decision_function", "label": "predict"}


class ModelOutputError(RunError):
    """A model gave something that cannot be scored."""


def richest_output(estimator: Any, task: str) -> Output | None:
    if task not in CLASSIFICATION:
        return "value"
    return next((output for output, method in METHODS.items() if hasattr(estimator, method)), None)


def as_numbers(returned: Any, source: str, *shapes: tuple[int, ...], infinite: bool = False) -> np.ndarray:
    """Check that a model returned numbers of an expected shape. A single column counts as one value for each row."""
    expected = f"Expected numbers of shape {' or '.join(map(str, shapes))}."
    if returned is None:
        raise ModelOutputError(f"{source} returned None.", expected)
    try:
        values = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        raise ModelOutputError(f"{source} returned {repr(returned)[:80]}, not numbers.", expected) from None
    if values.shape not in shapes and values.shape[1:] == (1,) and values.shape[:1] in shapes:
        values = values[:, 0]
    if values.shape not in shapes:
        raise ModelOutputError(f"{source} returned shape {values.shape}.", expected)
    if bad := int((np.isnan(values) if infinite else ~np.isfinite(values)).sum()):
        raise ModelOutputError(
            f"{source} returned NaN or infinity in {bad:,} of {counted(values.size, 'value')}.",
            "Expected finite numbers. Look for an overflow, a division by zero or too high a learning rate.",
        )
    return values


def predict_checked(estimator: Any, X: Any, coding: TargetCoding, *, may_be_certain: bool = False) -> Prediction:
    """Ask an estimator whose class i is `coding.classes[i]`. Unless it `may_be_certain`, chances are not all 0 or 1."""

    def ask(method: str) -> Any:
        return getattr(estimator, method)(X.copy())

    rows = X.shape[0]
    output = richest_output(estimator, coding.task)
    if output is None or (output == "value" and not hasattr(estimator, "predict")):
        raise ModelOutputError(f"{type(estimator).__name__} has no predict method.", "Give it predict(X).")
    if output == "value":
        return Prediction("value", checked_values(ask("predict"), rows))
    labels = _labels(ask("predict"), rows, coding) if hasattr(estimator, "predict") else None
    if output == "label":
        assert labels is not None
        return Prediction("label", labels, labels)
    columns = _checked_columns(ask(METHODS[output]), output, rows, estimator, len(coding.classes))
    if output == "probability":
        _check_probabilities(columns, may_be_certain or _is_from_a_library(estimator))
    return from_class_columns(columns, coding, output, labels)


def from_class_columns(
    columns: np.ndarray, coding: TargetCoding, output: Output = "probability", labels: np.ndarray | None = None
) -> Prediction:
    """Make a prediction from a column for each class of the training rows. A class that they lack gets no chance."""
    if labels is None:
        labels = coding.classes[columns.argmax(axis=1)]
    if not np.array_equal(coding.classes, np.arange(coding.class_count)):
        seen = columns
        columns = np.full((len(seen), coding.class_count), 0.0 if output == "probability" else seen.min() - 1)
        columns[:, coding.classes] = seen
    return Prediction(output, np.ascontiguousarray(columns[:, 1]) if coding.task == "binary" else columns, labels)


def from_values(values: np.ndarray, coding: TargetCoding) -> Prediction:
    """Make a prediction from numbers, the positive class's probability, or a probability for each class."""
    if coding.task not in CLASSIFICATION:
        return Prediction("value", values)
    return from_class_columns(np.column_stack([1 - values, values]) if values.ndim == 1 else values, coding)


def checked_values(returned: Any, rows: int) -> np.ndarray:
    values = as_numbers(returned, "predict", (rows,))
    if (largest := np.abs(values).max(initial=0)) > LARGEST_VALUE:
        raise ModelOutputError(
            f"predict returned values as large as {largest:.2g}.",
            "Expected values on the target's scale. The fit diverged: look for too high a learning rate.",
        )
    return values


def _labels(returned: Any, rows: int, coding: TargetCoding) -> np.ndarray:
    values = as_numbers(returned, "predict", (rows,))
    count = len(coding.classes)
    if len(strays := values[~np.isin(values, np.arange(count))]):
        raise ModelOutputError(
            f"predict returned {strays[0]:g}, which is not a class.",
            f"Expected the labels that fit received, 0 to {count - 1}. Probabilities belong in predict_proba.",
        )
    return coding.classes[values.astype(int)]


def _checked_columns(returned: Any, output: Output, rows: int, estimator: Any, count: int) -> np.ndarray:
    method = METHODS[output]
    if count > 2 and np.shape(returned) == (rows,) and np.isin(returned, np.arange(count)).all():
        raise _hard_labels(f"{method} returned one class label for each row", f"shape {(rows, count)}")
    values = as_numbers(returned, method, (rows, count), *([(rows,)] if count == 2 else []))
    if np.ndim(returned) == 2:
        values = values.reshape(rows, -1)
    if count == 1:
        return values
    order: Any = getattr(estimator, "classes_", None)
    needs_order = order is not None and (values.ndim == 2 or output != "probability")
    if needs_order and (np.shape(order) != (count,) or not np.isin(np.arange(count), np.asarray(order)).all()):
        raise ModelOutputError(f"classes_ is {order!r}.", f"Expected the labels that fit received, 0 to {count - 1}.")
    return class_columns(values, method, order)


def _check_probabilities(columns: np.ndarray, may_be_certain: bool) -> None:
    if columns.min() < -RANGE_TOLERANCE or columns.max() > 1 + RANGE_TOLERANCE:
        shown = columns[:, 1] if columns.shape[1] == 2 and np.allclose(columns.sum(axis=1), 1) else columns
        raise ModelOutputError(
            f"predict_proba returned values from {shown.min():.4g} to {shown.max():.4g}.",
            "Expected probabilities from 0 to 1. Raw scores belong in decision_function.",
        )
    sums = columns.sum(axis=1)
    if (wrong := np.abs(sums - 1) > SUM_TOLERANCE).any():
        raise ModelOutputError(
            f"predict_proba returned {counted(int(wrong.sum()), 'row')} that do not sum to 1, "
            f"such as one that sums to {sums[wrong][0]:.4g}.",
            "Expected each row's probabilities to sum to 1: normalise along axis 1.",
        )
    if not may_be_certain and np.isin(columns, (0, 1)).all() and len(columns) >= 10:
        raise _hard_labels("predict_proba returned only 0 and 1, which are hard labels", "values between them")


def _is_from_a_library(estimator: Any) -> bool:
    """Tell whether a library wrote predict_proba, whose 0 and 1 are then meant, as a fully grown tree's are."""
    final = final_step(estimator)
    method = getattr(type(final), "predict_proba", None)
    return str(getattr(method, "__module__", "")).partition(".")[0] in ("sklearn", "lightgbm", "xgboost", "catboost")


def _hard_labels(cause: str, expected: str) -> ModelOutputError:
    return ModelOutputError(
        f"{cause}.",
        f"Expected probabilities ({expected}). If the model has only labels, remove predict_proba and use a metric "
        "of labels, such as --metric accuracy.",
    )
