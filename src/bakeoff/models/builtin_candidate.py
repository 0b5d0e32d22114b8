"""Fit any built-in model from its recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bakeoff.errors import InputError, nearest
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.candidate import Candidate, Fitted, Params, Trial, TrialRunner
from bakeoff.models.convergence import Convergence, check_convergence
from bakeoff.models.outputs import as_numbers, from_values
from bakeoff.models.preparation import Prepared
from bakeoff.models.quiet import quietly
from bakeoff.models.recipe import Recipe, Rows, Split
from bakeoff.notes import counted
from bakeoff.options import CLASSIFICATION, Task

RETRIES = 2
RETRY_FACTOR = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class BuiltinCandidate(Candidate):
    recipe: Recipe

    def fit(self, prepared: Prepared, params: Params, seed: int) -> Fitted:
        recipe, shape, seed = self.recipe, prepared.shape, self.seed_for(seed)
        settings = recipe.settings(self._with_fixed(params), shape)
        rows = self._training_rows(prepared)
        if recipe.rounds and recipe.rounds not in settings:
            settings[recipe.rounds] = self._find_rounds(settings, prepared, seed)
        for retries_left in range(RETRIES, -1, -1):
            with quietly() as caught:
                estimator = recipe.fit(settings, rows, shape, seed)
            finding = self._stopped_early(settings) or check_convergence(estimator, caught)
            if finding.converged is not False or not retries_left or not recipe.limit or recipe.limit in self.fixed:
                break
            settings[recipe.limit] *= RETRY_FACTOR
        return Fitted(estimator, settings, finding.converged, finding.evidence)

    def predict(self, estimator: Any, X: Any, prepared: Prepared) -> Prediction:
        with quietly():
            values = self.recipe.values(estimator, X, prepared.shape)
        return _checked(values, prepared)

    def trial_runner(
        self, prepared: Prepared, X_valid: Any, y_valid: np.ndarray, w_valid: np.ndarray | None, seed: int
    ) -> TrialRunner:
        from sklearn import config_context

        recipe, shape = self.recipe, prepared.shape
        if shape.classes == 1:
            return lambda params: Trial(from_values(np.ones((len(y_valid), 1)), prepared))
        valid = self._weighted(Rows(X_valid, y_valid, w_valid), prepared)
        split = Split(self._training_rows(prepared), _known(valid, prepared), X_valid, shape, self.seed_for(seed))
        with quietly():
            attempt = recipe.attempts(split)

        def run(params: Params) -> Trial:
            settings = recipe.settings(self._with_fixed(params), shape)
            if recipe.rounds and recipe.rounds not in self.fixed and len(split.valid.y):
                settings.pop(recipe.rounds, None)
            # The preparation's output is finite, and round 1 has already checked the user's settings.
            with quietly(), config_context(assume_finite=True, skip_parameter_validation=True):
                values, rounds = attempt(settings)
            return Trial(_checked(values, prepared), {recipe.rounds: rounds} if recipe.rounds and rounds else {})

        return run

    def import_libraries(self, task: Task) -> None:
        path = self.recipe.regressor if task == "regression" else self.recipe.classifier
        with quietly():
            resolve_name(str(path))

    def size_note(self, rows: int) -> str | None:
        note = self.recipe.size_note(rows, self.fixed)
        return note and f"{self.name}: {note}"

    def _with_fixed(self, params: Params) -> dict[str, Any]:
        merged = {**params, **self.fixed}
        return {key: value for key, value in merged.items() if key != "random_state" or not self.is_reseeded}

    def _training_rows(self, prepared: Prepared) -> Rows:
        return replace(self._weighted(Rows(prepared.X, prepared.y, prepared.weights), prepared), y=prepared.target)

    def _weighted(self, rows: Rows, prepared: Prepared) -> Rows:
        if (setting := self.fixed.get("class_weight")) is None:
            return rows
        if setting == "balanced":
            totals = np.bincount(prepared.y, prepared.weights, minlength=prepared.class_count)
            by_class = totals.sum() / len(prepared.classes) / np.where(totals > 0, totals, np.inf)
        else:
            by_class = class_weights(setting, prepared.design.class_names)
        return replace(rows, weights=by_class[rows.y] * (1.0 if rows.weights is None else rows.weights))

    def _find_rounds(self, settings: dict[str, Any], prepared: Prepared, seed: int) -> int:
        from bakeoff.splits.inner import stopping_fold

        fold = stopping_fold(prepared.design, np.arange(len(prepared.y)), seed)
        rows = self._weighted(Rows(prepared.X, prepared.y, prepared.weights), prepared)
        train, valid = rows.take(fold.train), rows.take(fold.test)
        part = replace(prepared, X=train.X, y=train.y)
        valid = _known(valid, part)
        with quietly():
            split = Split(replace(train, y=part.target), valid, valid.X, part.shape, seed)
            return self.recipe.find_rounds(settings, split)

    def _stopped_early(self, settings: Params) -> Convergence | None:
        """A count that early stopping chose is the end of training, whatever the library warns."""
        key = self.recipe.rounds
        if key is None or key in self.fixed or key in self.recipe.defaults:
            return None
        rounds = counted(settings[key], "round")
        if settings[key] < self.recipe.most_rounds:
            return Convergence(True, f"Early stopping chose {rounds}.")
        return Convergence(False, f"It was still improving after {rounds}. Raise its learning rate with --param.")


def class_weights(setting: Mapping[Any, float], class_names: Sequence[str]) -> np.ndarray:
    """By class code, from weights by label, or else by code."""
    names = list(class_names)
    codes = [str(code) for code in range(len(names))]
    keys = names if all(str(key) in names for key in setting) else codes
    weights = np.ones(len(names))
    for key, weight in setting.items():
        if str(key) not in keys:
            stray = next(str(key) for key in setting if str(key) not in names)
            raise InputError(f"class_weight names {stray!r}, which is not a class.", nearest(stray, names))
        weights[keys.index(str(key))] = weight
    return weights


def _known(rows: Rows, prepared: Prepared) -> Rows:
    """The rows whose class the model can learn, coded as it learns them."""
    if prepared.task not in CLASSIFICATION or len(prepared.classes) == prepared.class_count:
        return rows
    known = rows.take(np.flatnonzero(np.isin(rows.y, prepared.classes)))
    return replace(known, y=np.searchsorted(prepared.classes, known.y))


def _checked(values: np.ndarray, prepared: Prepared) -> Prediction:
    return from_values(as_numbers(values, "The model", values.shape), prepared)
