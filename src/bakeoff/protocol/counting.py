"""The least noise that a metric which counts rows can have, however well the folds happen to agree."""

from functools import lru_cache

import numpy as np

from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction

# The rule of three: an event never seen in n rows may still have a rate of 3/n.
UNSEEN_ROWS = 3


def counting_variance(scorer: Scorer, y: np.ndarray) -> float:
    """
    Added to a squared standard error: 3/n² for accuracy, and in general 3 times the square of what one miscalled row
    costs. For F1 or recall that depends on the rows of one class, which may be far fewer than n.
    """
    if not scorer.counts_rows or not len(y):
        return 0.0
    return UNSEEN_ROWS * _cost_of_one_row(scorer, tuple(np.bincount(y.astype(np.intp), minlength=2))) ** 2


@lru_cache(maxsize=64)
def _cost_of_one_row(scorer: Scorer, class_counts: tuple[int, ...]) -> float:
    y = np.repeat(np.arange(len(class_counts)), class_counts)

    def score(calls: np.ndarray) -> float:
        return scorer.score(y, Prediction(scorer.needs, calls, calls, {scorer.name: 0.5}))

    perfect, costs = score(y), [0.0]
    for row in np.unique(y, return_index=True)[1]:
        calls = y.copy()
        calls[row] = (y[row] + 1) % len(class_counts)
        costs.append(abs(score(calls) - perfect))
    # A metric at an operating point may forgive a single miscall in a perfect ranking.
    return float(np.nanmax(costs)) or 1 / len(y)
