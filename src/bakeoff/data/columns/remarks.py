"""What the reader says about one column: its notes and its refusals."""

import re
from dataclasses import dataclass

import numpy as np

from bakeoff.data.columns.dates import Dates, Durations, format_for
from bakeoff.data.columns.kinds import FEW_LEVELS, HAS_DIGIT, TICKED_OPTIONS, InferredColumn
from bakeoff.data.columns.numerals import OTHER_MARK, PLAIN, Numerals
from bakeoff.data.files.cells import Cells, among, matches, spread
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, listed

ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
PADDED = r"0\d+\.\d+"
DATE_NAME = re.compile(r"(?i)\b(date|datum|fecha|day|dob|born|since|start|end)\b|ed( at| on)?$")
# A spreadsheet counts days from 1900: these are 1927 to 2050, and 1995 to 2035.
ANY_DAY_NUMBERS = (10_000, 55_000)
RECENT_DAY_NUMBERS = (34_700, 49_700)
MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True, eq=False)
class NamedColumn:
    """A column under its name, with the means to quote its cells in a message."""

    name: str
    inferred: InferredColumn
    cells: Cells

    def value(self, marked: np.ndarray) -> str:
        """Return the first of the marked values, as it was written."""
        row = self.inferred.texts.first_row(marked)
        return self.inferred.column.take(np.array([row])).text()[0].as_py().strip()

    def example(self, marked: np.ndarray) -> str:
        return f"{shortened(self.value(marked))} at {self.cells.where(self.inferred.texts.first_row(marked))}"

    def count(self, marked: np.ndarray) -> str:
        return counted(self.inferred.texts.rows_with(marked), "cell")

    def offer(self, option: str, effect: str) -> str:
        """Suggest an option for this column, except in new rows, which follow the training file."""
        return "" if self.inferred.hints.like else f" {flag(option, self.name)} {effect}."

    def ambiguous_number(self, doubtful: np.ndarray) -> InputError:
        written = "," if "," in self.value(doubtful) else "."
        return InputError(
            f"The numbers in {self.name!r} are ambiguous: in {self.example(doubtful)} the {MARK_NAMES[written]} could "
            "mark thousands or decimals, and the rest of the file does not say which.",
            f"Give {flag('decimal', OTHER_MARK[written])} if it marks thousands, or {flag('decimal', written)} if "
            f"decimals.{self._or_drop()}",
        )

    def ambiguous_date(self, dates: Dates) -> InputError:
        orders = dates.orders or list(dates.by_order)
        example = self.value(dates.doubtful)
        choices = " or ".join(f"{flag('date-format', format_for(example, one))} ({ORDER_NAMES[one]})" for one in orders)
        if dates.orders:
            cause = (
                f"The dates in {self.name!r} are ambiguous: {self.example(dates.doubtful)} could be "
                f"{' or '.join(ORDER_NAMES[one] for one in orders)}, and the rest of the file does not say which."
            )
            return InputError(cause, f"Give {choices}.{self._or_drop()}")
        misfits = (dates.readable & np.isnat(dates.values(one)) for one in orders)
        shown = (f"{self.example(bad)} is not {ORDER_NAMES[one]}" for one, bad in zip(orders, misfits, strict=True))
        cause = f"The dates in {self.name!r} are written in more than one order: {listed(shown)}."
        if self.inferred.hints.is_time:
            return InputError(cause, "Write them all in one order.")
        return InputError(cause, f"Mend them, or give {choices} and the others become missing.{self._or_drop()}")

    def _or_drop(self) -> str:
        hints = self.inferred.hints
        if hints.is_time or hints.is_quantity:
            return ""
        as_labels = self.offer("categorical", "reads them as labels")
        return as_labels if hints.is_target else as_labels + self.offer("drop", "leaves the column out")

    def date_order(self, dates: Dates, order: str) -> Note:
        ordered = ~np.isnat(dates.by_order[order])
        day = dates.by_order[order][self.inferred.texts.codes[self.inferred.texts.first_row(ordered)]]
        others = [flag("date-format", format_for(self.value(ordered), one)) for one in dates.orders if one != order]
        message = f"The dates in {self.name!r} are read {ORDER_NAMES[order]}: {self.example(ordered)} is "
        return Note.info("date_order", f"{message}{day.astype('datetime64[D]')}.{_overrides(others)}")

    def not_a_quantity(self, strays: np.ndarray) -> InputError:
        """Refuse a target's cells such as >100, since the rows that would be lost are not a fair sample."""
        as_blank = flag("missing", f"{self.name}={self.value(strays)}")
        return InputError(
            f"The target {self.name!r} holds numbers, but also {self.count(strays)} like {self.example(strays)}.",
            f"To predict a quantity, write them as numbers in the column's unit, or leave such rows out: {as_blank}. "
            "If every value is a class, give --task multiclass.",
        )

    def prose(self) -> Note:
        return Note.info(
            "free_text", f"{self.name!r} is read as free text.{self.offer('categorical', 'overrides that')}"
        )

    def merged(self, merges: dict[str, list[str]]) -> Note:
        shown = [f"{listed(map(shortened, olds[:3]))} as {shortened(new)}" for new, olds in list(merges.items())[:3]]
        more = f"; and {len(merges) - 3:,} more" if len(merges) > 3 else ""
        message = f"In {self.name!r}, spellings of one label are merged: {'; '.join(shown)}{more}."
        return Note.info("merged_labels", message + self.offer("keep", "keeps them apart"))

    def nearly_the_same(self, groups: list[list[str]]) -> Note:
        shown = "; ".join(listed(map(shortened, group[:3])) for group in groups[:3])
        more = f"; and {len(groups) - 3:,} more" if len(groups) > 3 else ""
        message = (
            f"In {self.name!r}, labels that differ only in punctuation or width are kept apart: {shown}{more}. "
            "If they mean the same, spell them alike."
        )
        return Note("warning" if self.inferred.hints.is_target else "info", "similar_labels", message)


