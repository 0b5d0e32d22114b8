"""What a worker does for one model: settle its settings on the training rows, fit, predict and measure."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from bakeoff.engine.context import WorkerContext
from bakeoff.errors import InputError, RunError
from bakeoff.fitting.curves import curves_of
from bakeoff.fitting.prepared_fold import LATENCY_RUNS, PreparedFold, pickled_size, prepare_fold, timed
from bakeoff.fitting.trials import MANY_ROWS, InnerTrials, Settings, folds_to_watch
from bakeoff.fitting.tuning import Budget, best_of, tune
from bakeoff.hashing import digest, jsonable
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import InnerPredictions, Prediction, pool_predictions
from bakeoff.models.builtin.dummy import best_constant, needs_own_constant
from bakeoff.models.candidate import ROWS_TO_FIT_ONCE, Candidate, Learner
from bakeoff.models.demands import wrong_ways
from bakeoff.models.fitted import FittedModel, finished, learnt
from bakeoff.models.steps import as_records, before_fit, columns_for
from bakeoff.options import UNSUPERVISED
from bakeoff.preprocessing.preparation import LabelledRows
from bakeoff.preprocessing.prepared_columns import derived_names
from bakeoff.runs.outcome import FitFacts, Outcome, Search
from bakeoff.splits.folds import Fold
from bakeoff.splits.inner import inner_folds
from bakeoff.splits.large import LARGE_ROWS

# In bytes: a tenth of what SQLite holds in one row.
MOST_KEPT = 100_000_000
# In each worker, the outcomes at the default settings on a small table.
_AT_DEFAULTS: WeakKeyDictionary[WorkerContext, dict[str, Outcome]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A fitted model, with the facts that a run stores about its fit."""

    fitted: FittedModel
    seconds: float
    facts: FitFacts
    inner: InnerPredictions | None = None


