"""Workers on this machine. They outlive a call, since starting one costs seconds."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from loky import cpu_count

from bakeoff.engine.job import Submit
from bakeoff.engine.process import WORKER_VARIABLES, WorkerProcess
from bakeoff.engine.worker import DATASET_FILE, CallerEnvironment, SharedDataset
from bakeoff.notes import Note
from bakeoff.runs.outcome import Outcome

if TYPE_CHECKING:
    from bakeoff.data.dataset import Dataset

STARTED_AHEAD = 8

_idle: list[WorkerProcess] = []
_idle_lock = threading.Lock()


class LocalPool:
    is_remote = False

    def __init__(self, jobs: int | None) -> None:
        self.worker_count = jobs or cpu_count()

    def warm_up(self) -> None:
        """Let the workers do their imports while this process reads the table."""
        processes = borrow(min(self.worker_count, STARTED_AHEAD))
        try:
            for process in processes:
                process.start()
        finally:
            give_back(processes)

    @contextmanager
    def sharing(self, dataset: Dataset, timeout: float | None) -> Iterator[Submit]:
        import joblib

        with (
            tempfile.TemporaryDirectory(prefix="bakeoff-", ignore_cleanup_errors=True) as folder,
            ThreadPoolExecutor(self.worker_count) as threads,
        ):
            joblib.dump(dataset, Path(folder, DATASET_FILE))
            here = CallerEnvironment(str(Path.cwd()), list(sys.path), os.environ | WORKER_VARIABLES)
            shared = SharedDataset(Path(folder), timeout, here)
            processes = borrow(self.worker_count)
            latest: dict[int, Future[Outcome]] = {}

            def submit(worker: int, work: bytes, seconds: float) -> Future[Outcome]:
                latest[worker] = threads.submit(processes[worker].run, shared, work, seconds)
                return latest[worker]

            try:
                yield submit
            finally:
                busy = [processes[worker] for worker, pending in latest.items() if not pending.done()]
                for process in busy:
                    process.retire()
                for process in {processes[worker] for worker in latest}.difference(busy):
                    process.release()
                give_back([process for process in processes if process not in busy])

    def version_warnings(self, libraries: Sequence[str]) -> list[Note]:
        return []


def stop_workers() -> None:
    """Kill the idle workers, which is quicker than their orderly exit and loses nothing."""
    for process in borrow(len(_idle)):
        process.retire()


def borrow(count: int) -> list[WorkerProcess]:
    """Take idle workers of this machine, and make new ones if there are too few."""
    with _idle_lock:
        return [_idle.pop(0) if _idle else WorkerProcess() for _ in range(count)]


def give_back(processes: list[WorkerProcess]) -> None:
    with _idle_lock:
        _idle[:0] = processes
