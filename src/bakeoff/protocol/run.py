"""A bake-off from its plan to its decision: steps 3 to 6 of the protocol, in order."""

from collections.abc import Callable

from bakeoff.decision.against_dummy import against_dummy
from bakeoff.decision.constraints import Constraints, finalists
from bakeoff.decision.evaluation import Evaluation
from bakeoff.decision.rule import decide
from bakeoff.decision.standings import Standings
from bakeoff.engine.runner import Runner
from bakeoff.findings.learning_curve import with_learning_curve
from bakeoff.findings.summaries import summarise_run
from bakeoff.notes import Note
from bakeoff.plan.plan import Plan
from bakeoff.protocol.evaluation import evaluate_defaults, tune
from bakeoff.protocol.questions import compare_and_answer, tune_for_questions, with_questioned
from bakeoff.runs.evidence import Decision
from bakeoff.runs.results import BakeoffResult


def run_bakeoff(
    plan: Plan, runner: Runner, after_round_1: Callable[[Evaluation], None]
) -> tuple[BakeoffResult, Evaluation]:
    """Score every model at its defaults, tune the finalists equally, and choose. time_limit.py paces the same steps."""
    first = evaluate_defaults(plan, runner)
    after_round_1(first)
    evaluation = tune_finalists(first, plan, runner)
    return conclude(evaluation, plan, runner), evaluation


def finalists_of(first: Evaluation, plan: Plan) -> list[str]:
    """Name the best models of round 1, and both sides of each question."""
    best = finalists(first.defaults, Constraints.of(plan.options), plan.options.finalists)
    return with_questioned(best, plan, first.defaults)


def tune_finalists(first: Evaluation, plan: Plan, runner: Runner) -> Evaluation:
    """Add round 2 to round 1."""
    return tune(finalists_of(first, plan), first, plan, runner)


def conclude(evaluation: Evaluation, plan: Plan, runner: Runner) -> BakeoffResult:
    """Compare the models in pairs, and choose one."""
    constraints = Constraints.of(plan.options)
    deciding, notes = _deciding_round(evaluation, constraints, plan)
    decision = _decide(deciding, evaluation, constraints, plan)
    evaluation = tune_for_questions(evaluation, plan, runner)
    comparisons, answers = compare_and_answer(plan, evaluation, runner.store)

    run = summarise_run(plan, runner, evaluation, comparisons, decision, deciding, notes)
    result = BakeoffResult(**vars(run), against_dummy=tuple(against_dummy(deciding) or ()), questions=answers)
    return with_learning_curve(result, evaluation.defaults, plan, runner)


def _deciding_round(evaluation: Evaluation, constraints: Constraints, plan: Plan) -> tuple[Standings, list[Note]]:
    """Take the tuned round if it has a tuned model that can be chosen, and otherwise the round at the defaults."""
    last = evaluation.standings[-1]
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
    )
