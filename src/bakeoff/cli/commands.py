"""
The commands that compare without choosing a model to hand on, and the list of all commands in the order of --help.

--help imports every command, so each imports what does the work inside its function, and not at the top of its file.
"""

from pathlib import Path
from typing import Any

from bakeoff.cli.command import FORMAT, TABLE, Argument, Format, command, show
from bakeoff.cli.handoff import check, export, mlflow, predict, refit, script
from bakeoff.cli.run import confirm, plan, report, run
from bakeoff.errors import InputError
from bakeoff.notes import Note
from bakeoff.options import BENCHMARK_DEFAULTS, PARITY_DEFAULTS, Options


@command(
    "DATA --mine REF --baseline REF",
    Argument("subject", metavar="DATA", help=f"{TABLE}. It may also be a suite's .toml file."),
    FORMAT,
    Argument("--mine", metavar="REF", help="Your model, such as path/to/file.py:Name."),
    Argument("--baseline", metavar="REF", help="The model to match, such as sklearn.linear_model:Ridge."),
    summary="Check that your model matches a library's.",
    defaults=PARITY_DEFAULTS,
    fits=True,
)
def parity(
    subject: str,
    format: Format = "text",
    mine: str = "",
    baseline: str = "",
    notes: tuple[Note, ...] = (),
    **options: Any,
) -> int:
    from bakeoff import workflow
    from bakeoff.benchmarking.suite_file import run_parity_suite
    from bakeoff.parity_check.verdict import BASELINE, MINE
    from bakeoff.plan.sources import PythonObjects
    from bakeoff.report.suite import render_suite
    from bakeoff.request import Request
    from bakeoff.runs.folder import default_parity_folder

    if Path(subject).suffix.lower() == ".toml" and not (mine or baseline):
        results = run_parity_suite(Path(subject), options)
        print(render_suite(results, format))
        return 0 if all(run.result.succeeded for run in results.values()) else 1
    if not (mine and baseline):
        remedy = "For example: --mine my_model.py:MyLogReg --baseline sklearn.linear_model:LogisticRegression"
        raise InputError("parity needs both --mine and --baseline, or a suite's .toml file.", remedy)
    objects = PythonObjects(models={MINE: mine, BASELINE: baseline})
    request = Request.for_parity(subject, options, objects, default_folder=default_parity_folder, notes=notes, log=True)
    return show(workflow.run(request, workflow.plan_for(request)), format)


@command(
    "SUITE.toml",
    Argument("subject", metavar="SUITE.toml", help="The models, and a [datasets.NAME] section for each table."),
    FORMAT,
    summary="Compare models over many tables. Repeat the command to resume it.",
    defaults=BENCHMARK_DEFAULTS,
    fits=True,
)
def benchmark(subject: str, format: Format = "text", notes: tuple[Note, ...] = (), **options: Any) -> int:
    from bakeoff.benchmarking.suite_file import run_benchmark_suite

    return show(run_benchmark_suite(Path(subject), options, notes), format)


DIRECTIONS = (
    Argument("--higher-is-better", action="store_true", help="The scores are gains, such as accuracy."),
    Argument(
        "--lower-is-better", dest="higher_is_better", action="store_false", help="The scores are losses, such as RMSE."
    ),
)


@command(
    "FILE",
    Argument(
        "subject", metavar="FILE", help="A table of scores, with a row for each score or a column for each model."
    ),
    FORMAT,
    summary="Judge scores from any tool, over folds or over data sets.",
    alternatives=DIRECTIONS,
)
def scores(subject: str, format: Format = "text", higher_is_better: bool | None = None, **options: Any) -> int:
    from bakeoff.score_import.judge import judge_scores
    from bakeoff.workflow import publish_into

    given = Options.of(options)
    judged = judge_scores(subject, given, higher_is_better)
    return show(judged if given.dataset is None else publish_into(given.out, judged), format)


COMMANDS = (run, plan, confirm, report, predict, export, refit, script, check, mlflow, parity, benchmark, scores)
