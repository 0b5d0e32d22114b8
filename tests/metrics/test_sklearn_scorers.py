"""A scorer from make_scorer gives what it gives in scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer

import bakeoff
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.custom import as_metric
from bakeoff.metrics.prediction import Prediction
from tests.handoff.customers import TINY, cli

RANDOM = np.random.default_rng(0)
X, WEIGHTS = RANDOM.normal(size=(150, 2)), RANDOM.uniform(0.5, 2, 150)
SIGNAL = X[:, 0] + RANDOM.normal(size=150)


def missed_leavers(actual, called):
    return np.mean((actual == "left") & (called == "stayed"))


@pytest.mark.parametrize(
    ("scorer", "labels"),
    [
        (make_scorer(metrics.fbeta_score, beta=2, pos_label="stayed"), ["stayed", "left"]),
        (make_scorer(metrics.fbeta_score, beta=2), [0, 1]),
        (make_scorer(metrics.recall_score, pos_label=2), [2, 1]),
        (make_scorer(metrics.f1_score), [False, True]),
        (make_scorer(missed_leavers, greater_is_better=False), ["stayed", "left"]),
        (metrics.get_scorer("roc_auc"), ["stayed", "left"]),
        (metrics.get_scorer("neg_log_loss"), ["stayed", "left"]),
        (metrics.get_scorer("neg_log_loss"), ["low", "mid", "high"]),
        (metrics.get_scorer("f1_macro"), ["low", "mid", "high"]),
        (make_scorer(metrics.brier_score_loss, response_method="predict_proba", pos_label="a"), ["a", "b"]),
    ],
)
def test_the_score_is_scikit_learns(scorer, labels):
    codes = np.digitize(SIGNAL, [0.5, 1.2][: len(labels) - 1])
    model = LogisticRegression().fit(X, np.array(labels)[codes])
    chances = model.predict_proba(X)[:, [list(model.classes_).index(label) for label in labels]]
    ours = scorer_for(as_metric(scorer), "binary" if len(labels) == 2 else "multiclass", list(map(str, labels)))
    weights = {"sample_weight": WEIGHTS} if ours.takes_weights else {}
    value = ours.score(codes, Prediction("probability", chances[:, 1] if len(labels) == 2 else chances), WEIGHTS)
    assert ours.takes_weights == (ours.name != "missed_leavers")
    expected = scorer(model, X, np.array(labels)[codes], **weights)
    assert value * (1 if ours.higher_is_better else -1) == pytest.approx(expected)


def test_a_scorer_decides_a_run_and_can_be_named():
    loss = make_scorer(lambda actual, predicted: np.abs(actual - predicted).mean(), greater_is_better=False)
    named = bakeoff.Metric("worst", metrics.get_scorer("neg_max_error"))
    result = bakeoff.compare(X, SIGNAL, models={"mine": Ridge()}, metric=loss, secondary=["mae", named], **TINY)
    assert result.decision.model == "mine"
    np.testing.assert_allclose(result.scores["lambda"], result.scores["mae"])
    assert (result.scores["worst"] > result.scores["mae"]).all()


def test_a_scorer_in_a_file_leaves_numbered_classes_as_classes(tmp_path):
    (tmp_path / "own.py").write_text("from sklearn.metrics import get_scorer\nf1 = get_scorer('f1_macro')\n")
    table = pd.DataFrame(X).assign(y=np.digitize(SIGNAL, [-0.5, 0.5]))
    options = {"models": ["logreg"], "secondary": "macro_f1", "out": tmp_path / "run", **TINY}
    result = bakeoff.compare(table, "y", metric=f"{tmp_path}/own.py:f1", **options)
    np.testing.assert_allclose(result.scores["f1_score"], result.scores["macro_f1"])
    status, _, told = cli("script", result.folder)
    assert status == 0 and "scikit-learn scorer" in told
