"""What the audits share: columns as plain numbers, ranks, row keys, seeded samples and repeated values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from bakeoff.data.row_keys import row_keys

# Enough to know a score to about 0.01, which is as fine as any threshold here.
SAMPLE_ROWS = 20_000
# Enough to see what sort of column it is.
GLANCE_ROWS = 1_000
FIRST_COLUMNS = 4
# Rows that are alike by chance alone stay under this, even with a thousand columns to try.
CHANCE = 1e-6
FEWEST_DIFFERING = 3
FEWEST_EXPECTED_TWICE = 12


def as_numbers(column: pd.Series) -> np.ndarray:
    """Convert a column to floats with NaN for blanks. Dates become microseconds, and labels and texts become codes."""
    if column.dtype.kind == "f":
        return column.to_numpy()
    if column.dtype.kind == "M":
        return np.where(column.isna(), np.nan, column.to_numpy("datetime64[us]").view(np.int64))
    codes = column.cat.codes.to_numpy() if isinstance(column.dtype, pd.CategoricalDtype) else pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes.astype(float))


def ranks(values: np.ndarray) -> np.ndarray:
    """Rank the values from 0 to 1. Ties share their mean rank, and blanks come last."""
    _, of_value, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - sizes / 2)[of_value] / len(values)


def standardised(values: np.ndarray) -> np.ndarray:
    """Centre each column and scale it to length 1. Blanks become the mean."""
    present = ~np.isnan(values)
    values = np.where(present, values, 0)
    centred = np.where(present, values - values.sum(axis=0) / np.maximum(present.sum(axis=0), 1), 0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)


def not_extreme(values: np.ndarray) -> np.ndarray:
    """Mark all but the extreme 2% at each end, since one huge row can pass for a perfect fit."""
    low, high = np.quantile(values, 0.02, method="higher"), np.quantile(values, 0.98, method="lower")
    return (low <= values) & (values <= high)


def feature_keys(features: pd.DataFrame) -> np.ndarray | None:
    """Hash each row's features, or return None if no two rows agree, which the first few columns usually show."""
    keys = row_keys(features, list(features)[:FIRST_COLUMNS], exact=True)
    if copy_count(keys) and features.shape[1] > FIRST_COLUMNS:
        rows = np.flatnonzero(pd.Series(keys).duplicated(keep=False))
        keys[rows] = row_keys(features.iloc[rows], list(features), exact=True)
    return keys if copy_count(keys) else None


def means_by(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Replace each value with the mean of its bin."""
    return (np.bincount(bins, values) / np.maximum(np.bincount(bins), 1))[bins]


def copy_count(keys: np.ndarray) -> int:
    """Count the keys that repeat an earlier one."""
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0))


def sample_of(count: int, limit: int = SAMPLE_ROWS) -> np.ndarray:
    """Choose at most `limit` of `count` positions, in order and the same every time."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False, shuffle=False))


@dataclass(frozen=True, eq=False)
class RepeatedValues:
    """The values that occur more than once, in order. `rows` are the positions that hold one; `codes` say which."""

    rows: np.ndarray
    codes: np.ndarray
    sizes: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, key: np.ndarray) -> Self:
        values, codes, sizes = np.unique(key, return_inverse=True, return_counts=True)
        repeated = (sizes > 1) & ~np.isnan(values)
        rows = np.flatnonzero(repeated[codes])
        return cls(rows, (np.cumsum(repeated) - 1)[codes[rows]], sizes[repeated], values[repeated])

    def __len__(self) -> int:
        return len(self.sizes)

    def likeness(self, values: np.ndarray, ordered: bool, chance: float = CHANCE) -> float:
        """Return the intraclass correlation of one value for each of `rows`, or 0 if its p-value is above `chance`."""
        total, within = self._squares(values, ordered)
        spare = len(values) - len(self)
        if total < 1e-9 or len(np.unique(self.codes[values != np.median(values)])) < FEWEST_DIFFERING:
            return 0.0
        ratio = (total - within) / (len(self) - 1) / max(within / spare, 1e-12)
        if fdtrc(len(self) - 1, spare, ratio) > chance:
            return 0.0
        return 1 - (within / spare) / (total / (len(values) - 1))

    def meets_each_once(self, values: np.ndarray) -> bool:
        """Tell whether the rows of one key hardly ever share one of these values, where by chance they often would."""
        _, labels, totals = np.unique(values, return_inverse=True, return_counts=True)
        cells = np.unique(self.codes * len(totals) + labels, return_counts=True)[1]
        chance = (totals @ (totals - 1)) / (len(values) * (len(values) - 1))
        expected = chance * (self.sizes @ (self.sizes - 1)) / 2
        return bool(expected >= FEWEST_EXPECTED_TWICE and cells @ (cells - 1) / 2 <= expected / 10)

    def roughness(self, values: np.ndarray, ordered: bool) -> float:
        """
        Measure how much the values jump from one key to the next, as a share of their variance.

        It is near 0 where the key is a measurement, whose neighbours are alike. For arbitrary ids it equals `likeness`.
        """
        total, within = self._squares(values, ordered)
        within /= len(values) - len(self)
        if ordered:
            means = np.bincount(self.codes, values) / self.sizes
            noise = (1 / self.sizes[1:] + 1 / self.sizes[:-1]) * within
            between = float(np.mean(np.diff(means) ** 2 - noise)) / 2
        else:
            one_each = np.empty(len(self))
            one_each[self.codes] = values
            between = float(np.mean(np.diff(one_each) != 0)) - within
        return between / (total / (len(values) - 1))

    def _squares(self, values: np.ndarray, ordered: bool) -> tuple[float, float]:
        """Return the total and the within-key sum of squares. Labels are counted as one-hot columns."""
        if ordered:
            means = np.bincount(self.codes, values) / self.sizes
            return float(values.var() * len(values)), float(np.sum((values - means[self.codes]) ** 2))
        _, labels, totals = np.unique(values, return_inverse=True, return_counts=True)
        cells, sizes = np.unique(self.codes * len(totals) + labels, return_counts=True)
        within = len(values) - np.sum(sizes**2 / self.sizes[cells // len(totals)])
        return float(len(values) - np.sum(totals**2) / len(values)), float(within)
