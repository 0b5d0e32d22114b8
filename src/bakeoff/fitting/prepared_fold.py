"""A fold as a worker holds it: prepared once for all the models that share it, with what that and they cost."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import cloudpickle
import numpy as np
import pandas as pd
import psutil

from bakeoff.engine.context import WorkerContext
from bakeoff.hashing import digest
from bakeoff.models.candidate import Learner
from bakeoff.preprocessing.preparation import Prepared
from bakeoff.splits.folds import Fold

LATENCY_ROWS = 1000
LATENCY_RUNS = 3
# The median over this many folds is safe from a delay in any one of them.
FOLDS_TO_TIME_ONCE = 10
# Preparing rows takes several times as long as predicting them. The quicker of two runs is as safe from one delay.
PREPARING_RUNS = 2
T = TypeVar("T")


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
        probes, seconds = zip(
            *(timed(lambda: self.prepared.transform(rows)) for _ in range(PREPARING_RUNS)), strict=True
        )
        return probes[0], min(seconds)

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


def latency_runs(folds: int) -> int:
    """Count the times that each fold's model is timed at predicting."""
    return 1 if folds >= FOLDS_TO_TIME_ONCE else LATENCY_RUNS


def timed(step: Callable[[], T]) -> tuple[T, float]:
    """
    Run a step, and give its result with the seconds that it took.

    A step that only computed is charged its processor time, which leaves out the time that other processes held its
    core. A step that chose to wait, for a disk, a server or a sleep, is charged by the clock.
    """
    process = psutil.Process()
    waits = process.num_ctx_switches().voluntary
    clock, processor = time.perf_counter(), time.process_time()
    result = step()
    on_processor, on_clock = time.process_time() - processor, time.perf_counter() - clock
    waited = process.num_ctx_switches().voluntary > waits
    # A coarse processor clock, as on Windows, reads zero for a short step.
    return result, on_clock if waited or not on_processor else min(on_processor, on_clock)


def pickled_size(value: object) -> int | None:
    """Count the bytes of a pickle without keeping them, or give None for what cannot be pickled."""
    counter = _ByteCounter()
    try:
        cloudpickle.dump(value, counter)
    except Exception:
        return None
    return counter.total


class _ByteCounter:
    total = 0

    def write(self, chunk: bytes) -> None:
        self.total += memoryview(chunk).nbytes
