"""
The steps that a model takes around its estimator, such as a log target or a calibration.

A step is written once. A fit runs it, the store keeps its fields, model.pkl carries this module as source text, and the
script copies its class. So its fields are plain values, and its code needs only NumPy and scikit-learn.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from bakeoff.metrics.prediction import Prediction

# By name, the values of the columns that a model's steps read.
StepColumns = Mapping[str, np.ndarray]
NO_COLUMNS: StepColumns = {}


@dataclass(frozen=True)
class Step:
    """
    Something done to the target or the weights before a fit, or to the predictions after it.

    A model lists its steps from the estimator outwards. A step is given numbers, or else a column of scores for each
    class that the estimator learnt.
    """

    # What a report calls it.
    words: ClassVar[str] = ""
    # Whether `learn` needs predictions, which cost a fit on each inner fold.
    learns: ClassVar[bool] = False

    @property
    def reads(self) -> tuple[str, ...]:
        """Name the columns that this step is given, and the estimator is not."""
        return ()

    def before(self, y: np.ndarray, weights: Any, columns: StepColumns) -> tuple[np.ndarray, Any]:
        """Give the target and the row weights that the estimator learns from. No weights are None."""
        return y, weights

    def learn(self, prediction: Prediction, y: np.ndarray, weights: Any, columns: StepColumns) -> Self:
        """Give this step as fitted to predictions for rows that the estimator did not train on."""
        return self

    def after(self, prediction: Prediction, columns: StepColumns) -> Prediction:
        return prediction


@dataclass(frozen=True)
class Weighting(Step):
    """Scales the row weights to a mean of 1, then by a weight for each class, and by 1 over a dispersion."""

    rescale: bool = False
    by_class: list[float] | None = None
    dispersion: float | None = None

    def before(self, y: np.ndarray, weights: Any, columns: StepColumns) -> tuple[np.ndarray, Any]:
        if self.rescale and weights is not None and weights.any():
            weights = weights / weights[weights > 0].mean()
        if self.by_class is not None:
            weights = np.array(self.by_class)[y] * (1.0 if weights is None else weights)
        if self.dispersion:
            weights = (np.ones(len(y)) if weights is None else weights) / self.dispersion
        return y, weights


@dataclass(frozen=True)
class LogTarget(Step):
    """Learns the log of the target, and predicts in the target's own unit."""

    words = "a log target"

    def before(self, y: np.ndarray, weights: Any, columns: StepColumns) -> tuple[np.ndarray, Any]:
        if (y <= 0).any():
            raise ValueError(f"The target is as low as {y.min():g}, and only a value above 0 has a log.")
        return np.log(y), weights

    def after(self, prediction: Prediction, columns: StepColumns) -> Prediction:
        # An overflow is reported by whoever checks the predictions.
        with np.errstate(over="ignore"):
            return replace(prediction, values=np.exp(prediction.values))


@dataclass(frozen=True)
class Calibration(Step):
    """A logistic regression from a model's scores to probabilities."""

    words = "calibration"
    learns = True

    slopes: Sequence[Sequence[float]] = ()
    intercepts: Sequence[float] = ()
    # Whether a score that looks reversed is flattened, where it would otherwise be turned round.
    keeps_order: bool = False

    def learn(self, prediction: Prediction, y: np.ndarray, weights: Any, columns: StepColumns) -> Self:
        from sklearn.linear_model import LogisticRegression

        regression = LogisticRegression(max_iter=1_000)
        regression.fit(self._inputs(prediction), y, None if weights is None else weights / weights.mean())
        if self.keeps_order and regression.coef_.min() < 0:
            regression.fit(np.zeros((len(y), 1)), y, None if weights is None else weights / weights.mean())
        return replace(self, slopes=regression.coef_.tolist(), intercepts=regression.intercept_.tolist())

    def after(self, prediction: Prediction, columns: StepColumns) -> Prediction:
        logits = self._inputs(prediction) @ np.transpose(self.slopes) + self.intercepts
        if logits.shape[1] == 1:
            logits = np.column_stack([np.zeros(len(logits)), logits])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return Prediction("probability", odds / odds.sum(axis=1, keepdims=True))

    def _inputs(self, prediction: Prediction) -> np.ndarray:
        """Give log-odds or ranking scores, and of two classes the positive one's alone."""
        scores = prediction.values
        if prediction.output == "probability":
            # The margin keeps a forest's 0 and 1 finite, and changes no row's rank.
            scores = np.log((scores + 1e-3) / (1 - scores + 1e-3))
        return scores[:, 1:] if scores.shape[1] == 2 else scores


@dataclass(frozen=True)
class Shift(Step):
    """Moves a model to a quantile, by adding that quantile of its errors."""

    words = "shift to a quantile"
    learns = True

    quantile: float
    amount: float = 0.0

    def learn(self, prediction: Prediction, y: np.ndarray, weights: Any, columns: StepColumns) -> Self:
        amount = np.quantile(y - prediction.values, self.quantile, weights=weights, method="inverted_cdf")
        return replace(self, amount=float(amount))

    def after(self, prediction: Prediction, columns: StepColumns) -> Prediction:
        return replace(prediction, values=prediction.values + self.amount)


@dataclass(frozen=True)
class AtLeastZero(Step):
    """Raises a negative prediction to 0, for a target that is never negative."""

    def after(self, prediction: Prediction, columns: StepColumns) -> Prediction:
        return replace(prediction, values=np.maximum(prediction.values, 0.0))


@dataclass(frozen=True)
class Exposure(Step):
    """Learns the target for each unit of exposure, and predicts that rate times the row's exposure."""

    column: str
    # Weighted by its exposure to this power, the loss of a rate is the loss of the total. See `Loss.degree`.
    degree: float

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.column,)

    def before(self, y: np.ndarray, weights: Any, columns: StepColumns) -> tuple[np.ndarray, Any]:
        exposure = columns[self.column]
        return y / exposure, exposure**self.degree * (1.0 if weights is None else weights)

    def after(self, prediction: Prediction, columns: StepColumns) -> Prediction:
        exposure = np.asarray(columns[self.column], dtype=float)
        if len(faulty := np.flatnonzero(~(exposure > 0))):
            raise ValueError(
                f"The exposure {self.column!r} is blank, 0 or negative in {len(faulty):,} of the rows (the first is "
                f"row {faulty[0] + 1:,}). Give each row an exposure above 0; with 1, the prediction is the rate."
            )
        return replace(prediction, values=prediction.values * exposure)


def columns_for(steps: Iterable[Step], table: Any, rows: Any = slice(None)) -> StepColumns:
    """Take from a table's rows the columns that these steps read."""
    return {name: table[name].to_numpy()[rows] for step in steps for name in step.reads}


def before_fit(steps: Sequence[Step], y: np.ndarray, weights: Any, columns: StepColumns) -> tuple[np.ndarray, Any]:
    for step in reversed(steps):
        y, weights = step.before(y, weights, columns)
    return y, weights


def after_fit(steps: Sequence[Step], prediction: Prediction, columns: StepColumns) -> Prediction:
    for step in steps:
        prediction = step.after(prediction, columns)
    return prediction


def as_records(steps: Iterable[Step]) -> list[dict[str, Any]]:
    """Write steps as JSON can hold them. A run stores these, so the names of a step and its fields never change."""
    return [{"step": type(step).__name__, "fields": asdict(step)} for step in steps]


def from_records(records: Iterable[Mapping[str, Any]]) -> tuple[Step, ...]:
    kinds = {kind.__name__: kind for kind in Step.__subclasses__()}
    return tuple(kinds[record["step"]](**record["fields"]) for record in records)
