"""The two rounds that a bake-off and a parity check share: default settings, then equal tuning."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bakeoff.decision.constraints import Constraints
from bakeoff.decision.resampling import resampling_of
from bakeoff.decision.standings import ComparisonRules, Evaluation, Standings, require_rowwise
from bakeoff.engine.runner import Runner
from bakeoff.errors import InputError
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.ranges import require_rangeable
from bakeoff.fitting.rounds import evaluate_recorded, score_round
from bakeoff.fitting.tuning import Budget
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.candidate import Candidate
from bakeoff.models.custom.origin import prior_training
from bakeoff.notes import Note, listed
from bakeoff.options import Options, Task
from bakeoff.plan.plan import Plan, questions_of
from bakeoff.protocol.time_limit import fit_defaults, fit_tuned
from bakeoff.runs.descriptions import Round

NO_SEARCH_SPACE = "no_search_space"


def require_runnable(plan: Plan) -> None:
    """Refuse, before any fit, a plan whose tuning, questions or test cannot be carried out."""
    Budget.of(plan.options).require_library()
    questions_of(plan)
    if plan.options.trials or plan.metric.chooses_threshold:
        for note in plan.notes:
            if note.code == "no_room_to_tune":
                raise InputError(note.message, "Tuning, and choosing a threshold, split each training fold again.")
    if plan.options.test == "rowwise":
        require_rowwise(plan.metric, resampling_of(plan))
    require_rangeable(plan)


def evaluate_defaults(asked: Plan, runner: Runner) -> tuple[Plan, Evaluation]:
    """Score every candidate at its default settings, on the same folds. Also give the plan as far as time allowed."""
    trained_before = list(filter(None, map(prior_training, asked.candidates)))
    plan, fits = fit_defaults(asked, runner)
    results = score_round(fits, plan, runner.store, is_affordable=_within_costs(plan.options))
    results += evaluate_recorded(plan, runner.store)
    _refuse_full_reconstruction(results, plan.target.task)
    judged = {model.name: model for model in results if model.gets_verdict}
    dummy = next((judged.pop(one.name, None) for one in plan.candidates if one.is_dummy), None)
    rules = ComparisonRules.of(plan.options)
    standings = Standings(list(judged.values()), plan.metric, resampling_of(plan), rules, dummy)
    return plan, Evaluation(results, [standings], trained_before)


def tune(
    finalists: Sequence[str], evaluation: Evaluation, plan: Plan, runner: Runner, judging_seconds: float = 0
) -> tuple[Plan, Evaluation]:
    """
    Add a round in which every finalist is tuned with the same budget.

    If one of them has no search space, nobody is tuned. Only the incumbent may join the round as it is. A blend
    always joins, made of its members' latest fits.
    """
    if not plan.options.trials:
        return plan, evaluation
    blends = {entry.name for entry in evaluation.defaults.entries if entry.is_blend}
    tunable = [one for one in plan.candidates if one.name in finalists and one.space]
    fixed = [name for name in finalists if name not in {one.name for one in tunable} | blends]
    if spaceless := [name for name in fixed if name != plan.incumbent]:
        return plan, replace(evaluation, notes=[_nobody_tuned(spaceless, plan.candidates)])
    if not tunable:
        return plan, evaluation
    deployed = [replace(model, round=Round.TUNED) for model in evaluation.results if model.name in fixed]
    entrants = [*tunable, *(one for one in plan.candidates if one.name in blends)]
    plan, fits = fit_tuned(entrants, evaluation, plan, runner, judging_seconds)
    if fits is None:
        return plan, evaluation
    results = score_round(fits, plan, runner.store, evaluation.results, _within_costs(plan.options)) + deployed
    _refuse_full_reconstruction(results, plan.target.task)
    tuned = evaluation.defaults.next_round([model for model in results if model.gets_verdict])
    return plan, replace(
        evaluation,
        results=[*evaluation.results, *results],
        standings=[evaluation.defaults, tuned],
        notes=[_joins_as_deployed(name) for name in fixed],
    )


def lacks_search_space(evaluation: Evaluation) -> bool:
    """Tell whether a finalist could not be tuned, so that round 2 may answer questions but does not decide."""
    return any(note.code == NO_SEARCH_SPACE for note in evaluation.notes)


def _within_costs(options: Options) -> Callable[[ModelResult], bool]:
    """Make the test for a blend's members: one that is too slow or too large by itself would make the blend so."""
    return replace(Constraints.of(options), explainable=False).allow


def _joins_as_deployed(name: str) -> Note:
    message = f"The incumbent {name!r} has no search space: it joins round 2 as deployed. The others are tuned."
    return Note.info("incumbent_as_deployed", message)


def _nobody_tuned(spaceless: Sequence[str], candidates: Sequence[Candidate]) -> Note:
    verb = "has" if len(spaceless) == 1 else "have"
    remedy = 'Give one with bakeoff.Model(build, space={"setting": [1, 10, 100]})'
    if all(one.source in RECIPES for one in candidates if one.name in spaceless):
        remedy = "--param has fixed all that would be searched: leave a setting free"
    message = (
        f"Nobody was tuned: {listed(map(repr, spaceless))} {verb} no search space, and tuning only the others would "
        f"not be fair. {remedy}, or pass --trials 0."
    )
    return Note.warning(NO_SEARCH_SPACE, message)


def _refuse_full_reconstruction(results: Sequence[ModelResult], task: Task) -> None:
    if task != "reconstruction":
        return
    for one in results:
        for facts in one.facts:
            if (facts.components or 0) >= facts.width:
                cause = (
                    f"{one.name!r} keeps {facts.components} components of {facts.width} features, so it loses "
                    "nothing: any rotation would pass, right or wrong."
                )
                fewer = max(1, facts.width // 2)
                raise InputError(cause, f"Keep fewer components, such as --param {one.name}.n_components={fewer}.")
