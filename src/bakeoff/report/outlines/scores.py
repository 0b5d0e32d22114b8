"""The report on fold scores that another tool made."""

from datetime import date

from bakeoff.notes import counted
from bakeoff.report.blocks import LabelledValues, Report, Section
from bakeoff.report.outlines import shared
from bakeoff.report.sections import opening
from bakeoff.report.sections.answer import answer
from bakeoff.report.sections.provenance import software
from bakeoff.report.view import ComparisonView
from bakeoff.runs.results import ScoresResult
from bakeoff.runs.stored_run import StoredRun


def scores_report(result: ScoresResult, run: StoredRun) -> Report:
    view = ComparisonView(result)
    sections = [
        answer(view),
        opening.cautions(view),
        opening.decision(view),
        shared.mean_scores(view),
        shared.comparisons(view),
        opening.remarks(view),
        shared.each_fold(view),
        Section("Provenance", more=[LabelledValues([software(view)])]),
    ]
    design = f"{counted(len(view.models), 'model')} · {opening.count_of_folds(view)} · {view.direction}"
    onward = [("More", "--format md prints the whole report, with the score on each fold")]
    title = f"Scores: {view.title}" + (f" in {result.source}" if result.source else "")
    if result.judged_on:
        title = shared.dated(title, date.fromisoformat(result.judged_on))
    return Report(title, design, sections, onward=onward)
