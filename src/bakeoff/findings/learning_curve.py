"""Fit the finalists on growing shares of each training fold, and say what more rows would bring."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bakeoff.decision.constraints import Constraints, finalists
from bakeoff.decision.forecasts import Extrapolation
from bakeoff.decision.standings import Standings
from bakeoff.engine.runner import Runner
from bakeoff.fitting.jobs import seed_of
from bakeoff.fitting.rounds import evaluate
from bakeoff.models.candidate import Candidate
from bakeoff.models.model import BLEND
from bakeoff.notes import Note
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import CurvePoint, Forecast, Round
from bakeoff.runs.results import BakeoffResult
from bakeoff.splits.folds import Fold, Folds
from bakeoff.splits.inner import training_share

SHARES = (1 / 2, 1 / 4, 1 / 8)


def with_learning_curve(result: BakeoffResult, defaults: Standings, plan: Plan, runner: Runner) -> BakeoffResult:
    """Add the curve and its forecasts, if the plan asks for them. The decision is already made, and stays as it is."""
    if not plan.options.learning_curve:
        return result
    choice = result.decision.model
    names = {choice, *finalists(defaults, Constraints.of(plan.options), plan.options.finalists)}
    candidates = [one for one in plan.candidates if one.name in names and one.source != BLEND]
    points, notes = _curve(candidates, defaults, plan, runner)
    forecasts = forecasts_for(choice, points, defaults, plan)
    return replace(result, learning_curve=tuple(points), forecasts=tuple(forecasts), notes=(*result.notes, *notes))


def forecasts_for(choice: str | None, points: Sequence[CurvePoint], defaults: Standings, plan: Plan) -> list[Forecast]:
    """Forecast for the choice or, if it has no curve, as a blend has not, for the best model that has one."""
    if choice is None or not points:
        return []
    with_curve = [entry.name for entry in defaults.ranked if any(point.model == entry.name for point in points)]
    simplicity = {one.name: one.simplicity for one in plan.candidates}
    ratio = defaults.resampling.test_train_ratio
    extrapolation = Extrapolation(points, simplicity, defaults.margin, defaults.sign, ratio)
    return extrapolation.forecasts(choice if choice in with_curve else with_curve[0], plan.rows_used)


def _curve(
    candidates: Sequence[Candidate], defaults: Standings, plan: Plan, runner: Runner
) -> tuple[list[CurvePoint], list[Note]]:
    if not candidates:
        return [], [_gap("There is no learning curve, since no finalist is a model that bakeoff fits.")]
    folds = _first_folds(plan.folds.folds)
    points = [_point(one.name, 1.0, folds, defaults[one.name].scores[: len(folds)]) for one in candidates]
    notes, last_size = [], _mean_rows(folds)
    for share in SHARES:
        part = f"1/{1 / share:.0f} of {defaults.resampling.terms.training}"
        if (smaller := _shrunk(plan, folds, share)) is None or _mean_rows(smaller) >= last_size:
            notes.append(_gap(f"The learning curve has no point at {part}: it has too few rows, classes or groups."))
            break
        last_size = _mean_rows(smaller)
        on_fewer_rows = replace(plan, folds=Folds(plan.folds.holdout, smaller), earlier_fits={})
        for model in evaluate(on_fewer_rows, runner, f"Curve, 1/{1 / share:.0f}", candidates, Round.DEFAULTS):
            if model.gets_verdict:
                points.append(_point(model.name, share, smaller, model.scores))
            else:
                notes.append(_gap(f"The learning curve has no point for {model.name!r} at {part}. {model.reason}"))
    names = [one.name for one in candidates]
    return sorted(points, key=lambda point: (names.index(point.model), point.rows)), notes


def _first_folds(folds: Sequence[Fold]) -> Sequence[Fold]:
    """Take the first repeat, or every fold where the user's own splits make each fold a repeat of its own."""
    first = [fold for fold in folds if fold.repeat == folds[0].repeat]
    return first if len(first) > 1 else folds


def _shrunk(plan: Plan, folds: Sequence[Fold], share: float) -> tuple[Fold, ...] | None:
    whole = Folds(plan.folds.holdout, tuple(folds))
    smaller = whole.trained_on(lambda fit: training_share(plan.dataset.design, fit.train, share, seed_of(plan, fit)))
    return (
        None if any(len(a.train) == len(b.train) for a, b in zip(folds, smaller.folds, strict=True)) else smaller.folds
    )


def _point(model: str, share: float, folds: Sequence[Fold], scores: np.ndarray) -> CurvePoint:
    mean, sd = float(scores.mean()), float(scores.std(ddof=1))
    return CurvePoint(model, _mean_rows(folds), mean, sd, share, tuple(scores.tolist()))


def _mean_rows(folds: Sequence[Fold]) -> int:
    return round(sum(len(fold.train) for fold in folds) / len(folds))


def _gap(message: str) -> Note:
    return Note.info("learning_curve_gap", message)
