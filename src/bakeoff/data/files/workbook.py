"""Excel and OpenDocument workbooks, with their merged cells."""

import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import python_calamine as calamine

from bakeoff.data.files import limits
from bakeoff.data.files.cells import Cells, Column, cell_text
from bakeoff.data.files.layout import HEAD_ROWS, WantedNames, filled_count, find_header, skipped_above, tidy
from bakeoff.data.files.summaries import Row
from bakeoff.data.reading import Reading
from bakeoff.data.words import matching
from bakeoff.errors import InputError, nearest
from bakeoff.notes import Note, flag, listed
from bakeoff.options import Options

# No table has this many empty rows in a run.
FAR_BELOW = 1_000


@dataclass(frozen=True)
class MergedRange:
    """Merged cells, whose value is stored in the top left one alone."""

    rows: range
    columns: range


def read_workbook(data: bytes, options: Options, wanted: WantedNames) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_archive(data)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, notes = _choose_sheet(book, options.sheet, wanted)
        sheet = book.get_sheet_by_name(name)
        rows, strays = _rows_of(sheet)
        merges = _merges_within(sheet.merged_cell_ranges or [], rows)
    except calamine.PasswordError:
        raise InputError("The workbook is locked with a password.", "Save a copy without one.") from None
    except InputError:
        raise
    except Exception as error:  # A damaged archive fails in zipfile, zlib or calamine, each with errors of its own.
        remedy = "Save it again as .xlsx or CSV."
        raise InputError(f"The file cannot be read as a workbook: {error}.", remedy) from None
    if strays:
        message = f"Skipped as a stray cell far below the table: row {listed(map(str, strays))}."
        notes.append(Note.info("skipped_row", message))
    head = _as_text(rows[: HEAD_ROWS + (options.header_row or 0)])
    given = None if options.header_row is None else options.header_row - 1
    at = find_header(_spread_over_merges(head, merges, titles=False), wanted, given)
    limits.check_shape(len(rows), len(head[at]))
    band, header = _header_rows(head, merges, at), head[at]
    reading = Reading("excel", header_row=band.start + 1, sheet=name)
    notes += skipped_above(head[: band.start], reading)
    if len(band) > 1:
        header = _joined_names(_spread_over_merges(head, merges, titles=True)[band.start : band.stop])
        message = f"The header has merged cells, and the names are taken from rows {band.start + 1} to {band.stop}."
        notes.append(Note.info("merged_header", message))
    if filled := _fill_down(rows, merges, band.stop):
        names = listed(repr(header[position]) for position in filled)
        notes.append(
            Note.info("merged_cells", f"In {names}, a merged cell gives its value to every row that it spans.")
        )
    columns = [Column.of_objects(row[position] for row in rows[band.stop :]) for position in range(len(header))]
    return tidy(header, Cells({}, np.arange(band.stop + 1, len(rows) + 1), reading, tuple(notes)), columns, wanted)


def _rows_of(sheet: calamine.CalamineSheet) -> tuple[list[list[Any]], list[int]]:
    """Give the rows from A1 to the end of the table, and the numbers of the rows that were cut off as strays."""
    if sheet.start is None:
        return [], []
    margin, empty = [""] * sheet.start[1], [""] * sheet.width
    filled = {at: margin + row for at, row in enumerate(sheet.iter_rows()) if row != empty}
    places = list(filled)
    strays: list[int] = []
    while len(places) > 1 and places[-1] - places[-2] > FAR_BELOW:
        if filled_count(_as_text([filled[places[-1]]])[0]) > 1:
            break
        strays.insert(0, places.pop() + 1)
    if not places:
        return [], []
    width = len(margin + empty)
    while not any(filled[at][width - 1] != "" for at in places):
        width -= 1
    limits.check_shape(places[-1], width, filled=len(places) * width)
    return [filled[at][:width] if at in filled else [""] * width for at in range(places[-1] + 1)], strays


def _as_text(rows: list) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in rows]


