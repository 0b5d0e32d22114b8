"""The parts of a result that judge: paired comparisons, the decision, the holdout and parity."""

from dataclasses import dataclass, field
from typing import Any, Literal

from bakeoff.notes import figure
from bakeoff.runs.descriptions import Round
from bakeoff.stats.estimate import Agreement

Cause = Literal["constraint", "fading"]
# A flaw in the evidence that no interval shows, and that keeps a decision provisional.
Caveat = Literal["incumbent_not_judged", "trained_before"]
# Why the choice was taken. The first four need no preference among close models.
Ground = Literal[
    "overruled", "only", "best_mean", "clear_lead",
    "incumbent", "unknown_class", "simplest", "faster", "smaller", "plainer",
]  # fmt: skip
# Whether some model is detectably better than dummy. "fragile": by the test, but not by its cross-check.
# "too_few_folds": none is, and more folds or repeats are the remedy. "unknown": there is no dummy.
Skill = Literal["shown", "fragile", "too_few_folds", "none", "unknown"]
Verdict = Literal["better", "worse", "equivalent", "identical", "inconclusive"]
ParityOutcome = Literal["holds", "differs", "not_shown", "no_verdict"]
PARITY_HEADLINES: dict[ParityOutcome, str] = {
    "holds": "Parity holds:",
    "differs": "The two differ:",
    "not_shown": "No detectable difference, but parity is not shown:",
    "no_verdict": "No verdict:",
}


@dataclass(frozen=True)
class Comparison:
    """`difference` is a minus b in the metric's units; `verdict`, `won` and `lost` allow for its direction."""

    a: str
    b: str
    round: Round
    difference: float
    low: float
    high: float
    p: float
    verdict: Verdict
    detectable_gap: float
    cross_check: Literal["agrees", "disagrees"] | None
    se: float
    df: float
    unadjusted_p: float
    # On the first repeat's folds.
    wilcoxon_p: float
    won: int
    lost: int
    tied: int
    # The smallest and the largest of the repeats' mean differences; None with one repeat.
    repeat_low: float | None
    repeat_high: float | None
    # The cross-check's own interval.
    rowwise_low: float | None
    rowwise_high: float | None
    # Whether this is the test of a question that was asked before its scores were seen.
    planned: bool = False
    # Whether the cross-check disagrees with the verdict.
    fragile: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fragile", self.cross_check == "disagrees")


@dataclass(frozen=True)
class Answer:
    """The answer to a question. Its figures are those of the comparison of a and b in this round, if there is one."""

    a: str
    b: str
    planned: bool
    round: Round | None
    sentence: str


@dataclass(frozen=True)
class Overruled:
    """That the user chose another model than the rule did, and why."""

    rule_chose: str | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class Grounds:
    """What a choice rests on. runs/wording.py makes every sentence about the choice from these facts."""

    kind: Ground
    # The choice's fold scores, and how far their mean trails the leader's.
    mean: float
    sd: float
    behind: float
    # The most that the rule gives up for a simpler, plainer or faster model.
    bound: float
    # Whether another model that could be chosen has the leader's mean.
    tied: bool
    # The model that gave way to a faster, smaller or plainer choice, and their latencies or sizes, the choice's first.
    gave_way: str | None
    costs: tuple[float, float] | None
    # Of "simplest", "fastest" and "best calibrated", those that the choice is among the models within noise.
    virtues: tuple[str, ...]
    # The models within noise whose simplicity is unknown.
    unknown_class: tuple[str, ...]
    # The columns and steps that fuller variants within noise have, and the choice does without.
    does_without: tuple[str, ...]
    # The other models that meet the constraints.
    rivals: tuple[str, ...]
    # The models that did not reach the last round, and are judged in an earlier one.
    left_earlier: tuple[str, ...]
    # By model that was set aside, its lead over the choice; negative where it trails.
    set_aside_leads: dict[str, float]
    beats_every_rival: bool
    # Whether the test would settle the decision, and only its cross-check leaves doubt.
    doubt_is_fragile: bool
    skill: Skill


