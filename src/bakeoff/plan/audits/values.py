"""What the audits share: columns as plain numbers, ranks, row keys and seeded samples."""

import numpy as np
import pandas as pd

from bakeoff.data.row_keys import row_keys

# Enough to know a score to about 0.01, which is as fine as any threshold here.
SAMPLE_ROWS = 20_000
# Enough to see what sort of column it is.
GLANCE_ROWS = 1_000
FIRST_COLUMNS = 4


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


def unremarkable(values: np.ndarray) -> np.ndarray:
    """Mark all but the extreme 2% at each end, since one huge row can pass for a perfect fit."""
    return (np.quantile(values, 0.02, method="higher") <= values) & (
        values <= np.quantile(values, 0.98, method="lower")
    )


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
