"""The plots that need only result.json."""

from collections.abc import Sequence

from bakeoff.notes import figure, size_in_words
from bakeoff.options import read_size
from bakeoff.report.plots.chart import Axis, Chart, CostLimit, Estimate, Figure, IntervalChart, Series
from bakeoff.report.sections.budget import importance_rounds
from bakeoff.report.view import BakeoffView, ComparisonView, RunView
from bakeoff.runs.descriptions import Round

MOST_COLUMNS = 10


def costs(view: RunView) -> Figure | None:
    latency, seconds = view.plan.max_latency, view.plan.max_fit_seconds
    size = read_size(view.plan.max_size) if view.plan.max_size else None
    panels = [
        (
            "ms_per_1k_rows",
            Axis("ms to predict 1,000 rows", "log"),
            CostLimit(latency, f"{figure(latency)} ms") if latency else None,
        ),
        (
            "model_bytes",
            Axis("size of the saved model", "bytes"),
            CostLimit(size, size_in_words(size)) if size else None,
        ),
    ]
    if seconds:
        panels.append(("fit_seconds", Axis("seconds to fit", "log"), CostLimit(seconds, f"{figure(seconds)} s")))
    charts = [
        Chart(view.round_name(round), axis, _score_axis(view), series, limit)
        for round in view.rounds
        for cost, axis, limit in panels
        # A second round is shown alone, unless it left out a model that was judged in the first.
        if round == view.rounds[0] or set(view.judged(round)) - set(view.judged(view.rounds[0]))
        if (series := _against_cost(view, round, cost))
    ]
    best = "top" if view.metric.higher_is_better else "bottom"
    shaded = " A model in the shaded part breaks a constraint." if any(limit for *_, limit in panels) else ""
    caption = (
        f"The best place is the {best} left: a good score at little cost. The upright lines reach one standard "
        f"deviation over the folds to either side, and costs are on a logarithmic scale.{shaded}"
    )
    return _figure("What the score costs", caption, charts)


def periods(view: RunView) -> Figure | None:
    round = view.decision.round
    if not view.has_periods or not view.scored(round):
        return None
    held = view.result.confirmation.periods if view.result.confirmation else ()
    series = []
    for name in view.scored(round):
        scores = [*view.values(name, round), *(one.values.get(name) for one in held)]
        points = [(at, score) for at, score in enumerate(scores) if score is not None]
        series.append(Series(points, "line and marks", view.style(name), name))
    names = [*(str(fold.period) for fold in view.design.folds), *(f"{one.period} (holdout)" for one in held)]
    axis = Axis("test period", names=names)
    caption = (
        "Each model was trained on what came before a period, and scored on it. The latest periods are the best guide "
        "to what comes next: look for a line that falls behind there."
    )
    if held:
        caption += " One final fit scored all the holdout's periods."
    return _figure("Over time", caption, [Chart(view.round_name(round), axis, _score_axis(view), series)])


def trials(view: RunView) -> Figure | None:
    series = []
    for name in view.tuned:
        best = view.tuned[name].best_by_trial
        points = [(trial, score) for trial, score in enumerate(best, 1) if score is not None]
        series.append(Series(points, "line and marks" if len(points) < 13 else "line", view.style(name), name))
    caption = (
        "The best score so far on the first inner fold, averaged over the outer folds; trial 1 is the defaults. A line "
        "that is still improving at the end could use more trials. These scores chose the settings, so they flatter."
    )
    charts = [Chart("", Axis("trials", "count"), _score_axis(view), series)] if series else []
    return _figure("What more trials bought", caption, charts)


def learning_curve(view: BakeoffView) -> Figure | None:
    curves: dict[str, list[tuple[float, float]]] = {}
    reaches = []
    for point in view.result.learning_curve:
        curves.setdefault(point.model, []).append((point.rows, point.mean))
        ends = [(point.rows, point.mean + side * point.sd) for side in (-1, 1)]
        reaches.append(Series(ends, "thread", view.style(point.model)))
    lines = [Series(points, "line and marks", view.style(name), name) for name, points in curves.items()]
    caption = (
        "The upright lines reach one standard deviation over the folds to either side, and rows are on a logarithmic "
        "scale. A line may still improve at the right, and yet by too little to matter: the text goes by the margin."
    )
    chart = Chart("", Axis("training rows", "log"), _score_axis(view), [*lines, *reaches])
    return _figure("What more rows bought", caption, [chart] if lines else [])


def importance(view: RunView) -> Figure | None:
    charts, change = [], "fall" if view.metric.higher_is_better else "rise"
    for name in importance_rounds(view):
        rows = [row for row in view.result.importance if row.model == name and row.mean is not None]
        bars = [
            Estimate(row.column, row.mean, row.mean - row.sd, row.mean + row.sd, view.style(name))
            for row in rows[:MOST_COLUMNS]
        ]
        charts.append(IntervalChart(name, Axis(f"{change} in {view.title} when the column is shuffled"), bars))
    caption = (
        "The further right, the more the model leans on that column. Lines reach one standard deviation over the folds "
        "to either side; one that crosses zero may be noise."
    )
    return _figure("The columns that matter most", caption, charts)


def _against_cost(view: RunView, round: Round, cost: str) -> list[Series]:
    series = []
    for name in view.judged(round):
        if spent := view.cost(name, round, cost):
            values, style = view.values(name, round), view.style(name)
            reach = [(spent, values.mean() + side * values.std(ddof=1)) for side in (-1, 1)]
            series += [Series(reach, "thread", style), Series([(spent, values.mean())], "marks", style, name)]
    return series


def _score_axis(view: ComparisonView) -> Axis:
    return Axis(f"{view.title} ({view.direction})")


def _figure(title: str, caption: str, charts: Sequence[Chart | IntervalChart]) -> Figure | None:
    return Figure(title, caption, charts) if charts else None