@dataclass(frozen=True)
class Decision:
    model: str | None
    # The best mean among the models that could be chosen; among all of them when none could.
    leader: str | None
    settled: bool
    within_noise: tuple[str, ...]
    reason: str
    # The best other model of the last round that meets the constraints: `confirm` scores it too.
    closest_rival: str | None = None
    # When provisional: the most that the choice may be giving up, in the metric's units, and to which model.
    gives_up: float | None = None
    gives_up_to: str | None = None
    rows_to_settle: tuple[int, int] | None = None
    # Rivals against which the test keeps the loss inside the margin, and its cross-check does not.
    fragile: tuple[str, ...] = ()
    # By model, why it could not be chosen: a clause to follow its name.
    set_aside: dict[str, str] = field(default_factory=dict)
    nearest_miss: str | None = None
    # Whether some model that could be chosen is detectably better than `dummy`; None where there is no dummy.
    beats_dummy: bool | None = None
    # By model, the kind of cause that `set_aside` puts into words.
    set_aside_for: dict[str, Cause] = field(default_factory=dict)
    # What the holdout said against the choice, if it was opened and did.
    holdout_warning: str | None = None
    # The round whose scores decided.
    round: Round = Round.DEFAULTS
    # That the choice gives up no more than the margin to any rival; None without a rival, or with a flaw.
    chance: float | None = None
    # By caveat, the model that it is about.
    caveats: dict[Caveat, str] = field(default_factory=dict)
    next_step: str | None = field(default=None, compare=False)
    overruled: Overruled | None = None
    # The rivals that a time limit or a timeout kept from being judged. Any of them may be better than the choice.
    cut: tuple[str, ...] = ()
    # None without a choice, and in a run from before release 0.3.
    grounds: Grounds | None = None


@dataclass(frozen=True)
class HoldoutScore:
    """None stands where the metric is undefined on these rows, or they are too few for an interval."""

    model: str
    value: float | None
    low: float | None
    high: float | None
    cross_validation: float | None
    agreement: Agreement | None


@dataclass(frozen=True)
class HoldoutDifference:
    a: str
    b: str
    difference: float
    low: float
    high: float
    p: float
    verdict: Verdict
    cross_validation: float | None
    agreement: Agreement | None

    def is_clear_loss(self, margin: float) -> bool:
        """Tell whether a is detectably behind b, and by more than the margin."""
        return self.verdict == "worse" and abs(self.difference) > margin


@dataclass(frozen=True)
class PeriodScores:
    period: str
    rows: int
    values: dict[str, float | None]


@dataclass(frozen=True)
class FinalFitInfo:
    """How a model was fitted on all the development rows."""

    params: dict[str, Any]
    seed: int
    converged: bool | None
    # How a probe found it to go against --monotone.
    wrong_ways: tuple[str, ...] = ()


@dataclass(frozen=True)
class OperatingPoint:
    """What the threshold, chosen on development rows, does to the holdout. None stands for a share of no rows."""

    threshold: float | None
    precision: float | None
    recall: float | None
    false_positive_rate: float | None
    share_called_positive: float | None


@dataclass(frozen=True)
class RangeCoverage:
    """The share of some rows' true values that their ranges hold, against the `level` that was asked for."""

    level: float
    coverage: float
    mean_width: float

    @property
    def in_words(self) -> str:
        held = f"The {100 * self.level:g}% ranges hold {self.coverage:.1%} of the true values"
        return f"{held}, and are {figure(self.mean_width)} wide on average."


@dataclass(frozen=True)
class HoldoutOpening:
    model: str
    reason: str | None
    at: str
    # The name of another run folder in which the same rows were opened.
    folder: str | None = None


@dataclass(frozen=True, kw_only=True)
class Holdout:
    """The rows that were set apart, before this decision has been scored on them."""

    rows: int
    opened: int
    openings: tuple[HoldoutOpening, ...]
    scores: tuple[HoldoutScore, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ConfirmedHoldout(Holdout):
    """The holdout once this decision has been scored on it. The chosen model's score comes first."""

    differences: tuple[HoldoutDifference, ...]
    periods: tuple[PeriodScores, ...]
    # How many rows, groups or blocks of time were resampled.
    units: int
    # Whether the choice's score and its gaps to rivals are as on the folds, and no rival is clearly ahead of it.
    agrees: bool | None
    operating_point: OperatingPoint | None
    fits: dict[str, FinalFitInfo]
    interval: RangeCoverage | None = None


@dataclass(frozen=True)
class PredictionGap:
    """How far apart the two sides of a parity check predict."""

    mean: float
    largest: float | None
    in_words: str


@dataclass(frozen=True, kw_only=True)
class Parity:
    holds: bool
    outcome: ParityOutcome
    margin: float
    # What follows the headline in the summary.
    finding: str = ""
    summary: str = field(init=False)
    advice: tuple[str, ...]
    smallest_margin: float | None = None
    prediction_gap: PredictionGap | None = None
    # The baseline against itself with another seed.
    reseeded: Comparison | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "summary", f"{PARITY_HEADLINES[self.outcome]} {self.finding}")
