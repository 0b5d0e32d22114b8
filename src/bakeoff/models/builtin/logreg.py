"""Logistic regression, with an L2 or an L1 penalty."""

import math
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.candidate import Params
from bakeoff.models.preparation import Shape
from bakeoff.models.recipe import Attempt, Recipe, Split
from bakeoff.models.space import Range, Space
from bakeoff.options import Task

# liblinear penalises the intercept, but less the larger its column is.
LIBLINEAR = {"solver": "liblinear", "tol": 1e-3, "intercept_scaling": 10}
SAGA = {"solver": "saga", "tol": 1e-3}
MOST_TRIAL_ITERATIONS = 100


class LogReg(Recipe):
    classifier = "sklearn.linear_model.LogisticRegression"
    simplicity = "linear"
    cost = 1.0
    defaults: ClassVar = {"C": 1.0, "l1_ratio": 0, "max_iter": 1_000}
    space: ClassVar = {"C": Range(1e-3, 1e2, log=True), "l1_ratio": [0, 1]}
    other_settings = "solver tol fit_intercept intercept_scaling dual"
    is_random = False
    limit = "max_iter"
    counterpart = "ridge"

    def space_for(self, task: Task, fixed: Params, weighted: bool) -> Space:
        # saga, the only L1 solver for several classes, takes steps that are too long for heavy rows.
        unstable = task == "multiclass" and (weighted or fixed.get("class_weight") is not None)
        has_l1 = fixed.get("solver", "saga") in ("liblinear", "saga") and not fixed.get("dual")
        return self.space if has_l1 and not unstable else {"C": self.space["C"]}

    def settings(self, params: Params, shape: Shape) -> dict[str, Any]:
        ratio = params.get("l1_ratio", 0)
        if not ratio or "solver" in params:
            return super().settings(params, shape)
        return super().settings({**(LIBLINEAR if ratio == 1 and shape.classes == 2 else SAGA), **params}, shape)

    def attempts(self, split: Split) -> Attempt:
        from scipy.special import expit, softmax

        solved: dict[float, dict[float, Any]] = {}

        def attempt(settings: dict[str, Any]) -> tuple[np.ndarray, None]:
            quick = {**settings, "max_iter": min(settings["max_iter"], MOST_TRIAL_ITERATIONS), "warm_start": True}
            model = self.blueprint(quick, split.shape, split.seed).build()
            path = solved.setdefault(settings["l1_ratio"], {})
            if path:
                start = path[min(path, key=lambda C: abs(math.log(C / settings["C"])))]
                model.coef_, model.intercept_ = start.coef_.copy(), start.intercept_.copy()
            path[settings["C"]] = model.fit(split.train.X, split.train.y, split.train.weights)
            scores = split.X_wanted @ model.coef_.T + model.intercept_
            return expit(scores[:, 0]) if scores.shape[1] == 1 else softmax(scores, axis=1), None

        return attempt
