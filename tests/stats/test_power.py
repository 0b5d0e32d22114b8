import numpy as np
import pytest

from bakeoff.stats.power import rows_to_settle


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
