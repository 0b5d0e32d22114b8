"""A classifier with one hidden layer of tanh units, trained by backpropagation."""

import numpy as np
from descent import descend
from softmax import cross_entropy, log_softmax


class MLP:
    def __init__(self, hidden=16, alpha=1.0, lr=0.3, max_iter=2000, tol=1e-4, random_state=None):
        self.hidden, self.alpha, self.lr = hidden, alpha, lr
        self.max_iter, self.tol, self.random_state = max_iter, tol, random_state

    def start(self, features, classes):
        """Glorot's uniform draws. With this generator and order, one seed gives the same start as scikit-learn's."""
        rng, weights = np.random.RandomState(self.random_state), []
        for inputs, outputs in ((features, self.hidden), (self.hidden, classes)):
            bound = np.sqrt(6 / (inputs + outputs))
            weights += [rng.uniform(-bound, bound, (inputs, outputs)), rng.uniform(-bound, bound, outputs)]
        return weights

    def forward(self, weights, X):
        W1, b1, W2, b2 = weights
        hidden = np.tanh(X @ W1 + b1)
        return hidden, hidden @ W2 + b2

    def slope(self, hidden):
        """The derivative of tanh, from its output."""
        return 1 - hidden**2

    def objective(self, weights, X, y):
        W1, _, W2, _ = weights
        hidden, logits = self.forward(weights, X)
        loss, error = cross_entropy(logits, y)
        back = error @ W2.T * self.slope(hidden)
        decay = self.alpha / len(y)
        gradients = [X.T @ back + decay * W1, back.sum(axis=0), hidden.T @ error + decay * W2, error.sum(axis=0)]
        return loss + decay * ((W1**2).sum() + (W2**2).sum()) / 2, gradients

    def fit(self, X, y):
        self.weights_ = self.start(X.shape[1], y.max() + 1)
        self.loss_curve_, self.converged_ = descend(
            lambda weights: self.objective(weights, X, y), self.weights_, self.lr, self.max_iter, self.tol, patience=10
        )
        return self

    def predict_proba(self, X):
        return np.exp(log_softmax(self.forward(self.weights_, X)[1]))
