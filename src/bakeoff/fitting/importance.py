"""Permutation importance on held-out folds: by original column, in the primary metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.engine.context import WorkerContext
from bakeoff.engine.job import Job
from bakeoff.engine.runner import Runner
from bakeoff.fitting.blending import EarlierFit, Refitter
from bakeoff.fitting.jobs import job_key
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.metric import Scorer
from bakeoff.models.blend import with_weight
from bakeoff.models.candidate import Learner
from bakeoff.models.steps import from_records
from bakeoff.notes import Note
from bakeoff.plan.plan import Plan
from bakeoff.runs.outcome import FitFacts, Outcome
from bakeoff.runs.store import Store
from bakeoff.splits.folds import Fold

SHUFFLES = 5
MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class ImportanceWork:
    """Refit with the settings that this fold chose, then shuffle one column of its test rows at a time."""

    refitter: Refitter
    metric: Scorer
    columns: Sequence[str]
    fold: Fold
    facts: FitFacts

    def __call__(self, context: WorkerContext) -> Outcome:
        dataset, metric = context.dataset, self.metric
        fitted = self.refitter.fit(context, self.fold)
        random = np.random.default_rng(self.facts.seed)
        rows = np.sort(random.permutation(self.fold.test)[:MOST_ROWS])
        frame, y, weights = dataset.features.iloc[rows], dataset.y[rows], dataset.weights_of(rows)

        def mean_score(copies: Sequence[pd.DataFrame]) -> float:
            with context.time_limit():
                together = replace(fitted.predict(pd.concat(copies)), thresholds=self.facts.thresholds)
            parts = np.arange(len(copies) * len(rows)).reshape(len(copies), -1)
            return float(np.mean([metric.score(y, together.take(part), weights) for part in parts]))

        orders = [random.permutation(len(rows)) for _ in range(SHUFFLES)]
        intact, sign = mean_score([frame]), 1 if metric.higher_is_better else -1
        losses = {}
        for column in self.columns:
            shuffled = [_shuffled(frame, column, order) for order in orders]
            losses[column] = sign * (intact - mean_score(shuffled))
        return Outcome(facts=FitFacts(losses=losses))


def _shuffled(frame: pd.DataFrame, column: str, order: np.ndarray) -> pd.DataFrame:
    # DataFrame.assign cannot take a column named "self".
    copy = frame.copy(deep=False)
    copy[column] = frame[column].array[order]
    return copy


def measure_importance(
    plan: Plan, runner: Runner, models: Sequence[ModelResult]
) -> tuple[list[dict[str, Any]], list[Note]]:
    """Measure each column's importance on the first repeat's folds, which test each row once."""
    jobs = {played.name: of_model for played in models if (of_model := _jobs(plan, runner.store, played))}
    failures = runner.run("Importance", [job for of_model in jobs.values() for job in of_model])
    rows = []
    for played in models:
        if played.name in jobs.keys() - failures.keys():
            losses = pd.DataFrame([runner.store.facts(job.key).losses for job in jobs[played.name]])
            means = losses.mean().dropna().sort_values(ascending=False, kind="stable")
            spreads = losses.std().fillna(0.0)
            rows += [
                {"model": played.name, "round": played.round, "column": column, "mean": mean, "sd": spreads[column]}
                for column, mean in means.items()
            ]
    said = (f"{name!r} has no importances. {outcome.reason}" for name, outcome in failures.items())
    return rows, [Note.warning("importance_failed", message) for message in said]


def _jobs(plan: Plan, store: Store, played: ModelResult) -> list[Job]:
    candidate = plan.candidate(played.name)
    if candidate is None or candidate.is_dummy:
        return []
    columns = candidate.feature_names(name for name in plan.dataset.kinds if name not in plan.left_out)

    def work(refitter: Refitter, fold: Fold, facts: FitFacts) -> ImportanceWork:
        return ImportanceWork(refitter, plan.metric, columns, plan.in_development_set(fold), facts)

    jobs = []
    for position, (fold, key, facts) in enumerate(zip(plan.folds.fits, played.keys, played.facts, strict=True)):
        if fold.repeat == 0:
            refitter = _refitter(plan, store, played, facts)
            key = job_key("importance", key, plan.metrics.fingerprint)
            cost = sum(fit.candidate.cost for fit in refitter.fits)
            affinity = (position, candidate.preparation)
            jobs.append(Job(key, played.name, partial(work, refitter, fold, facts), affinity, cost))
    return jobs


def _refitter(plan: Plan, store: Store, played: ModelResult, facts: FitFacts) -> Refitter:
    """Collect the fits that made the model on the fold that these facts are about."""
    weights, by_model = None, {played.name: facts}
    if played.is_blend:
        weights = with_weight(facts.params)
        by_model = {name: store.facts(facts.member_keys[name]) for name in weights}
    fits = [
        EarlierFit(one.exactly(one.preparation), by_model[one.name].params, by_model[one.name].seed)
        for one in plan.candidates
        if one.name in by_model and isinstance(one, Learner)
    ]
    return Refitter(fits, weights, plan.options.inner_folds, from_records(facts.steps))
