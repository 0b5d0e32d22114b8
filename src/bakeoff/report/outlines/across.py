"""The report on models over many data sets, from a benchmark or from another tool's scores."""

from functools import partial
from pathlib import Path
from statistics import geometric_mean

from bakeoff.notes import counted
from bakeoff.report.blocks import Bullets, LabelledValues, Paragraph, Plot, Report, Section, TableBlock, TableRow
from bakeoff.report.outlines.shared import PAGE_FILE
from bakeoff.report.plots.chart import Axis, Chart, Figure, Series
from bakeoff.report.plots.ranks import RankDiagram
from bakeoff.report.sections import across
from bakeoff.runs.results import AcrossResult
from bakeoff.runs.stored_run import StoredRun


def across_report(result: AcrossResult, run: StoredRun) -> Report:
    warnings = [*across.failures(result), *(note.message for note in result.notes if note.level == "warning")]
    remarks = [note.message for note in result.notes if note.level == "info"]
    software = ", ".join(f"{name} {version}" for name, version in result.environment.versions.items())
    sections = [
        Section("Ranks", across.ranks(result)),
        Section("Pairs", [*across.pairs(result), *across.matrix(result)]),
        Section("Scores", across.scores(result)),
        Section("Time", [Plot(partial(_against_time, result))]),
        Section("Notes", [Bullets(remarks)] if remarks else [], folded=True),
        Section("Methods", [across.methods(result)], folded=True),
        Section("Provenance", [*_runs(result), LabelledValues([("Software", software)])], folded=True),
    ]
    design = [counted(len(result.across.models), "model"), across.metrics_in_words(result)]
    if result.fitted:
        design.append(across.tuning_in_words(result))
    onward = "Files", "--out DIR writes the page, the table as LaTeX and the diagram as SVG"
    if result.plan.out is not None:
        onward = "Report", f"{Path(result.plan.out) / PAGE_FILE} (also table.tex and ranks.svg)"
    return Report(
        f"{'Benchmark' if result.fitted else 'Scores'}: {counted(len(result.tables), 'data set')}",
        "; ".join(design),
        sections,
        answer=[across.answer(result), Plot(partial(_diagram, result))],
        warnings=[Paragraph(text, "warning", "Warning:") for text in warnings],
        digest=across.ranks(result),
        notes=remarks,
        onward=[onward],
    )


def _diagram(result: AcrossResult) -> Figure:
    caption = (
        "The best models are on the left. A bar joins the models at its dots, among which the pairwise tests find no "
        "difference. That does not show that they are equal."
    )
    return Figure("Critical-difference diagram", caption, [RankDiagram.of(result.across)])


def _against_time(result: AcrossResult) -> Figure | None:
    """Plot mean rank against time, over the data sets on which every model that was ever timed has a time."""
    timed = [one for one in result.across.models if any(table.scores[one.name].fit_seconds for table in result.tables)]
    tables = [table for table in result.tables if all(table.scores[one.name].fit_seconds for one in timed)]
    if not timed or not tables:
        return None
    series = []
    for style, model in enumerate(timed):
        seconds = geometric_mean(table.scores[model.name].fit_seconds or 0 for table in tables)
        series.append(Series([(seconds, model.mean_rank)], "marks", style, model.name))
    ranks = Axis("mean rank (lower is better)", limits=(1, len(result.across.models)))
    caption = (
        "The best place is the bottom left. The time is that of one fit, without the search for its settings, as a "
        f"geometric mean over the {counted(len(tables), 'data set')} on which all these models ran."
    )
    return Figure("Score against time", caption, [Chart("", Axis("seconds to fit", "log"), ranks, series)])


def _runs(result: AcrossResult) -> list[TableBlock]:
    rows = [
        TableRow([table.name, f"{run.rows:,}", f"{run.sealed_rows:,}", run.folds, run.folder or "none"])
        for table in result.tables
        if (run := table.run)
    ]
    return [TableBlock(["data set", "rows", "sealed", "folds", "run folder"], rows, words=(0, 3, 4))] if rows else []
