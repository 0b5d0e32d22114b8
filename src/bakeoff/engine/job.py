"""A unit of work, and what came of it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from bakeoff.engine.bench import Bench
    from bakeoff.metrics.prediction import Prediction

Status = Literal["ok", "failed", "timed_out"]


@dataclass(frozen=True, eq=False)
class Outcome:
    status: Status = "ok"
    reason: str = ""
    # Small and JSON-able: settings, timings, convergence, the scores of trials.
    facts: Mapping[str, Any] = field(default_factory=dict)
    prediction: Prediction | None = None
    pickled_model: bytes | None = None


Work = Callable[["Bench"], Outcome]


@dataclass(frozen=True, eq=False)
class Job:
    """`key` hashes all that decides the outcome, so resuming is running the keys that the store lacks."""

    key: str
    model: str
    make_work: Callable[[], Work]
    # Jobs with the same affinity share a prepared fold, so they go to one worker where that idles nobody.
    affinity: Hashable = None
    cost: float = 1.0
