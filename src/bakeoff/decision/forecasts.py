"""What a learning curve says of a larger table: whether a model would gain, and whether a rival would overtake it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.fitting.model_result import SIMPLEST_FIRST
from bakeoff.runs.descriptions import CurvePoint, Forecast, ForecastAnswer
from bakeoff.stats.resampled import variance_of_mean

# A forecast is for this many times the rows, which is as far as benchmarks/learning_curve.py checks.
GROWTH = 4
# Large groups or coarse times can make a share far from the one that was asked for.
TOLERATED_GROWTH = (3, 6)
# The spread of two folds is one difference, which says next to nothing.
FEWEST_FOLDS = 3


@dataclass(frozen=True)
class Extrapolation:
    """Reads the last fourfold step in rows of each curve. The defaults come from the benchmark's tuning tables."""

    points: Sequence[CurvePoint]
    # By model, its class of simplicity where that is known.
    simplicity: Mapping[str, str | None]
    margin: float
    # 1 where higher is better, and -1 for a loss.
    sign: int
    test_train_ratio: float
    # The next fourfold step is expected to bring this share of what the last one did.
    carries_over: float = 0.5
    # How many standard errors a forecast must be clear of its bound.
    caution: float = 1.0

    def forecasts(self, choice: str, table_rows: int) -> list[Forecast]:
        """Say whether the choice would gain from more rows, and then whether each other model would beat it."""
        rows = int(float(f"{GROWTH * table_rows:.2g}"))
        rivals = dict.fromkeys(point.model for point in self.points if point.model != choice)
        return [
            Forecast(choice, None, rows, self.would_gain(choice)),
            *(Forecast(rival, choice, rows, self.would_beat(rival, choice)) for rival in rivals),
        ]

    def would_gain(self, model: str) -> ForecastAnswer:
        """Tell whether the model's score would improve by more than the margin."""
        if (step := self._last_step(model)) is None:
            return "cannot_tell"
        low, high = self._bounds(self.carries_over * (step[1] - step[0]))
        if low > self.margin:
            return "yes"
        # A curve that falls is noisy, and no sign that the model has learnt all it can.
        return "no" if -self.margin < low and high < self.margin else "cannot_tell"

    def would_beat(self, model: str, rival: str) -> ForecastAnswer:
        """Tell whether the model would be ahead of its rival ("yes"), or not ahead by more than the margin ("no")."""
        own, other = self._last_step(model), self._last_step(rival)
        if own is None or other is None:
            return "cannot_tell"
        lead_before, lead = own - other
        low, high = self._bounds(lead + self.carries_over * (lead - lead_before))
        if max(high, self._bounds(lead)[1]) < self.margin and not self._may_surge(model, past=rival):
            return "no"
        return "yes" if low > 0 and not self._may_surge(rival, past=model) else "cannot_tell"

    def _may_surge(self, model: str, past: str) -> bool:
        """Tell whether the model could still take off, as trees do once their leaves have enough rows."""
        own, other = self.simplicity[model], self.simplicity[past]
        if own in SIMPLEST_FIRST and other in SIMPLEST_FIRST[SIMPLEST_FIRST.index(own) + 1 :]:
            return False
        return self.would_gain(model) != "no"

    def _last_step(self, model: str) -> np.ndarray | None:
        """Give the fold scores on a quarter of the rows and on all of them, signed so that higher is better."""
        by_share = {point.share: point for point in self.points if point.model == model}
        fewer, full = by_share.get(1 / GROWTH), by_share.get(1)
        if fewer is None or full is None or len(full.scores) < FEWEST_FOLDS:
            return None
        if not TOLERATED_GROWTH[0] <= full.rows / fewer.rows <= TOLERATED_GROWTH[1]:
            return None
        # A model that cannot learn from so few rows scores the same at both sizes, which says nothing of more.
        if fewer.scores == full.scores:
            return None
        return self.sign * np.array([fewer.scores, full.scores])

    def _bounds(self, by_fold: np.ndarray) -> tuple[float, float]:
        reach = self.caution * math.sqrt(variance_of_mean(by_fold, self.test_train_ratio))
        return float(by_fold.mean()) - reach, float(by_fold.mean()) + reach
