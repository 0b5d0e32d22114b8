"""The user's own choice in place of the rule's: a stored run becomes the overruled one, ready to be confirmed."""

from dataclasses import replace
from itertools import islice

import numpy as np

from bakeoff.decision.resampling import resampling_of
from bakeoff.decision.rule import decide_for
from bakeoff.decision.standings import ComparisonRules, Standings
from bakeoff.errors import InputError, nearest
from bakeoff.findings.learning_curve import forecasts_for
from bakeoff.findings.segments import with_segments
from bakeoff.fitting.model_result import ModelResult
from bakeoff.holdout.openings import decision_key, with_holdout
from bakeoff.models.custom.origin import prior_training
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import Round, RunModelSummary
from bakeoff.runs.evidence import Overruled
from bakeoff.runs.results import BakeoffResult, RunResult
from bakeoff.runs.stored_run import StoredRun


def overrule(plan: Plan, run: StoredRun, choose: str | None, reason: str | None) -> StoredRun:
    """Make `choose` the run's decision. Nothing is saved, so a confirmation that is refused leaves no trace."""
    if choose is None and reason is None:
        return run
    if choose is None:
        raise InputError("--reason says why you overrule the rule, which only --choose does.", "Add --choose NAME.")
    if not isinstance(reason, str) or not reason.strip():
        raise InputError("--choose needs a reason, which every later report will show.", 'Add --reason "why".')
    standing = run.run_result.decision
    if choose == standing.model:
        if standing.overruled and standing.overruled.reason != reason.strip():
            cause = f"{choose!r} is chosen already, and its reason stands: {standing.overruled.reason!r}."
            raise InputError(cause, "Leave out --choose and --reason to see the result again.")
        return run
    run = _as_the_rule_decided(run)
    result = run.run_result
    _require_choosable(result, choose)
    if choose == result.decision.model:
        return with_holdout(plan, run)

    rounds = stored_standings(plan, run)
    trained_before = filter(None, map(prior_training, plan.candidates))
    has_incumbent = any(entry.name == plan.incumbent for entry in rounds[-1].entries)
    decision = decide_for(
        choose,
        Overruled(result.decision.model, reason.strip()),
        result.decision,
        rounds,
        table_rows=plan.rows_used,
        unjudged_incumbent=None if has_incumbent else plan.incumbent,
        frozen=[one.model for one in trained_before if one.is_kept],
    )
    keys = replace(run.keys, decision=decision_key(plan, decision, run.keys.identities))
    run = replace(run.updated(decision=decision), keys=keys)
    # The forecasts, and the warning that the choice loses in a segment, must be about the new choice.
    if isinstance(result, BakeoffResult) and result.learning_curve:
        run = run.updated(forecasts=forecasts_for(choose, result.learning_curve, rounds[0], plan))
    return with_holdout(plan, with_segments(run, result.plan.by, plan.sources.table, plan.dataset, plan.metric))


def with_standing_choice(plan: Plan, run: StoredRun) -> StoredRun:
    """Keep the user's choice when the same plan is run again on the same models."""
    store, digest = run.store, run.store.plan(run.plan_id).digest
    # The latest result in the store is this run itself.
    for earlier in islice(StoredRun.every(store), 1, None):
        is_same = earlier.keys.identities == run.keys.identities and store.plan(earlier.plan_id).digest == digest
        if is_same:
            decision = earlier.run_result.decision
            if decision.overruled is None:
                return run
            return overrule(plan, run, decision.model, decision.overruled.reason).save()
    return run


def stored_standings(plan: Plan, run: StoredRun) -> list[Standings]:
    """Rebuild each round up to the one that decided, from the stored scores and predictions."""
    result = run.run_result

    def entries(round: Round) -> list[ModelResult]:
        judged = (model for model in result.models if result.is_judged(model.name, round))
        return [_entry(run, model, round) for model in judged if model.role != "dummy"]

    dummies = (one for one in result.models if one.role == "dummy" and result.is_judged(one.name, Round.DEFAULTS))
    dummy = next((_entry(run, model, Round.DEFAULTS) for model in dummies), None)
    rules = replace(ComparisonRules.of(plan.options), margin=result.plan.margin)
    first = Standings(entries(Round.DEFAULTS), plan.metric, resampling_of(plan), rules, dummy)
    return [first] if result.decision.round == Round.DEFAULTS else [first, first.next_round(entries(Round.TUNED))]


def _as_the_rule_decided(run: StoredRun) -> StoredRun:
    if run.run_result.decision.overruled is None:
        return run
    same_fits = (one for one in StoredRun.every(run.store) if one.keys.jobs == run.keys.jobs)
    return next(one for one in same_fits if one.plan_id <= run.plan_id and not one.run_result.decision.overruled)


def _require_choosable(result: RunResult, name: str) -> None:
    candidates = [model.name for model in result.models if model.role != "dummy"]
    if name not in [model.name for model in result.models]:
        raise InputError(f"This run has no model {name!r} to choose.", nearest(str(name), candidates))
    model = result.model(name)
    if model.role == "dummy":
        cause = f"{name!r} ignores the features: it is a yardstick, and cannot be chosen."
        raise InputError(cause, f"Choose from {', '.join(candidates)}.")
    if not result.is_judged(name, min(model.round, result.decision.round)):
        cause = f"{name!r} got no verdict, so it cannot be chosen. {model.reason}"
        raise InputError(cause, "Mend it and run again, or choose another model.")


def _entry(run: StoredRun, model: RunModelSummary, round: Round) -> ModelResult:
    result, keys = run.run_result, run.keys.jobs[str(round)][model.name]
    return ModelResult(
        model.name,
        np.array([fold.metrics[result.metric.name] for fold in result.folds_of(model.name, round)]),
        model.simplicity,
        incumbent=model.role == "incumbent",
        predictions=run.folds.reader(keys, run.store.prediction),
        round=round,
    )
