"""Open whatever was given. A file is known by its first bytes, whatever its name ends in."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data import limits
from bakeoff.data.cells import Cells
from bakeoff.data.delimited import read_delimited
from bakeoff.data.frames import read_arrow, read_frame
from bakeoff.data.layout import Search
from bakeoff.data.table import Table, saved_table
from bakeoff.errors import InputError, nearest
from bakeoff.options import Options

PACKED: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(source: object, options: Options, search: Search) -> Cells | Table:
    """The cells under the header, or the very table that an earlier run saved."""
    if isinstance(source, str | os.PathLike):
        opened = _open_file(Path(source).expanduser(), options, search)
    else:
        opened = read_frame(source, search)
    if isinstance(opened, Cells):
        _check_cell_lengths(opened)
    return opened


def _open_file(path: Path, options: Options, search: Search) -> Cells | Table:
    data = _unpacked(_bytes_of(path))
    if data.startswith(b"PAR1") and b"\0" in data:
        table = _parquet(data)
        saved = saved_table(table)
        return read_arrow(table, "parquet", search) if saved is None else saved
    if data.startswith(WORKBOOKS):
        from bakeoff.data.workbook import read_workbook

        return read_workbook(data, options, search)
    return read_delimited(data, options, search)


def _bytes_of(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder.", "Name a CSV, Excel or Parquet file.")
        limits.check_size(path.stat().st_size)
        return path.read_bytes()
    except FileNotFoundError:
        beside = [other.name for other in path.parent.glob("*.*") if other.is_file()]
        remedy = nearest(path.name, beside) if beside else "Check the path."
        raise InputError(f"There is no file {str(path)!r}.", remedy) from None
    except OSError as error:
        remedy = "Check the path, and close any program that has the file open."
        raise InputError(f"{str(path)[:200]!r} cannot be opened: {error.strerror}.", remedy) from None


def _unpacked(data: bytes) -> bytes:
    unpack = next((unpack for magic, unpack in PACKED.items() if re.match(magic, data)), None)
    if unpack is None:
        return data
    try:
        # Measured first and without keeping anything, so that a small file cannot fill the memory.
        with unpack(io.BytesIO(data)) as stream:
            while stream.read(2**22):
                limits.check_size(stream.tell())
        with unpack(io.BytesIO(data)) as stream:
            return stream.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"The file cannot be unpacked: {error}.", "Copy or download it again.") from None


def _parquet(data: bytes) -> pa.Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        limits.check_shape(about.num_rows, about.num_columns)
        limits.check_size(sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)))
        return file.read()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"The file cannot be read as Parquet: {error}", "Copy or export it again.") from None


def _check_cell_lengths(cells: Cells) -> None:
    for name, column in cells.columns.items():
        if column.is_text and (pc.max(pc.binary_length(column.values)).as_py() or 0) > limits.LONGEST_CELL:
            row = pc.index(pc.greater(pc.utf8_length(column.values), limits.LONGEST_CELL), True).as_py()
            if row >= 0:
                raise limits.cell_too_long(f"of {name!r} at {cells.where(row)}")
