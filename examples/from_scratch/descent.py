"""Full-batch gradient descent with momentum, shared by the three models that need it."""

import numpy as np


def descend(objective, weights, lr, max_iter, tol, patience=100, momentum=0.9):
    """
    Change the arrays in `weights` until the loss has not improved by `tol` for more than `patience` steps.
    Momentum overshoots, so a short patience can mistake one swing for the end.

    `objective(weights)` gives the loss and its gradients. Returns the loss at each step, and whether it levelled off.
    """
    velocities = [np.zeros_like(part) for part in weights]
    curve, best, stalled = [], np.inf, 0
    while len(curve) < max_iter and stalled <= patience:
        loss, gradients = objective(weights)
        for part, velocity, gradient in zip(weights, velocities, gradients, strict=True):
            velocity[...] = momentum * velocity - lr * gradient
            part += velocity
        curve.append(loss)
        stalled = stalled + 1 if loss > best - tol else 0
        best = min(best, loss)
    return curve, stalled > patience
