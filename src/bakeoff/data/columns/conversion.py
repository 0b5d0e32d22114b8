"""
Give each column its typed values. What is ambiguous is settled by the rest of the file, or refused.

This is the one parser of cells: training and `predict` call it, and model.pkl carries it with all that it imports.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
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
from bakeoff.notes import Note

LARGEST = float(np.finfo(np.float32).max)
MOST_STRAYS_KEPT = 1_000


@dataclass(frozen=True)
class Convention:
    """What a file says of its decimal mark, or of its order of day and month."""

    # What an option gives, or else what the columns show that training did not.
    shown: str | None
    # What all the columns have in common, here or in training.
    usual: str | None

    @classmethod
    def of(cls, given: str | None, here_and_trained: Sequence[tuple[str | None, str | None]]) -> "Convention":
        shown = given or sole(here for here, trained in here_and_trained if here != trained)
        return cls(shown, sole(here or trained for here, trained in here_and_trained))

    def clues(self, trained: str | None) -> list[str]:
        return [clue for clue in (self.shown, trained, self.usual) if clue]


@dataclass(frozen=True)
class FileConventions:
    """The way a file writes numbers, dates and blanks, as its options or its unambiguous columns show."""

    decimal: Convention
    date_order: Convention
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
        name: infer_column(column, hints[name])
        for name, (column, _) in blanked.items()
        if not stays_typed(column, hints[name])
    }
    conventions = _conventions(inferred.values(), decimal, order_of(date_format))
    typed = {}
    for name, (column, count) in blanked.items():
        if name in inferred:
            read = _finish(remarks.NamedColumn(name, inferred[name], cells), conventions)
        else:
            read = _as_stored(name, column, hints[name])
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
    contents = [(column.content, _trained(column.hints)) for column in read]
    return FileConventions(
        Convention.of(decimal, [(one.proves, like.decimal) for one, like in contents if isinstance(one, Numerals)]),
        Convention.of(order, [(one.proves, like.date_order) for one, like in contents if isinstance(one, Dates)]),
        frozenset(word for column in read for word in column.missing_words),
        order is not None,
    )


def _trained(hints: ColumnHints) -> ColumnReading:
    return hints.like or ColumnReading("category")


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


def _finish(named: remarks.NamedColumn, conventions: FileConventions) -> TypedColumn:
    content = named.inferred.content
    if isinstance(content, Numerals):
        return _numbers(named, content, conventions)
    if isinstance(content, Dates):
        return _dates(named, content, conventions)
    if content is None:
        return _words(named, conventions)
    inferred, read = named.inferred, ~np.isnan(content.seconds)
    notes = remarks.about_unread(named, read, "time") + remarks.about_durations(named, content)
    seconds, missing = inferred.texts.by_row(content.seconds), _taken_for_missing(inferred, read)
    return _number_column(named.name, seconds, inferred.hints, notes, missing_words=missing, clocks=content.clocks)


def _unsettled(
    named: remarks.NamedColumn, conventions: FileConventions, refusal: Callable[[], Exception]
) -> TypedColumn:
    """Refuse an ambiguous column if its values are to be used, and otherwise keep it as text."""
    inferred = named.inferred
    if inferred.hints.is_used and not (inferred.hints.is_group and not inferred.hints.is_time):
        raise refusal()
    words = InferredColumn.of(inferred.column, replace(inferred.hints, kind="category"), inferred.column.text())
    typed = _words(replace(named, inferred=words), conventions)
    return replace(typed, reading=replace(typed.reading, unsettled=True))


def _numbers(named: remarks.NamedColumn, numerals: Numerals, conventions: FileConventions) -> TypedColumn:
    inferred, mark = named.inferred, numerals.proves
    if numerals.doubtful.any():
        clues = conventions.decimal.clues(_trained(inferred.hints).decimal)
        mark = clues[0] if clues else numerals.likely_mark(named.cells.reading.separator)
        if mark is None:
            return _unsettled(named, conventions, lambda: named.ambiguous_number(numerals.doubtful))
    notes = remarks.about_unread(named, numerals.readable, "number") + remarks.about_spelling(named, numerals, mark)
    numbers, missing = inferred.texts.by_row(numerals.values(mark)), _taken_for_missing(inferred, numerals.readable)
    notes += remarks.about_serials(named.name, numbers) if inferred.hints.is_time else []
    return _number_column(
        named.name, numbers, inferred.hints, notes, decimal=mark, unit=numerals.unit, missing_words=missing
    )


def _dates(named: remarks.NamedColumn, dates: Dates, conventions: FileConventions) -> TypedColumn:
    inferred, order = named.inferred, dates.proves or order_of(dates.format)
    if dates.doubtful.any():
        clues = (*conventions.date_order.clues(_trained(inferred.hints).date_order), *["dmy"] * dates.is_dotted)
        possible = dates.orders or (list(dates.by_order) if conventions.order_was_given else [])
        order = next((clue for clue in clues if clue in possible), None)
        if order is None:
            return _unsettled(named, conventions, lambda: named.ambiguous_date(dates))
    times, written = dates.values(order), inferred.texts.values
    if last_year := inferred.hints.like.last_year if inferred.hints.like else last_short_year(times, written):
        times = within_century(times, written, last_year)
    notes = remarks.about_unread(named, ~np.isnat(times), "date")
    notes += [named.date_order(dates, order)] if order and dates.by_order else []
    missing = _taken_for_missing(inferred, ~np.isnat(times))
    reading = ColumnReading("date", None, "", order, dates.format, missing, last_year=last_year)
    zones = None if dates.zones is None else inferred.texts.by_row(dates.zones)
    return _date_column(named.name, inferred.texts.by_row(times), zones, inferred.hints, reading, notes)


def _words(named: remarks.NamedColumn, conventions: FileConventions) -> TypedColumn:
    inferred, hints, texts = named.inferred, named.inferred.hints, named.inferred.texts
    missing_words = _missing_among_words(inferred, conventions)
    not_missing = tuple(word for word in inferred.missing_words if word not in missing_words)
    present = ~among(texts.values, ["", *missing_words])
    values, rows = pc.if_else(present, texts.values, None), texts.rows_with(present)
    notes = remarks.about_words(named, missing_words)
    could_be_prose = hints.kind is None and not (hints.is_target or hints.is_group or inferred.column.is_categorical)
    if hints.kind == "text" or (could_be_prose and labels.looks_like_prose(values.drop_null(), rows)):
        reading = ColumnReading("text", missing_words=missing_words, levels=not_missing)
        notes = [named.prose()] if hints.kind is None else []
        return TypedColumn(pd.array(values.take(texts.codes), dtype="str"), reading, notes)

    levels, known = labels.categorical(values), not_missing
    like = hints.like
    if (like.levels or like.keys) if like else not (hints.is_kept or labels.are_keys(len(levels.categories), rows)):
        levels, merges = _respelled(levels, texts.counts, hints)
        known = tuple(levels.categories)
        notes += [named.merged(merges)] if merges else []
        if near := labels.near_spellings(known):
            notes.append(named.nearly_the_same(near))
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
    trained = _trained(hints)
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
