"""
Columns derived from pairs of the others: ratios, differences, products, and the mean target of crossed categories.

The source of this module travels in model.pkl and in the script, so it needs only NumPy, pandas and scikit-learn.
"""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor

from bakeoff.by_source import CarriesSource

# Chosen on the tuning tables of benchmarks/choice. A level's mean counts PRIOR_ROWS more rows at the overall mean.
MOST_PAIRS, MOST_CROSSES, MOST_CROSSED_LEVELS, PRIOR_ROWS = 8, 16, 60, 10
MOST_CLASSES, RANKING_ROWS, PARTS = 4, 2_000, 5
OPERATIONS = {"/": np.divide, "-": np.subtract, "*": np.multiply}


class DerivedColumns(CarriesSource, BaseEstimator):
    """
    Derives columns from the pairs that a small forest finds most useful.

    A training row's mean targets come from other rows: never from its own group, and only from earlier times. `groups`
    and `times` have a value for each training row, and `classes` names the target's codes.
    """

    def __init__(
        self, classes: Sequence[str] = (), groups: Any = None, times: Any = None, random_state: int = 0
    ) -> None:
        self.classes, self.groups, self.times, self.random_state = classes, groups, times, random_state

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        self.n_features_in_, random = X.shape[1], np.random.default_rng(self.random_state)
        commonest = np.argsort(-np.bincount(y), kind="stable")[:MOST_CLASSES].tolist() if self.classes else []
        self.outputs_ = [1] if len(self.classes) == 2 else commonest
        Y = (y[:, None] == self.outputs_ if self.classes else y[:, None]).astype(float)
        self._choose(X, Y, random.permutation(len(y))[:RANKING_ROWS])
        cells = self._cells(X)
        self.means_ = [self._means(names, cell, Y) for names, cell in cells.items()]
        unseen = np.zeros((len(cells), *Y.shape))
        for source, rows in self._folds(len(y), random):
            for place, (names, cell) in enumerate(cells.items()):
                unseen[place, rows] = self._means(names, cell[source], Y[source])[cell[rows]]
        return self._joined(X, list(unseen))

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return self._joined(X, [means[cell] for means, cell in zip(self.means_, self._cells(X).values(), strict=True)])

    def get_feature_names_out(self, given: Any = None) -> np.ndarray:
        outputs = [f"share of {self.classes[code]}" for code in self.outputs_] or ["mean target"]
        names = [f"{a} {sign} {b}" for a, b in self.pairs_ for sign in OPERATIONS]
        names += [f"{output} by {' and '.join(columns)}" for columns in self.crosses_ for output in outputs]
        return np.array(names or ["nothing derived"], dtype=object)

    def _choose(self, X: pd.DataFrame, Y: np.ndarray, sample: np.ndarray) -> None:
        numbers = set(X.select_dtypes("number"))
        coded = {name: pd.factorize(X[name].to_numpy(), use_na_sentinel=False) for name in X}
        ranked = np.column_stack([X[name] if name in numbers else coded[name][0] for name in X])[sample]
        forest = ExtraTreesRegressor(10, max_features=0.5, max_leaf_nodes=32, random_state=self.random_state)
        forest.fit(np.clip(ranked, -1e30, 1e30), Y[sample] / (Y.std() or 1.0))
        use = dict(zip(X, forest.feature_importances_, strict=True))

        def best_pairs(names: list[str], count: int) -> list[tuple[str, ...]]:
            pairs = combinations(sorted(names, key=lambda name: -use[name])[: count + 1], 2)
            return list(sorted(pairs, key=lambda pair: -use[pair[0]] * use[pair[1]])[:count])

        counts = {name: len(levels) for name, (_, levels) in coded.items()}
        self.pairs_ = best_pairs([name for name in X if name in numbers and counts[name] > 5], MOST_PAIRS)
        self.crosses_ = best_pairs([name for name in X if 1 < counts[name] <= MOST_CROSSED_LEVELS], MOST_CROSSES)
        self.crosses_ += [(name,) for name in X if name not in numbers and counts[name] > 2]
        self.levels_ = {name: coded[name][1] for names in self.crosses_ for name in names}

    def _cells(self, X: pd.DataFrame) -> dict[tuple[str, ...], np.ndarray]:
        """Number each row's combination of levels, for each cross. An unseen level has a number of its own."""
        codes = {name: pd.Index(levels).get_indexer(X[name].to_numpy()) + 1 for name, levels in self.levels_.items()}
        return {one: np.ravel_multi_index([codes[name] for name in one], self._shape(one)) for one in self.crosses_}

    def _shape(self, names: Sequence[str]) -> list[int]:
        return [len(self.levels_[name]) + 1 for name in names]

    def _means(self, names: Sequence[str], cell: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """Give each cell's mean target less the overall one, drawn towards 0 where the cell has few rows."""
        size = int(np.prod(self._shape(names)))
        totals = [np.bincount(cell, target - target.sum() / max(len(Y), 1), size) for target in Y.T]
        return (totals / (np.bincount(cell, minlength=size) + PRIOR_ROWS)).T

    def _folds(self, count: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
        """Part the training rows, and give each part with the rows whose targets it may see."""
        everything = np.full(count, True)
        by_group = by_time = [(everything, everything)]
        if self.groups is not None or self.times is None:
            groups = np.arange(count) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
            part = random.permutation(groups.max() + 1)[groups] % PARTS
            by_group = [(part != one, part == one) for one in range(PARTS)]
        if self.times is not None:
            period = np.searchsorted(np.sort(self.times), self.times) * 2 * PARTS // count
            by_time = [(period < one, period == one) for one in np.unique(period)]
        return [(others & past, own & now) for (others, own), (past, now) in product(by_group, by_time)]

    def _joined(self, X: pd.DataFrame, means: list[np.ndarray]) -> np.ndarray:
        numbers = {name: X[name].to_numpy(float) for name in {name for pair in self.pairs_ for name in pair}}
        with np.errstate(all="ignore"):
            parts = [combine(numbers[a], numbers[b]) for a, b in self.pairs_ for combine in OPERATIONS.values()]
            derived = np.column_stack(parts + means or [np.zeros(len(X))])
        # A division by 0 is a blank, and so is a value that the trees' 32 bits cannot hold.
        return np.where(np.abs(derived) < 1e30, derived, np.nan)
