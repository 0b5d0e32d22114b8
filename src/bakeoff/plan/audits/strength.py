"""How well one column alone predicts the target, from 0 (not at all) to 1: 2·AUC − 1 for classes, R² for numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.plan.audits.values import SAMPLE_ROWS, ranks, sample_of

BINS = 32
ROWS_PER_BIN = 8
FOLDS = 5
MOST_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Probe:
    """A sample of the rows. `y` holds class codes, or the target's ranks, so that no outlier decides a score."""

    rows: np.ndarray
    y: np.ndarray
    folds: np.ndarray
    # The codes of the classes that are scored; None for a numeric target.
    classes: np.ndarray | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        if dataset.design.classes is None:
            rows = sample_of(len(dataset))
            y, classes = ranks(dataset.y[rows]), None
        else:
            counts = np.bincount(dataset.y)
            classes = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_CLASSES)])
            # AUC does not depend on the classes' shares, so a rare class keeps all its rows.
            members = (np.flatnonzero(dataset.y == code) for code in classes)
            rows = np.sort(np.concatenate([of[sample_of(len(of), SAMPLE_ROWS // len(classes))] for of in members]))
            y = np.searchsorted(classes, dataset.y[rows])
        order = np.random.default_rng(0).permutation(len(rows))
        folds = np.empty(len(rows), np.intp)
        folds[order[np.argsort(y[order], kind="stable")]] = np.arange(len(rows)) % FOLDS
        return cls(rows, y, folds, classes)

    def strength(self, values: np.ndarray, ordered: bool) -> float:
        """`values` are those of the probe's rows. An ordered column is also tried as a plain ranking."""
        distinct, levels, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if len(distinct) < 2:
            return 0.0
        if not ordered:
            return self._out_of_fold(levels)
        position = (np.cumsum(sizes) - sizes / 2) / len(values)
        bins = min(BINS, max(len(values) // ROWS_PER_BIN, 2))
        binned = np.where(np.isnan(distinct), bins, position * bins).astype(np.intp)
        few = len(distinct) <= min(2 * BINS, len(values) / 4)
        as_ranking = self._as_ranking(np.where(np.isnan(distinct), 0.5, position)[levels])
        return max(self._out_of_fold(levels if few else binned[levels]), as_ranking)

    def in_words(self, strength: float) -> str:
        if self.classes is None:
            return f"R² {strength:.3f} on the target's ranks"
        return f"{'mean ' if len(self.classes) > 2 else ''}ROC-AUC {(1 + strength) / 2:.3f}"

    def _as_ranking(self, position: np.ndarray) -> float:
        if self.classes is None:
            return float(np.corrcoef(position, self.y)[0, 1] ** 2) if np.ptp(position) and np.ptp(self.y) else 0.0
        if len(self.classes) != 2:
            return 0.0
        position = ranks(position)
        return 2 * abs(float(position[self.y == 1].mean() - position[self.y == 0].mean()))

    def _out_of_fold(self, levels: np.ndarray) -> float:
        """Each row is predicted by the mean target of its level in the other folds."""
        cells, size = levels * FOLDS + self.folds, (levels.max() + 1) * FOLDS
        rows = np.bincount(cells, minlength=size).reshape(-1, FOLDS)
        other_rows = rows.sum(axis=1, keepdims=True) - rows

        def predicted(sums: np.ndarray) -> np.ndarray:
            other_sums = sums.sum(axis=1, keepdims=True) - sums
            return np.where(other_rows, other_sums / np.maximum(other_rows, 1), sums.sum() / len(cells)).ravel()

        if self.classes is None:
            errors = self.y - predicted(np.bincount(cells, self.y, size).reshape(-1, FOLDS))[cells]
            return max(1 - float(np.mean(errors**2) / self.y.var()), 0.0) if np.ptp(self.y) else 0.0
        scores = []
        for code in range(1 if len(self.classes) == 2 else 0, len(self.classes)):
            hits = np.bincount(cells[self.y == code], minlength=size)
            scores.append(_gini(predicted(hits.reshape(-1, FOLDS)), hits, rows.ravel() - hits))
        return max(float(np.mean(scores)), 0.0)


def _gini(scores: np.ndarray, hits: np.ndarray, misses: np.ndarray) -> float:
    """2·AUC − 1, from the number of rows in and outside the class at each score."""
    tie = np.unique(scores, return_inverse=True)[1]
    hits, misses = np.bincount(tie, hits), np.bincount(tie, misses)
    return float(2 * hits @ (np.cumsum(misses) - misses / 2) / max(hits.sum() * misses.sum(), 1) - 1)


def are_bands(labels: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the labels cut the numbers into ranges that do not overlap, in too many rows for that to be chance."""
    present = ~(np.isnan(labels) | np.isnan(numbers))
    _, bands, sizes = np.unique(labels[present], return_inverse=True, return_counts=True)
    if not 2 <= len(sizes) <= present.sum() / ROWS_PER_BIN or present.mean() < 0.5:
        return False
    if sizes.sum() - sizes.max() < 2 * ROWS_PER_BIN:
        return False
    low, high = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
    np.minimum.at(low, bands, numbers[present])
    np.maximum.at(high, bands, numbers[present])
    order = np.argsort(low)
    return bool((high[order][:-1] < low[order][1:]).all())
