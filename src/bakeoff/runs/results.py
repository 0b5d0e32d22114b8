"""
What each command finds, as typed records. A result's fields are the keys of its result.json.

A field that a released result.json lacks needs a default, so that the file can still be read.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from statistics import fmean
from typing import Annotated, Any, ClassVar

from pydantic import PlainValidator, TypeAdapter

from bakeoff.hashing import jsonable
from bakeoff.models.model import BLEND, KERNEL
from bakeoff.notes import BOOTSTRAPS, Note
from bakeoff.options import Options
from bakeoff.runs.across import Across, DatasetScores
from bakeoff.runs.checks import Check, CheckedRows, ColumnDrift
from bakeoff.runs.descriptions import (
    BLOCKS,
    BOOTSTRAP_SAMPLES,
    FOLDS,
    CurvePoint,
    DataSummary,
    DesignSummary,
    Environment,
    FoldScore,
    FoldTerms,
    Forecast,
    Importance,
    MetricSummary,
    ModelSummary,
    Round,
    RunEnvironment,
    RunFoldScore,
    RunModelSummary,
    SegmentScore,
    gets_verdict,
)
from bakeoff.runs.evidence import Answer, Comparison, ConfirmedHoldout, Decision, Holdout, Parity

FORMAT = 1


def _stored_options(values: Mapping[str, Any]) -> Options:
    """Take the options as they were stored. They were checked then, and later checks may be stricter."""
    restored = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
    return Options.model_construct(None, **restored)


@dataclass(frozen=True, kw_only=True)
class BaseResult:
    """What every result has: the options with the guesses filled in, the metrics and the notes."""

    kind: ClassVar[str]
    # Keys that this kind of result.json holds only so that all kinds have them.
    placeholders: ClassVar[Mapping[str, Any]] = {}

    plan: Annotated[Options, PlainValidator(_stored_options)]
    # The primary one first.
    metrics: tuple[MetricSummary, ...]
    notes: tuple[Note, ...]

    @property
    def metric(self) -> MetricSummary:
        return self.metrics[0]

    @property
    def succeeded(self) -> bool:
        """Whether the command that made it exits with status 0."""
        return True

    @property
    def terms(self) -> FoldTerms:
        return BOOTSTRAP_SAMPLES if self.has_note(BOOTSTRAPS) else FOLDS

    def has_note(self, code: str) -> bool:
        return any(note.code == code for note in self.notes)

    def to_json(self) -> dict[str, Any]:
        return jsonable({"format": FORMAT, "kind": self.kind, **self.placeholders, **as_plain(self)})


@dataclass(frozen=True, kw_only=True)
class PlanResult(BaseResult):
    """The evaluation as it was fixed, before any fit."""

    kind = "plan"

    data: DataSummary
    design: DesignSummary

    @property
    def terms(self) -> FoldTerms:
        return BLOCKS if self.design.is_one_split else FOLDS


@dataclass(frozen=True, kw_only=True)
class ComparisonResult(BaseResult):
    """Models that were scored on the same folds, and compared in pairs."""

    models: tuple[ModelSummary, ...]
    scores: tuple[FoldScore, ...]
    comparisons: tuple[Comparison, ...]
    decision: Decision
    # Why some pair has no cross-check, as a clause.
    no_cross_check: str | None
    environment: Environment

    @property
    def succeeded(self) -> bool:
        return self.decision.leader is not None

    def model(self, name: str) -> ModelSummary:
        return next(model for model in self.models if model.name == name)

    def is_judged(self, name: str, round: Round) -> bool:
        """Tell whether a model has scores that count in a round. One that went on to a later round was ok in this."""
        model = self.model(name)
        if model.round != round:
            return model.round > round
        return gets_verdict(model.status, allow_unconverged=self.plan.allow_unconverged)


@dataclass(frozen=True, kw_only=True)
class ScoresResult(ComparisonResult):
    """The judgement of fold scores that another tool made."""

    kind = "scores"
    placeholders: ClassVar = {
        "data": {"rows": None, "rows_used": None, "features": {}, "left_out": {}},
        "against_dummy": [],
        "holdout": {"rows": 0, "opened": 0, "scores": []},
    }

    # The name of the file that held the scores, and the day in UTC, as 2026-01-31. No store keeps them for this kind.
    source: str | None = None
    judged_on: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunResult(ComparisonResult, PlanResult):
    """A plan whose models bakeoff fitted itself."""

    models: tuple[RunModelSummary, ...]
    scores: tuple[RunFoldScore, ...]
    environment: RunEnvironment
    importance: tuple[Importance, ...]
    holdout: ConfirmedHoldout | Holdout
    plans_tried: int

    def model(self, name: str) -> RunModelSummary:
        return next(model for model in self.models if model.name == name)

    def folds_of(self, name: str, round: Round) -> list[RunFoldScore]:
        return [score for score in self.scores if (score.model, score.round) == (name, round)]

    @property
    def confirmation(self) -> ConfirmedHoldout | None:
        """What the holdout said of this decision; None until it is confirmed."""
        return self.holdout if isinstance(self.holdout, ConfirmedHoldout) else None

    def holds_rows(self, name: str) -> bool:
        """Tell whether a model keeps its training rows. Until a blend's final fit, any member may get weight."""
        if self.model(name).source != BLEND:
            return self.model(name).source == KERNEL
        if self.confirmation and (final := self.confirmation.fits.get(name)):
            members = {member for member, weight in final.params.items() if weight > 0}
        else:
            members = {member for score in self.scores if score.model == name for member in score.params or ()}
        return any(model.source == KERNEL for model in self.models if model.name in members)

    def best_without_rows(self) -> str | None:
        """Name the best scorer that holds no training rows and could be chosen, going by each one's last round."""
        means = {
            one.name: fmean(fold.metrics[self.metric.name] or 0 for fold in self.folds_of(one.name, one.round))
            for one in self.models
            if one.fitted and one.role != "dummy" and self.is_judged(one.name, one.round)
            if one.name not in self.decision.set_aside and not self.holds_rows(one.name)
        }
        return max(means, key=lambda name: self.metric.sign * means[name], default=None)


