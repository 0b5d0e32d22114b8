"""The plots of out-of-fold predictions: curves and calibration for classes, residuals for numbers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import operating_point
from bakeoff.metrics.curve import curve_points
from bakeoff.metrics.operating import ThresholdRates, rates_at_threshold
from bakeoff.metrics.prediction import Prediction, pool_predictions
from bakeoff.report.blocks import Plot, Section
from bakeoff.report.plots.chart import Axis, Chart, Figure, Point, Series
from bakeoff.report.view import RunView
from bakeoff.runs.stored_run import StoredRun

MOST_CLASSES = 8
MOST_ROWS = 50_000
MOST_DOTS = 1200
WORST_MISSES = 50
CURVE_POINTS = 120
ROWS_PER_BIN = 30
SHARE = (0.0, 1.0)
DIAGONAL = Series([(0, 0), (1, 1)], "reference")


@dataclass(frozen=True, eq=False)
class PooledPredictions:
    """One model's test rows in the first repeat, thinned fold by fold where they are many."""

    y: np.ndarray
    prediction: Prediction
    weights: np.ndarray
    # For each row, the threshold of its own fold; None where the folds had none.
    thresholds: np.ndarray | None

    @classmethod
    def of(cls, run: StoredRun, view: RunView, name: str) -> Self:
        y, weights = run.rows["y"], run.rows.get("weights")
        rows, parts, counts, cuts = [], [], [], []
        for fold, prediction in run.predictions(name, view.decision.round):
            if fold.repeat:
                break
            misses = abs(y[fold.test] - prediction.values) if prediction.output == "value" else None
            kept = _thinned(len(fold.test), MOST_ROWS // view.folds, misses)
            rows.append(fold.test[kept])
            parts.append(prediction.take(kept))
            counts.append(np.full(len(kept), len(fold.test) / len(kept)))
            if (cut := prediction.thresholds.get(view.metric.name)) is not None:
                cuts.append(np.full(len(kept), cut))
        shown = np.concatenate(rows)
        stands_for = np.concatenate(counts) * (1 if weights is None else weights[shown])
        thresholds = np.concatenate(cuts) if len(cuts) == len(parts) else None
        return cls(y[shown], pool_predictions(parts), stands_for, thresholds)


def _thinned(count: int, most: int, misses: np.ndarray | None) -> np.ndarray:
    """Pick at most this many rows at random, but always those that were missed worst."""
    order = np.random.default_rng(0).permutation(count)
    worst = order[:0] if misses is None else np.argsort(-misses)[:WORST_MISSES]
    return np.concatenate([worst, order[~np.isin(order, worst)]])[:most]


def section(run: StoredRun, view: RunView) -> Section:
    return Section("Predictions", [Plot(partial(predictions, run, view))])


def predictions(run: StoredRun, view: RunView) -> Figure | None:
    first = sorted(view.judged(view.decision.round), key=lambda name: name != view.decision.model)
    draw = {"binary": _two_classes, "multiclass": _several_classes, "regression": _residuals}.get(view.plan.task or "")
    if draw is None or not first or not run.keys.jobs:
        return None
    return draw(view, {name: PooledPredictions.of(run, view, name) for name in first})


def _two_classes(view: RunView, pooled: Mapping[str, PooledPredictions]) -> Figure | None:
    precise, sweeps, marks = [], [], ""
    for name, one in pooled.items():
        if (curve := curve_points(one.y, one.prediction, one.weights, most=CURVE_POINTS)) is None:
            continue
        style = view.style(name)
        # Each precision holds back to the previous recall.
        steps = zip(np.repeat(curve.recall, 2)[1:-1], np.repeat(curve.precision[1:], 2), strict=True)
        precise.append(Series(list(steps), "line", style, name))
        sweeps.append(Series(list(zip(curve.false_positive_rate, curve.recall, strict=True)), "line", style, name))
        if point := _operating_point(view, one):
            precise.append(Series([(point.recall, point.precision)], "marks", style))
            sweeps.append(Series([(point.false_positive_rate, point.recall)], "marks", style))
            marks = f" The marks show the operating point of {view.title}."
    if not sweeps:
        return None
    one = next(iter(pooled.values()))
    base = float(np.average(one.y == 1, weights=one.weights))
    recall_axis, floor = Axis("recall", limits=SHARE), Series([(0, base), (1, base)], "reference")
    charts = [
        Chart("Precision and recall", recall_axis, Axis("precision", limits=SHARE), [floor, *precise]),
        Chart("ROC", Axis("false positive rate", limits=SHARE), recall_axis, [DIAGONAL, *sweeps]),
    ]
    caption = (
        f"Recall is the share of {view.plan.positive!r} rows that a model finds, and precision the share of its "
        f"calls that are right. Higher curves are better; the dotted lines are chance.{marks}"
    )
    return _with_calibration(view, pooled, charts, caption)


def _operating_point(view: RunView, one: PooledPredictions) -> ThresholdRates | None:
    """Give the rates at the folds' thresholds, or else at the metric's point. Return None if no row is called."""
    threshold: np.ndarray | float | None = one.thresholds
    if threshold is None and "@" in view.metric.name:
        # A user's own metric may have any name.
        with suppress(InputError):
            threshold = operating_point(view.metric.name).choose_threshold(one.y, one.prediction, one.weights)
    if threshold is None:
        return None
    rates = rates_at_threshold(one.y, one.prediction, threshold, one.weights)
    return rates if rates.share_called_positive else None


def _several_classes(view: RunView, pooled: Mapping[str, PooledPredictions]) -> Figure | None:
    name, one = next(iter(pooled.items()))
    labels, series = view.result.data.labels, []
    commonest = np.argsort(view.result.data.class_counts, kind="stable")[::-1][:MOST_CLASSES]
    for style, code in enumerate(sorted(commonest.tolist())):
        if curve := curve_points(one.y, one.prediction, one.weights, code=code, most=CURVE_POINTS):
            points = list(zip(curve.false_positive_rate, curve.recall, strict=True))
            series.append(Series(points, "line", style, f"class {labels[code]}"))
    if not series:
        return None
    axes = Axis("false positive rate", limits=SHARE), Axis("recall", limits=SHARE)
    which = "each class" if len(labels) <= MOST_CLASSES else f"each of the {MOST_CLASSES} commonest classes"
    caption = f"ROC for {which} against the rest: the nearer the top left, the better it is told apart."
    return _with_calibration(view, pooled, [Chart(f"ROC of {name}", *axes, [DIAGONAL, *series])], caption)


def _with_calibration(
    view: RunView, pooled: Mapping[str, PooledPredictions], charts: Sequence[Chart], caption: str
) -> Figure:
    series = [
        Series(calibration_points(one), "line and marks", view.style(name), name)
        for name, one in pooled.items()
        if one.prediction.output == "probability"
    ]
    if series:
        binary = view.plan.task == "binary"
        said = f"probability given to {view.plan.positive!r}" if binary else "probability of the likeliest class"
        came_true = f"share that were {view.plan.positive!r}" if binary else "share that were right"
        shares = [float(share) for one in series for point in one.points for share in point]
        low, high = min(shares), max(shares)
        axes = Axis(said, "probability", (low, high)), Axis(came_true, "probability", (low, high))
        diagonal = Series([(low, low), (high, high)], "reference")
        charts = [*charts, Chart("Calibration", *axes, [diagonal, *series])]
        caption += " In calibration each mark is a bin of rows: on the diagonal, probabilities mean what they say."
        caption += " Its axes are stretched near 0 and 1, where the bins crowd."
    return Figure("How the predictions behave", f"{caption} {_pooled(view)}", charts)


def calibration_points(one: PooledPredictions) -> list[Point]:
    """Give the mean probability and the share that came true, in bins of about equal numbers of rows."""
    values = one.prediction.values
    said, right = (values, one.y == 1) if values.ndim == 1 else (values.max(axis=1), values.argmax(axis=1) == one.y)
    count = int(np.clip(len(said) // ROWS_PER_BIN, 2, 10))
    bins = np.searchsorted(np.quantile(said, np.linspace(0, 1, count + 1)[1:-1]), said)
    totals, claimed, found = (np.bincount(bins, one.weights * part) for part in (1, said, right))
    used = totals > 0
    return list(zip(claimed[used] / totals[used], found[used] / totals[used], strict=True))


def _residuals(view: RunView, pooled: Mapping[str, PooledPredictions]) -> Figure:
    found = {}
    for name, one in pooled.items():
        rows = _thinned(len(one.y), MOST_DOTS, abs(one.y - one.prediction.values))
        found[name] = one.prediction.values[rows], one.y[rows] - one.prediction.values[rows]
    across, down = (np.concatenate(part) for part in zip(*found.values(), strict=True))
    x = Axis(f"predicted {view.plan.target}", limits=(float(across.min()), float(across.max())))
    y = Axis("actual − predicted", limits=(min(0.0, float(down.min())), max(0.0, float(down.max()))))
    zero = Series([(float(across.min()), 0), (float(across.max()), 0)], "reference")
    charts = [
        Chart(name, x, y, [Series(list(zip(*errors, strict=True)), "dots", view.style(name)), zero])
        for name, errors in found.items()
    ]
    thinned = f" {MOST_DOTS:,} are shown, with the {WORST_MISSES} worst misses." if len(one.y) > MOST_DOTS else ""
    caption = (
        "Each dot is a row. An even band around zero is what a good model leaves; a curve shows a pattern that it "
        f"missed, and a funnel shows errors that grow with the prediction. {_pooled(view)}{thinned}"
    )
    return Figure("Residuals", caption, charts)


def _pooled(view: RunView) -> str:
    return f"Drawn from the test rows of {view.terms.first_repeat}, pooled."
