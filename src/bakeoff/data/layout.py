"""Where the table lies in a file or a sheet: its header, its names, and the rows that are not data."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.cells import Cells, Column, among, mask, place_word, trimmed
from bakeoff.data.kinds import BLANKS
from bakeoff.data.numerals import Numerals
from bakeoff.data.reading import Reading
from bakeoff.data.remarks import shortened
from bakeoff.data.words import folded
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, listed

HEAD_ROWS = 200
LAST_ROWS = 20
TOTAL = re.compile(
    r"(grand |sub-?)?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt"
    r"|totaa?le?|somme|suma|average|mean|合計|合计|итого"
)
Row = Sequence[str]


@dataclass(frozen=True)
class Search:
    """What is known before a table is opened."""

    # The header is the first row that holds one of these names.
    names: Sequence[str] = ()
    dropped: Sequence[str] = ()
    # New rows: only `names` will be used, and the options were given for the training file.
    is_new_rows: bool = False

    def is_in(self, row: Row) -> bool:
        return not {folded(name) for name in self.names}.isdisjoint(folded(cell.strip("\ufeff")) for cell in row)


def empty_file() -> InputError:
    return InputError("The file holds no table: it is empty.", "Check that the export finished.")


def filled_count(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(rows: Sequence[Row], search: Search, given: int | None = None) -> int:
    """The header's position among the first rows. `given` is the position that --header-row asks for."""
    counts = [filled_count(row) for row in rows]
    if (
        given is not None
        and given < len(rows)
        and counts[given]
        and (not search.is_new_rows or search.is_in(rows[given]))
    ):
        return given
    if given is not None and not search.is_new_rows:
        raise InputError("The row that --header-row names is empty.", "Count from 1, empty rows included.")
    if not any(counts):
        raise empty_file()
    usual = median_high(count for count in counts if count)
    # pandas and R leave the name of the index blank.
    full = [at for at, count in enumerate(counts) if count and count + (count > 1 and not rows[at][0].strip()) >= usual]
    if search.is_in(rows[full[0]]):
        named = [at for at in range(full[0] + 1) if search.is_in(rows[at])]
    else:
        named = [at for at, row in enumerate(rows) if search.is_in(row)]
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


def name_columns(header: Row, columns: Sequence[Column], search: Search) -> tuple[dict[str, Column], list[Note]]:
    names = [
        " ".join(unicodedata.normalize("NFC", name).split())
        for name in trimmed(pa.array(header, pa.string())).to_pylist()
    ]
    named: dict[str, Column] = {}
    notes, empty = [], []
    for position, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        if not name and _blank(column.text()).all():
            empty.append(str(position))
        elif not name:
            name = f"column {position}"
            while name in names:
                name += "_"
            named[name] = column
            notes.append(Note.info("unnamed_column", f"Column {position} has no name, and is called {name!r}."))
        elif name not in named:
            named[name] = column
        elif search.is_in([name]) or not (search.is_new_rows or Search(search.dropped).is_in([name])):
            way_out = "" if search.is_in([name]) else f", or leave both out with {flag('drop', name)}"
            cause = f"The name {name!r} appears more than once, on columns {names.index(name) + 1} and {position}."
            raise InputError(cause, f"Rename or delete one of them{way_out}.")
    if empty:
        notes.append(Note.info("empty_columns", f"Skipped, with no name and no values: {_numbered('column', empty)}."))
    return named, notes


def tidy(header: Row, cells: Cells, columns: Sequence[Column], search: Search) -> Cells:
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
    for row, reason in _rows_at_the_ends(texts, np.flatnonzero(keep)):
        keep[row] = False
        shown = shortened(next(cell for cell in _row(texts, row) if cell))
        message = f"Skipped as {reason}: {cells.where(row)}, which begins with {shown}."
        notes.append(Note.info("skipped_row", message))
    if not keep.any():
        raise InputError(
            f"There are no rows under the header at {word} {cells.reading.header_row}.",
            "Check that the export finished, or give --header-row.",
        )
    rows = np.flatnonzero(keep)
    named, name_notes = name_columns(header, columns if keep.all() else [one.take(rows) for one in columns], search)
    return replace(cells, columns=named, places=cells.places[rows], notes=(*notes, *name_notes))


def is_footnote(row: Row) -> bool:
    """A remark on a row of its own, such as "Source: CRM export"."""
    first = row[0].strip()
    return filled_count(row) == 1 and bool(re.search(r"^[#*`(]|[^\W\d]{2}[:.,]? .*\w|^\d+ rows?\b", first))