def _check_archive(data: bytes) -> None:
    """Refuse a workbook that is far larger in memory than its text, before the memory is spent."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        shared = archive.read("xl/sharedStrings.xml") if "xl/sharedStrings.xml" in names else b""
        lengths = [len(text) for text in shared.split(b"</si>")]
        for member in names:
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                _check_excel_sheet(archive, member, lengths)
        if "content.xml" in names:
            _check_open_document(archive.read("content.xml"))


def _check_excel_sheet(archive: zipfile.ZipFile, member: str, shared_lengths: Sequence[int]) -> None:
    # A text that many cells share is stored once, and read for each. It takes at least 20 bytes to refer to it.
    if max(shared_lengths) * archive.getinfo(member).file_size > 20 * limits.MOST_BYTES:
        uses = Counter(re.findall(rb't="s"[^<>]*><v>(\d+)', archive.read(member)))
        limits.check_size(sum(shared_lengths[int(text)] * count for text, count in uses.items()))
    with archive.open(member) as sheet:
        declared = re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
    if not declared or math.prod(_extent(declared)) > limits.MOST_SHEET_CELLS:
        # Formatting alone can stretch the declared range to the sheet's end, so ask the cells that hold something.
        filled = re.finditer(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*><(?:v|is|f)', archive.read(member))
        _check_extent(*_extent(cell.groups() for cell in filled))


def _check_open_document(content: bytes) -> None:
    """Measure each sheet. OpenDocument writes a run of equal rows or cells once, with a count."""
    size = 0
    for sheet in re.split(rb"<table:table\s", content)[1:]:
        rows = last_row = last_column = 0
        for row in sheet.split(b"<table:table-row")[1:]:
            opening, *cells = re.split(rb"<table:(?:covered-)?table-cell", row)
            rows, columns = rows + _times_repeated(opening), 0
            for cell in cells:
                columns += _times_repeated(cell)
                if b"value-type" in cell:
                    last_row, last_column = rows, max(last_column, columns)
                    size += len(cell) * _times_repeated(cell) * _times_repeated(opening)
        _check_extent(last_row, last_column)
    limits.check_size(size)


def _times_repeated(element: bytes) -> int:
    return int(count[1]) if (count := re.search(rb'-repeated="(\d+)"', element)) else 1


def _check_extent(rows: int, columns: int) -> None:
    if rows * columns > limits.MOST_SHEET_CELLS:
        cause = (
            f"A sheet spans {rows:,} rows and {columns:,} columns, and the limit is {limits.MOST_SHEET_CELLS:,} cells."
        )
        raise InputError(cause, "Delete stray cells far from the table, or save it as CSV.")


def _extent(cells: Iterable[tuple[bytes, ...]]) -> tuple[int, int]:
    rows, last = 0, (0, b"")
    for letters, row in cells:
        rows, last = max(rows, int(row)), max(last, (len(letters), letters))
    return rows, sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last[1])))


def _choose_sheet(book: calamine.CalamineWorkbook, given: str | None, wanted: WantedNames) -> tuple[str, list[Note]]:
    names = book.sheet_names
    if given is not None:
        if found := matching(given, names):
            return found[0], []
        if given.isdecimal() and 1 <= int(given) <= len(names):
            return names[int(given) - 1], []
        if not wanted.is_new_rows:
            raise InputError(f"The workbook has no sheet {given!r}.", nearest(given, names))
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet and sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    if len(visible) == 1:
        return visible[0], []
    scores = {name: _sheet_score(book, name, wanted) for name in visible}
    if not any(scores.values()):
        raise InputError("The workbook has no visible sheet with anything in it.", "Name a hidden one with --sheet.")
    best = [name for name in visible if scores[name] == max(scores.values())]
    if len(best) > 1 and (scores[best[0]] > 1 or not wanted.names):
        cause = f"The table could be on any of the sheets {listed(map(repr, best))}."
        raise InputError(cause, f"Choose one, such as {flag('sheet', best[0])}.")
    message = f"Of the sheets {listed(map(repr, visible))}, {best[0]!r} is read. --sheet overrides that."
    return best[0], [Note.info("sheet", message)]


def _sheet_score(book: calamine.CalamineWorkbook, name: str, wanted: WantedNames) -> int:
    """Score a sheet: 0 if empty, 2 if it holds a wanted name, 3 if its first full row does, and otherwise 1."""
    head = _as_text(book.get_sheet_by_name(name).to_python(nrows=HEAD_ROWS))
    if not any(map(filled_count, head)):
        return 0
    return 1 + wanted.is_in(head[find_header(head, wanted)]) + wanted.is_in(head[find_header(head, WantedNames())])


def _merges_within(
    corners: Sequence[tuple[tuple[int, int], tuple[int, int]]], rows: list[list[Any]]
) -> list[MergedRange]:
    """Keep the merged ranges that hold a value, cut to the part of the sheet that is in use."""
    return [
        MergedRange(range(top, min(bottom + 1, len(rows))), range(left, min(right + 1, len(rows[top]))))
        for (top, left), (bottom, right) in corners
        if top < len(rows) and left < len(rows[top]) and rows[top][left] != ""
    ]


def _spread_over_merges(head: Sequence[Row], merges: Sequence[MergedRange], *, titles: bool) -> list[list[str]]:
    """Copy each merged value to all its cells. A value alone in its row is copied only if `titles` is set."""
    spread = [list(row) for row in head]
    counts = [filled_count(row) for row in head]
    for merge in merges:
        top, left = merge.rows[0], merge.columns[0]
        if top < len(head) and (titles or counts[top] > 1):
            for row in spread[top : merge.rows.stop]:
                row[left : merge.columns.stop] = [head[top][left]] * len(merge.columns)
    return spread


def _header_rows(head: Sequence[Row], merges: Sequence[MergedRange], at: int) -> range:
    """Find all rows of the header, given one of them."""
    top, bottom = at, at
    for merge in merges:
        if at in merge.rows:
            top, bottom = min(top, merge.rows[0]), max(bottom, min(merge.rows[-1], len(head) - 1))
    across = [merge for merge in merges if len(merge.columns) > 1]
    headings = [merge for merge in across if merge.rows[-1] == bottom]
    if headings and bottom + 1 < len(head) and _holds_subheadings(head[bottom + 1], headings):
        bottom += 1
    names = [name for name in head[top] if name.strip()]
    lacks_names = len(set(names)) < len(names) or any(
        upper.strip() and not lower.strip() for upper, lower in zip(head[top - 1], head[top], strict=True)
    )
    is_under_headings = any(merge.rows[-1] == top - 1 and len(merge.columns) < len(head[top]) for merge in across)
    if top == bottom and is_under_headings and lacks_names:
        top -= 1
    return range(top, bottom + 1)


def _holds_subheadings(row: Row, headings: Sequence[MergedRange]) -> bool:
    """Tell whether the row names every column under the headings, and holds no figure beside them."""
    under = {column for merge in headings for column in merge.columns}
    beside = [cell for column, cell in enumerate(row) if column not in under]
    return all(row[column].strip() for column in under) and not any(cell.lstrip("-")[:1].isdigit() for cell in beside)


def _joined_names(rows: Sequence[Row]) -> list[str]:
    """Name each column by its lowest header cell, with the headings above it where that name is not unique."""
    stacks = [[cell.strip() for cell in column if cell.strip()] or [""] for column in zip(*rows, strict=True)]
    uses = Counter(stack[-1] for stack in stacks)
    return [stack[-1] if uses[stack[-1]] == 1 else " ".join(dict.fromkeys(stack)) for stack in stacks]


def _fill_down(rows: list[list[Any]], merges: Sequence[MergedRange], first_row: int) -> list[int]:
    """Give a merged value to each row of data that it spans, and return the columns where that happened."""
    columns = set()
    for merge in merges:
        top, left = merge.rows[0], merge.columns[0]
        if top < first_row:
            continue
        for row in rows[top + 1 : merge.rows.stop]:
            if any(cell != "" for cell in row):
                row[left] = rows[top][left]
                columns.add(left)
    return sorted(columns)