@dataclass(frozen=True, eq=False)
class Trainer:
    """How to get from training rows to a fitted model. The same one serves an outer fold and the final fit."""

    candidate: Learner
    metric: Scorer
    budget: Budget
    tuned: bool
    # The metrics that apply a threshold to rows, which must therefore be chosen without those rows' labels.
    threshold_metrics: tuple[Scorer, ...]
    seed: int
    # Complete settings from an earlier fit of this model, to choose among in place of a search.
    stored: tuple[Mapping[str, Any], ...] = ()
    # Whether to leave predictions of the inner folds, from which a blend learns its weights.
    keeps_inner: bool = False
    # Whether the model may be fitted in smaller steps than the folds took, which only the final fit can afford.
    takes_smaller_steps: bool = False

    def train(self, context: WorkerContext, fold: Fold) -> TrainingResult:
        trials = self.trials_on(context, fold)
        return self.finish(trials, *self.settle(trials))

    def trials_on(self, context: WorkerContext, fold: Fold) -> InnerTrials:
        self.candidate.import_libraries(context.dataset.task)
        start = self.candidate.starting_settings(context.dataset.task, len(fold.train))
        return InnerTrials(context, self.candidate, fold, self._inner_folds(context, fold), start, self.seed)

    def finish(
        self, trials: InnerTrials, changes: Settings | None, settings: Settings, search: Search | None
    ) -> TrainingResult:
        """Fit the settings that `settle` gave, and learn from the inner folds what else the model needs."""
        candidate, context, dataset, fold = self.candidate, trials.context, trials.context.dataset, trials.outer
        watched = folds_to_watch(len(trials.folds), len(fold.train))
        if self.takes_smaller_steps or (len(fold.train) >= ROWS_TO_FIT_ONCE and not self.stored):
            settings = candidate.in_smaller_steps(settings, len(fold.train))
        fitted, seconds = self.fit(context, fold, settings)
        thresholds, kept = {}, None
        if self.threshold_metrics:
            winner = None if candidate.has_rough_trials else changes
            count = watched if len(fold.train) >= LARGE_ROWS else len(trials.folds)
            rows, pooled = _inner_predictions(trials, count, winner, settings, fitted)
            thresholds = choose_thresholds(self.threshold_metrics, dataset.y[rows], pooled, dataset.weights_of(rows))
        if self.keeps_inner:
            rows, pooled = _inner_predictions(trials, watched, changes, settings, fitted)
            kept = InnerPredictions(np.sort(rows), pooled.values[np.argsort(rows)])
        facts = FitFacts(
            params=fitted.params,
            seed=self.seed,
            steps=as_records(fitted.steps),
            thresholds=thresholds,
            converged=fitted.converged,
            evidence=fitted.evidence,
            tuning=search,
            from_stored_settings=bool(self.stored),
            components=fitted.components,
            own_likelihood=fitted.own_likelihood,
            wrong_ways=wrong_ways(fitted, dataset.take(fold.train)) if dataset.monotone else (),
            derived=derived_names(fitted.transformer) if candidate.preparation.derives else (),
        )
        return TrainingResult(fitted, seconds, facts, kept)

    def fit(self, context: WorkerContext, fold: Fold, settings: Mapping[str, Any]) -> tuple[FittedModel, float]:
        return fit_candidate(context, self.candidate, fold, settings, self.seed, self.budget.inner_folds)

    def _inner_folds(self, context: WorkerContext, fold: Fold) -> Sequence[Fold]:
        are_needed = self.tuned or self.threshold_metrics or self.keeps_inner or len(self.stored) > 1
        if not (are_needed or self.candidate.has_pilot):
            return ()
        try:
            return inner_folds(context.dataset.design, fold.train, self.budget.inner_folds, self.seed)
        except InputError:
            if are_needed:
                raise
            return ()

    def settle(self, trials: InnerTrials) -> tuple[Settings | None, dict[str, Any], Search | None]:
        """Give the winning trial (None if new fits serve better), the refit's settings, and what a search spent."""
        candidate, dataset, fold = self.candidate, trials.context.dataset, trials.outer
        watched = folds_to_watch(len(trials.folds), len(fold.train))
        if self.stored:
            return None, best_of(self.stored, trials, self.metric) if self.stored[1:] else dict(self.stored[0]), None
        if candidate.is_dummy and needs_own_constant(self.metric):
            columns = columns_for(candidate.steps, dataset.features, fold.train)
            y, weights = before_fit(candidate.steps, dataset.y[fold.train], dataset.weights_of(fold.train), columns)
            return None, best_constant(self.metric, y, weights, dataset.class_count), None
        if candidate.has_pilot and candidate.doubts_luck and watched:
            trials.find_depth(self.metric.name)
        if self.tuned:
            portfolio = candidate.portfolio(dataset.task, len(fold.train))
            found, seconds = timed(lambda: tune(trials, portfolio, self.metric, self.budget))
            return found.changes, found.settings, Search(found.fits + 1, seconds, found.trial_scores, found.failure)
        if not candidate.has_pilot:
            return {} if candidate.has_rough_trials else None, dict(trials.start), None
        return {}, trials.refit_settings({}, watched), None


def _inner_predictions(
    trials: InnerTrials, count: int, winner: Settings | None, settings: Settings, fitted: FittedModel
) -> tuple[np.ndarray, Prediction]:
    """Give the test rows of the first `count` inner folds, and what the winning trial, or else new fits, predict."""
    folds = trials.folds[:count]
    # A trial's steps learn from the very rows that it predicts.
    if winner is None or trials.candidate.has_steps_to_learn:
        rows, pooled, _ = _predict_inner_folds(trials.context, trials.candidate, folds, settings, trials.seed)
        columns = columns_for(fitted.steps, trials.context.dataset.features, rows)
        return rows, finished(fitted.steps, pooled, columns, fitted.coding)
    parts = [trials.run(winner, position).prediction for position in range(count)]
    pooled = Prediction(parts[0].output, np.concatenate([part.values for part in parts]))
    return np.concatenate([fold.test for fold in folds]), pooled


