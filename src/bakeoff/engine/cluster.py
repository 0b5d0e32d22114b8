"""Workers on a Dask cluster. Each Dask thread drives a process of its own, so that a fault costs only one job."""

from __future__ import annotations

import io
import multiprocessing
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import joblib
from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from bakeoff.engine.job import Submit
from bakeoff.engine.local import borrow, give_back
from bakeoff.engine.process import WorkerProcess
from bakeoff.engine.worker import DATASET_FILE, SharedDataset
from bakeoff.errors import InputError, RunError
from bakeoff.notes import Note, counted
from bakeoff.runs.outcome import Outcome

if TYPE_CHECKING:
    from bakeoff.data.dataset import Dataset

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


class ClusterPool:
    is_remote = True

    def __init__(self, client: Client, jobs: int | None) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            cause = f"No worker joined the scheduler within {WORKER_SECONDS} seconds."
            raise InputError(cause, "Start one with: dask worker ADDRESS") from None
        self.worker_count = jobs or sum(client.nthreads().values())

    @contextmanager
    def sharing(self, dataset: Dataset, timeout: float | None) -> Iterator[Submit]:
        dump = io.BytesIO()
        joblib.dump(dataset, dump)
        plugin = _DatasetPlugin(dump.getvalue(), timeout)
        futures: list[Future] = []

        def submit(worker: int, work: bytes, seconds: float) -> _ClusterJob:
            futures[:] = [future for future in futures if not future.done()]
            futures.append(self._client.submit(_run_on_worker, plugin.name, work, seconds, pure=False))
            return _ClusterJob(futures[-1])

        self._client.register_plugin(plugin)
        try:
            yield submit
        finally:
            # The scheduler may be what was lost.
            if self._client.status == "running":
                with suppress(OSError):
                    self._client.cancel(futures)
                    self._client.unregister_worker_plugin(plugin.name)

    def version_warnings(self, libraries: Sequence[str]) -> list[Note]:
        read = _version_reader()
        theirs = self._client.run(read, libraries).values()
        notes = []
        for library, ours in read(libraries).items():
            if ours and (differing := [found[library] for found in theirs if found[library] != ours]):
                notes.append(_difference(library, ours, differing))
        return notes


@contextmanager
def cluster_pool(scheduler: str | Client, jobs: int | None) -> Iterator[ClusterPool]:
    if isinstance(scheduler, Client):
        yield ClusterPool(scheduler, jobs)
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        remedy = "Give the address that `dask scheduler` prints, or leave out --scheduler to run here."
        raise InputError(f"No Dask scheduler answers at {scheduler!r}.", remedy) from None
    with client:
        yield ClusterPool(client, jobs)


def _difference(library: str, ours: str, theirs: list[str | None]) -> Note:
    workers = counted(len(theirs), "worker")
    if None in theirs:
        cause = f"{library} is not installed on {counted(theirs.count(None), 'worker')} of the cluster."
        raise InputError(cause, f"Install {library} {ours} there.")
    found = sorted(set(map(str, theirs)))
    said = f"{library} is {ours} here but {', '.join(found)} on {workers} of the cluster."
    if library == "python" and any(other.split(".")[:2] != ours.split(".")[:2] for other in found):
        raise InputError(said, "Pickled code does not cross Python versions: use the same one on both sides.")
    return Note.warning("cluster_versions", f"{said} Scores may differ from a local run's; install the same version.")


def _version_reader() -> Callable[[Sequence[str]], dict[str, str | None]]:
    # A nested function travels by value, so it also runs on a worker that lacks bakeoff.
    def read(libraries: Sequence[str]) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for library in libraries:
            try:
                found[library] = platform.python_version() if library == "python" else version(library)
            except PackageNotFoundError:
                # A module may go by another name than what installed it, as xgboost does from xgboost-cpu.
                found[library] = next(map(version, packages_distributions().get(library, ())), None)
        return found

    return read


@dataclass(frozen=True)
class _ClusterJob:
    future: Future

    def add_done_callback(self, fn: Callable[[Any], object], /) -> None:
        self.future.add_done_callback(fn)

    def result(self) -> Outcome:
        try:
            return self.future.result()
        except KilledWorker:
            return Outcome("failed", "Several cluster workers died while running it, as happens when memory runs out.")
        except Exception as error:
            remedy = "Finished fits are saved in the run folder: the same command resumes once the cluster is back."
            raise RunError(f"The cluster dropped a job: {error}", remedy) from None


class _DatasetPlugin(WorkerPlugin):
    """Brings the dataset to every worker, even one that joins or restarts later, which scattering would not."""

    def __init__(self, dump: bytes, timeout: float | None) -> None:
        self.name = f"bakeoff-{uuid4().hex}"
        self._dump = dump
        self._timeout = timeout

    def setup(self, worker: Any) -> None:
        self.session = SharedDataset(Path(worker.local_directory, self.name), self._timeout)
        self.busy: set[WorkerProcess] = set()
        self.session.folder.mkdir(exist_ok=True)
        (self.session.folder / DATASET_FILE).write_bytes(self._dump)
        self._dump = b""

    def teardown(self, worker: Any) -> None:
        for process in list(self.busy):
            process.retire()
        shutil.rmtree(self.session.folder, ignore_errors=True)


def _run_on_worker(plugin_name: str, work: bytes, seconds: float) -> Outcome:
    shared: Any = get_worker().plugins[plugin_name]
    # Dask marks its workers as daemons, which may not start processes lest those be orphaned. Ours watch their parent.
    multiprocessing.current_process().daemon = False
    [process] = borrow(1)
    shared.busy.add(process)
    outcome = process.run(shared.session, work, seconds)
    shared.busy.discard(process)
    give_back([process])
    return outcome
