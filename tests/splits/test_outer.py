import io
from itertools import product

import numpy as np
import pytest
from sklearn.model_selection import StratifiedGroupKFold

from bakeoff.errors import InputError
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Folds
from bakeoff.splits.inner import inner_folds, stopping_fold
from bakeoff.splits.outer import default_repeats, draw_folds


def classes_of(**counts):
    codes = np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), list(counts.values())))
    return Design(codes, tuple(counts), size=len(codes))


def draw(design, folds=None, repeats=None, seed=0):
    return draw_folds(design, np.arange(design.size), folds, repeats, seed)


def fold_count(drawn):
    return drawn.folds[-1].number + 1


def months(count, classes=None, **declared):
    """Twenty rows in each month from January 2023, the latest first."""
    starts = np.datetime64("2023-01") + np.arange(count).repeat(20)[::-1]
    times = (starts.astype("datetime64[D]") + np.arange(len(starts)) % 20).astype("datetime64[us]")
    names = () if classes is None else ("no", "yes")
    return Design(classes, names, times=times, time_name="sold", size=len(times), **declared)


def test_classes_of_90_24_and_6_take_five_folds_and_refuse_ten():
    design = classes_of(a=90, b=24, c=6)
    drawn = draw(design)
    assert (fold_count(drawn), len(drawn.folds), drawn.notes) == (5, 15, ())
    assert [design.class_counts(fold.test)[2] for fold in drawn.folds[:5]] == [2, 1, 1, 1, 1]
    assert {len(fold.test) for fold in drawn.folds} == {24}
    with pytest.raises(InputError, match=r"(?s)'c' has 6 rows, and 10 folds.*largest count that works is --folds 6"):
        draw(design, folds=10)


def test_each_repeat_tests_every_row_once_and_the_seed_decides_how():
    design = classes_of(a=70, b=33)
    folds = draw(design).folds
    assert [(fold.repeat, fold.number) for fold in folds] == list(product(range(3), range(5)))
    for start in (0, 5, 10):
        assert sorted(np.concatenate([fold.test for fold in folds[start : start + 5]])) == list(range(103))
    assert len({fold.test.tobytes() for fold in folds}) == 15
    assert np.array_equal(draw(design, repeats=1).folds[4].test, folds[4].test)
    assert not np.array_equal(draw(design, seed=1).folds[0].test, folds[0].test)


def test_repeats_fall_as_the_table_grows():
    assert [default_repeats(rows) for rows in (5_000, 5_001, 100_000, 100_001)] == [3, 2, 2, 1]


def test_the_default_count_falls_with_a_warning_that_names_the_class():
    drawn = draw(classes_of(gold=50, silver=50, platinum=3))
    assert fold_count(drawn) == 3 and drawn.notes[0].level == "warning" and "'platinum' has 3" in drawn.notes[0].message


def test_a_refusal_names_every_class_that_is_too_rare():
    with pytest.raises(
        InputError, match=r"(?s)'x' has 1 row and class 'y z' has 2 rows.*--drop-class x --drop-class 'y z'"
    ):
        draw(classes_of(a=50, x=1, b=50, **{"y z": 2}))


def test_two_folds_are_given_only_when_asked_for():
    with pytest.raises(InputError, match="3 folds need at least 3"):
        draw(classes_of(no=50, yes=2))
    assert fold_count(draw(classes_of(no=50, yes=2), folds=2)) == 2


def test_a_numeric_target_needs_two_test_rows_in_each_fold():
    assert fold_count(draw(Design(size=9))) == 4
    with pytest.raises(InputError, match="With 5 rows, 3 folds"):
        draw(Design(size=5))


def test_few_groups_lower_the_count_and_repeats_that_coincide_are_dropped():
    drawn = draw(Design(groups=np.arange(80) % 4, group_name="site", size=80))
    assert fold_count(drawn) == len(drawn.folds) == 4
    assert "4 groups of 'site'" in drawn.notes[0].message and "1 repeat, not 3" in drawn.notes[1].message
    with pytest.raises(InputError, match="2 groups of 'site'"):
        draw(Design(groups=np.arange(80) % 2, group_name="site", size=80))


def test_positives_in_three_groups_give_three_folds():
    groups = np.arange(300) % 30
    drawn = draw(Design((groups < 3).astype(int), ("no", "yes"), groups, "site", size=300))
    assert fold_count(drawn) == 3 and "'yes' is in 3 groups of 'site'" in drawn.notes[0].message


def test_every_fold_gets_every_class_whenever_an_exhaustive_search_can_do_it():
    rng, deals = np.random.default_rng(0), np.array(list(product(range(3), repeat=7)))
    outcomes = set()
    for _ in range(120):
        holds = rng.random((7, 4)) < 0.55
        groups, classes = np.nonzero(holds)
        possible = np.all([(deals == part) @ holds for part in range(3)], axis=(0, 2)).any()
        design = Design(classes, tuple("abcd"), groups, size=len(groups))
        outcomes.add(bool(possible))
        if possible:
            assert all(design.class_counts(fold.test).all() for fold in draw(design, 3, 1).folds)
        else:
            with pytest.raises(InputError):
                draw(design, 3, 1)
    assert outcomes == {True, False}


