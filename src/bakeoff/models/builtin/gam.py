"""An additive model: a penalised linear one, whose preparation gives each number a basis of splines."""

from typing import Any, ClassVar

from bakeoff.models.builtin.glm import Glm
from bakeoff.models.builtin.logreg import LogReg
from bakeoff.models.builtin.penalised import POWER, Penalised, Solver
from bakeoff.models.builtin.recipe import Blueprint, ValidationSplit
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape
from bakeoff.preprocessing.treatments import SPLINES


class Gam(Penalised):
    classifier = "sklearn.linear_model.LogisticRegression"
    regressor = "sklearn.linear_model.Ridge"
    simplicity = "additive"
    preparation = SPLINES
    cost = 3.0
    defaults: ClassVar = {"max_iter": 1_000}
    space: ClassVar = {"alpha": Range(1e-2, 1e3, log=True)}
    needs_ordinary_target = False

    def library_settings(self, task: Task) -> dict[str, str]:
        return {}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        return [{"alpha": 3.0}, {"alpha": 30.0}, {"alpha": 0.3}]

    def objectives(self, number: float) -> dict[str, Params]:
        return Glm().objectives(number)

    def blueprint(self, settings: Params, shape: TrainingShape, seed: int) -> Blueprint:
        if POWER in settings:
            return Glm().blueprint(settings, shape, seed)
        return super().blueprint(settings if shape.task == "regression" else _with_c(settings), shape, seed)

    def solver(self, split: ValidationSplit) -> Solver:
        if split.shape.task == "regression":
            return super().solver(split)
        solve = LogReg().solver(split)
        return lambda settings: solve(_with_c(settings))


def _with_c(settings: Params) -> dict[str, Any]:
    """Spell the penalty as LogisticRegression does."""
    others = {key: value for key, value in settings.items() if key != "alpha"}
    return others | {"C": 1 / settings["alpha"] if settings["alpha"] else float("inf")}
