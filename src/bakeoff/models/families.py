"""What is known of the libraries' own estimators, told from where their classes are defined."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from bakeoff.models.model import Simplicity

# By the start of "module.Class". The first that matches counts.
FAMILIES: dict[str, Simplicity] = {
    "sklearn.linear_model.": "linear",
    "sklearn.svm._classes.Linear": "linear",
    "sklearn.discriminant_analysis.Linear": "linear",
    "sklearn.cross_decomposition.": "linear",
    "sklearn.naive_bayes.": "additive",
    "interpret.glassbox._ebm.": "additive",
    "sklearn.tree.": "trees",
    "sklearn.ensemble._forest.": "trees",
    "sklearn.ensemble._gb.": "trees",
    "sklearn.ensemble._hist_gradient_boosting.": "trees",
    "lightgbm.": "trees",
    "xgboost.": "trees",
    "catboost.": "trees",
    "sklearn.neural_network.": "neural",
    "bakeoff.models.builtin.kernel_machine.": "kernel",
}
# Steps after which a linear model is still linear in the table's columns and levels.
PLAIN_STEPS = (
    "sklearn.compose._column_transformer.",
    "sklearn.pipeline.",
    "sklearn.impute._base.",
    "sklearn.feature_selection.",
    "sklearn.feature_extraction.",
    "sklearn.decomposition._pca.",
    "sklearn.decomposition._truncated_svd.",
    "sklearn.preprocessing._data.",
    "sklearn.preprocessing._encoders.",
    "sklearn.preprocessing._target_encoder.",
    "sklearn.preprocessing._function_transformer.",
)
ADDITIVE_STEPS = ("sklearn.preprocessing._polynomial.Spline", "sklearn.preprocessing._discretization.")
# Wrappers that leave the kind of model as it is, and the attribute that holds it.
WRAPPERS = {
    "sklearn.model_selection.": "estimator",
    "sklearn.calibration.": "estimator",
    "sklearn.multiclass.": "estimator",
    "sklearn.compose._target.": "regressor",
}


def comes_from(estimator: Any, *prefixes: str) -> bool:
    return f"{type(estimator).__module__}.{type(estimator).__name__}".startswith(prefixes)


def is_pipeline(estimator: Any) -> bool:
    return isinstance(getattr(estimator, "steps", None), list) and hasattr(estimator, "named_steps")


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if is_pipeline(estimator) else estimator


def wrapped(estimator: Any) -> Any:
    """Find the model inside a search, a calibration or a similar wrapper, or give None."""
    return next((getattr(estimator, name, None) for at, name in WRAPPERS.items() if comes_from(estimator, at)), None)


def parts_of(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Yield the object and all that it holds in attributes and collections, such as the steps of a Pipeline."""
    seen = set() if seen is None else seen
    if id(value) in seen or inspect.isclass(value) or inspect.ismodule(value):
        return
    seen.add(id(value))
    held: list[Any] = []
    if isinstance(value, Mapping):
        held = list(value.values())
    elif isinstance(value, list | tuple):
        held = list(value)
    elif hasattr(value, "__dict__"):
        yield value
        held = list(vars(value).values())
    for part in held:
        yield from parts_of(part, seen)


def simplicity_of(estimator: Any) -> Simplicity | None:
    if (inner := wrapped(estimator)) is not None:
        return simplicity_of(inner)
    if not is_pipeline(estimator):
        return next((family for prefix, family in FAMILIES.items() if comes_from(estimator, prefix)), None)
    family = simplicity_of(estimator.steps[-1][1])
    steps = [part for _, step in estimator.steps[:-1] for part in _transformers(step)]
    unusual = [step for step in steps if not comes_from(step, *PLAIN_STEPS)]
    if not unusual or family not in ("linear", "additive"):
        return family
    return "additive" if all(comes_from(step, *ADDITIVE_STEPS) for step in unusual) else None


def _transformers(step: Any) -> Iterator[Any]:
    if step is None or isinstance(step, str):
        return
    yield step
    for attribute in ("steps", "transformers", "transformer_list"):
        for entry in getattr(step, attribute, ()):
            yield from _transformers(entry[1])
