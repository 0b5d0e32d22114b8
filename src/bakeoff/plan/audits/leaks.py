"""One column that gives the target away, by its values or by being blank; or that is far stronger than the rest."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from bakeoff.data.dataset import Dataset
from bakeoff.notes import Note, counted, flag
from bakeoff.plan.audits.columns import named_as_earlier, words_of
from bakeoff.plan.audits.draft import Draft, Finding, leave_out
from bakeoff.plan.audits.drift import holds_the_past, observation_times
from bakeoff.plan.audits.strength import TargetSample, are_bands, only_share_a_trend, sets_apart
from bakeoff.plan.audits.values import as_numbers

GIVES_AWAY = 0.99
# Honest measurements reach this (the petals of iris do), so it earns only a question. A status or a code seldom does.
VERY_STRONG = 0.95
BLANKS_GIVE_AWAY = 0.8
STRONG = 0.5
FAR_AHEAD = 1.7
FEWEST_RIVALS = 3
MOST_QUESTIONS = 3
FEWEST_ROWS = 20
MANY_ROWS = 100
# A finding must be so unlikely by chance that all the columns together give one in 10,000 tables.
ODDS = 10_000
MANY_LEVELS = 20
# The share of a class that a value of its own must cover. The smaller share is enough in the rarer of two classes,
# and where the column says nothing in any other row.
SOME_OF_A_CLASS, MUCH_OF_A_CLASS = 0.2, 0.5
STRAYS = 0.01
# Where a class is nearly all of the table, honest values miss the few other rows.
LARGEST_CLASS = 0.85
# A label may be a trait that settles the outcome, as a party settles a vote, if a third of the table has it. It then
# takes 300 rows, which by the rule of three put its exceptions under 1%, or a name that says otherwise.
COMMON_LABEL, ROWS_OF_A_COMMON_LABEL = 1 / 3, 300
# Among this many classes some have a trait of their own, as one species has needles.
MANY_CLASSES = 10
OUTCOME_WORDS = {"status", "stat", "state", "outcome", "result", "reason", "cause", "after", "final"}


def find_leaks(draft: Draft) -> list[Finding | Note]:
    """Find each column that gives the target away, and ask about the strongest of the others."""
    if not draft.has_target:
        return []
    dataset, sample = draft.dataset, draft.sample
    # These are reported as entities, which is why their levels predict the target.
    entities = {
        name for entity in draft.entities if entity.is_certain and entity.likeness >= STRONG for name in entity.columns
    }
    surprise = math.log(ODDS * max(len(dataset.kinds), 1))
    if not _can_tell(sample, surprise):
        return []
    # A numeric target that follows the calendar drifts, which has an audit of its own.
    calendar = observation_times(dataset) if sample.classes is None else []
    surprise *= sample.design_effect
    found: list[Finding | Note] = []
    strengths = {}
    for name, kind in dataset.kinds.items():
        if name in entities or name in calendar:
            continue
        column = dataset.features[name]
        if len(sample.rows) < len(column):
            column = column.iloc[sample.rows]
        values, ordered = as_numbers(column), kind in ("number", "date")
        strength = sample.strength(values, ordered)
        if named_as_earlier(name, draft.target.name) and strength < 1 - 1e-9:
            strengths[name] = strength
        elif evidence := _by_blanks(np.isnan(values), sample, dataset, surprise):
            found.append(_leak("leak_by_missing", name, evidence))
        elif evidence := _by_values(values, ordered, strength, sample) or _where_present(values, ordered, sample):
            if not holds_the_past(dataset, name):
                found.append(_leak("leak", name, evidence))
        elif in_one_class := _in_one_class(name, column, ordered, sample, dataset, surprise):
            found.append(in_one_class)
        else:
            strengths[name] = strength
    return [*found, *_questions(strengths, sample)]


def _can_tell(sample: TargetSample, surprise: float) -> bool:
    """Tell whether there are so many rows that no column would sort the classes by luck."""
    if sample.classes is None or len(sample.rows) < FEWEST_ROWS:
        return len(sample.rows) >= FEWEST_ROWS
    orders = math.lgamma(len(sample.y) + 1) - sum(math.lgamma(count + 1) for count in np.bincount(sample.y))
    return orders > surprise


def _leak(code: str, name: str, evidence: str) -> Finding:
    advice = f"If it is not known when the prediction is made, leave it out with {flag('drop', name)}."
    return Finding(code, f"{name!r} gives the target away: {evidence}.", advice, leave_out([name]), (name,))


def _by_values(values: np.ndarray, ordered: bool, strength: float, sample: TargetSample) -> str | None:
    is_status = sample.classes is not None and (not ordered or len(np.unique(values)) <= len(sample.classes) + 1)
    is_strong = strength >= (VERY_STRONG if is_status and len(values) >= MANY_ROWS else GIVES_AWAY)
    if sample.classes is None:
        is_strong = is_strong and not (ordered and only_share_a_trend(values, sample.y))
        is_banded = _are_bands_across_groups(values, sample)
        if not (is_strong or is_banded) or sets_apart(values, sample.exact):
            return None
        if not is_strong:
            return "each of its values stands for a range of the target, with no overlap"
    if is_strong:
        return f"alone it predicts the target almost perfectly ({sample.in_words(strength)})"
    if ordered and are_bands(sample.y, values):
        return "each class is a range of its values, with no overlap"
    return None


def _are_bands_across_groups(values: np.ndarray, sample: TargetSample) -> bool:
    """Count each group's target once, since a group with one target would be a band of any trait of its own."""
    if not are_bands(values, sample.y):
        return False
    once = ~pd.DataFrame({"unit": sample.units, "y": sample.y}).duplicated().to_numpy()
    return are_bands(values[once], sample.y[once])


