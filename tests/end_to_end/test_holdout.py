"""One look at the holdout, and the record that remembers it."""

import pickle
import shutil

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import bakeoff
from tests.support import QUICK, QUICK_FLAGS, note_codes

RUN = ["--target", "churned", "--models", "logreg", *QUICK_FLAGS, "--format", "json"]


@pytest.mark.parametrize("change", ["seed", "share", "file name", "feature"])
def test_a_changed_plan_meets_the_record_of_the_opening(shell, churn, change):
    first = shell("run", "churn.csv", *RUN, "--confirm").json()
    assert first["holdout"]["opened"] == 1 and first["holdout"]["scores"]
    churn.to_csv("renamed.csv", index=False)
    churn.assign(extra=np.sin(np.arange(240))).to_csv("wider.csv", index=False)
    again = {
        "seed": ["churn.csv", "--seed", "1"],
        "share": ["churn.csv", "--holdout", "0.21"],
        "file name": ["renamed.csv"],
        "feature": ["wider.csv"],
    }[change]
    second = shell("run", *again, *RUN, "--confirm")
    assert second.json()["holdout"]["opened"] == 1
    if change == "file name":
        assert (second.status, second.json()["holdout"]) == (0, first["holdout"])
        return
    assert second.status == 2 and "--reopen" in second.err and not second.json()["holdout"]["scores"]
    folder = first["plan"]["out"]
    reopened = shell("confirm", folder, "--reopen", "a *new* idea", "--format", "json").json()
    assert reopened["holdout"]["opened"] == 2 and reopened["holdout"]["scores"]
    assert reopened["plans_tried"] == 2
    assert "a *new* idea" in " ".join(shell("report", folder).out.split())


def test_the_holdout_score_is_that_of_the_confirmed_model(churn, tmp_path):
    result = bakeoff.compare(churn, "churned", models=["logreg", "lightgbm"], out=tmp_path, **QUICK | {"trials": 2})
    confirmed = result.confirm()
    sealed = churn.iloc[result.folds.holdout]
    chosen, rival = confirmed.to_dict()["holdout"]["scores"]
    assert confirmed.decision == result.decision
    assert (chosen["model"], rival["model"]) == ("logreg", "lightgbm")
    for model in (confirmed.model, pickle.loads((tmp_path / "model.pkl").read_bytes()), bakeoff.load(tmp_path).model):
        expected = roc_auc_score(sealed["churned"] == "yes", model.predict_proba(sealed)[:, 1])
        assert chosen["low"] < chosen["value"] == pytest.approx(expected)
    assert result.confirm().to_dict()["holdout"] == confirmed.to_dict()["holdout"]


def test_the_confirmed_model_carries_its_threshold(churn):
    confirmed = bakeoff.compare(churn, "churned", models=["logreg"], metric="precision@recall=0.9", **QUICK).confirm()
    point, sealed = confirmed.to_dict()["holdout"]["operating_point"], churn.iloc[confirmed.folds.holdout]
    called = confirmed.model.predict(sealed) == "yes"
    assert point["threshold"] < 0.4
    assert (called == (confirmed.model.predict_proba(sealed)[:, 1] >= point["threshold"])).all()
    assert point["recall"] == pytest.approx(called[sealed["churned"] == "yes"].mean())


def test_a_final_fit_that_fails_leaves_the_holdout_sealed(churn, tmp_path):
    class Small(LogisticRegression):
        def fit(self, X, y):
            assert len(X) < 150
            return super().fit(X, y)

    result = bakeoff.compare(churn, "churned", models={"small": Small}, out=tmp_path, **QUICK)
    with pytest.raises(bakeoff.RunError, match="still sealed"):
        result.confirm()
    assert (
        bakeoff.compare(churn, "churned", models=["logreg"], out=tmp_path, **QUICK).to_dict()["holdout"]["opened"] == 0
    )


def test_a_holdout_that_an_earlier_plan_trained_on_draws_a_warning(churn, tmp_path):
    def codes(share):
        return note_codes(bakeoff.compare(churn, "churned", models=["logreg"], holdout=share, out=tmp_path, **QUICK))

    assert "holdout_trained_on" not in codes(0.2)
    assert "holdout_trained_on" in codes(0.3)


