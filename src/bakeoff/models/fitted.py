"""A fitted model, whether one estimator or a blend: its preparation, its estimator and its steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bakeoff.metrics.prediction import Prediction
from bakeoff.models.outputs import checked_values, from_class_columns
from bakeoff.models.steps import NO_COLUMNS, Step, StepColumns, after_fit, as_records, before_fit, columns_for
from bakeoff.preprocessing.preparation import TargetCoding
from bakeoff.quiet import quietly

if TYPE_CHECKING:
    from bakeoff.models.candidate import Candidate


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A fitted candidate, which takes typed feature rows and gives a prediction."""

    candidate: "Candidate"
    transformer: Any
    coding: TargetCoding
    estimator: Any
    # Fitting again with these and the same seed gives the same model.
    params: dict[str, Any] = field(default_factory=dict)
    # None when there is nothing to look at.
    converged: bool | None = None
    evidence: str = ""
    components: int | None = None
    # True when a density can only be scored by the model's own score_samples.
    own_likelihood: bool = False
    steps: tuple[Step, ...] = ()
    # The models that a blend's estimator averages.
    members: tuple["FittedModel", ...] = ()

    def predict(self, features: pd.DataFrame) -> Prediction:
        with quietly():
            X = self.transformer.transform(features)
        return self.predict_prepared(X, columns_for(self.steps, features))

    def predict_prepared(self, X: Any, columns: StepColumns = NO_COLUMNS) -> Prediction:
        """Predict rows that are already prepared, as a fold's are once for all the models that share it."""
        return finished(self.steps, self.candidate.ask(self.estimator, X, self.coding), columns, self.coding)

    def answer_once(self, X: Any, columns: StepColumns) -> object:
        """Make the one call that production would make on prepared rows, so that its latency can be measured."""
        if self.steps:
            return self.predict_prepared(X, columns)
        return self.candidate.ask_once(self.estimator, X, self.coding)

    def columns_among(self, features: Sequence[str]) -> list[str]:
        """List the features that predicting needs, in the table's order."""
        used = {name for fit in self.members or [self] for name in fit.candidate.variant.columns_among(features)}
        used.update(name for fit in (self, *self.members) for step in fit.steps for name in step.reads)
        return [name for name in features if name in used]

    def to_plain(self) -> dict[str, Any]:
        """Give what predicting needs, with no class of bakeoff's in it. `Candidate.restore` reads it back."""
        plain = {"transformer": self.transformer, "estimator": self.estimator, "steps": as_records(self.steps)}
        return plain | vars(self.coding)


def finished(steps: Sequence[Step], prediction: Prediction, columns: StepColumns, coding: TargetCoding) -> Prediction:
    """Take what an estimator predicted through a model's steps."""
    if not steps:
        return prediction
    prediction = after_fit(steps, _in_estimators_classes(prediction, coding), columns)
    if prediction.output == "value":
        return replace(prediction, values=checked_values(prediction.values, len(prediction.values)))
    return from_class_columns(prediction.values, coding, prediction.output)


def learnt(
    steps: Sequence[Step],
    prediction: Prediction,
    y: np.ndarray,
    weights: np.ndarray | None,
    columns: StepColumns,
    coding: TargetCoding,
) -> tuple[Step, ...] | None:
    """Fit the steps to an estimator's predictions for unseen rows, or give None if those lack one of its classes."""
    if not any(step.learns for step in steps):
        return tuple(steps)
    usable = np.full(len(y), True) if weights is None else weights > 0
    if coding.class_count:
        usable &= np.isin(y, coding.classes)
        if len(np.unique(y[usable])) < max(len(coding.classes), 2):
            return None
        y = np.searchsorted(coding.classes, y)
    prediction = _in_estimators_classes(prediction, coding).take(usable)
    y, weights = y[usable], None if weights is None else weights[usable]
    columns, fitted = {name: values[usable] for name, values in columns.items()}, []
    for place, step in enumerate(steps):
        # Inside a log target, say, a step is given logs, and must learn from logs.
        truth = before_fit(steps[place + 1 :], y, weights, columns)
        with quietly():
            fitted.append(step.learn(prediction, *truth, columns))
        prediction = fitted[-1].after(prediction, columns)
    return tuple(fitted)


def _in_estimators_classes(prediction: Prediction, coding: TargetCoding) -> Prediction:
    """Give a column for each class of the training rows, as the estimator itself does."""
    if not coding.class_count:
        return prediction
    values = prediction.values
    if values.ndim == 1:
        values = np.column_stack([1 - values if prediction.output == "probability" else -values, values])
    return Prediction(prediction.output, values[:, coding.classes])
