"""How well one column alone predicts the target, from 0 (not at all) to 1: 2·AUC − 1 for classes, R² for numbers."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.plan.audits.values import SAMPLE_ROWS, RepeatedValues, not_extreme, ranks, sample_of, standardised

BINS = 32
ROWS_PER_BIN = 8
FOLDS = 5
MOST_CLASSES = 20
# Squared correlations: of two series that rise together, and of two that move together from one row to the next.
SAME_TREND, SAME_STEPS = 0.95, 0.5
# The correlation of each value with the next: in a series that drifts, and in the gap between two such series.
DRIFTS, GAP_DRIFTS = 0.9, 0.5
# At a cut through dense values, the gap is 3 times the span of the 5 values on one side with a chance of 1 in 256.
EDGE, WIDE_GAP = 5, 3


@dataclass(frozen=True, eq=False)
class TargetSample:
    """
    The target in a sample of the rows, against which single columns are scored.

    `y` holds class codes, or the ranks of a numeric target, so that no outlier decides a score.
    """

    rows: np.ndarray
    y: np.ndarray
    folds: np.ndarray
    # The codes of the classes that are scored; None for a numeric target.
    classes: np.ndarray | None
    # The target as it is, and the same less its extremes, which are NaN.
    exact: np.ndarray
    amounts: np.ndarray
    # Each row's group, or its own number where rows are independent.
    units: np.ndarray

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
        groups = dataset.design.groups
        units = np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        # A group stays in one fold, or any trait of its own would seem to predict its target.
        means = np.bincount(units, y) / np.bincount(units)
        order = np.random.default_rng(0).permutation(len(means))
        folds = np.empty(len(means), np.intp)
        folds[order[np.argsort(means[order], kind="stable")]] = np.arange(len(means)) % FOLDS
        amounts = np.where(not_extreme(dataset.y[rows]), dataset.y[rows], np.nan)
        return cls(rows, y, folds[units], classes, dataset.y[rows], amounts, units)

    @property
    def design_effect(self) -> float:
        """How many rows carry the evidence of one independent row: Kish's 1 + (rows per group − 1) × correlation."""
        groups = RepeatedValues.of(self.units.astype(float))
        likeness = groups.likeness(self.y[groups.rows], ordered=self.classes is None) if len(groups) > 1 else 0.0
        return 1 + (len(self.units) / (self.units.max() + 1) - 1) * likeness

    def where(self, chosen: np.ndarray) -> Self:
        parts = {name: getattr(self, name)[chosen] for name in ("rows", "y", "folds", "amounts", "units", "exact")}
        return replace(self, **parts)

    def strength(self, values: np.ndarray, ordered: bool) -> float:
        """Score how well a column's values in the sampled rows predict the target, from 0 to 1."""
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
        as_line = squared_correlation(values, self.amounts) if self.classes is None else 0.0
        return max(self._out_of_fold(levels if few else binned[levels]), as_ranking, as_line)

    def in_words(self, strength: float) -> str:
        if self.classes is None:
            return f"R² {strength:.3f}"
        return f"{'mean ' if len(self.classes) > 2 else ''}ROC-AUC {(1 + strength) / 2:.3f}"

    def _as_ranking(self, position: np.ndarray) -> float:
        if self.classes is None:
            return squared_correlation(position, self.y)
        if len(self.classes) != 2:
            return 0.0
        position = ranks(position)
        return 2 * abs(float(position[self.y == 1].mean() - position[self.y == 0].mean()))

    def _out_of_fold(self, levels: np.ndarray) -> float:
        """Score the prediction of each row by the mean target of its level in the other folds."""
        cells, size = levels * FOLDS + self.folds, (levels.max() + 1) * FOLDS
        rows = np.bincount(cells, minlength=size).reshape(-1, FOLDS)
        other_rows = rows.sum(axis=1, keepdims=True) - rows

        def predicted(sums: np.ndarray) -> np.ndarray:
            other_sums = sums.sum(axis=1, keepdims=True) - sums
            return np.where(other_rows, other_sums / np.maximum(other_rows, 1), sums.sum() / len(cells))

        if self.classes is None:
            errors = self.y - predicted(np.bincount(cells, self.y, size).reshape(-1, FOLDS)).ravel()[cells]
            return max(1 - float(np.mean(errors**2) / self.y.var()), 0.0) if np.ptp(self.y) else 0.0
        scores = []
        for code in range(1 if len(self.classes) == 2 else 0, len(self.classes)):
            hits = np.bincount(cells[self.y == code], minlength=size).reshape(-1, FOLDS)
            scores.append(_gini(predicted(hits), hits, rows - hits))
        return max(float(np.mean(scores)), 0.0)


