"""The sections on scores: their means with the spread, each fold, each period, and what they cost."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from bakeoff.notes import counted, figure, size_in_words
from bakeoff.options import read_size
from bakeoff.report.blocks import (
    USUAL_WIDTH,
    Block,
    Paragraph,
    Plot,
    Section,
    TableBlock,
    TableRow,
)
from bakeoff.report.numbers import MISSING
from bakeoff.report.plots.chart import Axis, Chart, CostLimit, Figure, Series
from bakeoff.report.view import ComparisonView, ParityView, RunView
from bakeoff.runs.descriptions import BLOCKS, MetricSummary, Round

METRICS_BESIDE_COSTS = 4
COSTS: dict[str, tuple[str, Callable[[float], str]]] = {
    "fit_seconds": ("fit s", lambda seconds: figure(seconds, 2)),
    "ms_per_1k_rows": ("ms/1k rows", lambda latency: figure(latency, 2)),
    "model_bytes": ("size", size_in_words),
}


def means(view: ComparisonView) -> Section:
    """Tabulate the mean scores, with the costs beside as many metrics as fit, and any others beneath."""
    metrics, costs = view.result.metrics, costs_known(view)
    for count in range(METRICS_BESIDE_COSTS, 0, -1):
        if (main := _table(view, metrics[:count], costs)).width <= USUAL_WIDTH:
            break
    tables = [main, _table(view, metrics[count:], (), explained=False)] if metrics[count:] else [main]
    return Section("Scores", [*tables, _how_to_read(view, costs), *about_missing(*tables)])


def costs_known(view: ComparisonView) -> list[str]:
    return [cost for cost in COSTS if any(getattr(row, cost) is not None for row in view.result.scores)]


def about_missing(*tables: TableBlock) -> list[Block]:
    text = (
        "The figure is undefined on some test rows, needs an output that the model does not give, or was not measured."
    )
    is_used = any(MISSING in row.cells for table in tables for row in table.rows)
    return [Paragraph(text, "aside", f"{MISSING}:")] if is_used else []


def status_in_words(view: ComparisonView, name: str, round: Round) -> str:
    return "" if (status := view.status(name, round)) == "ok" else status.replace("_", " ")


def by_fold(view: ComparisonView) -> Section:
    """Tabulate the primary metric on each fold, with a column for each model in each round."""
    digits, columns = view.digits(), {}
    for round in view.rounds:
        for name in view.scored(round):
            columns[_column_name(view, name, round)] = list(map(digits.plain, view.values(name, round)))
    return Section(f"Each {view.terms.fold}: {view.title}", fold_table(view, columns), folded=True)


def _column_name(view: ComparisonView, name: str, round: Round) -> str:
    if round == Round.DEFAULTS:
        return name
    if name in view.tuned:
        return f"{name} (tuned)"
    # An incumbent repeats its scores of round 1, but a blend of tuned members has new ones.
    return name if view.models[name].role == "incumbent" else f"{name} (round 2)"


def fold_table(view: ComparisonView, columns: Mapping[str, Sequence[str]]) -> list[Block]:
    """Put columns that have a cell for each fold beside the folds' numbers."""
    if not columns:
        return []
    folds = next(view.folds_of(name, round) for round in view.rounds for name in view.scored(round))
    rows = [
        TableRow([str(fold.repeat), str(fold.fold), *cells])
        for fold, *cells in zip(folds, *columns.values(), strict=True)
    ]
    return [TableBlock(["repeat", view.terms.fold, *columns], rows, words=(0, 1))]


def by_period(view: RunView) -> Section:
    round, digits = view.decision.round, view.digits()
    names = view.scored(round)
    if not names or not view.has_periods:
        return Section("By period")
    columns = [map(digits.plain, view.values(name, round)) for name in names]
    rows = [
        TableRow([str(fold.period), f"{fold.train:,}", f"{fold.test:,}", *cells], group=view.round_name(round))
        for fold, *cells in zip(view.design.folds, *columns, strict=True)
    ]
    table = TableBlock([f"{view.title} in", "trained on", "tested on", *names], rows)
    return Section("By period", [Plot(partial(over_time, view)), table])


def over_time(view: RunView) -> Figure:
    round = view.decision.round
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
    return Figure("Over time", caption, [Chart(view.round_name(round), axis, view.score_axis, series)])


def against_costs(view: RunView) -> Section:
    return Section("Costs", [Plot(partial(_cost_charts, view))], folded=True)


