"""CatBoost, with fewer and larger steps than its own defaults."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.booster import PATIENCE, PILOT_RATE, SMALL_TABLE, Booster
from bakeoff.models.builtin.recipe import Library, ValidationSplit
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range, Space
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape
from bakeoff.preprocessing.treatments import CODE_FRAME

# CatBoost refuses a setting that is given under two of its names.
OTHER_NAMES = {
    **dict.fromkeys(("iterations", "num_trees", "num_boost_round"), "n_estimators"),
    "eta": "learning_rate",
    "max_depth": "depth",
    "reg_lambda": "l2_leaf_reg",
    "colsample_bylevel": "rsm",
    "min_child_samples": "min_data_in_leaf",
    "num_leaves": "max_leaves",
    "objective": "loss_function",
    "random_seed": "random_state",
}


class CatBoost(Booster):
    library = Library("catboost", ("catboost",), "pip install catboost")
    classifier = "catboost.CatBoostClassifier"
    regressor = "catboost.CatBoostRegressor"
    preparation = CODE_FRAME
    cost = 80.0
    leaves = "depth"
    defaults: ClassVar = {"learning_rate": PILOT_RATE}
    reference: ClassVar = {"n_estimators": 300, "learning_rate": 0.08}
    plumbing: ClassVar = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    space: ClassVar = {
        "learning_rate": Range(0.08, 0.3, log=True),
        "depth": Range(3, 7),
        "l2_leaf_reg": Range(0.5, 30.0, log=True),
        "rsm": Range(0.5, 1.0),
        "subsample": Range(0.7, 1.0),
    }
    needs: ClassVar = {
        "min_data_in_leaf": ("grow_policy", "Depthwise", "Lossguide"),
        "max_leaves": ("grow_policy", "Lossguide"),
        "bagging_temperature": ("bootstrap_type", "Bayesian"),
    }
    in_target_unit = "loss_function"
    is_random = True
    # With a log link it starts from a prediction of 1, so its target is scaled instead.
    dispersion_as = None

    @staticmethod
    def directions_as(directions: Iterable[int]) -> str:
        # It copies a list, and scikit-learn then refuses to clone it.
        return f"({','.join(map(str, directions))})"

    def library_settings(self, task: Task) -> dict[str, str]:
        return super().library_settings(task) | OTHER_NAMES

    def space_for(self, task: Task, fixed: Params, weighted: bool) -> Space:
        cannot_subsample = fixed.get("bootstrap_type") in ("Bayesian", "No")
        return {key: values for key, values in self.space.items() if not (cannot_subsample and key == "subsample")}

    def objectives(self, number: float) -> dict[str, Params]:
        return {
            "absolute": {"loss_function": "MAE"},
            "quantile": {"loss_function": f"Quantile:alpha={number}"},
            "poisson": {"loss_function": "Poisson"},
            "tweedie": {"loss_function": f"Tweedie:variance_power={number}"},
            # Its powers stop short of 2.
            "gamma": {"loss_function": "Tweedie:variance_power=1.99"},
        }

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        return {**self.defaults, "depth": 4 if rows < SMALL_TABLE else 6}

    def with_leaves(self, count: int, rows: int) -> dict[str, Any]:
        # Its trees are full, so their cost doubles with each level.
        return super().with_leaves(count, rows) | {"depth": min(count.bit_length(), 8) if count > 2 else 1}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        depth = self.starting_settings(task, rows)["depth"]
        return [
            {"depth": depth + 2, "learning_rate": 0.12},
            {"depth": depth - 1, "learning_rate": 0.2, "l2_leaf_reg": 10.0, "rsm": 0.5},
            {"depth": depth + 1, "one_hot_max_size": 255, "l2_leaf_reg": 1.0},
        ]

    def settings(self, params: Params, shape: TrainingShape) -> dict[str, Any]:
        # Its target statistics come from shuffled rows, which would mix groups and times. One-hot splits use no target.
        by_design = {} if shape.independent else {"one_hot_max_size": 255}
        # For several classes the default bootstrap cannot subsample.
        sampling = {"bootstrap_type": "Bernoulli"} if "subsample" in params else {}
        # These are its own defaults, which it lowers below 200 trees: a refit would not be the model that was tuned.
        several_steps = shape.classes == 2 or params.get("loss_function") == "Poisson"
        steady = {"leaf_estimation_iterations": 10 if several_steps else 1, "max_ctr_complexity": 4}
        # A category that is combined with a split of a number escapes that number's direction.
        steady |= {"max_ctr_complexity": 1} if shape.signs else {}
        return super().settings({**by_design, **sampling, **steady, **params}, shape)

    def fit_keywords(self, shape: TrainingShape) -> dict[str, Any]:
        return {"cat_features": list(range(shape.categories))} if shape.categories else {}

    def values(self, estimator: Any, X: Any, task: Task) -> np.ndarray:
        method = estimator.predict if task == "regression" else estimator.predict_proba
        return method(X, thread_count=1)

    def stop_early(self, settings: dict[str, Any], split: ValidationSplit) -> tuple[np.ndarray, int]:
        from catboost import Pool

        valid, shape = split.valid, split.shape
        stopping = Pool(valid.X, valid.y, weight=valid.weights, thread_count=1, **self.fit_keywords(shape))
        settings = settings | {"n_estimators": self.most_rounds, "early_stopping_rounds": PATIENCE}
        model = self.fit(settings, split.train, shape, split.seed, eval_set=stopping, use_best_model=True)
        return self.values(model, split.X_wanted, shape.task), model.tree_count_
