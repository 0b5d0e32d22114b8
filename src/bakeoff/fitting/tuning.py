"""
Step 4, inside one training fold: the same trials, search and inner folds for every finalist.

Trials race over the inner folds: all start, and the best third go on after each fold.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, Literal, Self

import numpy as np

from bakeoff.errors import InputError
from bakeoff.fitting.trials import LEAD_TO_TUNE, InnerTrials, Settings
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.space import draw, suggest
from bakeoff.options import Options

SURVIVING_SHARE = 1 / 3


@dataclass(frozen=True)
class Budget:
    trials: int
    inner_folds: int
    search: Literal["random", "tpe"]
    racing: bool

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(options.trials, options.inner_folds, options.search, not options.no_race)

    @property
    def fits(self) -> int:
        """Count the fits in each outer fold, the refit included."""
        return sum(field_sizes(self.trials, self.inner_folds, self.racing)) + 1

    def require_library(self) -> None:
        if self.trials and self.search == "tpe" and find_spec("optuna") is None:
            raise InputError("--search tpe needs Optuna, which is not installed.", "Install it: pip install optuna")


@dataclass(frozen=True)
class TuningResult:
    # The winner, as changes to round 1's settings, and as the complete settings of its refit.
    changes: Settings
    settings: dict[str, Any]
    fits: int
    # On the first inner fold, which every trial meets; None for a trial that failed.
    trial_scores: list[float | None]
    # What the first drawn trial raised, if all of them raised and so only the defaults were left.
    failure: str | None


@dataclass(frozen=True, eq=False)
class RaceResult:
    # The trials that went furthest first, and among those the best.
    ranked: list[int]
    # [trial, inner fold]; NaN where the trial was out of the race, or failed.
    scores: np.ndarray
    fits: int

    @property
    def winner(self) -> int:
        return self.ranked[0]


def field_sizes(trials: int, folds: int, racing: bool) -> list[int]:
    """How many trials run on each inner fold. It depends on the budget alone, so every finalist gets the same."""
    sizes = [trials]
    while len(sizes) < folds:
        sizes.append(math.ceil(sizes[-1] * SURVIVING_SHARE) if racing else trials)
    return sizes


def race(
    score: Callable[[int, int], float], trials: int, folds: int, *, higher_is_better: bool, racing: bool = True
) -> RaceResult:
    """
    Call `score(trial, fold)` fold by fold, in the order of the trials. NaN loses to any score, and a tie goes to the
    earlier trial, so the defaults stand unless they are beaten.
    """
    scores = np.full((trials, folds), np.nan)
    ranked = np.arange(trials)
    sizes = field_sizes(trials, folds, racing)
    for fold, size in enumerate(sizes):
        field = np.sort(ranked[:size])
        scores[field, fold] = [score(int(trial), fold) for trial in field]
        # A fold on which the metric is undefined, as when it lacks a class, says nothing about any trial.
        telling = ~np.isnan(scores[field]).all(axis=0)
        totals = scores[field][:, telling].sum(axis=1)
        ranked[:size] = field[np.argsort(-totals if higher_is_better else totals, kind="stable")]
    return RaceResult(ranked.tolist(), scores, sum(sizes))


def tune(inner: InnerTrials, portfolio: Sequence[Settings], metric: Scorer, budget: Budget) -> TuningResult:
    trials, folds = _Scores(inner, metric), len(inner.folds)
    searches: dict[str, type[_RandomSearch]] = {"random": _RandomSearch, "tpe": _TreeOfParzen}
    space, first = inner.candidate.space or {}, [{}, *portfolio]
    search = searches[budget.search](space, first, budget.trials, metric.higher_is_better, inner.seed)

    def score(trial: int, fold: int) -> float:
        if fold == 0:
            return search.attempt(lambda settings: trials.score(trial, fold, settings))
        return trials.score(trial, fold, search.tried[trial])

    raced = race(score, budget.trials, folds, higher_is_better=metric.higher_is_better, racing=budget.racing)
    winner, drawn = trials.winner(raced), range(1, budget.trials)
    first_scores = [None if math.isnan(value) else value for value in raced.scores[:, 0].tolist()]
    failure = None
    if drawn and all(trial in trials.errors for trial in drawn):
        failure = " ".join(f"{type(trials.errors[1]).__name__}: {trials.errors[1]}".split())
    changes, count = search.tried[winner], trials.folds_run[winner]
    if changes and 0 not in trials.errors and inner.candidate.doubts_luck:
        # Its defaults were chosen on many tables, and stand unless this one clearly says otherwise.
        tuned, usual = ([inner.run(one, position) for position in range(count)] for one in (changes, {}))
        changes = changes if inner.lead(tuned, usual, metric.name) > LEAD_TO_TUNE else {}
    settings = inner.refit_settings(changes, count)
    return TuningResult(changes, settings, raced.fits, first_scores, failure)


def best_of(choices: Sequence[Settings], inner: InnerTrials, metric: Scorer) -> dict[str, Any]:
    """Race the given settings on the inner folds, and return the winner."""
    trials = _Scores(inner, metric)

    def score(trial: int, fold: int) -> float:
        return trials.score(trial, fold, choices[trial])

    raced = race(score, len(choices), len(inner.folds), higher_is_better=metric.higher_is_better)
    return dict(choices[trials.winner(raced)])


class _Scores:
    """Scores the trials of a race, and remembers how far each went and which ones raised."""

    def __init__(self, inner: InnerTrials, metric: Scorer) -> None:
        self._inner, self._metric = inner, metric
        self.folds_run: dict[int, int] = {}
        self.errors: dict[int, Exception] = {}

    def score(self, trial: int, position: int, settings: Settings) -> float:
        fold, dataset = self._inner.folds[position], self._inner.context.dataset
        try:
            # A repeated draw is fitted again, so that a small space has the fits that its budget reports.
            result = self._inner.run(settings, position, afresh=bool(settings))
        except Exception as error:
            # A corner of the space that the model cannot take loses the race; it does not end it.
            self.errors[trial] = error
            return math.nan
        self.folds_run[trial] = position + 1
        return _score_at_best_cut(self._metric, dataset.y[fold.test], result.prediction, dataset.weights_of(fold.test))

    def winner(self, raced: RaceResult) -> int:
        # The last trial in the race may yet raise on a later fold.
        if (winner := next((trial for trial in raced.ranked if trial not in self.errors), None)) is None:
            raise self.errors[raced.winner]
        return winner


def _score_at_best_cut(metric: Scorer, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None) -> float:
    """Score a trial at its own best threshold, which is fair because inner scores only rank the trials."""
    if metric.chooses_threshold and (cut := metric.choose_threshold(y, prediction, weights)) is not None:
        prediction = replace(prediction, thresholds={metric.name: cut})
    return metric.score(y, prediction, weights)


class _RandomSearch:
    """Tries the `first` settings and then random ones. A small space is repeated, so that finalists have equal fits."""

    def __init__(
        self, space: Settings, first: Sequence[Settings], trials: int, higher_is_better: bool, seed: int
    ) -> None:
        self.tried: list[Settings] = []
        self._planned = [*first, *draw(space, max(trials - len(first), 0), seed)]

    def attempt(self, score: Callable[[Settings], float]) -> float:
        self.tried.append(self._planned[len(self.tried)])
        return score(self.tried[-1])


class _TreeOfParzen(_RandomSearch):
    """Learns from the first inner fold's scores, one trial at a time, so that the workers' number changes nothing."""

    def __init__(
        self, space: Settings, first: Sequence[Settings], trials: int, higher_is_better: bool, seed: int
    ) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, max(3, trials // 3)))
        self.tried = []
        self._planned = list(first)
        self._space = space
        self._study = optuna.create_study(direction="maximize" if higher_is_better else "minimize", sampler=sampler)
        self._failed = optuna.trial.TrialState.FAIL

    def attempt(self, score: Callable[[Settings], float]) -> float:
        if len(self.tried) < len(self._planned):
            return super().attempt(score)
        trial = self._study.ask()
        self.tried.append(suggest(self._space, trial))
        value = score(self.tried[-1])
        self._study.tell(trial, state=self._failed) if math.isnan(value) else self._study.tell(trial, value)
        return value
