"""Which kind each column is, from its own cells and from what the user said about it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.columns.dates import SERIALS, Dates, Durations, order_of
from bakeoff.data.columns.numerals import Numerals
from bakeoff.data.files.cells import (
    EXACT_WHOLE_NUMBERS,
    SAMPLE_SIZE,
    Cells,
    Column,
    EncodedTexts,
    among,
    even_sample,
    mask,
    matches,
)
from bakeoff.data.reading import ColumnReading, Kind
from bakeoff.data.words import FALSE_WORDS, NOT_A_VALUE, TRUE_WORDS, are_yes_and_no, folded
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, shortened

STRAY_SHARE = 0.1
FEW_LEVELS = 12
TICKED_OPTIONS = r"[1-9]?\d(?: ?[,;|] ?[1-9]?\d)+"
BOUND = r"^[<>≤≥]=? ?(.*\d.*)$|^(.*\d)\+$"
HAS_DIGIT = r"(?s).*\d.*"
BLANKS = {"", "NaN", "NaT"} | {spell(word) for word in NOT_A_VALUE for spell in (str, str.upper, str.title)}


@dataclass(frozen=True)
class ColumnHints:
    """The demands that the options, or the training file, make on how one column is read."""

    kind: Kind | None = None
    is_used: bool = True
    is_kept: bool = False
    is_target: bool = False
    is_time: bool = False
    is_group: bool = False
    # A weight, a score or a regression target: a number if it can be one.
    is_quantity: bool = False
    # A target that --task declares to hold classes.
    is_class: bool = False
    date_format: str | None = None
    # How the training file's column of this name was read.
    like: ColumnReading | None = None
    missing_codes: tuple[str, ...] = ()

    @classmethod
    def as_in_training(cls, like: ColumnReading) -> Self:
        return cls(like.kind, date_format=like.date_format, like=like, missing_codes=like.missing_codes)


@dataclass(frozen=True, eq=False)
class InferredColumn:
    """
    A column whose kind is decided, though its decimal mark or date order may await the rest of the file.

    `content` is None for words. `remark` says why a column that resembles numbers or dates is not taken for them.
    A mask such as `filled` has an entry for each of `texts.values`.
    """

    name: str
    column: Column
    hints: ColumnHints
    # The table that it is from.
    cells: Cells
    texts: EncodedTexts
    filled: np.ndarray
    content: Numerals | Dates | Durations | None = None
    remark: Note | None = None
    bounds: np.ndarray | None = None

    @classmethod
    def of(cls, name: str, column: Column, hints: ColumnHints, cells: Cells, text: pa.Array) -> Self:
        texts, blanks = EncodedTexts.of(text), BLANKS.union(hints.like.missing_words if hints.like else ())
        return cls(name, column, hints, cells, texts, ~among(texts.values, blanks))

    @cached_property
    def missing_words(self) -> list[str]:
        return sorted(word for word in self.texts.distinct(~self.filled) if word)

    def value(self, marked: np.ndarray) -> str:
        """Return the first of the marked values, as it was written."""
        return self.column.take(np.array([self.texts.first_row(marked)])).text()[0].as_py().strip()

    def example(self, marked: np.ndarray) -> str:
        return f"{shortened(self.value(marked))} at {self.cells.where(self.texts.first_row(marked))}"

    def count(self, marked: np.ndarray) -> str:
        return counted(self.texts.rows_with(marked), "cell")

    def offer(self, option: str, effect: str) -> str:
        """Suggest an option for this column, except in new rows, which follow the training file."""
        return "" if self.hints.like else f" {flag(option, self.name)} {effect}."

    def not_a_quantity(self, strays: np.ndarray) -> InputError:
        """Refuse a target's cells such as >100, since the rows that would be lost are not a fair sample."""
        as_blank = flag("missing", f"{self.name}={self.value(strays)}")
        return InputError(
            f"The target {self.name!r} holds numbers, but also {self.count(strays)} like {self.example(strays)}.",
            f"To predict a quantity, write them as numbers in the column's unit, or leave such rows out: {as_blank}. "
            "If every value is a class, give --task multiclass.",
        )


