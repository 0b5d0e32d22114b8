"""Calendar periods, with very short ones (stubs) joined to a neighbour; and times and gaps in words."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, listed
from bakeoff.options import Period

# In pandas, a week runs from Monday to Sunday, as ISO's does.
FREQUENCIES = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
# A period with under a tenth of the median period's rows is a stub.
STUB = 0.1
STUBS_NAMED = 5
SECONDS = {
    word: seconds
    for seconds, words in {
        1: "s sec secs second seconds",
        60: "min mins minute minutes",
        3_600: "h hr hrs hour hours",
        86_400: "d day days",
        604_800: "w wk wks week weeks",
    }.items()
    for word in words.split()
}
NUMBER = r"\d+(?:\.\d*)?|\.\d+"
TERM = re.compile(rf"({NUMBER})\s*([a-z]+)[\s,]*", re.ASCII)
# How Python's and pandas' own durations end when they are written out: "30 days, 0:00:00".
CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)$", re.ASCII)
DURATIONS = "Write a duration in weeks, days, hours, minutes or seconds, such as 2w, 30d, 12h or 15min."


@dataclass(frozen=True, eq=False)
class Periods:
    """`steps` numbers each row's period from 0, in order of time; a stub has the number of its neighbour."""

    steps: np.ndarray
    names: list[str]
    # For each stub: the step that it joined, and its name and size in words.
    stubs: list[tuple[int, str]]

    def notes(self, time_name: str, first_step: int = 0) -> list[Note]:
        if not (said := [f"{stub} joins {self.names[step]}" for step, stub in self.stubs if step >= first_step]):
            return []
        if len(said) > STUBS_NAMED + 1:
            said[STUBS_NAMED:] = [f"{len(said) - STUBS_NAMED:,} more do likewise"]
        return [Note.info("stub_period", f"A period of {time_name!r} too small to stand alone: {listed(said)}.")]


def calendar_periods(times: np.ndarray, period: Period) -> Periods:
    of_row, distinct = pd.DatetimeIndex(times).to_period(FREQUENCIES[period]).factorize(sort=True)
    names = [f"{one.start_time:%G-W%V}" if period == "week" else str(one).replace("Q", "-Q") for one in distinct]
    sizes = np.bincount(of_row)
    whole = sizes >= STUB * np.sort(sizes)[len(sizes) // 2]
    step = np.maximum(np.cumsum(whole) - 1, 0)
    stubs = [(int(step[at]), f"{names[at]} ({counted(int(sizes[at]), 'row')})") for at in np.flatnonzero(~whole)]
    return Periods(step[of_row], [names[at] for at in np.flatnonzero(whole)], stubs)


def time_in_words(time: np.generic) -> str:
    """Write a time as briefly as it allows, such as '2013-09-01', '2013-09-01 06:00' or '17.5'."""
    if not isinstance(time, np.datetime64):
        return f"{time:.15g}"
    return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")


def span_in_words(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def gap_in_words(gap: np.timedelta64 | float) -> str:
    if not isinstance(gap, np.timedelta64):
        return f"{gap:g}"
    seconds = gap / np.timedelta64(1, "s")
    units = (("d", 86_400), ("h", 3_600), ("min", 60))
    return next((f"{seconds / size:.0f}{unit}" for unit, size in units if seconds % size == 0), f"{seconds:g}s")


def read_gap(text: str, times: np.ndarray, name: str) -> np.timedelta64 | float | None:
    """Convert --gap to the units of `times`, which are those of the rows in use. A gap of zero gives None."""
    written = text.strip().lower()
    if written.startswith("-"):
        raise InputError(f"--gap {text!r} is negative, which would train on the future.", "Give a gap of 0 or more.")
    plain = re.fullmatch(NUMBER, written, re.ASCII)
    span = times.max() - times.min()
    if times.dtype.kind != "M":
        if not plain:
            cause = f"--gap {text!r} is not a plain number, and {name!r} holds numbers with no unit, not dates."
            raise InputError(cause, "Give the gap in the column's own units, such as --gap 2.")
        size = float(written)
    elif plain and float(written):
        raise InputError(f"--gap {text!r} has no unit, and {name!r} holds dates.", f"For days, write --gap {written}d.")
    else:
        size, span = 0.0 if plain else _seconds(written, text), span / np.timedelta64(1, "s")
    if size > span:
        whole = f"{span / 86_400:,.6g} days" if times.dtype.kind == "M" else f"{span:g}"
        raise InputError(f"--gap {text!r} is longer than all of {name!r}, which spans {whole}.", "Use a shorter --gap.")
    return (np.timedelta64(round(size * 1e6), "us") if times.dtype.kind == "M" else size) or None


def _seconds(written: str, text: str) -> float:
    spelt_out = CLOCK.sub(r"\1h \2min \3s", written)
    terms = TERM.findall(spelt_out)
    if not terms or TERM.sub("", spelt_out):
        raise InputError(f"--gap {text!r} is not a duration.", DURATIONS)
    for number, unit in terms:
        if unit == "m":
            remedy = f"Write {number}min for minutes, or count the months in days: {float(number) * 30:g}d."
            raise InputError(f"--gap {text!r} could mean minutes or months.", remedy)
        if re.fullmatch(r"(mo|mon|month|q|quarter|y|yr|year)s?", unit):
            raise InputError(f"--gap {text!r} has no fixed length.", "Count it in days or weeks, such as 30d or 52w.")
        if unit not in SECONDS:
            raise InputError(f"--gap {text!r} has the unknown unit {unit!r}.", DURATIONS)
    return sum(float(number) * SECONDS[unit] for number, unit in terms)
