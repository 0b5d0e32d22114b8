"""What the reader says about one column: its notes and its refusals."""

from dataclasses import dataclass

import numpy as np

from bakeoff.data.cells import Cells, among, matches, spread
from bakeoff.data.dates import Dates, format_for
from bakeoff.data.kinds import Draft
from bakeoff.data.numerals import OTHER_MARK, PLAIN, Numerals
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, listed

ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
PADDED = r"0\d+\.\d+"
MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    draft: Draft
    cells: Cells

    def value(self, marked: np.ndarray) -> str:
        """The first of the marked values, as it was written."""
        row = self.draft.texts.first_row(marked)
        return self.draft.column.take(np.array([row])).text()[0].as_py().strip()

    def example(self, marked: np.ndarray) -> str:
        return f"{shortened(self.value(marked))} at {self.cells.where(self.draft.texts.first_row(marked))}"

    def count(self, marked: np.ndarray) -> str:
        return counted(self.draft.texts.rows_with(marked), "cell")

    def offer(self, option: str, effect: str) -> str:
        """New rows follow the training file, so no option is offered for them."""
        return "" if self.draft.wish.like else f" {flag(option, self.name)} {effect}."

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
        if self.draft.wish.is_time:
            return InputError(cause, "Write them all in one order.")
        return InputError(cause, f"Mend them, or give {choices} and the others become missing.{self._or_drop()}")

    def _or_drop(self) -> str:
        wish = self.draft.wish
        if wish.is_time or wish.is_quantity:
            return ""
        as_labels = self.offer("categorical", "reads them as labels")
        return as_labels if wish.is_target else as_labels + self.offer("drop", "leaves the column out")

    def date_order(self, dates: Dates, order: str) -> Note:
        ordered = ~np.isnat(dates.by_order[order])
        day = dates.by_order[order][self.draft.texts.codes[self.draft.texts.first_row(ordered)]]
        others = [flag("date-format", format_for(self.value(ordered), one)) for one in dates.orders if one != order]
        message = f"The dates in {self.name!r} are read {ORDER_NAMES[order]}: {self.example(ordered)} is "
        return Note.info("date_order", f"{message}{day.astype('datetime64[D]')}.{_overrides(others)}")

    def seconds(self) -> Note:
        message = f"{self.name!r} holds times such as {self.example(self.draft.filled)}, read as seconds."
        return Note.info("seconds", message + self.offer("categorical", "keeps them as labels"))

    def prose(self) -> Note:
        return Note.info(
            "free_text", f"{self.name!r} is read as free text.{self.offer('categorical', 'overrides that')}"
        )

    def merged(self, merges: dict[str, list[str]]) -> Note:
        shown = [f"{listed(map(shortened, olds[:3]))} as {shortened(new)}" for new, olds in list(merges.items())[:3]]
        more = f"; and {len(merges) - 3:,} more" if len(merges) > 3 else ""
        message = f"In {self.name!r}, spellings of one label are merged: {'; '.join(shown)}{more}."
        return Note.info("merged_labels", message + self.offer("keep", "keeps them apart"))


def shortened(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:59]}…")


def _overrides(flags: list[str]) -> str:
    return f" {' or '.join(flags)} overrides that." if flags else ""


def infinite(name: str, count: int, example: str) -> Note:
    values = counted(count, "infinite or absurdly large value")
    return Note.warning("infinite", f"{name!r} has {values}, such as {example}, read as missing for every model.")


def about_serials(name: str, times: np.ndarray) -> list[Note]:
    """A time column of plain numbers orders the rows well enough, but --period and --gap need a calendar."""
    known = times[~np.isnan(times)]
    for date_format, what, low, high in (("excel", "Excel's day numbers", 2e4, 6e4), ("unix", "Unix times", 5e8, 5e12)):
        if len(known) and low < known.min() and known.max() < high:
            message = f"The time column {name!r} is read as plain numbers. If they are {what}, "
            return [Note.info("serial_dates", f"{message}{flag('date-format', date_format)} reads them as dates.")]
    return []


def about_unread(subject: Subject, read: np.ndarray, noun: str) -> list[Note]:
    """The cells of a number or date column that became missing. Raises where they cannot be spared."""
    draft, name, notes = subject.draft, subject.name, []
    if draft.missing_words:
        notes.append(_missing_words(subject, draft.missing_words, ""))
    strays = draft.filled & ~read
    if not strays.any():
        return notes
    what = "a date or a number" if draft.wish.is_time and noun == "number" else f"a {noun}"
    cause = f"{name!r} has {subject.count(strays)} that cannot be read as {what}, the first {subject.example(strays)}."
    if draft.wish.is_time:
        remedy = "Every row needs a time. Mend them, or say how they are written, such as --date-format '%d %b %Y'."
        raise InputError(f"The time column {cause}", remedy)
    is_needed = draft.wish.like and draft.wish.is_used and not draft.wish.like.is_empty
    if is_needed and draft.texts.rows_with(strays) > max(draft.texts.rows_with(read), 1):
        hint = ", or give --date-format" if noun == "date" else ""
        raise InputError(cause, f"The training file had {noun}s there. Check that it is the same column{hint}.")
    offer = "" if draft.wish.is_quantity else subject.offer("categorical", "reads the column as labels instead")
    return [*notes, Note.warning("unreadable_cells", f"{cause} Such cells count as missing.{offer}")]


