"""What the reader says about one column: its notes and its refusals."""

import re
from collections.abc import Sequence

import numpy as np

from bakeoff.data.columns.dates import Dates, Durations, format_for
from bakeoff.data.columns.kinds import HAS_DIGIT, InferredColumn
from bakeoff.data.columns.numerals import OTHER_MARK, PLAIN, Numerals
from bakeoff.data.files.cells import among, even_sample, matches
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, listed, shortened

ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
PADDED = r"0\d+\.\d+"
DATE_NAME = re.compile(r"(?i)\b(date|datum|fecha|day|dob|born|since|start|end)\b|ed( at| on)?$")
# A spreadsheet counts days from 1900: these are 1927 to 2050, and 1995 to 2035.
ANY_DAY_NUMBERS = (10_000, 55_000)
RECENT_DAY_NUMBERS = (34_700, 49_700)
MARK_NAMES = {".": "point", ",": "comma"}


def ambiguous_number(column: InferredColumn, doubtful: np.ndarray) -> InputError:
    written = "," if "," in column.value(doubtful) else "."
    return InputError(
        f"The numbers in {column.name!r} are ambiguous: in {column.example(doubtful)} the {MARK_NAMES[written]} could "
        "mark thousands or decimals, and the rest of the file does not say which.",
        f"Give {flag('decimal', OTHER_MARK[written])} if it marks thousands, or {flag('decimal', written)} if "
        f"decimals.{_or_drop(column)}",
    )


def ambiguous_date(column: InferredColumn, dates: Dates) -> InputError:
    orders = dates.orders or list(dates.by_order)
    example = column.value(dates.doubtful)
    choices = " or ".join(f"{flag('date-format', format_for(example, one))} ({ORDER_NAMES[one]})" for one in orders)
    if dates.orders:
        cause = (
            f"The dates in {column.name!r} are ambiguous: {column.example(dates.doubtful)} could be "
            f"{' or '.join(ORDER_NAMES[one] for one in orders)}, and the rest of the file does not say which."
        )
        return InputError(cause, f"Give {choices}.{_or_drop(column)}")
    misfits = (dates.readable & np.isnat(dates.values(one)) for one in orders)
    shown = (f"{column.example(bad)} is not {ORDER_NAMES[one]}" for one, bad in zip(orders, misfits, strict=True))
    cause = f"The dates in {column.name!r} are written in more than one order: {listed(shown)}."
    if column.hints.is_time:
        return InputError(cause, "Write them all in one order.")
    return InputError(cause, f"Mend them, or give {choices} and the others become missing.{_or_drop(column)}")


def _or_drop(column: InferredColumn) -> str:
    hints = column.hints
    if hints.is_time or hints.is_quantity:
        return ""
    as_labels = column.offer("categorical", "reads them as labels")
    return as_labels if hints.is_target else as_labels + column.offer("drop", "leaves the column out")


def date_order(column: InferredColumn, dates: Dates, order: str) -> Note:
    ordered = ~np.isnat(dates.by_order[order])
    day = dates.by_order[order][column.texts.codes[column.texts.first_row(ordered)]]
    others = [flag("date-format", format_for(column.value(ordered), one)) for one in dates.orders if one != order]
    message = f"The dates in {column.name!r} are read {ORDER_NAMES[order]}: {column.example(ordered)} is "
    return Note.info("date_order", f"{message}{day.astype('datetime64[D]')}.{_overrides(others)}")


def merged(column: InferredColumn, merges: dict[str, list[str]]) -> Note:
    shown = [f"{listed(map(shortened, olds[:3]))} as {shortened(new)}" for new, olds in merges.items()]
    message = f"In {column.name!r}, spellings of one label are merged: {_first_few(shown)}."
    return Note.info("merged_labels", message + column.offer("keep", "keeps them apart"))


def nearly_the_same(column: InferredColumn, groups: list[list[str]]) -> Note:
    shown = _first_few([listed(map(shortened, group[:3])) for group in groups])
    message = f"In {column.name!r}, labels that differ only in punctuation or width are kept apart: {shown}."
    message += " If they mean the same, spell them alike."
    return Note("warning" if column.hints.is_target else "info", "similar_labels", message)


def _first_few(phrases: list[str]) -> str:
    return "; ".join(phrases[:3]) + (f"; and {len(phrases) - 3:,} more" if len(phrases) > 3 else "")


def _overrides(flags: list[str]) -> str:
    return f" {' or '.join(flags)} overrides that." if flags else ""


def infinite(name: str, count: int, example: str) -> Note:
    values = counted(count, "infinite or absurdly large value")
    return Note.warning("infinite", f"{name!r} has {values}, such as {example}, read as missing for every model.")


def declared_codes(name: str, count: int) -> list[Note]:
    return [Note.info("missing_codes", f"In {name!r}, --missing empties {counted(count, 'cell')}.")] if count else []


def about_zones(name: str, zones: tuple[int, ...], trained: tuple[int, ...]) -> list[Note]:
    """Warn of new times whose zones leave it in doubt which hour the training file would have shown."""
    # Times that are all in UTC may have been converted, even if training's winter time was UTC too.
    if bool(zones) == bool(trained) and (trained == (0,) or (set(zones) <= set(trained) and zones != (0,))):
        return []
    here, there = (
        listed(f"UTC{one / 60:+g}" for one in found[:3]) if found else "no zone" for found in (zones, trained)
    )
    message = f"The times in {name!r} are written with {here} here, and with {there} in the training file."
    return [Note.warning("other_zone", f"{message} Check that they show the same clock, since the hour is a feature.")]


