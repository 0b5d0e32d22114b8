"""Named columns of cells, from any source, before their kinds are decided."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.reading import Reading
from bakeoff.errors import InputError
from bakeoff.notes import Note

EXACT_WHOLE_NUMBERS = 2**53
SAMPLE_SIZE = 500
SPACES = " \t\n\r\v\f\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column: text, or numbers or UTC times where the source has types."""

    values: pa.Array
    is_categorical: bool = False
    # Among text, the cells that the source held as numbers, so that their point is no thousands mark.
    stored_numbers: np.ndarray | None = None
    # Each time's zone in minutes from UTC, where the source has zones.
    zones: np.ndarray | None = None
    # The levels of an ordered categorical.
    order: tuple[str, ...] = ()

    @classmethod
    def of_objects(cls, objects: Iterable[object]) -> Self:
        cells = list(objects)
        stored = np.array([isinstance(cell, float | np.floating | Decimal) for cell in cells], dtype=bool)
        return cls(pa.array(map(cell_text, cells), pa.large_string(), size=len(cells)), stored_numbers=stored)

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.values.type) or pa.types.is_large_string(self.values.type))

    @property
    def has_stored_fractions(self) -> bool:
        return pa.types.is_floating(self.values.type) or (self.stored_numbers is not None and any(self.stored_numbers))

    def take(self, rows: np.ndarray) -> Self:
        stored, zones = (None if by_row is None else by_row[rows] for by_row in (self.stored_numbers, self.zones))
        return replace(self, values=self.values.take(rows), stored_numbers=stored, zones=zones)

    def text(self) -> pa.Array:
        if self.is_text:
            return self.values.fill_null("")
        if pa.types.is_integer(self.values.type):
            return self.values.cast(pa.large_string()).fill_null("")
        encoded = self.values.dictionary_encode()
        distinct = Column.of_objects(encoded.dictionary.to_numpy(zero_copy_only=False))
        return distinct.values.take(encoded.indices).fill_null("")

    def numeral_text(self) -> pa.Array:
        """Return the cells as text, with stored numbers written without a decimal mark: 1.234 as 1234e-3."""
        text = self.text()
        stored = np.ones(len(text), bool) if self.stored_numbers is None else self.stored_numbers
        spelled = [_without_mark(number) for number in text.filter(stored).to_pylist()]
        return pc.replace_with_mask(text, pa.array(stored), pa.array(spelled, text.type))


@dataclass(frozen=True, eq=False)
class Cells:
    columns: dict[str, Column]
    # Where each row stands in its source: the line of a text file, the row of a sheet, or the position in a frame.
    places: np.ndarray
    reading: Reading = field(default_factory=Reading)
    notes: tuple[Note, ...] = ()

    def where(self, row: int) -> str:
        return f"{place_word(self.reading)} {self.places[row]}"


@dataclass(frozen=True, eq=False)
class EncodedTexts:
    """A column's trimmed text as `values[codes]`, so that what repeats is examined once. Values need not be unique."""

    values: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        sample = even_sample(cells, 20 * SAMPLE_SIZE)
        filled = sample.filter(pc.not_equal(sample, ""))
        if len(pc.unique(filled)) > 0.9 * len(filled) > SAMPLE_SIZE:
            return cls(trimmed(cells), np.arange(len(cells), dtype=np.int32))
        encoded = cells.dictionary_encode()
        return cls(trimmed(encoded.dictionary), encoded.indices.to_numpy())

    @cached_property
    def counts(self) -> np.ndarray:
        if self._is_row_for_row:
            return np.broadcast_to(1, len(self.codes))
        return np.bincount(self.codes, minlength=len(self.values))

    @property
    def _is_row_for_row(self) -> bool:
        # Arrow numbers values as it meets them, so where none repeats the codes are 0, 1, 2...
        return len(self.values) == len(self.codes)

    def by_row(self, per_value: np.ndarray) -> np.ndarray:
        return per_value if self._is_row_for_row and per_value.flags.writeable else per_value[self.codes]

    def rows_with(self, marked: np.ndarray) -> int:
        return int(self.counts[marked].sum())

    def first_row(self, marked: np.ndarray) -> int:
        return int(np.argmax(marked[self.codes]))

    def distinct(self, marked: np.ndarray) -> list[str]:
        return pc.unique(self.values.filter(marked)).to_pylist()


