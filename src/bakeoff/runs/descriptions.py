"""The parts of a result that describe: the data, the folds, the models, their scores and the machine."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple

Status = Literal["ok", "failed", "timed_out", "left_early", "unconverged"]
Split = Literal["given", "time", "group", "stratified", "shuffled"]
ForecastAnswer = Literal["yes", "no", "cannot_tell"]


def gets_verdict(status: Status, *, allow_unconverged: bool) -> bool:
    """Tell whether a model with this status is compared with the others."""
    return status == "ok" or (status == "unconverged" and allow_unconverged)


class Round(IntEnum):
    """The two stages of a bake-off, with the numbers that result.json gives them."""

    DEFAULTS = 1
    TUNED = 2


class FoldTerms(NamedTuple):
    """What sentences call the parts of an evaluation. One split in blocks has neither folds nor cross-validation."""

    fold: str
    method: str
    where: str
    # What a model learns from, and the test sets that hold each row once.
    training: str
    first_repeat: str


FOLDS = FoldTerms("fold", "cross-validation", "in cross-validation", "each training fold", "the first repeat's folds")
BLOCKS = FoldTerms("block", "the test blocks", "on the test blocks", "the training set", "the blocks")
BOOTSTRAP_SAMPLES = FoldTerms("bootstrap", "the bootstraps", "on the bootstraps", "each sample", "the bootstraps")


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    source: str | None
    # How the file was read, in words.
    reading: str
    encoding: str | None
    separator: str | None
    rows: int
    rows_used: int
    # By reason, how many rows.
    rows_left_out: dict[str, int]
    # By column, its kind.
    features: dict[str, str]
    # By column, the reason.
    left_out: dict[str, str]
    labels: tuple[Any, ...]
    class_counts: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class FoldSize:
    repeat: int
    fold: int
    train: int
    test: int
    period: str | None


@dataclass(frozen=True, kw_only=True)
class DesignSummary:
    split: Split
    development_rows: int
    sealed_rows: int
    groups: int | None
    folds: tuple[FoldSize, ...]
    # The options that the user left to bakeoff.
    guessed: tuple[str, ...]
    fits_in_round_1: int
    fits_for_each_finalist: int
    # Whether the models raced on samples first, and whether the folds are the blocks of a single split's test rows.
    is_large: bool = False
    is_one_split: bool = False


@dataclass(frozen=True)
class MetricSummary:
    name: str
    title: str
    higher_is_better: bool

    @property
    def sign(self) -> int:
        """What a score is multiplied by so that higher is better: 1, or -1 for a loss."""
        return 1 if self.higher_is_better else -1

    @property
    def direction(self) -> str:
        return "higher is better" if self.higher_is_better else "lower is better"


@dataclass(frozen=True, kw_only=True)
class TuningSummary:
    fits: int
    seconds: float
    failed_trials: int
    # How this model's trials differ from its refit, if they do.
    rule: str | None
    # The best inner score after each trial, as a mean over the outer folds.
    best_by_trial: tuple[float | None, ...]


@dataclass(frozen=True, kw_only=True)
class ModelSummary:
    """A model as of its last round. This is all that is known of one whose scores came from another tool."""

    name: str
    status: Status
    reason: str | None
    trials: int | None
    round: Round
    role: Literal["candidate", "incumbent", "dummy"]


@dataclass(frozen=True, kw_only=True)
class RunModelSummary(ModelSummary):
    """A model that bakeoff scored itself."""

    # The built-in name or the REF; None for a Python object, which `built_as` describes.
    source: str | None
    built_as: str | None
    # False for an incumbent that is only a column of scores.
    fitted: bool
    simplicity: str | None
    preparation: str | None
    converged: bool | None
    tuning: TuningSummary | None
    # How a variant differs from its model, in words.
    variant: str | None = None


@dataclass(frozen=True, kw_only=True)
class FoldScore:
    """One model's scores and costs on one fold."""

    model: str
    round: Round
    repeat: int
    fold: int
    metrics: dict[str, float | None]
    fit_seconds: float | None
    ms_per_1k_rows: float | None
    model_bytes: int | float | None


@dataclass(frozen=True, kw_only=True)
class RunFoldScore(FoldScore):
    """A fold that bakeoff scored itself, with what it takes to fit the model again."""

    params: dict[str, Any] | None
    seed: int | None
    converged: bool | None
    thresholds: dict[str, float | None]


@dataclass(frozen=True, kw_only=True)
class Importance:
    """How much worse a model scores when one column is shuffled."""

    model: str
    round: Round
    column: str
    mean: float
    sd: float


@dataclass(frozen=True, kw_only=True)
class CodeOrigin:
    """Where a user's own model was defined."""

    file: str
    commit: str | None
    dirty: bool | None
    hash: str | None


@dataclass(frozen=True, kw_only=True)
class TimingMethod:
    fit_runs: int
    latency_runs: int
    latency_rows: int


@dataclass(frozen=True, kw_only=True)
class Environment:
    versions: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class RunEnvironment(Environment):
    """Where and with what the models were fitted."""

    system: str
    cpu: str
    cores: int
    blas: str | None
    workers: int
    on_cluster: bool
    threads_per_worker: int
    timing: TimingMethod
    seed: int
    data_hash: str
    folds_hash: str
    code: dict[str, CodeOrigin]


@dataclass(frozen=True)
class SegmentScore:
    """One model on the rows that share a level of a column. None stands for an undefined score or interval."""

    column: str
    level: str
    model: str
    rows: int
    value: float | None
    low: float | None
    high: float | None
    # Why there is no value or no interval, as a sentence.
    remark: str | None = None
    # By name, as decision/rates.py lists them. More than two classes have none.
    rates: dict[str, float | None] | None = None
    rate_intervals: dict[str, tuple[float, float]] | None = None


@dataclass(frozen=True)
class CurvePoint:
    """One model at its default settings, trained on a share of each training fold of the first repeat."""

    model: str
    # The mean over the folds.
    rows: int
    mean: float
    sd: float
    share: float
    scores: tuple[float, ...]


@dataclass(frozen=True)
class Forecast:
    """Whether, on a table of `rows` rows, `model` would clearly beat `rival` or, without one, its own score today."""

    model: str
    rival: str | None
    rows: int
    answer: ForecastAnswer
