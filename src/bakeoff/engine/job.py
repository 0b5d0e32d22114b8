"""A unit of work, and the one interface through which the local pool and a cluster take it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from bakeoff.notes import Note
from bakeoff.runs.outcome import Outcome

if TYPE_CHECKING:
    from bakeoff.data.dataset import Dataset
    from bakeoff.engine.context import WorkerContext

Work = Callable[["WorkerContext"], Outcome]


@dataclass(frozen=True, eq=False)
class Job:
    """Work for one worker. `key` hashes all that decides its outcome, so a stored key need not be run again."""

    key: str
    model: str
    make_work: Callable[[], Work]
    # Jobs with the same affinity share a prepared fold, so they go to one worker where that idles nobody.
    affinity: Hashable = None
    cost: float = 1.0


class PendingJob(Protocol):
    def add_done_callback(self, fn: Callable[[Any], object], /) -> None: ...

    def result(self) -> Outcome: ...


# Given a worker's number, a pickled job and the seconds after which to stop it, start it.
Submit = Callable[[int, bytes, float], PendingJob]


class Pool(Protocol):
    @property
    def worker_count(self) -> int:
        """How many jobs run at once."""

    @property
    def is_remote(self) -> bool: ...

    def sharing(self, dataset: Dataset, timeout: float | None) -> AbstractContextManager[Submit]:
        """Hand the dataset to the workers for the length of the block. Leaving it by an exception stops their jobs."""

    def version_warnings(self, libraries: Sequence[str]) -> list[Note]:
        """Warn of each of these libraries whose version on the workers differs from this process's."""
