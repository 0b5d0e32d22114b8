"""The served pipeline answers as the model did when it was scored."""

import copy
import io
import pickle
import pickletools
import warnings
from dataclasses import replace

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, get_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from bakeoff.data.reading import ColumnReading
from bakeoff.models.blend import assembled
from bakeoff.preprocessing.preparation import prepare
from bakeoff.serving.pipeline import Serving, serving_pipeline
from tests.models.tables import TEST, TRAIN, awkward, candidate_for, dataset_of, fit_and_predict

LABELS = {"binary": ("stays", "leaves"), "multiclass": (30, 10, 20), "regression": (), "clustering": ()}
FEW_ROUNDS = {
    "rf": {"n_estimators": 5},
    "lightgbm": {"n_estimators": 5},
    "xgboost": {"n_estimators": 5},
    "catboost": {"n_estimators": 5},
    "hgb": {"max_iter": 5},
    "mlp": {"max_iter": 5},
    "ebm": {"max_rounds": 5, "smoothing_rounds": 2, "interactions": 0},
}


def served(model, task, dataset=None, threshold=None, labels=None, train=TRAIN):
    """The pipeline's pickle, and the prediction that the engine would have scored."""
    dataset, candidate = dataset or awkward(task), candidate_for(model, task)
    prepared = prepare(candidate.preparation, dataset, train, 0)
    fitted = candidate.fit(prepared, FEW_ROUNDS.get(model, {}), 0)
    columns = {name: ColumnReading(kind) for name, kind in dataset.kinds.items()}
    pipeline = serving_pipeline(fitted, Serving(columns, labels or LABELS[task], threshold))
    scored = fitted.predict(dataset.features.iloc[TEST])
    return cloudpickle.dumps(pipeline), scored


def raw_rows(task):
    frame = awkward(task).features.iloc[TEST]
    return pd.read_csv(io.StringIO(frame.assign(extra="x").iloc[:, ::-1].to_csv()))


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("model", ["linear", "dummy", *FEW_ROUNDS])
def test_every_built_in_is_served_by_stock_parts_as_it_was_scored(model, task):
    pickled, scored = served({"linear": "ridge" if task == "regression" else "logreg"}.get(model, model), task)
    words = {word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)}
    assert b"bakeoff" not in pickled and not [word for word in words if "cloudpickle" in word]
    pipeline, rows = pickle.loads(pickled), raw_rows(task)
    with warnings.catch_warnings(action="error"):
        predicted = pipeline.predict(rows)
    if task == "regression":
        np.testing.assert_allclose(predicted, scored.values)
        return
    chances = pipeline.predict_proba(rows)
    assert pipeline.classes_.tolist() == sorted(LABELS[task])
    chances = chances[:, pipeline.classes_.searchsorted(LABELS[task])]
    np.testing.assert_allclose(chances[:, 1] if task == "binary" else chances, scored.values, atol=1e-12)
    assert predicted.tolist() == [LABELS[task][code] for code in scored.labels]


class Plain:
    def fit(self, X, y):
        self.inner = LogisticRegression().fit(X, y)


class OneColumn(Plain):
    def predict_proba(self, X):
        return self.inner.predict_proba(X)[:, 1].tolist()


class Backwards(Plain):
    classes_ = (1, 0)

    def predict_proba(self, X):
        return self.inner.predict_proba(X)[:, ::-1]


class Cautious(OneColumn):
    def predict(self, X):
        return (self.inner.predict_proba(X)[:, 1:] > 0.9).astype(float)


class OnlyLabels(Plain):
    def predict(self, X):
        return self.inner.predict(X)


class OnlyRanks(Plain):
    def decision_function(self, X):
        return self.inner.decision_function(X)


