"""A fold as a worker holds it: prepared once, for every model and trial that shares the preparation."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.engine.context import WorkerContext
from bakeoff.fitting.costs import LATENCY_ROWS, LATENCY_RUNS, pickled_size, timed
from bakeoff.hashing import digest
from bakeoff.models.candidate import Learner
from bakeoff.preprocessing.preparation import Prepared
from bakeoff.splits.folds import Fold


@dataclass(frozen=True, eq=False)
class PreparedFold:
    prepared: Prepared
    _features: pd.DataFrame
    _test_rows: np.ndarray

    @cached_property
    def test(self) -> Any:
        return self.prepared.transform(self._features.iloc[self._test_rows])

    @property
    def latency_rows(self) -> np.ndarray:
        return np.resize(self._test_rows, LATENCY_ROWS)

    @cached_property
    def latency_probe(self) -> tuple[Any, float]:
        """Give exactly 1,000 prepared rows, and the seconds that preparing them takes."""
        rows = self._features.iloc[self.latency_rows]
        # Preparing the test rows was the warm-up.
        probes, seconds = zip(*(timed(lambda: self.prepared.transform(rows)) for _ in range(LATENCY_RUNS)), strict=True)
        return probes[0], median(seconds)

    @cached_property
    def size(self) -> int | None:
        return pickled_size(self.prepared.transformer)


def prepare_fold(context: WorkerContext, candidate: Learner, fold: Fold, seed: int) -> PreparedFold:
    """Prepare a fold, or find it in the worker."""

    def make() -> PreparedFold:
        return PreparedFold(candidate.prepare(context.dataset, fold.train, seed), context.dataset.features, fold.test)

    columns = tuple(candidate.feature_names(context.dataset.features))
    return context.keep((columns, candidate.preparation, digest(fold.train, fold.test), seed), make)


def prepare_for_trials(
    context: WorkerContext, candidate: Learner, outer: Fold, inner: Fold, seed: int
) -> tuple[Prepared, Any]:
    """
    Give an inner fold's training rows and test rows, both prepared.

    On a small table, preparing takes longer than the trials do. So the rows are cut from the prepared outer training
    fold, unless that would show a trial the targets of its test rows, or their future.
    """
    dataset = context.dataset
    # A fold's own preparation leaves out a column that is empty there, which some libraries cannot take.
    has_every_column = dataset.features.iloc[inner.train].count().all()
    if candidate.shares_preparation and dataset.design.times is None and has_every_column:
        whole = prepare_fold(context, candidate, outer, seed).prepared
        if not whole.has_seen_target:
            positions = pd.Index(outer.train).get_indexer
            return whole.take(positions(inner.train)), whole.take(positions(inner.test)).X
    own = prepare_fold(context, candidate, inner, seed)
    return own.prepared, own.test
