"""Folds that the user brings, held to the same rules as those we draw."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from bakeoff.errors import InputError
from bakeoff.notes import Note, counted
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Fold, OuterFolds
from bakeoff.splits.outer import draw_folds
from bakeoff.splits.periods import gap_in_words, span_in_words, time_in_words
from bakeoff.splits.shortage import absent_classes, classes_in_words

WHAT_CV_TAKES = "cv= takes a scikit-learn splitter, a list of (train, test) row positions or masks, or a fold count."
LEAVE_OUT = "or leave out cv= to have the folds drawn"


def given_folds(cv: Any, design: Design, rows: np.ndarray, X: Any, y: np.ndarray, seed: int = 0) -> OuterFolds:
    """Take a count, (train, test) pairs, or a splitter, which is handed the X and y of `rows`."""
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise InputError(f"cv={cv!r} gives no folds to compare on.", "Ask for at least 2.")
        return draw_folds(design, rows, int(cv), 1, seed)
    folds, notes = _read(cv, design, rows, X, y)
    folds = [_checked(fold, design) for fold in folds]
    distinct = list({(fold.train.tobytes(), fold.test.tobytes()): fold for fold in folds}.values())
    if len(distinct) < 2:
        cause = f"cv= gives {counted(len(distinct), 'distinct fold')}, and a comparison needs at least 2."
        raise InputError(cause, "Give more folds. A generator of folds can be used only once.")
    if count := folds_per_repeat(folds, rows):
        repeats = [folds[start : start + count] for start in range(0, len(folds), count)]
        repeats = list({frozenset(fold.test.tobytes() for fold in repeat): repeat for repeat in repeats}.values())
    else:
        repeats = [distinct]
        message = "The folds of cv= are not k-fold partitions, for which the paired test's error rate was measured."
        notes.append(Note.info("cv_not_k_fold", message))
    kept = tuple(
        replace(fold, repeat=repeat, number=number)
        for repeat, of_repeat in enumerate(repeats)
        for number, fold in enumerate(of_repeat)
    )
    if len(kept) < len(folds):
        message = f"Left out of cv=: {counted(len(folds) - len(kept), 'fold')} that earlier ones already give."
        notes.append(Note.info("fewer_repeats", message))
    return OuterFolds(kept, tuple(notes))


def _read(cv: Any, design: Design, rows: np.ndarray, X: Any, y: np.ndarray) -> tuple[list[Fold], list[Note]]:
    if isinstance(cv, str | bytes | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(f"cv= cannot be {cv!r}.", WHAT_CV_TAKES)
    if not hasattr(cv, "split"):
        return _cut_down(cv, design, rows)
    pairs = _split(cv, design, rows, X, y)
    # PredefinedSplit ignores the rows that it is handed, and speaks of the whole table.
    if len(getattr(cv, "test_fold", rows)) != len(rows):
        return _cut_down(pairs, design, rows)
    return [replace(fold, train=rows[fold.train], test=rows[fold.test]) for fold in _as_folds(pairs, len(rows))], []


def _split(splitter: Any, design: Design, rows: np.ndarray, X: Any, y: np.ndarray) -> list[Any]:
    groups = {} if design.groups is None else {"groups": design.groups[rows]}
    try:
        with warnings.catch_warnings():
            # A splitter that ignores the groups is refused below, in our own words.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            return list(splitter.split(X, y, **groups))
    except (ValueError, TypeError, IndexError) as error:
        remedy = "Name the group column with group=" if "groups" in str(error) and not groups else "Change the splitter"
        cause = f"{type(splitter).__name__} could not split {counted(len(rows), 'development row')}: {error}"
        raise InputError(cause, f"{remedy}, {LEAVE_OUT}.") from error


def _cut_down(pairs: Iterable[Any], design: Design, rows: np.ndarray) -> tuple[list[Fold], list[Note]]:
    size = design.size or int(rows[-1]) + 1
    in_use, named = np.zeros(size, bool), np.zeros(size, bool)
    in_use[rows] = True
    folds = []
    for fold in _as_folds(pairs, size):
        named[fold.train] = named[fold.test] = True
        folds.append(replace(fold, train=fold.train[in_use[fold.train]], test=fold.test[in_use[fold.test]]))
    if not (lost := np.count_nonzero(named & ~in_use)):
        return folds, []
    message = f"Taken out of the folds of cv=: {counted(int(lost), 'row')} sealed or not in use. holdout=0 seals none."
    return folds, [Note.info("cv_cut_down", message)]


def _as_folds(pairs: Iterable[Any], size: int) -> list[Fold]:
    folds = []
    for number, pair in enumerate(pairs):
        try:
            train, test = (np.asarray(side) for side in pair)
        except (TypeError, ValueError):
            raise InputError(f"Fold {number} of cv= is not a (train, test) pair.", WHAT_CV_TAKES) from None
        fold = Fold(_positions(train, size, number), _positions(test, size, number), number=number)
        if len(shared := np.intersect1d(fold.train, fold.test, assume_unique=True)):
            cause = f"Fold {number} of cv= both trains and tests on {counted(len(shared), 'row')}, such as {shared[0]}."
            raise InputError(cause, "Put each row on one side only.")
        folds.append(fold)
    return folds


def _positions(side: np.ndarray, size: int, number: int) -> np.ndarray:
    fold = f"Fold {number} of cv="
    if side.ndim != 1 or (side.dtype.kind not in "biu" and len(side)):
        raise InputError(f"{fold} holds something other than whole row positions or a mask.", WHAT_CV_TAKES)
    if side.dtype.kind == "b":
        if len(side) != size:
            cause = f"{fold} has a mask of {counted(len(side), 'entry', 'entries')} for {counted(size, 'row')}."
            raise InputError(cause, "Give one entry for each row of the table.")
        return np.flatnonzero(side)
    side = np.sort(side).astype(np.intp)
    if len(outside := side[(side < 0) | (side >= size)]):
        cause = f"{fold} names row {outside[0]}, and the rows run from 0 to {size - 1}."
        raise InputError(cause, "Give positions counted from 0, not labels of the frame's index.")
    if len(twice := side[1:][side[1:] == side[:-1]]):
        raise InputError(f"{fold} names row {twice[0]} more than once.", "Name each row once; weight= stresses rows.")
    return side


def _checked(fold: Fold, design: Design) -> Fold:
    name = f"Fold {fold.number} of cv="
    for side, rows in (("training", fold.train), ("test", fold.test)):
        if not len(rows):
            cause = f"{name} has no {side} rows, once sealed rows and rows not in use are taken out."
            raise InputError(cause, "Give it rows, or seal none with holdout=0.")
        if len(absent := absent_classes(design, rows)):
            cause = f"{name} has no {side} row of {classes_in_words(design, absent)}, so it cannot be scored."
            raise InputError(cause, f"Use stratified folds or fewer of them, {LEAVE_OUT}.")
    if design.times is not None:
        return _checked_in_time(fold, design, design.times)
    if design.groups is not None and len(shared := np.intersect1d(design.groups[fold.train], design.groups[fold.test])):
        cause = f"{name} has {counted(len(shared), 'group')} of {design.group_name!r} on both sides."
        raise InputError(cause, f"Use a splitter that keeps groups whole, such as StratifiedGroupKFold, {LEAVE_OUT}.")
    return fold


def _checked_in_time(fold: Fold, design: Design, times: np.ndarray) -> Fold:
    trained, first, last = times[fold.train].max(), times[fold.test].min(), times[fold.test].max()
    if design.is_too_late(trained, first):
        wait = f"at least {gap_in_words(design.gap)} " if design.gap else ""
        cause = (
            f"Fold {fold.number} of cv= trains up to {time_in_words(trained)} "
            f"and tests from {time_in_words(first)} in {design.time_name!r}."
        )
        raise InputError(cause, f"End the training rows {wait}before the test rows start, {LEAVE_OUT}.")
    return replace(fold, period=span_in_words(time_in_words(first), time_in_words(last)))


def folds_per_repeat(folds: list[Fold], rows: np.ndarray) -> int | None:
    """Return k if the folds are repeats of k-fold over the rows, and otherwise None."""
    if any(len(fold.train) + len(fold.test) != len(rows) for fold in folds):
        return None
    count = int(np.searchsorted(np.cumsum([len(fold.test) for fold in folds]), len(rows))) + 1
    for start in range(0, len(folds), count):
        tests = [fold.test for fold in folds[start : start + count]]
        if len(tests) < count or not np.array_equal(np.sort(np.concatenate(tests)), rows):
            return None
    return count
