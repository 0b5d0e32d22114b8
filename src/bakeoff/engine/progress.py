"""Progress, with the time left: a bar in a terminal, a line that changes in a notebook, and one line in a log."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from bakeoff.notes import counted

NOTEBOOK_REFRESH_SECONDS = 0.5

# Given the share of the work that is done and the time left in words, show them.
Show = Callable[[float, str], None]


@contextmanager
def progress(
    title: str, total: float, jobs: int, reused: int, *, log: bool, deadline: float = math.inf
) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the cost of each finished job, or 0 to bring the time left up to date."""
    line = f"{title}: {counted(jobs, 'job')}" + (f" to run, {reused} reused" if reused else "")
    started, done = time.monotonic(), 0.0
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (jobs and (in_terminal or _in_notebook())):
        if log:
            print(line if math.isinf(deadline) else f"{line}, {time_left(0, 0, deadline - started)}", file=sys.stderr)
            sys.stderr.flush()
        yield lambda cost: None
        return

    with _notebook_line(line) if _in_notebook() else _terminal_bar(line) as show:

        def advance(cost: float) -> None:
            nonlocal done
            done += cost
            now, share = time.monotonic(), done / total if total else 0.0
            show(share, time_left(share, now - started, deadline - now))

        advance(0)
        yield advance


def time_left(share_done: float, elapsed: float, of_limit: float) -> str:
    """Say what is left of the time limit or, where there is none, how long the rest of the work should take."""
    if math.isfinite(of_limit):
        return f"{_clock_face(of_limit)} left of the time limit" if of_limit > 0 else "over the time limit"
    return f"about {_clock_face(elapsed * (1 - share_done) / share_done)} left" if share_done else ""


def _clock_face(seconds: float) -> str:
    return str(timedelta(seconds=math.ceil(min(seconds, timedelta.max.days))))


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _terminal_bar(line: str) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), "{task.fields[left]}")
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(line, total=1, left="")
        yield lambda share, left: bar.update(task, completed=share, left=left)


@contextmanager
def _notebook_line(line: str) -> Iterator[Show]:
    """Rewrite one output of the cell, since rich draws nothing in a notebook without ipywidgets."""
    display = sys.modules["IPython.display"].display
    output = display({"text/plain": line}, raw=True, display_id=True)
    shown_at = -math.inf

    def show(share: float, left: str) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > NOTEBOOK_REFRESH_SECONDS:
            shown_at = time.monotonic()
            output.update({"text/plain": ", ".join(filter(None, (line, f"{share:.0%} done", left)))}, raw=True)

    try:
        yield show
    finally:
        output.update({"text/plain": ""}, raw=True)
