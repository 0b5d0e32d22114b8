"""How common each level is. The source of this module travels in model.pkl and in the script."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bakeoff.by_source import CarriesSource


class LevelCounts(CarriesSource, BaseEstimator):
    """Gives the number of other training rows with the same level, which says how far to trust its mean target."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        self.counts_ = [dict(pd.Series(levels).value_counts().items()) for levels in X.T]
        return self

    def fit_transform(self, X: np.ndarray, y: Any = None) -> np.ndarray:
        return np.maximum(self.fit(X).transform(X) - 1, 0)

    def transform(self, X: np.ndarray) -> np.ndarray:
        by_column = zip(self.counts_, X.T, strict=True)
        return np.array([[counts.get(level, 0) for level in levels] for counts, levels in by_column], dtype=float).T

    def get_feature_names_out(self, given: Any) -> np.ndarray:
        return np.array([f"{name}_count" for name in given], dtype=object)
