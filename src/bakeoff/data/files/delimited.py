"""Text files of separated cells: CSV, TSV and their like."""

import codecs
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bakeoff.data.files import limits
from bakeoff.data.files.cells import Cells, Column
from bakeoff.data.files.layout import HEAD_ROWS, WantedNames, empty_file, filled_count, find_header, skipped_above, tidy
from bakeoff.data.files.summaries import Row, has_total_label, is_footnote
from bakeoff.data.reading import SEPARATOR_NAMES, Reading
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, shortened
from bakeoff.options import Options

# Code pages other than Windows' western one cannot be told from it on a few names, so they must be asked for.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
# A letter in UTF-8, which cp1252 would garble. 0xdf is left out: it is ß, and may well stand before a quotation mark.
UTF8_LETTER = re.compile(rb"[\xc2-\xde][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}")
NAME_THE_ENCODING = "Save it as CSV in UTF-8, or name its encoding, such as --encoding utf-16-le or --encoding cp1250."
# Stands in for the separator of a file with one column. Text that holds it has been refused by then.
NO_SEPARATOR = "\x1f"
MARKS = ",;\t|"
SAMPLE_LINES, SAMPLE_BYTES = 50, 2**14
BLOCK_BYTES = 2**23


def read_delimited(data: bytes, options: Options, wanted: WantedNames) -> Cells:
    data, encoding, notes = _as_utf8(data, options.encoding)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.count(b"\0", 0, 1000) > 1:
        cause = f"Read as {encoding}, the file is not text, and it is neither a workbook nor Parquet."
        raise InputError(cause, NAME_THE_ENCODING)
    if (stray := max(data.find(b"\0"), data.find(NO_SEPARATOR.encode()))) >= 0:
        cause = f"Line {_line_at(data, stray)} holds the control character {chr(data[stray])!r}."
        raise InputError(cause, "Remove it, or export again.")
    if not data or data.isspace():
        raise empty_file()
    data += b"" if data.endswith(b"\n") else b"\n"
    sample = _sample(data)
    separator = _detected(sample, wanted) if options.separator is None else _given(options.separator, sample, wanted)
    cells = _split(data, Reading("csv", encoding, separator or None), options.header_row, wanted)
    return replace(cells, notes=(*notes, *cells.notes))


def _as_utf8(data: bytes, given: str | None) -> tuple[bytes, str, list[Note]]:
    """Return the text in UTF-8, which Arrow reads, with the encoding that it had and any note about that."""
    if given is None and data.isascii():
        return data, "utf-8", []
    import chardet

    found = given or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    forgives_damage = given == "utf-8" and UTF8_LETTER.search(data)
    try:
        encoding = given or codecs.lookup(found or "utf-8").name.removesuffix("-sig")
        text = data.decode(encoding, "replace" if forgives_damage else "strict")
    except LookupError:
        raise InputError(f"There is no encoding {given!r}.", "Usual ones are utf-8, utf-16 and cp1252.") from None
    except UnicodeError as error:
        raise InputError(f"The file is not text in {encoding}: {error}.", NAME_THE_ENCODING) from None
    notes = []
    if forgives_damage and (at := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, at) + 1
        notes.append(Note.warning("bad_bytes", f"Bytes that are not UTF-8 are read as '\ufffd', from line {line} on."))
    if given is None and encoding == "cp1252":
        if letter := UTF8_LETTER.search(data):
            cause = f"Line {_line_at(data, letter.start())} looks like UTF-8, but not all of the file is."
            raise InputError(cause, "Give --encoding utf-8 to read all but the damaged bytes, or another encoding.")
        notes.append(Note.info("encoding", "The file is not UTF-8, and is read as cp1252. --encoding overrides that."))
    is_unchanged = encoding == "utf-8" and not notes
    return (data if is_unchanged else text.encode(errors="replace")).removeprefix(codecs.BOM_UTF8), encoding, notes


