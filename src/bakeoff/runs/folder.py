"""The run folder: whose it is, who is using it, and files that are never seen half written."""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
from filelock import FileLock, Timeout

from bakeoff.data.table import save_table
from bakeoff.errors import InputError, RunError
from bakeoff.notes import listed, shell_word
from bakeoff.plan.plan import Plan
from bakeoff.plan.saved import DATA_FILE, FOLDS_FILE, HOLDOUT_FILE, PLAN_FILE, STORE_FILE, plan_toml
from bakeoff.runs.store import PlanRow, Store
from bakeoff.splits.folds import Folds

RUNS_FOLDER = Path("bakeoff-runs")
LOCK_FILE = ".lock"
CHOOSE_ANOTHER = "Nothing was changed. Choose a new or empty folder for --out."
# What a file manager leaves in any folder, and what a run that was killed at its very start leaves.
NOT_CONTENT = {".DS_Store", "Thumbs.db", "desktop.ini", LOCK_FILE, STORE_FILE, f"{STORE_FILE}-journal"}


def default_folder(target: str | None, target_hash: str) -> Path:
    return RUNS_FOLDER / folder_name(target or "table", target_hash)


def default_parity_folder(target: str | None, target_hash: str) -> Path:
    return default_folder(f"parity-{target or 'table'}", target_hash)


def folder_name(name: str, target_hash: str) -> str:
    safe = re.sub(r"[^\w-]+", "_", name).strip("_-")[:40] or "target"
    return f"{safe}-{target_hash[:8]}"


def open_store(folder: Path) -> Store:
    """Open the store of an existing run for reading."""
    _refuse_lost_store(folder)
    if not (folder / STORE_FILE).is_file():
        runs = sorted(str(store.parent) for store in folder.glob(f"*/{STORE_FILE}"))
        cause = (
            f"{folder} is not a run folder: it has no {STORE_FILE}." if folder.exists() else f"There is no {folder}."
        )
        hint = f"It holds {listed(runs[:5])}." if runs else "Give the folder that `bakeoff run` printed."
        raise InputError(cause, hint)
    store = Store(folder / STORE_FILE)
    store.check()
    return store


@contextmanager
def claimed(folder: Path, target_hash: str | None = None) -> Iterator[Store]:
    """Open the folder's store and keep every other writer out. Given a target, make the folder if need be."""
    store = Store(folder / STORE_FILE)
    if target_hash is None:
        open_store(folder)
    else:
        _make_run_folder(folder)
    with _locked(folder), store.held_open():
        if not _content(folder) and store.is_blank():
            store.create()
        store.check()
        earlier = store.latest_plan()
        if target_hash and earlier and earlier.target_hash != target_hash:
            cause = f"{folder} holds the run of another target: {earlier.target or 'a table'!r}, with other values."
            raise InputError(cause, "It was left as it is. Choose another --out.")
        yield store


def save_plan(plan: Plan, store: Store) -> PlanRow:
    """Make this the store's latest plan, and write it into any folder with its tables."""
    latest = store.latest_plan()
    if plan.purpose == "parity" and latest and tomllib.loads(latest.toml).get("purpose") != "parity":
        cause = f"{plan.options.out} holds a bake-off, whose plan and reports a parity check would replace."
        raise InputError(cause, "It was left as it is. Choose another --out.")
    saved = _add_plan(plan, store)
    for name, table in {DATA_FILE: plan.sources.table, HOLDOUT_FILE: plan.sources.holdout_table}.items():
        if store.path is not None and table is not None:
            write(store.path.with_name(name), partial(save_table, table))
    _write_plan(saved.toml, plan.folds, store)
    return saved


def save_choices(plan: Plan, store: Store) -> None:
    """Save a plan whose tables are in the folder already."""
    _write_plan(_add_plan(plan, store).toml, plan.folds, store)


def _add_plan(plan: Plan, store: Store) -> PlanRow:
    toml = plan_toml(plan, store.path and store.path.parent)
    return store.add_plan(plan.digest, plan.target.name, plan.sources.target_hash, toml)


def _write_plan(toml: str, folds: Folds, store: Store) -> None:
    if store.path is not None:
        write(store.path.with_name(FOLDS_FILE), folds.to_npz())
        write(store.path.with_name(PLAN_FILE), toml)


def write(path: Path, content: str | bytes | Callable[[Path], object]) -> None:
    draft = path.with_name(f".{path.name}.draft")
    try:
        if callable(content):
            content(draft)
        else:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        remedy = "Make room on the disk or close the program that has the file open, then run the same command."
        raise RunError(f"Could not write {path}: {error.strerror or error}.", remedy) from None


def require_intact_copy(path: Path) -> None:
    """Refuse a run folder's copy of a table if it is missing or damaged. Any other path is left to its reader."""
    import pyarrow.parquet as pq

    if path.name not in (DATA_FILE, HOLDOUT_FILE) or not path.with_name(STORE_FILE).is_file():
        return
    try:
        pq.read_metadata(path)
    except (OSError, pa.ArrowException):
        cause = f"{path}, the run's copy of its rows, is {'damaged' if path.exists() else 'missing'}."
        remedy = (
            "Restore it from a copy, or repeat the first command on the source file with "
            f"--out {shell_word(path.parent)}, which writes it again and reuses the stored fits."
        )
        raise InputError(cause, remedy) from None


def _refuse_lost_store(folder: Path) -> None:
    if not (folder / STORE_FILE).is_file() and (folder / DATA_FILE).is_file() and (folder / FOLDS_FILE).is_file():
        cause = f"{folder} has lost its {STORE_FILE}, which held the fits and the record of the holdout."
        raise InputError(cause, "Restore it from a copy, or start afresh with another --out.")


def _make_run_folder(folder: Path) -> None:
    _refuse_lost_store(folder)
    if folder.is_dir() and not (folder / STORE_FILE).is_file() and (content := _content(folder)):
        raise InputError(
            f"{folder} is not a run folder, and holds other files, such as {content[0]!r}.", CHOOSE_ANOTHER
        )
    make_folder(folder)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.", CHOOSE_ANOTHER) from None


def _content(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if path.name not in NOT_CONTENT)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        remedy = "Wait for it to end, or choose another --out."
        raise InputError(f"{folder} is in use by another bakeoff run.", remedy) from None
    except OSError as error:
        remedy = "Copy the folder to a place where you can write."
        raise InputError(f"Cannot write in {folder}: {error.strerror}.", remedy) from None
    try:
        yield
    finally:
        lock.release()
