"""What a model does to a set of rows: whom it selects, rightly and wrongly, and what it predicts on average."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.decision.bootstrap import Bootstrap, RepeatPredictions
from bakeoff.metrics.means import OwnScoreScorer
from bakeoff.metrics.metric import Scorer, labels_of, numbers_of
from bakeoff.metrics.prediction import Prediction, pool_predictions
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Fold

SELECTING, MEANS = ("selected", "tpr", "fpr"), ("mean_predicted", "mean_actual")
# For a number, the mean of predicted less actual. Only its interval is stored.
EXCESS = "excess"
SHARE = OwnScoreScorer(name="share", bounds=(0.0, 1.0), counts_rows=True)
MEAN = OwnScoreScorer(name="mean", bounds=(-math.inf, math.inf))


def rates_of(
    repeats: Sequence[RepeatPredictions],
    y: np.ndarray,
    weights: np.ndarray | None,
    design: Design,
    seed: int,
    draws: int,
) -> Mapping[str, Bootstrap]:
    """
    Give each rate as the mean of a number over some of the rows, for two classes or a number.

    A row is selected if its prediction's label is positive. A rate with no rows is left out.
    """

    def mean(number: Callable[[Prediction, np.ndarray], np.ndarray], among: np.ndarray, is_share: bool) -> Bootstrap:
        numbers = [
            RepeatPredictions(
                one.rows, {name: Prediction("value", number(said, y[one.rows])) for name, said in one.by_model.items()}
            ).among(among)
            for one in repeats
        ]
        rows, scorer = np.flatnonzero(among), SHARE if is_share else MEAN
        own_weights = None if weights is None else weights[rows]
        return Bootstrap(numbers, scorer, 0 * y[rows], own_weights, design.take(rows), seed, draws, is_segment=True)

    has_classes, every = design.classes is not None, np.ones(len(y), bool)
    selecting = dict(zip(SELECTING, (every, y == 1, y == 0), strict=True)) if has_classes else {}
    rates = {name: mean(lambda said, _: labels_of(said), rows, True) for name, rows in selecting.items() if rows.any()}
    rates["mean_predicted"] = mean(lambda said, _: _expected(said), every, has_classes)
    rates["mean_actual"] = mean(lambda _, actual: actual, every, has_classes)
    if not has_classes:
        rates[EXCESS] = mean(lambda said, actual: said.values - actual, every, False)
    return rates


def as_used(scorer: Scorer, dataset: Dataset, folds: Sequence[tuple[Fold, Prediction]]) -> Prediction:
    """Pool the folds' predictions, each labelled as a confirmed model would: at the metric's threshold, if any."""
    parts = []
    for fold, part in folds:
        own = scorer.choose_threshold(dataset.y[fold.test], part, dataset.weights_of(fold.test))
        threshold = part.thresholds.get(scorer.name, own)
        parts.append(part if threshold is None else replace(part, labels=numbers_of(part) >= threshold))
    return pool_predictions(parts)


def rate_fields(rates: Mapping[str, Bootstrap], model: str, alpha: float) -> dict[str, Any]:
    """Give a model's `rates` and `rate_intervals`. `alpha` is shared among the rates whose gaps are tested."""
    if not rates:
        return {}
    alpha /= 1 if EXCESS in rates else len(SELECTING)
    intervals = {name: ends for name, one in rates.items() if None not in (ends := one.interval(model, alpha))}
    values = {name: one.values[model] for name, one in rates.items() if not math.isnan(one.values[model])}
    names = MEANS if EXCESS in rates else (*SELECTING, *MEANS)
    return {"rates": {name: values.get(name) for name in names}, "rate_intervals": intervals}


def _expected(prediction: Prediction) -> np.ndarray:
    """Give the predicted numbers or probabilities. A ranking or a label is neither, and has no mean."""
    return prediction.values * (1.0 if prediction.output in ("value", "probability") else math.nan)
