"""Least squares with an L2 penalty (Ridge) or, where l1_ratio is above 0, with an L1 penalty too."""

from typing import Any, ClassVar

from bakeoff.models.builtin.penalised import Penalised
from bakeoff.models.builtin.recipe import Blueprint
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range, Space
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape


class Ridge(Penalised):
    regressor = "sklearn.linear_model.Ridge"
    cost = 0.5
    defaults: ClassVar = {"l1_ratio": 0, "max_iter": 5_000}
    reference: ClassVar = {"alpha": 1.0, **defaults}
    space: ClassVar = {"alpha": Range(1e-2, 1e3, log=True), "l1_ratio": [0, 1]}
    dense_solvers = ("svd", "cholesky", "saga")
    needs_ordinary_target = False

    def space_for(self, task: Task, fixed: Params, weighted: bool) -> Space:
        return {"alpha": self.space["alpha"]} if "solver" in fixed else self.space

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        # An L1 penalty that keeps a column must grow with the root of the rows, as chance correlations do.
        return [{"l1_ratio": 1, "alpha": round(share * rows**0.5, 2)} for share in (0.5, 0.1, 1.5)]

    def blueprint(self, settings: Params, shape: TrainingShape, seed: int) -> Blueprint:
        ridge = super().blueprint(settings, shape, seed)
        arguments = dict(ridge.arguments)
        if not (ratio := arguments.pop("l1_ratio")):
            return Blueprint(ridge.path, arguments)
        # ElasticNet averages its loss where Ridge sums it, and an L1 penalty depends on the target's units.
        arguments |= {"alpha": arguments["alpha"] / shape.rows, "l1_ratio": ratio}
        quick = {"tol": 1e-3, "precompute": shape.rows > shape.columns}
        return Blueprint("sklearn.linear_model.ElasticNet", quick | arguments).on_standardised_target()