def about_durations(column: InferredColumn, durations: Durations) -> list[Note]:
    like = column.hints.like
    if not durations.clocks:
        return []
    message = f"{column.name!r} holds times such as {column.example(column.filled)}, read as "
    message += f"{listed(durations.clocks)} and counted in seconds."
    if like and like.clocks and not set(durations.clocks) <= set(like.clocks):
        return [Note.warning("other_unit", f"{message} The training file had {listed(like.clocks)}.")]
    if durations.is_doubtful:
        return [Note.warning("seconds", f"{message} If the short ones are minutes and seconds, put 0: before them.")]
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


def about_unread(column: InferredColumn, read: np.ndarray, noun: str) -> list[Note]:
    """Report the cells of a number or date column that became missing, or refuse them if they are needed."""
    name, notes = column.name, _missing_words(column, column.missing_words)
    strays = column.filled & ~read
    if not strays.any():
        return notes
    what = "a date or a number" if column.hints.is_time and noun == "number" else f"a {noun}"
    cause = f"{name!r} has {column.count(strays)} that cannot be read as {what}, the first {column.example(strays)}."
    if column.hints.is_time:
        remedy = "Every row needs a time. Mend them, or say how they are written, such as --date-format '%d %b %Y'."
        raise InputError(f"The time column {cause}", remedy)
    with_digits = strays.copy()
    with_digits[strays] = matches(column.texts.values.filter(strays), HAS_DIGIT)
    if column.hints.is_target and noun != "date" and with_digits.any():
        raise column.not_a_quantity(with_digits)
    is_needed = column.hints.like and column.hints.is_used and not column.hints.like.is_empty
    # One row may hold a word for missing that training did not, but a figure that cannot be read is no blank.
    if is_needed and column.texts.rows_with(strays) > max(column.texts.rows_with(read), not with_digits.any()):
        unit = column.hints.like and column.hints.like.unit
        hint = ", or give --date-format" if noun == "date" else f", in {unit}" if unit else ""
        raise InputError(cause, f"The training file had {noun}s there. Check that it is the same column{hint}.")
    offer = "" if column.hints.is_quantity else column.offer("categorical", "reads the column as labels instead")
    return [*notes, Note.warning("unreadable_cells", f"{cause} Such cells count as missing.{offer}")]


def _missing_words(column: InferredColumn, words: Sequence[str], ending: str = "") -> list[Note]:
    if not words:
        return []
    count = column.count(among(column.texts.values, words))
    message = f"In {column.name!r}, missing values are written as {listed(map(shortened, words[:10]))} ({count})."
    return [Note.info("missing_words", message + ending)]


def about_spelling(column: InferredColumn, numerals: Numerals, mark: str | None) -> list[Note]:
    name, texts, like, notes = column.name, column.texts, column.hints.like, []
    separator = column.cells.reading.separator
    if mark and (others := numerals.against(mark)).any():
        message = (
            f"{name!r} mixes decimal marks: most cells have a {MARK_NAMES[mark]}, and those like "
            f"{column.example(others)} ({column.count(others)}) are read with a {MARK_NAMES[OTHER_MARK[mark]]}."
        )
        notes.append(Note.warning("mixed_decimals", message + column.offer("categorical", "reads them as labels")))
    if like and (like.clocks or (like.unit != numerals.unit and "%" in (like.unit, numerals.unit))):
        trained = like.clocks[0] if like.clocks else like.unit
        here, there = (repr(unit) if unit else "no unit" for unit in (numerals.unit, trained))
        message = f"{name!r} is written with {here} here, and with {there} in the training file."
        notes.append(Note.warning("other_unit", f"{message} Check that the scale is the same."))
    if (bounds := column.bounds) is not None and bounds.any():
        message = f"{name!r} has bounds in {column.count(bounds)}, such as {column.example(bounds)}."
        notes.append(Note.warning("bounds", f"{message} Each is read as its number."))
    if (converted := numerals.readable & (numerals.factors != 1)).any():
        message = f"In {name!r}, values like {column.example(converted)} are converted to {numerals.unit!r}."
        notes.append(Note.info("converted_units", message))
    if numerals.doubtful.any() and (numerals.is_formatted or separator not in (",", None) or mark == ","):
        shown, override = numerals.doubtful, _overrides([flag("decimal", OTHER_MARK[mark or "."])])
    elif numerals.is_formatted and (numerals.unit or mark != "," or separator == ","):
        shown = numerals.readable & ~matches(texts.values, PLAIN)
        override = column.offer("categorical", "reads them as labels")
    elif matches(even_sample(texts.values), PADDED).any():
        shown, override = matches(texts.values, PADDED), column.offer("categorical", "reads them as codes")
    else:
        return notes
    number = numerals.values(mark)[texts.codes[texts.first_row(shown)]]
    message = f"{name!r} is read as numbers: {column.example(shown)} is {number:.15g}.{override}"
    return [*notes, Note.info("number_spelling", message)]


def about_words(column: InferredColumn, missing_words: tuple[str, ...]) -> list[Note]:
    name, notes = column.name, _missing_words(column, missing_words, column.offer("keep", "makes that a label"))
    kept = [word for word in column.missing_words if word in ("NA", "None") and word not in missing_words]
    if kept and not (column.hints.like or column.hints.is_kept):
        role = "class" if column.hints.is_target else "level"
        ending = f" {flag('drop-class', kept[0])} leaves its rows out." if column.hints.is_target else ""
        verb = "is" if len(kept) == 1 else "are each"
        message = f"In {name!r}, {listed(map(repr, kept))} {verb} taken as a {role} of its own, and not as missing."
        notes.append(Note.info("word_is_a_level", message + ending))
    return [*notes, column.remark] if column.remark else notes
