import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bakeoff.models.outputs import ModelOutputError
from tests.models.tables import candidate_for, dataset_of, fit_and_predict

X = load_iris().data
TRAIN, TEST = np.arange(0, 150, 2), np.arange(1, 150, 2)


def scored(model, task):
    dataset = dataset_of(pd.DataFrame(X).add_prefix("x"), task=task)
    fitted, prediction = fit_and_predict(candidate_for(model, task), dataset, train=TRAIN, test=TEST)
    return fitted, prediction.values


def test_reconstruction_is_the_mean_squared_error_in_the_tables_units():
    fitted, errors = scored(PCA(2), "reconstruction")
    centred = X[TEST] - X[TRAIN].mean(axis=0)
    dropped = np.linalg.svd(X[TRAIN] - X[TRAIN].mean(axis=0))[2][2:]
    np.testing.assert_allclose(errors, ((centred @ dropped.T) ** 2).sum(axis=1) / 4)
    assert (fitted.components, fitted.converged) == (2, True)


def test_clustering_is_scikit_learns_inertia():
    fitted, distances = scored(KMeans(3), "clustering")
    assert distances.sum() == pytest.approx(-fitted.estimator.score(X[TEST])) and fitted.components == 3


def test_centres_inside_a_pipeline_are_measured_in_the_tables_units():
    distances = scored(make_pipeline(StandardScaler(), KMeans(1)), "clustering")[1]
    np.testing.assert_allclose(distances, ((X[TEST] - X[TRAIN].mean(axis=0)) ** 2).sum(axis=1))


def test_a_wrong_assignment_costs_the_model():
    class Nearest:
        def fit(self, X):
            self.centroids = X[[0, -1]]

    class AlwaysFirst(Nearest):
        def predict(self, X):
            return np.zeros(len(X))

    assert scored(AlwaysFirst, "clustering")[1].mean() > 3 * scored(Nearest, "clustering")[1].mean()


@pytest.mark.parametrize("components", [2, 4])
@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_density_comes_from_the_parameters_not_the_models_own_claim(kind, components):
    library = GaussianMixture(components, covariance_type=kind, random_state=0).fit(X[TRAIN])

    class Boastful:
        def fit(self, X, y):
            self.weights_, self.means_, self.covariances_ = library.weights_, library.means_, library.covariances_

        def score_samples(self, X):
            return np.full(len(X), 100.0)

    fitted, likelihoods = scored(Boastful, "density")
    np.testing.assert_allclose(likelihoods, library.score_samples(X[TEST]))
    assert (fitted.components, fitted.own_likelihood) == (components, False)


def test_a_density_without_parameters_is_trusted_and_marked():
    fitted, likelihoods = scored(KernelDensity(), "density")
    np.testing.assert_allclose(likelihoods, KernelDensity().fit(X[TRAIN]).score_samples(X[TEST]))
    assert fitted.own_likelihood


@pytest.mark.parametrize(
    ("model", "task", "message"),
    [
        (make_pipeline(StandardScaler(), GaussianMixture()), "density", "changes the columns"),
        (PCA(2), "clustering", "cluster_centers_"),
        (StandardScaler(), "density", "no score_samples"),
    ],
)
def test_a_score_that_would_not_compare_is_not_given(model, task, message):
    with pytest.raises(ModelOutputError, match=message):
        scored(model, task)
