import numpy as np
import pytest

from bakeoff.stats import bootstrap
from bakeoff.stats.bootstrap import draw_weights, variance_of_draws


def all_draws(units, strata, seed=0, draws=2000):
    return np.vstack(list(draw_weights(np.array(units), np.array(strata), seed, draws)))


def test_each_class_keeps_its_count():
    strata = np.array([0, 1, 0, 0, 2, 1, 0])
    weights = all_draws(range(7), strata)
    for stratum, count in enumerate([4, 2, 1]):
        assert (weights[:, strata == stratum].sum(axis=1) == count).all()
    assert weights.mean(axis=0) == pytest.approx(np.ones(7), abs=0.08)


def test_a_group_is_drawn_whole():
    weights = all_draws([7, 3, 7, 9, 3, 7], [0] * 6)
    assert (weights[:, [0, 0, 1]] == weights[:, [2, 5, 4]]).all()
    assert (weights[:, [0, 1, 3]].sum(axis=1) == 3).all()


def test_the_variance_of_a_mean_is_the_textbook_one():
    values = np.random.default_rng(0).normal(size=10)
    means = all_draws(range(10), [0] * 10, draws=20_000) @ values / 10
    assert variance_of_draws(means, 10) == pytest.approx(values.var(ddof=1) / 10, rel=0.03)


def test_a_large_table_is_drawn_in_bounded_chunks():
    rows = np.arange(100_000)
    sizes = [chunk.size for chunk in draw_weights(rows, rows % 2, 0, 12)]
    assert sum(sizes) == 12 * len(rows)
    assert max(sizes) <= bootstrap.CELLS_PER_CHUNK


def test_no_variance_from_one_unit_or_from_mostly_undefined_draws():
    assert variance_of_draws(np.array([1.0, 1.0, 1.0]), 1) is None
    assert variance_of_draws(np.array([1.0, 2.0, np.nan, np.nan, np.nan]), 9) is None
