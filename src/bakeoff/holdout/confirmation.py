"""Step 7: fit on all the development rows, record the opening, and only then look at the holdout."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from bakeoff.decision.resampling import resampling_of
from bakeoff.decision.standings import ComparisonRules, Standings
from bakeoff.engine.job import Job
from bakeoff.engine.runner import Engine, Runner
from bakeoff.errors import InputError, RunError
from bakeoff.fitting.blending import blend_facts, is_member
from bakeoff.fitting.jobs import fold_jobs
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.ranges import learnt_ranges
from bakeoff.fitting.rounds import recorded_thresholds
from bakeoff.fitting.training import Trainer, settings_from
from bakeoff.fitting.tuning import Budget
from bakeoff.hashing import digest, jsonable
from bakeoff.holdout.final_fit import (
    FINAL_SHARE,
    FinalFit,
    HoldoutWork,
    final_threshold_metrics,
    final_trainer,
    may_have_changed,
    serving_of,
    stored_preparation,
)
from bakeoff.holdout.openings import confirmation_key, record_opening, require_permission, with_holdout
from bakeoff.holdout.scores import StoredConfirmation, coverage_of, score_holdout
from bakeoff.metrics.operating import rates_at_threshold
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.blend import Blend, with_weight
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.candidate import Candidate, Learner
from bakeoff.models.ranges import Ranges
from bakeoff.models.steps import as_records
from bakeoff.notes import Note, listed
from bakeoff.plan.plan import Plan
from bakeoff.runs import migrations
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import FinalFitInfo, OperatingPoint
from bakeoff.runs.outcome import FitFacts, Outcome
from bakeoff.runs.results import BakeoffResult, BaseResult, RunResult, as_plain
from bakeoff.runs.stored_run import StoredRun

STILL_SEALED = "The holdout is still sealed."
# Of a confirmation's time. The rest goes to preparing the rows, and to scoring the holdout.
FITTING_SHARE = 0.6


def require_confirmable(result: BaseResult, *, is_overruled: bool = False) -> None:
    """Refuse a result that has no sealed rows, or no decision to score on them unless the user brings one."""
    if not isinstance(result, BakeoffResult):
        raise InputError("Only a bake-off has a holdout to confirm on.", "Use `bakeoff run` or bakeoff.compare.")
    if not result.holdout.rows:
        raise InputError("This run sealed no rows, so there is nothing to confirm on.", "Run it with --holdout 0.2.")
    if result.decision.model is None and not is_overruled:
        raise InputError("There is no decision to confirm.", result.decision.reason)


def confirm(plan: Plan, run: StoredRun, engine: Engine, reopen: str | None) -> StoredRun:
    """Score the decision on the holdout, without changing it. The same decision again gets its stored result."""
    if run.store.confirmation(confirmation_key(run)) is None:
        require_permission(plan, run, reopen)
        decision = run.run_result.decision
        standings = _standings(plan, run.run_result)
        judged = {entry.name for entry in standings.entries}
        wanted = dict.fromkeys((decision.model, decision.closest_rival, plan.incumbent))
        names = [name for name in wanted if name is not None and name in judged]
        run, fits = _fit_as_judged(plan, run, engine, names) if plan.is_large else (run, _fit(plan, run, engine, names))
        run = _with_note_on_stored_settings(run, fits)
        final = {name: run.store.facts(key) for name, key in fits.items()}
        ranges = learnt_ranges(plan, engine, names[0], final, fits.get(names[0], ""))
        record_opening(plan, run, reopen)
        # Should what follows fail or be killed, a report must not say that the holdout is still sealed.
        with_holdout(plan, run).save()
        predictions, model_key = _predict(plan, run, engine, names, fits, ranges)
        sealed, chosen = plan.dataset.take(plan.folds.holdout), predictions[names[0]]
        scores = score_holdout(predictions, standings, sealed.y, sealed.weights, sealed.design, plan.options.seed)
        confirmation = StoredConfirmation(
            **vars(scores),
            operating_point=_operating_point(plan.metric.name, chosen, sealed.y, sealed.weights),
            fits={name: about_fit(facts) for name, facts in final.items()},
            identities={name: run.keys.identities[name] for name in names},
            interval=coverage_of(ranges, chosen.values, sealed.features, sealed.y, sealed.weights) if ranges else None,
        )
        run.store.add_confirmation(confirmation_key(run), jsonable(as_plain(confirmation)), model_key)
    return with_holdout(plan, run).save()


def _with_note_on_stored_settings(run: StoredRun, fits: Mapping[str, str]) -> StoredRun:
    names = [repr(name) for name, key in fits.items() if run.store.facts(key).from_stored_settings]
    if not names:
        return run
    was_tuned = run.run_result.decision.round == Round.TUNED
    how = "the best on inner folds of those that its folds chose" if was_tuned else "those of its largest fold"
    message = (
        f"bakeoff or a library has changed since this run, so the final fit of {listed(names)} took the settings that "
        f"the run stored, and none of today's defaults. Each model has {how}."
    )
    note = Note.info("stored_settings", message)
    others = [other for other in run.result.notes if other != note]
    return run.updated(notes=[*others, note])


def _fit(plan: Plan, run: StoredRun, engine: Engine, names: Sequence[str]) -> dict[str, str]:
    """Fit each model, and each member of a blend, on all the development rows. Return the keys of the stored fits."""
    plan = replace(plan, candidates=tuple(migrations.as_judged(one, run.run_result) for one in plan.candidates))
    blends = {one: _member_rounds(run, one.name) for one in map(plan.candidate, names) if isinstance(one, Blend)}
    members = {name: round for rounds in blends.values() for name, round in rounds.items()}
    rounds = dict.fromkeys(names, run.run_result.decision.round) | members
    candidates, jobs = [one for one in map(plan.candidate, rounds) if isinstance(one, Learner)], []
    with engine.on(plan.development_set) as runner:
        for one in candidates:
            is_in_doubt = may_have_changed(run, one)
            is_misread = migrations.may_have_misread_class_weights(one, plan.dataset.design.class_names)
            if one.fingerprint is None or (is_misread and is_in_doubt):
                _require_unchanged(plan, run, runner, one)
            round = rounds[one.name]
            is_same = is_in_doubt and one.source in RECIPES and _fits_as_judged(plan, run, runner, one, round)
            trainer = final_trainer(plan, run, one, round, fits_as_judged=is_same)
            trainer = replace(trainer, keeps_inner=one.name in members or is_member(plan, one))
            jobs.append(Job(_final_fit_key(plan, run, trainer), one.name, partial(FinalFit, trainer), cost=one.cost))
        _run_final_fits(runner, jobs)
    fits = {job.model: job.key for job in jobs}
    for blend, its_members in blends.items():
        member_fits = {member: fits[member] for member in its_members}
        fits[blend.name] = digest("final blend", member_fits, *as_records(blend.steps))
        facts = blend_facts(plan, run.store, blend, member_fits, final_threshold_metrics(plan))
        run.store.add_outcome(fits[blend.name], Outcome(facts=facts))
    return fits


def _fit_as_judged(
    plan: Plan, run: StoredRun, engine: Engine, names: Sequence[str]
) -> tuple[StoredRun, dict[str, str]]:
    """
    Fit a large table's models on all the development rows, with the settings and the blend's weights that were judged.

    Where a time limit leaves no room for that, the fit that was judged takes its place.
    """
    store, largest = run.store, int(np.argmax([len(fit.train) for fit in plan.folds.fits]))
    judged = run.keys.jobs[str(run.run_result.decision.round)]
    fits = dict[str, str]()
    for name in filter(plan.candidate, names):
        facts = store.facts(key := judged[name][largest])
        members = sorted(with_weight(facts.params), key=lambda one: -facts.params[one]) if facts.member_keys else []
        fits |= {name: key} | {member: facts.member_keys[member] for member in members}
    seconds_left, jobs, kept = FITTING_SHARE * FINAL_SHARE * (plan.options.time_limit or math.inf), [], []
    with engine.on(plan.development_set) as runner:
        for one in (one for one in map(plan.candidate, fits) if isinstance(one, Learner)):
            facts = store.facts(fits[one.name])
            seconds = (facts.fit_seconds or 0) * len(plan.development) / plan.folds.most_rows
            if seconds > seconds_left and store.pickled_model(fits[one.name]):
                kept.append(repr(one.name))
                continue
            seconds_left -= seconds
            if one.fingerprint is None:
                _require_unchanged(plan, run, runner, one)
            exact, settings = one.exactly(stored_preparation(run, one.name)), settings_from(facts.params, one)
            trainer = Trainer(exact, plan.metric, Budget.of(plan.options), False, (), facts.seed, (settings,))
            fits[one.name] = digest("final fit", fits[one.name])
            jobs.append(Job(fits[one.name], one.name, partial(FinalFit, trainer, facts), cost=one.cost))
        _run_final_fits(runner, jobs)
    if not kept:
        return run, fits
    message = (
        f"--time-limit left no time to fit {listed(kept)} on all the development rows, so the holdout was scored with "
        f"the fit that was judged, on {plan.folds.most_rows:,} of them. `bakeoff export --all-rows` fits on every row."
    )
    return run.updated(notes=[*run.result.notes, Note.info("judged_fit", message)]), fits


def _run_final_fits(runner: Runner, jobs: Sequence[Job]) -> None:
    for name, outcome in runner.run("Final fits", jobs).items():
        cause = f"{name!r} could not be fitted on all the development rows, and saved. {outcome.reason}"
        raise RunError(cause, STILL_SEALED)


def _final_fit_key(plan: Plan, run: StoredRun, trainer: Trainer) -> str:
    """Hash all that decides a final fit, so that another decision among the same models can use it too."""
    identity = run.keys.identities[trainer.candidate.name]
    if run.store.finished([former := migrations.former_final_fit_key(run.keys.decision, identity)]):
        return former
    search = asdict(trainer.budget), trainer.tuned
    how = *search, trainer.takes_smaller_steps, trainer.stored, trainer.keeps_inner, trainer.seed
    return digest("final fit", identity, plan.data_digest, plan.metrics.fingerprint or run.keys.decision, how)


def _member_rounds(run: StoredRun, blend: str) -> dict[str, Round]:
    """Give the members that a blend had in the deciding round, each with the round whose fits it took."""
    first_fold = run.keys.jobs[str(run.run_result.decision.round)][blend][0]
    return {name: Round(round) for name, round in run.store.facts(first_fold).member_rounds.items()}


def _fits_as_judged(plan: Plan, run: StoredRun, runner: Runner, candidate: Learner, round: Round) -> bool:
    """Tell whether a model, fitted on the first fold as this round did it, still predicts what it did then."""
    tuned = round == Round.TUNED and bool(candidate.space)
    job = fold_jobs(plan, candidate, tuned=tuned, keeps_inner=is_member(plan, candidate))[0]
    if runner.run(f"Checking {candidate.name}", [job]):
        return False
    _, judged = next(run.predictions(candidate.name, round))
    return _agree(run.store.prediction(job.key).values, judged.values)


def _agree(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.allclose(a, b)


def _require_unchanged(plan: Plan, run: StoredRun, runner: Runner, candidate: Learner) -> None:
    """
    Refuse a model that predicts otherwise than when it was judged.

    A Python object may have changed since it was judged, as a lambda does with a notebook's variable. It has if two new
    fits of the first fold agree with each other and not with the stored one; a model that is random cannot be told.
    """

    def refit() -> np.ndarray:
        job = fold_jobs(plan, candidate, tuned=False)[0]
        if failure := runner.run(f"Checking {candidate.name}", [job]).get(candidate.name):
            raise RunError(f"{candidate.name!r} can no longer be fitted. {failure.reason}", STILL_SEALED)
        return run.store.prediction(job.key).values

    judged = run.store.prediction(run.keys.jobs[str(Round.DEFAULTS)][candidate.name][0])
    if not _agree(now := refit(), judged.values) and _agree(now, refit()):
        cause = f"{candidate.name!r} is no longer the model that was judged: on the same fold it predicts otherwise."
        raise InputError(cause, f"{STILL_SEALED} Give the model as it was, or run the comparison again.")


def _predict(
    plan: Plan, run: StoredRun, engine: Engine, names: Sequence[str], fits: Mapping[str, str], ranges: Ranges | None
) -> tuple[dict[str, Prediction], str | None]:
    def work_for(candidate: Candidate) -> HoldoutWork:
        facts = run.store.facts(fits[candidate.name])
        serving = serving_of(plan, facts.thresholds) if candidate.name == names[0] else None
        weights = with_weight(facts.params) if isinstance(candidate, Blend) else None
        fitted = filter(None, map(plan.candidate, weights or [candidate.name]))
        pickled = [(one, run.store.pickled_model(fits[one.name])) for one in fitted]
        return HoldoutWork(pickled, weights, facts, serving, ranges if serving else None)

    candidates = list(filter(None, map(plan.candidate, names)))
    keys = {one.name: digest("holdout", confirmation_key(run), fits[one.name]) for one in candidates}
    jobs = [Job(keys[one.name], one.name, partial(work_for, one)) for one in candidates]
    with engine.on(plan.dataset.take(plan.folds.holdout)) as runner:
        for name, outcome in runner.run("Holdout", jobs).items():
            cause = f"{name!r} could not score the holdout. {outcome.reason}"
            raise RunError(cause, "The opening is on record. Confirming this same decision again needs no --reopen.")
    predictions = {name: run.store.prediction(keys[name]) if name in keys else _recorded(plan) for name in names}
    return predictions, keys.get(names[0])


def _recorded(plan: Plan) -> Prediction:
    assert plan.recorded is not None
    return replace(plan.recorded.take(plan.folds.holdout), thresholds=recorded_thresholds(plan, plan.development))


def _standings(plan: Plan, result: RunResult) -> Standings:
    """Rebuild the standings of the round that decided, from its stored scores."""
    scores: dict[str, list[float | None]] = {}
    for score in result.scores:
        if score.round == result.decision.round:
            scores.setdefault(score.model, []).append(score.metrics[plan.metric.name])
    entries = [ModelResult(name, np.array(by_fold)) for name, by_fold in scores.items()]
    rules = replace(ComparisonRules.of(plan.options), margin=result.plan.margin)
    return Standings(entries, plan.metric, resampling_of(plan), rules)


def about_fit(facts: FitFacts) -> FinalFitInfo:
    return FinalFitInfo(dict(facts.params), facts.seed, facts.converged, tuple(facts.wrong_ways))


def _operating_point(
    metric: str, prediction: Prediction, y: np.ndarray, weights: np.ndarray | None
) -> OperatingPoint | None:
    """Measure what the threshold, chosen on development rows, does to the holdout."""
    if (threshold := prediction.thresholds.get(metric)) is None:
        return None
    rates = asdict(rates_at_threshold(y, prediction, threshold, weights))
    return OperatingPoint(threshold, **{name: None if math.isnan(rate) else rate for name, rate in rates.items()})
