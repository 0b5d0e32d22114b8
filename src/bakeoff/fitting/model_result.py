"""One model's results in one round: all that the judging steps know about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bakeoff.metrics.prediction import Prediction
from bakeoff.models.model import BLEND, KERNEL
from bakeoff.models.variant import ModelParts
from bakeoff.runs.descriptions import Round, Status, gets_verdict
from bakeoff.runs.outcome import FitFacts

SIMPLEST_FIRST = ("linear", "additive", "trees", "neural", KERNEL, BLEND)


@dataclass(frozen=True, eq=False)
class ModelResult:
    """
    One model in one round. Each sequence has one value for each fold, in the order of the folds.

    A model that failed on any fold has no scores at all, since the folds that it survived are not averaged.
    """

    name: str
    # In the primary metric.
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    simplicity: str | None = None
    explainable: bool = False
    incumbent: bool = False
    # What bars it whatever it costs, in words that follow its name.
    breaches: Sequence[str] = ()
    fit_seconds: Sequence[float] | None = None
    ms_per_1k_rows: Sequence[float] | None = None
    model_bytes: Sequence[float] | None = None
    # From a fold's position in the list to the prediction for its test rows. Called as needed, and never kept.
    predictions: Callable[[int], Prediction] | None = None
    # The mean Brier score or log loss, the same one for every entry.
    calibration_loss: float | None = None
    round: Round = Round.DEFAULTS
    status: Status = "ok"
    # Why the status is not "ok".
    reason: str | None = None
    allow_unconverged: bool = False
    # Where the store keeps each fold's outcome, what the fit reported, and the value of every metric.
    keys: tuple[str, ...] = ()
    facts: tuple[FitFacts, ...] = ()
    metrics: tuple[dict[str, float | None], ...] = ()
    # None for scores that bakeoff did not fit.
    parts: ModelParts | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "scores", np.asarray(self.scores, dtype=float))

    @property
    def gets_verdict(self) -> bool:
        return gets_verdict(self.status, allow_unconverged=self.allow_unconverged)

    @property
    def is_blend(self) -> bool:
        return self.simplicity == BLEND

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def latency(self) -> float | None:
        return _summary(np.median, self.ms_per_1k_rows)

    @property
    def fit_time(self) -> float | None:
        return _summary(np.median, self.fit_seconds)

    @property
    def size(self) -> float | None:
        return _summary(np.max, self.model_bytes)


def simplest_class(entries: Sequence[ModelResult]) -> list[ModelResult]:
    """Keep the models of the simplest class present, in their order. One of unknown class is never kept."""
    classes = ([entry for entry in entries if entry.simplicity == name] for name in SIMPLEST_FIRST)
    return next(filter(None, classes), [])


def _summary(reduce: Callable[[np.ndarray], float], values: Sequence[float] | None) -> float | None:
    """Summarise a cost over the folds, or return None unless it was measured in every one."""
    measured = np.asarray(() if values is None else values, dtype=float)
    return float(reduce(measured)) if measured.size and np.isfinite(measured).all() else None
