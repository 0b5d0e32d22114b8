"""A table as it was read, and its copy in the run folder."""

import json
import os
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from bakeoff.data.columns.labels import categorical
from bakeoff.data.columns.missing_codes import SUSPECTED
from bakeoff.data.reading import Kind, Reading
from bakeoff.data.words import find_column
from bakeoff.notes import Note

METADATA_KEY = b"bakeoff"


@dataclass(frozen=True, eq=False)
class Table:
    """A table with every column, the target included, typed as in a Dataset."""

    frame: pd.DataFrame
    reading: Reading
    file_notes: tuple[Note, ...]
    # Every column has an entry.
    column_notes: Mapping[str, tuple[Note, ...]]
    # By column and code, the rows in which a guess made that code blank, as packed bits, so that it can be undone.
    guessed_codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: how.kind for name, how in self.reading.columns.items()}

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.notes_about(self.kinds)

    def column(self, name: str, option: str) -> str:
        """Return the real name of the column that the user typed for `option`."""
        return find_column(name, self.kinds, option)

    def notes_about(self, columns: Iterable[str]) -> tuple[Note, ...]:
        """Return the notes about the file as a whole and about these columns."""
        wanted = set(columns)
        return (*self.file_notes, *(note for name in self.kinds if name in wanted for note in self.column_notes[name]))

    def with_columns(self, other: "Table") -> "Table":
        """Return a copy of this table, with the columns of `other` in place of those of the same name."""
        frame = self.frame.copy(deep=False)
        for name in other.kinds:
            frame[name] = other.frame[name]
        return Table(
            frame,
            replace(self.reading, columns={**self.reading.columns, **other.reading.columns}),
            self.file_notes + other.file_notes,
            {**self.column_notes, **other.column_notes},
            self.guessed_codes,
        )

    def guessing_blank(self, name: str, codes: Sequence[str]) -> "Table":
        """Read these numbers as blank in one column, in new rows too, and remember where they stood."""
        column, earlier = self.frame[name], self.reading.columns[name].missing_codes
        rows = {code: b64encode(zlib.compress(np.packbits(column == float(code)).data)).decode() for code in codes}
        table = self._with_numbers(name, column.mask(column.isin(list(map(float, codes)))), (*earlier, *codes))
        return replace(table, guessed_codes={**self.guessed_codes, name: {**self.guessed_codes.get(name, {}), **rows}})

    def as_written(self) -> "Table":
        """Undo every `guessing_blank`."""
        table = self
        for name, codes in self.guessed_codes.items():
            if self.kinds.get(name) == "number":
                column = self.frame[name]
                for code, rows in codes.items():
                    bits = np.unpackbits(np.frombuffer(zlib.decompress(b64decode(rows)), np.uint8), count=len(self))
                    column = column.mask(bits.astype(bool), float(code))
                declared = tuple(code for code in self.reading.columns[name].missing_codes if code not in codes)
                table = table._with_numbers(name, column, declared)
        return replace(table, guessed_codes={})

    def _with_numbers(self, name: str, column: pd.Series, missing_codes: tuple[str, ...]) -> "Table":
        how = replace(self.reading.columns[name], missing_codes=missing_codes)
        notes = tuple(note for note in self.column_notes[name] if note.code != SUSPECTED)
        reading = replace(self.reading, columns={name: how})
        return self.with_columns(Table(column.to_frame(), reading, (), {name: notes}))


def save_table(table: Table, path: str | os.PathLike[str]) -> None:
    """Write plain Parquet that anyone can read; the reading and the notes go in its metadata."""
    import pyarrow.parquet as pq

    position = {note: index for index, note in enumerate(table.notes)}
    record = {
        "rows": len(table),
        "reading": asdict(table.reading),
        "notes": [asdict(note) for note in table.notes],
        "column_notes": {name: [position[note] for note in notes] for name, notes in table.column_notes.items()},
        "guessed_codes": table.guessed_codes,
    }
    arrow = pa.Table.from_pandas(table.frame, preserve_index=False, nthreads=1)
    metadata = {**arrow.schema.metadata, METADATA_KEY: json.dumps(record).encode()}
    pq.write_table(arrow.replace_schema_metadata(metadata), os.fspath(path))


def saved_table(arrow: pa.Table) -> Table | None:
    """Restore a table that `save_table` wrote. Return None for other Parquet, and for a copy that was changed."""
    record = json.loads((arrow.schema.metadata or {}).get(METADATA_KEY, b"{}"))
    if not record or record["rows"] != arrow.num_rows or list(record["reading"]["columns"]) != arrow.column_names:
        return None
    reading = Reading.from_dict(record["reading"])
    columns = {name: _restored(arrow[name], how.kind) for name, how in reading.columns.items()}
    notes = tuple(Note(**note) for note in record["notes"])
    column_notes = {name: tuple(notes[at] for at in record["column_notes"].get(name, ())) for name in columns}
    of_columns = set().union(*column_notes.values())
    file_notes = tuple(note for note in notes if note not in of_columns)
    return Table(pd.DataFrame(columns), reading, file_notes, column_notes, record.get("guessed_codes", {}))


def _restored(column: pa.ChunkedArray, kind: Kind) -> object:
    if kind in ("number", "date"):
        return column.to_numpy()
    texts = column.cast(pa.large_string()).combine_chunks()
    return categorical(texts) if kind == "category" else pd.array(texts, dtype="str")
