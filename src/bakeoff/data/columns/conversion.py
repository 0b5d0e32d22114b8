"""
Give each column its typed values. What is ambiguous is settled by the rest of the file, or refused.

This is the one parser of cells: training and `predict` call it, and model.pkl carries it with all that it imports.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.columns import labels, remarks
from bakeoff.data.columns.dates import Dates, last_short_year, local_times, order_of, within_century
from bakeoff.data.columns.kinds import ColumnHints, InferredColumn, infer_column, stays_typed
from bakeoff.data.columns.numerals import Numerals
from bakeoff.data.files.cells import Cells, Column, among, cell_text, matches, trimmed
from bakeoff.data.reading import ColumnReading
from bakeoff.data.words import ALWAYS_MISSING, PERHAPS_MISSING, are_yes_and_no, folded
from bakeoff.errors import InputError
from bakeoff.notes import Note

LARGEST = float(np.finfo(np.float32).max)
MOST_STRAYS_KEPT = 1_000


@dataclass(frozen=True)
class FileConventions:
    """The way a file writes numbers, dates and blanks, as its options or its unambiguous columns show."""

    # Each is what an option gives or the columns show unlike in training, and then what all columns have in common.
    decimal: tuple[str | None, str | None]
    date_order: tuple[str | None, str | None]
    missing_words: frozenset[str]
    order_was_given: bool


@dataclass(frozen=True, eq=False)
class TypedColumn:
    values: object
    reading: ColumnReading
    notes: list[Note] = field(default_factory=list)


def type_columns(
    cells: Cells, hints: Mapping[str, ColumnHints], decimal: str | None = None, date_format: str | None = None
) -> dict[str, TypedColumn]:
    blanked = {name: blank_codes(column, hints[name].missing_codes) for name, column in cells.columns.items()}
    inferred = {
        name: infer_column(name, column, hints[name], cells)
        for name, (column, _) in blanked.items()
        if not stays_typed(column, hints[name])
    }
    conventions = _conventions(inferred.values(), decimal, order_of(date_format))
    typed = {}
    for name, (column, count) in blanked.items():
        read = _converted(inferred[name], conventions) if name in inferred else _as_stored(name, column, hints[name])
        typed[name] = _with_codes(name, read, hints[name].missing_codes, count)
    return typed


def sole(found: Iterable[str | None]) -> str | None:
    distinct = set(found) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def blank_codes(column: Column, codes: Sequence[str]) -> tuple[Column, int]:
    """Empty the cells that hold one of these codes for missing, and count them."""
    if not codes or pa.types.is_timestamp(column.values.type):
        return column, 0
    if column.is_text:
        texts = trimmed(column.text())
        found = among(texts, [code.strip() for code in codes])
        for number in filter(float.is_integer, _numbers_among(codes)):
            # With three zeros, 999,000 may be another number.
            found = found | matches(texts, rf"{int(number)}(?:[.,](?:00?|0000+))?")
    else:
        found = np.isin(np.array(column.values.cast(pa.float64(), safe=False)), _numbers_among(codes))
    values = pc.if_else(pa.array(found), pa.scalar(None, column.values.type), column.values)
    stored = None if column.stored_numbers is None else column.stored_numbers & ~found
    return replace(column, values=values, stored_numbers=stored), int(found.sum())


def _numbers_among(codes: Sequence[str], decimal: str | None = None) -> list[float]:
    """Give the codes that are numbers, each also as a float32 column would store it."""
    plain = (code.strip().replace("−", "-").replace(decimal or ".", ".") for code in codes)
    exact = [float(code) for code in plain if labels.NUMERAL.fullmatch(code)]
    return exact + [float(np.float32(code)) for code in exact if not code.is_integer() and abs(code) < LARGEST]


def _with_codes(name: str, typed: TypedColumn, codes: tuple[str, ...], blanked: int) -> TypedColumn:
    if not codes:
        return typed
    values = typed.values
    if typed.reading.kind == "number":
        # A code written as -9,999 or $999 shows only once the cell is a number.
        coded = np.isin(np.asarray(values), _numbers_among(codes, typed.reading.decimal))
        values, blanked = np.where(coded, np.nan, np.asarray(values)), blanked + int(coded.sum())
    notes = typed.notes + remarks.declared_codes(name, blanked)
    return TypedColumn(values, replace(typed.reading, missing_codes=codes), notes)


def _conventions(columns: Iterable[InferredColumn], decimal: str | None, order: str | None) -> FileConventions:
    read = [column for column in columns if column.content is not None and column.filled.any()]

    def shown(kind: type[Numerals | Dates], how: str, given: str | None) -> tuple[str | None, str | None]:
        pairs = [
            (one.content.proves, getattr(one.hints.like, how, None)) for one in read if isinstance(one.content, kind)
        ]
        new = sole(here for here, trained in pairs if here != trained)
        return given or new, sole(here or trained for here, trained in pairs)

    return FileConventions(
        shown(Numerals, "decimal", decimal),
        shown(Dates, "date_order", order),
        frozenset(word for column in read for word in column.missing_words),
        order is not None,
    )


def _as_stored(name: str, column: Column, hints: ColumnHints) -> TypedColumn:
    if pa.types.is_timestamp(column.values.type):
        return _date_column(name, np.array(column.values), column.zones, hints, ColumnReading("date"), [])
    numbers = np.array(column.values.cast(pa.float64(), safe=False))
    return _number_column(name, numbers, hints, [])


def _number_column(
    name: str, numbers: np.ndarray, hints: ColumnHints, notes: list[Note], **spelling: Any
) -> TypedColumn:
    # Trees work in float32, so anything beyond it would stop some models and not others.
    if (absurd := (numbers > LARGEST) | (numbers < -LARGEST)).any():
        notes += [] if hints.is_target else [remarks.infinite(name, int(absurd.sum()), cell_text(numbers[absurd][0]))]
        numbers = np.where(absurd, np.nan, numbers)
    blank = np.isnan(numbers)
    is_flag = bool((blank | (numbers == 0) | (numbers == 1)).all())
    reading = ColumnReading("number", is_empty=bool(blank.all()), is_flag=is_flag, converts=True, clocks=())
    return TypedColumn(numbers, replace(reading, **spelling), notes)


def _date_column(
    name: str, times: np.ndarray, zones: np.ndarray | None, hints: ColumnHints, how: ColumnReading, notes: list[Note]
) -> TypedColumn:
    """Put a feature on the local clock, whose hours people keep. The time column orders rows, so it stays in UTC."""
    if hints.is_time or (hints.like and hints.like.zones is None):
        return TypedColumn(times, how, notes)
    found = () if zones is None else tuple(map(int, pd.Series(zones).value_counts().index))
    trained = (hints.like.zones or ()) if hints.like else found
    notes += [] if np.isnat(times).all() else remarks.about_zones(name, found, trained)
    return TypedColumn(times if zones is None else local_times(times, zones, trained), replace(how, zones=found), notes)


def _taken_for_missing(inferred: InferredColumn, read: np.ndarray) -> tuple[str, ...]:
    """List the cells that hold no value, so that they are blank in new rows too, whatever stands beside them."""
    strays = inferred.filled & ~read
    return (*inferred.missing_words, *(inferred.texts.distinct(strays)[:MOST_STRAYS_KEPT] if strays.any() else ()))


def _converted(column: InferredColumn, conventions: FileConventions) -> TypedColumn:
    content = column.content
    if isinstance(content, Numerals):
        return _numbers(column, content, conventions)
    if isinstance(content, Dates):
        return _dates(column, content, conventions)
    if content is None:
        return _words(column, conventions)
    notes = remarks.about_unread(column, content.readable, "time") + remarks.about_durations(column, content)
    seconds, missing = column.texts.by_row(content.seconds), _taken_for_missing(column, content.readable)
    return _number_column(column.name, seconds, column.hints, notes, missing_words=missing, clocks=content.clocks)


def _unsettled(column: InferredColumn, conventions: FileConventions, refusal: InputError) -> TypedColumn:
    """Refuse an ambiguous column if its values are to be used, and otherwise keep it as text."""
    hints = column.hints
    if hints.is_used and (hints.is_time or not hints.is_group):
        raise refusal
    typed = _words(infer_column(column.name, column.column, replace(hints, kind="category"), column.cells), conventions)
    return replace(typed, reading=replace(typed.reading, unsettled=True))


def _numbers(column: InferredColumn, numerals: Numerals, conventions: FileConventions) -> TypedColumn:
    name, hints, mark = column.name, column.hints, numerals.proves
    if numerals.doubtful.any():
        (shown, usual), trained = conventions.decimal, hints.like.decimal if hints.like else None
        mark = shown or trained or usual or numerals.likely_mark(column.cells.reading.separator)
        if mark is None:
            return _unsettled(column, conventions, remarks.ambiguous_number(column, numerals.doubtful))
    notes = remarks.about_unread(column, numerals.readable, "number") + remarks.about_spelling(column, numerals, mark)
    numbers, missing = column.texts.by_row(numerals.values(mark)), _taken_for_missing(column, numerals.readable)
    notes += remarks.about_serials(name, numbers) if hints.is_time else []
    return _number_column(name, numbers, hints, notes, decimal=mark, unit=numerals.unit, missing_words=missing)


def _dates(column: InferredColumn, dates: Dates, conventions: FileConventions) -> TypedColumn:
    like, texts, order = column.hints.like, column.texts, dates.proves or order_of(dates.format)
    if dates.doubtful.any():
        shown, usual = conventions.date_order
        clues = (shown, like.date_order if like else None, usual, "dmy" if dates.is_dotted else None)
        possible = dates.orders or (list(dates.by_order) if conventions.order_was_given else [])
        order = next((clue for clue in clues if clue in possible), None)
        if order is None:
            return _unsettled(column, conventions, remarks.ambiguous_date(column, dates))
    times = dates.values(order)
    if last_year := like.last_year if like else last_short_year(times, texts.values):
        times = within_century(times, texts.values, last_year)
    notes = remarks.about_unread(column, ~np.isnat(times), "date")
    notes += [remarks.date_order(column, dates, order)] if order and dates.by_order else []
    missing = _taken_for_missing(column, ~np.isnat(times))
    how = ColumnReading("date", date_order=order, date_format=dates.format, missing_words=missing, last_year=last_year)
    zones = None if dates.zones is None else texts.by_row(dates.zones)
    return _date_column(column.name, texts.by_row(times), zones, column.hints, how, notes)


def _words(inferred: InferredColumn, conventions: FileConventions) -> TypedColumn:
    hints, texts = inferred.hints, inferred.texts
    missing_words = _missing_among_words(inferred, conventions)
    not_missing = tuple(word for word in inferred.missing_words if word not in missing_words)
    present = ~among(texts.values, ["", *missing_words])
    values, rows = pc.if_else(present, texts.values, None), texts.rows_with(present)
    could_be_prose = hints.kind is None and not (hints.is_target or hints.is_group or inferred.column.is_categorical)
    if hints.kind == "text" or (could_be_prose and labels.looks_like_prose(values.drop_null(), rows)):
        reading = ColumnReading("text", missing_words=missing_words, levels=not_missing)
        message = f"{inferred.name!r} is read as free text.{inferred.offer('categorical', 'overrides that')}"
        notes = [Note.info("free_text", message)] if hints.kind is None else []
        return TypedColumn(pd.array(values.take(texts.codes), dtype="str"), reading, notes)

    levels, known = labels.categorical(values), not_missing
    like, notes = hints.like, remarks.about_words(inferred, missing_words)
    if (like.levels or like.keys) if like else not (hints.is_kept or labels.are_keys(len(levels.categories), rows)):
        levels, merges = _respelled(levels, texts.counts, hints)
        known = tuple(levels.categories)
        notes += [remarks.merged(inferred, merges)] if merges else []
        if near := labels.near_spellings(known):
            notes.append(remarks.nearly_the_same(inferred, near))
    order = tuple(dict.fromkeys(labels.known_spellings(inferred.column.order, known))) if hints.is_target else ()
    reading = ColumnReading("category", missing_words=missing_words, levels=known, order=order)
    return TypedColumn(levels.take(texts.codes), reading, notes)


def _missing_among_words(inferred: InferredColumn, conventions: FileConventions) -> tuple[str, ...]:
    hints, found = inferred.hints, set(inferred.missing_words)
    if hints.is_kept or not found:
        return ()
    perhaps = PERHAPS_MISSING & conventions.missing_words
    # R writes a missing answer as NA, and Python a missing boolean as None.
    answers = set(map(folded, inferred.texts.distinct(inferred.filled))) if inferred.filled.sum() < 50 else set()
    if are_yes_and_no(answers) or hints.like:
        perhaps |= {"NA", "None"} if answers == {"true", "false"} else {"NA"}
    trained = hints.like or ColumnReading("category")
    levels = set(map(folded, trained.levels))
    missing = ALWAYS_MISSING.union(trained.missing_words, (word for word in perhaps if folded(word) not in levels))
    return tuple(sorted((found & missing).difference(trained.levels)))


def _respelled(
    levels: pd.Categorical, counts: np.ndarray, hints: ColumnHints
) -> tuple[pd.Categorical, dict[str, list[str]]]:
    """Give each level one spelling, and also return the spellings that were merged into each."""
    written = levels.categories.tolist()
    if hints.like:
        spelled = labels.known_spellings(written, hints.like.levels, hints.like.keys)
    else:
        spelled = labels.merged_spellings(written, np.bincount(levels.codes.astype(int) + 1, counts)[1:])
    if spelled == written:
        return levels, {}
    under = defaultdict(list)
    for old, new in zip(written, spelled, strict=True):
        under[new].append(old)
    merges = {new: [old for old in olds if old != new] for new, olds in under.items() if len(olds) > 1}
    return labels.categorical(pa.array(spelled, pa.large_string())).take(levels.codes, allow_fill=True), merges
