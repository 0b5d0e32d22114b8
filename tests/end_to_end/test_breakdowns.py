"""Segments, the gains table and the learning curve, from a table to the report."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import bakeoff
from bakeoff import cli
from tests.support import QUICK, churn_table, note_codes, rows_seen, spy


def customers(rows=900):
    """Contracts differ much in their risk, and in the rarest the effect of `spend` is reversed."""
    random = np.random.default_rng(0)
    contract = random.choice(["month", "year", "trial"], rows, p=[0.45, 0.43, 0.12])
    spend = random.integers(-3, 4, rows)
    odds = np.select([contract == "month", contract == "year"], [1.5 + 0.7 * spend, -2 + 0.7 * spend], -2 * spend)
    y = (random.random(rows) < 1 / (1 + np.exp(-odds))).astype(int)
    desk = np.where((y == 0) & (random.random(rows) < 0.2), "quiet", np.where(spend > 0, "<b>busy", None))
    return pd.DataFrame({"contract": contract, "spend": spend, "desk": desk, "w": random.integers(1, 4, rows), "y": y})


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    # The old rule is wrong for most contracts, and right for the rarest.
    table, out = customers().eval("old = 0.5 - spend / 10"), tmp_path_factory.mktemp("run")
    options = {"weight": "w", "drop": "desk", "incumbent_column": "old", "metric": "roc_auc", **QUICK, "repeats": 2}
    options["ignore"] = "incumbent_reversed"
    return bakeoff.compare(table, "y", models=["logreg"], by=["Contract", "desk"], jobs=1, out=out, **options)


def test_segment_scores_equal_scikit_learns_with_weights_and_ties(result):
    table = customers().fillna("(blank)")
    predictions = result.predictions.join(table, on="row")
    scored = result.segments.dropna(subset="value")
    assert len(scored) == 5 * 3
    for score in scored.itertuples():
        own = predictions[(predictions["model"] == score.model) & (predictions[score.column] == score.level)]
        each = [roc_auc_score(one.y, one.probability, sample_weight=one.w) for _, one in own.groupby("repeat")]
        assert score.value == pytest.approx(np.mean(each))
        assert score.low < score.value < score.high
        assert score.rows == own["row"].nunique()


def test_the_terminal_explains_a_lower_score_an_undefined_one_and_a_loss(result):
    text = " ".join(result.report().split())
    assert "gets credit for telling the segments apart" in text
    assert "ROC-AUC is undefined where" in text
    losses = [note["message"] for note in result.to_dict()["notes"] if note["code"] == "segment_loss"]
    assert sum("'contract'" in loss for loss in losses) == 1
    assert "'logreg' clearly loses to 'old' where 'contract' is 'trial'" in text
    assert "<b>busy" not in (result.folder / "report.html").read_text(encoding="utf-8")


def test_a_report_by_another_column_keeps_the_plan_and_the_decision(result, tmp_path, capsys):
    folder, before = shutil.copytree(result.folder, tmp_path / "run"), result.to_dict()
    assert cli.main(["report", str(folder), "--by", "spnd"]) == 2
    assert "spend" in capsys.readouterr().err
    assert cli.main(["report", str(folder), "--by", "w"]) == 0
    after = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    assert {row["level"] for row in after["segments"]} == {"1", "2", "3"}
    assert all(after[key] == before[key] for key in ("decision", "plans_tried", "holdout", "scores"))
    assert cli.main(["report", str(folder), "--by", "contract", "--by", "desk"]) == 0
    assert bakeoff.load(folder).to_dict() == before


def test_a_released_folder_can_be_reported_by_a_column(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "format_1.zip", tmp_path)
    before = bakeoff.load(tmp_path).to_dict()
    assert cli.main(["report", str(tmp_path), "--by", next(iter(before["data"]["features"]))]) == 0
    after = bakeoff.load(tmp_path)
    assert after.segments.groupby("model")["rows"].sum().eq(before["design"]["development_rows"]).all()
    assert after.segments["value"].notna().any()
    assert all(after.to_dict()[key] == before[key] for key in ("decision", "holdout", "scores"))


def test_an_unknown_column_is_refused_before_any_fit(tmp_path):
    with pytest.raises(bakeoff.InputError, match="no column 'plam' for --by"):
        bakeoff.compare(churn_table(), "churned", models={"spy": spy(tmp_path / "log")}, by="plam", **QUICK)
    assert rows_seen(tmp_path / "log") == []


def test_profit_by_segment_uses_each_folds_threshold_and_gains_reach_the_terminal(result):
    table, metric = churn_table(), "profit@tp=5,fp=-2"
    run = bakeoff.compare(table, "churned", models=["logreg"], metric=metric, by="plan", jobs=1, **QUICK)
    cuts = {row["fold"]: row["thresholds"][metric] for row in run.to_dict()["scores"] if row["model"] == "logreg"}
    rows = run.predictions.query("model == 'logreg'").join(table["plan"], on="row")
    amounts = np.where(rows["actual"] == "yes", 5, -2)
    gained = rows.assign(gain=amounts * (rows["probability"] >= rows["fold"].map(cuts)), amount=amounts)
    found = run.segments.query("model == 'logreg'").set_index("level")["value"]
    assert found.to_dict() == pytest.approx(gained.groupby("plan")["gain"].mean().to_dict())
    everyone = next(line.split() for line in run.report().splitlines() if line.startswith("100%"))
    assert float(everyone[-1].replace(",", "")) == pytest.approx(1000 * amounts.mean(), abs=0.6)
    assert "of all positives" not in str(result)
    assert "of all positives" in (result.folder / "report.md").read_text(encoding="utf-8")


def test_the_curve_refits_only_smaller_shares_of_the_first_repeat(tmp_path):
    table, log = churn_table(400), tmp_path / "log"
    options = {"folds": 3, "repeats": 2, "trials": 0, "jobs": 1, "metric": "roc_auc"}
    run = bakeoff.compare(table, "churned", models={"spy": spy(log)}, learning_curve=True, **options)
    curve, fits = run.to_dict()["learning_curve"], rows_seen(log)
    assert [point["rows"] for point in curve] == pytest.approx([27, 53, 107, 213], abs=1)
    assert len(fits) == 6 + 3 * 3
    numbers, y = table.select_dtypes("number").fillna(0), table["churned"] == "yes"
    for point in curve:
        for (train, test), score in zip(run.folds[:3], point["scores"], strict=True):
            [rows] = [sorted(fit) for fit in fits if fit <= set(train) and abs(len(fit) - point["rows"]) <= 1]
            chances = LogisticRegression().fit(numbers.iloc[rows], y[rows]).predict_proba(numbers.iloc[test])[:, 1]
            assert score == pytest.approx(roc_auc_score(y[test], chances))
    assert "Learning curve" in run.report()


def test_a_curve_on_too_few_rows_cannot_tell():
    run = bakeoff.compare(churn_table(100), "churned", models=["logreg"], learning_curve=True, jobs=1, **QUICK)
    assert [forecast["answer"] for forecast in run.to_dict()["forecasts"]] == ["cannot_tell"]
    assert "learning_curve_gap" in note_codes(run)


def test_segments_of_the_time_column_cover_the_tested_rows_and_a_curve_follows_time():
    table = churn_table(400).assign(day=pd.date_range("2024-01-01", periods=400))
    options = {"time": "day", "by": "day", "metric": "mae", "learning_curve": True, "folds": 3, "trials": 0, "jobs": 1}
    run = bakeoff.compare(table, "spend", models=["ridge"], **options)
    rows = run.predictions.query("model == 'ridge'").join(table["day"], on="row")
    segments = run.segments.query("model == 'ridge'")
    assert segments["rows"].sum() == len(rows)
    for score in segments.itertuples():
        own = rows[rows["day"].between(*score.level.split(" to "))]
        assert score.value == pytest.approx((own["actual"] - own["prediction"]).abs().mean())
    assert "a longer history" in " ".join(run.report().split())
