"""
From a raw table to the typed columns that a preparation takes, with stock parts alone.

It follows data.read.read_like for what is written as the training file was. What it cannot be sure of, it refuses.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial, reduce
from operator import add, getitem, itemgetter, lt, methodcaller

import numpy as np
import pandas as pd
from pandas.api import types

from bakeoff.data.cells import SPACES
from bakeoff.data.columns import LARGEST
from bakeoff.data.dates import SERIALS, TIMES
from bakeoff.data.labels import known_spellings
from bakeoff.data.reading import ColumnReading
from bakeoff.data.words import ALWAYS_MISSING, FALSE_WORDS, TRUE_WORDS, folded
from bakeoff.models.stock import UNCHANGED, Step, accessor, chain, each_of, looked_up, when

# The words that pandas.read_csv takes for missing, among those that can be levels.
LOST_BY_READ_CSV = frozenset({"NA", "None", "N/A", "n/a", "NULL", "null", "NaN", "nan", "-NaN", "-nan", "<NA>", "#N/A"})
# Past this many seconds, Unix times are counted in milliseconds.
MOST_UNIX_SECONDS = 1e11
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CLOCK = r"((t|,? +)(\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d\d? ?[ap]m)( ?(z|utc|[-+]\d\d(:?\d\d)?))?)?"
# The days that pandas can read in only one way.
PLAIN_DAY = (
    r"\d{4}([-/.])(0?[1-9]|1[012])(\2\d\d?)?|\d{4}(0\d|1[012])\d\d|\d\d?[-/]\d{4}"
    rf"|(\d\d?[- ]?)?{MONTH}[- ]?\d{{4}}|{MONTH} \d\d?,? \d{{4}}"
)

_text = chain(str, methodcaller("strip", SPACES))
_tidy = chain(_text, partial(unicodedata.normalize, "NFC"), str.split, partial(str.join, " "))
_nothing = partial(dict.get, {})


def table_reader(columns: Mapping[str, ColumnReading], learnt: Mapping[str, Collection[object]]) -> Step:
    """`learnt` has the levels that the preparation saw in each category, NaN included."""
    readers = {
        "number": _numbers,
        "date": _dates,
        "text": lambda name, how: _words(_as_written(how, how.levels), {}),
        "category": lambda name, how: _levels(how, learnt.get(name)),
    }
    typed = each_of(*(chain(itemgetter(name), readers[how.kind](name, how)) for name, how in columns.items()))
    return chain(_frame_of(columns), typed, partial(zip, list(columns)), dict, pd.DataFrame)


def _frame_of(names: Collection[str]) -> Step:
    def converted(method: str) -> Step:
        return when(chain(type, dir, methodcaller("count", method)), methodcaller(method))

    # The columns of an array are numbered, and were named x0, x1... for training.
    numbered = {name[1:]: name for name in names if re.fullmatch(r"x\d+", name) and name[1:] not in names}
    unnamed = {f"Unnamed: {int(name[7:]) - 1}": name for name in names if re.fullmatch(r"column \d+", name)}
    name_of = when(types.is_integer, chain(str, looked_up(numbered)), chain(_tidy, looked_up(unnamed)))
    return chain(
        converted("to_pandas"),
        converted("toarray"),
        pd.DataFrame,
        methodcaller("rename", columns=name_of),
        itemgetter(list(names)),
        methodcaller("reset_index", drop=True),
    )


def _sub(pattern: str, replacement: str) -> Step:
    return partial(re.sub, pattern, replacement)


def _is(pattern: str) -> Step:
    return partial(re.fullmatch, pattern)


def _each_cell(read: Step, dtype: str) -> Step:
    """Each distinct cell is read once."""
    # A missing cell has the code -1, so everything moves up by one.
    values = chain(itemgetter(1), methodcaller("tolist"), partial(map, read), list, partial(add, [None]))
    codes = chain(itemgetter(0), partial(add, 1))
    taken = chain(each_of(chain(values, partial(pd.array, dtype=dtype)), codes), partial(reduce, getitem))
    return chain(pd.factorize, taken, partial(pd.Series, dtype=dtype, copy=False))


def _unless_blank(read: Step) -> Step:
    """Where numbers or dates are expected, a cell with no digit is missing."""
    return when(partial(re.search, r"\d"), read, _nothing)


def _refusal(name: str, kind: str) -> Step:
    """float() is a stock function that raises a ValueError which quotes its argument."""
    return chain(
        partial(str.format, "column {0!r} holds {2!r}, which is no {1} as written in training", name, kind), float
    )


def _numbers(name: str, how: ColumnReading) -> Step:
    separators = {",": r"[. ']", ".": r"[, ']"}.get(how.decimal or "", r"[ ']")
    mark = re.escape(how.decimal or ".")
    whole = rf"\d*|[1-9]\d{{0,2}}({separators}\d{{3}})+" + (r"|[1-9]\d?(,\d\d)+,\d{3}" if how.decimal == "." else "")
    unit = re.escape(how.unit.removesuffix("s")) + "s?" if len(how.unit) > 3 else re.escape(how.unit)
    digits = chain(_sub(separators, ""), _sub(mark, "."))
    bare = chain(
        _sub(f" ?{unit} ?" if unit else "^", ""),
        _sub(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2"),
        when(_is(rf"[-+]?({whole})({mark}\d*)?([eE][-+]?\d+)?"), digits, _refusal(name, "number")),
    )
    # Moving the exponent gives exactly the float that the training file's reader gave.
    scaled = when(methodcaller("count", "%"), chain(bare, _sub("$", "e-2")), bare) if how.unit == "%" else bare
    written = chain(partial(unicodedata.normalize, "NFKC"), _sub("[−–]", "-"), _sub("’", "'"), scaled, float)
    text = chain(_text, _unless_blank(written))
    if how.decimal != ",":
        # A shortcut for the usual cell.
        text = when(chain(str, _is(NUMBER)), float, text)
    cells = _each_cell(when(types.is_number, float, text), "float64")
    absurd = chain(abs, partial(lt, LARGEST))
    return chain(
        when(types.is_timedelta64_dtype, accessor("dt.total_seconds")),
        when(types.is_numeric_dtype, methodcaller("astype", "float64"), cells),
        when(chain(np.asarray, absurd, np.any), methodcaller("mask", absurd)),
    )


def _dates(name: str, how: ColumnReading) -> Step:
    plain = when(_is(f"({PLAIN_DAY}){CLOCK}"), str.upper, _refusal(name, "date"))
    written = chain(
        str.lower,
        _sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +|(?<=\d)(st|nd|rd|th)\b", ""),
        _sub(r"^(\d{6}|\d{8})\.0$", r"\1"),
        _sub(r"^(\d{4})(\d\d)$", r"\1-\2"),
        *(_sub(rf"^(\d{{4}})[- ]?q{quarter}$", rf"\1-{3 * quarter - 2}") for quarter in range(1, 5)),
        _year_first(how.date_order),
        _sub(rf"^(\d\d?[- ]?{MONTH}[- ]?|{MONTH}-)(?P<year>\d\d)(?![\d:-])", r"\1<\g<year>>"),
        # The pivot of strptime's %y.
        _sub(r"<(69|[7-9]\d)>", r"19\1"),
        _sub(r"<(\d\d)>", r"20\1"),
        plain,
    )
    texts = _each_cell(chain(_text, _sub(r"^0000-00-00.*", ""), _unless_blank(written)), "str")
    parsed = chain(_in_format(how.date_format), texts, partial(pd.to_datetime, format="mixed", utc=True))
    return chain(
        when(types.is_datetime64_any_dtype, partial(pd.to_datetime, utc=True), parsed),
        accessor("dt.tz_localize", None),
        methodcaller("astype", TIMES),
    )


def _year_first(order: str | None) -> Step:
    """03/04/25 as <25>-04-03. Where training showed no order it is left as it is, and so refused."""
    if order is None:
        return UNCHANGED
    part = {"d": r"(?P<d>\d\d?)", "m": r"(?P<m>\d\d?)", "y": r"(?P<y>\d\d)"}
    short = "[-/.] ?".join(part[letter] for letter in order)
    long = short.replace(part["y"], r"(?P<y>\d{4})")
    return chain(_sub(rf"^{long}(?!\d)", r"\g<y>-\g<m>-\g<d>"), _sub(rf"^{short}(?!\d)", r"<\g<y>>-\g<m>-\g<d>"))


def _in_format(date_format: str | None) -> Step:
    """The cells that fit --date-format become times, and the others stay as they are."""
    if date_format is None:
        return UNCHANGED
    if date_format in SERIALS:
        origin, microseconds = SERIALS[date_format]
        are_milliseconds = methodcaller("gt", MOST_UNIX_SECONDS)
        times = chain(
            _each_cell(chain(_text, _sub(",", ".")), "object"),
            partial(pd.to_numeric, errors="coerce"),
            methodcaller("astype", "float64"),
            methodcaller("mask", are_milliseconds, methodcaller("div", 1000)),
            methodcaller("mul", microseconds / 1000),
            round,
            partial(pd.to_datetime, unit="ms", origin=origin),
        )
    else:
        # A date object stays one: as text, its day and month might fit the format the other way round.
        cell = when(
            chain(type, dir, methodcaller("count", "isoformat")), UNCHANGED, chain(_text, _sub(r"^(\d+)\.0$", r"\1"))
        )
        times = chain(
            _each_cell(cell, "object"), partial(pd.to_datetime, format=date_format, errors="coerce", utc=True)
        )
    as_objects = methodcaller("astype", object)
    return chain(as_objects, methodcaller("mask", chain(times, pd.notna), chain(times, as_objects)))


def _as_written(how: ColumnReading, levels: Collection[str]) -> dict[str, str | None]:
    """None for the words that mean missing."""
    return dict.fromkeys(sorted({"", *ALWAYS_MISSING, *how.missing_words})) | {level: level for level in levels}


def _words(exact: Mapping[str, str | None], loose: Mapping[str, str]) -> Step:
    """`loose` is matched whatever the case and the spaces, and with 3.0 as 3."""
    key = chain(_tidy, str.casefold, _sub(r"^(-?\d+)\.0+$|^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1\2"))
    return _each_cell(chain(_text, looked_up(exact, otherwise=looked_up(loose, key) if loose else UNCHANGED)), "str")


def _levels(how: ColumnReading, learnt: Collection[object] | None) -> Step:
    levels = sorted({*how.levels, *(level for level in learnt or () if isinstance(level, str))})
    # Keys are not among the reading's levels, since their case may matter.
    spellings = sorted({*map(folded, how.levels), *TRUE_WORDS, *FALSE_WORDS})
    respelled, known = zip(spellings, known_spellings(spellings, how.levels), strict=True), set(how.levels)
    read = _words(_as_written(how, levels), _as_numbers(levels) | {old: new for old, new in respelled if new in known})
    if not levels:
        # Whole numbers with a blank among them arrive as 7.0.
        return chain(methodcaller("convert_dtypes"), read)
    lost = LOST_BY_READ_CSV.intersection(levels)
    if len(lost) == 1 and learnt is not None and all(isinstance(level, str) for level in learnt):
        # Training had no blank here, so a NaN is what read_csv made of this level.
        return chain(methodcaller("astype", object), methodcaller("fillna", min(lost)), read)
    return read


def _as_numbers(levels: Collection[str]) -> dict[str, str]:
    """What read_csv makes of 007, 1.50 and true, for the levels that can still be told apart after it."""
    spelt = {(level.lower(), level) for level in levels if level.lower() in ("true", "false")}
    spelt |= {(folded(str(float(level))), level) for level in filter(_is(NUMBER), levels)}
    spelt |= {(str(int(level)), level) for level in filter(_is(r"[-+]?\d{1,20}"), levels)}
    counts = Counter(number for number, _ in spelt)
    return {number: level for number, level in sorted(spelt) if counts[number] == 1}
