"""A fold as a worker holds it: prepared once, for every model and trial that shares the preparation."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from bakeoff.engine.bench import Bench
from bakeoff.engine.stopwatch import timed
from bakeoff.hashing import digest
from bakeoff.models.candidate import Candidate
from bakeoff.models.preparation import Prepared, prepare
from bakeoff.splits.fold import Fold

LATENCY_ROWS = 1000
LATENCY_RUNS = 5


@dataclass(frozen=True, eq=False)
class Ready:
    prepared: Prepared
    _features: pd.DataFrame
    _test_rows: np.ndarray

    @cached_property
    def test(self) -> Any:
        return self.prepared.transform(self._features.iloc[self._test_rows])

    @cached_property
    def latency_probe(self) -> tuple[Any, float]:
        """Exactly 1,000 prepared rows, and the seconds that preparing them takes."""
        rows = self._features.iloc[np.resize(self._test_rows, LATENCY_ROWS)]
        # Preparing the test rows was the warm-up.
        probes, seconds = zip(*(timed(lambda: self.prepared.transform(rows)) for _ in range(LATENCY_RUNS)), strict=True)
        return probes[0], median(seconds)

    @cached_property
    def size(self) -> int | None:
        return pickled_size(self.prepared.transformer)


def make_ready(bench: Bench, candidate: Candidate, fold: Fold, seed: int, *, inner: bool = False) -> Ready:
    """An inner fold is never timed or kept as a model, so it may take the quicker preparation."""

    def make() -> Ready:
        prepared = prepare(candidate.preparation, bench.dataset, fold.train, seed, for_trials=inner)
        return Ready(prepared, bench.dataset.features, fold.test)

    return bench.keep((candidate.preparation, digest(fold.train, fold.test), seed, inner), make)


def pickled_size(value: object) -> int | None:
    """None for what cannot be pickled. The bytes are only counted, or a large forest would double in memory."""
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
