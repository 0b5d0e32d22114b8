"""
The rowwise standard error: the noise of which rows were sampled, plus that of how far fitted models move between folds.

Every step up to the squares is linear, so each model is reduced once to its RowParts, and a pair is their difference.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

FIT_NOISE_WEIGHT = 0.8


@dataclass(frozen=True, eq=False)
class RowParts:
    # For each row or group: its centred part in the score, averaged over repeats, over the number of rows.
    units: np.ndarray
    # For each fold: its score less what its rows score on average over the repeats.
    folds: np.ndarray


@dataclass(frozen=True)
class RowNoise:
    """A and F of docs/statistics.md, each with its degrees of freedom."""

    sampling: float
    sampling_df: int
    fitting: float
    fitting_df: int

    def variance(self, weight: float = FIT_NOISE_WEIGHT) -> float:
        return self.sampling + weight * self.fitting

    def df(self, weight: float = FIT_NOISE_WEIGHT) -> float:
        """Satterthwaite's."""
        total = self.variance(weight)
        if total == 0:
            return self.fitting_df
        share = self.sampling / total
        return 1 / (share**2 / self.sampling_df + (1 - share) ** 2 / self.fitting_df)


def jackknife_values(score: float, left_out: np.ndarray) -> np.ndarray:
    """Each row's part in its fold's score. For a plain mean over rows, this is the row's own loss."""
    return score + (len(left_out) - 1) * (left_out.mean() - left_out)


def row_parts(
    tests: Sequence[np.ndarray], scores: np.ndarray, left_out: Iterable[np.ndarray | None], units: np.ndarray
) -> RowParts | None:
    """
    `tests` holds each fold's rows, and covers every row once in each repeat. `left_out` gives, fold by fold, the score
    without each of those rows; None or NaN there makes the result None. `units` codes each row's group, from 0.
    """
    sums = np.zeros(len(units))
    for rows, score, without in zip(tests, scores, left_out, strict=True):
        if without is None or not np.isfinite(without).all():
            return None
        sums[rows] += jackknife_values(score, without)
    means = sums * len(units) / sum(map(len, tests))
    return RowParts(
        units=np.bincount(units, weights=means - means.mean()) / len(units),
        folds=scores - np.array([means[rows].mean() for rows in tests]),
    )


def row_noise(a: RowParts, b: RowParts, repeats: int) -> RowNoise:
    units, folds = a.units - b.units, a.folds - b.folds
    fitting_df = len(folds) // repeats * (repeats - 1)
    return RowNoise(
        sampling=float(units @ units) * len(units) / (len(units) - 1),
        sampling_df=len(units) - 1,
        fitting=float(folds @ folds) / fitting_df,
        fitting_df=fitting_df,
    )
