"""What a run asks of every model: to learn by its loss, to predict a rate, and to keep to its monotone directions."""

from dataclasses import replace

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.metrics.losses import Loss
from bakeoff.models.builtin.candidate import BuiltinCandidate
from bakeoff.models.candidate import Learner
from bakeoff.models.fitted import FittedModel
from bakeoff.models.steps import AtLeastZero, Calibration, Exposure, Shift
from bakeoff.options import Options

# A probe moves this many rows through this many quantiles of a column.
PROBED_ROWS, PROBED_VALUES = 100, 25
# As a share of the largest prediction: about what 32-bit arithmetic can be wrong by.
ROUNDING = 1e-6


def with_demands(candidate: Learner, options: Options, *, never_negative: bool) -> Learner:
    """Give the model with the objective and the steps that the options and the target call for."""
    loss = Loss.of(options.metric)
    if isinstance(candidate, BuiltinCandidate) and not candidate.is_dummy:
        candidate = _learning_by(loss, candidate, never_negative=never_negative, is_monotone=bool(options.monotone))
    if options.monotone:
        steps = (replace(one, keeps_order=True) if isinstance(one, Calibration) else one for one in candidate.steps)
        candidate = replace(candidate, steps=tuple(steps))
    return candidate.with_steps(Exposure(options.exposure, loss.degree)) if options.exposure else candidate


def _learning_by(loss: Loss, model: BuiltinCandidate, *, never_negative: bool, is_monotone: bool) -> Learner:
    recipe, takes_log = model.recipe, bool(model.variant.target)
    # For a quantile the boosters move each leaf after its tree is grown, which ignores the directions.
    is_barred = takes_log if loss.power else is_monotone
    if not is_barred and loss.family in recipe.objectives(loss.number):
        preparation = model.preparation.for_log_target() if loss.power else model.preparation
        model = replace(model, loss=loss, preparation=preparation)
    # A booster that learns the quantile needs it too, since it errs more on new rows than on its own.
    if loss.family == "quantile":
        model = model.with_steps(Shift(loss.number))
    if loss.power and not (model.loss.power or takes_log):
        model = replace(model, breach="can predict 0 or less, for which a deviance has no value")
    if is_monotone and not recipe.monotone:
        model = replace(model, breach="cannot be held to a direction (--monotone)")
    return model.with_steps(AtLeastZero()) if never_negative and not loss.power else model


def wrong_ways(fitted: FittedModel, training: Dataset) -> list[str]:
    """Move some rows along each monotone column, and describe each column in which a prediction turned back."""
    rows = np.random.default_rng(0).permutation(len(training))[:PROBED_ROWS]
    found = []
    for name, sign in training.monotone.items():
        grid = np.unique(training.features[name].quantile(np.linspace(0, 1, PROBED_VALUES)))
        moved = training.features.iloc[rows.repeat(len(grid))].assign(**{name: np.tile(grid, len(rows))})
        values = fitted.predict(moved).values.reshape(len(rows), -1).astype(float)
        turned = (sign * np.diff(values) < -ROUNDING * np.abs(values).max()).any(axis=0)
        if turned.any():
            start, end = grid[turned.argmax() :][:2]
            way = "lower" if sign > 0 else "higher"
            found.append(f"predicts {way} for some rows when {name!r} goes from {start:g} to {end:g} (--monotone)")
    return found
