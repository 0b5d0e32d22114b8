from dataclasses import replace

import numpy as np
import pytest
from sklearn import model_selection as selection

from bakeoff.errors import InputError
from bakeoff.splits.design import Design
from bakeoff.splits.given import given_folds

ALL = np.arange(120)
ROWS = ALL[ALL % 5 != 0]
PLAIN = Design(ALL % 2, ("no", "yes"), size=120)
GROUPED = replace(PLAIN, groups=ALL // 10, group_name="site")
TIMED = replace(PLAIN, times=(ALL // 4).astype(float), time_name="week", gap=2.0)
HALVES = [(ALL[:60], ALL[60:]), (ALL[60:], ALL[:60])]


def given(cv, design=PLAIN):
    return given_folds(cv, design, ROWS, np.zeros((len(ROWS), 1)), design.classes[ROWS])


def test_a_splitter_divides_the_development_rows_and_its_repeats_are_recognised():
    splitter = selection.RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0)
    drawn = given(splitter)
    assert (len(drawn.folds), drawn.notes) == (12, ())
    assert (drawn.folds[-1].repeat, drawn.folds[-1].number) == (2, 3)
    for fold, (_, test) in zip(drawn.folds, splitter.split(ROWS, PLAIN.classes[ROWS]), strict=True):
        assert np.array_equal(fold.test, ROWS[test])


def test_a_splitter_is_handed_the_groups():
    assert len(given(selection.LeaveOneGroupOut(), GROUPED).folds) == 12


def test_folds_that_are_not_k_fold_say_so():
    drawn = given(selection.ShuffleSplit(6, test_size=0.25, random_state=0))
    assert [(fold.repeat, fold.number) for fold in drawn.folds] == [(0, number) for number in range(6)]
    assert drawn.notes[0].code == "cv_not_k_fold"


@pytest.mark.parametrize(
    "cv",
    [
        HALVES,
        HALVES * 2,
        iter(HALVES),
        [(train[::-1].tolist(), test.tolist()) for train, test in HALVES],
        [(ALL < 60, ALL >= 60), (ALL >= 60, ALL < 60)],
        selection.PredefinedSplit(ALL < 60),
    ],
)
def test_positions_in_the_table_are_cut_down_to_the_development_rows(cv):
    drawn = given(cv)
    assert [(fold.repeat, fold.number) for fold in drawn.folds] == [(0, 0), (0, 1)]
    assert "cv_not_k_fold" not in [note.code for note in drawn.notes]
    assert np.array_equal(drawn.folds[0].train, ROWS[:48]) and "24 rows" in drawn.notes[0].message


def test_a_number_is_that_many_folds_once():
    assert len(given(np.int64(4), GROUPED).folds) == 4


def test_time_folds_that_keep_the_gap_are_taken():
    assert [fold.period for fold in given([(ALL[:40], ALL[44:80]), (ALL[:80], ALL[84:])], TIMED).folds] == [
        "11 to 19",
        "21 to 29",
    ]


@pytest.mark.parametrize(
    ("cv", "design", "message"),
    [
        ([(ALL[:62], ALL[60:]), HALVES[1]], PLAIN, "both trains and tests on 2 rows"),
        ([(ALL[:60], ALL[60:] + 1), HALVES[1]], PLAIN, "names row 120"),
        ([(ALL[:60] - 1, ALL[60:]), HALVES[1]], PLAIN, "names row -1"),
        ([([1, 1, 2], ALL[60:]), HALVES[1]], PLAIN, "more than once"),
        ([(ALL[:60], []), HALVES[1]], PLAIN, "no test rows"),
        ([(ALL[:60] / 2, ALL[60:]), HALVES[1]], PLAIN, "whole row positions"),
        ([(ROWS < 60, ROWS >= 60), HALVES[1]], PLAIN, "mask of 96 entries for 120 rows"),
        ([(ALL[:60], ALL[60::2]), HALVES[1]], PLAIN, "no test row of class 'yes'"),
        (HALVES[:1] * 3, PLAIN, "1 distinct fold"),
        ([1, 2, 3], PLAIN, "not a .train, test. pair"),
        ("kfold", PLAIN, "cannot be 'kfold'"),
        (selection.KFold, PLAIN, "cannot be"),
        (1, PLAIN, "at least 2"),
        (selection.GroupKFold(3), PLAIN, "group="),
        (selection.KFold(3, shuffle=True, random_state=0), GROUPED, "groups of 'site' on both sides"),
        (selection.TimeSeriesSplit(3), TIMED, "at least 2 before"),
        (HALVES, replace(TIMED, gap=None), "Fold 1 of cv= trains up to 29 and tests from 0"),
    ],
)
def test_unsound_folds_are_refused(cv, design, message):
    with pytest.raises(InputError, match=message):
        given(cv, design)