def stays_typed(column: Column, hints: ColumnHints) -> bool:
    """Tell whether the numbers or times of a typed source can be taken as they are, without reading their text."""
    if column.is_text or hints.kind in ("category", "text"):
        return False
    if pa.types.is_timestamp(column.values.type):
        return hints.kind != "number"
    if hints.kind == "date" or (hints.kind is None and column.is_categorical and not hints.is_quantity):
        return False
    low, high = (end or 0 for end in pc.min_max(column.values).as_py().values())
    if (hints.is_time and hints.date_format) or ((hints.is_time or hints.date_format) and low >= 1800):
        return False  # Perhaps dates, such as 20240131.
    return pa.types.is_floating(column.values.type) or max(-low, high) <= EXACT_WHOLE_NUMBERS


def infer_column(name: str, column: Column, hints: ColumnHints, cells: Cells) -> InferredColumn:
    words = InferredColumn.of(name, column, hints, cells, column.text())
    is_free = hints.kind is None and not (hints.is_time or hints.is_quantity)
    if hints.kind in ("category", "text") or (is_free and (column.is_categorical or _says_yes_or_no(words))):
        return words
    values = _masked(words)
    if values.null_count == len(values) and hints.kind != "date":
        # Beside nothing but blanks, None is an answer: no pool, no damage.
        is_answer = is_free and "none" in map(folded, words.missing_words)
        return words if is_answer else replace(words, content=Durations(np.full(len(values), np.nan)))
    if hints.like and hints.like.is_flag:
        for digit, spellings in (("1", TRUE_WORDS), ("0", FALSE_WORDS)):
            values = pc.if_else(among(pc.utf8_lower(values), spellings), digit, values)
    sample = _sampled_cells(words, values)
    could_be_dates = hints.kind == "date" or hints.is_time or hints.date_format
    # Most columns of a wide table are plain numbers, and each pattern tried below has to be compiled for each column.
    if not (could_be_dates or column.has_stored_fractions) and (plain := Numerals.of_plain(values)):
        remark = _why_codes(words, sample, plain) if is_free else None
        return replace(words, remark=remark, content=None if remark else plain)
    if is_free and not hints.date_format and not matches(sample, HAS_DIGIT).any():
        return words
    dates = _as_dates(words, values, sample) if hints.kind != "number" else None
    if dates is not None and (dates.content is not None or dates.remark):
        return dates
    return _as_seconds(words, values, sample) or _as_numbers(words, values, sample)


def _masked(inferred: InferredColumn) -> pa.Array:
    return inferred.texts.values if inferred.filled.all() else pc.if_else(inferred.filled, inferred.texts.values, None)


def _says_yes_or_no(inferred: InferredColumn) -> bool:
    if len(inferred.texts.values) > 50:
        return False
    keys = {folded(word) for word in inferred.texts.distinct(inferred.filled)}
    return keys != {"0", "1"} and are_yes_and_no(keys)


def _sampled_cells(inferred: InferredColumn, values: pa.Array) -> pa.Array:
    """Take the cells of a sample of rows, so that a column of words is not tried as numbers or dates in full."""
    sample = values.take(even_sample(pa.array(inferred.texts.codes))).drop_null()
    return sample if len(sample) >= SAMPLE_SIZE / 10 else even_sample(values.take(inferred.texts.codes).drop_null())


