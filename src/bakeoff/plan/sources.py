"""The table and the holdout file as read, with any arrays that stand for columns."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import target_hash
from bakeoff.data.read import read_like, read_table, stack
from bakeoff.data.table import Table
from bakeoff.errors import InputError
from bakeoff.metrics.metric import Metric
from bakeoff.notes import counted
from bakeoff.options import Options
from bakeoff.plan.audits.columns import unusable_columns


@dataclass(frozen=True, eq=False)
class PythonObjects:
    models: Mapping[str, object] | None = None
    # By name; the options hold the names.
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    # By option, such as target or group: one value for each row, in place of a column's name.
    arrays: Mapping[str, Any] = field(default_factory=dict)
    cv: Any = None
    holdout_table: Any = None


@dataclass(frozen=True, eq=False)
class Sources:
    name: str | None
    table: Table
    holdout_table: Table | None
    target: str | None

    @cached_property
    def together(self) -> Table:
        return self.table if self.holdout_table is None else stack(self.table, self.holdout_table)

    @cached_property
    def target_hash(self) -> str:
        return target_hash(self.table, self.target)

    def identify(self, sealed: np.ndarray) -> tuple[str, np.ndarray]:
        """Return the target hash of the file that holds the sealed rows, and their positions in that file."""
        if self.holdout_table is None:
            return self.target_hash, sealed
        return target_hash(self.holdout_table, self.target), sealed - len(self.table)


def read_sources(data: Any, options: Options, objects: PythonObjects) -> tuple[Sources, Options]:
    """Read the table and any holdout file. Also return the options, with every column under its real name."""
    if isinstance(data, Sources):
        return data, options
    table = read_table(data, options)
    for option, values in objects.arrays.items():
        table, name = _attach(table, option, values, options)
        options = options.model_copy(update={option: (name,) if option == "group" else name})
    options = _with_real_names(table, options)
    holdout = options.holdout_file if objects.holdout_table is None else objects.holdout_table
    more = None if holdout is None else _read_holdout(holdout, *without_guessed_codes(table, options))
    file_name = Path(data).name if isinstance(data, str | os.PathLike) else None
    return Sources(file_name, table, more, options.target), options


def without_guessed_codes(table: Table, options: Options) -> tuple[Table, Options]:
    """Give a run's copy of a table back the codes for missing that an audit made blank."""
    guesses = {f"{name}={code}" for name, codes in table.guessed_codes.items() for code in codes}
    missing = tuple(text for text in options.missing if text not in guesses)
    return table.as_written(), options.model_copy(update={"missing": missing})


def _read_holdout(source: Any, table: Table, options: Options) -> Table:
    """Read the holdout file as the table was read. It may lack columns that no model sees, such as identifiers."""
    roles = (options.target, options.time, options.weight, options.exposure, options.incumbent_column, *options.group)
    roles += options.also_group
    features = [name for name in table.kinds if name not in (*roles, *options.drop)]
    unusable, _ = unusable_columns(table, features, np.arange(len(table)), options)
    needed = [name for name in table.kinds if name in roles or not (name in options.drop or name in unusable)]
    try:
        return read_like(source, table.reading, needed, options)
    except InputError as error:
        raise InputError(f"In the holdout file: {error}") from None


def _with_real_names(table: Table, options: Options) -> Options:
    real: dict[str, object] = {
        "monotone": {table.column(one, "monotone"): way for one, way in options.monotone.items()}
    }
    of_one_column = ("target", "weight", "exposure", "time", "incumbent_column")
    for option in (*of_one_column, "drop", "keep", "categorical", "text", "group", "also_group", "by"):
        given, word = getattr(options, option), option.replace("_", "-")
        if isinstance(given, tuple):
            real[option] = tuple(dict.fromkeys(table.column(name, word) for name in given))
        elif given is not None:
            real[option] = table.column(given, word)
    return options.model_copy(update=real)


def _attach(table: Table, option: str, values: Any, options: Options) -> tuple[Table, str]:
    shape = np.shape(values)
    if shape not in ((len(table),), (len(table), 1)):
        cause = f"The table has {counted(len(table), 'row')}, but {option} has the shape {shape}."
        raise InputError(cause, f"Give one value for each row, or the name of the {option} column.")
    column = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values
    if not isinstance(column, pd.Series | pd.Categorical | pd.Index):
        column = pd.Series(np.ravel(column), name=getattr(column, "name", None))

    def read_as(name: str) -> Table:
        inherited = {"task", "decimal", "date_format", "missing"}
        declared = Options.of({option: name} | options.model_dump(include=inherited))
        return read_table(pd.DataFrame({name: column}), declared)

    name = getattr(column, "name", None)
    name = name.strip() if isinstance(name, str) and name.strip() else option
    while name in table.kinds:
        # In compare(frame, frame["y"]) the column is the target, and must not stay a feature.
        if read_as(name).frame[name].equals(table.frame[name]):
            return table, name
        name += "_"
    return table.with_columns(read_as(name)), name
