"""
Why each row got its prediction: a contribution from each of the user's columns, which add up to it.

An explainer is called with typed rows, the class to explain in each (0 for a number) and a scale. It gives each row an
effect for every column, and then the base. A class is known by its place among those that the model learnt.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from bakeoff.engine.progress import progress
from bakeoff.errors import InputError
from bakeoff.handoff.terms import FOREST, Terms, terms_of
from bakeoff.metrics.metric import labels_of
from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.models.families import comes_from, is_pipeline
from bakeoff.models.outputs import richest_output
from bakeoff.models.served_methods import ask
from bakeoff.models.steps import after_fit, columns_for, from_records
from bakeoff.notes import figure
from bakeoff.preprocessing.prepared_columns import source_columns
from bakeoff.serving.pipeline import variant_of
from bakeoff.trained.asking import predicting
from bakeoff.trained.model import TrainedModel

# A sampled estimate takes this many walks for each row. docs/evidence.md has how close that comes.
WALKS = 64
# The numbers in one batch, which keeps it to a few megabytes and lets the progress move.
CELLS = 1_000_000
# A forest is slow for its width, so it takes this many rows at a time.
FOREST_ROWS = 100
# Exact terms are used if they add up to the predictions for this many rows.
TRIAL_ROWS = 8
# From an estimator's raw scores, a column for each class, to what it predicts.
INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "value": lambda raw: raw[:, 0],
    "log": lambda raw: np.exp(raw[:, 0]),
    "probability": lambda raw: raw,
    "log_odds": lambda raw: special.softmax(raw, axis=1),
}


def contributions(model: TrainedModel, rows: pd.DataFrame, prediction: Prediction, *, log: bool) -> pd.DataFrame:
    """
    Explain what a confirmed model predicted for typed rows: the positive class of two, or the predicted one of more.

    The first column is the base, `attrs["scale"]` names the unit, and `attrs["exact"]` is false of an estimate.
    """
    about = model.confirmation
    assert about is not None
    classes = np.full(len(rows), int(about.task == "binary"))
    if about.task == "multiclass":
        classes = pd.Index(model.labels_learnt).get_indexer(about.labels)[labels_of(prediction)]
    with predicting(model):
        explainer = _explainer_of(model, model.estimator[1:], rows[:TRIAL_ROWS])
    scale, size = _scale(model, prediction, explainer.link), explainer.rows_at_once
    batches, parts = [slice(start, start + size) for start in range(0, len(rows), size)], []
    with progress("Reasons", len(rows), len(batches), 0, log=log) as advance:
        for batch in batches:
            with predicting(model):
                parts.append(explainer(rows[batch], classes[batch], scale))
            advance(len(parts[-1]))
    effects = pd.DataFrame(np.vstack(parts), columns=[*rows, None])
    frame = pd.concat([effects.iloc[:, -1].rename("base"), effects[model.features]], axis=1)
    frame.attrs = {"scale": scale, "exact": explainer.is_exact}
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
    return link or ("log_odds" if hasattr(model.estimator, "decision_function") else "probability")


def _explainer_of(model: TrainedModel, pipeline: Any, rows: pd.DataFrame) -> "Exact | Sampled | Blended":
    """Find the best way to explain a pipeline of `prepare` and `model`, which is the model's own or a member's."""
    if not _lists_its_steps(pipeline):
        return Sampled(model, pipeline)
    served = pipeline["model"]
    members = served.estimator.estimators_ if comes_from(served.estimator, "sklearn.ensemble._voting.") else []
    if members and all(map(_lists_its_steps, members)):
        return Blended(served, [_explainer_of(model, member, rows) for member in members])
    return Exact.of(served, rows) or Sampled(model, pipeline)


def _lists_its_steps(pipeline: Any) -> bool:
    """Tell a pipeline that this release serves from an earlier one's, and from a part of a user's own ensemble."""
    return is_pipeline(pipeline) and "steps_" in vars(pipeline[-1])


@dataclass(frozen=True, eq=False)
class Exact:
    """Splits a model's raw scores by its coefficients, or by its library's own method."""

    served: Any
    terms: Terms
    # The scale on which the terms add up.
    link: str
    # The user's column that each prepared one comes from.
    sources: list[str]
    rows_at_once: int
    is_exact = True

    @classmethod
    def of(cls, served: Any, rows: pd.DataFrame) -> Self | None:
        """Give None unless the model has terms, and they add up to its predictions for these rows."""
        preparation, estimator = served.preparation_, served.estimator
        if not (sources := source_columns(preparation)) or not (terms := terms_of(estimator, preparation)):
            return None
        X, has_classes = preparation.transform(rows), hasattr(estimator, "predict_proba")
        predicted, raw = estimator.predict_proba(X) if has_classes else estimator.predict(X), terms(X).sum(axis=2)
        at_once = FOREST_ROWS if comes_from(estimator, *FOREST) else 1 + CELLS // (len(sources) * raw.shape[1])
        # The link is found by trial, since each library names it in its own way and --param may have changed it.
        for link in ["probability", "log_odds"] if has_classes else ["value", "log"]:
            if np.allclose(INVERSE_LINKS[link](raw), predicted, atol=1e-4 * np.abs(predicted).max()):
                return cls(served, terms, link, sources, at_once)
        return None

    def __call__(self, rows: pd.DataFrame, classes: np.ndarray, scale: str) -> np.ndarray:
        terms = self.terms(self.served.preparation_.transform(rows))
        own = terms[np.arange(len(rows)), classes]
        effects = own[:, :-1] @ sparse.eye_array(rows.shape[1], format="csr")[rows.columns.get_indexer(self.sources)]
        return _through_steps(self.served, self.link, terms.sum(axis=2), effects, rows, classes, scale)


@dataclass(frozen=True, eq=False)
class Blended:
    """Averages the members' effects, with the weights by which the blend averages their predictions."""

    served: Any
    members: Sequence["Exact | Sampled | Blended"]
    link = None

    @property
    def is_exact(self) -> bool:
        return all(member.is_exact for member in self.members)

    @property
    def rows_at_once(self) -> int:
        return min(member.rows_at_once for member in self.members)

    def __call__(self, rows: pd.DataFrame, classes: np.ndarray, scale: str) -> np.ndarray:
        voting = self.served.estimator
        output: Output = "probability" if hasattr(voting, "predict_proba") else "value"
        effects = np.average([member(rows, classes, output) for member in self.members], 0, voting.weights)
        raw = ask(voting, output, rows).values.reshape(len(rows), -1)
        return _through_steps(self.served, output, raw, effects[:, :-1], rows, classes, scale)