def has_total_label(row: Row) -> bool:
    first = next((cell for cell in row if cell.strip()), "")
    return bool(TOTAL.fullmatch(re.sub(r"[:(].*| (?:of|for|all)\b.*", "", folded(first)).strip()))


def _numbered(word: str, numbers: Collection[object]) -> str:
    shown = [str(number) for number, _ in zip(numbers, range(5), strict=False)]
    more = [f"{len(numbers) - 5:,} more"] if len(numbers) > 5 else []
    return f"{word}{'s' * (len(numbers) > 1)} {listed(shown + more)}"


def _blank(texts: pa.Array) -> np.ndarray:
    return mask(pc.equal(trimmed(texts), ""))


def _row(texts: Sequence[pa.Array], row: int) -> list[str]:
    return [column[row].as_py().strip() for column in texts]


def _rows_of(texts: Sequence[pa.Array], wanted: Row) -> np.ndarray:
    """Which rows hold exactly these cells. Each column is asked only about the rows still in question."""
    rows = np.arange(len(texts[0]))
    for column, cell in zip(texts, wanted, strict=True):
        if len(rows):
            rows = rows[mask(pc.equal(trimmed(column if len(rows) == len(column) else column.take(rows)), cell))]
    found = np.zeros(len(texts[0]), bool)
    found[rows] = True
    return found


def _rows_at_the_ends(texts: Sequence[pa.Array], rows: np.ndarray) -> list[tuple[int, str]]:
    found = []
    if len(rows) > 2 and _is_units(texts, rows):
        found.append((int(rows[0]), "a row of units"))
        rows = rows[1:]
    for end in range(len(rows) - 1, max(len(rows) - 1 - LAST_ROWS, 0), -1):
        row = _row(texts, rows[end])
        if len(row) > 2 and is_footnote(row) and not _is_usual(row[0], texts[0], rows[:end]):
            found.append((int(rows[end]), "a footnote"))
        elif _is_totals(row, texts, rows[:end]):
            found.append((int(rows[end]), "a row of totals"))
        else:
            break
    return sorted(found)


def _numbers(texts: pa.Array) -> np.ndarray:
    values = trimmed(texts)
    numerals = Numerals.of(pc.if_else(among(values, BLANKS), None, values), np.ones(len(values)))
    return numerals.values(numerals.proves)


def _is_usual(cell: str, column: pa.Array, rows: np.ndarray) -> bool:
    return bool(among(trimmed(column.take(rows)), [cell]).any())


def _holds_numbers(column: pa.Array, rows: np.ndarray) -> bool:
    sample = trimmed(column.take(rows[:HEAD_ROWS]))
    filled = ~among(sample, BLANKS)
    return bool(filled.any() and not np.isnan(_numbers(sample)[filled]).any())


def _is_units(texts: Sequence[pa.Array], rows: np.ndarray) -> bool:
    said = [(cell, column) for cell, column in zip(_row(texts, rows[0]), texts, strict=True) if cell not in BLANKS]
    if any(re.match(r"\W{0,2}\d(?!/[a-z])", cell) for cell, _ in said):
        return False
    if any(_is_usual(cell, column, rows[1:]) for cell, column in said):
        return False
    return any(_holds_numbers(column, rows[1:]) for _, column in said)


def _is_totals(row: Row, texts: Sequence[pa.Array], above: np.ndarray) -> bool:
    """A label alone is not enough, since Total is also a company; nor is one sum that may be chance."""
    said = [(cell, column) for cell, column in zip(row, texts, strict=True) if cell not in BLANKS]
    has_gaps = len(said) < len(row)
    if said and has_total_label(row):
        if _is_usual(*said[0], above):
            return False
        if _holds_numbers(said[0][1], above) or any(_adds_up(*pair, above) for pair in said[1:]):
            return True
        return has_gaps and not any(_is_usual(*pair, above) and not pair[0][-1].isdigit() for pair in said[1:])
    if len(said) < 2 - has_gaps or not all(re.match(r"\W{0,2}\d", cell) for cell, _ in said):
        return False
    return len(above) > 2 and all(_adds_up(*pair, above) for pair in said)


def _adds_up(cell: str, column: pa.Array, above: np.ndarray) -> bool:
    numbers = _numbers(pa.concat_arrays([column.take(above), pa.array([cell], column.type)]))
    total, parts = numbers[-1], numbers[:-1][np.abs(numbers[:-1]) < 1e100]
    return bool(np.count_nonzero(parts) > 1 and total and np.isclose(parts.sum(), total, rtol=1e-4, atol=0))
