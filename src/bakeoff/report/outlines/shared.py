"""The sections that several kinds of report share, each a table with its plots."""

from datetime import date
from functools import partial
from pathlib import Path

from bakeoff.notes import listed
from bakeoff.report.blocks import Block, Plot, Section
from bakeoff.report.plots import of_curves, of_predictions, of_scores
from bakeoff.report.sections import budget, pairs, scores
from bakeoff.report.sections.checklist import checklist
from bakeoff.report.sections.methods import methods
from bakeoff.report.sections.provenance import provenance
from bakeoff.report.view import BakeoffView, ComparisonView, PlanView, RunView
from bakeoff.runs.stored_run import StoredRun

PAGE_FILE = "report.html"


def title(kind: str, view: PlanView) -> str:
    table = f" in {source}" if (source := view.result.data.source) else ""
    return f"{kind}: {view.plan.target or view.plan.task}{table}"


def dated(title: str, day: date) -> str:
    return f"{title}, {day.day} {day:%B %Y}"


def mean_scores(view: ComparisonView) -> Section:
    return Section("Scores", scores.means(view))


def comparisons(view: ComparisonView) -> Section:
    against_dummy = pairs.against_dummy(view) if isinstance(view, BakeoffView) else []
    return Section("Paired differences", [*pairs.comparisons(view), *against_dummy], folded=True)


def periods(view: RunView) -> Section:
    return Section("By period", [Plot(partial(of_scores.periods, view)), *scores.by_period(view)])


def behaviour(view: RunView, run: StoredRun) -> list[Section]:
    """Show what the models lean on, what they predict, and what that costs."""
    first, gist = next(iter(budget.importance_rounds(view)), None), ""
    if main := [row.column for row in view.result.importance if row.model == first and (row.mean or 0) > 0]:
        gist = f"{first} leans most on {listed(main[:3])}."
    return [
        Section("What the model does with its main columns", [Plot(partial(of_curves.curves, run, view))]),
        Section("Importance", [Plot(partial(of_scores.importance, view)), *budget.importance(view)], gist=gist),
        Section("Predictions", [Plot(partial(of_predictions.predictions, run, view))]),
        Section("Costs", [Plot(partial(of_scores.costs, view))], folded=True),
    ]


def tuning_budget(view: RunView) -> Section:
    return Section("Budget", [*budget.budget(view), Plot(partial(of_scores.trials, view))], folded=True)


def each_fold(view: ComparisonView) -> Section:
    return Section(f"Each {view.fold_word}: {view.title}", scores.by_fold(view), folded=True)


def for_review(view: RunView) -> list[Section]:
    parts: dict[str, Block] = {"Checklist": checklist(view), "Methods": methods(view), "Provenance": provenance(view)}
    return [Section(title, [block], folded=True) for title, block in parts.items()]


def where_the_page_is(folder: Path | None) -> list[tuple[str, str]]:
    return [] if folder is None else [("Report", str(folder / PAGE_FILE))]
