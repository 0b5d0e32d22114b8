"""Features that tell the time, where no --time makes the folds follow it, and a target that drifts along one."""

from itertools import product

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.notes import Note, flag, listed
from bakeoff.plan.audits.columns import named_like_a_key, named_like_a_period, words_of
from bakeoff.plan.audits.draft import Draft, Finding, Stop
from bakeoff.plan.audits.strength import squared_correlation
from bakeoff.plan.audits.values import as_numbers, means_by, not_extreme, sample_of

FIRST_YEAR, LAST_YEAR = 1900, 2100
FEWEST_PERIODS = 2
MOST_NAMED = 5
# Numbers up to this are the weeks or months of a cycle, or the course of a study, and not the calendar.
WEEKS_IN_A_YEAR = 53
CALENDAR_WORDS = {"date", "datetime", "time", "timestamp", "ts", "dt", "ds", "day", "hour", "week", "month", "year"}
CALENDAR_WORDS |= {"quarter", "period", "datum", "fecha", "at", "on", "of", "utc", "created"}
EVENT_WORDS = {"observed", "observation", "obs", "measured", "measurement", "recorded", "reading", "logged", "event"}
EVENT_WORDS |= {"sale", "sold", "order", "ordered", "transaction", "trade", "invoice", "snapshot", "report", "sample"}
EVENT_WORDS |= {"visit", "purchase", "trading", "collected", "collection", "reporting"}
# The starts of words for when a person or thing began or will end. Such a date stays true of new rows.
DESCRIBING = {"birth", "born", "dob", "geburt", "naissance", "nacimiento", "buil", "construct", "found", "establish"}
DESCRIBING |= {"manufact", "made", "model", "releas", "hire", "join", "sign", "regist", "since", "first", "last"}
DESCRIBING |= {"expir", "matur", "due", "renov", "remod", "vintage", "graduat", "install", "open"}
# Twice the error is far beyond chance: without drift the ratio is 1, give or take 0.1 from 50 rows.
TIMES_THE_ERROR = 2.0
FEWEST_ROWS, FEWEST_TIMES = 50, 10
SAMPLE_ROWS = 2_000
ROWS_PER_TERM, MOST_TERMS = 20, 20
# As under --time: a first part to learn from, and five to test on.
PARTS = 6
# A column whose steps are smaller, in standard deviations, moves with time: its weight cannot be told from the drift.
LEAST_STEP = 0.5
# In a random walk, a lag of k steps misses the previous value by (k − 1) / k as much as the present one.
CLOSER = 0.95


def find_drift(draft: Draft) -> list[Finding | Note]:
    """Find a time of observation along which the target drifts. Failing that, point out the columns that tell time."""
    dataset = draft.dataset
    if dataset.design.times is not None:
        return []
    names = observation_times(dataset)[:MOST_NAMED] if draft.has_target and not draft.has_own_folds else []
    for name in names:
        if (ratio := _cost_of_forecasting(dataset, name)) >= TIMES_THE_ERROR:
            evidence = (
                f"The target drifts along {name!r}: it is missed by {ratio:.1f} times as much from earlier rows alone "
                "as from the rows around it. Shuffled folds would promise more than the future gives."
            )
            advice = f"If the model will predict the future, test it that way with {flag('time', name)}."
            return [Finding("drifting_target", evidence, advice, Stop(), tuple(names))]
    return _time_notes(dataset)


def observation_times(dataset: Dataset) -> list[str]:
    """List the features that say when a row was observed, by their names or because the table is in their order."""
    found = []
    for name, kind in dataset.kinds.items():
        column, words = dataset.features[name], set(words_of(name))
        is_period = kind == "number" and named_like_a_period(name) and column.max() > WEEKS_IN_A_YEAR
        if not (kind == "date" or is_period) or any(word.startswith(tuple(DESCRIBING)) for word in words):
            continue
        in_order = column.dropna().is_monotonic_increasing or column.dropna().is_monotonic_decreasing
        if (words and words <= CALENDAR_WORDS) or words & EVENT_WORDS or (kind == "date" and in_order):
            found.append(name)
    return sorted(found, key=lambda name: dataset.kinds[name] != "date")


def holds_the_past(dataset: Dataset, name: str) -> bool:
    """Tell whether a column is closer to the target's previous value than to its present one, as a lag is."""
    if dataset.design.classes is not None or dataset.kinds[name] != "number":
        return False
    values, y, times = dataset.features[name].to_numpy(), dataset.y, dataset.design.times
    # The series may be one for each shop or sensor, and without --time the latest row may come first.
    labels = [other for other, kind in dataset.kinds.items() if kind == "category" or named_like_a_key(other)]
    series = [
        np.zeros(len(y)),
        dataset.design.groups,
        *(as_numbers(dataset.features[one]) for one in labels[:MOST_NAMED]),
    ]
    clocks = [np.arange(len(y)), -np.arange(len(y))] if times is None else [times]
    for key, clock in product((key for key in series if key is not None), clocks):
        order = np.lexsort((clock, key))
        follows = (key[order[1:]] == key[order[:-1]]) & ~np.isnan(values[order[1:]])
        now, before = order[1:][follows], order[:-1][follows]
        if len(now) < FEWEST_ROWS:
            continue
        left_now, left_before = (1 - squared_correlation(values[now], y[rows]) for rows in (now, before))
        if left_before + 1e-12 < CLOSER * left_now:
            return True
    return False


