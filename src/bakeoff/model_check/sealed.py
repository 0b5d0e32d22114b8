"""Put a check on the record of every run whose sealed rows it scores."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from bakeoff import workflow
from bakeoff.data.columns.target import target_hash
from bakeoff.data.read import read_table
from bakeoff.data.row_keys import match_labelled_rows
from bakeoff.data.table import Table
from bakeoff.data.words import matching
from bakeoff.errors import BakeoffError
from bakeoff.hashing import digest
from bakeoff.holdout.earlier_use import holdout_file_key, run_folders
from bakeoff.model_check.rows import LabelledRows
from bakeoff.notes import Note, counted
from bakeoff.options import Options
from bakeoff.plan.plan import Plan
from bakeoff.plan.saved import DATA_FILE, FOLDS_FILE, HOLDOUT_FILE, STORE_FILE
from bakeoff.runs.evidence import HoldoutOpening
from bakeoff.runs.folder import RUNS_FOLDER, claimed
from bakeoff.runs.store import Opening, Store
from bakeoff.runs.stored_run import StoredRun
from bakeoff.splits.folds import Folds


@dataclass(frozen=True, eq=False)
class SealedRows:
    """The rows at `positions` of a run's table, or of its holdout file."""

    store: Store
    table: Table
    target: str
    positions: np.ndarray
    is_holdout_file: bool

    @classmethod
    def of_plan(cls, plan: Plan, store: Store) -> Self:
        sources = plan.sources
        table = sources.table if sources.holdout_table is None else sources.holdout_table
        positions = sources.identify(plan.folds.holdout)[1]
        return cls(store, table, sources.target or "", positions, table is not sources.table)

    @classmethod
    def of_folder(cls, folder: Path) -> Self | None:
        store = Store(folder / STORE_FILE, read_only=True)
        plan, sealed = store.latest_plan(), Folds.from_npz((folder / FOLDS_FILE).read_bytes()).holdout
        if plan is None or plan.target is None or not len(sealed):
            return None
        options = Options.of({"target": plan.target})
        table = read_table(folder / DATA_FILE, options)
        if sealed.min() < len(table):
            return cls(store, table, plan.target, sealed, False)
        return cls(store, read_table(folder / HOLDOUT_FILE, options), plan.target, sealed - len(table), True)

    def among(self, rows: LabelledRows, used: np.ndarray) -> np.ndarray:
        """Give the positions of the sealed rows that are among those which the check scores."""
        there = self.table.frame
        shared = [name for name in there if name != self.target and matching(name, rows.table.kinds)]
        if not shared:
            return self.positions[:0]
        here = rows.read_like(self.table.reading, shared).frame
        run = next(StoredRun.every(self.store), None)
        # An identifier may have been made anew, so the features alone are tried too.
        features = [name for name in shared if run and name in run.run_result.data.features]
        targets = rows.table.frame[rows.target.name], there[self.target]
        match = match_labelled_rows(here, there, (shared, features), targets)
        return np.intersect1d(match.there[np.isin(match.here, used)], self.positions)


def record_looks(
    rows: LabelledRows, used: np.ndarray, models: str, folders: Iterable[Path], in_memory: Iterable[SealedRows]
) -> Iterator[Note]:
    """Record the check in these runs, in the run that holds the table, and in those under bakeoff-runs."""
    for sealed, seen in _seen(rows, used, folders, in_memory):
        folder = sealed.store.path.parent if sealed.store.path else None
        with claimed(folder) if folder else nullcontext(sealed.store) as store:
            _record(store, sealed, seen, models)
        message = (
            f"These rows include {counted(len(seen), 'row')} of the holdout of {folder or 'a result'}. "
            "This look is on that run's record, and confirming another decision there needs --reopen."
        )
        yield Note.warning("holdout_checked", message)


def _seen(
    rows: LabelledRows, used: np.ndarray, folders: Iterable[Path], in_memory: Iterable[SealedRows]
) -> list[tuple[SealedRows, np.ndarray]]:
    found = [(sealed, sealed.among(rows, used)) for sealed in in_memory]
    nearby = run_folders(RUNS_FOLDER)
    if isinstance(rows.data, str | Path):
        nearby.append(Path(rows.data).expanduser().parent)
    for folder in dict.fromkeys(folder.resolve() for folder in (*folders, *nearby) if (folder / STORE_FILE).is_file()):
        # A damaged folder, or one of quite another table, must not stop the check.
        with suppress(BakeoffError, OSError):
            if sealed := SealedRows.of_folder(folder):
                found.append((sealed, sealed.among(rows, used)))
    return [(sealed, seen) for sealed, seen in found if len(seen)]


def _record(store: Store, sealed: SealedRows, seen: np.ndarray, models: str) -> None:
    source = target_hash(sealed.table, sealed.target)
    if sealed.is_holdout_file:
        store.add_arrays(holdout_file_key(source), sealed.table.frame.to_parquet(index=False))
    # A file of the same name may hold another model the next time, so every check counts.
    key = digest("check", len(store.openings()), source)
    store.add_opening(Opening(key, models, source, seen, f"bakeoff check of {models}"))
    if run := next(StoredRun.every(store), None):
        workflow.publish(_with_opening(run, store.openings()[-1]).save())


def _with_opening(run: StoredRun, opening: Opening) -> StoredRun:
    holdout = run.run_result.holdout
    openings = (*holdout.openings, HoldoutOpening(opening.model, opening.reason, opening.at))
    message = f"{counted(len(opening.rows), 'holdout row')} were scored on {opening.at[:10]} by a {opening.reason}."
    notes = [*run.result.notes, Note.warning("holdout_opened", message)]
    return run.updated(holdout=replace(holdout, opened=len(openings), openings=openings), notes=notes)
