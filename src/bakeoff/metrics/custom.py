"""A user's own Metric as a Scorer."""

import inspect
import math
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from bakeoff.errors import InputError
from bakeoff.metrics.metric import ByWeights, Metric, Scorer, labels_of, numbers_of
from bakeoff.metrics.prediction import Output, Prediction


@dataclass(frozen=True, kw_only=True)
class CustomScorer(Scorer):
    """Calls a user's function. If that takes no weights, `score` ignores them, and a bootstrap draw repeats rows."""

    function: Callable[..., Any]

    @classmethod
    def of(cls, metric: Metric) -> Self:
        return cls(
            name=metric.name,
            needs=metric.needs,
            higher_is_better=bool(metric.higher_is_better),
            bounds=(-math.inf, math.inf),
            counts_rows=metric.needs == "label",
            takes_weights=_takes_weights(metric),
            undefined_where="its function returns NaN or an infinity",
            function=metric.function,
        )

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        given = labels_of(prediction) if self.needs == "label" else numbers_of(prediction)

        def by_weights(weights: np.ndarray) -> np.ndarray:
            if weights.ndim == 1:
                return np.array(self._call(y, given, weights))
            return np.array([self._score_draw(y, given, draw) for draw in weights])

        return by_weights

    def _score_draw(self, y: np.ndarray, given: np.ndarray, draw: np.ndarray) -> float:
        if self.takes_weights:
            rows = draw.nonzero()[0]
        elif (draw == draw.round()).all():
            rows = np.repeat(np.arange(len(y)), draw.astype(np.intp))
        else:
            cause = f"Metric {self.name!r} cannot take row weights."
            raise InputError(cause, "Give its function a sample_weight parameter, or leave out --weight.")
        try:
            return self._call(y[rows], given[rows], draw[rows])
        except InputError:
            # A draw can lack a class that the rows have. A fault in the function itself shows in score().
            return math.nan

    def _call(self, y: np.ndarray, given: np.ndarray, weights: np.ndarray) -> float:
        keywords = {"sample_weight": weights.copy()} if self.takes_weights else {}
        try:
            value = self.function(y.copy(), given.copy(), **keywords)
        except Exception as error:
            raise InputError(
                f"Metric {self.name!r} raised {type(error).__name__}: {error}",
                f"It was given y_true of shape {y.shape} and a prediction of shape {given.shape}, "
                f"as needs={self.needs!r} asks. Mend the function, or change needs.",
            ) from error
        number = value.item() if getattr(value, "shape", None) in ((), (1,)) else value
        if not isinstance(number, Real):
            cause = f"Metric {self.name!r} returned {reprlib.repr(value)}, which is not a number."
            raise InputError(cause, "Make its function return one number for all the rows that it is given.")
        return float(number)


def is_sklearn_scorer(value: object) -> bool:
    # scikit-learn has no public class for what make_scorer returns, nor a public way to read one.
    return hasattr(value, "_score_func")


def as_metric(value: Any) -> Any:
    """Declare a scorer from make_scorer as a Metric, named after its function. Any other value stays as it is."""
    scorer: Any = value.function if isinstance(value, Metric) else value
    if not is_sklearn_scorer(scorer):
        return value
    function, methods = scorer._score_func, set(np.atleast_1d(scorer._response_method))
    needs: Output = "ranking" if "decision_function" in methods else "probability"
    if "predict" in methods:
        needs = "value" if function.__module__ == "sklearn.metrics._regression" else "label"
    name = getattr(function, "__name__", "score") if scorer is value else value.name
    return Metric(name.strip("<>"), scorer, needs, higher_is_better=scorer._sign > 0)


def with_labels(metric: Metric, class_names: Sequence[str]) -> Metric:
    """Make a scorer's function take class codes. It still gets the table's own labels, as from scikit-learn."""
    scorer: Any = metric.function
    function = partial(scorer._score_func, **scorer._kwargs)
    if not class_names:
        return replace(metric, function=function, needs="value" if metric.needs == "label" else metric.needs)
    labels = np.array(class_names)
    with suppress(ValueError):
        labels = labels == "True" if set(class_names) == {"False", "True"} else pd.to_numeric(labels)
    positive = max(labels) if scorer._get_pos_label() is None else scorer._get_pos_label()
    if len(labels) == 2 and "pos_label" in inspect.signature(function).parameters and "pos_label" not in scorer._kwargs:
        function, positive = partial(function, pos_label=labels[1]), labels[1]

    def of_codes(y: np.ndarray, given: np.ndarray, **weights: Any) -> Any:
        if metric.needs == "label":
            given = labels[given]
        elif given.ndim == 2:
            given = given[:, np.argsort(labels)]
        elif positive == labels[0]:
            given = 1 - given
        return function(labels[y.astype(int)], given, **weights)

    # The signature then tells whether it takes weights.
    vars(of_codes)["__wrapped__"] = function
    return replace(metric, function=of_codes)


def _takes_weights(metric: Metric) -> bool:
    try:
        signature = inspect.signature(metric.function)
    except (TypeError, ValueError):
        # Compiled functions need not have a signature.
        return False
    keywords = {"sample_weight": None} if "sample_weight" in signature.parameters else {}
    try:
        signature.bind("y_true", "prediction", **keywords)
    except TypeError as error:
        raise InputError(
            f"The function of metric {metric.name!r} cannot be called with (y_true, prediction): {error}.",
            "Give a function of those two, and fix any other argument with functools.partial.",
        ) from None
    return bool(keywords)


# What the standalone script calls a user's metric with.
OWN_METRIC = """
def own_metric(metric, y, said, w):
    keywords = {"sample_weight": w} if "sample_weight" in inspect.signature(metric.function).parameters else {}
    given = said.labels if metric.needs == "label" else said.values
    return float(metric.function(y.copy(), given.copy(), **keywords))
"""
