"""A finished run as the store holds it. Reports are made from this alone, and never refit or unpickle."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from bakeoff.errors import InputError
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import shell_word
from bakeoff.plan.saved import PLAN_FILE, Allotment
from bakeoff.runs.migrations import stored_result
from bakeoff.runs.results import BaseResult, RunResult, read_result
from bakeoff.runs.store import Store
from bakeoff.splits.folds import Fold, Folds

# The code of the warning that marks a result as that of round 1 alone.
UNFINISHED = "tuning_unfinished"


def how_to_resume(store: Store) -> str:
    folder = store.path.parent if store.path else Path()
    return f"To resume, repeat the command or call, or use `bakeoff run {shell_word(folder / PLAN_FILE)}`."


@dataclass(frozen=True)
class ArtifactKeys:
    """Where the store keeps what belongs to one result. A result that fitted nothing has none of these."""

    folds: str = ""
    rows: str = ""
    # By round and model, the key of each fold's outcome.
    jobs: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    # By model, a hash of what makes it that model.
    identities: Mapping[str, str] = field(default_factory=dict)
    # A hash of the chosen model with all that it was chosen on; empty when none was.
    decision: str = ""
    # The confirmed model.
    model: str | None = None


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A result with the store that holds its folds and predictions."""

    result: BaseResult
    store: Store
    plan_id: int
    keys: ArtifactKeys

    @classmethod
    def of(
        cls, result: BaseResult, store: Store | None = None, plan_id: int = 0, keys: ArtifactKeys | None = None
    ) -> Self:
        """Take a new result through its JSON, so that it is just what a later reader of the store will find."""
        return cls(read_result(result.to_json()), store or Store(None), plan_id, keys or ArtifactKeys())

    @classmethod
    def _stored(cls, store: Store) -> Iterator[Self]:
        return (cls(stored_result(record), store, plan, ArtifactKeys(**keys)) for plan, record, keys in store.results())

    @classmethod
    def every(cls, store: Store) -> Iterator[Self]:
        """Yield the store's finished runs, the latest first."""
        return (run for run in cls._stored(store) if run.is_finished)

    @classmethod
    def latest(cls, store: Store) -> Self:
        """Give the latest result, which is that of round 1 alone if its run was stopped in round 2."""
        if run := next(cls._stored(store), None):
            return run
        folder = store.path.parent if store.path else Path()
        remedy = f"Run its plan first: bakeoff run {shell_word(folder / PLAN_FILE)}"
        raise InputError(f"{folder} holds no finished run.", remedy)

    @property
    def is_finished(self) -> bool:
        return not self.result.has_note(UNFINISHED)

    def require_finished(self) -> None:
        if not self.is_finished:
            cause = "Tuning was not finished, so the decision that the plan asks for has not been made."
            raise InputError(cause, f"{how_to_resume(self.store)} To decide on round 1, add --trials 0.")

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of result.json."""
        return self.result.to_json()

    @property
    def run_result(self) -> RunResult:
        """The result, where it is known to be of a bake-off or a parity check, as all in a run folder are."""
        assert isinstance(self.result, RunResult)
        return self.result

    def updated(self, **fields: Any) -> Self:
        """Return the run with these fields of its result replaced."""
        return self.of(replace(self.result, **fields), self.store, self.plan_id, self.keys)

    def save(self) -> Self:
        self.store.add_result(self.plan_id, self.record, asdict(self.keys))
        return self

    @property
    def folder(self) -> Path | None:
        return self.store.path.parent if self.store.path else None

    @property
    def allotment(self) -> Allotment | None:
        """What a time limit allowed the run's plan."""
        return Allotment.read(tomllib.loads(self.store.plan(self.plan_id).toml))

    @cached_property
    def folds(self) -> Folds:
        if not self.keys.folds:
            return Folds(np.empty(0, int), ())
        return Folds.from_npz(self.store.arrays(self.keys.folds))

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        """Load the `development` row positions, and the `y` and any `weights` of every row of the table."""
        return self.store.unpack(self.store.arrays(self.keys.rows))

    def predictions(self, model: str, round: int) -> Iterator[tuple[Fold, Prediction]]:
        """Yield a model's predictions one fold at a time, so that they need not all be in memory."""
        keys = self.keys.jobs.get(str(round), {}).get(model, ())
        read = self.folds.reader(keys, self.store.prediction)
        return ((fold, read(position)) for position, fold in enumerate(self.folds.folds if keys else ()))

    def scored_folds(self, model: str, round: int) -> Iterator[tuple[np.ndarray, Prediction, np.ndarray | None]]:
        """Yield what a metric takes for each of a model's folds: the truth, the prediction and any weights."""
        for fold, prediction in self.predictions(model, round):
            weights = self.rows.get("weights")
            yield self.rows["y"][fold.test], prediction, None if weights is None else weights[fold.test]

    @property
    def pickled_model(self) -> bytes | None:
        """Load the confirmed model's pickle, or return None if no model is confirmed."""
        return self.store.pickled_model(self.keys.model) if self.keys.model else None
