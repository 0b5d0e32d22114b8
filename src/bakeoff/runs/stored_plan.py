"""What a finished run asked for and ran on, read back from its folder."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from bakeoff.data.columns.target import Target, resolve_target
from bakeoff.data.dataset import Dataset
from bakeoff.data.table import Table
from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import default_metric
from bakeoff.models.custom.refs import LoadedRef, load_ref
from bakeoff.models.variant import model_of
from bakeoff.notes import shell_word
from bakeoff.options import CLASSIFICATION, Options
from bakeoff.plan.build import RowsAndColumns, make_plan
from bakeoff.plan.declaration import declare
from bakeoff.plan.metric_choice import is_ref
from bakeoff.plan.plan import Plan, dataset_digest
from bakeoff.plan.saved import DATA_FILE, PLAN_FILE, PlanFile, saved_plan
from bakeoff.plan.sources import PythonObjects, read_sources
from bakeoff.runs import migrations
from bakeoff.runs.folder import require_intact_copy
from bakeoff.runs.stored_run import StoredRun


@dataclass(frozen=True, eq=False)
class StoredTable:
    table: Table
    target: Target
    dataset: Dataset
    usable: np.ndarray


@dataclass(frozen=True, eq=False)
class StoredPlan:
    """The plan that one result ran, with full paths. Reading it needs none of the run's Python objects."""

    run: StoredRun
    folder: Path
    saved: PlanFile

    @classmethod
    def of(cls, run: StoredRun, *, guess_again: bool = False) -> Self:
        assert run.folder is not None
        written = migrations.stored_plan(tomllib.loads(run.store.plan(run.plan_id).toml))
        return cls(run, run.folder, saved_plan(written, run.folder, guess_again=guess_again))

    @cached_property
    def options(self) -> Options:
        return Options.of(self.saved.values)

    @property
    def python_objects(self) -> tuple[str, ...]:
        return self.saved.python_objects

    @property
    def rerun(self) -> str:
        return f"Run the latest plan first: bakeoff run {shell_word(self.folder / PLAN_FILE)}"

    @cached_property
    def rows(self) -> StoredTable:
        """Read the folder's table, and refuse it if a later plan has replaced it."""
        for copy in filter(None, (str(self.folder / DATA_FILE), self.options.holdout_file)):
            require_intact_copy(Path(copy))
        sources, options = read_sources(str(self.folder / DATA_FILE), self.options, PythonObjects())
        table, ran_on = sources.together, self.run.rows
        kinds: dict[str, Any] = self.run.run_result.data.features
        if len(table) != len(ran_on["y"]) or not kinds.keys() <= table.kinds.keys():
            raise self._table_has_changed()
        target = resolve_target(table, options)
        declared = declare(table, target, options, allow_blank_groups=True)
        kinds = {name: kinds.get(name, "number") for name in table.kinds if name in kinds or name == options.exposure}
        features, signs = table.frame[list(kinds)], options.monotone_signs
        dataset = Dataset(features, kinds, target.y, target.task, declared.design, declared.weights, signs)
        self._require_same_rows(dataset_digest(dataset.take(ran_on["development"])))
        return StoredTable(table, target, dataset, declared.usable)

    def require_latest(self) -> None:
        """Refuse a result whose folder has since been given another plan."""
        store = self.run.store
        if (latest := store.latest_plan()) and latest.digest != store.plan(self.run.plan_id).digest:
            raise InputError(f"{self.folder} has a newer plan than this result.", self.rerun)

    def rebuild(self, options: Options, objects: PythonObjects) -> Plan:
        """Make the whole plan again on the run's own rows, columns and folds, unless its table or code has changed."""
        run = self.run
        data, design = run.run_result.data, run.run_result.design
        layout = RowsAndColumns(run.rows["development"], run.folds, data.left_out, is_large=design.is_large)
        plan = make_plan(self.saved.data, options, objects, self.saved.purpose, layout)
        self._require_same_rows(plan.data_digest)
        for candidate in plan.candidates:
            if candidate.code:
                self._require_same_code(candidate.name, candidate.code["hash"])
        return plan

    def plan_of(self, models: Sequence[str]) -> Plan:
        """Make the plan again with these models alone, so that a fault in another cannot stand in their way."""
        for model in models:
            self.require_rebuildable(model)
            if ":" in self.ref(model):
                self.load(model)
        metric = self.options.metric
        if metric in self.python_objects or is_ref(metric or ""):
            # A user's own metric chooses no threshold, so a fit needs nothing of it.
            metric = "accuracy" if self.options.task in CLASSIFICATION else default_metric(self.rows.dataset.task, None)
        alone = {
            "param": {f"{model}.{key}": one for model in models for key, one in self.options.fixed_for(model).items()},
            "variant": tuple(text for text in self.options.variant if model_of(text) in models),
            "incumbent": None,
            "explainable": False,
        }
        options = self.options.model_copy(update=alone | {"metric": metric, "secondary": (metric,)})
        return self.rebuild(options, PythonObjects({model: self.ref(model) for model in models}))

    def require_rebuildable(self, model: str) -> None:
        if model in self.python_objects:
            cause = f"{model!r} was a Python object, which a run folder cannot hold."
            raise InputError(cause, "Give it as a REF, such as path/to/file.py:Name, to have it fitted again.")
        if objects := [key for key in self.python_objects if key.startswith(f"{model}.")]:
            raise InputError(f"The setting {objects[0]!r} was a Python object, which a run folder cannot hold.")

    def ref(self, model: str) -> str:
        """Give the model's REF, or its built-in name."""
        return dict(entry.partition("=")[::2] for entry in self.options.models)[model] or model

    def load(self, model: str) -> LoadedRef:
        """Import the user's code, and refuse it unless it is the code that ran."""
        loaded = load_ref(self.ref(model))
        self._require_same_code(model, loaded.code.digest)
        return loaded

    def _require_same_rows(self, data_digest: str) -> None:
        if data_digest != self.run.run_result.environment.data_hash:
            raise self._table_has_changed()

    def _table_has_changed(self) -> InputError:
        return InputError(f"{self.folder / DATA_FILE} is no longer the table that this result came from.", self.rerun)

    def _require_same_code(self, model: str, code_digest: str | None) -> None:
        ran = self.run.run_result.environment.code.get(model)
        if ran and ran.hash != code_digest:
            raise InputError(f"The code of {model!r} has changed since this result was made.", self.rerun)
