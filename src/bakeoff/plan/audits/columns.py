"""Columns that no model should see: identifiers, row counters, and the empty or constant."""

import math
import re
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import pdtr

from bakeoff.data.reading import Kind
from bakeoff.data.table import Table
from bakeoff.notes import Note, flag, listed
from bakeoff.options import Options
from bakeoff.plan.audits.values import GLANCE_ROWS, as_numbers, sample_of

UNIQUE_SHARE = 0.95
# A numeric key is no measurement even where some rows share one, as when a few patients came twice.
UNIQUE_SHARE_OF_NUMBERS = 0.75
FEWEST_VALUES = 10
# Whole numbers that all differ are a key when measurements of that range would do so less than once in a million.
LOG_CHANCE = math.log(1e-6)
KEY_WORDS = {"id", "key", "pk", "uid", "uuid", "guid", "no", "nr", "number", "ref", "serial", "#"}
PERIOD_WORDS = {"year", "yr", "quarter", "qtr", "month", "week", "wk", "period", "yearmonth", "yearweek"}
# Beside one of these, a period is a unit or a part of a cycle: hours_per_week, day_of_week.
RATE_WORDS = {"per", "last", "past", "next", "day", "days", "hours", "a", "this"}
PAST_WORDS = {"lag", "lagged", "prev", "previous", "prior", "last", "ago", "yesterday", "baseline"}
COUNTER_NAMES = {"index", "idx", "row", "rownames", "unnamed 0"}
# Why a key was left out, as result.json has it. `predict` copies such columns beside its answers.
KEY_REASONS = IDENTIFIER, ROW_COUNTER = "identifier", "row counter"


def unusable_columns(
    table: Table, candidates: Sequence[str], rows: np.ndarray, options: Options
) -> tuple[dict[str, str], list[Note]]:
    """Choose the columns to leave out, and give each a reason. Those named in --keep, --categorical or --text stay."""
    wanted = {*options.keep, *options.categorical, *options.text}
    glance = rows[sample_of(len(rows), GLANCE_ROWS)]
    reasons, notes = {}, []
    alike: dict[str, list[str]] = {"empty": [], "constant": []}
    for name in (name for name in candidates if name not in wanted):
        column = table.frame[name]
        if _sameness(column, glance) and (sameness := _sameness(column, rows)):
            reasons[name] = sameness
            alike[sameness].append(name)
        elif found := identifier_evidence(table, name, rows):
            reasons[name], evidence = found
            as_text = f", and {flag('text', name)} reads it as free text" if table.kinds[name] != "number" else ""
            message = f"{name!r} is left out: {evidence}. {flag('keep', name)} keeps it{as_text}."
            notes.append(Note.info("identifier", message))
    for sameness, names in alike.items():
        if names:
            what = "blank" if sameness == "empty" else "the same"
            message = f"Left out, being {what} in every development row: {listed(map(repr, names))}. --keep overrules."
            notes.append(Note.info(f"{sameness}_column", message))
    return reasons, notes


def identifier_evidence(table: Table, name: str, rows: np.ndarray) -> tuple[str, str] | None:
    """If the column only tells the rows apart, return "identifier" or "row counter", and the evidence."""
    column, kind = table.frame[name], table.kinds[name]
    if kind == "date" or not _could_be_key(column.iloc[rows[sample_of(len(rows), GLANCE_ROWS)]].dropna(), kind):
        return None
    values = as_numbers(column.iloc[rows])
    present = ~np.isnan(values)
    values = values[present]
    if len(values) < FEWEST_VALUES:
        return None
    distinct = 1 + np.count_nonzero(np.diff(np.sort(values)))
    if distinct < (UNIQUE_SHARE_OF_NUMBERS if kind == "number" else UNIQUE_SHARE) * len(values):
        return None
    if kind != "number":
        return IDENTIFIER, f"it looks like an identifier, with {distinct:,} different values in {len(values):,} rows"
    if (values != np.round(values)).any():
        return None
    if named_like_a_key(name) or distinct == len(values):
        return _numeric_key(name, values, rows[present])
    return _nearly_unique_key(values, int(distinct))


