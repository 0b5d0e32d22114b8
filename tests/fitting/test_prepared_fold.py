"""Which rows the preparation of an inner fold has seen."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from bakeoff.engine.context import WorkerContext
from bakeoff.fitting.prepared_fold import prepare_for_trials
from bakeoff.splits.folds import Fold
from tests.models.tables import candidate_for, dataset_of

ROWS = 900
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(2, ROWS))
SHUFFLED = RANDOM.permutation(ROWS)
OUTER, INNER = Fold(SHUFFLED[:800], SHUFFLED[800:]), Fold(SHUFFLED[200:800], SHUFFLED[:200])


def for_trials(model, dataset):
    return prepare_for_trials(
        WorkerContext(dataset, None, sys.stderr), candidate_for(model, "regression"), OUTER, INNER, 0
    )


@pytest.mark.parametrize(
    ("model", "design", "seen"),
    [("rf", {}, OUTER.train), ("rf", {"times": np.arange(ROWS)}, INNER.train), (Ridge(), {}, INNER.train)],
    ids=["a built-in", "under time", "a user's model"],
)
def test_numbers_are_scaled_by_training_rows_alone(model, design, seen):
    weights = np.arange(1.0, ROWS + 1)
    prepared, X_valid = for_trials(
        model, dataset_of(pd.DataFrame({"x": X}), Y, "regression", weights=weights, **design)
    )
    scaled = (X - X[seen].mean()) / X[seen].std()
    np.testing.assert_allclose(prepared.X[:, 0], scaled[INNER.train])
    np.testing.assert_allclose(X_valid[:, 0], scaled[INNER.test])
    np.testing.assert_array_equal(prepared.y, Y[INNER.train])
    np.testing.assert_array_equal(prepared.weights, weights[INNER.train])


def test_a_mean_target_never_holds_the_targets_that_score_a_trial():
    dataset = dataset_of(pd.DataFrame({"shop": [f"s{row % 300}" for row in range(ROWS)]}), Y, "regression")
    changed = replace(dataset, y=np.where(np.isin(np.arange(ROWS), INNER.train), Y, 100.0))
    (before, valid_before), (after, valid_after) = (for_trials("lightgbm", one) for one in (dataset, changed))
    assert before.has_seen_target
    np.testing.assert_array_equal(before.X, after.X)
    np.testing.assert_array_equal(valid_before, valid_after)
