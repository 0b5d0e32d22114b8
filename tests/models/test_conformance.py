"""One suite for every built-in model, with its real library."""

import pickle
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from threadpoolctl import threadpool_limits

from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.space import draw
from bakeoff.preprocessing.preparation import prepare
from bakeoff.preprocessing.treatments import NUMERIC
from tests.models.tables import TEST, TRAIN, awkward, candidate_for, dataset_of, fit_and_predict, runner_for

CASES = [
    (name, task)
    for name, recipe in RECIPES.items()
    for task in ("binary", "multiclass", "regression")
    if (recipe.regressor if task == "regression" else recipe.classifier)
]
CLASSIFIERS = [name for name, task in CASES if task == "binary"]
STOPPING = [name for name, recipe in RECIPES.items() if recipe.rounds]
# Only to keep the suite short.
QUICK = {
    "rf": {"n_estimators": 15},
    "hgb": {"max_iter": 25},
    "lightgbm": {"n_estimators": 40},
    "lightgbm_derived": {"n_estimators": 40},
    "xgboost": {"n_estimators": 40},
    "catboost": {"n_estimators": 40},
    "mlp": {"learning_rate_init": 0.02, "hidden_layer_sizes": 16},
    "ebm": {"smoothing_rounds": 5, "interaction_smoothing_rounds": 5, "learning_rate": 0.2},
}


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    with threadpool_limits(1):
        yield


@cache
def fitted_once(name, task):
    return fit_and_predict(candidate_for(name, task), awkward(task), QUICK.get(name), seed=3)


def has_skill(dataset, prediction):
    y = dataset.y[TEST]
    if dataset.task == "regression":
        return r2_score(y, prediction.values) > 0.55
    if dataset.task == "binary":
        return roc_auc_score(y, prediction.values) > 0.85
    return accuracy_score(y, prediction.values.argmax(axis=1)) > 0.6


