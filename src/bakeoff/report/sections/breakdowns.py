"""The scores broken down: by segment, by tenth of the ranking, and by the number of training rows."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.means import R2
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prices import prices_of
from bakeoff.metrics.top_share import DECILES, TopCounts, TopShareScorer, lift, precision, recall, top_deciles
from bakeoff.report.blocks import Block, Paragraph, Plot, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, NumberFormat, percent
from bakeoff.report.plots import of_scores
from bakeoff.report.sections.groups import rates_by_group
from bakeoff.report.view import BakeoffView
from bakeoff.runs.descriptions import Forecast, SegmentScore
from bakeoff.runs.stored_run import StoredRun

# By level, each model's score.
Levels = Mapping[str, Mapping[str, SegmentScore]]

OF_THE_CHOICE = {
    "yes": "More rows would probably help {model}: with about {rows:,} in the table, it should improve by more than "
    "the margin.",
    "no": "More rows would probably not help {model}: with about {rows:,} in the table, it should improve by less than "
    "the margin.",
    "cannot_tell": "The curve cannot tell whether more rows would help {model}: it is too noisy or too short.",
}
OF_A_RIVAL = {
    "yes": "Revisit {model} at about {rows:,} rows: it would probably be ahead of {rival} there.",
    "no": "Up to about {rows:,} rows, {model} would probably not beat {rival} by more than the margin.",
    "cannot_tell": "The curve cannot tell whether {model} would beat {rival} later: revisit it at about {rows:,} rows.",
}
ALREADY_AHEAD = "{model} is ahead of {rival} already, and would probably still be at about {rows:,} rows."


def segments(view: BakeoffView) -> list[Section]:
    """Make a section for each column of --by."""
    columns: dict[str, dict[str, dict[str, SegmentScore]]] = {}
    for score in view.result.segments:
        columns.setdefault(score.column, {}).setdefault(score.level, {})[score.model] = score
    how_to_read = Paragraph(
        f"Each score pools a segment's out-of-fold predictions, and no sealed row. The {view.level} intervals allow "
        "for the number of segments and models. They can overlap where one model is clearly better on the same rows.",
        "aside",
    )
    sections = []
    for column, levels in columns.items():
        said = _against_overall(view, column, levels)
        blocks: list[Block] = [*map(Paragraph, said), _segment_table(view, column, levels), how_to_read]
        sections.append(Section(f"{view.title} by {column}", blocks, gist=said[0] if said else ""))
        sections += rates_by_group(
            [one for scores in levels.values() if (one := scores.get(view.decision.model or ""))]
        )
    return sections


def _segment_table(view: BakeoffView, column: str, levels: Levels) -> TableBlock:
    digits, rows = view.digits(), []
    models = sorted(next(iter(levels.values())), key=lambda name: (view.is_dummy(name), name != view.decision.model))

    def cell(score: SegmentScore) -> str:
        if score.value is None:
            return "undefined"
        interval = "" if score.low is None else f" {digits.interval(score.low, score.high, sign='')}"
        return digits.plain(score.value) + interval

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
    scorer = _scorer(view)
    rewards_separating = scorer is not None and (scorer is R2 or (scorer.needs == "ranking" and not scorer.is_row_mean))
    if rewards_separating and overall - np.average(values, weights=rows) > view.margin:
        said.append(
            "That can happen when the segments differ in their outcomes: the overall score gets credit for telling "
            "the segments apart, and a score within one does not. If you act within a segment, expect its own score."
        )
    return said


def gains(view: BakeoffView, run: StoredRun) -> Section:
    """Tabulate the choice by tenth of its ranking. It is fine print unless the metric is about whom to act on."""
    choice, scorer = view.decision.model, _scorer(view)
    if choice is None or view.plan.task != "binary":
        return Section("Gains")
    by_fold = [top_deciles(*scored) for scored in run.scored_folds(choice, view.decision.round)]
    if not by_fold or not all(by_fold):
        return Section("Gains")

    def mean(formula: Callable[[TopCounts], np.ndarray]) -> np.ndarray:
        return np.mean([formula(tops) for tops in by_fold if tops], axis=0)

    columns = {
        "top": [f"{decile / DECILES:.0%}" for decile in range(1, DECILES + 1)],
        "are positive": list(map(percent, mean(precision))),
        "of all positives": list(map(percent, mean(recall))),
        "lift": list(map(NumberFormat(2).plain, mean(lift))),
        "lift of this tenth": list(map(NumberFormat(2).plain, DECILES * np.diff(mean(recall), prepend=0))),
    }
    text = (
        f"What acting on the rows that {choice} scores highest would bring, as a mean over the folds. Lift is how many "
        f"times more {view.plan.positive!r} rows they hold than as many rows picked at random."
    )
    if prices := prices_of(scorer):
        profits = 1000 * mean(prices)
        columns["profit"] = list(map(NumberFormat.for_scores(profits).plain, profits))
        text += " Profit is for each 1,000 rows of the whole table, at the metric's prices."
    table = TableBlock(list(columns), [TableRow(cells) for cells in zip(*columns.values(), strict=True)])
    is_about_acting = prices is not None or isinstance(scorer, TopShareScorer)
    return Section("Gains", [table, Paragraph(text, "aside")], folded=not is_about_acting)


def learning_curve(view: BakeoffView) -> Section:
    if not (points := view.result.learning_curve):
        return Section("Learning curve")
    digits, models = view.digits(), list(dict.fromkeys(point.model for point in points))
    cells = {(point.rows, point.model): digits.with_spread(np.array(point.scores)) for point in points}
    rows = [
        TableRow([f"{size:,}", *(cells.get((size, name), MISSING) for name in models)])
        for size in sorted({point.rows for point in points})
    ]
    text = f"{view.title} ± sd over the first repeat's folds, at default settings."
    if view.result.forecasts and (view.is_timed or view.plan.group):
        more = "a longer history" if view.is_timed else "more groups"
        text += f" More rows here means {more}, and such forecasts were checked only on independent rows."
    sentences = [_in_words(forecast, view) for forecast in view.result.forecasts]
    if sentences and (choice := view.decision.model) != (drawn := view.result.forecasts[0].model):
        sentences[0] = f"{choice} has no curve, so {drawn}, the best that has one, stands in. {sentences[0]}"
    blocks: list[Block] = [Paragraph(" ".join(sentences))] if sentences else []
    blocks += [Plot(partial(of_scores.learning_curve, view)), TableBlock(["trained on", *models], rows)]
    revisits = [sentence for sentence in sentences[1:] if sentence.startswith("Revisit")]
    return Section("Learning curve", [*blocks, Paragraph(text, "aside")], gist=" ".join(sentences[:1] + revisits[:1]))


def _in_words(forecast: Forecast, view: BakeoffView) -> str:
    if forecast.rival is None:
        return OF_THE_CHOICE[forecast.answer].format(**vars(forecast))
    today = {point.model: point.mean for point in view.result.learning_curve if point.share == 1}
    lead = (today[forecast.model] - today[forecast.rival]) * view.metric.sign
    sentence = ALREADY_AHEAD if forecast.answer == "yes" and lead > view.margin else OF_A_RIVAL[forecast.answer]
    return sentence.format(**vars(forecast))


def _scorer(view: BakeoffView) -> Scorer | None:
    return stored_metric(view.metric.name, view.plan.task)