def _as_dates(words: InferredColumn, values: pa.Array, sample: pa.Array) -> InferredColumn | None:
    hints = words.hints
    must = hints.is_time or hints.kind == "date"
    are_numbers = bool(matches(sample, r"[-+]?\d*[.,]?\d*").all())
    if hints.date_format and _fits_format(sample, hints.date_format, must=must, are_numbers=are_numbers):
        dates = Dates.in_format(values, hints.date_format)
        # Cells in another spelling, such as a workbook's real dates among typed ones, are still dates.
        if order_of(hints.date_format) and not (are_numbers or dates.readable[words.filled].all()):
            dates = max(Dates.of(values), dates, key=lambda read: read.readable.sum())
        return _unless_levels(words, dates, "dates")
    if hints.kind != "date":
        if are_numbers and not hints.is_time:
            return None
        if not matches(sample, HAS_DIGIT).any() or Dates.of(sample).readable.mean() < 0.5:
            return None
    dates = Dates.of(values)
    if are_numbers and hints.kind != "date" and not dates.readable[words.filled].all():
        return None
    return _unless_levels(words, dates, "dates")


def _fits_format(sample: pa.Array, date_format: str, *, must: bool, are_numbers: bool) -> bool:
    if not len(sample) or (date_format in SERIALS and not must):
        return False
    times = Dates.in_format(sample, date_format).fixed
    if are_numbers and not must:
        # %Y%m%d fits 123456 too.
        return bool(((times > np.datetime64("1900")) & (times < np.datetime64("2100"))).all())
    return bool(np.isnat(times).mean() < 0.5)


def _as_seconds(words: InferredColumn, values: pa.Array, sample: pa.Array) -> InferredColumn | None:
    hints = words.hints
    if not matches(sample, r".*\d:\d\d.*").any() or Durations.of(sample).readable.mean() < 0.5:
        return None
    could_be_classes = hints.is_target and not (hints.is_quantity or hints.kind)
    if could_be_classes and (hints.is_class or _has_few_levels(words, words.filled)):
        return None
    return _unless_levels(words, Durations.of(values, hints.like.clocks if hints.like else ()), "times")


def _as_numbers(words: InferredColumn, values: pa.Array, sample: pa.Array) -> InferredColumn:
    hints, read = words.hints, words
    must = hints.kind == "number" or hints.is_time or hints.is_quantity
    if not (must or hints.is_kept) and _are_ticked_options(words, sample):
        example = words.example(matches(values, TICKED_OPTIONS))
        message = f"{words.name!r} is read as categories, since cells like {example} look like lists of ticked options."
        return replace(
            words, remark=Note.info("ticked_options", message + words.offer("keep", "reads them as numbers"))
        )
    if not must and not Numerals.of(sample, np.ones(len(sample))).readable.any():
        return words
    if words.column.has_stored_fractions:
        read = InferredColumn.of(words.name, words.column, hints, words.cells, words.column.numeral_text())
        values = _masked(read)
    numerals = Numerals.of(values, read.texts.counts, hints.like)
    if (bounds := _bounds(read, numerals.readable)).any():
        numerals = Numerals.of(pc.replace_substring_regex(values, BOUND, r"\1\2"), read.texts.counts, hints.like)
        read = replace(read, bounds=bounds & numerals.readable)
    if not must and (remark := _why_codes(read, sample, numerals)):
        return replace(words, remark=remark)
    if hints.is_target and not must and numerals.unit and _has_few_levels(read, numerals.readable):
        return words  # The names of classes, such as 5 stars.
    judged = _unless_levels(read, numerals, "numbers")
    return replace(words, remark=judged.remark) if judged.content is None else judged


def _bounds(words: InferredColumn, readable: np.ndarray) -> np.ndarray:
    """Mark the cells such as >80 or 90+ that stand for their number. In a short scale they are levels."""
    hints, bounds = words.hints, words.filled & ~readable
    if not bounds.any() or hints.is_target or hints.is_time:
        return np.zeros_like(bounds)
    bounds[bounds] = matches(words.texts.values.filter(bounds), BOUND)
    return bounds & (hints.like.converts if hints.like else not _has_few_levels(words, readable))


