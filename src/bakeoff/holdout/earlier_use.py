"""What was done before with a plan's sealed rows, in its run folder and in the others under bakeoff-runs."""

import io
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bakeoff.data.columns.target import target_hash
from bakeoff.data.read import read_table
from bakeoff.data.row_keys import NO_MATCH, RowMatch, match_labelled_rows
from bakeoff.errors import BakeoffError
from bakeoff.options import Options
from bakeoff.plan.audits.columns import record_columns
from bakeoff.plan.plan import Plan
from bakeoff.plan.saved import DATA_FILE, HOLDOUT_FILE, STORE_FILE
from bakeoff.runs.folder import RUNS_FOLDER
from bakeoff.runs.store import Opening, Store

# Matching rows is slow, so it is done once for a plan. Openings are always read afresh, as one may be added any time.
_matches: WeakKeyDictionary[Plan, dict[Hashable, RowMatch]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Look:
    """An opening that saw `rows` of the plan's sealed rows. `folder` is None for the plan's own."""

    opening: Opening
    rows: int
    folder: Path | None


@dataclass(frozen=True, eq=False)
class EarlierUse:
    looks: list[Look]
    trained_on: int


def earlier_use(plan: Plan, store: Store) -> EarlierUse:
    """Find the openings that saw any of the sealed rows, oldest first, and count those rows that were trained on."""
    looks = list(_own_looks(plan, store))
    trained = list(store.trainings()) if plan.sources.holdout_table is None else []
    for sibling in _siblings(store):
        # Another run's damaged folder must not stop this one.
        with suppress(BakeoffError, OSError, pa.ArrowException):
            assert sibling.path is not None
            if (latest := sibling.latest_plan()) is None or not (trainings := list(sibling.trainings())):
                continue
            table = _match_table(plan, sibling.path.with_name(DATA_FILE), latest.target)
            trained += [table.among(rows) for rows in trainings]
            for opening in sibling.openings():
                is_of_table = opening.source == latest.target_hash
                match = table if is_of_table else _match_holdout_file(plan, sibling, opening)
                looks.append(Look(opening, _sealed(plan, match.among(opening.rows)), sibling.path.parent))
    looks = sorted((look for look in looks if look.rows), key=lambda look: look.opening.at)
    return EarlierUse(looks, _sealed(plan, np.concatenate(trained)) if trained else 0)


def keep_holdout_file(plan: Plan, store: Store) -> None:
    """Store the rows of a holdout file that is being opened, since a later plan replaces the folder's copy."""
    if (table := plan.sources.holdout_table) is not None:
        source, _ = plan.sources.identify(plan.folds.holdout)
        store.add_arrays(holdout_file_key(source), table.frame.to_parquet(index=False))


def _own_looks(plan: Plan, store: Store) -> Iterator[Look]:
    source, rows = plan.sources.identify(plan.folds.holdout)
    for opening in store.openings():
        if opening.source == source:
            seen = int(np.isin(rows, opening.rows).sum())
        elif opening.source != plan.sources.target_hash:
            seen = _sealed(plan, _match_holdout_file(plan, store, opening).among(opening.rows))
        else:
            # Rows of the table were opened, and may since have been copied to the holdout file.
            table = _match_frame(plan, plan.sources.table.frame, plan.sources.target, plan.folds.holdout)
            seen = _sealed(plan, table.among(opening.rows))
        yield Look(opening, seen, None)


def run_folders(root: Path) -> list[Path]:
    """List the run folders in bakeoff-runs, with those that a benchmark keeps one level down."""
    return sorted(path.parent for depth in ("*", "*/*") for path in root.glob(f"{depth}/{STORE_FILE}"))


def _siblings(store: Store) -> list[Store]:
    if store.path is None:
        return []
    folder = store.path.parent.resolve()
    roots = [parent for parent in folder.parents[:2] if parent.name == RUNS_FOLDER.name]
    others = (other for root in roots for other in run_folders(root) if other.resolve() != folder)
    return [Store(other / STORE_FILE, read_only=True) for other in others]


def _once(plan: Plan, key: Hashable, match: Callable[[], RowMatch]) -> RowMatch:
    known = _matches.setdefault(plan, {})
    if key not in known:
        known[key] = match()
    return known[key]


def _version_of(path: Path) -> Hashable:
    """Identify a file in a way that changes when the file is written again."""
    status = path.stat()
    return path, status.st_ino, status.st_mtime_ns, status.st_size


def _match_table(plan: Plan, path: Path, target: str | None) -> RowMatch:
    return _once(plan, (_version_of(path), target), partial(_match, plan, path, target))


def _match_holdout_file(plan: Plan, store: Store, opening: Opening) -> RowMatch:
    latest = store.latest_plan()
    target = latest.target if latest else None
    if store.has_arrays(key := holdout_file_key(opening.source)):
        return _once(plan, (store.path, key), lambda: _match(plan, io.BytesIO(store.arrays(key)), target))
    # A store without those rows leaves only the folder's copy, which may be of a later holdout file.
    if store.path and (copy := store.path.with_name(HOLDOUT_FILE)).is_file():
        return _once(plan, (_version_of(copy), key), partial(_match_copy, plan, copy, target, opening.source))
    return NO_MATCH


def _match_copy(plan: Plan, copy: Path, target: str | None, source: str) -> RowMatch:
    table = read_table(str(copy), Options.of({"target": target}))
    return _match_frame(plan, table.frame, target) if target_hash(table, target) == source else NO_MATCH


def _match(plan: Plan, parquet: Path | io.BytesIO, target: str | None) -> RowMatch:
    with pq.ParquetFile(parquet) as file:
        ours = plan.sources.together.kinds
        shared = [name for name in file.schema_arrow.names if name in ours and name != target]
        if not shared:
            return NO_MATCH
        return _match_frame(plan, file.read([*shared, target] if target else shared).to_pandas(), target)


def _match_frame(plan: Plan, there: pd.DataFrame, target: str | None, rows: np.ndarray | None = None) -> RowMatch:
    """Match the plan's rows, or some of them. To have seen another target of the same rows does not count."""
    here, own_target = plan.sources.together.frame, plan.sources.target
    if own_target is None or target is None or target not in there:
        return NO_MATCH
    if rows is not None:
        here = here.iloc[rows]
    # A column that a holdout file lacks is blank in its rows.
    sealed = plan.sources.together.frame.iloc[plan.folds.holdout]
    shared = [name for name in here.columns if name in there and name not in (own_target, target)]
    filled = [name for name in shared if sealed[name].count() and there[name].count()]
    best = match_labelled_rows(here, there, _columns_to_try(plan, filled), (here[own_target], there[target]))
    return best if rows is None else RowMatch(rows[best.here], best.there)


def _columns_to_try(plan: Plan, shared: list[str]) -> Iterator[list[str]]:
    """
    Yield the shared columns, then those that are not identifiers, then those that the models see.

    An identifier tells apart rows that are otherwise equal, but it may have been made anew, as a row number is after
    sorting. So may any other column that is left out.
    """
    yield shared
    described = record_columns(plan.sources.together, plan.development, shared)
    if described != shared:
        yield described
    features = [name for name in described if name not in plan.left_out]
    if features != described:
        yield features


def _sealed(plan: Plan, rows: np.ndarray) -> int:
    return int(np.isin(plan.folds.holdout, rows).sum())


def holdout_file_key(source: str) -> str:
    """Give the key under which the store keeps a holdout file that was looked at."""
    return f"holdout file {source}"
