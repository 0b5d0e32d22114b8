"""Contributions add up to the prediction, in the user's own columns, and agree with independent calculations."""

import io
import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.svm import LinearSVC

import bakeoff
from bakeoff import Model
from bakeoff.handoff.terms import terms_of
from bakeoff.models.builtin.catalogue import RECIPES
from tests.handoff.customers import ODD_NAME, TINY, cli, table_for

pytestmark = pytest.mark.filterwarnings("ignore:The choice of", "ignore:.*training range")

LINKS = {"value": np.asarray, "probability": np.asarray, "log_odds": logit, "log": np.log}
EXACT = {"logreg", "ridge", "glm", "gam", "lightgbm", "xgboost", "catboost", "ebm", "hgb", "rf"}
QUICK = {"ebm": {"max_rounds": 60, "interactions": 1}, "catboost": {"n_estimators": 40}, "rf": {"n_estimators": 20}}
QUICK |= {"hgb": {"max_iter": 20}, "xgboost": {"n_estimators": 30}, "lightgbm_derived": {"n_estimators": 30}}


def simulated(task, rows=240):
    """Only `dose` and `plan` matter."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=["noise", "dose", "hum"])
    table["colour"], table["plan"] = random.choice(list("rgb"), rows), random.choice(["basic", "plus"], rows)
    signal = 2 * table["dose"] + 3 * (table["plan"] == "plus") + random.normal(0, 0.5, rows)
    classes = np.array(["low", "mid", "high"])[np.digitize(signal, [0.5, 2.5])]
    targets = {"binary": np.where(signal > 2, "gone", "kept"), "multiclass": classes, "regression": signal + 10}
    return table.assign(y=targets[task])


def confirmed(table, model, *others, **options):
    result = bakeoff.compare(
        table, "y", models={"it": model, **{name: name for name in others}}, **TINY | {"folds": 2} | options
    )
    return result.confirm(choose="it", reason="It is under test.")


def checked_effects(result, rows):
    """The contributions, once they have been seen to add up to what the served pipeline predicts."""
    effects, model = result.explain(rows), result.model
    if not hasattr(model, "predict_proba"):
        predicted = model.predict(rows)
    elif len(model.classes_) > 2:
        predicted = model.predict_proba(rows).max(axis=1)
    else:
        predicted = model.predict_proba(rows)[:, list(model.classes_).index(result.to_dict()["plan"]["positive"])]
    assert list(effects) == ["base", *result.to_dict()["data"]["features"]]
    np.testing.assert_allclose(effects.sum(axis=1), LINKS[effects.attrs["scale"]](predicted), atol=1e-3)
    return effects


def largest(effects):
    return set(effects.drop(columns="base").abs().mean().nlargest(2).index)


BUILT_INS = [
    (name, task)
    for name, recipe in RECIPES.items()
    for task in ("binary", "regression", *(["multiclass"] if name in EXACT - {"gam", "hgb"} | {"kernel"} else []))
    if name != "dummy" and recipe.estimator_path(task)
]


@pytest.mark.parametrize(("name", "task"), BUILT_INS)
def test_every_built_in_adds_up_and_ranks_the_true_causes_first(name, task):
    table = simulated(task)
    settings = {f"it.{key}": value for key, value in QUICK.get(name, {}).items()}
    metric = {"metric": "poisson_deviance"} if name == "glm" else {}
    effects = checked_effects(confirmed(table, name, param=settings, **metric), table[:40])
    assert largest(effects) == {"dose", "plan"}
    assert effects.attrs["exact"] == (name in EXACT)


@pytest.mark.parametrize(
    ("task", "model", "others", "scale"),
    [
        ("binary", "blend", ("logreg", "lightgbm"), "probability"),
        ("binary", Model("lightgbm", calibrate=True, drop=["hum"]), (), "log_odds"),
        ("multiclass", Model("logreg", calibrate=True), (), "log_odds"),
        ("regression", Model("ridge", target="log"), (), "log"),
        ("regression", Model("ridge", derive=True), (), "value"),
    ],
)
def test_blends_and_variants_add_up(task, model, others, scale):
    table = simulated(task)
    effects = checked_effects(confirmed(table, model, *others), table[:40])
    assert (effects.attrs["scale"], largest(effects)) == (scale, {"dose", "plan"})
    assert effects.attrs["exact"] != getattr(model, "derive", False)


@pytest.mark.parametrize(
    ("name", "metric", "scale"),
    [
        ("glm", "poisson_deviance", "log"),
        ("ridge", "pinball@q=0.2", "value"),
        ("rf", "rmse", "value"),
        ("blend", "poisson_deviance", "value"),
    ],
)
def test_an_exposure_counts_in_the_base_and_a_floor_or_a_shift_still_adds_up(name, metric, scale):
    random, table = np.random.default_rng(1), simulated("regression")
    table["years"] = random.uniform(0.5, 2, len(table))
    table["y"] = random.poisson(table["years"] * np.exp(table["y"] / 3 - 3))
    param = {"it.n_estimators": 20} if name == "rf" else {}
    members = ("glm", "gam") if name == "blend" else ()
    result = confirmed(table, name, *members, exposure="years", metric=metric, interval=0.8, param=param)
    effects, doubled = (checked_effects(result, rows[:60]) for rows in (table, table.eval("years = 2 * years")))
    assert (effects.attrs["scale"], largest(effects)) == (scale, {"dose", "plan"})
    np.testing.assert_allclose(doubled["dose"], effects["dose"] * (1 if scale == "log" else 2))
    assert name != "ridge" or (result.model.predict(table[:60]) == 0).any()


def test_a_linear_models_effects_are_its_weights_times_the_distance_from_the_mean_training_row():
    table = simulated("binary")
    result = confirmed(table, "logreg")
    prepared = pd.DataFrame(result.model[:-1].transform(table), columns=result.model["prepare"].get_feature_names_out())
    terms = (prepared - prepared.drop(result.folds.holdout).mean()) * result.model["model"].estimator.coef_[0]
    expected = terms.T.groupby(lambda name: name.split("_")[0]).sum().T
    np.testing.assert_allclose(result.explain(table)[expected.columns], expected, atol=1e-9)


def test_a_boosters_effects_are_its_librarys_even_with_another_link():
    table = simulated("regression")
    result = confirmed(table, "lightgbm", param={"it.objective": "poisson"})
    own = result.model["model"].estimator.predict(result.model[:-1].transform(table), pred_contrib=True)
    effects = checked_effects(result, table)
    assert effects.attrs["scale"] == "log"
    np.testing.assert_allclose(effects[[*result.model["prepare"].get_feature_names_out(), "base"]], own, atol=1e-9)


def expected_value(tree, row, known, at=0):
    """A tree's answer where only some columns are known: at any other split, the mean over the training rows."""
    children, rows = (tree.children_left[at], tree.children_right[at]), tree.weighted_n_node_samples
    if children[0] < 0:
        return tree.value[at, 0, 1]
    if tree.feature[at] not in known:
        return sum(rows[child] / rows[at] * expected_value(tree, row, known, child) for child in children)
    cell = row[tree.feature[at]]
    goes_left = tree.missing_go_to_left[at] if np.isnan(cell) else cell <= tree.threshold[at]
    return expected_value(tree, row, known, children[0 if goes_left else 1])


