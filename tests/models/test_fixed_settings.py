"""--param takes the libraries' real settings, and each does what it says or is refused."""

import numpy as np
import pandas as pd
import pytest

from bakeoff import InputError
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from tests.models.tables import candidate_for, dataset_of, fit_and_predict
from tests.support import churn_table

ROUNDS = {"hgb": {"max_iter": 10}}


@pytest.mark.parametrize("directions", [[0, 0, 1], {"wavy": 1}])
@pytest.mark.parametrize("model", ["lightgbm", "xgboost", "catboost", "hgb", "rf"])
def test_a_direction_binds_the_tables_own_column_wherever_it_is_prepared_to(model, directions):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"other": random.normal(size=220), "kind": list("ab") * 110, "wavy": random.normal(size=220)})
    dataset = dataset_of(frame, frame["wavy"] ** 2 + frame["wavy"], "regression")
    key = "monotonic_cst" if model in ("hgb", "rf") else "monotone_constraints"
    candidate = candidate_for(model, "regression", param={f"m.{key}": directions})
    fitted, _ = fit_and_predict(candidate, dataset, ROUNDS.get(model, {"n_estimators": 10}))
    steps = np.diff(fitted.predict(dataset.features.iloc[[0] * 50].assign(wavy=np.linspace(-3, 3, 50))).values)
    assert steps.min() >= -1e-9 and steps.max() > 0


@pytest.mark.parametrize(
    ("model", "given", "taken"),
    [
        ("lightgbm", "feature_fraction", "colsample_bytree"),
        ("lightgbm", "num_iterations", "n_estimators"),
        ("lightgbm", "linear_lambda", "linear_lambda"),
        ("xgboost", "num_parallel_tree", "num_parallel_tree"),
        ("catboost", "iterations", "n_estimators"),
    ],
)
def test_any_name_of_a_setting_fixes_it_and_takes_it_out_of_the_search(model, given, taken):
    candidate = candidate_for(model, param={f"m.{given}": 1})
    assert candidate.fixed == {taken: 1} and taken not in candidate.space


@pytest.mark.parametrize(
    ("param", "said"),
    [
        (["catboost.min_data_in_leaf=50"], "unless grow_policy is Depthwise or Lossguide"),
        (["catboost.bagging_temperature=3"], "catboost.bootstrap_type=Bayesian"),
        (["lightgbm.alpha=0.9"], "unless objective is huber or quantile"),
        (["lightgbm.early_stopping_rounds=5"], "is set by bakeoff"),
        (["lightgbm.eta=0.1", "lightgbm.learning_rate=0.2"], "two of its names"),
        (["lightgbm.monotone_constraints=[1]"], "features number"),
        (["lightgbm.monotone_constraints={spent=1}"], "Did you mean 'spend'"),
        (["lightgbm.monotone_constraints={spend=2}"], "cannot be 2"),
    ],
)
def test_a_setting_that_could_not_work_is_refused(param, said):
    with pytest.raises(InputError, match=said):
        make_plan(churn_table(), Options(target="churned", models="lightgbm,catboost", param=param))
