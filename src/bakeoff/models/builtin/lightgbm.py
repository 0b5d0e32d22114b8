"""LightGBM. Trials use its own interface, so that an inner fold is binned once for all of them."""

import ctypes
import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.booster import (
    LARGE_LEAVES,
    LARGE_TABLE,
    PATIENCE,
    PILOT_RATE,
    SMALL_TABLE,
    Booster,
    leaves_for,
    levels_in_a_split,
)
from bakeoff.models.builtin.recipe import THREADS, Attempt, Library, ValidationSplit, best_round
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import LabelledRows, TrainingShape
from bakeoff.preprocessing.treatments import CODES

# Looking at the loss costs as much as growing a small tree.
ROUNDS_BETWEEN_LOOKS = 5
# The settings that decide the bins.
BINNING = ("max_bin", "min_data_in_bin", "subsample_for_bin", "use_missing", "zero_as_missing", "linear_tree")
FEWEST_ROWS = ("min_child_samples", "min_data_per_group", "cat_smooth")
BEST_SPLITS: dict[str, Any] = {
    "extra_trees": False,
    "learning_rate": PILOT_RATE,
    "reg_lambda": 3.0,
    "path_smooth": 5.0,
    "colsample_bytree": 0.8,
    "max_bin": 255,
}
# Their randomness already holds the trees back, so they need less of the other restraints.
RANDOM_SPLITS: dict[str, Any] = {
    "extra_trees": True,
    "learning_rate": 0.2,
    "reg_lambda": 1.0,
    "path_smooth": 0.0,
    "colsample_bytree": 1.0,
    "max_bin": 63,
}
# Deep trees are for tables with little noise, which smoothing would only blur.
DEEP_SPLITS: dict[str, Any] = {"reg_lambda": 1.0, "path_smooth": 0.0, "colsample_bytree": 0.6, "min_child_samples": 3}
# What goes with deep trees and with small ones on a large table.
RICH: dict[str, Any] = {"reg_lambda": 1.0, "path_smooth": 0.0, "colsample_bytree": 1.0, "subsample": 1.0}
NOISY: dict[str, Any] = {"reg_lambda": 20.0, "colsample_bytree": 0.6, "max_cat_threshold": 8}
NOISY |= {"min_data_per_group": 100, "cat_smooth": 50, "cat_l2": 50}
# Column by column, it skips those that a tree did not draw, and its sums are the same on any number of threads.
BY_COLUMN: dict[str, Any] = {"force_row_wise": False, "force_col_wise": True, "deterministic": True}
# On fewer rows, threads spend their time waiting for each other.
ROWS_FOR_THREADS = 50_000


