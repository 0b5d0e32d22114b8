"""The sections of --by: each model's score in each segment, and whether the choice treats the segments alike."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

import numpy as np

from bakeoff.decision.rates import EXCESS, SELECTING
from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.means import R2
from bakeoff.notes import figure
from bakeoff.report.blocks import Block, Paragraph, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, percent
from bakeoff.report.view import BakeoffView
from bakeoff.runs.descriptions import SegmentScore

# By level, each model's score.
Levels = Mapping[str, Mapping[str, SegmentScore]]
TITLES = {
    "selected": "share selected",
    "tpr": "true positive rate",
    "fpr": "false positive rate",
    "mean_predicted": "mean predicted",
    "mean_actual": "mean actual",
    EXCESS: "mean of predicted less actual",
}


def segments(view: BakeoffView) -> list[Section]:
    """Make a section for each column of --by."""
    columns: dict[str, dict[str, dict[str, SegmentScore]]] = {}
    for score in view.result.segments:
        columns.setdefault(score.column, {}).setdefault(score.level, {})[score.model] = score
    how_to_read = Paragraph(
        f"Each score pools a segment's test predictions, and no sealed row. The {view.level} intervals allow "
        "for the number of segments and models. They can overlap where one model is clearly better on the same rows.",
        "aside",
    )
    sections = []
    for column, levels in columns.items():
        said = _against_overall(view, column, levels)
        blocks: list[Block] = [*map(Paragraph, said), _segment_table(view, column, levels), how_to_read]
        sections.append(Section(f"{view.title} by {column}", blocks, gist=said[0] if said else ""))
        sections += _rates([one for scores in levels.values() if (one := scores.get(view.decision.model or ""))])
    return sections


def _segment_table(view: BakeoffView, column: str, levels: Levels) -> TableBlock:
    digits, rows = view.digits(), []
    models = sorted(next(iter(levels.values())), key=lambda name: (view.is_dummy(name), name != view.decision.model))

    def cell(score: SegmentScore) -> str:
        return "undefined" if score.value is None else digits.with_interval(score.value, score.low, score.high)

    for level, scores in levels.items():
        remarks = dict.fromkeys(score.remark for score in scores.values() if score.remark)
        cells = [level, f"{scores[models[0]].rows:,}", *(cell(scores[name]) for name in models)]
        rows.append(TableRow(cells, list(remarks)))
    return TableBlock([column, "rows", *models], rows)


def _against_overall(view: BakeoffView, column: str, levels: Levels) -> list[str]:
    """Set the choice's range over the segments beside its overall score, and say why it can be lower in them."""
    if (choice := view.decision.model) is None:
        return []
    scored = [(one.value, one.rows, level) for level in levels if (one := levels[level][choice]).value is not None]
    if len(scored) < 2:
        return []
    values, rows, _ = zip(*scored, strict=True)
    overall, digits = view.values(choice, view.decision.round).mean(), view.digits()
    low, high = (f"{digits.plain(value)} ({level})" for value, _, level in (min(scored), max(scored)))
    said = [f"For {choice}, {view.title} is {digits.plain(overall)} overall, and {low} to {high} by {column}."]
    scorer = stored_metric(view.metric.name, view.plan.task)
    rewards_separating = scorer is not None and (scorer is R2 or (scorer.needs == "ranking" and not scorer.is_row_mean))
    if rewards_separating and overall - np.average(values, weights=rows) > view.margin:
        said.append(
            "That can happen when the segments differ in their outcomes: the overall score gets credit for telling "
            "the segments apart, and a score within one does not. If you act within a segment, expect its own score."
        )
    return said


def _rates(segments: Sequence[SegmentScore]) -> list[Section]:
    """Describe one model's rates in the segments of one column, if it has any."""
    if not segments or not (names := list(segments[0].rates or ())):
        return []

    def cell(segment: SegmentScore, name: str) -> str:
        ends = [_shown(end, segment) for end in (segment.rate_intervals or {}).get(name, ())]
        return _shown(_rate(segment, name), segment) + (f" [{', '.join(ends)}]" if ends else "")

    rows = [TableRow([one.level, *(cell(one, name) for name in names)]) for one in segments]
    column, gap = segments[0].column, largest_gap(segments)
    table = TableBlock([column, *(TITLES[name] for name in names)], rows)
    return [Section(f"Rates by {column}", [Paragraph(gap), table], gist=gap)]


def largest_gap(segments: Sequence[SegmentScore]) -> str:
    column, model = segments[0].column, segments[0].model
    if not (gaps := list(_clear_gaps(segments))):
        return f"No gap in {model}'s rates between the segments of {column} is beyond chance, though one may exist."
    _, name, *sides = max(gaps, key=lambda gap: gap[0])
    more, less = (f"{_shown(_rate(one, name), one)} where {column} is {one.level}" for one in sides)
    return f"The largest gap beyond chance is in {model}'s {TITLES[name]}: {more}, against {less}."


def _clear_gaps(segments: Sequence[SegmentScore]) -> Iterator[tuple[float, str, SegmentScore, SegmentScore]]:
    """Yield each gap that is wider than the two intervals' reaches, added as variances are (Newcombe, 1998)."""
    for name in (*SELECTING, EXCESS):
        known = [(one, _rate(one, name), ends) for one in segments if (ends := (one.rate_intervals or {}).get(name))]
        for (a, more, (low, _)), (b, less, (_, high)) in permutations(known, 2):
            if more - less > math.hypot(more - low, high - less):
                yield more - less, name, a, b


def _rate(segment: SegmentScore, name: str) -> float:
    rates = {key: math.nan if value is None else value for key, value in (segment.rates or {}).items()}
    return rates["mean_predicted"] - rates["mean_actual"] if name == EXCESS else rates[name]


def _shown(value: float, segment: SegmentScore) -> str:
    return MISSING if math.isnan(value) else percent(value) if "selected" in (segment.rates or ()) else figure(value)
