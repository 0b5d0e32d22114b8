"""The confirmed model as one scikit-learn pipeline, from a raw table to the original labels."""

import copy
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.columns.dates import SERIALS
from bakeoff.data.columns.labels import known_spellings
from bakeoff.data.reading import ColumnReading
from bakeoff.data.words import ALWAYS_MISSING, FALSE_WORDS, TRUE_WORDS, folded
from bakeoff.models import served_methods
from bakeoff.models.blend import FittedBlend
from bakeoff.models.calibration import Calibration
from bakeoff.models.candidate import FittedModel
from bakeoff.models.variant import Variant
from bakeoff.options import CLASSIFICATION, Task
from bakeoff.preprocessing.preparation import TargetCoding
from bakeoff.preprocessing.prepared_columns import levels_learnt, prepared_names
from bakeoff.serving.by_source import PickledBySource
from bakeoff.serving.reader import LOST_BY_READ_CSV, read_rows, value_of


@dataclass(frozen=True)
class Serving:
    """What a served model needs beside its fit: how to read a raw table, and how to call a label."""

    # How each feature was read, in the order in which the preparation takes them.
    columns: Mapping[str, ColumnReading]
    labels: tuple[Any, ...]
    threshold: float | None
    # The features that the training table has no blank in.
    complete: frozenset[str] = frozenset()


def complete_columns(features: pd.DataFrame) -> frozenset[str]:
    return frozenset(name for name in features if not features[name].hasnans)


def serving_pipeline(fitted: FittedModel | FittedBlend, serving: Serving) -> Any:
    """Build the steps `read`, `prepare` and `model`. The estimator itself is `pipeline["model"].estimator`."""
    from sklearn.pipeline import Pipeline

    if isinstance(fitted, FittedBlend):
        return Pipeline([("read", _read_step(fitted.members, serving)), *_blend_steps(fitted, serving)])
    return Pipeline([("read", _read_step([fitted], serving)), *_fitted_steps(fitted, serving)])


def variant_of(pipeline: Any) -> Variant:
    """Give the variant that a served model is. One from the first release is a model as it is."""
    return Variant(**vars(pipeline["model"]).get("variant_", {}))


def _read_step(fits: Sequence[FittedModel], serving: Serving) -> Any:
    """Make the step that types the columns which any of these fits uses."""
    from sklearn.preprocessing import FunctionTransformer

    used = {name for fitted in fits for name in fitted.candidate.variant.columns_among(serving.columns)}
    columns = {name: how for name, how in serving.columns.items() if name in used}
    learnt: dict[str, list[object]] = defaultdict(list)
    for fitted in fits:
        for name, levels in levels_learnt(fitted.transformer).items():
            learnt[name] += levels
    read = FunctionTransformer(table_reader(columns, learnt, serving.complete))
    # As plain data: the run folder keeps only its latest table, and a later plan may have replaced this one.
    read.columns_ = {name: asdict(how) for name, how in columns.items()}
    read.get_feature_names_out = PickledBySource(served_methods.feature_names_out, list(columns))
    return read


def _fitted_steps(fitted: FittedModel, serving: Serving) -> list[tuple[str, Any]]:
    preparation = copy.copy(fitted.transformer)
    if names := prepared_names(preparation):
        preparation.get_feature_names_out = PickledBySource(served_methods.feature_names_out, names)
    model = _model_step(fitted.estimator, fitted.coding, fitted.candidate.variant, fitted.calibration, serving)
    return [("prepare", preparation), ("model", model)]


def _blend_steps(blend: FittedBlend, serving: Serving) -> list[tuple[str, Any]]:
    """Hand the typed rows, unprepared, to one of scikit-learn's voting ensembles, whose members prepare their own."""
    from sklearn.ensemble import VotingClassifier, VotingRegressor
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer, LabelEncoder
    from sklearn.utils import Bunch

    coding, uncut = blend.members[0].coding, replace(serving, threshold=None)
    members = {member.candidate.name: Pipeline(_fitted_steps(member, uncut)) for member in blend.members}
    if coding.task in CLASSIFICATION:
        voting = VotingClassifier(list(members.items()), voting="soft", weights=list(blend.weights))
        voting.le_ = LabelEncoder().fit(np.arange(len(coding.classes)))
        voting.classes_ = voting.le_.classes_
    else:
        voting = VotingRegressor(list(members.items()), weights=list(blend.weights))
    voting.estimators_, voting.named_estimators_ = list(members.values()), Bunch()
    voting.named_estimators_.update(members)
    return [("prepare", FunctionTransformer()), ("model", _model_step(voting, coding, Variant(), None, serving))]


