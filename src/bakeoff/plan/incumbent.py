"""The scores that production already wrote, as a model that needs no fit."""

import math

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import Target
from bakeoff.data.table import Table
from bakeoff.data.words import matching_labels
from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import Note, counted
from bakeoff.options import UNSUPERVISED

# Below this ROC-AUC the scores more likely speak of the other class than of nothing.
REVERSED = 0.4


def recorded_prediction(table: Table, name: str, target: Target, role: str = "incumbent column") -> Prediction:
    column = table.frame[name]
    if name == target.name:
        raise InputError(f"{name!r} is the target, and cannot be --incumbent-column too.", "Name another column.")
    if target.task in UNSUPERVISED:
        raise InputError(f"--incumbent-column {name!r} needs a target to be scored against.", "Name another column.")
    if blanks := int(column.isna().to_numpy()[target.usable].sum()):
        remedy = "Every model must be scored on the same rows: fill them in, or remove those rows from the table."
        raise InputError(f"The {role} {name!r} is blank or infinite in {counted(blanks, 'row')}.", remedy)
    is_number = table.kinds[name] == "number"
    if is_number and target.task == "regression":
        return Prediction("value", column.to_numpy())
    words = column.map("{:.15g}".format) if is_number else column.astype("str")
    codes = words.map(_class_codes(words[target.usable], target)).to_numpy(float, na_value=np.nan)
    if not np.isnan(codes[target.usable]).any():
        return Prediction("label", np.nan_to_num(codes).astype(np.int64))
    if is_number and target.task == "binary":
        values = column.to_numpy()
        if np.isin(values[target.usable], (0, 1)).all():
            return Prediction("label", np.nan_to_num(values).astype(np.int64))
        return Prediction("probability" if column[target.usable].between(0, 1).all() else "ranking", values)
    stray = words[target.usable & np.isnan(codes)].iloc[0]
    expected = {"regression": "numbers", "binary": "scores for the positive class, or class labels"}
    cause = f"The {role} {name!r} holds {stray!r}."
    raise InputError(cause, f"It must hold {expected.get(target.task, 'class labels')}.")


def _class_codes(words: pd.Series, target: Target) -> dict[str, int]:
    """Map each word to the code of its class, stopping at the first word that names no class."""
    codes = {}
    for word in words.unique():
        if len(found := matching_labels(word, target.class_names)) != 1:
            break
        codes[word] = target.class_names.index(found[0])
    return codes


def backwards_area(y: np.ndarray, prediction: Prediction) -> float | None:
    """Give the ROC-AUC of scores that run against the labels 0 and 1 beyond chance, and None for any others."""
    area = scorer_for("roc_auc", "binary").score(y, Prediction("ranking", prediction.values.astype(float)))
    negatives, positives = np.bincount(y, minlength=2)
    # The standard error of a ROC-AUC that is pure chance (Mann and Whitney).
    noise = math.sqrt((len(y) + 1) / max(12 * int(negatives) * int(positives), 1))
    return area if area < min(REVERSED, 0.5 - 3 * noise) else None


def recorded_notes(name: str, recorded: Prediction, target: Target, development: np.ndarray) -> list[Note]:
    message = (
        f"The scores in {name!r} are taken as production's. They must have been made before the labels were known: "
        "scores for rows that the model was trained on flatter it, and that cannot be seen from the table."
    )
    notes = [Note.warning("incumbent_column", message)]
    if target.task == "binary":
        area = scorer_for("roc_auc", "binary").score(target.y[development], recorded.take(development))
        if area < REVERSED:
            message = (
                f"{name!r} ranks the rows backwards (ROC-AUC {area:.2f}). It must be high for {target.positive!r}: "
                "reverse the scores, or choose the other class with --positive."
            )
            notes.append(Note.warning("incumbent_reversed", message))
    return notes
