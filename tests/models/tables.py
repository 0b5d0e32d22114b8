"""Small datasets, and the steps that the engine takes with a candidate."""

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.models.shortlist import shortlist
from bakeoff.options import Options
from bakeoff.preprocessing.preparation import LabelledRows
from bakeoff.splits.design import Design

TRAIN, TEST = np.arange(150), np.arange(150, 220)


def dataset_of(frame, y=None, task="binary", texts=(), weights=None, **design):
    kinds = {name: {"f": "number", "M": "date"}.get(frame[name].dtype.kind, "category") for name in frame}
    kinds |= dict.fromkeys(texts, "text")
    frame = frame.astype({name: "category" for name in frame if kinds[name] == "category"})
    y = np.zeros(len(frame)) if y is None else np.asarray(y)
    if task in ("binary", "multiclass"):
        design |= {"classes": y, "class_names": ("no", "yes", "maybe")[: y.max() + 1]}
    return Dataset(frame, kinds, y, task, Design(**design), weights)


def awkward(task="binary", rows=220, **extras):
    """Names that boosters reject, blanks, a level seen only in TEST and a column that is empty in TRAIN."""
    rng = np.random.default_rng(0)
    size, colour = rng.normal(size=rows), rng.choice(["red", "green", "blue"], rows).astype(object)
    signal = 2 * size + 2 * (colour == "green") + rng.normal(scale=0.5, size=rows)
    colour[::17], colour[-3:] = None, "unseen"
    frame = pd.DataFrame(
        {
            'size [m<2], "x": {}': np.where(np.arange(rows) % 23, size, np.nan),
            "a b": colour,
            "a_b": rng.normal(size=rows),
            "später": np.where(np.arange(rows) < len(TRAIN), np.nan, 1.0),
        }
    )
    cuts = {"binary": [1.5], "multiclass": [-0.3, 1.6]}
    y = np.digitize(signal, cuts[task]) if task in cuts else 50_000 + 1_000 * signal
    return dataset_of(frame, y, task, **extras)


def candidate_for(model, task="binary", weighted=False, **options):
    models = {"m": model} | ({"rival": "rf"} if model == "dummy" else {})
    return shortlist(Options(**options), models, task, weighted=weighted)[0][0]


def fit_and_predict(candidate, dataset, params=None, seed=0, train=TRAIN, test=TEST):
    prepared = candidate.prepare(dataset, train, seed)
    fitted = candidate.fit(prepared, params or {}, seed)
    return fitted, fitted.predict(dataset.features.iloc[test])


def runner_for(candidate, dataset, seed=0, train=TRAIN, test=TEST):
    prepared = candidate.prepare(dataset, train, seed)
    X = prepared.transform(dataset.features.iloc[test])
    return candidate.trial_runner(prepared, {}, LabelledRows(X, dataset.y[test], dataset.weights_of(test)), {}, seed)
