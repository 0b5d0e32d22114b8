"""Logistic regression, with an L2 or an L1 penalty."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.penalised import Penalised, Solver
from bakeoff.models.builtin.recipe import ValidationSplit
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range, Space
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import LabelledRows, TrainingShape

# liblinear penalises the intercept, but less the larger its column is.
LIBLINEAR = {"solver": "liblinear", "tol": 1e-3, "intercept_scaling": 10}
SAGA = {"solver": "saga", "tol": 1e-3}
MOST_TRIAL_ITERATIONS = 100
# Beyond this many multiplications for one Hessian, lbfgs is the quicker.
MOST_NEWTON_WORK = 100_000_000
# With less penalty, the indicator columns make the Hessian singular.
MOST_NEWTON_C = 1e4
NEWTON_TOLERANCE = 1e-5


class LogReg(Penalised):
    classifier = "sklearn.linear_model.LogisticRegression"
    cost = 1.0
    defaults: ClassVar = {"l1_ratio": 0, "max_iter": 1_000}
    reference: ClassVar = {"C": 1.0, **defaults}
    space: ClassVar = {"C": Range(1e-3, 1e2, log=True), "l1_ratio": [0, 1]}
    dense_solvers = ("newton-cholesky",)
    penalty = "C"
    first_penalty = 0.3
    penalty_limits = (0.001, 100.0)

    def space_for(self, task: Task, fixed: Params, weighted: bool) -> Space:
        # saga, the only L1 solver for several classes, takes steps that are too long for heavy rows.
        unstable = task == "multiclass" and (weighted or fixed.get("class_weight") is not None)
        has_l1 = fixed.get("solver", "saga") in ("liblinear", "saga") and not fixed.get("dual")
        return self.space if has_l1 and not unstable else {"C": self.space["C"]}

    def settings(self, params: Params, shape: TrainingShape) -> dict[str, Any]:
        ratio = params.get("l1_ratio", 0)
        if not ratio or "solver" in params:
            return super().settings(params, shape)
        return super().settings({**(LIBLINEAR if ratio == 1 and shape.classes == 2 else SAGA), **params}, shape)

    def idle_settings(self, task: Task, fixed: Params) -> dict[str, str]:
        # An L1 penalty on two classes brings liblinear with it.
        solver = fixed.get("solver", "liblinear" if task == "binary" and fixed.get("l1_ratio") != 0 else "lbfgs")
        return {} if solver == "liblinear" else {"intercept_scaling": "the liblinear solver"}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        return [{"l1_ratio": 1, "C": 0.1}, {"l1_ratio": 1, "C": 1.0}, {"C": 1.0}]

    def solver(self, split: ValidationSplit) -> Solver:
        from scipy.special import softmax

        if split.shape.signs:
            return super().solver(split)
        # Coefficients, with the intercept last. Each solution starts from the one before.
        latest = None

        def solve(settings: dict[str, Any]) -> Callable[[Any], np.ndarray]:
            nonlocal latest
            solution = latest = self._solve(settings, split, latest)
            if len(solution) == 1:
                solution = np.vstack([np.zeros_like(solution), solution])
            return lambda X: softmax(X @ solution[:, :-1].T + solution[:, -1], axis=1)

        return solve

    def _solve(self, settings: dict[str, Any], split: ValidationSplit, start: np.ndarray | None) -> np.ndarray:
        train, shape = split.train, split.shape
        plain = settings.keys() <= self.reference.keys() and settings["C"] <= MOST_NEWTON_C
        is_small = isinstance(train.X, np.ndarray) and shape.rows * shape.columns**2 <= MOST_NEWTON_WORK
        if plain and shape.classes == 2 and is_small:
            return _newton(train, settings["C"], start)
        quick = {**settings, "max_iter": min(settings["max_iter"], MOST_TRIAL_ITERATIONS), "warm_start": True}
        model = self.blueprint(quick, shape, split.seed).build()
        if start is not None:
            model.coef_, model.intercept_ = start[:, :-1].copy(), start[:, -1].copy()
        model.fit(train.X, train.y, train.weights)
        return np.column_stack([model.coef_, np.broadcast_to(model.intercept_, len(model.coef_))])


def _newton(rows: LabelledRows, C: float, start: np.ndarray | None) -> np.ndarray:
    """Minimise scikit-learn's L2 objective. Under 1,000 rows, its own newton-cholesky takes 3 to 6 times as long."""
    from scipy.special import expit

    X = np.column_stack([rows.X, np.ones(len(rows.y))])
    weights = np.ones(len(X)) if rows.weights is None else rows.weights
    penalty = np.append(np.full(X.shape[1] - 1, 1 / C), 1e-10)

    def loss(coefficients: np.ndarray) -> float:
        scores = X @ coefficients
        return weights @ (np.logaddexp(0, scores) - rows.y * scores) + penalty @ coefficients**2 / 2

    point = np.zeros(X.shape[1]) if start is None else start[0]
    for _ in range(MOST_TRIAL_ITERATIONS):
        chances = expit(X @ point)
        gradient = X.T @ (weights * (chances - rows.y)) + penalty * point
        scaled = X * np.sqrt(weights * chances * (1 - chances))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty), gradient)
        if gradient @ step < NEWTON_TOLERANCE * weights.sum():
            return (point - step)[None]
        current = loss(point)
        while loss(point - step) > current:
            step /= 2
        point = point - step
    return point[None]