@pytest.mark.parametrize(("name", "task"), CASES)
def test_it_learns_despite_awkward_names_blanks_and_unseen_levels(name, task, tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    fitted, prediction = fitted_once.__wrapped__(name, task)
    assert has_skill(awkward(task), prediction) == (name != "dummy")
    assert fitted.converged
    assert (list(tmp_path.iterdir()), capfd.readouterr(), recwarn.list) == ([], ("", ""), [])


@pytest.mark.parametrize(("name", "task"), CASES)
@pytest.mark.filterwarnings("ignore")
def test_its_params_and_blueprint_reproduce_the_fit_without_bakeoff(name, task):
    fitted, prediction = fitted_once(name, task)
    recipe, dataset = RECIPES[name], awkward(task)
    prepared = prepare(recipe.preparation, dataset, TRAIN, 3)
    estimator = recipe.blueprint(fitted.params, prepared.shape, 3).build()

    estimator.fit(prepared.X, prepared.y, **recipe.fit_keywords(prepared.shape))
    pickled = pickle.dumps((prepared.transformer, estimator))
    assert b"bakeoff" not in pickled + pickle.dumps(fitted.estimator)
    transformer, estimator = pickle.loads(pickled)
    X = transformer.transform(dataset.features.iloc[TEST])
    values = estimator.predict(X) if task == "regression" else estimator.predict_proba(X)
    np.testing.assert_allclose(values[:, 1] if task == "binary" else values, prediction.values, rtol=1e-9, atol=1e-7)


@pytest.mark.parametrize(("name", "task"), [case for case in CASES if case[0] != "dummy"])
def test_a_trial_predicts_what_a_fit_with_its_findings_predicts(name, task):
    dataset = awkward(task)
    fixed = {"m.n_estimators": 15} if name == "rf" else {}
    candidate = candidate_for(name, task, param=fixed)
    run = runner_for(candidate, dataset)
    is_iterative = name in ("logreg", "gam") and task != "regression"
    for params in draw(candidate.space, 1 if name in ("ebm", "mlp", "catboost") else 3, seed=1):
        params |= QUICK[name] if name in ("ebm", "mlp") else {}
        trial = run(params)
        found = {"alpha", "steps", "sharpness"} if name == "kernel" else {RECIPES[name].rounds} - {None}
        assert set(trial.found) == found
        fitted, refit = fit_and_predict(candidate, dataset, params | trial.found)
        assert fitted.params.items() >= trial.found.items()
        if name in ("ebm", "mlp"):
            # Their random draws depend on how the training is driven.
            assert has_skill(dataset, trial.prediction) and has_skill(dataset, refit)
        else:
            np.testing.assert_allclose(trial.prediction.values, refit.values, atol=0.02 if is_iterative else 1e-6)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_class_absent_from_training_gets_no_chance(name):
    dataset = awkward("multiclass")
    train = TRAIN[dataset.y[TRAIN] != 1]
    candidate = candidate_for(name, "multiclass")
    predictions = [fit_and_predict(candidate, dataset, QUICK.get(name), train=train)[1]]
    predictions.append(runner_for(candidate, dataset, train=train)(QUICK.get(name, {})).prediction)
    for prediction in predictions:
        assert not prediction.values[:, 1].any()
        np.testing.assert_allclose(prediction.values.sum(axis=1), 1, atol=1e-6)
        assert set(prediction.labels) <= {0, 2}
        assert name == "dummy" or prediction.values[dataset.y[TEST] == 2, 2].mean() > 0.7


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_class_weights_act_as_row_weights_do(name):
    dataset = awkward()
    by_class = candidate_for(name, param={"m.class_weight": {"yes": 9}})
    weighted = replace(dataset, weights=np.where(dataset.y, 9.0, 1.0))
    values = fit_and_predict(by_class, dataset, QUICK.get(name), seed=3)[1].values
    as_they_are = QUICK.get(name, {}) | {"rescale_weights": False}
    np.testing.assert_array_equal(values, fit_and_predict(candidate_for(name), weighted, as_they_are, 3)[1].values)
    assert values.mean() > fitted_once(name, "binary")[1].values.mean()


@pytest.mark.parametrize("name", [name for name, task in CASES if task == "regression"])
def test_rows_of_no_weight_do_not_move_a_regression(name):
    dataset = awkward("regression")
    spoiled = (np.arange(len(dataset)) % 5 == 0) & (np.arange(len(dataset)) < len(TRAIN))
    weighted = replace(dataset, y=dataset.y + 20_000 * spoiled, weights=np.where(spoiled, 1e-9, 1.0))
    prediction = fit_and_predict(candidate_for(name, "regression"), weighted, QUICK.get(name))[1]
    assert abs(prediction.values.mean() - dataset.y[TEST].mean()) < 1_000


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_it_computes_on_the_calling_thread_alone(name):
    candidate, dataset = candidate_for(name), awkward()
    fitted_once(name, "binary")
    everywhere, here = time.process_time(), time.thread_time()
    fitted = fit_and_predict(candidate, dataset, QUICK.get(name))[0]
    assert time.process_time() - everywhere < 1.5 * (time.thread_time() - here) + 0.02
    settings = fitted.estimator.get_params()
    assert settings.get("n_jobs") in (None, 1) and settings.get("thread_count", 1) == 1


def fit_and_trial(name, dataset):
    """The predictions of a fit and of a trial, which reach the library by different routes."""
    rounds = RECIPES[name].rounds
    candidate, params = candidate_for(name, dataset.task), QUICK.get(name, {}) | ({rounds: 20} if rounds else {})
    trial = runner_for(replace(candidate, fixed=params), dataset)({})
    return np.array([fit_and_predict(candidate, dataset, params)[1].values, trial.prediction.values])


@pytest.mark.parametrize(("name", "task"), [case for case in CASES if case[1] == "binary" or case[0] == "ridge"])
def test_the_unit_of_the_weights_changes_nothing(name, task):
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 220)
    usual, tiny = (fit_and_trial(name, awkward(task, weights=weights * unit)) for unit in (1, 2**-12))
    np.testing.assert_allclose(tiny, usual)


@pytest.mark.parametrize("name", [name for name, task in CASES if task == "regression"])
def test_the_unit_of_the_target_changes_nothing(name):
    dataset = awkward("regression")
    usual, tiny, huge = (
        fit_and_trial(name, replace(dataset, y=dataset.y * unit)) / unit for unit in (1, 2.0**-40, 2.0**40)
    )
    np.testing.assert_allclose(tiny, huge)
    for plain, standardised in zip(usual, tiny, strict=True):
        assert r2_score(dataset.y[TEST], standardised) == pytest.approx(r2_score(dataset.y[TEST], plain), abs=0.02)


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name != "dummy"])
def test_it_splits_a_category_on_a_small_table(name):
    random = np.random.default_rng(0)
    level = random.integers(8, size=220)
    y = (random.random(220) < np.where(level % 2, 0.9, 0.1)).astype(int)
    dataset = dataset_of(pd.DataFrame({"region": [f"r{n}" for n in level], "noise": random.normal(size=220)}), y)
    prediction = fit_and_predict(candidate_for(name), dataset, QUICK.get(name))[1]
    assert roc_auc_score(y[TEST], prediction.values) > roc_auc_score(y[TEST], level[TEST] % 2) - 0.1