def test_a_loaded_run_of_python_objects_asks_for_them_to_confirm(churn, tmp_path):
    models = {"mine": lambda: LogisticRegression(C=0.3), "lightgbm": "lightgbm"}
    bakeoff.compare(churn, "churned", models=models, out=tmp_path, **QUICK)
    with pytest.raises(bakeoff.InputError, match=r"'mine'(.|\n)*models="):
        bakeoff.load(tmp_path).confirm()
    confirmed = bakeoff.load(tmp_path, models={"mine": models["mine"]}).confirm()
    assert confirmed.to_dict()["holdout"]["scores"][0]["model"] == "mine"
    again = bakeoff.compare(churn, "churned", models=models, out=tmp_path, **QUICK).confirm()
    assert again.to_dict()["holdout"]["opened"] == 1


def test_a_python_models_name_may_hold_what_an_option_cannot(churn, tmp_path):
    models = {"LR(C=0.1, tol=1)": LogisticRegression(C=0.1), "a=b": "logreg"}
    bakeoff.compare(churn, "churned", models=models, out=tmp_path, **QUICK)
    scores = bakeoff.load(tmp_path, models=models).confirm().to_dict()["holdout"]["scores"]
    assert {score["model"] for score in scores} == models.keys()


def test_a_holdout_file_is_sealed_and_outlives_its_source(shell, churn, tmp_path):
    churn[:180].to_csv("train.csv", index=False)
    churn[180:][churn.columns[::-1]].to_csv("test.csv", index=False, sep=";")
    first = shell("run", "train.csv", *RUN, "--holdout-file", "test.csv", "--out", "run").json()
    assert (first["data"]["rows"], first["holdout"]["rows"]) == (180, 60)
    for name in ("train.csv", "test.csv"):
        (tmp_path / name).unlink()
    [score] = shell("confirm", "run", "--format", "json").json()["holdout"]["scores"]
    probability = bakeoff.load("run").model.predict_proba(churn[180:])[:, 1]
    assert score["value"] == pytest.approx(roc_auc_score(churn["churned"][180:] == "yes", probability))
    assert shell("run", "run/plan.toml", "--seed", "3", "--confirm").status == 2


def test_production_scores_are_compared_on_the_same_rows(churn):
    table = churn.assign(live=1 / (1 + np.exp(-(1.6 * churn["spend"] - churn["calls"] + (churn["plan"] == "pro") - 1))))
    result = bakeoff.compare(table, "churned", models=["logreg"], incumbent_column="live", **QUICK | {"trials": 2})
    record, y = result.confirm().to_dict(), table["churned"] == "yes"
    expected = [roc_auc_score(y[test], table["live"][test]) for _, test in result.folds]
    assert result.scores.query("model == 'live' and round == 2")["roc_auc"].tolist() == pytest.approx(expected)
    assert "live" not in record["data"]["features"] and result.decision.model == "live"
    assert any("before the labels were known" in note["message"] for note in record["notes"])
    sealed = result.folds.holdout
    assert record["holdout"]["scores"][0]["value"] == pytest.approx(roc_auc_score(y[sealed], table["live"][sealed]))


def test_confirm_refuses_a_model_file_that_was_edited_since(shell, tmp_path):
    source = "from sklearn.linear_model import LogisticRegression\n\ndef make():\n    return LogisticRegression(C={})\n"
    (tmp_path / "mine.py").write_text(source.format(1))
    arguments = ["run", "churn.csv", "--target", "churned", "--models", "m=mine.py:make", *QUICK_FLAGS, "--out", "run"]
    before = shell(*arguments, "--format", "json").json()
    (tmp_path / "mine.py").write_text(source.format(0.001))
    refused = shell("confirm", "run")
    assert refused.status == 2 and "has changed" in refused.err
    after = shell(*arguments, "--format", "json")
    assert "3 jobs to run, 3 reused" in after.err
    assert after.json()["scores"][0]["metrics"] != before["scores"][0]["metrics"]


