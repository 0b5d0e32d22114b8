"""Cheap learners. Each takes training rows and the number of classes (0 for regression), and returns a predictor."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

# Returns values, or one column of probabilities for each class.
Predictor = Callable[[np.ndarray], np.ndarray]
Learner = Callable[..., Predictor]


def linear(X: np.ndarray, y: np.ndarray, classes: int, penalty: float = 0.01) -> Predictor:
    """Ridge regression, or linear discriminants with the same penalty."""
    ridge = penalty * np.eye(X.shape[1])
    if not classes:
        centre, level = X.mean(axis=0), y.mean()
        centred = X - centre
        slopes = np.linalg.solve(centred.T @ centred / len(y) + ridge, centred.T @ (y - level) / len(y))
        return lambda new: (new - centre) @ slopes + level
    members = (y == np.arange(classes)[:, None]).astype(float)
    counts = members.sum(axis=1)
    means = members @ X / counts[:, None]
    slopes = np.linalg.solve((X.T @ X - means.T * counts @ means) / len(y) + ridge, means.T)
    offsets = np.log(counts) - (means * slopes.T).sum(axis=1) / 2

    def predict(new: np.ndarray) -> np.ndarray:
        odds = np.exp(slopes.T @ new.T + offsets[:, None])
        return (odds / odds.sum(axis=0)).T

    return predict


def shrunk(X: np.ndarray, y: np.ndarray, classes: int) -> Predictor:
    return linear(X, y, classes, penalty=10.0)


def log_linear(X: np.ndarray, y: np.ndarray, classes: int, penalty: float = 0.01) -> Predictor:
    """Poisson regression by five of Newton's steps, with a penalty that does not depend on the target's unit."""
    design, relative = np.column_stack([X, np.ones(len(y))]), y / y.mean()
    ridge, weights = np.diag([penalty] * X.shape[1] + [0]), np.zeros(X.shape[1] + 1)
    for _ in range(5):
        means = np.exp(design @ weights)
        slope = (relative - means) @ design / len(y) - ridge @ weights
        weights += np.linalg.solve(design.T * means @ design / len(y) + ridge, slope).clip(-1, 1)
    return lambda new: y.mean() * np.exp(new @ weights[:-1] + weights[-1])


def selecting(X: np.ndarray, y: np.ndarray, classes: int, keep: int = 3) -> Predictor:
    """A linear model on the few columns that go most with the target."""
    kept = np.argsort(-np.abs((y - y.mean()) @ X))[:keep]
    predict = linear(X[:, kept], y, classes)
    return lambda new: predict(new[:, kept])


def neighbours(X: np.ndarray, y: np.ndarray, classes: int) -> Predictor:
    """Predict from the three nearest training rows."""
    index, targets = KDTree(X, balanced_tree=False), _smoothed_targets(y, classes)
    return lambda new: targets[index.query(new, k=3)[1]].mean(axis=1)


def tree(X: np.ndarray, y: np.ndarray, classes: int) -> Predictor:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    with config_context(skip_parameter_validation=True):
        model = DecisionTreeRegressor(max_depth=4, min_samples_leaf=5, random_state=np.random.RandomState(0))
        model.fit(X.astype(np.float32), _smoothed_targets(y, classes), check_input=False)
    return lambda new: model.predict(new.astype(np.float32), check_input=False)


def lightgbm(X: np.ndarray, y: np.ndarray, classes: int) -> Predictor:
    """Fit the library's model for two classes, at its default settings."""
    import lightgbm as library

    booster = library.train({"objective": "binary", "verbose": -1, "num_threads": 1}, library.Dataset(X, y))

    def predict(new: np.ndarray) -> np.ndarray:
        positive = booster.predict(new, num_threads=1)
        return np.column_stack([1 - positive, positive])

    return predict


def no_skill(X: np.ndarray, y: np.ndarray, classes: int) -> Predictor:
    average = np.eye(classes)[y].mean(axis=0) if classes else y.mean(keepdims=True)[0]
    return lambda new: np.broadcast_to(average, (len(new), *average.shape))


def _smoothed_targets(y: np.ndarray, classes: int) -> np.ndarray:
    return 0.9 * np.eye(classes)[y] + 0.1 / classes if classes else y
