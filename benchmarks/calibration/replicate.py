"""One replicate: draw a table, run bakeoff's folds and metrics on it, and keep all that judging needs."""

import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from bakeoff.decision.against_dummy import against_dummy
from bakeoff.decision.fading import fading
from bakeoff.decision.resampling import Resampling
from bakeoff.decision.standings import ComparisonRules, Standings
from bakeoff.errors import InputError
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.tuning import race
from bakeoff.holdout.scores import score_holdout
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.options import Options
from bakeoff.splits.folds import Fold
from bakeoff.splits.holdout import draw_holdout
from bakeoff.splits.inner import inner_folds
from bakeoff.splits.outer import draw_folds
from benchmarks.calibration import learners
from benchmarks.calibration.settings import Scenario
from benchmarks.calibration.tables import Table

HOLDOUT_DRAWS = 300
# The truth about a fitted model is its score on this many new rows for each row of the holdout.
NEW_ROWS_PER_HOLDOUT_ROW = 30
RULES = ComparisonRules.of(Options())

Record = dict[str, Any]


@dataclass(frozen=True)
class Contender:
    name: str
    learner: learners.Learner
    block: int
    blur: float = 0.0


def contenders(scenario: Scenario) -> list[Contender]:
    blocks = range(scenario.models)
    equal = [Contender(f"equal{block}", scenario.learner, block) for block in blocks]
    if scenario.blur is None:
        return equal
    twin = scenario.rival or scenario.learner
    return equal + [Contender(f"worse{block}", twin, block, scenario.blur) for block in blocks[1:]]


def scorers_of(scenario: Scenario) -> list[Scorer]:
    return [scorer_for(metric, scenario.source.task, scenario.source.class_names) for metric in scenario.metrics]


def replicate(scenario: Scenario, number: int, seed: int = 0) -> dict[str, Record]:
    """Make a record for each metric. A table with too few rows of a class for bakeoff is drawn again."""
    random = np.random.default_rng([seed, zlib.crc32(scenario.name.encode()), number])
    if scenario.scores_only:
        return {scenario.metrics[0]: _correlated_scores(scenario, random)}
    while True:
        try:
            run = Run(scenario, random, number)
        except InputError:
            continue
        return {scorer.name: run.record(scorer) for scorer in run.scorers}


def _correlated_scores(scenario: Scenario, random: np.random.Generator) -> Record:
    """Nadeau and Bengio's model of one repeat: any two of a model's k fold scores are correlated by 1/k."""
    folds = scenario.folds
    scores = {
        one.name: (10 + random.normal() + np.sqrt(folds - 1) * random.normal(size=folds)).tolist()
        for one in contenders(scenario)
    }
    return {
        "resampling": [1, 1 / (folds - 1), folds - 1],
        "class_counts": [0],
        "rounds": [{"scores": scores, "residuals": {}, "noise": {}}],
    }


