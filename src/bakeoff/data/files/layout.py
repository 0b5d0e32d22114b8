"""Where the table lies in a file or a sheet: its header, its names, and the rows that are not data."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.files.cells import Cells, Column, mask, place_word, trimmed
from bakeoff.data.files.summaries import Row, cells_of, rows_that_are_not_data
from bakeoff.data.reading import Reading
from bakeoff.data.words import folded
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, listed, shortened

HEAD_ROWS = 200


@dataclass(frozen=True)
class WantedNames:
    """The column names that help to find the header, the separator and the sheet."""

    # The header is the first row that holds one of these names.
    names: Sequence[str] = ()
    dropped: Sequence[str] = ()
    # New rows: only `names` will be used, and the options were given for the training file.
    is_new_rows: bool = False

    def is_in(self, row: Row) -> bool:
        return bool(self.names) and not self._keys.isdisjoint(folded(cell.strip("\ufeff")) for cell in row)

    @cached_property
    def _keys(self) -> set[str]:
        return {folded(name) for name in self.names}


def empty_file() -> InputError:
    return InputError("The file holds no table: it is empty.", "Check that the export finished.")


def filled_count(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def find_header(rows: Sequence[Row], wanted: WantedNames, given: int | None = None) -> int:
    """Find the header's position among the first rows. `given` is the position that --header-row asks for."""
    counts = [filled_count(row) for row in rows]
    if given is not None:
        if given < len(rows) and (wanted.is_in(rows[given]) if wanted.is_new_rows else counts[given]):
            return given
        if not wanted.is_new_rows:
            raise InputError("The row that --header-row names is empty.", "Count from 1, empty rows included.")
    if not any(counts):
        raise empty_file()
    usual = median_high(count for count in counts if count)
    # pandas and R leave the name of the index blank.
    full = [at for at, count in enumerate(counts) if count and count + (count > 1 and not rows[at][0].strip()) >= usual]
    if wanted.is_in(rows[full[0]]):
        named = [at for at in range(full[0] + 1) if wanted.is_in(rows[at])]
    else:
        named = [at for at, row in enumerate(rows) if wanted.is_in(row)]
    # A title may be the target's name, and an export's details may mention it.
    wide = [at for at in named if counts[at] > max(usual / 2, min(2, usual - 1))]
    return (wide or sorted(named, key=lambda at: -counts[at]) or full)[0]


def skipped_above(rows: Sequence[Row], reading: Reading) -> list[Note]:
    above = [row for row in rows if filled_count(row)]
    if not above:
        return []
    word, first = place_word(reading), next(cell.strip() for cell in above[0] if cell.strip())
    message = (
        f"The header is {word} {reading.header_row}; what stands above it is skipped ({counted(len(above), word)}, "
        f"from {shortened(first)}). --header-row overrides that."
    )
    return [Note.info("title_rows", message)]


def name_columns(header: Row, columns: Sequence[Column], wanted: WantedNames) -> tuple[dict[str, Column], list[Note]]:
    names = [
        " ".join(unicodedata.normalize("NFC", name).split())
        for name in trimmed(pa.array(header, pa.string())).to_pylist()
    ]
    taken = set(names)
    named: dict[str, Column] = {}
    notes, empty = [], []
    for position, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        if not name and mask(pc.equal(trimmed(column.text()), "")).all():
            empty.append(str(position))
        elif not name:
            name = f"column {position}"
            while name in taken:
                name += "_"
            named[name] = column
            notes.append(Note.info("unnamed_column", f"Column {position} has no name, and is called {name!r}."))
        elif name not in named:
            named[name] = column
        elif wanted.is_in([name]) or not (wanted.is_new_rows or WantedNames(wanted.dropped).is_in([name])):
            way_out = "" if wanted.is_in([name]) else f", or leave both out with {flag('drop', name)}"
            cause = f"The name {name!r} appears more than once, on columns {names.index(name) + 1} and {position}."
            raise InputError(cause, f"Rename or delete one of them{way_out}.")
    if empty:
        notes.append(Note.info("empty_columns", f"Skipped, with no name and no values: {_numbered('column', empty)}."))
    return named, notes


def tidy(header: Row, cells: Cells, columns: Sequence[Column], wanted: WantedNames) -> Cells:
    """Name the columns under a header, and leave out the rows that are not data."""
    texts = [column.text() for column in columns]
    word, notes = place_word(cells.reading), list(cells.notes)
    if all(re.fullmatch(r"[-+\d.,eE ]*", name) for name in header) and re.search(r"\d[.,]\d", "|".join(header)):
        message = f"The column names at {word} {cells.reading.header_row} are numbers. If that is data, add a header."
        notes.append(Note.warning("numeric_header", message))
    keep = ~_rows_of(texts, [""] * len(texts))
    if keep.any() and (empty := np.flatnonzero(~keep[: np.flatnonzero(keep)[-1]])).size:
        notes.append(Note.info("empty_rows", f"Skipped as empty: {_numbered(word, cells.places[empty])}."))
    if filled_count(header) > 1 and (again := _rows_of(texts, [name.strip() for name in header])).any():
        keep &= ~again
        message = f"Skipped as a repeat of the header: {_numbered(word, cells.places[again])}."
        notes.append(Note.warning("repeated_header", f"{message} Check that the joined files belong together."))
    for reason, found in rows_that_are_not_data(texts, np.flatnonzero(keep)).items():
        keep[found] = False
        shown = shortened(next(cell for cell in cells_of(texts, found[0]) if cell))
        message = f"Skipped as {reason}: {_numbered(word, cells.places[found])}, beginning with {shown}."
        notes.append(Note.info("skipped_row", message))
    if not keep.any():
        raise InputError(
            f"There are no rows under the header at {word} {cells.reading.header_row}.",
            "Check that the export finished, or give --header-row.",
        )
    rows = np.flatnonzero(keep)
    named, name_notes = name_columns(header, columns if keep.all() else [one.take(rows) for one in columns], wanted)
    return replace(cells, columns=named, places=cells.places[rows], notes=(*notes, *name_notes))


def _numbered(word: str, numbers: Collection[object]) -> str:
    return f"{word}{'s' if len(numbers) > 1 else ''} {listed(map(str, numbers), most=5)}"


def _rows_of(texts: Sequence[pa.Array], wanted: Row) -> np.ndarray:
    """Mark the rows that hold exactly the wanted cells."""
    rows = np.arange(len(texts[0]))
    for column, cell in zip(texts, wanted, strict=True):
        if len(rows):
            rows = rows[mask(pc.equal(trimmed(column if len(rows) == len(column) else column.take(rows)), cell))]
    found = np.zeros(len(texts[0]), bool)
    found[rows] = True
    return found