def _are_ticked_options(words: InferredColumn, sample: pa.Array) -> bool:
    """Tell whether the cells list the answers to a question, such as 2 and 1,4 and 1,3,5."""
    is_list = matches(sample, TICKED_OPTIONS)
    if not is_list.any() or not (is_list | matches(sample, r"\d\d?")).all():
        return False
    cells = words.texts.distinct(words.filled & matches(words.texts.values, TICKED_OPTIONS))
    lists = [[int(option) for option in re.findall(r"\d+", cell)] for cell in cells]
    if any(len(set(options)) < len(options) for options in lists):
        return False
    if not all(re.fullmatch(r"\d+,\d+", cell) for cell in cells):
        return True
    # Pairs alone could be decimals, but varied decimals would not always have the larger figure after the comma.
    firsts, seconds = ({options[at] for options in lists} for at in (0, 1))
    always_rise = all(0 < first < second <= FEW_LEVELS for first, second in lists)
    return always_rise and len(firsts) > 2 and len(seconds) > 2 and len(sample) >= 5 * len(lists)


def _why_codes(words: InferredColumn, sample: pa.Array, numerals: Numerals) -> Note | None:
    if numerals.proves or numerals.unit or not matches(sample, r"-?\d+").any():
        return None
    name, values = words.name, _masked(words)
    if matches(values.filter(mask(pc.starts_with(values, "0"))), r"0\d+").any():
        example = words.example(matches(values, r"0\d+"))
        return Note.info("codes", f"{name!r} has leading zeros, as in {example}, so it is read as codes.")
    long = values.filter(mask(pc.greater_equal(pc.binary_length(values), 16)))
    whole = long.filter(matches(long, r"-?\d+")).to_pylist()
    if any(len(text) > 20 or abs(int(text)) > EXACT_WHOLE_NUMBERS for text in whole):
        example = words.example(matches(values, r"-?\d{16,}"))
        return Note.info("codes", f"{name!r} is read as codes: as numbers, those like {example} would lose digits.")
    return None


def _has_few_levels(inferred: InferredColumn, marked: np.ndarray) -> bool:
    return len(pc.unique(inferred.texts.values.filter(marked))) <= FEW_LEVELS


def _unless_levels(words: InferredColumn, content: Numerals | Dates | Durations, what: str) -> InferredColumn:
    """Take the column for numbers or dates if its other cells are strays, and not levels in their own right."""
    hints, texts, readable = words.hints, words.texts, content.readable
    strays, taken = words.filled & ~readable, replace(words, content=content)
    if not strays.any() or hints.kind is not None or hints.is_time:
        return taken
    good, bad = texts.rows_with(readable), texts.rows_with(strays)
    have_digits = matches(texts.values.filter(strays), HAS_DIGIT).any()
    if hints.is_group or not good or (hints.is_class and have_digits):
        return words
    kinds_of_stray = len(pc.unique(texts.values.filter(strays)))
    if _has_few_levels(words, readable) and bad >= 3 * kinds_of_stray and not hints.is_quantity:
        # 0, 1, 2, 3+
        message = f"{words.name!r} is read as categories, since it has levels like {words.example(strays)}."
        return words if good < bad else replace(words, remark=Note.info("levels", message))
    is_placeholder = kinds_of_stray <= 2 and not have_digits
    if is_placeholder and not _has_few_levels(words, readable):
        return taken
    if good < bad:
        return words
    if bad <= max(STRAY_SHARE * (good + bad), min(2, good / 2)) or hints.is_kept or hints.is_quantity:
        return taken
    if hints.is_target and not hints.is_class and readable.sum() > FEW_LEVELS:
        raise words.not_a_quantity(strays)
    message = (
        f"{words.name!r} holds mostly {what}, but is read as categories because of {words.count(strays)} like "
        f"{words.example(strays)}.{words.offer('keep', 'takes those as missing')}"
        f"{words.offer('categorical', 'confirms the categories')}"
    )
    return replace(words, remark=Note.warning("mixed_column", message))
