"""Rows sorted once by score, the weight of each class at or above every score, and the curves that those trace."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bakeoff.metrics.metric import OUTPUTS_THAT_GIVE, numbers_of, rows_that_count
from bakeoff.metrics.prediction import Prediction


class CumulativeCounts(NamedTuple):
    """The weight of each class at or above each distinct score, from the highest down along the last axis."""

    true_positives: np.ndarray
    false_positives: np.ndarray

    @property
    def flagged(self) -> np.ndarray:
        return self.true_positives + self.false_positives

    @property
    def recall(self) -> np.ndarray:
        return self.true_positives / self.true_positives[..., -1:]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.false_positives / self.false_positives[..., -1:]

    @property
    def precision(self) -> np.ndarray:
        """The precision is 0 where nothing is flagged yet, as in a draw that missed the top rows."""
        return self.true_positives / np.maximum(self.flagged, np.finfo(float).tiny)


class RankedRows(NamedTuple):
    """Rows sorted from the highest score down."""

    order: np.ndarray
    # These three are in that order.
    scores: np.ndarray
    positive: np.ndarray
    ends_tie: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, scores: np.ndarray) -> Self:
        order = (-scores).argsort()
        scores = scores[order]
        ends_tie = np.empty(len(scores), dtype=bool)
        np.not_equal(scores[1:], scores[:-1], out=ends_tie[:-1])
        ends_tie[-1] = True
        return cls(order, scores, positive[order], ends_tie)

    @property
    def cuts(self) -> np.ndarray:
        return self.scores[self.ends_tie]

    @property
    def points(self) -> np.ndarray:
        """For each sorted row, the point of the curve at which it enters."""
        return self.ends_tie.cumsum() - self.ends_tie

    def curve(self, weights: np.ndarray) -> CumulativeCounts:
        weights = weights.take(self.order, axis=-1)
        of_positives = weights * self.positive
        return CumulativeCounts(
            of_positives.cumsum(axis=-1).compress(self.ends_tie, axis=-1),
            (weights - of_positives).cumsum(axis=-1).compress(self.ends_tie, axis=-1),
        )


def steps(totals: np.ndarray) -> np.ndarray:
    """Give what each point adds to a running total."""
    added = totals.copy()
    added[..., 1:] -= totals[..., :-1]
    return added


@dataclass(frozen=True, eq=False)
class CurvePoints:
    """
    The points from flagging no row to flagging all. The ROC curve joins recall over false_positive_rate by lines.
    Each precision holds back to the previous recall, so that curve is drawn in steps (matplotlib's "steps-pre").
    """

    false_positive_rate: np.ndarray
    recall: np.ndarray
    precision: np.ndarray


def curve_points(
    y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None, *, code: int = 1, most: int | None = None
) -> CurvePoints | None:
    """Trace the positive class, or class `code` of several, in up to `most` points. Give None if there is no curve."""
    y, prediction, weights = rows_that_count(y, prediction, weights)
    positive = y == code
    if prediction.output not in OUTPUTS_THAT_GIVE["ranking"] or positive.all() or not positive.any():
        return None
    scores = numbers_of(prediction)
    curve = RankedRows.of(positive, scores if scores.ndim == 1 else scores[:, code]).curve(weights)
    rate, recall = np.append(0.0, curve.false_positive_rate), np.append(0.0, curve.recall)
    kept = _evenly_along(rate + recall, most)
    return CurvePoints(rate[kept], recall[kept], np.append(1.0, curve.precision)[kept])


def _evenly_along(distance: np.ndarray, most: int | None) -> np.ndarray:
    """Pick points evenly along the curve. Picking by row would lose the few positives of a rare class."""
    if most is None or len(distance) <= most:
        return np.arange(len(distance))
    return np.unique(distance.searchsorted(np.linspace(0, distance[-1], most)))
