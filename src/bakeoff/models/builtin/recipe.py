"""What each built-in model's file declares. Nothing here imports a model library until a worker fits."""

import importlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np

from bakeoff.metrics.losses import Loss
from bakeoff.models.candidate import Params
from bakeoff.models.model import Simplicity
from bakeoff.models.space import Space
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import LabelledRows, TrainingShape
from bakeoff.preprocessing.treatments import NUMERIC, Preparation

# These settings say what is done to the rows before a library sees them, and are no arguments of its estimator.
CLASS_WEIGHT, RESCALE_WEIGHTS, STANDARDISE_TARGET = "class_weight", "rescale_weights", "standardise_target"
DISPERSION = "dispersion"
# The value of STANDARDISE_TARGET under a deviance, whose target must stay positive.
UNCENTRED = "uncentred"
# The libraries' names for a direction in each column, which a user gives for the table's own columns.
MONOTONE = ("monotone_constraints", "monotonic_cst")
SIGNS = "signs"
# The cores that the job in hand may use. Only a fit whose result does not depend on their number takes more than one.
THREADS = ContextVar("threads", default=1)


@dataclass(frozen=True)
class Blueprint:
    """An unfitted estimator as data: the dotted name of its class, and arguments that may be blueprints too."""

    path: str
    arguments: Mapping[str, Any]

    def build(self) -> Any:
        module, _, name = self.path.rpartition(".")
        built = {key: value.build() if isinstance(value, Blueprint) else value for key, value in self.arguments.items()}
        return getattr(importlib.import_module(module), name)(**built)

    def on_standardised_target(self, how: object = True) -> "Blueprint":
        scaler = Blueprint("sklearn.preprocessing.StandardScaler", {"with_mean": False} if how == UNCENTRED else {})
        return Blueprint("sklearn.compose.TransformedTargetRegressor", {"regressor": self, "transformer": scaler})


