"""Round 1's pilots, the portfolio and the inner predictions, as a Trainer drives them."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from bakeoff import Model, compare
from bakeoff.engine.context import WorkerContext
from bakeoff.fitting import trials, tuning
from bakeoff.fitting.training import FoldWork, Trainer
from bakeoff.fitting.tuning import Budget
from bakeoff.metrics.means import MAE, RMSE
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.builtin.penalised import descend
from bakeoff.models.demands import with_demands
from bakeoff.options import Options
from bakeoff.splits.folds import Fold
from bakeoff.splits.inner import inner_folds
from tests.models.tables import TEST, TRAIN, awkward, candidate_for, dataset_of, fit_and_predict

NUMBERS = awkward("regression")


def context_of(dataset):
    return WorkerContext(dataset, None, sys.stderr)


def trained(candidate, dataset=NUMBERS, metric=RMSE, tuned=False, search="random", context=None, rows=TRAIN, **more):
    trainer = Trainer(candidate, metric, Budget(4, 3, search, True), tuned, (), 0, **more)
    return trainer.train(context or context_of(dataset), Fold(rows, TEST))


def regressor(name, **param):
    return candidate_for(name, "regression", param={f"m.{key}": value for key, value in param.items()})


def watched(name):
    """A built-in that records the settings of each of its trials."""
    tried = []

    class Watched(type(RECIPES[name])):
        def attempts(self, split):
            attempt = super().attempts(split)
            return lambda settings: tried.append(settings) or attempt(settings)

    return replace(regressor(name), recipe=Watched()), tried


def test_the_refit_spreads_the_pilots_boosting_and_the_final_fit_keeps_its_amount():
    candidate = regressor("lightgbm")
    settings = candidate.refit_settings({"learning_rate": 0.1}, [{"n_estimators": 30}, {"n_estimators": 50}])
    assert settings == {"n_estimators": 200, "learning_rate": pytest.approx(1.3 * 0.1 * 40 / 200)}
    assert candidate.in_smaller_steps(settings) == {
        "n_estimators": 1000,
        "learning_rate": pytest.approx(1.3 * 0.1 * 40 / 1000),
    }


@pytest.mark.parametrize(
    ("name", "fixed"),
    [
        ("lightgbm", {"n_estimators": 7}),
        ("lightgbm", {"learning_rate": 0.4}),
        ("ridge", {"alpha": 7.0}),
        ("rf", {"n_estimators": 3, "bootstrap": False}),
    ],
)
def test_a_fixed_setting_reaches_even_the_final_fit_as_given(name, fixed):
    result = trained(regressor(name, **fixed), tuned=True, takes_smaller_steps=True)
    assert result.fitted.estimator.get_params().items() >= fixed.items()
    assert None not in result.facts.tuning.trial_scores


def test_a_fixed_depth_is_not_undone_by_our_small_trees():
    assert "num_leaves" not in regressor("lightgbm", max_depth=8).starting_settings("regression", 500)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "hgb", "catboost"])
def test_a_booster_under_mae_predicts_the_median(name):
    random = np.random.default_rng(0)
    y = 10 + random.normal(size=220) + 50 * (random.random(220) < 0.2)
    dataset = dataset_of(pd.DataFrame({"noise": random.normal(size=220)}), y, "regression")
    count = {RECIPES[name].rounds: 10}
    booster = with_demands(regressor(name, **count), Options(metric="mae"), never_negative=False)
    fitted = trained(booster, dataset, MAE).fitted
    assert np.median(fitted.predict(dataset.features).values) == pytest.approx(np.median(y), abs=1)


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_a_search_starts_with_the_portfolio_and_does_not_repeat_round_1(search):
    (candidate, tried), context = watched("lightgbm"), context_of(NUMBERS)
    trained(candidate, context=context, keeps_inner=True)
    assert [settings["num_leaves"] for settings in tried] == [8, 4, 8, 8]
    reusing = trained(candidate, context=context, tuned=True, search=search, keeps_inner=True)
    assert [settings["num_leaves"] for settings in tried[4:7]] == [8, 3, 20]
    assert len(tried) <= 4 + 6
    afresh = trained(candidate, tuned=True, search=search)
    assert reusing.facts.params == afresh.facts.params
    assert reusing.facts.tuning.trial_scores == afresh.facts.tuning.trial_scores


@pytest.mark.parametrize("name", ["ridge", "lightgbm", "rf"])
@pytest.mark.parametrize("many_rows", [10_000, 100])
def test_inner_predictions_change_no_fit_and_have_not_seen_their_rows(name, many_rows, monkeypatch):
    monkeypatch.setattr(trials, "MANY_ROWS", many_rows)
    noise = replace(NUMBERS, y=np.random.default_rng(1).normal(size=220))
    plain, keeping = (trained(regressor(name), noise, keeps_inner=keeps) for keeps in (False, True))
    assert plain.facts.params == keeping.facts.params
    first = inner_folds(noise.design, TRAIN, 3, 0)[0].test
    np.testing.assert_array_equal(keeping.inner.rows, TRAIN if many_rows > len(TRAIN) else np.sort(first))
    assert np.corrcoef(keeping.inner.values, noise.y[keeping.inner.rows])[0, 1] < 0.3


def test_inner_predictions_are_in_the_order_of_their_rows():
    inner = trained(regressor("ridge"), keeps_inner=True).inner
    assert np.corrcoef(inner.values, NUMBERS.y[inner.rows])[0, 1] > 0.9


def test_rows_that_cannot_be_split_still_get_round_1():
    one_group = awkward("regression", groups=np.zeros(220, int))
    assert trained(regressor("ridge"), one_group).facts.params["alpha"] == 1


def test_the_penalty_is_strong_on_noise_and_weak_on_a_clean_signal():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(220, 20))).add_prefix("x")
    on_noise, on_signal = (
        trained(regressor("ridge"), dataset_of(frame, y, "regression")).facts.params["alpha"]
        for y in (random.normal(size=220), frame.sum(axis=1))
    )
    assert on_noise >= 100 and on_signal <= 0.1


@pytest.mark.parametrize("lowest", range(6))
def test_the_walk_finds_the_lowest_loss_on_either_side(lowest):
    assert descend(lambda value: 1 + abs(value - lowest), range(6), 2) == lowest


def test_a_parity_reference_is_the_librarys_own_estimator():
    ours, theirs = (candidate_for(model).as_reference() for model in ("logreg", LogisticRegression()))
    np.testing.assert_allclose(*(fit_and_predict(model, awkward())[1].values for model in (ours, theirs)))
    booster = trained(regressor("lightgbm").as_reference(), metric=MAE).facts.params
    assert booster == {"subsample_freq": 1, "n_estimators": 100}


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_a_noise_column_of_many_levels_costs_a_booster_little_on_a_small_table(name):
    random, rows = np.random.default_rng(0), np.arange(2_400)
    frame = pd.DataFrame(random.normal(size=(len(rows), 6))).add_prefix("x")
    is_at_risk = (frame.x0 > 1.5) | ((frame.x1 > 0.7) & (frame.x2 > 0.7))
    y = (random.random(len(rows)) < np.where(is_at_risk, 0.7, 0.04)).astype(int)
    noisy = frame.assign(state=random.integers(50, size=len(rows)).astype(str))

    def score(features, train):
        dataset = dataset_of(features, y)
        fitted = trained(candidate_for(name), dataset, rows=train).fitted
        return average_precision_score(y[900:], fitted.predict(dataset.features[900:]).values)

    losses = [score(frame, train) - score(noisy, train) for train in np.split(rows[:900], 3)]
    assert np.mean(losses) < 0.05


@pytest.mark.parametrize("name", ["ridge", "gam", "rf", "lightgbm", "xgboost", "hgb", "mlp"])
def test_trials_run_where_an_inner_fold_lacks_all_of_a_columns_values(name):
    lone = pd.DataFrame({"number": 1.0, "level": "a"}, index=[0]).reindex(range(220))
    frame = lone.assign(signal=NUMBERS.y, level=lone.level.astype(object))
    result = trained(regressor(name), dataset_of(frame, NUMBERS.y, "regression"), keeps_inner=True)
    assert np.corrcoef(result.inner.values, NUMBERS.y[result.inner.rows])[0, 1] > 0.9


def long_tailed():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"spend": random.lognormal(0, 1.5, 600), "other": random.normal(size=600)})
    return frame, (3 * frame.spend + 5 * frame.other + 3 * random.normal(size=600) + 30).to_numpy()


@pytest.mark.parametrize("name", ["ridge", "gam"])
def test_a_long_tail_that_the_target_follows_is_not_clipped(name):
    frame, y = long_tailed()
    fitted = trained(regressor(name), dataset_of(frame, y, "regression"), rows=np.arange(600)).fitted
    far = pd.DataFrame({"spend": [50.0, 150.0, 1e9], "other": 0.0})
    *real, absurd = fitted.predict(far).values
    assert real == pytest.approx([180, 480], rel=0.05)
    assert absurd < 10 * y.max()


def test_a_long_tail_does_not_blow_up_a_log_target():
    frame, y = long_tailed()
    candidate = candidate_for(Model("ridge", target="log"), "regression")
    fitted = trained(candidate, dataset_of(frame, y, "regression"), rows=np.arange(600)).fitted
    assert fitted.predict(pd.DataFrame({"spend": [300.0], "other": 0.0})).values < 2 * y.max()


def test_fixing_all_of_a_built_ins_search_is_named_as_the_reason_for_no_tuning():
    frame, y = long_tailed()
    result = compare(frame, y, models="gam", param={"gam.alpha": 1}, folds=2, repeats=1, jobs=1)
    [said] = [note["message"] for note in result.to_dict()["notes"] if note["code"] == "no_search_space"]
    assert "--param has fixed all" in said


@pytest.mark.parametrize(("name", "is_deep"), [("lightgbm", True), ("lightgbm", False), ("xgboost", True)])
def test_a_booster_finds_its_depth_unless_the_user_fixed_it(name, is_deep):
    random, leaves = np.random.default_rng(0), RECIPES[name].leaves
    frame = pd.DataFrame(random.integers(0, 3, (1_200, 5)).astype(float), columns=list("abcde"))
    by_cell = random.normal(size=3**5)[frame.to_numpy(int) @ 3 ** np.arange(5)]
    y = by_cell if is_deep else frame.sum(axis=1) + 2 * random.normal(size=1_200)
    dataset, rows = dataset_of(frame, y, "regression"), np.arange(1_200)
    found = trained(regressor(name), dataset, rows=rows).facts.params[leaves]
    assert found > 8 if is_deep else found < 8
    assert trained(regressor(name, **{leaves: 6}), dataset, rows=rows[:300]).facts.params[leaves] == 6


@pytest.mark.parametrize(("least_lead", "is_kept"), [(np.inf, True), (-np.inf, False)])
def test_the_defaults_stand_unless_a_trial_clearly_leads(least_lead, is_kept, monkeypatch):
    monkeypatch.setattr(tuning, "LEAD_TO_TUNE", least_lead)
    noise = replace(NUMBERS, y=np.random.default_rng(1).normal(size=220))
    usual, tuned = (trained(regressor("rf"), noise, tuned=tuned).facts.params for tuned in (False, True))
    assert (tuned == usual) == is_kept


def test_a_search_that_keeps_the_defaults_takes_round_1s_fit(monkeypatch):
    monkeypatch.setattr(tuning, "LEAD_TO_TUNE", np.inf)

    def outcome(context, tuned):
        trainer = Trainer(regressor("lightgbm"), RMSE, Budget(4, 3, "random", True), tuned, (), 0)
        return FoldWork(trainer, Fold(TRAIN, TEST), 1)(context)

    context = context_of(NUMBERS)
    first, second, afresh = outcome(context, False), outcome(context, True), outcome(context_of(NUMBERS), True)
    assert second.prediction is first.prediction and first.facts.tuning is None
    assert second.facts.tuning.trial_scores == afresh.facts.tuning.trial_scores
    np.testing.assert_array_equal(second.prediction.values, afresh.prediction.values)