def _line_at(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1


def _sample(data: bytes) -> str:
    """Take the first lines. The detector takes quadratic time in a cell's length, and a cell's start tells enough."""
    top = data[: min(_start_of_line(data, SAMPLE_LINES), limits.LONGEST_CELL)]
    top = re.sub(rb'([^,;\t|"\n ]{100})[^,;\t|"\n ]+', rb"\1", top)[:SAMPLE_BYTES]
    return (top.rpartition(b"\n")[0] or top).decode(errors="ignore")


def _marks_around_names(sample: str, wanted: WantedNames, marks: str = MARKS) -> list[str]:
    """List the marks which, taken for the separator, would make a cell of a wanted name."""
    lines = sample.replace('"', "").split("\n")
    return [mark for mark in marks if any(mark in line and wanted.is_in(line.split(mark)) for line in lines)]


def _given(given: str, sample: str, wanted: WantedNames) -> str:
    separator = {name: mark for mark, name in SEPARATOR_NAMES.items()}.get(given.lower(), given.replace("\\t", "\t"))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"--separator cannot be {given!r}.", "Give one character such as ';', or the word tab.")
    if (marks := _marks_around_names(sample, wanted, separator + MARKS)) and separator not in marks:
        cause = f"With {flag('separator', given)} the column names run together."
        raise InputError(cause, f"Give {flag('separator', SEPARATOR_NAMES[marks[0]])}.")
    return separator


def _detected(sample: str, wanted: WantedNames) -> str:
    """Return the separator, or "" for a single column. Cells may hold any mark, so it must be one of the header's."""
    import clevercsv

    # An empty line may set off a title or a footnote.
    lines = max(re.sub(r'"[^"]*"', "", sample).split("\n\n"), key=len).split("\n")
    marks = _marks_around_names(sample, wanted) or list(MARKS)
    marks = [mark for mark in marks if len({line.count(mark) for line in lines}) == 1 and mark in lines[0]] or marks
    if len(marks) == 1:
        return marks[0]
    # Spaces also part words, so the names must be quoted, as R writes them, or include a wanted one.
    if re.match(r'"[^"\n]*" "', sample) or _marks_around_names(sample.partition("\n")[0], wanted, " "):
        marks.append(" ")
    dialect = clevercsv.Detector().detect(sample, delimiters=marks)
    if dialect is None:
        raise InputError("The separator between cells is unclear.", "Name it, such as --separator ';'.")
    return dialect.delimiter or ""


def _split(data: bytes, reading: Reading, header_line: int | None, wanted: WantedNames) -> Cells:
    """Find the header, and read the rows under it."""
    separator = reading.separator or NO_SEPARATOR
    data = _without_spaces_around_quotes(data, separator)
    rows = _first_rows(data, separator, HEAD_ROWS + (header_line or 0))
    lines = list(accumulate(map(_lines_spanned, rows), initial=1))
    given = None if header_line is None else lines.index(header_line) if header_line in lines else len(rows)
    at = find_header(rows, wanted, given)
    is_quoted = data.startswith(b'"')
    if given is None and at == 1 and is_quoted and not wanted.is_in(rows[1]) and _has_row_names(rows[0], rows[1:]):
        at = 0
    _require_closed_quotes(data[: _start_of_line(data, lines[at + 1])], separator)
    reading = replace(reading, header_row=lines[at])
    has_row_names = _has_row_names(rows[at], rows[at + 1 :])
    header = ["", *rows[at]] if has_row_names else rows[at]
    if max(map(len, header)) > limits.LONGEST_CELL:
        raise limits.cell_too_long("of the header")

    # Some programs end each row, but not the header, with a separator; others do the opposite.
    width = mode([len(row) for row in rows[at + 1 :] if filled_count(row) and _fits(row, header)] or [len(header)])
    columns, places = _columns(data, separator, header, width, lines[at + 1])
    notes = skipped_above(rows[:at], reading)
    if has_row_names:
        notes.append(_about_row_names(columns[0][0].as_py(), is_quoted=is_quoted))
        header, columns = header[1:], columns[1:]
    return tidy(header, Cells({}, places, reading, tuple(notes)), [Column(column) for column in columns], wanted)


