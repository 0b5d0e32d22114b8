"""Lloyd's algorithm, keeping the best of several k-means++ starts."""

import numpy as np


def squared_distances(X, centres):
    return ((X[:, None] - centres) ** 2).sum(axis=2)


class KMeans:
    def __init__(self, n_clusters=8, n_init=10, max_iter=300, random_state=None):
        self.n_clusters, self.n_init, self.max_iter, self.random_state = n_clusters, n_init, max_iter, random_state

    def start(self, X, rng):
        """k-means++: a row's chance of being the next centre is its squared distance from the nearest so far."""
        centres = X[[rng.integers(len(X))]]
        while len(centres) < self.n_clusters:
            distances = squared_distances(X, centres).min(axis=1)
            centres = np.vstack([centres, X[rng.choice(len(X), p=distances / distances.sum())]])
        return centres

    def move(self, X, labels, centres):
        """Each centre goes to the mean of its rows. One with no rows stays."""
        return np.array([X[labels == k].mean(axis=0) if k in labels else old for k, old in enumerate(centres)])

    def settle(self, X, centres):
        for _ in range(self.max_iter):
            moved = self.move(X, squared_distances(X, centres).argmin(axis=1), centres)
            if np.array_equal(moved, centres):
                return centres, True
            centres = moved
        return centres, False

    def fit(self, X):
        rng = np.random.default_rng(self.random_state)
        runs = [self.settle(X, self.start(X, rng)) for _ in range(self.n_init)]
        self.cluster_centers_, self.converged_ = min(runs, key=lambda run: squared_distances(X, run[0]).min(1).sum())
        return self

    def predict(self, X):
        return squared_distances(X, self.cluster_centers_).argmin(axis=1)
