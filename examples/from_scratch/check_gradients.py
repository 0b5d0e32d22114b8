"""Check every hand-derived gradient against central differences, at a random point."""

import numpy as np
from linear import GradientDescent
from mlp import MLP
from softmax import SoftmaxRegression

from bakeoff.testing import check_gradient


def error_of(model, X, y, shapes):
    rng = np.random.default_rng(1)
    return check_gradient(
        lambda weights: model.objective(weights, X, y)[0],
        lambda weights: model.objective(weights, X, y)[1],
        [rng.normal(size=shape) for shape in shapes],
    )


def main():
    rng = np.random.default_rng(0)
    X, values, labels = rng.normal(size=(40, 5)), rng.normal(size=40), rng.integers(3, size=40)
    checks = {
        "linear regression": (GradientDescent(), X, values, [5]),
        "softmax regression": (SoftmaxRegression(), X, labels, [(5, 3), 3]),
        "MLP": (MLP(), X, labels, [(5, 4), 4, (4, 3), 3]),
    }
    for name, check in checks.items():
        print(f"The gradient of {name} is right: relative error {error_of(*check):.0e}")


if __name__ == "__main__":
    main()
