"""The sections that several kinds of report share, each a table with its plots."""

from datetime import date
from functools import partial
from pathlib import Path

from bakeoff.report.blocks import Plot, Section
from bakeoff.report.plots import of_curves, of_predictions, of_scores
from bakeoff.report.sections import budget, pairs, scores
from bakeoff.report.sections.checklist import checklist
from bakeoff.report.sections.methods import methods
from bakeoff.report.sections.provenance import provenance
from bakeoff.report.view import ComparisonView, PlanView, RunView
from bakeoff.runs.stored_run import StoredRun

PAGE_FILE = "report.html"


def title(kind: str, view: PlanView) -> str:
    table = f" in {source}" if (source := view.result.data.source) else ""
    return f"{kind}: {view.plan.target or view.plan.task}{table}"


def dated(title: str, day: date) -> str:
    return f"{title}, {day.day} {day:%B %Y}"


def mean_scores(view: ComparisonView) -> Section:
    return Section("Scores", *scores.means(view))


def comparisons(view: ComparisonView) -> Section:
    if not (blocks := pairs.comparisons(view)):
        return Section("Paired differences")
    plots = [Plot(partial(of_scores.differences, view)), Plot(partial(of_scores.fold_scores, view))]
    return Section("Paired differences", blocks, [pairs.how_to_read(view), *plots])


def periods(view: RunView) -> Section:
    return Section("By period", scores.by_period(view), [Plot(partial(of_scores.periods, view))])


def importance(view: RunView) -> Section:
    return Section("Importance", budget.importance(view), [Plot(partial(of_scores.importance, view))])


def costs_and_predictions(view: RunView, run: StoredRun) -> Section:
    plots = [Plot(partial(of_scores.costs, view)), Plot(partial(of_predictions.predictions, run, view))]
    plots.append(Plot(partial(of_curves.curves, run, view)))
    return Section("Costs and predictions", more=plots)


def tuning_budget(view: RunView) -> Section:
    return Section("Budget", more=[*budget.budget(view), Plot(partial(of_scores.trials, view))])


def each_fold(view: ComparisonView) -> Section:
    return Section(fold_title(view), more=scores.by_fold(view))


def fold_title(view: ComparisonView) -> str:
    return f"Each fold: {view.title}"


def for_review(view: RunView) -> list[Section]:
    return [
        Section("Checklist", more=[checklist(view)]),
        Section("Methods", more=[methods(view)]),
        Section("Provenance", more=[provenance(view)]),
    ]


def where_the_rest_is(folder: Path | None) -> tuple[str, str]:
    """Give the closing line that leads from the terminal to the whole report."""
    if folder is None:
        return "More", "a notebook shows the whole report, and out= writes it to a folder"
    return "Report", f"{folder / PAGE_FILE} (also report.md, result.json and scores.csv)"
