"""
A model on the shortlist, and the same model once it is fitted.

A candidate is a pipeline: columns, preparation, target transform, estimator, output step. A subclass supplies the
estimator, and this module puts the other parts around it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.hashing import digest
from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.models.calibration import Calibration
from bakeoff.models.model import Simplicity
from bakeoff.models.outputs import checked_values
from bakeoff.models.variant import ModelParts, Variant
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import Prepared, TargetCoding, prepare, with_columns
from bakeoff.preprocessing.treatments import Preparation
from bakeoff.quiet import quietly

Params = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A fitted candidate, which takes typed feature rows and gives a prediction."""

    candidate: "Candidate"
    transformer: Any
    coding: TargetCoding
    estimator: Any
    # Fitting again with these and the same seed gives the same model.
    params: dict[str, Any] = field(default_factory=dict)
    # None when there is nothing to look at.
    converged: bool | None = None
    evidence: str = ""
    components: int | None = None
    # True when a density can only be scored by the model's own score_samples.
    own_likelihood: bool = False
    calibration: Calibration | None = None

    def predict(self, features: pd.DataFrame) -> Prediction:
        with quietly():
            X = self.transformer.transform(features)
        return self.predict_prepared(X)

    def predict_prepared(self, X: Any) -> Prediction:
        """Predict rows that are already prepared, as a fold's are once for all the models that share it."""
        prediction = self.candidate.in_target_unit(self.candidate.ask(self.estimator, X, self.coding))
        return self.calibration.apply(prediction, self.coding) if self.calibration else prediction

    def answer_once(self, X: Any) -> object:
        """Make the one call that production would make on prepared rows, so that its latency can be measured."""
        if self.candidate.variant.extra_steps:
            return self.predict_prepared(X)
        return self.candidate.ask_once(self.estimator, X, self.coding)

    def to_plain(self) -> dict[str, Any]:
        """Give what predicting needs, with no class of bakeoff's in it. `Candidate.restore` reads it back."""
        plain = {"transformer": self.transformer, "estimator": self.estimator, **vars(self.coding)}
        return plain | {"calibration": asdict(self.calibration) if self.calibration else None}


@dataclass(frozen=True, eq=False)
class Trial:
    """What one choice of settings predicted for an inner fold."""

    prediction: Prediction
    # What early stopping or a path of penalties found, such as {"n_estimators": 87}.
    found: dict[str, Any] = field(default_factory=dict)