def squared_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Return the squared correlation. Rows where `b` is blank are left out, and a blank in `a` counts as its mean."""
    known = ~np.isnan(b)
    return float((standardised(a[known]) @ standardised(b[known])) ** 2)


def _gini(scores: np.ndarray, hits: np.ndarray, misses: np.ndarray) -> float:
    """Return 2·AUC − 1 over the pairs within each fold. `hits` and `misses` count rows by level and fold."""
    distinct, tie = np.unique(scores.ravel(), return_inverse=True)
    slots, size = (tie.reshape(scores.shape) * FOLDS + np.arange(FOLDS)).ravel(), len(distinct) * FOLDS
    hits, misses = (np.bincount(slots, rows.ravel(), size).reshape(-1, FOLDS) for rows in (hits, misses))
    in_order = np.sum(hits * (np.cumsum(misses, axis=0) - misses / 2))
    return float(2 * in_order / max(hits.sum(axis=0) @ misses.sum(axis=0), 1) - 1)


def only_share_a_trend(values: np.ndarray, target: np.ndarray) -> bool:
    """
    Tell whether two series drift the same way down the table, while their steps from row to row are unrelated.

    In a table sorted by its target, a noisy copy of the target drifts too. But the gap between the two is then noise,
    whereas the gap between two separate series persists from row to row.
    """
    present = ~np.isnan(values)
    first, second = ranks(values[present]), ranks(target[present])
    if squared_correlation(first, second) < SAME_TREND or _persistence(second) < DRIFTS:
        return False
    gap = min(first - second, first + second, key=np.var)
    return _persistence(gap) > GAP_DRIFTS and squared_correlation(np.diff(first), np.diff(second)) < SAME_STEPS


def _persistence(series: np.ndarray) -> float:
    """Return the correlation of each value with the next, or 0 for a constant series."""
    standard = standardised(series)
    return float(standard[1:] @ standard[:-1])


def sets_apart(levels: np.ndarray, target: np.ndarray) -> bool:
    """
    Tell whether the target comes in separate clumps, one for each level, as the times of races of different lengths do.

    The column then is the cause of the clumps. One that was derived from the target would cut it where it is dense.
    """
    clumps = pd.Series(target).groupby(levels)
    if not 2 <= clumps.ngroups <= len(target) / ROWS_PER_BIN:
        return False
    in_order = sorted((np.unique(clump) for _, clump in clumps), key=np.median)
    apart = [
        high[0] - low[-1] > WIDE_GAP * min(low[-1] - low[-EDGE], high[EDGE - 1] - high[0])
        for low, high in pairwise(in_order)
        if min(len(low), len(high)) >= EDGE
    ]
    return bool(apart) and 2 * sum(apart) >= len(apart)


def are_bands(labels: np.ndarray, numbers: np.ndarray) -> bool:
    """
    Tell whether the labels cut the numbers into ranges that do not overlap, in too many rows for that to be chance.

    One label may have two ranges, as "out of tolerance" does.
    """
    present = ~(np.isnan(labels) | np.isnan(numbers))
    labels, numbers = labels[present], numbers[present]
    sizes = np.unique(labels, return_counts=True)[1]
    if not 2 <= len(sizes) <= len(labels) / ROWS_PER_BIN or present.mean() < 0.5:
        return False
    if len(labels) - sizes.max() < 2 * ROWS_PER_BIN:
        return False
    order = np.argsort(numbers)
    changes = np.flatnonzero(labels[order][1:] != labels[order][:-1])
    return len(changes) <= len(sizes) and bool(np.diff(numbers[order])[changes].all())
