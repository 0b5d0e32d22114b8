"""A trained model, and what is known of one that bakeoff made."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from bakeoff.data.columns.kinds import BLANKS
from bakeoff.data.dataset import Dataset
from bakeoff.data.read import read_like
from bakeoff.data.reading import Reading
from bakeoff.data.table import Table
from bakeoff.data.words import matching_labels
from bakeoff.errors import InputError
from bakeoff.models.ranges import Ranges
from bakeoff.notes import Note, counted, flag
from bakeoff.options import CLASSIFICATION, Options, Task
from bakeoff.serving.pipeline import columns_read_by
from bakeoff.serving.reader import as_prepared
from bakeoff.trained.boosters import native_booster
from bakeoff.trained.training_summary import TrainingSummary

MODEL_FILE, DESCRIPTION_FILE, ROWS_FILE = "model.pkl", "model.json", "training_rows.json"
EXPORTED_BY = "bakeoff export"


@dataclass(frozen=True)
class ConfirmedScore:
    metric: str
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class Confirmation:
    """How a model that bakeoff made was judged, and how it is to be used. The fields are keys of model.json."""

    model: str
    task: Task
    # Of two, the positive one is last.
    labels: tuple[Any, ...]
    threshold: float | None
    # How a label is called, in a sentence; None where there are no classes.
    rule: str | None
    holdout: ConfirmedScore
    # That of the training file, which says whether its decimal mark holds for a new one.
    separator: str | None
    group: tuple[str, ...] = ()
    # The run's other options that `check` and `predict` inherit.
    options: Mapping[str, Any] = field(default_factory=dict)
    # The columns that tell rows apart, and are no features.
    identifiers: tuple[str, ...] = ()
    doubts: tuple[Note, ...] = ()
    # Under --time, the latest time among its training rows.
    learnt_until: str | None = None

    @property
    def positive(self) -> str | None:
        return str(self.labels[1]) if self.task == "binary" else None

    @property
    def age(self) -> str | None:
        """Under --time, a sentence on how recent its training rows are."""
        until = self.learnt_until
        return until and f"The model learnt from rows up to {until}. `bakeoff refit` fits it on later ones."

    def is_of(self, metric: str, positive: str | None) -> bool:
        """Tell whether its threshold and its holdout score speak of this metric and this positive class."""
        names = list(map(str, self.labels))
        is_flipped = self.positive and positive and self.positive not in matching_labels(positive, names)
        return self.holdout.metric == metric and not is_flipped

    def read(
        self, source: object, reading: Reading, required: Sequence[str], given: Mapping[str, Any]
    ) -> tuple[Table, Options]:
        """Read a new file with the options that the training file needed, unless the user gives others."""
        wanted = {"encoding", "separator", "sheet"} - given.keys()
        inherited = {name: value for name, value in self.options.items() if name in wanted}
        options = Options.of(inherited | dict(given))
        try:
            return read_like(source, reading, required, options), options
        except InputError as refusal:
            if not inherited:
                raise
            flags = " ".join(flag(name, value) for name, value in inherited.items())
            remedy = f"It was read with the training file's {flags}. Override what differs."
            raise InputError(str(refusal), remedy) from None


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel:
    """An estimator that is ready to predict or, with `column`, only the scores that one wrote."""

    source: str
    role: str = "confirmed"
    estimator: Any = None
    column: str | None = None
    # Makes the user's files importable while the model predicts.
    own_code: Callable[[], AbstractContextManager[Any]] = nullcontext
    notes: tuple[Note, ...] = ()
    # These three are known only of an export or a run, and the last only of a run.
    confirmation: Confirmation | None = None
    training: TrainingSummary | None = None
    folder: Path | None = None

    @property
    def title(self) -> str:
        return f"The {self.role} model ({self.source})"

    @property
    def is_served(self) -> bool:
        """Whether the estimator is a pipeline that bakeoff made, with the steps `read`, `prepare` and `model`."""
        return hasattr(getattr(self.estimator, "named_steps", {}).get("read"), "columns_")

    @cached_property
    def classes(self) -> list[Any]:
        """The labels that it learnt, in the order of its probabilities; empty if it has none, or does not tell."""
        labels = getattr(native_booster(self.estimator) or self.estimator, "classes_", None)
        return [] if labels is None else np.asarray(labels).tolist()

    @property
    def task(self) -> Task | None:
        """The task, as far as the model tells. Two classes are sorted out from the table."""
        if self.classes:
            return "multiclass"
        if self.confirmation and self.confirmation.task not in CLASSIFICATION:
            return self.confirmation.task
        if booster := native_booster(self.estimator):
            return "regression" if booster.output == "value" else None
        try:
            return "regression" if self.estimator.__sklearn_tags__().estimator_type == "regressor" else None
        except AttributeError:
            return None

    @cached_property
    def reading(self) -> Reading:
        """How the features of a served model's training table were read."""
        separator = self.confirmation.separator if self.confirmation else None
        return Reading.from_dict({"separator": separator, "columns": columns_read_by(self.estimator)})

    @cached_property
    def features(self) -> list[str]:
        """A served model's columns, but for an exposure, which only multiplies its prediction."""
        exposure = self.confirmation.options.get("exposure") if self.confirmation else None
        return [name for name in self.reading.columns if name != exposure]

    @property
    def labels_learnt(self) -> list[Any]:
        """A confirmed model's classes in the table's order, which is that of its bare estimator."""
        return [label for label in self.confirmation.labels if label in self.classes] if self.confirmation else []

    def having_learnt(self, rows: Dataset, held_out: pd.DataFrame) -> Self:
        """Give a confirmed model with a summary of its training rows and its holdout, and the latest time it saw."""
        assert self.confirmation is not None
        times = rows.design.times
        until = None if times is None else str(pd.Series([times.max()]).convert_dtypes().astype("str")[0])
        training = TrainingSummary.of(self.typed(rows.features), self.typed(held_out))
        return replace(self, training=training, confirmation=replace(self.confirmation, learnt_until=until))

    @cached_property
    def ranges(self) -> Ranges | None:
        """The step that gives its ranges, if it was confirmed with --interval."""
        return self.estimator.ranges_() if self.is_served and hasattr(self.estimator, "ranges_") else None

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give a served model's columns of a Table's rows, as its `read` step would hand them on."""
        return as_prepared(frame[list(self.reading.columns)])

    def unlike_training(self, rows: pd.DataFrame) -> Iterator[Note]:
        """Name the typed columns whose values are unlike those in training: blank, of a new level, or out of range."""
        for name, how in self.reading.columns.items():
            column = rows[name]
            if len(column) > 1 and column.isna().all():
                yield Note.warning("blank_column", f"{name!r} is blank in every new row.")
            elif set(how.levels) - BLANKS and len(unseen := column[column.notna() & ~column.isin(how.levels)]):
                message = f"{name!r} has a level that training did not, such as {unseen.iloc[0]!r}, in"
                yield Note.warning("unseen_level", f"{message} {counted(len(unseen), 'row')}. They are still used.")
        if self.training and self.training.ranges:
            yield from self.training.out_of_range(rows)
        elif any(how.kind in ("number", "date") for how in self.reading.columns.values()):
            message = f"{self.source} does not hold the ranges of its training rows, so the new rows' were not checked."
            yield Note.warning("range_unchecked", message)
