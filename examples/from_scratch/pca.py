"""Principal components, from the singular value decomposition of the centred rows."""

import numpy as np


class PCA:
    converged_ = True  # There is nothing to iterate.

    def __init__(self, n_components=2):
        self.n_components = n_components

    def centre(self, X):
        return X.mean(axis=0)

    def fit(self, X):
        self.mean_ = self.centre(X)
        _, _, directions = np.linalg.svd(X - self.mean_, full_matrices=False)
        self.components_ = directions[: self.n_components]
        return self

    def transform(self, X):
        return (X - self.mean_) @ self.components_.T

    def inverse_transform(self, codes):
        return codes @ self.components_ + self.mean_
