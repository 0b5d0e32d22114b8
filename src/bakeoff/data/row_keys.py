"""Which rows are the same, in one table or in two, judged by their content and not by their place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

# A handful of equal rows can be chance, even between tables that have no repeated row.
FEWEST_MATCHES = 5
# A numeric target with more values than this is compared by rank, and one with fewer as classes.
MOST_CLASSES = 20
# Two targets are one if they differ by a few corrections. With a share e of two equal classes relabelled, the adjusted
# Rand index is (1 − 2e)², so 0.75 allows 7%. With a share e of numbers replaced, Spearman's correlation is
# 1 − e, so 0.95 allows 5%.
SAME_CLASSES, SAME_ORDER = 0.75, 0.95


@dataclass(frozen=True, eq=False)
class RowMatch:
    """Row `here[i]` of one table is row `there[i]` of the other. Both are positions, from 0."""

    here: np.ndarray
    there: np.ndarray

    def among(self, rows_there: np.ndarray) -> np.ndarray:
        """Find the rows here that are among the given rows of the other table."""
        return self.here[np.isin(self.there, rows_there)]


NO_MATCH = RowMatch(np.empty(0, int), np.empty(0, int))


def row_keys(table: pd.DataFrame, columns: Sequence[str], *, exact: bool = False) -> np.ndarray:
    """Hash each row to 64 bits. Unless `exact`, round numbers, whose last digits may change when saved."""
    cells = {name: _canonical(table[name], exact) for name in columns}
    if not cells:
        return np.zeros(len(table), np.uint64)
    return np.array(pd.util.hash_pandas_object(pd.DataFrame(cells, copy=False), index=False))


def rows_among(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """Mark the keys here that are also there, unless two samples of one population would share as many."""
    keys, counts = np.unique(there, return_counts=True)
    distinct = pd.Series(here).drop_duplicates()
    matches = int(distinct.isin(keys[counts == 1]).sum())
    if not _is_beyond_chance(matches, len(here), len(distinct), counts):
        return np.zeros(len(here), bool)
    return pd.Series(here).isin(keys).to_numpy()


def match_rows(here: pd.DataFrame, there: pd.DataFrame, columns: Sequence[str]) -> RowMatch:
    """
    Pair the rows that are equal in these columns.

    A row that has a twin in its own table cannot be told from it, and is never paired. Nothing is paired when the
    tables share no more rows than two samples of one population would, as tables of a few discrete columns do.
    """
    if not columns:
        return NO_MATCH
    keys_here, rows_here, counts_here = _distinct_rows(here, columns)
    keys_there, rows_there, counts_there = _distinct_rows(there, columns)
    single_here, single_there = counts_here == 1, counts_there == 1
    _, ours, theirs = np.intersect1d(
        keys_here[single_here], keys_there[single_there], assume_unique=True, return_indices=True
    )
    if not _is_beyond_chance(len(ours), len(here), int(single_here.sum()), counts_there):
        return NO_MATCH
    return RowMatch(rows_here[single_here][ours], rows_there[single_there][theirs])


def match_labelled_rows(
    here: pd.DataFrame, there: pd.DataFrame, column_sets: Iterable[Sequence[str]], targets: tuple[pd.Series, pd.Series]
) -> RowMatch:
    """Pair rows by whichever set of columns pairs most. Rows that were seen with another target are not the same."""
    best = NO_MATCH
    for columns in column_sets:
        match = match_rows(here, there, columns)
        ours, theirs = targets[0].iloc[match.here], targets[1].iloc[match.there]
        if len(match.here) > len(best.here) and _is_same_target(ours, theirs):
            best = match
        if len(best.here) == min(len(here), len(there)):
            break
    return best


def _is_same_target(here: pd.Series, there: pd.Series) -> bool:
    """Tell whether two targets of the same rows are one, allowing for other codes or units and a few corrections."""
    from sklearn.metrics import adjusted_rand_score

    pairs = pd.DataFrame({"here": here.to_numpy(), "there": there.to_numpy()}).dropna()
    if all(map(pd.api.types.is_numeric_dtype, pairs.dtypes)) and pairs.nunique().max() > MOST_CLASSES:
        return bool(abs(pairs.corr(method="spearman").to_numpy()[0, 1]) >= SAME_ORDER)
    return bool(adjusted_rand_score(pd.factorize(pairs["here"])[0], pd.factorize(pairs["there"])[0]) >= SAME_CLASSES)


def _distinct_rows(table: pd.DataFrame, columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the hash of each distinct row, its first position and how often it occurs."""
    return np.unique(row_keys(table, columns), return_index=True, return_counts=True)


def _is_beyond_chance(matches: int, rows_here: int, distinct_here: int, counts_there: np.ndarray) -> bool:
    """Judge how many rows here equal a row that occurs once there. `counts_there` counts each distinct row."""
    # Good and Turing: a fresh row equals one of the single rows about as often as a row has exactly one twin.
    by_chance = rows_here * 2 * np.count_nonzero(counts_there == 2) / max(counts_there.sum(), 1)
    # Twice that allows for its own error, unless nearly every row matches, as when the tables are one.
    nearly_all = 0.9 * max(distinct_here, int(np.count_nonzero(counts_there == 1)))
    return bool(matches >= FEWEST_MATCHES + min(2 * by_chance, nearly_all))


def _canonical(column: pd.Series, exact: bool) -> pd.Series:
    """Give every zero and every NaN the same bits. Rounding keeps 36 bits of 53, which is 11 digits."""
    if not pd.api.types.is_float_dtype(column):
        return column
    numbers = column.to_numpy(float)
    if not exact:
        mantissa, exponent = np.frexp(numbers)
        numbers = np.ldexp(np.round(mantissa * 2**36), exponent - 36)
    return pd.Series(np.where(np.isnan(numbers), np.nan, numbers + 0.0), index=column.index, copy=False)
