"""
The rowwise standard error: the noise of which rows were sampled, plus that of how far fitted models move between folds.

Every step up to the squares is linear, so each model is reduced once to its RowParts, and a pair is their difference.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

# Both are empirical, and benchmarks/calibration measures them. A weight of 0.6 lets false claims reach 6.4%.
FIT_NOISE_WEIGHT = 0.8
# A pull is believed when it is this many of its own standard errors above zero, which luck gives 7% of the time.
PULL_EVIDENCE = 1.5


@dataclass(frozen=True, eq=False)
class RowParts:
    """One model's score, split into what each row adds and what each fold's fit adds."""

    # For each row or group: its centred part in the score, averaged over repeats, over the number of rows.
    units: np.ndarray
    # For each fold: what its rows score on average over the repeats, and its own score less that.
    usual: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True)
class RowNoise:
    """The variance from sampling rows and that from fitting (A and F in docs/statistics.md), and the pull (β)."""

    sampling: float
    sampling_df: int
    fitting: float
    fitting_df: int
    pull: float

    @property
    def variance(self) -> float:
        return self.sampling + FIT_NOISE_WEIGHT * self.fitting

    @property
    def variance_with_pull(self) -> float:
        """The noise of which rows were sampled, where each row counts in training as well as in testing."""
        return self.sampling * (1 + self.pull) ** 2

    @property
    def df(self) -> float:
        """The degrees of freedom of the summed variance, by Satterthwaite's formula."""
        total = self.variance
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
    usual = np.array([means[rows].mean() for rows in tests])
    return RowParts(np.bincount(units, weights=means - means.mean()) / len(units), usual, scores - usual)


def row_noise(a: RowParts, b: RowParts, repeats: int, known_pull: float | None = None) -> RowNoise:
    units, residuals = a.units - b.units, a.residuals - b.residuals
    # With one repeat the residuals are all zero, and the movement of the fitted models is part of the sampling noise.
    fitting_df = max(1, len(residuals) // repeats * (repeats - 1))
    return RowNoise(
        sampling=float(units @ units) * len(units) / (len(units) - 1),
        sampling_df=len(units) - 1,
        fitting=float(residuals @ residuals) / fitting_df,
        fitting_df=fitting_df,
        pull=training_pull(a.usual - b.usual, residuals, repeats) if known_pull is None else known_pull,
    )


def training_pull(usual: np.ndarray, residuals: np.ndarray, repeats: int) -> float:
    """
    How far a row moves the difference by being trained on, as a share of how far it does by being tested: 0 to 1.

    A model near its best fit gains little from one more helpful row, but an underfitted one gains as much again. It
    shows in the folds: one that tests the helpful rows cannot train on them, and falls short of their usual score.
    One repeat cannot show that, so it gets the worst case.
    """
    if repeats == 1:
        return 1.0
    across, along = usual - usual.mean(), residuals - residuals.mean()
    if not (spread := float(across @ across)):
        return 0.0
    slope = float(across @ along) / spread
    error = np.sqrt(np.square(along - slope * across).sum() / (len(usual) - 2) / spread)
    # A fold's rows are 1/(k − 1) of a training set, and its own repeat is 1/r of their usual score.
    scale = (len(usual) // repeats - 1) * repeats / (repeats - 1)
    return min(1.0, -slope * scale) if -slope > PULL_EVIDENCE * error else 0.0
