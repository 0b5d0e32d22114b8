"""Scores on many data sets from any tool, reduced to one mean for each model and data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.words import find_column
from bakeoff.decision.across import perfect_score, share_a_scale
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, listed
from bakeoff.options import Options
from bakeoff.runs.across import DatasetScores, TableScore
from bakeoff.runs.descriptions import MetricSummary
from bakeoff.score_import.columns import natural_key, word
from bakeoff.score_import.direction import OTHER_SCORES, bare_name, direction_of, is_metric, known_metric
from bakeoff.score_import.layouts import as_long
from bakeoff.score_import.sources import load_sheet
from bakeoff.score_import.table import chosen_models, last_round, require_two_models

SUMMARY_ROW = r"(mean|average|avg|median)(_(rank|score)s?)?|ranks?|wins|std|sd"
FOLD_LABELS = ("repeat", "fold", "split")
# Scores of an unknown metric that differ by this factor between data sets are probably in their targets' units.
WIDEST_USUAL_RANGE = 100


def read_datasets(
    source: Any, options: Options, higher_is_better: bool | None
) -> tuple[list[DatasetScores], bool, list[Note]]:
    """Read each data set's mean scores. Also tell whether they must be compared by relative loss, and give notes."""
    sheet = load_sheet(source, options)
    notes = list(sheet.notes)
    column = find_column(str(options.dataset), list(sheet.written), "dataset")
    names = sheet.written[column]
    if (is_summary := names.map(word).astype(str).str.fullmatch(SUMMARY_ROW)).any():
        message = f"The rows labelled {listed(map(repr, names[is_summary].unique()))} are not data sets"
        notes.append(Note.warning("scores_summaries", f"{message}, and are left out."))
    long = as_long(sheet.take(~is_summary), options, notes)
    rows = chosen_models(long.rows, options)
    rows = pd.concat(last_round(own, options, notes) for _, own in rows.groupby("dataset", sort=False))
    require_two_models(rows)
    if len(lost := names[~is_summary & ~names.isin(rows["dataset"])].unique()):
        cause = f"No score of these models and this metric is left for {listed(map(repr, lost))}."
        raise InputError(cause, "Check --metric and --models, or remove those data sets from the table.")
    metrics = {}
    for name, own in rows.groupby("metric", sort=False):
        scores = own["score"].to_numpy()[np.isfinite(own["score"])]
        if not len(scores):
            raise InputError(f"There is no number among the scores of {name!r}.", "Check the column of scores.")
        given = None if rows["metric"].nunique() > 1 and is_metric(str(name)) else higher_is_better
        higher = direction_of(str(name), scores, given, long.from_scikit_learn, notes)
        metrics[name] = MetricSummary(str(name), str(name), higher), _perfect(str(name), scores, higher)

    models, tables = list(rows["model"].unique()), []
    for name, own in rows.groupby("dataset", sort=False):
        metric, perfect = metrics[own["metric"].iloc[0]]
        tables.append(DatasetScores(name=str(name), metric=metric, perfect=perfect, scores=_means(own, models)))
    relative = not share_a_scale([bare_name(table.metric.name) for table in tables])
    notes += _uneven_counts(rows)
    if not relative and not any(map(is_metric, map(str, metrics))):
        notes += _uneven_scales(rows)
    return tables, relative, list(dict.fromkeys(notes))


def _means(rows: pd.DataFrame, models: Sequence[str]) -> dict[str, TableScore]:
    """Average each model's scores on one data set, once they are seen to be from the same folds."""
    dataset, labels = rows["dataset"].iloc[0], [name for name in FOLD_LABELS if name in rows]
    by_model = {model: own for model, own in rows.groupby("model", sort=False) if np.isfinite(own["score"]).any()}
    folds = {
        model: sorted(tuple(map(natural_key, key)) for key in own[labels].to_numpy()) for model, own in by_model.items()
    }
    fullest = max(folds, key=lambda model: len(folds[model]), default=None)
    for model, keys in folds.items():
        if keys != folds[fullest]:
            raise InputError(
                f"In {dataset!r}, the {counted(len(keys), 'score')} of {model!r} and the {len(folds[fullest])} of "
                f"{fullest!r} are not from the same folds.",
                "Score every model on the same folds, and leave the score blank where it failed.",
            )
    return {model: _mean(by_model.get(model)) for model in models}


def _mean(rows: pd.DataFrame | None) -> TableScore:
    if rows is None:
        return TableScore(mean=None, failure="It has no score.")
    if missing := int((~np.isfinite(rows["score"])).sum()):
        # The other folds alone would flatter it.
        return TableScore(mean=None, failure=f"It has no score in {missing} of {len(rows)} folds.")
    is_timed = "fit_seconds" in rows and np.isfinite(rows["fit_seconds"]).all()
    seconds = float(rows["fit_seconds"].median()) if is_timed else None
    return TableScore(mean=float(rows["score"].mean()), fit_seconds=seconds)


def _perfect(metric: str, scores: np.ndarray, higher_is_better: bool) -> float:
    scorer = known_metric(metric)
    if scorer and scorer.higher_is_better == higher_is_better:
        perfect = perfect_score(scorer)
    else:
        perfect = 1.0 if higher_is_better and OTHER_SCORES.fullmatch(bare_name(metric)) else 0.0
    is_per_cent = perfect == 1 and scores.max() > 1
    return 100.0 if is_per_cent else perfect


def _uneven_counts(rows: pd.DataFrame) -> list[Note]:
    """Warn of a data set whose labels repeat more often than those of the others, as when two share a name."""
    keys = ["dataset", "model", *(name for name in FOLD_LABELS if name in rows)]
    times = rows.groupby(keys, sort=False).size().groupby("dataset", sort=False).max()
    if times.nunique() == 1:
        return []
    message = (
        f"{listed(map(repr, times.index[times > times.min()]))}: more scores than in the other data sets, with no "
        "label to tell them apart. They are averaged. If two data sets share a name, give each its own."
    )
    return [Note.warning("scores_repeated", message)]


def _uneven_scales(rows: pd.DataFrame) -> list[Note]:
    sizes = rows["score"].abs().groupby(rows["dataset"]).median()
    if sizes.max() <= max(1, WIDEST_USUAL_RANGE * sizes[sizes > 0].min()):
        return []
    message = (
        "The scores differ greatly in size between data sets, so the largest weigh most. If they are errors in each "
        "target's units, name them, such as --metric rmse, and they are compared by relative loss."
    )
    return [Note.warning("scores_scales", message)]
