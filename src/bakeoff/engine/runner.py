"""Run the jobs that the store lacks, and store each outcome as it arrives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Self

from loky import cpu_count

from bakeoff.data.dataset import Dataset
from bakeoff.engine.dispatch import Dispatcher
from bakeoff.engine.job import Job, Pool
from bakeoff.engine.pace import Clock, Pace
from bakeoff.engine.progress import progress
from bakeoff.notes import Note
from bakeoff.runs.outcome import FitFacts, Outcome
from bakeoff.runs.store import Store
from bakeoff.splits.large import LARGE_ROWS

STOPPED = Outcome("timed_out", "The time limit ended it.", stopped=True)


@dataclass(frozen=True, eq=False)
class Engine:
    """A pool of workers, with the store that keeps what they return."""

    store: Store
    pool: Pool
    timeout: float | None
    log: bool
    clock: Clock = field(default_factory=Clock)

    @contextmanager
    def on(self, dataset: Dataset, version_warnings: Sequence[Note] = ()) -> Iterator["Runner"]:
        """Give a runner for this dataset, which reaches the workers only when a job needs it, and then only once."""
        with ExitStack() as stack:

            @cache
            def dispatcher() -> Dispatcher:
                submit = stack.enter_context(self.pool.sharing(dataset, self.timeout))
                cores = min(self.pool.worker_count, cpu_count()) if len(dataset) >= LARGE_ROWS else 1
                return Dispatcher(submit, self.pool.worker_count, 1 if self.pool.is_remote else cores)

            yield Runner(self.store, self.pool, self.clock, self.log, dispatcher, version_warnings)


@dataclass(frozen=True, eq=False)
class Runner:
    """Runs jobs on one dataset, at a pace that by default lets every job finish."""

    store: Store
    pool: Pool
    clock: Clock
    log: bool
    dispatcher: Callable[[], Dispatcher]
    # Each stored outcome keeps these, for when it is reused.
    version_warnings: Sequence[Note]
    pace: Pace = field(default_factory=Pace)

    def at(self, pace: Pace) -> Self:
        return replace(self, pace=pace)

    def run(self, title: str, jobs: Sequence[Job]) -> dict[str, Outcome]:
        """
        Run the jobs and return the failures by model. Those are not stored, so the same command tries again.

        A model whose jobs the pace left undone has the failure STOPPED, and is added to the pace's `unfinished`.
        """
        finished = self.store.finished(job.key for job in jobs)
        missing = [job for job in jobs if job.key not in finished]
        self.pace.begin(jobs)
        for job in (job for job in jobs if job.key in finished):
            self.pace.record(job, Outcome(facts=self.store.facts(job.key)))
        failures: dict[str, Outcome] = {}
        warnings = [asdict(note) for note in self.version_warnings]
        cost, reused = sum(job.cost for job in missing), len(jobs) - len(missing)
        with progress(title, cost, len(missing), reused, log=self.log, deadline=self.clock.deadline) as advance:
            for job, outcome in self.dispatcher().run(missing, self.pace, lambda: advance(0)) if missing else ():
                if outcome and outcome.status == "ok":
                    facts = replace(outcome.facts, version_warnings=warnings) if warnings else outcome.facts
                    self.store.add_outcome(job.key, replace(outcome, facts=facts))
                    finished.add(job.key)
                elif outcome:
                    failures.setdefault(job.model, outcome)
                advance(job.cost)
        unfinished = {job.model for job in missing if job.key not in finished} - failures.keys()
        self.pace.unfinished |= unfinished
        return failures | dict.fromkeys(unfinished, STOPPED)


def version_warnings_of(facts: FitFacts) -> list[Note]:
    """Read from a stored outcome's facts how its workers' libraries differed from those of the caller."""
    return [Note(**note) for note in facts.version_warnings]
