"""The evaluation, fixed before any fit, and the comparisons that --question names in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import Target
from bakeoff.data.dataset import Dataset
from bakeoff.errors import InputError, nearest
from bakeoff.hashing import digest
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.candidate import Candidate
from bakeoff.notes import Note, flag
from bakeoff.options import Options, group_of
from bakeoff.plan.metric_choice import PlanMetrics
from bakeoff.plan.saved import Allotment
from bakeoff.plan.sources import Sources
from bakeoff.preprocessing.preparation import is_wide
from bakeoff.splits.folds import Fold, Folds
from bakeoff.splits.inner import training_share

Purpose = Literal["run", "parity"]
# To leave out fewer training rows than this does would save no time worth having.
NEARLY_ALL = 0.9
OF_THE_QUESTION = (
    *("seed", "param", "incumbent", "incumbent_column", "allow_unconverged"),
    *(name for name in Options.model_fields if group_of(name) in ("Budget", "Decision")),
)

VERSUS = re.compile(r"\s+(?:vs\.?|versus)\s+", re.IGNORECASE)

Question = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Plan:
    """All that is fixed before any fit. `dataset` and row positions cover the table, then any holdout file."""

    purpose: Purpose
    options: Options
    guessed: tuple[str, ...]
    sources: Sources
    target: Target
    dataset: Dataset
    left_out: Mapping[str, str]
    development: np.ndarray
    folds: Folds
    own_folds: bool
    candidates: tuple[Candidate, ...]
    # What production predicted for every row, under --incumbent-column.
    recorded: Prediction | None
    metrics: PlanMetrics
    notes: tuple[Note, ...]
    # Whether the models race on samples first, and are confirmed with the settings that were judged.
    is_large: bool = False
    # What the time limit allowed, once that is known.
    allotment: Allotment | None = None
    # By the number of trials and the model, the keys of the stored fits of a result that this plan adds to.
    earlier_fits: Mapping[tuple[int, str], tuple[str, ...]] = field(default_factory=dict)

    @property
    def metric(self) -> Scorer:
        return self.metrics.scorers[0]

    @property
    def incumbent(self) -> str | None:
        return self.options.incumbent or self.options.incumbent_column

    @property
    def rows_used(self) -> int:
        """Count the usable rows of the table, without those of a holdout file."""
        return int(self.target.usable[: len(self.sources.table)].sum())

    @property
    def is_wide(self) -> bool:
        return is_wide(len(self.development), len(self.dataset.kinds))

    def candidate(self, name: str) -> Candidate | None:
        return next((candidate for candidate in self.candidates if candidate.name == name), None)

    def with_options(self, **values: object) -> Self:
        return replace(self, options=self.options.model_copy(update=values))

    def whole_allotment(self) -> Allotment:
        """Give the allotment that takes nothing from this plan."""
        values = {"trials": self.options.trials, "repeats": self.folds.folds[-1].repeat + 1}
        asked = {name: value for name, value in values.items() if name not in self.guessed}
        return Allotment(
            digest(self.digest, "trials" in asked),
            values["trials"],
            values["repeats"],
            asked=asked,
            trials_are_set=False,
        )

    def allotted(self, allotment: Allotment | None) -> Self:
        """Give the plan with the trials, repeats and rows that its time limit allowed, if it has one."""
        if allotment is None or not self.options.time_limit:
            return self
        folds = Folds(self.folds.holdout, tuple(fold for fold in self.folds.folds if fold.repeat < allotment.repeats))
        if allotment.rows and (share := allotment.rows / folds.most_rows) < NEARLY_ALL:
            folds = folds.trained_on(lambda fit: training_share(self.dataset.design, fit.train, share, 0))
        plan = self.with_options(trials=allotment.trials, repeats=allotment.repeats)
        return replace(plan, folds=folds, allotment=allotment)

    @property
    def development_set(self) -> Dataset:
        """Copy the rows that workers are given before the holdout is opened. A result should not keep the copy."""
        rows = self.dataset.take(self.development)
        # A copy joins the columns of each type in one array, from which a fold's rows are taken in one step.
        return replace(rows, features=rows.features.copy()) if self.is_wide else rows

    def in_development_set(self, fold: Fold) -> Fold:
        train, test = (self._place_in_development[rows] for rows in (fold.train, fold.test))
        return Fold(train, test, fold.repeat, fold.number, fold.period)

    @cached_property
    def _place_in_development(self) -> np.ndarray:
        place = np.full(len(self.dataset), -1, dtype=np.int32)
        place[self.development] = np.arange(len(self.development))
        return place

    @cached_property
    def fold_digests(self) -> list[str]:
        return [digest(fit.train, fit.test) for fit in self.folds.fits]

    @cached_property
    def digest(self) -> str:
        """Hash the question that the plan asks, regardless of how it was spelt and of where it runs."""
        # Directions are hashed with the rows.
        asked = self.options.model_dump(include=set(OF_THE_QUESTION) - {"monotone"})
        models = [(candidate.name, candidate.fingerprint) for candidate in self.candidates]
        metric = self.metrics.fingerprint or self.metric.name
        return digest(self.purpose, self.data_digest, self.holdout_digest, self.folds.digest, models, metric, asked)

    @cached_property
    def data_digest(self) -> str:
        return dataset_digest(self.development_set)

    @cached_property
    def holdout_digest(self) -> str:
        return dataset_digest(self.dataset.take(self.folds.holdout))


def dataset_digest(dataset: Dataset) -> str:
    design = dataset.design
    rows = pd.util.hash_pandas_object(dataset.features).to_numpy()
    described: list[object] = [
        list(dataset.kinds.items()),
        dataset.task,
        design.class_names,
        str(design.gap),
        design.period,
    ]
    described += dataset.monotone.items()
    return digest(described, rows, dataset.y, dataset.weights, design.groups, design.times)


def questions_of(plan: Plan) -> list[Question]:
    """List the two models of each question. A pair that is named twice is one question, as it was last written."""
    names = [candidate.name for candidate in plan.candidates if not candidate.is_dummy]
    if plan.options.incumbent_column:
        names.append(plan.options.incumbent_column)
    asked = (_read_question(text, names) for text in plan.options.question)
    return list({frozenset(question): question for question in asked}.values())


def readings_of(text: str) -> list[Question]:
    """List every way to cut a question in two, since a model's name may itself hold "vs"."""
    return [(text[: cut.start()].strip(), text[cut.end() :].strip()) for cut in VERSUS.finditer(text)]


def _read_question(text: str, names: Sequence[str]) -> Question:
    asked = flag("question", text)
    if not (readings := readings_of(text)):
        raise InputError(f"{asked} does not name two models.", "Write, say, --question 'full vs lean'.")
    a, b = next((sides for sides in readings if set(sides) <= set(names)), readings[0])
    for name in (a, b):
        if name == "dummy":
            raise InputError(f"{asked} names dummy, which every model is tested against already.", "Leave it out.")
        if name not in names:
            raise InputError(f"{asked} names {name!r}, which is not in this run.", nearest(name, names))
    if a == b:
        raise InputError(f"{asked} compares a model with itself.", "Name two models.")
    return a, b
