"""What the linear models share: the strength of the penalty is found on validation rows, inside the fit."""

import math
from collections.abc import Callable, Sequence
from statistics import geometric_mean
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.recipe import SIGNS, Attempt, Recipe, ValidationSplit, validation_loss
from bakeoff.models.candidate import Params
from bakeoff.models.model import Simplicity
from bakeoff.preprocessing.treatments import DENSE_LINEAR, LINEAR, Preparation

# These serve as alpha and as its inverse, C.
PENALTIES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
# A relative gain below this is not worth another fit.
LEAST_GAIN = 1e-5
# Settings of a model with a log link: the power of its deviance, and that deviance's dispersion.
POWER, PENALTY_UNIT = "power", "penalty_unit"

# From complete settings to the fitted model, as a function from prepared rows to values or probabilities.
Solver = Callable[[dict[str, Any]], Callable[[Any], np.ndarray]]


class Penalised(Recipe):
    simplicity: ClassVar[Simplicity] = "linear"
    preparation = LINEAR
    penalty: ClassVar[str] = "alpha"
    first_penalty: ClassVar[float] = 3.0
    penalty_limits: ClassVar[tuple[float, float]] = (0.03, 1000.0)
    # The solvers that refuse sparse rows, or that would build a square matrix of all the words.
    dense_solvers: ClassVar[tuple[str, ...]] = ()
    dispersion_as = PENALTY_UNIT
    monotone = SIGNS
    has_pilot = True
    is_random = False
    limit = "max_iter"

    def preparation_for(self, fixed: Params) -> Preparation:
        return DENSE_LINEAR if fixed.get("solver") in self.dense_solvers else self.preparation

    def without_pilot(self) -> dict[str, Any]:
        return {self.penalty: 1.0}

    def settle(self, settings: Params, found: Sequence[Params], fixed: Params) -> dict[str, Any]:
        return {self.penalty: float(f"{geometric_mean(one[self.penalty] for one in found):.3g}")}

    def attempts(self, split: ValidationSplit) -> Attempt:
        def attempt(settings: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
            # A solver of its own, so that no trial depends on which others this worker has run.
            solve = self.solver(split)
            if self.penalty in settings:
                return solve(settings)(split.X_wanted), {}
            models = {}

            def loss(penalty: float) -> float:
                models[penalty] = solve(settings | {self.penalty: penalty})
                return validation_loss(models[penalty](split.valid.X), split.valid, settings.get(POWER, 0.0))

            low, high = self.penalty_limits
            best = descend(loss, [penalty for penalty in PENALTIES if low <= penalty <= high], self.first_penalty)
            return models[best](split.X_wanted), {self.penalty: best}

        return attempt

    def solver(self, split: ValidationSplit) -> Solver:
        def solve(settings: dict[str, Any]) -> Callable[[Any], np.ndarray]:
            estimator = self.fit(settings, split.train, split.shape, split.seed)
            return lambda X: self.values(estimator, X, split.shape.task)

        return solve


def descend(loss: Callable[[float], float], grid: Sequence[float], start: float) -> float:
    """Walk along the grid from `start`, in whichever direction the loss falls, until it stops falling."""
    best, lowest, place = start, loss(start), grid.index(start)
    for onward in (grid[place + 1 :], grid[:place][::-1]):
        for value in onward:
            if math.isnan(found := loss(value)) or found >= lowest * (1 - LEAST_GAIN):
                break
            best, lowest = value, found
        if best != start:
            break
    return best
