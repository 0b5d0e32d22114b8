"""Make a new estimator from whatever a user gave: a class, a factory or an estimator."""

import copy
import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bakeoff.models.candidate import Params
from bakeoff.models.families import comes_from, is_pipeline

SEEDS = ("random_state", "seed", "random_seed")
THREADS = ("n_jobs", "thread_count")
# CatBoost leaves a folder of logs unless this is False.
WRITES_FILES = "allow_writing_files"
CLASS_WEIGHTS = ("class_weight", "class_weights")
SEARCH_SPACES = ("param_grid", "param_distributions")


@dataclass(frozen=True, eq=False)
class EstimatorBuilder:
    """Makes new estimators, by calling a class or a factory, or by copying an estimator."""

    source: Any

    @property
    def is_estimator(self) -> bool:
        return hasattr(self.source, "fit") and not inspect.isclass(self.source)

    @property
    def arguments(self) -> Mapping[str, inspect.Parameter]:
        return {} if self.is_estimator else parameters_of(self.source)

    def takes(self, key: str) -> bool:
        """Tell whether a setting is passed to the class or factory. Any other is set on the estimator afterwards."""
        open_ended = any(argument.kind is argument.VAR_KEYWORD for argument in self.arguments.values())
        return key in self.arguments or (open_ended and "__" not in key)

    def called_with(self, params: Params, seed: int | None = None, override_seed: bool = False) -> dict[str, Any]:
        """Give the arguments for the class or factory. It may make its generator at once, so a seed is among them."""
        given = {key: value for key, value in params.items() if self.takes(key)}
        # CatBoost has two names for its seed, and refuses to be given both.
        if seed is None or _is_catboost(self.source):
            return given
        seeds = {key: given.get(key, self.arguments[key].default) for key in SEEDS if key in self.arguments}
        return given | {key: seed for key, value in seeds.items() if override_seed or _is_unset(value)}

    def build(self, params: Params, seed: int | None = None, override_seed: bool = False) -> Any:
        """Make a new estimator, and give `seed` to each of its seeds that is unset, or to all with `override_seed`."""
        params = copy.deepcopy(dict(params))
        given = self.called_with(params, seed, override_seed)
        estimator = _copy(self.source) if self.is_estimator else self._call(given)
        apply_settings(estimator, {key: value for key, value in params.items() if key not in given})
        if seed is not None:
            seeds = {key: seed for key, value in seeds_of(estimator).items() if override_seed or value is None}
            apply_settings(estimator, seeds | dict(_for_a_worker(estimator)))
        return estimator

    def _call(self, given: dict[str, Any]) -> Any:
        estimator = self.source(**given)
        if inspect.isclass(self.source) or not hasattr(estimator, "get_params"):
            return estimator
        # A factory may hand out the same object, or the same Pipeline steps, every time.
        return _copy(estimator)


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}


def settings_of(estimator: Any) -> dict[str, Any]:
    """List what can be set on an estimator, with step__key for the parts of a Pipeline."""
    if _is_catboost(type(estimator)):
        # Its get_params lists only what was set.
        own = estimator.get_params()
        seed = "random_state" if "random_state" in own else "random_seed"
        return dict.fromkeys((seed, "thread_count", WRITES_FILES)) | own
    follows_sklearn = "deep" in parameters_of(getattr(estimator, "get_params", None))
    own = dict(estimator.get_params(deep=False) if follows_sklearn else getattr(estimator, "__dict__", {}))
    for name, part in _parts(estimator, own).items():
        own |= {f"{name}__{key}": value for key, value in settings_of(part).items()}
    return own


def seeds_of(estimator: Any) -> dict[str, Any]:
    return {key: value for key, value in settings_of(estimator).items() if key.rpartition("__")[2] in SEEDS}


def apply_settings(estimator: Any, settings: Params) -> None:
    for key, value in settings.items():
        path, _, name = key.rpartition("__")
        if hasattr(owner := _owner(estimator, path), "set_params"):
            owner.set_params(**{name: value})
        else:
            setattr(owner, name, value)


