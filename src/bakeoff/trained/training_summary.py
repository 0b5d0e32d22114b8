"""What a model keeps of the rows that it learnt from: enough to know them again and to see drift, and no row itself."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import special

from bakeoff.data.row_keys import row_keys, rows_among
from bakeoff.notes import Note, counted

DECILES = np.arange(1, 10) / 10
# A level is counted apart only if it is common, so that no one person's value is written down.
MOST_LEVELS, FEWEST_ROWS = 20, 10
KEY_TYPE = "<u8"
# The chance, over all columns, that rows like the training rows put as many values beyond the range.
FALSE_ALARMS = 0.001
# A lone value is named from this many widths of the training range away, and further where the tails are long.
LONE_WIDTHS = 3


@dataclass(frozen=True)
class Histogram:
    """A column's rows, counted by decile if it has `edges`, and otherwise by level. Blanks are counted last."""

    edges: list[float]
    levels: list[str]
    counts: list[int]

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if _is_ordered(column):
            values = _as_numbers(column.dropna())
            edges, levels = np.unique(np.quantile(values, DECILES)).tolist() if len(values) else [], []
        else:
            common = column.value_counts().head(MOST_LEVELS)
            edges, levels = [], sorted(common.index[common >= FEWEST_ROWS])
        return cls(edges, levels, _counts(column, edges, levels).tolist())

    def typical(self, count: int, dtype: Any) -> np.ndarray:
        """Give values that are spread as the column's were, among its deciles or its common levels, and blanks."""
        *counts, blanks = self.counts
        if self.edges:
            # A bin between two edges stands at their middle, and an outer one at its edge.
            places = (np.arange(len(counts)) - 1) / 2
            values = np.append(np.interp(places, np.arange(len(self.edges)), self.edges), np.nan)
        else:
            values = np.array([*(self.levels or [""]), np.nan], dtype=object)
            counts = counts[1:] or counts
        reached = np.cumsum([*counts, blanks])
        picked = values[np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])]
        return pd.to_datetime(picked, unit="us").as_unit("us").to_numpy() if dtype.kind == "M" else picked

    def shift(self, column: pd.Series) -> tuple[float, float]:
        """Give the share of new rows that would have to move to match these counts, and a chi-squared p-value."""
        counts = np.array([self.counts, _counts(column, self.edges, self.levels)], float)
        counts = counts[:, counts.any(axis=0)]
        totals = counts.sum(axis=1, keepdims=True)
        before, after = counts / totals
        expected = totals * counts.sum(axis=0) / totals.sum()
        p = special.chdtrc(max(counts.shape[1] - 1, 1), ((counts - expected) ** 2 / expected).sum())
        return float(np.abs(after - before).sum() / 2), float(p)


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """Every frame that it is given holds the model's columns, as the model's own reader types them."""

    columns: Mapping[str, Histogram]
    # The rest tells of single rows, so an export keeps it out of model.json, and it is empty if that file is gone.
    # The lowest and highest value of each number and date.
    ranges: Mapping[str, Sequence[float]]
    # A hash of each row that the model was trained on, and of each row of its holdout.
    trained: np.ndarray
    held_out: np.ndarray

    @classmethod
    def of(cls, trained: pd.DataFrame, held_out: pd.DataFrame) -> Self:
        names = sorted(trained.columns)
        columns = {name: Histogram.of(trained[name]) for name in names}
        ends = {name: trained[name].agg(["min", "max"]) for name in names if columns[name].edges}
        ranges = {name: _as_numbers(both).tolist() for name, both in ends.items()}
        return cls(columns, ranges, np.sort(row_keys(trained, names)), np.sort(row_keys(held_out, names)))

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        columns = {name: Histogram(**one) for name, one in saved["columns"].items()}
        trained, held_out = (np.frombuffer(b64decode(saved.get(key, "")), KEY_TYPE) for key in ("trained", "held_out"))
        return cls(columns, saved.get("ranges", {}), trained, held_out)

    def to_json(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Give what may be shown to anyone, and what tells of single rows. `from_json` takes their union."""
        trained, held_out = (
            b64encode(keys.astype(KEY_TYPE).tobytes()).decode() for keys in (self.trained, self.held_out)
        )
        columns = {name: vars(histogram) for name, histogram in self.columns.items()}
        return {"columns": columns}, {"ranges": self.ranges, "trained": trained, "held_out": held_out}

    @property
    def can_tell_rows_apart(self) -> bool:
        """Whether most training rows are unlike any other, as those of a few discrete columns are not."""
        return 2 * len(np.unique(self.trained)) > len(self.trained)

    def was_trained_on(self, rows: pd.DataFrame) -> np.ndarray:
        return rows_among(row_keys(rows, sorted(self.columns)), self.trained)

    def was_held_out(self, rows: pd.DataFrame) -> np.ndarray:
        return rows_among(row_keys(rows, sorted(self.columns)), self.held_out)

    def out_of_range(self, rows: pd.DataFrame) -> Iterator[Note]:
        """Name the numbers and dates that are further from their training range than that range is wide."""
        for name, (low, high) in self.ranges.items():
            values, histogram, width = _as_numbers(rows[name].dropna()), self.columns[name], high - low
            distances, seen = np.maximum(low - values, values - high), sum(histogram.counts[:-1])
            if not (far := int((distances > width).sum())):
                continue
            # Whatever the distribution, this is the chance that the `far` most extreme of all values are all new ones.
            taken = np.arange(far)
            chance = np.prod((len(values) - taken) / (len(values) + seen - taken))
            # A long tail makes the range much wider than its middle, and more new rows reach further into it.
            middle = np.ptp(histogram.edges)
            reach = LONE_WIDTHS * width * (width / middle) * max(1, len(values) / seen) if middle else np.inf
            if chance <= FALSE_ALARMS / len(self.ranges) or distances.max() > reach:
                first, last, farthest = (_shown(one, rows[name]) for one in (low, high, values[distances.argmax()]))
                message = (
                    f"{name!r} lies far outside its training range, {first} to {last}, in {counted(far, 'row')}, "
                    f"such as {farthest}. They are still used: check the column's unit and meaning."
                )
                yield Note.warning("out_of_range", message)


def _counts(column: pd.Series, edges: list[float], levels: list[str]) -> np.ndarray:
    filled = column.dropna()
    if _is_ordered(column):
        # A value that equals an edge has a bin of its own, which suits counts and flags.
        values = _as_numbers(filled)
        bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    else:
        bins = pd.Index(levels, dtype="str").get_indexer(filled) + 1
    return np.append(np.bincount(bins, minlength=2 * len(edges) + len(levels) + 1), len(column) - len(filled))


def _is_ordered(column: pd.Series) -> bool:
    return bool(types.is_float_dtype(column) or types.is_datetime64_any_dtype(column))


def _as_numbers(column: pd.Series) -> np.ndarray:
    if types.is_datetime64_any_dtype(column):
        return column.to_numpy("datetime64[us]").astype(float)
    return column.to_numpy(float)


def _shown(value: float, column: pd.Series) -> str:
    return str(np.datetime64(int(value), "us"))[:10] if types.is_datetime64_any_dtype(column) else f"{value:,.6g}"
