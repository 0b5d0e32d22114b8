"""From drafts to typed columns: settle what the rest of the file can, refuse what it cannot, and say what was done."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data import remarks
from bakeoff.data.cells import Cells, Column, among, cell_text
from bakeoff.data.dates import Dates, order_of
from bakeoff.data.kinds import Draft, Wish, draft_column, stays_typed
from bakeoff.data.labels import are_keys, known_spellings, looks_like_prose, merged_spellings
from bakeoff.data.numerals import Numerals
from bakeoff.data.reading import ColumnReading
from bakeoff.data.table import Table, categorical
from bakeoff.data.words import ALWAYS_MISSING, PERHAPS_MISSING, are_yes_and_no, folded
from bakeoff.notes import Note
from bakeoff.options import Options

LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Habits:
    """What the options, or else the file's unambiguous columns, say about how it is written."""

    decimal: str | None
    date_order: str | None
    missing_words: frozenset[str]
    separator: str | None
    order_was_given: bool


@dataclass(frozen=True, eq=False)
class Typed:
    values: object
    reading: ColumnReading
    notes: list[Note] = field(default_factory=list)


def type_columns(cells: Cells, wishes: Mapping[str, Wish], options: Options) -> Table:
    drafts = {
        name: draft_column(column, wishes[name])
        for name, column in cells.columns.items()
        if not stays_typed(column, wishes[name])
    }
    habits = _habits(drafts.values(), cells, options)
    typed = {
        name: _finish(remarks.Subject(name, drafts[name], cells), habits)
        if name in drafts
        else _as_stored(name, column, wishes[name])
        for name, column in cells.columns.items()
    }
    readings = {name: column.reading for name, column in typed.items()}
    decimal = options.decimal or _sole(how.decimal for how in readings.values())
    return Table(
        pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False),
        {name: how.kind for name, how in readings.items()},
        replace(cells.reading, decimal=decimal, columns=readings),
        (*cells.notes, *(note for column in typed.values() for note in column.notes)),
        {name: tuple(column.notes) for name, column in typed.items() if column.notes},
    )


def _sole(found: Iterable[str | None]) -> str | None:
    distinct = set(found) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _habits(drafts: Iterable[Draft], cells: Cells, options: Options) -> Habits:
    read = [draft for draft in drafts if draft.content is not None and draft.filled.any()]
    contents = [draft.content for draft in read]
    given_order = order_of(options.date_format)
    return Habits(
        options.decimal or _sole(content.proves for content in contents if isinstance(content, Numerals)),
        given_order or _sole(content.proves for content in contents if isinstance(content, Dates)),
        frozenset(word for draft in read for word in draft.missing_words),
        cells.reading.separator,
        given_order is not None,
    )


def _as_stored(name: str, column: Column, wish: Wish) -> Typed:
    if pa.types.is_timestamp(column.values.type):
        return Typed(np.array(column.values), ColumnReading("date"))
    numbers, notes = _finite(name, np.array(column.values.cast(pa.float64(), safe=False)), wish)
    return Typed(numbers, ColumnReading("number", is_empty=bool(np.isnan(numbers).all())), notes)


def _finite(name: str, numbers: np.ndarray, wish: Wish) -> tuple[np.ndarray, list[Note]]:
    # Trees work in float32, so anything beyond it would stop some models and not others.
    absurd = (numbers > LARGEST) | (numbers < -LARGEST)
    if not absurd.any():
        return numbers, []
    notes = [] if wish.is_target else [remarks.infinite(name, int(absurd.sum()), cell_text(numbers[absurd][0]))]
    return np.where(absurd, np.nan, numbers), notes


def _finish(subject: remarks.Subject, habits: Habits) -> Typed:
    content = subject.draft.content
    if isinstance(content, Numerals):
        return _numbers(subject, content, habits)
    if isinstance(content, Dates):
        return _dates(subject, content, habits)
    if content is None:
        return _words(subject, habits)
    notes = remarks.about_unread(subject, ~np.isnan(content), "time")
    notes += [subject.seconds()] if subject.draft.filled.any() else []
    return Typed(
        subject.draft.texts.by_row(content), ColumnReading("number", is_empty=not subject.draft.filled.any()), notes
    )


def _unsettled(subject: remarks.Subject, habits: Habits, refusal: Callable[[], Exception]) -> Typed:
    """An ambiguous column matters only if its values are to be used."""
    draft = subject.draft
    if draft.wish.is_used and not (draft.wish.is_group and not draft.wish.is_time):
        raise refusal()
    words = Draft.of(draft.column, replace(draft.wish, kind="category"), draft.column.text())
    typed = _words(replace(subject, draft=words), habits)
    return replace(typed, reading=replace(typed.reading, unsettled=True))