@pytest.mark.parametrize("rival", [{}, {"weak": lambda: LogisticRegression(C=1e-4)}], ids=["gone", "changed"])
def test_the_same_decision_among_other_rivals_gets_its_stored_score_and_not_theirs(churn, tmp_path, rival):
    def compare(**models):
        models = {"logreg": "logreg"} | models
        return bakeoff.compare(churn, "churned", models=models, metric="log_loss", out=tmp_path, **QUICK)

    first = compare(weak=lambda: LogisticRegression(C=1e-5)).confirm().to_dict()["holdout"]
    again = compare(**rival).confirm()
    held = again.to_dict()["holdout"]
    assert [score["model"] for score in first["scores"]] == ["logreg", "weak"]
    assert (held["opened"], held["scores"], held["differences"]) == (1, first["scores"][:1], [])
    assert "holdout_other_rivals" in note_codes(again) and again.to_dict()["plans_tried"] == 2


def test_a_metric_spelt_another_way_is_the_same_decision(shell):
    first = shell("run", "churn.csv", *RUN, "--metric", "ROC-AUC", "--confirm", "--out", "run").json()
    again = shell("run", "run/plan.toml", "--confirm", "--format", "json")
    assert (again.status, again.json()["holdout"], again.json()["plans_tried"]) == (0, first["holdout"], 1)


def test_confirm_refuses_a_holdout_file_or_a_metric_that_changed_since(shell, churn, tmp_path):
    for name, rows in {"train": churn[:160], "a": churn[160:200], "b": churn[200:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    source = "import bakeoff\n\nhits = bakeoff.Metric('hits', lambda y, p: ((p > {}) == y).mean())\n"
    (tmp_path / "own.py").write_text(source.format(0.5))
    asked = ["train.csv", *RUN, "--metric", "own.py:hits", "--out", "run", "--holdout-file"]
    assert shell("run", *asked, "a.csv").status == 0
    shell("plan", *asked, "b.csv")
    assert "newer plan" in shell("confirm", "run").err
    shell("plan", *asked, "a.csv")
    (tmp_path / "own.py").write_text(source.format(0.25))
    assert "metric's code" in shell("confirm", "run").err
    (tmp_path / "own.py").write_text(source.format(0.5))
    saved = (tmp_path / "run/plan.toml").read_bytes()
    assert shell("confirm", "run").status == 0 and (tmp_path / "run/plan.toml").read_bytes() == saved
    assert shell("plan", "run", "--holdout", "0", "--format", "json").json()["design"]["sealed_rows"] == 0


def test_confirm_refuses_a_python_object_that_changed_since_and_takes_one_that_is_random(churn):
    strength = 1.0
    result = bakeoff.compare(churn, "churned", models={"mine": lambda: LogisticRegression(C=strength)}, **QUICK)
    strength = 0.01
    with pytest.raises(bakeoff.InputError, match="no longer the model"):
        result.confirm()
    strength = 1.0
    assert result.confirm().to_dict()["holdout"]["opened"] == 1
    unseeded = {"mine": lambda: LogisticRegression(C=np.random.default_rng().uniform(0.01, 1))}
    assert bakeoff.compare(churn, "churned", models=unseeded, **QUICK).confirm().to_dict()["holdout"]["scores"]


def test_an_opening_that_failed_is_in_the_report_and_a_deleted_record_is_not_begun_again(churn, tmp_path):
    class Fussy(LogisticRegression):
        def predict_proba(self, X):
            assert len(X) != 48
            return super().predict_proba(X)

    result = bakeoff.compare(churn, "churned", models={"fussy": Fussy}, out=tmp_path / "run", **QUICK)
    with pytest.raises(bakeoff.RunError, match="on record"):
        result.confirm()
    assert bakeoff.load(tmp_path / "run").to_dict()["holdout"]["opened"] == 1
    shutil.rmtree(tmp_path / "run")
    with pytest.raises(bakeoff.InputError, match="There is no"):
        result.confirm()
