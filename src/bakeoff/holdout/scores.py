"""The holdout's scores with paired bootstrap intervals, and whether they agree with cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from bakeoff.decision.bootstrap import Bootstrap
from bakeoff.decision.standings import Standings, read_verdict
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.ranges import Ranges
from bakeoff.notes import Note
from bakeoff.runs.evidence import (
    FinalFitInfo,
    HoldoutDifference,
    HoldoutScore,
    OperatingPoint,
    PeriodScores,
    RangeCoverage,
)
from bakeoff.splits.bootstrap_units import periods_of
from bakeoff.splits.design import Design
from bakeoff.stats.bootstrap import DRAWS
from bakeoff.stats.estimate import Agreement, Estimate, Interval, agreement, estimate, t_multiplier
from bakeoff.stats.resampled import differences, variance_of_mean


@dataclass(frozen=True)
class HoldoutScores:
    scores: tuple[HoldoutScore, ...]
    differences: tuple[HoldoutDifference, ...]
    periods: tuple[PeriodScores, ...]
    # The rows, groups or blocks of time that were resampled.
    units: int
    # Of the first model: neither its score nor its gap to another is at odds with cross-validation, and no other
    # is clearly ahead of it.
    agrees: bool | None
    # Of the first model: a few huge errors decide its score.
    heavy_tailed: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class StoredConfirmation(HoldoutScores):
    """What the store keeps of one decision's look at the holdout."""

    operating_point: OperatingPoint | None
    fits: dict[str, FinalFitInfo]
    # By model, a hash of what made it that model at the time.
    identities: Mapping[str, str]
    interval: RangeCoverage | None = None


def score_holdout(
    predictions: Mapping[str, Prediction],
    standings: Standings,
    y: np.ndarray,
    weights: np.ndarray | None,
    design: Design,
    seed: int = 0,
    draws: int = DRAWS,
) -> HoldoutScores:
    """Score the holdout's predictions, the chosen model's first, and hold them against the deciding round."""
    scorer = standings.metric
    assert isinstance(scorer, Scorer)
    bootstrap = Bootstrap(predictions, scorer, y, weights, design, seed, draws)
    scores = tuple(_score(name, bootstrap, standings) for name in predictions)
    gaps = tuple(filter(None, (_difference(a, b, bootstrap, standings) for a, b in combinations(predictions, 2))))
    found = {scores[0].agreement, *(gap.agreement for gap in gaps if gap.a == scores[0].model)} - {None}
    periods = () if design.times is None else _by_period(predictions, scorer, y, weights, design)
    is_behind = any(gap.a == scores[0].model and gap.is_clear_loss(standings.margin) for gap in gaps)
    agrees = found == {"agrees"} and not is_behind if found else None
    heavy_tailed = bootstrap.has_heavy_tail(scores[0].model)
    return HoldoutScores(scores, gaps, periods, bootstrap.units, agrees, heavy_tailed=heavy_tailed)


def coverage_of(
    ranges: Ranges, values: np.ndarray, rows: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None
) -> RangeCoverage:
    """Hold the ranges around these predictions of some rows against the truth."""
    low, high = ranges.bounds(values, rows).T
    held, width = np.average([(low <= y) & (y <= high), high - low], axis=1, weights=weights).tolist()
    return RangeCoverage(ranges.level, held, width)


def heavy_tail_note(metric: str) -> Note:
    message = (
        f"A few huge errors decide {metric} on these rows. The intervals are widened for that, but cannot allow for "
        "rarer errors that these rows happen to lack."
    )
    # Where most claims are 0, either of those would reward a model that predicts none.
    advice = "" if "deviance" in metric else " MAE or RMSLE depends less on them."
    return Note.warning("heavy_tails", message + advice)


def _score(name: str, bootstrap: Bootstrap, standings: Standings) -> HoldoutScore:
    found = bootstrap.score(name, standings.rules.alpha)
    expected, agrees = _against_folds(found, _fold_scores(standings, name), standings)
    low, high = bootstrap.interval(name, standings.rules.alpha)
    return HoldoutScore(name, _defined(bootstrap.values[name]), low, high, expected, agrees)


def _difference(a: str, b: str, bootstrap: Bootstrap, standings: Standings) -> HoldoutDifference | None:
    found = bootstrap.difference(a, b, standings.rules.alpha)
    if found is None:
        return None
    first, second = _fold_scores(standings, a), _fold_scores(standings, b)
    gaps = None if first is None or second is None else differences(first, second)
    same = found.difference == found.se == 0
    verdict = "identical" if same else read_verdict(found.low, found.high, standings.margin, standings.sign)
    return HoldoutDifference(
        a, b, found.difference, found.low, found.high, found.p, verdict, *_against_folds(found, gaps, standings)
    )


def _fold_scores(standings: Standings, name: str) -> np.ndarray | None:
    return next((entry.scores for entry in standings.entries if entry.name == name), None)


def _against_folds(
    found: Estimate | None, by_fold: np.ndarray | None, standings: Standings
) -> tuple[float | None, Agreement | None]:
    """Compare a holdout estimate with the folds' mean."""
    if by_fold is None:
        return None, None
    expected = float(by_fold.mean())
    if found is None:
        return expected, None
    resampling, alpha, value = standings.resampling, standings.rules.alpha, found.difference
    # Both intervals take the fewer degrees of freedom, which is the cautious reading of two variances that add.
    df = min(found.df, resampling.df)
    wider = t_multiplier(df, alpha) / t_multiplier(found.df, alpha)
    there = Interval(value, value - wider * (value - found.low), value + wider * (found.high - value))
    folds = estimate(expected, variance_of_mean(by_fold, resampling.test_train_ratio), df, alpha)
    return expected, agreement(there, Interval(expected, folds.low, folds.high), standings.margin, standings.sign)


def _by_period(
    predictions: Mapping[str, Prediction], scorer: Scorer, y: np.ndarray, weights: np.ndarray | None, design: Design
) -> tuple[PeriodScores, ...]:
    assert design.times is not None
    labels = periods_of(design, np.arange(len(y)))
    periods = []
    for label in dict.fromkeys(labels[np.argsort(design.times, kind="stable")]):
        rows = np.flatnonzero(labels == label)
        part = None if weights is None else weights[rows]
        values = {name: _defined(scorer.score(y[rows], one.take(rows), part)) for name, one in predictions.items()}
        periods.append(PeriodScores(str(label), len(rows), values))
    return tuple(periods)


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
