"""What a check of trained models finds."""

from dataclasses import dataclass
from typing import Literal

from bakeoff.runs.evidence import RangeCoverage
from bakeoff.stats.estimate import Agreement

CURRENT, CANDIDATE = "current", "candidate"
Requirement = Literal["no_worse", "better"]
CheckOutcome = Literal["better", "no_worse", "not_shown", "worse"]


@dataclass(frozen=True)
class CheckScore:
    """One model on the checked rows. None stands where the rows are too few for an interval."""

    model: str
    # The model as it was given.
    source: str
    value: float
    low: float | None
    high: float | None
    # For a model that bakeoff made, and the metric that it was confirmed on.
    holdout: float | None = None
    agreement: Agreement | None = None
    # For a model that was confirmed with --interval.
    interval: RangeCoverage | None = None


@dataclass(frozen=True)
class ColumnDrift:
    model: str
    column: str
    # The share of the rows that would have to move for the column to look as it did in training.
    shift: float
    beyond_noise: bool


@dataclass(frozen=True)
class SegmentGap:
    """The candidate minus the current model in one segment. The interval allows for the number of segments."""

    column: str
    level: str
    rows: int
    difference: float | None
    low: float | None
    high: float | None
    outcome: CheckOutcome


@dataclass(frozen=True, kw_only=True)
class Check:
    """`difference` is the candidate minus the current model. One model alone has an outcome only if it is worse."""

    holds: bool
    outcome: CheckOutcome | None
    require: Requirement
    margin: float
    summary: str
    scores: tuple[CheckScore, ...]
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    # About how many rows would settle a check that is not shown.
    rows_needed: int | None = None
    # The score of the best answer that is the same for every row, if the metric rates one.
    guessing: float | None = None
    segments: tuple[SegmentGap, ...] = ()
    next_step: str = ""

    @property
    def worse_segments(self) -> list[SegmentGap]:
        return [one for one in self.segments if one.outcome == "worse"]


@dataclass(frozen=True, kw_only=True)
class CheckedRows:
    source: str | None
    rows: int
    rows_used: int
    # By reason, how many rows.
    rows_left_out: dict[str, int]
    # By model, the positions from 0 of the first rows that it was trained on.
    trained_on: dict[str, tuple[int, ...]]
    # How many rows, groups or blocks of time were resampled.
    units: int
