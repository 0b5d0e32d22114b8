"""Which job goes to which worker next. The order changes the time that a run takes, and never a score."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from queue import SimpleQueue

from bakeoff.engine.job import Job, Outcome
from bakeoff.engine.pool import Pending, Submit
from bakeoff.engine.shipping import ship


def dispatch(jobs: Sequence[Job], submit: Submit, lanes: int) -> Iterator[tuple[Job, Outcome | None]]:
    """Yield each job as it ends. Once a model has failed, its waiting jobs are yielded with no outcome."""
    waiting = _longest_first(jobs)
    affinities: dict[int, Hashable] = {}
    ended: SimpleQueue[tuple[int, Job, Pending]] = SimpleQueue()

    def feed(lane: int) -> bool:
        if not waiting:
            return False
        job = _next_for(lane, waiting, affinities)
        waiting.remove(job)
        affinities[lane] = job.affinity
        pending = submit(lane, ship(job))
        pending.add_done_callback(lambda _: ended.put((lane, job, pending)))
        return True

    running = sum(feed(lane) for lane in range(lanes))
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


def _longest_first(jobs: Sequence[Job]) -> list[Job]:
    """Short jobs come last, where they fill the gaps."""
    longest: Counter[Hashable] = Counter()
    for job in jobs:
        longest[job.affinity] = max(longest[job.affinity], round(job.cost * 1000))
    return sorted(jobs, key=lambda job: (-longest[job.affinity], -job.cost))


def _next_for(lane: int, waiting: list[Job], affinities: dict[int, Hashable]) -> Job:
    """A job whose fold this lane has prepared; else one whose fold no other lane has; else any."""
    taken = set(affinities.values())
    mine = (job for job in waiting if lane in affinities and job.affinity == affinities[lane])
    unclaimed = (job for job in waiting if job.affinity not in taken)
    return next(mine, None) or next(unclaimed, waiting[0])
