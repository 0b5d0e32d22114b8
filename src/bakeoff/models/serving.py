"""The confirmed model as one stock pipeline, from a raw table to the original labels."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from operator import eq, itemgetter, le, methodcaller, neg, sub
from typing import Any

import numpy as np

from bakeoff.data.reading import ColumnReading
from bakeoff.models.outputs import METHODS, richest_output
from bakeoff.models.preparation import Prepared
from bakeoff.models.raw_table import table_reader
from bakeoff.models.stock import UNCHANGED, Step, chain, each_of, method_of, when
from bakeoff.options import CLASSIFICATION, Task

_floats = partial(np.asarray, dtype=float)
_positive_column = itemgetter((slice(None), 1))


@dataclass(frozen=True)
class Serving:
    # How each feature was read, in the order in which the preparation takes them.
    columns: Mapping[str, ColumnReading]
    labels: tuple[Any, ...]
    threshold: float | None


def serving_pipeline(prepared: Prepared, estimator: Any, serving: Serving) -> Any:
    """Its steps are `read`, `prepare` and `model`; the estimator itself is `pipeline["model"].estimator`."""
    from sklearn.base import ClassifierMixin, RegressorMixin
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    # It hands every attribute on to the estimator, except those that are set on it here.
    model = FrozenEstimator(estimator)
    own: dict[str, Any] = {"__sklearn_tags__": partial(copy.deepcopy, _tags(prepared.task))}
    if prepared.task in CLASSIFICATION:
        own |= _classifier(estimator, np.array(serving.labels)[prepared.classes], serving.threshold)
        own["score"] = partial(ClassifierMixin.score, model)
    elif prepared.task == "regression":
        own["predict"] = chain(method_of(estimator, "predict"), _floats, np.ravel)
        own["score"] = partial(RegressorMixin.score, model)
    vars(model).update(own)
    read = FunctionTransformer(table_reader(serving.columns, _levels_learnt(prepared.transformer)))
    # As plain data: the run folder keeps only its latest table, and a later plan may have replaced this one.
    read.columns_ = {name: asdict(how) for name, how in serving.columns.items()}
    return Pipeline([("read", read), ("prepare", prepared.transformer), ("model", model)])


def _tags(task: Task) -> Any:
    """A Pipeline asks its last step for these, and a plain class has none."""
    from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

    if task in CLASSIFICATION:
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), requires_fit=False)
    if task == "regression":
        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags(), requires_fit=False)
    return Tags(None, TargetTags(required=False), requires_fit=False)


def _classifier(estimator: Any, labels: np.ndarray, threshold: float | None) -> dict[str, Any]:
    """The estimator knows class i of `labels` as i."""
    columns = {
        method: _class_columns(estimator, method, len(labels))
        for method in ("predict_proba", "decision_function")
        if hasattr(estimator, method)
    }
    richest = METHODS[richest_output(estimator, "binary") or "label"]
    if threshold is not None:
        codes = chain(columns[richest], _positive_column, partial(le, threshold))
    elif hasattr(estimator, "predict"):
        codes = chain(method_of(estimator, "predict"), _floats, np.ravel)
    else:
        codes = chain(columns[richest], methodcaller("argmax", axis=1))
    methods = {"predict": chain(codes, methodcaller("astype", int), partial(np.take, labels)), **columns}
    if "predict_proba" in columns:
        methods["predict_log_proba"] = chain(columns["predict_proba"], np.log)
    if "decision_function" in columns and len(labels) == 2:
        methods["decision_function"] = chain(columns["decision_function"], _positive_column)
    return {"classes_": labels, **methods}


def _class_columns(estimator: Any, method: str, count: int) -> Step:
    """A column for each class, in order, from every shape that models.outputs accepts."""
    order = getattr(estimator, "classes_", None)
    is_sorted = order is None or np.array_equal(order, np.arange(count))
    in_order = UNCHANGED if order is None or is_sorted else methodcaller("take", np.argsort(order), axis=1)
    other_class = partial(sub, 1) if method == "predict_proba" else neg
    both = chain(np.ravel, each_of(other_class, UNCHANGED), np.column_stack)
    from_matrix = chain(when(chain(np.shape, itemgetter(1), partial(eq, 1)), both), in_order)
    from_vector = both if method == "predict_proba" else chain(both, in_order)
    return chain(method_of(estimator, method), _floats, when(chain(np.ndim, partial(eq, 1)), from_vector, from_matrix))


def _levels_learnt(transformer: Any) -> dict[str, list[object]]:
    """By column, from the fitted encoders. The raw preparation has none."""
    by_column = transformer if hasattr(transformer, "transformers_") else transformer[0]
    return {
        name: levels.tolist()
        for _, steps, names in getattr(by_column, "transformers_", ())
        for _, step in getattr(steps, "steps", ())
        for name, levels in zip(names, getattr(step, "categories_", ()), strict=False)
    }
