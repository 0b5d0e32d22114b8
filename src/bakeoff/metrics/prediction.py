"""What one fitted model said about some rows. Every score is derived from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from bakeoff.metrics.losses import Loss

Output = Literal["probability", "ranking", "label", "value"]


@dataclass(frozen=True, eq=False)
class Prediction:
    """
    `values` has one number for each row (for two classes it speaks of the positive one), or one column for each class
    where there are more and `output` is a probability or a ranking. Without a target it holds each row's own score.
    """

    output: Output
    values: np.ndarray
    # The model's own predict(), kept because it need not be the most probable class.
    labels: np.ndarray | None = None
    # By metric name: a cut that was chosen without these rows' labels. A row at or above it is called positive.
    thresholds: Mapping[str, float] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], labels=None if self.labels is None else self.labels[rows])


def row_losses(prediction: Prediction, y: np.ndarray, metric: str) -> np.ndarray:
    """Give each row's log loss or, for numbers, the loss that serves the primary metric."""
    values = prediction.values
    if prediction.output == "value":
        loss = Loss.of(metric)
        # Under a deviance, a prediction of 0 or less is a very bad one.
        return loss.by_row(y, np.maximum(values, 1e-12) if loss.power else values)
    chances = np.where(y == 1, values, 1 - values) if values.ndim == 1 else values[np.arange(len(y)), y]
    # A forest may give the true class no chance.
    return -np.log(np.maximum(chances, 1e-12))


def pool_predictions(parts: Sequence[Prediction]) -> Prediction:
    """Join one model's predictions for several folds, in order. Each fold's threshold is its own, so none is kept."""
    labels = [part.labels for part in parts if part.labels is not None]
    return Prediction(
        parts[0].output,
        np.concatenate([part.values for part in parts]),
        np.concatenate(labels) if len(labels) == len(parts) else None,
    )


@dataclass(frozen=True, eq=False)
class InnerPredictions:
    """A model's predictions for the rows that the inner folds test, each from a fit that did not see the row."""

    # Positions among the development rows, in rising order.
    rows: np.ndarray
    values: np.ndarray
