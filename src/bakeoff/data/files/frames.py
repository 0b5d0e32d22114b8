"""Sources whose columns have types already: pandas and polars frames, arrays and Arrow tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bakeoff.data.files import limits
from bakeoff.data.files.cells import Cells, Column, arrow_column, cell_text, pandas_column
from bakeoff.data.files.layout import WantedNames, name_columns
from bakeoff.data.reading import Format, Reading
from bakeoff.errors import InputError


def read_frame(source: Any, wanted: WantedNames) -> Cells:
    if not isinstance(source, pd.DataFrame | pd.Series) and hasattr(source, "__arrow_c_stream__"):
        return read_arrow(pa.table(source.to_frame() if hasattr(source, "to_frame") else source), "frame", wanted)
    frame = _as_pandas(source)
    limits.check_shape(*frame.shape)
    names = [" ".join(map(cell_text, name)) if isinstance(name, tuple) else cell_text(name) for name in frame.columns]
    columns = [pandas_column(series) for _, series in frame.items()]
    return _cells(names, columns, len(frame), "frame", wanted)


def read_arrow(table: pa.Table, source_format: Format, wanted: WantedNames) -> Cells:
    limits.check_shape(*table.shape)
    names = table.column_names
    kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    columns = [arrow_column(table.column(at).combine_chunks()) for at in kept]
    return _cells([names[at] for at in kept], columns, table.num_rows, source_format, wanted)


def _cells(
    names: Sequence[str], columns: Sequence[Column], rows: int, source_format: Format, wanted: WantedNames
) -> Cells:
    if not rows or not columns:
        raise InputError(f"The table has no {'columns' if rows else 'rows'}.", "Check what was selected from it.")
    named, notes = name_columns(names, columns, wanted)
    return Cells(named, np.arange(rows), Reading(source_format), tuple(notes))


def _as_pandas(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame | pd.Series):
        return pd.DataFrame(source)
    kind = type(source).__name__
    if hasattr(source, "toarray"):
        limits.check_shape(source.shape[0], source.shape[-1])
        source = source.toarray()
    if hasattr(source, "collect"):
        raise InputError(f"The data is a {kind}, which holds no rows yet.", "Pass the result of its collect().")
    is_records = isinstance(source, list | tuple) and bool(source) and isinstance(source[0], Mapping)
    if is_records or isinstance(source, Mapping) or getattr(getattr(source, "dtype", None), "names", None):
        try:
            return pd.DataFrame(source)
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"The {kind} is not a table: {error}.", "Pass a DataFrame.") from None
    if isinstance(source, list | tuple):
        lengths = {len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in source}
        if len(lengths) > 1:
            raise InputError("The rows of the data differ in length.", "Give every row a value for every column.")
        source = np.array(source, dtype=object)
    array = source if isinstance(source, np.ma.MaskedArray) else np.asarray(source)
    if array.ndim == 0:
        raise InputError(f"The data cannot be a {kind}.", "Pass a path, a pandas or polars frame, or an array.")
    if array.ndim > 2:
        cause = f"The data has {array.ndim} dimensions, {array.shape}, and a table has 2."
        raise InputError(cause, "Flatten each example into one row: X.reshape(len(X), -1).")
    return pd.DataFrame(array).add_prefix("x")
