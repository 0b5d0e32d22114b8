"""Which report each type of result gets. A new type needs a file here and a line in OUTLINES."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bakeoff.report.blocks import Report
from bakeoff.report.outlines.across import across_report
from bakeoff.report.outlines.bakeoff import bakeoff_report, scores_report
from bakeoff.report.outlines.check import check_report
from bakeoff.report.outlines.parity import parity_report
from bakeoff.report.outlines.plan import plan_report
from bakeoff.report.sections.overview import dated
from bakeoff.runs.results import (
    AcrossResult,
    BakeoffResult,
    BaseResult,
    CheckResult,
    ParityResult,
    PlanResult,
    ScoresResult,
)
from bakeoff.runs.stored_run import StoredRun

# Each function takes a result of its type, and the stored run that holds it.
OUTLINES: dict[type[BaseResult], Callable[[Any, StoredRun], Report]] = {
    PlanResult: plan_report,
    BakeoffResult: bakeoff_report,
    ParityResult: parity_report,
    CheckResult: check_report,
    ScoresResult: scores_report,
    AcrossResult: across_report,
}


def compose(run: StoredRun) -> Report:
    """Gather what the report of a run says, in no particular format."""
    report = OUTLINES[type(run.result)](run.result, run)
    if at := run.store.first_result_at(run.plan_id):
        report = replace(report, title=dated(report.title, at))
    return replace(report, sections=[section for section in report.sections if section.blocks])
