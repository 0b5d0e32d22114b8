"""Rates by group equal a direct count of the out-of-fold calls, and only a real gap is named."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import bakeoff
from bakeoff.decision.bootstrap import RepeatPredictions
from bakeoff.decision.rates import rate_fields, rates_of
from bakeoff.metrics.prediction import Prediction
from bakeoff.report.sections.segments import largest_gap
from bakeoff.runs.descriptions import SegmentScore
from bakeoff.splits.design import Design

QUICK = {"folds": 3, "repeats": 1, "trials": 0, "jobs": 1, "by": ["sex", "coin"], "drop": ["sex", "coin"]}


def applicants(rows=1200):
    """The one feature understates a woman's merit."""
    random = np.random.default_rng(0)
    sex, merit = random.choice(["f", "m"], rows), random.normal(size=rows)
    table = pd.DataFrame({"score": merit - (sex == "f"), "sex": sex, "coin": random.choice(["heads", "tails"], rows)})
    return table.assign(y=merit + random.normal(0, 0.5, rows), w=random.integers(1, 4, rows))


@pytest.mark.parametrize("metric", ["roc_auc", "cost@fp=1,fn=4", "f1@threshold=0.3"])
def test_rates_are_those_of_the_calls_at_the_metrics_threshold(metric):
    table = applicants().eval("y = y > 0.3")
    result = bakeoff.compare(table, "y", models=["logreg"], metric=metric, weight="w", **QUICK)
    said = result.predictions.query("model == 'logreg'").join(table[["sex", "w"]], on="row")
    threshold = {"roc_auc": 0.5, "f1@threshold=0.3": 0.3}.get(metric) or said["threshold"]
    for level, rows in said.assign(called=said["probability"] >= threshold).groupby("sex"):
        (_, fpr), (_, tpr) = confusion_matrix(rows["actual"], rows["called"], sample_weight=rows["w"], normalize="true")
        means = np.average(rows[["called", "probability", "actual"]].astype(float), axis=0, weights=rows["w"])
        expected = dict(zip(["selected", "mean_predicted", "mean_actual"], means, strict=True), tpr=tpr, fpr=fpr)
        [ours] = [one for one in result.to_dict()["segments"] if (one["level"], one["model"]) == (level, "logreg")]
        assert ours["rates"] == pytest.approx(expected)
        assert all(low <= expected[name] <= high for name, (low, high) in ours["rate_intervals"].items())
    report = " ".join(result.report().split())
    assert "where sex is m, against" in report and "between the segments of coin is beyond chance" in report


def test_a_threshold_that_is_set_for_a_recall_is_one_for_all_groups():
    table = applicants().drop(columns="w").eval("y = y > 0.3")
    result = bakeoff.compare(table, "y", models=["logreg"], metric="precision@recall=0.8", **QUICK)
    rates = result.segments.query("model == 'logreg' and column == 'sex'").set_index("level")
    # The best precision may come at a little more recall than was asked for.
    assert 0.8 <= np.average(rates["tpr"], weights=rates["rows"] * rates["mean_actual"]) < 0.83
    assert rates.loc["m", "tpr"] > rates.loc["f", "tpr"] + 0.2


def test_a_number_has_its_means_and_its_gap_is_in_the_error():
    result = bakeoff.compare(applicants().drop(columns="w"), "y", models=["ridge"], **QUICK)
    assert list(result.segments.columns[-3:]) == ["remark", "mean_predicted", "mean_actual"]
    assert "ridge's mean of predicted less actual: 0." in " ".join(result.report().split())


def test_groups_that_are_treated_alike_are_seldom_said_to_differ():
    random, sizes, alarms = np.random.default_rng(0), {"a": 60, "b": 150, "c": 400}, 0
    for _ in range(60):
        segments = []
        for level, rows in sizes.items():
            y = (random.random(rows) < 0.3).astype(int)
            said = {"m": Prediction("probability", np.clip(0.3 + 0.3 * y + random.normal(0, 0.15, rows), 0, 1))}
            design = Design(classes=y, class_names=("no", "yes"), size=rows, rows_in_use=rows)
            rates = rates_of([RepeatPredictions(np.arange(rows), said)], y, None, design, 0, 50)
            segments.append(SegmentScore("g", level, "m", rows, None, None, None, **rate_fields(rates, "m", 0.05 / 3)))
        alarms += largest_gap(segments).startswith("The largest")
    assert alarms <= 5
