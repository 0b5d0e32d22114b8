"""Read a one-sided verdict off the paired bootstrap, and put it into words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bakeoff.decision.bootstrap import Bootstrap
from bakeoff.errors import InputError
from bakeoff.metrics.counts import UNSEEN_ROWS
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import counted, figure
from bakeoff.runs.checks import CANDIDATE, CURRENT, Check, CheckOutcome, CheckScore, Requirement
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
    least = _fewest_rows(scored, found, margin)
    outcome = "not_shown" if found is None or least > len(scored.y) else _outcome(found, margin, scored.sign)
    holds = outcome in ("better", require)
    needed = None
    if found is not None and not holds and outcome != "worse":
        needed = round_up(max(least, _rows_to_show(scored, found, margin, require))) or None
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


def _gains(found: Estimate, sign: int) -> tuple[float, float]:
    """Give the least and the most that the candidate gains, whichever way the metric runs."""
    return (found.low, found.high) if sign > 0 else (-found.high, -found.low)


def _outcome(found: Estimate, margin: float, sign: int) -> CheckOutcome:
    least, most = _gains(found, sign)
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
