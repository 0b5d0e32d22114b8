"""
The first step of model.pkl: from a raw table to the typed columns that a preparation takes.

The cells go through the parser that read the training file. This module only refuses, beforehand, the cells that
pandas.read_csv has changed beyond recovery. It travels in the pickle with all that it imports (see by_source.py).
"""

import re
import unicodedata
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from bakeoff.data.columns.conversion import sole, type_columns
from bakeoff.data.columns.kinds import ColumnHints
from bakeoff.data.columns.labels import grouped_by_value, known_spellings, value_of
from bakeoff.data.files.cells import EXACT_WHOLE_NUMBERS, SPACES, Cells, cell_text, pandas_column
from bakeoff.data.reading import ColumnReading
from bakeoff.data.words import ALWAYS_MISSING
from bakeoff.errors import InputError

# The words that pandas.read_csv takes for missing.
LOST_BY_READ_CSV = frozenset(
    {"NA", "None", "N/A", "n/a", "NULL", "null", "NaN", "nan", "-NaN", "-nan", "<NA>", "#N/A", "#NA", "#N/A N/A"}
    | {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
AS_TEXT = "Read the file with dtype=str and na_filter=False, as the keywords under read_csv in model.json do."


def read_rows(columns: Mapping[str, Mapping[str, Any]], complete: Collection[str], rows: Any) -> pd.DataFrame:
    """
    Type the columns of a pandas or polars frame, an array or a sparse matrix.

    `columns` holds each one's ColumnReading as plain data, and `complete` names those that had no blank in training.
    """
    if hasattr(type(rows), "to_pandas"):
        rows = rows.to_pandas()
    if hasattr(type(rows), "toarray"):
        rows = rows.toarray()
    frame = pd.DataFrame(rows).rename(columns=lambda name: _training_name(name, columns))[list(columns)]
    readings = {name: ColumnReading.from_dict(how) for name, how in columns.items()}
    has_decimal_comma = sole(how.decimal for how in readings.values()) == ","
    cells = {}
    for name, how in readings.items():
        column = _with_lost_level(frame[name], how, has_blanks=name not in complete)
        if how.kind != "number":
            _refuse_lost_digits(column, how)
        elif has_decimal_comma or how.decimal == ",":
            _refuse_lost_thousands(column, how)
        cells[name] = pandas_column(column)
    hints = {name: ColumnHints.as_in_training(how) for name, how in readings.items()}
    try:
        typed = type_columns(Cells(cells, np.arange(len(frame))), hints)
    except InputError as error:
        # Its remedy names options of the command line.
        raise ValueError(f"{str(error).splitlines()[0]} Write it as in training, or convert it first.") from None
    for note in (note for column in typed.values() for note in column.notes if note.level == "warning"):
        warnings.warn(note.message, stacklevel=1)
    return as_prepared(pd.DataFrame({name: column.values for name, column in typed.items()}))


def as_prepared(typed: pd.DataFrame) -> pd.DataFrame:
    """Give typed columns the dtypes that a served preparation takes, in which a category is plain text."""
    return typed.astype({name: "str" for name, dtype in typed.dtypes.items() if dtype == "category"})


def lost_levels(how: ColumnReading) -> list[str]:
    """List the levels which have a spelling that pandas.read_csv takes for missing."""
    missing = {*ALWAYS_MISSING, *how.missing_words} - set(how.levels)
    return sorted(set(known_spellings(sorted(LOST_BY_READ_CSV - missing), how.levels)) & set(how.levels))


def _training_name(given: Any, names: Collection[str]) -> str:
    name = " ".join(unicodedata.normalize("NFC", str(given).strip(SPACES)).split())
    if name in names:
        return name
    if unnamed := re.fullmatch(r"Unnamed: (\d+)", name):
        return f"column {int(unnamed[1]) + 1}"
    return f"x{given}" if types.is_integer(given) else name


def _refusal(column: pd.Series, cell: Any, why: str, remedy: str = AS_TEXT) -> ValueError:
    return ValueError(f"The column {column.name!r} holds {str(cell)!r}, which {why}. {remedy}")


def _with_lost_level(column: pd.Series, how: ColumnReading, *, has_blanks: bool) -> pd.Series:
    """By default read_csv makes NaN of a level such as NA, just as of a blank. Put it back, or refuse if in doubt."""
    if not how.levels or column.dtype == "category" or not column.hasnans or not (lost := lost_levels(how)):
        return column
    is_nan = column.isna() & column.astype(object).map(types.is_float)
    # Had read_csv been at work, none of these would be left.
    if not is_nan.any() or column.isin(["", *LOST_BY_READ_CSV]).any():
        return column
    remedy = f"{AS_TEXT} In a frame of your own, give a blank as ''."
    if len(lost) > 1 or has_blanks:
        raise _refusal(column, "NaN", f"may be a blank or the level {lost[0]!r}", remedy)
    message = f"The column {column.name!r} holds NaN, which is taken for the level {lost[0]!r}: training had no blank."
    warnings.warn(f"{message} {remedy}", stacklevel=1)
    return column.astype(object).mask(is_nan, lost[0])


def _refuse_lost_thousands(column: pd.Series, how: ColumnReading) -> None:
    """Beside a decimal comma 1.234 is a whole number, which read_csv takes for a fraction."""
    if column.dtype != np.float64:
        return
    values = column.dropna()
    is_whole = values == values.round()
    could_be_thousands = values.abs().between(1, 1000, inclusive="left") & (values == values.round(3))
    # Where training showed no mark in this column, its whole numbers are floats because of a blank among them.
    doubtful = values[could_be_thousands if how.decimal else ~is_whole]
    # A value such as 0.5 shows that the point is a decimal point.
    if len(doubtful) and (is_whole | could_be_thousands).all():
        why = f"may have been written {doubtful.iloc[0]:.3f}, with a point for thousands as in the training file"
        remedy = f"{AS_TEXT} If the numbers are right as they are, convert the column with astype('Float64')."
        raise _refusal(column, doubtful.iloc[0], why, remedy)


def _refuse_lost_digits(column: pd.Series, how: ColumnReading) -> None:
    """Refuse the numbers that read_csv may have made of codes, dates or text, where their spelling mattered."""
    if column.dtype.kind not in "biuf" and column.dtype != object:
        return
    by_value = grouped_by_value({*how.levels, *how.keys})
    width = len(pd.Timestamp("2000-11-22 11:22:33").strftime(how.date_format)) if "%" in (how.date_format or "") else 0
    for cell in filter(types.is_number, column.dropna().unique().tolist()):
        text = cell_text(cell)
        alike = by_value.get(value_of(text), ())
        if text in how.missing_codes:
            continue
        if how.kind == "text":
            raise _refusal(column, cell, "is a number where training had text")
        if len(text) < width:
            raise _refusal(column, cell, f"is too short for {how.date_format} and may have lost a zero")
        if len(alike) > 1:
            raise _refusal(column, cell, f"may be the level {min(alike)!r} or {max(alike)!r}")
        is_rounded = EXACT_WHOLE_NUMBERS <= abs(cell) < np.inf or (not alike and len(text.strip("-0.")) > 16)
        if how.kind == "category" and types.is_float(cell) and is_rounded:
            raise _refusal(column, cell, "is a code with more digits than a float keeps")