def _where_present(values: np.ndarray, ordered: bool, sample: TargetSample) -> str | None:
    """Look for a leak among just the rows where the column is filled in."""
    present = ~np.isnan(values)
    if present.all() or present.sum() < max(MANY_ROWS, len(values) / 5):
        return None
    values, part = values[present], sample.where(present)
    if sample.classes is not None and np.bincount(part.y, minlength=len(sample.classes)).min() < FEWEST_ROWS:
        return None
    evidence = _by_values(values, ordered, part.strength(values, ordered), part)
    return evidence and f"where it is not blank, {evidence}"


def _by_blanks(blank: np.ndarray, sample: TargetSample, dataset: Dataset, surprise: float) -> str | None:
    if blank.all() or not blank.any():
        return None
    if sample.classes is None:
        strength = sample.strength(blank.astype(float), ordered=False)
        if strength >= BLANKS_GIVE_AWAY or are_bands(blank, sample.y):
            return f"whether it is blank tells high targets from low ones ({sample.in_words(strength)})"
        return None
    sizes, blanks = np.bincount(sample.y), np.bincount(sample.y, blank)
    inside, outside = blanks / sizes, (blanks.sum() - blanks) / (sizes.sum() - sizes)
    apart = np.abs(inside - outside)
    # A field that is filled in for one class only, such as a cancellation date, need not be so for all of the class.
    only_here = (outside == 1) & (apart >= STRONG)
    telling = ((apart >= BLANKS_GIVE_AWAY) | only_here) & (_evidence(blanks, sizes) > surprise)
    if not telling.any():
        return None
    code = min(np.flatnonzero(telling), key=lambda code: sizes[code])
    name = dataset.design.class_name(sample.classes[code])
    return f"it is missing in {inside[code]:.0%} of the rows of class {name!r} and {outside[code]:.0%} of the others"


