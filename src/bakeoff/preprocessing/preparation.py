"""Fit a fold's preparation once, for every model and trial that shares it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.notes import Note, counted, listed
from bakeoff.options import CLASSIFICATION, Task
from bakeoff.preprocessing.treatments import NUMERIC, TEXT_COLUMNS, Preparation, choose_treatments
from bakeoff.quiet import quietly
from bakeoff.splits.design import Design

WIDE_COLUMNS = 500


@dataclass(frozen=True)
class TrainingShape:
    """All that a built-in model's constructor needs to know of the prepared rows."""

    task: Task
    rows: int
    columns: int
    # How many of the first columns are native category codes.
    categories: int
    classes: int
    independent: bool
    # By feature, in the table's order: where a number lies among the prepared columns.
    places: Mapping[str, int | None] = field(default_factory=dict)
    # Under --monotone: for each prepared column, the way that a prediction may move with it, or 0 for either.
    signs: Sequence[int] = ()

    @property
    def is_wide(self) -> bool:
        return is_wide(self.rows, self.columns)


def is_wide(rows: int, columns: int) -> bool:
    """Tell whether a table has so many columns that they, and not its rows, set the cost of a fit."""
    return columns > max(rows, WIDE_COLUMNS)


@dataclass(frozen=True, eq=False)
class TargetCoding:
    """How a fitted estimator's answers map to the table's target: its class i is `classes[i]`, of `class_count`."""

    task: Task
    classes: np.ndarray
    class_count: int


@dataclass(frozen=True, eq=False)
class LabelledRows:
    X: Any
    y: np.ndarray
    weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> "LabelledRows":
        X = self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows]
        return LabelledRows(X, self.y[rows], None if self.weights is None else self.weights[rows])


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training rows as an estimator receives them, with the fitted transformer that prepares any other rows."""

    transformer: Any
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    task: Task
    class_count: int
    design: Design
    categories: int = 0
    # Whether the transformer learnt from the target, as a mean target for each level does.
    has_seen_target: bool = False
    places: Mapping[str, int | None] = field(default_factory=dict)
    signs: Sequence[int] = ()

    def take(self, rows: np.ndarray) -> Self:
        """Keep the rows at these positions, prepared as they are."""
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=X, y=self.y[rows], weights=weights, design=self.design.take(rows))

    def transform(self, frame: pd.DataFrame) -> Any:
        with quietly():
            return self.transformer.transform(frame)

    @cached_property
    def classes(self) -> np.ndarray:
        """List the class codes among these rows. A fitted estimator's class i is `classes[i]`."""
        return np.unique(self.y) if self.task in CLASSIFICATION else np.empty(0, dtype=int)

    @cached_property
    def target(self) -> np.ndarray:
        """Give `y` as estimators receive it: 0..k-1 even when a class is absent from these rows."""
        return np.searchsorted(self.classes, self.y) if self.task in CLASSIFICATION else self.y

    @cached_property
    def coding(self) -> TargetCoding:
        return TargetCoding(self.task, self.classes, self.class_count)

    @cached_property
    def shape(self) -> TrainingShape:
        independent = self.design.groups is None and self.design.times is None
        sizes = len(self.y), self.X.shape[1], self.categories, len(self.classes)
        return TrainingShape(self.task, *sizes, independent, self.places, self.signs)


def with_columns(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Keep only these features. A transformer that is fitted on them ignores any others that it is given later."""
    if list(names) == list(dataset.features):
        return dataset
    return replace(dataset, features=dataset.features[list(names)], kinds={name: dataset.kinds[name] for name in names})


def prepare(preparation: Preparation, dataset: Dataset, rows: np.ndarray, seed: int) -> Prepared:
    """Fit a preparation on these rows, looking at no others."""
    from bakeoff.preprocessing import transformers

    training = dataset.take(rows)
    treatments = choose_treatments(preparation, training)
    encodes_target = bool(treatments.target_encoded or preparation.derives) and not preparation.is_raw
    with quietly():
        transformer = transformers.build_transformer(preparation, treatments, training, seed)
        X = transformer.fit_transform(training.features, training.y)
    if preparation.is_for_linear:
        # A linear model's reasons are measured from the average training row.
        transformer.means_ = np.asarray(X.mean(axis=0)).ravel()
    if encodes_target:
        transformers.forget_encoding_folds(transformer)
    return Prepared(
        transformer,
        X,
        training.y,
        training.weights,
        training.task,
        training.class_count,
        training.design,
        categories=treatments.code_columns(preparation),
        has_seen_target=encodes_target,
        places=treatments.places(preparation, training.features),
        signs=() if preparation.is_raw else _signs(transformer, training),
    )


def _signs(transformer: Any, training: Dataset) -> list[int]:
    """Move a row across each monotone column, and see which prepared columns move, and which way. None turns back."""
    frame, moves = training.features, []
    for name in training.monotone.keys() & set(frame):
        with quietly():
            ends = transformer.transform(frame.iloc[[0, 0]].assign(**{name: [frame[name].min(), frame[name].max()]}))
        low, high = np.asarray(ends.toarray() if hasattr(ends, "toarray") else ends, dtype=float)
        moves.append(training.monotone[name] * np.sign(high - low) * ~np.isclose(high, low, rtol=1e-12, atol=0))
    return np.nansum(moves, axis=0).astype(int).tolist() if moves else []


def preparation_notes(dataset: Dataset) -> list[Note]:
    """Say what happens to the columns that are not simply imputed, scaled or one-hot encoded."""
    treatments = choose_treatments(NUMERIC, dataset)

    def many(name: str) -> str:
        return f"{name!r} has {counted(dataset.features[name].nunique(), 'level')}"

    pooled = f"the rare ones are pooled inside each fold, leaving at most {treatments.most_levels} indicator columns."
    encoded = "where that is too many for a model, each becomes its mean target, cross-fitted inside each fold."
    notes = [Note.info("rare_levels", f"{many(name)}; {pooled}") for name in treatments.pooled]
    notes += [Note.info("target_encoded", f"{many(name)}; {encoded}") for name in treatments.target_encoded]
    if treatments.dates:
        parts = "elapsed days, year, month, day, weekday and hour (for a linear model, a trend and seasons)"
        notes.append(Note.info("date_parts", f"Dates in {listed(map(repr, treatments.dates))} become {parts}."))
    if texts := treatments.word_lists + treatments.texts:
        how = f"at most {TEXT_COLUMNS} numbers a column (TF-IDF and SVD, fitted inside each fold)"
        how += "; logreg, ridge and gam get the TF-IDF of each word"
        notes.append(Note.info("text_features", f"Free text in {listed(map(repr, texts))} becomes {how}."))
    return notes