@pytest.mark.parametrize("model", [OneColumn, Backwards, Cautious, OnlyLabels, OnlyRanks, LinearSVC])
def test_a_users_class_gives_the_labels_and_numbers_that_were_scored(model):
    pickled, scored = served(model, "binary")
    pipeline, rows = pickle.loads(pickled), raw_rows("binary")
    labels = np.array(LABELS["binary"])
    assert pipeline.predict(rows).tolist() == labels[scored.labels].tolist()
    assert hasattr(pipeline, "predict_proba") == (scored.output == "probability")
    if scored.output == "probability":
        np.testing.assert_allclose(pipeline.predict_proba(rows), np.column_stack([scored.values, 1 - scored.values]))
    if scored.output == "ranking":
        np.testing.assert_allclose(pipeline.decision_function(rows), -scored.values)
    truth = awkward().y[TEST]
    assert pipeline.score(rows, labels[truth]) == accuracy_score(truth, scored.labels)
    if scored.output != "label":
        area = get_scorer("roc_auc")(pipeline, rows, labels[truth])
        assert area == pytest.approx(roc_auc_score(truth, scored.values))


@pytest.mark.parametrize("model", ["xgboost", Cautious, OnlyRanks])
def test_a_row_at_the_threshold_is_positive(model):
    scores = served(model, "binary")[1].values
    threshold = float(np.sort(scores)[10])
    pipeline = pickle.loads(served(model, "binary", threshold=threshold, labels=(False, True))[0])
    assert pipeline.predict(raw_rows("binary")).tolist() == (scores >= threshold).tolist()


def test_a_class_that_training_lacked_has_no_column():
    dataset = awkward("multiclass")
    pickled, scored = served("logreg", "multiclass", train=TRAIN[dataset.y[TRAIN] != 1])
    pipeline = pickle.loads(pickled)
    assert pipeline.classes_.tolist() == [20, 30]
    np.testing.assert_allclose(pipeline.predict_proba(raw_rows("multiclass")), scored.values[:, [2, 0]])


def test_arrays_and_polars_frames_serve_a_pipeline_and_a_model_without_a_target():
    X = np.random.default_rng(0).normal(size=(220, 3))
    frame = pd.DataFrame(X).add_prefix("x")
    pickled, scored = served(make_pipeline(LogisticRegression()), "binary", dataset_of(frame, (X[:, 2] > 0) * 1))
    for rows in (X[TEST], X[TEST].tolist(), pl.from_pandas(frame.iloc[TEST, ::-1])):
        np.testing.assert_allclose(pickle.loads(pickled).predict_proba(rows)[:, 0], scored.values)

    pickled, scored = served(KMeans(3), "clustering", dataset_of(frame, task="clustering"))
    pipeline = pickle.loads(pickled)
    centres = pipeline["model"].cluster_centers_[pipeline.predict(X[TEST])]
    np.testing.assert_allclose(((X[TEST] - centres) ** 2).sum(axis=1), scored.values)


def test_a_loaded_model_can_be_saved_and_copied_again(tmp_path):
    pickled, scored = served("logreg", "binary")
    loaded = pickle.loads(pickled)
    loaded.predict(raw_rows("binary"))
    joblib.dump(loaded, tmp_path / "model")
    for again in (pickle.loads(pickle.dumps(loaded)), joblib.load(tmp_path / "model"), copy.deepcopy(loaded)):
        np.testing.assert_allclose(again.predict_proba(raw_rows("binary"))[:, 0], scored.values)
        assert b"bakeoff" not in pickle.dumps(again)
    names = loaded[:-1].get_feature_names_out().tolist()
    assert names[1:] == ["a_b", f"{names[0]}_is_blank", "a b_blue", "a b_green", "a b_red", "a b_nan"]


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_blend_and_its_members_sort_their_classes_alike(task):
    dataset, labels = awkward(task), np.array(LABELS[task])
    fits = [fit_and_predict(replace(candidate_for(name, task), name=name), dataset)[0] for name in ("logreg", "gam")]
    blend = assembled(fits, {"logreg": 0.3, "gam": 0.7})
    columns = {name: ColumnReading(kind) for name, kind in dataset.kinds.items()}
    pipeline, rows = serving_pipeline(blend, Serving(columns, LABELS[task], None)), raw_rows(task)
    scored = blend.predict(dataset.features.iloc[TEST])
    chances = pipeline.predict_proba(rows)[:, pipeline.classes_.searchsorted(labels)]
    np.testing.assert_allclose(chances[:, 1] if task == "binary" else chances, scored.values)
    assert pipeline.predict(rows).tolist() == labels[scored.labels].tolist()
