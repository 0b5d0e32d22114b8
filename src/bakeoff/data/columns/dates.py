"""Columns of dates and durations, and the spellings of one day or time. Day and month are never swapped on a guess."""

import datetime
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.files.cells import even_sample, matches
from bakeoff.errors import InputError

TIMES = "datetime64[us]"
ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
DAY_AND_TIME = r"(?s)^(?P<day>.*?)(?:(?:t|,? +(?:at )?)(?P<time>\d\d?:\d\d.*|\d\d? ?[ap]m|\d{6}z?))?$"
# Day or second 0, and microseconds in one step.
SERIALS = {"excel": ("1899-12-30", 86_400e6), "unix": ("1970-01-01", 1e6)}
FULL_YEAR = r".*\d{4}.*"
HOUR, DAY = 3600, 86_400
# No clock shows only the small hours, so times that all lie below this come from a stopwatch.
SMALL_HOURS = 5 * HOUR

MICROSECONDS = 1_000_000
EPOCH = datetime.date(1970, 1, 1)
ORDERS = ("dmy", "mdy", "ymd")

MONTH_NAMES = (
    "january januar janvier enero jänner",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
MONTHS = {
    spelling: number
    for number, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:4], name[:3])
    if spelling != "jui"
}
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?| de\b")
THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
NAME, YEAR, GAP = r"(?P<month>[^\W\d]{3,10})\.?", r"(?P<year>\d{4}|\d\d)", r"[-/., ]{0,2}"
RECENT_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d)"
DAYS = tuple(
    map(
        re.compile,
        (
            r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
            r"(?P<year>\d{4})年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
            rf"{RECENT_YEAR}(?P<month>\d\d)(?P<day>\d\d)?",
            rf"{RECENT_YEAR}[-/m](?P<month>\d\d?)",
            rf"(?P<month>\d\d?)[-/]{RECENT_YEAR}",
            rf"(?P<day>\d\d?){GAP}{NAME}{GAP}{YEAR}",
            rf"{NAME}{GAP}(?P<day>\d\d?)[-/., ]{{1,2}}{YEAR}",
            rf"(?P<year>\d{{4}}){GAP}{NAME}(?:{GAP}(?P<day>\d\d?))?",
            rf"{NAME}(?:-|[-/ ](?=\d{{4}})| '){YEAR}",
            rf"{RECENT_YEAR}[- ]?q(?P<quarter>[1-4])",
            rf"q(?P<quarter>[1-4])[-/ ]{RECENT_YEAR}",
            rf"{RECENT_YEAR}-?w(?P<week>\d\d)",
        ),
    )
)
TIME = re.compile(
    r"(\d\d?)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(?:([ap])\.?m\.?)? ?([a-z]*) ?"
    r"(?:([-+])(\d\d?)(?::?(\d\d))?)?(?: utc|\[[\w/]+\])?"
)
DURATION = re.compile(
    r"(?:(-?\d{1,6}) days?,? \+?)?(\d{1,3}):([0-5]\d(?:\.\d+$)?)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?"
)