def shortened(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:59]}…")


def _overrides(flags: list[str]) -> str:
    return f" {' or '.join(flags)} overrides that." if flags else ""


def infinite(name: str, count: int, example: str) -> Note:
    values = counted(count, "infinite or absurdly large value")
    return Note.warning("infinite", f"{name!r} has {values}, such as {example}, read as missing for every model.")


def declared_codes(name: str, count: int) -> list[Note]:
    return [Note.info("missing_codes", f"In {name!r}, --missing empties {counted(count, 'cell')}.")] if count else []


def about_zones(name: str, zones: tuple[int, ...], trained: tuple[int, ...]) -> list[Note]:
    """Warn of new times whose zones leave it in doubt which hour the training file would have shown."""
    if bool(zones) == bool(trained) and (trained == (0,) or set(zones) <= set(trained)):
        return []
    here, there = (
        listed(f"UTC{one / 60:+g}" for one in found[:3]) if found else "no zone" for found in (zones, trained)
    )
    message = f"The times in {name!r} are written with {here} here, and with {there} in the training file."
    return [Note.warning("other_zone", f"{message} Check that they show the same clock, since the hour is a feature.")]


def about_durations(column: NamedColumn, durations: Durations) -> list[Note]:
    inferred, like = column.inferred, column.inferred.hints.like
    if not durations.clocks:
        return []
    message = f"{column.name!r} holds times such as {column.example(inferred.filled)}, read as "
    message += f"{listed(durations.clocks)} and counted in seconds."
    if like and like.clocks and not set(durations.clocks) <= set(like.clocks):
        return [Note.warning("other_unit", f"{message} The training file had {listed(like.clocks)}.")]
    return [Note.info("seconds", message + column.offer("categorical", "keeps them as labels"))]


