"""What the audits share: columns as plain numbers, ranks, row keys and seeded samples."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bakeoff.splits.holdout import scrambled

# Enough to know a score to about 0.01, which is as fine as any threshold here.
SAMPLE_ROWS = 20_000
# Enough to see what sort of column it is.
GLANCE_ROWS = 1_000


def as_numbers(column: pd.Series) -> np.ndarray:
    """Floats with NaN for blanks: numbers as they are, dates as microseconds, labels and texts as codes."""
    if column.dtype.kind == "f":
        return column.to_numpy()
    if column.dtype.kind == "M":
        return np.where(column.isna(), np.nan, column.to_numpy("datetime64[us]").view(np.int64))
    codes = column.cat.codes.to_numpy() if isinstance(column.dtype, pd.CategoricalDtype) else pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes.astype(float))


def ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Ties share their mean rank, and blanks come last."""
    _, of_value, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - sizes / 2)[of_value] / len(values)


def unremarkable(values: np.ndarray) -> np.ndarray:
    """All but the extreme 2% at each end: one huge row in a column and in the target would pass for a perfect fit."""
    return (np.quantile(values, 0.02, method="higher") <= values) & (
        values <= np.quantile(values, 0.98, method="lower")
    )


def row_keys(columns: Iterable[np.ndarray], count: int) -> np.ndarray:
    """A 64-bit hash of each row, the same where all values are."""
    keys = np.zeros(count, np.uint64)
    for values in columns:
        # Blanks have many bit patterns, and zero has two.
        keys = scrambled(keys ^ np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64))
    return keys


def sample_of(count: int, limit: int = SAMPLE_ROWS) -> np.ndarray:
    """Sorted positions: all of them, or `limit` that are the same every time."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False, shuffle=False))