def test_a_forests_terms_are_its_shapley_values():
    X = simulated("regression")[["noise", "dose", "hum"]].mask(lambda table: table > 1.3).to_numpy()
    y, weights = np.nan_to_num(X, nan=3).prod(axis=1) > 0, np.linspace(0.5, 2, len(X))
    forest = RandomForestClassifier(1, max_depth=5, random_state=0).fit(X, y, weights)
    tree, exact = forest.estimators_[0].tree_, np.zeros((20, 3))
    for order in permutations(range(3)):
        exact[:, order] += np.diff([[expected_value(tree, row, order[:n]) for n in range(4)] for row in X[:20]]) / 6
    np.testing.assert_allclose(terms_of(forest, None)(X[:20])[:, 1, :3], exact, atol=1e-6)


def test_a_histogram_boosters_terms_follow_its_categories_and_blanks():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=900), np.zeros(900), random.integers(0, 40, 900)])
    y = (X[:, 0] > 0).astype(int) + (X[:, 2] % 3 == 0)
    X[::7, 0], X[::9, 2] = np.nan, np.nan
    model = HistGradientBoostingClassifier(max_iter=5, categorical_features=[2]).fit(X, y)
    X[:5, 2] = 99
    terms = terms_of(model, None)(X)
    np.testing.assert_allclose(terms.sum(axis=2), model.decision_function(X), atol=1e-9)
    assert terms.any(axis=(0, 1)).tolist() == [True, False, True, True]


