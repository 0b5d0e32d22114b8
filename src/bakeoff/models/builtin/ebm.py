"""The explainable boosting machine, at light settings: its own defaults take a minute on 400 rows."""

import math
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.recipe import Library, Recipe, ValidationSplit
from bakeoff.models.candidate import Params
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import LabelledRows, TrainingShape
from bakeoff.preprocessing.treatments import CODES

PATIENCE = 50


class Ebm(Recipe):
    library = Library("interpret", ("interpret-core",), "pip install interpret-core")
    classifier = "interpret.glassbox.ExplainableBoostingClassifier"
    regressor = "interpret.glassbox.ExplainableBoostingRegressor"
    simplicity = "additive"
    preparation = CODES
    cost = 80.0
    monotone = "monotone_constraints"
    defaults: ClassVar = {
        "interactions": 5,
        "max_bins": 256,
        "max_interaction_bins": 32,
        "learning_rate": 0.04,
        "smoothing_rounds": 50,
        # Pairs get as many rounds as single columns, and need some that are not spent on smoothing.
        "interaction_smoothing_rounds": 25,
    }
    # Its own validation rows are random, ignoring groups and time.
    baseline: ClassVar = {"outer_bags": 1, "validation_size": 0, "early_stopping_rounds": 0}
    plumbing: ClassVar = {"n_jobs": 1}
    space: ClassVar = {"interactions": [0, 2, 5, 10], "max_bins": [16, 32, 64, 128, 256]}
    in_target_unit = "objective reg_alpha max_delta_step"
    rounds = "max_rounds"
    most_rounds = 5_000

    def objectives(self, number: float) -> dict[str, Params]:
        return {
            "poisson": {"objective": "poisson_deviance"},
            "tweedie": {"objective": f"tweedie_deviance:variance_power={number}"},
            "gamma": {"objective": "gamma_deviance"},
        }

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        return [{"interactions": 0, "max_bins": 32}, {"interactions": 10, "max_bins": 64}, {"interactions": 0}]

    def column_arguments(self, shape: TrainingShape) -> dict[str, Any]:
        return {"feature_types": ["nominal"] * shape.categories + ["continuous"] * (shape.columns - shape.categories)}

    def find(self, settings: dict[str, Any], split: ValidationSplit) -> Params:
        # Pairs are boosted afterwards, slowly, and do not change the count.
        return super().find(settings | {"interactions": 0}, split)

    def stop_early(self, settings: dict[str, Any], split: ValidationSplit) -> tuple[np.ndarray, int]:
        train, valid, shape = split.train, split.valid, split.shape
        weights = None if train.weights is None else np.concatenate([train.weights, valid.weights])
        both = LabelledRows(np.vstack([train.X, valid.X]), np.concatenate([train.y, valid.y]), weights)
        bags = np.repeat(np.array([1, -1], dtype=np.int8), [len(train.y), len(valid.y)])[:, None]
        settings = settings | {
            "max_rounds": self.most_rounds,
            "early_stopping_rounds": PATIENCE,
            "early_stopping_tolerance": 1e-3,
            "validation_size": 0.15,
        }
        model = self.fit(settings, both, shape, split.seed, bags=bags)
        # best_iteration_ is not the best: it counts every step, one for each column, including the wait at the end.
        rounds = math.ceil(model.best_iteration_[0, 0] / shape.columns)
        best = rounds if rounds >= self.most_rounds else max(1, rounds - PATIENCE)
        return self.values(model, split.X_wanted, shape.task), best