def _model_step(
    estimator: Any, coding: TargetCoding, variant: Variant, calibration: Calibration | None, serving: Serving
) -> Any:
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.frozen import FrozenEstimator

    # It hands every attribute on to the estimator, except those that are set on it here.
    model = FrozenEstimator(estimator)
    own: dict[str, Any] = {"__sklearn_tags__": partial(copy.deepcopy, _tags(coding.task)), "variant_": asdict(variant)}
    if coding.task in CLASSIFICATION:
        coefficients = asdict(calibration) if calibration else None
        own |= _classifier(estimator, coefficients, np.array(serving.labels)[coding.classes], serving.threshold)
        own["score"] = partial(ClassifierMixin.score, model)
    elif coding.task == "regression":
        own["predict"] = PickledBySource(
            served_methods.predict_from_log if variant.target else served_methods.predict_numbers, estimator
        )
        own["score"] = partial(RegressorMixin.score, model)
    vars(model).update(own)
    return model


def table_reader(
    columns: Mapping[str, ColumnReading], learnt: Mapping[str, Collection[object]], complete: Collection[str] = ()
) -> PickledBySource:
    """Make the function that types a raw table. `learnt` has the levels that the preparation saw in each category."""
    marks = {how.decimal for how in columns.values()} - {None}
    readings = {}
    for name, how in columns.items():
        reading: dict[str, Any] = {"missing_codes": ()} | asdict(how)
        if how.kind == "number":
            reading["file_decimal"] = "," if marks == {","} else how.decimal
        elif how.kind == "date":
            reading["serial"] = SERIALS.get(how.date_format or "")
        else:
            reading |= _spellings(how, learnt.get(name, ()))
            reading["has_blanks"] = name not in complete
        readings[name] = reading
    return PickledBySource(read_rows, readings)


def lost_levels(how: ColumnReading) -> list[str]:
    """List the levels which have a spelling that pandas.read_csv takes for missing."""
    missing = {*ALWAYS_MISSING, *how.missing_words} - set(how.levels)
    spelt = known_spellings(sorted(LOST_BY_READ_CSV - missing), how.levels)
    return sorted(set(spelt) & set(how.levels))


def _spellings(how: ColumnReading, learnt: Collection[object]) -> dict[str, Any]:
    """Build the tables in which the reader looks up a cell: as written, in any case, and by its value as a number."""
    # Keys are not among the reading's levels, since their case may matter.
    levels = sorted({*how.levels, *(level for level in learnt if isinstance(level, str))})
    known = set(how.levels)
    words = sorted({*map(folded, how.levels), *TRUE_WORDS, *FALSE_WORDS})
    loose = {
        word: level for word, level in zip(words, known_spellings(words, how.levels), strict=True) if level in known
    }
    # A word that read_csv would blank is blank here too, unless it spells a level, so that both ways agree.
    blanked = {word for word in LOST_BY_READ_CSV if folded(word) not in loose}
    missing = dict.fromkeys(sorted({"", *ALWAYS_MISSING, *how.missing_words, *blanked}))
    by_value = defaultdict(list)
    for level in levels:
        by_value[value_of(level)].append(level)
    return {
        "exact": missing | {level: level for level in levels},
        "loose": loose,
        "by_value": dict(by_value),
        "lost_levels": lost_levels(how),
    }


def _tags(task: Task) -> Any:
    """Make the tags that a Pipeline asks its last step for, since a plain class has none."""
    from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

    if task in CLASSIFICATION:
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), requires_fit=False)
    if task == "regression":
        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags(), requires_fit=False)
    return Tags(None, TargetTags(required=False), requires_fit=False)


def _classifier(
    estimator: Any, calibration: dict[str, Any] | None, labels: np.ndarray, threshold: float | None
) -> dict[str, Any]:
    own = {
        "classes_": labels,
        "predict": PickledBySource(served_methods.predict_labels, estimator, calibration, labels, threshold),
    }
    if calibration or hasattr(estimator, "predict_proba"):
        own["predict_proba"] = PickledBySource(served_methods.class_scores, estimator, calibration)
        own["predict_log_proba"] = PickledBySource(served_methods.predict_log_proba, estimator, calibration)
    if hasattr(estimator, "decision_function"):
        own["decision_function"] = PickledBySource(served_methods.decision_function, estimator)
    return own
