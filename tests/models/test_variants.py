"""A variant is the pipeline that one would write by hand, fitted on training rows alone and handed on whole."""

import json
import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import bakeoff
from bakeoff import InputError, Model, cli
from bakeoff.engine.context import WorkerContext
from bakeoff.fitting.training import Trainer
from bakeoff.fitting.tuning import Budget
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.models.steps import Calibration, LogTarget
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from bakeoff.plan.sources import PythonObjects
from bakeoff.splits.folds import Fold
from bakeoff.splits.inner import inner_folds
from tests.models.tables import TEST, TRAIN, candidate_for, dataset_of

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(220, 3)).round(3), columns=list("abc"))
SIGNAL = (X.a + X.b / 2 + RANDOM.normal(scale=0.5, size=220)).to_numpy()
TARGETS = {
    "regression": np.exp(SIGNAL),
    "binary": np.digitize(SIGNAL, [0.3]),
    "multiclass": np.digitize(SIGNAL, [-0.5, 0.5]),
}
QUICK = {"folds": 3, "repeats": 1, "jobs": 1}


def trained(model, task, tuned=False, param=None, **design):
    dataset = dataset_of(X, TARGETS[task], task, **design)
    metric = scorer_for("rmse" if task == "regression" else "log_loss", task, dataset.design.class_names)
    trainer = Trainer(candidate_for(model, task, param=param or {}), metric, Budget(3, 3, "random", True), tuned, (), 0)
    trainer = pickle.loads(cloudpickle.dumps(trainer))
    return trainer.train(WorkerContext(dataset, None, sys.stderr), Fold(TRAIN, TEST)).fitted, dataset


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    models = {
        "without": Model("ridge", drop=" A"),
        "only": Model(Ridge, columns=["b"]),
        "logged": Model("ridge", target="log", drop=["c"]),
    }
    out = tmp_path_factory.mktemp("prices") / "run"
    table = X.assign(y=TARGETS["regression"])
    options = QUICK | {"param": {"without.alpha": 1.0, "logged.alpha": 1.0}, "metric": "rmse", "trials": 0}
    return bakeoff.compare(table, "y", models=models, importance=True, out=out, **options)