def pandas_column(series: pd.Series) -> Column:
    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return pandas_column(series.sparse.to_dense())
    if isinstance(dtype, pd.PeriodDtype):
        return pandas_column(series.dt.start_time)
    if isinstance(dtype, pd.CategoricalDtype):
        levels, codes = pandas_column(dtype.categories.to_series()), series.cat.codes.to_numpy()
        return _categorical(levels, pa.array(codes, mask=codes < 0), is_ordered=bool(dtype.ordered))
    if dtype.kind == "c":
        raise InputError(f"Column {series.name!r} holds complex numbers.", "Split it into two real columns.")
    if dtype.kind == "f" and isinstance(dtype, np.dtype):
        return Column(pa.array(series.to_numpy(np.float64), from_pandas=True))
    is_mixed = dtype == np.dtype(object) and pd.api.types.infer_dtype(series) not in ("string", "floating", "integer")
    if is_mixed or isinstance(dtype, pd.IntervalDtype):
        return Column.of_objects(series)
    try:
        values = pa.array(series)
    except (OverflowError, pa.ArrowException):
        return Column.of_objects(series)
    return arrow_column(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def arrow_column(values: pa.Array) -> Column:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        return _categorical(arrow_column(values.dictionary), values.indices, is_ordered=kind.ordered)
    if types.is_integer(kind):
        return Column(values)
    if types.is_floating(kind):
        return Column(values.cast(pa.float64()))
    if types.is_boolean(kind):
        return Column(pc.if_else(values, "True", "False"))
    if types.is_timestamp(kind) or types.is_date(kind):
        zones = _zones(values.to_pandas()) if getattr(kind, "tz", None) else None
        return Column(values.cast(pa.timestamp("us"), safe=False), zones=zones)
    if types.is_duration(kind):
        return Column(pa.array(values.to_pandas().dt.total_seconds()))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return Column(values.cast(pa.large_string()))
    if isinstance(kind, pa.ExtensionType) and kind.extension_name.startswith("pandas."):
        return pandas_column(pd.Series(kind.to_pandas_dtype().__from_arrow__(values)))
    return Column.of_objects(values.to_pylist())


def _categorical(levels: Column, codes: pa.Array, *, is_ordered: bool) -> Column:
    order = tuple(trimmed(levels.text()).to_pylist()) if is_ordered else ()
    return Column(levels.values.take(codes), is_categorical=True, order=order)


def _zones(times: pd.Series) -> np.ndarray:
    return (times.dt.tz_localize(None) - times.dt.tz_convert(None)).dt.total_seconds().to_numpy() // 60


def place_word(reading: Reading) -> str:
    return {"csv": "line", "excel": "row", "json": "record"}.get(reading.format, "position")


def trimmed(texts: pa.Array) -> pa.Array:
    content = texts.buffers()[2]
    # Read as signed, every byte of a space of any kind is 32 or less. Most columns have none, and need no copy.
    if content is not None and np.frombuffer(content, np.int8).min(initial=127) > ord(" "):
        return texts
    return pc.utf8_trim(texts, SPACES)


def even_sample(values: pa.Array, count: int = SAMPLE_SIZE) -> pa.Array:
    """Sample the values from their whole length, since the top of a sorted file says little about the rest."""
    return values if len(values) <= count else values.take(np.linspace(0, len(values) - 1, count).astype(np.int64))


def mask(flags: pa.Array) -> np.ndarray:
    """Convert Arrow's booleans to NumPy's, with null as False."""
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def matches(values: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(values, f"^(?:{pattern})$"))


def among(values: pa.Array, words: Iterable[str]) -> np.ndarray:
    return mask(pc.is_in(values, pa.array(list(words), values.type)))


def cell_text(cell: object) -> str:
    """Write a cell as text without losing digits. A missing cell becomes the empty string."""
    if isinstance(cell, str):
        return cell
    if cell is None or (pd.api.types.is_scalar(cell) and pd.isna(cell)):
        return ""
    if isinstance(cell, float | np.floating):
        number = float(cell)
        return str(int(number)) if number.is_integer() and abs(number) <= EXACT_WHOLE_NUMBERS else repr(number)
    if isinstance(cell, np.datetime64):
        cell = pd.Timestamp(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, datetime.timedelta):
        return str(pd.Timedelta(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell)


def _without_mark(number: str) -> str:
    digits, _, exponent = number.lower().partition("e")
    whole, point, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}" if point else number
