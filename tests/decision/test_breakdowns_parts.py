"""Cutting a column into segments, a segment's interval, a curve's training rows and its forecasts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from bakeoff.decision.bootstrap import Bootstrap, RepeatPredictions
from bakeoff.decision.forecasts import Extrapolation
from bakeoff.decision.segmenting import segment_labels
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.prediction import Prediction
from bakeoff.runs.descriptions import CurvePoint
from bakeoff.splits.design import Design
from bakeoff.splits.inner import training_share


def sizes(values):
    return segment_labels(pd.Series(values)).value_counts().to_dict()


def test_numbers_and_dates_are_binned_small_levels_pooled_and_blanks_kept():
    quartiles = {"0 to 49": 50, "50 to 99": 50, "100 to 149": 50, "150 to 199": 50}
    assert sizes([*range(200), None]) == quartiles | {"(blank)": 1}
    assert sizes([0] * 500 + list(range(1, 91))) == {"0": 500, "1 to 30": 30, "31 to 60": 30, "61 to 90": 30}
    assert list(sizes(pd.date_range("2024-01-01", periods=60))) == [
        "2024-01-01 to 2024-01-30",
        "2024-01-31 to 2024-02-29",
    ]
    assert sizes(["(blank)"] * 40 + ["b", "c", None]) == {"(blank)": 40, "(2 other values)": 2, "((blank))": 1}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=40))
def test_every_row_has_a_segment_and_equal_values_share_one(values):
    column = pd.Series(values * 3, dtype=float)
    labels = segment_labels(column, fewest_rows=4, most_levels=5)
    assert labels.value_counts().min() > 0 and not labels.isna().any()
    assert (pd.Series(labels).groupby(column, dropna=False).nunique() == 1).all()


def mae_of(errors, design, repeats=1, weights=None):
    repeat = RepeatPredictions(np.arange(len(errors)), {"model": Prediction("value", errors)})
    scorer, y = scorer_for("mae", "regression"), np.zeros(len(errors))
    return Bootstrap([repeat] * repeats, scorer, y, weights, design, 0, 1000, is_segment=True).score("model", 0.05)


def test_an_interval_counts_a_row_once_however_often_it_is_tested_or_copied():
    errors = np.random.default_rng(0).random(100)
    once = mae_of(errors, Design())
    assert once.se == pytest.approx(stats.sem(errors), rel=0.1)
    assert mae_of(errors, Design(), repeats=3).se == pytest.approx(once.se)
    assert mae_of(errors, Design(), weights=np.full(100, 50.0)).se == pytest.approx(once.se)
    copies = np.repeat(np.arange(100), 5)
    assert mae_of(errors[copies], Design(groups=copies)).se == pytest.approx(once.se, rel=0.1)
    assert mae_of(errors, Design(groups=np.arange(100) % 4)) is None
    assert mae_of(np.sort(errors), Design(times=np.arange(100.0))).se > 2 * once.se


@pytest.mark.parametrize(("metric", "truth"), [("mae", np.exp(0.5)), ("rmse", np.exp(1))])
@pytest.mark.parametrize("rows", [30, 200])
def test_a_segments_interval_covers_with_lognormal_errors(metric, truth, rows):
    random, scorer, covered = np.random.default_rng(0), scorer_for(metric, "regression"), []
    for errors in random.lognormal(size=(300, rows)):
        repeat = RepeatPredictions(np.arange(rows), {"model": Prediction("value", errors)})
        segment = Bootstrap([repeat] * 2, scorer, np.zeros(rows), None, Design(), 0, 200, is_segment=True)
        low, high = segment.interval("model", 0.05)
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.93


def test_a_share_is_whole_groups_or_the_latest_times_and_lies_inside_a_larger_one():
    rows, groups, classes = np.arange(40, 440), np.arange(440) // 4, (np.arange(440) % 40 == 0).astype(int)
    quarter, half = (training_share(Design(classes, groups=groups), rows, share, 0) for share in (0.25, 0.5))
    assert set(quarter) < set(half) < set(rows)
    assert len(half) == 200 and classes[half].sum() == 5
    assert set(np.unique(groups[quarter], return_counts=True)[1]) == {4}
    assert training_share(Design(times=groups.astype(float)), rows, 0.25, 0).tolist() == list(range(340, 440))
    assert training_share(Design((np.arange(440) < 50).astype(int), times=groups.astype(float)), rows, 0.5, 0) is None


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("line", "trees", "noise", "expected"),
    [
        ((0.80, 0.801), (0.70, 0.79), 0.001, ["no", "yes"]),
        ((0.70, 0.80), (0.70, 0.701), 0.001, ["yes", "no"]),
        # Trees that are far behind, but still learning, are not ruled out.
        ((0.70, 0.80), (0.60, 0.70), 0.001, ["yes", "cannot_tell"]),
        ((0.80, 0.801), (0.70, 0.79), 0.1, ["cannot_tell", "cannot_tell"]),
        ((0.80, 0.75), (0.50, 0.50), 0.0, ["cannot_tell", "cannot_tell"]),
    ],
)
def test_forecasts_follow_the_curves_and_give_way_to_noise(line, trees, noise, expected, sign):
    wobble, points = noise * np.array([-1, 1, 0, 1, -1]), []
    for name, (fewer, full), side in (("line", line, 1), ("trees", trees, -1)):
        for share, scores in ((0.25, np.full(5, fewer)), (1.0, full + side * wobble)):
            points.append(CurvePoint(name, int(800 * share), 0, 0, share, tuple(sign * scores)))
    forecasts = Extrapolation(points, {"line": "linear", "trees": "trees"}, 0.01, sign, 0.25).forecasts("line", 1234)
    assert [forecast.answer for forecast in forecasts] == expected
    assert {forecast.rows for forecast in forecasts} == {4900}


def auc_of(y, values, **design):
    repeat = RepeatPredictions(np.arange(len(y)), {"model": Prediction("ranking", values)})
    bootstrap = Bootstrap(
        [repeat], scorer_for("roc_auc", "binary"), y, None, Design(y, **design), 0, 200, is_segment=True
    )
    return bootstrap.score("model", 0.05)


@pytest.mark.parametrize("design", [{}, {"times": np.arange(1_000.0)}, {"groups": np.arange(1_000) % 12}])
def test_blocks_of_independent_rows_leave_an_auc_about_as_sure_as_it_is(design):
    y, samples = np.arange(1_000) % 5 // 4, np.random.default_rng(0).normal(size=(200, 1_000))
    true_se = np.std([roc_auc_score(y, y + noise) for noise in samples])
    assert auc_of(y, y + samples[0], **design).se == pytest.approx(true_se, rel=0.5)


def test_a_perfect_ranking_of_a_few_groups_is_not_certain():
    groups = np.arange(1_000) % 12
    assert auc_of(groups % 2, groups % 2 + 0.0, groups=groups).se == pytest.approx(1 / 6)
