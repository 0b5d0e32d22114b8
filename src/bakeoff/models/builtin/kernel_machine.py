"""
Kernel ridge regression that learns how much each column matters: a Recursive Feature Machine.

It follows Radhakrishnan and others (Science, 2024) and, for large tables, xRFM (arXiv 2508.10053). The source of this
module travels in model.pkl and in the script, so it needs only NumPy, SciPy and scikit-learn.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from bakeoff.by_source import CarriesSource

# A step takes time in the square of the columns, so only those most correlated with the target are kept.
MOST_COLUMNS = 300
# Like the defaults in kernel.py, these were chosen on the tuning tables of benchmarks/choice.
LEARNING_PENALTY, SOFT_FLOOR = 0.1, 0.4


class KernelMachine(CarriesSource, BaseEstimator):
    """
    Predicts a row from the training rows that are near it, and so holds those rows.

    Each of `steps` stretches the columns along which the fit so far changes most. `mixing` is the share of that stretch
    which may follow a combination of columns. Rows at a distance d are alike by exp(-d ** power): a power of 1 is
    Laplace's kernel, and 2 is Gauss's. Over `block_rows`, the rows are halved until each part can be solved.
    """

    def __init__(
        self,
        alpha: float = 0.1,
        steps: int = 2,
        sharpness: float = 1.0,
        bandwidth: float = 2.0,
        power: float = 1.25,
        mixing: float = 0.5,
        block_rows: int = 2_000,
        max_rows: int = 20_000,
        random_state: int = 0,
    ) -> None:
        self.alpha, self.steps, self.sharpness = alpha, steps, sharpness
        self.bandwidth, self.power, self.mixing = bandwidth, power, mixing
        self.block_rows, self.max_rows, self.random_state = block_rows, max_rows, random_state

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        rows = self.learn_scales(X, y, sample_weight)
        self.stretch_, *_ = next(islice(self.stretches(*self.sample(*rows)), self.steps, None))
        self.blocks_ = self.blocks(*rows)
        return self

    def learn_scales(self, X: Any, y: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """Learn the scale of the target and of each column. Give rows, targets and weights, scaled and shuffled."""
        weights = np.ones(len(y)) if weights is None else weights
        Y = self.coded(y, first=True)
        self.mean_ = np.average(Y, axis=0, weights=weights)
        self.scale_ = np.sqrt(np.average((Y - self.mean_) ** 2, axis=0, weights=weights).sum()) or 1.0
        kept = np.random.default_rng(self.random_state).permutation(np.flatnonzero(weights))[: self.max_rows]
        X, Y, weights = np.asarray(X)[kept], (Y[kept] - self.mean_) / self.scale_, weights[kept]
        relevance = np.abs((X - X.mean(axis=0)).T @ (Y * weights[:, None])).sum(axis=1) / (X.std(axis=0) + 1e-12)
        self.curves_ = {column: even_curve(X[:, column]) for column in np.sort(np.argsort(-relevance)[:MOST_COLUMNS])}
        return self.scaled(X), Y, weights

    def coded(self, y: np.ndarray, first: bool = False) -> np.ndarray:
        return np.asarray(y, dtype=float)[:, None]

    def scaled(self, X: Any) -> np.ndarray:
        X = np.asarray(X)
        return np.column_stack([np.interp(X[:, column], *curve) for column, curve in self.curves_.items()])

    def sample(self, *rows: np.ndarray) -> list[np.ndarray]:
        """Keep the rows that the steps learn from: half a block, which is solved in an eighth of the time."""
        return [part[: self.block_rows // 2] for part in rows]

    def stretches(self, X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield, after no step and after each further one, the stretch, these rows' similarities and their fit."""
        stretch = np.eye(X.shape[1])
        while True:
            stretch = stretch / (self.bandwidth * np.sqrt(2 * (X @ stretch).var(axis=0).sum()) or 1.0)
            Z = X @ stretch
            apart = distances(Z, Z, np.float32)
            alike = similarity(apart, self.power)
            duals = solve(alike, Y, weights, LEARNING_PENALTY)
            yield stretch, alike, duals
            # The kernel has no slope at its peak, where a row meets itself or its copy.
            pull = alike * np.sqrt(apart) ** (2 * self.power - 2) / np.where(apart > 1e-3, apart, np.inf)
            Z, by_output = Z.astype(np.float32), duals.T.astype(np.float32)
            slopes = np.vstack([pull @ (Z * dual[:, None]) - (pull @ dual)[:, None] * Z for dual in by_output])
            slopes = slopes @ stretch.T
            outer = slopes.T @ slopes
            own = np.diag(outer.diagonal() + 1e-9 * (outer.max() or 1.0))
            stretch = np.linalg.cholesky(self.mixing * outer + (1 - self.mixing) * own)

    def blocks(self, X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        """Solve these rows or, if they are too many, each half of them along their widest direction."""
        Z = X @ self.stretch_
        if len(Z) <= self.block_rows:
            alike = similarity(distances(Z, Z, np.float32), self.power)
            return {"rows": Z, "duals": solve(alike, Y, weights, self.alpha)}
        direction = np.linalg.eigh(np.atleast_2d(np.cov(Z.T)))[1][:, -1]
        halves = np.array_split(np.argsort(Z @ direction, kind="stable"), 2)
        cut = (Z[[halves[0][-1], halves[1][0]]] @ direction).mean()
        return {"direction": direction, "cut": cut, "halves": [self.blocks(X[h], Y[h], weights[h]) for h in halves]}

    def scores(self, X: Any) -> np.ndarray:
        """Estimate the target or, for classes, each one's share."""
        return self._scores(self.scaled(X) @ self.stretch_, self.blocks_) * self.scale_ + self.mean_

    def _scores(self, Z: np.ndarray, block: dict[str, Any]) -> np.ndarray:
        if "rows" in block:
            batches = np.array_split(Z, 1 + len(Z) // 100)
            return np.vstack([similarity(distances(z, block["rows"]), self.power) @ block["duals"] for z in batches])
        scores, is_low = np.empty((len(Z), len(self.mean_))), Z @ block["direction"] <= block["cut"]
        for side, half in zip((is_low, ~is_low), block["halves"], strict=True):
            scores[side] = self._scores(Z[side], half)
        return scores


class KernelRegressor(RegressorMixin, KernelMachine):
    def predict(self, X: Any) -> np.ndarray:
        return self.scores(X)[:, 0]


class KernelClassifier(ClassifierMixin, KernelMachine):
    def coded(self, y: np.ndarray, first: bool = False) -> np.ndarray:
        if first:
            self.classes_ = np.unique(y)
        return (np.asarray(y)[:, None] == self.classes_).astype(float)

    def probabilities(self, scores: np.ndarray, sharpness: float) -> np.ndarray:
        """Bend estimated shares so that none reaches 0, and raise them to the power that calibrates them."""
        floor = SOFT_FLOOR * np.maximum(self.mean_ * (1 - self.mean_), 1e-9)
        return softmax(sharpness * (np.log(floor) + np.arcsinh(scores / floor)), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.probabilities(self.scores(X), self.sharpness)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def even_curve(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the points of a curve that takes a column halfway to its ranks, and a column of two values to 0 and 1."""
    ordered = np.sort(values)
    knots = np.unique(ordered[np.linspace(0, len(values) - 1, 100).astype(int)])
    if len(knots) <= 2:
        return knots, np.arange(len(knots), dtype=float)
    ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / (2 * len(values))
    standard = (knots - values.mean()) / values.std()
    return knots, (standard / np.hypot(1, standard / 3) + np.sqrt(12) * (ranks - 0.5)) / 2


def distances(A: np.ndarray, B: np.ndarray, precision: type = float) -> np.ndarray:
    squares = np.c_[A, (A * A).sum(axis=1), np.ones(len(A))] @ np.c_[-2 * B, np.ones(len(B)), (B * B).sum(axis=1)].T
    squares = squares.astype(precision, copy=False)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def similarity(apart: np.ndarray, power: float) -> np.ndarray:
    # NumPy is several times as quick with the exponents 0, 0.5 and 1 as with any other.
    exponents = apart * np.sqrt(apart) ** (2 * power - 2)
    return np.exp(np.negative(exponents, out=exponents), out=exponents)


def solve(alike: np.ndarray, Y: np.ndarray, weights: np.ndarray, alpha: float) -> np.ndarray:
    """Solve the ridge problem, in 32 bits unless the penalty is too slight for them."""
    system = alike.copy()
    system.flat[:: len(system) + 1] += alpha / weights
    try:
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    except LinAlgError:
        return np.linalg.solve(alike + np.diag(alpha / weights), Y)
    return cho_solve(factor, Y.astype(system.dtype), check_finite=False).astype(float)
