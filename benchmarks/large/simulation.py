"""
How often one split finds a false "better", and how often the race drops a model that is truly the best.

    python benchmarks/large/simulation.py [RUNS]

The learners are means by level, which fit in a millisecond and have real learning curves. The splits, the test and the
race are bakeoff's own.
"""

import pickle
import sys
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.decision.resampling import Resampling
from bakeoff.decision.standings import ComparisonRules, Standings
from bakeoff.engine.context import WorkerContext
from bakeoff.engine.runner import Engine
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from bakeoff.plan.sources import PythonObjects
from bakeoff.protocol.race import race
from bakeoff.runs.store import Store
from bakeoff.splits.design import Design
from bakeoff.splits.large import one_split

RMSE = scorer_for("rmse", "regression", ())
# By name: the rows, the levels of a column, the share of its training rows that a learner draws, and what rows share.
EQUALS = {
    "20,000 rows": (20_000, 50, 1, None),
    "200,000 rows": (200_000, 50, 1, None),
    "2,000 levels": (20_000, 2000, 1, None),
    "heavy tails": (20_000, 50, 1, "tails"),
    "400 groups": (20_000, 50, 1, "group"),
    "drift in time": (20_000, 50, 1, "time"),
    "fits on half of the rows": (20_000, 200, 1 / 2, None),
    "fits on a tenth of the rows": (20_000, 200, 1 / 10, None),
}
# By name: the rows, the levels that the starter must learn, its prior in rows, and the rows that a level needs.
STARTERS = {
    "steady": (25_000, 300, 5, 0),
    "overfits at first": (25_000, 2000, 0, 0),
    "overfits for long": (100_000, 8000, 0, 0),
    "held back by a penalty": (25_000, 1000, 30, 0),
    "needs 5 rows in a level": (25_000, 2000, 2, 5),
    "needs 20 rows in a level": (100_000, 2500, 2, 20),
}


class Means:
    """Predicts each level's mean, drawn towards 0 by `prior` rows, or 0 for a level with under `fewest` rows."""

    def __init__(self, column, prior=2, fewest=0):
        self.column, self.prior, self.fewest = column, prior, fewest

    def fit(self, X, y):
        levels = np.asarray(X[self.column], dtype=int)
        counts, sums = np.bincount(levels, minlength=10_000), np.bincount(levels, y, 10_000)
        self.means_ = np.where(counts >= self.fewest, sums / np.maximum(counts + self.prior, 1), 0)
        return self

    def predict(self, X):
        return self.means_[np.asarray(X[self.column], dtype=int)]


def effects(levels, spread):
    """Give effects with exactly this spread, so that two columns with the same arguments are truly as useful."""
    return spread * np.resize([-1.0, 1.0], levels)


def false_better(random, rows, levels, share, shared):
    """Compare learners of two columns that are alike in every way, with a margin of 0 so that no claim is hidden."""
    X = {name: random.integers(levels, size=rows) for name in "ab"}
    signals, design = [effects(levels, 0.5)[X[name]] for name in "ab"], Design()
    if shared == "group":
        design = Design(groups=random.integers(400, size=rows))
        signals = [signal * random.normal(1, 0.5, 400)[design.groups] for signal in signals]
    elif shared == "time":
        design = Design(times=np.arange(rows) // 100.0)
        moods = (np.convolve(random.normal(0, 0.5, 209), np.full(10, 10**-0.5), "valid") for _ in signals)
        signals = [signal * (1 + mood[design.times.astype(int)]) for signal, mood in zip(signals, moods, strict=True)]
    y = sum(signals) + (random.standard_t(3, rows) if shared == "tails" else random.normal(size=rows))
    folds, entries = one_split(design, np.arange(rows), int(random.integers(2**31))), []
    for name in "ab":
        train = random.permutation(folds[0].train)[: int(share * len(folds[0].train))]
        errors = y - Means(name).fit({name: X[name][train]}, y[train]).predict(X)
        entries.append(ModelResult(name, [np.sqrt(np.mean(errors[fold.test] ** 2)) for fold in folds]))
    rules = ComparisonRules(0.0, 0.05, "corrected", "se")
    verdict = Standings(entries, RMSE, Resampling.of(folds, y, None, design), rules).compare("a", "b").verdict
    return verdict in ("better", "worse")


class InProcess:
    """A pool that runs each job at once."""

    worker_count, is_remote = 1, False

    @contextmanager
    def sharing(self, dataset, timeout):
        def submit(worker, work, seconds):
            (done := Future()).set_result(pickle.loads(work)(WorkerContext(dataset, None, sys.stderr)))
            return done

        yield submit


def drop_rate(random, runs, rows, levels, prior, fewest):
    """
    Race a starter against a rival that learns at once, and that ends two margins behind it.

    Both count as built-in models of one class. That is the case with the least protection, since a user's own stay.
    """
    X = pd.DataFrame({"a": random.integers(levels, size=rows), "b": random.integers(4, size=rows)}).astype(float)

    def target(spread):
        return effects(levels, 1)[X.a.astype(int)] + effects(4, spread)[X.b.astype(int)] + random.normal(size=rows)

    def lead(spread):
        y, cut = target(spread), rows * 4 // 5
        a, b = (np.mean((one.fit(X[:cut], y[:cut]).predict(X[cut:]) - y[cut:]) ** 2) for one in models.values())
        return 1 - np.sqrt(a / b)

    models = {"starter": Means("a", prior, fewest), "rival": Means("b")}
    spread = min(np.arange(0.3, 1, 0.02), key=lambda one: abs(np.mean([lead(one) for _ in range(8)]) - 0.02))
    options = Options.of({"target": "y", "holdout": 0, "as_is": True, "prepare": "raw", "within": "none"})
    plan = make_plan(X.assign(y=target(spread)), options, PythonObjects(models=models))
    racers, dropped = [replace(one, source="rf", simplicity="trees") for one in plan.candidates[:2]], 0
    for seed in range(runs):
        drawn = replace(plan.with_options(seed=seed), dataset=replace(plan.dataset, y=target(spread)))
        with Engine(Store(None), InProcess(), None, False).on(drawn.development_set) as runner:
            dropped += "starter" in race(drawn, runner, racers, lambda: np.inf).left
    return dropped / runs


if __name__ == "__main__":
    runs, random = int(sys.argv[1]) if sys.argv[1:] else 100, np.random.default_rng(0)
    for name, world in EQUALS.items():
        print(f"false better, {name}: {np.mean([false_better(random, *world) for _ in range(10 * runs)]):.1%}")
    for name, starter in STARTERS.items():
        print(f"best dropped, {name}: {drop_rate(random, runs, *starter):.1%}")
