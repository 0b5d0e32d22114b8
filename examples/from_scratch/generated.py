"""Tables for the models that the bundled ones would not put to the test."""

from sklearn.datasets import make_blobs, make_gaussian_quantiles


def uneven_blobs():
    """Overlapping clusters of unequal size and spread, so that mixing weights and covariances both matter."""
    centres = [(0, 0), (5, 0), (2, 5)]
    return make_blobs([420, 120, 60], centers=centres, cluster_std=[1.5, 1.0, 0.6], random_state=0)[0]


def rings():
    """Three classes, one inside the next, which no model without a hidden layer can tell apart."""
    return make_gaussian_quantiles(n_samples=450, n_features=2, n_classes=3, random_state=0)
