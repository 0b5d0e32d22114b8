"""Read a table from a file, a frame or an array; and read new rows as it was read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.data.columns import missing_codes, remarks
from bakeoff.data.columns.conversion import TypedColumn, blank_codes, sole, type_columns
from bakeoff.data.columns.dates import check_format
from bakeoff.data.columns.kinds import ColumnHints
from bakeoff.data.columns.labels import categorical
from bakeoff.data.files.cells import Cells, mask, pandas_column, trimmed
from bakeoff.data.files.layout import WantedNames
from bakeoff.data.files.sources import open_source
from bakeoff.data.reading import Kind, Reading
from bakeoff.data.table import Table
from bakeoff.data.words import find_column, folded, matching
from bakeoff.errors import InputError, nearest
from bakeoff.notes import Note, flag, listed
from bakeoff.options import CLASSIFICATION, Options


def read_table(source: object, options: Options) -> Table:
    """Read a path, a pandas or polars frame, or an array as a table. An array's columns are named x0, x1 and so on."""
    check_format(options.date_format)
    opened = open_source(source, options, _wanted_names(options))
    if isinstance(opened, Table):
        return _revised(opened, options)
    table = _typed(opened, _column_hints(opened.columns, options), options)
    if options.date_format and "date" not in table.kinds.values():
        unused = Note.warning("date_format", f"{flag('date-format', options.date_format)} fits no column.")
        return replace(table, file_notes=(*table.file_notes, unused))
    return table


def read_like(source: object, reading: Reading, required: Sequence[str], options: Options) -> Table:
    """Read new rows, giving each column its name and kind in `reading`. Unknown columns are read as labels."""
    check_format(options.date_format)
    opened = open_source(source, options, WantedNames(required, is_new_rows=True))
    cells, was_read = _with_known_names(_as_cells(opened), reading.columns, required), isinstance(opened, Table)
    hints_by_name = dict.fromkeys(cells.columns, ColumnHints("category", is_used=False, is_kept=True))
    needed = set(required)
    # A code that training applied to several columns spares those that it spared there.
    applied = Counter(code for like in reading.columns.values() for code in like.missing_codes)
    codes = _missing_codes([code for code in options.missing if applied[code] < 2], reading.columns, options.keep)
    for name in cells.columns.keys() & reading.columns.keys():
        like = reading.columns[name]
        if cells.reading.separator != reading.separator:
            # Another program wrote this file, so the training file's decimal mark is no evidence.
            like = replace(like, decimal=None)
        # A run's own copy is on the local clock already, and its words for missing are blanks.
        hints_by_name[name] = replace(
            ColumnHints.as_in_training(replace(like, zones=None) if was_read else like),
            is_used=name in needed,
            is_kept=was_read,
            is_target=options.target is not None and bool(matching(options.target, [name])),
            date_format=(options.date_format or like.date_format) if like.kind == "date" else None,
            missing_codes=like.missing_codes + codes[name],
        )
    table = _typed(cells, hints_by_name, options)
    return replace(table, guessed_codes=opened.guessed_codes) if isinstance(opened, Table) else table


def read_cells(source: object, options: Options, required: Sequence[str] = ()) -> pd.DataFrame:
    """
    Read the cells under the header as trimmed text, with "" for a blank.

    With `required`, the rows are the same as those that `read_like` returns.
    """
    wanted = WantedNames(required, is_new_rows=True) if required else _wanted_names(options)
    cells = _as_cells(open_source(source, options, wanted))
    return pd.DataFrame({name: pd.array(trimmed(one.text()), dtype="str") for name, one in cells.columns.items()})


def stack(table: Table, more: Table) -> Table:
    """Append rows that `read_like` read to the table. A column that they lack is missing in those rows."""
    alike = [name for name, kind in more.kinds.items() if kind == table.kinds.get(name)]
    added = more.frame[alike].reindex(columns=table.frame.columns)
    columns = {}
    for name, kind in table.kinds.items():
        dtype = "str" if kind == "category" else table.frame[name].dtype
        joined = pd.concat([table.frame[name].astype(dtype), added[name].astype(dtype)], ignore_index=True)
        columns[name] = categorical(pandas_column(joined).values) if kind == "category" else joined

    def joined_notes(own: Sequence[Note], added: Sequence[Note]) -> tuple[Note, ...]:
        return (*own, *(replace(note, message=f"In the holdout file: {note.message}") for note in added))

    by_column = {name: joined_notes(own, more.column_notes.get(name, ())) for name, own in table.column_notes.items()}
    return Table(pd.DataFrame(columns), table.reading, joined_notes(table.file_notes, more.file_notes), by_column)


def with_missing_codes(table: Table, codes: Mapping[str, Sequence[str]]) -> Table:
    """Read each of these codes as blank in its own column, and record that for new rows."""
    typed = {}
    for name, given in codes.items():
        if not given or set(given) <= set((how := table.reading.columns[name]).missing_codes):
            continue
        column, count = blank_codes(pandas_column(table.frame[name]), given)
        values = table.frame[name].mask(mask(column.values.is_null()))
        if how.kind == "category":
            values = values.cat.remove_unused_categories()
            how = replace(how, levels=tuple(level for level in how.levels if level in values.cat.categories))
        how = replace(how, missing_codes=tuple(dict.fromkeys((*how.missing_codes, *given))))
        typed[name] = TypedColumn(values, how, [*table.column_notes[name], *remarks.declared_codes(name, count)])
    return table.with_columns(_table(typed, table.reading)) if typed else table