@dataclass(frozen=True, eq=False)
class Dates:
    """Texts that may be dates, in UTC: `fixed` where the order of day and month is plain, and else `by_order`."""

    fixed: np.ndarray
    by_order: dict[str, np.ndarray] = field(default_factory=dict)
    format: str | None = None
    is_dotted: bool = False
    # The zone that each is written with, in minutes from UTC, or NaN.
    zones: np.ndarray | None = None

    @classmethod
    def of(cls, values: pa.Array) -> Self:
        """Read the texts as dates in every order that fits. `values` is null where a cell is missing."""
        sample = even_sample(values).drop_null()
        with suppress(pa.ArrowInvalid):
            if matches(sample, ISO).all():
                return cls(values.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))
            if matches(sample, rf"{ISO}(?:Z|[-+]\d\d(?::?\d\d)?)").all():
                in_utc = values.cast(pa.timestamp("us", "UTC")).to_numpy(zero_copy_only=False)
                return cls(in_utc, zones=_zones(pc.utf8_slice_codeunits(values, -6)))
        parts = pc.extract_regex(pc.utf8_lower(values), DAY_AND_TIME).flatten()
        days, hours = (part.dictionary_encode() for part in parts)
        clock, zones = _each(hours, time_of_day, "timedelta64[us]"), _each(hours, zone_of, "float64")
        by_order = {order: _each(days, partial(day_in_order, order=order), "datetime64[D]") + clock for order in ORDERS}
        fitting = {order: times for order, times in by_order.items() if not np.isnat(times).all()}
        if not matches(days.dictionary, r"\d\d-\d\d-\d\d").any() and _covered(fitting, "ymd"):
            del fitting["ymd"]  # Hardly anyone means 2015 by 15/01/24.
        is_dotted = bool(matches(days.dictionary, r"\d+\. ?\d+\. ?\d+").all())
        return cls(_each(days, day_number, "datetime64[D]") + clock, fitting, is_dotted=is_dotted, zones=zones)

    @classmethod
    def in_format(cls, values: pa.Array, date_format: str) -> Self:
        if date_format in SERIALS:
            return cls(_from_serials(values, *SERIALS[date_format]), format=date_format)
        texts = pd.Series(pc.if_else(matches(values, "now|today"), None, values), dtype="str")
        times = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)
        return cls(times.to_numpy(TIMES), format=date_format, zones=_zones(values) if "%z" in date_format else None)

    @property
    def readable(self) -> np.ndarray:
        return np.any([~np.isnat(times) for times in (self.fixed, *self.by_order.values())], axis=0)

    @property
    def orders(self) -> list[str]:
        """List the orders that read every date. The list is empty where day-first and month-first dates are mixed."""
        readable = self.readable & np.isnat(self.fixed)
        return [order for order, times in self.by_order.items() if not np.isnat(times[readable]).any()]

    @property
    def proves(self) -> str | None:
        return self.orders[0] if len(self.orders) == 1 else None

    @property
    def doubtful(self) -> np.ndarray:
        readings = [self.by_order[order].view(np.int64) for order in self.orders or self.by_order]
        return np.any([np.zeros(len(self.fixed), bool), *(other != readings[0] for other in readings[1:])], axis=0)

    def values(self, order: str | None) -> np.ndarray:
        if not self.by_order:
            return self.fixed
        return np.where(np.isnat(self.fixed), self.by_order[order or self.orders[0]], self.fixed)


@dataclass(frozen=True, eq=False)
class Durations:
    """Durations or times of day in seconds, with NaN for other texts, and the forms that they are written in."""

    seconds: np.ndarray
    clocks: tuple[str, ...] = ()
    # 12:30 was read as hours, though a stopwatch that shows hours only from the first on would write the same.
    is_doubtful: bool = False

    @property
    def readable(self) -> np.ndarray:
        return ~np.isnan(self.seconds)

    @classmethod
    def of(cls, values: pa.Array, trained: tuple[str, ...] | None = ()) -> Self:
        """Read 41:44 as the training file did, or else as minutes where hours would not fit the other values."""
        seconds = _each(pc.utf8_lower(values).dictionary_encode(), seconds_in, "float64")
        is_short = matches(values, r"\d+:[\d.]+") & ~np.isnan(seconds)
        short, long = seconds[is_short], seconds[~is_short & ~np.isnan(seconds)]
        clocks = ("h:mm:ss",) if len(long) else ()
        if not len(short):
            return cls(seconds, clocks)
        if len(long):
            are_minutes = short.max() > long.max() and (short.max() > DAY or long.max() < SMALL_HOURS)
        else:
            are_minutes = DAY < short.max() < 60 * HOUR
        if trained is None or "h:mm" in trained or not ("m:ss" in trained or are_minutes or (short % 60).any()):
            return cls(seconds, (*clocks, "h:mm"), trained == () and HOUR <= long.min(initial=DAY) < 2 * HOUR)
        return cls(np.where(is_short, np.round(seconds / 60, 6), seconds), (*clocks, "m:ss"))


