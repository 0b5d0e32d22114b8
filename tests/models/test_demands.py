"""Each built-in under a loss, an exposure and monotone directions, with its real library."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_tweedie_deviance

import bakeoff
from bakeoff.metrics.losses import Loss
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.shortlist import shortlist
from bakeoff.models.space import draw
from bakeoff.models.steps import Calibration, columns_for
from bakeoff.options import Options
from tests.models.tables import dataset_of
from tests.models.test_conformance import QUICK, one_blas_thread  # noqa: F401

POISSON, TWEEDIE, GAMMA = "poisson_deviance", "tweedie_deviance@power=1.5", "gamma_deviance"
POSITIVE = [name for name, recipe in RECIPES.items() if "poisson" in recipe.objectives(1)]
OBEDIENT = [
    (name, task, metric)
    for name, recipe in RECIPES.items()
    for task, metric in (("binary", None), ("regression", "mae"), ("regression", GAMMA))
    if recipe.monotone and recipe.estimator_path(task)
]


def policies(metric, rows=1_500, seed=0):
    """Totals whose mean is a log-linear rate times the exposure, and that mean."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": random.uniform(-2, 2, rows), "area": random.choice(["a", "b", "c"], rows)})
    frame["years"] = random.uniform(0.1, 1, rows)
    mean = (frame.years * np.exp(0.6 * frame.age + 0.7 * (frame.area == "b") - 0.5)).to_numpy()
    if metric == POISSON:
        return dataset_of(frame, random.poisson(mean).astype(float), "regression"), mean
    shape = np.full(rows, 2.0) if metric == GAMMA else random.poisson(mean)
    return dataset_of(frame, random.gamma(shape, 900 * mean / 2 if metric == GAMMA else 900), "regression"), 900 * mean


def fitted_to(dataset, name, params=None, seed=0, **options):
    asked, rows = Options(**options), np.arange(len(dataset))
    candidate = shortlist(asked, {"m": name}, dataset.task, weighted=False, never_negative=dataset.y.min() >= 0)[0][0]
    prepared = candidate.prepare(replace(dataset, monotone=asked.monotone_signs), rows, seed)
    return candidate.fit(prepared, params or {}, seed, columns_for(candidate.steps, dataset.features))


@pytest.mark.parametrize("metric", [POISSON, TWEEDIE, GAMMA])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_glm_with_an_exposure_is_statsmodels_glm_with_an_offset(metric):
    dataset, _ = policies(metric)
    frame, family = dataset.features, sm.families.Tweedie(var_power=Loss.of(metric).power)
    X = sm.add_constant(pd.get_dummies(frame[["age", "area"]], drop_first=True, dtype=float))
    theirs = sm.GLM(dataset.y, X, family, exposure=frame.years).fit().fittedvalues
    ours = fitted_to(dataset, "glm", {"alpha": 1e-4}, metric=metric, exposure="years").predict(frame).values
    assert ours == pytest.approx(theirs.to_numpy(), rel=1e-3)


@pytest.mark.parametrize("metric", [POISSON, TWEEDIE, GAMMA])
@pytest.mark.parametrize("name", POSITIVE)
def test_under_a_deviance_it_learns_a_positive_rate(name, metric):
    (dataset, _), (new, truth) = policies(metric), policies(metric, seed=1)
    fitted = fitted_to(dataset, name, QUICK.get(name), metric=metric, exposure="years")
    frame, power = new.features, Loss.of(metric).power
    values, flat = fitted.predict(frame).values, frame.years * truth.sum() / frame.years.sum()
    assert fitted.candidate.breach is None
    assert mean_tweedie_deviance(truth, values, power=power) < 0.5 * mean_tweedie_deviance(truth, flat, power=power)
    assert fitted.predict(frame.assign(years=2 * frame.years)).values == pytest.approx(2 * values)


@pytest.mark.parametrize("name", ["glm", "gam", "lightgbm", "catboost"])
def test_the_units_of_the_target_and_of_the_exposure_change_nothing(name):
    dataset, _ = policies(TWEEDIE, 600)
    other = replace(dataset, y=dataset.y / 2**20, features=dataset.features.assign(years=dataset.features.years * 256))
    usual, scaled = (
        fitted_to(one, name, QUICK.get(name), metric=TWEEDIE, exposure="years").predict(one.features).values
        for one in (dataset, other)
    )
    assert scaled * 2**20 == pytest.approx(usual, rel=0.01)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "hgb", "catboost"])
