"""Fit any built-in model from its recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from bakeoff.errors import InputError, nearest
from bakeoff.hashing import digest
from bakeoff.metrics.losses import Loss
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.builtin.recipe import (
    CLASS_WEIGHT,
    DISPERSION,
    RESCALE_WEIGHTS,
    STANDARDISE_TARGET,
    UNCENTRED,
    Recipe,
    StandardisedTarget,
    ValidationSplit,
    for_the_library,
)
from bakeoff.models.candidate import ROWS_TO_FIT_ONCE, Learner, Params, Trial, TrialRunner
from bakeoff.models.convergence import Convergence, check_convergence
from bakeoff.models.fitted import FittedModel
from bakeoff.models.outputs import as_numbers, from_values
from bakeoff.models.steps import AtLeastZero, Shift, Weighting
from bakeoff.notes import counted
from bakeoff.options import CLASSIFICATION, Task
from bakeoff.preprocessing.preparation import LabelledRows, Prepared, TargetCoding
from bakeoff.preprocessing.treatments import NUMERIC
from bakeoff.quiet import quietly

RETRIES = 2
RETRY_FACTOR = 5
# A target whose standard deviation lies between these is clear of the libraries' fixed tolerances.
ORDINARY_SPREAD = (0.1, 1e6)
# The boosters hold the target in 32 bits, which blur it when its mean is more standard deviations than this from 0.
MOST_OFFSET = 1e4


@dataclass(frozen=True, eq=False, kw_only=True)
class BuiltinCandidate(Learner):
    recipe: Recipe
    # Whether it stands for the library's own estimator in a parity check, and so has none of our choices.
    is_reference: bool = False
    doubts_luck: bool = True
    # What it learns by, if it predicts a number.
    loss: Loss

    @property
    def objective(self) -> Params:
        return self.recipe.objectives(self.loss.number).get(self.loss.family, {})

    @property
    def has_pilot(self) -> bool:
        return self._has_our_choices and self.recipe.has_pilot and self.recipe.found_setting not in self.fixed

    @property
    def has_rough_trials(self) -> bool:
        return not self.recipe.in_trials.keys() <= self.fixed.keys()

    @property
    def shares_preparation(self) -> bool:
        return True

    @property
    def _has_our_choices(self) -> bool:
        return not (self.is_exact or self.is_reference)

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        recipe = self.recipe
        if not self._has_our_choices:
            return {}
        unpiloted = {} if self.has_pilot else recipe.without_pilot()
        return self._free({**recipe.starting_settings(task, rows), **unpiloted, **self.objective})

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        if not self._has_our_choices:
            return []
        # A setting that this run cannot search, such as an L1 penalty that its solver lacks, stays out here too.
        barred = self.recipe.space.keys() - (self.space or {}).keys()
        trials = (
            {key: value for key, value in self._free(trial).items() if key not in barred}
            for trial in self.recipe.portfolio(task, rows)
        )
        return list({repr(trial): trial for trial in trials if trial}.values())

    def depths(self, task: Task, rows: int, found: Params) -> list[list[dict[str, Any]]]:
        ladders = self.recipe.depths(task, rows, found)
        # The first setting of a rung is its depth, which the user may have fixed.
        is_free = all(next(iter(ladder[0])) in self._free(ladder[0]) for ladder in ladders)
        return [list(map(self._free, ladder)) for ladder in ladders] if is_free else []

    def refit_settings(self, params: Params, found: Sequence[Params]) -> dict[str, Any]:
        found = list(filter(None, found))
        if not (self.has_pilot and found):
            return super().refit_settings(params, found)
        return {**params, **self.recipe.settle({**params, **self.fixed}, found, self.fixed), **self.fixed}

    def in_smaller_steps(self, settings: Params, rows: int = 0) -> dict[str, Any]:
        changes = self.recipe.on_many_rows if rows >= ROWS_TO_FIT_ONCE else self.recipe.in_smaller_steps
        return {**settings, **(changes(settings, self.fixed) if self._has_our_choices else {})}

    def growth(self, settings: Params, rows: int, all_rows: int) -> tuple[float, float]:
        final, key, most = (
            self.in_smaller_steps(settings, all_rows),
            self.recipe.rounds or "n_estimators",
            self.recipe.rows_held,
        )
        return final.get(key, 1) / settings.get(key, 1), min(all_rows, most) / min(rows, most)

    def as_reference(self) -> Self:
        recipe = self.recipe
        # The model that it is held against gets neither of these corrections.
        steps = tuple(step for step in self.steps if not isinstance(step, Shift | AtLeastZero))
        fingerprint = self.fingerprint and digest(self.fingerprint, recipe.reference)
        uncorrected = replace(self, steps=steps, fingerprint=fingerprint)
        if recipe.reference is None:
            return uncorrected
        preparation = NUMERIC if recipe.preparation.is_for_linear else recipe.preparation
        return replace(uncorrected, is_reference=True, preparation=preparation, tuning_note=None)

    def fit_estimator(self, prepared: Prepared, params: Params, seed: int) -> FittedModel:
        recipe, seed = self.recipe, self.seed_for(seed)
        if self.is_exact:
            return self._fit_exactly(prepared, self._with_fixed(params), seed)
        settings = self._with_defaults(params, prepared)
        if recipe.found_setting and recipe.found_setting not in settings:
            settings |= self._pilot_alone(settings, prepared, seed)
        return self._fit_exactly(prepared, settings, seed)

    def ask(self, estimator: Any, X: Any, coding: TargetCoding) -> Prediction:
        with quietly():
            if hasattr(estimator, "regressor_"):
                standard = self.recipe.values(estimator.regressor_, X, coding.task)
                values = estimator.transformer_.inverse_transform(standard[:, None])[:, 0]
            else:
                values = self.recipe.values(estimator, X, coding.task)
        return _checked(values, coding)

    def estimator_trials(
        self, prepared: Prepared, X_valid: Any, y_valid: np.ndarray, w_valid: np.ndarray | None, seed: int
    ) -> TrialRunner:
        from sklearn import config_context

        recipe, shape = self.recipe, prepared.shape
        if shape.classes == 1:
            return lambda params: Trial(from_values(np.ones((len(y_valid), 1)), prepared.coding))
        if self.is_exact:
            return lambda params: Trial(
                self.ask(self.fit_estimator(prepared, params, seed).estimator, X_valid, prepared.coding)
            )
        # No trial changes what is done to the rows.
        shared = self._with_defaults({}, prepared)
        valid = _known(_weighted(LabelledRows(X_valid, y_valid, w_valid), prepared, shared), prepared)
        split = ValidationSplit(_training_rows(prepared, shared), valid, X_valid, shape, self.seed_for(seed))
        split, target = _standardised(split, shared)
        with quietly():
            attempt = recipe.attempts(split)

        def run(params: Params) -> Trial:
            cheaper = self._free(recipe.in_trials) if self._has_our_choices else {}
            settings = for_the_library(self._with_defaults({**params, **cheaper}, prepared))
            if not len(split.valid.y):
                settings = recipe.without_pilot() | settings
            elif recipe.rounds and recipe.rounds not in self.fixed:
                settings.pop(recipe.rounds, None)
            # The preparation's output is finite, and only a user's settings need checking.
            with quietly(), config_context(assume_finite=True, skip_parameter_validation=not self.fixed):
                values, found = attempt(settings)
            return Trial(_checked(target.undo(values), prepared.coding), found)

        return run

    def import_libraries(self, task: Task) -> None:
        with quietly():
            resolve_name(str(self.recipe.estimator_path(task)))

    def size_note(self, rows: int) -> str | None:
        note = self.recipe.size_note(rows, self.fixed)
        return note and f"{self.name}: {note}"

    def _free(self, choices: Params) -> dict[str, Any]:
        """Leave out those of our choices that the user has fixed, or that would undo what the user has fixed."""
        conflicting = {ours for key in self.fixed for ours in self.recipe.conflicts.get(key, "").split()}
        return {key: value for key, value in choices.items() if key not in self.fixed and key not in conflicting}

    def _with_fixed(self, params: Params) -> dict[str, Any]:
        merged = {**params, **self.fixed}
        return {key: value for key, value in merged.items() if key != "random_state" or not self.is_reseeded}

    def _with_defaults(self, params: Params, prepared: Prepared) -> dict[str, Any]:
        recipe, units = self.recipe, dict[str, Any]()
        if prepared.weights is not None:
            units[RESCALE_WEIGHTS] = True
        may_rescale = recipe.needs_ordinary_target and self.fixed.keys().isdisjoint(recipe.in_target_unit.split())
        if self.loss.power and recipe.dispersion_as and not self.is_reference:
            units[recipe.dispersion_as] = self.loss.dispersion(prepared.y, prepared.weights)
        elif prepared.task == "regression" and may_rescale and (self.loss.power or _has_awkward_unit(prepared.y)):
            units[STANDARDISE_TARGET] = UNCENTRED if self.loss.power else True
        if self.is_reference:
            ours: Params = {**(recipe.reference or {}), **params}
        else:
            ours = recipe.suited_to(
                {**self.starting_settings(prepared.task, len(prepared.y)), **params}, prepared.shape
            )
        return recipe.settings(units | self._with_fixed(ours), prepared.shape)

    def _fit_exactly(self, prepared: Prepared, settings: dict[str, Any], seed: int) -> FittedModel:
        recipe, rows = self.recipe, _training_rows(prepared, settings)
        limit = recipe.limit if recipe.limit in settings.keys() - self.fixed.keys() else None
        for retries_left in range(RETRIES, -1, -1):
            with quietly() as caught:
                estimator = recipe.fit(settings, rows, prepared.shape, seed)
            finding = self._stopped_early(settings) or check_convergence(estimator, caught)
            if finding.converged is not False or not retries_left or not limit:
                break
            settings[limit] *= RETRY_FACTOR
        return FittedModel(
            self, prepared.transformer, prepared.coding, estimator, settings, finding.converged, finding.evidence
        )

    def _pilot_alone(self, settings: dict[str, Any], prepared: Prepared, seed: int) -> dict[str, Any]:
        """Find the rounds or the penalty on a slice of the rows, for a fit that no inner folds came before."""
        from bakeoff.splits.inner import stopping_fold

        try:
            fold = stopping_fold(prepared.design, np.arange(len(prepared.y)), seed)
        except InputError:
            if not self.has_pilot:
                raise
            return self._free(self.recipe.without_pilot())
        rows = _weighted(LabelledRows(prepared.X, prepared.y, prepared.weights), prepared, settings)
        train, valid = rows.take(fold.train), rows.take(fold.test)
        part = prepared.take(fold.train)
        valid = _known(valid, part)
        split, _ = _standardised(
            ValidationSplit(replace(train, y=part.target), valid, valid.X, part.shape, seed), settings
        )
        with quietly():
            found = self.recipe.find(for_the_library(settings), split)
        return self.recipe.settle(settings, [found], self.fixed)

    def _stopped_early(self, settings: Params) -> Convergence | None:
        """Judge convergence by the count of rounds, if early stopping chose it, whatever the library warns."""
        key = self.recipe.rounds
        if key is None or key not in settings or key in self.fixed or self.recipe.has_pilot:
            return None
        rounds = counted(settings[key], "round")
        if settings[key] < self.recipe.most_rounds:
            return Convergence(True, f"Early stopping chose {rounds}.")
        return Convergence(False, f"It was still improving after {rounds}. Raise its learning rate with --param.")


def class_weights(setting: Mapping[Any, float], class_names: Sequence[str]) -> np.ndarray:
    """Give a weight for each class code, from a setting whose keys are labels or codes."""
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


def weighting(settings: Params, y: np.ndarray, weights: np.ndarray | None, class_names: Sequence[str]) -> Weighting:
    """Give the step that folds class weights into the row weights, so that every library gets them alike."""
    by_class = None
    if (setting := settings.get(CLASS_WEIGHT)) == "balanced":
        totals = np.bincount(y, weights, minlength=len(class_names))
        by_class = (totals.sum() / len(np.unique(y)) / np.where(totals > 0, totals, np.inf)).tolist()
    elif setting is not None:
        by_class = class_weights(setting, class_names).tolist()
    return Weighting(bool(settings.get(RESCALE_WEIGHTS)), by_class, settings.get(DISPERSION))


def _training_rows(prepared: Prepared, settings: Params) -> LabelledRows:
    return replace(
        _weighted(LabelledRows(prepared.X, prepared.y, prepared.weights), prepared, settings), y=prepared.target
    )


def _weighted(rows: LabelledRows, prepared: Prepared, settings: Params) -> LabelledRows:
    step = weighting(settings, prepared.y, prepared.weights, prepared.design.class_names)
    return replace(rows, weights=step.before(rows.y, rows.weights, {})[1])


def _has_awkward_unit(y: np.ndarray) -> bool:
    """Tell whether the target is so small, large or far from 0 that a library needs it standardised."""
    (least, most), spread = ORDINARY_SPREAD, y.std()
    return bool(spread > 0 and (not least <= spread <= most or abs(y.mean()) > MOST_OFFSET * spread))


def _standardised(split: ValidationSplit, settings: Params) -> tuple[ValidationSplit, StandardisedTarget]:
    """Standardise the split's target if the settings ask for it, and give the transform that was used."""
    if not settings.get(STANDARDISE_TARGET):
        return split, StandardisedTarget()
    target = StandardisedTarget.fit(split.train.y, settings[STANDARDISE_TARGET])
    train, valid = (replace(rows, y=target.apply(rows.y)) for rows in (split.train, split.valid))
    return replace(split, train=train, valid=valid), target


def _known(rows: LabelledRows, prepared: Prepared) -> LabelledRows:
    """Keep the rows whose class the model can learn, coded as it learns them."""
    if prepared.task not in CLASSIFICATION or len(prepared.classes) == prepared.class_count:
        return rows
    known = rows.take(np.flatnonzero(np.isin(rows.y, prepared.classes)))
    return replace(known, y=np.searchsorted(prepared.classes, known.y))


def _checked(values: np.ndarray, coding: TargetCoding) -> Prediction:
    return from_values(as_numbers(values, "The model", values.shape), coding)
