"""The command line: it reads the arguments, runs one command, and turns the outcome into an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from bakeoff.cli.arguments import parser
from bakeoff.cli.command import Command
from bakeoff.cli.commands import COMMANDS
from bakeoff.errors import BakeoffError, InputError
from bakeoff.notes import printable
from bakeoff.options import Options

RESUME = "Interrupted. Finished fits are saved: run the same command again to resume."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, or else in sys.argv, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected on Windows, a stream would otherwise take a code page that has no ± or −.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    command = None
    try:
        given = vars(parser().parse_args(arguments))
        if (name := given.pop("command")) is None:
            parser().print_help()
            return 0
        command = next(command for command in COMMANDS if command.name == name)
        if given.pop("details", False) and given.get("format", "text") == "text":
            given["format"] = "details"
        return _execute(command, given)
    except BakeoffError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        return _fail(RESUME if command and command.fits else "Interrupted.", 130)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _fail(f"{error}.\nMend that, such as a full disk, and run the same command: it resumes.", 1)


def _execute(command: Command, given: dict[str, Any]) -> int:
    with ExitStack() as stack:
        if command.fits:
            from bakeoff.engine.local import LocalPool, stop_workers

            stack.callback(stop_workers)
            if "scheduler" not in given:
                # Before this process imports pandas, so that the workers' imports run beside its own.
                LocalPool(Options.of({"jobs": given.get("jobs")}).jobs).warm_up()
        status = command.function(**given)
        sys.stdout.flush()
        return status


def _fail(message: str, status: int) -> int:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return status