class Run:
    def __init__(self, scenario: Scenario, random: np.random.Generator, seed: int) -> None:
        self.scenario, self.seed, self.scorers = scenario, seed, scorers_of(scenario)
        history = scenario.source.history(random, scenario.models)
        self.table = table = scenario.source.draw(random, scenario.rows, history)
        self.holdout = draw_holdout(table.design, np.arange(scenario.rows), scenario.holdout)
        self.folds = draw_folds(table.design, self.holdout.development, scenario.folds, scenario.repeats, seed).folds
        self.resampling = Resampling.of(self.folds, table.y, table.weights, table.design)
        self.contenders = contenders(scenario)
        self.rounds = [{one.name: self._out_of_fold(one, [{}] * len(self.folds)) for one in self.contenders}]
        if scenario.trials:
            inner = [inner_folds(table.design, fold.train, 3, seed) for fold in self.folds]
            self.rounds.append({one.name: self._out_of_fold(one, self._tune(one, inner)) for one in self.contenders})
        self.final: dict[str, list[Prediction]] = {}
        if sealed := len(self.holdout.sealed):
            times = table.design.times
            later = None if times is None else np.tile(times[self.holdout.sealed], NEW_ROWS_PER_HOLDOUT_ROW)
            self.new = scenario.source.draw(random, sealed * NEW_ROWS_PER_HOLDOUT_ROW, history, later)
            self.final = {one.name: self._final(one) for one in (self.contenders[0], self.contenders[-1])}

    def record(self, scorer: Scorer) -> Record:
        rounds = [
            Standings(
                [self._entry(name, parts, scorer) for name, parts in made.items()], scorer, self.resampling, RULES
            )
            for made in self.rounds
        ]
        resampling, first = self.resampling, rounds[0]
        record: Record = {
            "resampling": [resampling.repeats, resampling.test_train_ratio, resampling.df],
            "class_counts": self.table.design.class_counts(resampling.tested).tolist(),
            "rounds": [kept(standings) for standings in rounds],
        }
        equal = replace(first, entries=first.entries[: self.scenario.models])
        if self.final:
            record["holdout"] = self._holdout(first, scorer)
        if resampling.forward:
            record["fades"] = bool(fading(equal, equal.entries))
        if self.scenario.blur is None:
            constant = self._out_of_fold(Contender("dummy", learners.no_skill, 0), [{}] * len(self.folds))
            pairs = against_dummy(replace(equal, dummy=self._entry("dummy", constant, scorer))) or []
            record["beats_dummy"] = [pair.fragile for pair in pairs if pair.verdict == "better"]
        return record

    def _entry(self, name: str, parts: Sequence[Prediction], scorer: Scorer) -> ModelResult:
        scores = [_score(scorer, self.table, fold.test, part) for fold, part in zip(self.folds, parts, strict=True)]
        return ModelResult(name, np.array(scores), predictions=parts.__getitem__)

    def _holdout(self, standings: Standings, scorer: Scorer) -> Record:
        rows, table = self.holdout.sealed, self.table
        sealed = {name: both[0] for name, both in self.final.items()}
        arrays = table.y[rows], table.weights_of(rows), table.design.take(rows)
        found = score_holdout(sealed, standings, *arrays, seed=self.seed, draws=HOLDOUT_DRAWS)
        first, last = (scorer.score(self.new.y, both[1], self.new.weights) for both in self.final.values())
        own = found.scores[0]
        return {
            "score": [own.low, own.high, first],
            "gap": next(([gap.low, gap.high, first - last] for gap in found.differences), None),
            "agrees": found.agrees,
        }

    def _out_of_fold(self, one: Contender, settings: Sequence[dict]) -> list[Prediction]:
        X = self.table.view(one.block, one.blur)
        pairs = zip(self.folds, settings, strict=True)
        return [self._fit(one, X, fold.train, [X[fold.test]], chosen)[0] for fold, chosen in pairs]

    def _final(self, one: Contender) -> list[Prediction]:
        X = self.table.view(one.block, one.blur)
        tests = [X[self.holdout.sealed], self.new.view(one.block, one.blur)]
        return self._fit(one, X, self.holdout.development, tests, {})

    def _tune(self, one: Contender, inner: Sequence[Sequence[Fold]]) -> list[dict]:
        X, trials, scorer = self.table.view(one.block, one.blur), self.scenario.trials, self.scorers[0]

        def winner(folds: Sequence[Fold]) -> dict:
            def score(trial: int, position: int) -> float:
                fold = folds[position]
                prediction = self._fit(one, X, fold.train, [X[fold.test]], trials[trial])[0]
                return _score(scorer, self.table, fold.test, prediction)

            return trials[race(score, len(trials), len(folds), higher_is_better=scorer.higher_is_better).winner]

        return list(map(winner, inner))

    def _fit(
        self, one: Contender, X: np.ndarray, train: np.ndarray, tests: Sequence[np.ndarray], settings: dict
    ) -> list[Prediction]:
        y, classes = self.table.y[train], len(self.scenario.source.class_shares)
        predictor = one.learner(X[train], y, classes, **settings)

        def predict(rows: np.ndarray) -> Prediction:
            values = predictor(rows)
            return Prediction("probability" if classes else "value", values[:, 1] if classes == 2 else values)

        cutting = [scorer for scorer in self.scorers if scorer.chooses_threshold]
        thresholds = {scorer.name: scorer.choose_threshold(y, predict(X[train])) for scorer in cutting}
        return [replace(predict(rows), thresholds=thresholds) for rows in tests]


def _score(scorer: Scorer, table: Table, rows: np.ndarray, prediction: Prediction) -> float:
    return scorer.score(table.y[rows], prediction, table.weights_of(rows))


def kept(standings: Standings) -> Record:
    """Keep each fold's scores and residuals and each pair's noise, to be judged again by another margin or rule."""
    noises = {f"{a.name} {b.name}": standings.row_noise(a, b) for a, b in combinations(standings.entries, 2)}
    return {
        "scores": {entry.name: entry.scores.tolist() for entry in standings.entries},
        "residuals": {
            entry.name: parts.residuals.tolist() for entry in standings.entries if (parts := standings.row_parts(entry))
        },
        "noise": {pair: astuple(noise)[:4] for pair, noise in noises.items() if noise},
    }
