"""The kernel machine against scikit-learn's kernel ridge, and on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score

from bakeoff.decision.choice import choose
from bakeoff.fitting.model_result import ModelResult
from bakeoff.models.builtin.kernel_machine import MOST_COLUMNS, KernelRegressor
from tests.models.tables import candidate_for, dataset_of
from tests.models.test_lineup import trained

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 400, 10))
NOISE = RANDOM.normal(size=400)


def truth(rows):
    return np.sin(2 * rows[:, 0]) * rows[:, 1] + rows[:, 0]


def test_on_its_stretched_columns_it_is_weighted_kernel_ridge():
    y, weights = truth(X), np.exp(NOISE)
    model = KernelRegressor(alpha=0.3, power=1.0).fit(X, y, weights)
    seen, unseen = (model.scaled(rows) @ model.stretch_ for rows in (X, NEW))
    mean = np.average(y, weights=weights)
    ridge = KernelRidge(alpha=0.3, kernel="precomputed").fit(np.exp(-cdist(seen, seen)), y - mean, weights)
    np.testing.assert_allclose(model.predict(NEW), ridge.predict(np.exp(-cdist(unseen, seen))) + mean, atol=1e-3)


def test_its_steps_find_the_columns_that_matter():
    flat, learnt = (KernelRegressor(alpha=0.01, steps=steps).fit(X, truth(X)) for steps in (0, 3))
    weights = (learnt.stretch_**2).sum(axis=1)
    assert weights[:2].min() > 20 * weights[2:].max()
    assert r2_score(truth(NEW), learnt.predict(NEW)) > 0.9 > 0.8 > r2_score(truth(NEW), flat.predict(NEW))


def test_a_long_or_wide_table_is_cut_to_size():
    def sizes(block):
        return [len(block["rows"])] if "rows" in block else [size for half in block["halves"] for size in sizes(half)]

    wide = np.column_stack([X[:, :2], RANDOM.normal(size=(400, MOST_COLUMNS + 50))])
    assert len(KernelRegressor(steps=0).fit(wide, truth(X)).stretch_) == MOST_COLUMNS
    model = KernelRegressor(alpha=0.01, steps=3, block_rows=100, max_rows=360).fit(X, truth(X))
    assert sizes(model.blocks_) == [90] * 4
    assert r2_score(truth(NEW), model.predict(NEW)) > 0.8
    assert model.predict(NEW[:1]) == pytest.approx(model.predict(NEW)[:1])


def test_copies_of_rows_and_a_constant_table_are_no_trouble():
    copies = np.repeat(X[:5], 80, axis=0)
    assert KernelRegressor(alpha=1e-9).fit(copies, truth(copies)).predict(X[:5]) == pytest.approx(
        truth(X[:5]), abs=1e-3
    )
    assert KernelRegressor().fit(np.ones((20, 2)), np.full(20, 3.0)).predict(X[:2, :2]) == pytest.approx(3)


@pytest.mark.parametrize("steepness", [1, 8])
def test_its_probabilities_are_near_the_true_ones(steepness):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(1_500, 3)), columns=list("abc"))
    chances = expit(steepness * (frame.a * frame.b - 0.5)).to_numpy()
    dataset = dataset_of(frame, (random.random(1_500) < chances).astype(int))
    fitted = trained(candidate_for("kernel"), dataset, rows=np.arange(500, 1_500)).fitted
    assert np.abs(fitted.predict(frame[:500]).values - chances[:500]).mean() < 0.06


@pytest.mark.parametrize("other", ["trees", "neural", None])
def test_a_single_model_that_holds_no_rows_wins_a_tie(other):
    close = [ModelResult(str(one), simplicity=one) for one in ("blend", "kernel", other)]
    assert (choose(close).entry, choose(close[:2]).entry) == (close[2], close[1])