def _in_one_class(
    name: str, column: pd.Series, ordered: bool, sample: TargetSample, dataset: Dataset, surprise: float
) -> Finding | Note | None:
    """Look for values that many rows of one class have, and next to no row of another."""
    if sample.classes is None:
        return None
    sizes = np.bincount(sample.y)
    for what, marked, rest_is_silent in _telling_values(column, ordered):
        counts = np.bincount(sample.y[marked], minlength=len(sizes))
        code = int(counts.argmax())
        share, strays = counts[code] / sizes[code], counts.sum() - counts[code]
        is_rarer = len(sizes) == 2 and sizes[code] <= sizes[1 - code]
        least_share = SOME_OF_A_CLASS if is_rarer or rest_is_silent else MUCH_OF_A_CLASS
        if share < least_share or strays > STRAYS * counts[code]:
            continue
        if _evidence(counts, sizes)[code] > surprise and np.mean(dataset.y == sample.classes[code]) <= LARGEST_CLASS:
            label = dataset.design.class_name(sample.classes[code])
            found = f"it {what} in {share:.0%} of the rows of class {label!r}, and in {counted(strays, 'other row')}"
            is_common = marked.mean() > COMMON_LABEL and counts[code] < ROWS_OF_A_COMMON_LABEL
            is_label = column[marked].nunique() == 1 < column.nunique() and OUTCOME_WORDS.isdisjoint(words_of(name))
            if is_label and (is_common or len(sizes) >= MANY_CLASSES):
                return _question(name, "all but settles the class", found)
            return _leak("leak_by_value", name, found)
    return None


def _telling_values(column: pd.Series, ordered: bool) -> Iterator[tuple[str, np.ndarray, bool]]:
    """
    Yield each set of rows that might belong to one class.

    Before the rows come words for what the column holds there, and after them whether it is only a filler elsewhere.
    """
    values = as_numbers(column)
    filled = ~np.isnan(values)
    distinct, first, counts = np.unique(values[filled], return_index=True, return_counts=True)
    if not len(distinct):
        return

    def shown(level: int) -> str:
        value = column.iloc[np.flatnonzero(filled)[first[level]]]
        return f"{value:g}" if isinstance(value, float) else repr(str(value))

    commonest = np.argsort(-counts, kind="stable")[:MANY_LEVELS]
    # The top of a scale may honestly be reached by one class alone, so only labels and flags are taken one by one.
    if not ordered or len(distinct) <= 3:
        for level in commonest:
            yield f"is {shown(level)}", values == distinct[level], False
    # The commonest value may stand for "none", as 0 and "not given" do.
    is_flag = ordered and len(distinct) == 2
    yield f"holds something other than {shown(commonest[0])}", filled & (values != distinct[commonest[0]]), not is_flag
    if not filled.all():
        yield "is filled in", filled, True


def _evidence(marked: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give, for each class, the log-likelihood ratio of its own rate of marked rows against one rate for all."""
    counts, rows = np.array([marked, marked.sum() - marked]), np.array([sizes, sizes.sum() - sizes])
    expected = rows * marked.sum() / sizes.sum()
    return np.sum(rel_entr(counts, expected) + rel_entr(rows - counts, rows - expected), axis=0)


def _questions(strengths: dict[str, float], sample: TargetSample) -> list[Note]:
    ranked = sorted(strengths, key=lambda name: -strengths[name])
    if strongest := [name for name in ranked if strengths[name] >= VERY_STRONG][:MOST_QUESTIONS]:
        finding = "predicts the target very well alone"
        return [_question(name, finding, sample.in_words(strengths[name])) for name in strongest]
    if len(ranked) <= FEWEST_RIVALS:
        return []
    first, second = strengths[ranked[0]], strengths[ranked[1]]
    # R² is on the scale of a squared correlation, and 2·AUC − 1 on that of a plain one.
    if first < max(STRONG, second * FAR_AHEAD ** (2 if sample.classes is None else 1)):
        return []
    evidence = f"{sample.in_words(first)}; next is {ranked[1]!r}, with {sample.in_words(second)}"
    return [_question(ranked[0], "is far stronger alone than any other column", evidence)]


def _question(name: str, finding: str, evidence: str) -> Note:
    question = f"Is it known when the prediction is made? If not, leave it out with {flag('drop', name)}."
    return Note.info("strong_column", f"{name!r} {finding} ({evidence}). {question}")