def _numbers(subject: remarks.Subject, numerals: Numerals, habits: Habits) -> Typed:
    draft, mark = subject.draft, numerals.proves
    if numerals.doubtful.any():
        trained = draft.wish.like.decimal if draft.wish.like else None
        mark = habits.decimal or trained or numerals.likely_mark(habits.separator)
        if mark is None:
            return _unsettled(subject, habits, lambda: subject.ambiguous_number(numerals.doubtful))
    notes = remarks.about_unread(subject, numerals.readable, "number") + remarks.about_spelling(subject, numerals, mark)
    numbers, warnings = _finite(subject.name, draft.texts.by_row(numerals.values(mark)), draft.wish)
    notes += remarks.about_serials(subject.name, numbers) if draft.wish.is_time else []
    reading = ColumnReading("number", mark, numerals.unit, missing_words=tuple(draft.missing_words))
    return Typed(numbers, reading, notes + warnings)


def _dates(subject: remarks.Subject, dates: Dates, habits: Habits) -> Typed:
    draft, order = subject.draft, dates.proves or order_of(dates.format)
    if dates.doubtful.any():
        trained = draft.wish.like.date_order if draft.wish.like else None
        hints = (habits.date_order, trained, "dmy" if dates.is_dotted else None)
        possible = dates.orders or (list(dates.by_order) if habits.order_was_given else [])
        order = next((hint for hint in hints if hint and hint in possible), None)
        if order is None:
            return _unsettled(subject, habits, lambda: subject.ambiguous_date(dates))
    times = dates.values(order)
    notes = remarks.about_unread(subject, ~np.isnat(times), "date")
    notes += [subject.date_order(dates, order)] if order and dates.by_order else []
    reading = ColumnReading("date", None, "", order, dates.format, tuple(draft.missing_words))
    return Typed(draft.texts.by_row(times), reading, notes)


def _words(subject: remarks.Subject, habits: Habits) -> Typed:
    draft, wish, texts = subject.draft, subject.draft.wish, subject.draft.texts
    missing_words = _missing_among_words(draft, habits)
    not_missing = tuple(word for word in draft.missing_words if word not in missing_words)
    present = ~among(texts.values, ["", *missing_words])
    values, rows = pc.if_else(present, texts.values, None), texts.rows_with(present)
    notes = remarks.about_words(subject, missing_words)
    could_be_prose = wish.kind is None and not (wish.is_target or wish.is_group or draft.column.is_categorical)
    if wish.kind == "text" or (could_be_prose and looks_like_prose(values.drop_null(), rows)):
        reading = ColumnReading("text", missing_words=missing_words, levels=not_missing)
        notes = [subject.prose()] if wish.kind is None else []
        return Typed(pd.array(values.take(texts.codes), dtype="str"), reading, notes)

    levels = categorical(values)
    if wish.like.levels if wish.like else not (wish.is_kept or are_keys(len(levels.categories), rows)):
        levels, merges = _respelled(levels, texts.counts, wish)
        notes += [subject.merged(merges)] if merges else []
        reading = ColumnReading("category", missing_words=missing_words, levels=tuple(levels.categories))
    else:
        reading = ColumnReading("category", missing_words=missing_words, levels=not_missing)
    return Typed(levels.take(texts.codes), reading, notes)


def _missing_among_words(draft: Draft, habits: Habits) -> tuple[str, ...]:
    wish, found = draft.wish, set(draft.missing_words)
    if wish.is_kept or not found:
        return ()
    missing = ALWAYS_MISSING | (PERHAPS_MISSING & habits.missing_words)
    if wish.like:
        missing = (missing | set(wish.like.missing_words)) - set(wish.like.levels)
    # R writes a missing answer as NA, and Python a missing boolean as None.
    answers = {folded(word) for word in draft.texts.distinct(draft.filled)} if draft.filled.sum() < 50 else set()
    if are_yes_and_no(answers) and not (wish.like and found & set(wish.like.levels)):
        missing |= {"NA", "None"} if answers == {"true", "false"} else {"NA"}
    return tuple(sorted(found & missing))


def _respelled(levels: pd.Categorical, counts: np.ndarray, wish: Wish) -> tuple[pd.Categorical, dict[str, list[str]]]:
    """The levels in one spelling each, and the spellings that were merged under each."""
    written = levels.categories.tolist()
    if wish.like:
        spelled = known_spellings(written, wish.like.levels)
    else:
        spelled = merged_spellings(written, np.bincount(levels.codes.astype(int) + 1, counts)[1:])
    if spelled == written:
        return levels, {}
    under = defaultdict(list)
    for old, new in zip(written, spelled, strict=True):
        under[new].append(old)
    merges = {new: [old for old in olds if old != new] for new, olds in under.items() if len(olds) > 1}
    return categorical(pa.array(spelled, pa.large_string())).take(levels.codes, allow_fill=True), merges