TrialRunner = Callable[[Params], Trial]


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate(ABC):
    """A model on the shortlist: what the protocol knows of it, and how a worker fits it."""

    name: str
    # The built-in name or the REF; None for a Python object.
    source: str | None
    fixed: dict[str, Any]
    space: dict[str, Any] | None
    simplicity: Simplicity | None
    explainable: bool
    takes_weights: bool
    takes_seed: bool
    output: Output | None
    preparation: Preparation
    variant: Variant = field(default_factory=Variant)
    # Covers all that decides the outcome; None for a Python object.
    fingerprint: str | None
    versions: dict[str, str]
    code: dict[str, Any] | None = None
    # Rough relative fit time, so that long jobs start first.
    cost: float = 1.0
    is_dummy: bool = False
    tuning_note: str | None = None
    is_reseeded: bool = False
    # Whether the settings that it is given are complete, and get none of bakeoff's defaults.
    is_exact: bool = False

    @property
    def base_model(self) -> object:
        """Give a value that is equal for all the variants of one model, and for that model as it is."""
        return self.source, self.fixed

    @property
    def reuse_key(self) -> str | None:
        """Give the hash under which its fits are stored, or None if no later call may use them."""
        return self.fingerprint

    def parts(self, features: Iterable[str]) -> ModelParts:
        return ModelParts(
            digest(self.base_model), tuple(self.variant.columns_among(features)), self.variant.extra_steps
        )

    @property
    def has_pilot(self) -> bool:
        """Tell whether round 1 first tries its settings on inner folds, to find the rounds or the penalty."""
        return False

    @property
    def has_rough_trials(self) -> bool:
        """Tell whether a trial's probabilities are too unlike the refit's to choose a threshold from."""
        return False

    @property
    def shares_preparation(self) -> bool:
        """Tell whether its trials may take their rows from the outer training fold as that was prepared."""
        return False

    @property
    def has_curves(self) -> bool:
        """Tell whether the estimator's score is a sum of one curve for each column."""
        return False

    def starting_settings(self, task: Task, rows: int, metric: str | None = None) -> dict[str, Any]:
        """Give round 1's settings for a training fold of this size, and for the primary metric of this name."""
        return {}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        """List the changes to round 1's settings that a search tries before it draws any."""
        return []

    def in_smaller_steps(self, settings: Params) -> dict[str, Any]:
        """Give the settings of the same model in smaller steps, such as more trees at a lower rate."""
        return dict(settings)

    def as_reference(self) -> Self:
        """Give the model as a parity check needs it: with its library's defaults, and none of our choices."""
        return self

    def prepare(self, dataset: Dataset, rows: np.ndarray, seed: int) -> Prepared:
        """Choose this model's columns, and fit its preparation on these rows."""
        dataset = with_columns(dataset, self.variant.columns_among(dataset.features))
        return prepare(self.preparation, dataset, rows, seed)

    def fit(self, prepared: Prepared, params: Params, seed: int) -> FittedModel:
        """Fit the estimator on the transformed target. A calibration needs inner folds: see `fit_candidate`."""
        return self.fit_estimator(self._on_transformed_target(prepared), params, seed)

    def trial_runner(
        self, prepared: Prepared, X_valid: Any, y_valid: np.ndarray, w_valid: np.ndarray | None, seed: int
    ) -> TrialRunner:
        """Make the function that runs one inner fold's trials through every part that follows the preparation."""
        y_learnt = self.variant.target_transform.apply(y_valid)
        run_estimator = self.estimator_trials(self._on_transformed_target(prepared), X_valid, y_learnt, w_valid, seed)

        def run(params: Params) -> Trial:
            trial = run_estimator(params)
            prediction = self.in_target_unit(trial.prediction)
            # Inner scores only rank the trials, so each may be calibrated on the very rows that score it.
            if self.variant.calibrate and (fit := Calibration.fit(prediction, y_valid, w_valid, prepared.coding)):
                prediction = fit.apply(prediction, prepared.coding)
            return replace(trial, prediction=prediction)

        return run

    def in_target_unit(self, prediction: Prediction) -> Prediction:
        """Undo the target transform on what the estimator predicted."""
        if self.variant.target is None:
            return prediction
        values = self.variant.target_transform.undo(prediction.values)
        return replace(prediction, values=checked_values(values, len(values)))

    def _on_transformed_target(self, prepared: Prepared) -> Prepared:
        if self.variant.target is None:
            return prepared
        return replace(prepared, y=self.variant.target_transform.apply(prepared.y))

    @abstractmethod
    def fit_estimator(self, prepared: Prepared, params: Params, seed: int) -> FittedModel:
        """Fit a new estimator, leaving `prepared` as it was."""

    @abstractmethod
    def estimator_trials(
        self, prepared: Prepared, X_valid: Any, y_valid: np.ndarray, w_valid: np.ndarray | None, seed: int
    ) -> TrialRunner:
        """Make the function that runs trials of the estimator alone. It may keep state, and `{}` means the defaults."""

    @abstractmethod
    def ask(self, estimator: Any, X: Any, coding: TargetCoding) -> Prediction:
        """Get the estimator's own prediction, raising ModelOutputError for anything that cannot be scored."""

    def ask_once(self, estimator: Any, X: Any, coding: TargetCoding) -> object:
        """Call only the estimator's method with the richest output."""
        return self.ask(estimator, X, coding)

    def restore(self, plain: Mapping[str, Any]) -> FittedModel:
        """Rebuild a fitted model from what `FittedModel.to_plain` gave."""
        coding = TargetCoding(plain["task"], plain["classes"], plain["class_count"])
        calibration = Calibration(**plain["calibration"]) if plain.get("calibration") else None
        return FittedModel(self, plain["transformer"], coding, plain["estimator"], calibration=calibration)

    def import_libraries(self, task: Task) -> None:  # noqa: B027
        """Import the estimator's library, so that no timed fit is charged for it."""

    def refit_settings(self, params: Params, found: Sequence[Params]) -> dict[str, Any]:
        """Add to the winning settings the mean of what early stopping found in their inner folds."""
        keys = {key for fold in found for key in fold}
        means = {key: round(np.mean([fold[key] for fold in found if key in fold])) for key in sorted(keys)}
        return {**params, **means, **self.fixed}

    def size_note(self, rows: int) -> str | None:
        """Describe any default that changes when a fit has this many rows."""
        return None

    def varied(self, variant: Variant) -> Self:
        """Give this variant of the model, which keeps its search space."""
        if variant.is_plain:
            return self
        fingerprint = self.fingerprint and digest(self.fingerprint, variant.spelt(""))
        output = "probability" if variant.calibrate else self.output
        preparation = self.preparation.for_log_target() if variant.target else self.preparation
        return replace(self, variant=variant, fingerprint=fingerprint, output=output, preparation=preparation)

    def reseeded(self, name: str) -> Self:
        """Give the same model with another seed, even if the user fixed one."""
        return replace(self, name=name, is_reseeded=True, fingerprint=self.fingerprint and digest(self.fingerprint))

    def exactly(self, preparation: Preparation) -> Self:
        """Give the model that fits a run's stored settings as they are, with that run's preparation."""
        return replace(self, is_exact=True, preparation=preparation)

    def seed_for(self, seed: int) -> int:
        offset = 1_000_003 if self.is_reseeded else 0
        return (int(seed) + offset) % 2**31
