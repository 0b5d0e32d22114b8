"""The rule for the number of folds, and the words for what there is too little of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, listed
from bakeoff.splits.design import Design, UnitComposition
from bakeoff.splits.periods import gap_in_words, time_in_words
from bakeoff.splits.timeline import FEWEST_ROWS, RequiredRows, Timeline

DEFAULT_FOLDS = 5
FEWEST_FOLDS = 3


@dataclass(frozen=True)
class Shortage:
    """Why some number of folds cannot be had (no full stop), and the sentence that says how to mend it."""

    cause: str
    remedy: str


def settle_count(asked: int | None, possible: int, shortage: Callable[[int], Shortage]) -> tuple[int, list[Note]]:
    """The default count falls to what is possible, though not under 3. A count that was asked for never changes."""
    wanted = asked or DEFAULT_FOLDS
    if possible >= wanted:
        return wanted, []
    if asked is None and possible >= FEWEST_FOLDS:
        short = shortage(wanted)
        return possible, [Note.warning("fewer_folds", f"{short.cause}, so there are {possible} folds. {short.remedy}")]
    short = shortage(asked or FEWEST_FOLDS)
    largest = f"The largest count that works is {flag('folds', possible)}." if possible >= 2 else ""
    remedies = [largest, short.remedy] if asked else [short.remedy, largest]
    raise InputError(f"{short.cause}.", " ".join(remedies).strip())


def classes_in_words(design: Design, codes: Sequence[int] | np.ndarray) -> str:
    """Name the classes, as in: class 'a', or classes 'a' and 'b'."""
    return f"{'class' if len(codes) == 1 else 'classes'} {listed(repr(design.class_name(code)) for code in codes)}"


def drop_classes(design: Design, codes: Sequence[int] | np.ndarray) -> str:
    """Tell the user what to do about classes that are too rare."""
    if len(design.class_names) - len(codes) < 2:
        return "More such rows are needed, since --drop-class would not leave two classes to tell apart."
    flags = " ".join(flag("drop-class", design.class_name(code)) for code in codes)
    them = "it" if len(codes) == 1 else "them"
    remedy = f"Merge {them} into another class, or leave {them} out with {flags}."
    may_be_counts = design.class_names[:3] == ("0", "1", "2")
    return f"{remedy} If the target is a count, give --metric poisson_deviance." if may_be_counts else remedy


def unit_shortage(design: Design, rows: np.ndarray, composition: UnitComposition, count: int) -> Shortage:
    """Explain why shuffled rows or groups do not make `count` folds."""
    need = f"and {count} folds need at least {count}"
    outside = " outside the holdout" if len(rows) < design.rows_in_use else ""
    if design.groups is not None and composition.unit_count < count:
        cause = f"There {'is' if composition.unit_count == 1 else 'are'} {counted(composition.unit_count, 'group')}"
        remedy = f"Add groups, or group by something finer{', or seal none with --holdout 0' if outside else ''}."
        return Shortage(f"{cause} of {design.group_name!r}{outside}, {need}", remedy)
    if design.classes is None:
        cause = f"With {counted(len(rows), 'row')}{outside}, {count} folds cannot have {FEWEST_ROWS} test rows each"
        return Shortage(cause, f"Add rows{', or seal none with --holdout 0' if outside else ''}.")
    holders = np.zeros(len(design.class_counts(rows)), np.intp)
    holders[composition.class_codes] = composition.class_units
    if not len(scarce := np.flatnonzero(holders < count)):
        cause = f"No way was found to deal the groups of {design.group_name!r} into {count} folds with every class"
        return Shortage(cause, f"The scarcest class is {design.class_name(composition.class_codes[0])!r}. Add groups.")
    # Three units of every class stay out of the holdout, so a smaller number is all that there are.
    outside = outside if holders[scarce].max() > FEWEST_FOLDS else ""
    verb, noun = ("has", "row") if design.groups is None else ("is in", "group")
    facts = listed(f"class {design.class_name(code)!r} {verb} {counted(holders[code], noun)}" for code in scarce)
    of_column = "" if design.groups is None else f" of {design.group_name!r}"
    return Shortage(f"C{facts[1:]}{of_column}{outside}, {need}", drop_classes(design, scarce))


def time_shortage(design: Design, timeline: Timeline, count: int) -> Shortage:
    """Explain why the rows in order of time do not make `count` folds."""

    def too_few(*needs: RequiredRows) -> bool:
        return len(replace(timeline, needs=needs).latest_cuts(count, needs)) < count

    any_rows, *of_classes = timeline.needs
    if too_few(any_rows):
        return _step_shortage(design, timeline, count)
    scarce = [need for need in of_classes if too_few(any_rows, need)]
    scarce = scarce or [min(of_classes, key=lambda need: len(need.places))]
    facts = [_class_in_time(design, timeline, need) for need in scarce]
    cause = f"{count} folds along {design.time_name!r} cannot all train and test on every class: {listed(facts)}"
    return Shortage(cause, drop_classes(design, [need.class_code or 0 for need in scarce]))


def absent_classes(design: Design, rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(design.class_counts(rows) == 0) if design.classes is not None else np.empty(0, np.intp)


def _class_in_time(design: Design, timeline: Timeline, need: RequiredRows) -> str:
    first, last = (time_in_words(time) for time in timeline.times[need.places[[0, -1]]])
    when = f"at {first}" if first == last else f"from {first} to {last}"
    return f"class {design.class_name(need.class_code or 0)!r} has {counted(len(need.places), 'row')}, {when}"


def _step_shortage(design: Design, timeline: Timeline, count: int) -> Shortage:
    sealed = len(timeline.rows) < design.rows_in_use
    steps = counted(timeline.step_count, design.period or "distinct time")
    cause = (
        f"Column {design.time_name!r} has {steps} ({timeline.span(0, timeline.step_count)}) "
        f"in {counted(len(timeline.rows), 'row')}{' before the holdout' if sealed else ''}, too few for {count} folds"
    )
    ways = []
    if design.gap:
        cause += f" after a gap of {gap_in_words(design.gap)}"
        ways.append("a shorter --gap")
    if design.period:
        ways.append("no --period" if design.period == "day" else "a shorter --period")
    if sealed:
        ways.append("a smaller --holdout")
    return Shortage(cause, f"Use {', or '.join(ways or ['rows that cover more times'])}.")
