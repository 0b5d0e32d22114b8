"""Which job goes to which worker next. The order changes the time that a run takes, and never a score."""

import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from types import ModuleType

import cloudpickle

from bakeoff.engine.context import WorkerContext
from bakeoff.engine.job import Job, PendingJob, Submit, Work
from bakeoff.engine.pace import Pace
from bakeoff.errors import InputError
from bakeoff.models.builtin.recipe import THREADS
from bakeoff.runs.outcome import Outcome

# A job that costs this many times another is worth preparing a fold again for.
LONG_JOB = 3


class Dispatcher:
    """Serves one dataset, and remembers from round to round which worker has prepared which fold."""

    def __init__(self, submit: Submit, worker_count: int, cores: int = 1) -> None:
        # The cores that jobs may share out as threads.
        self._cores = cores
        self._submit = submit
        self._worker_count = worker_count
        self._worker_of: dict[Hashable, int] = {}
        self._modules = users_modules()

    def run(self, jobs: Sequence[Job], pace: Pace, tick: Callable[[], None]) -> Iterator[tuple[Job, Outcome | None]]:
        """
        Yield each job as it ends. Once a model has failed, its waiting jobs are yielded with no outcome.

        A job that the pace never lets start or finish is not yielded. `tick` is called each second that nothing ends.
        """
        waiting = _longest_first(jobs)
        idle = list(range(self._worker_count))
        undone = {job: job.cost for job in jobs}
        ended: SimpleQueue[tuple[int, Job, PendingJob]] = SimpleQueue()

        def start(worker: int, job: Job) -> None:
            waiting.remove(job)
            self._worker_of[job.affinity] = worker
            threads = max(round(self._cores * job.cost / (sum(undone.values()) or 1)), 1)
            pending = self._submit(worker, ship(job, self._modules, threads), pace.allowance(job))
            pending.add_done_callback(lambda _: ended.put((worker, job, pending)))

        def feed() -> None:
            while idle and waiting and (ready := pace.ready(waiting)):
                worker = idle.pop(0)
                start(worker, self._next_for(worker, ready))

        feed()
        while len(idle) < self._worker_count:
            try:
                worker, job, pending = ended.get(timeout=1)
            except Empty:
                tick()
                continue
            outcome = pending.result()
            pace.record(job, outcome)
            idle.append(worker)
            undone.pop(job, None)
            if outcome.stopped:
                waiting.append(job)
                feed()
                continue
            skipped = [other for other in waiting if other.model == job.model] if outcome.status != "ok" else []
            for other in skipped:
                waiting.remove(other)
            # The worker is fed before the outcome is stored, so that no worker waits for the disk.
            feed()
            yield job, outcome
            yield from ((other, None) for other in skipped)

    def _next_for(self, worker: int, waiting: Sequence[Job]) -> Job:
        """Pick the first job whose fold no other worker has prepared, unless that leaves a long job for last."""
        first = waiting[0]
        free = next((job for job in waiting if self._worker_of.get(job.affinity, worker) == worker), first)
        return first if first.cost > LONG_JOB * free.cost else free


def _longest_first(jobs: Sequence[Job]) -> list[Job]:
    """Order the jobs with the longest first, keeping together those that share a prepared fold."""
    together: defaultdict[Hashable, list[Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: -job.cost):
        together[job.affinity].append(job)
    return [job for group in together.values() for job in group]


def users_modules() -> list[ModuleType]:
    """List the imported modules that are not installed libraries."""
    by_value = cloudpickle.list_registry_pickle_by_value()
    return [module for name, module in list(sys.modules.items()) if name not in by_value and _is_users(name, module)]


def ship(job: Job, modules: Sequence[ModuleType], threads: int = 1) -> bytes:
    """
    Pickle a job for a worker, with the code of the user's own modules.

    Sent by name, a module is not found on a cluster, and a local worker that outlived an edit would run the old code.
    """
    work = job.make_work() if threads == 1 else partial(_on_threads, job.make_work(), threads)
    try:
        with _pickled_by_value(modules):
            return cloudpickle.dumps(work)
    except Exception as error:
        remedy = "Open files, connections and locks cannot be sent: create them, or import their module, inside fit."
        raise InputError(f"{job.model!r} or the metric cannot be sent to a worker: {error}.", remedy) from None


def _on_threads(work: Work, threads: int, context: WorkerContext) -> Outcome:
    token = THREADS.set(threads)
    try:
        return work(context)
    finally:
        THREADS.reset(token)


@contextmanager
def _pickled_by_value(modules: Sequence[ModuleType]) -> Iterator[None]:
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_users(name: str, module: object) -> bool:
    if type(module) is not ModuleType or vars(module).get("__name__") != name:
        return False
    file = vars(module).get("__file__")
    return isinstance(file, str) and file.endswith(".py") and not file.startswith(_installed())


@cache
def _installed() -> tuple[str, ...]:
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    others = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return (*libraries, *others, site.getusersitepackages(), str(Path(__file__).parents[1]))
