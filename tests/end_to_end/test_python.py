import subprocess
import sys
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, roc_auc_score
from sklearn.model_selection import GroupKFold, RepeatedStratifiedKFold
from sklearn.svm import LinearSVC

import bakeoff
from tests.support import QUICK, by_name, checkerboard, fold_scores, note_codes


def test_every_kind_of_input_gives_the_same_scores(churn, tmp_path):
    churn.to_csv(tmp_path / "churn.csv", index=False)
    features, labels = churn.drop(columns="churned"), churn["churned"]
    inputs = [
        (churn, "churned"),
        (tmp_path / "churn.csv", "churned"),
        (pl.from_pandas(churn), "churned"),
        (features.set_axis(range(240, 0, -1)), labels),
        (features, labels.tolist()),
        (churn, labels),
    ]
    first, *others = (fold_scores(bakeoff.compare(*given, models=["logreg"], **QUICK)) for given in inputs)
    assert all(other == first for other in others)


def test_without_out_nothing_is_left_on_disk(churn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert bakeoff.compare(churn, "churned", models=["logreg"], **QUICK).confirm().model
    assert not list(tmp_path.iterdir())


def test_the_tables_of_a_result_agree_with_each_other(churn):
    result = bakeoff.compare(churn, "churned", models=["logreg", "lightgbm"], **QUICK)
    rows = result.predictions
    assert (rows["actual"] == churn["churned"].to_numpy()[rows["row"]]).all()
    again = rows.groupby(["model", "fold"]).apply(lambda part: roc_auc_score(part["actual"], part["probability"]))
    assert again.to_dict() == pytest.approx(result.scores.set_index(["model", "fold"])["roc_auc"].to_dict())
    means, [pair] = result.scores.groupby("model")["roc_auc"].mean(), result.comparisons.to_dict("records")
    assert pair["difference"] == pytest.approx(means[pair["a"]] - means[pair["b"]])
    assert (result.scores[["fit_seconds", "ms_per_1k_rows", "model_bytes"]] > 0).all(axis=None)


def test_three_classes_from_arrays():
    X, y = load_iris(return_X_y=True)
    result = bakeoff.compare(X, y + 5, models=["logreg", "lightgbm"], **QUICK | {"trials": 2}).confirm()
    assert result.to_dict()["plan"]["metric"] == "log_loss"
    assert {"recall[5]", "macro_f1"} <= set(result.scores) and "probability[7]" in result.predictions
    assert (result.model.predict(X) == y + 5).mean() > 0.9


def test_a_splitter_is_drawn_once_and_saved(churn, tmp_path):
    splitter = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=np.random.RandomState(0))
    first = bakeoff.compare(churn, "churned", models=["logreg"], cv=splitter, trials=0, out=tmp_path)
    assert [first.to_dict()["plan"][key] for key in ("folds", "repeats")] == [3, 2]
    assert fold_scores(bakeoff.compare(tmp_path / "plan.toml")) == fold_scores(first)
    assert bakeoff.load(tmp_path).confirm().to_dict()["holdout"]["scores"]


def test_groups_may_be_an_array(churn):
    groups = np.arange(240) // 6
    result = bakeoff.compare(churn, "churned", group=groups, cv=GroupKFold(3), models=["logreg"], trials=0)
    assert all(not set(groups[train]) & set(groups[test]) for train, test in result.folds)


def test_a_users_metric_decides_and_tunes(churn):
    f2 = bakeoff.Metric("f2", lambda y, called: fbeta_score(y, called, beta=2), needs="label")
    result = bakeoff.compare(churn, "churned", models=["logreg"], metric=f2, **QUICK | {"trials": 2})
    part = result.predictions.query("model == 'logreg' and round == 2 and fold == 0")
    expected = fbeta_score(part["actual"], part["prediction"], beta=2, pos_label="yes")
    assert fold_scores(result)["logreg", 2, 0, 0]["f2"] == pytest.approx(expected)


def test_a_model_without_probabilities_is_refused_or_shown_as_not_available(churn):
    with pytest.raises(bakeoff.InputError, match="'svm'"):
        bakeoff.compare(churn, "churned", models={"svm": LinearSVC()}, metric="log_loss")
    metrics = fold_scores(bakeoff.compare(churn, "churned", models={"svm": LinearSVC()}, **QUICK))["svm", 1, 0, 0]
    assert metrics["log_loss"] is None and metrics["roc_auc"] > 0.7