def weight_keyword(estimator: Any) -> str | None:
    """Find the keyword of fit that carries row weights, if there is one."""
    if is_pipeline(estimator):
        name, final = estimator.steps[-1]
        return (keyword := weight_keyword(final)) and f"{name}__{keyword}"
    if "sample_weight" in parameters_of(getattr(estimator, "fit", None)):
        return "sample_weight"
    if comes_from(estimator, "sklearn.model_selection._search.", "sklearn.compose._target."):
        return weight_keyword(getattr(estimator, "estimator", None) or getattr(estimator, "regressor", None))
    return None


def groups_keyword(estimator: Any) -> str | None:
    """Find the keyword of fit that carries the groups, if the estimator splits its own rows by them."""
    if is_pipeline(estimator):
        name, final = estimator.steps[-1]
        return (keyword := groups_keyword(final)) and f"{name}__{keyword}"
    splitter = getattr(estimator, "cv", None)
    if not hasattr(splitter, "split"):
        return None
    takes_groups = "groups" in parameters_of(estimator.fit) or comes_from(estimator, "sklearn.model_selection.")
    return "groups" if takes_groups else None


def recoded_class_weights(estimator: Any, class_names: Sequence[str], seen: Sequence[int]) -> dict[str, Any]:
    """Rewrite the settings that weight classes by label, for a fit that knows class `seen[i]` as i."""
    codes = {class_names[code]: position for position, code in enumerate(seen)}

    def recode(key: str, value: Any) -> Any:
        name = str(key).rpartition("__")[2]
        if name in (*CLASS_WEIGHTS, *SEARCH_SPACES) and isinstance(value, list):
            return [recode(key, item) for item in value]
        if name in SEARCH_SPACES and isinstance(value, Mapping):
            return {inner: recode(inner, choices) for inner, choices in value.items()}
        if name in CLASS_WEIGHTS and isinstance(value, Mapping) and all(str(label) in class_names for label in value):
            return {codes[str(label)]: weight for label, weight in value.items() if str(label) in codes}
        return value

    settings = settings_of(estimator)
    recoded = {key: recode(key, value) for key, value in settings.items()}
    return {
        key: value
        for key, value in recoded.items()
        if value is not settings[key] and repr(value) != repr(settings[key])
    }


def _parts(estimator: Any, settings: Params) -> dict[str, Any]:
    """Find the estimators inside a library's composite one."""
    if not hasattr(estimator, "get_params"):
        return {}
    parts = dict(settings)
    for holder in ("steps", "transformers", "transformer_list", "estimators"):
        if isinstance(entries := settings.get(holder), list):
            parts |= {entry[0]: entry[1] for entry in entries if isinstance(entry, tuple)}
    return {name: part for name, part in parts.items() if hasattr(part, "fit") and not inspect.isclass(part)}


def _for_a_worker(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Yield the settings that hold a model to one core, and keep it from writing files."""
    for key, value in settings_of(estimator).items():
        path, _, name = key.rpartition("__")
        # None means one core to scikit-learn, but all to a booster.
        if name in THREADS and value != 1 and not (value is None and comes_from(_owner(estimator, path), "sklearn.")):
            yield key, 1
        elif name == WRITES_FILES and value is None:
            yield key, False


def _is_catboost(kind: Any) -> bool:
    return inspect.isclass(kind) and any(base.__module__ == "catboost.core" for base in kind.__mro__)


def _owner(estimator: Any, path: str) -> Any:
    for name in filter(None, path.split("__")):
        estimator = _parts(estimator, settings_of(estimator))[name]
    return estimator


def _is_unset(value: object) -> bool:
    return value is None or value is inspect.Parameter.empty


def _copy(estimator: Any) -> Any:
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    try:
        return clone(estimator)
    except (TypeError, RuntimeError, AttributeError):
        # It does not keep to scikit-learn's rules for constructors, or holds a step that does not.
        return copy.deepcopy(estimator)