@dataclass(frozen=True, kw_only=True)
class BakeoffResult(RunResult):
    kind = "run"

    against_dummy: tuple[Comparison, ...]
    segments: tuple[SegmentScore, ...] = ()
    learning_curve: tuple[CurvePoint, ...] = ()
    forecasts: tuple[Forecast, ...] = ()
    questions: tuple[Answer, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ParityResult(RunResult):
    kind = "parity"

    parity: Parity

    @property
    def succeeded(self) -> bool:
        return self.parity.holds


@dataclass(frozen=True, kw_only=True)
class AcrossResult(BaseResult):
    """Models that were compared over many data sets."""

    kind = "across"

    across: Across
    tables: tuple[DatasetScores, ...]
    environment: Environment

    @property
    def fitted(self) -> bool:
        """Whether bakeoff made the scores itself."""
        return self.tables[0].run is not None

    @property
    def succeeded(self) -> bool:
        return all(any(score.mean is not None for score in table.scores.values()) for table in self.tables)


@dataclass(frozen=True, kw_only=True)
class CheckResult(BaseResult):
    """Trained models that were scored on the same labelled rows."""

    kind = "check"

    data: CheckedRows
    check: Check
    drift: tuple[ColumnDrift, ...]
    segments: tuple[SegmentScore, ...]
    # The day in UTC, as 2026-01-31.
    judged_on: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.check.holds


KINDS = {
    result.kind: result for result in (PlanResult, BakeoffResult, CheckResult, ParityResult, ScoresResult, AcrossResult)
}


def read_result(stored: Mapping[str, Any]) -> BaseResult:
    """Give the content of a result.json its type."""
    return reader_of(KINDS[stored["kind"]]).validate_python(stored)


@cache
def reader_of(record: Any) -> TypeAdapter[Any]:
    return TypeAdapter(record)


def as_plain(value: Any) -> Any:
    """Turn records into dicts, however deeply they are nested."""
    if isinstance(value, Options):
        return value.model_dump()
    if is_dataclass(value):
        return {field.name: as_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    return value
