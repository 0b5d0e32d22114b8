"""A bake-off from its plan to its decision: steps 3 to 6 of the protocol, in order."""

import time
from dataclasses import replace

from bakeoff.decision.against_dummy import against_dummy
from bakeoff.decision.constraints import Constraints, finalists
from bakeoff.decision.rule import decide
from bakeoff.decision.standings import Evaluation, Standings
from bakeoff.engine.pace import Pace
from bakeoff.engine.runner import Runner
from bakeoff.findings.learning_curve import with_learning_curve
from bakeoff.findings.summaries import store_result, summarise_run, with_importance
from bakeoff.notes import Note
from bakeoff.plan.plan import Plan
from bakeoff.protocol.evaluation import evaluate_defaults, lacks_search_space, tune
from bakeoff.protocol.overruling import with_standing_choice
from bakeoff.protocol.questions import compare_and_answer, tune_for_questions, with_questioned
from bakeoff.protocol.time_limit import no_time_for_extras, with_warnings
from bakeoff.runs.evidence import Decision
from bakeoff.runs.results import BakeoffResult
from bakeoff.runs.stored_run import UNFINISHED, StoredRun, how_to_resume

NO_EXTRAS = {"importance": False, "learning_curve": False}


def run_bakeoff(asked: Plan, runner: Runner) -> StoredRun:
    """Score every model at its defaults, tune the finalists equally, choose one, and store the result."""
    plan, first = evaluate_defaults(asked, runner)
    judging_seconds = _keep_round_1(first, with_warnings(plan, asked), runner)
    plan, evaluation = tune_finalists(first, plan, runner, judging_seconds)
    result = conclude(evaluation, with_warnings(plan, asked), runner)
    result = _with_extras(result, evaluation, plan, runner)
    return with_standing_choice(plan, store_result(result, evaluation, plan, runner.store))


def tune_finalists(first: Evaluation, plan: Plan, runner: Runner, judging_seconds: float) -> tuple[Plan, Evaluation]:
    """Tune the best models of round 1, and both sides of each question."""
    best = finalists(first.defaults, Constraints.of(plan.options), plan.options.finalists)
    plan, evaluation = tune(with_questioned(best, plan, first.defaults), first, plan, runner, judging_seconds)
    return tune_for_questions(evaluation, plan, runner, judging_seconds)


def conclude(evaluation: Evaluation, plan: Plan, runner: Runner) -> BakeoffResult:
    """Compare the models in pairs, and choose one."""
    constraints = Constraints.of(plan.options)
    deciding, notes = _deciding_round(evaluation, constraints, plan)
    decision = _decide(deciding, evaluation, constraints, plan)
    comparisons, answers = compare_and_answer(plan, evaluation, runner.store)

    run = summarise_run(plan, runner, evaluation, comparisons, decision, deciding, notes)
    return BakeoffResult(**vars(run), against_dummy=tuple(against_dummy(deciding) or ()), questions=answers)


def _deciding_round(evaluation: Evaluation, constraints: Constraints, plan: Plan) -> tuple[Standings, list[Note]]:
    """Take the tuned round if it has a tuned model that can be chosen, and otherwise the round at the defaults."""
    last = evaluation.defaults if lacks_search_space(evaluation) else evaluation.standings[-1]
    # An incumbent that joined the tuned round as deployed must not win by being the only one left.
    tuned = (entry for entry in last.entries if (candidate := plan.candidate(entry.name)) and candidate.space)
    if last is evaluation.defaults or any(map(constraints.allow, tuned)):
        return last, []
    message = "No tuned model can be chosen, so the decision is among the models at their defaults."
    return evaluation.defaults, [Note.warning("round_2_unusable", message)]


def _decide(deciding: Standings, evaluation: Evaluation, constraints: Constraints, plan: Plan) -> Decision:
    unjudged = {one.name for one in evaluation.results if one.round <= deciding.round and not one.gets_verdict}
    return decide(
        deciding,
        constraints,
        earlier=None if deciding is evaluation.defaults else evaluation.defaults,
        table_rows=plan.rows_used,
        seed=plan.options.seed,
        unjudged_incumbent=plan.incumbent if plan.incumbent in unjudged else None,
        frozen=[one.model for one in evaluation.trained_before if one.is_kept],
        cut=constraints.cut_rivals(evaluation.results, deciding.round),
    )


def _keep_round_1(first: Evaluation, plan: Plan, runner: Runner) -> float:
    """Store round 1 as an unfinished result, in case round 2 is stopped. Return the seconds that this took."""
    store, started = runner.store, time.monotonic()
    latest = next(StoredRun.every(store), None)
    would_hide_whole_result = latest is not None and store.plan(latest.plan_id).digest == plan.digest
    # Without a folder nobody can come back to it, and it is only worth timing.
    if plan.options.trials and (store.path or plan.options.time_limit) and not would_hide_whole_result:
        message = (
            "Tuning was not finished: this is round 1, with every model at its defaults. The choice may yet change, "
            f"and cannot be confirmed. {how_to_resume(store)}"
        )
        untuned = plan.with_options(trials=0, **NO_EXTRAS)
        untuned = replace(untuned, notes=(Note.warning(UNFINISHED, message), *plan.notes))
        store_result(conclude(first, untuned, runner), first, plan, store)
    return time.monotonic() - started


def _with_extras(result: BakeoffResult, evaluation: Evaluation, plan: Plan, runner: Runner) -> BakeoffResult:
    """Add the importances and the learning curve, which have no bearing on the decision, unless the time ends first."""
    runner = runner.at(Pace(runner.clock.seconds_left(0)))
    fuller = with_learning_curve(with_importance(result, evaluation, plan, runner), evaluation.defaults, plan, runner)
    if not runner.pace.unfinished:
        return fuller
    notes = (*result.notes, no_time_for_extras(plan))
    return replace(result, plan=result.plan.model_copy(update=NO_EXTRAS), notes=notes)
