"""
The model in production, where it needs no fit: it takes part as a column of scores.

A trained model scores the table once, and its scores are stored with the table. Beside the column NAME there may then
be `NAME[label]` with the probability of each of several classes, and `NAME[trained on]` to mark its training rows.
"""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import Target
from bakeoff.data.read import read_table
from bakeoff.data.table import Table
from bakeoff.data.words import matching_labels
from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import AUDIT_OVERRULED, Note, counted, flag
from bakeoff.options import CLASSIFICATION, UNSUPERVISED, Options
from bakeoff.plan.metric_choice import target_for
from bakeoff.plan.saved import STORE_FILE
from bakeoff.plan.sources import PythonObjects, Sources
from bakeoff.trained.asking import ask
from bakeoff.trained.boosters import native_booster
from bakeoff.trained.columns import RowSource
from bakeoff.trained.loading import export_folder, folder_holding, load_trained
from bakeoff.trained.model import TrainedModel

# Below this ROC-AUC the scores more likely speak of the other class than of nothing.
REVERSED = 0.45
TRAINED_ON = "trained on"


def with_trained_incumbent(
    data: object, sources: Sources, options: Options, objects: PythonObjects
) -> tuple[Sources, Options, PythonObjects]:
    """If the incumbent is a trained model, add its scores to the tables and make them the incumbent."""
    if not options.incumbent or options.incumbent_column:
        return sources, options, objects
    models = dict(objects.models or {})
    name, _, place = (part.strip() for part in options.incumbent.rpartition("="))
    given, path = models.get(options.incumbent), Path(place).expanduser()
    if native_booster(given) or TrainedModel(source="", estimator=given).is_served:
        name, model = options.incumbent, load_trained(models.pop(options.incumbent))
        objects = replace(objects, models=models or None)
    elif options.incumbent in (*models, *options.models):
        return sources, options, objects
    elif folder_holding(path, STORE_FILE):
        raise InputError(f"{place} is a run, whose model may change.", "Export it, and name the export's folder.")
    elif (folder := export_folder(path)) or (path.is_file() and path.suffix not in ("", ".py")):
        name, model = name or (folder.resolve().name if folder else path.stem), load_trained(place)
    else:
        return sources, options, objects
    if name in sources.table.kinds:
        raise InputError(f"{name!r} names both the incumbent and a column.", "Rename it: --incumbent NAME=FOLDER.")

    model = replace(model, role="incumbent")
    target = target_for(sources.together, options, objects.metrics, objects.models)
    sources = replace(sources, table=_scored(model, name, RowSource(data, sources.table, options), target))
    if sources.holdout_table is not None:
        source = options.holdout_file if objects.holdout_table is None else objects.holdout_table
        rows = RowSource(source, sources.holdout_table, options)
        sources = replace(sources, holdout_table=_scored(model, name, rows, target))
    return sources, options.model_copy(update={"incumbent": None, "incumbent_column": name}), objects


def _scored(model: TrainedModel, name: str, rows: RowSource, target: Target) -> Table:
    typed, on_reading = rows.for_model(model)
    # A class that these rows lack may still be predicted, and is then shared out among the others.
    known = model.classes if model.is_served and target.task in CLASSIFICATION else []
    absent = [label for label in known if not matching_labels(str(label), target.class_names)]
    if len(absent) == len(known):
        absent = []
    prediction, on_labels = ask(model, typed, "multiclass" if absent else target.task, (*target.labels, *absent))
    values, names = prediction.values, np.array(target.class_names)
    if values.ndim == 2:
        values = values[:, : len(names)]
        columns = {name: names[values.argmax(axis=1)]}
        if prediction.output == "probability":
            chances = (values + 1e-15) / (values + 1e-15).sum(axis=1, keepdims=True)
            by_class = {f"{name}[{label}]": one for label, one in zip(names, chances.T, strict=True)}
            columns = {name: chances[:, 1]} if target.task == "binary" else columns | by_class
    else:
        columns = {name: np.array([*names, *absent], str)[values] if prediction.output == "label" else values}
    if model.training and ((seen := model.training.was_trained_on(typed)).any() or model.training.can_tell_rows_apart):
        columns[f"{name}[{TRAINED_ON}]"] = np.where(seen, "seen", "unseen")
    scored = rows.table.with_columns(read_table(pd.DataFrame(columns), Options.of({"keep": tuple(columns)})))
    return replace(scored, file_notes=(*scored.file_notes, *model.notes, *on_reading, *on_labels))