def _has_row_names(header: Row, below: Sequence[Row]) -> bool:
    """Tell whether each row begins with a name of its own that the header has no cell for, as R writes it."""
    rows = [row for row in below if filled_count(row)]
    if len(header) < 2 or not rows or any(len(row) != len(header) + 1 for row in rows):
        return False
    filled_ends = sum(bool(row[-1].strip()) for row in rows)
    return len({row[0] for row in rows}) == len(rows) and filled_ends > len(rows) / 2


def _about_row_names(first: str, *, is_quoted: bool) -> Note:
    message = (
        f"The header is one cell short, so the first cell of each row, such as {shortened(first)}, is taken for a row "
        "name and left out."
    )
    # R quotes its header. In another file, a name may be missing or a cell may hold the separator.
    if is_quoted:
        return Note.info("row_names", message)
    return Note.warning("row_names", f"{message} If it is data, every column is misnamed: complete the header.")


def _start_of_line(data: bytes, line: int) -> int:
    return sum(map(len, islice(io.BytesIO(data), line - 1)))


def _lines_spanned(row: Row) -> int:
    return 1 + sum(cell.count("\n") for cell in row)


def _without_spaces_around_quotes(data: bytes, separator: str) -> bytes:
    """Remove the spaces around quoted cells, since Arrow sees a quote only straight after the separator."""
    mark = re.escape(separator.encode())
    if separator == " " or b' "' not in data or not re.search(mark + rb' +"[^"]', data):
        return data
    quoted_cell = rb'(^|%s) *("[^"]*(?:""[^"]*)*") *(?=%s|$)' % (mark, mark)
    return re.sub(quoted_cell, rb"\1\2", data, flags=re.MULTILINE)


def _fits(row: Row, header: Row) -> bool:
    """Tell whether a row and the header have the same length, apart from blank cells at the end."""
    return not filled_count(row[len(header) :]) and not filled_count(header[len(row) :])


def _first_rows(data: bytes, separator: str, count: int) -> list[Row]:
    """Give the cells of the rows in the first `count` lines."""
    single, odd = _parse(data[: _start_of_line(data, count + 1)], separator, 1)
    rows: list[Row] = [[cell] for cell in single.column(0).to_pylist()]
    for at, cells in _cells_of(odd, separator).items():
        rows.insert(at, cells)
    return rows


