"""What the rival programs share: their arguments, the table, bakeoff's saved folds, and plain pipelines."""

import argparse

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def job():
    """The arguments, the features, a 0/1 target with the rarer class as 1, and the folds."""
    parser = argparse.ArgumentParser()
    parser.add_argument("table")
    parser.add_argument("target")
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--saved-folds")
    parser.add_argument("--out")
    given = parser.parse_args()
    table, saved = pd.read_csv(given.table), np.load(given.saved_folds)
    labels = table.pop(given.target)
    places = [name.removeprefix("test_") for name in saved if name.startswith("test_")]
    folds = [(saved[f"train_{place}"], saved[f"test_{place}"]) for place in places]
    return given, table, labels.eq(labels.value_counts().index[-1]).astype(int), folds


def pipeline(name):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=levels)
    return Pipeline([("columns", columns), ("model", _estimator(name))])


def save(rows, path):
    pd.DataFrame(rows, columns=["round", "model", "test_pr_auc"]).to_csv(path, index=False)


def _estimator(name):
    if name == "lightgbm":
        import lightgbm

        return lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)
    if name == "logreg":
        return LogisticRegression(max_iter=5000)
    return {"hgb": HistGradientBoostingClassifier, "rf": RandomForestClassifier}[name](random_state=0)
