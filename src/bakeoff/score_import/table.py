"""Per-fold scores from any tool, read into one paired table."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.words import matching
from bakeoff.decision.resampling import forward_ratio
from bakeoff.errors import InputError, nearest
from bakeoff.metrics.metric import COST_COLUMNS
from bakeoff.notes import Note, counted, listed
from bakeoff.options import Options
from bakeoff.runs.results import BaseResult, PlanResult, RunResult, read_result
from bakeoff.score_import.columns import is_search
from bakeoff.score_import.direction import direction_of, known_metric
from bakeoff.score_import.layouts import SIZE_COLUMNS, as_long
from bakeoff.score_import.pairing import PairedScores, pair
from bakeoff.score_import.sources import load_sheet


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Paired scores. Each array has one finite number per fold, in the same order for every model."""

    metric: str
    higher_is_better: bool
    folds: int
    repeats: int
    # Test rows over training rows, where the folds are known not to be k-fold.
    test_train_ratio: float | None
    scores: Mapping[str, np.ndarray]
    # By cost, such as fit_seconds, and then by model. Each is empty unless every model has it on every fold.
    costs: Mapping[str, Mapping[str, np.ndarray]]
    # How many models the intervals must allow for: finalists were picked on these same folds from all of round 1.
    candidates: int
    # The default of a metric that is known by name.
    margin: float | None
    notes: tuple[Note, ...]


def read_scores(source: Any, options: Options, higher_is_better: bool | None = None) -> ScoreTable:
    """Read any tool's fold scores, by `metric`, `folds`, `repeats`, `models`, `drop` and the file options."""
    if options.time or options.group:
        cause = (
            f"{'time' if options.time else 'group'}= cannot be allowed for: fold scores do not say how rows were split."
        )
        raise InputError(cause, "Leave it out if the folds were k-fold, or run the models with bakeoff.compare.")
    sheet = load_sheet(source, options)
    notes = list(sheet.notes)
    long = as_long(sheet, options, notes)
    rows = chosen_models(long.rows, options)
    last = _without_failed(last_round(rows, options, notes), options, notes, in_any_fold=is_search(sheet.frame))
    require_two_models(last)
    metric = str(last["metric"].iloc[0])
    paired = pair(last, options, sheet.folds, notes)
    scores = paired.by_model("score")
    higher = direction_of(metric, last["score"].to_numpy(), higher_is_better, long.from_scikit_learn, notes)
    leading = (max if higher else min)(float(values.mean()) for values in scores.values())
    scorer = known_metric(metric)
    return ScoreTable(
        metric=metric,
        higher_is_better=higher,
        folds=paired.folds,
        repeats=paired.repeats,
        test_train_ratio=_ratio_of_own_scores(source, paired, notes) if long.from_bakeoff else paired.test_train_ratio,
        scores=scores,
        costs={cost: paired.by_model(cost) for cost in COST_COLUMNS},
        candidates=rows["model"].nunique(),
        # The margin of a likelihood depends on the number of features, which scores do not tell.
        margin=None if scorer is None or scorer.name == "log_likelihood" else scorer.default_margin(leading),
        notes=tuple(notes),
    )


def _without_failed(rows: pd.DataFrame, options: Options, notes: list[Note], *, in_any_fold: bool) -> pd.DataFrame:
    """Set aside the models that have no score at all or, as a search does, those that lack one in any fold."""
    has_failed = (~np.isfinite(rows["score"])).groupby(rows["model"], sort=False).agg("any" if in_any_fold else "all")
    failed = list(has_failed.index[has_failed])
    if not failed or options.incumbent in failed or len(has_failed) - len(failed) < 2:
        return rows
    notes.append(Note.warning("scores_failed", f"Set aside, since they failed to score: {listed(map(repr, failed))}."))
    return rows[~rows["model"].isin(failed)]


def require_two_models(rows: pd.DataFrame) -> None:
    if (count := rows["model"].nunique()) < 2:
        raise InputError(
            f"A comparison needs two models, and these scores have {count}{': ' if count else ''}"
            f"{', '.join(map(repr, rows['model'].unique()))}.",
            "Give a column for each model, or the columns model, fold and score.",
        )