def _cost_of_forecasting(dataset: Dataset, name: str) -> float:
    """Divide the error of predicting the target from the past by that of predicting it from its neighbours in time."""
    times, groups = as_numbers(dataset.features[name]), dataset.design.groups
    usable = ~np.isnan(times)
    if groups is not None:
        # An entity's rows share its own dates, and are alike without any drift.
        usable &= ~pd.DataFrame({"group": groups, "time": times}).duplicated().to_numpy()
    rows = np.flatnonzero(usable)
    rows = np.random.default_rng(0).permutation(rows[sample_of(len(rows), SAMPLE_ROWS)])
    rows = rows[np.argsort(times[rows], kind="stable")]
    if len(rows) < FEWEST_ROWS or len(np.unique(times[rows])) < FEWEST_TIMES:
        return 1.0
    y = dataset.y[rows]
    if dataset.design.classes is None:
        y = np.clip(y, y[not_extreme(y)].min(), y[not_extreme(y)].max())
    else:
        y = (y == np.bincount(y).argmax()).astype(float)
    rest = _unexplained(y, dataset.take(rows))
    parts, recent = np.array_split(rest, PARTS), len(rest) // (2 * PARTS)
    pasts = [np.concatenate(parts[:part]) for part in range(1, PARTS)]
    ahead = min(
        np.mean([np.mean((part - past[start:].mean()) ** 2) for past, part in zip(pasts, parts[1:], strict=True)])
        for start in (0, -recent)
    )
    # Half the mean squared step between neighbours is the variance that no smooth curve explains (Rice, 1984).
    # The floor is for a target that the other columns explain to the last digit.
    around = np.mean(np.diff(rest) ** 2) / 2 + 1e-6 * y.var()
    return float(np.sqrt(ahead / around)) if around else 1.0


def _unexplained(y: np.ndarray, in_time_order: Dataset) -> np.ndarray:
    """Take from the target the effects of groups, labels and numbers, any of which can hide a drift."""
    features, kinds, groups = in_time_order.features, in_time_order.kinds, in_time_order.design.groups
    labels = [features[name] for name, kind in kinds.items() if kind == "category"][:MOST_TERMS]
    for column in labels if groups is None else [groups, *labels]:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        if codes.max() < len(y) / ROWS_PER_TERM:
            y = y - means_by(codes, y)
    numbers = features[[name for name, kind in kinds.items() if kind == "number"]]
    X = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy(float)
    # Weights that are fitted to the steps from row to row give no column credit for the trend (Yatchew, 1997).
    steps, target_steps = np.diff(X, axis=0), np.diff(y)
    related = np.abs(target_steps @ steps) / np.maximum(np.linalg.norm(steps, axis=0), 1e-300)
    terms = np.argsort(-related)[: min(MOST_TERMS, len(y) // ROWS_PER_TERM)]
    terms = terms[steps[:, terms].std(axis=0) > LEAST_STEP]
    return y - X[:, terms] @ np.linalg.lstsq(steps[:, terms], target_steps)[0]


def _time_notes(dataset: Dataset) -> list[Finding | Note]:
    """Suggest --time for columns of dates or, failing those, of numbered periods such as years and weeks."""
    names, what = [name for name, kind in dataset.kinds.items() if kind == "date"], "dates"
    if not names:
        numbers = (name for name, kind in dataset.kinds.items() if kind == "number")
        names, what = [name for name in numbers if _numbers_periods(name, dataset.features[name])], "periods of time"
        # Weeks and months start again each year, so a year is the better suggestion.
        names = sorted(names, key=lambda name: dataset.features[name].min() < FIRST_YEAR)[:MOST_NAMED]
    if not names:
        return []
    message = (
        f"{listed(map(repr, names))} hold{'s' if len(names) == 1 else ''} {what}, and the folds mix earlier rows with "
        f"later ones. If the model will predict the future, test it that way with {flag('time', names[0])}."
    )
    return [Note.info("date_without_time", message)]


def _numbers_periods(name: str, column: pd.Series) -> bool:
    """Tell whether the column holds whole numbers that are named like a period, or that could all be years."""
    values = column.to_numpy()
    if not (named_like_a_period(name) or FIRST_YEAR <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= LAST_YEAR):
        return False
    distinct = np.unique(values[~np.isnan(values)])
    is_flag = np.isin(distinct, (0, 1)).all()
    return len(distinct) >= FEWEST_PERIODS and not is_flag and not np.any(distinct % 1)
