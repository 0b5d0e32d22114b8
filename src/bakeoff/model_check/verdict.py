"""Read a one-sided verdict off the paired bootstrap, and put it into words."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bakeoff.decision.bootstrap import Bootstrap
from bakeoff.errors import InputError
from bakeoff.metrics.counts import UNSEEN_ROWS
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import counted, figure
from bakeoff.runs.checks import CANDIDATE, CURRENT, Check, CheckOutcome, CheckScore, Requirement, SegmentGap
from bakeoff.splits.design import Design
from bakeoff.stats.estimate import Estimate, round_up, rows_to_fit

# With fewer rows, or fewer of the second largest class, the bootstrap has too little to draw from.
FEWEST_ROWS, FEWEST_OF_A_CLASS = 30, 10


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The models' predictions for the same rows. All arrays have one entry for each row."""

    predictions: Mapping[str, Prediction]
    scorer: Scorer
    y: np.ndarray
    weights: np.ndarray | None
    design: Design
    alpha: float = 0.05
    seed: int = 0

    @cached_property
    def bootstrap(self) -> Bootstrap:
        # Nobody fixed the counts of the classes in these rows, so the draws do not fix them either.
        design = replace(self.design, classes=None)
        return Bootstrap(self.predictions, self.scorer, self.y, self.weights, design, self.seed)

    @property
    def sign(self) -> int:
        return 1 if self.scorer.higher_is_better else -1

    def take(self, rows: np.ndarray) -> "ScoredRows":
        return replace(
            self,
            predictions={role: prediction.take(rows) for role, prediction in self.predictions.items()},
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            design=self.design.take(rows),
        )

    def interval(self, role: str) -> tuple[float, float] | tuple[None, None]:
        return self.bootstrap.interval(role, self.alpha)

    def value(self, role: str) -> float:
        if not math.isfinite(value := self.bootstrap.values[role]):
            cause = f"{self.scorer.title} is undefined where {self.scorer.undefined_where}, as in these rows."
            raise InputError(cause, "Give more rows, or choose another --metric.")
        return value


def judge_alone(scored: ScoredRows, score: CheckScore, margin: float, guess: Prediction | None) -> Check:
    """Judge one model, which must be shown to beat guessing, and must not do worse than on its holdout."""
    summary = f"{scored.scorer.title} is {figure(score.value, 4)}"
    if score.holdout is not None and score.agreement is not None:
        how = "agrees with" if score.agreement == "agrees" else f"is {score.agreement} than"
        summary += f", which {how} the holdout's {figure(score.holdout, 4)}"
    outcome: CheckOutcome | None = "worse" if score.agreement == "worse" else None
    if guess is not None:
        both = replace(scored, predictions={CURRENT: guess, CANDIDATE: scored.predictions[CURRENT]})
        against = judge_pair(both, (), 0, "better")
        if not against.holds:
            outcome = "worse" if against.outcome == "worse" else outcome or "not_shown"
            how = "It does worse than" if against.outcome == "worse" else "These rows do not show that it beats"
            summary += f". {how} guessing, which scores {figure(both.value(CURRENT), 4)}"
    return Check(
        holds=not outcome, outcome=outcome, require="no_worse", margin=margin, summary=f"{summary}.", scores=(score,)
    )


def judge_pair(scored: ScoredRows, scores: tuple[CheckScore, ...], margin: float, require: Requirement) -> Check:
    found = scored.bootstrap.difference(CANDIDATE, CURRENT, scored.alpha)
    outcome = _outcome(scored, found, margin)
    holds = outcome in ("better", require)
    needed = None
    if found is not None and not holds and outcome != "worse":
        needed = (
            round_up(max(_fewest_rows(scored, found, margin), _rows_to_show(scored, found, margin, require))) or None
        )
    check = Check(
        holds=holds,
        outcome=outcome,
        require=require,
        margin=margin,
        summary="",
        scores=scores,
        difference=scored.value(CANDIDATE) - scored.value(CURRENT),
        low=found.low if found else None,
        high=found.high if found else None,
        rows_needed=needed,
    )
    return replace(check, summary=_summary(check, scored))