@pytest.mark.parametrize("group_count", [40, 600])
def test_group_folds_are_about_as_even_as_those_of_scikit_learn(group_count):
    rng = np.random.default_rng(group_count)
    groups = np.repeat(np.arange(group_count), np.ceil(rng.lognormal(2, 0.8, group_count)).astype(int))
    classes = (rng.random(len(groups)) < rng.beta(1, 4, group_count)[groups]).astype(int)
    design = Design(classes, ("no", "yes"), groups, size=len(groups))

    def unevenness(tests):
        return np.std([design.class_counts(test) / np.bincount(classes) for test in tests])

    theirs = unevenness(test for _, test in StratifiedGroupKFold(5).split(groups, classes, groups))
    assert unevenness(fold.test for fold in draw(design).folds) < theirs + 0.015


def test_rolling_origin_trains_on_all_that_came_before():
    design = months(12)
    drawn = draw(design)
    assert {fold.repeat for fold in drawn.folds} == {0}
    assert [(len(fold.train), len(fold.test)) for fold in drawn.folds] == [(40 * k, 40) for k in range(1, 6)]
    assert drawn.folds[0].period == "2023-03-01 to 2023-04-20"
    with pytest.raises(InputError, match="--repeats 2 cannot go with --time"):
        draw(design, repeats=2)


def test_periods_test_the_last_ones_in_turn():
    folds = draw(months(12, period="month"), folds=3).folds
    assert [(fold.period, len(fold.train)) for fold in folds] == [("2023-10", 180), ("2023-11", 200), ("2023-12", 220)]


def test_too_few_periods_lower_the_default_and_refuse_what_was_asked():
    assert fold_count(draw(months(5, period="month"))) == 4
    with pytest.raises(InputError, match=r"(?s)'sold' has 4 quarters.*--folds 3.*shorter --period"):
        draw(months(12, period="quarter"), folds=5)
    with pytest.raises(InputError, match=r"(?s)after a gap of 100d.*shorter --gap"):
        draw(months(6, period="month", gap=np.timedelta64(100, "D")))


def test_the_default_count_leaves_the_first_fold_two_times_to_tune_on():
    design = Design(times=2018.0 + np.arange(180) % 6, time_name="year", size=180)
    drawn = draw(design)
    assert fold_count(drawn) == 4 and "'year'" in drawn.notes[0].message
    assert len(inner_folds(design, drawn.folds[0].train, 3, 0)) == 1
    assert (
        fold_count(draw(design, folds=5)) == 5 and "--folds 4 or --trials 0" in draw(design, folds=5).notes[0].message
    )


def test_a_period_that_lacks_a_class_is_tested_with_its_neighbour():
    classes = np.arange(240) % 2
    classes[:20] = 0
    drawn = draw(months(12, classes, period="month"))
    assert [fold.period for fold in drawn.folds[-2:]] == ["2023-10", "2023-11 to 2023-12"]
    assert drawn.notes[0].level == "warning" and "lack class 'yes'" in drawn.notes[0].message


def test_time_folds_move_to_where_a_late_class_can_be_learnt_or_else_name_it():
    design = months(12, ((np.arange(240) < 100) & (np.arange(240) % 4 == 0)).astype(int))
    assert all(design.classes[fold.train].any() and design.classes[fold.test].any() for fold in draw(design).folds)
    with pytest.raises(InputError, match="class 'yes' has 3 rows, from 2023-12-01 to 2023-12-03"):
        draw(months(12, (np.arange(240) < 3).astype(int)))


def test_inner_folds_are_fewer_rather_than_lacking_a_class():
    design = classes_of(no=40, yes=2)
    assert [design.class_counts(fold.test)[1] for fold in inner_folds(design, np.arange(42), 3, 0)] == [1, 1]


def test_a_class_of_one_row_stays_in_training():
    design = classes_of(a=20, b=20, c=1)
    folds = [*inner_folds(design, np.arange(41), 3, 0), stopping_fold(design, np.arange(41), 0)]
    assert [design.class_counts(fold.train)[2] for fold in folds] == [1, 1, 1, 1]


def test_early_stopping_watches_a_fifth_and_under_time_the_latest():
    design = classes_of(no=160, yes=40)
    assert design.class_counts(stopping_fold(design, np.arange(200), 0).test).tolist() == [32, 8]
    assert stopping_fold(months(10, period="quarter"), np.arange(200), 0).test.tolist() == list(range(40))


def test_one_period_is_cut_between_its_times_but_one_time_cannot_be():
    assert len(inner_folds(months(1, period="month"), np.arange(20), 3, 0)) == 3
    with pytest.raises(InputError, match=r"(?s)1 distinct time of 'week'.*--trials 0"):
        inner_folds(Design(times=np.ones(30), time_name="week"), np.arange(30), 3, 0)


def test_saved_folds_are_plain_arrays_that_read_back_the_same():
    folds = Folds(np.array([400, 401]), draw(months(15, period="month"), folds=11).folds)
    saved = np.load(io.BytesIO(folds.to_npz()))
    assert set(saved) == {"holdout", *(f"{side}_0_{number}" for side in ("train", "test") for number in range(11))}
    again = Folds.from_npz(folds.to_npz())
    assert (
        again.to_npz() == folds.to_npz() and again.digest == folds.digest != Folds(np.array([400]), folds.folds).digest
    )
    assert again.folds[-1].period == "2024-03" and np.array_equal(again[-1][1], saved["test_0_10"])
    assert len(again) == len([(train, test) for train, test in again]) == 11
