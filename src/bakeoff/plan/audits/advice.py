"""Audits that only advise: of too few rows or groups, and of a target that is better fitted on a log scale."""

from collections.abc import Sequence

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.models.candidate import Candidate
from bakeoff.notes import Note, counted, figure, flag, listed
from bakeoff.plan.audits.draft import Draft
from bakeoff.splits.periods import calendar_periods
from bakeoff.splits.shortage import drop_classes

FEWEST_OF_A_CLASS = 20
FEWEST_GROUPS = 10
UNSTEADY = "so the scores are unsteady and the intervals may be too narrow"
# The usual line between moderate and strong skewness.
STRONG_SKEW = 1.0
SKEWED_TARGET = "skewed_target"


def scarcity_notes(draft: Draft) -> list[Note]:
    """Warn of too few rows of a class, or too few groups, for the intervals to be trusted."""
    dataset = draft.dataset
    design, notes = dataset.design, []
    counts = design.class_counts(np.arange(len(dataset)))
    if len(rare := np.flatnonzero(counts < FEWEST_OF_A_CLASS)):
        if design.classes is None:
            found, remedy = f"There are only {counted(len(dataset), 'development row')}", "Add rows."
        else:
            which = listed(f"{design.class_name(code)!r} ({counts[code]})" for code in rare)
            found = f"Under {FEWEST_OF_A_CLASS} development rows are of class {which}"
            remedy = drop_classes(design, rare)
        notes.append(Note.warning("few_rows", f"{found}, {UNSTEADY}. {remedy}"))
    if design.groups is not None and (groups := len(np.unique(design.groups))) < FEWEST_GROUPS:
        found = f"The development rows are in only {counted(groups, 'group')} of {design.group_name!r}"
        remedy = f"{FEWEST_GROUPS} or more are needed; more rows of the same groups will not help."
        notes.append(Note.warning("few_groups", f"{found}, {UNSTEADY}. {remedy}"))
    if design.period and design.times is not None:
        typical = int(np.median(np.bincount(calendar_periods(design.times, design.period).steps)))
        if typical < FEWEST_OF_A_CLASS:
            found = f"Each fold tests on one {design.period} of about {counted(typical, 'row')}"
            remedy = "Give a longer --period, or leave it out to test on most of the rows."
            notes.append(Note.warning("short_periods", f"{found}, {UNSTEADY}. {remedy}"))
    return notes


def skew_notes(dataset: Dataset, candidates: Sequence[Candidate]) -> list[Note]:
    """Suggest a log variant where the log takes away most of a strong skew, unless the run has one."""
    y = dataset.y
    if dataset.task != "regression" or y.min() <= 0 or any(one.variant.target for one in candidates):
        return []
    before, after = _skewness(y), _skewness(np.log(y))
    if before < STRONG_SKEW or abs(after) > before / 2:
        return []
    plain = (one for one in candidates if one.source and one.variant.is_plain and not (one.fixed or one.is_dummy))
    model = next(plain, None)
    source, name = (model.source, f"log_{model.name}") if model else ("ridge", "log_ridge")
    flags = f"{flag('add', f'{name}={source}')} {flag('variant', f'{name}.target=log')}"
    message = (
        f"The target is positive and skewed (skewness {figure(before, 2)}, and {after:z.1f} for its log), so a model "
        f'may fit its log better. Try {flags}, or in Python Model({source!r}, target="log").'
    )
    return [Note.info(SKEWED_TARGET, message)]


def _skewness(values: np.ndarray) -> float:
    spread = values.std()
    return float(np.mean(((values - values.mean()) / spread) ** 3)) if spread else 0.0