def judge_segments(segments: Mapping[tuple[str, str], ScoredRows], margin: float) -> Iterator[SegmentGap]:
    """Judge the pair in each level of each column, with Bonferroni's correction for how many there are."""
    for (column, level), part in segments.items():
        gap = part.bootstrap.values[CANDIDATE] - part.bootstrap.values[CURRENT]
        found = part.bootstrap.difference(CANDIDATE, CURRENT, part.alpha / len(segments))
        low, high = (found.low, found.high) if found else (None, None)
        difference = gap if math.isfinite(gap) else None
        yield SegmentGap(column, level, len(part.y), difference, low, high, _outcome(part, found, margin))


def next_step(check: Check) -> str:
    if len(check.scores) == 1:
        if check.outcome == "not_shown":
            return "Check the model on more rows before you rely on it."
        return "Keep using the model." if check.holds else "Retrain the model on recent rows, and check the new one."
    if check.holds and check.worse_segments:
        return "Find out why the candidate is worse in those segments, before it replaces the current model."
    if check.holds:
        return "Replace the current model with the candidate."
    if check.outcome == "worse":
        return "Keep the current model, and find out why the candidate is worse."
    rows = f"about {check.rows_needed:,}" if check.rows_needed else "more"
    return f"Keep the current model for now, and check again on {rows} rows."


def _gains(found: Estimate, sign: int) -> tuple[float, float]:
    """Give the least and the most that the candidate gains, whichever way the metric runs."""
    return (found.low, found.high) if sign > 0 else (-found.high, -found.low)


def _outcome(scored: ScoredRows, found: Estimate | None, margin: float) -> CheckOutcome:
    if found is None or _fewest_rows(scored, found, margin):
        return "not_shown"
    least, most = _gains(found, scored.sign)
    if least > 0:
        return "better"
    if least >= -margin:
        return "no_worse"
    return "worse" if most < -margin else "not_shown"


def _fewest_rows(scored: ScoredRows, found: Estimate | None, margin: float) -> float:
    """Give the size below which a table like this one shows nothing, or 0 if it is large enough."""
    rows, least = len(scored.y), float(FEWEST_ROWS)
    if scored.design.classes is not None:
        scarce = max(np.sort(np.bincount(scored.design.classes, minlength=2))[-2], 1)
        wanted = float(FEWEST_OF_A_CLASS)
        current, candidate = scored.predictions[CURRENT], scored.predictions[CANDIDATE]
        # Two models that rank a few rows perfectly tie on every draw, which does not make them the same.
        if found and not found.se and margin and not np.array_equal(current.values, candidate.values):
            wanted = max(wanted, UNSEEN_ROWS / 2 / margin)
        least = max(least, rows * wanted / scarce)
    return least if least > rows else 0


def _rows_to_show(scored: ScoredRows, found: Estimate, margin: float, require: Requirement) -> float:
    """Guess the rows that would pass a candidate that equals the current model, or is as much better as it looks."""
    gain = scored.sign * found.difference
    room = gain if require == "better" else margin + max(gain, 0)
    if room <= 0:
        return 0
    reach = gain - _gains(found, scored.sign)[0]
    return max(rows_to_fit(len(scored.y), reach, room, scored.alpha), 2 * len(scored.y))


def _summary(check: Check, scored: ScoredRows) -> str:
    assert check.difference is not None
    gain, title, margin = scored.sign * check.difference, scored.scorer.title, figure(check.margin)
    if gain:
        seen = f"The candidate's {title} is {figure(abs(gain))} {'better' if gain > 0 else 'worse'} on these rows"
    else:
        seen = f"The two models have the same {title} on these rows"
    if check.outcome == "better":
        return f"{seen}, which is beyond noise."
    if check.outcome == "worse":
        return f"{seen}, which is clearly more than the margin of {margin}."
    if check.holds:
        return f"{seen}, and a loss of more than the margin of {margin} is ruled out."
    if check.low is None:
        return f"{seen}, but they are too few, or in too few groups, to give an interval."
    claim = "it is better" if check.require == "better" else f"it is within the margin of {margin}"
    doubt = f"{seen}, and {counted(len(scored.y), 'row')} do not show that {claim}."
    if check.rows_needed is None:
        return doubt
    condition = "the gain is real" if check.require == "better" else "it is truly no worse"
    groups = "" if scored.design.groups is None else ", in as many more groups,"
    return f"{doubt} About {check.rows_needed:,} rows{groups} would do, if {condition}."
