"""A generalised linear model with a log link, in which each column multiplies the prediction."""

from typing import ClassVar

from bakeoff.metrics.losses import DEVIANCES, Loss
from bakeoff.models.builtin.penalised import PENALTY_UNIT, POWER, Penalised
from bakeoff.models.builtin.recipe import Blueprint
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range
from bakeoff.preprocessing.preparation import TrainingShape
from bakeoff.preprocessing.treatments import LINEAR

# Each of Newton's steps builds a square matrix of the columns.
MOST_NEWTON_COLUMNS = 300
TOLERANCE = 1e-5


class Glm(Penalised):
    regressor = "sklearn.linear_model.TweedieRegressor"
    preparation = LINEAR.for_log_target()
    cost = 1.0
    # Poisson's equations estimate the mean of any target that is never negative.
    loss = Loss("poisson", 1.0)
    defaults: ClassVar = {POWER: loss.power, "max_iter": 1_000}
    space: ClassVar = {"alpha": Range(1e-2, 1e3, log=True)}
    needs_ordinary_target = False
    takes_seed = False

    def objectives(self, number: float) -> dict[str, Params]:
        return {family: {POWER: number} for family in DEVIANCES}

    def blueprint(self, settings: Params, shape: TrainingShape, seed: int) -> Blueprint:
        own = dict(settings)
        unit = own.pop(PENALTY_UNIT, 1.0)
        # The library averages its loss where Ridge sums it. So scaled, alpha is 1 / the variance of a weight's prior.
        own["alpha"] *= unit / shape.rows
        solver = "newton-cholesky" if shape.columns <= MOST_NEWTON_COLUMNS else "lbfgs"
        return super().blueprint({"link": "log", "solver": solver, "tol": TOLERANCE * unit, **own}, shape, seed)
