"""The report of a check of trained models, which is short enough for a pull request."""

from itertools import groupby

from bakeoff.notes import counted, listed
from bakeoff.report.blocks import Block, Paragraph, Report, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, NumberFormat, percent
from bakeoff.report.sections import overview
from bakeoff.report.view import ResultView
from bakeoff.runs.checks import CANDIDATE, CURRENT, Check
from bakeoff.runs.results import CheckResult
from bakeoff.runs.stored_run import StoredRun

OUTCOMES = {"better": "better", "no_worse": "no worse", "not_shown": "not shown", "worse": "worse"}
AGREEMENT = {"agrees": "agrees", "better": "better here", "worse": "worse here", None: MISSING}


def check_report(result: CheckResult, run: StoredRun) -> Report:
    view, check = ResultView(result), result.check
    digits = NumberFormat.for_scores(score.value for score in check.scores)
    scores, drift = _scores(view, check, digits), _drift(result)
    ranges = [Paragraph(one.interval.in_words, lead=f"{one.model.title()}:") for one in check.scores if one.interval]
    sections = [
        Section("Scores", [scores, *ranges]),
        Section("Segments", _segments(view, result, digits)),
        Section("Drift", drift, gist=" ".join(one.text for one in drift if one.tone == "plain")),
        overview.remarks(view),
    ]
    table = f" in {result.data.source}" if result.data.source else ""
    return Report(
        f"Check: {result.plan.target}{table}",
        _design(view, result),
        sections,
        answer=[Paragraph(check.summary, "verdict" if check.holds else "verdict unmet", _lead(check))],
        warnings=overview.warnings(view),
        digest=[scores, *ranges],
        notes=overview.news(view),
    )


def _lead(check: Check) -> str:
    if check.outcome is None:
        return ""
    outcome = "not shown to be better" if check.outcome == "no_worse" and not check.holds else OUTCOMES[check.outcome]
    return f"{'Passed' if check.holds else 'Failed'}: {outcome}."


def _design(view: ResultView, result: CheckResult) -> str:
    plan, data = result.plan, result.data
    parts = [counted(data.rows_used, "row")]
    if plan.group:
        parts.append(f"{counted(data.units, 'group')} of {listed(plan.group)}")
    elif plan.time and data.units < data.rows_used:
        parts.append(f"{counted(data.units, 'block')} of {plan.time}")
    if plan.weight:
        parts.append(f"weighted by {plan.weight}")
    if plan.positive:
        parts.append(f"positive class {plan.positive}")
    return "; ".join([*parts, f"{view.title}, {view.direction}"])


def _scores(view: ResultView, check: Check, digits: NumberFormat) -> TableBlock:
    header = ["model", view.title, f"{view.level} interval", "its holdout", "agreement"]
    rows = [
        [
            f"{score.model} ({score.source})",
            digits.plain(score.value),
            digits.interval(score.low, score.high, sign=""),
            digits.plain(score.holdout),
            AGREEMENT[score.agreement],
        ]
        for score in check.scores
    ]
    if check.difference is not None:
        fine = digits.for_interval(check.low or 0, check.high or 0, check.margin)
        gap = [fine.signed(check.difference), fine.interval(check.low, check.high)]
        rows.append([f"{CANDIDATE} − {CURRENT}", *gap, "", ""])
    shown = len(header) if any(score.holdout is not None for score in check.scores) else 3
    return TableBlock(header[:shown], [TableRow(cells[:shown]) for cells in rows], words=(0, 4) if shown > 3 else (0,))


def _segments(view: ResultView, result: CheckResult, digits: NumberFormat) -> list[Block]:
    rows = []
    for (column, level, count), scores in groupby(result.segments, lambda one: (one.column, one.level, one.rows)):
        cells = (f"{digits.plain(one.value)} {digits.interval(one.low, one.high, sign='')}" for one in scores)
        rows.append(TableRow([level, f"{count:,}", *cells], group=column))
    if not rows:
        return []
    header = ["segment", "rows", *(score.model for score in result.check.scores)]
    aside = f"{view.title} with its {view.level} interval. Segments do not change the verdict."
    return [TableBlock(header, rows), Paragraph(aside, "aside")]


def _drift(result: CheckResult) -> list[Paragraph]:
    blocks = []
    for model, columns in groupby(result.drift, lambda one: one.model):
        if drifted := [f"{one.column} ({percent(one.shift)})" for one in columns if one.beyond_noise]:
            blocks.append(Paragraph(f"Since the {model} model was trained, these drifted most: {listed(drifted)}."))
        else:
            blocks.append(Paragraph(f"No column has drifted beyond noise since the {model} model was trained."))
    if any(one.beyond_noise for one in result.drift):
        aside = "Each figure is the share of rows that would have to move for the column to look as it did."
        blocks.append(Paragraph(aside, "aside"))
    return blocks
