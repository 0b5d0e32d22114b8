"""The confirmed model as one scikit-learn pipeline, from a raw table to the original labels."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.by_source import PickledBySource
from bakeoff.data.reading import ColumnReading
from bakeoff.metrics.prediction import Output
from bakeoff.models import served_methods
from bakeoff.models.fitted import FittedModel
from bakeoff.models.ranges import Ranges
from bakeoff.models.steps import Step, as_records
from bakeoff.models.variant import Variant
from bakeoff.options import CLASSIFICATION, Task
from bakeoff.preprocessing.prepared_columns import levels_learnt, prepared_names
from bakeoff.serving.reader import read_rows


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

    columns = {name: serving.columns[name] for name in fitted.columns_among(list(serving.columns))}
    read = read_step(columns, _levels_learnt(fitted), serving.complete)
    pipeline = Pipeline([("read", read), *_fitted_steps(fitted, serving)])
    for step in (step for step in fitted.steps if isinstance(step, Ranges)):
        pipeline.ranges_ = ranges = PickledBySource(Ranges, *vars(step).values())
        pipeline.predict_interval = PickledBySource(served_methods.predict_interval, read, pipeline[1:], ranges)
    return pipeline


def variant_of(pipeline: Any) -> Variant:
    """Give the variant that a served model is. One from the first release is a model as it is."""
    return Variant(**vars(pipeline["model"]).get("variant_", {}))


def columns_read_by(pipeline: Any) -> dict[str, dict[str, Any]]:
    """Give each ColumnReading of a served model as plain data. In release 0.2 only its function held the keys."""
    read = pipeline["read"]
    by_value = {name: how.get("by_value", {}) for name, how in getattr(read.func, "arguments", [{}])[0].items()}
    return {name: {"keys": [*chain(*by_value.get(name, {}).values())], **how} for name, how in read.columns_.items()}


def _levels_learnt(fitted: FittedModel) -> dict[str, list[object]]:
    learnt: dict[str, list[object]] = defaultdict(list)
    for fit in (fitted, *fitted.members):
        for name, levels in levels_learnt(fit.transformer).items():
            learnt[name] += levels
    return learnt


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
        "preparation_": fitted.transformer,
        "steps_": as_records(fitted.steps),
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
    order = np.argsort(labels)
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


def read_step(
    columns: Mapping[str, ColumnReading], learnt: Mapping[str, Collection[object]], complete: Collection[str] = ()
) -> Any:
    """Make the step that types a raw table. `learnt` has the levels that the preparation saw in each category."""
    from sklearn.preprocessing import FunctionTransformer

    readings = {}
    for name, how in columns.items():
        keys = {level for level in learnt.get(name, ()) if isinstance(level, str)} - set(how.levels)
        readings[name] = asdict(replace(how, keys=tuple(sorted(keys))))
    read = FunctionTransformer(PickledBySource(read_rows, readings, sorted(complete)))
    # As plain data: the run folder keeps only its latest table, and a later plan may have replaced this one.
    read.columns_ = readings
    read.get_feature_names_out = PickledBySource(served_methods.feature_names_out, list(columns))
    return read


def _tags(task: Task) -> Any:
    """Make the tags that a Pipeline asks its last step for, since a plain class has none."""
    from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

    if task in CLASSIFICATION:
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), requires_fit=False)
    if task == "regression":
        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags(), requires_fit=False)
    return Tags(None, TargetTags(required=False), requires_fit=False)
