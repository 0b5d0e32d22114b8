"""The inside of a worker process. It computes and returns; it never writes to the store."""

import faulthandler
import gc
import importlib
import os
import pickle
import shutil
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any

from bakeoff.engine.context import WorkerContext
from bakeoff.errors import BakeoffError
from bakeoff.runs.outcome import Outcome

DATASET_FILE = "dataset.joblib"
ALWAYS_NEEDED = ("bakeoff.preprocessing.transformers", "bakeoff.preprocessing.preparation")


@dataclass(frozen=True)
class CallerEnvironment:
    """The caller's state that a model may lean on. A worker outlives a call, so it is told again each time."""

    directory: str
    import_path: list[str]
    variables: dict[str, str]

    def adopt(self) -> None:
        os.chdir(self.directory)
        sys.path[:] = self.import_path
        for name in os.environ.keys() - self.variables.keys():
            del os.environ[name]
        os.environ.update(self.variables)
        importlib.invalidate_caches()


@dataclass(frozen=True)
class SharedDataset:
    """One dataset, in a scratch folder that every worker on the machine maps into memory."""

    folder: Path
    timeout: float | None
    caller: CallerEnvironment | None = None

    def crash_log_of(self, process: str) -> Path:
        return self.folder / f"{process}.log"


@dataclass(frozen=True)
class _LoadedDataset:
    shared: SharedDataset
    context: WorkerContext
    crash_log: IO[str]


_open: _LoadedDataset | None = None


def start(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a model starts joins this process's group, and can be ended with it.
    if hasattr(os, "setsid"):
        os.setsid()
    # What a model prints must not end up inside the report on standard output.
    with suppress(OSError):
        os.dup2(2, 1)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    warnings.simplefilter("ignore")
    gc.disable()
    for module in ALWAYS_NEEDED:
        importlib.import_module(module)
    # Otherwise a collection that walks every imported module lands in somebody's fit time.
    gc.freeze()
    gc.enable()


def run(shared: SharedDataset, process: str, pickled_work: bytes) -> Outcome:
    context = _context_for(shared, process)
    try:
        work, started = pickle.loads(pickled_work), time.perf_counter()
        outcome = work(context)
        return replace(outcome, facts=replace(outcome.facts, job_seconds=time.perf_counter() - started))
    except BaseException as error:
        return Outcome("failed", describe(error))


def end_group(worker_id: int) -> None:
    """Kill a worker's process group, which holds the processes that its models started."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker_id, signal.SIGKILL)


def forget() -> None:
    global _open
    if _open is not None:
        faulthandler.disable()
        _open.crash_log.close()
    _open = None


def describe(error: BaseException) -> str:
    """One line that says what a model raised, and where if that was in the user's own code."""
    if isinstance(error, BakeoffError):
        return " ".join(str(error).split())
    if isinstance(error, SystemExit):
        return f"It called exit({error.code!r})."
    if isinstance(error, MemoryError):
        return "It ran out of memory."
    ours = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((ours, sys.prefix, sys.base_prefix))]
    # Code that came by value has lost its file's name.
    place = f" (in {theirs[-1].name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}{place}"


def _context_for(shared: SharedDataset, process: str) -> WorkerContext:
    import joblib

    global _open
    if _open is None or _open.shared.folder != shared.folder:
        forget()
        if shared.caller:
            shared.caller.adopt()
        crash_log = shared.crash_log_of(process).open("w", encoding="utf-8")
        faulthandler.enable(crash_log)
        dataset: Any = joblib.load(shared.folder / DATASET_FILE, mmap_mode="r")
        _open = _LoadedDataset(shared, WorkerContext(dataset, shared.timeout, crash_log), crash_log)
    return _open.context


def _end_with(lifeline: Connection) -> None:
    """End this worker and its children when the pipe closes, which shows that the parent has ended."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    if _open is not None:
        shutil.rmtree(_open.shared.folder, ignore_errors=True)
    end_group(os.getpid())
    os._exit(1)