def about_serials(name: str, times: np.ndarray) -> list[Note]:
    """Point out a time column whose numbers may be dates, since --period and --gap need a calendar."""
    known = times[~np.isnan(times)]
    for date_format, what, low, high in (("excel", "Excel's day numbers", 2e4, 6e4), ("unix", "Unix times", 5e8, 5e18)):
        if len(known) and low < known.min() and known.max() < high:
            message = f"The time column {name!r} is read as plain numbers. If they are {what}, "
            return [Note.info("serial_dates", f"{message}{flag('date-format', date_format)} reads them as dates.")]
    return []


def about_day_numbers(name: str, numbers: np.ndarray) -> list[Note]:
    """Point out a feature that looks like a spreadsheet's dates with their format lost."""
    is_named_so = DATE_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name))
    low, high = ANY_DAY_NUMBERS if is_named_so else RECENT_DAY_NUMBERS
    known = numbers[~np.isnan(numbers)]
    if not len(known) or known.min() < low or known.max() > high:
        return []
    if not is_named_so and len(np.unique(known)) < 10:
        return []
    day = np.datetime64("1899-12-30") + np.timedelta64(int(known[0]), "D")
    message = (
        f"{name!r} is read as numbers, but looks like a spreadsheet's serial dates: {known[0]:g} would be {day}. "
        "If so, format the column as dates and save the file again."
    )
    return [Note.info("serial_dates", message)]


def about_unread(column: NamedColumn, read: np.ndarray, noun: str) -> list[Note]:
    """Report the cells of a number or date column that became missing, or refuse them if they are needed."""
    inferred, name, notes = column.inferred, column.name, []
    if inferred.missing_words:
        notes.append(_missing_words(column, inferred.missing_words, ""))
    strays = inferred.filled & ~read
    if not strays.any():
        return notes
    what = "a date or a number" if inferred.hints.is_time and noun == "number" else f"a {noun}"
    cause = f"{name!r} has {column.count(strays)} that cannot be read as {what}, the first {column.example(strays)}."
    if inferred.hints.is_time:
        remedy = "Every row needs a time. Mend them, or say how they are written, such as --date-format '%d %b %Y'."
        raise InputError(f"The time column {cause}", remedy)
    with_digits = strays.copy()
    with_digits[strays] = matches(inferred.texts.values.filter(strays), HAS_DIGIT)
    if inferred.hints.is_target and noun != "date" and with_digits.any():
        raise column.not_a_quantity(with_digits)
    is_needed = inferred.hints.like and inferred.hints.is_used and not inferred.hints.like.is_empty
    # One row may hold a word for missing that training did not, but a figure that cannot be read is no blank.
    if is_needed and inferred.texts.rows_with(strays) > max(inferred.texts.rows_with(read), not with_digits.any()):
        unit = inferred.hints.like and inferred.hints.like.unit
        hint = ", or give --date-format" if noun == "date" else f", in {unit}" if unit else ""
        raise InputError(cause, f"The training file had {noun}s there. Check that it is the same column{hint}.")
    offer = "" if inferred.hints.is_quantity else column.offer("categorical", "reads the column as labels instead")
    return [*notes, Note.warning("unreadable_cells", f"{cause} Such cells count as missing.{offer}")]


def _missing_words(column: NamedColumn, words: list[str], ending: str) -> Note:
    count = column.count(among(column.inferred.texts.values, words))
    message = f"In {column.name!r}, missing values are written as {listed(map(shortened, words[:10]))} ({count})."
    return Note.info("missing_words", message + ending)


