"""scikit-learn's random forest, with extra trees among its trials."""

from typing import Any, ClassVar

from bakeoff.metrics.losses import DEVIANCES
from bakeoff.models.builtin.recipe import STANDARDISE_TARGET, THREADS, Blueprint, Recipe
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import LabelledRows, TrainingShape

MOST_ROWS_PER_TREE = 50_000
TRIAL_TREES, REFIT_TREES, FINAL_TREES = 25, 60, 300
FEWEST_ROWS_TO_SMOOTH = 250
EXTRA_TREES = "extra_trees"


class Forest(Recipe):
    classifier = "sklearn.ensemble.RandomForestClassifier"
    regressor = "sklearn.ensemble.RandomForestRegressor"
    simplicity = "trees"
    cost = 20.0
    rows_held = MOST_ROWS_PER_TREE
    monotone = "monotonic_cst"
    defaults: ClassVar = {"n_estimators": REFIT_TREES}
    reference: ClassVar = {}
    conflicts: ClassVar = {"bootstrap": "max_samples", "max_samples": "bootstrap"}
    in_trials: ClassVar = {"n_estimators": TRIAL_TREES}
    space: ClassVar = {"max_features": Range(0.1, 0.7, log=True), "min_samples_leaf": Range(1, 20, log=True)}
    in_target_unit = "criterion min_impurity_decrease ccp_alpha"

    def objectives(self, number: float) -> dict[str, Params]:
        # Poisson's criterion allows no leaf whose mean is 0. A rare event says little in one row, so leaves are large.
        return {family: {"criterion": "poisson", "min_samples_leaf": 20} for family in DEVIANCES}

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        if task == "multiclass":
            # Where every tree's leaf lacks the true class, its probability is 0, and one such row ruins a log loss.
            return {**self.defaults, **_deep(rows), "min_samples_leaf": 3, "max_features": 0.33}
        return {**self.defaults, **(_smooth(rows) if _suits_smoothing(task, rows) else _deep(rows))}

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        extra = _deep(rows) | {EXTRA_TREES: True}
        if rows <= MOST_ROWS_PER_TREE:
            extra |= {"bootstrap": False, "max_samples": None}
        other = _deep(rows) if _suits_smoothing(task, rows) else _smooth(rows)
        return [extra | {"min_samples_leaf": 3}, other, extra | {"min_samples_leaf": 8, "max_features": 0.7}]

    def in_smaller_steps(self, settings: Params, fixed: Params) -> dict[str, Any]:
        return {} if "n_estimators" in fixed else {"n_estimators": FINAL_TREES}

    def settings(self, params: Params, shape: TrainingShape) -> dict[str, Any]:
        capped = {"max_samples": MOST_ROWS_PER_TREE} if _is_capped(shape.rows, params) else {}
        # Extra trees draw no sample of the rows unless they are told to.
        sampled = {"bootstrap": True} if params.get(EXTRA_TREES) else {}
        return super().settings({**capped, **sampled, **params}, shape)

    def blueprint(self, settings: Params, shape: TrainingShape, seed: int) -> Blueprint:
        own = {key: value for key, value in settings.items() if key != EXTRA_TREES}
        plain = super().blueprint(own | {STANDARDISE_TARGET: False}, shape, seed)
        path = plain.path.replace("RandomForest", "ExtraTrees") if settings.get(EXTRA_TREES) else plain.path
        forest = Blueprint(path, plain.arguments)
        return forest.on_standardised_target(how) if (how := settings.get(STANDARDISE_TARGET)) else forest

    def fit(self, settings: Params, rows: LabelledRows, shape: TrainingShape, seed: int, **keywords: Any) -> Any:
        from joblib import parallel_config

        with parallel_config("threading", n_jobs=THREADS.get()):
            return super().fit(settings, rows, shape, seed, **keywords)

    def tuning_note(self, fixed: Params) -> str | None:
        if "n_estimators" in fixed:
            return None
        return f"trials grow {TRIAL_TREES} trees, and the winning settings are refitted with {REFIT_TREES}."

    def size_note(self, rows: int, fixed: Params) -> str | None:
        if not _is_capped(rows, fixed):
            return None
        return f"each tree draws at most {MOST_ROWS_PER_TREE:,} training rows; its max_samples setting changes that."


def _suits_smoothing(task: Task, rows: int) -> bool:
    """Tell whether large leaves are the better start, as they are for a yes or no, which says little in one row."""
    return task == "binary" and rows >= FEWEST_ROWS_TO_SMOOTH


def _smooth(rows: int) -> dict[str, Any]:
    return {"min_samples_leaf": 5, "max_features": 0.33, "max_samples": min(0.5, MOST_ROWS_PER_TREE / rows)}


def _deep(rows: int) -> dict[str, Any]:
    return {"min_samples_leaf": 2, "max_features": 0.5, "max_samples": min(1.0, MOST_ROWS_PER_TREE / rows)}


def _is_capped(rows: int, params: Params) -> bool:
    return rows > MOST_ROWS_PER_TREE and "max_samples" not in params and params.get("bootstrap", True)
