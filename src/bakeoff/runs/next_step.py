"""The cheapest step that would really help, in one sentence. It is read off the result, so it follows the holdout."""

from bakeoff.metrics.losses import Loss
from bakeoff.notes import BOOTSTRAPS, counted, listed
from bakeoff.runs.results import ComparisonResult, RunResult
from bakeoff.runs.stored_run import UNFINISHED
from bakeoff.runs.wording import Scale, clear_losses, model_in_words

# From this chance up, more evidence is seldom worth what it costs.
LIKELY = 0.8
# On fewer folds a 95% interval reaches over three standard errors, whatever the rows hold.
FEW_FOLDS = 5
# The default on a small table. Further repeats narrow the corrected interval little.
USUAL_REPEATS = 3


def next_step(result: ComparisonResult) -> str:
    decision = result.decision
    if decision.model is None:
        if decision.nearest_miss:
            if Loss.of(result.metric.name).power and "glm" not in result.plan.models:
                return "Add glm to --models, which suits a deviance, or loosen any constraints."
            return "Loosen the constraints, or add a model that can meet them."
        if decision.cut:
            return _more_time(result)
        return "Mend the models that got no verdict, and run again."
    if result.has_note(UNFINISHED):
        return "Run it again, which resumes the tuning."
    model = model_in_words(result, decision.model)
    if isinstance(result, RunResult) and (losses := clear_losses(result)):
        return f"Compare {model} with {listed(pair.b for pair in losses)} again on new rows, before you rely on it."
    if decision.holdout_warning:
        return f"Find out why the holdout disagrees, before you use {model} on new rows."
    return _mend(result) or _firmer_evidence(result) or _go_ahead(result, model)


def _mend(result: ComparisonResult) -> str | None:
    """Name a flaw that neither more folds nor the holdout can make up for."""
    decision = result.decision
    if frozen := decision.caveats.get("trained_before"):
        return f"Score {frozen} on rows that it has never seen, or hand it over untrained and run again."
    if incumbent := decision.caveats.get("incumbent_not_judged"):
        return f"Mend the incumbent, {incumbent}, and run again before you replace it."
    if decision.cut and not decision.overruled and not _is_confirmed(result):
        return _more_time(result)
    if decision.beats_dummy is not False:
        return None
    if decision.grounds and decision.grounds.skill == "too_few_folds":
        more = _more_folds(result) or "Run again with more folds"
        return f"{more}, to show whether the lead over guessing is real."
    return "Look for better features or more rows before you rely on any of these models."


def _more_time(result: ComparisonResult) -> str:
    limits = {"--time-limit": result.plan.time_limit, "--timeout": result.plan.timeout}
    flags = " or ".join(flag for flag, seconds in limits.items() if seconds) or "--timeout"
    return f"Run again with a longer {flags}, so that {listed(result.decision.cut)} can be judged."


def _more_folds(result: ComparisonResult) -> str | None:
    """Say how to get more fold scores from the same rows, where that is open to the user."""
    repeats, folds = result.plan.repeats or 1, result.plan.folds or 1
    if result.has_note(BOOTSTRAPS):
        return f"Score the models on {USUAL_REPEATS} repeats of 10-fold cross-validation"
    if not isinstance(result, RunResult):
        return f"Score the models on {USUAL_REPEATS} repeats of the folds if their design allows it"
    if result.design.is_one_split:
        return f"Run again with --folds {FEW_FOLDS} --trials 0"
    if result.design.split == "time":
        return "Run again with more --folds" if folds < FEW_FOLDS else None
    can_repeat = result.design.split != "given" and repeats < USUAL_REPEATS
    return f"Run again with --repeats {USUAL_REPEATS}" if can_repeat else None


def _firmer_evidence(result: ComparisonResult) -> str | None:
    """Name a cheap change to the run that could remove the doubt, unless the time for changes is past."""
    decision = result.decision
    rival = decision.gives_up_to
    if rival is None or decision.overruled or _is_confirmed(result):
        return None
    if decision.set_aside_for.get(rival) == "fading":
        return f"Check that the latest periods, in which {rival} fell behind, are the better guide to what comes next."
    if (result.plan.repeats or 1) == 1 and (more := _more_folds(result)):
        return f"{more}, which narrows the doubt and needs no new rows."
    if decision.grounds and rival in decision.grounds.left_earlier and not _is_likely(result):
        return f"Run again with a larger --finalists, so that {model_in_words(result, rival)} is tuned too."
    return None


def _go_ahead(result: ComparisonResult, model: str) -> str:
    decision, step = result.decision, f"Use {model}"
    if _is_confirmed(result):
        # Under --time the holdout is the latest rows, which the confirmed model has not learnt from.
        step += " on new rows, after `bakeoff refit` on all periods" if result.plan.time else " on new rows"
    elif isinstance(result, RunResult) and result.holdout.rows:
        if result.has_note("holdout_opened"):
            return f"Test {model} on new rows, since the sealed ones were opened for another decision."
        step = f"Confirm {model} on the {counted(result.holdout.rows, 'sealed row')}"
    if decision.gives_up is None or decision.overruled or _is_likely(result):
        return f"{step}."
    if decision.leader in (None, decision.model):
        return f"{step}, since no other model is a better bet on these rows."
    stake = f"{step} if you can spare up to {Scale.of(result).gap(decision.gives_up)}"
    if _is_confirmed(result):
        return f"{stake}; otherwise compare again when you have new rows."
    return f"{stake}; otherwise run again with --within none to take the best scorer, {decision.leader}."


def _is_likely(result: ComparisonResult) -> bool:
    return (result.decision.chance or 0) >= LIKELY


def _is_confirmed(result: ComparisonResult) -> bool:
    return isinstance(result, RunResult) and result.confirmation is not None
