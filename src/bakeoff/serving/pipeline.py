"""The confirmed model as one scikit-learn pipeline, from a raw table to the original labels."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.columns.dates import SERIALS
from bakeoff.data.columns.labels import known_spellings
from bakeoff.data.reading import ColumnReading
from bakeoff.data.words import ALWAYS_MISSING, FALSE_WORDS, TRUE_WORDS, folded
from bakeoff.metrics.prediction import Output
from bakeoff.models import served_methods
from bakeoff.models.fitted import FittedModel
from bakeoff.models.steps import Step
from bakeoff.models.variant import Variant
from bakeoff.options import CLASSIFICATION, Task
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


def serving_pipeline(fitted: FittedModel, serving: Serving) -> Any:
    """Build the steps `read`, `prepare` and `model`. The estimator itself is `pipeline["model"].estimator`."""
    from sklearn.pipeline import Pipeline

    return Pipeline([("read", _read_step(fitted, serving)), *_fitted_steps(fitted, serving)])


def variant_of(pipeline: Any) -> Variant:
    """Give the variant that a served model is. One from the first release is a model as it is."""
    return Variant(**vars(pipeline["model"]).get("variant_", {}))


def _read_step(fitted: FittedModel, serving: Serving) -> Any:
    """Make the step that types the columns which the model uses."""
    from sklearn.preprocessing import FunctionTransformer

    columns = {name: serving.columns[name] for name in fitted.columns_among(list(serving.columns))}
    learnt: dict[str, list[object]] = defaultdict(list)
    for fit in (fitted, *fitted.members):
        for name, levels in levels_learnt(fit.transformer).items():
            learnt[name] += levels
    read = FunctionTransformer(table_reader(columns, learnt, serving.complete))
    # As plain data: the run folder keeps only its latest table, and a later plan may have replaced this one.
    read.columns_ = {name: asdict(how) for name, how in columns.items()}
    read.get_feature_names_out = PickledBySource(served_methods.feature_names_out, list(columns))
    return read


def _fitted_steps(fitted: FittedModel, serving: Serving) -> list[tuple[str, Any]]:
    from sklearn.preprocessing import FunctionTransformer

    preparation = copy.copy(fitted.transformer)
    if names := prepared_names(preparation):
        preparation.get_feature_names_out = PickledBySource(served_methods.feature_names_out, names)
    if any(step.reads for step in fitted.steps):
        # Prepared rows would lack the columns that the steps read, so the model is left to prepare its own.
        return [("prepare", FunctionTransformer()), ("model", _model_step(fitted, preparation, serving))]
    return [("prepare", preparation), ("model", _model_step(fitted, None, serving))]


def _model_step(fitted: FittedModel, preparation: Any, serving: Serving) -> Any:
    """Wrap the estimator, so that its methods take the model's steps and speak of the original labels."""
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline

    uncut, task = replace(serving, threshold=None), fitted.coding.task
    estimator = fitted.candidate.for_export(fitted.estimator, lambda member: Pipeline(_fitted_steps(member, uncut)))

    def answer(output: Output, steps: Sequence[Step]) -> PickledBySource:
        builders = [PickledBySource(type(step), *vars(step).values()) for step in steps]
        return PickledBySource(served_methods.answer, preparation, estimator, output, builders)

    # It hands every attribute on to the estimator, except those that are set on it here.
    model = FrozenEstimator(estimator)
    own: dict[str, Any] = {
        "__sklearn_tags__": partial(copy.deepcopy, _tags(task)),
        "variant_": asdict(fitted.candidate.variant),
    }
    if task in CLASSIFICATION:
        own |= _classifier(fitted, estimator, answer, serving) | {"score": partial(ClassifierMixin.score, model)}
    elif task == "regression":
        own |= {"predict": answer("value", fitted.steps), "score": partial(RegressorMixin.score, model)}
    vars(model).update(own)
    return model


def _classifier(
    fitted: FittedModel, estimator: Any, answer: Callable[[Output, Sequence[Step]], PickledBySource], serving: Serving
) -> dict[str, Any]:
    labels = np.array(serving.labels)[fitted.coding.classes]
    # scikit-learn's scorers take `classes_` to be sorted, whichever class is positive.
    order = np.arange(len(labels))
    has_probabilities = hasattr(estimator, "predict_proba")
    scores = answer("probability" if has_probabilities else "ranking", fitted.steps)
    is_bare = serving.threshold is None and not (fitted.steps or fitted.members)
    calls = answer("label", ()) if is_bare and hasattr(estimator, "predict") else scores
    predict = PickledBySource(served_methods.predict_labels, calls, labels, serving.threshold)
    own = {"classes_": labels[order], "class_order_": order, "predict": predict}
    if has_probabilities or fitted.candidate.output == "probability":
        own["predict_proba"] = PickledBySource(served_methods.predict_proba, scores, order)
        own["predict_log_proba"] = PickledBySource(served_methods.predict_log_proba, scores, order)
    if hasattr(estimator, "decision_function"):
        own["decision_function"] = PickledBySource(served_methods.decision_function, answer("ranking", ()), order)
    return own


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