@dataclass(frozen=True)
class StandardisedTarget:
    """Shifts and scales a target, as the wrapper of `on_standardised_target` does, for trials that bypass it."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, y: np.ndarray, how: object = True) -> Self:
        return cls(0.0 if how == UNCENTRED else y.mean(), y.std() or 1.0)

    def apply(self, y: np.ndarray) -> np.ndarray:
        return (y - self.centre) / self.scale

    def undo(self, values: np.ndarray) -> np.ndarray:
        return values * self.scale + self.centre


@dataclass(frozen=True, eq=False)
class ValidationSplit:
    """Rows to fit on and rows to stop on, divided as the design asks, and the rows whose predictions are wanted."""

    train: LabelledRows
    valid: LabelledRows
    X_wanted: Any
    shape: TrainingShape
    seed: int


# From settings to values (or probabilities) for the wanted rows, and any settings that were found, such as the rounds.
Attempt = Callable[[dict[str, Any]], tuple[np.ndarray, dict[str, Any]]]


@dataclass(frozen=True)
class Library:
    module: str
    # Any of these may provide the module.
    distributions: tuple[str, ...]
    install: str


SCIKIT_LEARN = Library("sklearn", ("scikit-learn",), "pip install scikit-learn")


class Recipe:
    """
    The declaration of one built-in model.

    `starting_settings` gives round 1's settings, `settings` completes any settings, and a run stores the result.
    `blueprint` and `fit_keywords` then describe a fit of exactly those. A later release fits stored settings through
    those two, so they must keep their meaning: a new choice belongs in `defaults`, `starting_settings` or `settings`.
    """

    library: ClassVar[Library] = SCIKIT_LEARN
    classifier: ClassVar[str | None] = None
    regressor: ClassVar[str | None] = None
    simplicity: ClassVar[Simplicity | None]
    preparation: ClassVar[Preparation] = NUMERIC
    cost: ClassVar[float]
    defaults: ClassVar[Params] = {}
    # What a parity check uses in their place, if anything: the library's own defaults, as a user would meet them.
    reference: ClassVar[Params | None] = None
    # A setting that a user may fix, and those of our choices that would undo it.
    conflicts: ClassVar[Mapping[str, str]] = {}
    # What a regressor learns by unless the metric calls for one of its `objectives`.
    loss: ClassVar[Loss] = Loss()
    # Under a deviance, the setting that takes its dispersion, so that a penalty means the same in any unit.
    dispersion_as: ClassVar[str | None] = None
    # The library's argument for monotone directions, or SIGNS for a linear model. Without one it is set aside.
    monotone: ClassVar[str | None] = None
    # What makes a trial cheaper than the refit.
    in_trials: ClassVar[Params] = {}
    # What holds where settings are silent, if not the library's default. Stored runs rely on it, so it never changes.
    baseline: ClassVar[Params] = {}
    # Arguments that keep the library silent and on one thread.
    plumbing: ClassVar[Params] = {}
    space: ClassVar[Space] = {}
    # The settings that do nothing unless another has one of some values, as {"drop_rate": ("boosting_type", "dart")}.
    needs: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # Whether the library has tolerances that assume a target of ordinary size.
    needs_ordinary_target: ClassVar[bool] = True
    # A user who fixes one of these means it in the target's own unit, so the target is then left as it is.
    in_target_unit: ClassVar[str] = ""
    takes_seed: ClassVar[bool] = True
    # Whether another seed gives another model at the defaults.
    is_random: ClassVar[bool] = True
    # The form in which the library takes monotone directions.
    directions_as: ClassVar[Callable[..., Any]] = list
    # The setting that early stopping finds, or else the one that a path of penalties finds.
    rounds: ClassVar[str | None] = None
    penalty: ClassVar[str | None] = None
    # Whether round 1 finds it on the inner folds. If not, a fit that lacks it finds it on a slice of its rows.
    has_pilot: ClassVar[bool] = False
    most_rounds: ClassVar[int] = 1_000
    # The most training rows with which the fitted model's size grows.
    rows_held: ClassVar[int] = 1
    # The setting that is raised when a fit does not converge.
    limit: ClassVar[str | None] = None

    @property
    def found_setting(self) -> str | None:
        return self.rounds or self.penalty

    def estimator_path(self, task: Task) -> str | None:
        return self.regressor if task == "regression" else self.classifier

    def own_settings(self, task: Task) -> list[str]:
        """List the settings that bakeoff itself gives or searches, which are known without importing the library."""
        shared = ["random_state"] if self.takes_seed else []
        if task != "regression":
            shared.append(CLASS_WEIGHT)
        return [*self.defaults, *self.space, *filter(None, [self.rounds]), *shared]

    def library_settings(self, task: Task) -> dict[str, str]:
        """Give every name that the library has for a setting, with the name under which a fit takes it."""
        estimator = resolve_name(str(self.estimator_path(task)))
        return {key: key for key in (*inspect.signature(estimator).parameters, *estimator().get_params())}

    def objectives(self, number: float) -> dict[str, Params]:
        """Give the settings that learn by each family of loss that the library has. See `Loss` for `number`."""
        return {}

    def preparation_for(self, fixed: Params) -> Preparation:
        return self.preparation

    def space_for(self, task: Task, fixed: Params, weighted: bool) -> Space:
        return self.space

    def suited_to(self, settings: Params, shape: TrainingShape) -> Params:
        """Amend bakeoff's own settings, or a trial's, where they would handicap the model on these columns."""
        return settings

    def settings(self, params: Params, shape: TrainingShape) -> dict[str, Any]:
        return {**self.baseline, **params}

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        """Give round 1's settings for a training fold of this many rows."""
        return dict(self.defaults)

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        """List the changes to round 1's settings that a search tries first, the most useful first."""
        return []

    def depths(self, task: Task, rows: int, found: Params) -> list[list[dict[str, Any]]]:
        """List ladders of changes to round 1's depth, given what its first pilot found. Only one is climbed."""
        return []

    def settle(self, settings: Params, found: Sequence[Params], fixed: Params) -> dict[str, Any]:
        """Turn what these settings found, on one split or more, into settings for a fit on all the rows."""
        return {key: round(np.mean([one[key] for one in found])) for key in found[0]}

    def without_pilot(self) -> dict[str, Any]:
        """Give what stands in for a pilot's findings, where the user fixed them or the rows cannot be split."""
        return {}

    def in_smaller_steps(self, settings: Params, fixed: Params) -> dict[str, Any]:
        """Give the changes that make the same model in smaller steps, for the one final fit."""
        return {}

    def on_many_rows(self, settings: Params, fixed: Params) -> dict[str, Any]:
        """Give the changes that take the place of those on a large table, for the folds and the final fit alike."""
        return {}

    def idle_settings(self, task: Task, fixed: Params) -> dict[str, str]:
        """List the settings that would do nothing for this task, each with what it needs."""
        if task == "binary":
            return {}
        return dict.fromkeys(("scale_pos_weight", "is_unbalance"), "a target of two classes")

    def blueprint(self, settings: Params, shape: TrainingShape, seed: int) -> Blueprint:
        seeded = {"random_state": seed} if self.takes_seed else {}
        own = {**self.baseline, **for_the_library(settings)}
        own |= {key: self.directions_as(_by_prepared_column(own[key], shape)) for key in MONOTONE if key in own}
        if shape.signs and self.monotone in MONOTONE:
            own.setdefault(str(self.monotone), self.directions_as(shape.signs))
        estimator = Blueprint(
            str(self.estimator_path(shape.task)), {**self.plumbing, **seeded, **self.column_arguments(shape), **own}
        )
        return estimator.on_standardised_target(how) if (how := settings.get(STANDARDISE_TARGET)) else estimator

    def column_arguments(self, shape: TrainingShape) -> dict[str, Any]:
        """Give the constructor arguments that say which columns are categories."""
        return {}

    def fit_keywords(self, shape: TrainingShape) -> dict[str, Any]:
        return {}

    def fit(self, settings: Params, rows: LabelledRows, shape: TrainingShape, seed: int, **keywords: Any) -> Any:
        estimator = self.blueprint(settings, shape, seed).build()
        if rows.weights is not None:
            keywords["sample_weight"] = rows.weights
        signs = shape.signs if self.monotone == SIGNS else ()
        fit_within(signs, estimator, rows.X, rows.y, **self.fit_keywords(shape), **keywords)
        return estimator

    def values(self, estimator: Any, X: Any, task: Task) -> np.ndarray:
        method = estimator.predict if task == "regression" else estimator.predict_proba
        return np.asarray(method(X), dtype=float)

    def attempts(self, split: ValidationSplit) -> Attempt:
        """Make the function that runs trials on one split. Settings that lack `rounds` ask for early stopping."""

        def attempt(settings: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
            if self.rounds and self.rounds not in settings:
                values, rounds = self.stop_early(settings, split)
                return values, {self.rounds: rounds}
            estimator = self.fit(settings, split.train, split.shape, split.seed)
            return self.values(estimator, split.X_wanted, split.shape.task), {}

        return attempt

    def stop_early(self, settings: dict[str, Any], split: ValidationSplit) -> tuple[np.ndarray, int]:
        raise NotImplementedError

    def find(self, settings: dict[str, Any], split: ValidationSplit) -> Params:
        return self.attempts(split)(settings)[1]

    def tuning_note(self, fixed: Params) -> str | None:
        return None

    def size_note(self, rows: int, fixed: Params) -> str | None:
        return None

    def load_failure(self) -> tuple[str, str] | None:
        """Give the cause and the remedy if the library is installed but cannot be used."""
        return None


def fit_within(signs: Sequence[int], estimator: Any, X: Any, y: np.ndarray, **keywords: Any) -> None:
    """Fit an estimator. While a weight of a linear one is against its sign, blank that column and fit again."""
    estimator.fit(X, y, **keywords)
    free = np.full(len(signs), True)
    while len(signs):
        weights = getattr(estimator, "regressor_", estimator).coef_
        weights *= free
        if not (wrong := weights.ravel() * signs < 0).any():
            return
        free &= ~wrong
        estimator.fit(X * free if isinstance(X, np.ndarray) else X.multiply(free).tocsr(), y, **keywords)


def for_the_library(settings: Params) -> dict[str, Any]:
    ours = (CLASS_WEIGHT, RESCALE_WEIGHTS, STANDARDISE_TARGET, DISPERSION)
    return {key: value for key, value in settings.items() if key not in ours}


def by_feature(directions: Any, features: Iterable[str]) -> dict[str, Any]:
    """Read a setting that gives a value for some features by name, or for all of them in the table's order."""
    if isinstance(directions, Mapping):
        return dict(directions)
    return dict(zip(features, directions, strict=True))


def _by_prepared_column(directions: Any, shape: TrainingShape) -> Iterator[int]:
    by_place = {shape.places[name]: value for name, value in by_feature(directions, shape.places).items()}
    return (by_place.get(place, 0) for place in range(shape.columns))


def validation_loss(values: np.ndarray, rows: LabelledRows, power: float = 0.0) -> float:
    """Give the mean squared error of numbers or their deviance of this power, or else the log loss of probabilities."""
    if values.ndim == 1:
        return float(np.average(Loss("tweedie", power).by_row(rows.y, values), weights=rows.weights))
    chances = values[np.arange(len(values)), rows.y]
    return float(np.average(-np.log(np.maximum(chances, 1e-15)), weights=rows.weights))


def best_round(losses: Iterator[float], patience: int, least_gain: float = 0.0) -> int:
    """Train until `patience` rounds bring no gain. Each item of `losses` is one more round."""
    best, lowest = 1, np.inf
    for count, loss in enumerate(losses, start=1):
        if loss < lowest - least_gain:
            best, lowest = count, loss
        elif count - best >= patience:
            break
    return best
