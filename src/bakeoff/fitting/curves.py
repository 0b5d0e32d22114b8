"""Each column's curve in an additive model: what the column adds to the prediction, over its range."""

from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.models.builtin.penalised import POWER
from bakeoff.models.fitted import FittedModel
from bakeoff.quiet import quietly

QUANTILES = np.linspace(0.02, 0.98, 17)
MOST_LEVELS = 12
# Bounds the memory that the prepared rows of a wide table take.
COLUMNS_AT_ONCE = 40


def has_curves(fitted: FittedModel) -> bool:
    """Tell whether this is `gam` or `glm`. With derived columns, no column has a curve to itself."""
    preparation = fitted.candidate.preparation
    is_additive = preparation.has_splines or (preparation.is_for_linear and POWER in fitted.params)
    return is_additive and not preparation.derives


def curves_of(fitted: FittedModel, training: Dataset) -> list[dict[str, Any]]:
    """
    Vary one column of a row at a time. Since the model is additive, any row gives the same curves.

    A curve has a `column`, its `kind`, the values `x`, and `effects`: one list for a number or for two classes, and
    otherwise one for each of `classes`. Effects are centred on the training rows. Free text has no curve.
    With `is_log`, the model has a log link, and an effect is the log of a multiplier.
    """
    frame, kinds = training.features, training.kinds
    columns = [name for name in fitted.candidate.feature_names(frame) if kinds[name] != "text"]
    grids = {name: grid for name in columns if len(grid := _grid(frame[name], kinds[name])) > 1}
    names, curves = list(grids), []
    for start in range(0, len(names), COLUMNS_AT_ONCE):
        some = {name: grids[name] for name in names[start : start + COLUMNS_AT_ONCE]}
        for name, scores in _scores(fitted, frame, some).items():
            effects = scores - np.average(scores, axis=0, weights=grids[name].to_numpy())
            curve = {"column": name, "kind": kinds[name], "x": _plain(grids[name].index, kinds[name])}
            curve["effects"] = [[float(f"{value:.4g}") for value in row] for row in effects.T]
            curves.append(curve | {"classes": fitted.coding.classes.tolist(), "is_log": POWER in fitted.params})
    return curves


def _grid(column: pd.Series, kind: str) -> pd.Series:
    """Choose the values to show, as the index of their weights."""
    if kind == "category":
        counts = column.value_counts()
        return counts[counts > 0].head(MOST_LEVELS)
    counts = column.value_counts()
    if len(counts) > len(QUANTILES):
        counts = column.quantile(QUANTILES, interpolation="nearest").value_counts()
    return counts.sort_index()


def _scores(fitted: FittedModel, frame: pd.DataFrame, grids: dict[str, pd.Series]) -> dict[str, np.ndarray]:
    ends = np.cumsum([len(grid) for grid in grids.values()])
    rows = frame.iloc[np.zeros(ends[-1], dtype=int)].reset_index(drop=True)
    for (name, grid), end in zip(grids.items(), ends, strict=True):
        values = rows[name].array.copy()
        values[end - len(grid) : end] = grid.index.array
        rows[name] = values
    estimator = fitted.estimator
    with quietly():
        scores = getattr(estimator, "decision_function", estimator.predict)(fitted.transformer.transform(rows))
    scores = np.log(scores) if POWER in fitted.params else scores
    return dict(zip(grids, np.split(scores.reshape(len(rows), -1), ends[:-1]), strict=True))


def _plain(values: pd.Index, kind: str) -> list[Any]:
    if kind == "date":
        return [moment.isoformat() for moment in values]
    return [str(level) for level in values] if kind == "category" else values.tolist()
