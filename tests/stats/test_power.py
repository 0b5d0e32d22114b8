import numpy as np
import pytest
from scipy import stats

from bakeoff.stats.estimate import Interval, agreement, rows_to_fit, rows_to_settle


@pytest.mark.parametrize("true_lead", [0.0, 0.02, 0.05])
def test_the_range_brackets_the_rows_that_settle_a_difference_of_means(true_lead):
    random, margin = np.random.default_rng(0), 0.01

    def measure(rows):
        se = 0.4 / np.sqrt(rows)
        return abs(random.normal(true_lead, se)), 2 * se

    def settled(lead, reach):
        return reach - lead <= margin

    firsts = [measure(400) for _ in range(2000)]
    ranges = [rows_to_settle(400, -lead, reach, margin) for lead, reach in firsts if not settled(lead, reach)]
    at_low, at_high = np.mean([[settled(*measure(rows)) for rows in both] for both in ranges], axis=0)
    assert 0.2 < at_low < at_high
    assert at_high > 0.8


@pytest.mark.parametrize(("behind", "margin"), [(0.0, 0.0), (-0.01, 0.0), (0.0, 0.001)])
def test_no_figure_is_given_where_it_cannot_be_known(behind, margin):
    assert rows_to_settle(400, behind, 0.05, margin) is None


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.2])
def test_the_rows_that_a_check_asks_for_pass_four_times_in_five_at_any_alpha(alpha):
    z, margin = stats.norm.isf(alpha / 2), 0.02
    se = 1 / np.sqrt(rows_to_fit(100, z / np.sqrt(100), margin, alpha))
    assert stats.norm.cdf(margin - z * se, scale=se) == pytest.approx(0.8)


def test_only_the_sides_that_face_each_other_decide_whether_two_scores_agree():
    earlier = Interval(10, 9, 14)
    found = [agreement(Interval(value, value - 3, value + 3), earlier, 0, -1) for value in (6, 14.9, 15.1)]
    assert found == ["better", "agrees", "worse"]
    assert agreement(Interval(16, 13, 19), earlier, 6, -1) == "agrees"
