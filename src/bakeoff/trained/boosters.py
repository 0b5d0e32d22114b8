"""What the models of LightGBM, XGBoost and CatBoost record of their columns, and what their native `predict` gives."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import softmax

from bakeoff.metrics.prediction import Output
from bakeoff.models.families import comes_from

# Objectives that serve for a number and for two classes alike, with what they then give. Any objective that is neither
# here nor a classifier's predicts a number.
FOR_EITHER_TASK: dict[str, Output] = {
    **dict.fromkeys(("cross_entropy", "reg:logistic"), "probability"),
    **dict.fromkeys(("custom", "lambdarank", "rank_xendcg", "rank:ndcg", "rank:map", "rank:pairwise"), "ranking"),
}


@dataclass(frozen=True, eq=False)
class Booster:
    predict: Callable[[pd.DataFrame], np.ndarray]
    output: Output
    classes_: Sequence[Any] | None
    # In the model's order; made up, such as Column_0, if it learnt from an array.
    columns: Sequence[str]
    # The positions of the columns that it splits as categories.
    categorical: Sequence[int]
    # The levels of each column that it was given as a pandas categorical, or none where they cannot be read.
    # CatBoost keeps only their hashes, and has None.
    levels: Sequence[pd.Index] | None


def load_native(path: Path) -> Any:
    """Load what a booster's `save_model` wrote, by the suffix that its library uses; None for any other suffix."""
    if path.suffix == ".txt":
        import lightgbm

        return lightgbm.Booster(model_file=path)
    if path.suffix in (".json", ".ubj"):
        import xgboost

        return xgboost.Booster(model_file=path)
    if path.suffix == ".cbm":
        import catboost

        return catboost.CatBoost().load_model(str(path))
    return None


def native_booster(estimator: Any) -> Booster | None:
    """Describe a model from one of the libraries' own `train` functions or files; None for any other."""
    is_native = type(estimator).__name__ in ("Booster", "CatBoost")
    return booster_in(estimator) if is_native else None


def booster_in(estimator: Any) -> Booster | None:
    """Describe a trained booster in its native or its scikit-learn form; None for any other model."""
    if hasattr(estimator, "get_cat_feature_indices"):
        return _catboost(estimator) if estimator.is_fitted() else None
    # Both libraries' scikit-learn forms hold the native one here.
    native = getattr(estimator, "_Booster", estimator)
    if comes_from(native, "lightgbm.basic.Booster"):
        return _lightgbm(native)
    return _xgboost(native) if comes_from(native, "xgboost.core.Booster") else None


def _lightgbm(model: Any) -> Booster:
    dumped = model.dump_model(num_iteration=1)
    objective, names = dumped.get("objective", "custom").split()[0], dumped["feature_names"]
    count = 2 if objective == "binary" else dumped["num_class"]
    categorical = [at for at, name in enumerate(names) if dumped["feature_infos"].get(name, {}).get("values")]

    def predict(X: pd.DataFrame) -> np.ndarray:
        values = model.predict(X)
        return _summing_to_one(values) if objective == "multiclassova" else values

    output = FOR_EITHER_TASK.get(objective, "probability" if count > 1 else "value")
    levels = [pd.Index(one) for one in model.pandas_categorical or ()]
    return Booster(predict, output, range(count) if count > 1 else None, names, categorical, levels)


def _xgboost(model: Any) -> Booster:
    import xgboost

    learner = json.loads(model.save_config())["learner"]
    objective = learner["objective"]["name"]
    count = 2 if objective.startswith("binary:") else int(learner["learner_model_param"]["num_class"])
    names = model.feature_names or list(map(str, range(model.num_features())))
    categorical = [at for at, kind in enumerate(model.feature_types or ()) if kind == "c"]

    def predict(X: pd.DataFrame) -> np.ndarray:
        rows = xgboost.DMatrix(X, enable_categorical=True)
        # The predict of multi:softmax gives only the class.
        values = model.predict(rows, output_margin=count > 2 or objective == "multi:softmax", validate_features=False)
        return softmax(values, axis=1) if values.ndim == 2 and count else values

    is_score = objective in ("binary:logitraw", "binary:hinge")
    output = FOR_EITHER_TASK.get(objective, "ranking" if is_score else "probability" if count else "value")
    recorded = model.get_categories(export_to_arrow=True) if categorical else None
    found = () if recorded is None or recorded.empty() else recorded.to_arrow()
    levels = [pd.Index([] if _is_garbled(one) else one.to_pandas()) for _, one in found if one is not None]
    return Booster(predict, output, range(count) if count else None, names, categorical, levels)


def _is_garbled(levels: pa.Array) -> bool:
    """Tell whether XGBoost has cut these levels in the wrong places, as 3.2 does by taking characters for bytes."""
    return pa.types.is_string(levels.type) and not all(map(bytes.isascii, levels.cast(pa.binary()).to_pylist()))


def _catboost(model: Any) -> Booster:
    names, categorical = model.feature_names_, model.get_cat_feature_indices()
    if len(classes := model.classes_):
        chances = partial(model.predict, prediction_type="Probability")
        return Booster(lambda X: _summing_to_one(chances(X)), "probability", classes, names, categorical, None)
    # The native predict gives the log of a count, where CatBoostRegressor gives the count.
    has_log_link = model.get_all_params().get("loss_function", "").startswith(("Poisson", "Tweedie"))
    predict = partial(model.predict, prediction_type="Exponent" if has_log_link else "RawFormulaVal")
    return Booster(predict, "value", None, names, categorical, None)


def _summing_to_one(chances: np.ndarray) -> np.ndarray:
    """Rescale the chances of a model that learnt each class against the rest."""
    return chances / chances.sum(axis=1, keepdims=True)
