"""With time folds: the models that have fallen clearly behind a rival in the latest periods, whatever their average."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.decision.bootstrap import Bootstrap
from bakeoff.decision.standings import Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.metric import Scorer
from bakeoff.notes import figure
from bakeoff.stats.estimate import mean_of

# The fewest that can tell a trend from one odd period.
LATEST_FOLDS = 2


@dataclass(frozen=True)
class Fade:
    model: str
    rival: str
    # The latest periods, the last of them last.
    periods: tuple[str, ...]
    # The two models' scores in the last period, as the by-period table shows them.
    score: float
    rival_score: float
    # The model's own score there is better than its earlier average: it has not faded, but the rival has gained more.
    improving: bool

    def clause(self, title: str) -> str:
        """Say what happened, to follow the model's name. `title` is the metric's."""
        verb = "falls behind" if self.improving else "fades"
        period = f" ({self.periods[-1]})" if self.periods else ""
        scores = f"{figure(self.score)} against {figure(self.rival_score)} for {self.rival}"
        return f"{verb}: in the latest period{period} its {title} is {scores}"


def fading(standings: Standings, among: Sequence[ModelResult], seed: int = 0) -> list[Fade]:
    """Find the models that a rival clearly beats in the latest periods. The best one there always remains."""
    resampling, sign = standings.resampling, standings.sign
    times = resampling.design.times
    entries = [entry for entry in among if entry.predictions is not None]
    if times is None or resampling.y is None or not isinstance(standings.metric, Scorer):
        return []
    in_order = np.argsort([times[fold.test].max() for fold in resampling.folds], kind="stable")
    latest, last = in_order[-LATEST_FOLDS:].tolist(), in_order[-1]
    best_first = sorted(entries, key=lambda entry: -sign * entry.scores[latest].mean())
    suspects = [
        (entry, rival)
        for entry in entries
        for rival in best_first
        if _has_pulled_ahead(sign * (rival.scores - entry.scores)[in_order], standings.margin)
    ]
    if not suspects:
        return []
    bootstraps = [_bootstrap(standings, entries, position, seed) for position in latest]
    periods = tuple(period for position in latest if (period := resampling.folds[position].period))
    alpha = standings.rules.alpha
    fades: dict[str, Fade] = {}
    for entry, rival in suspects:
        gaps = [gap for bootstrap in bootstraps if (gap := bootstrap.difference(rival.name, entry.name, alpha))]
        if entry.name in fades or len(gaps) < len(bootstraps) or mean_of(gaps, alpha, len(entries)).p >= alpha:
            continue
        score, rival_score = float(entry.scores[last]), float(rival.scores[last])
        improving = bool(sign * (score - entry.scores[in_order[:-1]].mean()) > 0)
        fades[entry.name] = Fade(entry.name, rival.name, periods, score, rival_score, improving)
    return list(fades.values())


def _has_pulled_ahead(leads: np.ndarray, margin: float) -> bool:
    """Whether a rival's lead, over the latest folds and in the last alone, is a margin more than any it had before."""
    earlier = leads[: max(1, len(leads) - LATEST_FOLDS)]
    return bool(min(leads[-LATEST_FOLDS:].mean(), leads[-1]) > max(0.0, earlier.mean()) + margin)


def _bootstrap(standings: Standings, entries: Sequence[ModelResult], position: int, seed: int) -> Bootstrap:
    """Resample one fold by itself, since its predictions come from a fit of its own, on a scale of its own."""
    resampling, scorer = standings.resampling, standings.metric
    assert isinstance(scorer, Scorer)
    rows = resampling.folds[position].test
    predictions = {entry.name: entry.predictions(position) for entry in entries if entry.predictions}
    return Bootstrap(predictions, scorer, *resampling.truth_of(rows), resampling.design.take(rows), seed)
