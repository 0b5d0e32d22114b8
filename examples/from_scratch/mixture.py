"""A mixture of Gaussians with full covariances, by expectation-maximisation from a k-means start."""

import numpy as np
from kmeans import KMeans


def log_gaussian(X, mean, covariance):
    offsets = X - mean
    distances = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1)
    return -(distances + np.linalg.slogdet(2 * np.pi * covariance).logabsdet) / 2


class GaussianMixture:
    def __init__(self, n_components=1, n_init=1, max_iter=100, tol=1e-3, reg_covar=1e-6, random_state=None):
        self.n_components, self.n_init, self.max_iter = n_components, n_init, max_iter
        self.tol, self.reg_covar, self.random_state = tol, reg_covar, random_state

    def expect(self, X, weights, means, covariances):
        """Each component's share in each row, and the mean log-likelihood."""
        densities = [log_gaussian(X, mean, covariance) for mean, covariance in zip(means, covariances, strict=True)]
        joint = np.log(weights)[:, None] + densities
        total = np.logaddexp.reduce(joint)
        return np.exp(joint - total), total.mean()

    def maximise(self, X, shares):
        """The weights, means and covariances that those shares make most likely."""
        sizes = shares.sum(axis=1)
        scatter = np.array([np.atleast_2d(np.cov(X.T, aweights=share, bias=True)) for share in shares])
        return sizes / len(X), shares @ X / sizes[:, None], scatter + self.reg_covar * np.eye(X.shape[1])

    def climb(self, X, rng):
        labels = KMeans(self.n_components, n_init=1, random_state=rng).fit(X).predict(X)
        shares, likelihood = np.eye(self.n_components)[:, labels], -np.inf
        for _ in range(self.max_iter):
            mixture, before = self.maximise(X, shares), likelihood
            shares, likelihood = self.expect(X, *mixture)
            if abs(likelihood - before) < self.tol:
                return likelihood, mixture, True
        return likelihood, mixture, False

    def fit(self, X):
        rng = np.random.default_rng(self.random_state)
        _, mixture, self.converged_ = max((self.climb(X, rng) for _ in range(self.n_init)), key=lambda run: run[0])
        self.weights_, self.means_, self.covariances_ = mixture
        return self