def chosen_models(rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    names = list(rows["model"].unique())
    for name in options.models:
        if not matching(name, names):
            raise InputError(f"There are no scores of {name!r}, which --models names.", nearest(name, names))
    wanted = {found for name in options.models for found in matching(name, names)} or set(names)
    return rows[rows["model"].isin(wanted)]


def last_round(rows: pd.DataFrame, options: Options, notes: list[Note]) -> pd.DataFrame:
    """Keep the scores of one round, since a tuned score is never compared with an untuned one."""
    if "round" not in rows or rows["round"].nunique() < 2:
        return rows
    if "repeat" not in rows and options.repeats == rows["round"].nunique():
        return rows.rename(columns={"round": "repeat"})
    models = rows.groupby("round")["model"].nunique()
    enough = models[models >= (rows["model"].nunique() if options.models else 2)]
    if enough.empty:
        raise InputError(
            f"No round has scores of {listed(map(repr, rows['model'].unique()))} together.",
            "Scores are compared within one round. Remove the round column if it means something else.",
        )
    used = enough.index[-1]
    message = f"Of {counted(len(models), 'round')}, round {used} is used, with {counted(enough.iloc[-1], 'model')}."
    if "repeat" not in rows:
        message += f" If the rounds are repeats of the folds, give --repeats {len(models)}."
    notes.append(Note("info" if "repeat" in rows else "warning", "scores_round", message))
    return rows[rows["round"] == used]


def _ratio_of_own_scores(source: Any, paired: PairedScores, notes: list[Note]) -> float | None:
    """Test rows over training rows, from the scores' own columns or the run folder around them. None means k-fold."""
    rows = next(iter(paired.rows.values()))
    if set(SIZE_COLUMNS) <= set(rows):
        trained, tested = rows[list(SIZE_COLUMNS)].to_numpy().T
        if not ((trained > 0) & (tested > 0)).all():
            cause = "The columns n_train and n_test do not give a number of rows for every fold."
            raise InputError(cause, "Write the file again with bakeoff report.")
        return forward_ratio(tested, trained)
    if not isinstance(source, str | os.PathLike):
        return None
    folder = Path(source).expanduser().parent
    try:
        if (folder / "result.json").is_file():
            return _ratio_in_result(read_result(json.loads((folder / "result.json").read_bytes())), rows)
        if (folder / "plan.toml").is_file():
            return _ratio_in_plan(tomllib.loads((folder / "plan.toml").read_text("utf-8-sig")), paired, notes)
    except (OSError, ValueError, LookupError, TypeError):
        message = "The run's files beside these scores cannot be read. If its folds followed time, the intervals are"
        notes.append(Note.warning("scores_sizes", f"{message} too narrow."))
    return None


def fold_sizes(result: BaseResult) -> pd.DataFrame | None:
    """Tabulate each fold's n_train and n_test. Return None where bakeoff drew k-fold, or no folds at all."""
    if not isinstance(result, PlanResult) or result.design.split not in ("time", "given"):
        return None
    sizes = [(one.repeat, one.fold, one.train, one.test) for one in result.design.folds]
    return pd.DataFrame(sizes, columns=["repeat", "fold", *SIZE_COLUMNS])


def _ratio_in_result(result: BaseResult, rows: pd.DataFrame) -> float | None:
    """Take the ratio from a result's folds, unless it lacks these very scores and so is another run's."""
    if not isinstance(result, RunResult):
        return None
    recorded = np.array([value for score in result.scores for value in score.metrics.values()], dtype=float)
    sizes = fold_sizes(result)
    if sizes is None or len(sizes) != len(rows) or not all(np.isclose(recorded, one).any() for one in rows["score"]):
        return None
    return forward_ratio(sizes["n_test"].to_numpy(), sizes["n_train"].to_numpy())


def _ratio_in_plan(plan: dict[str, Any], paired: PairedScores, notes: list[Note]) -> float | None:
    if not plan.get("time") or paired.repeats > 1:
        return None
    message = (
        "The plan.toml beside these scores follows time, but does not give the sizes of its folds. They are taken to "
        "be equal, so the intervals may differ from the run's. bakeoff report writes a scores.csv that has the sizes."
    )
    notes.append(Note.warning("scores_sizes", message))
    return forward_ratio(np.ones(paired.folds), np.arange(1, paired.folds + 1))