def _cost_charts(view: RunView) -> Figure | None:
    latency, seconds = view.plan.max_latency, view.plan.max_fit_seconds
    size = read_size(view.plan.max_size) if view.plan.max_size else None
    axes = {
        "ms_per_1k_rows": Axis("ms to predict 1,000 rows", "log"),
        "model_bytes": Axis("size of the saved model", "bytes"),
    }
    limits = {"ms_per_1k_rows": CostLimit(latency, f"{figure(latency)} ms")} if latency else {}
    if size:
        limits["model_bytes"] = CostLimit(size, size_in_words(size))
    if seconds:
        axes["fit_seconds"] = Axis("seconds to fit", "log")
        limits["fit_seconds"] = CostLimit(seconds, f"{figure(seconds)} s")
    charts = [
        Chart(view.round_name(round), axis, view.score_axis, series, limits.get(cost))
        for round in view.rounds
        for cost, axis in axes.items()
        # A second round is shown alone, unless it left out a model that was judged in the first.
        if round == view.rounds[0] or set(view.judged(round)) - set(view.judged(view.rounds[0]))
        if (series := _against_cost(view, round, cost))
    ]
    best = "top" if view.metric.higher_is_better else "bottom"
    shaded = " A model in the shaded part breaks a constraint." if limits else ""
    caption = (
        f"The best place is the {best} left: a good score at little cost. The upright lines reach one standard "
        f"deviation over the {view.terms.fold}s to either side, and costs are on a logarithmic scale.{shaded}"
    )
    return Figure("What the score costs", caption, charts) if charts else None


def _against_cost(view: RunView, round: Round, cost: str) -> list[Series]:
    series = []
    for name in view.judged(round):
        if spent := view.cost(name, round, cost):
            values, style = view.values(name, round), view.style(name)
            reach = [(spent, values.mean() + side * values.std(ddof=1)) for side in (-1, 1)]
            series += [Series(reach, "thread", style), Series([(spent, values.mean())], "marks", style, name)]
    return series


def timing_in_words(view: RunView) -> str:
    place = view.result.environment
    timing, runs = place.timing, place.timing.fit_runs
    machine = "a Dask cluster" if place.on_cluster else f"{place.cpu}, {counted(place.cores, 'core')}"
    machine += f" (BLAS: {place.blas})" if isinstance(view, ParityView) and place.blas and not place.on_cluster else ""
    fits = "Each fit is timed once, with no warm-up" if runs == 1 else f"A fit is the median of {runs} after a warm-up"
    return (
        f"Timed on {machine}, with {counted(place.workers, 'worker')} of "
        f"{counted(place.threads_per_worker, 'thread')}. {fits}; latency is from "
        f"{counted(timing.latency_runs, 'prediction')} of {timing.latency_rows:,} rows by each fit, after a warm-up. "
        "Only the latter includes the preparation."
    )


def _table(
    view: ComparisonView, metrics: Sequence[MetricSummary], costs: Sequence[str], *, explained: bool = True
) -> TableBlock:
    digits = {metric.name: view.digits(metric.name) for metric in metrics}
    rows = []
    for round in view.rounds:
        for name in view.entrants(round) if explained else view.scored(round):
            cells = [each.with_spread(view.values(name, round, metric)) for metric, each in digits.items()]
            cells += [cost_cell(view, name, round, cost) for cost in costs]
            if not view.folds_of(name, round):
                cells = [status_in_words(view, name, round), *[""] * (len(cells) - 1)]
            notes = _about(view, name, round) if explained else []
            chosen = (name, round) == (view.decision.model, view.decision.round)
            rows.append(TableRow([view.label(name, round), *cells], notes, view.round_name(round), chosen))
    titles = [f"{metrics[0].title} ± sd", *(metric.title for metric in metrics[1:])]
    return TableBlock(["model", *titles, *(COSTS[cost][0] for cost in costs)], rows)


def cost_cell(view: ComparisonView, name: str, round: Round, cost: str) -> str:
    value = view.cost(name, round, cost)
    return MISSING if value is None else COSTS[cost][1](value)


def _about(view: ComparisonView, name: str, round: Round) -> list[str]:
    model, set_aside = view.models[name], view.decision.set_aside
    notes = []
    if view.status(name, round) != "ok":
        notes.append(f"{'Judged all the same' if view.is_judged(name, round) else 'No verdict'}. {model.reason}")
    if name in set_aside and round == min(model.round, view.decision.round):
        notes.append(f"Set aside: it {set_aside[name]}.")
    return notes


def _how_to_read(view: ComparisonView, costs: Sequence[str]) -> Paragraph:
    folds = counted(view.folds * view.repeats, view.terms.fold)
    said = [f"Mean ± standard deviation over {folds}; for {view.title}, {view.direction}."]
    if any(map(view.is_dummy, view.models)):
        said.append("dummy ignores the features, and is there for scale.")
    if costs and view.terms is not BLOCKS:
        said.append(f"Timings are medians over the {view.terms.fold}s, and size is the largest.")
    if isinstance(view, RunView):
        said.append(timing_in_words(view))
    return Paragraph(" ".join(said), "aside")
