"""One written day, time of day or duration, as numbers."""

import datetime
import re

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