def last_short_year(times: np.ndarray, values: pa.Array) -> int | None:
    """Where years lie on both sides of strptime's turn from 2068 to 1969, as birth dates do, find the true last one."""
    known = times[~np.isnat(times)]
    if not len(known) or known.min() >= np.datetime64("1979") or known.max() < np.datetime64("2059"):
        return None
    if matches(values, FULL_YEAR).any():
        return None
    years = np.unique(known.astype("datetime64[Y]")).astype(int) + 1970
    widest = np.diff(years).argmax()
    return int(years[widest] + years[widest + 1]) // 2


def within_century(times: np.ndarray, values: pa.Array, last_year: int) -> np.ndarray:
    """Move the dates after `last_year` back a hundred years, unless their year is written in full."""
    is_late = (times >= np.datetime64(str(last_year + 1))) & ~matches(values, FULL_YEAR)
    return np.where(is_late & (times < np.datetime64("2069")), times - np.timedelta64(36_525, "D"), times)


def local_times(in_utc: np.ndarray, zones: np.ndarray, trained: tuple[int, ...]) -> np.ndarray:
    """Give the times that the local clock showed. Where only training or only these are in UTC, follow training."""
    if trained == (0,):
        return in_utc
    if trained and 0 not in trained:
        zones = np.where(zones == 0, trained[0], zones)
    return in_utc + np.nan_to_num(zones).astype("timedelta64[m]")


def order_of(date_format: str | None) -> str | None:
    """Give the order of day, month and year in a format, such as 'dmy' for %d/%m/%Y."""
    place = {letter: (date_format or "").replace("%Y", "%y").find(f"%{letter}") for letter in "dmy"}
    order = "".join(sorted(place, key=place.__getitem__))
    return order if min(place.values()) >= 0 and order in ORDERS else None


def format_for(example: str, order: str) -> str:
    """Return the --date-format that reads dates like the example in the given order."""
    _, separator, _, last = next(THREE_NUMBERS.finditer(example)).groups()
    return separator.join({"d": "%d", "m": "%m", "y": "%Y" if len(last) == 4 else "%y"}[letter] for letter in order)


def check_format(date_format: str | None) -> None:
    if date_format is None or date_format in SERIALS:
        return
    remedy = "Use the codes of strftime, such as %d/%m/%Y or '%m/%d/%y %H:%M'; or 'excel' or 'unix' for serial numbers."
    if "%" not in date_format:
        raise InputError(f"--date-format {date_format!r} holds no % code.", remedy)
    try:
        pd.to_datetime(["1"], format=date_format, errors="coerce")
    except Exception as error:  # A repeated code surfaces as re.error, and an unknown one as ValueError.
        raise InputError(f"--date-format {date_format!r} cannot be used: {error}.", remedy) from None


def _each(encoded: pa.DictionaryArray, read: Callable[[str], float | None], dtype: str) -> np.ndarray:
    """Read each distinct text once, since a million timestamps hold only thousands of days and times."""
    read_once = np.array([*(read(text) if len(text) < 50 else None for text in encoded.dictionary.to_pylist()), None])
    return read_once.astype(dtype)[encoded.indices.fill_null(-1).to_numpy()]


def _covered(by_order: dict[str, np.ndarray], order: str) -> bool:
    others = (times for name, times in by_order.items() if name != order)
    return order in by_order and any(not np.isnat(times[~np.isnat(by_order[order])]).any() for times in others)


def _zones(values: pa.Array) -> np.ndarray:
    zones = pc.extract_regex(values, r".*(?P<zone>Z|[-+]\d\d:?\d\d|[-+]\d\d$)").flatten()[0]
    return _each(zones.dictionary_encode(), lambda zone: zone_of(f"0:00{zone.lower()}"), "float64")


