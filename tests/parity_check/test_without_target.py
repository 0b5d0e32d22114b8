import json

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import bakeoff
from bakeoff.cli import commands
from bakeoff.testing import assert_parity
from tests.support import note_codes

X, _ = make_blobs(150, 4, centers=3, random_state=0)
FEW = {"timing_runs": 1, "jobs": 1, "folds": 3, "repeats": 1}


def reconstruction_error(model, rows):
    return np.mean((rows - model.inverse_transform(model.transform(rows))) ** 2)


@pytest.mark.parametrize(
    ("task", "build", "metric", "score"),
    [
        ("reconstruction", PCA, "reconstruction_error", reconstruction_error),
        ("clustering", KMeans, "squared_distance", lambda model, rows: -model.score(rows) / len(rows)),
        ("density", GaussianMixture, "log_likelihood", GaussianMixture.score),
    ],
)
def test_compare_scores_held_out_rows_as_scikit_learn_does(task, build, metric, score):
    models = {"one": build(1, random_state=0), "three": build(3, random_state=0)}
    result = bakeoff.compare(X, task=task, models=models, trials=0, **FEW)
    expected = [score(build(3, random_state=0).fit(X[train]), X[test]) for train, test in result.folds]
    assert result.scores.query("model == 'three'")[metric].tolist() == pytest.approx(expected)
    assert result.decision.leader == "three"
    assert "unequal_components" in note_codes(result)


def test_run_needs_no_target(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X, columns=list("abcd")).to_csv("rows.csv", index=False)
    models = "full=sklearn.mixture:GaussianMixture,round=sklearn.mixture:GaussianMixture"
    settings = ["round.covariance_type=spherical"]
    assert (
        commands.run.function("rows.csv", "json", confirm=True, task="density", models=models, param=settings, **FEW)
        == 0
    )
    record = json.loads(capsys.readouterr().out)
    assert record["decision"]["model"] == record["holdout"]["scores"][0]["model"] == "full"
    assert record["plan"]["margin"] == pytest.approx(0.02 * 4)


def test_unequal_components_draw_a_warning_even_in_a_passing_test():
    with pytest.warns(UserWarning, match="'mine' has 3 and 'baseline' has 2. More components always look better"):
        assert_parity(PCA(3), PCA(2), X, task="reconstruction", margin=100, **FEW)
    assert "unequal_components" not in note_codes(bakeoff.parity(PCA(2), PCA(2), X, task="reconstruction", **FEW))


@pytest.mark.parametrize(("sides", "name"), [((PCA(4), PCA(2)), "mine"), ((PCA(2), PCA()), "baseline")])
def test_a_reconstruction_that_keeps_every_component_is_refused(sides, name):
    with pytest.raises(bakeoff.InputError, match=f"'{name}' keeps 4 components of 4 features"):
        bakeoff.parity(*sides, X, task="reconstruction", **FEW)


def test_a_likelihood_is_trusted_only_where_it_cannot_be_computed():
    class Boastful(GaussianMixture):
        def score_samples(self, X):
            return super().score_samples(X) + 1

    class Closed:
        def fit(self, X):
            self.inner = Boastful().fit(X)

        def score_samples(self, X):
            return self.inner.score_samples(X)

    computed = bakeoff.parity(Boastful(), GaussianMixture(), X, task="density", **FEW)
    assert computed.holds
    assert "own_likelihood" not in note_codes(computed)
    trusted = bakeoff.parity(Closed, GaussianMixture(), X, task="density", **FEW)
    assert trusted.comparisons["difference"].item() == pytest.approx(1)
    assert "taken on trust" in trusted.report()


def test_no_target_and_no_task_is_refused_with_the_tasks_that_need_none():
    with pytest.raises(bakeoff.InputError, match="clustering"):
        bakeoff.parity(KMeans(3), KMeans(3), X, **FEW)
