"""A user's own model: anything with fit and a way to predict."""

import copy
import inspect
import random
from dataclasses import dataclass
from typing import Any
from warnings import WarningMessage

import numpy as np

from bakeoff.errors import InputError, nearest
from bakeoff.hashing import digest, is_plain
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.candidate import Learner, Params, Trial, TrialRunner
from bakeoff.models.convergence import check_convergence
from bakeoff.models.custom.building import (
    SEEDS,
    EstimatorBuilder,
    apply_settings,
    groups_keyword,
    parameters_of,
    recoded_class_weights,
    seeds_of,
    settings_of,
    weight_keyword,
)
from bakeoff.models.custom.local_code import LocalCode
from bakeoff.models.custom.recognition import settings_digest
from bakeoff.models.custom.refs import LoadedRef, library_versions
from bakeoff.models.custom.unsupervised import component_count, score_rows, trusts_own_likelihood
from bakeoff.models.families import final_step, is_pipeline, simplicity_of, wrapped
from bakeoff.models.fitted import FittedModel
from bakeoff.models.model import Model
from bakeoff.models.outputs import METHODS, predict_checked, richest_output
from bakeoff.notes import flag
from bakeoff.options import UNSUPERVISED, Prepare, Task
from bakeoff.preprocessing.preparation import Prepared, TargetCoding
from bakeoff.preprocessing.treatments import PREPARATIONS
from bakeoff.quiet import quietly
from bakeoff.version import core_versions

COSTS = {"linear": 1.0, "additive": 30.0, "trees": 30.0, "neural": 60.0, None: 20.0}


@dataclass(frozen=True, eq=False, kw_only=True)
class CustomCandidate(Learner):
    builder: EstimatorBuilder
    # For imports inside the model's methods, which do not travel with its pickle.
    local_code: LocalCode
    # For a Python object that is made only of installed libraries' classes, a hash of all its settings.
    recognised_as: str | None = None

    @property
    def base_model(self) -> object:
        return self.source or self.recognised_as or id(self.builder.source), self.fixed

    @property
    def reuse_key(self) -> str | None:
        if self.recognised_as is None:
            return self.fingerprint
        return digest(self.recognised_as, self.variant.spelt(""), repr(self.steps), self.is_reseeded)

    def fit_estimator(self, prepared: Prepared, params: Params, seed: int) -> FittedModel:
        estimator, caught = self._train(prepared, params, seed)
        with quietly(), self.local_code.importable():
            finding = check_convergence(estimator, caught)
            components = (
                component_count(estimator, prepared.X, prepared.task) if prepared.task in UNSUPERVISED else None
            )
        trusted = trusts_own_likelihood(estimator, prepared.task)
        return FittedModel(
            self,
            prepared.transformer,
            prepared.coding,
            estimator,
            {**params, **self.fixed},
            finding.converged,
            finding.evidence,
            components,
            trusted,
        )

    def ask(self, estimator: Any, X: Any, coding: TargetCoding) -> Prediction:
        with quietly(), self.local_code.importable():
            if coding.task in UNSUPERVISED:
                return score_rows(estimator, X, coding.task)
            return predict_checked(estimator, X, coding)

    def ask_once(self, estimator: Any, X: Any, coding: TargetCoding) -> object:
        if coding.task in UNSUPERVISED:
            return self.ask(estimator, X, coding)
        method = METHODS.get(richest_output(estimator, coding.task) or "value", "predict")
        with quietly(), self.local_code.importable():
            return getattr(estimator, method)(X.copy())

    def estimator_trials(
        self, prepared: Prepared, X_valid: Any, y_valid: np.ndarray, w_valid: np.ndarray | None, seed: int
    ) -> TrialRunner:
        return lambda params: Trial(self.ask(self._train(prepared, params, seed)[0], X_valid, prepared.coding))

    def _train(self, prepared: Prepared, params: Params, seed: int) -> tuple[Any, list[WarningMessage]]:
        seed = self.seed_for(seed)
        # Models written by hand often draw from the global generators.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        with quietly() as caught, self.local_code.importable():
            estimator = self.builder.build({**params, **self.fixed}, seed, self.is_reseeded)
            if prepared.class_count:
                names, seen = prepared.design.class_names, prepared.classes.tolist()
                apply_settings(estimator, recoded_class_weights(estimator, names, seen))
            keywords = {}
            if prepared.design.groups is not None and (keyword := groups_keyword(estimator)):
                keywords[keyword] = prepared.design.groups.copy()
            if prepared.weights is not None and (keyword := weight_keyword(estimator)):
                keywords[keyword] = prepared.weights.copy()
            if prepared.task not in UNSUPERVISED:
                estimator.fit(prepared.X.copy(), prepared.target.copy(), **keywords)
            elif len(_required(estimator.fit)) > 1:
                estimator.fit(prepared.X.copy(), None, **keywords)
            else:
                estimator.fit(prepared.X.copy(), **keywords)
        return estimator, caught


