"""Run the jobs that the store lacks, and store each outcome as it arrives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from bakeoff.data.dataset import Dataset
from bakeoff.engine.dispatch import Dispatcher
from bakeoff.engine.job import Job, Pool
from bakeoff.engine.pace import Pace
from bakeoff.engine.progress import progress
from bakeoff.notes import Note
from bakeoff.runs.outcome import Outcome
from bakeoff.runs.store import Store


class OutOfTime(Exception):
    """A round ended with jobs undone. What did finish is stored."""

    def __init__(self, failures: Mapping[str, Outcome]) -> None:
        self.failures = failures


class Runner:
    """Runs jobs on one dataset, which reaches the workers only when a job needs it, and then only once."""

    def __init__(self, engine: "Engine", dataset: Dataset, stack: ExitStack, version_warnings: Sequence[Note]) -> None:
        self.store = engine.store
        self.pool = engine.pool
        self.version_warnings = version_warnings
        self._engine = engine
        self._dataset = dataset
        self._stack = stack
        self._pace: Pace | None = None
        self._left_out: Mapping[str, Outcome] = {}

    def run(self, title: str, jobs: Sequence[Job]) -> dict[str, Outcome]:
        """Run the jobs and return the failures by model. Those are not stored, so the same command tries again."""
        failures = {job.model: self._left_out[job.model] for job in jobs if job.model in self._left_out}
        jobs = [job for job in jobs if job.model not in failures]
        finished = self.store.finished(job.key for job in jobs)
        missing = [job for job in jobs if job.key not in finished]
        if self._pace:
            self._pace.begin(jobs)
            for job in (job for job in jobs if job.key in finished):
                self._pace.record(job, Outcome(facts=self.store.facts(job.key)))
        cost, reused, engine = sum(job.cost for job in missing), len(jobs) - len(missing), self._engine
        with progress(title, cost, len(missing), reused, log=engine.log, deadline=engine.deadline) as advance:
            ending = self._dispatcher.run(missing, self._pace or Pace(), lambda: advance(0)) if missing else ()
            for job, outcome in ending:
                if outcome and outcome.status == "ok":
                    self.store.add_outcome(job.key, _with_version_warnings(outcome, self.version_warnings))
                    finished.add(job.key)
                elif outcome:
                    failures.setdefault(job.model, outcome)
                advance(job.cost)
        if any(job.key not in finished and job.model not in failures for job in missing):
            raise OutOfTime(failures)
        return failures

    @contextmanager
    def at(self, pace: Pace) -> Iterator[None]:
        """Keep to a pace within the block, where `run` raises OutOfTime if that leaves jobs undone."""
        self._pace = pace
        try:
            yield
        finally:
            self._pace = None

    @contextmanager
    def without(self, models: Mapping[str, Outcome]) -> Iterator[None]:
        """Run no job of these models within the block, and give these outcomes as their failures."""
        self._left_out = models
        try:
            yield
        finally:
            self._left_out = {}

    @cached_property
    def _dispatcher(self) -> Dispatcher:
        submit = self._stack.enter_context(self.pool.sharing(self._dataset, self._engine.timeout))
        return Dispatcher(submit, self.pool.worker_count)


class Engine:
    """A pool of workers, with the store that keeps what they return."""

    def __init__(
        self, store: Store, pool: Pool, timeout: float | None, *, log: bool, deadline: float | None = None
    ) -> None:
        self.store = store
        self.pool = pool
        self.timeout = timeout
        self.log = log
        # When the time limit ends, by time.monotonic, for progress to show.
        self.deadline = deadline

    @contextmanager
    def on(self, dataset: Dataset, version_warnings: Sequence[Note] = ()) -> Iterator[Runner]:
        """Give a runner for this dataset. Each outcome that it stores keeps the warnings, for when it is reused."""
        with ExitStack() as stack:
            yield Runner(self, dataset, stack, version_warnings)


def version_warnings_of(facts: Mapping[str, Any]) -> list[Note]:
    """Read from a stored outcome's facts how its workers' libraries differed from those of the caller."""
    return [Note(**note) for note in facts.get("version_warnings", ())]


def _with_version_warnings(outcome: Outcome, warnings: Sequence[Note]) -> Outcome:
    if not warnings:
        return outcome
    return replace(outcome, facts={**outcome.facts, "version_warnings": [asdict(note) for note in warnings]})
