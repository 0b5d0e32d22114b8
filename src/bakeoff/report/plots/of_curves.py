"""What the chosen model does with its main columns, from the curves that its fits stored."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.models.blend import with_weight
from bakeoff.report.blocks import Plot, Section
from bakeoff.report.plots.chart import Axis, Chart, Figure, Series
from bakeoff.report.view import RunView
from bakeoff.runs.stored_run import StoredRun

MOST_COLUMNS = 6
MOST_CLASSES = 8
MOST_LEVELS = 12

Curve = Mapping[str, Any]


def section(run: StoredRun, view: RunView) -> Section:
    return Section("What the model does with its main columns", [Plot(partial(curves, run, view))])


def curves(run: StoredRun, view: RunView) -> Figure | None:
    """Draw the mean over the folds for the columns that move the choice's prediction most, on one scale."""
    if (name := view.decision.model) is None:
        return None
    by_column: dict[str, list[Curve]] = {}
    for curve in (curve for fold in curves_by_fold(run, view, name) for curve in fold):
        by_column.setdefault(curve["column"], []).append(curve)
    if not by_column:
        return None
    main = sorted(by_column.values(), key=lambda folds: -sum(np.std(one["effects"]) for one in folds))[:MOST_COLUMNS]
    chance = f"chance of {view.plan.positive!r}" if view.plan.task == "binary" else "chance"
    units = {"probability": chance, "value": f"predicted {view.plan.target}"}
    reach = [effect for folds in main for one in folds for row in one["effects"] for effect in row]
    axis = Axis(f"change in {units.get(main[0][0].get('output', ''), 'score')}", limits=(min(reach), max(reach)))
    caption = (
        f"How the prediction of {name} moves from its average as one column is varied and the others stay as they are "
        f"(partial dependence). These are the {len(main)} of {len(by_column)} columns tried that move it most. "
        "A curve shows what the model learnt, and not a cause."
    )
    if len(main[0]) > 1:
        caption += " It is a mean over the folds" + (", each in grey." if len(main[0][0]["effects"]) == 1 else ".")
    if len(view.result.data.labels) > MOST_CLASSES:
        caption += f" The first {MOST_CLASSES} classes are shown."
    return Figure(f"The curves of {name}", caption, [_chart(folds, axis, view.result.data.labels) for folds in main])


def curves_by_fold(run: StoredRun, view: RunView, name: str) -> list[Sequence[Curve]]:
    """Read a model's curves from its last round up to the deciding one. Only the first repeat's fits have any."""
    keys = run.keys.jobs.get(str(min(view.models[name].round, view.decision.round)), {}).get(name, ())
    folds = []
    for facts in map(run.store.facts, dict.fromkeys(keys)):
        if weights := facts.member_keys and with_weight(facts.params):
            members = [run.store.facts(facts.member_keys[member]).curves for member in weights]
            folds.append(_blended(members, list(weights.values())))
        else:
            folds.append(facts.curves)
    return list(filter(None, folds))


def _blended(members: Sequence[Sequence[Curve]], weights: Sequence[float]) -> Sequence[Curve]:
    if not all(members) or any("output" not in curves[0] for curves in members):
        return []
    return [
        {**each[0], "effects": np.average([one["effects"] for one in each], axis=0, weights=weights)}
        for each in zip(*members, strict=True)
    ]


def _chart(folds: Sequence[Curve], axis: Axis, labels: Sequence[object]) -> Chart:
    title, kind = folds[0]["column"], folds[0]["kind"]
    tables = [
        pd.DataFrame(np.transpose(one["effects"]), list(map(_year, one["x"])) if kind == "date" else one["x"])
        for one in folds
    ]
    levels: list[str] = []
    if kind == "category":
        mean = pd.concat(tables).groupby(level=0, sort=False).mean().head(MOST_LEVELS)
        levels = list(mean.index)
        tables = [table.reindex(levels).reset_index(drop=True) for table in (mean, *tables)]
        if (count := folds[0].get("levels", 0)) > len(levels):
            title += f" (the {len(levels)} commonest of {count:,} levels)"
    else:
        # Each fold has values of its own, so its line is read off at common ones.
        across = np.unique(np.concatenate([table.index for table in tables]))
        low, high = max(table.index.min() for table in tables), min(table.index.max() for table in tables)
        # Folds that follow time may share no span.
        across = across[(low <= across) & (across <= high)] if low < high else across
        heights = [[np.interp(across, table.index, table[code]) for code in table] for table in tables]
        tables = [pd.DataFrame(np.mean(heights, axis=0).T, across), *tables]
    mean, *others = tables
    is_single = len(mean.columns) == 1
    series = [
        Series(list(mean[code].items()), "marks" if levels else "line", code, "" if is_single else str(labels[code]))
        for code in mean.columns[:MOST_CLASSES]
    ]
    series += [Series(list(table[0].items()), "dots" if levels else "thread") for table in others if is_single]
    return Chart(title, Axis("year" if kind == "date" else title, names=levels), axis, series)


def _year(written: str) -> float:
    moment = datetime.fromisoformat(written)
    return moment.year + (moment.timetuple().tm_yday - 1 + moment.hour / 24 + moment.minute / 1440) / 366