def custom_candidate(
    name: str, value: Any, fixed: Params, task: Task, prepare: Prepare | None, ref: tuple[str, LoadedRef] | None = None
) -> CustomCandidate:
    source, loaded = ref or (None, None)
    if not isinstance(value, Model) and not callable(value) and not hasattr(value, "fit"):
        raise InputError(
            f"Model {name!r} is {repr(value)[:60]}, which has no fit method.",
            "Give a built-in name, a class, a function that returns an estimator, an estimator or a bakeoff.Model.",
        )
    model = value if isinstance(value, Model) else Model(value)
    local_code = loaded.code if loaded else LocalCode()
    with quietly(), local_code.importable():
        builder, sample = _try_building(name, EstimatorBuilder(model.build), fixed, model.space or {})
    if sample is not None:
        _check_methods(name, sample, task)
    takes_frames = is_pipeline(sample) or is_pipeline(wrapped(sample))
    default: Prepare = "raw" if takes_frames else "unscaled" if task in UNSUPERVISED else "numeric"
    preparation = model.prepare or prepare or default
    simplicity = model.simplicity or simplicity_of(sample)
    libraries = library_versions({type(final_step(sample)).__module__.partition(".")[0]})
    versions = core_versions() | libraries | (loaded.versions if loaded else {})
    recognised_as = None
    if loaded is None and sample is not None:
        recognised_as = settings_digest(model.build, dict(fixed), dict(model.space or {}), task, preparation, versions)
    if recognised_as:
        # The hash must stay true if the user goes on to change the estimator.
        builder = EstimatorBuilder(copy.deepcopy(model.build))
    return CustomCandidate(
        name=name,
        source=source,
        fixed=dict(fixed),
        space={key: values for key, values in (model.space or {}).items() if key not in fixed} or None,
        simplicity=simplicity,
        explainable=model.explainable or simplicity in ("linear", "additive"),
        takes_weights=sample is None or weight_keyword(sample) is not None,
        takes_seed=any(key in builder.arguments for key in SEEDS) or bool(seeds_of(sample)),
        output=None if sample is None else richest_output(sample, task),
        preparation=PREPARATIONS[preparation],
        fingerprint=digest(loaded.fingerprint, sorted(fixed.items()), task, preparation, versions)
        if loaded and is_plain(fixed)
        else None,
        versions=versions,
        code={"file": str(loaded.files[0]), "commit": loaded.commit, "dirty": loaded.dirty, "hash": local_code.digest}
        if loaded and loaded.files
        else None,
        cost=COSTS[simplicity],
        builder=builder,
        local_code=local_code,
        recognised_as=recognised_as,
    )


def _try_building(name: str, builder: EstimatorBuilder, fixed: Params, space: Params) -> tuple[EstimatorBuilder, Any]:
    """Build an unfitted sample to look at. If that raises, the sample is None and the model fails in its own row."""
    if not builder.is_estimator:
        for key in _required(builder.source):
            if key not in fixed and key not in SEEDS:
                remedy = f"Give it a default, or set it with {flag('param', f'{name}.{key}=VALUE')}."
                raise InputError(f"Model {name!r} needs a value for {key!r}.", remedy)
    try:
        sample = builder.build(builder.called_with(fixed), seed=0)
        if not builder.is_estimator and not builder.arguments and sample is builder.build({}, seed=0):
            builder = EstimatorBuilder(sample)
    except (Exception, SystemExit):
        return builder, None
    if not hasattr(sample, "fit") or inspect.isclass(sample):
        raise InputError(
            f"Building model {name!r} gave {repr(sample)[:60]}, not an estimator.",
            "Return an object with a fit method.",
        )
    # What a constructor takes is passed to it; its other attributes are results or were derived from its arguments.
    settable = settings_of(sample)
    if inspect.isclass(builder.source):
        settable = {key: value for key, value in settable.items() if "__" in key}
    known = [key for key in (*builder.arguments, *settable, *parameters_of(type(sample))) if not key.startswith("_")]
    for key in (*fixed, *space):
        if not builder.takes(key) and key not in settable and not (hasattr(sample, "set_params") and key in known):
            ends_so = [known_key for known_key in known if known_key.endswith(f"__{key}")]
            remedy = nearest(ends_so[-1] if ends_so else key, known) if known else "It takes no settings."
            raise InputError(f"Model {name!r} has no setting {key!r}.", remedy)
    return builder, sample


def _check_methods(name: str, sample: Any, task: Task) -> None:
    needed = {"regression": ("predict",), "reconstruction": ("transform", "inverse_transform")}.get(task, ())
    missing = [method for method in needed if not hasattr(sample, method)]
    if richest_output(sample, task) is None:
        missing = ["predict_proba, decision_function or predict"]
    if missing:
        raise InputError(
            f"Model {name!r} has no {missing[0]} method, which a {task} task needs.", "Add it, or change --task."
        )
    if hasattr(sample, "__sklearn_tags__") and task not in UNSUPERVISED:
        try:
            kind = sample.__sklearn_tags__().estimator_type
        except AttributeError:
            return
        if kind == ("classifier" if task == "regression" else "regressor"):
            raise InputError(
                f"Model {name!r} is a {kind}, but the task is {task}.", "Give the other kind of model, or set --task."
            )


def _required(function: Any) -> list[str]:
    return [
        key
        for key, argument in parameters_of(function).items()
        if argument.default is argument.empty and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    ]
