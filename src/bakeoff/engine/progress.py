"""Progress on standard error: a bar with the time left where somebody watches, one line where a log is kept."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bakeoff.notes import counted


@contextmanager
def progress(title: str, total: float, jobs: int, reused: int, *, log: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the cost of each finished job."""
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    line = f"{title}: {counted(jobs, 'job')}" + (f" to run, {reused} reused" if reused else "")
    if not (watched and jobs):
        if log:
            print(line, file=sys.stderr, flush=True)
        yield lambda cost: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = (TextColumn(line, markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4, speed_estimate_period=3600
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda cost: bar.advance(task, cost)
