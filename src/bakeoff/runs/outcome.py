"""What came of a job, as a worker returns it and the store keeps it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from bakeoff.metrics.prediction import InnerPredictions, Prediction


Status = Literal["ok", "failed", "timed_out"]


@dataclass(frozen=True, eq=False)
class Outcome:
    status: Status = "ok"
    reason: str = ""
    # Small and JSON-able: settings, timings, convergence, the scores of trials.
    facts: Mapping[str, Any] = field(default_factory=dict)
    prediction: Prediction | None = None
    # What the model predicted for its training rows while they were the test rows of an inner fold.
    inner: InnerPredictions | None = None
    pickled_model: bytes | None = None
    # Whether the run's time limit ended the job, which is no fault of its model.
    stopped: bool = False


def seconds_of(facts: Mapping[str, Any]) -> float:
    """Give the wall time of a job."""
    return facts.get("job_seconds") or 0.0
