"""A finished run in each format, and the files that are derived from it."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from bakeoff.metrics.metric import COST_COLUMNS, DESIGN_COLUMNS, labels_of
from bakeoff.metrics.prediction import Prediction
from bakeoff.report.blocks import Report
from bakeoff.report.latex import latex_table
from bakeoff.report.markdown import as_markdown
from bakeoff.report.outlines import compose
from bakeoff.report.page import PAGE_FILE, as_page
from bakeoff.report.plots.ranks import RankDiagram
from bakeoff.report.spreadsheet import safe_csv
from bakeoff.report.terminal import as_text, first_screen
from bakeoff.runs.results import AcrossResult, BaseResult, ComparisonResult, RunResult, as_plain
from bakeoff.runs.stored_run import StoredRun
from bakeoff.score_import.layouts import SIZE_COLUMNS
from bakeoff.score_import.table import fold_sizes

# "text" is the first screen, and "details" the whole report in the same form.
Format = Literal["text", "details", "md", "json", "html"]
REPORT_FILES = ("result.json", "report.md", PAGE_FILE)
ACROSS_FILES = (*REPORT_FILES, "table.tex", "ranks.svg", "scores.csv")


def render(run: StoredRun, format: Format) -> str:
    return as_json(run.record) if format == "json" else formatted(compose(run), format)


def formatted(report: Report, format: Format) -> str:
    return {"text": first_screen, "details": as_text, "md": as_markdown, "html": as_page}[format](report)


def as_json(value: Any) -> str:
    return json.dumps(value, indent=1, allow_nan=False)


def report_files(run: StoredRun) -> dict[str, str]:
    """Make the files that a result leaves. result.json comes first, since it marks a folder as the command's own."""
    result, report = run.result, compose(run)
    texts = as_json(run.record) + "\n", as_markdown(report) + "\n", as_page(report)
    files = dict(zip(REPORT_FILES, texts, strict=True))
    if isinstance(result, RunResult):
        return files | {"scores.csv": safe_csv(score_table(result))}
    if not isinstance(result, AcrossResult):
        return files
    files |= {"table.tex": latex_table(result), "ranks.svg": RankDiagram.of(result.across).svg + "\n"}
    # Scores from another tool are in a file already, which may be this very one.
    return files | {"scores.csv": safe_csv(across_table(result))} if result.fitted else files


def across_table(result: AcrossResult) -> pd.DataFrame:
    """Make a table with a row for each data set and model, and NaN for the score of a model that failed."""
    ranks = {model.name: model.ranks for model in result.across.models}
    rows = [
        (table.name, model, table.metric.name, score.mean, ranks[model][at], score.fit_seconds)
        for at, table in enumerate(result.tables)
        for model, score in table.scores.items()
    ]
    frame = pd.DataFrame(rows, columns=["dataset", "model", "metric", "score", "rank", "fit_seconds"])
    return frame.astype({"score": float, "fit_seconds": float})


def score_table(result: BaseResult) -> pd.DataFrame:
    """
    Make a table with a row for each model, round, repeat and fold, and NaN where a metric or a cost is not known.

    Folds that follow time, or that the user gave, also have their sizes, which the paired test depends on.
    """
    assert isinstance(result, ComparisonResult)
    metrics = [metric.name for metric in result.metrics]
    table = pd.DataFrame(
        [as_plain(row) | row.metrics for row in result.scores], columns=[*DESIGN_COLUMNS, *metrics, *COST_COLUMNS]
    )
    if (sizes := fold_sizes(result)) is not None and len(table):
        columns = [*DESIGN_COLUMNS, *metrics, *SIZE_COLUMNS, *COST_COLUMNS]
        table = table.merge(sizes, how="left", on=["repeat", "fold"])[columns]
    table["round"] = table["round"].astype(int)
    return table.astype(dict.fromkeys((*metrics, *(cost for cost in COST_COLUMNS if table[cost].isna().any())), float))


def prediction_table(run: StoredRun, result: ComparisonResult) -> pd.DataFrame:
    """Make a table of every model's out-of-fold predictions. Imported scores have none, and give no rows."""
    rounds = dict.fromkeys((score.model, int(score.round)) for score in result.scores)
    parts = [
        pd.DataFrame(
            {"model": model, "round": round, "repeat": fold.repeat, "fold": fold.number, "row": fold.test}
            | _prediction_columns(run.run_result, run.rows["y"][fold.test], prediction)
        )
        for model, round in rounds
        for fold, prediction in run.predictions(model, round)
    ]
    empty = pd.DataFrame(columns=["model", "round", "repeat", "fold", "row", "prediction"])
    return pd.concat(parts, ignore_index=True) if parts else empty


def _prediction_columns(result: RunResult, y: np.ndarray, prediction: Prediction) -> dict[str, Any]:
    labels, threshold = result.data.labels, prediction.thresholds.get(result.metric.name)
    actual = {"actual": np.array(labels)[y] if labels else y} if result.plan.target else {}
    return actual | prediction_columns(prediction, labels) | ({} if threshold is None else {"threshold": threshold})


def prediction_columns(prediction: Prediction, labels: Sequence[Any]) -> dict[str, Any]:
    """Name what a model said: its `prediction`, and its score for the positive class or for each of several."""
    values, output = prediction.values, prediction.output
    if not labels:
        return {"prediction": values}
    columns = {"prediction": np.array(labels)[labels_of(prediction)]}
    if values.ndim == 2:
        return columns | {f"{output}[{label}]": column for label, column in zip(labels, values.T, strict=True)}
    return columns if output == "label" else columns | {output: values}
