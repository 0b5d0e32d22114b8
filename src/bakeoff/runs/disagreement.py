"""The warning that the chosen model did worse on the holdout than cross-validation led one to expect."""

from dataclasses import replace

from bakeoff.notes import Note, figure
from bakeoff.runs.results import BaseResult, RunResult

HOLDOUT_DISAGREES = "holdout_disagrees"


def with_disagreement(result: RunResult) -> RunResult:
    """Add the warning that the holdout disagrees, if it is due, to the notes and to the decision."""
    if (warning := disagreement(result)) is None:
        return result
    decision = replace(result.decision, holdout_warning=warning.message)
    return replace(result, notes=(*result.notes, warning), decision=decision)


def disagreement(result: BaseResult) -> Note | None:
    """Warn when the choice's holdout score, or its gap to a rival there, is worse than the folds' beyond the noise."""
    if not isinstance(result, RunResult) or (holdout := result.confirmation) is None:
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
    if not findings:
        return None
    message = (
        f"{model} does worse on the holdout than cross-validation led one to expect: {'; '.join(findings)}. "
        "Before you rely on it, look for a change over time, a leak, or related rows that were split between folds."
    )
    return Note.warning(HOLDOUT_DISAGREES, message)
