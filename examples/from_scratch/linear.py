"""Least squares, solved in two ways."""

import numpy as np
from descent import descend


class NormalEquations:
    converged_ = True  # There is nothing to iterate.

    def design(self, X):
        """A column of ones makes the intercept one more weight."""
        return np.column_stack([np.ones(len(X)), X])

    def fit(self, X, y):
        A = self.design(X)
        self.w_ = np.linalg.solve(A.T @ A, A.T @ y)
        return self

    def predict(self, X):
        return self.design(X) @ self.w_


class GradientDescent(NormalEquations):
    def __init__(self, lr=0.2, max_iter=5000, tol=1e-6):
        self.lr, self.max_iter, self.tol = lr, max_iter, tol

    def objective(self, weights, A, y):
        """Half the mean squared error, and its gradient."""
        [w] = weights
        residuals = A @ w - y
        return residuals @ residuals / (2 * len(y)), [A.T @ residuals / len(y)]

    def fit(self, X, y):
        A = self.design(X)
        self.w_ = np.zeros(A.shape[1])
        self.loss_curve_, self.converged_ = descend(
            lambda weights: self.objective(weights, A, y), [self.w_], self.lr, self.max_iter, self.tol
        )
        return self
