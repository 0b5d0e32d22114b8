"""
From a raw table to the typed columns that a preparation takes.

It follows data.read.read_like for what is written as the training file was. What it cannot be sure of, it refuses.
The source of this module travels in model.pkl (see by_source.py), so it imports nothing of this package. A column's
`how` is plain data: the fields of its ColumnReading, and what serving.table_reader adds to them.
"""

import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

How = Mapping[str, Any]

SPACES = " \t\n\r\v\f\xa0\u2009\u200b\u202f\u3000\ufeff"
LARGEST = float(np.finfo(np.float32).max)
# From here on, a float stands for more than one whole number.
INEXACT_FLOATS = 2**53
# The words that pandas.read_csv takes for missing.
LOST_BY_READ_CSV = frozenset(
    {"NA", "None", "N/A", "n/a", "NULL", "null", "NaN", "nan", "-NaN", "-nan", "<NA>", "#N/A", "#NA", "#N/A N/A"}
    | {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
AS_TEXT = "Read the file with dtype=str and na_filter=False, as the keywords under read_csv in model.json do."
# Past this many seconds, Unix times are counted in milliseconds.
MOST_UNIX_SECONDS = 1e11
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CLOCK = r"((t|,? +)(\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d\d? ?[ap]m)( ?(z|utc|[-+]\d\d(:?\d\d)?))?)?"
# The days that pandas can read in only one way.
PLAIN_DAY = (
    r"\d{4}([-/.])(0?[1-9]|1[012])(\2\d\d?)?|\d{4}(0\d|1[012])\d\d|\d\d?[-/]\d{4}"
    rf"|(\d\d?[- ]?)?{MONTH}[- ]?\d{{4}}|{MONTH} \d\d?,? \d{{4}}"
)


def read_rows(columns: Mapping[str, How], rows: Any) -> pd.DataFrame:
    """Type these columns of a pandas or polars frame, an array or a sparse matrix."""
    if hasattr(type(rows), "to_pandas"):
        rows = rows.to_pandas()
    if hasattr(type(rows), "toarray"):
        rows = rows.toarray()
    frame = pd.DataFrame(rows).rename(columns=lambda name: _training_name(name, columns))
    frame = frame[list(columns)].reset_index(drop=True)
    readers = {"number": _numbers, "date": _dates, "category": _words, "text": _words}
    return pd.DataFrame({name: readers[how["kind"]](frame[name], how) for name, how in columns.items()})


def _training_name(given: Any, names: Collection[str]) -> str:
    name = _tidy(given)
    if name in names:
        return name
    if types.is_integer(given):
        return f"x{given}"
    if unnamed := re.fullmatch(r"Unnamed: (\d+)", name):
        return f"column {int(unnamed[1]) + 1}"
    return name


def _text(cell: Any) -> str:
    return str(cell).strip(SPACES)


def _tidy(cell: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", _text(cell)).split())


def _each_cell(column: pd.Series, how: How, read: Callable[[Any], Any], dtype: str) -> pd.Series:
    """Read each distinct cell once. Blanks, and the declared codes for missing, stay missing."""
    missing = {value_of(code) for code in how["missing_codes"]}
    codes, cells = pd.factorize(column)
    values = [None if missing and value_of(cell) in missing else read(cell) for cell in cells.tolist()]
    # A blank has the code -1, which picks the last value.
    return pd.Series(pd.array([*values, None], dtype=dtype)[codes], dtype=dtype)


def value_of(cell: Any) -> str:
    """Spell what is left of a cell once read_csv has guessed its type: 07 and 7.0 are one, as are true and TRUE."""
    text = _text(cell)
    if INFINITY.fullmatch(text):
        return str(float(text))
    if not NUMBER.fullmatch(text):
        return text.lower() if text.lower() in ("true", "false") else text
    number = Decimal(text)
    if number == 0:
        return "0"
    digits = f"{number:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _refusal(column: pd.Series, cell: Any, why: str, remedy: str = AS_TEXT) -> ValueError:
    return ValueError(f"The column {column.name!r} holds {str(cell)!r}, which {why}. {remedy}")


def _numbers(column: pd.Series, how: How) -> pd.Series:
    if types.is_timedelta64_dtype(column):
        numbers = column.dt.total_seconds()
    elif types.is_numeric_dtype(column):
        _refuse_lost_thousands(column, how)
        numbers = column.astype("float64")
    else:
        numbers = _each_cell(column, how, lambda cell: _number(column, cell, how), "float64")
    codes = [code.replace(",", ".") if how["file_decimal"] == "," else code for code in how["missing_codes"]]
    missing = [float(code) for code in codes if NUMBER.fullmatch(code)]
    unusable = (np.abs(numbers.to_numpy()) > LARGEST) | np.isin(numbers.to_numpy(), missing)
    return numbers.mask(unusable) if unusable.any() else numbers


def _refuse_lost_thousands(column: pd.Series, how: How) -> None:
    """Beside a decimal comma 1.234 is a whole number, which read_csv takes for a fraction."""
    if how["file_decimal"] != "," or column.dtype != np.float64:
        return
    values = column.dropna()
    is_whole = values == values.round()
    could_be_thousands = values.abs().between(1, 1000, inclusive="left") & (values == values.round(3))
    if not (is_whole | could_be_thousands).all():
        # A value such as 0.5 shows that the point is a decimal point.
        return
    # Where training showed no mark in this column, its whole numbers are floats because of a blank among them.
    doubtful = values[could_be_thousands if how["decimal"] else ~is_whole]
    if len(doubtful):
        why = f"may have been written {doubtful.iloc[0]:.3f}, with a point for thousands as in the training file"
        remedy = f"{AS_TEXT} If the numbers are right as they are, convert the column with astype('Float64')."
        raise _refusal(column, doubtful.iloc[0], why, remedy)


def _number(column: pd.Series, cell: Any, how: How) -> float | None:
    if types.is_number(cell):
        return float(cell)
    text, decimal, unit = _text(cell), how["file_decimal"], how["unit"]
    if not re.search(r"\d", text):
        return None
    if decimal != "," and NUMBER.fullmatch(text):
        return float(text)

    text = re.sub("[−–]", "-", unicodedata.normalize("NFKC", text)).replace("’", "'")
    is_percent = unit == "%" and "%" in text
    if unit:
        spelling = re.escape(unit.removesuffix("s")) + "s?" if len(unit) > 3 else re.escape(unit)
        text = re.sub(f" ?{spelling} ?", "", text)
    # Accountants write -30 as (30) or 30-.
    text = re.sub(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", text)

    separators = {",": r"[. ']", ".": r"[, ']"}.get(decimal, r"[ ']")
    mark = decimal or "."
    whole = rf"\d*|[1-9]\d{{0,2}}({separators}\d{{3}})+"
    if decimal == ".":
        # Lakhs and crores: 12,34,567.
        whole += r"|[1-9]\d?(,\d\d)+,\d{3}"
    if not re.fullmatch(rf"[-+]?({whole})({re.escape(mark)}\d*)?([eE][-+]?\d+)?", text):
        raise _refusal(column, cell, "is no number as written in training", "Convert the column to numbers first.")
    digits = re.sub(separators, "", text).replace(mark, ".")
    # Moving the exponent gives exactly the float that the training file's reader gave.
    return float(f"{digits}e-2" if is_percent else digits)


def _dates(column: pd.Series, how: How) -> pd.Series:
    if types.is_datetime64_any_dtype(column):
        times = pd.to_datetime(column, utc=True)
    else:
        formatted = _in_given_format(column, how)
        others = column.astype(object).mask(formatted.notna())
        texts = _each_cell(others, how, lambda cell: _plain_date(column, cell, how["date_order"]), "str")
        try:
            times = pd.to_datetime(texts, format="mixed", utc=True).dt.as_unit("us")
        except ValueError as error:
            remedy = "Convert the column to datetimes first."
            raise ValueError(f"The column {column.name!r} holds an impossible date ({error}). {remedy}") from None
        times = times.fillna(formatted.dt.as_unit("us"))
    return times.dt.tz_localize(None).astype("datetime64[us]")


def _in_given_format(column: pd.Series, how: How) -> pd.Series:
    """Read the cells that fit --date-format, and leave the others missing."""
    if how["date_format"] is None:
        return pd.Series(pd.NaT, index=column.index, dtype="datetime64[us, UTC]")
    if how["serial"]:
        origin, microseconds = how["serial"]
        texts = _each_cell(column, how, lambda cell: _text(cell).replace(",", "."), "object")
        counts = pd.to_numeric(texts, errors="coerce").astype("float64")
        counts = counts.mask(counts > MOST_UNIX_SECONDS, counts / 1000)
        return pd.to_datetime((counts * (microseconds / 1000)).round(), unit="ms", origin=origin, utc=True)

    width = len(pd.Timestamp("2000-11-22 11:22:33").strftime(how["date_format"]))

    def written(cell: Any) -> Any:
        # A date object stays one: as text, its day and month might fit the format the other way round.
        if hasattr(cell, "isoformat"):
            return cell
        text = re.sub(r"^(\d+)\.0$", r"\1", _text(cell))
        if types.is_number(cell) and len(text) < width:
            raise _refusal(column, cell, f"is too short for {how['date_format']} and may have lost a zero")
        return text

    cells = _each_cell(column, how, written, "object")
    return pd.to_datetime(cells, format=how["date_format"], errors="coerce", utc=True)


def _plain_date(column: pd.Series, cell: Any, order: str | None) -> str | None:
    """Rewrite a date so that pandas can read it in only one way."""
    if types.is_float(cell) and re.fullmatch(r"\d{4}\.1", str(cell)):
        raise _refusal(column, cell, "may be January or, without its last zero, October")
    text = _text(cell).lower()
    if text.startswith("0000-00-00") or not re.search(r"\d", text):
        return None
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +|(?<=\d)(st|nd|rd|th)\b", "", text)
    text = re.sub(r"^(\d{6}|\d{8})\.0$", r"\1", text)
    text = re.sub(r"^(\d{4})(\d\d)$", r"\1-\2", text)
    if quarter := re.fullmatch(r"(\d{4})[- ]?q([1-4])", text):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2}"
    if order:
        parts = {"d": r"(?P<d>\d\d?)", "m": r"(?P<m>\d\d?)", "y": r"(?P<y>\d{4}|\d\d)"}
        if day := re.match("[-/.] ?".join(parts[letter] for letter in order) + r"(?!\d)", text):
            text = f"{_full_year(day['y'])}-{day['m']}-{day['d']}{text[day.end() :]}"
    if short := re.match(rf"(\d\d?[- ]?{MONTH}[- ]?|{MONTH}-)(?P<y>\d\d)(?![\d:-])", text):
        text = f"{short[1]}{_full_year(short['y'])}{text[short.end() :]}"
    if not re.fullmatch(f"({PLAIN_DAY}){CLOCK}", text):
        raise _refusal(column, cell, "is no date as written in training", "Convert the column to datetimes first.")
    return text.upper()


def _full_year(year: str) -> str:
    if len(year) == 4:
        return year
    # The pivot of strptime's %y.
    return f"19{year}" if int(year) >= 69 else f"20{year}"


def _words(column: pd.Series, how: How) -> pd.Series:
    column = _restore_lost_level(column, how)
    return _each_cell(column, how, lambda cell: _word(column, cell, how), "str")


def _restore_lost_level(column: pd.Series, how: How) -> pd.Series:
    """By default read_csv makes NaN of a level such as NA, just as of a blank. Put it back, or refuse if in doubt."""
    lost = how["lost_levels"]
    if not lost or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    is_nan = column.isna() & column.astype(object).map(types.is_float)
    # Had read_csv been at work, none of these would be left.
    if not is_nan.any() or column.isin(["", *LOST_BY_READ_CSV]).any():
        return column
    remedy = f"{AS_TEXT} In a frame of your own, give a blank as ''."
    if len(lost) > 1 or how["has_blanks"]:
        raise _refusal(column, "NaN", f"may be a blank or the level {lost[0]!r}", remedy)
    message = f"The column {column.name!r} holds NaN, which is taken for the level {lost[0]!r}: training had no blank."
    warnings.warn(f"{message} {remedy}", stacklevel=1)
    return column.astype(object).mask(is_nan, lost[0])


def _word(column: pd.Series, cell: Any, how: How) -> str | None:
    text = _text(cell)
    if how["kind"] == "text":
        if types.is_number(cell):
            raise _refusal(column, cell, "is a number where training had text")
        return how["exact"].get(text, text)

    value = value_of(cell)
    alike = how["by_value"].get(value, ())
    if types.is_float(cell) and INEXACT_FLOATS <= abs(cell) < np.inf:
        raise _refusal(column, cell, "is a code with more digits than a float keeps")
    if types.is_number(cell) and len(alike) > 1:
        raise _refusal(column, cell, f"may be the level {alike[0]!r} or {alike[1]!r}")
    if types.is_float(cell) and not alike and len(text.strip("-0.").replace(".", "")) > 15:
        raise _refusal(column, cell, "is no known level, and may be one whose last digits were rounded")

    if text in how["exact"]:
        return how["exact"][text]
    folded = re.sub(r"^(-?\d+)\.0+$|^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1\2", _tidy(cell).casefold())
    if folded in how["loose"]:
        return how["loose"][folded]
    if len(alike) == 1:
        return alike[0]
    # Whole numbers with a blank among them arrive as 7.0.
    return how["loose"].get(value, folded if types.is_float(cell) else text)