def _missing_words(subject: Subject, words: list[str], ending: str) -> Note:
    count = subject.count(among(subject.draft.texts.values, words))
    message = f"In {subject.name!r}, missing values are written as {listed(map(repr, words))} ({count})."
    return Note.info("missing_words", message + ending)


def about_spelling(subject: Subject, numerals: Numerals, mark: str | None) -> list[Note]:
    name, texts, like, notes = subject.name, subject.draft.texts, subject.draft.wish.like, []
    if mark and (others := numerals.against(mark)).any():
        message = (
            f"{name!r} mixes decimal marks: most cells have a {MARK_NAMES[mark]}, and those like "
            f"{subject.example(others)} ({subject.count(others)}) are read with a {MARK_NAMES[OTHER_MARK[mark]]}."
        )
        notes.append(Note.warning("mixed_decimals", message + subject.offer("categorical", "reads them as labels")))
    if like and like.unit != numerals.unit and ("%" in (like.unit, numerals.unit) or (like.unit and numerals.unit)):
        units = [repr(unit) if unit else "no unit" for unit in (numerals.unit, like.unit)]
        message = f"{name!r} is written with {units[0]} here, and with {units[1]} in the training file."
        notes.append(Note.warning("other_unit", f"{message} Check that the scale is the same."))
    if numerals.doubtful.any() and (
        numerals.is_dressed or subject.cells.reading.separator not in (",", None) or mark == ","
    ):
        shown, override = numerals.doubtful, _overrides([flag("decimal", OTHER_MARK[mark or "."])])
    elif numerals.is_dressed and (numerals.unit or mark != "," or subject.cells.reading.separator == ","):
        shown = numerals.readable & ~matches(texts.values, PLAIN)
        override = subject.offer("categorical", "reads them as labels")
    elif matches(spread(texts.values), PADDED).any():
        shown, override = matches(texts.values, PADDED), subject.offer("categorical", "reads them as codes")
    else:
        return notes
    number = numerals.values(mark)[texts.codes[texts.first_row(shown)]]
    message = f"{name!r} is read as numbers: {subject.example(shown)} is {number:.15g}.{override}"
    return [*notes, Note.info("number_spelling", message)]


def about_words(subject: Subject, missing_words: tuple[str, ...]) -> list[Note]:
    draft, name, notes = subject.draft, subject.name, []
    if missing_words:
        notes.append(_missing_words(subject, list(missing_words), subject.offer("keep", "makes that a label")))
    kept = [word for word in draft.missing_words if word in ("NA", "None") and word not in missing_words]
    if kept and not (draft.wish.like or draft.wish.is_kept):
        role, ending = (
            ("class", f" {flag('drop-class', kept[0])} leaves its rows out.") if draft.wish.is_target else ("level", "")
        )
        verb = "is" if len(kept) == 1 else "are each"
        message = f"In {name!r}, {listed(map(repr, kept))} {verb} taken as a {role} of its own, and not as missing."
        notes.append(Note.info("word_is_a_level", message + ending))
    return notes + _why_not_numbers(subject)


def _why_not_numbers(subject: Subject) -> list[Note]:
    draft, name = subject.draft, subject.name
    if draft.remark == "leading zeros":
        example = subject.example(matches(draft.texts.values, r"0\d+"))
        return [Note.info("codes", f"{name!r} has leading zeros, as in {example}, so it is read as codes.")]
    if draft.remark == "long numbers":
        example = subject.example(matches(draft.texts.values, r"-?\d{16,}"))
        return [Note.info("codes", f"{name!r} is read as codes: as numbers, those like {example} would lose digits.")]
    if draft.strays is None:
        return []
    if draft.remark == "levels":
        message = f"{name!r} is read as categories, since it has levels like {subject.example(draft.strays)}."
        return [Note.info("levels", message)]
    message = (
        f"{name!r} holds {draft.remark}, but is read as categories because of {subject.count(draft.strays)} like "
        f"{subject.example(draft.strays)}.{subject.offer('keep', 'takes those as missing')}"
        f"{subject.offer('categorical', 'confirms the categories')}"
    )
    return [Note.warning("mixed_column", message)]
