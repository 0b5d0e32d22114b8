"""XGBoost."""

import sys
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.booster import PATIENCE, PILOT_RATE, SMALL_TABLE, Booster, leaves_for, levels_in_a_split
from bakeoff.models.builtin.recipe import Library, ValidationSplit
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape

# Elsewhere the plain wheel pulls in a CUDA library.
PACKAGE = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"
OTHER_NAMES = {"eta": "learning_rate", "lambda": "reg_lambda", "alpha": "reg_alpha", "min_split_loss": "gamma"}


class XgBoost(Booster):
    library = Library("xgboost", ("xgboost", "xgboost-cpu"), f"pip install {PACKAGE}")
    classifier = "xgboost.XGBClassifier"
    regressor = "xgboost.XGBRegressor"
    cost = 12.0
    leaves = "max_leaves"
    defaults: ClassVar = {
        "learning_rate": PILOT_RATE,
        "grow_policy": "lossguide",
        "max_depth": 0,
        "subsample": 0.8,
        "colsample_bynode": 0.3,
        "reg_lambda": 3.0,
        "max_cat_to_onehot": 8,
    }
    reference: ClassVar = {"n_estimators": 100}
    conflicts: ClassVar = {"max_depth": "max_leaves grow_policy"}
    plumbing: ClassVar = {"n_jobs": 1, "verbosity": 0}
    space: ClassVar = {
        "learning_rate": Range(0.08, 0.3, log=True),
        "max_leaves": Range(3, 64, log=True),
        "min_child_weight": Range(0.5, 20.0, log=True),
        "subsample": Range(0.7, 1.0),
        "colsample_bynode": Range(0.2, 1.0),
        "reg_lambda": Range(1e-2, 30.0, log=True),
    }
    needs: ClassVar = {
        "quantile_alpha": ("objective", "reg:quantileerror"),
        "tweedie_variance_power": ("objective", "reg:tweedie"),
        "huber_slope": ("objective", "reg:pseudohubererror"),
    }
    directions_as = tuple
    in_target_unit = "objective gamma max_delta_step reg_alpha base_score"

    def objectives(self, number: float) -> dict[str, Params]:
        return {
            "absolute": {"objective": "reg:absoluteerror"},
            "quantile": {"objective": "reg:quantileerror", "quantile_alpha": number},
            "poisson": {"objective": "count:poisson"},
            "tweedie": {"objective": "reg:tweedie", "tweedie_variance_power": number},
            "gamma": {"objective": "reg:gamma"},
        }

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        by_size = {
            "max_leaves": leaves_for(rows),
            "max_cat_threshold": levels_in_a_split(rows),
            "max_bin": 64 if rows < SMALL_TABLE else 256,
        }
        # A row weighs 1 in a regression, and at most a quarter among classes.
        return {**self.defaults, **by_size, "min_child_weight": 1 if task == "regression" else 0.1}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        leaves = leaves_for(rows)
        return [
            {"colsample_bynode": 0.8, "max_cat_to_onehot": 256, "max_bin": 256},
            {"max_leaves": 3 * leaves // 8, "learning_rate": 0.2, "subsample": 0.6, "reg_lambda": 10.0},
            {"max_leaves": 2 * leaves, "learning_rate": 0.12, "max_bin": 256},
        ]

    def library_settings(self, task: Task) -> dict[str, str]:
        # The settings of an objective are passed on as keywords, and no signature lists them.
        return super().library_settings(task) | {key: key for key in self.needs} | OTHER_NAMES

    def column_arguments(self, shape: TrainingShape) -> dict[str, Any]:
        kinds = ["c"] * shape.categories + ["q"] * (shape.columns - shape.categories)
        return {"enable_categorical": True, "feature_types": kinds} if shape.categories else {}

    def stop_early(self, settings: dict[str, Any], split: ValidationSplit) -> tuple[np.ndarray, int]:
        valid = split.valid
        model = self.fit(
            settings | {"n_estimators": self.most_rounds, "early_stopping_rounds": PATIENCE},
            split.train,
            split.shape,
            split.seed,
            eval_set=[(valid.X, valid.y)],
            sample_weight_eval_set=None if valid.weights is None else [valid.weights],
            verbose=False,
        )
        return self.values(model, split.X_wanted, split.shape.task), model.best_iteration + 1
