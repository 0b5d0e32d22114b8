"""What the holdout says against the choice: that it did worse than on the folds, or clearly worse than a rival."""

from dataclasses import replace

from bakeoff.notes import Note, figure, listed
from bakeoff.runs.evidence import HoldoutDifference
from bakeoff.runs.results import RunResult
from bakeoff.runs.wording import Scale

HOLDOUT_DISAGREES = "holdout_disagrees"


def with_disagreement(result: RunResult) -> RunResult:
    """Add the warning that the holdout disagrees, if it is due, to the notes and to the decision."""
    if (warning := _disagreement(result)) is None:
        return result
    decision = replace(result.decision, holdout_warning=warning.message, next_step=None)
    return replace(result, notes=(*result.notes, warning), decision=decision)


def clear_losses(result: RunResult) -> list[HoldoutDifference]:
    """Find the models that meet the constraints, and that the holdout puts clearly ahead of the choice."""
    decision, pairs = result.decision, result.confirmation.differences if result.confirmation else ()
    rivals = (pair for pair in pairs if pair.a == decision.model and decision.set_aside_for.get(pair.b) != "constraint")
    return [pair for pair in rivals if pair.is_clear_loss(result.plan.margin or 0)]


def _disagreement(result: RunResult) -> Note | None:
    if (holdout := result.confirmation) is None:
        return None
    model, title = result.decision.model, result.metric.title
    findings = []
    for score in holdout.scores:
        if score.model == model and score.agreement == "worse":
            assert score.value is not None and score.cross_validation is not None
            there, before = figure(score.value), figure(score.cross_validation)
            findings.append(f"its {title} is {there} there, after {before} on the folds")
    for pair in holdout.differences:
        if pair.a == model and pair.agreement == "worse":
            assert pair.cross_validation is not None
            there, before = figure(pair.difference, 2), figure(pair.cross_validation, 2)
            findings.append(f"its difference from {pair.b} in {title} is {there} there, after {before} on the folds")
    sentences = []
    if findings:
        sentences.append(
            f"{model} does worse on the holdout than cross-validation led one to expect: {'; '.join(findings)}. "
            "Before you rely on it, look for a change over time, a leak, or related rows that were split between folds."
        )
    if losses := clear_losses(result):
        rivals = listed(f"{pair.b} by {Scale.of(result).gap(abs(pair.difference))}" for pair in losses)
        sentences.append(f"On the holdout, {model} is clearly behind {rivals}.")
    return Note.warning(HOLDOUT_DISAGREES, " ".join(sentences)) if sentences else None