def columns_beside(table: Table, name: str | None, *suffixes: str) -> list[str]:
    """List the columns `name[suffix]` that the table has."""
    return [column for suffix in suffixes if name and (column := f"{name}[{suffix}]") in table.kinds]


def unseen_rows(table: Table, usable: np.ndarray, options: Options) -> tuple[np.ndarray, list[Note]]:
    """Take the rows that the incumbent was trained on out of the usable ones, unless the user overrules that."""
    name, code = options.incumbent_column, "incumbent_trained_on"
    seen = usable & (table.frame[columns_beside(table, name, TRAINED_ON)] == "seen").any(axis=1).to_numpy()
    if not seen.any():
        return usable, []
    found = f"The incumbent {name!r} was trained on {seen.sum():,} of these {counted(int(usable.sum()), 'row')}"
    if options.as_is or code in options.ignore:
        message = f"{found}, so its scores are too good and it may be kept wrongly."
        return usable, [Note.warning(code, message), Note.warning(AUDIT_OVERRULED, message)]
    if (seen == usable).all():
        raise InputError(f"{found}, so none is left to judge it on.", "Add labelled rows that came later.")
    message = f"{found}, which are left out for every model: the others do not learn from them either."
    return usable & ~seen, [Note.warning(code, f"{message} {flag('ignore', code)} keeps them.")]


def recorded_prediction(table: Table, name: str, target: Target, role: str = "incumbent column") -> Prediction:
    column = table.frame[name]
    if name == target.name:
        raise InputError(f"{name!r} is the target, and cannot be --incumbent-column too.", "Name another column.")
    if target.task in UNSUPERVISED:
        raise InputError(f"--incumbent-column {name!r} needs a target to be scored against.", "Name another column.")
    if blanks := int(column.isna().to_numpy()[target.usable].sum()):
        remedy = "Every model must be scored on the same rows: fill them in, or remove those rows from the table."
        raise InputError(f"The {role} {name!r} is blank or infinite in {counted(blanks, 'row')}.", remedy)
    each = columns_beside(table, name, *target.class_names)
    if target.task == "multiclass" and len(each) == len(target.labels):
        chances = table.frame[each].to_numpy(float)
        return Prediction("probability", chances, chances.argmax(axis=1))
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


def recorded_notes(
    table: Table, recorded: Prediction, target: Target, development: np.ndarray, options: Options
) -> list[Note]:
    """Say what is taken on trust about the incumbent's column, and refuse one that runs the wrong way."""
    name, code, y = options.incumbent_column, "incumbent_reversed", target.y[development]
    if columns_beside(table, name, TRAINED_ON):
        # An export knows its classes and its training rows.
        return []
    message = (
        f"The scores in {name!r} are taken as production's. They must have been made before the labels were known: "
        "scores for rows that the model was trained on flatter it, and that cannot be seen from the table."
    )
    notes = [Note.warning("incumbent_column", message)]
    is_high = y if target.task == "binary" else (y > np.median(y)).astype(int)
    if target.task == "multiclass" or (area := backwards_area(is_high, recorded.take(development))) is None:
        return notes
    high = repr(target.positive) if target.positive else f"a high {target.name!r}"
    cause = f"The incumbent {name!r} ranks the rows backwards (ROC-AUC {area:.2f}): it must be high for {high}."
    if options.as_is or code in options.ignore:
        return [*notes, Note.warning(code, cause), Note.warning(AUDIT_OVERRULED, cause)]
    other = f", or give {flag('positive', target.class_names[0])}" if target.positive else ""
    raise InputError(cause, f"Reverse the scores{other}. If it is really that bad, give {flag('ignore', code)}.")