def record_columns(table: Table, rows: np.ndarray, names: Sequence[str]) -> list[str]:
    """Choose the columns that copies must agree in: all but the identifiers, since a copy is often given a new id."""
    return [name for name in names if not identifier_evidence(table, name, rows)] or list(names)


def named_like_a_key(name: str) -> bool:
    """Tell whether the name is like customer_id, PatientID, 'order no' or subject#."""
    words = words_of(name)
    return bool(words) and (words[-1] in KEY_WORDS or words[0] == "id" or " ".join(words) in COUNTER_NAMES)


def named_like_a_period(name: str) -> bool:
    """Tell whether the name is like year, fiscal_week or WeekNo."""
    words = set(words_of(name))
    return bool(words & PERIOD_WORDS) and not words & RATE_WORDS


def named_as_earlier(name: str, target: str | None) -> bool:
    """Tell whether the name is that of the target at an earlier time, like sales_lag_1, or pop_2016 for pop_2021."""
    words, own = set(words_of(name)), set(words_of(target or ""))
    stem = {word for word in own if not word.isdigit()}
    years = product(filter(str.isdigit, words - own), own - stem)
    is_earlier = not PAST_WORDS.isdisjoint(words - own) or any(len(a) == len(b) > 1 and a < b for a, b in years)
    return bool(stem) and stem <= words and is_earlier


def words_of(name: str) -> list[str]:
    """Split a column's name into lower-case words, at punctuation, digits and capitals."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#", name)]


def _nearly_unique_key(values: np.ndarray, distinct: int) -> tuple[str, str] | None:
    """Take whole numbers for a key if they repeat far less often than uniform draws from their range would."""
    count, span = len(values), np.ptp(values) + 1
    expected = count + span * np.expm1(count * np.log1p(-1 / span))
    if count - distinct < expected / 2 and pdtr(count - distinct, expected) < math.exp(LOG_CHANCE):
        return IDENTIFIER, f"it looks like an identifier, with {distinct:,} different whole numbers in {count:,} rows"
    return None


def _sameness(column: pd.Series, rows: np.ndarray) -> str | None:
    # One value among blanks is not constant: whether it is there can matter.
    values = as_numbers(column.iloc[rows])
    return "empty" if np.isnan(values).all() else "constant" if (values == values[0]).all() else None


def _could_be_key(glance: pd.Series, kind: Kind) -> bool:
    values = as_numbers(glance)
    if len(np.unique(values)) < (UNIQUE_SHARE_OF_NUMBERS if kind == "number" else 0.9) * len(values):
        return False
    if kind == "text":
        # Sentences all differ too. Some scripts write them with no spaces.
        return not glance.str.contains(r"\S\s+\S|[^\x00-\x7f]{4}").mean() >= 0.5
    return bool((values == np.round(values)).all())


def _numeric_key(name: str, values: np.ndarray, rows: np.ndarray) -> tuple[str, str] | None:
    low, high, count = values.min(), values.max(), len(values)
    extent = f"from {low:.0f} to {high:.0f}"
    steps = np.diff(values) / np.diff(rows)
    if (steps == steps[0]).all():
        return ROW_COUNTER, f"it counts the rows, {extent}"
    if named_like_a_key(name):
        return IDENTIFIER, f"it is named like an identifier, and its whole numbers {extent} seldom repeat"
    # The birthday problem: the chance that so many draws from the range all differ.
    if np.log1p(-np.arange(count) / (high - low + 1)).sum() < LOG_CHANCE:
        return IDENTIFIER, f"it looks like an identifier, with {count:,} whole numbers {extent} that never repeat"
    # A table sorted by a measurement rises too, but thins out at the ends; serial numbers rise evenly, far from zero.
    even = np.abs((values - low) / (high - low) - np.linspace(0, 1, count)).max() < min(2 / math.sqrt(count), 0.1)
    if (steps > 0).all() and even and high < 1.5 * low:
        return ROW_COUNTER, f"it looks like a serial number, rising steadily {extent}"
    return None
