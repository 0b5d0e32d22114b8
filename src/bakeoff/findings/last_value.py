"""The warning that, on rows in order of time, repeating the last known value beats every model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.decision.standings import Evaluation
from bakeoff.fitting.training import choose_thresholds
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import Note
from bakeoff.options import UNSUPERVISED
from bakeoff.plan.plan import Plan
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Fold

UNKNOWN = -1
STANDARD_ERRORS = 3


def last_value_notes(plan: Plan, evaluation: Evaluation) -> list[Note]:
    """Score the last known value on the plan's folds, and warn if no model of any round has a better mean."""
    design, metric, dummy = plan.dataset.design, plan.metric, evaluation.defaults.dummy
    models = [entry for standings in evaluation.standings for entry in standings.entries]
    if design.times is None or plan.target.task in UNSUPERVISED or not models:
        return []
    rows = plan.development_set
    latest = latest_known(rows.design)
    known = np.flatnonzero(latest != UNKNOWN)
    # Where the last class tells nothing, it would still beat models that have learnt nothing, by luck.
    if rows.class_count and _persistence(rows, latest, known) * np.sqrt(len(known)) < STANDARD_ERRORS:
        return []
    score = float(np.mean([_score(rows, latest, plan.in_development_set(fold), metric) for fold in plan.folds.folds]))
    if not all(metric.sign * (score - model.mean) > 0 for model in (*models, *filter(None, [dummy]))):
        return []
    best = max(models, key=lambda model: metric.sign * model.mean)
    whose = f" of the same {design.group_name!r}" if design.groups is not None else ""
    message = (
        f"Repeating the last known {plan.target.name!r}{whose} beats every model: its {metric.title} is {score:.4g}, "
        f"where the best, {best.name!r}, has {best.mean:.4g}. If that value is known when you predict, add it as a "
        "column. If it arrives later, give the wait with --gap."
    )
    return [Note.warning("last_value_wins", message)]


def latest_known(design: Design) -> np.ndarray:
    """
    For each row, find the latest row whose target was known by then: an earlier one, by at least the gap.

    It is of the same group where that has one, and otherwise of any. Where there is none at all, it is UNKNOWN.
    """
    assert design.times is not None
    order = np.argsort(design.times, kind="stable")
    times = design.times[order]
    # How many rows, in order of time, are known at each.
    known = np.searchsorted(times, times - design.gap, "right") if design.gap else np.searchsorted(times, times)
    latest = known - 1
    if design.groups is not None:
        groups = design.groups[order]
        asking = pd.DataFrame({"group": groups, "place": latest})
        answering = pd.DataFrame({"group": groups, "place": np.arange(len(order)), "found": np.arange(len(order))})
        in_group = pd.merge_asof(asking, answering, on="place", by="group")["found"].to_numpy(float)
        latest = np.where(np.isnan(in_group), latest, in_group).astype(int)
    found = np.empty(len(order), int)
    found[order] = np.where(latest < 0, UNKNOWN, order[latest])
    return found


def _class_shares(rows: Dataset, among: np.ndarray) -> np.ndarray:
    counts = rows.design.class_counts(among) + 1
    return counts / counts.sum()


def _persistence(rows: Dataset, latest: np.ndarray, among: np.ndarray) -> float:
    """Measure how often the class repeats beyond chance, from 0 to just short of 1, as Cohen's kappa does."""
    by_chance = float(np.sum(_class_shares(rows, among) ** 2))
    repeats = np.sum(rows.y[among] == rows.y[latest[among]]) / (len(among) + 1)
    return max(0.0, float(repeats - by_chance) / (1 - by_chance))


def _score(rows: Dataset, latest: np.ndarray, fold: Fold, metric: Scorer) -> float:
    if (latest[fold.test] == UNKNOWN).any():
        return np.nan
    y, last = rows.y, rows.y[latest]
    if not rows.class_count:
        return metric.probe(y[fold.test], Prediction("value", last[fold.test]), rows.weights_of(fold.test))
    # A class is repeated with the confidence that the training rows warrant, since certainty would ruin a log loss.
    train = fold.train[latest[fold.train] != UNKNOWN]
    trust, shares = _persistence(rows, latest, train), _class_shares(rows, train)
    chances = trust * np.eye(rows.class_count)[last] + (1 - trust) * shares
    said = Prediction("probability", chances[:, 1] if rows.task == "binary" else chances, last)
    cuts = choose_thresholds([metric], y[train], said.take(train), rows.weights_of(train)) if len(train) else {}
    return metric.probe(y[fold.test], replace(said, thresholds=cuts).take(fold.test), rows.weights_of(fold.test))
