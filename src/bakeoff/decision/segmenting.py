"""Turn any column into a few segments, each with enough rows to be scored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bakeoff.options import Options

# The usual rule of thumb for a mean that is near normal.
FEWEST_ROWS = 30
# The months of a year each keep a segment, and a column with more numbers than that is cut into quartiles.
MOST_LEVELS, BINS = 12, 4
# As many series, such as shops, as fit on a page.
MOST_SERIES = 60
BLANK = "(blank)"


def segments_by(column: pd.Series, options: Options) -> pd.Categorical:
    """Segment a column for --by. Under --time each group is a series, which keeps its own segment however short."""
    is_series = options.time and column.name in options.group
    return segment_labels(column, 1, MOST_SERIES) if is_series else segment_labels(column)


def segment_labels(column: pd.Series, fewest_rows: int = FEWEST_ROWS, most_levels: int = MOST_LEVELS) -> pd.Categorical:
    """
    Name each row's segment. The categories are texts in the order to show them, and none is empty.

    Numbers and dates with more than `most_levels` values are cut into quartiles. Otherwise each value is a level, and
    those that are small, or not among the `most_levels` largest, are pooled. Blank cells are a level of their own.
    """
    codes, values = pd.factorize(column, sort=True)
    filled = codes >= 0
    counts = np.bincount(codes[filled], minlength=len(values))
    if len(values) > most_levels and column.dtype.kind in "iufM":
        segment_of_value, names = _binned(values, counts, fewest_rows)
    else:
        segment_of_value, names = _pooled(values, counts, fewest_rows, most_levels)
    segments = np.full(len(codes), len(names))
    segments[filled] = segment_of_value[codes[filled]]
    if not filled.all():
        names.append(_unlike(BLANK, names))
    return pd.Categorical.from_codes(segments, pd.Index(names, dtype="str"))


def _binned(values: pd.Index, counts: np.ndarray, fewest_rows: int) -> tuple[np.ndarray, list[str]]:
    """Cut sorted values into ranges of like size. Equal values stay together, so a common one may fill a range."""
    rows_up_to = counts.cumsum()
    total = int(rows_up_to[-1])
    starts, placed = [0], 0
    for bins_left in range(min(BINS, total // fewest_rows), 1, -1):
        wanted = placed + (total - placed) / bins_left
        enough = np.flatnonzero((rows_up_to - placed >= fewest_rows) & (total - rows_up_to >= fewest_rows))
        if not len(enough):
            break
        last = enough[np.abs(rows_up_to[enough] - wanted).argmin()]
        starts.append(int(last) + 1)
        placed = int(rows_up_to[last])
    ends = [start - 1 for start in (*starts[1:], len(values))]
    edges = sorted({*starts, *ends})
    name_of = dict(zip(edges, _names(values[edges]), strict=True))
    names = [
        name_of[start] if start == end else f"{name_of[start]} to {name_of[end]}"
        for start, end in zip(starts, ends, strict=True)
    ]
    return np.searchsorted(starts, np.arange(len(values)), side="right") - 1, names


def _pooled(values: pd.Index, counts: np.ndarray, fewest_rows: int, most_levels: int) -> tuple[np.ndarray, list[str]]:
    largest = np.argsort(-counts, kind="stable")[:most_levels]
    kept = np.sort(largest[counts[largest] >= fewest_rows])
    if len(kept) >= len(values) - 1:
        # A pool of one level would only hide its name.
        return np.arange(len(values)), _names(values)
    segment_of_value = np.full(len(values), len(kept))
    segment_of_value[kept] = np.arange(len(kept))
    names = _names(values[kept])
    return segment_of_value, [*names, _unlike(f"({len(values) - len(kept):,} other values)", names)]


def _names(values: pd.Index) -> list[str]:
    """Write each value briefly, or all of them in full if two would then read the same."""
    if isinstance(values, pd.DatetimeIndex):
        brief = list(values.strftime("%Y-%m-%d"))
    elif values.dtype.kind == "f":
        brief = [f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}" for value in values]
    else:
        brief = []
    return brief if len(set(brief)) == len(values) else [str(value) for value in values]


def _unlike(name: str, taken: Sequence[str]) -> str:
    """Keep a name that was made up here apart from a real level that happens to be spelt the same."""
    while name in taken:
        name = f"({name})"
    return name
