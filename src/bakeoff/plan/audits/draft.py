"""What an audit takes and gives: a draft of the plan's rows and columns, and findings whose remedies change it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import Target
from bakeoff.data.dataset import Dataset
from bakeoff.data.table import Table
from bakeoff.errors import InputError
from bakeoff.notes import AUDIT_OVERRULED, Note, flag, listed
from bakeoff.options import UNSUPERVISED, Options
from bakeoff.plan.audits.columns import named_like_a_key, unusable_columns
from bakeoff.plan.audits.entities import Entity, EntitySearch
from bakeoff.plan.audits.strength import TargetSample
from bakeoff.plan.audits.values import feature_keys
from bakeoff.plan.declaration import DeclaredDesign, declare
from bakeoff.plan.metric_choice import target_for
from bakeoff.plan.sources import PythonObjects, Sources
from bakeoff.splits.holdout import HoldoutSplit, draw_holdout
from bakeoff.splits.timeline import levels_recur


@dataclass(frozen=True, eq=False)
class Draft:
    """
    The input of every audit: what the user gave, and what earlier audits changed.

    All else follows from those fields when it is first needed. So a copy with a guessed group seals its rows again.
    """

    sources: Sources
    options: Options
    objects: PythonObjects = field(default_factory=PythonObjects)
    # The options that an audit set.
    guessed: tuple[str, ...] = ()
    leaks: Mapping[str, str] = field(default_factory=dict)
    # Guessed group columns that are measurements, and so stay features.
    measured_keys: tuple[str, ...] = ()
    # Rows of the table that are neither trained on nor scored.
    withheld: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @property
    def table(self) -> Table:
        return self.sources.together

    @property
    def has_own_folds(self) -> bool:
        """Whether the user drew the folds, so that no guess can change how rows are split."""
        return not isinstance(self.objects.cv, Integral | None)

    @property
    def has_target(self) -> bool:
        return self.target.task not in UNSUPERVISED

    def guessing(self, **guesses: object) -> Self:
        return replace(self, options=self.options.model_copy(update=guesses), guessed=(*self.guessed, *guesses))

    @cached_property
    def target(self) -> Target:
        return target_for(self.table, self.options, self.objects.metrics, self.objects.models)

    @cached_property
    def declared(self) -> DeclaredDesign:
        return declare(self.table, self.target, self.options, allow_blank_groups="group" in self.guessed)

    @cached_property
    def holdout(self) -> HoldoutSplit:
        rows = np.setdiff1d(np.flatnonzero(self.declared.usable), self.withheld, assume_unique=True)
        if self.sources.holdout_table is None:
            return draw_holdout(self.declared.design, rows, self.options.holdout)
        in_file = rows >= len(self.sources.table)
        if not in_file.any():
            raise InputError("The holdout file has no row with a target.", "Give a file of labelled test rows.")
        return HoldoutSplit(rows[~in_file], rows[in_file])

    @cached_property
    def left_out(self) -> tuple[dict[str, str], list[Note]]:
        """The columns that are no features, each with its reason, and the notes about those that are of no use."""
        options, reserved = self.options, dict(self.declared.reserved)
        if options.incumbent_column:
            reserved[options.incumbent_column] = "the incumbent's scores"
        for option in {"group", "also_group"}.intersection(self.guessed):
            reserved |= dict.fromkeys(getattr(options, option), "guessed to mark related rows")
        reasons = {**dict.fromkeys(options.drop, "dropped with --drop"), **self.leaks}
        features = (*options.keep, *self.measured_keys, *filter(self._recurs, options.group))
        reasons |= {name: why for name, why in reserved.items() if name not in features}
        undecided = [name for name in self.table.kinds if name != self.target.name and name not in reasons]
        unusable, notes = unusable_columns(self.table, undecided, self.holdout.development, options)
        if len(unusable) == len(undecided):
            why = "; ".join(f"{name!r} ({reason})" for name, reason in (reasons | unusable).items())
            cause = f"No column is left to learn from. Left out: {why}."
            remedy = "Use --keep to bring one back." if unusable or self.leaks else "Check --drop and --separator."
            if options.time:
                remedy = (
                    "Add columns that are known in advance, such as the month and earlier values of the target, or let "
                    f"models learn a trend and seasons with {flag('keep', options.time)}."
                )
            raise InputError(cause if why else "The table has only the target column.", remedy)
        return reasons | unusable, notes

    def _recurs(self, group: str) -> bool:
        """Tell whether a group column names series along time, so that a model gains by knowing it."""
        times, rows = self.declared.design.times, self.holdout.development
        if times is None or group in self.options.drop:
            return False
        return levels_recur(pd.factorize(self.table.frame[group])[0][rows], times[rows])

    def dataset_without(self, left_out: Collection[str]) -> Dataset:
        """Give every row, sealed or not, with all the other columns as its features."""
        target, declared = self.target, self.declared
        kinds = {name: kind for name, kind in self.table.kinds.items() if name != target.name and name not in left_out}
        features, signs = self.table.frame[list(kinds)], self.options.monotone_signs
        return Dataset(features, kinds, target.y, target.task, declared.design, declared.weights, signs)

    @cached_property
    def dataset(self) -> Dataset:
        """The development rows."""
        return self.dataset_without(self.left_out[0]).take(self.holdout.development)

    @cached_property
    def row_keys(self) -> np.ndarray | None:
        """A key for each development row, shared by rows with the same features. It is None when no two agree."""
        return feature_keys(self.dataset.features)

    @cached_property
    def sample(self) -> TargetSample:
        """The sample of rows on which columns are scored against the target."""
        return TargetSample.of(self.dataset)

    @cached_property
    def entities(self) -> list[Entity]:
        """The undeclared groups, the likeliest first. Under --time, meeting a group again is normal use."""
        dataset, options = self.dataset, self.options
        if not self.has_target or dataset.design.times is not None:
            return []
        # Copies, and the rows of a declared group, would make an entity of every column.
        repeats = np.zeros(len(dataset), bool)
        if self.row_keys is not None and dataset.features.shape[1] > 1:
            repeats |= pd.Series(self.row_keys).duplicated().to_numpy()
        mostly_copies = bool(repeats.mean() > 0.5)
        if dataset.design.groups is not None:
            repeats |= pd.Series(dataset.design.groups).duplicated().to_numpy()
        # Leaving out an id does not stop a model from recognising the entity, so those columns are searched too.
        names = dict.fromkeys([*dataset.kinds, *options.drop, *filter(named_like_a_key, self.table.kinds)])
        searched = [name for name in names if name not in (self.target.name, *options.group, *options.also_group)]
        rows = self.holdout.development[~repeats]
        y, is_numeric = dataset.y[~repeats], dataset.design.classes is None
        return EntitySearch(self.table, searched, rows, y, is_numeric, mostly_copies).entities()


@dataclass(frozen=True)
class Remedy:
    """A change to the draft after which the audit no longer finds the same trouble."""

    apply: Callable[[Draft], Draft]
    # The words before and after the flag that takes the other reading.
    done: str
    otherwise: str


@dataclass(frozen=True)
class Stop:
    """No guess is safe, so the run stops with the finding's advice."""


