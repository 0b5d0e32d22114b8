"""Whether any candidate is detectably better than knowing nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bakeoff.decision.standings import ImportedMetric, Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.prediction import Prediction
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import Comparison, Skill
from bakeoff.runs.next_step import FEW_FOLDS, USUAL_REPEATS
from bakeoff.stats.estimate import estimate

# Random rankings are scored until they have covered this many rows of a fold; the luck of a larger fold is negligible.
CHANCE_ROWS = 4000
# This many for each fold bring the noise of their mean well under that of one model's score.
MOST_RANKINGS = 20


def against_dummy(standings: Standings, among: Sequence[ModelResult] | None = None) -> list[Comparison] | None:
    """Compare each model with `dummy`, sharing alpha among the candidates. Return None if there is no dummy."""
    dummy = standings.dummy
    if dummy is None or not np.isfinite(dummy.scores).all():
        return None
    baseline = replace(dummy, scores=dummy.scores + _luck(standings, dummy))
    entries = standings.ranked if among is None else among
    return [standings.compare_entries(entry, baseline, _alpha(standings), 2) for entry in entries]


def skill(standings: Standings, among: Sequence[ModelResult]) -> Skill:
    """Say whether any of these models beats dummy and, if none does, whether more folds are the remedy."""
    if (pairs := against_dummy(standings, among)) is None:
        return "unknown"
    if wins := [pair for pair in pairs if pair.verdict == "better"]:
        return "fragile" if all(pair.fragile for pair in wins) else "shown"
    leads = [pair for pair in pairs if standings.sign * pair.difference > standings.margin]
    return "too_few_folds" if any(_needs_only_folds(pair, standings) for pair in leads) else "none"


def _needs_only_folds(lead: Comparison, standings: Standings) -> bool:
    """Tell whether the folds are too few to show this lead over dummy, which more of them probably would."""
    resampling = standings.resampling
    # Along a drifting target dummy's error swings so far that a lead in every period can go undetected.
    if len(resampling) < FEW_FOLDS or (resampling.forward and lead.won == len(resampling)):
        return True
    if resampling.forward or resampling.repeats >= USUAL_REPEATS:
        return False
    folds, ratio = len(resampling) // resampling.repeats * USUAL_REPEATS, resampling.test_train_ratio
    variance = lead.se**2 * (1 / folds + ratio) / (1 / len(resampling) + ratio)
    return estimate(lead.difference, variance, folds - 1, _alpha(standings)).p < _alpha(standings)


def _alpha(standings: Standings) -> float:
    candidates = standings.models if standings.round == Round.TUNED else len(standings.entries)
    return standings.rules.alpha / candidates


def _luck(standings: Standings, dummy: ModelResult) -> float:
    """
    Estimate what a random ranking gains over the dummy's constant one.

    On 64 rows with 8 positives its PR-AUC is 0.18 against 0.125, and a model that has learnt nothing must not be
    credited with that.
    """
    scorer, resampling = standings.metric, standings.resampling
    if (
        isinstance(scorer, ImportedMetric)
        or scorer.needs != "ranking"
        or scorer.chooses_threshold
        or resampling.y is None
    ):
        return 0.0
    if dummy.predictions is None:
        return 0.0
    random, class_columns = np.random.default_rng(0), dummy.predictions(0).values.shape[1:]
    gains = []
    for fold, constant in zip(resampling.folds, dummy.scores, strict=True):
        y, weights = resampling.truth_of(fold.test)
        rankings = random.random((min(MOST_RANKINGS, CHANCE_ROWS // len(y)), len(y), *class_columns))
        gains += [scorer.score(y, Prediction("ranking", ranking), weights) - constant for ranking in rankings]
    gain = float(np.mean(gains)) if gains else 0.0
    return gain if standings.sign * gain > 0 else 0.0
