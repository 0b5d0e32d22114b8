"""
A model on the shortlist.

A candidate is a pipeline: columns, preparation, estimator, and the steps around that estimator. A subclass supplies the
estimator, and this module puts the other parts around it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.hashing import digest
from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.models.fitted import FittedModel, finished, learnt
from bakeoff.models.model import Simplicity
from bakeoff.models.steps import NO_COLUMNS, Step, StepColumns, as_records, before_fit, from_records
from bakeoff.models.variant import ModelParts, Variant
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import LabelledRows, Prepared, TargetCoding, prepare, with_columns
from bakeoff.preprocessing.treatments import Preparation

Params = Mapping[str, Any]
# From this many training rows, a fold's model is already as fine as the one that ships.
ROWS_TO_FIT_ONCE = 15_000


@dataclass(frozen=True, eq=False)
class Trial:
    """What one choice of settings predicted for an inner fold."""

    prediction: Prediction
    # What early stopping or a path of penalties found, such as {"n_estimators": 87}.
    found: dict[str, Any] = field(default_factory=dict)


TrialRunner = Callable[[Params], Trial]


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate(ABC):
    """A model on the shortlist: what the protocol knows of it, and how its estimator is asked."""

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
    # From the estimator outwards: those of its variant, and then any that the whole run takes.
    steps: tuple[Step, ...] = ()
    # Covers all that decides the outcome; None for a Python object.
    fingerprint: str | None
    versions: dict[str, str]
    code: dict[str, Any] | None = None
    # Rough relative fit time, so that long jobs start first.
    cost: float = 1.0
    is_dummy: bool = False
    # Whether it leaves after one fold unless it improves the blend.
    is_on_trial: bool = False
    # Whether it keeps to its usual depth and settings, or a blend to equal weights, until others clearly lead.
    doubts_luck: bool = False
    # Why it can never be chosen in this run, in words that follow its name.
    breach: str | None = None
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
    def has_steps_to_learn(self) -> bool:
        return any(step.learns for step in self.steps)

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

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        """Give round 1's settings for a training fold of this size."""
        return {}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        """List the changes to round 1's settings that a search tries before it draws any."""
        return []

    def depths(self, task: Task, rows: int, found: Params) -> list[list[dict[str, Any]]]:
        """List ladders of changes to round 1's depth, given what its first pilot found. Only one is climbed."""
        return []

    def in_smaller_steps(self, settings: Params, rows: int = 0) -> dict[str, Any]:
        """Give the settings of the same model in smaller steps, such as more trees at a lower rate."""
        return dict(settings)

    def growth(self, settings: Params, rows: int, all_rows: int) -> tuple[float, float]:
        """Say how many times the trees of this fit, and the rows that it holds, the final fit will have."""
        return 1.0, 1.0

    def as_reference(self) -> Self:
        """Give the model as a parity check needs it: with its library's defaults, and none of our choices."""
        return self

    def feature_names(self, columns: Iterable[str]) -> list[str]:
        """List the columns that the estimator learns from, in the table's order."""
        reserved = {name for step in self.steps for name in step.reads}
        return [name for name in self.variant.columns_among(columns) if name not in reserved]

    @abstractmethod
    def ask(self, estimator: Any, X: Any, coding: TargetCoding) -> Prediction:
        """Get the estimator's own prediction, raising ModelOutputError for anything that cannot be scored."""

    def ask_once(self, estimator: Any, X: Any, coding: TargetCoding) -> object:
        """Call only the estimator's method with the richest output."""
        return self.ask(estimator, X, coding)

    def for_export(self, estimator: Any, served: Callable[[FittedModel], Any]) -> Any:
        """Give the estimator with no class of bakeoff's in it. `served` makes a stock pipeline of any model inside."""
        return estimator

    def restore(self, plain: Mapping[str, Any]) -> FittedModel:
        """Rebuild a fitted model from what `FittedModel.to_plain` gave."""
        coding = TargetCoding(plain["task"], plain["classes"], plain["class_count"])
        return FittedModel(self, plain["transformer"], coding, plain["estimator"], steps=from_records(plain["steps"]))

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
        preparation = preparation.with_derived_columns() if variant.derive else preparation
        varied = replace(self, variant=variant, fingerprint=fingerprint, output=output, preparation=preparation)
        return varied.with_steps(*variant.steps)

    def for_large_table(self) -> Self:
        """Give the model with the preparation that suits tens of thousands of rows."""
        if (preparation := self.preparation.with_level_counts()) == self.preparation:
            return self
        return replace(
            self, preparation=preparation, fingerprint=self.fingerprint and digest(self.fingerprint, "large")
        )

    def with_steps(self, *steps: Step) -> Self:
        """Give the model with these steps around those that it has."""
        fingerprint = self.fingerprint and digest(self.fingerprint, as_records(steps))
        return replace(self, steps=(*self.steps, *steps), fingerprint=fingerprint) if steps else self

    def reseeded(self, name: str) -> Self:
        """Give the same model with another seed, even if the user fixed one."""
        return replace(self, name=name, is_reseeded=True, fingerprint=self.fingerprint and digest(self.fingerprint))

    def exactly(self, preparation: Preparation) -> Self:
        """Give the model that fits a run's stored settings as they are, with that run's preparation."""
        return replace(self, is_exact=True, preparation=preparation)

    def seed_for(self, seed: int) -> int:
        offset = 1_000_003 if self.is_reseeded else 0
        return (int(seed) + offset) % 2**31


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner(Candidate):
    """A candidate that a worker fits to training rows, as every one but a blend is."""

    def prepare(self, dataset: Dataset, rows: np.ndarray, seed: int) -> Prepared:
        """Choose this model's columns, and fit its preparation on these rows."""
        return prepare(self.preparation, with_columns(dataset, self.feature_names(dataset.features)), rows, seed)

    def fit(self, prepared: Prepared, params: Params, seed: int, columns: StepColumns = NO_COLUMNS) -> FittedModel:
        """Fit the estimator. A step that learns needs inner folds, and is left out until `fit_candidate` adds it."""
        fitted = self.fit_estimator(self._as_learnt(prepared, columns), params, seed)
        return replace(fitted, steps=self._ready_steps)

    def trial_runner(
        self, prepared: Prepared, columns: StepColumns, valid: LabelledRows, valid_columns: StepColumns, seed: int
    ) -> TrialRunner:
        """Make the function that runs one inner fold's trials through every part that follows the preparation."""
        as_learnt = before_fit(self.steps, valid.y, valid.weights, valid_columns)
        run_estimator = self.estimator_trials(self._as_learnt(prepared, columns), valid.X, *as_learnt, seed)

        def run(params: Params) -> Trial:
            trial, coding = run_estimator(params), prepared.coding
            # Inner scores only rank the trials, so a step may learn from the very rows that score it.
            steps = learnt(self.steps, trial.prediction, valid.y, valid.weights, valid_columns, coding)
            prediction = finished(steps or self._ready_steps, trial.prediction, valid_columns, coding)
            return replace(trial, prediction=prediction)

        return run

    @abstractmethod
    def fit_estimator(self, prepared: Prepared, params: Params, seed: int) -> FittedModel:
        """Fit a new estimator, leaving `prepared` as it was."""

    @abstractmethod
    def estimator_trials(
        self, prepared: Prepared, X_valid: Any, y_valid: np.ndarray, w_valid: np.ndarray | None, seed: int
    ) -> TrialRunner:
        """Make the function that runs trials of the estimator alone. It may keep state, and `{}` means the defaults."""

    @property
    def _ready_steps(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if not step.learns)

    def _as_learnt(self, prepared: Prepared, columns: StepColumns) -> Prepared:
        y, weights = before_fit(self.steps, prepared.y, prepared.weights, columns)
        return replace(prepared, y=y, weights=weights) if self.steps else prepared
