"""Make a blend's outcome from what the store holds of its members' fits, and fit any model again as it was."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from bakeoff.engine.context import WorkerContext
from bakeoff.errors import RunError
from bakeoff.fitting.jobs import job_key
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.training import choose_thresholds, fit_candidate, settings_from
from bakeoff.metrics.metric import COST_COLUMNS, Scorer
from bakeoff.metrics.prediction import Output, Prediction, row_losses
from bakeoff.models.blend import Blend, Weights, assembled, average, learn_weights, with_weight
from bakeoff.models.candidate import Candidate, Learner
from bakeoff.models.fitted import FittedModel, finished, learnt
from bakeoff.models.steps import Step, as_records, columns_for, from_records
from bakeoff.notes import Note, listed
from bakeoff.plan.plan import Plan
from bakeoff.preprocessing.preparation import TargetCoding
from bakeoff.runs.outcome import FitFacts, Outcome
from bakeoff.runs.store import Store
from bakeoff.splits.folds import Fold

FEWEST_MEMBERS = 2


def is_member(plan: Plan, candidate: Candidate) -> bool:
    """Tell whether a blend may need this candidate's predictions for the inner folds."""
    blends = (one for one in plan.candidates if isinstance(one, Blend) and not one.obstacle)
    return any(candidate.name in blend.members and len(blend.members) >= FEWEST_MEMBERS for blend in blends)


def why_no_blend(blend: Blend, members: Sequence[ModelResult]) -> str | None:
    """Say why the blend cannot be made of these members, or give None if it can."""
    if blend.obstacle or len(members) >= FEWEST_MEMBERS:
        return blend.obstacle
    found = f"only {members[0].name!r}" if members else "none"
    return (
        f"A blend needs two members, and has {found}. A member is a model that is fitted in each fold, gives "
        "probabilities or values, gets a verdict and meets any limit on cost. Name more with --models."
    )


def blend_folds(plan: Plan, store: Store, blend: Candidate, members: Sequence[ModelResult]) -> list[str]:
    """Store the blend's outcome on each fold, and give their keys."""
    threshold_metrics = [scorer for scorer in plan.metrics.scorers if scorer.chooses_threshold]
    rounds = {member.name: member.round for member in members}
    by_fold = [dict(zip(rounds, keys, strict=True)) for keys in zip(*(member.keys for member in members), strict=True)]
    keys = [job_key("blend", fits, rounds, plan.metric.name, as_records(blend.steps)) for fits in by_fold]
    stored = store.finished(keys)
    for key, fits, fold in zip(keys, by_fold, plan.folds.fits, strict=True):
        if key in stored:
            continue
        facts = blend_facts(plan, store, blend, fits, threshold_metrics)
        weights, steps = with_weight(facts.params), from_records(facts.steps)
        used, costs = [store.facts(fits[name]) for name in weights], dict[str, Any]()
        costs |= _summed_costs(used)
        costs["when_shipped"] = _summed_costs([replace(member, **member.when_shipped) for member in used])
        blended = average([store.prediction(fits[name]) for name in weights], list(weights.values()))
        blended = finished(steps, blended, columns_for(steps, plan.dataset.features, fold.test), _coding(plan))
        prediction = replace(blended, thresholds=facts.thresholds)
        store.add_outcome(key, Outcome(facts=replace(facts, member_rounds=rounds, **costs), prediction=prediction))
    return keys


def _summed_costs(members: Sequence[FitFacts]) -> dict[str, Any]:
    measured = {cost: [getattr(member, cost) for member in members] for cost in COST_COLUMNS}
    return {cost: None if None in each else sum(each) for cost, each in measured.items()}


