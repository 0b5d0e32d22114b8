"""Exact contributions of a served model's columns, from its coefficients or by its library's own method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from bakeoff.metrics.prediction import Prediction
from bakeoff.models.families import comes_from
from bakeoff.models.steps import Step, after_fit, columns_for, from_records
from bakeoff.preprocessing.prepared_columns import source_columns

# From an estimator's raw scores, a column for each class, to what it predicts.
INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "value": lambda raw: raw[:, 0],
    "log": lambda raw: np.exp(raw[:, 0]),
    "log_odds": lambda raw: special.softmax(raw, axis=1),
}


@dataclass(frozen=True, eq=False)
class ExactContributions:
    preparation: Any
    estimator: Any
    steps: tuple[Step, ...]
    link: str
    # The user's column that each prepared one comes from.
    sources: list[str]

    @classmethod
    def of(cls, served: Any, rows: pd.DataFrame) -> Self | None:
        """Take the `model` step of a pipeline. Give None unless its terms add up to its predictions for these rows."""
        preparation, estimator = vars(served).get("preparation_"), served.estimator
        if "steps_" not in vars(served) or not (sources := source_columns(preparation)):
            return None
        X = preparation.transform(rows)
        if (terms := _terms(estimator, preparation, X)) is None:
            return None
        has_classes = hasattr(estimator, "predict_proba")
        predicted = estimator.predict_proba(X) if has_classes else estimator.predict(X)
        # The link is found by trial, since each library names it in its own way and --param may have changed it.
        for link in ["log_odds"] if has_classes else ["value", "log"]:
            if np.allclose(INVERSE_LINKS[link](terms.sum(axis=2)), predicted, atol=1e-4 * np.abs(predicted).max()):
                return cls(preparation, estimator, from_records(served.steps_), link, sources)
        return None

    def __call__(self, rows: pd.DataFrame, classes: np.ndarray, scale: str) -> np.ndarray:
        """Give each row's contributions to the score of its class: one for each column, and then the base."""
        terms, each = _terms(self.estimator, self.preparation, self.preparation.transform(rows)), np.arange(len(rows))
        assert terms is not None
        raw, own = terms.sum(axis=2), terms[each, classes]
        effects = own[:, :-1] @ sparse.eye_array(rows.shape[1], format="csr")[rows.columns.get_indexer(self.sources)]
        raw_base = raw.copy()
        raw_base[each, classes] = own[:, -1]
        base, total = (on_scale(self._predicted(one, rows), classes, scale) for one in (raw_base, raw))
        # A step such as a calibration stretches the way from the base to the score, and each effect with it.
        way = effects.sum(axis=1)
        stretch = np.divide(total - base, way, out=np.ones(len(rows)), where=np.abs(way) > 1e-9 * np.abs(base))
        return np.column_stack([effects * stretch[:, None], base])

    def _predicted(self, raw: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
        prediction = Prediction("probability" if raw.shape[1] > 1 else "value", INVERSE_LINKS[self.link](raw))
        return after_fit(self.steps, prediction, columns_for(self.steps, rows)).values


def on_scale(predicted: np.ndarray, classes: np.ndarray, scale: str) -> np.ndarray:
    """Express numbers, or the score of each row's class among a column for each, on the scale of the contributions."""
    own = predicted if predicted.ndim == 1 else predicted[np.arange(len(predicted)), classes]
    if scale == "log_odds":
        # Near certainty, one less the probability would have no digits left.
        others = predicted.sum(axis=1, where=np.arange(predicted.shape[1]) != classes[:, None])
        return _log(own) - _log(others)
    return _log(own) if scale == "log" else own


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, np.finfo(float).tiny))


def _terms(estimator: Any, preparation: Any, X: Any) -> np.ndarray | None:
    """Split the raw scores by row, class and prepared column, with the base last. None if there is no exact way."""
    rows, width = X.shape
    if comes_from(getattr(estimator, "transformer_", None), "sklearn.preprocessing._data.StandardScaler"):
        terms, scaler = _terms(estimator.regressor_, preparation, X), estimator.transformer_
        return None if terms is None else terms * scaler.scale_ + np.append(np.zeros(width), scaler.mean_)
    if comes_from(estimator, "sklearn.linear_model.") and hasattr(preparation, "means_"):
        weights, centred = np.atleast_2d(estimator.coef_), np.asarray(X - preparation.means_[None])
        base = np.tile(estimator.intercept_ + weights @ preparation.means_, (rows, 1))
        terms = np.dstack([centred[:, None] * weights, base])
    elif comes_from(estimator, "interpret.glassbox._ebm."):
        # The columns of a pair share its term equally.
        shares = [np.bincount(term, minlength=width) / len(term) for term in estimator.term_features_]
        by_term = np.atleast_3d(estimator.eval_terms(X)).transpose(0, 2, 1)
        terms = np.dstack([by_term @ np.array(shares), np.tile(estimator.intercept_, (rows, 1))])
    elif comes_from(estimator, "lightgbm.") and not estimator.booster_.params.get("linear_tree"):
        terms = estimator.booster_.predict(X, pred_contrib=True)
    elif comes_from(estimator, "xgboost."):
        from xgboost import DMatrix

        matrix = DMatrix(X, feature_types=estimator.feature_types, enable_categorical=True)
        terms = estimator.get_booster().predict(matrix, pred_contribs=True).astype(float)
        # In its 32 bits the terms of a house price miss their sum by cents.
        terms[..., -1] += estimator.predict(X, output_margin=True) - terms.sum(axis=-1)
    elif comes_from(estimator, "catboost."):
        from catboost import Pool

        terms = estimator.get_feature_importance(Pool(X, None, estimator.get_cat_feature_indices()), type="ShapValues")
    else:
        return None
    terms = np.asarray(terms, dtype=float).reshape(rows, -1, width + 1)
    # Of two classes, only the second has a score.
    is_binary = terms.shape[1] == 1 and hasattr(estimator, "predict_proba")
    return np.hstack([np.zeros_like(terms), terms]) if is_binary else terms
