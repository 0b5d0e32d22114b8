"""One model's trials on the inner folds of one training fold. What each predicted is kept for reuse."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bakeoff.engine.context import WorkerContext
from bakeoff.fitting.prepared_fold import prepare_for_trials
from bakeoff.hashing import digest
from bakeoff.metrics.prediction import pool_predictions, row_losses
from bakeoff.models.candidate import Learner, Trial, TrialRunner
from bakeoff.models.steps import columns_for
from bakeoff.preprocessing.preparation import LabelledRows
from bakeoff.splits.folds import Fold

Settings = Mapping[str, Any]

# From this many training rows, one inner fold tells a pilot or a blend all that it needs.
MANY_ROWS = 10_000
# By how many standard errors other settings must lead to be taken. With 0, luck chose them as often as merit did.
LEAD_TO_CHANGE_DEPTH, LEAD_TO_TUNE = 0.7, 1.0
# Round 1's trials in each worker, which are also the first trials of round 2.
_FIRST_TRIALS: WeakKeyDictionary[WorkerContext, dict[Hashable, Trial]] = WeakKeyDictionary()


def folds_to_watch(inner_folds: int, training_rows: int) -> int:
    """Count the inner folds that a pilot and a blend learn from."""
    return min(inner_folds, 1) if training_rows >= MANY_ROWS else inner_folds


class InnerTrials:
    """Runs settings on the inner folds. A race takes those in turn, so only one is held at a time."""

    def __init__(
        self,
        context: WorkerContext,
        candidate: Learner,
        outer: Fold,
        inner: Sequence[Fold],
        start: Settings,
        seed: int,
    ) -> None:
        self.context, self.candidate, self.outer, self.seed = context, candidate, outer, seed
        # Under --time the fold with the most history is the most like the outer one, so the race starts there.
        self.folds = sorted(inner, key=lambda fold: -len(fold.train))
        self.start = start
        self._runners: dict[int, TrialRunner] = {}
        self._done: dict[Hashable, Trial] = {}

    def run(self, changes: Settings, position: int, *, afresh: bool = False) -> Trial:
        """Give what round 1's settings, with these changes, predict for one inner fold."""
        fold, settings = self.folds[position], {**self.start, **changes}
        done, candidate = self._done, self.candidate
        if not changes and candidate.fingerprint and not candidate.is_exact and len(self.context.dataset) < MANY_ROWS:
            done = _FIRST_TRIALS.setdefault(self.context, {})
        key = candidate.fingerprint, repr(settings), digest(self.outer.train, fold.train, fold.test), self.seed
        if afresh or key not in done:
            run = self._runner(position)
            with self.context.time_limit():
                done[key] = run(settings)
        return done[key]

    def find_depth(self, metric: str) -> None:
        """Move round 1's settings along a ladder of depths, for as long as the first inner fold gains by it."""
        first, best = self.start, self.run({}, 0)
        for ladder in self.candidate.depths(self.context.dataset.task, len(self.outer.train), best.found):
            for rung in ladder:
                before, self.start = self.start, {**first, **rung}
                if self.lead([trial := self.run({}, 0)], [best], metric) <= LEAD_TO_CHANGE_DEPTH:
                    self.start = before
                    break
                best = trial
            if self.start is not first:
                return

    def lead(self, trials: Sequence[Trial], rivals: Sequence[Trial], metric: str) -> float:
        """Measure in standard errors how much lower one trial's loss is than another's, on the first inner folds."""
        dataset, rows = self.context.dataset, np.concatenate([fold.test for fold in self.folds[: len(trials)]])
        ours, theirs = (
            row_losses(pool_predictions([one.prediction for one in side]), dataset.y[rows], metric)
            for side in (trials, rivals)
        )
        gains = (theirs - ours) * (1.0 if dataset.weights is None else dataset.weights[rows])
        return float(np.sqrt(len(gains)) * gains.mean() / (gains.std() or np.inf))

    def refit_settings(self, changes: Settings, count: int) -> dict[str, Any]:
        """Complete the settings with what they found on the first `count` inner folds."""
        found = [self.run(changes, position).found for position in range(count)]
        return self.candidate.refit_settings({**self.start, **changes}, found)

    def _runner(self, position: int) -> TrialRunner:
        if position not in self._runners:
            self._runners.clear()
            fold, dataset, steps = self.folds[position], self.context.dataset, self.candidate.steps
            prepared, X_valid = prepare_for_trials(self.context, self.candidate, self.outer, fold, self.seed)
            valid = LabelledRows(X_valid, dataset.y[fold.test], dataset.weights_of(fold.test))
            seen, unseen = (columns_for(steps, dataset.features, rows) for rows in (fold.train, fold.test))
            self._runners[position] = self.candidate.trial_runner(prepared, seen, valid, unseen, self.seed)
        return self._runners[position]
