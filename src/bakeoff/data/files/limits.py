"""The largest input that is read. Each limit is checked before the memory is spent."""

from bakeoff.errors import InputError

MOST_ROWS = 50_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
# A sheet is held as a full rectangle, at 32 bytes a cell.
MOST_SHEET_CELLS = 50_000_000
# Past this many cells, 1 in 100 must be in the file, so that a small file cannot stand for a huge, empty table.
MOST_EMPTY_CELLS = 2_000_000
LONGEST_CELL = 1_000_000
MOST_BYTES = 2_000_000_000


def check_shape(rows: int, columns: int, filled: int | None = None) -> None:
    """Refuse a table that is too large. `filled` is how many cells the file can be holding, where it omits blanks."""
    if columns > MOST_COLUMNS:
        cause = f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}."
        raise InputError(cause, "Save the columns that matter, with one row for each example.")
    if rows > MOST_ROWS:
        raise InputError(f"The table has {rows:,} rows, and the limit is {MOST_ROWS:,}.", "Compare on a sample.")
    if rows * columns > MOST_CELLS:
        cause = f"The table has {rows:,} rows of {columns:,} columns, and the limit is {MOST_CELLS:,} cells."
        raise InputError(cause, "Compare on a sample of the rows, or on fewer columns.")
    if filled is not None and rows * columns > max(MOST_EMPTY_CELLS, 100 * filled):
        cause = (
            f"The table has {rows:,} rows of {columns:,} columns, and 99% of its cells are empty. "
            f"The limit for such a table is {MOST_EMPTY_CELLS:,} cells."
        )
        raise InputError(cause, "Save the columns that matter, with one row for each example.")


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        cause = f"The file holds more than {MOST_BYTES:,} bytes once unpacked, which is the limit."
        raise InputError(cause, "Compare on a sample of the rows.")


def cell_too_long(where: str) -> InputError:
    cause = f"A cell {where} is longer than the limit of {LONGEST_CELL:,} characters."
    return InputError(cause, "Shorten it, or close the quote that it opens.")
