import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bakeoff
from bakeoff.findings.last_value import UNKNOWN, latest_known
from bakeoff.splits.design import Design


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2)), min_size=1), st.integers(0, 3), st.booleans())
def test_the_latest_known_row_is_the_one_that_a_plain_search_finds(rows, gap, grouped):
    times, groups = np.array(rows).T
    found = latest_known(Design(times=times.astype(float), groups=groups if grouped else None, gap=gap or None))
    for row, (time, group) in enumerate(rows):
        known = [other for other in range(len(rows)) if times[other] < time and times[other] <= time - gap]
        own = [other for other in known if grouped and groups[other] == group]
        assert found[row] == max(own or known, key=lambda other: (times[other], other), default=UNKNOWN)


def warnings_about(y, model, **options):
    noise = np.random.default_rng(1).normal(size=len(y))
    table = pd.DataFrame({"day": pd.date_range("2025-01-01", periods=len(y)), "x": noise, "y": y})
    result = bakeoff.compare(table, "y", time="day", models=[model], trials=0, folds=3, jobs=1, **options)
    return result, [note["message"] for note in result.to_dict()["notes"] if note["code"] == "last_value_wins"]


def test_a_random_walk_draws_the_warning_with_the_error_of_its_steps():
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    result, [message] = warnings_about(walk, "ridge", metric="mae")
    expected = np.mean([np.abs(walk[test] - walk[test - 1]).mean() for _, test in result.folds])
    assert f"is {expected:.4g}," in message


@pytest.mark.parametrize(("gap", "warns"), [(None, True), ("10d", False)])
def test_classes_that_come_in_spells_draw_it_unless_the_gap_outlasts_them(gap, warns):
    _, messages = warnings_about(np.arange(200) // 10 % 2, "logreg", metric="log_loss", gap=gap)
    assert bool(messages) == warns
