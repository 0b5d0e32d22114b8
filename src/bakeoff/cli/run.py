"""The commands of a bake-off: plan it, run it, confirm its decision and print its report."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.cli.command import FORMAT, RUN_FOLDER, TABLE, Argument, Format, command, show
from bakeoff.errors import InputError
from bakeoff.notes import Note

DATA = Argument("subject", metavar="DATA", help=f"{TABLE}. It may also be a plan.toml.")
REOPEN = Argument(
    "--reopen", metavar="REASON", help="Open a holdout that was opened before. Every later report shows why."
)
ADD = Argument(
    "--add",
    metavar="MODELS",
    action="append",
    help="Add these models to the plan's, written as in --models. Only what is new is fitted.",
)


@command("DATA --target COL", DATA, FORMAT, summary="Show the columns, audits and folds, without fitting anything.")
def plan(subject: str, format: Format = "text", notes: tuple[Note, ...] = (), **options: Any) -> int:
    from bakeoff import workflow
    from bakeoff.request import Request
    from bakeoff.runs.folder import default_folder

    request = Request.of(subject, options, default_folder=default_folder, notes=notes)
    return show(workflow.plan_only(workflow.plan_for(request)), format)


@command(
    "DATA --target COL",
    DATA,
    FORMAT,
    ADD,
    Argument("--confirm", action="store_true", help="After the run, score the chosen model on the holdout."),
    REOPEN,
    summary="Compare models and choose one. Repeat the command to resume it.",
    fits=True,
)
def run(
    subject: str,
    format: Format = "text",
    add: Sequence[str] = (),
    confirm: bool = False,
    reopen: str | None = None,
    notes: tuple[Note, ...] = (),
    **options: Any,
) -> int:
    # The time limit covers the imports too.
    started = time.monotonic()
    from bakeoff import workflow
    from bakeoff.api import adding
    from bakeoff.request import Request, named_models
    from bakeoff.runs.folder import default_folder

    if reopen is not None and not confirm:
        raise InputError("--reopen opens the holdout again, which only --confirm does.", "Add --confirm.")
    of_addition = {name: options.pop(name) for name in adding.OF_AN_ADDITION if add and name in options}
    request = Request.of(subject, options, default_folder=default_folder, notes=notes, log=True)
    request = replace(request, started=started, confirms=confirm)
    planned = workflow.plan_for(request)
    if add:
        if earlier := adding.latest_run(planned.options.out):
            adding.require_open(earlier)
        request, planned = adding.extend(request, planned, earlier, named_models(add), of_addition)
    if confirm and not len(planned.folds.holdout):
        raise InputError("--confirm needs a holdout, and this plan seals no rows.", "Leave out --holdout 0.")
    stored_run = workflow.run(request, planned)
    try:
        if confirm and stored_run.run_result.decision.model is not None:
            stored_run = workflow.confirm(request, planned, stored_run, reopen)
    finally:
        status = show(stored_run, format)
    return status


@command(
    "RUN",
    RUN_FOLDER,
    FORMAT,
    REOPEN,
    Argument("--choose", metavar="NAME", help="Overrule the rule, and confirm this model. It needs --reason."),
    Argument("--reason", metavar="TEXT", help="Why you overrule the rule. Every later report shows it."),
    summary="Score the chosen model on the holdout, once.",
    fits=True,
)
def confirm(
    subject: str,
    format: Format = "text",
    reopen: str | None = None,
    choose: str | None = None,
    reason: str | None = None,
    **options: Any,
) -> int:
    from bakeoff import workflow
    from bakeoff.holdout.confirmation import require_confirmable
    from bakeoff.plan.sources import PythonObjects
    from bakeoff.runs.folder import open_store
    from bakeoff.runs.stored_run import StoredRun

    folder = Path(subject)
    stored_run = StoredRun.latest(open_store(folder))
    is_overruled = choose is not None or reason is not None
    require_confirmable(stored_run.result, is_overruled=is_overruled)
    if stored_run.run_result.confirmation is not None and not is_overruled:
        return show(workflow.rewrite_report(folder), format)
    request, planned = workflow.restore(stored_run, PythonObjects(), **options)
    return show(workflow.confirm(replace(request, log=True), planned, stored_run, reopen, choose, reason), format)


@command("RUN", RUN_FOLDER, FORMAT, summary="Print a run's report again, and rewrite its files.")
def report(subject: str, format: Format = "text", by: Sequence[str] = ()) -> int:
    from bakeoff import workflow

    show(workflow.rewrite_report(Path(subject), by), format)
    return 0
