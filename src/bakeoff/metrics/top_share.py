"""Metrics of the share of rows with the highest scores, for when only so many rows can be acted on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bakeoff.metrics.curve import CumulativeCounts, RankedRows, steps
from bakeoff.metrics.forms import MetricSettings, join_name, percent
from bakeoff.metrics.metric import (
    NO_POSITIVE,
    OUTPUTS_THAT_GIVE,
    WIDE_MARGIN,
    ByWeights,
    Scorer,
    ScriptFormula,
    numbers_of,
    rows_that_count,
)
from bakeoff.metrics.operating import cuts_and_curve, threshold_at
from bakeoff.metrics.prediction import Output, Prediction

DECILES = 10


class TopCounts(NamedTuple):
    """The weight of the rows in the top share, of the positives among them, of all positives and of all rows."""

    called: np.ndarray
    found: np.ndarray
    positives: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, curve: CumulativeCounts, share: float) -> Self:
        """Take exactly that share of the weight. The row or the tie that straddles the cut counts in part."""
        flagged = curve.flagged
        top = share * flagged[..., -1:]
        taken = steps(np.minimum(flagged, top)) / np.maximum(steps(flagged), np.finfo(float).tiny)
        found = (taken * steps(curve.true_positives)).sum(axis=-1)
        return cls(top[..., 0], found, curve.true_positives[..., -1], flagged[..., -1])


@dataclass(frozen=True, kw_only=True)
class TopShareScorer(Scorer):
    """A formula of the top share. It has no jackknife, which would hang on the label of the one row at the cut."""

    share: float
    formula: Callable[[TopCounts], np.ndarray]
    needs: Output = "ranking"
    counts_rows: bool = True

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        ranking = RankedRows.of(y == 1, numbers_of(prediction))
        return lambda weights: self.formula(TopCounts.of(ranking.curve(weights), self.share))

    def choose_threshold(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        cuts, curve = cuts_and_curve(y, prediction, weights)
        nearest_point = np.abs(curve.flagged - self.share * curve.flagged[-1]).argmin()
        return threshold_at(int(nearest_point), cuts, prediction.output)


def top_deciles(y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> TopCounts | None:
    """Count the top 10%, 20% and so on of a model for two classes. Return None without scores or positive rows."""
    y, prediction, weights = rows_that_count(y, prediction, weights)
    if prediction.output not in OUTPUTS_THAT_GIVE["ranking"] or prediction.values.ndim != 1 or not (y == 1).any():
        return None
    _, curve = cuts_and_curve(y, prediction, weights)
    return TopCounts(*np.transpose([TopCounts.of(curve, decile / DECILES) for decile in range(1, DECILES + 1)]))


def highest_share(scores: np.ndarray, share: float) -> np.ndarray:
    """Mark that share of the rows, to the nearest whole row, with the highest scores. Of tied rows the earlier win."""
    called = np.zeros(len(scores), dtype=bool)
    called[np.argsort(-scores, kind="stable")[: int(share * len(scores) + 0.5)]] = True
    return called


def precision(top: TopCounts) -> np.ndarray:
    return top.found / top.called


def recall(top: TopCounts) -> np.ndarray:
    return top.found / top.positives


def lift(top: TopCounts) -> np.ndarray:
    return precision(top) / (top.positives / top.rows)


PRECISION_AT_TOP = '''
def precision_at_top(y, values, w, share):
    """The row or the tie that straddles the cut counts in part."""
    by_value = pd.DataFrame({"rows": w, "found": w * y}).groupby(-values).sum().cumsum()
    top = share * w.sum()
    return np.interp(top, [0, *by_value["rows"]], [0, *by_value["found"]]) / top
'''
OVER_BASE_RATE = " / np.average(y, weights=w)"


def precision_at_top(settings: MetricSettings) -> Scorer:
    share = settings.share("top")
    said = f"This is the share of positive rows among the {percent(share)} with the highest scores: higher is better."
    return _at_top(precision, share, "", explanation=said, margin=WIDE_MARGIN)


def recall_at_top(settings: MetricSettings) -> Scorer:
    share = settings.share("top")
    said = (
        f"This is the share of all positive rows that are among the {percent(share)} with the highest scores: "
        "higher is better."
    )
    # Its margin is relative, since a small share can hold only a small part of a common class.
    return _at_top(recall, share, f" * {share}{OVER_BASE_RATE}", explanation=said, undefined_where=NO_POSITIVE)


def lift_at_top(settings: MetricSettings) -> Scorer:
    share = settings.share("top")
    said = (
        f"Lift is how many times more positive rows the {percent(share)} with the highest scores hold "
        "than as many rows picked at random: 1 is guessing."
    )
    return _at_top(lift, share, OVER_BASE_RATE, explanation=said, undefined_where=NO_POSITIVE, bounds=(0.0, 1 / share))


def _at_top(formula: Callable[[TopCounts], np.ndarray], share: float, from_precision: str, **traits: Any) -> Scorer:
    """Name a metric after its formula. The script computes the precision, and then applies `from_precision`."""
    script = ScriptFormula(f"precision_at_top(y, said.values, w, {share}){from_precision}", (PRECISION_AT_TOP,))
    name = join_name(formula.__name__, top=share)
    return TopShareScorer(name=name, share=share, formula=formula, script=script, **traits)