@dataclass(frozen=True, eq=False)
class Sampled:
    """
    Estimates Shapley values (Štrumbelj and Kononenko, 2014).

    A walk turns a typical row into the real one a column at a time, and credits each column with the change that it
    makes. So every walk adds up. Each is also taken in reverse order, which shares the effect of a pair exactly.
    """

    model: TrainedModel
    pipeline: Any
    link = None
    is_exact = False

    @property
    def rows_at_once(self) -> int:
        return 1 + CELLS // (WALKS * len(self.model.features) ** 2)

    def __call__(self, rows: pd.DataFrame, classes: np.ndarray, scale: str) -> np.ndarray:
        features, training = self.model.features, self.model.training
        if training is None:
            cause = f"{self.model.title} comes without a summary of its training rows, which its reasons start from."
            raise InputError(cause, "Use an export that was made while the run folder held its table.")
        random, shape = np.random.default_rng(0), (len(rows), WALKS, len(features) + 1)
        typical = {name: training.columns[name].typical(WALKS // 2, rows[name].dtype) for name in features}
        starts = pd.DataFrame({name: random.permutation(values) for name, values in typical.items()})
        pool = pd.concat([rows, starts.astype(rows.dtypes[features])], ignore_index=True)
        # By walk, the turn at which each feature takes the real row's value.
        turns = random.random((len(starts), len(features))).argsort()
        turns, parts = np.vstack([turns, turns.max() - turns]), []
        for stops in np.array_split(np.arange(np.prod(shape)), 1 + np.prod(shape) * len(features) // (4 * CELLS)):
            row, walk, stop = np.unravel_index(stops, shape)
            taken = dict(
                zip(features, np.where(stop > turns[walk].T, row, len(rows) + walk % len(starts)), strict=True)
            )
            mixed = pd.DataFrame({name: pool[name].array.take(taken.get(name, row)) for name in rows})
            parts.append(_on_scale(self._scores(mixed), classes[row], scale))
        scores, effects = np.concatenate(parts).reshape(shape), np.zeros(rows.shape)
        effects[:, rows.columns.isin(features)] = np.take_along_axis(np.diff(scores), turns[None], axis=2).mean(axis=1)
        return np.column_stack([effects, scores[:, :, 0].mean(axis=1)])

    def _scores(self, rows: pd.DataFrame) -> np.ndarray:
        """Give numbers, or a column for each class. A model that only calls a class gives it 1."""
        labels, output = self.model.labels_learnt, richest_output(self.pipeline, self.model.task or "")
        if output in ("label", None):
            return (self.pipeline.predict(rows)[:, None] == labels).astype(float)
        # The pipeline has its classes sorted.
        return ask(self.pipeline, output, rows).values[..., np.argsort(np.argsort(labels)) if labels else slice(None)]


def _through_steps(
    served: Any, link: str, raw: np.ndarray, effects: np.ndarray, rows: pd.DataFrame, classes: np.ndarray, scale: str
) -> np.ndarray:
    """Take the effects on raw scores through the link and a model's steps. Each is stretched as their sum is."""
    steps, way = from_records(served.steps_), effects.sum(axis=1)

    def finished(scores: np.ndarray) -> np.ndarray:
        prediction = Prediction("probability" if raw.shape[1] > 1 else "value", INVERSE_LINKS[link](scores))
        return _on_scale(after_fit(steps, prediction, columns_for(steps, rows)).values, classes, scale)

    base, total = finished(raw - way[:, None] * np.eye(raw.shape[1])[classes]), finished(raw)
    stretch = np.divide(total - base, way, out=np.ones(len(rows)), where=np.abs(way) > 1e-9 * np.abs(base))
    return np.column_stack([effects * stretch[:, None], base])


def _on_scale(predicted: np.ndarray, classes: np.ndarray, scale: str) -> np.ndarray:
    """Express numbers, or the score of each row's class among a column for each, on the scale of the contributions."""
    own = predicted if predicted.ndim == 1 else predicted[np.arange(len(predicted)), classes]
    if scale == "log_odds":
        # Near certainty, one less the probability would have no digits left.
        others = predicted.sum(axis=1, where=np.arange(predicted.shape[1]) != classes[:, None])
        return _log(own) - _log(others)
    return _log(own) if scale == "log" else own


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, np.finfo(float).tiny))
