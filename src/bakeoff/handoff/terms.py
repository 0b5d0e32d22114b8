"""
An estimator's raw scores as exact sums: a term for each prepared column, and a base.

scikit-learn has no method for its trees, and the shap package takes their splits on categories for splits on numbers.
So they are written out as a LightGBM model, whose own method then serves.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bakeoff.models.families import comes_from

# From prepared rows to their terms by row, class and column, with the base last.
Terms = Callable[[Any], np.ndarray]

FOREST = ("sklearn.ensemble._forest.RandomForest", "sklearn.ensemble._forest.ExtraTrees")
# Exact terms visit every leaf for each row. This many take 0.05 seconds, or some three times as long as sampling.
MOST_FOREST_LEAVES = 250_000
# The bits of a node's decision_type in LightGBM's model file.
ON_CATEGORIES, BLANKS_GO_LEFT, HAS_BLANKS = 1, 2, 8
# LightGBM counts a node's rows in 32 bits, so weights are scaled to this total.
ROWS_AT_THE_ROOT = 2e9


def terms_of(estimator: Any, preparation: Any) -> Terms | None:
    """Give None for an estimator that has no exact terms, or none at a fair cost."""
    if comes_from(getattr(estimator, "transformer_", None), "sklearn.preprocessing._data.StandardScaler"):
        scaled, scaler = terms_of(estimator.regressor_, preparation), estimator.transformer_
        return scaled and (lambda X: scaled(X) * scaler.scale_ + np.append(np.zeros(X.shape[1]), scaler.mean_))
    if (method := _method_of(estimator, preparation)) is None:
        return None

    def terms(X: Any) -> np.ndarray:
        found = np.asarray(method(X), dtype=float).reshape(X.shape[0], -1, X.shape[1] + 1)
        # Of two classes, only the second has a score.
        is_binary = found.shape[1] == 1 and hasattr(estimator, "predict_proba")
        return np.hstack([np.zeros_like(found), found]) if is_binary else found

    return terms


def _method_of(estimator: Any, preparation: Any) -> Terms | None:
    if comes_from(estimator, "sklearn.linear_model.") and hasattr(preparation, "means_"):
        return partial(_linear, estimator, preparation.means_)
    if comes_from(estimator, "interpret.glassbox._ebm."):
        return partial(_ebm, estimator)
    if comes_from(estimator, "lightgbm.") and not estimator.booster_.params.get("linear_tree"):
        return partial(estimator.booster_.predict, pred_contrib=True)
    if comes_from(estimator, "xgboost."):
        return partial(_xgboost, estimator)
    if comes_from(estimator, "catboost."):
        return partial(_catboost, estimator)
    if comes_from(estimator, "sklearn.ensemble._hist_gradient_boosting."):
        return _histogram_booster(estimator)
    return _forest(estimator) if comes_from(estimator, *FOREST) else None


def _linear(model: Any, means: np.ndarray, X: Any) -> np.ndarray:
    weights, centred = np.atleast_2d(model.coef_), np.asarray(X - means[None])
    return np.dstack([centred[:, None] * weights, np.tile(model.intercept_ + weights @ means, (len(centred), 1))])


def _ebm(model: Any, X: Any) -> np.ndarray:
    # The columns of a pair share its term equally.
    shares = [np.bincount(term, minlength=X.shape[1]) / len(term) for term in model.term_features_]
    by_term = np.atleast_3d(model.eval_terms(X)).transpose(0, 2, 1)
    return np.dstack([by_term @ np.array(shares), np.tile(model.intercept_, (len(by_term), 1))])


def _xgboost(model: Any, X: Any) -> np.ndarray:
    from xgboost import DMatrix

    matrix = DMatrix(X, feature_types=model.feature_types, enable_categorical=True)
    terms = model.get_booster().predict(matrix, pred_contribs=True).astype(float)
    # In its 32 bits the terms of a house price miss their sum by cents.
    terms[..., -1] += model.predict(X, output_margin=True) - terms.sum(axis=-1)
    return terms


def _catboost(model: Any, X: Any) -> np.ndarray:
    from catboost import Pool

    return model.get_feature_importance(Pool(X, None, model.get_cat_feature_indices()), type="ShapValues")


def _forest(forest: Any) -> Terms | None:
    """Split a forest's number, or its probability of each class."""
    grown, has_classes, trees = [one.tree_ for one in forest.estimators_], hasattr(forest, "classes_"), []
    if sum(tree.n_leaves * max(tree.max_n_classes - 1, 1) for tree in grown) > MOST_FOREST_LEAVES:
        return None
    for tree in grown:
        kinds = HAS_BLANKS + BLANKS_GO_LEFT * tree.missing_go_to_left
        splits = tree.children_left, tree.children_right, tree.feature, tree.threshold, kinds
        for values in tree.value[:, 0, int(has_classes) :].T / len(grown):
            trees.append(_tree(*splits, tree.weighted_n_node_samples, values))
    of_trees = _as_lightgbm(trees, len(trees) // len(grown), forest.n_features_in_)

    def terms(X: Any) -> np.ndarray:
        # A forest compares its thresholds with 32-bit values.
        found = of_trees(X.astype(np.float32))
        # The first class has what the others leave, which spares it trees of its own.
        first = np.append(np.zeros(X.shape[1]), 1) - found.sum(axis=1, keepdims=True)
        return np.hstack([first, found]) if has_classes else found

    return terms


def _histogram_booster(model: Any) -> Terms:
    """Split the raw scores of a histogram booster, whose trees scikit-learn keeps private."""
    width = model.n_features_in_
    # Its own encoder puts the categories first.
    columns = np.arange(width) if model.is_categorical_ is None else np.argsort(~model.is_categorical_, kind="stable")
    trees = []
    for tree in (tree for by_class in model._predictors for tree in by_class):
        nodes, levels = tree.nodes, tree.raw_left_cat_bitsets.copy()
        on_levels, blanks_left = nodes["is_categorical"] == 1, nodes["missing_go_to_left"] == 1
        # LightGBM sends a blank level right, so a split that sends it left is mirrored.
        mirrored, children = on_levels & blanks_left, np.array([nodes["left"], nodes["right"]])
        left, right = np.where(mirrored, children[::-1], children)
        levels[nodes["bitset_idx"][mirrored]] ^= np.iinfo(levels.dtype).max
        cuts = np.where(on_levels, nodes["bitset_idx"], nodes["num_threshold"])
        kinds = HAS_BLANKS + np.where(on_levels, ON_CATEGORIES, BLANKS_GO_LEFT * blanks_left)
        trees.append(_tree(left, right, columns[nodes["feature_idx"]], cuts, kinds, nodes["count"], nodes["value"]))
        bounds = np.arange(len(levels) + 1) * levels.shape[1]
        trees[-1] |= {"num_cat": len(levels), "cat_boundaries": bounds, "cat_threshold": levels}
    terms = _as_lightgbm(trees, model.n_trees_per_iteration_, width)
    start = np.pad(model._baseline_prediction.T, ((0, 0), (width, 0)))
    return lambda X: start + terms(model._preprocess_X(X, reset=False)[:, np.argsort(columns)])


def _tree(left: Any, right: Any, columns: Any, cuts: Any, kinds: Any, rows: Any, values: Any) -> dict[str, Any]:
    """Turn arrays by node into LightGBM's fields. It numbers the splits from 0 up, and the leaves from -1 down."""
    is_split = left > 0
    number = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split))
    counts = np.ceil(rows / rows[0] * ROWS_AT_THE_ROOT).astype(int)
    of_splits = {"left_child": number[left], "right_child": number[right], "split_feature": columns}
    of_splits |= {"threshold": cuts, "decision_type": kinds, "internal_count": counts}
    of_leaves = {"num_leaves": np.sum(~is_split), "leaf_value": values[~is_split], "leaf_count": counts[~is_split]}
    return {"num_cat": 0} | of_leaves | {name: field[is_split] for name, field in of_splits.items()}


def _as_lightgbm(trees: Sequence[dict[str, Any]], outputs: int, width: int) -> Terms:
    """Load trees that take turns among the outputs."""
    from lightgbm import Booster

    head = {"num_class": outputs, "num_tree_per_iteration": outputs, "label_index": 0, "max_feature_idx": width - 1}
    names: dict[str, Any] = {"feature_names": range(width), "feature_infos": ["none"] * width}
    blocks = [
        "".join(f"{name}={' '.join(map(str, np.ravel(value).tolist()))}\n" for name, value in block.items())
        for block in (head | names, *({"Tree": number} | tree for number, tree in enumerate(trees)))
    ]
    booster = Booster(model_str="\n".join(["tree", *blocks, "end of trees\n"]))
    return lambda X: np.reshape(booster.predict(X, pred_contrib=True), (-1, outputs, width + 1))