def fit_candidate(
    context: WorkerContext, candidate: Learner, fold: Fold, settings: Mapping[str, Any], seed: int, inner_count: int
) -> tuple[FittedModel, float]:
    """Fit every part of a candidate on the fold's training rows, and give the seconds that its estimators took."""
    fitted, seconds = _fit_once(context, candidate, fold, settings, seed)
    if not candidate.has_steps_to_learn:
        return fitted, seconds
    dataset = context.dataset
    inner = inner_folds(dataset.design, fold.train, inner_count, seed)
    # With the fit's complete settings, so that the stored ones give the same steps again.
    exact = candidate.exactly(candidate.preparation)
    rows, pooled, inner_seconds = _predict_inner_folds(context, exact, inner, fitted.params, seed)
    columns = columns_for(candidate.steps, dataset.features, rows)
    steps = learnt(candidate.steps, pooled, dataset.y[rows], dataset.weights_of(rows), columns, fitted.coding)
    if steps is None:
        step = next(step.words for step in candidate.steps if step.learns)
        cause = f"Its {step} cannot be learnt: a class is so rare that no inner fold tests on it."
        raise RunError(cause, f"Add rows of that class, or do without {step}.")
    return replace(fitted, steps=steps), seconds + inner_seconds


def _fit_once(
    context: WorkerContext, candidate: Learner, fold: Fold, settings: Mapping[str, Any], seed: int
) -> tuple[FittedModel, float]:
    prepared = prepare_fold(context, candidate, fold, seed).prepared
    columns = columns_for(candidate.steps, context.dataset.features, fold.train)
    with context.time_limit():
        return timed(lambda: candidate.fit(prepared, settings, seed, columns))


def _predict_inner_folds(
    context: WorkerContext, candidate: Learner, inner: Sequence[Fold], settings: Mapping[str, Any], seed: int
) -> tuple[np.ndarray, Prediction, float]:
    """Give the inner folds' test rows, what bare estimators that did not see them predict, and the fits' seconds."""
    parts, total = [], 0.0
    for fold in inner:
        fitted, seconds = _fit_once(context, candidate, fold, settings, seed)
        X = prepare_fold(context, candidate, fold, seed).test
        with context.time_limit():
            parts.append(candidate.ask(fitted.estimator, X, fitted.coding))
        total += seconds
    return np.concatenate([fold.test for fold in inner]), pool_predictions(parts), total


def settings_from(stored: Mapping[str, Any], candidate: Candidate) -> dict[str, Any]:
    """Read settings that were stored as JSON, giving a choice from the search space, such as a tuple, its type."""
    lists = {key: values for key, values in (candidate.space or {}).items() if isinstance(values, list | tuple)}
    return {
        key: next((choice for choice in lists.get(key, ()) if jsonable(choice) == value), value)
        for key, value in stored.items()
    }


def choose_thresholds(
    metrics: Sequence[Scorer], y: np.ndarray, prediction: Prediction, weights: np.ndarray | None
) -> dict[str, float]:
    suited = (metric for metric in metrics if metric.accepts(prediction.output))
    cuts = {metric.name: metric.choose_threshold(y, prediction, weights) for metric in suited}
    return {name: cut for name, cut in cuts.items() if cut is not None}


