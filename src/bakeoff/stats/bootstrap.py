"""A paired bootstrap as a matrix of row weights, so that every model meets the same draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

# A standard error from d draws is itself uncertain by 1/√(2d): 1.6% for the most, and 7% for the fewest.
DRAWS, FEWEST_DRAWS = 2000, 100
# Draws times rows: 4 MB at a time, and in all what the most draws of 20,000 rows take.
CELLS_PER_CHUNK, MOST_CELLS = 500_000, 40_000_000

# Kurtosis. A normal curve has 3. A tail up to an exponential's, 9, needs no allowance, and the reader is told of one
# that is on the way to a lognormal's, 114. The two limits are round numbers.
NORMAL_TAIL, ORDINARY_TAIL, HEAVY_TAIL = 3, 10, 40
# A variance that rests on this many units is known to within √(1/50), or 14%, so a heavy tail is no more trouble.
ENOUGH_IN_THE_TAIL = 50
# These have no derivation: they were set by simulation, and benchmarks/check.py measures the error rates they give.
STRETCH, MOST_STRETCH = 20, 4


def draws_for(rows: int) -> int:
    """Give the number of draws, which falls on a large table. The interval allows for the noise that this adds."""
    return min(DRAWS, max(FEWEST_DRAWS, MOST_CELLS // max(rows, 1)))


def draw_weights(units: np.ndarray, strata: np.ndarray, seed: int, draws: int = DRAWS) -> Iterator[np.ndarray]:
    """Resample the units of each stratum, and yield chunks of [draw, row] that count how often each row came up."""
    _, first_row, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    members = [np.flatnonzero(strata[first_row] == stratum) for stratum in np.unique(strata[first_row])]
    random = np.random.default_rng(seed)
    chunk = max(1, CELLS_PER_CHUNK // len(units))
    for start in range(0, draws, chunk):
        size = min(chunk, draws - start)
        picks = np.hstack([own[random.integers(len(own), size=(size, len(own)))] for own in members])
        picks += len(first_row) * np.arange(size)[:, None]
        counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        yield counts.astype(float)[:, unit_of_row]


def variance_of_draws(values: np.ndarray, units: int) -> float | None:
    """Give the squared standard error, or None if there is one unit or most draws have no score."""
    defined = values[np.isfinite(values)]
    if units < 2 or 2 * len(defined) <= len(values):
        return None
    return float(defined.var(ddof=1)) * units / (units - 1)


@dataclass(frozen=True)
class Influence:
    """How a score's variance is shared among the units, judged by leaving out each in turn."""

    units: int
    # The jackknife's squared standard error.
    variance: float
    # From -1 to 1: positive where the units that move the score most push it up.
    lean: float
    # One over the number of units that the variance in effect rests on.
    concentration: float

    @classmethod
    def of(cls, without_each: np.ndarray) -> Self | None:
        """Take the score without each unit. Return None where one is undefined, or all are the same."""
        units = len(without_each)
        if not np.isfinite(without_each).all() or not np.ptp(without_each):
            return None
        pulls = without_each.mean() - without_each
        size = float(np.linalg.norm(pulls))
        shares = (pulls / size) ** 2
        return cls(units, size**2 * (units - 1) / units, float(shares @ pulls) / size, float(shares @ shares))

    @property
    def df(self) -> float:
        """Satterthwaite's degrees of freedom, which are few when a few units make most of the variance."""
        return 2 / (2 / (self.units - 1) + self._beyond(NORMAL_TAIL))

    @property
    def is_heavy_tailed(self) -> bool:
        return self._beyond(HEAVY_TAIL) > 1 / ENOUGH_IN_THE_TAIL

    def stretch(self, side: int, *, wary: bool = False) -> float:
        """
        Say how many times further the interval must reach above (1) or below (-1).

        Most samples lack the far end of a long tail, and so understate both the score and its variance on that side.
        A sample of n cannot show a kurtosis above n, so when `wary`, the tail that counts as ordinary is shorter on
        under 100 units: on 30 it is the normal curve's.
        """
        ordinary = min(max(self.units / 10, NORMAL_TAIL), ORDINARY_TAIL) if wary else ORDINARY_TAIL
        return min(1 + STRETCH * max(side * self.lean, 0) * self._beyond(ordinary) ** 0.5, MOST_STRETCH)

    def _beyond(self, kurtosis: float) -> float:
        return max(self.concentration - kurtosis / self.units, 0)
