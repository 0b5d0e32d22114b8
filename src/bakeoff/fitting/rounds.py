"""Steps 3 and 4: fit one round on the plan's folds, and score every model from its stored predictions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bakeoff.engine.runner import Runner
from bakeoff.fitting.blending import blend_folds, is_member, why_no_blend
from bakeoff.fitting.jobs import fold_jobs, job_key, limits_costs
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.training import choose_thresholds
from bakeoff.metrics.metric import COST_COLUMNS
from bakeoff.models.blend import Blend
from bakeoff.models.candidate import Candidate, Learner
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import Round
from bakeoff.runs.outcome import Outcome
from bakeoff.runs.store import Store


@dataclass(frozen=True, eq=False)
class RoundFits:
    """What fitting a round left in the store: by model, the key of each fold's fit, or else why it has none."""

    round: Round
    candidates: Sequence[Candidate]
    keys: Mapping[str, Sequence[str]]
    failures: Mapping[str, Outcome]


def evaluate(
    plan: Plan, runner: Runner, title: str, candidates: Sequence[Candidate], round: Round
) -> list[ModelResult]:
    """Fit and score each candidate on every fold."""
    return score_round(fit_round(plan, runner, title, candidates, round), plan, runner.store)


def fit_round(
    plan: Plan, runner: Runner, title: str, candidates: Sequence[Candidate], round: Round, only_fold: int | None = None
) -> RoundFits:
    """Fit the candidates on the plan's folds, with its trials if the round is tuned. `title` labels the progress."""
    trials = plan.options.trials if round == Round.TUNED else 0
    jobs = {}
    for one in (one for one in candidates if isinstance(one, Learner)):
        fresh = fold_jobs(plan, one, tuned=round == Round.TUNED, keeps_inner=is_member(plan, one))
        earlier = dict(enumerate(plan.earlier_fits.get((trials, one.name), ())))
        jobs[one.name] = [
            replace(job, key=earlier.get(fold, job.key)) for fold, job in enumerate(fresh) if only_fold in (None, fold)
        ]
    failures = runner.run(title, [job for of_model in jobs.values() for job in of_model])
    return RoundFits(round, candidates, {name: [job.key for job in own] for name, own in jobs.items()}, failures)


def score_round(
    fits: RoundFits,
    plan: Plan,
    store: Store,
    earlier: Sequence[ModelResult] = (),
    is_affordable: Callable[[ModelResult], bool] = lambda result: True,
) -> list[ModelResult]:
    """
    Score each candidate on the plan's folds, which may be only the first of those that it was fitted on.

    A blend comes last. It takes each member's latest result with a verdict, here or in `earlier`, if it is affordable.
    """
    round = fits.round
    results = [
        ModelResult(name, round=round, status=failure.status, reason=failure.reason)
        if (failure := fits.failures.get(name))
        else _scored(plan, store, name, round, fits.keys[name][: len(plan.folds.fits)])
        for name in (one.name for one in fits.candidates if isinstance(one, Learner))
    ]
    latest = {result.name: result for result in (*earlier, *results) if result.gets_verdict}
    for blend in (one for one in fits.candidates if isinstance(one, Blend)):
        members = [latest[name] for name in blend.members if name in latest and is_affordable(latest[name])]
        if (reason := why_no_blend(blend, members)) is None:
            results.append(_scored(plan, store, blend.name, round, blend_folds(plan, store, blend, members)))
        elif not blend.is_optional:
            results.append(ModelResult(blend.name, round=round, status="failed", reason=reason))
    return results


def evaluate_recorded(plan: Plan, store: Store) -> list[ModelResult]:
    """Score the incumbent's column on the same folds, with any threshold chosen on each fold's training rows."""
    if plan.recorded is None or plan.incumbent is None:
        return []
    keys = []
    for fold, rows in zip(plan.folds.fits, plan.fold_digests, strict=True):
        thresholds = recorded_thresholds(plan, fold.train)
        prediction = replace(plan.recorded.take(fold.test), thresholds=thresholds)
        keys.append(job_key(rows, prediction.output, prediction.values, thresholds))
        store.add_outcome(keys[-1], Outcome(prediction=prediction))
    return [_scored(plan, store, plan.incumbent, Round.DEFAULTS, keys)]


def recorded_thresholds(plan: Plan, rows: np.ndarray) -> dict[str, float]:
    assert plan.recorded is not None
    dataset = plan.dataset
    return choose_thresholds(plan.metrics.scorers, dataset.y[rows], plan.recorded.take(rows), dataset.weights_of(rows))


def _scored(plan: Plan, store: Store, name: str, round: Round, keys: Sequence[str]) -> ModelResult:
    metrics, primary = [], plan.metric
    read = plan.folds.reader(keys, store.prediction)
    for position, fold in enumerate(plan.folds.folds):
        prediction, y, weights = read(position), plan.dataset.y[fold.test], plan.dataset.weights_of(fold.test)
        if not primary.accepts(prediction.output):
            reason = f"{primary.title} needs a {primary.needs} for each row, and it gives only a {prediction.output}."
            return ModelResult(name, round=round, status="failed", reason=reason)
        values = {scorer.name: scorer.score(y, prediction, weights) for scorer in plan.metrics.scorers}
        if math.isnan(values[primary.name]):
            place = f"block {fold.number}" if plan.folds.is_one_split else f"fold {fold.number} of repeat {fold.repeat}"
            reason = f"{primary.title} has no value on {place}. It is undefined where {primary.undefined_where}."
            return ModelResult(name, round=round, status="failed", reason=reason)
        metrics.append({metric: None if math.isnan(value) else value for metric, value in values.items()})
    result = _result(plan, store, name, round, keys, metrics)
    if unconverged := [facts for facts in result.facts if facts.converged is False]:
        where = f" in {len(unconverged)} of {len(keys)} folds" if len(keys) > 1 else ""
        reason = f"It did not converge{where}. {unconverged[0].evidence}"
        return replace(result, status="unconverged", reason=reason)
    return result


def _result(
    plan: Plan, store: Store, name: str, round: Round, keys: Sequence[str], metrics: Sequence[dict[str, float | None]]
) -> ModelResult:
    candidate, facts = plan.candidate(name), tuple(map(store.facts, keys))
    if plan.purpose == "run" and not (plan.is_large or limits_costs(plan.options)):
        facts = tuple(replace(fold, **fold.when_shipped) for fold in facts)
    calibration = np.array([fold.get("brier") for fold in metrics], dtype=float)
    costs: dict[str, Any] = {cost: [getattr(fold, cost) for fold in facts] for cost in COST_COLUMNS}
    wrong_ways = [clause for fold in facts for clause in fold.wrong_ways]
    return ModelResult(
        name,
        np.array([fold[plan.metric.name] for fold in metrics], dtype=float),
        simplicity=candidate.simplicity if candidate else None,
        explainable=bool(candidate and candidate.explainable),
        incumbent=name == plan.incumbent,
        breaches=[candidate.breach] if candidate and candidate.breach else wrong_ways[:1],
        predictions=plan.folds.reader(keys, store.prediction),
        calibration_loss=None if np.isnan(calibration).any() else float(calibration.mean()),
        round=round,
        allow_unconverged=plan.options.allow_unconverged,
        keys=tuple(keys),
        facts=facts,
        metrics=tuple(metrics),
        parts=candidate.parts(plan.dataset.kinds) if candidate else None,
        **costs,
    )
