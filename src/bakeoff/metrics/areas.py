"""ROC-AUC and PR-AUC (average precision), with every leave-one-out value from one sort."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bakeoff.metrics.counts import ratio
from bakeoff.metrics.curve import CumulativeCounts, RankedRows, steps
from bakeoff.metrics.metric import (
    NARROW_MARGIN,
    NO_POSITIVE,
    ONE_CLASS,
    WIDE_MARGIN,
    ByWeights,
    Scorer,
    ScriptFormula,
    numbers_of,
)
from bakeoff.metrics.prediction import Prediction

# The series in _tails_for_any_weights shrinks by FAR with each term: 32**-10 is below rounding error.
FAR = 32
SERIES_TERMS = 10


@dataclass(frozen=True, kw_only=True)
class AreaScorer(Scorer):
    """The area under a curve. With several classes it is the mean of each present class against the rest."""

    area: Callable[[CumulativeCounts], np.ndarray]
    # Takes the weights in the ranking's order, and answers in that order.
    area_without_each: Callable[[RankedRows, CumulativeCounts, np.ndarray], np.ndarray]

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        rankings = _rankings(y, prediction)
        if prediction.values.ndim == 1:
            return lambda weights: self.area(rankings[0].curve(weights))

        def mean_over_classes(weights: np.ndarray) -> np.ndarray:
            areas = np.array([self.area(ranking.curve(weights)) for ranking in rankings])
            return np.nansum(areas, axis=0) / np.isfinite(areas).sum(axis=0)

        return mean_over_classes

    def _leave_one_out(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray) -> np.ndarray | None:
        rankings = _rankings(y, prediction)
        total = np.zeros(len(y))
        for ranking in rankings:
            if not 2 <= np.count_nonzero(ranking.positive) <= len(y) - 2:
                return None
            total[ranking.order] += self.area_without_each(ranking, ranking.curve(weights), weights[ranking.order])
        return total / len(rankings)


def _rankings(y: np.ndarray, prediction: Prediction) -> list[RankedRows]:
    scores = numbers_of(prediction)
    if scores.ndim == 1:
        return [RankedRows.of(y == 1, scores)]
    present = np.bincount(y.astype(np.intp, copy=False)).nonzero()[0]
    return [RankedRows.of(y == code, scores[:, code]) for code in present]


def roc_auc(curve: CumulativeCounts) -> np.ndarray:
    positives, negatives = curve
    ordered_pairs = np.vecdot(steps(negatives), positives - steps(positives) / 2)
    return ordered_pairs / (positives[..., -1] * negatives[..., -1])


def roc_auc_without_each(ranking: RankedRows, curve: CumulativeCounts, weights: np.ndarray) -> np.ndarray:
    positives, negatives = curve
    points, tied_negatives = ranking.points, steps(negatives)
    positives_above = positives - steps(positives) / 2
    negatives_below = negatives[-1] - negatives + tied_negatives / 2
    own_pairs = weights * np.where(ranking.positive, negatives_below[points], positives_above[points])
    as_positive = weights * ranking.positive
    all_pairs = (positives[-1] - as_positive) * (negatives[-1] - (weights - as_positive))
    return (tied_negatives @ positives_above - own_pairs) / all_pairs


def pr_auc(curve: CumulativeCounts) -> np.ndarray:
    return np.vecdot(steps(curve.true_positives), curve.precision) / curve.true_positives[..., -1]


def pr_auc_without_each(ranking: RankedRows, curve: CumulativeCounts, weights: np.ndarray) -> np.ndarray:
    """A row changes no precision above its own point, and takes its weight out of every one from there down."""
    found, flagged, points = curve.true_positives, curve.flagged, ranking.points
    gained = steps(found)
    as_positive = weights * ranking.positive
    parts = gained * found / flagged
    above = (parts.cumsum() - parts)[points]
    own = (gained[points] - as_positive) * ratio(found[points] - as_positive, flagged[points] - weights)
    tails = _tails_for_one_weight if weights.min() == weights.max() else _tails_for_any_weights
    with_found, without_found = tails(np.array([gained * found, gained]), flagged, points + 1, weights)
    return (above + own + with_found - as_positive * without_found) / (found[-1] - as_positive)


def _tails_for_one_weight(tops: np.ndarray, flagged: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row i, sum tops[:, g] / (flagged[g] - weights[i]) over the points g from starts[i] on."""
    return _sums_to_the_end(tops / (flagged - weights[0])).take(starts, axis=1)


def _tails_for_any_weights(
    tops: np.ndarray, flagged: np.ndarray, starts: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """
    Compute the same sums where each row has its own weight, still without visiting every pair of a row and a point.

    Where flagged is at least FAR times the weight, 1 / (flagged - weight) is a geometric series in which the two
    separate. The other pairs are added one by one: at most FAR of the rows above a point can be that heavy.
    """
    tops, weights, flagged = tops / flagged[-1], weights / flagged[-1], flagged / flagged[-1]
    far_starts = np.maximum(starts, flagged.searchsorted(FAR * weights))
    sums = np.zeros((len(tops), len(weights)))
    terms, powers = tops / flagged, np.ones(len(weights))
    for _ in range(SERIES_TERMS):
        sums += powers * _sums_to_the_end(terms).take(far_starts, axis=1)
        terms, powers = terms / flagged, powers * weights

    near_counts = far_starts - starts
    rows = np.repeat(np.arange(len(weights)), near_counts)
    points = np.arange(len(rows)) + (far_starts - near_counts.cumsum())[rows]
    near = tops[:, points] / (flagged[points] - weights[rows])
    return sums + np.array([np.bincount(rows, part, len(weights)) for part in near])


def _sums_to_the_end(terms: np.ndarray) -> np.ndarray:
    """Sum the terms from each column on, and add a last column of zeros for a start past the end."""
    sums = np.zeros((len(terms), terms.shape[1] + 1))
    sums[:, :-1] = terms[:, ::-1].cumsum(axis=1)[:, ::-1]
    return sums


EACH_CLASS = '''
def each_class(metric, y, values, w):
    """With several classes: the plain mean, over those that are present, of each against the rest."""
    if values.ndim == 1:
        return metric(y, values, sample_weight=w) if y.any() else np.nan
    return np.mean([metric(y == code, values[:, code], sample_weight=w) for code in np.unique(y)])
'''
PR_AUC = AreaScorer(
    name="pr_auc",
    title="PR-AUC",
    explanation="PR-AUC says how well the rows of a class are put at the top of the list: 1 is perfect, "
    "and guessing scores about that class's share of the rows.",
    needs="ranking",
    margin=WIDE_MARGIN,
    undefined_where=NO_POSITIVE,
    area=pr_auc,
    area_without_each=pr_auc_without_each,
    script=ScriptFormula("each_class(metrics.average_precision_score, y, said.values, w)", (EACH_CLASS,)),
)
ROC_AUC = AreaScorer(
    name="roc_auc",
    title="ROC-AUC",
    explanation="ROC-AUC is how often a row of a class is ranked above a row outside it: "
    "1 is perfect, and 0.5 is guessing.",
    needs="ranking",
    margin=NARROW_MARGIN,
    undefined_where=ONE_CLASS,
    area=roc_auc,
    area_without_each=roc_auc_without_each,
    script=ScriptFormula("each_class(metrics.roc_auc_score, y, said.values, w)", (EACH_CLASS,)),
)
