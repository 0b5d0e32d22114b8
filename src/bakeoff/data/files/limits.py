"""What is not read: input that is too large, which is refused before the memory is spent, and other formats."""

import re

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

TO_CSV = ".to_csv('table.csv', index=False)"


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


def _in_python(modules: str, frame: str) -> str:
    return f'Convert it, with its name in place of FILE: python -c "import {modules}; {frame}{TO_CSV}"'


def _in_pandas(call: str) -> str:
    return _in_python("pandas", f"pandas.{call}")


def _in_r(frame: str) -> str:
    return (
        f"Convert it, with its name in place of FILE: Rscript -e \"write.csv({frame}, 'table.csv', row.names=FALSE)\""
    )


ARFF_FRAME = "pandas.DataFrame(scipy.io.arff.loadarff('FILE')[0]).map(lambda v: v.decode() if type(v) is bytes else v)"
CONVERT_JSON = _in_pandas("read_json('FILE')")
# The pattern of the first bytes, what the file is, and the remedy.
OTHER_FORMATS = (
    (
        rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\n]*\n)*@relation\s",
        "an ARFF file",
        _in_python("pandas, scipy.io", ARFF_FRAME),
    ),
    (
        rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01\x00",
        "a Stata file",
        _in_pandas("read_stata('FILE')"),
    ),
    (rb"\$FL[23]", "an SPSS file", _in_pandas("read_spss('FILE')") + " (it needs pyreadstat)"),
    (rb"\x00{12}\xc2\xea\x81\x60", "a SAS file", _in_pandas("read_sas('FILE', format='sas7bdat', encoding='infer')")),
    (
        rb"HEADER RECORD\*{7}LIB",
        "a SAS transport file",
        _in_pandas("read_sas('FILE', format='xport', encoding='latin1')"),
    ),
    (rb"RD[ABX][23]\n", "an RData file", _in_r("get(load('FILE')[1])")),
    (rb"X\n\x00\x00\x00", "an RDS file of R", _in_r("readRDS('FILE')")),
    (rb"ARROW1\x00|FEA1\x00", "a Feather file", _in_pandas("read_feather('FILE')")),
    (rb"ORC[\x00-\x08\x0a\x11].{0,200}\x00", "an ORC file", _in_pandas("read_orc('FILE')")),
    (rb"\x89HDF", "an HDF5 file", _in_pandas("read_hdf('FILE')")),
    (rb"\x93NUMPY", "a NumPy file", _in_python("numpy, pandas", "pandas.DataFrame(numpy.load('FILE'))")),
    (rb"\x80[\x02-\x05]", "a pickle, which can run code when it is opened", _in_pandas("read_pickle('FILE')")),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "Convert it in MATLAB: writetable(T, 'table.csv')"),
    (
        rb"SQLite format 3\x00",
        "an SQLite database",
        "Export a table: sqlite3 -header -csv FILE 'select * from NAME' > table.csv",
    ),
    (
        rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|table)[\s>]",
        "an HTML page",
        _in_pandas("read_html('FILE')[0]"),
    ),
    (rb"(?:\xef\xbb\xbf)?<\?xml", "an XML document", _in_pandas("read_xml('FILE')")),
    (rb"%PDF-", "a PDF document", "Export the table as CSV from the program that made it."),
    (rb"\x28\xb5\x2f\xfd", "packed with Zstandard", "Unpack it: zstd -d FILE"),
    (rb"7z\xbc\xaf", "a 7-Zip archive", "Unpack it: 7z x FILE"),
    (rb".{257}ustar(?:\x00|  \x00)", "a tar archive", "Unpack it: tar -xf FILE"),
)


def refuse_other_formats(data: bytes) -> None:
    start = data[:65536]
    for pattern, name, remedy in OTHER_FORMATS:
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"The file is {name}, and bakeoff does not read that format.", remedy)
