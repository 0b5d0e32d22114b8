"""What came of a job, as a worker returns it and the store keeps it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from bakeoff.metrics.prediction import InnerPredictions, Output, Prediction


Status = Literal["ok", "failed", "timed_out", "left_early"]


@dataclass(frozen=True)
class Search:
    """What the tuning of one fold spent and saw."""

    fits: int
    seconds: float
    # On the first inner fold, which every trial meets; None for a trial that failed.
    trial_scores: Sequence[float | None]
    # What the first drawn trial raised, if all of them raised and so only the defaults were left.
    failure: str | None = None


@dataclass(frozen=True, kw_only=True)
class FitFacts:
    """What a job reports beside its predictions. The store keeps it as JSON, so a new field needs a default."""

    # The complete settings or, of a blend, each member's weight. With the seed, they give the same fit again.
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    # As `as_records` in models/steps.py writes them.
    steps: Sequence[Mapping[str, Any]] = ()
    # By metric: a cut that was chosen on the training rows.
    thresholds: Mapping[str, float] = field(default_factory=dict)
    output: Output | None = None
    # None when the model shows nothing about it.
    converged: bool | None = None
    evidence: str = ""
    tuning: Search | None = None
    # Whether a final fit took the settings that the run stored, in place of a search.
    from_stored_settings: bool = False

    fit_seconds: float | None = None
    ms_per_1k_rows: float | None = None
    model_bytes: int | None = None
    # The latency and the size that the final fit is expected to have, where it takes smaller steps or holds more rows.
    when_shipped: Mapping[str, Any] = field(default_factory=dict)
    # The wall time of the whole job.
    job_seconds: float = 0.0

    # How many columns the preparation gave.
    width: int = 0
    # Under --monotone: the direction of each prepared column, and each way in which a probe found the model to turn.
    signs: Sequence[int] = ()
    wrong_ways: Sequence[str] = ()
    # Without a target: how many components the model keeps, and whether only its own score_samples could score it.
    components: int | None = None
    own_likelihood: bool = False
    # In the first repeat, as fitting/curves.py describes them.
    curves: Sequence[Mapping[str, Any]] = ()
    # The names of the columns that the preparation derived from pairs.
    derived: Sequence[str] = ()
    # Of a blend: the key of each member's fit, and the round that made it.
    member_keys: Mapping[str, str] = field(default_factory=dict)
    member_rounds: Mapping[str, int] = field(default_factory=dict)
    # Of a job that measures importance: what shuffling each column costs in the primary metric.
    losses: Mapping[str, float | None] = field(default_factory=dict)
    # The fields of a Note for each library whose version on the workers was not the caller's.
    version_warnings: Sequence[Mapping[str, Any]] = ()

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"tuning": self.tuning and vars(self.tuning)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> FitFacts:
        known = {one.name: stored[one.name] for one in fields(cls) if stored.get(one.name) is not None}
        if "tuning" in known:
            known["tuning"] = Search(**known["tuning"])
        return cls(**known)


@dataclass(frozen=True, eq=False)
class Outcome:
    status: Status = "ok"
    reason: str = ""
    facts: FitFacts = field(default_factory=FitFacts)
    prediction: Prediction | None = None
    # What the model predicted for its training rows while they were the test rows of an inner fold.
    inner: InnerPredictions | None = None
    pickled_model: bytes | None = None
    # Whether the run's time limit ended the job, which is no fault of its model.
    stopped: bool = False