def _typed(cells: Cells, hints: Mapping[str, ColumnHints], options: Options) -> Table:
    typed = type_columns(cells, hints, options.decimal, options.date_format)
    for name, column in typed.items():
        column.notes.extend(_lookalikes(name, column, hints[name]))
    decimal = options.decimal or sole(column.reading.decimal for column in typed.values())
    return _table(typed, replace(cells.reading, decimal=decimal), cells.notes)


def _table(typed: Mapping[str, TypedColumn], reading: Reading, file_notes: tuple[Note, ...] = ()) -> Table:
    return Table(
        pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False),
        replace(reading, columns={name: column.reading for name, column in typed.items()}),
        file_notes,
        {name: tuple(column.notes) for name, column in typed.items()},
    )


def _lookalikes(name: str, column: TypedColumn, hints: ColumnHints) -> list[Note]:
    """Point out numbers that look like codes for missing, or like dates."""
    has_role = hints.is_kept or hints.is_group or hints.is_time or hints.like
    if column.reading.kind != "number" or not hints.is_used or has_role:
        return []
    numbers = np.asarray(column.values)
    notes = missing_codes.about_suspected(name, numbers)
    if not (hints.is_target or hints.is_quantity or column.reading.unit or column.reading.clocks):
        notes += remarks.about_day_numbers(name, numbers)
    return notes


def _missing_codes(given: Sequence[str], names: Collection[str], exempt: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Share out the values of --missing: COL=CODE to that column, and a bare code to all that are not exempt."""
    codes: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for text in given:
        column, code = _column_and_code(text, names)
        for name in matching(column, names) if column else codes.keys() - set(exempt):
            codes[name] += (code,)
    return codes


def _column_and_code(text: str, names: Collection[str]) -> tuple[str, str]:
    """Split COL=CODE, though a name may hold an equals sign, and so may a bare code such as <=0."""
    splits = [(text[:at], text[at + 1 :]) for at, char in enumerate(text) if char == "="]
    known = [split for split in splits if matching(split[0], names)]
    return next(iter(known or [split for split in splits if any(map(str.isalpha, split[0]))]), ("", text))


def _wanted_names(options: Options) -> WantedNames:
    return WantedNames([] if options.target is None else [options.target], options.drop)


def _column_hints(names: Collection[str], options: Options) -> dict[str, ColumnHints]:
    def named(option: str) -> set[str]:
        given = getattr(options, option)
        return {find_column(name, names, option) for name in ([given] if isinstance(given, str) else given or ())}

    target, time, group, kept = named("target"), named("time"), named("group") | named("also_group"), named("keep")
    quantities = named("weight") | named("exposure") | named("incumbent_column")
    quantities |= target if options.task == "regression" else set()
    unused = named("drop") - target - time - quantities
    codes = _missing_codes(options.missing, names, exempt=kept | time | group | (quantities - target))
    for column in filter(None, (_column_and_code(text, names)[0] for text in options.missing)):
        find_column(column, names, "missing")
    kinds: dict[str, Kind] = dict.fromkeys(named("categorical"), "category")
    for name in named("text"):
        if name in kinds or name in target:
            other = flag("categorical" if name in kinds else "target", name)
            raise InputError(f"{flag('text', name)} contradicts {other}.", "Leave one of them out.")
        kinds[name] = "text"
    if time:
        # A series' id may be a feature, and shop 7 is not between shops 6 and 8.
        kinds |= dict.fromkeys(group - time - kept - unused - kinds.keys(), "category")
    return {
        name: ColumnHints(
            kinds.get(name),
            is_used=name not in unused,
            is_kept=name in kept,
            is_target=name in target,
            is_time=name in time,
            is_group=name in group,
            is_quantity=name in quantities,
            is_class=name in target and options.task in CLASSIFICATION,
            date_format=None if name in target else options.date_format,
            missing_codes=codes[name],
        )
        for name in names
    }


def _revised(saved: Table, options: Options) -> Table:
    """Return a saved table, typing again only the columns of which the options ask something else."""
    hints_by_name = _column_hints(saved.kinds, options)

    def is_stale(name: str, hints: ColumnHints) -> bool:
        how = saved.reading.columns[name]
        if hints.kind is not None:
            return hints.kind != how.kind
        if hints.is_time:
            return how.kind != "date" and (how.kind != "number" or bool(hints.date_format))
        return how.unsettled and hints.is_used and not hints.is_group

    if stale := [name for name, hints in hints_by_name.items() if is_stale(name, hints)]:
        cells = _as_cells(replace(saved, frame=saved.frame[stale]))
        saved = saved.with_columns(_typed(cells, hints_by_name, options))
    return with_missing_codes(saved, {name: hints.missing_codes for name, hints in hints_by_name.items()})


def _as_cells(opened: Cells | Table) -> Cells:
    if isinstance(opened, Cells):
        return opened
    columns = {str(name): replace(pandas_column(one), is_categorical=False) for name, one in opened.frame.items()}
    return Cells(columns, np.arange(len(opened)), Reading("parquet"))


def _with_known_names(cells: Cells, known: Collection[str], required: Sequence[str]) -> Cells:
    unknown = [name for name in cells.columns if name not in known]
    spellings = defaultdict(list)
    for name in unknown:
        spellings[folded(name)].append(name)
    renamed = {
        found[0]: name for name in known if name not in cells.columns and len(found := spellings[folded(name)]) == 1
    }
    columns = {renamed.get(name, name): column for name, column in cells.columns.items()}
    if missing := [name for name in required if name not in columns]:
        hint = nearest(missing[0], [name for name in unknown if name not in renamed])
        remedy = "Add or rename columns to match the training table."
        cause = f"The new rows lack the column{'s' if len(missing) > 1 else ''} {listed(map(repr, missing), most=10)}."
        raise InputError(cause, f"{remedy} {hint}" if hint.startswith("Did") else remedy)
    return replace(cells, columns=columns)
