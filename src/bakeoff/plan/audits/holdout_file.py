"""What a holdout that came as a file of its own shares with the table, and should not."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.data.row_keys import row_keys
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, listed
from bakeoff.plan.audits.columns import record_columns
from bakeoff.plan.audits.draft import Draft, Finding, Remedy, Stop, flags
from bakeoff.splits.periods import gap_in_words, time_in_words
from bakeoff.splits.shortage import absent_classes, classes_in_words, drop_classes

BY_CHANCE = 0.001
# A holdout file that overlaps more of the table than this was not meant to be apart from it.
MOST_WITHHELD = 0.5


def find_overlap(draft: Draft) -> list[Finding | Note]:
    """Find the table's rows that give away those of the holdout file: by being them, their group, or their future."""
    if draft.sources.holdout_table is None:
        return []
    by_design = _shared_groups if draft.declared.design.times is None else _shared_times
    return [found for found in (_shared_rows(draft), by_design(draft)) if found]


def holdout_file_notes(draft: Draft) -> list[Note]:
    """Warn of classes and features that the holdout file lacks. Of its targets, only which classes occur is read."""
    if draft.sources.holdout_table is None:
        return []
    design, sealed, notes = draft.declared.design, draft.holdout.sealed, []
    if len(unknown := absent_classes(design, draft.holdout.development)):
        cause = f"Only the holdout file has {classes_in_words(design, unknown)}, which no model could then learn."
        raise InputError(cause, drop_classes(design, unknown))
    if len(absent := absent_classes(design, sealed)):
        message = f"The holdout file lacks {classes_in_words(design, absent)}, so some of its scores will be undefined."
        notes.append(Note.warning("holdout_lacks_class", message))
    by_chance = draft.dataset.features.isna().mean() ** len(sealed)
    blank = draft.table.frame.iloc[sealed].isna().all()
    if lost := [name for name in draft.dataset.kinds if blank[name] and by_chance[name] < BY_CHANCE]:
        message = (
            f"The holdout file has no value for {listed(map(repr, lost))}, which the models learn from. Fill it in, "
            f"or, if it is not known when the prediction is made, use {flags('drop', lost)}."
        )
        notes.append(Note.warning("holdout_blank_column", message))
    return notes


def _overlap(code: str, evidence: str, in_table: np.ndarray, draft: Draft) -> Finding:
    """`in_table` marks the development rows that are to blame."""
    rows = draft.holdout.development[in_table]
    done = f"No model learns from {counted(len(rows), 'row')} of the table;"
    withhold = Remedy(lambda draft: replace(draft, withheld=np.union1d(draft.withheld, rows)), done, "uses them")
    remedy = Stop() if in_table.mean() > MOST_WITHHELD else withhold
    return Finding(code, evidence, "Remove those rows from one of the files, or leave out --holdout-file.", remedy)


def _shared_rows(draft: Draft) -> Finding | Note | None:
    table, development, sealed = draft.table, draft.holdout.development, draft.holdout.sealed
    in_file = table.frame.iloc[sealed].notna().any()
    record = record_columns(table, development, [name for name in in_file.index[in_file] if name != draft.target.name])
    # A dropped column, such as the day of the export, may differ between two copies of a row.
    undropped = [name for name in record if name not in draft.options.drop]
    by_chance = None
    for names in filter(None, (undropped, record)):
        keys = row_keys(table.frame, names)
        known, new = keys[development], keys[sealed]
        if not (shared := int(np.isin(new, known).sum())):
            break
        found = f"{shared:,} of the {counted(len(sealed), 'row')} in the holdout file also stand in the table"
        # In a table of few and coarse columns, new rows match old ones as often as the old match each other.
        usual = pd.Series(known).duplicated(keep=False).mean()
        if shared > usual * len(sealed) + 3 * np.sqrt(usual * (1 - usual) * len(sealed)):
            evidence = f"{found}, which would flatter its scores."
            return _overlap("holdout_shares_rows", evidence, np.isin(known, new), draft)
        by_chance = Note.info("holdout_shares_rows", f"{found}, about as often as the table's own rows repeat.")
    return by_chance


def _shared_groups(draft: Draft) -> Finding | None:
    design = draft.declared.design
    if design.groups is None:
        return None
    known, new = design.groups[draft.holdout.development], design.groups[draft.holdout.sealed]
    if not (shared := np.isin(new, known)).any():
        return None
    evidence = (
        f"The holdout file shares {counted(len(np.unique(new[shared])), 'group')} of {design.group_name!r} "
        f"({counted(int(shared.sum()), 'row')}) with the table, so its scores would not be those on new groups."
    )
    return _overlap("holdout_shares_groups", evidence, np.isin(known, new), draft)


def _shared_times(draft: Draft) -> Finding | None:
    design = draft.declared.design
    assert design.times is not None
    known, new = design.times[draft.holdout.development], design.times[draft.holdout.sealed]
    if not (early := design.is_too_late(known.max(), new)).any():
        return None
    when = f"less than the gap of {gap_in_words(design.gap)} after" if design.gap else "no later than"
    evidence = (
        f"In {counted(int(early.sum()), 'row')} of the holdout file, {design.time_name!r} is {when} the table's last "
        f"time ({time_in_words(known.max())}), so its scores would not be those on the future."
    )
    return _overlap("holdout_shares_times", evidence, design.is_too_late(known, new.min()), draft)
