"""How a file was read: what `plan` prints, and what lets new rows be read in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

Kind = Literal["number", "category", "date", "text"]
Format = Literal["csv", "excel", "parquet", "json", "frame"]
FORMAT_NAMES = {"csv": "CSV", "excel": "Excel", "parquet": "Parquet", "json": "JSON", "frame": "a table in memory"}
SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}


@dataclass(frozen=True)
class ColumnReading:
    """What training settled about one column. A stored reading may lack any field, so a default never changes."""

    kind: Kind
    decimal: str | None = None
    # The currency, percent sign or unit that stood beside the numbers.
    unit: str = ""
    # "dmy", "mdy" or "ymd", where the dates were written like 03/04/2025.
    date_order: str | None = None
    date_format: str | None = None
    # Words such as NA, and unreadable cells, that were taken to mean missing.
    missing_words: tuple[str, ...] = ()
    # The spellings that new rows' labels are matched to. Of keys and kept columns, only words such as NA.
    levels: tuple[str, ...] = ()
    # The column was ambiguous but not in use, so its text was kept.
    unsettled: bool = False
    # It held no value, so its kind says nothing about new rows.
    is_empty: bool = False
    # The codes of --missing that apply to this column, as they were typed.
    missing_codes: tuple[str, ...] = ()
    # The other levels that a fitted model knows. Their letter case matters.
    keys: tuple[str, ...] = ()
    # The levels of an ordered categorical, lowest first.
    order: tuple[str, ...] = ()
    # It held only 0 and 1, for which new rows may write no and yes.
    is_flag: bool = False
    # A bound such as >80, and a value in a related unit, are read as numbers and not as missing.
    converts: bool = False
    # Which of "h:mm:ss", "h:mm" and "m:ss" its durations were written in. With None, 1:30 is always h:mm.
    clocks: tuple[str, ...] | None = None
    # The zones of its times in minutes from UTC, commonest first. With None, times are converted to UTC.
    zones: tuple[int, ...] | None = None
    # The latest year that two digits stand for, if not strptime's 2068.
    last_year: int | None = None

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {key: tuple(one) if isinstance(one, list) else one for key, one in saved.items()}
        return cls(**fields)


@dataclass(frozen=True)
class Reading:
    format: Format = "frame"
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    columns: Mapping[str, ColumnReading] = field(default_factory=dict)

    def describe(self) -> str:
        """Say how the file was read, such as 'CSV, utf-8, separated by semicolon, decimal comma'."""
        parts = [FORMAT_NAMES[self.format]]
        if self.sheet is not None:
            parts.append(f"sheet {self.sheet!r}")
        if self.encoding:
            parts.append(self.encoding)
        if self.separator:
            parts.append(f"separated by {SEPARATOR_NAMES.get(self.separator, repr(self.separator))}")
        if self.decimal == ",":
            parts.append("decimal comma")
        if self.header_row not in (None, 1):
            parts.append(f"header in row {self.header_row}")
        return ", ".join(parts)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        columns = {name: ColumnReading.from_dict(how) for name, how in saved["columns"].items()}
        return cls(**{**saved, "columns": columns})