def _from_serials(values: pa.Array, origin: str, step: float) -> np.ndarray:
    digits = pc.if_else(matches(values, r"\d{1,19}(?:[.,]\d+)?(?:[eE]\+?\d\d?)?"), values, None)
    offsets = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False) * step
    # Unix times of over ten digits, which would lie past 2286, count milliseconds, microseconds or nanoseconds.
    for _ in range(3 if step == 1e6 else 0):
        offsets = np.where(offsets >= 1e16, offsets / 1000, offsets)
    offsets = np.where(offsets > 1e17, np.nan, np.round(offsets, -3))
    return np.datetime64(origin, "us") + offsets.astype("timedelta64[us]")


def day_number(text: str) -> int | None:
    """Count the days since 1970 of a date with only one reading. A month, quarter or week gives its first day."""
    text = ORDINAL.sub("", WEEKDAY.sub("", text))
    found = next(filter(None, (pattern.fullmatch(text) for pattern in DAYS)), None)
    if found is None:
        return None
    part = found.groupdict()
    if "week" in part:
        try:
            return (datetime.date.fromisocalendar(int(part["year"]), int(part["week"]), 1) - EPOCH).days
        except ValueError:
            return None
    month = part.get("month") or str(3 * int(part["quarter"]) - 2)
    return _days(part["year"], int(month) if month.isdecimal() else MONTHS.get(month, 0), int(part.get("day") or 1))


def day_in_order(text: str, order: str) -> int | None:
    """Count the days since 1970 of a date such as 03/04/2025, with its numbers taken in this order."""
    found = THREE_NUMBERS.fullmatch(WEEKDAY.sub("", text))
    if found is None:
        return None
    first, separator, second, last = found.groups()
    if separator == "." and len(first + second + last) < 6:
        return None  # A version, such as 1.2.10.
    part = dict(zip(order, (first, second, last), strict=True))
    return _days(part["y"], int(part["m"]), int(part["d"])) if len(part["y"]) > 1 else None


def _days(year: str, month: int, day: int) -> int | None:
    # The pivot of strptime's %y, so that --date-format reads the same years.
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return (datetime.date(century + int(year), month, day) - EPOCH).days
    except ValueError:
        return None


def time_of_day(text: str) -> int | None:
    """Convert a written time of day to microseconds from that day's midnight in UTC."""
    found = TIME.fullmatch(text or "0")
    if found is None:
        return None
    hour, minute, second, fraction, half, zone, *_ = found.groups("")
    hours, minutes, seconds = _on_24_hours(int(hour), half), int(minute or 0), int(second or 0)
    if (zone and zone not in ZONE_HOURS) or hours > 24 or minutes > 59 or seconds > 60:
        return None
    minutes += hours * 60 - (zone_of(text) or 0)
    return (minutes * 60 + seconds) * MICROSECONDS + int(fraction[:6].ljust(6, "0"))


def zone_of(text: str) -> int | None:
    """Give the zone of a written time of day in minutes from UTC, or None if it has none."""
    found = TIME.fullmatch(text)
    name, sign, hours, minutes = found.groups("")[-4:] if found else ("",) * 4
    if sign:
        return (int(hours) * 60 + int(minutes or 0)) * (-1 if sign == "-" else 1)
    return ZONE_HOURS[name] * 60 if name in ZONE_HOURS else None


def seconds_in(text: str) -> float | None:
    """Convert a duration or a bare time of day, such as 1:30:00 or 2 days 04:00:00, to seconds."""
    found = DURATION.fullmatch(text)
    if found is None:
        return None
    days, hour, minute, second, half = found.groups("")
    return ((int(days or 0) * 24 + _on_24_hours(int(hour), half)) * 60 + float(minute)) * 60 + float(second or 0)


def _on_24_hours(hour: int, half: str) -> int:
    if not half or hour > 12:
        return hour
    return hour % 12 + (12 if half == "p" else 0)
