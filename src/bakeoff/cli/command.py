"""What a command is, and the arguments and ways of printing that commands share."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from bakeoff.notes import Note, printable

if TYPE_CHECKING:
    from bakeoff.runs.stored_run import StoredRun

Format = Literal["text", "details", "md", "json"]


class Argument:
    """An argument of a command that is not one of the Options. It is written as for argparse's `add_argument`."""

    def __init__(self, name: str, **settings: Any) -> None:
        self.name = name
        self.settings = settings


TABLE = "A CSV, TSV, Excel, OpenDocument, Parquet or JSON file, or a folder of Parquet parts"
RUN_FOLDER = Argument("subject", metavar="RUN", help="A run folder.")
FORMAT = Argument("--format", choices=("text", "md", "json"), help="The format of standard output. Default: text.")
DETAILS = Argument("--details", action="store_true", help="Print the whole report, and not only its first screen.")


@dataclass(frozen=True)
class Command:
    """A function that is called with what the user typed, as keywords. It prints, and returns the exit status."""

    function: Callable[..., int]
    usage: str
    # Beside these it takes at most one of `alternatives`, and each of the Options that names it.
    arguments: Sequence[Argument]
    summary: str
    alternatives: Sequence[Argument] = ()
    # For --help, its defaults that differ from those of the Options.
    defaults: Mapping[str, object] = field(default_factory=dict)
    # Whether workers are started for it.
    fits: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__


def command(usage: str, *arguments: Argument, **fields: Any) -> Callable[[Callable[..., int]], Command]:
    """Make a function the command of its name. With FORMAT comes --details, which reaches it as a format."""
    arguments = (*arguments, DETAILS) if FORMAT in arguments else arguments
    return lambda function: Command(function, usage, arguments, **fields)


def show(run: "StoredRun", format: Format) -> int:
    """Print a run's report, and return the exit status that its result calls for."""
    from bakeoff.report.formats import render

    print(render(run, format))
    return 0 if run.result.succeeded else 1


def tell(notes: Iterable[Note], *sentences: str | None) -> None:
    """Print notes and sentences on standard error, which leaves standard output to the command's product."""
    lines = [*(f"{note.level.capitalize()}: {note.message}" for note in notes), *filter(None, sentences)]
    for line in lines:
        print(printable(line), file=sys.stderr)
