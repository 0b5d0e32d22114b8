"""No skill: the one answer for every row that does best on the metric, by default the class shares or the mean."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.builtin.recipe import Recipe
from bakeoff.options import Task

# No constant does better on these than the mean or the class shares.
SUITED_BY_THE_MEAN = ("rmse", "r2", "accuracy", "balanced_accuracy", "macro_f1", "mcc")
GRID_POINTS = 9


class Dummy(Recipe):
    classifier = "sklearn.dummy.DummyClassifier"
    regressor = "sklearn.dummy.DummyRegressor"
    simplicity = None
    cost = 0.1
    needs_ordinary_target = False
    takes_seed = False
    is_random = False

    def library_settings(self, task: Task) -> dict[str, str]:
        return {}


def needs_own_constant(metric: Scorer) -> bool:
    """Tell whether some constant may beat the mean or the class shares."""
    judges_answers = metric.needs in ("value", "label") or metric.name.startswith("f1@")
    return judges_answers and metric.name not in SUITED_BY_THE_MEAN and not metric.chooses_threshold


def best_constant(metric: Scorer, y: np.ndarray, weights: np.ndarray | None, class_count: int) -> dict[str, Any]:
    """Choose the settings of scikit-learn's dummy for these training rows, or none if its default is as good."""

    def loss(prediction: Prediction) -> float:
        score = metric.probe(y, prediction, weights)
        return np.inf if np.isnan(score) else -score if metric.higher_is_better else score

    def value_loss(value: float) -> float:
        return loss(Prediction("value", np.full(len(y), value)))

    def class_loss(chances: np.ndarray) -> float:
        values = np.full(len(y), chances[1]) if class_count == 2 else np.tile(chances, (len(y), 1))
        return loss(Prediction("probability", values, np.full(len(y), chances.argmax())))

    best: float
    if class_count:
        totals = np.bincount(y, weights, minlength=class_count)
        losses = [class_loss(certain) for certain in np.eye(class_count)[np.unique(y)]]
        best, is_better = int(np.argmin(losses)), min(losses) < class_loss(totals / totals.sum())
    else:
        best = _lowest(value_loss, np.unique(y))
        is_better = value_loss(best) < value_loss(float(np.average(y, weights=weights)))
    return {"strategy": "constant", "constant": best} if is_better else {}


def _lowest(loss: Callable[[float], float], values: np.ndarray) -> float:
    """Narrow a grid over the sorted values. It is exact for a convex loss, such as MAE, MAPE or a quantile's."""
    while len(values) > GRID_POINTS:
        grid = np.linspace(0, len(values) - 1, GRID_POINTS).astype(int)
        best = int(np.argmin([loss(value) for value in values[grid]]))
        values = values[grid[max(best - 1, 0)] : grid[min(best + 1, GRID_POINTS - 1)] + 1]
    return float(min(values, key=loss))
