"""The holdout and the outer folds of a run, as the user sees them and as folds.npz stores them."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bakeoff.notes import counted
from bakeoff.splits.fold import Fold

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Folds(Sequence[Pair]):
    """A sequence of (train, test) row positions in the table as read, fit to pass as scikit-learn's `cv=`."""

    holdout: np.ndarray
    folds: tuple[Fold, ...]

    def __len__(self) -> int:
        return len(self.folds)

    def __iter__(self) -> Iterator[Pair]:
        return ((fold.train, fold.test) for fold in self.folds)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __repr__(self) -> str:
        return f"<Folds: {counted(len(self), '(train, test) pair')}, {counted(len(self.holdout), 'sealed row')}>"

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, rows in self._arrays():
            digest.update(f"{name}:{len(rows)}:".encode())
            digest.update(rows.tobytes())
        return digest.hexdigest()

    def to_npz(self) -> bytes:
        """The same folds give the same bytes."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, rows in self._arrays():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, rows)
            # In the comment, the periods' names leave the archive with nothing but row positions.
            if any(periods := [fold.period for fold in self.folds]):
                comment = json.dumps(periods).encode()
                archive.comment = comment if len(comment) < 2**16 else b""
        return buffer.getvalue()

    @classmethod
    def from_npz(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as arrays:
            places = sorted(tuple(map(int, name.split("_")[1:])) for name in arrays if name.startswith("test_"))
            periods = json.loads(arrays.zip.comment or "null") or [None] * len(places)
            folds = tuple(
                Fold(arrays[f"train_{repeat}_{number}"], arrays[f"test_{repeat}_{number}"], repeat, number, period)
                for (repeat, number), period in zip(places, periods, strict=True)
            )
            return cls(arrays["holdout"], folds)

    def _arrays(self) -> Iterator[tuple[str, np.ndarray]]:
        yield "holdout", np.asarray(self.holdout, "<i8")
        for fold in self.folds:
            yield f"train_{fold.repeat}_{fold.number}", np.asarray(fold.train, "<i8")
            yield f"test_{fold.repeat}_{fold.number}", np.asarray(fold.test, "<i8")
