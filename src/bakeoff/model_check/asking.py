"""Ask a trained model about the rows, and put its answers in terms of the table's classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import Target
from bakeoff.data.words import folded, matching, matching_labels
from bakeoff.errors import InputError
from bakeoff.metrics.metric import Scorer, labels_of
from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.model_check.rows import LabelledRows
from bakeoff.model_check.trained import TrainedModel
from bakeoff.models.outputs import (
    METHODS,
    RANGE_TOLERANCE,
    SUM_TOLERANCE,
    ModelOutputError,
    as_numbers,
    checked_values,
    from_class_columns,
    richest_output,
)
from bakeoff.models.served_methods import class_columns
from bakeoff.notes import Note, listed
from bakeoff.plan.build import OUTPUT_IN_WORDS
from bakeoff.plan.incumbent import recorded_prediction
from bakeoff.preprocessing.preparation import TargetCoding
from bakeoff.quiet import quietly

# Rows are asked about in batches, so that a wide preparation of a long table fits in memory.
BATCH = 100_000


def ask(
    role: str, model: TrainedModel, rows: LabelledRows, typed: pd.DataFrame | None, used: np.ndarray
) -> tuple[Prediction, list[Note]]:
    """Predict the rows at the positions `used`. `typed` holds every row as a model that bakeoff made takes it."""
    target, name = rows.target, f"The {role} model ({model.source})"
    if model.column is not None:
        usable = replace(target, usable=np.isin(np.arange(len(target.y)), used))
        column = rows.table.column(model.column, role)
        return recorded_prediction(rows.table, column, usable, "column of scores").take(used), []
    if model.task and (model.task == "regression") != (target.task == "regression"):
        kind = "numbers" if model.task == "regression" else "classes"
        raise InputError(f"{name} predicts {kind}, and the task is {target.task}.", "Check the model, and --task.")

    X, advice = (typed, "") if typed is not None else _raw_columns(model.estimator, rows)
    output = richest_output(model.estimator, target.task)
    assert output is not None
    try:
        with quietly(), model.own_code():
            answers = _answers(model, X.iloc[used], output)
        if output == "value":
            return Prediction("value", checked_values(answers["predict"], len(used))), []
        return _classified(name, model, answers, output, target)
    except InputError:
        raise
    except ModelOutputError as error:
        raise InputError(f"{name} cannot be scored: {error}") from None
    except (Exception, SystemExit) as error:
        cause = f"{name} could not predict these rows. {type(error).__name__}: {error}"
        raise InputError(cause, f"It must be trained already, and take the table's raw columns. {advice}") from None


def ready_for(scorer: Scorer, role: str, model: TrainedModel, prediction: Prediction) -> tuple[Prediction, list[Note]]:
    """Refuse a prediction that the metric cannot score, and give it a threshold if the metric needs one."""
    if scorer.chooses_threshold:
        confirmed = model.confirmation
        if confirmed and confirmed.metric == scorer.name and confirmed.threshold is not None:
            return replace(prediction, thresholds={scorer.name: confirmed.threshold}), []
        # A threshold that was chosen on these rows would flatter the model.
        calls = labels_of(prediction)
        message = (
            f"The {role} model has no threshold for {scorer.name}, so its own calls are scored: those of its predict, "
            "or a chance above 0.5. For another threshold, give a column of the calls."
        )
        return Prediction("probability", calls, calls, {scorer.name: 0.5}), [Note.warning("own_calls", message)]
    if not scorer.accepts(prediction.output):
        needs, gives = OUTPUT_IN_WORDS[scorer.needs], OUTPUT_IN_WORDS[prediction.output]
        cause = f"{scorer.title} needs {needs}, and the {role} model ({model.source}) gives only {gives}."
        other = "roc_auc" if prediction.output == "ranking" else "accuracy"
        raise InputError(cause, f"Use a --metric that it can give, such as {other}.")
    return prediction, []


def _raw_columns(estimator: Any, rows: LabelledRows) -> tuple[pd.DataFrame, str]:
    """Pick the columns that the model names or, if it names none, all but those of the check. Say which they are."""
    frame = rows.raw
    labels = {str(label): label for label in frame.columns}
    withheld = {found for name in rows.withheld for found in matching(name, labels)}
    offered = [name for name in labels if name not in withheld]
    # LightGBM puts underscores in place of spaces.
    loosely = {folded(name).replace(" ", "_"): name for name in offered}
    wanted = [str(name) for name in getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names_", ()))]
    found = {name: name if name in offered else loosely.get(folded(name).replace(" ", "_")) for name in wanted}
    if present := {name: labels[own] for name, own in found.items() if own is not None}:
        lacking = [repr(name) for name in wanted if name not in present]
        advice = f"It was trained with {listed(lacking[:5])}, which it cannot be given." if lacking else ""
        return frame[list(present.values())].set_axis(list(present), axis=1), advice
    if wanted and wanted[0] not in ("Column_0", "0"):
        return frame[[]], f"The table has none of its columns, such as {wanted[0]!r}."
    if getattr(estimator, "n_features_in_", len(offered)) != len(offered):
        offered = [name for name in offered if name not in rows.declared.reserved]
    advice = f"It names no columns, and was given {', '.join(map(repr, offered[:20]))}. Leave some out with --drop."
    return frame[[labels[name] for name in offered]], advice


def _answers(model: TrainedModel, X: pd.DataFrame, output: Output) -> dict[str, np.ndarray]:
    """Call predict, and the method that gives scores."""
    estimator = model.estimator
    methods = dict.fromkeys(name for name in (METHODS.get(output, "predict"), "predict") if hasattr(estimator, name))
    parts: dict[str, list[np.ndarray]] = {method: [] for method in methods}
    for start in range(0, len(X), BATCH):
        batch = X.iloc[start : start + BATCH]
        if model.served:
            batch = model.served.pipeline["prepare"].transform(batch)
        elif hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_"):
            batch = batch if hasattr(estimator, "feature_names_") else batch.to_numpy()
        for method in methods:
            parts[method].append(np.asarray(getattr(estimator, method)(batch.copy())))
    return {method: np.concatenate(answers) for method, answers in parts.items()}


def _classified(
    name: str, model: TrainedModel, answers: dict[str, np.ndarray], output: Output, target: Target
) -> tuple[Prediction, list[Note]]:
    calls, said = (
        pd.factorize(answers["predict"].ravel(), use_na_sentinel=False) if "predict" in answers else (None, ())
    )
    called = [str(label) for label in said]
    own = model.classes or _implied_classes(called, target)
    codes, notes = _codes_of(name, own, target)
    labels = None
    if calls is not None:
        if strays := [label for label in called if not matching_labels(label, own)]:
            raise ModelOutputError(f"predict returned {strays[0]!r}, which is not a class.", "Check --target.")
        labels = codes[[own.index(matching_labels(label, own)[0]) for label in called]][calls]
    if output == "label":
        assert labels is not None
        return Prediction("label", labels, labels), notes

    method, count = METHODS[output], len(answers[METHODS[output]])
    values = as_numbers(answers[method], method, (count, len(own)), *([(count,)] if len(own) == 2 else []))
    columns = class_columns(values, method, None)
    is_off = columns.min() < -RANGE_TOLERANCE or np.abs(columns.sum(axis=1) - 1).max() > SUM_TOLERANCE
    if output == "probability" and is_off:
        raise ModelOutputError("predict_proba returned no probabilities.", "Each row must be 0 or more, and sum to 1.")
    order = np.argsort(codes)
    coding = TargetCoding(target.task, codes[order], len(target.class_names))
    return from_class_columns(columns[:, order], coding, output, labels), notes


def _implied_classes(called: Sequence[str], target: Target) -> list[str]:
    """Guess the classes of a model that has no `classes_`: the table's, sorted, if it calls them, or else codes."""
    names = [str(label) for label in sorted(target.labels, key=lambda label: (isinstance(label, str), label))]
    if called and all(matching(label, names) for label in called):
        return names
    return [str(code) for code in range(len(names))]


def _codes_of(name: str, own: list[str], target: Target) -> tuple[np.ndarray, list[Note]]:
    """Find the table's code for each of the model's classes."""
    names = target.class_names
    found = [matching_labels(label, names) for label in own]
    if all(len(one) == 1 for one in found) and len({one[0] for one in found}) == len(own):
        return np.array([names.index(one[0]) for one in found]), []
    numbers = [{"false": "0", "true": "1"}.get(folded(label), folded(label)) for label in own]
    if numbers != [str(code) for code in range(len(names))]:
        cause = f"{name} has the classes {listed(map(repr, own[:8]))}, and the table {listed(map(repr, names[:8]))}."
        raise InputError(cause, "Check --target, or write the labels as the model knows them.")
    if target.task == "binary":
        message = f"{name} calls its classes 0 and 1. Its 1 is taken for {target.positive!r}; --positive changes that."
        return np.arange(2), [Note.warning("guessed_labels", message)]
    in_order = [names.index(label) for label in _implied_classes(names, target)]
    message = f"{name} numbers its classes from 0. They are taken for the table's, sorted, as LabelEncoder has them."
    return np.array(in_order), [Note.warning("guessed_labels", message)]
