"""Which kind each column is, from its own cells and from what the user said about it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.cells import EXACT_WHOLE_NUMBERS, SAMPLE_SIZE, Column, Texts, among, mask, matches, spread
from bakeoff.data.dataset import Kind
from bakeoff.data.dates import SERIALS, Dates, durations, order_of
from bakeoff.data.numerals import Numerals
from bakeoff.data.reading import ColumnReading
from bakeoff.data.words import NOT_A_VALUE, are_yes_and_no, folded

STRAY_SHARE = 0.1
FEW_LEVELS = 12
BLANKS = {"", "NaN", "NaT"} | {spell(word) for word in NOT_A_VALUE for spell in (str, str.upper, str.title)}


@dataclass(frozen=True)
class Wish:
    """What the options, or the training file, ask of one column."""

    kind: Kind | None = None
    is_used: bool = True
    is_kept: bool = False
    is_target: bool = False
    is_time: bool = False
    is_group: bool = False
    # A weight, a score or a regression target: a number if it can be one.
    is_quantity: bool = False
    date_format: str | None = None
    like: ColumnReading | None = None


@dataclass(frozen=True, eq=False)
class Draft:
    """
    A column whose kind is decided, though its decimal mark or date order may await the rest of the file.

    `content` is None for words. `remark` says why a column that resembles numbers or dates is not taken for them.
    """

    column: Column
    wish: Wish
    texts: Texts
    filled: np.ndarray
    content: Numerals | Dates | np.ndarray | None = None
    remark: str = ""
    strays: np.ndarray | None = None

    @classmethod
    def of(cls, column: Column, wish: Wish, cells: pa.Array) -> Self:
        texts = Texts.of(cells)
        return cls(column, wish, texts, ~among(texts.values, BLANKS))

    @cached_property
    def missing_words(self) -> list[str]:
        return sorted(word for word in self.texts.distinct(~self.filled) if word)


def stays_typed(column: Column, wish: Wish) -> bool:
    """Whether a source's own numbers or times can be taken as they are."""
    if column.is_text or wish.kind in ("category", "text"):
        return False
    if pa.types.is_timestamp(column.values.type):
        return wish.kind != "number"
    if wish.kind == "date" or (wish.kind is None and column.is_categorical and not wish.is_quantity):
        return False
    low, high = (end or 0 for end in pc.min_max(column.values).as_py().values())
    if (wish.is_time and wish.date_format) or ((wish.is_time or wish.date_format) and low >= 1800):
        return False  # Perhaps dates, such as 20240131.
    return pa.types.is_floating(column.values.type) or max(-low, high) <= EXACT_WHOLE_NUMBERS


def draft_column(column: Column, wish: Wish) -> Draft:
    words = Draft.of(column, wish, column.text())
    is_free = wish.kind is None and not (wish.is_time or wish.is_quantity)
    if wish.kind in ("category", "text") or (is_free and (column.is_categorical or _says_yes_or_no(words))):
        return words
    values = _masked(words)
    if values.null_count == len(values) and wish.kind != "date":
        return replace(words, content=np.full(len(values), np.nan))
    dates = _as_dates(words, values) if wish.kind != "number" else None
    if dates is not None and (dates.content is not None or dates.remark):
        return dates
    return _as_seconds(words, values) or _as_numbers(words, values)


def _masked(draft: Draft) -> pa.Array:
    return draft.texts.values if draft.filled.all() else pc.if_else(draft.filled, draft.texts.values, None)


def _says_yes_or_no(draft: Draft) -> bool:
    if len(draft.texts.values) > 50:
        return False
    keys = {folded(word) for word in draft.texts.distinct(draft.filled)}
    return keys != {"0", "1"} and are_yes_and_no(keys)


def _probe(draft: Draft, values: pa.Array) -> pa.Array:
    """Cells of a sample of rows, so that a column of words is not tried as numbers or dates in full."""
    probe = values.take(spread(pa.array(draft.texts.codes))).drop_null()
    return probe if len(probe) >= SAMPLE_SIZE / 10 else spread(values.take(draft.texts.codes).drop_null())


