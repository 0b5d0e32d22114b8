"""The scores broken down: by tenth of the ranking, by the number of training rows, and by shuffled column."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.prices import prices_of
from bakeoff.metrics.top_share import DECILES, TopCounts, TopShareScorer, lift, precision, recall, top_deciles
from bakeoff.notes import listed
from bakeoff.report.blocks import Block, Paragraph, Plot, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, NumberFormat, percent
from bakeoff.report.plots.chart import Axis, Chart, Figure, IntervalChart, IntervalRow, Series
from bakeoff.report.view import BakeoffView, RunView
from bakeoff.runs.descriptions import Forecast, Importance
from bakeoff.runs.stored_run import StoredRun

MOST_COLUMNS_DRAWN = 10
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


def gains(view: BakeoffView, run: StoredRun) -> Section:
    """Tabulate the choice by tenth of its ranking. It is fine print unless the metric is about whom to act on."""
    choice, scorer = view.decision.model, stored_metric(view.metric.name, view.plan.task)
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
        f"What acting on the rows that {choice} scores highest would bring, as a mean over the {view.terms.fold}s. "
        f"Lift is how many times more {view.plan.positive!r} rows they hold than as many rows picked at random."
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
    text = f"{view.title} ± sd over {view.terms.first_repeat}, at default settings."
    if view.result.forecasts and (view.is_timed or view.plan.group):
        more = "a longer history" if view.is_timed else "more groups"
        text += f" More rows here means {more}, and such forecasts were checked only on independent rows."
    sentences = [_in_words(forecast, view) for forecast in view.result.forecasts]
    if sentences and (choice := view.decision.model) != (drawn := view.result.forecasts[0].model):
        sentences[0] = f"{choice} has no curve, so {drawn}, the best that has one, stands in. {sentences[0]}"
    blocks: list[Block] = [Paragraph(" ".join(sentences))] if sentences else []
    blocks += [Plot(partial(_by_rows, view)), TableBlock(["trained on", *models], rows)]
    revisits = [sentence for sentence in sentences[1:] if sentence.startswith("Revisit")]
    return Section("Learning curve", [*blocks, Paragraph(text, "aside")], gist=" ".join(sentences[:1] + revisits[:1]))


def _in_words(forecast: Forecast, view: BakeoffView) -> str:
    if forecast.rival is None:
        return OF_THE_CHOICE[forecast.answer].format(**vars(forecast))
    today = {point.model: point.mean for point in view.result.learning_curve if point.share == 1}
    lead = (today[forecast.model] - today[forecast.rival]) * view.metric.sign
    sentence = ALREADY_AHEAD if forecast.answer == "yes" and lead > view.margin else OF_A_RIVAL[forecast.answer]
    return sentence.format(**vars(forecast))


def _by_rows(view: BakeoffView) -> Figure:
    curves: dict[str, list[tuple[float, float]]] = {}
    reaches = []
    for point in view.result.learning_curve:
        curves.setdefault(point.model, []).append((point.rows, point.mean))
        ends = [(point.rows, point.mean + side * point.sd) for side in (-1, 1)]
        reaches.append(Series(ends, "thread", view.style(point.model)))
    lines = [Series(points, "line and marks", view.style(name), name) for name, points in curves.items()]
    caption = (
        "The upright lines reach one standard deviation to either side, and rows are on a logarithmic scale. "
        "A line may still improve at the right, and yet by too little to matter: the text goes by the margin."
    )
    chart = Chart("", Axis("training rows", "log"), view.score_axis, [*lines, *reaches])
    return Figure("What more rows bought", caption, [chart])


def importance(view: RunView) -> Section:
    """Tabulate what shuffling each column costs each model, starting with the chosen one."""
    by_model: dict[str, dict[str, Importance]] = {}
    for row in sorted(view.result.importance, key=lambda row: row.model != view.decision.model):
        by_model.setdefault(row.model, {})[row.column] = row
    if not by_model:
        return Section("Importance")
    digits, first = view.digits(), next(iter(by_model))

    def cell(row: Importance | None) -> str:
        return MISSING if row is None or row.mean is None else f"{digits.signed(row.mean)} ± {digits.plain(row.sd)}"

    columns = dict.fromkeys(column for own in by_model.values() for column in own)
    rows = [TableRow([column, *(cell(own.get(column)) for own in by_model.values())]) for column in columns]
    table = TableBlock(["column", *(f"{name} (tuned)" if name in view.tuned else name for name in by_model)], rows)
    how = (
        f"How much worse {view.title} gets when a column is shuffled in the test rows: mean ± standard deviation over "
        f"{view.terms.first_repeat}. Columns that say the same thing hide each other."
    )
    main = [column for column, row in by_model[first].items() if (row.mean or 0) > 0]
    gist = f"{first} leans most on {listed(main[:3])}." if main else ""
    return Section("Importance", [Plot(partial(_by_column, view, by_model)), table, Paragraph(how, "aside")], gist=gist)


def _by_column(view: RunView, by_model: Mapping[str, Mapping[str, Importance]]) -> Figure:
    charts, change = [], "fall" if view.metric.higher_is_better else "rise"
    for name, own in by_model.items():
        rows = [row for row in own.values() if row.mean is not None]
        bars = [
            IntervalRow(row.column, row.mean, row.mean - row.sd, row.mean + row.sd, view.style(name))
            for row in rows[:MOST_COLUMNS_DRAWN]
        ]
        charts.append(IntervalChart(name, Axis(f"{change} in {view.title} when the column is shuffled"), bars))
    caption = (
        "The further right, the more the model leans on that column. Lines reach one standard deviation "
        "to either side; one that crosses zero may be noise."
    )
    return Figure("The columns that matter most", caption, charts)