def _parse(data: bytes | memoryview, separator: str, width: int) -> tuple[pa.Table, dict[int, pyarrow.csv.InvalidRow]]:
    """Return the rows that have `width` cells, and the others unparsed, by their position among all rows."""
    odd: dict[int, pyarrow.csv.InvalidRow] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row
        return "skip"

    names = [str(number) for number in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Only on one thread does Arrow give the numbers of the odd rows.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        cause = f"A row is longer than {BLOCK_BYTES:,} bytes, which is the limit."
        raise InputError(cause, "Shorten it, or close the quote that it opens.") from None
    return table, odd


def _cells_of(odd: Mapping[int, pyarrow.csv.InvalidRow], separator: str) -> dict[int, Row]:
    """Split rows of differing lengths, which Arrow takes once they are padded to the longest."""
    if not odd:
        return {}
    width = max(row.actual_columns for row in odd.values())
    limits.check_shape(len(odd), width, filled=sum(row.actual_columns for row in odd.values()))
    padded = "\n".join(row.text + separator * (width - row.actual_columns) for row in odd.values())
    rows = zip(*_parse(padded.encode(), separator, width)[0].to_pydict().values(), strict=True)
    # A last row that was cut off inside quotes swallows its padding, and is lost.
    return {at: cells[: row.actual_columns] for (at, row), cells in zip(odd.items(), rows, strict=False)}


def _columns(
    data: bytes, separator: str, header: Row, width: int, first_line: int
) -> tuple[list[pa.Array], np.ndarray]:
    """Parse the text from `first_line` on, and return the columns and the line on which each row starts."""
    start = _start_of_line(data, first_line)
    line_count = data.count(b"\n", start)
    limits.check_shape(line_count, len(header), filled=len(data))
    table, unparsed = _parse(memoryview(data)[start:] or b"\n", separator, width)
    spans = np.ones(table.num_rows + len(unparsed), np.int64)
    regular = np.delete(np.arange(len(spans)), list(unparsed))
    if len(spans) < line_count:
        _require_closed_quotes(data, separator, start)
        spans[regular] += sum(pc.count_substring(column, "\n").to_numpy() for column in table.columns)
        spans[list(unparsed)] = [_lines_spanned([row.text]) for row in unparsed.values()]
    else:
        _require_closed_quotes(data, separator, data.rfind(b"\n", 0, -1) + 1)
    lines = first_line + np.cumsum(spans) - spans

    columns = [column.combine_chunks() for column in table.columns[: len(header)]]
    columns += [pa.repeat("", table.num_rows)] * (len(header) - width)
    for extra in table.columns[len(header) :]:
        spill = pc.not_equal(pc.utf8_trim_whitespace(extra), "").to_numpy()
        if spill.any():
            row = int(spill.argmax())
            raise _ragged(lines[regular[row]], [column[row].as_py() for column in table.columns], header, separator, 1)
    if odd := _cells_of(unparsed, separator):
        order = np.argsort(np.concatenate([regular, list(odd)]))
        added = (pa.array(cells, pa.string()) for cells in zip(*_mended(odd, lines, header, separator), strict=True))
        columns = [pa.concat_arrays(pair).take(order) for pair in zip(columns, added, strict=True)]
    return columns, lines


def _require_closed_quotes(data: bytes, separator: str, start: int = 0) -> None:
    """Refuse a cell that runs over a line end and is not closed. Arrow would join the rows without a word."""
    mark = re.escape(separator.encode())
    quoted_cell = re.compile(rb'"(?<![^\n%s]")(?:[^"]++|"")*+(" *(?=%s|\n))?' % (mark, mark))
    for cell in quoted_cell.finditer(data, start):
        if not cell[1] and b"\n" in cell[0]:
            line = _line_at(data, cell.start())
            cause = f"A quote that opens at line {line} is not closed at the end of a cell, so rows would run together."
            raise InputError(cause, 'Close it, or write a quote inside a quoted cell twice ("").')


def _mended(odd: Mapping[int, Row], lines: np.ndarray, header: Row, separator: str) -> list[Row]:
    """Pad or cut rows to the header's length, and refuse any whose cells may have slipped into another column."""
    last_regular = next((at for at in range(len(lines) - 1, -1, -1) if at not in odd), len(lines))

    def is_harmless(at: int, row: Row) -> bool:
        is_closing = at > last_regular and len(row) < len(header)
        return (
            not filled_count(row) or _fits(row, header) or (is_closing and (is_footnote(row) or has_total_label(row)))
        )

    ragged = [at for at, row in odd.items() if not is_harmless(at, row)]
    if ragged:
        raise _ragged(lines[ragged[0]], odd[ragged[0]], header, separator, len(ragged))
    return [[*row, *[""] * len(header)][: len(header)] for row in odd.values()]


def _ragged(line: int, row: Row, header: Row, separator: str, count: int) -> InputError:
    shown = shortened(separator.join(row))
    others = f" ({counted(count, 'such line')} in all)" if count > 1 else ""
    cause = f"Line {line} has {counted(len(row), 'cell')} where the header has {len(header)}{others}: {shown}."
    mend = "Put quotes around a cell that holds the separator" if len(row) > len(header) else "Complete or delete it"
    return InputError(cause, f"{mend}. If the separator or the header was mistaken, give --separator or --header-row.")