def test_failed_and_unconverged_models_keep_their_rows_and_get_no_verdict(churn):
    class FailsOnce(LogisticRegression):
        def fit(self, X, y):
            if first_row not in X.index:
                raise RuntimeError("no first row")
            return super().fit(X[["spend"]], y)

        def decision_function(self, X):
            return super().decision_function(X[["spend"]])

    first_row = bakeoff.compare(churn, "churned", models=["logreg"], **QUICK).folds[0][0][0]
    models = {"flaky": bakeoff.Model(FailsOnce, prepare="raw"), "hasty": LogisticRegression(max_iter=1), "ok": "logreg"}
    result = bakeoff.compare(churn, "churned", models=models, **QUICK)
    assert [model["status"] for model in by_name(result).values()] == ["failed", "unconverged", "ok", "ok"]
    assert "no first row" in by_name(result)["flaky"]["reason"] and "flaky" not in set(result.scores["model"])
    assert result.comparisons.empty and result.decision.model == "ok"
    allowed = bakeoff.compare(churn, "churned", models=models, allow_unconverged=True, **QUICK)
    assert len(allowed.comparisons) == 1 and "unconverged_allowed" in note_codes(allowed)


def test_a_clear_winner_loses_to_a_size_limit():
    def decide(**limits):
        return bakeoff.compare(checkerboard(), "y", models=["logreg", "lightgbm"], **QUICK, **limits).decision

    assert (decide().model, decide(max_size="20kB").model) == ("lightgbm", "logreg")
    nothing = decide(max_size="10B")
    assert nothing.model is None and nothing.nearest_miss == "logreg"


def test_waiting_counts_as_latency(churn):
    class Sleepy(LogisticRegression):
        def predict_proba(self, X):
            time.sleep(0.05)
            return super().predict_proba(X)

    result = bakeoff.compare(churn, "churned", models={"sleepy": Sleepy}, max_latency=45, **QUICK)
    assert result.decision.model is None and "--max-latency" in result.decision.reason


def test_a_leader_that_fades_in_the_last_two_periods_loses():
    random = np.random.default_rng(0)
    month = np.repeat(np.arange(1, 10), 200)
    y = random.integers(2, size=len(month))
    early = np.where(month <= 7, 4.0, 0.2) * y + random.normal(size=len(y))
    table = pd.DataFrame({"when": [f"2025-{m:02}-15" for m in month], "early": early, "y": y})
    table["steady"] = 0.9 * y + random.normal(size=len(y))

    class OneColumn:
        def __init__(self, column):
            self.column = column

        def fit(self, X, y):
            pass

        def decision_function(self, X):
            return X[self.column].to_numpy()

    models = {name: bakeoff.Model(lambda name=name: OneColumn(name), prepare="raw") for name in ("early", "steady")}
    result = bakeoff.compare(table, "y", models=models, time="when", period="month", holdout=0, trials=0)
    assert result.scores.groupby("model")["roc_auc"].mean().idxmax() == "early"
    assert result.decision.model == "steady" and "early" in result.decision.set_aside


def test_tpe_is_repeatable_and_has_the_same_budget(churn):
    def run(jobs):
        options = QUICK | {"trials": 6, "folds": 2}
        return bakeoff.compare(churn, "churned", models=["logreg", "lightgbm"], search="tpe", jobs=jobs, **options)

    first = run(1)
    assert fold_scores(first) == fold_scores(run(2))
    assert by_name(first)["logreg"]["tuning"]["fits"] == by_name(first)["lightgbm"]["tuning"]["fits"] == 2 * 10


def test_importance_finds_the_columns_that_matter(churn):
    result = bakeoff.compare(
        churn, "churned", models=["logreg", "lightgbm"], metric="log_loss", importance=True, **QUICK
    )
    table = pd.DataFrame(result.to_dict()["importance"]).pivot(index="column", columns="model", values="mean")
    assert set(table.index) == {"spend", "calls", "noise", "plan"}
    assert (table.idxmax() == "spend").all() and (table.loc["noise"].abs() < table.loc["spend"] / 5).all()


def test_an_unknown_keyword_is_refused_with_the_nearest(churn):
    with pytest.raises(ValueError, match="Did you mean 'trials'"):
        bakeoff.compare(churn, "churned", trails=3)


SCRIPT = """
import numpy as np
import bakeoff

class Mean:
    def fit(self, X, y):
        print("chatter")
        self.mean = y.mean()
    def predict(self, X):
        return np.full(len(X), self.mean)

X = np.random.default_rng(0).normal(size=(60, 3))
result = bakeoff.compare(X[:, :2], X @ [2, 0, 1], models={"mean": Mean, "ridge": "ridge"}, trials=0, repeats=1, jobs=1)
print(result.decision.model)
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("ridge\n", "")


def test_with_three_folds_the_advice_is_more_folds_and_not_more_rows(churn):
    result = bakeoff.compare(churn, "churned", models=["logreg", "gam"], margin=0, **QUICK)
    assert result.decision.next_step.startswith("Run again with --repeats 3") and "Do not rely" not in str(result)
