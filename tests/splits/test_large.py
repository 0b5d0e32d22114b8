"""One split for a large table: what it keeps apart, and when the usual folds are drawn in its place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.options import Options
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Folds
from bakeoff.splits.large import is_large, large_folds

ROWS = np.arange(20_000)


def drawn(design, **options):
    return Folds(np.empty(0, int), large_folds(design, ROWS, Options.of(options)).folds)


def classes(*rare):
    codes = np.repeat(np.arange(len(rare) + 1), [len(ROWS) - sum(rare), *rare])
    return Design(np.random.default_rng(0).permutation(codes), tuple(map(str, range(len(rare) + 1))))


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(400, 5000))
def test_every_row_is_used_once_and_no_group_is_cut(seed, count):
    groups = np.random.default_rng(seed).integers(count, size=len(ROWS))
    folds = drawn(Design(groups=groups), seed=seed)
    parts = [folds.folds[0].train, *(fold.test for fold in folds.folds)]
    assert folds.is_one_split and np.array_equal(np.sort(np.concatenate(parts)), ROWS)
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    assert len(parts[0]) == pytest.approx(16_000, rel=0.02)


def test_along_time_the_blocks_follow_the_training_rows_and_the_gap():
    times = np.random.default_rng(0).integers(1000, size=len(ROWS)).astype(float)
    folds = drawn(Design(times=times, gap=30.0))
    assert folds.is_one_split and times[folds.folds[0].train].max() + 30 <= times[folds.folds[0].test].min()
    assert all(times[a.test].max() < times[b.test].min() for a, b in zip(folds.folds, folds.folds[1:], strict=False))


def test_a_very_rare_class_is_trained_on_and_needs_every_block_only_under_a_metric_of_classes():
    design = classes(5000, 7)
    folds = drawn(design)
    assert folds.is_one_split and design.class_counts(folds.folds[0].train)[2] == 6
    assert not drawn(design, metric="macro_f1").is_one_split


@pytest.mark.parametrize("design", [classes(150), Design(groups=ROWS % 30), Design(times=(ROWS % 8).astype(float))])
def test_too_few_rare_rows_groups_or_times_get_one_repeat_of_five_folds(design):
    folds = drawn(design)
    assert len(folds) == len(folds.fits) == 5


def test_any_word_about_the_folds_prevails():
    assert is_large(20_000, Options.of({"trials": 9})) and not is_large(19_999, Options.of({}))
    assert not any(is_large(10**6, Options.of(asked)) for asked in ({"folds": 5}, {"repeats": 1}, {"test": "rowwise"}))
