"""Ask a trained model about some rows, and put its answers in terms of a table's classes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.words import folded, matching_labels
from bakeoff.errors import InputError
from bakeoff.metrics.prediction import Prediction, pool_predictions
from bakeoff.models.outputs import METHODS, ModelOutputError, predict_checked
from bakeoff.notes import Note, listed
from bakeoff.options import CLASSIFICATION, Task
from bakeoff.preprocessing.preparation import TargetCoding
from bakeoff.quiet import quietly
from bakeoff.trained.boosters import native_booster
from bakeoff.trained.model import TrainedModel

# Rows are asked about in batches, so that a wide preparation of a long table fits in memory.
BATCH = 100_000


def ask(model: TrainedModel, rows: pd.DataFrame, task: Task, labels: Sequence[Any]) -> tuple[Prediction, list[Note]]:
    """Predict rows that are typed for the model. Class i is `labels[i]`, and notes tell of a doubtful match."""
    if model.task and (model.task == "regression") != (task == "regression"):
        kind = "numbers" if model.task == "regression" else "classes"
        raise InputError(f"{model.title} predicts {kind}, and the task is {task}.", "Check the model, and --task.")
    with predicting(model):
        methods = _methods(model, task)
        batches = (_as_fitted(model, rows.iloc[start : start + BATCH]) for start in range(0, len(rows), BATCH))
        codes = np.arange(0)
        notes: list[Note] = []
        if task in CLASSIFICATION:
            own = list(map(str, model.classes)) or _implied_classes(methods, _as_fitted(model, rows[:BATCH]), labels)
            codes, notes = _codes_of(model, own, labels)
            if predict := methods.get("predict"):
                methods["predict"] = lambda X: _positions(predict(X), own)
        estimator, coding = SimpleNamespace(**methods), TargetCoding(task, codes, len(labels))
        return pool_predictions([predict_checked(estimator, X, coding, may_be_certain=True) for X in batches]), notes


@contextmanager
def predicting(model: TrainedModel) -> Iterator[None]:
    """Let a model predict with the user's files at hand, and turn whatever it raises into a refusal."""
    try:
        with quietly(), model.own_code():
            yield
    except InputError:
        raise
    except ModelOutputError as error:
        raise InputError(f"{model.title} cannot be scored: {error}") from None
    except (Exception, SystemExit) as error:
        first_line = str(error).partition("\nStack trace")[0]
        cause = f"{model.title} could not predict these rows. {type(error).__name__}: {first_line}"
        if isinstance(error, ImportError):
            raise InputError(cause, "Install that module, or restore the model's files as they were.") from None
        remedy = "It must be trained, and take the table's raw columns. Name any categoricals with --categorical."
        raise InputError(cause, remedy) from None


def is_numbered(classes: Sequence[Any]) -> bool:
    """Tell whether classes are 0, 1, 2 and so on, which may be mere codes for other labels."""
    words = [folded(str(label)) for label in classes]
    return words in (["false", "true"], list(map(str, range(len(classes)))))


def _methods(model: TrainedModel, task: Task) -> dict[str, Any]:
    """Give the model's methods by the names that scikit-learn has for what they return."""
    if booster := native_booster(model.estimator):
        return {METHODS[booster.output] if task in CLASSIFICATION else "predict": booster.predict}
    estimator = model.estimator["model"] if model.is_served else model.estimator
    return {name: getattr(estimator, name) for name in METHODS.values() if hasattr(estimator, name)}


def _as_fitted(model: TrainedModel, rows: pd.DataFrame) -> Any:
    estimator = model.estimator
    if model.is_served:
        return estimator["prepare"].transform(rows)
    has_names = hasattr(estimator, "feature_names_in_") or hasattr(estimator, "feature_names_")
    return rows.to_numpy() if hasattr(estimator, "n_features_in_") and not has_names else rows


def _positions(called: Any, own: list[str]) -> np.ndarray:
    """Give the place of each label that predict returned among the model's classes."""
    codes, distinct = pd.factorize(np.ravel(called), use_na_sentinel=False)
    found = [matching_labels(str(label), own) for label in distinct]
    if [] in found:
        stray = str(distinct[found.index([])])
        raise ModelOutputError(f"predict returned {stray!r}, which is not a class.", "Check --target and --task.")
    return np.array([own.index(one[0]) for one in found])[codes]


def _sorted(labels: Sequence[Any]) -> list[str]:
    return [str(label) for label in sorted(labels, key=lambda label: (isinstance(label, str), label))]


def _implied_classes(methods: dict[str, Any], X: Any, labels: Sequence[Any]) -> list[str]:
    """Guess the classes of a model that has no `classes_`: the table's, sorted, if it calls them, or else codes."""
    names = _sorted(labels)
    called = pd.unique(np.ravel(methods["predict"](X.copy()))) if "predict" in methods else ()
    if len(called) and all(folded(str(label)) in map(folded, names) for label in called):
        return names
    return [str(code) for code in range(len(names))]


def _codes_of(model: TrainedModel, own: list[str], labels: Sequence[Any]) -> tuple[np.ndarray, list[Note]]:
    """Find the table's code for each of the model's classes."""
    names, title = list(map(str, labels)), model.title
    found = [matching_labels(label, names) for label in own]
    if all(len(one) == 1 for one in found) and len({one[0] for one in found}) == len(own):
        unknown = [name for name in names if [name] not in found]
        told = [f"{title} does not know the class {name!r}, and gives it no chance." for name in unknown[:3]]
        return np.array([names.index(one[0]) for one in found]), [Note.warning("unknown_class", one) for one in told]
    if len(own) != len(names) or not is_numbered(own):
        cause = f"{title} has the classes {listed(map(repr, own[:8]))}, and the table {listed(map(repr, names[:8]))}."
        raise InputError(cause, "Check --target, or write the labels as the model knows them.")
    if len(names) == 2:
        message = f"{title} calls its classes 0 and 1. Its 1 is taken for {names[1]!r}; --positive changes that."
        return np.arange(2), [Note.warning("guessed_labels", message)]
    message = f"{title} numbers its classes from 0. They are taken for the table's, sorted, as LabelEncoder has them."
    return np.array([names.index(name) for name in _sorted(labels)]), [Note.warning("guessed_labels", message)]
