"""The fit on all the development rows, and its prediction of the holdout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np

from bakeoff.engine.context import WorkerContext
from bakeoff.fitting.jobs import seed_of
from bakeoff.fitting.training import Trainer
from bakeoff.fitting.tuning import Budget
from bakeoff.hashing import digest
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.blend import Weights, assembled
from bakeoff.models.builtin.candidate import BuiltinCandidate
from bakeoff.models.candidate import Candidate, Learner
from bakeoff.models.fitted import FittedModel
from bakeoff.models.ranges import Ranges
from bakeoff.models.steps import from_records
from bakeoff.plan.plan import Plan
from bakeoff.preprocessing.treatments import PREPARATIONS, Preparation
from bakeoff.runs.descriptions import Round
from bakeoff.runs.migrations import stored_final_fit
from bakeoff.runs.outcome import FitFacts, Outcome
from bakeoff.runs.stored_run import StoredRun
from bakeoff.serving.pipeline import Serving, complete_columns, serving_pipeline
from bakeoff.splits.folds import Fold

# The share of a time limit that the confirmation of a large table may take.
FINAL_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class FinalFit:
    """Fit on every row that the worker has."""

    trainer: Trainer
    # On a large table, the facts of the fit that was judged. Its settings and thresholds are not looked for again.
    judged: FitFacts | None = None

    def __call__(self, context: WorkerContext) -> Outcome:
        rows = np.arange(len(context.dataset))
        trained = self.trainer.train(context, Fold(rows, rows[:0]))
        pickled = cloudpickle.dumps(trained.fitted.to_plain())
        # A model that cannot be loaded again must fail now, while the holdout is still sealed.
        _restored(self.trainer.candidate, pickled)
        facts = trained.facts
        if self.judged:
            facts = replace(facts, thresholds=self.judged.thresholds, from_stored_settings=False)
        if trained.inner is None:
            return Outcome(facts=facts, pickled_model=pickled)
        # The store keeps inner predictions beside those of the test rows, of which this fit has none.
        assert self.trainer.candidate.output is not None
        of_no_rows = Prediction(self.trainer.candidate.output, np.empty(0), thresholds=facts.thresholds)
        return Outcome(facts=facts, prediction=of_no_rows, inner=trained.inner, pickled_model=pickled)


@dataclass(frozen=True, eq=False)
class HoldoutWork:
    """Predict every row that the worker has with a stored final fit."""

    # The model with its pickled fit or, if there are weights, each of a blend's members with its own.
    fits: Sequence[tuple[Candidate, bytes]]
    weights: Weights | None
    facts: FitFacts
    # Only for the chosen model, which becomes model.pkl.
    serving: Serving | None
    ranges: Ranges | None = None

    def __call__(self, context: WorkerContext) -> Outcome:
        fitted = assembled([_restored(*fit) for fit in self.fits], self.weights, from_records(self.facts.steps))
        if self.ranges:
            fitted = replace(fitted, steps=(*fitted.steps, self.ranges))
        with context.time_limit():
            prediction = fitted.predict(context.dataset.features)
        model = cloudpickle.dumps(serving_pipeline(fitted, self.serving)) if self.serving else None
        prediction = replace(prediction, thresholds=self.facts.thresholds)
        return Outcome(facts=FitFacts(steps=self.facts.steps), prediction=prediction, pickled_model=model)


def _restored(candidate: Candidate, pickled: bytes) -> FittedModel:
    return candidate.restore(stored_final_fit(pickled, candidate.variant))


def final_trainer(
    plan: Plan, run: StoredRun, candidate: Learner, round: Round | None = None, *, fits_as_judged: bool = False
) -> Trainer:
    """Train as this round did, or else the deciding one. A built-in that may have changed takes its stored settings."""
    round = round or run.run_result.decision.round
    tuned = round == Round.TUNED and bool(candidate.space)
    trainer = Trainer(
        candidate, plan.metric, Budget.of(plan.options), tuned, final_threshold_metrics(plan), seed_of(plan, None)
    )
    if fits_as_judged or not isinstance(candidate, BuiltinCandidate) or not may_have_changed(run, candidate):
        options = plan.options
        # A limit on a cost was checked on the folds' model, which a finer one would outgrow.
        limits = options.max_latency, options.max_size, options.max_fit_seconds
        return replace(trainer, takes_smaller_steps=all(limit is None for limit in limits))
    as_judged = candidate.exactly(stored_preparation(run, candidate.name))
    return replace(trainer, candidate=as_judged, tuned=False, stored=_stored_settings(run, candidate.name, round))


def final_threshold_metrics(plan: Plan) -> tuple[Scorer, ...]:
    """List the metrics for which a final fit needs a threshold: the primary one, if it has an operating point."""
    return (plan.metric,) if plan.metric.has_operating_point else ()


def stored_preparation(run: StoredRun, name: str) -> Preparation:
    return PREPARATIONS[str(run.run_result.model(name).preparation)]


def may_have_changed(run: StoredRun, candidate: Candidate) -> bool:
    """Whether its defaults, its search, or the version of bakeoff or a library is not that of the run."""
    if candidate.fingerprint is None:
        return False
    return digest(candidate.name, candidate.fingerprint) != run.keys.identities[candidate.name]


def _stored_settings(run: StoredRun, name: str, round: Round) -> tuple[Mapping[str, Any], ...]:
    """Give each fold's winner if the round was tuned, and otherwise the settings of the largest fold."""
    by_fold = [score.params or {} for score in run.run_result.folds_of(name, round)]
    if round == Round.TUNED:
        return tuple({digest(settings): settings for settings in by_fold}.values())
    return (by_fold[np.argmax([len(fold.train) for fold in run.folds.folds])],)


def serving_of(plan: Plan, thresholds: Mapping[str, float]) -> Serving:
    columns = plan.sources.table.reading.columns
    read = {name: columns[name] for name in plan.dataset.kinds}
    return Serving(read, plan.target.labels, thresholds.get(plan.metric.name), complete_columns(plan.dataset.features))
