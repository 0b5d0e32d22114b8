"""The plan's rows and columns while the audits may still change them."""

from collections.abc import Collection, Mapping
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
from bakeoff.notes import Note, flag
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
