"""The report of a check of trained models, which is short enough for a pull request."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import groupby

from bakeoff.notes import counted, figure, listed
from bakeoff.report.blocks import Block, LabelledValues, Paragraph, Plot, Report, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, NumberFormat, percent
from bakeoff.report.plots.chart import Axis, Figure, IntervalChart, IntervalRow
from bakeoff.report.sections import overview
from bakeoff.report.sections.answer import pointer_to_warnings
from bakeoff.report.sections.overview import dated
from bakeoff.report.view import ResultView
from bakeoff.runs.checks import CANDIDATE, CURRENT, Check, SegmentGap
from bakeoff.runs.results import CheckResult
from bakeoff.runs.stored_run import StoredRun

OUTCOMES = {"better": "better", "no_worse": "no worse", "not_shown": "not shown", "worse": "worse"}
SEGMENTS_NAMED, SEGMENTS_DRAWN = 5, 12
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
    title = f"Check: {result.plan.target}" + (f" in {result.data.source}" if result.data.source else "")
    verdict = Paragraph(
        " ".join([check.summary, *pointer_to_warnings(view)]),
        "verdict" if check.holds else "verdict unmet",
        _lead(check),
    )
    return Report(
        dated(title, date.fromisoformat(result.judged_on)) if result.judged_on else title,
        _design(view, result),
        sections,
        answer=[verdict, LabelledValues(list(_findings(view, check, digits))), Plot(partial(_picture, view, check))],
        warnings=overview.warnings(view),
        digest=[scores, *ranges],
        notes=overview.further_notes(view),
    )


def _lead(check: Check) -> str:
    if check.outcome is None or len(check.scores) == 1:
        return f"The model {'passed' if check.holds else 'failed'}."
    if check.holds:
        return f"The candidate passed: it is {OUTCOMES[check.outcome]}."
    required = "better" if check.require == "better" else "no worse"
    return f"The candidate failed: it is {'worse' if check.outcome == 'worse' else f'not shown to be {required}'}."


def _findings(view: ResultView, check: Check, digits: NumberFormat) -> Iterator[tuple[str, str]]:
    each = [f"{digits.plain(one.value)} for the {one.model} model ({one.source})" for one in check.scores]
    guess = "" if check.guessing is None else f", against {digits.plain(check.guessing)} for guessing"
    yield "How good", f"{view.title} is {listed(each)}{guess}."
    if check.low is not None:
        gap, interval = _gap_cells(check, check, digits)
        said = f"{CANDIDATE} − {CURRENT} is {gap}, with a {view.level} interval of {interval}"
        yield "How sure", f"{said}. The margin is {figure(check.margin)}."
    if check.segments:
        worse = [f"{one.column} is {one.level}" for one in check.worse_segments]
        named = worse[:SEGMENTS_NAMED] + ([f"in {len(worse) - SEGMENTS_NAMED} more"] if worse[SEGMENTS_NAMED:] else [])
        where = f"where {listed(named)}" if worse else f"in none of the {len(check.segments)}"
        where = "in every one" if len(worse) == len(check.segments) else where
        yield "Segments", f"The candidate is clearly worse {where}."
    if check.next_step:
        yield "Next", check.next_step


def _gap_cells(gap: Check | SegmentGap, check: Check, digits: NumberFormat) -> list[str]:
    fine = digits.for_interval(gap.low or 0, gap.high or 0, check.margin)
    return [fine.signed(gap.difference), fine.interval(gap.low, gap.high)]


def _picture(view: ResultView, check: Check) -> Figure | None:
    segments = check.segments if len(check.segments) <= SEGMENTS_DRAWN else check.worse_segments[:SEGMENTS_DRAWN]
    gaps: dict[str, Check | SegmentGap] = {"all rows": check}
    gaps |= {f"{one.column} is {one.level}": one for one in segments}
    bars = [
        IntervalRow(label, one.difference, one.low, one.high, 0 if one is check else None, OUTCOMES[one.outcome])
        for label, one in gaps.items()
        if one.outcome and one.difference is not None and one.low is not None and one.high is not None
    ]
    caption = (
        f"Each line is a {view.level} interval; the {'right' if view.metric.higher_is_better else 'left'} favours the "
        "candidate. The shaded band is the margin: a gap too small to matter."
    )
    chart = IntervalChart("", Axis(f"difference in {view.title}"), bars, check.margin)
    return Figure("The candidate against the current model", caption, [chart]) if bars else None


def _design(view: ResultView, result: CheckResult) -> str:
    plan, data = result.plan, result.data
    parts = [counted(data.rows_used, "row")]
    if plan.group:
        parts.append(f"{counted(data.units, 'group')} of {listed(plan.group)}")
    elif plan.time and data.units < data.rows_used:
        parts.append(f"{counted(data.units, 'block')} of {plan.time}")
    if left_out := sum(data.rows_left_out.values()):
        parts[0] += f", after leaving out {left_out:,}"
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
        rows.append([f"{CANDIDATE} − {CURRENT}", *_gap_cells(check, check, digits), "", ""])
    shown = len(header) if any(score.holdout is not None for score in check.scores) else 3
    return TableBlock(header[:shown], [TableRow(cells[:shown]) for cells in rows], words=(0, 4) if shown > 3 else (0,))


def _segments(view: ResultView, result: CheckResult, digits: NumberFormat) -> list[Block]:
    check, rows = result.check, []
    gaps = {(one.column, one.level): one for one in check.segments}
    for (column, level, count), scores in groupby(result.segments, lambda one: (one.column, one.level, one.rows)):
        cells = [f"{digits.plain(one.value)} {digits.interval(one.low, one.high, sign='')}" for one in scores]
        if gap := gaps.get((column, level)):
            cells += [" ".join(_gap_cells(gap, check, digits)), OUTCOMES[gap.outcome]]
        rows.append(TableRow([level, f"{count:,}", *cells], group=column))
    header = ["segment", "rows", *(score.model for score in check.scores), *(["difference", "outcome"] if gaps else [])]
    aside = f"{view.title} with its {view.level} interval. Segments do not change the verdict."
    if gaps:
        aside += f" The intervals of the differences allow for all {len(gaps)} segments."
    return [TableBlock(header, rows, words=(0, 5)), Paragraph(aside, "aside")] if rows else []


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