@dataclass(frozen=True, eq=False)
class FoldWork:
    """One model on one outer fold."""

    trainer: Trainer
    fold: Fold
    timing_runs: int
    latency_runs: int = LATENCY_RUNS
    keeps_model: bool = False

    def __call__(self, context: WorkerContext) -> Outcome:
        trainer, trials = self.trainer, self.trainer.trials_on(context, self.fold)
        changes, settings, search = trainer.settle(trials)
        if changes or not trainer.candidate.fingerprint or len(context.dataset) >= MANY_ROWS:
            return self._measured(context, trainer.finish(trials, changes, settings, search))
        # Where a search leaves the defaults standing, its refit would only repeat round 1's.
        done, metrics = _AT_DEFAULTS.setdefault(context, {}), [one.name for one in trainer.threshold_metrics]
        how = trainer.seed, trainer.keeps_inner, trainer.budget.inner_folds, self.timing_runs, self.keeps_model
        key = digest(
            trainer.candidate.fingerprint, repr((changes, settings, metrics, how)), self.fold.train, self.fold.test
        )
        if key not in done or not trainer.tuned:
            done[key] = self._measured(context, trainer.finish(trials, changes, settings, search))
        return replace(done[key], facts=replace(done[key].facts, tuning=search))

    def _measured(self, context: WorkerContext, trained: TrainingResult) -> Outcome:
        fitted, facts = trained.fitted, trained.facts
        prepared_fold = prepare_fold(context, self.trainer.candidate, self.fold, self.trainer.seed)
        X, columns = prepared_fold.test, columns_for(fitted.steps, context.dataset.features, self.fold.test)
        with context.time_limit():
            prediction = replace(fitted.predict_prepared(X, columns), thresholds=facts.thresholds)
        size, seconds = pickled_size(fitted.estimator), _latency(context, fitted, prepared_fold, self.latency_runs)
        trees, held = fitted.candidate.growth(fitted.params, len(self.fold.train), len(context.dataset))

        def costs(slower: float, larger: float) -> dict[str, Any]:
            whole = None if size is None or prepared_fold.size is None else round(larger * size) + prepared_fold.size
            return {"ms_per_1k_rows": 1000 * (prepared_fold.latency_probe[1] + slower * seconds), "model_bytes": whole}

        facts = replace(
            facts,
            fit_seconds=self._fit_seconds(context, trained),
            **costs(1, 1),
            when_shipped=costs(trees, trees * held),
            width=prepared_fold.prepared.X.shape[1],
            signs=prepared_fold.prepared.signs,
            curves=self._curves(context, fitted),
        )
        pickled = cloudpickle.dumps(fitted.to_plain()) if self.keeps_model and (size or np.inf) < MOST_KEPT else None
        return Outcome(facts=facts, prediction=prediction, inner=trained.inner, pickled_model=pickled)

    def _curves(self, context: WorkerContext, fitted: FittedModel) -> list[dict[str, Any]]:
        if not (self.fold.repeat or fitted.candidate.is_dummy or context.dataset.task in UNSUPERVISED):
            # A user's model may refuse a made-up row, and is no worse for that.
            with context.time_limit(), suppress(Exception):
                return curves_of(fitted, context.dataset, self.fold)
        return []

    def _fit_seconds(self, context: WorkerContext, trained: TrainingResult) -> float:
        if self.timing_runs == 1:
            return trained.seconds
        # The fit that was scored is the warm-up.
        return median(self.trainer.fit(context, self.fold, trained.fitted.params)[1] for _ in range(self.timing_runs))


def _latency(context: WorkerContext, fitted: FittedModel, prepared_fold: PreparedFold, runs: int) -> float:
    # Predicting the test rows was the warm-up.
    probe, _ = prepared_fold.latency_probe
    columns = columns_for(fitted.steps, context.dataset.features, prepared_fold.latency_rows)

    def seconds() -> float:
        with context.time_limit():
            return timed(lambda: fitted.answer_once(probe, columns))[1]

    return median(seconds() for _ in range(runs))


@dataclass(frozen=True, eq=False)
class LookWork:
    """One model on one sample of a race, in a single fit. A booster stops early on the rows that score it."""

    trainer: Trainer
    fold: Fold

    def __call__(self, context: WorkerContext) -> Outcome:
        candidate, fold, seed = self.trainer.candidate, self.fold, self.trainer.seed
        start = candidate.starting_settings(context.dataset.task, len(fold.train))
        y, weights = context.dataset.y[fold.test], context.dataset.weights_of(fold.test)
        held = prepare_fold(context, candidate, fold, seed)
        seen, unseen = (
            columns_for(candidate.steps, context.dataset.features, rows) for rows in (fold.train, fold.test)
        )
        with context.time_limit():
            if candidate.has_rough_trials and not candidate.has_steps_to_learn:
                prediction = candidate.fit(held.prepared, start, seed, seen).predict_prepared(held.test, unseen)
            else:
                run = candidate.trial_runner(held.prepared, seen, LabelledRows(held.test, y, weights), unseen, seed)
                prediction = run(start).prediction
        cuts, order = choose_thresholds([self.trainer.metric], y, prediction, weights), np.argsort(fold.test)
        inner = InnerPredictions(fold.test[order], prediction.values[order])
        return Outcome(prediction=replace(prediction, thresholds=cuts), inner=inner)
