"""One worker process behind an executor of its own, so that a crash or an overrun costs one job and no other."""

import math
import os
import re
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from uuid import uuid4

from loky import BrokenProcessPool, ProcessPoolExecutor

from bakeoff.engine import worker
from bakeoff.engine.worker import SharedDataset
from bakeoff.runs.outcome import FitFacts, Outcome

SHORTEST_WAIT = 0.01
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
WORKER_VARIABLES = ONE_THREAD | {
    # A model that asks joblib for every core gets the one that is its share.
    "LOKY_MAX_CPU_COUNT": "1",
    # A thread that spins while it waits would take a core from another worker.
    "OMP_WAIT_POLICY": "passive",
    "GOMP_SPINCOUNT": "10000",
    # loky would take the prepared folds for a leak, and restart the worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    # Otherwise loky points the crash handler at standard error, where it prints a stack dump.
    "PYTHONFAULTHANDLER": "",
}


class WorkerProcess:
    def __init__(self) -> None:
        self._name = uuid4().hex
        self._lock = threading.Lock()
        self._executor: ProcessPoolExecutor | None = None
        self._worker_id: Future[int] = Future()
        self._retired = False

    def start(self) -> ProcessPoolExecutor:
        with self._lock:
            if self._retired:
                raise RuntimeError("This worker was stopped.")
            if self._executor is None:
                self._executor = ProcessPoolExecutor(
                    max_workers=1, initializer=worker.start, initargs=(_lifeline()[0],), env=WORKER_VARIABLES
                )
                with _interrupts_held_back():
                    self._worker_id = self._executor.submit(os.getpid)
            return self._executor

    def run(self, shared: SharedDataset, pickled_work: bytes, seconds: float = math.inf) -> Outcome:
        """Run a job, and stop it if it has not ended after this many seconds."""
        patience = max(seconds, SHORTEST_WAIT) if seconds < threading.TIMEOUT_MAX else None
        # The worker may have been killed from outside, or damaged by an earlier job: only a second death counts.
        for _ in range(2):
            try:
                return self.start().submit(worker.run, shared, self._name, pickled_work).result(patience)
            except TimeoutError:
                self._kill()
                return Outcome(
                    "timed_out", "The time limit ended it.", FitFacts(job_seconds=patience or 0), stopped=True
                )
            except BrokenProcessPool as death:
                self._kill()
                outcome = self._diagnose_crash(shared, death)
            if outcome.status == "timed_out":
                break
        return outcome

    def release(self) -> None:
        """Have the worker let go of its dataset."""
        if self._executor is not None:
            try:
                self._executor.submit(worker.forget).result()
            except BrokenProcessPool:
                self._kill()

    def retire(self) -> None:
        self._retired = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)
                if self._worker_id.done() and not self._worker_id.cancelled() and not self._worker_id.exception():
                    worker.end_group(self._worker_id.result())
            self._executor = None

    def _diagnose_crash(self, shared: SharedDataset, death: BrokenProcessPool) -> Outcome:
        crash_log = ""
        with suppress(FileNotFoundError):
            crash_log = shared.crash_log_of(self._name).read_text(encoding="utf-8", errors="replace")
        if crash_log.startswith("Timeout"):
            return Outcome("timed_out", f"One fit ran past --timeout {shared.timeout:g} seconds.")
        if fatal := re.match(r"Fatal Python error: (.+)", crash_log):
            return Outcome("failed", f"It crashed its worker process: {fatal[1].lower()}.")
        if "SIGKILL" in str(death):
            return Outcome("failed", "Its worker process was killed, as happens when memory runs out.")
        return Outcome("failed", "It ended its worker process, by calling exit or by a crash.")


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """Make a pipe that closes when this process ends. Workers watch its reading end."""
    return Pipe(duplex=False)


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Block Ctrl-C while a worker starts. It inherits the block, and so prints no traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