def _as_dates(words: Draft, values: pa.Array) -> Draft | None:
    wish, probe = words.wish, _probe(words, values)
    must = wish.is_time or wish.kind == "date"
    are_numbers = bool(matches(probe, r"[-+]?\d*[.,]?\d*").all())
    if wish.date_format and _fits_format(probe, wish.date_format, must=must, are_numbers=are_numbers):
        dates = Dates.in_format(values, wish.date_format)
        # Cells in another spelling, such as a workbook's real dates among typed ones, are still dates.
        if not order_of(wish.date_format) or dates.readable[words.filled].all() or are_numbers:
            return _judged(words, dates, dates.readable, "dates")
        if (found := Dates.of(values)).readable.sum() < dates.readable.sum():
            return _judged(words, dates, dates.readable, "dates")
        return _judged(words, found, found.readable, "dates")
    if wish.kind != "date":
        if are_numbers and not wish.is_time:
            return None
        if not matches(probe, r"(?s).*\d.*").any() or Dates.of(probe).readable.mean() < 0.5:
            return None
    dates = Dates.of(values)
    if are_numbers and wish.kind != "date" and not dates.readable[words.filled].all():
        return None
    return _judged(words, dates, dates.readable, "dates")


def _fits_format(probe: pa.Array, date_format: str, *, must: bool, are_numbers: bool) -> bool:
    if not len(probe) or (date_format in SERIALS and not must):
        return False
    times = Dates.in_format(probe, date_format).fixed
    if are_numbers and not must:
        # %Y%m%d fits 123456 too.
        return bool(((times > np.datetime64("1900")) & (times < np.datetime64("2100"))).all())
    return bool(np.isnat(times).mean() < 0.5)


def _as_seconds(words: Draft, values: pa.Array) -> Draft | None:
    probe = _probe(words, values)
    if words.wish.is_target or not matches(probe, r".*\d:\d\d.*").any() or np.isnan(durations(probe)).mean() > 0.5:
        return None
    seconds = durations(values)
    return _judged(words, seconds, ~np.isnan(seconds), "times")


def _as_numbers(words: Draft, values: pa.Array) -> Draft:
    wish, probe = words.wish, _probe(words, values)
    must = wish.kind == "number" or wish.is_time or wish.is_quantity
    if not must and not Numerals.of(probe, np.ones(len(probe))).readable.any():
        return words
    shown = words
    if words.column.has_stored_fractions:
        words = Draft.of(words.column, wish, words.column.numeral_text())
        values = _masked(words)
    numerals = Numerals.of(values, words.texts.counts)
    if not must and (remark := _why_codes(values, probe, numerals)):
        return replace(shown, remark=remark)
    judged = _judged(words, numerals, numerals.readable, "numbers")
    is_class_name = wish.is_target and not must and numerals.unit and _has_few_levels(words, numerals.readable)
    if is_class_name:
        return shown
    if judged.content is None:
        strays = None if judged.strays is None else among(shown.texts.values, words.texts.distinct(judged.strays))
        return replace(shown, remark=judged.remark, strays=strays)
    return judged


def _why_codes(values: pa.Array, probe: pa.Array, numerals: Numerals) -> str:
    if numerals.proves or numerals.unit or not matches(probe, r"-?\d+").any():
        return ""
    if matches(values.filter(mask(pc.starts_with(values, "0"))), r"0\d+").any():
        return "leading zeros"
    long = values.filter(mask(pc.greater_equal(pc.binary_length(values), 16)))
    whole = long.filter(matches(long, r"-?\d+")).to_pylist()
    return "long numbers" if any(len(text) > 20 or abs(int(text)) > EXACT_WHOLE_NUMBERS for text in whole) else ""


def _has_few_levels(draft: Draft, marked: np.ndarray) -> bool:
    return len(pc.unique(draft.texts.values.filter(marked))) <= FEW_LEVELS


def _judged(words: Draft, content: Numerals | Dates | np.ndarray, readable: np.ndarray, what: str) -> Draft:
    """Take the column for numbers or dates if its other cells are strays, and not levels in their own right."""
    wish, texts, strays = words.wish, words.texts, words.filled & ~readable
    taken = replace(words, content=content)
    if not strays.any() or wish.kind is not None or wish.is_time:
        return taken
    good, bad = texts.rows_with(readable), texts.rows_with(strays)
    if wish.is_group or not good:
        return words
    kinds_of_stray = len(pc.unique(texts.values.filter(strays)))
    if _has_few_levels(words, readable) and bad >= 3 * kinds_of_stray and not wish.is_quantity:
        # 0, 1, 2, 3+
        return words if good < bad else replace(words, remark="levels", strays=strays)
    is_placeholder = kinds_of_stray <= 2 and not matches(texts.values.filter(strays), r".*\d.*").any()
    if is_placeholder and not _has_few_levels(words, readable):
        return taken
    if good < bad:
        return words
    if bad <= max(STRAY_SHARE * (good + bad), min(2, good / 2)) or wish.is_kept or wish.is_quantity:
        return taken
    return replace(words, remark=f"mostly {what}", strays=strays)
