"""Why each row got its prediction: a contribution from each of the user's columns, which add up to it."""

from functools import partial

import numpy as np
import pandas as pd

from bakeoff.engine.progress import progress
from bakeoff.errors import InputError
from bakeoff.handoff.contributions import ExactContributions, on_scale
from bakeoff.metrics.metric import labels_of, numbers_of
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import figure
from bakeoff.serving.pipeline import variant_of
from bakeoff.trained.asking import ask, predicting
from bakeoff.trained.model import TrainedModel

# A sampled estimate takes this many walks for each row. docs/evidence.md has how close that comes.
WALKS = 32
# The numbers in one batch, which keeps it to a few megabytes and lets the progress move.
CELLS = 1_000_000


def contributions(model: TrainedModel, rows: pd.DataFrame, prediction: Prediction, *, log: bool) -> pd.DataFrame:
    """
    Explain what a confirmed model predicted for typed rows: the positive class of two, or the predicted one of more.

    The first column is the base, `attrs["scale"]` names the unit, and `attrs["exact"]` is false of an estimate.
    """
    assert model.confirmation is not None
    # An exposure is no feature. It keeps its value, and counts in the base.
    features = [name for name in rows if name != model.confirmation.options.get("exposure")]
    classes = labels_of(prediction) if len(model.classes) > 2 else np.full(len(rows), int(bool(model.classes)))
    with predicting(model):
        exact = ExactContributions.of(model.estimator["model"], rows[:WALKS])
    scale = _scale(model, prediction, exact.link if exact else None)
    explain = exact or partial(_sampled, model, features)
    size = 1 + CELLS // (len(exact.sources) * max(len(model.classes), 1) if exact else WALKS * rows.shape[1] ** 2)
    batches, parts = [slice(start, start + size) for start in range(0, len(rows), size)], []
    with progress("Reasons", len(rows), len(batches), 0, log=log and not exact) as advance:
        for batch in batches:
            with predicting(model):
                parts.append(explain(rows[batch], classes[batch], scale))
            advance(len(parts[-1]))
    effects = pd.DataFrame(np.vstack(parts), columns=[*rows, None])
    frame = pd.concat([effects.iloc[:, -1].rename("base"), effects[features]], axis=1)
    frame.attrs = {"scale": scale, "exact": exact is not None}
    return frame


def largest_reasons(effects: pd.DataFrame, cells: pd.DataFrame, count: int) -> dict[str, list[str]]:
    """Word each row's largest effects, as in 'age = 61: +0.42'. `cells` has the values as they were written."""
    names, values, written = list(effects), effects.to_numpy(), cells.to_numpy()

    def reason(row: int, column: int) -> str:
        effect = values[row, column]
        return f"{names[column]} = {written[row, column] or '(blank)'}: {'+' * int(effect >= 0)}{figure(effect)}"

    ranked = np.argsort(-np.abs(values), axis=1, kind="stable").T[:count]
    return {f"reason_{rank}": [reason(*at) for at in enumerate(columns)] for rank, columns in enumerate(ranked, 1)}


def _scale(model: TrainedModel, prediction: Prediction, link: str | None) -> str:
    if variant_of(model.estimator).target:
        return "log"
    if prediction.output != "probability":
        return link or "value"
    return "log_odds" if link or hasattr(model.estimator, "decision_function") else "probability"


def _sampled(
    model: TrainedModel, features: list[str], rows: pd.DataFrame, classes: np.ndarray, scale: str
) -> np.ndarray:
    """
    Estimate Shapley values (Štrumbelj and Kononenko, 2014), with the base last.

    A walk turns a typical row into the real one a column at a time, and credits each column with the change that it
    makes. So every walk adds up. Each is also taken in reverse order, which shares the effect of a pair exactly.
    """
    if model.training is None:
        cause = f"{model.title} comes without a summary of its training rows, which its reasons start from."
        raise InputError(cause, "Use an export that was made while the run folder held its table.")
    random, shape = np.random.default_rng(0), (len(rows), WALKS, len(features) + 1)
    typical = {name: model.training.columns[name].typical(WALKS // 2, rows[name].dtype) for name in features}
    starts = pd.DataFrame({name: random.permutation(values) for name, values in typical.items()})
    pool = pd.concat([rows, starts.astype(rows.dtypes[features])], ignore_index=True)
    # By walk, the turn at which each feature takes the real row's value.
    turns = random.random((len(starts), len(features))).argsort()
    turns, parts = np.vstack([turns, turns.max() - turns]), []
    for stops in np.array_split(np.arange(np.prod(shape)), 1 + np.prod(shape) * len(features) // (4 * CELLS)):
        row, walk, stop = np.unravel_index(stops, shape)
        start = len(rows) + walk % len(starts)
        taken = {name: np.where(stop > turn[walk], row, start) for name, turn in zip(features, turns.T, strict=True)}
        mixed = pd.DataFrame({name: pool[name].array.take(taken.get(name, row)) for name in rows})
        parts.append(on_scale(_scores(model, mixed), classes[row], scale))
    scores, effects = np.concatenate(parts).reshape(shape), np.zeros(rows.shape)
    effects[:, rows.columns.isin(features)] = np.take_along_axis(np.diff(scores), turns[None], axis=2).mean(axis=1)
    return np.column_stack([effects, scores[:, :, 0].mean(axis=1)])


def _scores(model: TrainedModel, rows: pd.DataFrame) -> np.ndarray:
    """Give numbers, or a column for each class. A model that only calls a class gives it 1."""
    assert model.confirmation is not None
    labels = model.confirmation.labels
    prediction = ask(model, rows, model.confirmation.task, labels)[0]
    if prediction.output == "label":
        return np.eye(len(labels))[labels_of(prediction)]
    scores = numbers_of(prediction)
    return np.column_stack([1 - scores, scores]) if len(labels) == 2 else scores
