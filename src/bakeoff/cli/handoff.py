"""The commands that put a finished run to use: score new rows, export or check the model, and log the run."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.cli.command import FORMAT, RUN_FOLDER, TABLE, Argument, Format, command, show, tell
from bakeoff.notes import counted, flag, listed, printable
from bakeoff.options import Options

if TYPE_CHECKING:
    from bakeoff.handoff.confirmed import ConfirmedModel

WITH_ROWS = Argument("--with-rows", action="store_true", help="Allow a model that holds its training rows.")


@command(
    "RUN DATA",
    Argument("subject", metavar="RUN", help="A confirmed run's folder, or an export's."),
    Argument("rows", metavar="DATA", help=f"{TABLE}."),
    Argument("--out", metavar="FILE", help="Write the CSV here, and not to standard output."),
    Argument("--top", metavar="SHARE", type=float, help="Call exactly this share of the rows positive, such as 0.1."),
    Argument("--reasons", metavar="N", type=int, help="Add the N columns that moved each row's prediction most."),
    summary="Score new rows with the confirmed model.",
)
def predict(
    subject: str, rows: str, out: str | None = None, top: float | None = None, reasons: int = 0, **options: Any
) -> int:
    from bakeoff.handoff.confirmed import load_confirmed
    from bakeoff.handoff.predict import check_destination, score_new_rows
    from bakeoff.report.spreadsheet import safe_csv
    from bakeoff.runs.folder import write
    from bakeoff.trained.loading import folder_of

    folder = folder_of(Path(subject).expanduser())
    model = load_confirmed(folder)
    assert model.confirmation is not None
    destination = None if out is None else Path(out).expanduser()
    if destination:
        check_destination(destination, Path(rows).expanduser(), folder)
    scored = score_new_rows(model, rows, options, top=top, reasons=reasons, log=True)
    if destination:
        write(destination, safe_csv(scored.frame))
    elif sys.stdout.isatty():
        print(*map(printable, safe_csv(scored.frame).removesuffix("\n").split("\n")), sep="\n")
    else:
        sys.stdout.write(safe_csv(scored.frame))
    done = f"Scored {counted(len(scored.frame), 'row')} with {model.confirmation.model!r}"
    tell(scored.notes, f"{done} into {out}." if out else f"{done}.", model.confirmation.age, *scored.remarks)
    return 0


@command(
    "RUN DIR",
    RUN_FOLDER,
    Argument("destination", metavar="DIR", help="The folder for the model and the files that describe it."),
    Argument("--all-rows", action="store_true", help="Fit the model again with the holdout included."),
    WITH_ROWS,
    summary="Write the confirmed model for use without bakeoff.",
)
def export(subject: str, destination: str, all_rows: bool = False, with_rows: bool = False) -> int:
    from bakeoff.handoff.confirmed import ConfirmedModel
    from bakeoff.handoff.refit import on_all_rows

    confirmed = ConfirmedModel.latest_in(Path(subject))
    refitted = "It has now seen the holdout, whose score belongs to the earlier fit." if all_rows else None
    return _export(confirmed, destination, with_rows, on_all_rows if all_rows else None, refitted)


@command(
    "RUN DATA --out DIR",
    RUN_FOLDER,
    Argument("rows", metavar="DATA", help=f"{TABLE}, with all the labelled rows to learn from."),
    Argument("--out", metavar="DIR", required=True, help="The folder for the new export."),
    WITH_ROWS,
    summary="Fit the confirmed model again on a newer table, and export it.",
)
def refit(subject: str, rows: str, out: str, with_rows: bool = False, **options: Any) -> int:
    from bakeoff.handoff.confirmed import ConfirmedModel
    from bakeoff.handoff.refit import on_new_table

    confirmed = ConfirmedModel.latest_in(Path(subject).expanduser())
    untested = (
        "The confirmed score is not this model's. Test it on rows that neither model saw: "
        f"bakeoff check DATA --current MODEL {flag('candidate', out)} {flag('target', confirmed.result.plan.target)}"
    )
    return _export(confirmed, out, with_rows, partial(on_new_table, source=rows, given=options), untested)


def _export(
    confirmed: "ConfirmedModel",
    destination: str,
    with_rows: bool,
    fit_again: Callable[..., Any] | None,
    caution: str | None,
) -> int:
    from bakeoff.handoff.export import EXPORTED_FILES, export_model, require_ours

    folder = Path(destination).expanduser()
    confirmed.require_leave(with_rows=with_rows)
    require_ours(folder)
    confirmed = fit_again(confirmed) if fit_again else confirmed
    notes = export_model(confirmed, folder)
    again = f", fitted again on {counted(len(confirmed.refit.rows), 'row')}," if confirmed.refit else ""
    done = f"Exported {confirmed.name!r}{again} to {destination}: {listed(EXPORTED_FILES)}."
    tell((*confirmed.notes, *notes), done, confirmed.rule, caution)
    return 0


@command("RUN", RUN_FOLDER, summary="Print a standalone script that reproduces the fold scores.")
def script(subject: str) -> int:
    from bakeoff.handoff.script import write_script

    text, notes = write_script(Path(subject))
    print(text)
    tell(notes)
    return 0


MODEL = "a run folder, an export's folder, a pickle, a booster's own file, a REF, or column:NAME"


@command(
    "DATA --target COL --current MODEL [--candidate MODEL]",
    Argument("subject", metavar="DATA", help=f"{TABLE}, with labelled rows that the models have not seen."),
    FORMAT,
    Argument("--current", metavar="MODEL", help=f"The model in production: {MODEL}. Loading a pickle runs code."),
    Argument("--candidate", metavar="MODEL", help="The model that may replace it."),
    Argument("--require", choices=("no_worse", "better"), help="What the candidate must be. Default: no_worse."),
    Argument("--out", metavar="DIR", help="Also write report.html, report.md and result.json here."),
    summary="Check that a trained model is no worse than the one in production.",
)
def check(
    subject: str,
    format: Format = "text",
    current: str | None = None,
    candidate: str | None = None,
    require: Any = "no_worse",
    out: str | None = None,
    **options: Any,
) -> int:
    from bakeoff.model_check.run import run_check
    from bakeoff.plan.sources import PythonObjects
    from bakeoff.workflow import publish_into, require_own_folder

    require_own_folder(out, "check")
    run = run_check(subject, Options.of(options), PythonObjects(), current, candidate, require)
    return show(publish_into(out, run), format)


@command(
    "RUN",
    RUN_FOLDER,
    Argument("--experiment", metavar="NAME", help="The experiment. Default: MLFLOW_EXPERIMENT_NAME, or else bakeoff."),
    WITH_ROWS,
    summary="Log a run to MLflow, at MLFLOW_TRACKING_URI.",
)
def mlflow(subject: str, experiment: str | None = None, with_rows: bool = False) -> int:
    from bakeoff.handoff.tracking import log_run

    experiment = experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "bakeoff"
    run_id, has_model = log_run(Path(subject).expanduser(), experiment, with_rows=with_rows)
    print(run_id)
    model = f"Load the model from runs:/{run_id}/model" if has_model else "It has no confirmed model to log."
    tell((), f"Logged {subject} to the experiment {experiment!r}.", model)
    return 0