def test_a_forest_with_too_many_leaves_is_sampled(monkeypatch):
    monkeypatch.setattr("bakeoff.handoff.terms.MOST_FOREST_LEAVES", 10)
    table = simulated("regression")
    assert not checked_effects(confirmed(table, "rf", param={"it.n_estimators": 3}), table[:3]).attrs["exact"]


def test_a_target_in_millions_adds_up():
    table = simulated("regression").eval("y = y * 1e7")
    assert checked_effects(confirmed(table, "lightgbm"), table).attrs["exact"]


class Formula(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0] * X[:, 1] + X[:, 0] * X[:, 1] * X[:, 2] / 2 + np.abs(X[:, 2])


def test_a_sampled_estimate_is_near_the_exact_shapley_values_and_ignores_the_other_rows():
    table = simulated("regression")[["noise", "dose", "hum", "y"]]
    result = confirmed(table, Formula())
    X, exact = result.model[:-1].transform(table), np.zeros((20, 3))
    for order in permutations(range(3)):
        walk = np.tile(X, (20, 1, 1))
        for column in order:
            before = Formula().predict(walk.reshape(-1, 3))
            walk[:, :, column] = X[:20, column, None]
            exact[:, column] += (Formula().predict(walk.reshape(-1, 3)) - before).reshape(20, -1).mean(axis=1) / 6
    effects = checked_effects(result, table[:20])
    assert np.abs(effects.iloc[:, 1:] - exact).to_numpy().mean() < 0.3 * np.abs(exact).mean()
    np.testing.assert_allclose(result.explain(table[7:8]), effects[7:8])


def test_a_model_that_only_ranks_is_explained_by_its_score():
    table = simulated("binary")
    result = confirmed(table, LinearSVC())
    np.testing.assert_allclose(result.explain(table[:9]).sum(axis=1), result.predict(table[:9])["ranking"])


@pytest.mark.parametrize("name", ["gam", "kernel"])
def test_a_run_its_export_and_python_give_the_same_reasons_in_the_users_words(name, tmp_path):
    table, new = table_for("binary"), tmp_path / "new.csv"
    table[:12].drop(columns="y").to_csv(new, index=False)
    result = confirmed(table, name, out=tmp_path / "run")
    assert cli("export", result.folder, tmp_path / "export", "--with-rows")[0] == 0
    status, written, told = cli("predict", tmp_path / "export", new, "--reasons", 2)
    assert (status, written) == cli("predict", result.folder, new, "--reasons", 2)[:2]
    assert written == result.predict(new, reasons=2).to_csv(index=False)
    assert f"adds to the {'log odds' if name == 'gam' else 'probability'} of 'left'" in told
    assert "Reasons:" in told and ("by sampling" in told) == (name == "kernel")
    effects = checked_effects(result, table[:12]).drop(columns="base")
    assert ODD_NAME in effects
    for row, reason in enumerate(pd.read_csv(io.StringIO(written))["reason_1"]):
        column = effects.loc[row].abs().idxmax()
        said, _, effect = reason.rpartition(": ")
        assert said == f"{column} = {table.loc[row, column].strip() or '(blank)'}"
        assert float(effect) == pytest.approx(effects.loc[row, column], rel=0.01)
    status, _, told = cli("predict", result.folder, new, "--reasons", -1)
    assert status == 2 and "--reasons cannot be -1" in told
    assert json.loads((tmp_path / "export/model.json").read_text())["learnt_until"] is None
