"""With time folds: the models that a rival clearly leads in the latest periods, whatever their average."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.protocol.comparisons import read_verdict
from bakeoff.protocol.entry import Entry
from bakeoff.protocol.holdout_scores import Bootstrap
from bakeoff.protocol.standings import Standings

LATEST_FOLDS = 2


@dataclass(frozen=True)
class Fade:
    model: str
    rival: str
    # The rival's lead on the pooled rows, as a positive number.
    lead: float
    periods: tuple[str, ...]


def fading(standings: Standings, among: Sequence[Entry], seed: int = 0) -> list[Fade]:
    """The best model on the latest rows cannot fade, so some model always remains."""
    resampling, scorer = standings.resampling, standings.metric
    times = resampling.design.times
    stored = {entry.name: entry.predictions for entry in among if entry.predictions is not None}
    if times is None or resampling.y is None or not isinstance(scorer, Scorer) or len(stored) < 2:
        return []
    latest = np.argsort([times[fold.test].max() for fold in resampling.folds], kind="stable")[-LATEST_FOLDS:].tolist()
    folds = [resampling.folds[position] for position in latest]
    rows = np.concatenate([fold.test for fold in folds])
    pooled = {name: _pool([read(position) for position in latest], scorer) for name, read in stored.items()}
    y, weights = resampling.truth_of(rows)
    values = {name: standings.sign * scorer.score(y, prediction, weights) for name, prediction in pooled.items()}
    best_first = sorted(values, key=lambda name: -values[name])
    leads = [
        (rival, name) for name in values for rival in best_first if values[rival] - values[name] > standings.margin
    ]
    if not leads:
        return []
    bootstrap = Bootstrap(pooled, scorer, y, weights, resampling.design.take(rows), seed)
    periods = tuple(fold.period for fold in folds if fold.period)
    fades: dict[str, Fade] = {}
    for rival, name in leads:
        gap = bootstrap.difference(rival, name, standings.rules.alpha, len(pooled))
        if gap and read_verdict(gap.low, gap.high, 0.0, standings.sign) == "better":
            fades.setdefault(name, Fade(name, rival, abs(gap.difference), periods))
    return list(fades.values())


def _pool(parts: Sequence[Prediction], scorer: Scorer) -> Prediction:
    labels = [part.labels for part in parts if part.labels is not None]
    pooled_labels = np.concatenate(labels) if len(labels) == len(parts) else None
    if scorer.chooses_threshold and all(scorer.name in part.thresholds for part in parts):
        # Each fold has a threshold of its own, so the calls are pooled and not the scores.
        calls = np.concatenate([part.values >= part.thresholds[scorer.name] for part in parts])
        return Prediction(parts[0].output, calls.astype(float), pooled_labels, {scorer.name: 0.5})
    return Prediction(parts[0].output, np.concatenate([part.values for part in parts]), pooled_labels)
