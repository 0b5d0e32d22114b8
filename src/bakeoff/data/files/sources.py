"""Open whatever was given. A file is known by its first bytes, whatever its name ends in."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.files import limits
from bakeoff.data.files.cells import Cells
from bakeoff.data.files.delimited import read_delimited
from bakeoff.data.files.frames import read_arrow, read_frame
from bakeoff.data.files.layout import WantedNames
from bakeoff.data.reading import Reading
from bakeoff.data.table import Table, saved_table
from bakeoff.errors import InputError, nearest
from bakeoff.notes import Note, counted, listed
from bakeoff.options import Options

PACKED: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?P<array>\[\s*)?\{\s*"')
VALUE_BYTES = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4, "INT64": 8, "DOUBLE": 8, "INT96": 8}
HIDDEN = re.compile(r"(^|/)(\._[^/]*|\.DS_Store|Thumbs\.db)$")
DOCUMENTATION = re.compile(r"(?i)(readme|licen[cs]e)(\.txt)?|.*\.(md|pdf|names)")
# A header may stand under a title. Further down, documentation too may list the columns.
TITLE_LINES = 4


def open_source(source: object, options: Options, wanted: WantedNames) -> Cells | Table:
    """Return the cells under the header or, for a file that an earlier run saved, the finished table."""
    if isinstance(source, str | os.PathLike):
        opened = _open_file(Path(source).expanduser(), options, wanted)
    else:
        opened = read_frame(source, wanted)
    if isinstance(opened, Cells):
        _check_cell_lengths(opened)
    return opened


def _open_file(path: Path, options: Options, wanted: WantedNames) -> Cells | Table:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return _parquet_folder(path, wanted)
    data = _unpacked(_unzipped(_bytes_of(path), wanted))
    if data.startswith(b"PAR1") and b"\0" in data:
        table = _parquet(data)
        saved = saved_table(table)
        return read_arrow(table, "parquet", wanted) if saved is None else saved
    if data.startswith(WORKBOOKS):
        from bakeoff.data.files.workbook import read_workbook

        return read_workbook(data, options, wanted)
    if start := JSON_START.match(data):
        return _json_records(data, wanted, is_array=bool(start["array"]))
    limits.refuse_other_formats(data)
    return read_delimited(data, options, wanted)


def _bytes_of(path: Path) -> bytes:
    try:
        limits.check_size(path.stat().st_size)
        return path.read_bytes()
    except FileNotFoundError:
        beside = [other.name for other in path.parent.glob("*.*") if other.is_file()]
        remedy = nearest(path.name, beside) if beside else "Check the path."
        raise InputError(f"There is no file {str(path)!r}.", remedy) from None
    except OSError as error:
        remedy = "Check the path, and close any program that has the file open."
        raise InputError(f"{str(path)[:200]!r} cannot be opened: {error.strerror}.", remedy) from None


def _unzipped(data: bytes, wanted: WantedNames) -> bytes:
    """Take the one table out of a zip archive. A workbook is a zip archive too, and is left as it is."""
    if not (data.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(data))):
        return data
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if WORKBOOK_MEMBERS.intersection(archive.namelist()):
                return data
            files = [one for one in archive.infolist() if not (one.is_dir() or HIDDEN.search(one.filename))]
            tables = [one for one in files if len(files) == 1 or not _is_documentation(archive, one, wanted)]
            if len(tables) == 1:
                limits.check_size(tables[0].file_size)
                return archive.read(tables[0].filename)
    except (zipfile.BadZipFile, RuntimeError, OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"The zip archive cannot be unpacked: {error}.", "Unpack it, and name the table.") from None
    if not tables:
        raise InputError("The zip archive holds no table.", "Check that the export finished.")
    names = listed(repr(member.filename) for member in tables[:5])
    raise InputError(f"The zip archive holds {len(tables):,} files, such as {names}.", "Unpack it, and name one table.")


def _is_documentation(archive: zipfile.ZipFile, member: zipfile.ZipInfo, wanted: WantedNames) -> bool:
    """Tell whether a file is named like documentation, and does not begin like the table."""
    if not DOCUMENTATION.fullmatch(PurePosixPath(member.filename).name):
        return False
    with archive.open(member) as file:
        top = file.read(2**16).decode(errors="replace").splitlines()[:TITLE_LINES]
    return not wanted.is_in(re.split(r'[,;\t|"]', ",".join(top)))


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
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        limits.check_size(_unpacked_size(pa.BufferReader(data)))
        return file.read()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"The file cannot be read as Parquet: {error}", "Copy or export it again.") from None


def _unpacked_size(source: pa.NativeFile | str) -> int:
    """Measure a Parquet file as it would be in memory. Its own figures count a repeated value once."""
    import pyarrow.parquet as pq

    about, size = pq.read_metadata(source), 0
    for at in range(about.num_row_groups):
        chunks = [about.row_group(at).column(column) for column in range(about.num_columns)]
        limits.check_size(size + about.row_group(at).total_byte_size)
        size += sum(
            chunk.num_values * (VALUE_BYTES.get(chunk.physical_type) or leaf.length)
            for chunk, leaf in zip(chunks, about.schema, strict=True)
        )
        limits.check_size(size)
        texts = {chunk.path_in_schema: chunk.encodings for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
        # Texts stay in their dictionary. Those that repeat the start of the one before come a few rows at a time.
        coded = [path for path, encodings in texts.items() if not any("DELTA" in name for name in encodings)]
        file = pq.ParquetFile(source, metadata=about, read_dictionary=coded)
        for batch in file.iter_batches(2**20 if len(coded) == len(texts) else 2**8, [at], list(texts)):
            size += sum(map(_text_bytes, batch.columns))
            limits.check_size(size)
    return size


def _text_bytes(values: pa.Array) -> int:
    if isinstance(values, pa.DictionaryArray):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_text_bytes, values.flatten()))
    return _text_bytes(values.values) if pa.types.is_nested(values.type) else values.nbytes


def _parquet_folder(folder: Path, wanted: WantedNames) -> Cells:
    """Read the parts as one table. Subfolders named like plan=basic give a column."""
    import pyarrow.dataset as ds

    if (folder / "_delta_log").is_dir():
        cause = f"{str(folder)!r} is a Delta table, whose parts may include deleted rows."
        raise InputError(cause, "Export its current rows as Parquet or CSV.")
    remedy = "Name one file, or a folder that holds only the Parquet parts of one table."
    try:
        parts = list(ds.dataset(folder, format="parquet").get_fragments())
        if not parts:
            raise InputError(f"{str(folder)!r} is a folder with no Parquet files in it.", remedy)
        limits.check_size(sum(_unpacked_size(part.path) for part in parts))
        schema = pa.unify_schemas([part.physical_schema for part in parts], promote_options="permissive")
        subfolders = [name for part in parts for name in Path(os.path.relpath(part.path, folder)).parent.parts]
        names = dict.fromkeys(name.partition("=")[0] for name in subfolders if "=" in name)
        # As text, so that a key such as 007 keeps its zeros.
        keys = pa.schema([(name, pa.string()) for name in names if name not in schema.names])
        schema = pa.unify_schemas([schema, keys])
        filled = sum(part.metadata.num_rows * part.metadata.num_columns for part in parts)
        limits.check_shape(sum(part.metadata.num_rows for part in parts), len(schema), filled)
        table = ds.dataset(folder, schema, "parquet", partitioning=ds.partitioning(keys, flavor="hive")).to_table()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{str(folder)!r} is a folder, and cannot be read as Parquet parts: {error}", remedy) from None
    cells = read_arrow(table, "parquet", wanted)
    note = Note.info("parquet_parts", f"The table is joined from the folder's {counted(len(parts), 'Parquet file')}.")
    return replace(cells, notes=(note, *cells.notes))


def _json_records(data: bytes, wanted: WantedNames, *, is_array: bool) -> Cells:
    """Read JSON lines, or a JSON array of objects. A nested field becomes a column such as address.city."""
    records: list[object] = []
    for line, text in enumerate([data] if is_array else data.splitlines(), 1):
        try:
            if text.strip():
                # Whole numbers stay text, since pandas would round long keys in a column with blanks.
                parsed = json.loads(text, parse_int=str)
                records.extend(parsed if is_array else [parsed])
        except (ValueError, RecursionError) as error:
            where = "The file" if is_array else f"Line {line}"
            cause = f"{where} cannot be read as JSON records: {getattr(error, 'msg', error)}."
            raise InputError(
                cause, f"Mend it if it is damaged. Is it JSON of another shape? {limits.CONVERT_JSON}"
            ) from None
    objects = [record for record in records if isinstance(record, dict)]
    if len(objects) < len(records) or (len(objects) == 1 and _is_whole_table(objects[0])):
        raise InputError("The file is JSON, but does not hold one object for each row.", limits.CONVERT_JSON)
    fields = Counter(name for record in objects for name in _field_names(record))
    limits.check_shape(len(objects), len(fields), fields.total())
    cells = read_frame(pd.json_normalize(objects), wanted)
    return replace(cells, places=cells.places + 1, reading=Reading("json"))


def _field_names(record: dict[str, object], prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _field_names(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def _is_whole_table(record: dict[str, object]) -> bool:
    """Tell whether a lone object holds columns or a list of rows, and so is not itself a row."""
    values = record.values()
    holds_rows = any(isinstance(value, list) and value and isinstance(value[0], dict | list) for value in values)
    return holds_rows or all(isinstance(value, dict | list) for value in values)


def _check_cell_lengths(cells: Cells) -> None:
    for name, column in cells.columns.items():
        if column.is_text and (pc.max(pc.binary_length(column.values)).as_py() or 0) > limits.LONGEST_CELL:
            row = pc.index(pc.greater(pc.utf8_length(column.values), limits.LONGEST_CELL), True).as_py()
            if row >= 0:
                raise limits.cell_too_long(f"of {name!r} at {cells.where(row)}")
