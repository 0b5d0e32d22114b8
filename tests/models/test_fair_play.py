"""No model wins or loses for a reason of bakeoff's making, and an option that does nothing says so."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import GridSearchCV, GroupKFold

import bakeoff
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.models.builtin.dummy import best_constant, needs_own_constant
from bakeoff.models.custom.building import recoded_class_weights
from bakeoff.models.shortlist import shortlist
from bakeoff.options import Options
from tests.models.tables import TRAIN, awkward, candidate_for, fit_and_predict
from tests.support import QUICK, checkerboard, churn_table


@pytest.mark.parametrize("name", ["mae", "mape"])
def test_the_best_constant_is_a_weighted_median(name):
    random = np.random.default_rng(0)
    y, weights, metric = random.lognormal(0, 1.5, 500), random.random(500), scorer_for(name, "regression")
    median = np.quantile(y, 0.5, weights=weights / y if name == "mape" else weights, method="inverted_cdf")
    assert needs_own_constant(metric)
    assert best_constant(metric, y, weights, 0) == {"strategy": "constant", "constant": median}


@pytest.mark.parametrize("name", ["f1", "f1@threshold=0.5", "recall[yes]"])
def test_the_best_constant_calls_every_row_positive_where_that_pays(name):
    metric, y = scorer_for(name, "binary", ("no", "yes")), np.array([0, 0, 0, 1])
    assert needs_own_constant(metric)
    assert best_constant(metric, y, None, 2) == {"strategy": "constant", "constant": 1}


@pytest.mark.parametrize(
    ("param", "task", "is_idle"),
    [
        (["lightgbm.scale_pos_weight=5"], "binary", False),
        (["lightgbm.scale_pos_weight=5"], "multiclass", True),
        (["xgboost.scale_pos_weight=5"], "regression", True),
    ],
)
def test_a_setting_that_does_nothing_draws_a_warning(param, task, is_idle):
    _, notes = shortlist(Options(models="lightgbm,xgboost", param=param), None, task, weighted=False)
    assert [note.code for note in notes] == (["param_unused"] if is_idle else [])


def test_a_model_whose_drawn_trials_all_failed_draws_a_warning():
    models = {"broken": bakeoff.Model(LogisticRegression, space={"C": [-1.0, -2.0]}), "logreg": "logreg"}
    result = bakeoff.compare(churn_table(), "churned", models=models, trials=3, folds=2, repeats=1, jobs=1)
    [message] = [note["message"] for note in result.to_dict()["notes"] if note["code"] == "trials_failed"]
    assert "'broken' was not tuned in 2 of 2 folds" in message and "'C' parameter" in message


@pytest.mark.parametrize("model", [CatBoostClassifier, CatBoostClassifier(depth=2)], ids=["class", "instance"])
def test_a_users_catboost_gets_a_seed_and_one_thread_and_leaves_no_folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted, _ = fit_and_predict(candidate_for(model, param="m.iterations=3"), awkward(), seed=7)
    assert (fitted.estimator.random_seed_, fitted.estimator.get_params()["thread_count"]) == (7, 1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["random_state", "random_seed"])
def test_a_users_catboost_keeps_a_seed_of_its_own(name):
    fitted, _ = fit_and_predict(candidate_for(CatBoostClassifier(iterations=3, **{name: 42})), awkward(), seed=7)
    assert fitted.estimator.random_seed_ == 42


def test_a_users_class_weight_names_labels():
    dataset = awkward("multiclass")
    dataset = replace(dataset, design=replace(dataset.design, class_names=("1", "2", "3")))
    candidate = candidate_for(LogisticRegression(class_weight={1: 20, 3: 2}), "multiclass")
    assert fit_and_predict(candidate, dataset)[0].estimator.class_weight == {0: 20, 2: 2}
    without_the_second = fit_and_predict(candidate, dataset, train=TRAIN[dataset.y[TRAIN] != 1])[0]
    assert without_the_second.estimator.class_weight == {0: 20, 1: 2}


def test_class_weights_are_recoded_in_a_search_and_codes_are_left_alone():
    search = GridSearchCV(LogisticRegression(class_weight={1: 3}), {"class_weight": [None, {"yes": 5}]})
    assert recoded_class_weights(search, ("no", "yes"), [0, 1]) == {"param_grid": {"class_weight": [None, {1: 5}]}}


def test_a_search_gets_the_groups_for_its_own_folds():
    search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=GroupKFold(2))
    assert fit_and_predict(candidate_for(search), awkward(groups=np.arange(220) // 10))[0].estimator.n_splits_ == 2


@pytest.mark.parametrize("booster", ["lightgbm", "xgboost", "hgb"])
def test_a_booster_learns_how_two_columns_interact(booster):
    result = bakeoff.compare(checkerboard(), "y", models=[booster], **QUICK)
    assert result.scores.query("model == @booster")["roc_auc"].mean() > 0.85


def test_a_metric_that_refuses_a_prediction_of_zero_is_not_blamed_for_ours():
    table = churn_table().drop(columns="churned")
    table["claims"] = np.random.default_rng(0).poisson(1, len(table)) * 100.5
    deviance = bakeoff.Metric("dev", partial(mean_tweedie_deviance, power=1.5), needs="value", higher_is_better=False)
    options = {"models": ["rf"], "task": "regression", "trials": 0, "folds": 2, "repeats": 1, "jobs": 1}
    result = bakeoff.compare(
        table, "claims", metric=deviance, param={"rf.n_estimators": 5, "rf.max_depth": 1}, **options
    )
    assert [model["status"] for model in result.to_dict()["models"]] == ["ok", "ok"]
