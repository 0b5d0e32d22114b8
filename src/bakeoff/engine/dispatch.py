"""Which job goes to which worker next. The order changes the time that a run takes, and never a score."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from queue import SimpleQueue

from bakeoff.engine.job import Job, Outcome
from bakeoff.engine.pool import Pending, Submit
from bakeoff.engine.shipping import ship, users_modules

# A job that costs this many times another is worth preparing a fold again for.
LONG_JOB = 3


class Dispatcher:
    """Serves one dataset, and remembers from round to round which lane has prepared which fold."""

    def __init__(self, submit: Submit, lanes: int) -> None:
        self._submit = submit
        self._lanes = lanes
        self._lane_of: dict[Hashable, int] = {}
        self._modules = users_modules()

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Outcome | None]]:
        """Yield each job as it ends. Once a model has failed, its waiting jobs are yielded with no outcome."""
        waiting = _longest_first(jobs)
        ended: SimpleQueue[tuple[int, Job, Pending]] = SimpleQueue()

        def feed(lane: int) -> bool:
            if not waiting:
                return False
            job = self._next_for(lane, waiting)
            waiting.remove(job)
            self._lane_of[job.affinity] = lane
            pending = self._submit(lane, ship(job, self._modules))
            pending.add_done_callback(lambda _: ended.put((lane, job, pending)))
            return True

        running = sum(feed(lane) for lane in range(self._lanes))
        while running:
            lane, job, pending = ended.get()
            outcome = pending.result()
            skipped = [other for other in waiting if other.model == job.model] if outcome.status != "ok" else []
            for other in skipped:
                waiting.remove(other)
            # The lane is fed before the outcome is stored, so that no worker waits for the disk.
            running += feed(lane) - 1
            yield job, outcome
            yield from ((other, None) for other in skipped)

    def _next_for(self, lane: int, waiting: list[Job]) -> Job:
        """The first job whose fold no other lane has prepared, unless that would leave a long job for last."""
        first = waiting[0]
        free = next((job for job in waiting if self._lane_of.get(job.affinity, lane) == lane), first)
        return first if first.cost > LONG_JOB * free.cost else free


def _longest_first(jobs: Sequence[Job]) -> list[Job]:
    """Jobs that share a prepared fold stay together. Short ones come last, where they fill the gaps."""
    together: defaultdict[Hashable, list[Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: -job.cost):
        together[job.affinity].append(job)
    return [job for group in together.values() for job in group]
