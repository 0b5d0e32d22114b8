"""Score new rows with a confirmed model, from its run folder or its export."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.read import read_cells
from bakeoff.data.words import matching
from bakeoff.errors import InputError
from bakeoff.handoff.export import EXPORTED_FILES
from bakeoff.handoff.reasons import contributions, largest_reasons
from bakeoff.metrics.catalogue import default_metric
from bakeoff.metrics.prediction import Prediction
from bakeoff.metrics.top_share import highest_share
from bakeoff.models.custom.unsupervised import score_rows
from bakeoff.notes import Note, counted, flag
from bakeoff.options import UNSUPERVISED, Task
from bakeoff.plan import saved
from bakeoff.plan.declaration import require_exposure
from bakeoff.report.formats import prediction_columns
from bakeoff.runs.folder import LOCK_FILE
from bakeoff.trained.asking import ask, predicting
from bakeoff.trained.model import Confirmation, TrainedModel

RUN_FILES = (saved.STORE_FILE, saved.PLAN_FILE, saved.DATA_FILE, saved.HOLDOUT_FILE, saved.FOLDS_FILE, LOCK_FILE)
DERIVED_FILES = ("result.json", "scores.csv", "report.md", "report.html", *EXPORTED_FILES)
NOT_CSV = (".parquet", ".xlsx", ".xls", ".json", ".gz")
SKIPS = ("skipped_row", "empty_rows")


@dataclass(frozen=True, eq=False)
class PredictedRows:
    frame: pd.DataFrame
    notes: tuple[Note, ...]
    # How the labels were called and what the reasons measure, where there are any.
    remarks: tuple[str | None, ...]
    # Each column's contribution to each row, if reasons were asked for.
    contributions: pd.DataFrame | None


def score_new_rows(
    model: TrainedModel,
    source: object,
    given: Mapping[str, Any],
    *,
    top: float | None = None,
    reasons: int = 0,
    log: bool = False,
) -> PredictedRows:
    """
    Predict each row of a table. `given` holds the reading options that the user typed.

    With `top`, that share of the rows is called positive, highest scores first, whatever the model's threshold.
    """
    about, features = model.confirmation, list(model.reading.columns)
    assert about is not None
    _require_reasons(about, reasons)
    table, options = about.read(source, model.reading, features, given)
    if exposure := about.options.get("exposure"):
        require_exposure(table, exposure, np.ones(len(table.frame), bool))
    rows, rule, effects, on_reasons = model.typed(table.frame), about.rule, None, None
    if top is not None and about.task != "binary":
        cause = f"--top calls a share of the rows positive, which takes two classes, and this task is {about.task}."
        raise InputError(cause, "Leave out --top, and sort the scored rows by the column that matters to you.")
    if about.task in UNSUPERVISED:
        answers = _without_a_target(model, about.task, rows)
    else:
        prediction = ask(model, rows, about.task, about.labels)[0]
        if top is not None:
            prediction, rule = _calling_the_top(about, prediction, top)
        answers = prediction_columns(prediction, about.labels)
        if model.ranges:
            answers["low"], answers["high"] = model.ranges.bounds(prediction.values, rows).T
    cells = read_cells(source, options, features)
    if reasons:
        effects = contributions(model, rows, prediction, log=log)
        written = [name if name in cells else matching(name, list(cells))[0] for name in effects.columns[1:]]
        answers |= largest_reasons(effects.iloc[:, 1:], cells[written], reasons)
        on_reasons = _what_reasons_measure(about, **effects.attrs)
    keys = {name for key in (*about.identifiers, *about.group) for name in matching(key, list(cells))}
    names = {name: cells[name] for name in cells if name in keys} or {"row": np.arange(1, len(cells) + 1)}
    # The answers keep their names, which other programs rely on.
    columns = {f"{name}_" if name in answers else name: values for name, values in names.items()} | answers
    # Skipped rows are told of, since they make the output shorter than the file.
    on_file = [one for one in table.notes_about(features) if one.level == "warning" or one.code in SKIPS]
    notes = (*model.notes, *about.doubts, *on_file, *model.unlike_training(rows))
    return PredictedRows(pd.DataFrame(columns), notes, (rule, on_reasons), effects)


def _require_reasons(about: Confirmation, count: int) -> None:
    if not isinstance(count, Integral) or count < 0:
        raise InputError(f"--reasons cannot be {count!r}.", "Give the number of reasons for each row, such as 3.")
    if count and about.task in UNSUPERVISED:
        raise InputError(f"Reasons explain a predicted target, and this task is {about.task}.", "Leave them out.")


def _what_reasons_measure(about: Confirmation, scale: str, exact: bool) -> str:
    whose = {"binary": repr(about.positive), "multiclass": "the predicted class"}.get(about.task, "the prediction")
    how = "" if exact else ", as estimated by sampling"
    return f"A reason's effect is what it adds to the {scale.replace('_', ' ')} of {whose}{how}."


def _calling_the_top(about: Confirmation, prediction: Prediction, top: float) -> tuple[Prediction, str]:
    if not isinstance(top, Real) or not 0 < top <= 1:
        raise InputError(f"--top must be above 0 and up to 1, not {top!r}.", "Write it as a share, as in --top 0.1.")
    if prediction.output == "label":
        cause = f"--top ranks the rows by their scores, and {about.model!r} gives only labels."
        raise InputError(cause, "Leave out --top, or confirm a model that has predict_proba or decision_function.")
    scores, called = prediction.values, highest_share(prediction.values, top)
    rule = f"Called {about.positive!r}: the {called.sum():,} of {counted(len(called), 'row')} with the highest scores."
    if np.isin(scores[~called], scores[called]).any():
        rule += " Rows tie at the cut, and the earlier ones in the file were taken."
    return replace(prediction, labels=called.astype(int)), rule


def _without_a_target(model: TrainedModel, task: Task, rows: pd.DataFrame) -> dict[str, Any]:
    with predicting(model):
        last, X = model.estimator["model"], model.estimator["prepare"].transform(rows)
        groups = {"prediction": np.ravel(last.predict(X.copy()))} if hasattr(last, "predict") else {}
        return groups | {default_metric(task, None): score_rows(last.estimator, X, task).values}


def check_destination(out: Path, source: Path, folder: Path) -> None:
    remedy = f"Choose another file, such as {flag('out', 'scored.csv')}."
    precious = [source, *(folder / name for name in (*RUN_FILES, *DERIVED_FILES))]
    if out.exists() and (same := [path for path in precious if path.exists() and out.samefile(path)]):
        what = "the rows that are to be scored" if same[0] is source else f"a file of {folder}"
        raise InputError(f"{flag('out', out)} would overwrite {what}.", remedy)
    if out.exists() and not out.is_file():
        raise InputError(f"{flag('out', out)} is not a file.", remedy)
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {str(out.parent)!r} for --out.", "Make it first.")
    if out.suffix.lower() in NOT_CSV:
        raise InputError(f"The scores are written as CSV, and {out.name!r} would say otherwise.", remedy)