def blend_facts(
    plan: Plan, store: Store, blend: Candidate, fits: Mapping[str, str], threshold_metrics: Sequence[Scorer]
) -> FitFacts:
    """
    Learn a blend's weights, steps and thresholds from the inner predictions of the members' fits with these keys.

    Those predictions cover training rows alone, so nothing is learnt from a row that scores the blend.
    """
    (rows, predictions), coding = _inner_predictions(plan, store, fits.values()), _coding(plan)
    y, row_weights = plan.dataset.y[rows], plan.dataset.weights_of(rows)
    shares = learn_weights(predictions, y, row_weights, plan.metric.name, shrink=blend.doubts_luck)
    weights = dict(zip(fits, shares, strict=True))
    blended = average(predictions, list(weights.values()))
    columns = columns_for(blend.steps, plan.dataset.features, rows)
    steps = learnt(blend.steps, blended, y, row_weights, columns, coding)
    if steps is None:
        raise RunError(f"{blend.name!r} cannot learn its steps: no inner fold tests on a rare class.", "Add more rows.")
    used = {name: store.facts(fits[name]) for name in with_weight(weights)}
    unconverged = [repr(name) for name, facts in used.items() if facts.converged is False]
    return FitFacts(
        params=weights,
        steps=as_records(steps),
        thresholds=choose_thresholds(threshold_metrics, y, finished(steps, blended, columns, coding), row_weights),
        member_keys=dict(fits),
        # Every model has the same seed on the same rows.
        seed=next(iter(used.values())).seed,
        converged=not unconverged,
        evidence=f"It gives weight to {listed(unconverged)}, which did not." if unconverged else "",
    )


def inner_loss(plan: Plan, store: Store, keys: Iterable[str]) -> float:
    """Give the loss, on its own inner folds, of a blend of the fits with these keys."""
    rows, predictions = _inner_predictions(plan, store, keys)
    y, row_weights, metric = plan.dataset.y[rows], plan.dataset.weights_of(rows), plan.metric.name
    blended = average(predictions, learn_weights(predictions, y, row_weights, metric))
    return float(np.average(row_losses(blended, y, metric), weights=row_weights))


def _inner_predictions(plan: Plan, store: Store, keys: Iterable[str]) -> tuple[np.ndarray, list[Prediction]]:
    inner = [store.inner_predictions(key) for key in keys]
    shared = reduce(np.intersect1d, (one.rows for one in inner))
    output: Output = "value" if plan.dataset.task == "regression" else "probability"
    return plan.development[shared], [
        Prediction(output, one.values[np.searchsorted(one.rows, shared)]) for one in inner
    ]


def _coding(plan: Plan) -> TargetCoding:
    return TargetCoding(plan.dataset.task, np.arange(plan.dataset.class_count), plan.dataset.class_count)


def composition_notes(results: Sequence[ModelResult]) -> list[Note]:
    """Say what each blend among the results is made of."""
    notes = []
    for blend in (result for result in results if result.is_blend and result.facts):
        by_fold = [facts.params for facts in blend.facts]
        means = {name: np.mean([weights[name] for weights in by_fold]) for name in by_fold[0]}
        shares = listed(f"{name!r} ({means[name]:.0%})" for name in sorted(means, key=lambda name: -means[name]))
        how = "as means over the folds: each fold learnt its own from its" if len(by_fold) > 1 else "learnt from the"
        message = (
            f"{blend.name!r} is a weighted average of {shares}. "
            f"Those are round {blend.round:d}'s weights, {how} training rows."
        )
        notes.append(Note.info("blend_members", message))
    return notes


@dataclass(frozen=True, eq=False)
class EarlierFit:
    """A candidate with the settings and the seed that a run stored for one of its fits."""

    candidate: Learner
    params: Mapping[str, Any]
    seed: int


@dataclass(frozen=True, eq=False)
class Refitter:
    """Fits a model again with no search: one earlier fit or, with a blend's weights, one for each member."""

    fits: Sequence[EarlierFit]
    weights: Weights | None
    inner_folds: int
    # Those of a blend, which are kept as its weights are.
    steps: tuple[Step, ...] = ()

    def fit(self, context: WorkerContext, fold: Fold) -> FittedModel:
        fitted = []
        for one in self.fits:
            settings = settings_from(one.params, one.candidate)
            fitted.append(fit_candidate(context, one.candidate, fold, settings, one.seed, self.inner_folds)[0])
        return assembled(fitted, self.weights, self.steps)
