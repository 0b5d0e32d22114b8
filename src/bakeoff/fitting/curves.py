"""What any model does with each column: its partial dependence (Friedman, 2001) on a few of a fold's test rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.models.fitted import FittedModel
from bakeoff.splits.folds import Fold

QUANTILES = np.linspace(0.02, 0.98, 11)
MOST_LEVELS = 12
MOST_COLUMNS = 30
SAMPLE_ROWS = 2000
# The rows that are predicted for all curves together: as many as the fold tests on, within these limits.
FEWEST_PREDICTED, MOST_PREDICTED = 1500, 20_000


def curves_of(fitted: FittedModel, dataset: Dataset, fold: Fold) -> list[dict[str, Any]]:
    """
    Set one column at a time to each of its typical values, and average the predictions. Free text has no curve.

    A curve has a `column`, its `kind`, the values `x`, and the number of `levels` if it is a category. `effects` has
    one list, or one for each of several classes: how far the `output` lies from its `mean`. Every model gets the same
    rows and values on the same fold, so a blend's curves are the weighted average of its members'.
    """
    sample = dataset.features.iloc[_sample(fold.test)]
    read_by_steps = {name for step in fitted.steps for name in step.reads}
    names = [name for name in sample if dataset.kinds[name] != "text" and name not in read_by_steps]
    if len(names) > MOST_COLUMNS:
        names = _most_related(names, dataset.take(_sample(fold.train)))
    grids = {name: grid for name in names if len(grid := _grid(sample[name], dataset.kinds[name])) > 1}
    if not grids:
        return []
    ends = np.cumsum([len(grid) for grid in grids.values()])
    each = min(np.clip(len(fold.test), FEWEST_PREDICTED, MOST_PREDICTED) // ends[-1], len(sample))
    rows = sample.iloc[np.tile(np.arange(each), ends[-1])].copy()
    for (name, grid), end in zip(grids.items(), ends, strict=True):
        values = rows[name].array.copy()
        values[(end - len(grid)) * each : end * each] = grid.index.array.repeat(each)
        rows[name] = values
    prediction, curves = fitted.predict(rows), []
    if prediction.output == "label" and dataset.task == "multiclass":
        return []
    means = prediction.values.reshape(ends[-1], each, -1).mean(axis=1)
    for (name, grid), heights in zip(grids.items(), np.split(means, ends[:-1]), strict=True):
        kind, mean = dataset.kinds[name], np.average(heights, axis=0, weights=grid.to_numpy())
        curve = {"column": name, "kind": kind, "x": _plain(grid.index, kind), "output": prediction.output}
        curve |= {"effects": (heights - mean).T.tolist(), "mean": mean.tolist()}
        curves.append(curve | {"levels": len(sample[name].cat.categories) if kind == "category" else 0})
    return curves


def _sample(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(len(rows), SAMPLE_ROWS), replace=False)


def _most_related(names: Sequence[str], rows: Dataset) -> list[str]:
    """Keep the columns whose levels, or tenths, tell the target apart best: by the variance between their means."""
    targets = np.eye(rows.class_count)[rows.y] if rows.class_count else rows.y[:, None]
    targets = targets - targets.mean(axis=0)

    def between(name: str) -> float:
        column, is_category = rows.features[name].values, rows.kinds[name] == "category"
        values, codes = np.unique(column.codes if is_category else column, return_inverse=True)
        bins = codes if is_category or len(values) <= 10 else codes * 10 // len(values)
        counts = np.bincount(bins)
        return sum((np.bincount(bins, target) ** 2 / counts).sum() for target in targets.T) / max(len(counts) - 1, 1)

    return sorted(names, key=between, reverse=True)[:MOST_COLUMNS]


def _grid(column: pd.Series, kind: str) -> pd.Series:
    """Choose the values to show, as the index of their weights."""
    counts = column.value_counts()
    if kind == "category":
        return counts[counts > 0].head(MOST_LEVELS)
    if len(counts) > len(QUANTILES):
        counts = column.quantile(QUANTILES, interpolation="nearest").value_counts()
    return counts.sort_index()


def _plain(values: pd.Index, kind: str) -> list[Any]:
    if kind == "date":
        return [moment.isoformat() for moment in values]
    return [str(level) for level in values] if kind == "category" else values.tolist()
