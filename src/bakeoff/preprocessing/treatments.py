"""Which treatment each column gets, decided from training rows alone. Plain data, with no scikit-learn."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.options import UNSUPERVISED


@dataclass(frozen=True)
class Preparation:
    """What an estimator needs done to the columns. A run stores the name, so a name never changes its meaning."""

    name: str
    # Indicators come with medians for blank numbers. Codes are for libraries with native categories: the first columns
    # are level numbers, and blanks stay NaN. Text leaves every column as it was read.
    categories: Literal["indicators", "codes", "text"]
    scales_numbers: bool = False
    # Whether the result is a frame whose codes are integers, with -1 for a blank.
    integer_codes: bool = False
    # For a penalised linear model: outliers are clipped, blanks marked, dates made seasons and words kept sparse.
    is_for_linear: bool = False
    # Whether a number with many values also gets a basis of splines.
    has_splines: bool = False
    # Whether a linear model's words are reduced by SVD after all, for a solver that cannot take sparse rows.
    reduces_words: bool = False
    # Whether a linear model's numbers are clipped even where the target follows their long tails.
    clips_every_tail: bool = False
    # Whether columns derived from pairs of the others come last.
    derives: bool = False
    # Whether a level that becomes its mean target also gets its number of rows.
    counts_levels: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def gives_codes(self) -> bool:
        return self.categories == "codes"

    @property
    def is_raw(self) -> bool:
        return self.categories == "text"

    def for_log_target(self) -> "Preparation":
        """Give the preparation of a model whose output is exponentiated, which one far value would blow up."""
        if self.clips_every_tail or not self.is_for_linear:
            return self
        base, *rest = self.name.partition("_derived")
        return replace(self, name="".join([base, "_clipped", *rest]), clips_every_tail=True)

    def with_derived_columns(self) -> "Preparation":
        return self if self.derives else replace(self, name=f"{self.name}_derived", derives=True)

    def with_level_counts(self) -> "Preparation":
        return replace(self, name=f"{self.name}_counted", counts_levels=True) if self.gives_codes else self


NUMERIC = Preparation("numeric", "indicators", scales_numbers=True)
UNSCALED = Preparation("unscaled", "indicators")
RAW = Preparation("raw", "text")
CODES = Preparation("codes", "codes")
CODE_FRAME = Preparation("code_frame", "codes", integer_codes=True)
LINEAR = Preparation("linear", "indicators", scales_numbers=True, is_for_linear=True)
DENSE_LINEAR = replace(LINEAR, name="dense_linear", reduces_words=True)
SPLINES = Preparation("splines", "indicators", scales_numbers=True, is_for_linear=True, has_splines=True)
PREPARATIONS = {
    one.name: one
    for plain in (NUMERIC, UNSCALED, RAW, CODES, CODE_FRAME, LINEAR, DENSE_LINEAR, SPLINES)
    for base in (plain, plain.for_log_target())
    for wider in (base, base.with_derived_columns())
    for one in (wider, wider.with_level_counts())
}

MOST_ONE_HOT_LEVELS = 100
FEWEST_ONE_HOT_LEVELS = 8
# 240 MB of float64. Beyond it, each category column gets fewer indicators.
MOST_ONE_HOT_CELLS = 30_000_000
# The boosters keep a category in one byte, with room for missing values.
MOST_NATIVE_LEVELS = 250
TEXT_COLUMNS = 32
FEWEST_KNOTS, MOST_KNOTS = 3, 12
FEWEST_VALUES_FOR_A_CURVE = 5
# A number is clipped this many widths of its middle 95% from its median: about 8 standard deviations, if it is normal.
CLIP_WIDTHS, MIDDLE = 2, (2.5, 97.5)
# How much a tail must lower a line's squared error, in multiples of its mean. Luck gives about 1.
LEAST_EVIDENCE_FOR_A_TAIL = 4
WORD = r"\w+"
NUMERIC_LEVEL = re.compile(r"-?[\d.]+|True|False")


@dataclass(frozen=True)
class ColumnTreatments:
    """The columns by treatment. A column that is empty in the training rows gets none."""

    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    pooled: tuple[str, ...] = ()
    target_encoded: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    # Text with so few different words that each gets a column, and text that is reduced by SVD.
    word_lists: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    most_levels: int = MOST_ONE_HOT_LEVELS
    # Whether some column's levels would be read from a CSV file as numbers or booleans.
    numeric_levels: bool = False
    # For a linear model, those of the numbers that have blanks, that have at most two values, whose long tails the
    # target follows, and that get splines.
    with_blanks: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    tailed: tuple[str, ...] = ()
    curved: tuple[str, ...] = ()
    knots: int = MOST_KNOTS

    def code_columns(self, preparation: Preparation) -> int:
        """Count the columns at the start of the prepared rows that are native category codes."""
        return len(self.categories) + len(self.pooled) if preparation.gives_codes else 0

    def places(self, preparation: Preparation, features: Iterable[str]) -> dict[str, int | None]:
        """Give each feature's place among the prepared columns, or None unless it is a number that keeps one."""
        numbers = () if preparation.is_for_linear or preparation.is_raw else self.numbers
        found = {name: place for place, name in enumerate(numbers, start=self.code_columns(preparation))}
        return {name: found.get(name) for name in features}