@dataclass(frozen=True, eq=False)
class Finding:
    """Trouble that would flatter the scores. Where it has no remedy, or the user overrules that, it is a warning."""

    code: str
    evidence: str
    # What users can do about it themselves.
    advice: str
    remedy: Remedy | Stop | None
    # The columns that the guess is about. Keeping one of them cancels it.
    columns: tuple[str, ...] = ()

    @property
    def warning(self) -> Note:
        return Note.warning(self.code, f"{self.evidence} {self.advice}")

    def other_reading(self, options: Options) -> str:
        """Spell the narrowest flags that overrule the finding."""
        # To keep a column that has another part, such as the weights, would make it a feature.
        parts = (*options.drop, options.weight, options.exposure, options.incumbent_column)
        if self.columns and not any(name in parts for name in self.columns):
            return flags("keep", self.columns)
        return flag("ignore", self.code)


def overruled_by(code: str, options: Options, columns: Sequence[str] = ()) -> str | None:
    """Give the flag with which the user overruled an audit's guess about these columns, or None if it may act."""
    if kept := [name for name in columns if name in options.keep]:
        return flags("keep", kept)
    # "leak" stands for leak_by_value and its kin too.
    if ignored := [name for name in options.ignore if name in (code, code.partition("_by_")[0])]:
        return flag("ignore", ignored[0])
    return "--as-is" if options.as_is else None


def overruled_note(code: str, by: str, columns: Sequence[str] = ()) -> Note:
    about = f" about {listed(map(repr, columns))}" if columns else ""
    return Note.warning(AUDIT_OVERRULED, f"{by} overruled the audit {code!r}{about}, so the scores may be too good.")


def flags(option: str, values: Sequence[str]) -> str:
    return " ".join(flag(option, value) for value in values)


def leave_out(columns: Sequence[str]) -> Remedy:
    leaks = dict.fromkeys(columns, "gives the target away")
    verb, pronoun = ("is", "it") if len(columns) == 1 else ("are", "them")
    done = f"{listed(map(repr, columns))} {verb} left out as a leak; if known when the prediction is made,"
    return Remedy(lambda draft: replace(draft, leaks={**draft.leaks, **leaks}), done, f"brings {pronoun} back")
