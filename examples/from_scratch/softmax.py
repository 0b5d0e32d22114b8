"""Multinomial logistic regression with an L2 penalty."""

import numpy as np
from descent import descend


def log_softmax(logits):
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def cross_entropy(logits, y):
    """The mean over rows, and its gradient with respect to the logits."""
    log_p, rows = log_softmax(logits), np.arange(len(y))
    gradient = np.exp(log_p)
    gradient[rows, y] -= 1
    return -log_p[rows, y].mean(), gradient / len(y)


class SoftmaxRegression:
    def __init__(self, C=1.0, lr=0.5, max_iter=5000, tol=1e-9):
        self.C, self.lr, self.max_iter, self.tol = C, lr, max_iter, tol

    def penalty(self, rows):
        """C weighs the summed loss against the penalty, so beside a mean loss the penalty shrinks with the rows."""
        return 1 / (self.C * rows)

    def objective(self, weights, X, y):
        W, b = weights
        loss, error = cross_entropy(X @ W + b, y)
        penalty = self.penalty(len(y))
        return loss + penalty * (W**2).sum() / 2, [X.T @ error + penalty * W, error.sum(axis=0)]

    def fit(self, X, y):
        classes = y.max() + 1
        self.weights_ = [np.zeros((X.shape[1], classes)), np.zeros(classes)]
        self.loss_curve_, self.converged_ = descend(
            lambda weights: self.objective(weights, X, y), self.weights_, self.lr, self.max_iter, self.tol
        )
        return self

    def predict_proba(self, X):
        W, b = self.weights_
        return np.exp(log_softmax(X @ W + b))