def test_a_booster_learns_the_quantile(name):
    (dataset, _), (new, _) = policies(GAMMA), policies(GAMMA, seed=1)
    values = fitted_to(dataset, name, QUICK[name], metric="pinball@q=0.9").predict(new.features).values
    assert np.mean(new.y <= values) == pytest.approx(0.9, abs=0.04)


def test_a_booster_keeps_to_the_quantile_on_new_rows_of_a_small_table():
    X, y = make_friedman1(500, noise=1, random_state=0)
    quick = {"folds": 3, "repeats": 1, "trials": 0, "holdout": 0, "jobs": 1}
    rows = bakeoff.compare(X, y, models=["lightgbm"], metric="pinball@q=0.9", **quick).predictions
    assert rows.query("model == 'lightgbm'").eval("actual <= prediction").mean() == pytest.approx(0.9, abs=0.035)


@pytest.mark.parametrize("name", ["lightgbm", "ridge", "gam"])
def test_a_reference_for_parity_is_neither_shifted_to_the_quantile_nor_raised_to_zero(name):
    asked = Options(metric="pinball@q=0.9")
    model = shortlist(asked, {"m": name}, "regression", weighted=False, never_negative=True)[0][0]
    assert len(model.steps) == 2
    assert not model.as_reference().steps
    assert model.as_reference().fingerprint != model.fingerprint


@pytest.mark.parametrize("name", ["ridge", "gam", "kernel", "lightgbm"])
def test_a_target_that_is_never_negative_gets_no_negative_prediction(name):
    dataset, _ = policies(POISSON, 200)
    dataset = replace(dataset, y=np.maximum(dataset.features.age * dataset.features.years, 0).to_numpy())
    assert fitted_to(dataset, name).predict(dataset.features).values.min() == 0
    assert fitted_to(replace(dataset, y=dataset.y - 1), name).predict(dataset.features).values.min() < -1


def contrary(task, seed, rows=300):
    """A target that waves in `up` and mostly falls with it, and rises with `down`, among blanks and categories."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["other", "up", "down"])
    frame.insert(1, "kind", random.choice(list("abcdefghijkl"), rows))
    frame["down"] = np.exp(frame.down).round(seed % 2)
    signal = 2 * np.sin(2 * frame.up) - frame.up * frame.other + np.log1p(frame.down) + (frame.kind < "e") * frame.up
    signal += random.normal(size=rows) / 2
    frame.loc[::13, "up"] = np.nan
    y = (signal > signal.median()).astype(int) if task == "binary" else np.exp(signal / 4)
    return dataset_of(frame, y, task)


def moves(fitted, dataset, column):
    """Give how 25 rows' predictions change at each step through a column, and far beyond its training range."""
    grid = np.sort([-1e3, *np.random.default_rng(0).normal(0, 2, 60), 1e3])
    rows = dataset.features.iloc[np.arange(25).repeat(len(grid))].assign(**{column: np.tile(grid, 25)})
    return np.diff(fitted.predict(rows).values.reshape(25, -1))


@pytest.mark.parametrize(("name", "task", "metric"), OBEDIENT)
def test_no_model_that_is_allowed_breaks_a_direction(name, task, metric):
    for seed in range(2):
        dataset = contrary(task, seed)
        options = {"metric": metric, "monotone": {"up": "up", "down": "down"}, "variant": ["m.derive=true"] * seed}
        # The second fit has derived columns, and the settings of a random trial.
        params = (draw(RECIPES[name].space, 1, seed)[0] if seed else {}) | QUICK.get(name, {})
        fitted = fitted_to(dataset, name, params, seed, **options)
        rises = moves(fitted, dataset, "up")
        assert rises.min() > -1e-6 and moves(fitted, dataset, "down").max() < 1e-6
        assert seed or name in ("logreg", "ridge", "glm") or rises.max() > 1e-3


def test_without_directions_that_table_breaks_them():
    dataset = contrary("regression", 0)
    assert all(moves(fitted_to(dataset, name), dataset, "up").min() < -0.01 for name in ("gam", "lightgbm"))


def test_calibration_does_not_turn_a_monotone_model_round():
    chances = np.linspace(0.1, 0.9, 40)
    said, y = Prediction("probability", np.column_stack([1 - chances, chances])), (chances < 0.4).astype(int)
    free, held = (Calibration(keeps_order=one).learn(said, y, None, {}).after(said, {}) for one in (False, True))
    assert np.diff(free.values[:, 1]).max() < 0
    assert held.values[:, 1] == pytest.approx(y.mean(), abs=1e-3)