def about_spelling(column: NamedColumn, numerals: Numerals, mark: str | None) -> list[Note]:
    name, texts, like, notes = column.name, column.inferred.texts, column.inferred.hints.like, []
    if mark and (others := numerals.against(mark)).any():
        message = (
            f"{name!r} mixes decimal marks: most cells have a {MARK_NAMES[mark]}, and those like "
            f"{column.example(others)} ({column.count(others)}) are read with a {MARK_NAMES[OTHER_MARK[mark]]}."
        )
        notes.append(Note.warning("mixed_decimals", message + column.offer("categorical", "reads them as labels")))
    if like and like.unit != numerals.unit and "%" in (like.unit, numerals.unit):
        units = [repr(unit) if unit else "no unit" for unit in (numerals.unit, like.unit)]
        message = f"{name!r} is written with {units[0]} here, and with {units[1]} in the training file."
        notes.append(Note.warning("other_unit", f"{message} Check that the scale is the same."))
    if (bounds := column.inferred.bounds) is not None and bounds.any():
        message = f"{name!r} has bounds in {column.count(bounds)}, such as {column.example(bounds)}."
        notes.append(Note.warning("bounds", f"{message} Each is read as its number."))
    if (converted := numerals.readable & (numerals.factors != 1)).any():
        message = f"In {name!r}, values like {column.example(converted)} are converted to {numerals.unit!r}."
        notes.append(Note.info("converted_units", message))
    if numerals.doubtful.any() and (
        numerals.is_formatted or column.cells.reading.separator not in (",", None) or mark == ","
    ):
        shown, override = numerals.doubtful, _overrides([flag("decimal", OTHER_MARK[mark or "."])])
    elif numerals.is_formatted and (numerals.unit or mark != "," or column.cells.reading.separator == ","):
        shown = numerals.readable & ~matches(texts.values, PLAIN)
        override = column.offer("categorical", "reads them as labels")
    elif matches(spread(texts.values), PADDED).any():
        shown, override = matches(texts.values, PADDED), column.offer("categorical", "reads them as codes")
    else:
        return notes
    number = numerals.values(mark)[texts.codes[texts.first_row(shown)]]
    message = f"{name!r} is read as numbers: {column.example(shown)} is {number:.15g}.{override}"
    return [*notes, Note.info("number_spelling", message)]


def about_words(column: NamedColumn, missing_words: tuple[str, ...]) -> list[Note]:
    inferred, name, notes = column.inferred, column.name, []
    if missing_words:
        notes.append(_missing_words(column, list(missing_words), column.offer("keep", "makes that a label")))
    kept = [word for word in inferred.missing_words if word in ("NA", "None") and word not in missing_words]
    if kept and not (inferred.hints.like or inferred.hints.is_kept):
        role, ending = (
            ("class", f" {flag('drop-class', kept[0])} leaves its rows out.")
            if inferred.hints.is_target
            else ("level", "")
        )
        verb = "is" if len(kept) == 1 else "are each"
        message = f"In {name!r}, {listed(map(repr, kept))} {verb} taken as a {role} of its own, and not as missing."
        notes.append(Note.info("word_is_a_level", message + ending))
    return notes + _why_not_numbers(column)


def _why_not_numbers(column: NamedColumn) -> list[Note]:
    inferred, name = column.inferred, column.name
    if inferred.remark == "leading zeros":
        example = column.example(matches(inferred.texts.values, r"0\d+"))
        return [Note.info("codes", f"{name!r} has leading zeros, as in {example}, so it is read as codes.")]
    if inferred.remark == "long numbers":
        example = column.example(matches(inferred.texts.values, r"-?\d{16,}"))
        return [Note.info("codes", f"{name!r} is read as codes: as numbers, those like {example} would lose digits.")]
    if inferred.remark == "ticked options":
        example = column.example(matches(inferred.texts.values, TICKED_OPTIONS))
        message = f"{name!r} is read as categories, since cells like {example} look like lists of ticked options."
        return [Note.info("ticked_options", message + column.offer("keep", "reads them as numbers"))]
    if inferred.strays is None:
        return []
    if inferred.remark == "levels":
        message = f"{name!r} is read as categories, since it has levels like {column.example(inferred.strays)}."
        return [Note.info("levels", message)]
    hints = inferred.hints
    if hints.is_target and not hints.is_class and (inferred.filled & ~inferred.strays).sum() > FEW_LEVELS:
        raise column.not_a_quantity(inferred.strays)
    message = (
        f"{name!r} holds {inferred.remark}, but is read as categories because of {column.count(inferred.strays)} like "
        f"{column.example(inferred.strays)}.{column.offer('keep', 'takes those as missing')}"
        f"{column.offer('categorical', 'confirms the categories')}"
    )
    return [Note.warning("mixed_column", message)]
