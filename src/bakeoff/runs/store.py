"""The SQLite store: every plan, finished job, result and opening of the holdout. Rows are only ever added."""

import io
import json
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.errors import InputError, RunError
from bakeoff.hashing import jsonable
from bakeoff.metrics.prediction import InnerPredictions, Prediction
from bakeoff.runs.migrations import stored_facts
from bakeoff.runs.outcome import FitFacts, Outcome

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"BAKE")
SCHEMA = f"""
BEGIN;
CREATE TABLE plans (id INTEGER PRIMARY KEY, digest TEXT, target TEXT, target_hash TEXT, toml TEXT, at TEXT);
CREATE TABLE arrays (digest TEXT PRIMARY KEY, npz BLOB);
CREATE TABLE trainings (digest TEXT PRIMARY KEY, rows BLOB);
CREATE TABLE outcomes (key TEXT PRIMARY KEY, facts TEXT, prediction BLOB, model BLOB);
CREATE TABLE results (id INTEGER PRIMARY KEY, plan INTEGER REFERENCES plans, record TEXT, links TEXT, at TEXT);
CREATE TABLE openings (id INTEGER PRIMARY KEY, decision TEXT, model TEXT, source TEXT, rows BLOB, reason TEXT, at TEXT);
CREATE TABLE confirmations (decision TEXT PRIMARY KEY, holdout TEXT, model_key TEXT);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass(frozen=True)
class PlanRow:
    id: int
    digest: str
    target: str | None
    target_hash: str
    toml: str


@dataclass(frozen=True, eq=False)
class Opening:
    decision: str
    model: str
    # The hash of the target values of the file that holds the rows, since a holdout file numbers its own.
    source: str
    rows: np.ndarray
    reason: str | None
    at: str = ""


class Store:
    """A run's SQLite file. With no path it is a private one, which vanishes when it is closed."""

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        self.path = path
        self._address = f"{path.absolute().as_uri()}?mode=ro" if path and read_only else str(path)
        self._read_only = read_only
        self._held: sqlite3.Connection | None = None
        if path is None:
            self._held = sqlite3.connect("", check_same_thread=False)
            self._held.executescript(SCHEMA)

    def __del__(self) -> None:
        if self._held is not None:
            self._held.close()

    def __getstate__(self) -> dict[str, Any]:
        """A folder's store is pickled as its path, so that a copy shares its record of the holdout."""
        content = self._held.serialize() if self.path is None and self._held is not None else None
        return {"path": self.path, "read_only": self._read_only, "content": content}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Store.__init__(self, state["path"], read_only=state["read_only"])
        if self._held is not None:
            self._held.deserialize(state["content"])

    def create(self) -> None:
        with self._connection() as db:
            db.executescript(SCHEMA)

    def is_blank(self) -> bool:
        return not self._all("SELECT name FROM sqlite_master")

    def check(self) -> None:
        [(application,)], [(found,)] = self._all("PRAGMA application_id"), self._all("PRAGMA user_version")
        if application != APPLICATION_ID:
            raise self._damaged("it is not a store of bakeoff's")
        if found > FORMAT:
            cause = f"{self.path} has format {found}, and this bakeoff reads up to {FORMAT}."
            raise InputError(cause, "Upgrade bakeoff to open it.")
        [(verdict,)] = self._all("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise self._damaged(" ".join(verdict.split()))

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """Use one connection throughout the block; otherwise each call opens its own and leaves no handle behind."""
        if self._held is not None:
            yield
            return
        with self._connection() as self._held:
            try:
                yield
            finally:
                self._held = None

    def add_plan(self, digest: str, target: str | None, target_hash: str, toml: str) -> PlanRow:
        row = self._add("plans", None, digest, target, target_hash, toml, _now())
        return PlanRow(row, digest, target, target_hash, toml)

    def latest_plan(self) -> PlanRow | None:
        rows = self._all("SELECT id, digest, target, target_hash, toml FROM plans ORDER BY id DESC LIMIT 1")
        return PlanRow(*rows[0]) if rows else None

    def plans_with(self, text: str) -> list[str]:
        """Give the plan.toml of each plan that holds this text, the latest first."""
        return [toml for (toml,) in self._all("SELECT toml FROM plans WHERE instr(toml, ?) ORDER BY id DESC", text)]

    def plan(self, number: int) -> PlanRow:
        return PlanRow(*self._one("SELECT id, digest, target, target_hash, toml FROM plans WHERE id = ?", number))

    def add_arrays(self, digest: str, npz: bytes) -> None:
        self._add("arrays", digest, npz)

    def has_arrays(self, digest: str) -> bool:
        return bool(self._all("SELECT 1 FROM arrays WHERE digest = ?", digest))

    def arrays(self, digest: str) -> bytes:
        return self._one("SELECT npz FROM arrays WHERE digest = ?", digest)[0]

    def add_training(self, plan_digest: str, rows: np.ndarray) -> None:
        self._add("trainings", plan_digest, _pack_rows(rows))

    def trainings(self) -> Iterator[np.ndarray]:
        """Yield the development rows of each distinct plan that has fitted anything."""
        return (self._unpack_rows(blob) for (blob,) in self._all("SELECT rows FROM trainings"))

    def add_outcome(self, key: str, outcome: Outcome) -> None:
        facts, blob = outcome.facts, None
        if (prediction := outcome.prediction) is not None:
            facts = replace(facts, output=prediction.output, thresholds=prediction.thresholds)
            inner = {f"inner_{name}": array for name, array in vars(outcome.inner).items()} if outcome.inner else {}
            blob = pack(values=prediction.values, labels=prediction.labels, **inner)
        self._add("outcomes", key, json.dumps(jsonable(facts.to_json())), blob, outcome.pickled_model)

    def finished(self, keys: Iterable[str]) -> set[str]:
        return {key for (key,) in self._all("SELECT key FROM outcomes")}.intersection(keys)

    def facts(self, key: str) -> FitFacts:
        return stored_facts(self._parse(self._one("SELECT facts FROM outcomes WHERE key = ?", key)[0]))

    def prediction(self, key: str) -> Prediction:
        text, blob = self._one("SELECT facts, prediction FROM outcomes WHERE key = ?", key)
        facts, arrays = self._parse(text), self.unpack(blob)
        return Prediction(facts["output"], arrays["values"], arrays.get("labels"), facts["thresholds"])

    def inner_predictions(self, key: str) -> InnerPredictions:
        arrays = self.unpack(self._one("SELECT prediction FROM outcomes WHERE key = ?", key)[0])
        return InnerPredictions(arrays["inner_rows"], arrays["inner_values"])

    def pickled_model(self, key: str) -> bytes:
        return self._one("SELECT model FROM outcomes WHERE key = ?", key)[0]

    def add_result(self, plan: int, record: Mapping[str, Any], links: Mapping[str, Any]) -> None:
        self._add("results", None, plan, json.dumps(record, allow_nan=False), json.dumps(links), _now())

    def results(self) -> Iterator[tuple[int, dict[str, Any], dict[str, Any]]]:
        """Yield the plan's number, the JSON and the artifact keys of each result, the latest first."""
        for (number,) in self._all("SELECT id FROM results ORDER BY id DESC"):
            [(plan, record, links)] = self._all("SELECT plan, record, links FROM results WHERE id = ?", number)
            yield plan, self._parse(record), self._parse(links)

    def first_result_at(self, plan: int) -> datetime | None:
        """Give the time, in UTC, at which a plan first had a result."""
        [(at,)] = self._all("SELECT min(at) FROM results WHERE plan = ?", plan)
        return datetime.fromisoformat(at) if at else None

    def add_opening(self, opening: Opening) -> None:
        rows = _pack_rows(opening.rows)
        self._add("openings", None, opening.decision, opening.model, opening.source, rows, opening.reason, _now())

    def openings(self) -> list[Opening]:
        stored = self._all("SELECT decision, model, source, rows, reason, at FROM openings ORDER BY id")
        return [
            Opening(decision, model, source, self._unpack_rows(rows), reason, at)
            for decision, model, source, rows, reason, at in stored
        ]

    def add_confirmation(self, decision: str, holdout: Mapping[str, Any], model_key: str | None) -> None:
        self._add("confirmations", decision, json.dumps(holdout, allow_nan=False), model_key)

    def confirmation(self, decision: str) -> tuple[dict[str, Any], str | None] | None:
        rows = self._all("SELECT holdout, model_key FROM confirmations WHERE decision = ?", decision)
        return (self._parse(rows[0][0]), rows[0][1]) if rows else None

    def unpack(self, npz: bytes) -> dict[str, np.ndarray]:
        try:
            return dict(np.load(io.BytesIO(npz)))
        except (zipfile.BadZipFile, ValueError, EOFError) as error:
            raise self._damaged(str(error)) from None

    def _unpack_rows(self, npz: bytes) -> np.ndarray:
        return np.flatnonzero(np.unpackbits(self.unpack(npz)["bits"]))

    def _parse(self, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError as error:
            raise self._damaged(str(error)) from None

    def _all(self, query: str, *values: object) -> list[Any]:
        with self._connection() as db:
            return db.execute(query, values).fetchall()

    def _one(self, query: str, *values: object) -> Any:
        if not (rows := self._all(query, *values)):
            raise InputError(f"{self.path} no longer holds this result.", "Run the comparison again.")
        return rows[0]

    def _add(self, table: str, *values: object) -> int:
        with self._connection() as db, db:
            size = sum(len(value) for value in values if isinstance(value, bytes))
            if size > (limit := db.getlimit(sqlite3.SQLITE_LIMIT_LENGTH)):
                cause = f"A model or its predictions take {size:,} bytes, and SQLite stores at most {limit:,} in a row."
                raise RunError(cause, "Make the model smaller with --param, or rule it out with --max-size.")
            marks = ", ".join("?" * len(values))
            return db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", values).lastrowid or 0

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._held is not None:
                yield self._held
            else:
                with closing(sqlite3.connect(self._address, timeout=30, uri=self._read_only)) as db:
                    yield db
        except sqlite3.DatabaseError as error:
            trouble = getattr(error, "sqlite_errorname", "")
            if trouble.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
                remedy = "Make room on the disk or mend its permissions, then run the same command: it resumes."
                raise RunError(f"Could not write {self.path or 'a temporary file'}: {error}.", remedy) from None
            raise self._damaged(str(error)) from None

    def _damaged(self, evidence: str) -> InputError:
        remedy = "It was left as it is. Restore it from a copy, or start afresh with another --out."
        return InputError(f"The store {self.path} is damaged: {evidence}.", remedy)


def pack(**arrays: np.ndarray | None) -> bytes:
    buffer = io.BytesIO()
    present: dict[str, Any] = {name: values for name, values in arrays.items() if values is not None}
    np.savez(buffer, **present)
    return buffer.getvalue()


def _pack_rows(rows: np.ndarray) -> bytes:
    return pack(bits=np.packbits(np.bincount(rows) > 0))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
