"""Step 5: one round's models side by side: who leads, how each pair compares, and who is within noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, takewhile
from typing import Self

import numpy as np

from bakeoff.decision.resampling import Resampling
from bakeoff.errors import InputError
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.counts import counting_variance
from bakeoff.metrics.metric import NARROW_MARGIN, RELATIVE_MARGIN, Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.custom.origin import PriorTraining
from bakeoff.notes import Note, counted
from bakeoff.options import Options, Test, Within
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import Comparison, Verdict
from bakeoff.stats.estimate import Estimate, estimate, p_of
from bakeoff.stats.resampled import differences, variance_of_mean
from bakeoff.stats.rowwise import RowNoise, RowParts, row_noise, row_parts
from bakeoff.stats.wilcoxon import wilcoxon_p

# The most that the rule gives up for simplicity, in margins. docs/evidence.md has the losses at other values.
MOST_MARGINS = 2


@dataclass(frozen=True)
class ImportedMetric:
    """All that is known of the metric behind bare scores."""

    higher_is_better: bool
    title: str = "score"

    def default_margin(self, leader_value: float) -> float:
        is_share = self.higher_is_better and 0 <= leader_value <= 1
        return NARROW_MARGIN if is_share else RELATIVE_MARGIN * abs(leader_value)


@dataclass(frozen=True)
class ComparisonRules:
    # None takes the metric's default, at the leader's value.
    margin: float | None
    alpha: float
    test: Test
    within: Within
    # How many models the intervals allow for, if more than this round holds.
    models: int = 2

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(options.margin, options.alpha, options.test, options.within)


@dataclass(frozen=True, eq=False)
class Standings:
    """The models that get a verdict in one round, with the metric, the folds and the rules that compare them."""

    entries: Sequence[ModelResult]
    metric: Scorer | ImportedMetric
    resampling: Resampling
    rules: ComparisonRules
    dummy: ModelResult | None = None
    round: Round = Round.DEFAULTS
    _parts: dict[ModelResult, RowParts | None] = field(default_factory=dict, init=False, repr=False)
    _pairs: dict[tuple[str, str], Comparison] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for entry in self.entries:
            usable = int(np.isfinite(entry.scores).sum())
            if not usable == len(entry.scores) == len(self.resampling):
                raise InputError(
                    f"{entry.name!r} has {counted(usable, 'usable score')} for {len(self.resampling)} folds.",
                    f"Every model needs a finite {self.metric.title} on every fold.",
                )

    def __getitem__(self, name: str) -> ModelResult:
        return {entry.name: entry for entry in self.entries}[name]

    def next_round(self, entries: Sequence[ModelResult]) -> Self:
        """Rank the tuned finalists. They were picked on these folds, so intervals still allow for every candidate."""
        rules = replace(self.rules, margin=self.margin, models=self.models)
        return replace(self, entries=entries, rules=rules, round=Round.TUNED)

    @property
    def sign(self) -> int:
        return 1 if self.metric.higher_is_better else -1

    @property
    def models(self) -> int:
        return max(self.rules.models, len(self.entries))

    @cached_property
    def ranked(self) -> list[ModelResult]:
        """List the models with the best mean first."""
        return sorted(self.entries, key=lambda entry: -self.sign * entry.mean)

    @cached_property
    def margin(self) -> float:
        if self.rules.margin is not None:
            return self.rules.margin
        return self.metric.default_margin(self.ranked[0].mean if self.entries else 0.0)

    @property
    def bound(self) -> float:
        """The largest gap that can count as noise. An interval is about two standard errors, so it gets twice that."""
        return MOST_MARGINS * self.margin * (2 if self.rules.within == "interval" else 1)

    @property
    def counts_rows(self) -> bool:
        return isinstance(self.metric, Scorer) and self.metric.counts_rows

    @property
    def comparisons(self) -> list[Comparison]:
        return [self.compare(a.name, b.name) for a, b in combinations(self.ranked, 2)]

    def compare(self, a: str, b: str) -> Comparison:
        if (a, b) not in self._pairs:
            self._pairs[a, b] = self.compare_entries(self[a], self[b], self.rules.alpha, self.models)
        return self._pairs[a, b]

    def compare_entries(self, a: ModelResult, b: ModelResult, alpha: float, models: int) -> Comparison:
        gaps = differences(a.scores, b.scores)
        test, check = self._estimates(gaps, self.row_noise(a, b), alpha, models)
        margin, sign, repeat_of_fold = self.margin, self.sign, self.resampling.repeat_of_fold
        verdict = read_verdict(test.low, test.high, margin, sign) if gaps.any() else "identical"
        by_repeat = np.bincount(repeat_of_fold, weights=gaps) / np.bincount(repeat_of_fold)
        repeated = len(by_repeat) > 1
        return Comparison(
            a.name,
            b.name,
            round=self.round,
            **vars(test),
            verdict=verdict,
            cross_check=None if check is None else "agrees" if _holds(verdict, check, margin, sign) else "disagrees",
            unadjusted_p=p_of(test.difference, test.se, test.df),
            wilcoxon_p=wilcoxon_p(gaps[repeat_of_fold == 0]),
            won=int((sign * gaps > 0).sum()),
            lost=int((sign * gaps < 0).sum()),
            tied=int((gaps == 0).sum()),
            repeat_low=float(by_repeat.min()) if repeated else None,
            repeat_high=float(by_repeat.max()) if repeated else None,
            rowwise_low=None if check is None else check.low,
            rowwise_high=None if check is None else check.high,
        )

    def within_noise(self, among: Sequence[ModelResult]) -> list[ModelResult]:
        """
        Keep the models that are too close to the leader to be ruled out. `among` has the best mean first.

        An unsteady model has a wide standard error, and must gain nothing by it. So noise counts only up to the bound,
        and once one model is too far behind, so is every model with a worse mean. The incumbent is held to neither: it
        is kept until some model is shown to beat it.
        """
        leader, *others = among
        if self.rules.within == "none":
            return [leader]

        def is_close(entry: ModelResult) -> bool:
            pair = self.compare(leader.name, entry.name)
            noise = pair.se if self.rules.within == "se" else pair.high - pair.difference
            return entry not in beaten and abs(pair.difference) <= max(min(noise, self.bound), self.margin)

        beaten = [entry for entry in others if entry.incumbent and self._is_beaten(entry, among)]
        close = list(takewhile(is_close, others))
        return [leader, *(entry for entry in others if entry in close or (entry.incumbent and entry not in beaten))]

    def _is_beaten(self, entry: ModelResult, among: Sequence[ModelResult]) -> bool:
        pairs = (self.compare(rival.name, entry.name) for rival in among if rival is not entry)
        return any(pair.verdict == "better" and abs(pair.difference) > self.margin for pair in pairs)

    def row_noise(self, a: ModelResult, b: ModelResult) -> RowNoise | None:
        first, second = self.row_parts(a), self.row_parts(b)
        if first is None or second is None:
            return None
        return row_noise(first, second, self.resampling.repeats, self.resampling.known_pull)

    @property
    def rowwise_obstacle(self) -> str | None:
        """Why some pair has no cross-check, as a clause; None when all have one."""
        if self.resampling.cross_check_obstacle or all(self.row_parts(entry) for entry in self.entries):
            return self.resampling.cross_check_obstacle
        return _no_row_values(self.metric, self.resampling.terms.fold)

    @cached_property
    def _counting_variance(self) -> float:
        y = self.resampling.y
        if y is None or isinstance(self.metric, ImportedMetric):
            return 0.0
        return counting_variance(self.metric, y[self.resampling.tested])

    def _estimates(
        self, gaps: np.ndarray, noise: RowNoise | None, alpha: float, models: int
    ) -> tuple[Estimate, Estimate | None]:
        """Estimate the gap by the test that decides, and by its cross-check."""

        def with_noise(variance: float, df: float) -> Estimate:
            return estimate(gaps.mean(), variance + self._counting_variance, df, alpha, models)

        rowwise = check = with_noise(noise.variance, noise.df) if noise else None
        if noise and rowwise and noise.pull:
            check = max(rowwise, with_noise(noise.variance_with_pull, noise.sampling_df), key=lambda one: one.high)
        if self.rules.test != "rowwise":
            ratio = self.resampling.test_train_ratio if self.rules.test == "corrected" else 0.0
            return with_noise(variance_of_mean(gaps, ratio), self.resampling.df), check
        if rowwise is None or self.resampling.rowwise_obstacle:
            raise _rowwise_refusal(self.resampling.rowwise_obstacle or self.rowwise_obstacle)
        return rowwise, check

    def row_parts(self, entry: ModelResult) -> RowParts | None:
        resampling, metric, predictions = self.resampling, self.metric, entry.predictions
        if resampling.cross_check_obstacle or isinstance(metric, ImportedMetric) or predictions is None:
            return None
        if entry not in self._parts:
            left_out = (resampling.left_out(metric, fold, predictions(fold)) for fold in range(len(resampling)))
            self._parts[entry] = row_parts(resampling.tests, entry.scores, left_out, resampling.units)
        return self._parts[entry]


def read_verdict(low: float, high: float, margin: float, sign: int) -> Verdict:
    """Read the verdict off an interval. `sign` is 1 where higher is better, and -1 for a loss."""
    if -margin <= low and high <= margin:
        return "equivalent"
    if low > 0 or high < 0:
        return "better" if sign * low > 0 else "worse"
    return "inconclusive"


def _holds(verdict: Verdict, check: Estimate, margin: float, sign: int) -> bool:
    """Tell whether another interval supports the verdict. Only better, worse and equivalent need support."""
    if verdict in ("better", "worse"):
        return read_verdict(check.low, check.high, 0.0, sign) == verdict
    return verdict != "equivalent" or read_verdict(check.low, check.high, margin, sign) == verdict


def require_rowwise(scorer: Scorer, resampling: Resampling) -> None:
    """Refuse --test rowwise before any fit, where these folds or this metric cannot have it."""
    if resampling.rowwise_obstacle:
        raise _rowwise_refusal(resampling.rowwise_obstacle)
    for position, fold in enumerate(resampling.folds):
        left_out = resampling.left_out(scorer, position, _stand_in(scorer, resampling, fold.test))
        if left_out is None or not np.isfinite(left_out).all():
            raise _rowwise_refusal(_no_row_values(scorer))


def _stand_in(scorer: Scorer, resampling: Resampling, rows: np.ndarray) -> Prediction:
    """Make a perfect prediction. If the metric has no row values for this one, it has none for any."""
    y, _ = resampling.truth_of(rows)
    if scorer.needs == "value":
        return Prediction("value", y.astype(float))
    classes = max(len(resampling.design.class_names), int(resampling.truth_of(resampling.tested)[0].max()) + 1)
    values = np.eye(classes)[y] if classes > 2 else y.astype(float)
    return Prediction("probability", values, y, {scorer.name: 0.5})


def _no_row_values(metric: Scorer | ImportedMetric, fold: str = "fold") -> str:
    return (
        f"it needs each row's part in {metric.title}, which this metric or a {fold} with too few of a class cannot give"
    )


def _rowwise_refusal(obstacle: str | None) -> InputError:
    return InputError(f"--test rowwise cannot be used here: {obstacle}.", "Use --test corrected, the default.")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every model's results in the rounds so far, and how the models stand in each round."""

    results: Sequence[ModelResult]
    standings: Sequence[Standings]
    # The models that were already trained when they were handed over.
    trained_before: Sequence[PriorTraining]
    notes: Sequence[Note] = ()

    @property
    def defaults(self) -> Standings:
        return self.standings[0]

    @property
    def latest(self) -> list[ModelResult]:
        """List each model's result in the last round that it reached."""
        return list({model.name: model for model in self.results}.values())
