"""The curve of each column in an additive model, from the facts of its fits."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from bakeoff.report.plots.chart import Axis, Chart, Figure, Series
from bakeoff.report.view import RunView
from bakeoff.runs.stored_run import StoredRun

MOST_COLUMNS = 12
MOST_CLASSES = 8

Curve = Mapping[str, Any]


def curves(run: StoredRun, view: RunView) -> Figure | None:
    """Draw the curves of the chosen model or, if it has none, of the first model that has."""
    for name in sorted(view.models, key=lambda name: name != view.decision.model):
        if folds := curves_by_fold(run, view, name):
            return _figure(name, folds, view)
    return None


def curves_by_fold(run: StoredRun, view: RunView, name: str) -> list[Sequence[Curve]]:
    """Read the first repeat of the model's last round, starting with the fold that trained on most rows."""
    rounds = [keys[name] for _, keys in sorted(run.keys.jobs.items()) if keys.get(name)]
    if not rounds:
        return []
    first = [(fold, key) for fold, key in zip(run.folds.folds, rounds[-1], strict=False) if fold.repeat == 0]
    first.sort(key=lambda pair: -len(pair[0].train))
    return [found for _, key in first if (found := run.store.facts(key).curves)]


def _figure(name: str, folds: list[Sequence[Curve]], view: RunView) -> Figure:
    shown = sorted(folds[0], key=lambda curve: -np.ptp(curve["effects"]))[:MOST_COLUMNS]
    unit = {"regression": "the prediction", "binary": "the log odds"}.get(view.plan.task or "", "each class's score")
    unit = "the log of the prediction" if shown[0].get("is_log") else unit
    charts = []
    for curve in shown:
        others = [other for fold in folds[1:] for other in fold if other["column"] == curve["column"]]
        charts.append(_chart(curve, others, view.result.data.labels or ()))
    caption = f"What each column adds to {unit} of {name}, with the other columns held still."
    if len(shown[0]["effects"]) == 1:
        caption += " The grey lines and dots are the other folds of the first repeat."
    if len(folds[0]) > len(shown):
        caption += f" These are the {len(shown)} of {len(folds[0])} columns that move it most."
    return Figure("Each column's curve", f"{caption} A curve shows what the model learnt, and not a cause.", charts)


def _chart(curve: Curve, others: Sequence[Curve], labels: Sequence[object]) -> Chart:
    levels = curve["x"] if curve["kind"] == "category" else ()

    def points(of: Curve, effects: Sequence[float]) -> list[tuple[float, float]]:
        pairs = zip(of["x"], effects, strict=True)
        if levels:
            return [(levels.index(level), effect) for level, effect in pairs if level in levels]
        return [(_year(x) if of["kind"] == "date" else x, effect) for x, effect in pairs]

    series = []
    is_single = len(curve["effects"]) == 1
    if is_single:
        series += [Series(points(other, other["effects"][0]), "dots" if levels else "thread") for other in others]
    for place, effects in enumerate(curve["effects"][:MOST_CLASSES]):
        label = "" if is_single else str(labels[curve["classes"][place]])
        series.append(Series(points(curve, effects), "marks" if levels else "line", place, label))
    across = Axis("year" if curve["kind"] == "date" else curve["column"], names=levels)
    return Chart(curve["column"], across, Axis("effect"), series)


def _year(written: str) -> float:
    moment = datetime.fromisoformat(written)
    return moment.year + (moment.timetuple().tm_yday - 1 + moment.hour / 24) / 366