def choose_treatments(preparation: Preparation, training: Dataset) -> ColumnTreatments:
    frame = training.features
    seen = {name: _seen_levels(frame[name]) for name in frame if training.kinds[name] == "category"}
    levels = {name: len(names) for name, names in seen.items()}
    most = MOST_NATIVE_LEVELS if preparation.gives_codes else _most_indicators(list(levels.values()), len(frame))
    # On a table so large that indicators are rationed, every level has rows enough for a mean.
    encode_above = most if most < MOST_ONE_HOT_LEVELS else MOST_NATIVE_LEVELS
    encodable = can_target_encode(training)
    columns = defaultdict(list)
    for name, filled in zip(frame, frame.notna().to_numpy().any(axis=0), strict=True):
        kind = training.kinds[name]
        if kind == "category" and (filled or not preparation.gives_codes):
            many = "target_encoded" if encodable and levels[name] > encode_above else "pooled"
            columns["categories" if levels[name] <= most else many].append(name)
        elif kind == "text" and (words := _word_count(frame[name])):
            columns["texts" if words > TEXT_COLUMNS else "word_lists"].append(name)
        elif kind in ("number", "date") and filled:
            columns[f"{kind}s"].append(name)
    numeric = any(names and all(map(NUMERIC_LEVEL.fullmatch, names)) for names in seen.values())
    treatments: dict[str, Any] = {treatment: tuple(names) for treatment, names in columns.items()}
    chosen = ColumnTreatments(**treatments, most_levels=most, numeric_levels=numeric)
    return _for_linear(chosen, training, preparation) if preparation.is_for_linear else chosen


def _for_linear(treatments: ColumnTreatments, training: Dataset, preparation: Preparation) -> ColumnTreatments:
    frame = training.features
    # All at once, since a call for each of thousands of columns takes longer than the fit. Blanks sort last.
    ordered = np.sort(frame[list(treatments.numbers)].to_numpy(float), axis=0)
    values = dict(zip(treatments.numbers, 1 + (ordered[1:] > ordered[:-1]).sum(axis=0), strict=True))
    may_keep_tails = training.task == "regression" and not preparation.clips_every_tail
    tailed = (name for name in values if may_keep_tails and values[name] > 2 and _follows_tail(training.y, frame[name]))
    curved = tuple(name for name in values if preparation.has_splines and values[name] >= FEWEST_VALUES_FOR_A_CURVE)
    # A cubic basis has two columns more than it has knots.
    affordable = MOST_ONE_HOT_CELLS // max(len(frame) * len(curved), 1) - 2
    return replace(
        treatments,
        with_blanks=tuple(compress(values, np.isnan(ordered[-1]))),
        flags=tuple(name for name in values if values[name] <= 2),
        tailed=tuple(tailed),
        curved=curved,
        knots=min(max(affordable, FEWEST_KNOTS), MOST_KNOTS),
    )


def _follows_tail(y: np.ndarray, column: pd.Series) -> bool:
    """Tell whether a line fits the target clearly worse once the column's far values are clipped."""
    median = column.median()
    values = column.fillna(median).to_numpy(float)
    reach = CLIP_WIDTHS * (np.ptp(np.percentile(values, MIDDLE)) or values.std())
    clipped = values.clip(median - reach, median + reach)
    if np.array_equal(values, clipped) or not y.std():
        return False
    whole, cut = np.corrcoef([y, values, clipped])[0, 1:] ** 2
    return bool(len(y) * (whole - cut) > LEAST_EVIDENCE_FOR_A_TAIL * (1 - whole))


def can_target_encode(training: Dataset) -> bool:
    """Tell whether levels may become mean targets. Under --time a row would get the targets of later rows."""
    design = training.design
    if training.task in UNSUPERVISED or design.times is not None:
        return False
    return design.groups is None or bool((design.groups != design.groups[0]).any())


def _seen_levels(column: pd.Series) -> list[str]:
    """List the levels that occur in these rows, leaving out those of the rest of the table."""
    codes = np.flatnonzero(np.bincount(column.array.codes.astype(np.intp) + 1)[1:])
    return column.dtype.categories.to_numpy(object)[codes].tolist()


def _most_indicators(levels: list[int], rows: int) -> int:
    limits = range(MOST_ONE_HOT_LEVELS, FEWEST_ONE_HOT_LEVELS, -1)
    affordable = (most for most in limits if rows * np.minimum(levels, most).sum() <= MOST_ONE_HOT_CELLS)
    return next(affordable, FEWEST_ONE_HOT_LEVELS)


def _word_count(column: pd.Series) -> int:
    """Count the different words, stopping once there are too many to give each a column."""
    words: set[str] = set()
    for text in column.dropna():
        words.update(re.findall(WORD, text.lower()))
        if len(words) > TEXT_COLUMNS:
            break
    return len(words)