def test_fold_scores_equal_those_of_hand_written_pipelines(prices):
    by_hand = {
        "without": (["b", "c"], scaled(Ridge())),
        "only": (["b"], scaled(Ridge())),
        "logged": (["a", "b"], TransformedTargetRegressor(scaled(Ridge()), func=np.log, inverse_func=np.exp)),
    }
    y, scores = TARGETS["regression"], prices.to_dict()["scores"]
    for name, (columns, pipeline) in by_hand.items():
        # The target is never negative, so neither is a built-in's prediction.
        lowest = -np.inf if name == "only" else 0
        expected = [
            root_mean_squared_error(
                y[test], pipeline.fit(X[columns].iloc[train], y[train]).predict(X[columns].iloc[test]).clip(lowest)
            )
            for train, test in prices.folds
        ]
        assert [row["metrics"]["rmse"] for row in scores if row["model"] == name] == pytest.approx(expected)
    assert {row["column"] for row in prices.to_dict()["importance"] if row["model"] == "logged"} == {"a", "b"}


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("model", ["logreg", LinearSVC])
def test_calibration_equals_a_hand_written_one_on_the_designs_inner_folds(model, task):
    fitted, dataset = trained(Model(model, calibrate=True), task, param={"m.C": 1.0}, groups=np.arange(220) // 5)
    pipeline = scaled(LogisticRegression() if model == "logreg" else LinearSVC(random_state=0))
    method = "predict_proba" if model == "logreg" else "decision_function"

    def inputs(values):
        if model == "logreg":
            values = np.log((values + 0.001) / (1.001 - values))[:, 1 if task == "binary" else 0 :]
        return values.reshape(len(values), -1)

    rows, y = X.iloc[TRAIN], dataset.y[TRAIN]
    cv = [(fold.train, fold.test) for fold in inner_folds(dataset.design, TRAIN, 3, 0)]
    calibrator = LogisticRegression().fit(inputs(cross_val_predict(pipeline, rows, y, cv=cv, method=method)), y)
    expected = calibrator.predict_proba(inputs(getattr(pipeline.fit(rows, y), method)(X.iloc[TEST])))
    values = fitted.predict(X.iloc[TEST]).values
    np.testing.assert_allclose(values, expected[:, 1] if task == "binary" else expected, atol=1e-4)


def test_no_calibration_or_transform_sees_a_test_row(monkeypatch):
    logged, calibrated = [], []
    apply, fit = LogTarget.before, Calibration.learn
    monkeypatch.setattr(LogTarget, "before", lambda *given: logged.extend(given[1]) or apply(*given))
    monkeypatch.setattr(Calibration, "learn", lambda *given: calibrated.extend(given[3]) or fit(*given))
    trained(Model("ridge", target="log"), "regression", tuned=True)
    assert set(logged) == set(TARGETS["regression"][TRAIN])
    # Each row's weight is its number, so the weights tell which rows a calibration was given.
    trained(Model("logreg", calibrate=True), "binary", tuned=True, weights=np.arange(220.0) + 1)
    assert set(calibrated) == set(TRAIN + 1)


def test_a_variant_keeps_its_models_search_space_and_is_known_as_its_variant():
    own = Model(LogisticRegression, space={"C": [0.1, 1]})
    for base in ("lightgbm", own):
        plain, variant = candidate_for(base), candidate_for(Model(base, drop="a", calibrate=True))
        assert variant.space == plain.space is not None
        assert variant.base_model == plain.base_model != candidate_for("rf").base_model
        assert variant.variant.extra_steps == ("calibration",)
    assert candidate_for(Model("rf", drop="a")).fingerprint != candidate_for(Model("rf", drop="b")).fingerprint


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Model("ridge", drop="aa"), {}, "'aa', which is not a feature"),
        (Model("ridge", columns="c"), {"drop": "c"}, "no model gets: dropped with --drop"),
        (Model("ridge", drop=["a", "b", "c"]), {}, "no column left"),
        (Model("ridge", columns=[]), {}, "no column left"),
        (Model("ridge", target="log"), {}, "0 or less in"),
        (Model("ridge", calibrate=True), {}, "cannot be calibrated"),
        ("ridge", {"variant": ["other.drop=a"]}, "not in this run"),
        ("ridge", {"variant": ["m.target=sqrt"]}, "cannot be 'sqrt'"),
        ("ridge", {"variant": ["m.colums=a"]}, "no key 'colums'"),
        ("ridge", {"variant": ["m.drop"]}, "NAME.KEY=VALUE"),
    ],
)
def test_a_variant_that_cannot_be_fitted_is_refused_with_the_cause(model, options, message):
    with pytest.raises(InputError, match=message):
        make_plan(X.assign(y=SIGNAL), Options.of({"target": "y", **options}), PythonObjects({"m": model}))


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_its_folder_confirms_exports_and_scripts_without_a_python_object(task, tmp_path, capsys):
    if task == "regression":
        model, metric = Model("ridge", target="log", drop="c"), "rmse"
    else:
        model, metric = Model("sklearn.svm:LinearSVC", calibrate=True, columns=["a", "b"]), "log_loss"
    folder, y = tmp_path / "run", TARGETS[task]
    bakeoff.compare(X.assign(y=y), "y", models={"m": model}, metric=metric, trials=2, out=folder, **QUICK)
    result = bakeoff.load(folder).confirm()

    served, rows = (folder / "model.pkl").read_bytes(), result.folds.holdout
    assert b"bakeoff." not in served
    pipeline, new = pickle.loads(served), X[["a", "b"]].iloc[rows]
    if task == "regression":
        score = root_mean_squared_error(y[rows], pipeline.predict(new))
    else:
        score = log_loss(y[rows], pipeline.predict_proba(new))
    assert score == pytest.approx(result.to_dict()["holdout"]["scores"][0]["value"])

    new.to_csv(tmp_path / "new.csv", index=False)
    assert cli.main(["predict", str(folder), str(tmp_path / "new.csv"), "--out", str(tmp_path / "scored.csv")]) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scored.csv")["prediction"], pipeline.predict(new))
    assert cli.main(["export", str(folder), str(tmp_path / "export"), "--all-rows"]) == 0
    about = json.loads((tmp_path / "export" / "model.json").read_bytes())
    assert list(about["columns"]) == ["a", "b"] and "own predict" not in str(about["rule"])
    assert ("log of the target" if task == "regression" else "before calibration") in about["coefficients"][0]["note"]
    refitted = pickle.loads((tmp_path / "export" / "model.pkl").read_bytes())
    if task == "regression":
        [linear] = about["coefficients"]
        logs = refitted[:-1].transform(new) @ list(linear["weights"].values()) + linear["intercept"]
        assert np.exp(logs) == pytest.approx(refitted.predict(new))
    assert refitted.score(new, y[rows]) == pytest.approx(pipeline.score(new, y[rows]), abs=0.1)

    capsys.readouterr()
    assert cli.main(["script", str(folder)]) == 0
    (tmp_path / "again.py").write_text(capsys.readouterr().out, encoding="utf-8")
    again = subprocess.run([sys.executable, tmp_path / "again.py"], capture_output=True, text=True, check=False)
    assert "scores match result.json" in again.stderr, again.stderr
