"""A kernel model that learns a weight for each column. Its estimator is in kernel_machine.py."""

from collections.abc import Sequence
from itertools import islice
from statistics import geometric_mean
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.penalised import PENALTIES, descend
from bakeoff.models.builtin.recipe import Attempt, Recipe, ValidationSplit, validation_loss
from bakeoff.models.candidate import Params
from bakeoff.models.model import KERNEL
from bakeoff.models.space import Range
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape

MOST_STEPS = 4
# A step that gains a smaller share of the loss than this is the pilot's last.
LEAST_GAIN = 0.01
SHARPNESS = (0.01, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1.0, 1.1, 1.25, 1.4, 1.6, 1.8, 2.0, 2.5, 3.0)
MOST_ROWS = 20_000
# About 2 seconds and 500 MB for each block.
FINAL_BLOCK_ROWS = 5_000


class Kernel(Recipe):
    classifier = "bakeoff.models.builtin.kernel_machine.KernelClassifier"
    regressor = "bakeoff.models.builtin.kernel_machine.KernelRegressor"
    simplicity = KERNEL
    cost = 20.0
    defaults: ClassVar = {"bandwidth": 2.0, "power": 1.25, "mixing": 0.5, "block_rows": 2_000, "max_rows": MOST_ROWS}
    space: ClassVar = {"bandwidth": Range(1.0, 10.0, log=True), "power": Range(1.0, 1.8), "mixing": Range(0.0, 0.9)}
    needs_ordinary_target = False
    is_random = False
    penalty = "alpha"
    has_pilot = True
    rows_held = MOST_ROWS

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        return [{"power": 1.0, "bandwidth": 3.0}, {"power": 1.5, "bandwidth": 1.0}, {"mixing": 0.0}]

    def settings(self, params: Params, shape: TrainingShape) -> dict[str, Any]:
        if not 1 <= params.get("power", 1) <= 2 or not 0 <= params.get("mixing", 0) <= 1:
            raise ValueError("Its power must lie between 1 and 2, and its mixing between 0 and 1.")
        return super().settings(params, shape)

    def without_pilot(self) -> dict[str, Any]:
        return {"alpha": 0.1, "steps": 2, "sharpness": 1.0}

    def settle(self, settings: Params, found: Sequence[Params], fixed: Params) -> dict[str, Any]:
        means = {key: float(f"{geometric_mean(one[key] for one in found):.3g}") for key in ("alpha", "sharpness")}
        return means | {"steps": round(np.mean([one["steps"] for one in found]))}

    def in_smaller_steps(self, settings: Params, fixed: Params) -> dict[str, Any]:
        return {} if "block_rows" in fixed else {"block_rows": FINAL_BLOCK_ROWS}

    def attempts(self, split: ValidationSplit) -> Attempt:
        usual = super().attempts(split)
        return lambda settings: usual(settings) if "alpha" in settings else self._pilot(settings, split)

    def _pilot(self, settings: Params, split: ValidationSplit) -> tuple[np.ndarray, dict[str, Any]]:
        """Find on the validation rows how many steps help, then the penalty, and then the calibration."""
        from bakeoff.models.builtin.kernel_machine import distances, similarity, solve

        model, train = self.blueprint(settings, split.shape, split.seed).build(), split.train
        rows = model.learn_scales(train.X, train.y, train.weights)
        X, Y, weights = model.sample(*rows)
        valid = split.valid.take(np.random.default_rng(split.seed).permutation(len(split.valid.y))[: model.block_rows])
        unseen, truth = model.scaled(valid.X), (model.coded(valid.y) - model.mean_) / model.scale_

        def error(scores: np.ndarray) -> float:
            return float(np.average(((scores - truth) ** 2).sum(axis=1), weights=valid.weights))

        fixed, lowest = settings.get("steps"), np.inf
        for steps, (stretch, alike, duals) in islice(enumerate(model.stretches(X, Y, weights)), fixed, None):
            across = similarity(distances(unseen @ stretch, X @ stretch, np.float32), model.power)
            before, lowest = lowest, error(across @ duals)
            if lowest < before:
                model.steps, model.stretch_, best = steps, stretch, (alike, across)
            if lowest >= before * (1 - LEAST_GAIN) or steps == MOST_STEPS or fixed is not None:
                break
        model.alpha = descend(lambda alpha: error(best[1] @ solve(best[0], Y, weights, alpha)), PENALTIES, 0.1)
        model.blocks_ = model.blocks(*rows)
        if split.shape.classes and "sharpness" not in settings:
            scores = model.scores(valid.X)
            model.sharpness = descend(lambda s: validation_loss(model.probabilities(scores, s), valid), SHARPNESS, 1.0)
        found = {"alpha": model.alpha, "steps": model.steps, "sharpness": model.sharpness}
        return self.values(model, split.X_wanted, split.shape.task), found

    def size_note(self, rows: int, fixed: Params) -> str | None:
        if rows <= MOST_ROWS or "max_rows" in fixed:
            return None
        return f"it learns from {MOST_ROWS:,} of the training rows; its max_rows setting changes that."
