"""Splits and shares of one training fold, under the same declaration as the outer folds."""

from dataclasses import replace

import numpy as np

from bakeoff.errors import InputError
from bakeoff.notes import counted
from bakeoff.splits.assignment import assign_folds, deal_every_class
from bakeoff.splits.design import Design, UnitComposition
from bakeoff.splits.folds import Fold, folds_of_parts
from bakeoff.splits.periods import gap_in_words
from bakeoff.splits.timeline import FEWEST_ROWS, RequiredRows, Timeline

# Early stopping watches one part in five.
STOPPING_PARTS = 5
NEVER_TESTED = -1
FEWEST_IN_A_SHARE = 20


def inner_folds(design: Design, rows: np.ndarray, count: int, seed: int) -> tuple[Fold, ...]:
    """
    Up to `count` folds. Each trains on every class of the rows.

    Each tests on every class too, with fewer folds if need be, unless no split at all can: a class of one row or
    group then stays in training.
    """
    if design.times is not None:
        folds = _rolling(design, rows, count)
    else:
        folds = _shuffled(UnitComposition.of(design, rows), rows, count, np.random.default_rng(seed))
    if not folds:
        raise _no_split(design, rows)
    return folds


def stopping_fold(design: Design, rows: np.ndarray, seed: int) -> Fold:
    """Set aside about a fifth of the rows (the latest, under --time) for early stopping. The rest hold every class."""
    if design.times is not None:
        timeline = Timeline.of(design, rows, by_period=False)
        for test_needs in _needs_in_turn(timeline):
            if latest := timeline.latest_cuts(1, test_needs):
                wanted = timeline.cut_near(len(rows) * (1 - 1 / STOPPING_PARTS))
                return timeline.folds([min(max(wanted, timeline.earliest_cut), latest[0])])[0]
        raise _no_split(design, rows)
    composition = UnitComposition.of(design, rows)
    parts = assign_folds(composition, min(STOPPING_PARTS, composition.unit_count), np.random.default_rng(seed))
    if not (folds := _training_on_every_class(composition, rows, parts)):
        raise _no_split(design, rows)

    def shortfall(fold: Fold) -> tuple[int, float]:
        return -int(np.count_nonzero(design.class_counts(fold.test))), abs(len(fold.test) - len(rows) / STOPPING_PARTS)

    return replace(min(folds, key=shortfall), number=0)


def _shuffled(composition: UnitComposition, rows: np.ndarray, count: int, rng: np.random.Generator) -> tuple[Fold, ...]:
    count = max(min(count, len(rows) // FEWEST_ROWS), 2)
    for possible in range(min(count, int(composition.class_units[0])), 1, -1):
        if (parts := deal_every_class(composition, possible, rng)) is not None:
            return tuple(folds_of_parts(rows, parts[composition.unit_of_row], possible))
    shared = composition.class_units[composition.class_units > 1]
    count = min(count, int(shared[0]) if len(shared) else composition.unit_count)
    return _training_on_every_class(composition, rows, assign_folds(composition, count, rng))


def _training_on_every_class(composition: UnitComposition, rows: np.ndarray, parts: np.ndarray) -> tuple[Fold, ...]:
    """Folds from the parts, except that a class which lies wholly in one part keeps a unit in training."""
    count, parts = int(parts.max()) + 1, parts.copy()
    holders_in = np.bincount(
        composition.cell_class * count + parts[composition.cell_unit], minlength=composition.class_count * count
    )
    for lone in np.flatnonzero(holders_in.reshape(-1, count).max(axis=1) == composition.class_units):
        parts[composition.cell_unit[composition.cell_class == lone][0]] = NEVER_TESTED
    folds = folds_of_parts(rows, parts[composition.unit_of_row], count)
    return tuple(replace(fold, number=number) for number, fold in enumerate(fold for fold in folds if len(fold.test)))


def _rolling(design: Design, rows: np.ndarray, count: int) -> tuple[Fold, ...]:
    if design.period:
        timeline = Timeline.of(design, rows)
        if len(cuts := timeline.latest_cuts(count, timeline.needs)) == count:
            return timeline.folds(cuts)
    # An early fold trains on few periods, perhaps one, which can still be cut between its distinct times.
    timeline = Timeline.of(design, rows, by_period=False)
    for test_needs in _needs_in_turn(timeline):
        if latest := timeline.latest_cuts(count, test_needs):
            return timeline.folds(timeline.even_cuts(latest, test_needs))
    return ()


def _needs_in_turn(timeline: Timeline) -> list[tuple[RequiredRows, ...]]:
    """List what to require of the test rows: first every class, and failing that any rows."""
    return [timeline.needs, timeline.needs[:1]]


def _no_split(design: Design, rows: np.ndarray) -> InputError:
    if design.times is not None:
        gap = f" with a gap of {gap_in_words(design.gap)}" if design.gap else ""
        why = f"at {counted(len(np.unique(design.times[rows])), 'distinct time')} of {design.time_name!r}{gap}"
        remedy = f"Use fewer --folds{' or a shorter --gap' if gap else ''}, so that the first fold trains on more"
    elif design.groups is not None:
        why = f"in {counted(len(np.unique(design.groups[rows])), 'group')} of {design.group_name!r}"
        remedy = "Use more --folds, so that each trains on more groups"
    else:
        why, remedy = "in all", "Add rows"
    cause = f"A training fold has {counted(len(rows), 'row')} {why}, and cannot be split again to tune or stop early."
    return InputError(cause, f"{remedy}, or do without tuning: --trials 0.")


def training_share(design: Design, rows: np.ndarray, share: float, seed: int) -> np.ndarray | None:
    """
    Take about this share of the rows: the latest under --time, or else whole groups or rows, class by class.

    With one seed, a smaller share lies inside a larger one. Return None if it is too small to train on, lacks a class,
    or would be all the rows.
    """
    turn = _latest_first(design.times[rows]) if design.times is not None else _in_random_order(design, rows, seed)
    rows_up_to = np.bincount(turn).cumsum()
    taken = rows[turn <= np.abs(rows_up_to - share * len(rows)).argmin()]
    has_every_class = np.array_equal(design.class_counts(taken) > 0, design.class_counts(rows) > 0)
    return taken if FEWEST_IN_A_SHARE <= len(taken) < len(rows) and has_every_class else None


def _latest_first(times: np.ndarray) -> np.ndarray:
    """Give each row its turn to be taken. Rows of the same time share one."""
    distinct, position = np.unique(times, return_inverse=True)
    return len(distinct) - 1 - position


def _in_random_order(design: Design, rows: np.ndarray, seed: int) -> np.ndarray:
    """Give each row the turn of its unit, in a random order along which each class is evenly spread."""
    composition, random = UnitComposition.of(design, rows), np.random.default_rng(seed)
    place = np.empty(composition.unit_count)
    for stratum in np.unique(composition.strata):
        members = np.flatnonzero(composition.strata == stratum)
        place[members] = random.permutation(len(members)) / len(members)
    return place.argsort(kind="stable").argsort()[composition.unit_of_row]
