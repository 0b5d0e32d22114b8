"""scikit-learn's histogram gradient boosting."""

from itertools import islice
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.booster import PATIENCE, PILOT_RATE, Booster, leaves_for
from bakeoff.models.builtin.recipe import ValidationSplit
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape


class Hgb(Booster):
    classifier = "sklearn.ensemble.HistGradientBoostingClassifier"
    regressor = "sklearn.ensemble.HistGradientBoostingRegressor"
    cost = 35.0
    defaults: ClassVar = {
        "learning_rate": PILOT_RATE,
        "min_samples_leaf": 3,
        "l2_regularization": 3.0,
        "max_features": 0.4,
    }
    reference: ClassVar = {"max_iter": 100}
    conflicts: ClassVar = {"max_depth": "max_leaf_nodes"}
    # Left alone, it would stop on random rows of a large table, ignoring groups and time.
    baseline: ClassVar = {"early_stopping": False}
    space: ClassVar = {
        "learning_rate": Range(0.08, 0.3, log=True),
        "max_leaf_nodes": Range(3, 64, log=True),
        "min_samples_leaf": Range(3, 60, log=True),
        "max_features": Range(0.3, 1.0),
        "l2_regularization": Range(0.1, 30.0, log=True),
    }
    in_target_unit = "loss"
    rounds = "max_iter"
    monotone = "monotonic_cst"
    leaves = "max_leaf_nodes"

    def objectives(self, number: float) -> dict[str, Params]:
        return {
            "absolute": {"loss": "absolute_error"},
            "quantile": {"loss": "quantile", "quantile": number},
            "poisson": {"loss": "poisson"},
            # It has no Tweedie loss, and Poisson's estimates the same mean.
            "tweedie": {"loss": "poisson"},
            "gamma": {"loss": "gamma"},
        }

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        return {**self.defaults, "max_leaf_nodes": leaves_for(rows)}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        leaves = leaves_for(rows)
        return [
            {"max_features": 1.0},
            {
                "max_leaf_nodes": 3 * leaves // 8,
                "learning_rate": 0.2,
                "min_samples_leaf": 10,
                "l2_regularization": 10.0,
            },
            {"max_leaf_nodes": 2 * leaves, "learning_rate": 0.12, "max_features": 0.3},
        ]

    def column_arguments(self, shape: TrainingShape) -> dict[str, Any]:
        return {"categorical_features": list(range(shape.categories))} if shape.categories else {}

    def stop_early(self, settings: dict[str, Any], split: ValidationSplit) -> tuple[np.ndarray, int]:
        valid = split.valid
        settings = settings | {"max_iter": self.most_rounds, "early_stopping": True, "n_iter_no_change": PATIENCE}
        stopping = {"X_val": valid.X, "y_val": valid.y, "sample_weight_val": valid.weights}
        model = self.fit(settings, split.train, split.shape, split.seed, **stopping)
        # It keeps its last round rather than its best, and its first score is from before any tree.
        best = int(np.argmax(model.validation_score_[1:])) + 1
        stages = model.staged_predict if split.shape.task == "regression" else model.staged_predict_proba
        return next(islice(stages(split.X_wanted), best - 1, None)), best
