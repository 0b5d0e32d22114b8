"""The sealed rows. No seed enters, so nothing but the rows, the target and the declaration can move them."""

from dataclasses import dataclass

import numpy as np

from bakeoff.errors import InputError
from bakeoff.notes import Note, counted
from bakeoff.splits.design import Design, UnitComposition, first_positions
from bakeoff.splits.periods import gap_in_words
from bakeoff.splits.shortage import FEWEST_FOLDS, absent_classes, classes_in_words
from bakeoff.splits.timeline import Timeline

# A group with more of its stratum's rows than this is sealed only after the smaller ones, or it would swamp the share.
BULKY = 0.15


@dataclass(frozen=True, eq=False)
class HoldoutSplit:
    """The development rows and the sealed rows. Those in the gap before a time holdout are in neither."""

    development: np.ndarray
    sealed: np.ndarray
    notes: tuple[Note, ...] = ()


def draw_holdout(design: Design, rows: np.ndarray, share: float) -> HoldoutSplit:
    """Seal about `share` of the rows. A larger share seals all that a smaller one does."""
    if not share or not len(rows):
        return HoldoutSplit(rows, rows[:0])
    if design.times is not None:
        holdout = _latest_rows(design, rows, share)
    else:
        composition = UnitComposition.of(design, rows)
        sealed = _sealed_units(composition, rows, share)[composition.unit_of_row]
        holdout = HoldoutSplit(rows[~sealed], rows[sealed])
    notes = (*holdout.notes, *_warnings(design, holdout.sealed, len(rows), share))
    return HoldoutSplit(holdout.development, holdout.sealed, notes)


def _latest_rows(design: Design, rows: np.ndarray, share: float) -> HoldoutSplit:
    timeline = Timeline.of(design, rows)
    end = timeline.step_count
    if end == 1:
        # There is no later time to seal, and none to test on: the folds say so.
        return HoldoutSplit(rows, rows[:0])
    cut = min(max(timeline.cut_near(len(rows) * (1 - share)), 1), end - 1)
    development, sealed = timeline.rows_before(cut), timeline.rows_between(cut, end)
    notes = timeline.periods.notes(design.time_name, cut) if timeline.periods else []
    if design.gap and (waiting := len(rows) - len(development) - len(sealed)):
        gap = f"the gap of {gap_in_words(design.gap)} before the holdout ({timeline.span(cut, end)})"
        if not len(development):
            cause = f"All {counted(waiting, 'earlier row')} of {design.time_name!r} fall in {gap}."
            raise InputError(cause, "Use a shorter --gap, or a smaller --holdout.")
        notes.append(Note.info("holdout_gap", f"Neither trained on nor scored: {counted(waiting, 'row')} in {gap}."))
    return HoldoutSplit(development, sealed, tuple(notes))


def _sealed_units(composition: UnitComposition, rows: np.ndarray, share: float) -> np.ndarray:
    """Seal the front of a queue that does not depend on the share."""
    sizes = np.bincount(composition.unit_of_row)
    queue = _queue(composition, sizes, scrambled(rows[first_positions(composition.unit_of_row, len(sizes))]))
    place = np.empty_like(queue)
    place[queue] = np.arange(len(queue))
    wanted = np.cumsum(sizes[queue]) - sizes[queue] / 2 <= share * len(rows)

    cell_place = place[composition.cell_unit]
    held_back = np.zeros(len(queue), bool)
    remaining = cell_place.copy()
    for _ in range(FEWEST_FOLDS):
        last = np.full(composition.class_count, -1)
        np.maximum.at(last, composition.cell_class, remaining)
        held_back[last[last >= 0]] = True
        remaining[remaining == last[composition.cell_class]] = -1

    # However small the share, the holdout gets every class that can spare a unit.
    free = ~held_back[cell_place]
    first = np.full(composition.class_count, len(queue))
    np.minimum.at(first, composition.cell_class[free], cell_place[free])
    wanted[first[first < len(queue)]] = True
    return (wanted & ~held_back)[place]


def _queue(composition: UnitComposition, sizes: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """Order the units so that the first n, for any n, hold the strata in proportion."""
    strata = composition.strata
    totals = np.bincount(strata, sizes)
    order = np.argsort(lots)
    bulk = np.where(sizes > BULKY * totals[strata], sizes, 0)
    order = order[np.lexsort((bulk[order], strata[order]))]
    earlier_strata = (np.cumsum(totals) - totals)[strata[order]]
    progress = (np.cumsum(sizes[order]) - sizes[order] / 2 - earlier_strata) / totals[strata[order]]
    return order[np.argsort(progress, kind="stable")]


def scrambled(positions: np.ndarray) -> np.ndarray:
    """SplitMix64 of each position. NumPy's generators may change between releases; the holdout must not."""
    mixed = (positions.astype(np.uint64, copy=False) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def _warnings(design: Design, sealed: np.ndarray, total: int, share: float) -> list[Note]:
    if not len(sealed):
        scarce = "groups of " + repr(design.group_name) if design.groups is not None else "rows"
        message = f"There are too few {scarce} to seal any, so nothing can be confirmed. --holdout 0 accepts that."
        return [Note.warning("no_holdout", message)]
    notes = []
    if len(absent := absent_classes(design, sealed)):
        why = "in the latest rows" if design.times is not None else f"beyond the {FEWEST_FOLDS} that the folds need"
        message = f"The holdout lacks {classes_in_words(design, absent)}: there is none {why}."
        notes.append(Note.warning("holdout_lacks_class", f"{message} Some of its scores will be undefined."))
    if design.groups is not None and (design.groups[sealed] == design.groups[sealed[0]]).all():
        message = f"The holdout is one group of {design.group_name!r}, too few for an interval. Raise --holdout."
        notes.append(Note.warning("holdout_of_one_group", message))
    if abs(len(sealed) / total - share) > max(share / 2, 0.05):
        whole = f"{design.period or 'time'}s" if design.times is not None else "groups"
        why = "every class is on both sides" if design.times is design.groups is None else f"{whole} are kept whole"
        message = f"The holdout has {len(sealed) / total:.0%} of the rows, not {share:.0%}, so that {why}."
        notes.append(Note.info("holdout_share", message))
    return notes