class LightGbm(Booster):
    library = Library("lightgbm", ("lightgbm",), "pip install lightgbm")
    classifier = "lightgbm.LGBMClassifier"
    regressor = "lightgbm.LGBMRegressor"
    cost = 10.0
    leaves = "num_leaves"
    defaults: ClassVar = {"subsample": 0.8, "max_cat_to_onehot": 8}
    reference: ClassVar = {"n_estimators": 100}
    conflicts: ClassVar = {"max_depth": "num_leaves", "monotone_constraints": "path_smooth"}
    # LightGBM ignores subsample unless subsample_freq is set.
    baseline: ClassVar = {"subsample_freq": 1}
    # It picks its histogram layout by timing unless told.
    plumbing: ClassVar = {"n_jobs": 1, "verbose": -1, "force_row_wise": True}
    space: ClassVar = {
        "learning_rate": Range(0.12, 0.3, log=True),
        "num_leaves": Range(3, 64, log=True),
        # A rare class needs small leaves.
        "min_child_samples": Range(3, 30, log=True),
        "subsample": [1.0, 0.8],
        "colsample_bytree": Range(0.5, 1.0),
        "reg_lambda": Range(0.1, 30.0, log=True),
        "max_bin": [63, 255],
    }
    needs: ClassVar = {
        "alpha": ("objective", "huber", "quantile"),
        "tweedie_variance_power": ("objective", "tweedie"),
        "fair_c": ("objective", "fair"),
        **dict.fromkeys(("drop_rate", "max_drop", "skip_drop"), ("boosting_type", "dart")),
    }
    in_target_unit = "objective min_split_gain reg_alpha max_delta_step"

    def objectives(self, number: float) -> dict[str, Params]:
        return {
            "absolute": {"objective": "l1"},
            "quantile": {"objective": "quantile", "alpha": number},
            "poisson": {"objective": "poisson"},
            "tweedie": {"objective": "tweedie", "tweedie_variance_power": number},
            "gamma": {"objective": "gamma"},
        }

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        by_size = {"num_leaves": leaves_for(rows), "max_cat_threshold": levels_in_a_split(rows)}
        # LightGBM ignores a level with fewer rows than cat_smooth, which on a small table is most levels.
        by_size |= dict.fromkeys(FEWEST_ROWS, 2 if rows < SMALL_TABLE else 10)
        return {**self.defaults, **(RANDOM_SPLITS if _suits_random_splits(task, rows) else BEST_SPLITS), **by_size}

    def suited_to(self, settings: Params, shape: TrainingShape) -> Params:
        if shape.is_wide or shape.rows >= ROWS_FOR_THREADS:
            settings = {**BY_COLUMN, **settings}
        # With smoothed paths it may take a split that goes against a column's direction.
        return super().suited_to({**settings, "path_smooth": 0.0} if shape.signs else settings, shape)

    def with_leaves(self, count: int, rows: int) -> dict[str, Any]:
        own = super().with_leaves(count, rows)
        if rows >= LARGE_TABLE:
            return own | (RICH if count > leaves_for(rows) else NOISY)
        return own | BEST_SPLITS | DEEP_SPLITS | own if count > leaves_for(rows) else own

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        leaves = leaves_for(rows)
        small = {"num_leaves": 3 * leaves // 8, "learning_rate": 0.2, "subsample": 0.6, "colsample_bytree": 0.5}
        cautious = {"reg_lambda": 10.0, "path_smooth": 0.0, **dict.fromkeys(FEWEST_ROWS, 10)}
        large = {"num_leaves": 5 * leaves // 2, "learning_rate": PILOT_RATE, "reg_lambda": 3.0}
        return [
            BEST_SPLITS if _suits_random_splits(task, rows) else RANDOM_SPLITS,
            BEST_SPLITS | small | cautious,
            (RANDOM_SPLITS if rows < SMALL_TABLE else BEST_SPLITS) | large,
        ]

    def idle_settings(self, task: Task, fixed: Params) -> dict[str, str]:
        is_one_against_rest = fixed.get("objective") in ("multiclassova", "multiclass_ova", "ova", "ovr")
        return {} if is_one_against_rest else super().idle_settings(task, fixed)

    def library_settings(self, task: Task) -> dict[str, str]:
        # Only this private class lists the settings that the estimator passes on as keywords.
        from lightgbm.basic import _ConfigAliases

        names = super().library_settings(task)
        for aliases in _ConfigAliases._get_all_param_aliases().values():
            # Given under two names, a setting would silently take the value of one.
            names |= dict.fromkeys(aliases, next((alias for alias in aliases if alias in names), aliases[0]))
        return names

    def fit_keywords(self, shape: TrainingShape) -> dict[str, Any]:
        return {"categorical_feature": list(range(shape.categories))} if shape.categories else {}

    def fit(self, settings: Params, rows: LabelledRows, shape: TrainingShape, seed: int, **keywords: Any) -> Any:
        estimator = super().fit({**settings, **_threads(settings)}, rows, shape, seed, **keywords)
        for part in (estimator, getattr(estimator, "regressor", None), getattr(estimator, "regressor_", None)):
            if part is not None and hasattr(part, "n_jobs") and _threads(settings):
                part.n_jobs = 1
        return estimator

    def values(self, estimator: Any, X: Any, task: Task) -> np.ndarray:
        return estimator.booster_.predict(X, num_threads=1)

    def attempts(self, split: ValidationSplit) -> Attempt:
        import lightgbm

        train, valid, shape = split.train, split.valid, split.shape
        objective: dict[str, Any] = {"objective": "binary" if shape.classes else "regression"}
        if shape.classes > 2:
            objective = {"objective": "multiclass", "num_class": shape.classes}
        binned: dict[str, tuple[Any, Any]] = {}

        def datasets(params: dict[str, Any]) -> tuple[Any, Any]:
            binning = {key: params[key] for key in BINNING if key in params}
            if (key := repr(binning)) not in binned:
                # Pre-filtering would tie the bins to one min_child_samples.
                binning |= {"feature_pre_filter": False, "verbose": -1, "num_threads": 1, "seed": split.seed}
                fitting = lightgbm.Dataset(
                    train.X, train.y, None, train.weights, params=binning, **self.fit_keywords(shape)
                )
                binned[key] = fitting, fitting.create_valid(valid.X, valid.y, valid.weights, params=binning)
            return binned[key]

        def attempt(settings: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
            params = objective | dict(self.blueprint(settings, shape, split.seed).arguments) | _threads(settings)
            rounds = params.pop("n_estimators", None)
            fitting, stopping = datasets(params)
            booster: Any = lightgbm.Booster(params, fitting)
            if rounds is not None:
                for _ in range(rounds):
                    booster.update()
                return booster.predict(split.X_wanted, num_threads=1), {}
            booster.add_valid(stopping, "valid")
            # A round in which no split is found adds no tree.
            grown: list[int] = []
            looks = best_round(_losses(booster, self.most_rounds, grown), PATIENCE // ROUNDS_BETWEEN_LOOKS)
            best = looks * ROUNDS_BETWEEN_LOOKS
            return booster.predict(split.X_wanted, num_iteration=grown[looks - 1], num_threads=1), {self.rounds: best}

        return attempt

    def load_failure(self) -> tuple[str, str] | None:
        """Try to load the shared library alone, since importing LightGBM would also import scikit-learn."""
        spec = importlib.util.find_spec(self.library.module)
        folder = Path(spec.origin).parent if spec and spec.origin else Path()
        try:
            for file in folder.glob("*/lib_lightgbm.*"):
                if file.suffix in (".so", ".dylib", ".dll"):
                    ctypes.CDLL(str(file))
        except OSError as error:
            return (
                f"LightGBM cannot load: {str(error).splitlines()[0]}.",
                "It needs OpenMP: `brew install libomp` on macOS, `apt-get install libgomp1` on Debian and Ubuntu.",
            )
        return None


class DerivedLightGbm(LightGbm):
    """LightGBM with derived columns, and with random splits, so that it errs otherwise than the plain one."""

    preparation = CODES.with_derived_columns()
    cost = 20.0

    def starting_settings(self, task: Task, rows: int) -> dict[str, Any]:
        own = {
            "num_leaves": min(2 * leaves_for(rows), LARGE_LEAVES),
            "colsample_bytree": 0.6,
            "learning_rate": PILOT_RATE,
        }
        return super().starting_settings(task, rows) | RANDOM_SPLITS | own

    def depths(self, task: Task, rows: int, found: Params) -> list[list[dict[str, Any]]]:
        return []

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        best_splits = {"extra_trees": False, "colsample_bytree": 0.25, "reg_lambda": 3.0}
        return [best_splits, {"num_leaves": leaves_for(rows) // 2, "learning_rate": 0.25}, {"colsample_bytree": 0.3}]


def _threads(settings: Params) -> dict[str, int]:
    return {"n_jobs": THREADS.get()} if BY_COLUMN.items() <= settings.items() else {}


def _suits_random_splits(task: Task, rows: int) -> bool:
    """Tell whether random splits are the better start, as they are where a few labels would mislead the best ones."""
    return task != "regression" and rows < SMALL_TABLE


def _losses(booster: Any, most: int, grown: list[int]) -> Iterator[float]:
    for _ in range(most // ROUNDS_BETWEEN_LOOKS):
        for _ in range(ROUNDS_BETWEEN_LOOKS):
            booster.update()
        grown.append(booster.current_iteration())
        yield booster.eval_valid()[0][2]
