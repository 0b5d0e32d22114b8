"""A variant of a model: the same estimator with other or derived columns, on a log target, or calibrated."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bakeoff.data.words import matching
from bakeoff.errors import InputError, nearest
from bakeoff.models.steps import Calibration, LogTarget, Step
from bakeoff.notes import counted, listed

# The keys of a variant that add a step, from the estimator outwards.
STEPS = {"target": LogTarget(), "calibrate": Calibration()}
COLUMN_KEYS = ("drop", "columns")
TRUTHS = {"true": True, "false": False}
MOST_COLUMNS_NAMED = 5


@dataclass(frozen=True)
class Variant:
    """The parts that a candidate has around its estimator. The default is the model as it is."""

    drop: tuple[str, ...] = ()
    # None stands for every column.
    columns: tuple[str, ...] | None = None
    target: Literal["log"] | None = None
    calibrate: bool = False
    derive: bool = False

    @property
    def is_plain(self) -> bool:
        return self == Variant()

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for key, step in STEPS.items() if getattr(self, key))

    @property
    def extra_steps(self) -> tuple[str, ...]:
        """Name the steps that the model as it is does not have."""
        return (*(["derived columns"] if self.derive else []), *(step.words for step in self.steps))

    @property
    def in_words(self) -> str | None:
        """Say how this differs from the model as it is, in words that follow the model's name."""
        parts = []
        if self.columns is not None:
            parts.append(f"on only {listed(sorted(set(self.columns)))}")
        if self.drop:
            parts.append(f"without {listed(sorted(set(self.drop)))}")
        if self.extra_steps:
            parts.append(f"with {listed(self.extra_steps)}")
        return ", ".join(parts) or None

    def columns_among(self, features: Iterable[str]) -> list[str]:
        """List the features that this variant learns from, in the table's order."""
        return [name for name in features if name not in self.drop and (self.columns is None or name in self.columns)]

    def in_spelling_of(self, table: Collection[str]) -> "Variant":
        """Name the columns as the table does, where they differ from one of its own only in case and spaces."""

        def spelt(names: Sequence[str]) -> tuple[str, ...]:
            return tuple(found[0] if len(found := matching(name, table)) == 1 else name for name in names)

        return replace(self, drop=spelt(self.drop), columns=self.columns and spelt(self.columns))

    def spelt(self, model: str) -> list[str]:
        """Write the texts that --variant takes for a model of this name."""
        texts = [f"{model}.drop={name}" for name in sorted(set(self.drop))]
        texts += [f"{model}.columns={name}" for name in sorted(set(self.columns or ()))]
        chosen = {key: value for key, value in vars(self).items() if value and key not in COLUMN_KEYS}
        return texts + [f"{model}.{key}={str(value).lower()}" for key, value in chosen.items()]

    def require_columns(self, model: str, features: Collection[str], left_out: Mapping[str, str]) -> None:
        """Refuse a column that is not a feature, and a choice that leaves none."""
        for name in (*self.drop, *(self.columns or ())):
            if name in left_out:
                cause = f"Model {model!r} names the column {name!r}, which no model gets: {left_out[name]}."
                raise InputError(cause, "Take it out of the variant, or make it a feature of the whole run.")
            if name not in features:
                cause = f"Model {model!r} names the column {name!r}, which is not a feature."
                raise InputError(cause, nearest(name, list(features)))
        if not self.columns_among(features):
            raise InputError(f"Model {model!r} has no column left to learn from.", "Keep at least one of the features.")

    def require_target(self, model: str, y: np.ndarray) -> None:
        """Refuse a target that has no logarithm."""
        if self.target == "log" and (count := int((y <= 0).sum())):
            raise InputError(
                f"Model {model!r} takes the log of the target, which is 0 or less in {counted(count, 'row')} "
                f"(the lowest is {y.min():g}).",
                "A log needs values above 0. Mend or remove those rows, or leave the target as it is.",
            )


@dataclass(frozen=True)
class ModelParts:
    """What a candidate is made of, which tells the variants of one model from other models."""

    # The same for all the variants of one model.
    base: str
    columns: tuple[str, ...]
    steps: tuple[str, ...] = ()

    def is_variant_of(self, other: "ModelParts") -> bool:
        return self.base == other.base and self != other

    def is_plainer_than(self, other: "ModelParts") -> bool:
        """Tell whether this is the same model with fewer columns or fewer steps, and with no more of either."""
        has_no_more = len(self.columns) <= len(other.columns) and set(self.steps) <= set(other.steps)
        return self.base == other.base and has_no_more and self.count < other.count

    @property
    def count(self) -> int:
        return len(self.columns) + len(self.steps)

    def beyond(self, other: "ModelParts") -> tuple[list[str], list[str]]:
        """List the columns, and the steps, that this has and the other lacks."""
        shared = set(other.columns)
        columns = [name for name in self.columns if name not in shared]
        return columns, [step for step in self.steps if step not in other.steps]


def columns_in_words(columns: Sequence[str]) -> list[str]:
    """Give the columns as items for a sentence, counting those that would make it too long."""
    if len(columns) <= MOST_COLUMNS_NAMED:
        return list(columns)
    named = columns[: MOST_COLUMNS_NAMED - 1]
    return [*named, counted(len(columns) - len(named), "more column")]


def read_variants(texts: Sequence[str], models: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Read the texts of --variant into the fields of a Variant for each model."""
    fields: dict[str, dict[str, Any]] = {model: {} for model in models}
    for text in texts:
        setting, equals, value = text.partition("=")
        model, dot, key = setting.strip().rpartition(".")
        if not (dot and equals and value):
            raise InputError(f"--variant {text} is not of the form NAME.KEY=VALUE.", "Write, say, lean.drop=age.")
        if model not in fields:
            raise InputError(f"--variant {text} is for {model!r}, which is not in this run.", nearest(model, models))
        if key not in (defaults := vars(Variant())):
            raise InputError(f"A variant has no key {key!r}.", nearest(key, defaults))
        word, choices = value.strip().lower(), TRUTHS if defaults[key] is False else {"log": "log"}
        if key in COLUMN_KEYS:
            fields[model][key] = (*fields[model].get(key, ()), value)
        elif word in choices:
            fields[model][key] = choices[word]
        else:
            raise InputError(f"A variant's {key} cannot be {value!r}.", f"Write {key}={next(iter(choices))}.")
    return fields


def model_of(text: str) -> str:
    """Give the name of the model that a text of --variant is for."""
    return text.partition("=")[0].strip().rpartition(".")[0]
