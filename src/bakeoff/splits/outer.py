"""The outer folds: drawn once, checked before any fit, and the same for every model."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, listed
from bakeoff.splits.assignment import deal_every_class
from bakeoff.splits.design import Design, UnitComposition
from bakeoff.splits.folds import OuterFolds, folds_of_parts
from bakeoff.splits.shortage import (
    DEFAULT_FOLDS,
    FEWEST_FOLDS,
    absent_classes,
    classes_in_words,
    drop_classes,
    settle_count,
    time_shortage,
    unit_shortage,
)
from bakeoff.splits.timeline import FEWEST_ROWS, Timeline

REDRAWS = 10


def default_repeats(row_count: int) -> int:
    return 3 if row_count <= 5_000 else 2 if row_count <= 100_000 else 1


def draw_folds(design: Design, rows: np.ndarray, folds: int | None, repeats: int | None, seed: int) -> OuterFolds:
    """Folds whose training and test rows all hold every class. None asks for the default count or repeats."""
    if not len(rows):
        raise InputError("No rows are left to draw folds from.", "Check the target, --drop-class and --weight.")
    if design.times is None:
        return _shuffled_folds(design, rows, folds, repeats or default_repeats(len(rows)), seed)
    if repeats and repeats > 1:
        cause = f"--repeats {repeats} cannot go with --time: folds along {design.time_name!r} are the same every time."
        raise InputError(cause, "Leave out --repeats, and raise --folds for more test periods.")
    return _rolling_folds(design, rows, folds)


def _shuffled_folds(design: Design, rows: np.ndarray, asked: int | None, repeats: int, seed: int) -> OuterFolds:
    composition = UnitComposition.of(design, rows)
    possible = min(asked or DEFAULT_FOLDS, int(composition.class_units[0]), len(rows) // FEWEST_ROWS)
    if composition.class_count < len(design.class_names):
        possible = 0
    first = None
    while possible > 1:
        # Afresh for each count, so that a count which fell and the same count asked for give the same folds.
        rng = np.random.default_rng(seed)
        if (first := deal_every_class(composition, possible, rng)) is not None:
            break
        possible -= 1
    count, notes = settle_count(asked, possible, partial(unit_shortage, design, rows, composition))
    assert first is not None

    deals = _distinct_deals(first, composition, count, repeats, rng)
    if len(deals) < repeats:
        units = "rows" if design.groups is None else f"groups of {design.group_name!r}"
        message = (
            f"Dealing the {composition.unit_count:,} {units} into {count} folds again gave the same folds, "
            f"so the run has {counted(len(deals), 'repeat')}, not {repeats}."
        )
        notes.append(Note.info("fewer_repeats", message))
    folds = (folds_of_parts(rows, parts[composition.unit_of_row], count, repeat) for repeat, parts in enumerate(deals))
    return OuterFolds(tuple(fold for repeat in folds for fold in repeat), tuple(notes))


def _distinct_deals(
    first: np.ndarray, composition: UnitComposition, count: int, repeats: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Draw repeats that all differ, since the same folds again would count the same evidence twice."""
    deals, misses = {pd.factorize(first)[0].tobytes(): first}, 0
    while len(deals) < repeats and misses < REDRAWS:
        parts = deal_every_class(composition, count, rng)
        if parts is None or deals.setdefault(pd.factorize(parts)[0].tobytes(), parts) is not parts:
            misses += 1
    return list(deals.values())


def _rolling_folds(design: Design, rows: np.ndarray, asked: int | None) -> OuterFolds:
    if len(absent := absent_classes(design, rows)):
        cause = f"The rows before the holdout along {design.time_name!r} lack {classes_in_words(design, absent)}."
        raise InputError(cause, f"{drop_classes(design, absent)} A smaller --holdout may also do.")
    timeline = Timeline.of(design, rows)
    latest = timeline.latest_cuts(asked or DEFAULT_FOLDS, timeline.needs)
    count, notes = settle_count(asked, len(latest), partial(time_shortage, design, timeline))
    latest, tuning_notes = _with_room_to_tune(design, timeline, latest, fixed=asked is not None)
    notes = tuning_notes if len(latest) < count else notes + tuning_notes
    if timeline.periods:
        cuts = latest
        notes += timeline.periods.notes(design.time_name) + _joined_periods(design, timeline, cuts)
    else:
        cuts = timeline.even_cuts(latest, timeline.needs)
    folds = timeline.folds(cuts)
    return OuterFolds(folds, (*notes, *_uneven_folds(design, [len(fold.test) for fold in folds])))


def _with_room_to_tune(
    design: Design, timeline: Timeline, latest: list[int], fixed: bool
) -> tuple[list[int], list[Note]]:
    """Inner folds need a first training part that can be cut again. The default count gives way to that."""
    by_time = Timeline.of(design, np.sort(timeline.rows), by_period=False) if timeline.periods else timeline
    needed = by_time.rows_to_split(by_time.needs[:1])
    roomy = [cut for cut in latest if timeline.trainable[cut] >= needed]
    if roomy == latest:
        return latest, []
    cause = f"With {len(latest)} folds the first trains on too short a stretch of {design.time_name!r} to tune in"
    if not fixed and len(roomy) >= FEWEST_FOLDS:
        message = f"{cause}, so there are {len(roomy)} folds. --folds {len(latest)} --trials 0 keeps them all."
        return roomy, [Note.warning("fewer_folds", message)]
    remedy = f"--folds {len(roomy)} or --trials 0" if len(roomy) >= 2 else "--trials 0"
    return latest, [Note.info("no_room_to_tune", f"{cause}. Use {remedy}.")]


def _joined_periods(design: Design, timeline: Timeline, cuts: list[int]) -> list[Note]:
    joined = [(cut, end) for cut, end in pairwise([*cuts, timeline.step_count]) if end - cut > 1]
    if not joined:
        return []
    absent = {code for cut, end in joined for code in absent_classes(design, timeline.rows_between(cut + 1, end))}
    lack = classes_in_words(design, sorted(absent)) if absent else "a second row"
    message = (
        f"Some {design.period}s of {design.time_name!r} lack {lack} and cannot be scored alone, so these are tested "
        f"together: {listed(timeline.span(cut, end) for cut, end in joined)}. A longer --period avoids it."
    )
    return [Note.warning("periods_joined", message)]


def _uneven_folds(design: Design, sizes: list[int]) -> list[Note]:
    if max(sizes) <= 4 * min(sizes):
        return []
    message = (
        f"The test folds along {design.time_name!r} hold from {min(sizes):,} to {max(sizes):,} rows, since no time is "
        "cut in two and no fold may lack a class. Each counts alike in the means."
    )
    return [Note.info("uneven_folds", message)]