def test_what_stored_settings_leave_unsaid_keeps_its_meaning():
    assert {name: recipe.baseline for name, recipe in RECIPES.items() if recipe.baseline} == {
        "ebm": {"outer_bags": 1, "validation_size": 0, "early_stopping_rounds": 0},
        "lightgbm": {"subsample_freq": 1},
        "lightgbm_derived": {"subsample_freq": 1},
        "hgb": {"early_stopping": False},
    }
    harmless = {"n_jobs", "thread_count", "verbose", "verbosity", "allow_writing_files", "force_row_wise"}
    assert {key for recipe in RECIPES.values() for key in recipe.plumbing} <= harmless


@pytest.mark.parametrize("name", STOPPING)
def test_fixed_rounds_switch_early_stopping_off(name):
    rounds = RECIPES[name].rounds
    candidate = candidate_for(name, param={f"m.{rounds}": 7})
    trial = runner_for(candidate, awkward())({})
    fitted, refit = fit_and_predict(candidate, awkward(), candidate.refit_settings({}, [trial.found]))
    assert (trial.found, fitted.params[rounds]) == ({}, 7)
    np.testing.assert_allclose(trial.prediction.values, refit.values, atol=1e-7)


@pytest.mark.parametrize("name", ["mlp", "ebm"])
@pytest.mark.parametrize("declared", ["groups", "times"])
def test_stopping_rows_follow_the_design(name, declared):
    units = np.random.default_rng(0).integers(20, size=220)
    dataset = awkward(**{declared: units if declared == "groups" else units.astype(float)})
    dataset = replace(dataset, weights=1.0 + units / 100)
    splits = []

    class Watched(type(RECIPES[name])):
        def stop_early(self, settings, split):
            splits.append(split)
            return super().stop_early(settings, split)

    fit_and_predict(replace(candidate_for(name), recipe=Watched()), dataset, QUICK[name])
    [split] = splits
    assert set(split.train.weights).isdisjoint(split.valid.weights)
    assert declared == "groups" or split.train.weights.max() < split.valid.weights.min()


def test_catboost_computes_no_target_statistics_under_groups(tmp_path):
    def uses_statistics(dataset):
        model = fit_and_predict(candidate_for("catboost"), dataset, QUICK["catboost"])[0].estimator
        model.save_model(tmp_path / "model.json", format="json")
        return "OnlineCtr" in (tmp_path / "model.json").read_text()

    assert uses_statistics(awkward())
    assert not uses_statistics(awkward(groups=np.arange(220) // 10))


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name != "dummy"] + ["ridge"])
def test_every_setting_that_bakeoff_gives_is_the_librarys(name):
    recipe, task = RECIPES[name], "regression" if name in ("ridge", "gam") else "binary"
    estimator = fitted_once(name, task)[0].estimator
    known = {*estimator.get_params(), *type(estimator).__init__.__code__.co_varnames}
    if name.startswith("lightgbm"):
        known |= {line[1:].partition(":")[0] for line in estimator.booster_.model_to_string().splitlines()}
    assert set(recipe.own_settings(task)) - known <= {"class_weight", "l1_ratio"}


def test_a_builtin_is_refitted_with_a_higher_limit_unless_the_user_fixed_it():
    retried = fit_and_predict(candidate_for("logreg"), awkward(), {"max_iter": 2})[0]
    assert retried.converged and retried.params["max_iter"] > 2
    fixed = fit_and_predict(candidate_for("logreg", param="m.max_iter=2"), awkward())[0]
    assert fixed.converged is False and "Raise max_iter from 2" in fixed.evidence


def test_balanced_class_weights_are_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    ours = fit_and_predict(candidate_for("logreg", param="m.class_weight=balanced").as_reference(), awkward())[1]
    theirs = fit_and_predict(candidate_for(LogisticRegression(class_weight="balanced")), awkward())[1]
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-7)


def test_a_large_table_caps_the_rows_of_each_tree_and_says_so():
    shape = replace(prepare(NUMERIC, awkward(), TRAIN, 0).shape, rows=80_000)
    assert RECIPES["rf"].settings({}, shape) == {"max_samples": 50_000}
    assert RECIPES["rf"].starting_settings("regression", 80_000)["max_samples"] == 50_000 / 80_000
    assert "50,000" in candidate_for("rf").size_note(80_000)
    assert candidate_for("rf").size_note(5_000) is None
    assert candidate_for("rf", param="m.max_samples=0.5").size_note(80_000) is None
