"""The step that --interval adds to a confirmed model. Like those of steps.py, its source travels in model.pkl."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bakeoff.metrics.prediction import Prediction
from bakeoff.models.steps import Step, StepColumns

# Each column is cut at its deciles, or less often where that would give the lasso more inputs than this.
MOST_CUTS, MOST_TERMS = 9, 500
# This share of the mean error is added before the log. Predictions fall into bands, each with rows enough for this many
# to be outside their ranges. All were chosen on the design tables of benchmarks/ranges.py.
SMALL_ERROR, MOST_BANDS, MISSES = 0.02, 4, 10


@dataclass(frozen=True)
class Ranges(Step):
    """
    A conformal range around each predicted number, which it leaves as it is (Lei and others, 2018, section 5.2).

    A lasso predicts the size of a row's error, and the range reaches as many such sizes as cover `level` of the errors.
    """

    words = "ranges"
    learns = True

    level: float
    # The least that the target can be, or None.
    floor: float | None = None
    # The mean error, which keeps the log of 0 finite.
    unit: float = 1.0
    # The lasso's inputs, after the prediction: a column, with a level that it equals or a number that it exceeds.
    terms: Sequence[tuple[str, str | float]] = ()
    slopes: Sequence[float] = ()
    # How many sizes the range reaches at some typical predictions, between which it is interpolated.
    knots: Sequence[float] = ()
    reaches: Sequence[float] = ()

    def learn(self, prediction: Prediction, y: np.ndarray, weights: Any, columns: StepColumns) -> Self:
        """Learn from numbers and categories. Rows of one group or time must be neighbours, to share a fold."""
        from sklearn.linear_model import Lasso, LassoCV
        from sklearn.model_selection import cross_val_predict

        values, weights = prediction.values, np.ones(len(y)) if weights is None else weights / weights.max()
        errors, most = np.abs(y - values), min(MOST_CUTS, 1 + MOST_TERMS // (len(columns) + 1))
        terms = [(name, cut) for name, cells in columns.items() for cut in _cuts(cells, most)]
        step = replace(self, unit=float(errors.mean()) or 1.0, terms=terms)
        X, sizes = step._inputs(values, columns), np.log(errors + SMALL_ERROR * step.unit)
        centre, X, sizes = X.mean(axis=0), X - X.mean(axis=0), sizes - sizes.mean()
        lasso = LassoCV(alphas=12, eps=0.01, fit_intercept=False, tol=1e-3).fit(X, sizes)
        # Each error is held against a size that was learnt without it, or the ranges would be too narrow.
        unseen = cross_val_predict(Lasso(lasso.alpha_, precompute=True, fit_intercept=False, tol=1e-3), X, sizes)
        ratios = errors / np.exp(unseen + centre @ lasso.coef_)
        bands = np.array_split(np.argsort(values), int(np.clip(len(y) * (1 - self.level) / MISSES, 1, MOST_BANDS)))
        knots = [float(np.median(values[band])) for band in bands]
        reaches = np.array([self._covering(ratios[band], weights[band]) for band in bands]).clip(1e-9 * step.unit)
        reaches *= self._covering(ratios / np.interp(values, knots, reaches), weights)
        used = np.flatnonzero(lasso.coef_[1:])
        slopes = lasso.coef_[[0, *used + 1]].tolist()
        return replace(step, terms=[terms[at] for at in used], slopes=slopes, knots=knots, reaches=reaches.tolist())

    def bounds(self, values: np.ndarray, table: Any) -> np.ndarray:
        """Give a column of low ends and one of high ends, for these predictions of a typed table's rows."""
        half = np.interp(values, self.knots, self.reaches) * np.exp(self._inputs(values, table) @ self.slopes)
        ends = np.column_stack([values - half, values + half])
        return ends if self.floor is None else ends.clip(self.floor)

    def _inputs(self, values: np.ndarray, table: Any) -> np.ndarray:
        holds = (table[name] == cut if isinstance(cut, str) else table[name] > cut for name, cut in self.terms)
        return np.column_stack([np.log1p(np.abs(values) / self.unit), *holds])

    def _covering(self, ratios: np.ndarray, weights: np.ndarray) -> float:
        """Find the conformal quantile, for which a new row counts as one more, with a ratio beyond all of these."""
        share = min(self.level * (1 + weights @ weights / weights.sum() ** 2), 1)
        return float(np.quantile(ratios, share, weights=weights, method="inverted_cdf"))


def _cuts(cells: np.ndarray, most: int) -> list[Any]:
    """Give a category's commonest levels, or the numbers that part a column into shares of like size."""
    known = cells[cells == cells]
    if cells.dtype == object or not len(known):
        return [level for level, _ in Counter(known).most_common(most)]
    return np.unique(np.quantile(known, np.arange(1, most + 1) / (most + 1))).tolist()
